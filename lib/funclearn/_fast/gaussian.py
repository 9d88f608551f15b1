"""A Gaussian process, compiled: its posterior, its marginal likelihood, and the best θ.

One covariance serves all, with θ = (ln λ, ln σ_f, ln σ_n):

    K = σ_f² · gram · exp(−distance / 2λ²) + σ_n² I

The RBF kernel has gram = 1 and squared distances; any other has its own matrix as gram, and no
distance. Both matrices have a row per observation, and a column per observation followed by a
column per point to predict.
"""

import numpy as np

from funclearn._fast.numerics import Array, compiled, dot, solve, vector_exp
from funclearn._fast.survey import (
    Pooled,
    last_visits,
    peaks,
    pool,
    profile,
    survey_prefixes,
    survey_whole,
)
from funclearn.errors import NotConverged

LOG_2PI = float(np.log(2 * np.pi))
SCALE_SPACING = 0.2  # of the grid, in ln λ
RATIO_SPACING = 0.2  # in ln(σ_n / σ_f)
STEPS = 1000


# The posterior


@compiled
def whiten(rows: Array, noise: float, reach: int) -> None:
    """Turn [K − noise·I | B] into [Lᵀ | L⁻¹B] in place, where LLᵀ = K. Reads K's upper half.

    Row k is taken to be zero from column `reach` + k on.
    """
    for i in range(len(rows)):
        row = rows[i, i:]
        for k in range(i):
            above = rows[k, i : reach + k]
            factor = above[0]
            for j in range(len(above)):
                row[j] -= factor * above[j]
        # Rounding can make the variance of a repeated input slightly negative.
        row[0] = max(row[0], 0.0) + noise
        shrink = 1 / np.sqrt(row[0])
        for j in range(len(row)):
            row[j] *= shrink


@compiled
def posteriors(
    thetas: Array, distance: Array, gram: Array, prior: Array, y: Array
) -> tuple[Array, Array, Array]:
    """The mean, SD and log marginal likelihood after each of the last len(thetas) prefixes of y.

        μ = k*ᵀ K⁻¹ y        σ² = k** − k*ᵀ K⁻¹ k*        (Eq. 21 and 22)

    `prior` is gram's diagonal at the points to predict. Each row of L⁻¹[k* | y] adds one
    observation to these sums, so a run of prefixes with the same θ shares one factorisation.
    """
    count, total, m = len(thetas), len(y), len(prior)
    first = total + 1 - count
    mean, sd, evidence = np.zeros((count, m)), np.zeros((count, m)), np.zeros(count)
    start = 0
    while start < count:
        theta, stop = thetas[start], start + 1
        while stop < count and _same(thetas[stop], theta):
            stop += 1
        n = first + stop - 1
        decay, signal = -0.5 * np.exp(-2 * theta[0]), np.exp(2 * theta[1])
        rows = np.empty((n, n + m + 1))
        for i in range(n):
            _covary(rows[i, i:n], signal, gram[i, i:n], decay, distance[i, i:n])
            _covary(rows[i, n : n + m], signal, gram[i, total:], decay, distance[i, total:])
            rows[i, n + m] = y[i]
        whiten(rows, np.exp(2 * theta[2]), n + m + 1)

        mu, explained, log_density = np.zeros(m), np.zeros(m), 0.0
        for i in range(n + 1):
            if i >= first + start:
                evidence[i - first] = log_density
                for j in range(m):
                    mean[i - first, j] = mu[j]
                    sd[i - first, j] = np.sqrt(max(signal * prior[j] - explained[j], 0.0))
            if i < n:
                z, v = rows[i, n + m], rows[i, n:]
                log_density -= 0.5 * (z * z + LOG_2PI) + np.log(rows[i, i])
                for j in range(m):
                    mu[j] += z * v[j]
                    explained[j] += v[j] * v[j]
        start = stop
    return mean, sd, evidence


@compiled
def _covary(row: Array, signal: float, gram: Array, decay: float, distance: Array) -> None:
    for j in range(len(row)):
        row[j] = signal * gram[j] * vector_exp(decay * distance[j])


@compiled
def _same(a: Array, b: Array) -> bool:
    return a[0] == b[0] and a[1] == b[1] and a[2] == b[2]


# The marginal likelihood


