"""The ten curves of Table 1, and fitting one of them to cues and criteria."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from funclearn.confidence.bisquare import RobustFit, adjusted_r2, bisquare
from funclearn.confidence.least_squares import fit_polynomial, fit_power, project
from funclearn.errors import InputError

RULES = {
    "line": "a·x + b",
    "power": "a·xᵇ + c",
    "parabola": "a·x² + b·x + c",
    "cubic": "a·x³ + b·x² + c·x + d",
}
ZERO = 1e-6  # a smaller coefficient, on rescaled data, has ended on its bound
ZERO_EXPONENT = 1e-4  # an exponent is found less exactly
RUNAWAY = 10  # ranges of the criteria by which a power curve may miss a pair


@dataclass(frozen=True)
class Curve:
    """A row of Table 1: a rule, and the signs that a and b must have (0 is either)."""

    name: str
    family: str
    sign_a: int
    sign_b: int = 0

    @property
    def rule(self) -> str:
        return RULES[self.family]

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return {"line": 2, "cubic": 4}.get(self.family, 3)


CURVES = {
    1: Curve("rising line", "line", +1),
    2: Curve("falling line", "line", -1),
    3: Curve("rise to a ceiling", "power", -1, -1),
    4: Curve("rising power", "power", +1, +1),
    5: Curve("fall to a floor", "power", +1, -1),
    6: Curve("falling power", "power", -1, +1),
    7: Curve("hill", "parabola", -1),
    8: Curve("valley", "parabola", +1),
    9: Curve("rising cubic", "cubic", +1, -1),
    10: Curve("falling cubic", "cubic", -1, +1),
}
# The paper's text gives the two ends; even steps between them are our assumption.
EASE = tuple(np.linspace(0.115, 0.085, len(CURVES)).tolist())


@dataclass(frozen=True)
class Units:
    """The solvers see x = (cue − origin)/width and y = (criterion − level)/spread."""

    origin: float
    width: float
    level: float
    spread: float


@dataclass(frozen=True, eq=False)
class CurveFit:
    """One curve fitted by bisquare. Its coefficients refer to x = cue − origin."""

    curve: Curve
    robust_r2: float  # 1 − σ²/var(y), with the robust σ
    ordinary_r2: float  # adjusted R² over all points
    inlier_r2: float  # adjusted R² over the points that keep some weight
    saturated: bool  # as many coefficients as points, so a perfect fit says nothing
    weights: np.ndarray = field(repr=False)
    _rescaled: np.ndarray = field(repr=False)  # a, b, c, … in the solvers' units
    _units: Units = field(repr=False)

    @property
    def origin(self) -> float:
        return self._units.origin

    @property
    def coefficients(self) -> tuple[float, ...]:
        """a, b, c, … of the curve's rule, in the data's own units."""
        units = self._units
        with np.errstate(over="ignore", under="ignore"):
            if self.curve.family == "power":
                a, b, c = self._rescaled
                values = np.array([units.spread * a * units.width**-b, b, units.spread * c])
            else:
                degrees = np.arange(self.curve.size, dtype=float)[::-1]
                values = units.spread * self._rescaled * units.width**-degrees
        values[-1] += units.level
        return tuple(values.tolist())

    def defined(self, cues: ArrayLike) -> np.ndarray:
        """Where the curve has a value: everywhere, or above the origin for a power curve."""
        return (as_numbers(cues, "cues") > self.origin) | (self.curve.family != "power")

    def predict(self, cues: ArrayLike, bounds: tuple[float, float] | None = None) -> np.ndarray:
        """The curve at `cues`, clipped to `bounds` if given."""
        if not self.defined(cues).all():
            raise InputError(f"A power curve has no value at or below its origin, {self.origin:g}.")
        x = (as_numbers(cues, "cues") - self.origin) / self._units.width
        if self.curve.family == "power":
            a, b, c = self._rescaled
            y = a * x**b + c
        else:
            y = np.polyval(self._rescaled, x)
        criteria = self._units.level + self._units.spread * y
        if bounds is None:
            return criteria
        if not bounds[0] < bounds[1]:
            raise InputError(f"`bounds` must be (lowest, highest), not {bounds}.")
        return np.clip(criteria, *bounds)


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as finite floats."""
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be numbers: {error}.") from error
    if not np.isfinite(numbers).all():
        position = np.flatnonzero(~np.isfinite(numbers))[0] + 1
        raise InputError(f"`{name}` has a missing or infinite value at position {position}.")
    return numbers


