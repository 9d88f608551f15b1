"""Verdicts on search models, from made-up likelihoods whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import funclearn as fl
from funclearn.claims import against_random, judge_models

RANDOM_NLL = 60


def fits(n=45, **models):
    """Each model is (parameters, mean gain in log likelihood over random choice, its SD)."""
    rng, tables = np.random.default_rng(1), []
    own = rng.normal(0, 0.5, n)
    for model, (k, gain, sd) in models.items():
        nll = RANDOM_NLL - gain - own - stats.zscore(rng.normal(size=n + 1))[:n] * sd
        scores = {"nll": nll, "random_nll": RANDOM_NLL, "r2": 1 - (nll + k) / RANDOM_NLL}
        tables.append(pd.DataFrame({"participant": range(n), "model": model, **scores}))
    return pd.concat(tables)


def test_a_model_that_is_reliably_worse_than_random_does_not_beat_it():
    found = against_random(fits(good=(1, 6, 2), level=(1, 1, 2), bad=(2, 0.5, 0.1)))
    assert found.beats_random.tolist() == [True, False, False]
    assert found.log_bf_random["bad"] > np.log(100)


@pytest.mark.parametrize(
    "a, b, verdict, reason",
    [
        ((2, 12, 1), (1, 6, 1), "a", ""),
        ((2, 6, 1), (1, 12, 1), "b", ""),
        ((1, 0.9, 0.01), (1, 0.8, 0.01), "undecided", "random choice"),
        ((2, 6.1, 0.1), (1, 6, 0.1), "undecided", "penalty"),
        ((1, 6.2, 3), (1, 6, 3), "undecided", "not strong"),
        ((1, 6, 0), (1, 6, 0), "undecided", "not strong"),
    ],
)
def test_a_verdict_needs_evidence(a, b, verdict, reason):
    table = fits(a=a, b=b)
    for order in ("ab", "ba"):
        found = judge_models(table, *order)
        assert found["verdict"] == verdict and reason in found["reason"]


def test_the_test_is_the_papers_whatever_the_order_of_the_rows():
    table = fits(a=(2, 8, 2), b=(1, 6, 2))
    exact = stats.ttest_rel(*(table.r2[table.model == model] for model in "ab"))
    found = judge_models(table.sample(frac=1, random_state=1), "a", "b")
    assert (found["t"], found["p"], found["n"]) == pytest.approx((*exact, 45))


def test_one_person_decides_nothing_and_an_absent_model_is_named():
    table = fits(1, a=(1, 30, 0), b=(1, 0, 0))
    assert judge_models(table, "a", "b")["verdict"] == "undecided"
    with pytest.raises(fl.Unsupported, match="both a and c"):
        judge_models(table, "a", "c")
