import numpy as np
import pandas as pd
import pytest

import funclearn as fl
from funclearn import planning
from funclearn.bayes import paired_test
from funclearn.planning.models import paired_power


def normal_pool(ds, agents, rng):
    """A pool in which GP-UCB leads each rival by a normal amount with mean d and SD 1."""
    rivals = {f"rival {i}": -rng.normal(d, 1, agents) for i, d in enumerate(ds)}
    return pd.DataFrame({"GP-UCB": 0.0, **rivals}, pd.Index([5] * agents, name="cards"))


def rates(pool, people):
    table = planning.comparison_rates(pool, [people], 10, seed=1)
    return table.set_index(["rival", "outcome"])


def test_the_power_matches_simulated_paired_tests():
    tests = [paired_test(x, 0 * x) for x in np.random.default_rng(1).normal(0.46, 1, (1000, 40))]
    strong = np.mean([test.log_bf >= np.log(10) and test.t > 0 for test in tests])
    assert paired_power(0.46, 40, 10) == pytest.approx(strong, abs=0.05)


@pytest.mark.parametrize(("d", "threshold", "target"), [(0.46, 10, 0.8), (1, 3, 0.2), (9, 3, 0.5)])
def test_the_people_needed_are_the_fewest(d, threshold, target):
    n = planning.people_needed(d, threshold, target)
    enough = [paired_power(d, people, threshold) >= target for people in range(4, n + 1)]
    assert enough == [False] * (n - 4) + [True]


def test_resampled_rates_match_the_noncentral_t():
    table = rates(normal_pool([0.5, 0.7, -0.4], 20_000, np.random.default_rng(1)), 30).rate
    power = [paired_power(d, 30, 10) for d in (0.5, 0.7, 0.4)]
    cells = [("rival 0", "wins"), ("rival 1", "wins"), ("rival 2", "loses")]
    assert table[cells].tolist() == pytest.approx(power, abs=0.04)
    assert table["all five", "wins"] == 0
    assert table["all five", "loses"] == table["rival 2", "loses"]


def test_the_error_matches_the_spread_between_pools():
    rng = np.random.default_rng(2)
    runs = pd.DataFrame(
        rates(normal_pool([0.6], 300, rng), 25).loc["rival 0", "wins"] for _ in range(40)
    )
    assert 1 / 1.4 < runs.error.mean() / runs.rate.std() < 1.4


def test_identical_fits_decide_nothing():
    pool = pd.DataFrame({"GP-UCB": 0.1, "twin": 0.1}, pd.Index([5] * 50, name="cards"))
    assert (rates(pool, 10).rate == 0).all()


def test_agents_are_fitted_best_by_their_own_model_and_short_games_are_prefixes():
    mix = {"GP-UCB": 1, "linear-mean": 1, "GP-uncertainty": 1}
    settings = {"tau": 0.02, "beta": 5, "spread": 0, "seed": 1, "workers": 1}
    pool = planning.simulate_pool(mix, 60, [4, 12], **settings)
    best = pool.loc[12].groupby("truth").mean().idxmax(axis=1)
    assert best.to_dict() == {model: model for model in mix}
    short = planning.simulate_pool(mix, 60, [4], **settings)
    pd.testing.assert_frame_equal(short.loc[4], pool.loc[4])


@pytest.mark.parametrize(
    "bad", [{"agents": 5}, {"horizons": [1]}, {"horizons": [28]}, {"tau": 0}, {"spread": -1}]
)
def test_bad_settings_are_refused(bad):
    settings = {"agents": 50, "horizons": [5], "tau": 0.1, "beta": 2, "spread": 0.5, "seed": 1}
    with pytest.raises(fl.InputError):
        planning.simulate_pool({"GP-UCB": 1}, **settings | bad)
