"""The model itself: fit ten curves, filter them, and keep the one that inspires most confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.confidence.curve_fit import CurveFit, as_numbers, choose_origin, fit_curves
from funclearn.confidence.curves import CURVES, EASE, Curve
from funclearn.confidence.formula import STANDARD, Formula
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import match_rows, refuse_codes

FIT_MEASURES = ("robust", "ordinary")


@dataclass(frozen=True, eq=False)
class Judgement:
    """What the model makes of one set of pairs. The mappings are keyed by curve number."""

    curve: int | None  # 1 to 10 as in Table 1, or None for no relation
    reason: str = ""  # why there is no relation
    origin: float = 0.0  # the coefficients refer to x = cue − origin
    fits: dict[int, CurveFit] = field(default_factory=dict, repr=False)
    goodness: dict[int, float] = field(default_factory=dict, repr=False)
    scores: dict[int, float] = field(default_factory=dict, repr=False)  # before filter and clip
    passed: tuple[int, ...] = ()

    @property
    def unclipped_confidence(self) -> float:
        return 0.0 if self.curve is None else self.scores[self.curve]

    @property
    def confidence(self) -> float:
        """From 0 to 10; 0 if no curve passes."""
        return min(max(self.unclipped_confidence, 0.0), 10.0)

    @property
    def saturated(self) -> bool:
        """Whether the choice is a parabola through three points, which always fits perfectly."""
        return self.curve is not None and self.fits[self.curve].saturated

    @property
    def best_curve(self) -> int | None:
        """The chosen curve or, failing one, the curve that would have won without the filter."""
        return self.curve or _highest(self.scores, tuple(self.scores))

    def predict(self, cues: ArrayLike, bounds: tuple[float, float] | None = None) -> np.ndarray:
        """The chosen curve at `cues`. The paper's predictions are clipped to `bounds=(0, 25)`."""
        if self.curve is None:
            raise Unsupported(f"The model found no relation to predict from: {self.reason}.")
        return self.fits[self.curve].predict(cues, bounds)

    def table(self) -> pd.DataFrame:
        """A row for each curve that could be fitted; those that are filtered have no confidence.

        `inlier_fit` is the adjusted R² over the pairs that keep some weight.
        """
        rows = [
            (k, fit.curve.name, self.goodness[k], fit.inlier_r2, np.clip(self.scores[k], 0, 10))
            for k, fit in self.fits.items()
        ]
        table = pd.DataFrame(rows, columns=["curve", "shape", "fit", "inlier_fit", "confidence"])
        return table.assign(confidence=table["confidence"].where(table["curve"].isin(self.passed)))

    def __repr__(self) -> str:
        if self.curve is None:
            return f"No relation (confidence 0): {self.reason}."
        fit = self.fits[self.curve]
        rule, coefficients = fit.curve.rule, fit.coefficients
        if fit.logarithmic:
            a, b, c = coefficients
            rule, coefficients = "its limit a·ln x + b", (a * b, a + c)
        values = ", ".join(f"{k} = {v:.4g}" for k, v in zip("abcd", coefficients, strict=False))
        x = "cue" if fit.curve.transform is None else "transform(cue)"
        x += f" {'−' if fit.origin > 0 else '+'} {abs(fit.origin):.12g}" if fit.origin else ""
        where = "" if x == "cue" else f", where x = {x}"
        note = " Three points always fit a parabola." if self.saturated else ""
        return (
            f"Curve {self.curve} ({fit.curve.name}), confidence {self.confidence:.2f}: "
            f"{rule} with {values.replace(' -', ' −')}{where}.{note}"
        )


