"""The model itself: fit ten curves, filter them, and keep the one that inspires most confidence."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.confidence.curves import (
    CURVES,
    EASE,
    Curve,
    CurveFit,
    as_numbers,
    choose_origin,
    fit_curves,
)
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import finite_number, match_rows, number_within, refuse_codes
from funclearn.parallel import progress

FIT_MEASURES = ("robust", "ordinary")


@dataclass(frozen=True)
class Formula:
    """confidence = scale · (k₁·ease + k₂·fit − k₃·nˣ − offset), for a curve fitted to n pairs.

    The defaults are the paper's. Call a formula with `(ease, fit, n)` to get its value.

    Parameters
    ----------
    ease_weight, fit_weight, size_weight : float
        k₁, k₂ and k₃.
    size_exponent : float
        x.
    offset, scale : float
        These bring the sum onto the scale from 0 to 10.
    """

    ease_weight: float = 20
    fit_weight: float = 3
    size_weight: float = 4.5
    size_exponent: float = -1.7
    offset: float = 3.2
    scale: float = 5

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            finite_number(value, f"`{name}`")

    def __call__(self, ease: float, fit: float, n: int) -> float:
        merit = self.ease_weight * ease + self.fit_weight * fit
        return self.scale * (merit - self.size_weight * n**self.size_exponent - self.offset)


STANDARD = Formula()  # Section 4.4.1
FIT_ALONE = Formula(ease_weight=0, fit_weight=1, size_weight=0, offset=0, scale=10)  # Table 3
NO_SAMPLE_SIZE = Formula(size_weight=0, offset=4, scale=8)  # Table 4
VARIANTS = {"standard": STANDARD, "fit_alone": FIT_ALONE, "no_sample_size": NO_SAMPLE_SIZE}


@dataclass(frozen=True, eq=False)
class Judgement:
    """What the model makes of one set of pairs.

    Attributes
    ----------
    curve : int or None
        The chosen curve, from 1 to 10 as in Table 1, or None for no relation.
    reason : str
        Why there is no relation.
    origin : float
        The coefficients refer to x = cue − origin.
    fits, goodness, scores : dict
        By curve number, each `CurveFit`, its goodness of fit, and the formula's value for it.
    passed : tuple of int
        The curves that fit well enough to compete.
    """

    curve: int | None
    reason: str = ""
    origin: float = 0.0
    fits: dict[int, CurveFit] = field(default_factory=dict, repr=False)
    goodness: dict[int, float] = field(default_factory=dict, repr=False)
    scores: dict[int, float] = field(default_factory=dict, repr=False)
    passed: tuple[int, ...] = ()

    @property
    def unclipped_confidence(self) -> float:
        """The formula's value for the chosen curve, which may lie beyond 0 to 10."""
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
        """The chosen curve's value at some cues. Raises `Unsupported` if there is no relation.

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
        if self.curve is None:
            raise Unsupported(f"The model found no relation to predict from: {self.reason}.")
        return self.fits[self.curve].predict(cues, bounds)

    def table(self) -> pd.DataFrame:
        """List the curves that could be fitted.

        Returns
        -------
        pandas.DataFrame
            Each one's `curve`, `shape`, `fit` and, if it passed, `confidence`. `inlier_fit` is the
            adjusted R² over the pairs that keep some weight.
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

    Parameters
    ----------
    cues, criteria : array_like
        The pairs, as numbers, dates or durations. Two Series are paired by their labels.
    threshold : float
        A curve passes if its goodness of fit is above this, both by `fit_measure` and over the
        pairs that keep some weight.
    formula : Formula
        Of the curves that pass, the one with the highest `formula(ease, fit, n)` wins.
    curves : dict
        The curves that compete, by number. The default is the paper's ten.
    ease : list of float
        How easy each of the `curves` is to learn, in their order.
    fit_measure : {"robust", "ordinary"}
        Which adjusted R² is the goodness of fit.

    Returns
    -------
    Judgement

    Examples
    --------
    >>> judgement = judge_relation([5, 7, 9, 11, 13, 15], [17, 13, 10, 10, 7, 3])
    >>> judgement.curve, round(judgement.confidence, 2)
    (2, 7.92)
    """
    cues, criteria = match_rows({"cues": cues, "criteria": criteria})
    x, y = as_numbers(cues, "cues"), as_numbers(criteria, "criteria")
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(
            f"`cues` and `criteria` must be two lists of one length, not {x.shape} and {y.shape}."
        )
    refuse_codes("cues", x, cues)
    refuse_codes("criteria", y, criteria)
    number_within(threshold, "`threshold`", 0, 1)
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


def judge_trials(pairs: pd.DataFrame, **settings: Any) -> dict[Hashable, Judgement]:
    """Judge each trial of an experiment.

    Parameters
    ----------
    pairs : pandas.DataFrame
        The columns `trial`, `cue` and `criterion`.
    **settings
        The options of `judge_relation`.

    Returns
    -------
    dict
        A `Judgement` for each trial.
    """
    if pairs["trial"].isna().any():
        raise InputError("Every pair must name its trial.")
    judgements = {}
    for k, rows in progress(pairs.groupby("trial", sort=False), "Judging"):
        try:
            judgements[k] = judge_relation(rows["cue"], rows["criterion"], **settings)
        except InputError as error:
            raise InputError(f"In trial {k}: {error}") from None
    return judgements


def compare_variants(pairs: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """Judge each trial under the standard formula and under the paper's two reduced ones.

    Parameters
    ----------
    pairs : pandas.DataFrame
        The columns `trial`, `cue` and `criterion`.
    **settings
        The options of `judge_relation`. A `formula` takes the place of the standard one.

    Returns
    -------
    pandas.DataFrame
        Each trial's `n`, `curve` (<NA> for no relation), `confidence` and `unclipped` confidence.
        The reduced models' columns end in `_fit_alone` and `_no_sample_size`.
    """
    table = pairs.groupby("trial", sort=False).size().rename("n").reset_index()
    formulas = VARIANTS | {"standard": settings.get("formula", STANDARD)}
    for variant in VARIANTS:
        judgements = judge_trials(pairs, **settings | {"formula": formulas[variant]}).values()
        table[_column("curve", variant)] = pd.array([j.curve for j in judgements], dtype="Int64")
        table[_column("confidence", variant)] = [j.confidence for j in judgements]
        table[_column("unclipped", variant)] = [j.unclipped_confidence for j in judgements]
    return table


def predict_trials(
    pairs: pd.DataFrame,
    asked: pd.DataFrame,
    bounds: tuple[float, float] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Predict the criteria that people were asked for.

    Parameters
    ----------
    pairs : pandas.DataFrame
        The columns `trial`, `cue` and `criterion`.
    asked : pandas.DataFrame
        The `trial` and `cue` of each question.
    bounds : tuple, optional
        The lowest and highest prediction. The paper's are (0, 25).
    **settings
        The options of `judge_relation`.

    Returns
    -------
    pandas.DataFrame
        `asked`, with the prediction as `ours`. That is NaN where there is no relation.
    """
    judgements = judge_trials(pairs, **settings)
    _require_known(asked["trial"], pairs["trial"])
    ours = [
        float(judgements[trial].predict(cue, bounds)) if judgements[trial].curve else np.nan
        for trial, cue in zip(asked["trial"], asked["cue"], strict=True)
    ]
    return asked.assign(ours=ours)


