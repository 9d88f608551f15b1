"""Jones et al.'s claims. Without their data, we have the design and the printed numbers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import stdtr

from funclearn.bayes import jzs_log_bf
from funclearn.claims.intervals import implied_bayes_factors
from funclearn.claims.verdicts import (
    CONSISTENT,
    DIFFERS,
    REPRODUCED,
    Check,
    Claim,
    Value,
    judge,
    statement_claims,
)
from funclearn.datasets.published import JONES, Printed, Published
from funclearn.numerals import bayes_factor, number
from funclearn.study import design


def jones_claims(published: Published, factor: float) -> Iterator[Claim]:
    ours = {key: (value, REPRODUCED) for key, value in _from_the_design().items()}
    ours |= {key: (value, CONSISTENT) for key, value in _from_other_numbers(published).items()}
    yield from statement_claims(published.statements[published.statements.paper == JONES], ours)
    implied = implied_bayes_factors(published.effects, factor)
    for effect, bf in zip(published.effects.itertuples(), implied.itertuples(), strict=True):
        yield from _effect_claims(effect, bf, factor)
    for row in published.models.itertuples():
        for column, claim in {"r2": "mean R²", "best": "people described best"}.items():
            key, name = f"{row.model}/{column}", f"{row.model}: {claim}"
            yield Claim(key, "Search models", name, getattr(row, column), row.place)
    for test in published.tests.itertuples():
        yield from _test_claims(test)


def _models_summary(r2: dict[str, float]) -> dict[str, Value]:
    """What the paper concludes from the six models' mean R²."""
    strategies = [model.removeprefix("GP-") for model in r2 if model.startswith("GP-")]
    return {
        "gp_beats_linear": all(r2[f"GP-{s}"] > r2[f"linear-{s}"] for s in strategies),
        "best_model": ", ".join(model for model in r2 if r2[model] == max(r2.values())),
    }


def _from_the_design() -> dict[str, Value]:
    seen = {name: f(design.LEARNING_CARDS).astype(int) for name, f in design.FUNCTIONS.items()}
    corners = [sorted(f(design.EXTRAPOLATION_CARDS)) for f in design.FUNCTIONS.values()]
    estimates = max(sum(design.trial_counts(horizon).values()) for horizon in design.HORIZONS)
    cents = estimates * design.estimate_cents(0) + len(design.PAIRS) * design.PAIR_CENTS
    return {
        "cards": [len(design.LEARNING_CARDS)],
        **{f"{name}_range": [int(y.min()), int(y.max())] for name, y in seen.items()},
        "extrapolation_range": [int(np.min(corners)), int(np.max(corners))],
        "same_extrapolation": corners[0] == corners[1],
        "estimates": [estimates],
        "largest_bonus": [float(cents) / 100],
        "largest_horizon": [max(design.HORIZONS)],
    }


def _from_other_numbers(published: Published) -> dict[str, Value]:
    models = published.models.set_index("model")
    # Both the best-fit counts and the tests' degrees of freedom give the number of people.
    sizes = {int(df) + 1 for df in published.tests.query("subset == 'all'").df}
    sizes.add(int(models.best.astype(int).sum()))
    return {"searchers": sorted(sizes), **_models_summary(models.r2.astype(float).to_dict())}


def _effect_claims(effect: Any, bf: Any, factor: float) -> Iterator[Claim]:
    key = f"{effect.analysis}/{effect.term}"
    sign = "positive" if float(effect.estimate) > 0 else "negative"
    check = Check()
    if effect.described not in ("none", sign):
        check = Check(f"{effect.described}, by the text and coding", DIFFERS, "the same sign")
    per = f" per {effect.horizon_scale}" if effect.term == "horizon" else ""
    interval = f"{effect.estimate} [{effect.hdi_low}, {effect.hdi_high}]"
    scale = effect.outcome_scale + per
    yield Claim(key, "Effects", f"{bf.effect}: effect", interval, effect.place, check, scale)

    ours = f"{bayes_factor(np.log(bf.sd_100))} (SD 100), {bayes_factor(np.log(bf.sd_10))} (SD 10)"
    check = Check(ours, bf.verdict, f"a factor of {factor:g}, under either reading of the prior")
    name = f"{bf.effect}: Bayes factor"
    yield Claim(f"{key}/bf", "Bayes factors", name, effect.bf, effect.place, check)


def _test_claims(test: Any) -> Iterator[Claim]:
    """d = t/√n, p and the JZS Bayes factor, each over the values of t that print alike."""
    key = f"{test.first}/{test.second}/{test.subset}"
    name = f"{test.first} against {test.second}" + " (linear function)" * (test.subset != "all")
    t, df = Printed.parse(test.t), int(test.df)
    yield Claim(f"{key}/t", "Paired tests", f"{name}: t", f"t({df}) = {test.t}", test.place)
    ts = np.array([t.value, t.low, t.high])
    log_bfs = [jzs_log_bf(each, df + 1) for each in ts]
    derived: dict[str, tuple[str, Any, Callable[[float], str]]] = {
        "d": ("d", ts / np.sqrt(df + 1), lambda d: number(d, 3)),
        "p": ("p", 2 * stdtr(df, -abs(ts)), "{:.0e}".format),
        "bf": ("Bayes factor", np.exp(log_bfs), lambda bf: bayes_factor(np.log(bf))),
    }
    for column, (label, values, write) in derived.items():
        printed = getattr(test, column)
        agrees = Printed.parse(printed).overlaps(values.min(), values.max())
        check = judge(write(values[0]), agrees, CONSISTENT, "the rounding of both numbers")
        yield Claim(
            f"{key}/{column}", "Paired tests", f"{name}: {label}", printed, test.place, check
        )
