"""From a formula and a table to the matrices of the linear predictor Xβ + Zb.

A factor is coded against a reference level. *Centring* then subtracts its mean from a number, and
1/k from the indicators of a factor with k levels, before they are multiplied. The columns span the
same models as before, but none depends on a number's origin or on the reference level any more.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from math import prod

import numpy as np
import pandas as pd

from funclearn.bayes import formulas
from funclearn.bayes.expressions import Expression
from funclearn.bayes.formulas import BAMBI, INTERCEPT, KEEP_SLOPE, Formula, Term, term_name
from funclearn.errors import InputError, Unsupported

# Beyond this the work grows as a high power, and no study could estimate the parameters.
MAX_COLUMNS = 100
MAX_RANDOM_EFFECTS = 6
FAMILIES = ("gaussian", "binomial", "bernoulli")
ANSWERS = ({"no", "yes"}, {"false", "true"})


@dataclass(frozen=True, eq=False)
class Variable:
    """A number or a factor, with what the fitted rows say about it."""

    expression: Expression
    levels: pd.Index | None  # of a factor
    means: np.ndarray  # of a number's columns; 1/k for each level of a factor
    bases: tuple[str, ...]  # what it multiplies, such as a and a for I(a^2); or its own name
    constant: float = 1.0  # by which that product is multiplied

    def encode(self, rows: pd.DataFrame) -> np.ndarray:
        """(row, level) for a factor, else (row, column)."""
        value = self.expression.evaluate(rows)
        if self.levels is None:
            if isinstance(value, pd.Categorical):
                raise InputError(f"`{self.expression.name}` must hold numbers, as in the fit.")
            return value.reshape(len(rows), -1).astype(float)
        codes = self.levels.get_indexer(np.asarray(value))
        if (codes < 0).any():
            level = np.asarray(value).tolist()[codes.argmin()]
            raise InputError(f"The fit has not seen the level {level!r} of {self.expression.name}.")
        return np.equal.outer(codes, range(len(self.levels))).astype(float)

    def label(self, column: int, reference: int | None = None) -> str:
        """Such as `dose[high - low]` for a contrast, or `dose[high]` for a level's own value."""
        name = self.expression.name
        if self.levels is None:
            return f"{name}[{column + 1}]" if len(self.means) > 1 else name
        if reference == 0 and self.levels.dtype == bool:
            return name
        levels = self.levels[[column] if reference is None else [column, reference]]
        shown = (f"{level:.15g}" if isinstance(level, float) else str(level) for level in levels)
        return f"{name}[{' - '.join(shown)}]"


@dataclass(frozen=True, eq=False)
class Coding:
    """How to turn rows, fitted or new, into named columns of numbers."""

    variables: dict[str, Variable]
    # Each column is a product of parts: a variable, which of its columns, and that one's centre.
    columns: dict[str, list[tuple[str, int, float]]]
    constants: list[float]  # for each column
    terms: tuple[str, ...]  # for each column; a factor's contrasts share one

    def matrix(self, rows: pd.DataFrame) -> pd.DataFrame:
        used = {v for parts in self.columns.values() for v, _, _ in parts}
        values = {name: self.variables[name].encode(rows) for name in used}
        columns = {
            name: prod((values[v][:, j] - centre for v, j, centre in parts), start=1.0)
            for name, parts in self.columns.items()
        }
        return pd.DataFrame(columns, rows.index, dtype=float) * self.constants


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    levels: pd.MultiIndex  # its names are the variables that identify a group
    codes: np.ndarray  # each row's level