def confidence_errors(variants: pd.DataFrame, ratings: pd.DataFrame) -> pd.Series:
    """How far each formula's confidence lies from people's.

    Parameters
    ----------
    variants : pandas.DataFrame
        The result of `compare_variants`.
    ratings : pandas.DataFrame
        The `trial` and `confidence` of each rating, from 0 to 10.

    Returns
    -------
    pandas.Series
        For each formula, its absolute distance from people's mean, averaged over the rated trials.
    """
    _require_known(ratings["trial"], variants["trial"])
    if len(off := ratings["confidence"].dropna().loc[lambda c: ~c.between(0, 10)]):
        raise InputError(f"The rating in row {off.index[0]} is {off.iloc[0]:g}, outside 0 to 10.")
    human = ratings.groupby("trial")["confidence"].mean()
    rated = variants.set_index("trial").loc[human.index]
    errors = {v: (rated[_column("confidence", v)] - human).abs().mean() for v in VARIANTS}
    return pd.Series(errors, name="error").rename_axis("variant")


def _column(quantity: str, variant: str) -> str:
    return quantity if variant == "standard" else f"{quantity}_{variant}"


def _require_known(trials: pd.Series, known: pd.Series) -> None:
    unknown = trials[~trials.isin(known)].unique().tolist()
    if unknown:
        raise InputError(f"There are no pairs for these trials: {unknown[:10]}.")
