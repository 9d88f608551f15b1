"""Sufficient statistics of a Gaussian regression with one grouping factor.

Rotate each person's rows so that the random effects reach only the first few, as many as the rank
of that person's Z. The remaining rows are pure noise. People with the same Z'Z then have the same
covariance and are pooled into one *stratum*, so the cost of a fit follows the number of distinct
designs, not the number of people. Stratum 0 holds everyone's pure-noise rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from funclearn.bayes.matrices import INTERCEPT, Design, build_design
from funclearn.errors import InputError, Unsupported


@dataclass(frozen=True, eq=False)
class Statistics:
    """All that the likelihood needs. With [X y] = QT, the strata hold cross-products of Q."""

    columns: tuple[str, ...]
    terms: tuple[str, ...]
    random_effects: tuple[str, ...]
    root: np.ndarray = field(repr=False)  # T
    means: np.ndarray = field(repr=False)  # of each column of [X y]
    sds: np.ndarray = field(repr=False)
    z_sds: np.ndarray = field(repr=False)  # of each random slope's predictor; 1 for the intercept
    counts: np.ndarray = field(repr=False)  # (rank, stratum): how many such rows were pooled
    loadings: np.ndarray = field(repr=False)  # (rank, stratum, effect): the rotated Z / z_sds
    scatter: np.ndarray = field(repr=False)  # (rank, rank, stratum, column, column)

    def residual_sd(self) -> float:
        """The least-squares estimate of σ from the pure-noise rows."""
        within = self.scatter[0, 0, 0]
        sizes, axes = np.linalg.eigh(within[:-1, :-1])
        varies = sizes > 1e-12
        share = within[-1, -1] - np.sum((within[-1, :-1] @ axes[:, varies]) ** 2 / sizes[varies])
        if (df := self.counts[0, 0] - varies.sum()) < 1:
            raise Unsupported("There are too few rows to tell the noise from the model's effects.")
        if share < 1e-13 or abs(self.root[-1, -1]) <= 1e-13 * np.linalg.norm(self.root[:, -1]):
            raise Unsupported("The model fits the outcome exactly, so there is no noise to weigh.")
        return float(abs(self.root[-1, -1]) * np.sqrt(share / df))


def summarise(formula: str, table: pd.DataFrame) -> Statistics:
    """Reduce a table to the sufficient statistics of a formula's model."""
    return summarise_design(build_design(formula, table))


def summarise_design(design: Design) -> Statistics:
    _require_independent(design.x, "predictors")
    data = np.column_stack([design.x, design.y])
    basis, root = np.linalg.qr(data)
    z_sds = np.where(design.z.columns == INTERCEPT, 1.0, design.z.to_numpy().std(axis=0, ddof=1))
    if design.z.empty:  # every row is pure noise
        size = np.full((1, 1), float(len(data)))
        strata = size, np.zeros((1, 1, 0)), np.eye(len(root))[None, None, None]
    else:
        _require_independent(design.z, "random effects")
        strata = _stratify(basis, design.z.to_numpy() / z_sds, design.groups)
    names = tuple(design.x), design.terms, tuple(design.z)
    return Statistics(*names, root, data.mean(axis=0), data.std(axis=0, ddof=1), z_sds, *strata)


