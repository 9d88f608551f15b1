"""The weights that make a person's choices most likely, by Newton's method within bounds.

`bounds` has a row (lowest, highest) per weight. If `paired`, the weights are w₁ = 1/τ and
w₂ = β/τ, and the second row bounds β: a trapezoid. Each step minimises the quadratic model over
the whole region, because a step that is merely clipped to it can stall short of the optimum.
"""

import numpy as np

from funclearn.search.logit import Problem, choice_nll
from funclearn.search.numerics import compiled, dot, solve
from funclearn.search.task import Array

STEPS = 500
TOLERANCE = 1e-10  # on the nll, relative
ONWARDS = 2  # the row of `_level_directions` that continues the last step
CAUTION = 10  # the nll falls by about half a step's gain; we allow for this many times it


@compiled
def fit_weights(
    problem: Problem, bounds: Array, paired: bool, start: Array, ceiling: float
) -> tuple[float, Array, float]:
    """The smallest nll near `start`, with its weights and lapse rate. NaN if not converged.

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
