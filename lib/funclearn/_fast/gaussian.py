"""A Gaussian process, compiled: its posterior, its marginal likelihood, and the best θ.

One covariance serves all, with θ = (ln λ, ln σ_f, ln σ_n):

    K = σ_f² · gram · exp(−distance / 2λ²) + σ_n² I

The RBF kernel has gram = 1 and squared distances; any other has its own matrix as gram, and no
distance. Both matrices have a row per observation, and a column per observation followed by a
column per point to predict.
"""

from typing import NamedTuple

import numpy as np

from funclearn._fast.numerics import Array, Indices, compiled, dot, solve, vector_exp, vector_log
from funclearn.errors import NotConverged

LOG_2PI = float(np.log(2 * np.pi))
SCALE_SPACING = 0.2  # of the grid, in ln λ
RATIO_SPACING = 0.2  # in ln(σ_n / σ_f)
PEAKS = 4  # at most this many are climbed,
MARGIN = 1.0  # and none that lies this far below the best, in log likelihood
STEPS = 1000
BATCH = 60_000  # covariances that the grid updates together: long loops, within the cache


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


class Pooled(NamedTuple):
    """Observations with one row for each distinct input, so that repeats cost no algebra."""

    distance: Array
    gram: Array
    y: Array
    repeats: int  # how many observations were merged away
    scatter: float  # their sum of squares about each input's mean


@compiled
def last_visits(distance: Array, gram: Array, total: int) -> tuple[Indices, Indices]:
    """Each distinct input's last observation, in order; and each observation's place in that."""
    last, place, count = np.empty(total, np.intp), np.full(total, -1), 0
    for i in range(total - 1, -1, -1):
        if place[i] < 0:
            count += 1
            last[total - count] = i
            for j in range(i + 1):
                if distance[i, j] == 0 and gram[i, i] == gram[i, j] == gram[j, j]:
                    place[j] = count
            place[i] = count
    for i in range(total):
        place[i] = count - place[i]
    return last[total - count :], place


@compiled
def pool(distance: Array, gram: Array, y: Array, last: Indices, place: Indices) -> Pooled:
    """Merge each input's c observations into one, √c times their mean, whose noise is σ_n still."""
    count, mean, scatter = np.zeros(len(last)), np.zeros(len(last)), 0.0
    rows, n = np.empty(len(last), np.intp), 0
    for i in range(len(y)):
        j = place[i]
        if count[j] == 0:
            rows[n], n = i, n + 1
        count[j] += 1
        scatter += (y[i] - mean[j]) ** 2 * (count[j] - 1) / count[j]
        mean[j] += (y[i] - mean[j]) / count[j]
    pooled = Pooled(np.empty((n, n)), np.empty((n, n)), np.empty(n), len(y) - n, scatter)
    for a, i in enumerate(rows[:n]):
        pooled.y[a] = np.sqrt(count[place[i]]) * mean[place[i]]
        for b, j in enumerate(rows[:n]):
            pooled.distance[a, b] = distance[i, j]
            pooled.gram[a, b] = np.sqrt(count[place[i]] * count[place[j]]) * gram[i, j]
    return pooled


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
    one observation after another serves every prefix, and many grid points advance together.
    """
    total, inputs, count = len(y), len(last), len(ratios)
    shape = (total + 1 - first, len(scales), count)
    values, signals = np.zeros(shape), np.zeros(shape)
    batch = min(BATCH // (inputs * inputs * count + 1) + 1, len(scales))
    # An input needs no updating after its last visit.
    covariance = np.empty((inputs, inputs, batch * count))
    shared, lanes = np.empty((inputs, batch * count)), np.empty((6, batch * count))
    gain, pivot, surprise = lanes[0], lanes[1], lanes[2]
    nugget, least, most = lanes[3], lanes[4], lanes[5]
    for b in range(count):
        nugget[b::count] = np.exp(2 * ratios[b])
        least[b::count] = np.exp(2 * max(low[1], low[2] - ratios[b]))
        most[b::count] = np.exp(2 * min(high[1], high[2] - ratios[b]))
    for start in range(0, len(scales), batch):
        width = min(batch, len(scales) - start) * count
        for a in range(width // count):
            decay = -0.5 * np.exp(-2 * scales[start + a])
            for j in range(inputs):
                for k in range(j, inputs):
                    prior = gram[last[j], last[k]] * np.exp(decay * distance[last[j], last[k]])
                    covariance[j, k, a * count : (a + 1) * count] = prior
        mean = np.zeros((inputs, width))
        squares, log_det, done = np.zeros(width), np.zeros(width), 0
        for i in range(total):
            here = place[i]
            for b in range(width):
                pivot[b] = max(covariance[here, here, b], 0.0) + nugget[b]
                surprise[b] = y[i] - mean[here, b]
                squares[b] += surprise[b] ** 2 / pivot[b]
            for b in range(width):
                log_det[b] += vector_log(pivot[b])
            if i + 1 >= first:
                value = values[i + 1 - first, start:].reshape(-1)
                signal = signals[i + 1 - first, start:].reshape(-1)
                for b in range(width):
                    signal[b] = min(max(squares[b] / (i + 1), least[b]), most[b])
                    spread = log_det[b] + (i + 1) * vector_log(signal[b])
                    value[b] = (squares[b] / signal[b] + spread) / 2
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
