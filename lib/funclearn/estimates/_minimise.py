"""Many small minimisations at once: a survey of the unit cube, then Newton steps from its dips."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from funclearn._fast import Array, Indices
from funclearn.errors import NotConverged

# (problems, points by problem, try and axis) -> values by problem and try. The problems of one
# family may share a single row of points.
type Objective = Callable[[Indices, Array], Array]

STARTS = 6  # at most, for each problem
WITHIN = 2.0  # a dip that is this much above the survey's lowest point is not tried
APART, CLOSE = 0.1, 0.2  # a rival end lies this far away, and at most this much higher
TOLERANCE = 3e-4  # a step that promises less than this is the last
STEPS = 2000
H = 1e-4  # of the finite differences
RADIUS = 0.2  # of the longest step


def minimise(objective: Objective, families: Indices, axes: int) -> Array:
    """The lowest point of problems 0, 1, …. A row of `families` lists some that are alike."""
    owners, starts = zip(*(_dips(objective, family, axes) for family in families), strict=True)
    ends, heights = _descend(objective, owner := np.concatenate(owners), np.vstack(starts))
    order = np.lexsort((heights, owner))
    own = order[np.searchsorted(owner[order], families.ravel())]
    points, lowest = ends[own], heights[own]

    # Each problem now tries the best end that its family has found, away from its own.
    rivals, is_close = points.copy(), np.zeros(len(points), bool)
    for family in families:
        found = ends[(family[0] <= owner) & (owner <= family[-1])]
        rise = objective(family, found[None]) - lowest[family, None]
        is_near = np.abs(found - points[family, None]).max(axis=2) < APART
        rise[is_near & (rise > -TOLERANCE)] = np.inf
        rivals[family], is_close[family] = found[rise.argmin(axis=1)], rise.min(axis=1) < CLOSE
    if len(again := np.flatnonzero(is_close)):
        ends, heights = _descend(objective, again, rivals[again])
        points[again[heights < lowest[again]]] = ends[heights < lowest[again]]
    return points


def _dips(objective: Objective, family: Indices, axes: int) -> tuple[Indices, Array]:
    """Each problem starts from its lowest dip. Any other is tried once, where it looks best."""
    survey, neighbours = _survey(axes)
    values = objective(family, survey[None])
    excess = values - values.min(axis=1, keepdims=True)
    is_dip = (values <= values[:, neighbours].min(axis=1)) & (excess <= WITHIN)
    ranked = np.argsort(np.where(is_dip, values, np.inf), axis=1, kind="stable")[:, :STARTS]
    owner, rank = np.nonzero(np.take_along_axis(is_dip, ranked, axis=1))
    starts = ranked[owner, rank]
    order = np.argsort(excess[owner, starts], kind="stable")
    once = order[np.unique(starts[order], return_index=True)[1]]
    tried = np.union1d(np.flatnonzero(rank == 0), once)
    return family[owner[tried]], survey[starts[tried]]


@cache
def _survey(axes: int) -> tuple[Array, Indices]:
    """Evenly spread points, with some on the faces, where fits often end; and their neighbours."""
    spread = qmc.Sobol(axes, rng=0).random_base2(min(3 + 2 * axes, 11))
    points = np.unique((1.2 * spread - 0.1).clip(0, 1), axis=0)
    return points, KDTree(points).query(points, k=2 * axes + 1)[1][:, 1:].T


def _descend(objective: Objective, problems: Indices, starts: Array) -> tuple[Array, Array]:
    """Newton's method within the cube, with a trust radius for each start: the ends and values."""
    points, known = starts.copy(), _expansion(objective, problems, starts)
    onward = starts.copy()  # where each start's next step leads
    going, radius = np.arange(len(starts)), np.full((len(starts), 1), RADIUS)
    for _ in range(STEPS):
        x, here = points[going], known[going]
        gradient = here[:, :1, 1:]
        free = x[:, None] != (gradient < 0)  # not at the bound towards which the value falls
        curvature, basis = np.linalg.eigh(here[:, 1:, 1:] * (free & free.mT))
        slope = ((gradient * free) @ basis)[:, 0]
        step = slope / np.maximum(curvature, np.abs(slope) / radius + 1e-12)
        promising = np.vecdot(slope, step) > TOLERANCE
        trial = onward[going] = (x - ((step[:, None] @ basis.mT) * free)[:, 0]).clip(0, 1)
        if not promising.any():
            values, last = known[:, 0, 0], objective(problems, onward[:, None])[:, 0]
            return np.where((last < values)[:, None], onward, points), np.minimum(last, values)
        going, trial = going[promising], trial[promising]
        there = _expansion(objective, problems[going], trial)
        better = there[:, 0, 0] < here[promising, 0, 0]
        points[going[better]], known[going[better]] = trial[better], there[better]
        radius = np.minimum(2 * radius[promising], RADIUS)
        if not better.all():
            radius[~better] = np.abs(step[promising][~better]).max(axis=1, keepdims=True) / 4
    raise NotConverged("The fit did not converge")


def _expansion(objective: Objective, problems: Indices, x: Array) -> Array:
    """A matrix for each point: its value in the corner, its gradient beside it, its Hessian below.

    The differences step inwards, since a model need not be defined beyond its bounds.
    """
    offsets, differences = _stencil(x.shape[1])
    signs = np.ones((len(x), 1, 1 + x.shape[1]))
    signs[:, 0, 1:] = np.copysign(1, 0.5 - x)
    values = objective(problems, x[:, None] + offsets * signs[..., 1:])
    rises = (values - values[:, :1]) @ differences
    rises[:, 0] = values[:, 0]
    return rises.reshape(len(x), signs.shape[2], -1) * (signs * signs.mT)


@cache
def _stencil(axes: int) -> tuple[Array, Array]:
    """Steps along no axis, each axis and each pair, and the weights of a parabola through them."""
    unit, (i, j) = np.eye(1 + axes), np.triu_indices(1 + axes)
    offsets = H * (unit[i] + unit[j])[:, 1:]
    z = np.column_stack([np.ones(len(i)), offsets / H])
    # In steps of H, the parabola is value + gradient·z + z·Hessian·z / 2.
    terms = z[:, i] * z[:, j] / np.where((i == j) & (i > 0), 2, 1)
    weights = np.empty((len(i), 1 + axes, 1 + axes))
    weights[:, i, j] = weights[:, j, i] = np.linalg.inv(terms).T / H ** (np.sign(i) + np.sign(j))
    return offsets, weights.reshape(len(i), -1)
