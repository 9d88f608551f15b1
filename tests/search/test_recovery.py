from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from groupBMC.groupBMC import GroupBMC
from scipy import stats

from funclearn import InputError, search


def draw(per_cell, horizon, tau=(0.005, 0.02)):
    rng = np.random.default_rng(1)
    return search.draw_agents(per_cell, [horizon], ["linear", "quadratic"], tau, (1, 5), rng)


@pytest.fixture(scope="module")
def recovered(simulator):
    return simulator.recover(draw(30, 22), seed=1)


def test_decided_agents_are_recovered_with_their_parameters(recovered):
    assert (np.diag(search.confusion_matrix(recovered, random=False)) > 0.6).all()
    assert search.confusion_matrix(recovered).idxmax(axis=1)["random"] == "random"
    assert search.confusion_matrix(recovered).sum(axis=1).to_numpy() == pytest.approx(np.ones(7))
    own = recovered[recovered.model == recovered.true_model]
    assert (own.tau / own.true_tau).median() == pytest.approx(1, abs=0.2)
    assert (own.beta / own.true_beta).median() == pytest.approx(1, abs=0.2)


def test_random_choosers_score_at_most_zero(recovered):
    assert (recovered[recovered.true_model == "random"].groupby("model").r2.mean() <= 0).all()


def test_inversion_is_bayes_rule_on_confusion():
    names = list(search.MODELS)
    wins = np.eye(6)
    wins[0, :2] = 0.75, 0.25
    table = pd.DataFrame(wins, pd.Index(names, name="true_model"), pd.Index(names, name="model"))
    table = table.stack().reset_index(name="best_without_random")
    assert search.confusion_matrix(table, random=False).to_numpy() == pytest.approx(wins)
    assert search.inversion_matrix(table, random=False)["GP-mean"].tolist() == pytest.approx(
        [0.2, 0.8, 0, 0, 0, 0]
    )


def test_agents_choose_by_the_softmax_that_is_fitted(task, functions):
    rng, truth = np.random.default_rng(0), functions["linear"]
    firsts = [
        search.simulate_agent("linear-UCB", task, truth, 1, tau=0.2, beta=2, rng=rng)[0]
        for _ in range(3000)
    ]
    weights = np.exp(2 * 0.25 * np.sqrt(1 + ((task.options - 3) ** 2).sum(axis=1)) / 0.2)
    assert stats.chisquare(np.bincount(firsts), 3000 * weights / weights.sum()).pvalue > 0.01


def test_agents_repeat_only_where_the_task_allows(task, cards, functions):
    settings = {"tau": 1e-9, "rng": np.random.default_rng(0)}
    once = search.simulate_agent("GP-mean", task, functions["linear"], 27, **settings)
    assert sorted(once) == list(range(27))
    bandit = search.Task(cards, (0, 40), repeats=True)
    assert len(search.simulate_agent("GP-mean", bandit, functions["linear"], 30, **settings)) == 30
    with pytest.raises(InputError, match="28 choices among 27"):
        search.simulate_agent("GP-mean", task, functions["linear"], 28, **settings)
    with pytest.raises(InputError, match="needs a beta"):
        search.simulate_agent("GP-UCB", task, functions["linear"], 2, **settings)


@pytest.mark.slow
def test_cores_and_a_cluster_recover_alike(simulator, monkeypatch):
    distributed = pytest.importorskip("distributed")
    agents = draw(16, 5)
    alone = simulator.recover(agents, seed=2)
    monkeypatch.setattr(search.recovery, "BATCH", 50)  # so that there are several jobs
    assert replace(simulator, workers=2).recover(agents, seed=2).equals(alone)
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = replace(simulator, workers=-1, scheduler=cluster.scheduler_address)
        assert remote.recover(agents, seed=2).equals(alone)


@pytest.mark.parametrize(("people", "models", "lead"), [(5, 2, 0.5), (12, 6, 1), (40, 4, 0.7)])
def test_protected_exceedance_agrees_with_groupbmc(people, models, lead):
    evidence = np.random.default_rng(people).normal(0, 2, (people, models))
    evidence[:, 0] += lead
    peer = GroupBMC(evidence.T, max_iter=10_000, tolerance=1e-13).get_result()
    ours = search.protected_exceedance(evidence)
    assert ours.frequency == pytest.approx(peer.frequency_mean, abs=1e-5)
    assert ours.protected == pytest.approx(peer.protected_exceedance_probability, abs=1e-5)


def test_exceedance_stays_exact_for_thousands_of_people():
    evidence = np.repeat([[0, -1e4], [-1e4, 0]], [2530, 2470], axis=0) - 1e6
    ours = search.protected_exceedance(evidence)
    assert ours.exceedance[0] == pytest.approx(stats.beta(2530.5, 2470.5).sf(0.5), abs=1e-6)
    assert search.protected_exceedance(np.zeros((5000, 6))).protected == pytest.approx(1 / 6)


@pytest.mark.lengthy
def test_agents_with_a_strategy_of_ones_own_can_play_on_other_cores(simulator):
    own = search.Model("linear", lambda trial: -trial.mean)
    agents = draw(2, 5).assign(model=own)
    here, away = (replace(simulator, workers=n).play(agents, seed=1) for n in (1, 2))
    pd.testing.assert_frame_equal(here, away)
