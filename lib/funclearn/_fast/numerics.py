"""What the solvers share: their types, and compiled arithmetic."""

from math import factorial

import numpy as np
from numpy.typing import NDArray

from funclearn.compiling import jit

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pair = tuple[float, float]
type Point = tuple[float, ...]

# Reordering sums lets the loops use vector instructions. Infinities keep their meaning.
compiled = jit(error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
LN_2 = float(np.log(2))
TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
ATANH = tuple(2 / power for power in range(19, 0, -2))
NEGLIGIBLE = -200.0  # smaller powers of e count as 0: their products would be slow subnormals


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
def vector_log(x: float) -> float:
    """ln x = k·ln 2 + 2·atanh((r − 1)/(r + 1)) for x = 2ᵏ·r > 0, likewise."""
    bits = np.float64(x).view(np.int64)
    k = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of √½, so that r runs from there to √2
    r, series = np.int64(bits - (k << 52)).view(np.float64), 0.0
    s = (r - 1) / (r + 1)
    for coefficient in ATANH:
        series = series * (s * s) + coefficient
    return np.int32(k) * LN_2 + s * series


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
