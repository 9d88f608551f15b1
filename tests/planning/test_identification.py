import numpy as np
import pandas as pd
import pytest
from scipy import stats

from funclearn import InputError, planning, search
from funclearn.planning.models import critical_t


def normal_pool(agents, rng, leads=(0.25,)):
    """Each kind of agent gives GP-UCB a normal lead over one rival, with this mean and SD 1."""
    index = pd.MultiIndex.from_product(
        [[5, 22], leads, range(agents // 2 // len(leads))], names=["cards", "truth", "agent"]
    ).droplevel("agent")
    rival = -rng.normal(index.get_level_values("truth"))
    return pd.DataFrame({"GP-UCB": 0.0, "rival": rival}, index)


def test_the_rates_match_the_noncentral_t_and_the_binomial():
    pool = normal_pool(30_000, np.random.default_rng(0))
    d, share = -pool.rival.mean() / pool.rival.std(), (pool.rival < 0).mean()
    rates = planning.paper_rates(pool, 120, 10, seed=1).rate
    wins = stats.nct.sf(critical_t(194, 10), 193, d * np.sqrt(194))
    assert rates.tolist() == pytest.approx([wins, stats.binom.sf(119, 194, share)], abs=0.025)
    assert planning.expected_results(pool)["best", "GP-UCB"] == pytest.approx(194 * share)
    with pytest.raises(InputError, match="each of"):
        planning.paper_rates(pool.query("cards > 5"), 120, 10, seed=1)


@pytest.mark.lengthy
def test_the_error_matches_the_spread_between_pools_with_fixed_proportions():
    rng = np.random.default_rng(1)
    pools = [normal_pool(1200, rng, leads=(-1, 1.8)) for _ in range(40)]
    runs = pd.DataFrame(planning.paper_rates(pool, 89, 10, seed=1).loc["wins"] for pool in pools)
    assert 0.2 < runs.rate.mean() < 0.8
    assert 1 / 1.4 < runs.error.mean() / runs.rate.std() < 1.4


@pytest.mark.lengthy
def test_agents_play_the_papers_horizons_with_models_of_ones_own():
    agents = pd.DataFrame({"model": ["own", "linear-uncertainty"] * 194, "tau": 0.005})
    own = {"own": search.Model("linear", search.STRATEGIES["mean"])}
    pool = planning.play_paper(agents, 1, own, workers=1)
    assert pool.groupby(["truth", "cards"]).size().tolist() == [97, 97] * 2
    best = pool.groupby("truth").mean().idxmax(axis=1)
    assert best.to_dict() == {"own": "linear-mean", "linear-uncertainty": "linear-uncertainty"}
    with pytest.raises(InputError, match="at least 194"):
        planning.play_paper(agents[:100], 1, own)
    with pytest.raises(InputError, match="Unknown model 'own'"):
        planning.play_paper(agents, 1, workers=1)