@dataclass(frozen=True, eq=False)
class Design:
    """What is fitted: the complete rows of a table, as an outcome `y` and matrices `x` and `z`."""

    formula: Formula
    rows: pd.DataFrame
    dropped: int
    y: np.ndarray
    trials: np.ndarray | None  # in a logistic model, what each y is out of
    groupings: tuple[Grouping, ...]  # the one with the most levels first
    variables: dict[str, Variable]
    centred: tuple[bool, bool] = (True, True)  # x, z

    @cached_property
    def fixed(self) -> Coding:
        # An intercept absorbs the origins of main effects, so they can stay as R has them.
        least = 2 if () in self.formula.fixed else 1
        return _code(self, self.formula.fixed, least if self.centred[0] else None, {})

    @cached_property
    def random(self) -> Coding:
        if not (self.centred[1] and any(self.formula.random)):
            return _code(self, self.formula.random, None, {})
        # Independent priors on the SDs single out the reference level, so no name may choose it.
        factors = {n for t in self.formula.random for n in t if len(self.variables[n].means) > 2}
        references = {name: self._most_typical_level(name) for name in factors}
        return _code(self, self.formula.random, 1, references)

    @cached_property
    def x(self) -> pd.DataFrame:
        return self.fixed.matrix(self.rows)

    @cached_property
    def z(self) -> pd.DataFrame:
        return self.random.matrix(self.rows)

    @cached_property
    def to_zero(self) -> tuple[np.ndarray, np.ndarray]:
        """For x and for z, the matrix that turns the first coefficient into R's intercept.

        That is the prediction where every uncentred column is 0. Centring moves it elsewhere.
        """

        def change(terms: tuple[Term, ...], coding: Coding, fitted: pd.DataFrame) -> np.ndarray:
            matrix = np.eye(fitted.shape[1])
            if () in terms and any(
                centre for parts in coding.columns.values() for *_, centre in parts
            ):
                plain = _code(self, terms, None, {}).matrix(self.rows)
                sizes = np.linalg.norm(plain, axis=0).clip(1e-300)
                matrix[0] = np.linalg.lstsq(plain / sizes, fitted, 1e-300)[0][0] / sizes[0]
            return matrix

        fixed, random = self.formula.fixed, self.formula.random
        return change(fixed, self.fixed, self.x), change(random, self.random, self.z)

    @property
    def terms(self) -> tuple[str, ...]:
        """The term of each column of x."""
        return self.fixed.terms

    def recoded(self, centred: tuple[bool, bool]) -> "Design":
        return self if centred == self.centred else replace(self, centred=centred)

    def __repr__(self) -> str:
        return f"Design of {len(self.rows):,} rows, with x {list(self.x)} and z {list(self.z)}"

    def _most_typical_level(self, factor: str) -> int:
        indicators = self.variables[factor].encode(self.rows)  # (row, level)
        return int(np.abs((self.y - self.y.mean()) @ indicators / indicators.sum(axis=0)).argmin())


def build_design(formula: str, table: pd.DataFrame, family: str | None = None) -> Design:
    """Read `y ~ a * b + (1 + a | group)`, dropping the rows in which a variable is missing."""
    parsed = formulas.parse_formula(formula)
    table = formulas.select_columns(table, parsed.variables)
    rows = formulas.complete_rows(parsed, table)
    if len(rows) < (least := 1 if parsed.outcome.startswith("cbind(") else 3):
        raise Unsupported(
            f"A regression needs at least {least} complete rows; there are {len(rows)}."
        )
    for name, column in rows.items():
        if column.nunique() == 1 and (name == parsed.outcome or name in parsed.expressions):
            raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
    y, trials = _outcome(parsed, rows, family)
    if trials is not None:
        rows, y, trials = rows[trials > 0], y[trials > 0], trials[trials > 0]
    if parsed.outcome in [predictor.name for predictor in parsed.predictors]:
        raise InputError(f"`{parsed.outcome}` is the outcome, so it cannot be a predictor too.")
    variables = _find_variables(parsed.predictors, rows, trials)
    groupings = []
    for term in parsed.groups:
        codes, levels = group_labels(parsed, term, rows).factorize(sort=True)
        groupings.append(Grouping(term_name(term), levels.set_names(term), codes))
    groupings.sort(key=lambda grouping: -len(grouping.levels))
    design = Design(parsed, rows, len(table) - len(rows), y, trials, tuple(groupings), variables)
    if (effects := len(design.random.columns)) > MAX_RANDOM_EFFECTS:
        raise Unsupported(
            f"The formula has {effects} random effects, and the limit is {MAX_RANDOM_EFFECTS}. "
            f"Are numbers stored as text? {KEEP_SLOPE} {BAMBI}"
        )
    if trials is not None and (len(groupings) > 1 or any(parsed.random)):
        raise InputError(
            f"A logistic model here has one random intercept at most. {KEEP_SLOPE} To keep it and "
            f'treat the outcome as a number, pass family="gaussian". {BAMBI}'
        )
    return design


