"""The likelihood of choices, given a weight for each term of the utility: a conditional logit.

    P(j) = (1 − ε) · exp(w·xⱼ) / Σ exp(w·x) + ε / n        over the n available options

Without lapses (ε = 0) its negative logarithm is convex in w.
"""

from typing import NamedTuple

import numpy as np

from funclearn.search.numerics import compiled, dot, solve, vector_exp
from funclearn.search.task import Array, Indices, Mask, Pair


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
