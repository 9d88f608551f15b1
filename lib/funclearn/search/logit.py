"""The τ and β that make a person's choices most likely, given their beliefs.

The utility over τ is w₁·utility + w₂·bonus with w₁ = 1/τ and w₂ = β/τ: a conditional logit,
whose negative log-likelihood is convex in the weights. The bounds on τ and β make a trapezoid
of them. Each Newton step minimises the quadratic model over that whole trapezoid, because a
step that is merely clipped to it can stall short of the optimum.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funclearn.errors import InputError
from funclearn.search.gaussian import compiled
from funclearn.search.task import Array, finite

TAU_BOUNDS = (float(np.exp(-7)), float(np.exp(5)))
BETA_BOUNDS = (float(np.exp(-5)), float(np.exp(5)))
STEPS = 200

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pair = tuple[float, float]


def checked_bounds(bounds: Pair, name: str) -> Pair:
    values = finite(bounds, name)
    if values.shape != (2,) or not 0 < values[0] < values[1]:
        raise InputError(f"{name} must be (lowest, highest) and positive, not {bounds!r}")
    return float(values[0]), float(values[1])


def on_bound(values: ArrayLike, bounds: ArrayLike) -> Mask:
    """Whether each value lies on either end of (lowest, highest)."""
    return np.isclose(np.asarray(values)[:, None], bounds, rtol=1e-6, atol=0).any(axis=1)


@compiled
def choice_nll(
    w1: float, w2: float, terms: Array, available: Mask, chosen: Indices, trials: Indices
) -> tuple[float, float, float, float, float, float]:
    """−Σ ln P(chosen) over `trials`, then its gradient (g₁, g₂) and Hessian (h₁₁, h₁₂, h₂₂)."""
    nll = g1 = g2 = h11 = h12 = h22 = 0.0
    for t in trials:
        utility, bonus, offered = terms[0, t], terms[-1, t], available[t]
        top, highest = chosen[t], -np.inf
        for j in range(len(offered)):
            if offered[j] and w1 * utility[j] + w2 * bonus[j] > highest:
                top, highest = j, w1 * utility[j] + w2 * bonus[j]
        # Measured from the best option, nothing overflows and small variances keep their digits.
        rest = m1 = m2 = s11 = s12 = s22 = 0.0
        for j in range(len(offered)):
            if offered[j] and j != top:
                a, b = utility[j] - utility[top], bonus[j] - bonus[top]
                weight = np.exp(min(w1 * a + w2 * b, 0.0))
                rest += weight
                m1, m2 = m1 + weight * a, m2 + weight * b
                s11, s12, s22 = s11 + weight * a * a, s12 + weight * a * b, s22 + weight * b * b
        share = 1 / (1 + rest)
        m1, m2 = m1 * share, m2 * share
        a, b = utility[top] - utility[chosen[t]], bonus[top] - bonus[chosen[t]]
        nll += np.log1p(rest) + max(w1 * a + w2 * b, 0.0)
        g1, g2 = g1 + m1 + a, g2 + m2 + b
        h11 += s11 * share - m1 * m1
        h12 += s12 * share - m1 * m2
        h22 += s22 * share - m2 * m2
    return nll, g1, g2, h11, h12, h22


@compiled
def fit_choices(
    terms: Array, available: Mask, chosen: Indices, trials: Indices,
    tau_bounds: Pair, beta_bounds: Pair, start: Pair,
) -> tuple[float, float, float]:  # fmt: skip
    """The smallest nll and its τ and β, from `start` = (τ, β). The nll is NaN if not converged.

    Without a bonus β is 0, and the trapezoid is a line.
    """
    low, high = 1 / tau_bounds[1], 1 / tau_bounds[0]
    least, most = beta_bounds if len(terms) == 2 else (0.0, 0.0)
    w1 = min(max(1 / start[0], low), high)
    w2 = w1 * min(max(start[1], least), most)
    here = choice_nll(w1, w2, terms, available, chosen, trials)
    for _ in range(STEPS):
        d1, d2 = _newton_step(w1, w2, here, low, high, least, most)
        gain, length = -(here[1] * d1 + here[2] * d2), 1.0
        while gain * length > 1e-10 * (1 + here[0]):
            there = choice_nll(w1 + length * d1, w2 + length * d2, terms, available, chosen, trials)
            if there[0] < here[0] - 1e-4 * gain * length:
                w1, w2, here = w1 + length * d1, w2 + length * d2, there
                break
            length /= 2
        else:
            break
    else:
        return np.nan, np.nan, np.nan

    nll, beta = here[0], min(max(w2 / w1, least), most)
    # Where the likelihood is level in τ, the data set no value: end on a bound, to be marked.
    if here[3] * w1 * w1 + 2 * here[4] * w1 * w2 + here[5] * w2 * w2 < 1e-4:
        for bound in (high, low):
            level = choice_nll(bound, bound * beta, terms, available, chosen, trials)[0]
            if level <= nll + 1e-12:
                nll, w1 = level, bound
    return nll, min(max(1 / w1, tau_bounds[0]), tau_bounds[1]), beta


@compiled
def _newton_step(
    w1: float, w2: float, here: tuple[float, float, float, float, float, float],
    low: float, high: float, least: float, most: float,
) -> Pair:  # fmt: skip
    """The step d that minimises g·d + ½ dᵀHd: inside the trapezoid, or else on its best edge."""
    _, g1, g2, h11, h12, h22 = here
    determinant = h11 * h22 - h12 * h12
    if h11 > 0 and determinant > 1e-13 * h11 * h22:
        d1, d2 = (h12 * g2 - h22 * g1) / determinant, (h12 * g1 - h11 * g2) / determinant
        if low <= w1 + d1 <= high and least * (w1 + d1) <= w2 + d2 <= most * (w1 + d1):
            return d1, d2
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
    return step
