"""A Gaussian process's marginal likelihood on a whole grid, and that grid's peaks.

The grid has a row per ln λ, and a column per ln r, where r = σ_n / σ_f. With K = σ_f² (R + r² I),
the best σ_f² is yᵀ(R + r² I)⁻¹y / n, held to its bounds. Arrays end in an axis of grid points,
which advance together in vector instructions. `gaussian.py` describes the covariance.
"""

from typing import NamedTuple

import numpy as np

from funclearn._fast.numerics import Array, Indices, compiled, vector_exp, vector_log

PEAKS = 4  # at most this many are climbed,
MARGIN = 1.0  # and none that lies this far below the best, in log likelihood
BATCH = 60_000  # covariances that the grid updates together: long loops, within the cache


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
def survey_prefixes(
    scales: Array, ratios: Array, distance: Array, gram: Array, y: Array,
    last: Indices, place: Indices, first: int,
) -> Array:  # fmt: skip
    """yᵀ(R + r² I)⁻¹y and ln |R + r² I| for each prefix, by taking in one outcome after another."""
    total, inputs, count = len(y), len(last), len(ratios)
    sums = np.zeros((total + 1 - first, 2, len(scales) * count))
    batch = min(BATCH // (inputs * inputs * count + 1) + 1, len(scales))
    # An input needs no updating after its last visit.
    covariance = np.empty((inputs, inputs, batch * count))
    shared, lanes = np.empty((inputs, batch * count)), np.empty((4, batch * count))
    gain, pivot, surprise, nugget = lanes[0], lanes[1], lanes[2], lanes[3]
    for b in range(batch * count):
        nugget[b] = np.exp(2 * ratios[b % count])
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
                own = sums[i + 1 - first, :, start * count :]
                for b in range(width):
                    own[0, b], own[1, b] = squares[b], log_det[b]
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
    return sums


@compiled
def survey_whole(scales: Array, ratios: Array, data: Pooled) -> Array:
    """The same for all the outcomes alone, as a playing agent needs. It is quicker.

    A rotation makes R tridiagonal and turns y into ‖y‖e₁. It then serves every r.
    """
    distance, gram, y, repeats, scatter = data
    n, count = len(y), len(ratios)
    a, decay = np.zeros((n + 1, n + 2, len(scales))), np.empty(len(scales))
    for s in range(len(scales)):
        decay[s] = -0.5 * np.exp(-2 * scales[s])
    for i in range(n):
        a[0, i + 1] = y[i]
        for j in range(i, n):
            _covary_all(a[i + 1, j + 1], gram[i, j], distance[i, j], decay)
    _tridiagonalise(a)
    sums, nugget, pivot = np.empty((1, 2, len(scales) * count)), np.empty(count), np.ones(count)
    for b in range(count):
        nugget[b] = np.exp(2 * ratios[b])
    for s in range(len(scales)):
        squares, log_det = sums[0, 0, s * count :], sums[0, 1, s * count :]
        for b in range(count):
            log_det[b] = 2 * repeats * ratios[b]
        for k in range(n, 0, -1):
            diagonal, beside = a[k, k, s], a[k, k + 1, s]
            for b in range(count):
                pivot[b] = max(diagonal - beside / pivot[b], 0.0) + nugget[b]
                log_det[b] += vector_log(pivot[b])
        for b in range(count):
            squares[b] = a[0, 1, s] / pivot[b] + scatter / nugget[b]
    return sums


@compiled
def _covary_all(out: Array, gram: float, distance: float, decay: Array) -> None:
    for s in range(len(out)):
        out[s] = gram * vector_exp(decay[s] * distance)


@compiled
def _tridiagonalise(a: Array) -> None:
    """Householder's method on upper triangles. It leaves the squares beside the diagonal."""
    size, _, lanes = a.shape
    for k in range(size - 1):
        v, w, each = a[k], np.zeros((size, lanes)), np.zeros((3, lanes))
        square, beta, along = each[0], each[1], each[2]
        for i in range(k + 1, size):
            for s in range(lanes):
                square[s] += v[i, s] ** 2
        for s in range(lanes):
            norm = np.copysign(np.sqrt(square[s]), v[k + 1, s])
            v[k + 1, s] += norm
            beta[s] = 1 / (norm * v[k + 1, s]) if square[s] > 1e-100 else 0.0
        # The reflection I − βvvᵀ takes vwᵀ + wvᵀ from A, where w = p − ½β(v·p)v and p = βAv.
        for i in range(k + 1, size):
            for j in range(i + 1, size):
                for s in range(lanes):
                    w[i, s] += a[i, j, s] * v[j, s]
                    w[j, s] += a[i, j, s] * v[i, s]
            for s in range(lanes):
                w[i, s] = beta[s] * (w[i, s] + a[i, i, s] * v[i, s])
                along[s] += beta[s] * w[i, s] * v[i, s] / 2
        for i in range(size - 1, k, -1):
            for s in range(lanes):
                w[i, s] -= along[s] * v[i, s]
            for j in range(i, size):
                for s in range(lanes):
                    a[i, j, s] -= v[i, s] * w[j, s] + w[i, s] * v[j, s]
        for s in range(lanes):
            v[k + 1, s] = square[s]


@compiled
def profile(sums: Array, n: int, least: Array, most: Array) -> tuple[Array, Array]:
    """From one prefix's sums: the misfit, and the best σ_f² within each ratio's bounds on it."""
    count = len(least)
    shape = sums.shape[1] // count, count
    value, signal = np.empty(shape), np.empty(shape)
    for a in range(len(value)):
        squares, log_det = sums[0, a * count :], sums[1, a * count :]
        for b in range(count):
            best = min(max(squares[b] / n, least[b]), most[b])
            signal[a, b] = best
            exact = (squares[b] / best + log_det[b] + n * vector_log(best)) / 2
            value[a, b] = np.floor(exact * 2**34) / 2**34  # so that rounding errors break no tie
    return value, signal


@compiled
def peaks(value: Array) -> list[tuple[int, int]]:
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
