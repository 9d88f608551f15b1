"""The model on a whole experiment. `pairs` is a table of trial, cue and criterion throughout."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from funclearn.confidence.formula import STANDARD, VARIANTS
from funclearn.confidence.judgement import Judgement, judge_relation
from funclearn.errors import InputError
from funclearn.parallel import progress


def judge_trials(pairs: pd.DataFrame, **settings: Any) -> dict[Hashable, Judgement]:
    """A judgement for each trial. `settings` are those of `judge_relation`."""
    if pairs["trial"].isna().any():
        raise InputError("Every pair must name its trial.")
    trials = progress(pairs.groupby("trial", sort=False), "Judging")
    judgements = {}
    for k, rows in trials:
        try:
            judgements[k] = judge_relation(rows["cue"], rows["criterion"], **settings)
        except InputError as error:
            raise InputError(f"In trial {k}: {error}") from None
    return judgements


def compare_variants(pairs: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    """A row per trial: n, and each formula's curve, confidence and unclipped confidence.

    The reduced models' columns end in `_fit_alone` and `_no_sample_size`. No relation is <NA>.
    A `formula` among the settings takes the place of the standard one.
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
    """`asked` (trial, cue, …) with the prediction as `ours`; NaN where there is no relation."""
    judgements = judge_trials(pairs, **settings)
    _require_known(asked["trial"], pairs["trial"])
    ours = [
        float(judgements[trial].predict(cue, bounds)) if judgements[trial].curve else np.nan
        for trial, cue in zip(asked["trial"], asked["cue"], strict=True)
    ]
    return asked.assign(ours=ours)


def confidence_errors(variants: pd.DataFrame, ratings: pd.DataFrame) -> pd.Series:
    """Each formula's mean, over rated trials, of |model confidence − mean human confidence|.

    `variants` is from `compare_variants`; `ratings` has trial and confidence.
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
