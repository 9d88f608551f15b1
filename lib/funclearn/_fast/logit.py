"""The likelihood of choices, given a weight for each term of the utility: a conditional logit.

    P(j) = (1 − ε) · exp(w·xⱼ) / Σ exp(w·x) + ε / n        over the n available options

Without lapses (ε = 0) its negative logarithm is convex in w.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from funclearn._fast.numerics import (
    Array,
    Indices,
    Mask,
    Pair,
    compiled,
    dot,
    solve,
    vector_exp,
    vector_log,
)
from funclearn.compiling import jit

STEPS = 500
TOLERANCE = 1e-10  # on the nll, relative
ONWARDS = 2  # the row of `_level_directions` that continues the last step
CAUTION = 10  # the nll falls by about half a step's gain; we allow for this many times it

BLOCK = 128
LOG2_E = float(1 / np.log(2))
# Taylor's series of 2^f, highest power first. For |f| ≤ ½ it is exact in single precision.
SERIES = tuple(np.float32(c) for c in np.cumprod([1, *np.log(2) / np.arange(1, 8)])[::-1])
threaded = jit(nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})


# One person's likelihood


class Problem(NamedTuple):
    """One person's choices as one model sees them."""

    terms: Array  # x, by term, choice and option
    available: Mask  # by choice and option
    chosen: Indices
    random_nll: Array  # ln n, by choice
    trials: Indices  # the choices that count
    lapse: Pair  # the bounds of ε


@compiled
def choice_nll(w: Array, problem: Problem) -> tuple[float, Array, Array, float]:
    """−Σ ln P(chosen), its gradient and Hessian in w, and the best ε, at which all are taken."""
    nll, g, h = _softmax_nll(w, problem)
    if problem.lapse[1] > 0:
        return _with_lapses(nll, g, h, problem)
    gradient, hessian = _pool(np.ones(len(nll)), g, h)
    return nll.sum(), gradient, hessian, 0.0


@compiled
def _softmax_nll(w: Array, problem: Problem) -> tuple[Array, Array, Array]:
    """Each choice's nll, gradient and Hessian: the last two are x's mean and covariance."""
    x, count = problem.terms, len(problem.trials)
    k, _, options = x.shape
    nll, g, h = np.empty(count), np.empty((k, count)), np.empty((k, k, count))
    u, e = np.empty(options), np.empty(options)
    for row in range(count):
        t = problem.trials[row]
        for j in range(options):
            u[j] = 0.0 if problem.available[t, j] else -np.inf
        for p in range(k):
            weight = w[p]
            for j in range(options):
                u[j] += weight * x[p, t, j]
        chosen = top = problem.chosen[t]
        highest = u[top]
        for j in range(options):
            if u[j] > highest:
                top, highest = j, u[j]
        # Measured from the best option, nothing overflows and small variances keep their digits.
        rest = 0.0
        for j in range(options):
            odds = vector_exp(u[j] - highest) * (j != top)
            e[j] = odds
            rest += odds
        nll[row], share = np.log1p(rest) + (highest - u[chosen]), 1 / (1 + rest)
        for p in range(k):
            best_p, first, second = x[p, t, top], 0.0, 0.0
            for j in range(options):
                first += e[j] * (x[p, t, j] - best_p)
                second += e[j] * (x[p, t, j] - best_p) ** 2
            g[p, row] = first * share
            h[p, p, row] = second * share - g[p, row] ** 2
            for q in range(p):
                best_q, second = x[q, t, top], 0.0
                for j in range(options):
                    second += e[j] * (x[p, t, j] - best_p) * (x[q, t, j] - best_q)
                h[p, q, row] = h[q, p, row] = second * share - g[p, row] * g[q, row]
        for p in range(k):
            g[p, row] += x[p, t, top] - x[p, t, chosen]
    return nll, g, h


@compiled
def _pool(r: Array, g: Array, h: Array) -> tuple[Array, Array]:
    k = len(g)
    gradient, hessian = np.empty(k), np.empty((k, k))
    for p in range(k):
        gradient[p] = dot(r, g[p])
        for q in range(k):
            hessian[p, q] = dot(r, h[p, q])
    return gradient, hessian


