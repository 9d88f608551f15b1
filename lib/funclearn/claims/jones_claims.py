"""Jones et al.'s claims. Without their data, we have the design and the printed numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from funclearn.bayes import jzs_log_bf
from funclearn.claims import verdicts
from funclearn.claims.verdicts import CONSISTENT, REPRODUCED, Check, Claim, Value, judge
from funclearn.datasets.published import JONES, WIDTH_IN_SES, Printed, Published
from funclearn.errors import InputError
from funclearn.numerals import bayes_factor, number
from funclearn.study import design

FACTOR = 3.0  # the conventional step from one grade of evidence to the next
PAPER_PRIORS = ["sd_100", "sd_10"]  # the two readings of N(0, 100)
TERMS = {"horizon": "horizon", "passive": "learning type", "quadratic": "function type"}


def jones_claims(published: Published, factor: float) -> Iterator[Claim]:
    ours = {key: (value, REPRODUCED) for key, value in _from_the_design().items()}
    ours |= {key: (value, CONSISTENT) for key, value in _from_other_numbers(published).items()}
    yield from verdicts.statement_claims(published.statements, JONES, ours)
    implied = implied_bayes_factors(published.effects, factor)
    for effect, bf in zip(published.effects.itertuples(), implied.itertuples(), strict=True):
        yield from _effect_claims(effect, bf, factor)
    for row in published.models.itertuples():
        for column, claim in {"r2": "mean R²", "best": "people described best"}.items():
            key, name = f"{row.model}/{column}", f"{row.model}: {claim}"
            yield Claim(key, "Search models", name, getattr(row, column), row.place)
    for test in published.tests.itertuples():
        yield from _test_claims(test)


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
    r2 = models.r2.astype(float)
    gp = r2.filter(like="GP-")
    return {
        "searchers": sorted(sizes),
        "gp_beats_linear": all(gp[model] > r2[model.replace("GP", "linear")] for model in gp.index),
        "best_model": ", ".join(r2.index[r2 == r2.max()]),
    }


def _effect_claims(effect: Any, bf: Any, factor: float) -> Iterator[Claim]:
    key = f"{effect.analysis}/{effect.term}"
    sign = "positive" if float(effect.estimate) > 0 else "negative"
    check = Check()
    if effect.described not in ("none", sign):
        told = f"{effect.described}, by the text and coding"
        check = Check(told, verdicts.DIFFERS, "the same sign")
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
        claim = f"{name}: {label}"
        yield Claim(f"{key}/{column}", "Paired tests", claim, printed, test.place, check)


def normal_prior_bf(estimate: Any, se: Any, sd: float) -> Any:
    """BF = Normal(estimate | 0, se² + sd²) / Normal(estimate | 0, se²)."""
    shrinkage = sd**2 / (sd**2 + se**2)
    return np.sqrt(1 - shrinkage) * np.exp(shrinkage * (estimate / se) ** 2 / 2)


def flat_prior_bf(estimate: Any, se: Any) -> Any:
    """BF = √(2π)·se·exp(z²/2), for an improper prior of density 1. It depends on the units."""
    return np.sqrt(2 * np.pi) * se * largest_bf(estimate, se)


def largest_bf(estimate: Any, se: Any) -> Any:
    """BF = exp(z²/2), with all of the prior on the estimate. No proper prior gives more."""
    return np.exp((estimate / se) ** 2 / 2)


READINGS: dict[str, Callable[[Any, Any], Any]] = {
    "sd_100": partial(normal_prior_bf, sd=100),
    "sd_10": partial(normal_prior_bf, sd=10),
    "flat": flat_prior_bf,
    "ceiling": largest_bf,
}


def implied_bayes_factors(effects: pd.DataFrame, factor: float = FACTOR) -> pd.DataFrame:
    """The Bayes factor that each printed estimate and its interval imply, and a verdict.

    With se the interval's width over 3.92, a normal prior of SD s gives

        BF ≈ Normal(estimate | 0, se² + s²) / Normal(estimate | 0, se²).

    Under the paper's prior, with s read as 100 or as 10, the verdict is:

        consistent      the digits as printed come within `factor` of the printed Bayes factor
        open question   no rounding does
        needs data      only some rounding does

    Parameters
    ----------
    effects : DataFrame
        Some or all of `Published.effects`.
    factor : float
        The tolerance, which is 1 or more.

    Returns
    -------
    DataFrame
        A row per effect. Each of the readings `sd_100`, `sd_10`, `flat` and `ceiling` has three
        columns: from the digits as printed, and the least and most (`_low`, `_high`) over all
        numbers that round to them.
    """
    if not (isinstance(factor, Real) and 1 <= factor < np.inf):
        raise InputError(f"The tolerance is a factor of 1 or more, not {factor!r}.")
    return pd.DataFrame([_implied(effect, factor) for effect in effects.itertuples()])


def _implied(effect: Any, factor: float) -> dict[str, Any]:
    estimate, low, high = map(Printed.parse, (effect.estimate, effect.hdi_low, effect.hdi_high))
    se = (high.value - low.value) / WIDTH_IN_SES
    # A Bayes factor grows with |estimate|, but can be least at an se between the extremes.
    ses = np.linspace(high.low - low.high, high.high - low.low, 201) / WIDTH_IN_SES
    estimates = [estimate.low, estimate.high, np.clip(0, estimate.low, estimate.high)]
    rounded = np.array(list(product(estimates, ses))).T
    title = effect.analysis[0].upper() + effect.analysis[1:]
    title += f", {TERMS[effect.term]}" if effect.term in TERMS else ""
    row = {"effect": title, "printed": effect.bf}
    for name, bf in READINGS.items():
        possible = bf(*rounded)
        row[name] = bf(estimate.value, se)
        row |= {f"{name}_low": possible.min(), f"{name}_high": possible.max()}

    printed = Printed.parse(effect.bf)

    def reaches(prior: str, ends: tuple[str, str]) -> bool:
        return printed.overlaps(row[prior + ends[0]] / factor, row[prior + ends[1]] * factor)

    agreeing = [prior for prior in PAPER_PRIORS if reaches(prior, ("", ""))]
    possible = any(reaches(prior, ("_low", "_high")) for prior in PAPER_PRIORS)
    return row | {
        "decisive": all(row[prior] > 100 for prior in READINGS),
        "agrees_under": " and ".join(p.replace("sd_", "SD ") for p in agreeing),
        "near_flat": reaches("flat", ("", "")),
        "above_ceiling": printed.low > row["ceiling_high"],
        "verdict": CONSISTENT if agreeing else verdicts.NEEDS_DATA if possible else verdicts.OPEN,
    }
