"""What a prior needs to know about a regression's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from funclearn.bayes.formulas import INTERCEPT
from funclearn.errors import InputError, Unsupported


@dataclass(frozen=True, eq=False)
class Predictors:
    """The columns of X, their first two moments, and the scale on which they act."""

    columns: tuple[str, ...]
    terms: tuple[str, ...]  # for each column
    means: np.ndarray = field(repr=False)
    spread: np.ndarray = field(repr=False)  # spread' · spread is the columns' covariance matrix
    outcome_mean: float
    outcome_sd: float
    at_zero: np.ndarray = field(repr=False)  # at_zero · β is the intercept, if there is one

    def find_term(self, name: str) -> str:
        """The term's own name, however it is spaced or ordered."""

        def key(text: str) -> set[str]:
            return set(str(text).replace(" ", "").replace("**", "^").split(":"))

        terms = [term for term in dict.fromkeys(self.terms) if term != INTERCEPT]
        for term in [name] if name in terms else terms:
            if key(term) == key(name):
                return term
        raise InputError(f"{name!r} is not a term of the formula; its terms are {terms}.")

    def kept(self, without: str | None) -> list[int]:
        """The columns of the model that lacks a term."""
        lacks = None if without is None else self.find_term(without)
        return [j for j, term in enumerate(self.terms) if term != lacks]


def describe_predictors(
    x: np.ndarray,
    columns: Sequence[str],
    terms: Sequence[str],
    weights: np.ndarray | None,
    outcome_mean: float,
    outcome_sd: float,
    at_zero: np.ndarray,
) -> Predictors:
    """A row of weight n counts as n equal rows."""
    weights = np.ones(len(x)) if weights is None else weights
    require_independent(x, columns, "predictors")
    means = weights @ x / weights.sum()
    # An intercept's column must centre to exactly zero, whatever the rounding of its mean.
    centred = (x - means) * (np.array(columns) != INTERCEPT)
    centred *= np.sqrt(weights / (weights.sum() - 1))[:, None]
    spread = np.linalg.qr(centred, mode="r")
    return Predictors(
        tuple(columns), tuple(terms), means, spread, outcome_mean, outcome_sd, at_zero
    )


def require_independent(values: np.ndarray, names: Sequence[str], what: str) -> None:
    if len(values) < len(names):
        raise Unsupported(f"{len(values)} rows are too few for {len(names)} {what}.")
    root = np.linalg.qr(values, mode="r")
    spread = np.linalg.norm(values - values.mean(axis=0), axis=0)
    size = np.linalg.norm(values, axis=0)
    for j, name in enumerate(names):
        if name != INTERCEPT and spread[j] <= 1e-11 * size[j]:
            raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
        if abs(root[j, j]) <= 1e-5 * spread[j] + 1e-12 * size[j]:
            weights = np.abs(np.linalg.solve(root[:j, :j], root[:j, j])) * size[:j]
            others = ", ".join(f"`{names[i]}`" for i in range(j) if weights[i] > 1e-4 * size[j])
            raise Unsupported(f"The {what} are collinear: `{name}` follows from {others}.")
