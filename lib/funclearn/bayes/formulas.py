"""Read a formula as R and lme4 do, or refuse it; and find the rows of a table that it can use.

Each variable becomes a placeholder, and formulaic expands what is left into terms. It reads a few
rare forms differently from R, so only the grammar that they share is let through.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import pandas as pd

from funclearn.bayes.expressions import FACTORS, NAME, NUMBERS, TOKEN, Expression
from funclearn.errors import InputError
from funclearn.inputs import as_floats, find_codes, refuse_codes

INTERCEPT = "Intercept"  # the column of ones
AT_ZERO = "Intercept at 0"  # its row in a result
BAMBI = 'For other models, see "Other models, with Bambi" on the manual\'s bridge sampling page.'
KEEP_SLOPE = (
    "Do not simply drop a slope: where groups differ in an effect, a model without their slopes "
    "often finds an effect that is not there."
)
MISSING_WORDS = r"NA|[Nn]a[Nn]|#?[Nn]/[Aa]|<NA>|NULL|-9+|9{3,}|\."
MAX_NUMBERED_LEVELS = 10

type Term = tuple[str, ...]  # the variables that it multiplies; none for the intercept


@dataclass(frozen=True, eq=False)
class Formula:
    """`response ~ fixed + (random | group)`. With two groups, `random` is the intercept alone."""

    response: Expression
    fixed: tuple[Term, ...]
    random: tuple[Term, ...]
    groups: tuple[Term, ...]
    expressions: dict[str, Expression] = field(repr=False)  # the right side's variables, by name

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
    """Split a formula into its outcome, fixed terms, random terms and grouping factors.

    Parameters
    ----------
    formula : str
        As for `regress`.

    Returns
    -------
    Formula
        Its `outcome` is a name, its `terms` are those that get a Bayes factor, and its `variables`
        are the columns that a table needs.

    Examples
    --------
    >>> parse_formula("log(rt) ~ a * b + (1 | person)").terms
    ['a', 'b', 'a:b']
    """
    if not isinstance(formula, str):
        raise InputError(f"The formula must be text, such as 'y ~ x', not {type(formula)}.")
    marks = [token.start() for token in TOKEN.finditer(formula) if token[0] == "~"]
    if len(marks) != 1 or not (formula[: marks[0]].strip() and formula[marks[0] + 1 :].strip()):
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


def select_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns or index levels, in which blank text has become a missing value."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not a {type(table).__name__}.")
    in_index = [name for name in names if name not in table and name in table.index.names]
    table = table.assign(**{name: table.index.get_level_values(name) for name in in_index})
    if missing := [name for name in names if name not in table]:
        raise InputError(f"The formula names columns that the table lacks: {', '.join(missing)}.")
    if not (table := table[names]).columns.is_unique:
        raise InputError("Two of the formula's columns have the same name.")
    for name in [name for name in names if table[name].dtype.kind == "O"]:
        if blanks := [v for v in table[name].unique() if isinstance(v, str) and not v.strip()]:
            table[name] = table[name].mask(table[name].isin(blanks))
            if isinstance(table[name].dtype, pd.CategoricalDtype):
                table[name] = table[name].cat.remove_categories(blanks)
    return table


def is_complete(table: pd.DataFrame, variables: Iterable[Expression]) -> np.ndarray:
    complete, holed = np.ones(len(table), bool), set(table.columns[table.isna().any()])
    for variable in variables:
        if isinstance(variable.tree, ast.Name):  # it may be a group's label, of any type
            complete &= table[variable.name].notna().to_numpy()
        elif variable.columns & holed:
            complete &= ~variable.missing(table)
    return complete


def complete_rows(formula: Formula, table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have every variable. A missing value in disguise is refused."""
    if table.isna().all().any():
        return table.iloc[:0]
    variables = [formula.response, *formula.predictors]
    for variable in variables:  # as in R, a mean or a scale is taken before any row is dropped
        variable.with_gaps(table)
    rows = table[is_complete(table, [formula.response, *formula.expressions.values()])]
    for variable in variables:
        # Counts have a check of their own, and whoever writes factor() has vouched for the levels.
        if not variable.name.startswith(tuple(f"{name}(" for name in ("cbind", *FACTORS))):
            for name in sorted(variable.columns):
                if pd.api.types.infer_dtype(rows[name]) in NUMBERS:
                    _check_numbers(name, variable, rows)
                elif pd.api.types.infer_dtype(rows[name]) == "string":
                    _check_text(rows[name].dropna(), name == variable.name)
    return rows