def choose_origin(cues: np.ndarray) -> float:
    """Zero, unless the cues reach it or lie far from it: then one mean step below the first.

    Power curves need x > 0, and far from zero (years, say) they are all nearly straight.
    """
    first, span = cues.min(), np.ptp(cues)
    if 0 < first <= 2 * span:
        return 0.0
    return float(first - span / (len(np.unique(cues)) - 1))


def fit_curve(
    curve: Curve, cues: np.ndarray, criteria: np.ndarray, origin: float
) -> CurveFit | None:
    """Fit one curve; None if there are too few points, or the fit ends as another curve."""
    n, p = len(cues), curve.size
    # The paper accepts a parabola through three points, but not a cubic through four.
    saturated = n == p and curve.family == "parabola"
    if len(set(cues.tolist())) < p or (n <= p and not saturated):
        return None

    shifted = cues - origin
    falling_power = curve.family == "power" and curve.sign_b < 0
    width = shifted.min() if falling_power else shifted.max()  # so that xᵇ ≤ 1
    level, reach = criteria.sum() / n, np.ptp(criteria)
    spread = reach * np.sqrt((((criteria - level) / reach) ** 2).sum() / (n - 1))
    y = (criteria - level) / spread
    fit = _fit_rescaled(curve, shifted / width, y, saturated)

    power = curve.family == "power"
    rescaled = fit.parameters if power else fit.parameters[::-1]
    if abs(rescaled[0]) < ZERO or (power and abs(rescaled[1]) < ZERO_EXPONENT):
        return None
    # With an end point discarded, the exponent can run away to fit its neighbour alone.
    if power and np.abs(fit.residuals).max() > RUNAWAY * np.ptp(y):
        return None

    ordinary = inlier = 1.0
    if not saturated:
        kept = fit.weights > 0
        ordinary = adjusted_r2(y, fit.residuals, p)
        enough = len(set(cues[kept].tolist())) >= p
        inlier = adjusted_r2(y[kept], fit.residuals[kept], p) if enough else -np.inf
    units = Units(origin, width, level, spread)
    robust = 1 - fit.variance
    return CurveFit(curve, robust, ordinary, inlier, saturated, fit.weights, rescaled, units)


def _fit_rescaled(curve: Curve, x: np.ndarray, y: np.ndarray, saturated: bool) -> RobustFit:
    """Least squares, its leverages, then bisquare from there."""
    ones = np.ones(len(x))
    power = curve.family == "power"
    basis = np.log(x) if power else x ** np.arange(curve.size)[:, None]
    solver = fit_power if power else fit_polynomial
    solve = partial(solver, basis, y, curve.sign_a, curve.sign_b)
    parameters, residuals = solve(ones)
    if saturated:
        return RobustFit(parameters, residuals, ones, 0.0)
    jacobian = _power_jacobian(basis, parameters[1]) if power else basis
    return bisquare(solve, residuals, project(jacobian, y, ones)[2], curve.size)


def _power_jacobian(log_x: np.ndarray, b: float) -> np.ndarray:
    """Rows that span 1, xᵇ and xᵇ·ln x; as b → 0 that is 1, ln x and ln² x."""
    if abs(b) < ZERO_EXPONENT:
        return log_x ** np.arange(3)[:, None]
    return np.array([np.ones(len(log_x)), np.exp(b * log_x), np.exp(b * log_x) * log_x])