def group_labels(formula: Formula, term: tuple[str, ...], rows: pd.DataFrame) -> pd.MultiIndex:
    # A column is taken as it is, since long identifiers would collide as floats.
    labels = [rows[n] if n in rows else formula.expressions[n].evaluate(rows) for n in term]
    return pd.MultiIndex.from_arrays(labels)


def _outcome(
    formula: Formula, rows: pd.DataFrame, family: str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The outcome, and for a logistic model the number of trials in each row."""
    if family is not None and family not in FAMILIES:
        raise InputError(f'The family is "gaussian" or "binomial", not {family!r}. {BAMBI}')
    name, y = formula.outcome, formula.response.evaluate(rows)
    if isinstance(y, pd.Categorical) and set(y) == {0, 1}:
        y = np.asarray(y)
    if isinstance(y, pd.Categorical):
        words = y.astype(str)
        if {word.lower() for word in set(words)} not in ANSWERS:
            raise InputError(
                f"The outcome `{name}` must be one column of numbers, or of yes and no. To count "
                f"one answer as a success, write `{name} == {y.tolist()[0]!r} ~ …`. {BAMBI}"
            )
        y = pd.Series(words).str.lower().isin(["yes", "true"]).to_numpy()
    if y.ndim > 1:
        if family == "gaussian" or not name.startswith("cbind("):
            raise InputError(f"The outcome `{name}` must be one column of numbers.")
        counts, y = y, y.round()
        if (bad := ((y < 0) | (np.abs(counts - y) > 1e-6) | (not y.any())).any(axis=1)).any():
            raise InputError(
                f"`{name}` must count successes and failures, in whole numbers ≥ 0, and in row "
                f"{rows.index[bad.argmax()]} it does not."
            )
        return y[:, 0], y.sum(axis=1)
    values = np.unique(y := y.astype(float))
    if family == "gaussian" or (family is None and len(values) != 2):
        return y, None
    if values.tolist() != [0, 1]:
        raise InputError(
            f"The outcome `{name}` runs from {values[0]:g} to {values[-1]:g} in {len(values)} "
            f"values. For a logistic model write `{name} == {values[-1]:g} ~ …`, or for counts "
            '`cbind(k, n - k) ~ …`. To treat it as a number, pass family="gaussian".'
        )
    return y, np.ones_like(y)


def _find_variables(
    expressions: Iterable[Expression], rows: pd.DataFrame, weights: np.ndarray | None
) -> dict[str, Variable]:
    """Learn each variable's levels or means from the rows to be fitted."""
    variables = {}
    for expression in expressions:
        name, value = expression.name, expression.evaluate(rows)
        if isinstance(value, pd.Categorical) or value.dtype == bool:  # as in R
            levels = pd.Categorical(value).remove_unused_categories().categories
            if len(levels) < 2:
                raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
            shares = np.full(len(levels), 1 / len(levels))
            variables[name] = Variable(expression, levels, shares, (name,))
            continue
        means = np.average(value.reshape(len(rows), -1), axis=0, weights=weights)
        variables[name] = Variable(expression, None, means, (name,))
        constant, bases = expression.factorise()
        # A base such as mean(a) is one number, and the columns of poly() are no single base.
        if len(bases) > 1 and len(means) == 1:
            with suppress(InputError):
                variables |= _find_variables(bases, rows, weights)
                names = tuple(base.name for base in bases)
                variables[name] = Variable(expression, None, means, names, constant)
    return variables


def _code(
    design: Design, terms: tuple[Term, ...], centred_from: int | None, references: dict[str, int]
) -> Coding:
    """Centre each column that multiplies at least `centred_from` variables; None centres none."""
    _require_margins(terms, variables := design.variables)
    centrable = _centrable(terms, variables, _synonyms(variables, design.rows))
    columns, constants = {}, []
    owners: list[str] = []
    for term, reduced in _full_rank(terms, variables):
        contrast = {name: references.get(name, 0) for name in reduced if reduced[name]}
        choices = [
            [j for j in range(len(variables[name].means)) if j != contrast.get(name)]
            for name in reduced
        ]
        if len(owners) + prod(map(len, choices)) > MAX_COLUMNS:
            raise Unsupported(
                f"The formula has more than {MAX_COLUMNS} coefficients. Are numbers stored as text?"
            )
        for choice in product(*choices):
            chosen = list(zip(reduced, choice, strict=True))
            parts = [(base, j) for name, j in chosen for base in variables[name].bases]
            centring = centred_from is not None and len(parts) >= centred_from
            centred = {*centrable, *contrast} if centring else set()
            label = ":".join(variables[name].label(j, contrast.get(name)) for name, j in chosen)
            columns[label or INTERCEPT] = [
                (name, j, variables[name].means[j] * (name in centred)) for name, j in parts
            ]
            owners.append(term_name(term))
            constants.append(prod(variables[name].constant for name in reduced))
    if len(columns) < len(owners):
        raise InputError("Two of the model's columns would have the same name: rename a level.")
    return Coding(variables, columns, constants, tuple(owners))


def _require_margins(terms: tuple[Term, ...], variables: dict[str, Variable]) -> None:
    """Refuse `a:b + a:f`. R takes `a` as fitted there, and so leaves out one level's slope."""
    factors = {name for name, variable in variables.items() if variable.levels is not None}
    for i, term in enumerate(terms):
        for factor in factors.intersection(term):
            margin = tuple(name for name in term if name != factor)
            extras = [set(other) - set(margin) for other in terms[:i] if set(other) >= set(margin)]
            if margin and extras and not any(extra <= factors for extra in extras):
                raise InputError(
                    f"Add `{term_name(margin)}` to the formula. Without it, R's reading of "
                    f"`{term_name(term)}` depends on the names of the levels."
                )


def _full_rank(
    terms: tuple[Term, ...], variables: dict[str, Variable]
) -> list[tuple[Term, dict[str, bool]]]:
    """Each term's blocks of columns, and for each variable whether it lacks its reference level."""
    from formulaic import Formula

    names = {f"v{i}": name for i, name in enumerate(variables)}
    keys = {name: key for key, name in names.items()}
    kinds = {k: [0.0, 1.0] if variables[n].levels is None else ["a", "b"] for k, n in names.items()}
    formula = Formula([":".join(keys[name] for name in term) or "1" for term in terms])
    structure = formula.get_model_matrix(pd.DataFrame(kinds, range(2))).model_spec.structure
    return [
        (term, {names[f.factor.expr]: f.reduced for f in block.factors})
        for term, encoded in zip(terms, structure, strict=True)
        for block in encoded.scoped_terms
    ]


def _synonyms(variables: dict[str, Variable], rows: pd.DataFrame) -> dict[str, str]:
    """For each variable, the first that differs only in origin and unit: x, for scale(x)."""
    synonyms, directions = {name: name for name in variables}, {}
    for name, variable in variables.items():
        if len(variable.means) == (1 if variable.levels is None else 2):
            column = variable.encode(rows)[:, -1]
            column = column - column.mean()
            directions[name] = column = column / (np.linalg.norm(column) or 1)
            same = (other for other, d in directions.items() if abs(d @ column) > 1 - 1e-13)
            synonyms[name] = next(same, name)
    return synonyms


def _centrable(
    terms: tuple[Term, ...], variables: dict[str, Variable], synonyms: dict[str, str]
) -> set[str]:
    """The numbers whose origin the model ignores: with each product, it has the one without them.

    In `y ~ a:b` or `y ~ 0 + a`, zero means something, and centring would fit another model.
    """
    spanned = set()
    for term in terms:
        factors = [name for name in term if variables[name].levels is not None]
        numbers = [base for name in term if name not in factors for base in variables[name].bases]
        for size in range(len(factors) + 1):
            for some in combinations(factors, size):
                spanned.add(tuple(sorted(synonyms[name] for name in [*numbers, *some])))
    fixed = {name for p in spanned for i, name in enumerate(p) if p[:i] + p[i + 1 :] not in spanned}
    # Where the origin matters, x and scale(x) are different variables after all.
    if apart := {name: name for name, first in synonyms.items() if first in fixed - {name}}:
        return _centrable(terms, variables, synonyms | apart) - apart.keys() - fixed
    return {
        name for name, v in variables.items() if v.levels is None and synonyms[name] not in fixed
    }