def _check_numbers(name: str, variable: Expression, rows: pd.DataFrame) -> None:
    values = as_floats(rows[name])
    if (codes := find_codes(values)).any():
        # A code does no harm where it goes unused, or where the formula names it.
        named = [node.value for node in ast.walk(variable.tree) if isinstance(node, ast.Constant)]
        used = variable.missing(rows.assign(**{name: np.where(codes, np.nan, values)}))
        harmless = codes & (~used | pd.Series(np.abs(values)).isin(named).to_numpy())
        refuse_codes(name, np.where(harmless, np.nan, values), rows[name])


def _check_text(column: pd.Series, is_factor: bool) -> None:
    words, name = pd.Series(column.unique(), dtype=str), column.name
    odd = words.str.strip().str.fullmatch(MISSING_WORDS)
    numeric = pd.to_numeric(words.str.replace(",", "."), errors="coerce").notna()
    numeric |= words.str.match(r"\d{4}-\d\d-\d\d")
    many = numeric.sum() > MAX_NUMBERED_LEVELS
    if is_factor and numeric.mean() > 0.5:
        # A common word beside a few numbers is a level, as in the doses 10, 20 and placebo.
        if many or column.isin(words[~numeric]).mean() < 0.1:
            odd |= ~numeric
        if many and not odd.any():
            raise InputError(
                f"`{name}` has numbers or dates stored as text. Convert it with `pd.to_numeric` or "
                f"`pd.to_datetime` or, if they are levels, write `factor({name})`."
            )
    if len(found := column[column.isin(words[odd])]):
        raise InputError(
            f"`{name}` is {found.iloc[0]!r} in row {found.index[0]}. If that is a missing value, "
            "replace it with NaN, and convert any numbers with `pd.to_numeric`. If it is a level, "
            f"write `factor({name})`."
        )


def drop_constant_terms(formula: str, table: pd.DataFrame) -> tuple[str, dict[str, str]]:
    """Leave out of a formula the terms that have a variable which does not vary.

    If such a term still varies, as `a:f` does when `f` has one level, its other variables stay.

    Parameters
    ----------
    formula : str
        As for `regress`.
    table : pandas.DataFrame
        Each variable is judged on the complete rows.

    Returns
    -------
    formula : str
        What is left.
    reasons : dict
        Why each term was left out.
    """
    parsed = parse_formula(formula)
    there = {*table, *table.index.names}
    rows = select_columns(table, [name for name in parsed.variables if name in there])
    variables = [v for v in (parsed.response, *parsed.predictors) if v.columns <= there]
    constant = {v.name for v in variables if len(_distinct(v, rows)) < 2}
    rows = rows[is_complete(rows, [v for v in variables if v.name not in constant])]
    values = {v.name: _distinct(v, rows) for v in variables}
    constant = {name for name, distinct in values.items() if len(distinct) < 2}
    reasons = {
        term_name(term): f"`{min(names)}` does not vary in these rows."
        for term in (*parsed.fixed, *parsed.random)
        if (names := constant.intersection(term))
    }
    if not reasons:
        return formula, {}
    zero = {name for name in constant if all(value == (0,) for value in values[name])}

    def kept(terms: tuple[Term, ...]) -> str:
        left = [tuple(n for n in t if n not in constant) for t in terms if zero.isdisjoint(t)]
        distinct: dict[frozenset[str], Term] = {}
        for term in left:
            distinct.setdefault(frozenset(term), term)
        rest = parsed.write(tuple(term for term in distinct.values() if term or () in terms))
        return rest if () in terms else f"0 + {rest}" if rest else "1"

    parts = [f"({kept(parsed.random)} | {parsed.write((group,))})" for group in parsed.groups]
    right = " + ".join([kept(parsed.fixed).removeprefix("1 + "), *parts])
    return f"{formula.partition('~')[0]}~ {right}", reasons


def _distinct(variable: Expression, rows: pd.DataFrame) -> list[tuple[object, ...]]:
    """Up to two of a variable's values."""
    values = rows[sorted(variable.columns)].dropna(how="all").drop_duplicates()
    if len(values) > 1:  # otherwise scale() and poly() would have nothing to work on
        with suppress(InputError):  # the fit will say what is wrong
            values = pd.DataFrame(variable.with_gaps(rows)).dropna().drop_duplicates()
    return list(values[:2].itertuples(index=False, name=None))
