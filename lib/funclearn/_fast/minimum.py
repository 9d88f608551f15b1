"""The minimum of a costly function that has several dips: try a grid, then search each good dip.

The search asks for a value only where a model of the function expects a lower one. Similar
functions, such as those of a person's folds, build their models on each other's points, and so
share the work behind them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.optimize import minimize

from funclearn._fast.numerics import Array, Indices, Point
from funclearn.errors import NotConverged

# A function's values on the grid, which may lack hopeless ones, and the function itself.
type Surveyed = tuple[Mapping[Point, float], Callable[[Point], float]]

MARGIN = 1.0  # a dip in the grid's nll is searched if it comes this near the lowest
DIPS = 3  # but with several parameters no more than this many, as each search is long
STRIDES = {1: 4, 2: 2}  # of the first pass over the grid, by its number of axes
DEPTHS = {1: 0.2, 2: 0.05}  # of a dip that this pass may hide, as a share of median − lowest nll
TOLERANCE = 1e-6  # on the nll
SLIP = 1e-3  # a search has missed a dip if a distant point has an nll this much lower
TRIES = 14  # values for each parameter, after which the nll is taken to be too rough for a model
DEGREES = {1: 5, 2: 5, 3: 4}  # of the model, by the number of parameters
EDGE = 0.005  # of a grid step: how far inside a bound its slope is checked


def grid_axis(low: float, high: float, count: int) -> Array:
    """Positive parameters are spaced, and searched, by their logarithm."""
    return (np.geomspace if low > 0 else np.linspace)(low, high, count)


def survey_grid(axes: Sequence[Array], nlls: Callable[[Point], Array], margin: float) -> None:
    """Try similar functions on a coarser grid, and fill it in wherever one of them is low.

    Low means within `margin` of its lowest value, or somewhat further if it is steep.
    """
    stride, shape = STRIDES.get(len(axes), 1) if margin < np.inf else 1, tuple(map(len, axes))
    first = product(*([*range(0, count - 1, stride), count - 1] for count in shape))
    coarse = {index: nlls(_point(axes, index)) for index in first}
    if stride == 1:
        return
    median, within = np.median([*coarse.values()], axis=0), tuple(range(len(axes)))
    grid = np.array([coarse.get(index, median + np.inf) for index in np.ndindex(shape)])
    grid = grid.reshape(*shape, -1)  # the last axis is that of the functions
    beside = minimum_filter(grid, 2 * stride - 1, axes=within)
    for _ in range(prod(shape) - len(coarse)):
        lowest = grid.min(axis=within)
        # A valley is followed for as long as it stays low, wherever it leads.
        valley = minimum_filter(grid, 3, axes=within) - MARGIN
        hoped = np.minimum(beside - margin - DEPTHS[len(axes)] * (median - lowest), valley)
        excess = np.where(grid == np.inf, hoped - lowest, np.inf).min(axis=-1)
        # The best go first, because each new lowest point leaves the others less hope.
        if excess[best := np.unravel_index(excess.argmin(), shape)] > 0:
            return
        grid[best] = nlls(_point(axes, best))


def lowest_points(
    axes: Sequence[Array], *functions: Surveyed, shared: list[Point] | None = None
) -> list[Point]:
    """Where each of these similar functions is lowest.

    Another function's points shape a search's model, and can show that it failed. They are never
    its answer, because a held-out round might then settle a tie. To share points with a later
    call, pass the same list to both as `shared`.
    """
    shared = [] if shared is None else shared
    searches = [_by_position(axes, *function) for function in functions]
    ends = [_lowest_position(grid, nll_at, shared) for grid, nll_at in searches]
    others = np.array([*{tuple(end.round()): end for end in ends}.values()])
    for i, (grid, nll_at) in enumerate(searches):
        distant = others[abs(others - ends[i]).max(axis=1) > 1]
        if any(nll_at(*other) < nll_at(*ends[i]) - SLIP for other in distant):
            again = _lowest_position(grid, nll_at, None)
            ends[i] = again if nll_at(*again) < nll_at(*ends[i]) else ends[i]
    return [_point(axes, end) for end in ends]


def _by_position(
    axes: Sequence[Array], known: Mapping[Point, float], nll: Callable[[Point], float]
) -> tuple[Array, Callable[..., float]]:
    """A function's grid of values, and the function of a position: indices, whole or not."""

    @cache
    def nll_at(*position: float) -> float:
        point = _point(axes, position)
        return known[point] if point in known else nll(point)

    values = [known.get(point, np.inf) for point in product(*axes)]
    return np.reshape(values, [len(axis) for axis in axes]), nll_at


