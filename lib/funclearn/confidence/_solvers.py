"""Fit one curve to rescaled pairs: least squares with constrained signs, inside Tukey's bisquare.

`fit_rescaled` is the way in. The rest is compiled where it can be, because one judgement solves
some hundreds of these small problems.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from funclearn.compiling import jit
from funclearn.errors import NotConverged

TUNING = 4.685  # 95% as efficient as least squares when the noise is Gaussian
FREEZE_AFTER = 50  # a scale that keeps moving can cycle; with a fixed one the loss only falls
MAX_ROUNDS = 20_000
LEAST_GAIN = 0.25  # of a flat line's loss
MOST_GIVEN_UP = 0.25  # of the criteria's variance
FLOORS = np.linspace(0.4, 1, 13)  # under the scale, in residual SDs of least squares
# The sizes of exponent that are searched. At the first a power curve has become a logarithm;
# past the last it is a step at one end.
EXPONENTS = np.concatenate([[1e-7], np.geomspace(0.05, 50, 22)])
GOLDEN = (np.sqrt(5) - 1) / 2
ZERO_EXPONENT = 1e-4  # a smaller one has ended on its bound

type Solution = tuple[np.ndarray, np.ndarray]  # parameters (p,) and residuals (n,)
type Solver = Callable[[np.ndarray], Solution]


class RobustFit(NamedTuple):
    """A bisquare fit to criteria with SD 1."""

    parameters: np.ndarray  # (p,)
    residuals: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)
    variance: float  # the robust σ²


def fit_rescaled(x: np.ndarray, y: np.ndarray, degree: int | None, a: int, b: int) -> RobustFit:
    """A polynomial or, without a `degree`, a power curve. `a` and `b` are the required signs."""
    ones = np.ones(len(x))
    basis = np.log(x) if degree is None else x ** np.arange(degree + 1)[:, None]
    solve = partial(fit_power if degree is None else fit_polynomial, basis, y, a, b)
    parameters, residuals = solve(ones)
    if len(parameters) == len(x):
        return RobustFit(parameters, residuals, ones, 0.0)
    jacobian = _power_jacobian(basis, parameters[1]) if degree is None else basis
    return _bisquare(solve, y, (parameters, residuals), project(jacobian, y, ones)[2])


def _power_jacobian(log_x: np.ndarray, b: float) -> np.ndarray:
    """Rows that span 1, xᵇ and xᵇ·ln x; as b → 0 that is 1, ln x and ln² x."""
    if abs(b) < ZERO_EXPONENT:
        return log_x ** np.arange(3)[:, None]
    return np.array([np.ones(len(log_x)), np.exp(b * log_x), np.exp(b * log_x) * log_x])


def _bisquare(solve: Solver, y: np.ndarray, start: Solution, leverages: np.ndarray) -> RobustFit:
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


def _scale(adjusted: np.ndarray, p: int) -> float:
    """s = median |r| / 0.6745, without the p − 1 smallest, which the fit can force to zero."""
    sizes = np.sort(np.abs(adjusted))[p - 1 :]  # np.median would take five times as long
    return max((sizes[len(sizes) // 2] + sizes[(len(sizes) - 1) // 2]) / 2 / 0.6745, 1e-6)


@jit()
def _weights(adjusted: np.ndarray, scale: float) -> np.ndarray:
    """w = (1 − u²)² for |u| < 1, else 0, with u = r / 4.685 s."""
    return np.maximum(1 - (adjusted / (TUNING * scale)) ** 2, 0.0) ** 2


@jit()
def _largest_change(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> float:
    """Only where there is weight: at a discarded end point a steep power is all rounding error."""
    return (np.abs(new - old) * (weights > 0)).max()


@jit()
def _inner(u: np.ndarray, v: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(u)):
        total += weights[i] * u[i] * v[i]
    return total


@jit()
def project(
    columns: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, residuals and leverages of y on the rows of `columns`, by Gram–Schmidt.

    A row that adds nothing to the earlier ones gets the coefficient 0.
    """
    p, n = columns.shape
    basis, residuals = columns.copy(), y.copy()
    overlap, coefficients, leverages = np.zeros((p, p)), np.zeros(p), np.zeros(n)
    for j in range(p):
        norm = _inner(basis[j], basis[j], weights)
        if norm <= 1e-22 * _inner(columns[j], columns[j], weights):
            continue
        coefficients[j] = _inner(basis[j], residuals, weights) / norm
        for i in range(n):
            residuals[i] -= coefficients[j] * basis[j, i]
            leverages[i] += weights[i] * basis[j, i] ** 2 / norm
        for k in range(j + 1, p):
            overlap[j, k] = _inner(basis[j], basis[k], weights) / norm
            for i in range(n):
                basis[k, i] -= overlap[j, k] * basis[j, i]
    for j in range(p - 2, -1, -1):
        for k in range(j + 1, p):
            coefficients[j] -= overlap[j, k] * coefficients[k]
    return coefficients, residuals, leverages


