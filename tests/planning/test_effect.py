from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import funclearn as fl
from funclearn import planning
from funclearn.bayes import exact_log_bf, summarise
from funclearn.planning.rates import binomial_error

SCENARIO = planning.Scenario(effect=0.09, person_sd=0.24, trial_sd=0.89, trials=8)
PRIOR = {"narrow": fl.Prior(coefficient_sd=1)}


@pytest.mark.lengthy
def test_the_rates_match_the_normal_closed_form():
    people, studies = 1000, 300
    evidence = planning.simulate_evidence(SCENARIO, [people], PRIOR, studies, seed=1, workers=1)
    rates = planning.evidence_rates(evidence, 10).set_index(["truth", "outcome"])
    # With the variance known, BF = √(1 − k)·exp(k·z²/2), and z is normal.
    se = 2 * np.sqrt((0.24**2 + 0.89**2 / 8) / people)
    k = 1 / (1 + se**2)

    def beyond(bf, centre):
        z = np.sqrt(2 * np.log(bf / np.sqrt(1 - k)) / k)
        return norm.sf(z, centre) + norm.cdf(-z, centre)

    expected = {
        ("effect", "strong"): beyond(10, 0.09 / se),
        ("effect", "misleading"): 1 - beyond(0.1, 0.09 / se),
        ("no effect", "strong"): 1 - beyond(0.1, 0),
        ("no effect", "misleading"): beyond(10, 0),
    }
    for cell, rate in expected.items():
        assert rates.rate[cell] == pytest.approx(rate, abs=3 * rates.error[cell])
    assert rates.rate.groupby("truth").sum().tolist() == pytest.approx([1, 1])


def test_a_drawn_study_has_the_evidence_of_its_trials():
    """Lay the drawn means and sum of squares out as trials, and analyse those."""
    people, trials = 30, SCENARIO.trials
    drawn = SCENARIO.draw(people, np.random.default_rng(3))
    rng, passive = np.random.default_rng(3), np.arange(people) % 2
    means = rng.normal(0.09 * passive, np.sqrt(0.24**2 + 0.89**2 / trials))
    within = 0.89**2 * rng.chisquare(people * (trials - 1))
    noise = rng.normal(size=(people, trials))
    noise -= noise.mean(axis=1, keepdims=True)
    y = means[:, None] + noise * np.sqrt(within / (noise**2).sum())
    person = np.arange(people).repeat(trials)
    table = pd.DataFrame({"y": y.ravel(), "person": person, "passive": passive[person]})
    whole = summarise("y ~ passive + (1 | person)", table)
    assert exact_log_bf(drawn, "passive") == pytest.approx(exact_log_bf(whole, "passive"), abs=1e-4)


def test_priors_that_share_a_null_model_keep_their_own_bayes_factors():
    replication = fl.Prior(coefficient_sd={"passive": 0.03}, coefficient_mean={"passive": 0.09})
    priors = {"replication": replication, "scaled": fl.Prior(), "wide": fl.Prior(100, 100, 100)}
    evidence = planning.simulate_evidence(SCENARIO, [50], priors, 1, seed=1, workers=1)
    study = SCENARIO.draw(50, np.random.default_rng([1, 0, 50]))
    expected = [exact_log_bf(study, "passive", prior) for prior in priors.values()]
    assert evidence.query("truth == 'effect'").log_bf.tolist() == pytest.approx(expected)


def test_a_size_keeps_its_studies_when_others_are_added():
    one, two = (
        planning.simulate_evidence(SCENARIO, sizes, PRIOR, 2, seed=1, workers=1)
        for sizes in (40, [40, 20])
    )
    assert one.log_bf.tolist() == two.log_bf[two.people == 40].tolist()


def test_the_binomial_error_is_never_zero():
    assert binomial_error(0.3, 10_000) == pytest.approx(np.sqrt(0.21 / 10_000), rel=1e-3)
    assert binomial_error(0.0, 200) == pytest.approx(binomial_error(1.0, 200))
    assert binomial_error(0.0, 200) > 1 / 200


def test_a_lucky_small_size_is_not_recommended():
    rates = pd.DataFrame({"people": [10, 20, 30, 40], "rate": [0.81, 0.7, 0.8, 0.9]})
    assert planning.smallest_sufficient(rates, 0.8) == 30
    assert np.isnan(planning.smallest_sufficient(rates, 0.95))
    with pytest.raises(fl.InputError, match="target rate"):
        planning.smallest_sufficient(rates, 80)


@pytest.mark.parametrize(
    "bad",
    [{"effect": 0}, {"effect": None}, {"person_sd": -1}, {"trial_sd": 0}, {"trials": 2.5}],
)
def test_a_bad_scenario_is_refused(bad):
    with pytest.raises(fl.InputError):
        replace(SCENARIO, **bad)


@pytest.mark.parametrize(("sizes", "studies"), [([], 5), ([3], 5), ([20.5], 5), ([20], 0)])
def test_a_bad_grid_is_refused(sizes, studies):
    with pytest.raises(fl.InputError, match="must be a whole number"):
        planning.simulate_evidence(SCENARIO, sizes, PRIOR, studies, seed=1)
