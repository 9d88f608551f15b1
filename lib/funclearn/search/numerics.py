"""What the compiled loops of this package share."""

from math import factorial

import numpy as np

from funclearn.compiling import jit
from funclearn.search.task import Array

# Reordering sums lets the loops use vector instructions. Infinities keep their meaning.
compiled = jit(error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
LN_2 = float(np.log(2))
TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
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