@jit()
def fit_polynomial(
    powers: np.ndarray, y: np.ndarray, sign_a: int, sign_b: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (constant first) and residuals, given the rows 1, x, x², ….

    The problem is convex, so its solution is the best feasible one of four: with nothing, b, a
    or both held at zero. A sign of 0 is no constraint.
    """
    best, best_residuals, least = np.zeros(len(powers)), y, np.inf
    for held in range(4):
        if held % 2 and sign_b == 0:
            continue
        columns = powers.copy()
        if held % 2:
            columns[-2] = 0.0
        if held >= 2:
            columns[-1] = 0.0
        coefficients, residuals, _ = project(columns, y, weights)
        if sign_a * coefficients[-1] >= 0 and sign_b * coefficients[-2] >= 0:
            if held == 0:
                return coefficients, residuals
            loss = _inner(residuals, residuals, weights)
            if loss < least:
                best, best_residuals, least = coefficients, residuals, loss
    return best, best_residuals


@jit()
def _power_loss(
    b: float, log_x: np.ndarray, y: np.ndarray, weights: np.ndarray, sign: int, work: np.ndarray
) -> tuple[float, float, float]:
    """The loss, a and c of the best a·xᵇ + c for this b. `work` is left holding the residuals."""
    shift = 1.0 if abs(b) < 0.1 else 0.0  # near b = 0, only xᵇ − 1 keeps its digits
    total = mean_g = mean_y = 0.0
    for i in range(len(y)):
        work[i] = np.expm1(b * log_x[i]) if shift else np.exp(b * log_x[i])
        total += weights[i]
        mean_g += weights[i] * work[i]
        mean_y += weights[i] * y[i]
    mean_g, mean_y = mean_g / total, mean_y / total
    spread = covariance = 0.0
    for i in range(len(y)):
        work[i] -= mean_g
        spread += weights[i] * work[i] ** 2
        covariance += weights[i] * work[i] * (y[i] - mean_y)
    usable = sign * covariance > 0 and spread > 1e-20 * total * mean_g**2 + 1e-200
    a = covariance / spread if usable else 0.0
    for i in range(len(y)):
        work[i] = y[i] - mean_y - a * work[i]
    return _inner(work, work, weights), a, mean_y - a * (mean_g + shift)


@jit()
def fit_power(
    log_x: np.ndarray, y: np.ndarray, sign_a: int, sign_b: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """a, b and c of the best power curve, and its residuals.

    Given b the rest is a line, so search b alone: on a grid, then by golden section.
    """
    work = np.empty(len(y))
    best, least = 0, np.inf
    for k in range(len(EXPONENTS)):
        loss = _power_loss(sign_b * EXPONENTS[k], log_x, y, weights, sign_a, work)[0]
        if loss < least:
            best, least = k, loss
    near = sign_b * EXPONENTS[max(best - 1, 0)]
    far = sign_b * EXPONENTS[min(best + 1, len(EXPONENTS) - 1)]
    b = near + GOLDEN * (far - near)
    least = _power_loss(b, log_x, y, weights, sign_a, work)[0]
    for _ in range(42):
        # b lies nearer to `far`, so the next probe goes between `near` and b.
        probe = near + GOLDEN * (b - near)
        loss = _power_loss(probe, log_x, y, weights, sign_a, work)[0]
        if loss < least:
            far, b, least = b, probe, loss
        else:
            near, far = far, probe
    _, a, c = _power_loss(b, log_x, y, weights, sign_a, work)
    return np.array([a, b, c]), work