@compiled
def _with_lapses(
    nll: Array, g: Array, h: Array, problem: Problem
) -> tuple[float, Array, Array, float]:
    """With r the probability that a choice was no lapse, and c = Σ g ∂r/∂ε:

    gradient = Σ r g        Hessian = Σ r h − Σ r (1 − r) g gᵀ − c cᵀ / (∂²nll/∂ε²)
    """
    k, count = g.shape
    attentive, guess = np.empty(count), np.empty(count)
    for row in range(count):
        attentive[row] = max(np.exp(-nll[row]), 1e-100)
        guess[row] = np.exp(-problem.random_nll[problem.trials[row]])
    lapse = _best_lapse(attentive, guess, problem.lapse)

    r, c, lost = np.empty(count), np.zeros(k), np.zeros((k, k))
    total, bend = 0.0, 1e-300
    for row in range(count):
        either = (1 - lapse) * attentive[row] + lapse * guess[row]
        r[row] = (1 - lapse) * attentive[row] / either
        total -= np.log(either)
        bend += ((guess[row] - attentive[row]) / either) ** 2
        for p in range(k):
            c[p] -= g[p, row] * attentive[row] * guess[row] / either**2
            for q in range(k):
                lost[p, q] += r[row] * (1 - r[row]) * g[p, row] * g[q, row]
    gradient, hessian = _pool(r, g, h)

    # Where the nll is not convex, subtract only as much as leaves Newton's step going downhill.
    interior = problem.lapse[0] < lapse < problem.lapse[1]
    tried, system = np.empty((k, k)), np.zeros((k, k + 1))
    for part in (1.0, 0.9, 0.7, 0.5, 0.3, 0.1, 0.01, 0.0):
        for p in range(k):
            for q in range(k):
                tried[p, q] = hessian[p, q] - part * (lost[p, q] + interior * c[p] * c[q] / bend)
                system[p, q] = tried[p, q]
            system[p, p] += 1e-10 * hessian[p, p] + 1e-300
        if solve(system):
            break
    return total, gradient, tried, lapse


@compiled
def _best_lapse(attentive: Array, guess: Array, bounds: Pair) -> float:
    """The log-likelihood is concave in ε, so bisect its slope."""
    low, high = bounds
    for _ in range(40):
        middle, slope = (low + high) / 2, 0.0
        for row in range(len(guess)):
            gap = guess[row] - attentive[row]
            slope += gap / (attentive[row] + middle * gap)
        low, high = (middle, high) if slope > 0 else (low, middle)
    return low if low == bounds[0] else high


# Its maximum, by Newton's method within bounds


@compiled
def fit_weights(
    problem: Problem, bounds: Array, paired: bool, start: Array, ceiling: float
) -> tuple[float, Array, float]:
    """The smallest nll near `start`, with its weights and lapse rate. NaN if not converged.

    `bounds` has a row (lowest, highest) per weight. If `paired`, the weights are w₁ = 1/τ and
    w₂ = β/τ, and the second row bounds β: a trapezoid. Each step minimises the quadratic model over
    the whole region, because a step that is merely clipped to it can stall short of the optimum.

    The search is given up as soon as it is plain that the nll will stay above `ceiling`.
    """
    nll, w, lapse, step, h = _descend(problem, bounds, paired, start, ceiling)
    if not nll <= ceiling:
        return nll, w, lapse
    # Where the likelihood is level, the data set no value: end on a bound, to be marked.
    for row, way in enumerate(_level_directions(w, step, h, bounds)):
        length = np.inf
        for p in range(1 if paired else len(w)):
            if way[p] != 0:
                length = min(length, (bounds[p, int(way[p] > 0)] - w[p]) / way[p])
        if 0 < length < np.inf:
            tried = _moved(w, way, length, bounds, paired)
            level, _, _, rate = choice_nll(tried, problem)
            if row == ONWARDS and level < nll + 0.1:
                # So long a step magnifies the error in its direction: settle the other weights.
                level, tried, rate, _, _ = _descend(problem, bounds, paired, tried, ceiling)
            if level <= nll + (TOLERANCE * (1 + nll) if row == ONWARDS else 1e-12):
                w, nll, lapse = tried, level, rate
    return nll, w, lapse