@compiled
def misfit(theta: Array, data: Pooled) -> tuple[float, Array, Array]:
    """Minus the log marginal likelihood (Eq. 25) without its constant, its gradient and Hessian.

    With α = K⁻¹y, Kᵢ = ∂K/∂θᵢ and Q = K⁻¹ − ααᵀ:

        gᵢ = ½ tr(Q Kᵢ)        Hᵢⱼ = ½ tr(Q Kᵢⱼ) − ½ tr(K⁻¹Kᵢ K⁻¹Kⱼ) + (Kᵢα)ᵀ K⁻¹Kⱼ α
    """
    distance, gram, y, repeats, scatter = data
    n = len(y)
    decay, signal, noise = np.exp(-2 * theta[0]), np.exp(2 * theta[1]), np.exp(2 * theta[2])
    rows, slope = np.zeros((n, 2 * n + 1)), np.empty((n, n))
    for i in range(n):
        for j in range(i, n):
            u = decay * distance[i, j]
            rows[i, j] = signal * gram[i, j] * np.exp(-0.5 * u)
            slope[i, j] = slope[j, i] = rows[i, j] * u
        rows[i, n], rows[i, n + 1 + i] = y[i], 1.0
    whiten(rows, noise, n + 2)

    value, alpha, root = 0.0, np.zeros(n), np.empty((n, n))
    for i in range(n):
        value += 0.5 * rows[i, n] ** 2 + np.log(rows[i, i])
        for j in range(n):
            root[i, j] = rows[i, n + 1 + j]
            alpha[j] += root[i, j] * rows[i, n]
    inverse = root.T @ root
    along = inverse @ slope

    # ratio[p] is K⁻¹Kₚ. Those of σ_f and σ_n follow from K⁻¹ alone.
    ratio, pushed, solved = np.empty((3, n, n)), np.zeros((3, n)), np.zeros((3, n))
    bend = 0.0
    for i in range(n):
        for j in range(n):
            ratio[0, i, j] = along[i, j]
            ratio[2, i, j] = 2 * noise * inverse[i, j]
            ratio[1, i, j] = 2.0 * (i == j) - ratio[2, i, j]
            pushed[0, i] += slope[i, j] * alpha[j]
            curve = slope[i, j] * (decay * distance[i, j] - 2)
            bend += 0.5 * (inverse[i, j] - alpha[i] * alpha[j]) * curve
        pushed[2, i] = 2 * noise * alpha[i]
        pushed[1, i] = 2 * y[i] - pushed[2, i]

    gradient, hessian = np.zeros(3), np.zeros((3, 3))
    for p in range(3):
        for i in range(n):
            gradient[p] += 0.5 * (ratio[p, i, i] - alpha[i] * pushed[p, i])
            solved[p, i] = dot(ratio[p, i], alpha)
        for q in range(p + 1):
            # ratio[p] is symmetric unless p is 0, and then q is 0 too.
            other = along.T.copy() if p == 0 else ratio[p]
            trace = dot(ratio[q].ravel(), other.ravel())
            hessian[p, q] = hessian[q, p] = dot(pushed[q], solved[p]) - 0.5 * trace
    hessian[0, 0] += bend
    hessian[0, 1] = hessian[1, 0] = hessian[0, 1] + 2 * gradient[0]
    hessian[1, 1] += 2 * gradient[1]
    hessian[2, 2] += 2 * gradient[2]

    # The scatter of repeated observations about their mean is pure noise.
    value += repeats * theta[2] + scatter / (2 * noise)
    gradient[2] += repeats - scatter / noise
    hessian[2, 2] += 2 * scatter / noise
    return value, gradient, hessian


# The search for θ


def best_thetas(bounds: Array, distance: Array, gram: Array, y: Array, first: int) -> Array:
    """The θ of highest marginal likelihood for each prefix of y from length `first` on.

    `bounds` has a row of lower and a row of upper bounds. There may be no such prefix.
    """
    low, high = bounds[0], bounds[1]
    if first > len(y) or low.tolist() == high.tolist():
        return bounds[:1].repeat(len(y) + 1 - first, axis=0)
    thetas = _search(low, high, distance, gram, y, first)
    if np.isnan(thetas).any():
        raise NotConverged("The search for a learner's hyperparameters did not converge")
    return thetas


@compiled
def _search(low: Array, high: Array, distance: Array, gram: Array, y: Array, first: int) -> Array:
    """A grid finds the likelihood's peaks, and Newton's method climbs the best. NaN if it fails.

    What the data cannot inform stays midway between its bounds: everything before the first
    observation, and λ until two different inputs have been seen.
    """
    total = len(y)
    scales = _grid(low[0], high[0], SCALE_SPACING)
    ratios = _grid(low[2] - high[1], high[2] - low[1], RATIO_SPACING)
    last, place = last_visits(distance, gram, total)
    if first == total:
        sums = survey_whole(scales, ratios, pool(distance, gram, y, last, place))
    else:
        sums = survey_prefixes(scales, ratios, distance, gram, y, last, place, first)
    least, most = np.empty(len(ratios)), np.empty(len(ratios))
    for b, ratio in enumerate(ratios):
        least[b] = np.exp(2 * max(low[1], low[2] - ratio))
        most[b] = np.exp(2 * min(high[1], high[2] - ratio))
    thetas = np.empty((total + 1 - first, 3))
    floor, ceiling, theta = low.copy(), high.copy(), np.empty(3)
    for n in range(first, total + 1):
        for p in range(3):
            thetas[n - first, p] = (low[p] + high[p]) / 2
        if n == 0:
            continue
        informed = distance[0, :n].max() > 0
        floor[0] = low[0] if informed else thetas[n - first, 0]
        ceiling[0] = high[0] if informed else thetas[n - first, 0]
        data = pool(distance, gram, y[:n], last, place)
        best, (value, signal) = np.inf, profile(sums[n - first], n, least, most)
        for a, b in peaks(value):
            theta[0], theta[1] = scales[a], np.log(signal[a, b]) / 2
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


@compiled
def smallest_gaps(points: Array) -> Array:
    """The smallest distance among the first 0, 1, … points, up to 1. The tiniest are repeats."""
    least = np.ones(len(points) + 1)
    for i in range(len(points)):
        least[i + 1] = least[i]
        for j in range(i):
            square = 0.0
            for k in range(points.shape[1]):
                square += (points[i, k] - points[j, k]) ** 2
            if 1e-6 < square < (1 - 1e-4) * least[i + 1] ** 2:
                least[i + 1] = np.sqrt(square)
    return least
