"""What the solvers share: compiled arithmetic, and the search of a function with several dips."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from math import factorial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.optimize import minimize, minimize_scalar

from funclearn.compiling import jit
from funclearn.errors import NotConverged

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pair = tuple[float, float]
type Point = tuple[float, ...]

# Reordering sums lets the loops use vector instructions. Infinities keep their meaning.
compiled = jit(error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
LN_2 = float(np.log(2))
TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
NEGLIGIBLE = -200.0  # smaller powers of e count as 0: their products would be slow subnormals

MARGIN = 1.0  # a dip in the grid's nll is searched if it comes this near the lowest
STRIDE = 4
DIPS = 3  # but with several parameters no more than this many, as each search is long


# For compiled loops


@compiled
def vector_exp(x: float) -> float:
    """eˣ = 2ᵏ·eʳ for x ≤ 0. Unlike `np.exp`, it lets its loop use vector instructions."""
    kept = max(x, NEGLIGIBLE)
    k = np.floor(kept / LN_2 + 0.5)
    r, series = kept - k * LN_2, 0.0
    for coefficient in TAYLOR:
        series = series * r + coefficient
    power = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)  # the bits of 2ᵏ
    return series * power if x > NEGLIGIBLE else 0.0


@compiled
def solve(system: Array) -> bool:
    """Turn the last column of [A | b] into A⁻¹b. False unless A is positive definite."""
    size = len(system)
    for p in range(size):
        if not system[p, p] > 0:
            return False
        for other in range(size):
            factor = system[other, p] / system[p, p] if other != p else 0.0
            for q in range(size + 1):
                system[other, q] -= factor * system[p, q]
    for p in range(size):
        system[p, size] /= system[p, p]
    return True


@compiled
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


# Minimising: try a grid, then search around each good dip


def grid_axis(low: float, high: float, count: int) -> Array:
    """Positive parameters are spaced, and searched, by their logarithm."""
    return (np.geomspace if low > 0 else np.linspace)(low, high, count)


def worth_trying(axes: Sequence[Array], hopeless: Callable[[Point], bool]) -> Iterator[Point]:
    """The grid's points. On one axis: every fourth, then the rest unless between hopeless ones."""
    points = list(product(*axes))
    if len(axes) != 1:
        yield from points
        return
    ends = [*range(0, len(points) - 1, STRIDE), len(points) - 1]
    yield from (points[i] for i in ends)
    for left, right in pairwise(ends):
        if not (hopeless(points[left]) and hopeless(points[right])):
            yield from points[left + 1 : right]


def lowest_point(
    axes: Sequence[Array], values: Sequence[float], nll: Callable[[Point], float]
) -> Point:
    """Where `nll` is lowest, given its `values` at the points of `product(*axes)`."""
    tried = dict(zip(product(*axes), values, strict=True))
    scales = [np.log(axis) if axis[0] > 0 else axis for axis in axes]

    def nll_at(*position: float) -> float:
        natural = (np.exp(x) if a[0] > 0 else x for x, a in zip(position, axes, strict=True))
        point = tuple(float(min(max(x, a[0]), a[-1])) for x, a in zip(natural, axes, strict=True))
        if point not in tried:
            tried[point] = nll(point)
        return tried[point]

    dips = _dips(np.reshape(values, [len(axis) for axis in axes]))
    if len(axes) == 1:
        for (i,) in dips:
            limits = scales[0][max(i - 1, 0)], scales[0][min(i + 1, len(axes[0]) - 1)]
            tolerance = min(5e-4, (limits[1] - limits[0]) / 500)
            minimize_scalar(nll_at, bounds=limits, options={"xatol": tolerance})
    else:
        for dip in dips[:DIPS]:
            _simplex_search(nll_at, scales, dip)
    lowest = min(tried.values())
    return next(point for point, value in tried.items() if value <= lowest + 1e-8)


def _dips(grid: Array) -> list[list[int]]:
    """The indices of the good points that no neighbour beats, best first."""
    rise = maximum_filter(grid, 3, mode="nearest") - grid
    is_dip = (grid <= minimum_filter(grid, 3, mode="nearest")) & (rise > 1e-6)
    is_dip &= grid <= grid.min() + MARGIN + rise
    return np.argwhere(is_dip)[np.argsort(grid[is_dip], kind="stable")].tolist()


def _simplex_search(nll_at: Callable[..., float], scales: list[Array], dip: list[int]) -> None:
    """Nelder–Mead. A simplex would flatten against a bound, so the bounds are mirrors."""
    low, high = np.array([(scale[0], scale[-1]) for scale in scales]).T
    steps = np.array([len(scale) - 1 for scale in scales])

    def mirrored(angles: Array) -> float:
        return nll_at(*(low + (high - low) * np.sin(np.pi / 2 * angles) ** 2))

    start = 2 / np.pi * np.arcsin(np.sqrt(dip / steps))
    simplex = np.vstack([start, start + np.diag(0.5 / steps)])
    options = {"initial_simplex": simplex, "xatol": 2e-4, "fatol": 1e-5, "maxfev": 1000 * len(dip)}
    if not minimize(mirrored, start, method="Nelder-Mead", options=options).success:
        raise NotConverged("The search for a learner's parameters did not converge")
