"""Sufficient statistics of a Gaussian regression.

Rotate each person's rows so that the random effects reach only the first few, as many as the rank
of that person's Z. The remaining rows are pure noise. People with the same Z'Z then have the same
covariance and are pooled into one *stratum*, so the cost of a fit follows the number of distinct
designs, not the number of people. Stratum 0 holds everyone's pure-noise rows.

With two grouping factors, the one with more levels plays the people's part. Each level of the other
is one more column, placed before X.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack

from funclearn.bayes.formulas import BAMBI, INTERCEPT
from funclearn.bayes.matrices import Design, Grouping, build_design
from funclearn.bayes.predictors import Predictors, describe_predictors, require_independent
from funclearn.bayes.prior import Prior
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import match_rows

MAX_CROSSED_LEVELS = 500  # of the smaller factor; the work grows as its cube


@dataclass(frozen=True, eq=False)
class Statistics(Predictors):
    """All that the likelihood needs. With [X y] = QT, the strata hold cross-products of Q."""

    root: np.ndarray = field(repr=False)  # T
    z_sds: np.ndarray = field(repr=False)  # of each random slope's predictor; 1 for an intercept
    counts: np.ndarray = field(repr=False)  # (rank, stratum): how many such rows were pooled
    loadings: np.ndarray = field(repr=False)  # (rank, stratum, effect): the rotated Z / z_sds
    scatter: np.ndarray = field(repr=False)  # (rank, rank, stratum, column, column)
    design: Design | None = field(default=None, repr=False)
    _recoded: dict[tuple[bool, bool], "Statistics"] = field(default_factory=dict, repr=False)

    @property
    def crossed_levels(self) -> int:
        return self.scatter.shape[-1] - len(self.root)

    def under(self, prior: Prior) -> "Statistics":
        """The statistics of the columns, centred or not, to which this prior applies."""
        centred = prior.centres(self)
        if self.design is None or centred == self.design.centred:
            return self
        if centred not in self._recoded:
            self._recoded[centred] = summarise_design(self.design.recoded(centred))
        return self._recoded[centred]

    def residual_sd(self) -> float:
        """The least-squares estimate of σ from the pure-noise rows."""
        within = self.scatter[0, 0, 0]
        sizes, axes = np.linalg.eigh(within[:-1, :-1])
        varies = sizes > 1e-12 * max(sizes[-1], 1)
        share = within[-1, -1] - np.sum((within[-1, :-1] @ axes[:, varies]) ** 2 / sizes[varies])
        if (df := self.counts[0, 0] - varies.sum()) < 1:
            raise Unsupported("There are too few rows to tell the noise from the model's effects.")
        if share < 1e-13 or abs(self.root[-1, -1]) <= 1e-13 * np.linalg.norm(self.root[:, -1]):
            raise Unsupported("The model fits the outcome exactly, so there is no noise to weigh.")
        return float(abs(self.root[-1, -1]) * np.sqrt(share / df))


def summarise(formula: str, table: pd.DataFrame, family: str | None = None) -> Statistics:
    """Reduce a table to the sufficient statistics of a formula's Gaussian model."""
    return summarise_design(build_design(formula, table, family))


def summarise_design(design: Design) -> Statistics:
    if design.trials is not None:
        raise Unsupported(
            "The exact route is for Gaussian models, and this outcome is yes or no. Use `regress`, "
            'or pass family="gaussian".'
        )
    x, y, z = design.x, design.y, design.z
    if len(x) <= x.shape[1]:
        raise Unsupported(f"{len(x)} rows are too few for {x.shape[1]} predictors.")
    predictors = describe_predictors(
        x.to_numpy(), list(x), design.terms, None, y.mean(), y.std(ddof=1), design.to_zero[0][0]
    )
    basis, root = np.linalg.qr(np.column_stack([x, y]))
    z_sds = np.where(z.columns == INTERCEPT, 1.0, z.to_numpy().std(axis=0, ddof=1))
    match design.groupings:
        case []:  # every row is pure noise
            size = np.full((1, 1), float(len(x)))
            strata = size, np.zeros((1, 1, 0)), np.eye(len(root))[None, None, None]
        case [people]:
            require_independent(z.to_numpy(), list(z), "random effects")
            strata = _stratify(basis, z.to_numpy() / z_sds, people.codes)
        case both:
            z_sds, strata = np.ones(2), _stratify_crossed(basis, *both)
    return Statistics(
        **vars(predictors),
        root=root,
        z_sds=z_sds,
        counts=strata[0],
        loadings=strata[1],
        scatter=strata[2],
        design=design,
    )


