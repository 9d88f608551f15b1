"""Simulation-based calibration of Bayes factors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from funclearn.bayes.exact import exact_log_bf
from funclearn.bayes.prior import Prior
from funclearn.bayes.statistics import summarise_people
from funclearn.errors import InputError
from funclearn.inputs import match_rows
from funclearn.parallel import progress

BINS = 5
ALPHA = 0.001  # how often a correct Bayes factor may fail, over all bins


def draw_bayes_factors(
    data_sets: int, people: int, trials: int, scale: float, seed: int
) -> pd.DataFrame:
    """Toss a coin for an effect, draw parameters from the prior and data from them, and test.

    The model is `y ~ x + (1 | person)` with two equal groups, and every prior has this `scale`.
    """
    if not all(isinstance(n, int) for n in (data_sets, people, trials)):
        raise InputError("The numbers of data sets, people and trials must be whole.")
    if data_sets < 200 or people < 4 or trials < 2:
        raise InputError("Calibration needs at least 200 data sets, 4 people and 2 trials.")
    prior, x = Prior(scale, scale, scale), np.arange(people) % 2
    rng, rows = np.random.default_rng(seed), []
    for _ in progress(range(data_sets), "Calibrating"):
        has_effect = rng.random() < 0.5
        intercept, effect = rng.normal(0, scale, 2)
        sigma, sd = scale * np.abs(rng.standard_cauchy(2))
        means = rng.normal(intercept + has_effect * effect * x, np.sqrt(sd**2 + sigma**2 / trials))
        within = sigma**2 * rng.chisquare(people * (trials - 1))
        statistics = summarise_people({"x": x}, means, trials, within)
        rows.append((has_effect, exact_log_bf(statistics, "x", prior)))
    return pd.DataFrame(rows, columns=["has_effect", "log_bf"])


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each bin has its mean probability, its share with an effect and the range of chance."""

    bins: pd.DataFrame
    brier: float  # mean squared error of the probabilities; a coin scores 0.25
    calibrated: bool
    informative: bool

    @property
    def passed(self) -> bool:
        return self.calibrated and self.informative


def check_calibration(has_effect: pd.Series, log_bf: pd.Series | float) -> Calibration:
    """Of the data sets given probability p = BF / (1 + BF), a share p must really have an effect.

    A Bayes factor that is always 1 meets that condition, so it must also beat a coin.
    """
    from scipy.stats import binom, norm

    has_effect, log_bf = match_rows({"has_effect": has_effect, "log_bf": log_bf})
    sets = pd.DataFrame({"share": has_effect.astype(float), "probability": expit(log_bf)})
    groups = sets.groupby(np.minimum(sets.probability * BINS // 1, BINS - 1).rename("bin"))
    bins = groups.mean().assign(data_sets=groups.size())
    low, high = binom.interval(1 - ALPHA / BINS, bins.data_sets, bins.probability)
    bins = bins.assign(low=low / bins.data_sets, high=high / bins.data_sets)
    errors = (sets.probability - sets.share) ** 2
    return Calibration(
        bins=bins.reset_index(drop=True),
        brier=float(errors.mean()),
        calibrated=bool(bins.share.between(bins.low, bins.high).all()),
        informative=bool(errors.mean() + norm.isf(ALPHA) * errors.sem() < 0.25),
    )
