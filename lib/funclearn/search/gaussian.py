"""The Gaussian algebra of the Gaussian-process learners, compiled.

One covariance serves all, with θ = (ln λ, ln σ_f, ln σ_n):

    K = σ_f² · gram · exp(−distance / 2λ²) + σ_n² I

The RBF kernel has gram = 1 and squared distances; any other has its own matrix as gram, and no
distance. Both matrices have a row per observation, and a column per observation followed by a
column per point to predict.
"""

import numpy as np

from funclearn.search.numerics import compiled, vector_exp
from funclearn.search.task import Array

LOG_2PI = float(np.log(2 * np.pi))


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
