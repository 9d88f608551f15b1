"""Doozandeh's claims. The stimuli are printed, so the model's side can be recomputed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from funclearn.claims import verdicts
from funclearn.claims.verdicts import CONSISTENT, RECONSTRUCTED, REPRODUCED, Claim, Value, judge
from funclearn.confidence import EASE, NO_SAMPLE_SIZE, STANDARD, compare_variants, predict_trials
from funclearn.datasets.doozandeh import SCALE, table2_pairs
from funclearn.datasets.published import DOOZANDEH, Published

PREDICTION_TOLERANCE = 0.01  # a whole digit, because Table 2 truncates


def doozandeh_claims(published: Published) -> Iterator[Claim]:
    pairs = table2_pairs()
    variants = compare_variants(pairs).set_index("trial")
    predictions = predict_trials(pairs, published.predictions, bounds=SCALE)
    groups = ("training_students", "test_students")
    ours: dict[str, tuple[Value, str]] = {
        "students": ([int(sum(published.number(key).value for key in groups))], CONSISTENT),
        "trends": (_trends_agree(predictions), CONSISTENT),
        "prediction_error": ([(predictions.ours - predictions.human).abs().mean()], RECONSTRUCTED),
        **_from_the_formula(published.number("threshold").value, variants.n),
        **{key: (value, RECONSTRUCTED) for key, value in _from_the_model(variants).items()},
    }
    yield from verdicts.statement_claims(published.statements, DOOZANDEH, ours)
    yield from _prediction_claims(predictions)
    yield from _gap_claims(published, variants)


def _from_the_formula(threshold: float, sizes: pd.Series) -> dict[str, tuple[Value, str]]:
    worst, best = (min(EASE), threshold, sizes.min()), (max(EASE), 1, sizes.max())
    size_term = STANDARD.size_weight * sizes**STANDARD.size_exponent
    return {
        "fit_term": ([STANDARD.fit_weight * fit for fit in (threshold, 1.0)], REPRODUCED),
        "ease_term": ([STANDARD.ease_weight * np.ptp(EASE)], REPRODUCED),
        "no_sample_size_range": ([NO_SAMPLE_SIZE(*worst), NO_SAMPLE_SIZE(*best)], REPRODUCED),
        # The paper does not say which numbers of pairs these two assume.
        "size_term": ([np.ptp(size_term)], RECONSTRUCTED),
        "confidence_range": ([STANDARD(*worst), STANDARD(*best)], RECONSTRUCTED),
    }


def _from_the_model(variants: pd.DataFrame) -> dict[str, Value]:
    curves = variants.filter(like="curve").fillna(0)
    by_fit = curves.curve_fit_alone[curves.curve_fit_alone != curves.curve]
    shift = (variants.unclipped_no_sample_size - variants.unclipped).abs()
    extreme = ~variants.confidence_fit_alone.between(1, 9)
    return {
        **{f"curve_{trial}": [int(k)] if k else [] for trial, k in curves.curve.items()},
        "fit_alone_changes": by_fit.index.tolist(),
        "fit_alone_curves": by_fit.tolist(),
        "nearly_binary": bool(extreme.mean() > 0.5),
        "no_sample_size_changes": curves.query("curve_no_sample_size != curve").index.tolist(),
        "size_matters": shift.index[shift > shift.median()].tolist(),
    }


def _trends_agree(predictions: pd.DataFrame) -> bool:
    steps = np.sign(predictions.groupby("trial")[["model", "human"]].diff().dropna())
    return bool((steps.model == steps.human).all())


def _prediction_claims(predictions: pd.DataFrame) -> Iterator[Claim]:
    for trial, rows in predictions.groupby("trial"):
        place = f"Table 2 / trial {trial}"
        for row in rows.itertuples():
            agrees = abs(row.ours - row.model) <= PREDICTION_TOLERANCE
            check = judge(f"{row.ours:.3f}", agrees, RECONSTRUCTED, str(PREDICTION_TOLERANCE))
            key, name = f"model/{trial}/{row.cue}", f"Trial {trial}: the model at cue {row.cue}"
            yield Claim(key, "The model's predictions", name, f"{row.model:.2f}", place, check)
        name = f"Trial {trial}: people's means at cues {', '.join(map(str, rows.cue))}"
        means = ", ".join(f"{mean:.2f}" for mean in rows.human)
        yield Claim(f"human/{trial}", "People's predictions", name, means, place)


def _gap_claims(published: Published, variants: pd.DataFrame) -> Iterator[Claim]:
    """Whatever people said, two models' errors differ by no more than the models themselves do."""
    standard = published.number("error_standard")
    for variant, name in {"fit_alone": "Fit alone", "no_sample_size": "No sample size"}.items():
        reduced = published.number(f"error_{variant}")
        room = (variants[f"unclipped_{variant}"] - variants.unclipped).abs().mean()
        fits = max(reduced.low - standard.high, standard.low - reduced.high) <= room
        check = judge(f"at most {room:.2f}", fits, CONSISTENT, "the rounding of both errors")
        claim = f"{name}: the rise in error is within the distance between the two models"
        rise = f"{reduced.value - standard.value:.2f}"
        yield Claim(f"gap_{variant}", "Reduced models", claim, rise, "Section 5.3.3", check)