@compiled
def _descend(
    problem: Problem, bounds: Array, paired: bool, start: Array, ceiling: float
) -> tuple[float, Array, float, Array, Array]:
    """The nll, weights and lapse rate at the end, with the last step and Hessian."""
    w = _moved(start, start, 0.0, bounds, paired)
    nll, g, h, lapse = choice_nll(w, problem)
    for _ in range(STEPS):
        d = _trapezoid_step(w, g, h, bounds) if paired else _box_step(w, g, h, bounds)
        gain, length = -dot(g, d), 1.0
        while gain * length > TOLERANCE * (1 + nll) and nll - CAUTION * gain <= ceiling:
            tried = _moved(w, d, length, bounds, paired)
            there = choice_nll(tried, problem)
            if there[0] < nll - 1e-4 * gain * length:
                w, (nll, g, h, lapse) = tried, there
                break
            length /= 2
        else:
            return nll, w, lapse, d, h
    return np.nan, w, np.nan, w, h


@compiled
def _moved(w: Array, d: Array, length: float, bounds: Array, paired: bool) -> Array:
    """w + length·d, held to the bounds."""
    moved = np.empty(len(w))
    for p in range(len(w)):
        unit = moved[0] if paired and p == 1 else 1.0
        moved[p] = min(max(w[p] + length * d[p], unit * bounds[p, 0]), unit * bounds[p, 1])
    return moved


@compiled
def _level_directions(w: Array, step: Array, h: Array, bounds: Array) -> Array:
    """A row for each way in which the nll may be level, and rows of zeros for the others."""
    k = len(w)
    ways, bend = np.zeros((k + 3, k)), 0.0
    for p in range(k):
        bend += w[p] * dot(h[p], w)
    for p in range(k):
        signed = bounds[p, 0] < 0
        ways[0, p] = w[p] * (bend < 1e-4)  # every weight larger: a smaller τ
        ways[1, p] = -w[p] * (bend < 1e-4 and not signed)  # a larger τ
        ways[ONWARDS, p] = step[p] * signed  # if some mix of the terms is never wrong
        ways[3 + p, p] = w[p] * (signed and h[p, p] * w[p] ** 2 < 1e-4)  # one weight alone
    return ways


@compiled
def _box_step(w: Array, g: Array, h: Array, bounds: Array) -> Array:
    """The step d that minimises g·d + ½ dᵀHd within the bounds, by the active-set method."""
    k = len(w)
    d, system = np.zeros(k), np.empty((k, k + 1))
    held = np.zeros(k)  # −1 or 1 for a weight that is held on its lower or upper bound
    for _ in range(10 * k):
        for p in range(k):
            for q in range(k):
                system[p, q] = h[p, q] if held[p] == held[q] == 0 else 0.0
            # A ridge keeps the step finite when terms are collinear, or the nll is a plane.
            width = bounds[p, 1] - bounds[p, 0] + 1e-100
            system[p, p] += 1e-10 * h[p, p] + 1e-3 * abs(g[p]) / width + 1e-300
            system[p, k] = -g[p] - dot(h[p], d) if held[p] == 0 else 0.0
        if not solve(system):
            # Rounding has spoilt H. Each weight's own curvature still gives a step downhill.
            for p in range(k):
                width = bounds[p, 1] - bounds[p, 0] + 1e-100
                alone = -g[p] / (abs(h[p, p]) + abs(g[p]) / width + 1e-300)
                d[p] = min(max(alone, bounds[p, 0] - w[p]), bounds[p, 1] - w[p])
            break
        length, blocked = 1.0, -1
        for p in range(k):
            room = bounds[p, int(system[p, k] > 0)] - w[p] - d[p]
            if system[p, k] != 0 and room / system[p, k] < length:
                length, blocked = max(room / system[p, k], 0.0), p
        for p in range(k):
            d[p] += length * system[p, k]
        if blocked >= 0:
            held[blocked] = np.sign(system[blocked, k])
            continue
        for p in range(k):
            if held[p] * (g[p] + dot(h[p], d)) > 0:  # it now pulls away from its bound
                held[p] = 0
                break
        else:
            break
    return d


