"""The marginal likelihood of a Gaussian process and its derivatives, in gaussian.py's notation."""

from typing import NamedTuple

import numpy as np

from funclearn.search.gaussian import whiten
from funclearn.search.numerics import compiled, dot
from funclearn.search.task import Array, Indices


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
