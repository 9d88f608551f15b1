"""The ten curves of Table 1, their ease, and their fits to cues and criteria."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.confidence._solvers import ZERO_EXPONENT, fit_rescaled
from funclearn.errors import InputError
from funclearn.inputs import as_floats

ZERO = 1e-6  # a smaller coefficient, on rescaled data, has ended on its bound
RUNAWAY = 10  # ranges of the criteria by which a power curve may miss a pair
RULES = {
    "line": "a·x + b",
    "power": "a·xᵇ + c",
    "parabola": "a·x² + b·x + c",
    "cubic": "a·x³ + b·x² + c·x + d",
}


@dataclass(frozen=True)
class Curve:
    """A row of the paper's Table 1, or a curve of your own.

    Parameters
    ----------
    name : str
        What tables and figures call it.
    family : {"line", "power", "parabola", "cubic"}
        Its rule, such as a·xᵇ + c for a power curve.
    sign_a, sign_b : {0, 1, -1}
        The signs that a and b must have, where 0 is either. A power curve needs both.
    transform : callable, optional
        Makes x a function of the cue. A line in `np.sin` is a wave.
    """

    name: str
    family: str
    sign_a: int = 0
    sign_b: int = 0
    transform: Callable[[np.ndarray], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if self.family not in RULES:
            raise InputError(f"`family` must be one of {list(RULES)}, not {self.family!r}.")
        signs = (-1, 1) if self.family == "power" else (-1, 0, 1)
        if self.sign_a not in signs or self.sign_b not in signs:
            raise InputError(f"The signs of a {self.family} curve must be among {signs}.")

    def _x(self, cues: np.ndarray) -> np.ndarray:
        """What the rule is applied to; not finite where the transform has no value."""
        with np.errstate(all="ignore"):
            return cues if self.transform is None else np.asarray(self.transform(cues), dtype=float)

    @property
    def rule(self) -> str:
        """The equation, as text."""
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


@dataclass(frozen=True, eq=False)
class CurveFit:
    """One curve, fitted by bisquare regression.

    Attributes
    ----------
    curve : Curve
        Which curve it is.
    robust_r2 : float
        1 − σ²/var(y), with the robust σ.
    ordinary_r2, inlier_r2 : float
        The adjusted R² over all pairs, and over those that keep some weight.
    saturated : bool
        Whether it has as many coefficients as pairs, so that a perfect fit says nothing.
    origin : float
        The coefficients refer to x = cue − origin.
    weights : numpy.ndarray
        Each pair's weight, from 0 for an outlier to 1.
    """

    curve: Curve
    robust_r2: float
    ordinary_r2: float
    inlier_r2: float
    saturated: bool
    origin: float
    weights: np.ndarray = field(repr=False)
    _rescaled: np.ndarray = field(repr=False)  # a, b, c, … in the solvers' units
    # The solvers see x = (cue − origin)/width and y = (criterion − level)/spread.
    _units: tuple[float, float, float] = field(repr=False)  # width, level, spread

    @property
    def logarithmic(self) -> bool:
        """Whether this is a power curve at its limit b → 0, where it is a·b·ln x + a + c."""
        return self.curve.family == "power" and abs(self._rescaled[1]) < ZERO_EXPONENT

    @property
    def coefficients(self) -> tuple[float, ...]:
        """a, b, c, … of the curve's rule, in the data's own units."""
        width, level, spread = self._units
        with np.errstate(over="ignore", under="ignore"):
            if self.curve.family == "power":
                a, b, c = self._rescaled
                values = np.array([spread * a * width**-b, b, spread * c])
            else:
                degrees = np.arange(self.curve.size, dtype=float)[::-1]
                values = spread * self._rescaled * width**-degrees
        values[-1] += level
        return tuple(values.tolist())

    def defined(self, cues: ArrayLike) -> np.ndarray:
        """Where the curve has a value. A power curve has none at or below its origin.

        Parameters
        ----------
        cues : array_like
            Numbers, dates or durations.

        Returns
        -------
        numpy.ndarray
            True or False for each cue.
        """
        x = self.curve._x(as_numbers(cues, "cues"))
        return np.isfinite(x) & ((x > self.origin) | (self.curve.family != "power"))

    def predict(self, cues: ArrayLike, bounds: tuple[float, float] | None = None) -> np.ndarray:
        """The curve's value at some cues.

        Parameters
        ----------
        cues : array_like
            Numbers, dates or durations.
        bounds : tuple, optional
            The lowest and highest prediction. The paper's are (0, 25).

        Returns
        -------
        numpy.ndarray
            A criterion for each cue.
        """
        x = self.curve._x(as_numbers(cues, "cues"))
        if not np.isfinite(x).all():
            raise InputError(f"The curve {self.curve.name!r} has no value at some of these cues.")
        if not self.defined(cues).all():
            raise InputError(f"A power curve has no value at or below its origin, {self.origin:g}.")
        width, level, spread = self._units
        x = (x - self.origin) / width
        if self.curve.family == "power":
            a, b, c = self._rescaled
            y = a * x**b + c
        else:
            y = np.polyval(self._rescaled, x)
        criteria = level + spread * y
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
    fits = {k: fit for k, c in curves.items() if (fit := _fit_curve(c, c._x(cues), criteria))}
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

    origin, power = choose_origin(cues), curve.family == "power"
    shifted = cues - origin
    width = shifted.min() if power and curve.sign_b < 0 else shifted.max()  # so that xᵇ ≤ 1
    level, reach = criteria.sum() / n, np.ptp(criteria)
    spread = reach * np.sqrt((((criteria - level) / reach) ** 2).sum() / (n - 1))
    y = (criteria - level) / spread
    fit = fit_rescaled(shifted / width, y, None if power else p - 1, curve.sign_a, curve.sign_b)

    rescaled = fit.parameters if power else fit.parameters[::-1]
    if abs(rescaled[0]) < ZERO:
        return None
    # With an end point discarded, the exponent can run away to fit its neighbour alone.
    if power and np.abs(fit.residuals).max() > RUNAWAY * np.ptp(y):
        return None

    ordinary = inlier = 1.0
    if not saturated:
        kept = fit.weights > 0
        ordinary = _adjusted_r2(y, fit.residuals, p)
        enough = len(set(cues[kept].tolist())) >= p
        inlier = _adjusted_r2(y[kept], fit.residuals[kept], p) if enough else -np.inf
    robust, units = 1 - fit.variance, (width, level, spread)
    return CurveFit(
        curve, robust, ordinary, inlier, saturated, origin, fit.weights, rescaled, units
    )


def _adjusted_r2(y: np.ndarray, residuals: np.ndarray, p: int) -> float:
    """1 − (SSE/(n − p))/var(y), or −∞ where that is undefined."""
    if len(y) <= p or y.min() == y.max():
        return -np.inf
    centred = y - y.sum() / len(y)
    return float(1 - (residuals @ residuals / (len(y) - p)) / (centred @ centred / (len(y) - 1)))