def _lowest_position(
    grid: Array, nll_at: Callable[..., float], shared: list[Point] | None
) -> Array:
    """Search each good dip with a model, which adds to the `shared` positions, or else without."""
    top, surveyed = np.array(grid.shape) - 1, grid < np.inf
    tried: list[Point] = [*map(tuple, np.argwhere(surveyed).tolist())]
    found = dict(zip(tried, grid[surveyed].tolist(), strict=True))
    for dip in _dips(grid)[: DIPS if grid.ndim > 1 else None]:
        if shared is None:
            end = _simplex_search(nll_at, top, dip)
        else:
            end = _model_search(nll_at, tried, shared, top, dip, min(found.values()))
        found[tuple(end)] = nll_at(*end)
    lowest = min(found.values())
    return np.array(next(end for end, value in found.items() if value <= lowest + 1e-8))


def _point(axes: Sequence[Array], position: Iterable[Any]) -> Point:
    return tuple(map(_between, axes, position))


def _between(axis: Array, position: float) -> float:
    """An axis's value at an index that need not be whole."""
    i, part = divmod(min(max(position, 0), len(axis) - 1), 1)
    low, high = axis[int(i)], axis[int(i) + (part > 0)]
    return float(low * (high / low) ** part if axis[0] > 0 else low + part * (high - low))


def _dips(grid: Array) -> Array:
    """The indices of the good points that no neighbour beats, best first."""
    rise = maximum_filter(np.where(grid < np.inf, grid, grid.min()), 3, mode="nearest") - grid
    is_dip = (grid <= minimum_filter(grid, 3, mode="nearest")) & (rise > 1e-6)
    is_dip &= grid <= grid.min() + MARGIN + rise
    return np.argwhere(is_dip)[np.argsort(grid[is_dip], kind="stable")].astype(float)


def _model_search(
    nll_at: Callable[..., float], grid: list[Point], shared: list[Point],
    top: Array, dip: Array, rival: float,
) -> Array:  # fmt: skip
    """A trust-region search. It is careless of a dip that stays well above `rival`."""
    here, lowest, radius, foreseen = dip, nll_at(*dip), 1.0, True
    for _ in range(TRIES * len(top)):
        near = np.array(grid + shared, dtype=float)
        near = near[((near - here) ** 2).sum(axis=1).argsort()[: len(_powers(len(top))) + 2]]
        rises = np.array([nll_at(*position) for position in near.tolist()]) - lowest
        box = np.array([here - radius, here + radius]).clip(0, top)
        slopes, h = _taylor(near - here, rises)
        steps, changes = _lowest_in_box(slopes, h, box - here)
        trifle = max(TOLERANCE, (lowest - rival - MARGIN) / 10)
        if -changes.min() < trifle and (foreseen or not changes.min() < 0):
            # A bound, such as a rate of 0, may have a narrow dip beside it that no model foresees.
            inside = here + np.diag(1.0 * (here == 0) - (here == top)) * EDGE
            if min(nll_at(*position) for position in inside) < lowest - trifle / 10:
                break
            return here
        if -changes[0] > max(trifle, -changes.min() / 10):
            # The model's minimum is found more exactly from nearer to it.
            there, step = here + steps[0], steps[0]
            for _ in range(2):
                if abs(step).max() > 0.02:
                    step = _lowest_in_box(*_taylor(near - there, rises), box - there)[0][0]
                    there = there + step
        else:
            # The slope is in doubt, and a short step settles it.
            length = abs(step := steps[changes.argmin()]).max()
            there = here + step / length * length.clip(0.02, 0.25)
        there = there.clip(0, top)
        shared.append(tuple(there))
        step, rise = there - here, nll_at(*there) - lowest
        expected = (slopes[0] + h @ step / 2) @ step
        foreseen = abs(rise - expected) < abs(expected) / 3 + trifle
        if rise < 0:
            here, lowest, radius = there, nll_at(*there), min(max(radius, 3 * abs(step).max()), 1)
        else:
            radius /= 2
    return min(here, _simplex_search(nll_at, top, dip), key=lambda position: nll_at(*position))


