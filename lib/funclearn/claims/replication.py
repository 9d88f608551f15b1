"""A user's results in the form, and on the scale, of the published ones. They change no verdict."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from funclearn.claims.intervals import format_bf
from funclearn.claims.jones import models_summary
from funclearn.claims.run_tables import RunTables, Unavailable
from funclearn.claims.verdicts import describe, typeset
from funclearn.datasets.published import Published
from funclearn.study import Study

NOT_AVAILABLE = "not available"

type Recipes = Iterable[tuple[str, Callable[[], str]]]  # a claim's key, and how to get its value


def replicate_study(published: Published, study: Study, run: RunTables) -> dict[str, str]:
    """By claim key, the study's value or why there is none. A simulated study gives nothing."""
    if study.simulated:
        return {}
    return (
        follow(_people(study))
        | follow(_regressions(published, run))
        | follow(_search(published, run))
    )


def follow(recipes: Recipes) -> dict[str, str]:
    values = {}
    for key, recipe in recipes:
        try:
            values[key] = typeset(recipe())
        except Unavailable as reason:
            values[key] = f"{NOT_AVAILABLE} ({reason})"
    return values


def on_published_scale(effect: Any, row: pd.Series) -> pd.Series:
    """Ours are in the outcome's own units, and per SD of the horizon; the paper's vary."""
    values = row[["mean", "hdi_low", "hdi_high"]].astype(float)
    if effect.outcome_scale == "SDs":
        values /= row.outcome_sd
    if effect.term == "horizon" and effect.horizon_scale == "card":
        values /= row.horizon_sd
    return values


def _people(study: Study) -> Recipes:
    def bonus() -> str:
        if study.pairs.empty or study.estimates.empty:
            raise Unavailable("the bonus needs both tests")
        dollars = study.bonuses().bonus
        return f"{dollars.mean():.2f}" + (f" ({dollars.std():.2f})" if len(dollars) > 1 else "")

    yield "participants", lambda: str(len(study.participants))
    yield "searchers", lambda: str(study.search_choices().participant.nunique())
    yield "bonus", bonus


def _regressions(published: Published, run: RunTables) -> Recipes:
    def row(effect: Any) -> pd.Series:
        name = "appendix_effects" if effect.analysis.startswith("Appendix") else "effects"
        term = "horizon_z" if effect.term == "horizon" else effect.term
        return run.row(name, analysis=effect.analysis, term=term)

    def interval(effect: Any) -> str:
        return "{:z.2f} [{:z.2f}, {:z.2f}]".format(*on_published_scale(effect, row(effect)))

    def bayes_factors(rows: pd.DataFrame | pd.Series) -> str:
        paper, default = (_from_log(np.max(rows[c])) for c in ("log_bf", "log_bf_default"))
        return f"{paper} (paper's prior), {default} (default)"

    for effect in published.effects.itertuples():
        key = f"{effect.analysis}/{effect.term}"
        yield key, partial(interval, effect)
        yield f"{key}/bf", partial(lambda e: bayes_factors(row(e)), effect)
    yield "interactions", lambda: "at most " + bayes_factors(run.rows("interactions"))


def _search(published: Published, run: RunTables) -> Recipes:
    def of_model(model: str, template: str) -> str:
        return template.format(**run.row("search_models", model=model))

    def conclusion(key: str) -> str:
        return describe(
            models_summary(run.rows("search_models").set_index("model").r2.to_dict())[key]
        )

    def of_test(test: Any, column: str) -> str:
        row = run.row("search_tests", first=test.first, second=test.second, subset=test.subset)
        return {
            "t": f"t({row.n - 1}) = {row.t:z.2f}",
            "d": f"{row.d:z.2f}",
            "p": "< 0.001" if row.p < 0.001 else f"{row.p:.3f}",
            "bf": _from_log(row.log_bf),
        }[column]

    for model in published.models.model:
        yield f"{model}/r2", partial(of_model, model, "{r2:z.2f}")
        yield f"{model}/best", partial(of_model, model, "{best:.4g} of {n}")
    for key in ("gp_beats_linear", "best_model"):
        yield key, partial(conclusion, key)
    for key in ("tau", "beta"):
        yield key, partial(of_model, "GP-UCB", f"{{{key}_mean:.3g}} (median {{{key}_median:.3g}})")
    for test in published.tests.itertuples():
        for column in ("t", "d", "p", "bf"):
            yield (
                f"{test.first}/{test.second}/{test.subset}/{column}",
                partial(of_test, test, column),
            )


def _from_log(log_bf: float) -> str:
    return format_bf(np.exp(min(log_bf, 700)))  # more would overflow
