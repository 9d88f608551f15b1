"""Robust fitting with Tukey's bisquare weights, and the goodness of such a fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from funclearn.compiling import jit
from funclearn.errors import NotConverged

TUNING = 4.685  # 95% as efficient as least squares when the noise is Gaussian
FREEZE_AFTER = 50  # a scale that keeps moving can cycle; with a fixed one the loss only falls
MAX_ROUNDS = 20_000
LEAST_GAIN = 0.25  # of a flat line's loss
MOST_GIVEN_UP = 0.25  # of the criteria's variance
FLOORS = np.linspace(0.4, 1, 13)  # under the scale, in residual SDs of least squares

type Solution = tuple[np.ndarray, np.ndarray]  # parameters (p,) and residuals (n,)
type Solver = Callable[[np.ndarray], Solution]


@dataclass(frozen=True)
class RobustFit:
    """A bisquare fit to criteria with SD 1."""

    parameters: np.ndarray  # (p,)
    residuals: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)
    variance: float  # the robust σ²


@jit()
def _scale(adjusted: np.ndarray, p: int) -> float:
    """s = median |r| / 0.6745, without the p − 1 smallest, which the fit can force to zero."""
    return max(np.median(np.sort(np.abs(adjusted))[p - 1 :]) / 0.6745, 1e-6)


@jit()
def _weights(adjusted: np.ndarray, scale: float) -> np.ndarray:
    """w = (1 − u²)² for |u| < 1, else 0, with u = r / 4.685 s."""
    return np.maximum(1 - (adjusted / (TUNING * scale)) ** 2, 0.0) ** 2


@jit()
def _largest_change(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> float:
    """Only where there is weight: at a discarded end point a steep power is all rounding error."""
    return (np.abs(new - old) * (weights > 0)).max()


def bisquare(solve: Solver, y: np.ndarray, start: Solution, leverages: np.ndarray) -> RobustFit:
    """The bisquare fit from `start`, which is least squares. `solve` refits with given weights.

    A fit that collapses onto a flat line is tried again with ever higher floors under s, if
    least squares explains half of the variance. The last resort is least squares itself.
    """
    parameters, residuals = start
    n, p = len(y), len(parameters)
    variance = residuals @ residuals / (n - p)
    room = 1 - np.minimum(leverages, 0.9999)
    for floor in [0.0, *(FLOORS * np.sqrt(variance) if variance < 0.5 else [])]:
        fit, scale = _reweight(solve, residuals, room, p, floor)
        if fit.weights.all() or not _collapsed(y, fit.residuals, residuals, scale):
            return fit
    return RobustFit(parameters, residuals, np.ones(n), variance)


def _reweight(
    solve: Solver, start: np.ndarray, room: np.ndarray, p: int, floor: float
) -> tuple[RobustFit, float]:
    """Reweight and refit until the curve stops moving. Returns the fit and its scale."""
    stretch, residuals, scale = 1 / np.sqrt(room), start, 1.0
    for done in range(MAX_ROUNDS):
        adjusted, previous = residuals * stretch, residuals
        if done < FREEZE_AFTER:
            scale = max(_scale(adjusted, p), floor)
        weights = _weights(adjusted, scale)
        parameters, residuals = solve(weights)
        if _largest_change(previous, residuals, weights) < 1e-7:
            variance = _robust_variance(residuals * stretch, scale, room, start, p)
            return RobustFit(parameters, residuals, weights, variance), scale
    raise NotConverged(f"The bisquare fit was still moving after {MAX_ROUNDS:,} rounds.")


def _collapsed(y: np.ndarray, residuals: np.ndarray, start: np.ndarray, scale: float) -> bool:
    """Where most criteria are alike, s shrinks until the others count as outliers, be they noise
    or a relation. This has happened if the curve:

    - removes little of a flat line's loss, Σ 1 − (1 − u²)³, apart from the one pair that gains
      most, since a steep curve can always reach one; or
    - gives up much of the variance that least squares explains, while most pairs lie on that line.
    """
    around_median = y - np.sort(y)[len(y) // 2]
    flat, curve = (1 - _weights(r, scale) ** 1.5 for r in (around_median, residuals))
    others = np.arange(len(y)) != np.argmax(flat - curve)
    if (flat - curve)[others].sum() <= LEAST_GAIN * flat[others].sum():
        return True
    given_up = (residuals @ residuals - start @ start) / (len(y) - 1)
    return bool(given_up > MOST_GIVEN_UP and np.median(np.abs(around_median)) < scale)


@jit()
def _robust_variance(
    adjusted: np.ndarray, scale: float, room: np.ndarray, start: np.ndarray, p: int
) -> float:
    """σ² = max(σ_r², (p²σ_o² + nσ_r²)/(p² + n)), with σ_o from least squares and

    σ_r = 4.685·s·K·√m₂/m₁, m₁ = mean ψ′(u), m₂ = Σ(1 − h)ψ²/(n − p), K = 1 + (p/n)(1 − m₁)/m₁.
    """
    n = len(adjusted)
    m1 = m2 = ordinary = 0.0
    for i in range(n):
        u = adjusted[i] / (TUNING * scale)
        ordinary += start[i] ** 2 / (n - p)
        if abs(u) < 1:
            m1 += (1 - u**2) * (1 - 5 * u**2) / n
            m2 += room[i] * (u * (1 - u**2) ** 2) ** 2 / (n - p)
    if m1 <= 0:
        return np.inf
    robust = (TUNING * scale * (1 + p / n * (1 - m1) / m1) / m1) ** 2 * m2
    return max(robust, (p**2 * ordinary + n * robust) / (p**2 + n))


def adjusted_r2(y: np.ndarray, residuals: np.ndarray, p: int) -> float:
    """1 − (SSE/(n − p))/var(y), or −∞ where that is undefined."""
    if len(y) <= p or y.min() == y.max():
        return -np.inf
    centred = y - y.sum() / len(y)
    return float(1 - (residuals @ residuals / (len(y) - p)) / (centred @ centred / (len(y) - 1)))