@cache
def _powers(count: int) -> Indices:
    """The exponents of a polynomial's terms, from the constant up."""
    degree = DEGREES.get(count, 2)
    powers = [p[::-1] for p in product(range(degree + 1), repeat=count) if sum(p) <= degree]
    return np.array(sorted(powers, key=sum))


def _taylor(offsets: Array, rises: Array) -> tuple[Array, Array]:
    """The gradient at 0, then gradients one standard error to either side; and the Hessian.

    They come from a Bayesian regression on a polynomial. Its coefficients above the second order
    share one normal prior, and so does its remainder, which makes far and high points count less.
    """
    count, d = offsets.shape[1], offsets / 2  # over two grid steps, all orders matter alike
    order = (powers := _powers(count)).sum(axis=1)
    error = np.linalg.norm(d, axis=1) ** (order[-1] + 1) + abs(rises / 10) ** 3 + 1e-8
    terms = (d[..., None] ** np.arange(order[-1] + 1))[:, np.arange(count), powers].prod(axis=2)
    rows = np.column_stack([terms, rises]) / error[:, None]
    prior = np.eye(len(order), len(order) + 1) * np.where(order > 2, 1, 1e-3)[:, None]
    r = np.linalg.qr(np.vstack([rows, prior]), mode="r")
    root = np.linalg.inv(r[:-1, :-1])
    coefficients = root @ r[:-1, -1]
    scale = r[-1, -1] / np.sqrt(max(len(d) - int((order < 3).sum()), 1))
    g, h = coefficients[order == 1], np.zeros((count, count))
    h[np.tri(count, dtype=bool)] = coefficients[order == 2]
    doubt = scale * np.linalg.qr(root[order == 1].T, mode="r")
    return np.vstack([g, g + doubt, g - doubt]) / 2, (h + h.T) / 4


def _lowest_in_box(g: Array, h: Array, box: Array) -> tuple[Array, Array]:
    """For each row g, the d with the lowest g·d + ½ dᵀHd, and that value."""
    # Each dᵢ is free, or on either limit.
    sides, eye = np.array(list(product((0, -1, 1), repeat=len(h)))), np.eye(len(h))
    # The ridge is for a level nll. Clipping also puts every step of a saddle within the box.
    system = np.where(sides[..., None], eye, h + 1e-11 * eye)
    targets = np.where(sides, np.where(sides < 0, *box), -g[:, None])
    steps = np.linalg.solve(system, targets[..., None])[..., 0].clip(*box)
    changes = ((g[:, None] + steps @ h / 2) * steps).sum(axis=2)
    return steps[np.arange(len(g)), changes.argmin(axis=1)], changes.min(axis=1)


def _simplex_search(nll_at: Callable[..., float], top: Array, dip: Array) -> Array:
    """Nelder–Mead. A simplex would flatten against a bound, so the bounds are mirrors."""

    def mirrored(angles: Array) -> Array:
        return top * np.sin(np.pi / 2 * angles) ** 2

    start = 2 / np.pi * np.arcsin(np.sqrt(dip / top))
    simplex = np.vstack([start, start + np.diag(0.5 / top)])
    options = {"initial_simplex": simplex, "xatol": 2e-4, "fatol": 1e-5, "maxfev": 1000 * len(top)}
    result = minimize(lambda x: nll_at(*mirrored(x)), start, method="Nelder-Mead", options=options)
    if not result.success:
        raise NotConverged("The search for a learner's parameters did not converge")
    return mirrored(result.x)
