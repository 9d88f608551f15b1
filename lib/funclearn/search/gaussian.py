"""The Gaussian algebra of both learners, compiled.

One covariance serves both, with θ = (ln λ, ln σ_f, ln σ_n):

    K = σ_f² · gram · exp(−distance / 2λ²) + σ_n² I

The Gaussian process has gram = 1 and squared distances; the linear learner has
gram = 1 + x·x′ and no distance. Both matrices have a row per observation, and a column per
observation followed by a column per point to predict.
"""

import numpy as np
from numba import njit

from funclearn.search.task import Array

# Reordering sums lets the loops use vector instructions. Infinities keep their meaning.
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})
LOG_2PI = float(np.log(2 * np.pi))


@compiled
def whiten(rows: Array, noise: float) -> None:
    """Turn [K − noise·I | B] into [Lᵀ | L⁻¹B] in place, where LLᵀ = K. Reads K's upper half."""
    for i in range(len(rows)):
        row = rows[i, i:]
        for k in range(i):
            above = rows[k, i:]
            factor = above[0]
            for j in range(len(row)):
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
            for j in range(i, n + m):
                column = j if j < n else j - n + total
                rows[i, j] = signal * gram[i, column] * np.exp(decay * distance[i, column])
            rows[i, n + m] = y[i]
        whiten(rows, np.exp(2 * theta[2]))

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
def _same(a: Array, b: Array) -> bool:
    return a[0] == b[0] and a[1] == b[1] and a[2] == b[2]


@compiled
def misfit(theta: Array, distance: Array, gram: Array, y: Array) -> tuple[float, Array, Array]:
    """Minus the log marginal likelihood (Eq. 25) without its constant, its gradient and Hessian.

    With α = K⁻¹y, Kᵢ = ∂K/∂θᵢ and Q = K⁻¹ − ααᵀ:

        gᵢ = ½ tr(Q Kᵢ)        Hᵢⱼ = ½ tr(Q Kᵢⱼ) − ½ tr(K⁻¹Kᵢ K⁻¹Kⱼ) + (Kᵢα)ᵀ K⁻¹Kⱼ α
    """
    n = len(y)
    decay, signal, noise = np.exp(-2 * theta[0]), np.exp(2 * theta[1]), np.exp(2 * theta[2])
    rows, slope = np.zeros((n, 2 * n + 1)), np.empty((n, n))
    for i in range(n):
        for j in range(i, n):
            u = decay * distance[i, j]
            rows[i, j] = signal * gram[i, j] * np.exp(-0.5 * u)
            slope[i, j] = slope[j, i] = rows[i, j] * u
        rows[i, n], rows[i, n + 1 + i] = y[i], 1.0
    whiten(rows, noise)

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
            solved[p, i] = _dot(ratio[p, i], alpha)
        for q in range(p + 1):
            # ratio[p] is symmetric unless p is 0, and then q is 0 too.
            other = along.T.copy() if p == 0 else ratio[p]
            trace = _dot(ratio[q].ravel(), other.ravel())
            hessian[p, q] = hessian[q, p] = _dot(pushed[q], solved[p]) - 0.5 * trace
    hessian[0, 0] += bend
    hessian[0, 1] = hessian[1, 0] = hessian[0, 1] + 2 * gradient[0]
    hessian[1, 1] += 2 * gradient[1]
    hessian[2, 2] += 2 * gradient[2]
    return value, gradient, hessian


@compiled
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
