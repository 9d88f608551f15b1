"""The minimum of a costly function that has several dips: try a grid, then search each good dip.

The search asks mostly for points of a fixed lattice. Similar functions, such as those of a
person's folds, therefore ask for the same points, and can share the work behind them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, product

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.optimize import minimize

from funclearn._fast.numerics import Array, Point
from funclearn.errors import NotConverged

MARGIN = 1.0  # a dip in the grid's nll is searched if it comes this near the lowest
DIPS = 3  # but with several parameters no more than this many, as each search is long
STRIDES = {1: 4, 2: 2}  # of the first pass over the grid, by its number of axes
FINER = 4  # each lattice is this many times finer than the last
TOLERANCE = 1e-5  # on the nll
SMOOTH = 0.01  # a parabola may miss the nll by this share of its own bend


def grid_axis(low: float, high: float, count: int) -> Array:
    """Positive parameters are spaced, and searched, by their logarithm."""
    return (np.geomspace if low > 0 else np.linspace)(low, high, count)


def worth_trying(axes: Sequence[Array], hopeless: Callable[[Point], bool]) -> Iterator[Point]:
    """The points of a coarser grid, and then the rest, unless only hopeless ones surround them."""
    stride = STRIDES.get(len(axes), 1)
    around = []  # for each axis, the coarse values on either side of each value
    for axis in axes:
        ends = [[i - i % stride, min(i + -i % stride, len(axis) - 1)] for i in range(len(axis))]
        around.append(dict(zip(axis, axis[ends], strict=True)))
    first = list(product(*(np.unique([*ends.values()]) for ends in around)))
    yield from first
    for point in sorted(set(product(*axes)) - set(first)):
        corners = product(*(ends[x] for x, ends in zip(point, around, strict=True)))
        if not all(map(hopeless, corners)):
            yield point


def lowest_point(
    axes: Sequence[Array], known: Mapping[Point, float], nll: Callable[[Point], float]
) -> Point:
    """Where `nll` is lowest, given its `known` values on the grid, which may lack hopeless ones."""
    tried, top = dict(known), np.array([len(axis) - 1 for axis in axes])

    def nll_at(position: Array) -> float:
        point = tuple(map(_between, axes, position.tolist()))
        if point not in tried:
            tried[point] = nll(point)
        return tried[point]

    grid = np.reshape([known.get(point, np.inf) for point in product(*axes)], top + 1)
    for dip in _dips(grid)[: DIPS if len(axes) > 1 else None]:
        if not _lattice_search(nll_at, top, dip):
            _simplex_search(nll_at, top, dip)
    lowest = min(tried.values())
    return next(point for point, value in tried.items() if value <= lowest + 1e-8)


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


def _lattice_search(nll_at: Callable[[Array], float], top: Array, dip: Array) -> bool:
    """Newton's method, by differences on ever finer lattices. False if the nll is too rough."""
    here, spacing = dip, min(1.0, top.min() / 2)
    before, bent = None, 0 * dip  # the last lattice's answer, and its Hessian's eigenvalues
    for _ in range(12):
        centre = (spacing * np.round(here / spacing)).clip(spacing, top - spacing)
        value, g, h = _differences(nll_at, centre, spacing)
        reach = 1 if before is None else 3
        limits = np.array([-centre, top - centre]) / spacing
        step, change = _lowest_in_box(g, h, *limits.clip(-reach, reach))
        here = centre + spacing * step
        if abs(step).max() > 1 + 1e-9:
            continue
        # At a kink, or in a narrow valley, the nll bends otherwise on each lattice.
        bends = np.linalg.eigvalsh(h)
        if before is not None and np.allclose(bends * FINER**2, bent, rtol=0.5):
            # Elsewhere, each lattice's nll is FINER⁴ times nearer to the minimum.
            moved = (here - before) / spacing
            if abs(moved @ h @ moved) / 2 < TOLERANCE * FINER**4:
                reached = nll_at(here)
                if abs(reached - value - change) < SMOOTH * abs(bends).max() + TOLERANCE:
                    return reached <= nll_at(dip) + TOLERANCE
        before, bent, spacing = here, bends, spacing / FINER
    return False


def _differences(
    nll_at: Callable[[Array], float], centre: Array, spacing: float
) -> tuple[float, Array, Array]:
    """The value, gradient and Hessian, in steps of the lattice."""
    value, steps = nll_at(centre), spacing * np.eye(len(centre))
    up, down = np.array([(nll_at(centre + step), nll_at(centre - step)) for step in steps]).T
    h = np.diag(up + down - 2 * value)
    for i, j in combinations(range(len(centre)), 2):
        diagonal = nll_at(centre + steps[i] + steps[j]) + nll_at(centre - steps[i] - steps[j])
        h[i, j] = h[j, i] = (diagonal - 2 * value - h[i, i] - h[j, j]) / 2
    return value, (up - down) / 2, h


def _lowest_in_box(g: Array, h: Array, low: Array, high: Array) -> tuple[Array, float]:
    """The d with the lowest g·d + ½ dᵀHd, and that value. Each dᵢ is free, or on either limit."""
    sides, eye = np.array(list(product((0, -1, 1), repeat=len(g)))), np.eye(len(g))
    # The ridge is for a level nll. Clipping also puts every step of a saddle within the box.
    system = np.where(sides[..., None], eye, h + 1e-11 * eye)
    targets = np.where(sides, np.where(sides < 0, low, high), -g)
    steps = np.linalg.solve(system, targets[..., None])[..., 0].clip(low, high)
    changes = steps @ g + (steps @ h * steps).sum(axis=1) / 2
    return steps[changes.argmin()], changes.min()


def _simplex_search(nll_at: Callable[[Array], float], top: Array, dip: Array) -> None:
    """Nelder–Mead. A simplex would flatten against a bound, so the bounds are mirrors."""

    def mirrored(angles: Array) -> float:
        return nll_at(top * np.sin(np.pi / 2 * angles) ** 2)

    start = 2 / np.pi * np.arcsin(np.sqrt(dip / top))
    simplex = np.vstack([start, start + np.diag(0.5 / top)])
    options = {"initial_simplex": simplex, "xatol": 2e-4, "fatol": 1e-5, "maxfev": 1000 * len(dip)}
    if not minimize(mirrored, start, method="Nelder-Mead", options=options).success:
        raise NotConverged("The search for a learner's parameters did not converge")
