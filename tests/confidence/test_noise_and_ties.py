"""Noise is no relation however many ties it has, and a relation is not lost to its ties."""

import numpy as np
import pytest
from scipy.stats import binomtest

from funclearn import judge_relation

NOISE = {
    "counts": lambda rng, n: rng.poisson(0.4, n),
    "rare counts": lambda rng, n: rng.poisson(0.1, n),
    "nearly tied counts": lambda rng, n: rng.poisson(0.4, n) + rng.normal(0, 0.01, n),
    "yes or no": lambda rng, n: rng.random(n) < rng.uniform(0.25, 0.4),
    "mostly zero": lambda rng, n: (rng.random(n) < 0.35) * rng.exponential(size=n),
    "mostly the middle rating": lambda rng, n: rng.choice(5, n, p=[0.05, 0.1, 0.7, 0.1, 0.05]),
}
# Of u from 0 to 1, with a bend at k.
RELATIONS = {
    "floor": lambda u, k: np.maximum(u - k, 0),
    "ceiling": lambda u, k: np.minimum(u, 1 - k),
    "step": lambda u, k: 1.0 * (u > k),
    "stairs": lambda u, k: np.floor(u**3 * 3 / k),
    "rounded decay": lambda u, k: np.round(k * 20 / (1 + 100 * u)),
}


def passes(cues, samples):
    return sum(judge_relation(cues, y).curve is not None for y in samples)


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(
    "cues", [np.arange(1, 101), np.arange(100) % 4], ids=["100 cues", "4 cues"]
)
def test_tied_noise_is_no_relation(noise, cues):
    assert passes(cues, (NOISE[noise](np.random.default_rng(k), 100) for k in range(15))) == 0


@pytest.mark.lengthy
def test_a_thousand_counts_are_no_relation():
    counts = (np.random.default_rng(seed).poisson(0.4, 1000) for seed in range(60))
    assert passes(np.arange(1, 1001), counts) == 0


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("jitter", [0, 0.001])
@pytest.mark.parametrize("bend", [0.5, 0.6, 0.65, 0.7, 0.75, 0.85])
def test_a_relation_with_ties_is_found_and_followed(relation, jitter, bend):
    u = np.linspace(0.01, 1, 100)
    y = RELATIONS[relation](u, bend) + np.random.default_rng(1).normal(0, jitter, 100)
    for sign in (1, -1):
        missed = sign * y - judge_relation(u, sign * y).predict(u)
        # A curve that kept to the ties and the last pair alone would miss more than a mean does.
        assert np.mean(missed**2) < 0.5 * y.var()


@pytest.mark.parametrize("zeros", [10, 30, 300])
def test_repeating_one_pair_does_not_hide_a_line(zeros):
    x = np.r_[np.zeros(zeros), 1:11]
    judgement = judge_relation(x, 2 * x)
    assert judgement.curve == 1
    assert judgement.predict([0, 20]) == pytest.approx([0, 40], abs=1e-9)


@pytest.mark.parametrize("at", [0, 4, 9])
def test_one_odd_criterion_is_no_relation(at):
    assert "all criteria but one" in judge_relation(np.arange(10), np.arange(10) == at).reason


def test_outliers_do_not_hide_a_line():
    x, rng = np.arange(1, 41), np.random.default_rng(1)
    for _ in range(10):
        y = x + rng.normal(0, 2, 40)
        y[rng.choice(40, 8, replace=False)] += rng.choice([-60, 60], 8)
        assert judge_relation(x, y).fits[1].coefficients[0] == pytest.approx(1, abs=0.15)


def test_heavy_tailed_noise_does_not_pass():
    assert passes(np.arange(100), np.random.default_rng(1).standard_cauchy((50, 100))) <= 1


@pytest.mark.lengthy
@pytest.mark.parametrize(("n", "rate"), [(3, 1), (4, 0.25), (6, 0.12), (10, 0.004)])
def test_gaussian_noise_passes_as_often_as_in_another_implementation(n, rate):
    noise = np.random.default_rng([2, n]).normal(size=(400, n))
    low, high = binomtest(passes(np.arange(1, n + 1), noise), 400).proportion_ci()
    assert low <= rate <= high
