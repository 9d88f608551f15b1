"""Read a formula as R and lme4 do, or refuse it.

Each variable becomes a placeholder, and formulaic expands what is left into terms. It reads a few
rare forms differently from R, so only the grammar that they share is let through.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from funclearn.bayes.expressions import NAME, TOKEN, Expression
from funclearn.errors import InputError

INTERCEPT = "Intercept"  # the column of ones
AT_ZERO = "Intercept at 0"  # its row in a result
BAMBI = 'For other models, see "Other models, with Bambi" on the manual\'s bridge sampling page.'
KEEP_SLOPE = (
    "Do not simply drop a slope: where groups differ in an effect, a model without their slopes "
    "often finds an effect that is not there."
)

type Term = tuple[str, ...]  # the variables that it multiplies; none for the intercept


@dataclass(frozen=True, eq=False)
class Formula:
    """`response ~ fixed + (random | group)`. With two groups, `random` is the intercept alone."""

    response: Expression
    fixed: tuple[Term, ...]
    random: tuple[Term, ...]
    groups: tuple[Term, ...]
    expressions: dict[str, Expression]  # each variable of the right-hand side, by name

    @property
    def outcome(self) -> str:
        return self.response.name

    @property
    def terms(self) -> list[str]:
        """The fixed terms that get a Bayes factor."""
        return [term_name(term) for term in self.fixed if term]

    @property
    def variables(self) -> list[str]:
        """The columns that the formula needs."""
        return sorted(self.response.columns.union(*(e.columns for e in self.expressions.values())))

    @property
    def predictors(self) -> list[Expression]:
        """The variables of the fixed and random terms."""
        names = dict.fromkeys(name for term in (*self.fixed, *self.random) for name in term)
        return [self.expressions[name] for name in names]

    def columns_of(self, terms: Iterable[Term]) -> set[str]:
        return {c for term in terms for name in term for c in self.expressions[name].columns}

    def write(self, terms: tuple[Term, ...]) -> str:
        def spelt(name: str) -> str:
            is_column = isinstance(self.expressions[name].tree, ast.Name)
            return f"`{name}`" if is_column and not re.fullmatch(NAME, name) else name

        return " + ".join(":".join(map(spelt, term)) or "1" for term in terms)


def term_name(term: Term) -> str:
    return ":".join(term) or INTERCEPT


def parse_formula(formula: str) -> Formula:
    """Split a formula into its outcome, fixed terms, random terms and grouping factors."""
    if not isinstance(formula, str):
        raise InputError(f"The formula must be text, such as 'y ~ x', not {type(formula)}.")
    marks = [token.start() for token in TOKEN.finditer(formula) if token[0] == "~"]
    if len(marks) != 1 or not formula[: marks[0]].strip():
        raise InputError(f"The formula {formula!r} needs the form `outcome ~ predictors`.")
    response = Expression.read(formula[: marks[0]])
    if isinstance(response.tree, ast.BoolOp) and isinstance(response.tree.op, ast.Or):
        raise InputError("For counts of successes write cbind(k, n - k); for `or`, I(a | b).")
    skeleton, expressions = _skeleton(formula[marks[0] + 1 :])
    names = list(expressions)

    def expand(part: str) -> tuple[Term, ...]:
        return tuple(tuple(names[i] for i in term) for term in _expand(part, formula))

    inside = r"(?:[^()|]|\([^()|]*\))+"
    bracket = rf"(?:^|(?<=\+))\(({inside})\|({inside})\)(?=[+-]|$)"
    if not skeleton:
        raise InputError(f"The formula {formula!r} needs the form `outcome ~ predictors`.")
    random = [(expand(effects), group) for effects, group in re.findall(bracket, skeleton)]
    fixed = re.sub(bracket, "@", f"+{skeleton}").replace("+@", "").lstrip("+") or "1"
    if "||" in fixed:
        raise InputError(
            f"Uncorrelated random effects (`||`) are not supported, so write `|`. "
            f"{KEEP_SLOPE} {BAMBI}"
        )
    if "|" in fixed or not all(re.fullmatch(r"v\d+([:/]v\d+)*", group) for _, group in random):
        raise InputError("Add each random term in its own brackets, as in `y ~ x + (1 | person)`.")
    groups = tuple(term for _, group in random for term in expand(group) if term)
    if len(set(map(frozenset, groups))) < len(groups):
        raise InputError(f"Give a group's effects in one term, such as (1 + x | person). {BAMBI}")
    if len(groups) > 2 or (len(groups) == 2 and any(terms != ((),) for terms, _ in random)):
        raise InputError(
            "A model may have one grouping factor with slopes, or two with intercepts. "
            f"{KEEP_SLOPE} {BAMBI}"
        )
    parsed = Formula(response, expand(fixed), random[0][0] if random else (), groups, expressions)
    if not parsed.fixed or (groups and not parsed.random):
        raise InputError(f"The formula {formula!r} has a part with no term and no intercept.")
    return parsed


def _skeleton(text: str) -> tuple[str, dict[str, Expression]]:
    """`a * log(b)` as `v0*v1`, and what each placeholder stands for."""
    tokens, skeleton, i = list(TOKEN.finditer(text)), "", 0
    found: dict[str, Expression] = {}
    depths = list(accumulate((token[0] == "(") - (token[0] == ")") for token in tokens))
    if depths and (depths[-1] or min(depths) < 0):
        raise InputError(f"Cannot read {text.strip()!r}: its brackets do not match.")
    while i < len(tokens):
        word, start = tokens[i][0], tokens[i].start()
        if re.fullmatch(NAME, word):
            if i + 1 < len(tokens) and tokens[i + 1][0] == "(":
                i = depths.index(depths[i], i + 1)
            expression = Expression.read(text[start : tokens[i].end()])
            found.setdefault(key := ast.dump(expression.tree), expression)
            word = f"v{list(found).index(key)}"
        skeleton += f" {word}" if skeleton[-1:].isdigit() and word[0].isalnum() else word
        i += 1
    expressions = {expression.name: expression for expression in found.values()}
    if len(expressions) < len(found) or {INTERCEPT, AT_ZERO} & expressions.keys():
        raise InputError(f"Each variable needs a name of its own, other than `{INTERCEPT}`.")
    return skeleton.replace("**", "^"), expressions


def _expand(skeleton: str, formula: str) -> list[tuple[int, ...]]:
    from formulaic import SimpleFormula
    from formulaic.parser import DefaultFormulaParser

    skeleton = re.sub(r"%in%(?=v)", ":", re.sub(r"\+-(?=1\b)", "-", skeleton))
    # Fold each valid piece into one variable. In the end only a sum of them may be left.
    rest, before = re.sub(r"v\d+", "v", skeleton), ""
    while rest != before:
        before, rest = rest, re.sub(r"v\^[2-9](?![\d^])|v[:*/]v|\(v([+-]v)*\)", "v", rest)
    if not re.fullmatch(r"[+-]?[v01]([+-][v01])*", rest):
        raise InputError(
            f"Cannot read the formula {formula!r}. Join variables with + - : * / or ^, and put "
            "arithmetic inside I(), as in `y ~ a * b + I(a^2)`."
        )
    try:
        terms = SimpleFormula(DefaultFormulaParser().parse(skeleton).root)
    except TypeError:
        raise InputError(f"In {formula!r}, the terms before a / cancel out.") from None
    return [tuple(int(f.expr[1:]) for f in term.factors if f.expr != "1") for term in terms]
