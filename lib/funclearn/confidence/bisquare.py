"""Robust fitting with Tukey's bisquare weights, and the goodness of such a fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from funclearn.errors import NotConverged

TUNING = 4.685  # 95% as efficient as least squares when the noise is Gaussian
FREEZE_AFTER = 50  # a scale that keeps moving can cycle; with a fixed one the loss only falls
MAX_ROUNDS = 20_000

type Solver = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class RobustFit:
    """A bisquare fit to criteria with SD 1."""

    parameters: np.ndarray
    residuals: np.ndarray
    weights: np.ndarray
    variance: float  # the robust σ²


@njit(cache=True)
def _scale(adjusted: np.ndarray, p: int) -> float:
    """s = median |r| / 0.6745, without the p − 1 smallest, which the fit can force to zero."""
    return max(np.median(np.sort(np.abs(adjusted))[p - 1 :]) / 0.6745, 1e-6)


@njit(cache=True)
def _weights(adjusted: np.ndarray, scale: float) -> np.ndarray:
    """w = (1 − u²)² for |u| < 1, else 0, with u = r / 4.685 s."""
    return np.maximum(1 - (adjusted / (TUNING * scale)) ** 2, 0.0) ** 2


@njit(cache=True)
def _largest_change(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> float:
    """Only where there is weight: at a discarded end point a steep power is all rounding error."""
    return (np.abs(new - old) * (weights > 0)).max()


def bisquare(solve: Solver, start: np.ndarray, leverages: np.ndarray, p: int) -> RobustFit:
    """Reweight and refit until the curve stops moving.

    `solve` maps weights to parameters and residuals. `start` holds the residuals of least squares.
    """
    room = 1 - np.minimum(leverages, 0.9999)
    stretch, residuals, scale = 1 / np.sqrt(room), start, 1.0
    for done in range(MAX_ROUNDS):
        adjusted, previous = residuals * stretch, residuals
        if done < FREEZE_AFTER:
            scale = _scale(adjusted, p)
        weights = _weights(adjusted, scale)
        parameters, residuals = solve(weights)
        if _largest_change(previous, residuals, weights) < 1e-7:
            variance = _robust_variance(residuals * stretch, scale, room, start, p)
            return RobustFit(parameters, residuals, weights, variance)
    raise NotConverged(f"The bisquare fit was still moving after {MAX_ROUNDS:,} rounds.")


@njit(cache=True)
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
