"""The Bayes factor that a printed estimate and its interval imply."""

from collections.abc import Callable
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from funclearn.claims.verdicts import CONSISTENT, NEEDS_DATA, OPEN
from funclearn.datasets.published import WIDTH_IN_SES, Printed
from funclearn.errors import InputError

FACTOR = 3.0  # the conventional step from one grade of evidence to the next
PAPER_PRIORS = ["sd_100", "sd_10"]  # the two readings of N(0, 100)
TERMS = {"horizon": "horizon", "passive": "learning type", "quadratic": "function type"}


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


def effect_name(analysis: str, term: str) -> str:
    name = analysis[0].upper() + analysis[1:]
    return f"{name}, {TERMS[term]}" if term in TERMS else name


def implied_bayes_factors(effects: pd.DataFrame, factor: float = FACTOR) -> pd.DataFrame:
    """A row per printed effect: its Bayes factor under each reading, and a verdict.

    Each reading has three columns: from the digits as printed, and the least and most (`_low`,
    `_high`) over all numbers that round to them. Under the paper's prior, read either way:

        consistent      the digits as printed come within `factor` of the printed Bayes factor
        open question   no rounding does
        needs data      only some rounding does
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
    row = {"effect": effect_name(effect.analysis, effect.term), "printed": effect.bf}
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
        "verdict": CONSISTENT if agreeing else NEEDS_DATA if possible else OPEN,
    }
