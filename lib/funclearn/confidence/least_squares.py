"""Weighted least squares for polynomials and power curves whose signs are constrained.

Compiled, because one judgement solves some hundreds of these small problems.
"""

import numpy as np

from funclearn.compiling import jit

# The sizes of exponent that are searched. At the first a power curve has become a logarithm;
# past the last it is a step at one end.
EXPONENTS = np.concatenate([[1e-7], np.geomspace(0.05, 50, 22)])
GOLDEN = (np.sqrt(5) - 1) / 2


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
