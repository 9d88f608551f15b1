"""Fitting the curves to cues and criteria, and predicting from a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.confidence.bisquare import RobustFit, adjusted_r2, bisquare
from funclearn.confidence.curves import Curve
from funclearn.confidence.least_squares import fit_polynomial, fit_power, project
from funclearn.errors import InputError
from funclearn.inputs import as_floats

ZERO = 1e-6  # a smaller coefficient, on rescaled data, has ended on its bound
ZERO_EXPONENT = 1e-4  # an exponent is found less exactly
RUNAWAY = 10  # ranges of the criteria by which a power curve may miss a pair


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
    def logarithmic(self) -> bool:
        """Whether this is a power curve at its limit b → 0, where it is a·b·ln x + a + c."""
        return self.curve.family == "power" and abs(self._rescaled[1]) < ZERO_EXPONENT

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
        """Where the curve has a value. A power curve has none at or below its origin."""
        x = self.curve.x(as_numbers(cues, "cues"))
        return np.isfinite(x) & ((x > self.origin) | (self.curve.family != "power"))

    def predict(self, cues: ArrayLike, bounds: tuple[float, float] | None = None) -> np.ndarray:
        """The curve at `cues`, clipped to `bounds` if given."""
        x = self.curve.x(as_numbers(cues, "cues"))
        if not np.isfinite(x).all():
            raise InputError(f"The curve {self.curve.name!r} has no value at some of these cues.")
        if not self.defined(cues).all():
            raise InputError(f"A power curve has no value at or below its origin, {self.origin:g}.")
        x = (x - self.origin) / self._units.width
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
    """`values` as finite floats. Dates become days since 1970, and durations days."""
    try:
        array = np.ma.asarray(values)
        if array.dtype.kind not in "biuf":
            array = np.ma.asarray(as_floats(pd.Series(array.ravel())).reshape(array.shape))
        numbers = np.ma.filled(array.astype(float), np.nan)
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


def fit_curves(
    curves: Mapping[int, Curve], cues: np.ndarray, criteria: np.ndarray
) -> dict[int, CurveFit]:
    """The fit of each curve that has one.

    The logarithm is the border between the two power curves that rise, and between the two that
    fall. A fit that ends there gives way to the one across the border, unless that ends there too.
    """
    fits = {k: fit for k, c in curves.items() if (fit := _fit_curve(c, c.x(cues), criteria))}
    sides = {k: (c.family, c.sign_a * c.sign_b, c.transform) for k, c in curves.items()}
    taken = [sides[k] for k, fit in fits.items() if not fit.logarithmic]
    return {k: fit for k, fit in fits.items() if not (fit.logarithmic and sides[k] in taken)}


def _fit_curve(curve: Curve, cues: np.ndarray, criteria: np.ndarray) -> CurveFit | None:
    """None if there are too few points, or the fit ends as another curve."""
    n, p = len(cues), curve.size
    # The paper accepts a parabola through three points, but not a cubic through four.
    saturated = n == p and curve.family == "parabola"
    if len(set(cues.tolist())) < p or (n <= p and not saturated) or not np.isfinite(cues).all():
        return None

    origin = choose_origin(cues)
    shifted = cues - origin
    falling_power = curve.family == "power" and curve.sign_b < 0
    width = shifted.min() if falling_power else shifted.max()  # so that xᵇ ≤ 1
    level, reach = criteria.sum() / n, np.ptp(criteria)
    spread = reach * np.sqrt((((criteria - level) / reach) ** 2).sum() / (n - 1))
    y = (criteria - level) / spread
    fit = _fit_rescaled(curve, shifted / width, y, saturated)

    power = curve.family == "power"
    rescaled = fit.parameters if power else fit.parameters[::-1]
    if abs(rescaled[0]) < ZERO:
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
    return bisquare(solve, y, (parameters, residuals), project(jacobian, y, ones)[2])


def _power_jacobian(log_x: np.ndarray, b: float) -> np.ndarray:
    """Rows that span 1, xᵇ and xᵇ·ln x; as b → 0 that is 1, ln x and ln² x."""
    if abs(b) < ZERO_EXPONENT:
        return log_x ** np.arange(3)[:, None]
    return np.array([np.ones(len(log_x)), np.exp(b * log_x), np.exp(b * log_x) * log_x])
