"""The hyperparameters θ = (ln λ, ln σ_f, ln σ_n) that maximise the marginal likelihood.

The likelihood has several peaks. A grid finds them, and Newton's method climbs the best few.
"""

import numpy as np

from funclearn.search.gp_likelihood import Pooled, last_visits, misfit, pool
from funclearn.search.numerics import compiled, solve
from funclearn.search.task import Array, Indices

SCALE_SPACING = 0.2  # of the grid, in ln λ
RATIO_SPACING = 0.2  # in ln(σ_n / σ_f)
PEAKS = 4  # at most this many are climbed,
MARGIN = 1.0  # and none that lies this far below the best, in log likelihood
STEPS = 1000


@compiled
def best_thetas(
    low: Array, high: Array, distance: Array, gram: Array, y: Array, first: int
) -> Array:
    """θ within its bounds for each prefix of y from length `first` on; NaN if not converged.

    What the data cannot inform stays midway between its bounds: everything before the first
    observation, and λ until two different inputs have been seen.
    """
    total = len(y)
    scales = _grid(low[0], high[0], SCALE_SPACING)
    ratios = _grid(low[2] - high[1], high[2] - low[1], RATIO_SPACING)
    last, place = last_visits(distance, gram, total)
    values, signals = _survey(scales, ratios, low, high, distance, gram, y, last, place, first)
    thetas = np.empty((total + 1 - first, 3))
    floor, ceiling, theta = low.copy(), high.copy(), np.empty(3)
    for n in range(first, total + 1):
        best, value = np.inf, values[n - first]
        for p in range(3):
            thetas[n - first, p] = (low[p] + high[p]) / 2
        if n == 0:
            continue
        informed = distance[0, :n].max() > 0
        floor[0] = low[0] if informed else thetas[n - first, 0]
        ceiling[0] = high[0] if informed else thetas[n - first, 0]
        data = pool(distance, gram, y[:n], last, place)
        for a, b in _peaks(value):
            theta[0], theta[1] = scales[a], np.log(signals[n - first, a, b]) / 2
            theta[2] = theta[1] + ratios[b]
            reached = _climb(theta, floor, ceiling, data)
            if np.isnan(reached):
                thetas[n - first, 0] = np.nan
                break
            if reached < best - 1e-9:
                best = reached
                for p in range(3):
                    thetas[n - first, p] = theta[p]
    return thetas


@compiled
def _grid(low: float, high: float, spacing: float) -> Array:
    grid = np.empty(int(np.ceil((high - low) / spacing)) + 1)
    for i in range(len(grid)):
        grid[i] = low + (high - low) * i / max(len(grid) - 1, 1)
    return grid


@compiled
def _survey(
    scales: Array, ratios: Array, low: Array, high: Array,
    distance: Array, gram: Array, y: Array, last: Indices, place: Indices, first: int,
) -> tuple[Array, Array]:  # fmt: skip
    """The misfit, and the best σ_f², at each prefix, length-scale and ratio r = σ_n / σ_f.

    With K = σ_f² (R + r² I), the best σ_f² is yᵀ(R + r² I)⁻¹y / n, held to its bounds. Taking in
    one observation after another serves every prefix, and all ratios advance together.
    """
    total, width = len(y), len(ratios)
    shape = (total + 1 - first, len(scales), width)
    values, signals = np.zeros(shape), np.zeros(shape)
    # An input needs no updating after its last visit.
    inputs = len(last)
    covariance, mean = np.empty((inputs, inputs, width)), np.empty((inputs, width))
    shared, gain = np.empty((inputs, width)), np.empty(width)
    pivot, surprise = np.empty(width), np.empty(width)
    nugget = [np.exp(2 * ratio) for ratio in ratios]
    least = [np.exp(2 * max(low[1], low[2] - ratio)) for ratio in ratios]
    most = [np.exp(2 * min(high[1], high[2] - ratio)) for ratio in ratios]
    for a in range(len(scales)):
        decay = -0.5 * np.exp(-2 * scales[a])
        for j in range(inputs):
            mean[j] = 0.0
            for k in range(j, inputs):
                prior = gram[last[j], last[k]] * np.exp(decay * distance[last[j], last[k]])
                for b in range(width):
                    covariance[j, k, b] = prior
        squares, log_det, done = np.zeros(width), np.zeros(width), 0
        for i in range(total):
            here = place[i]
            for b in range(width):
                pivot[b] = max(covariance[here, here, b], 0.0) + nugget[b]
                surprise[b] = y[i] - mean[here, b]
                squares[b] += surprise[b] ** 2 / pivot[b]
                log_det[b] += np.log(pivot[b])
                if i + 1 >= first:
                    signal = min(max(squares[b] / (i + 1), least[b]), most[b])
                    fit = squares[b] / signal + log_det[b] + (i + 1) * np.log(signal)
                    values[i + 1 - first, a, b], signals[i + 1 - first, a, b] = fit / 2, signal
            done += last[here] == i
            for j in range(done, inputs):
                for b in range(width):
                    shared[j, b] = covariance[min(j, here), max(j, here), b]
            for j in range(done, inputs):
                for b in range(width):
                    gain[b] = shared[j, b] / pivot[b]
                    mean[j, b] += gain[b] * surprise[b]
                for k in range(j, inputs):
                    for b in range(width):
                        covariance[j, k, b] -= gain[b] * shared[k, b]
    return values, signals


