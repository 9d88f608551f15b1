"""Turn a formula's terms into named columns of numbers, for the fitted rows or for new ones.

A factor is coded against a reference level. *Centring* then subtracts its mean from a number, and
1/k from the indicators of a factor with k levels, before they are multiplied. The columns span the
same models as before, but none depends on a number's origin or on the reference level any more.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from funclearn.bayes.expressions import Expression
from funclearn.bayes.formulas import INTERCEPT, Term, term_name
from funclearn.errors import InputError, Unsupported

# Beyond this the work grows as a high power, and no study could estimate the parameters.
MAX_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class Variable:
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


def find_variables(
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
                variables |= find_variables(bases, rows, weights)
                names = tuple(base.name for base in bases)
                variables[name] = Variable(expression, None, means, names, constant)
    return variables


class Part(NamedTuple):
    """One multiplicand of a column: a variable's column, less its centre."""

    variable: str
    column: int
    centre: float


@dataclass(frozen=True, eq=False)
class Coding:
    variables: dict[str, Variable]
    columns: dict[str, list[Part]]
    constants: list[float]  # for each column
    terms: tuple[str, ...]  # for each column; a factor's contrasts share one

    def matrix(self, rows: pd.DataFrame) -> pd.DataFrame:
        used = {part.variable for parts in self.columns.values() for part in parts}
        values = {name: self.variables[name].encode(rows) for name in used}
        columns = {
            name: prod((values[v][:, j] - centre for v, j, centre in parts), start=1.0)
            for name, parts in self.columns.items()
        }
        return pd.DataFrame(columns, rows.index, dtype=float) * self.constants


def code(
    terms: tuple[Term, ...],
    variables: dict[str, Variable],
    rows: pd.DataFrame,
    centred_from: int | None,
    references: Mapping[str, int],
) -> Coding:
    """Centre each column that multiplies at least `centred_from` variables; None centres none."""
    _require_margins(terms, variables)
    centrable = _centrable(terms, variables, _synonyms(variables, rows))
    columns: dict[str, list[Part]] = {}
    owners: list[str] = []
    constants = []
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
                Part(name, j, variables[name].means[j] * (name in centred)) for name, j in parts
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