def summarise_people(
    predictors: Mapping[str, ArrayLike], means: ArrayLike, trials: ArrayLike, within_ss: float
) -> Statistics:
    """The statistics of `y ~ predictors + (1 | person)`, without the trials themselves.

    `predictors`, `means` and `trials` hold a value per person; `within_ss` is the sum of squares
    about each person's mean, which a simulation can draw as σ²·χ²(trials − people).
    """
    people = np.column_stack(np.broadcast_arrays(1.0, *predictors.values(), means))
    sizes = np.broadcast_to(trials, len(people))
    if not (np.isfinite(people).all() and (sizes >= 1).all() and 0 <= within_ss < np.inf):
        raise InputError("Need finite values, a trial for each person and a sum of squares ≥ 0.")
    names = (INTERCEPT, *predictors)
    _require_independent(pd.DataFrame(people[:, :-1], columns=names), "predictors")
    noise = np.append(np.zeros(len(names)), np.sqrt(within_ss))
    basis, root = np.linalg.qr(np.vstack([noise, people * np.sqrt(sizes)[:, None]]))
    distinct, count = np.unique(sizes, return_counts=True)
    strata = [basis[:1], *(basis[1:][sizes == size] for size in distinct)]
    mean = np.average(people, axis=0, weights=sizes)
    return Statistics(
        columns=names,
        terms=names,
        random_effects=(INTERCEPT,),
        root=root,
        means=mean,
        sds=np.sqrt((sizes @ (people - mean) ** 2 + noise**2) / (sizes.sum() - 1)),
        z_sds=np.ones(1),
        counts=np.append(sizes.sum() - len(people), count)[None].astype(float),
        loadings=np.sqrt(np.append(0, distinct))[None, :, None],
        scatter=np.array([[[rows.T @ rows for rows in strata]]]),
    )


def _stratify(
    basis: np.ndarray, z: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With Z'Z = UΛU', a person's rotated rows are Λ^(−½)U'Z'Q and their loadings Λ^½U'."""
    gram = _sum_outer(z, z, groups)
    _, first, stratum, people = np.unique(
        gram.round(9), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    sizes, axes = np.linalg.eigh(gram[first])
    reached = sizes > 1e-13 * sizes[:, -1:]
    rank = reached.sum(axis=1).max()
    sizes, reached, axes = sizes[:, -rank:], reached[:, -rank:], axes[..., -rank:].mT
    lengths = np.sqrt(np.where(reached, sizes, 1))[..., None]
    rotation = (reached[..., None] * axes / lengths)[stratum]
    rotated = rotation @ _sum_outer(z, basis, groups)
    noise = basis - np.einsum("nq,nqc->nc", z, (rotation.mT @ rotated)[groups])

    width = basis.shape[1]
    counts = np.pad(reached.T * people, [(0, 0), (1, 0)]).astype(float)
    counts[0, 0] = len(basis) - counts.sum()
    loadings = np.pad((reached[..., None] * axes * lengths), [(1, 0), (0, 0), (0, 0)])
    flat = rotated.reshape(len(rotated), -1)
    scatter = _sum_outer(flat, flat, stratum + 1).reshape(-1, rank, width, rank, width)
    scatter[0, 0, :, 0] = noise.T @ noise
    return counts, loadings.swapaxes(0, 1), scatter.transpose(1, 3, 0, 2, 4)


def _sum_outer(a: np.ndarray, b: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A'B over the rows of each label."""
    rows = np.arange(len(labels))
    return np.stack([csr_array((column, (labels, rows))) @ b for column in a.T], axis=1)


def _require_independent(columns: pd.DataFrame, what: str) -> None:
    values, names = columns.to_numpy(), list(columns)
    if len(values) <= len(names):
        raise Unsupported(f"{len(values)} rows are too few for {len(names)} {what}.")
    root = np.linalg.qr(values, mode="r")
    spread = np.linalg.norm(values - values.mean(axis=0), axis=0)
    size = np.linalg.norm(values, axis=0)
    for j, name in enumerate(names):
        if name != INTERCEPT and spread[j] <= 1e-11 * size[j]:
            raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
        if abs(root[j, j]) <= 1e-5 * spread[j] + 1e-12 * size[j]:
            weights = np.abs(np.linalg.solve(root[:j, :j], root[:j, j])) * size[:j]
            others = ", ".join(f"`{names[i]}`" for i in np.flatnonzero(weights > 1e-4 * size[j]))
            raise Unsupported(f"The {what} are collinear: `{name}` follows from {others}.")