@compiled
def _trapezoid_step(w: Array, g: Array, h: Array, bounds: Array) -> Array:
    """The step d that minimises g·d + ½ dᵀHd: inside the trapezoid, or else on its best edge."""
    w1, w2, g1, g2, h11, h12, h22 = w[0], w[1], g[0], g[1], h[0, 0], h[0, 1], h[1, 1]
    low, high, least, most = bounds[0, 0], bounds[0, 1], bounds[1, 0], bounds[1, 1]
    determinant = h11 * h22 - h12 * h12
    if h11 > 0 and determinant > 1e-13 * h11 * h22:
        d1, d2 = (h12 * g2 - h22 * g1) / determinant, (h12 * g1 - h11 * g2) / determinant
        if low <= w1 + d1 <= high and least * (w1 + d1) <= w2 + d2 <= most * (w1 + d1):
            return np.array((d1, d2))
    best, step = 0.0, (0.0, 0.0)
    for a1, a2, b1, b2 in (
        (low, low * least, high, high * least),
        (low, low * most, high, high * most),
        (low, low * least, low, low * most),
        (high, high * least, high, high * most),
    ):
        d1, d2, e1, e2 = a1 - w1, a2 - w2, b1 - a1, b2 - a2
        slope = (g1 + h11 * d1 + h12 * d2) * e1 + (g2 + h12 * d1 + h22 * d2) * e2
        bend = h11 * e1 * e1 + 2 * h12 * e1 * e2 + h22 * e2 * e2
        along = 0.0 if slope >= 0 else 1.0 if bend <= -slope else -slope / bend
        d1, d2 = d1 + along * e1, d2 + along * e2
        change = g1 * d1 + g2 * d2 + 0.5 * (h11 * d1 * d1 + 2 * h12 * d1 * d2 + h22 * d2 * d2)
        if change < best:
            best, step = change, (d1, d2)
    return np.array(step)


# Everyone's likelihood in one pass, fast enough for a sampler


def in_blocks(gaps: Array) -> NDArray[np.float32]:
    """From (choice, option, term) to (block, term, option, choice), in single precision.

    With the choices side by side, the processor works on many at once.
    """
    padded = np.pad(gaps.astype(np.float32), [(0, -len(gaps) % BLOCK), (0, 0), (0, 0)])
    return padded.reshape(-1, BLOCK, *gaps.shape[1:]).transpose(0, 3, 2, 1).copy()


@threaded
def _exp2(x: np.float32) -> np.float32:
    """2^x for x ≤ 0. numba cannot put a call to the system's exp into vector instructions."""
    x = max(x, np.float32(-60))
    whole = np.rint(x)
    value = np.float32(0)
    for coefficient in SERIES:
        value = value * (x - whole) + coefficient
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@threaded
def pooled_log_likelihood(
    weights: Array, gaps: NDArray[np.float32], offered: Indices, owner: Indices,
    lapse: float, guess: Array,
) -> tuple[float, Array]:  # fmt: skip
    """Everyone's log likelihood and its gradient, for weights by person and term.

        ln P(chosen) = −ln Σⱼ exp(w · dⱼ)        dⱼ = terms of option j − terms of the chosen option

    `gaps` holds d, from `in_blocks`. By choice, `offered` counts the options, `owner` is the person
    and `guess` is ε / n. Sums over choices are in double precision.
    """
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
        norms, logs, absent = sums[count], np.empty(used), options - offered[first : first + used]
        for t in range(used):
            # An option that is not on offer has a gap of 0, so it was counted like the chosen one.
            norms[t] -= np.float32(absent[t]) * _exp2(-top[t])
        for t in range(used):
            logs[t] = -top[t] / LOG2_E - vector_log(norms[t])
        for t in range(used):
            log_p, share = logs[t], 1.0
            if lapse:
                meant = (1 - lapse) * np.exp(log_p)
                p = meant + guess[first + t]
                log_p, share = np.log(p), meant / p
            total += log_p
            for k in range(count):
                gradient[owner[first + t], k] -= share / norms[t] * sums[k, t]
    return total, gradient