def judge_relation(
    cues: ArrayLike,
    criteria: ArrayLike,
    *,
    threshold: float = 0.8,
    formula: Formula = STANDARD,
    curves: Mapping[int, Curve] = CURVES,
    ease: Sequence[float] = EASE,
    fit_measure: str = "robust",
) -> Judgement:
    """How confident is a person that the criteria depend on the cues, and by which curve?

    A curve passes if its goodness of fit exceeds `threshold`, both by `fit_measure` ("robust"
    or "ordinary" adjusted R²) and over the points that keep some weight. Of those that pass,
    the highest `formula(ease, fit, n)` wins. `ease` has a value for each of the `curves`.
    Two Series are paired by their labels.
    """
    cues, criteria = match_rows({"cues": cues, "criteria": criteria})
    x, y = as_numbers(cues, "cues"), as_numbers(criteria, "criteria")
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(
            f"`cues` and `criteria` must be two lists of one length, not {x.shape} and {y.shape}."
        )
    refuse_codes("cues", x, cues)
    refuse_codes("criteria", y, criteria)
    _check_settings(threshold, formula, curves, ease, fit_measure)
    if isinstance(ease, pd.Series) and set(ease.index) == set(curves):
        ease = [ease[k] for k in curves]
    if reason := _too_plain(x, y):
        return Judgement(None, reason)

    fits = fit_curves(curves, x, y)
    robust = fit_measure == "robust"
    goodness = {k: fit.robust_r2 if robust else fit.ordinary_r2 for k, fit in fits.items()}
    eases = dict(zip(curves, map(float, ease), strict=True))
    scores = {k: formula(eases[k], goodness[k], len(x)) for k in fits}
    # The second test stops a flat curve from passing by discarding all of the variation.
    passed = tuple(k for k in fits if min(goodness[k], fits[k].inlier_r2) > threshold)
    reason = "" if passed else _why_none_passes(fits, goodness, threshold)
    chosen = _highest(scores, passed)
    return Judgement(chosen, reason, choose_origin(x), fits, goodness, scores, passed)


def _why_none_passes(
    fits: dict[int, CurveFit], goodness: dict[int, float], threshold: float
) -> str:
    best = max(goodness, key=goodness.__getitem__, default=None)
    if best is None or goodness[best] <= threshold:
        return f"no curve fits better than {threshold:g}"
    fit = fits[best]
    kept = f"over the {np.count_nonzero(fit.weights)} of {len(fit.weights)} pairs that keep weight"
    opening = f"curve {best} has a fit of {goodness[best]:.2f}, but {kept}"
    if np.isinf(fit.inlier_r2):
        return f"{opening} there is too little variation to test it"
    return f"{opening} its adjusted R² is {fit.inlier_r2:z.2f}, which is not above {threshold:g}"


def _highest(scores: dict[int, float], among: tuple[int, ...]) -> int | None:
    """Rounding error does not break a tie: the lower number takes it."""
    return max(among, key=lambda k: round(scores[k], 8), default=None)


def _too_plain(x: np.ndarray, y: np.ndarray) -> str:
    if len(x) < 3:
        return "there are fewer than three pairs"
    if x.min() == x.max():
        return "the cue does not vary"
    if y.min() == y.max():
        return "the criterion does not vary"
    if len(y) > 3 and np.count_nonzero(y != np.median(y)) == 1:
        return "all criteria but one are identical"
    return ""


def _check_settings(
    threshold: float,
    formula: Formula,
    curves: Mapping[int, Curve],
    ease: Sequence[float],
    fit_measure: str,
) -> None:
    if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InputError(f"`threshold` must be a number from 0 to 1, not {threshold!r}.")
    if not isinstance(formula, Formula):
        raise InputError(f"`formula` must be a Formula, such as FIT_ALONE, not {formula!r}.")
    if not isinstance(curves, Mapping) or not all(
        isinstance(k, int) and k > 0 and isinstance(curve, Curve) for k, curve in curves.items()
    ):
        raise InputError("`curves` must map numbers from 1 up to Curves, as CURVES does.")
    if as_numbers(ease, "ease").shape != (len(curves),):
        raise InputError(f"`ease` must have {len(curves)} values, one for each curve.")
    if fit_measure not in FIT_MEASURES:
        raise InputError(f'`fit_measure` must be "robust" or "ordinary", not {fit_measure!r}.')