@compiled
def _peaks(value: Array) -> list[tuple[int, int]]:
    """The grid points that no neighbour beats, best first."""
    height, width = value.shape
    # A ridge runs between the grid's ratios. A parabola gives its true height, and so its peaks.
    coarse, value = value, value.copy()
    for a in range(height):
        for b in range(1, width - 1):
            left, right = coarse[a, b - 1] - coarse[a, b], coarse[a, b + 1] - coarse[a, b]
            if left > 0 and right > 0:
                value[a, b] -= (left - right) ** 2 / (8 * (left + right))
    limit = value.min() + MARGIN
    found = [(0, 0)][:0]
    for a in range(height):
        for b in range(width):
            peak = value[a, b] <= limit
            for i in range(max(a - 1, 0), min(a + 2, height) if peak else 0):
                for j in range(max(b - 1, 0), min(b + 2, width)):
                    # Of a level stretch, only the first point counts.
                    tied = value[i, j] == value[a, b] and i * width + j < a * width + b
                    peak = peak and not (value[i, j] < value[a, b] or tied)
            if peak:
                rank = 0
                while rank < len(found) and value[found[rank]] <= value[a, b]:
                    rank += 1
                found.insert(rank, (a, b))
    return found[:PEAKS]


@compiled
def _climb(theta: Array, low: Array, high: Array, data: Pooled) -> float:
    """Move θ to the nearest optimum within the bounds, by damped Newton; return its misfit."""
    for p in range(3):
        theta[p] = min(max(theta[p], low[p]), high[p])
    value, gradient, hessian = misfit(theta, data)
    damping = 1e-9
    for _ in range(STEPS):
        trial, gain = _newton_step(theta, low, high, gradient, hessian, damping)
        if np.isnan(gain):
            damping = max(4 * damping, 1e-6)
            continue
        if gain < 1e-10 * (1 + abs(value)):
            return value
        proposal = misfit(trial, data)
        if proposal[0] >= value:
            # A straight step leaves a curved valley. A short second one comes back to its floor.
            trial, _ = _newton_step(trial, low, high, proposal[1], proposal[2], damping + 0.1)
            proposal = misfit(trial, data)
        if proposal[0] < value:
            value, gradient, hessian = proposal
            damping /= 4
            for p in range(3):
                theta[p] = trial[p]
        else:
            damping = max(8 * damping, 1e-5)
    return np.nan


@compiled
def _newton_step(
    theta: Array, low: Array, high: Array, gradient: Array, hessian: Array, damping: float
) -> tuple[Array, float]:
    """Solve (H + damping·I) step = −g for the free parameters.

    Returns the new θ and the gain expected, which is NaN unless the step goes downhill.
    """
    system, trial = np.zeros((3, 4)), theta.copy()
    free = [
        (theta[p] > low[p] or gradient[p] < 0) and (theta[p] < high[p] or gradient[p] > 0)
        for p in range(3)
    ]
    for p in range(3):
        for q in range(3):
            system[p, q] = hessian[p, q] if free[p] and free[q] else 0.0
        system[p, p] += damping if free[p] else 1.0
        system[p, 3] = -gradient[p] if free[p] else 0.0
    if not solve(system):
        return trial, np.nan
    step = system[:, 3]
    gain, longest = 0.0, max(1.0, abs(step[0]), abs(step[1]), abs(step[2]))
    for p in range(3):
        gain -= gradient[p] * step[p]
        trial[p] = min(max(theta[p] + step[p] / longest, low[p]), high[p])
    return trial, gain