def summarise_people(
    predictors: Mapping[str, ArrayLike], means: ArrayLike, trials: ArrayLike, within_ss: float
) -> Statistics:
    """The statistics of `y ~ predictors + (1 | person)`, without the trials themselves.

    `predictors`, `means` and `trials` hold a value per person; `within_ss` is the sum of squares
    about each person's mean, which a simulation can draw as σ²·χ²(trials − people).
    """
    named = {f"predictors[{name!r}]": column for name, column in predictors.items()}
    *columns, trials = match_rows(named | {"means": means, "trials": trials})
    people = np.column_stack(np.broadcast_arrays(1.0, *columns))
    sizes = np.broadcast_to(trials, len(people))
    if not (np.isfinite(people).all() and (sizes >= 1).all() and 0 <= within_ss < np.inf):
        raise InputError("Need finite values, a trial for each person and a sum of squares ≥ 0.")
    names = (INTERCEPT, *predictors)
    if len(people) <= len(names):
        raise Unsupported(f"{len(people)} people are too few for {len(names)} predictors.")
    mean = np.average(people[:, -1], weights=sizes)
    sd = np.sqrt((sizes @ (people[:, -1] - mean) ** 2 + within_ss) / (sizes.sum() - 1))
    noise = np.append(np.zeros(len(names)), np.sqrt(within_ss))
    basis, root = np.linalg.qr(np.vstack([noise, people * np.sqrt(sizes)[:, None]]))
    distinct, count = np.unique(sizes, return_counts=True)
    strata = [basis[:1], *(basis[1:][sizes == size] for size in distinct)]
    return Statistics(
        **vars(
            describe_predictors(
                people[:, :-1], names, names, sizes, mean, sd, np.eye(len(names))[0]
            )
        ),
        root=root,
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


def _stratify_crossed(
    basis: np.ndarray, people: Grouping, items: Grouping
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The strata of a random intercept, with a sparse column for each item."""
    if len(items.levels) > MAX_CROSSED_LEVELS:
        raise Unsupported(
            f"One of two grouping factors must have at most {MAX_CROSSED_LEVELS} levels. {BAMBI}"
        )
    if len(set(zip(people.codes, items.codes, strict=True))) == len(items.levels):
        raise Unsupported(f"`{people.name}` and `{items.name}` divide the rows in the same way.")
    rows, sizes = np.arange(len(basis)), np.bincount(people.codes)
    columns = hstack([csr_array((np.ones(len(rows)), (rows, items.codes))), csr_array(basis)])
    rotated = csr_array((sizes[people.codes] ** -0.5, (people.codes, rows))) @ columns
    distinct, count = np.unique(sizes, return_counts=True)
    between = [(part := rotated[sizes == size].toarray()).T @ part for size in distinct]
    within = (columns.T @ columns).toarray() - sum(between)
    counts = np.append(len(rows) - len(sizes), count)[None].astype(float)
    loadings = np.sqrt(np.append(0, distinct))[None, :, None] * [1, 0]
    return counts, loadings, np.array([[[within, *between]]])


def _sum_outer(a: np.ndarray, b: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A'B over the rows of each label."""
    rows = np.arange(len(labels))
    return np.stack([csr_array((column, (labels, rows))) @ b for column in a.T], axis=1)
