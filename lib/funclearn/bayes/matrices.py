"""From a formula and a table to the matrices of the linear predictor Xβ + Zb."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from funclearn.bayes.coding import Coding, Variable, code, find_variables
from funclearn.bayes.formulas import BAMBI, KEEP_SLOPE, Formula, Term, parse_formula, term_name
from funclearn.bayes.rows import complete_rows, select_columns
from funclearn.errors import InputError, Unsupported

MAX_RANDOM_EFFECTS = 6
FAMILIES = ("gaussian", "binomial", "bernoulli")
ANSWERS = ({"no", "yes"}, {"false", "true"})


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
        return code(
            self.formula.fixed, self.variables, self.rows, least if self.centred[0] else None, {}
        )

    @cached_property
    def random(self) -> Coding:
        if not (self.centred[1] and any(self.formula.random)):
            return code(self.formula.random, self.variables, self.rows, None, {})
        # Independent priors on the SDs single out the reference level, so no name may choose it.
        factors = {n for t in self.formula.random for n in t if len(self.variables[n].means) > 2}
        references = {name: self._most_typical_level(name) for name in factors}
        return code(self.formula.random, self.variables, self.rows, 1, references)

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
            if () in terms and any(p.centre for parts in coding.columns.values() for p in parts):
                plain = code(terms, self.variables, self.rows, None, {}).matrix(self.rows)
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

    def _most_typical_level(self, factor: str) -> int:
        indicators = self.variables[factor].encode(self.rows)  # (row, level)
        return int(np.abs((self.y - self.y.mean()) @ indicators / indicators.sum(axis=0)).argmin())


def build_design(formula: str, table: pd.DataFrame, family: str | None = None) -> Design:
    """Read `y ~ a * b + (1 + a | group)`, dropping the rows in which a variable is missing."""
    parsed = parse_formula(formula)
    table = select_columns(table, parsed.variables)
    rows = complete_rows(parsed, table)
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
    variables = find_variables(parsed.predictors, rows, trials)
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
