"""Everyone's softmax likelihood and its gradient in one pass, fast enough for a sampler.

    ln P(chosen) = −ln Σⱼ exp(w · dⱼ)        dⱼ = terms of option j − terms of the chosen option

The choices lie side by side in blocks, in single precision, so that the processor works on many
at once. Sums over choices are in double precision.
"""

import numpy as np
from numpy.typing import NDArray

from funclearn.compiling import jit
from funclearn.errors import InputError
from funclearn.search.choice_rule import Stack
from funclearn.search.comparison import ChoiceTerms
from funclearn.search.task import Array, Indices

BLOCK = 128
LARGEST_GAP = 1e6  # in SDs; larger ones choose no differently, and could overflow
LOG2_E = float(1 / np.log(2))
# Taylor's series of 2^f, highest power first. For |f| ≤ ½ it is exact in single precision.
SERIES = tuple(np.float32(c) for c in np.cumprod([1, *np.log(2) / np.arange(1, 8)])[::-1])
compiled = jit(nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})


class PooledLogit:
    """Called with weights by (person, term), this gives the log likelihood and its gradient.

    The weights apply to terms divided by `spread`, their typical SD among the options on offer.
    """

    def __init__(self, terms: ChoiceTerms, lapse: float) -> None:
        stack = Stack(terms.names, np.moveaxis(terms.values, 2, 0), terms.available, terms.chosen)
        self.spread, kept = stack.spreads(slice(None))[0], stack.possible
        # A choice that the strategy rules out was a lapse, whatever the weights.
        if not (lapse or kept.all()):
            raise InputError(
                "Some choices break this strategy's rule, so its lapse must be above 0"
            )
        guess = lapse * np.exp(-terms.random_nll)
        self._lapses = np.log(guess[~kept]).sum()
        values, offered = terms.values[kept], terms.available[kept]
        choices, options, count = values.shape
        gaps = offered[..., None] * (values - values[np.arange(choices), terms.chosen[kept], None])
        gaps = (gaps / np.where(self.spread > 0, self.spread, 1.0)).clip(-LARGEST_GAP, LARGEST_GAP)
        padded = np.pad(gaps.astype(np.float32), [(0, -choices % BLOCK), (0, 0), (0, 0)])
        # By block, term, option and choice.
        blocks = padded.reshape(-1, BLOCK, options, count).transpose(0, 3, 2, 1).copy()
        self._data = blocks, offered.sum(axis=1), terms.person[kept], lapse, guess[kept]

    def __call__(self, weights: Array) -> tuple[float, Array]:
        value, gradient = _log_likelihood(weights, *self._data)
        return value + self._lapses, gradient


@compiled
def _exp2(x: np.float32) -> np.float32:
    """2^x for x ≤ 0. numba cannot put a call to the system's exp into vector instructions."""
    x = max(x, np.float32(-60))
    whole = np.rint(x)
    value = np.float32(0)
    for coefficient in SERIES:
        value = value * (x - whole) + coefficient
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@compiled
def _log_likelihood(
    weights: Array, gaps: NDArray[np.float32], offered: Indices, owner: Indices,
    lapse: float, guess: Array,
) -> tuple[float, Array]:  # fmt: skip
    blocks, count, options, width = gaps.shape
    total, gradient = 0.0, np.zeros(weights.shape)
    w, odds = np.zeros((count, width), np.float32), np.empty((options, width), np.float32)
    for block in range(blocks):
        first, d = block * width, gaps[block]
        used = min(width, len(owner) - first)
        for t in range(used):
            for k in range(count):
                w[k, t] = weights[owner[first + t], k] * LOG2_E
        top, sums = np.zeros(width, np.float32), np.zeros((1 + count, width), np.float32)
        for j in range(options):
            odds[j] = 0
            for k in range(count):
                for t in range(width):
                    odds[j, t] += w[k, t] * d[k, j, t]
            for t in range(width):
                top[t] = max(top[t], odds[j, t])
        for j in range(options):
            for t in range(width):
                odds[j, t] = _exp2(odds[j, t] - top[t])
                sums[count, t] += odds[j, t]
            for k in range(count):
                for t in range(width):
                    sums[k, t] += odds[j, t] * d[k, j, t]
        for t in range(used):
            # An option that is not on offer has a gap of 0, so it was counted like the chosen one.
            norm = sums[count, t] - np.float32(options - offered[first + t]) * _exp2(-top[t])
            log_p, share = -top[t] / LOG2_E - np.log(norm), 1.0
            if lapse:
                meant = (1 - lapse) * np.exp(log_p)
                p = meant + guess[first + t]
                log_p, share = np.log(p), meant / p
            total += log_p
            for k in range(count):
                gradient[owner[first + t], k] -= share / norm * sums[k, t]
    return total, gradient
