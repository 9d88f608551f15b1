import math

import numpy as np
import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError
from scipy import stats

import funclearn as fl
from funclearn import search
from funclearn.study.design import FUNCTIONS
from funclearn.study.searchers import TUNED

NAME = "05_recovery"
AGENTS = 100
SIX = list(search.MODELS)


@pytest.fixture(scope="module")
def recovered(study):
    """The notebook's agents again, with scores worked out here from their likelihoods."""
    cards, rng = study.options, np.random.default_rng(1)
    functions = pd.DataFrame({name: function(cards) for name, function in FUNCTIONS.items()})
    agents = search.draw_agents(AGENTS, [5, 22], list(functions), None, None, rng)
    agents = agents.assign(**TUNED.traits(agents.model, rng))
    fits = search.Simulator(cards, functions, (0, 40), workers=1).recover(agents, 1)
    guessing = fits.horizon.map(lambda horizon: math.log(math.perm(27, horizon)))
    return fits.assign(score=1 - (fits.nll + 1 + fits.model.str.endswith("UCB")) / guessing)


def games(study):
    for _, own in study.search_choices().sort_values("trial").groupby("participant"):
        yield own[["x1", "x2", "x3"]].to_numpy(), own.outcome.to_numpy()


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


@pytest.mark.parametrize(("suffix", "random"), [("", True), ("_without_random", False)])
def test_the_matrices_count_the_lowest_aic(run, recovered, suffix, random):
    scores = recovered.pivot_table("score", ["horizon", "true_model", "participant"], "model")
    scores = scores.assign(random=0.0) if random else scores.drop("random", level="true_model")
    wins = scores.ge(scores.max(axis=1) - 1e-8, axis=0)
    counts = wins.div(wins.sum(axis=1), axis=0).groupby(["horizon", "true_model"]).sum()
    table = run.table("recovery_models").set_index(["horizon", "true_model", "model"])
    expected = {"confusion": counts / AGENTS, "inversion": counts / counts.groupby("horizon").sum()}
    for kind, shares in expected.items():
        assert table[kind + suffix].dropna().to_dict() == pytest.approx(
            shares.stack().dropna().to_dict()
        )
    hits = run.table("recovery_hits").set_index("horizon")[
        "with_random" if random else "best_of_six"
    ]
    assert hits[22] == pytest.approx(np.mean([counts.loc[(22, m), m] / AGENTS for m in SIX]))
    assert 1 / 6 < hits[5] < hits[22]
    assert random or run.states(f"{hits[5]:.0%}", 5, f"{hits[22]:.0%}", 22)


def test_no_model_beats_guessing_on_agents_who_guess(run, recovered):
    table = run.table("recovery_random").set_index("Fitted model")
    expected = recovered.query("true_model == 'random'").groupby(["model", "horizon"]).score.mean()
    for (model, horizon), score in expected.items():
        assert table.loc[model, f"{horizon} cards"] == pytest.approx(score)
        assert score < 0


def test_parameters_are_recovered_better_from_more_cards(run, recovered):
    table = run.table("recovery_parameters").set_index(["Parameter", "Cards"])["Rank correlation"]
    for symbol, name in {"τ": "tau", "β": "beta"}.items():
        own = recovered.query("model == true_model and horizon == 22").dropna(subset=name)
        ranks = [stats.rankdata(g[[name, f"true_{name}"]], axis=0) for _, g in own.groupby("model")]
        assert table[symbol, 22] == pytest.approx(np.corrcoef(np.vstack(ranks).T)[0, 1])
        assert table[symbol, 5] < table[symbol, 22]


def test_each_universe_is_the_analysis_that_its_labels_name(run, study):
    learners = {
        "GP": search.GaussianProcess(length_scale=3, signal_sd=0.5, noise_sd=0.1),
        "linear": search.LinearLearner(noise_sd=0.1),
    }
    task = study.search_choices(), study.options
    direct = {
        ("hidden", "stated range", "0.025", "refitted"): fl.compare_search_models(*task, (0, 40)),
        ("all cards", "uncentred", "0.1", "fixed"): fl.compare_search_models(
            *task, (-20, 20), learners=learners, repeats=True
        ),
    }
    details = ["choice_set", "scaling", "noise", "hyperparameters"]
    multiverse = run.table("recovery_multiverse").groupby(details)
    winners = run.table("recovery_winners").groupby(details)
    assert len(multiverse) == 48
    for universe, comparison in direct.items():
        r2, saved = comparison.wide("r2"), multiverse.get_group(universe).set_index("model")
        assert saved.r2[SIX].tolist() == pytest.approx(r2.mean().tolist())
        assert saved.best["random"] == (r2.max(axis=1) < 0).sum()
        assert saved.best_without_random.sum() == pytest.approx(len(r2))
        named = winners.get_group(universe).iloc[0]
        assert (named.leader, named.r2) == (r2.mean().idxmax(), pytest.approx(r2.mean().max()))
        if named.verdict == named.leader:
            others = r2.drop(columns=named.leader).assign(random=0)
            assert (stats.ttest_rel(r2[[named.leader]], others).pvalue < 0.01).all()
        else:
            assert named.verdict == "undecided"


def test_scoring_over_all_cards_favours_uncertainty(run):
    counts = run.table("recovery_multiverse").groupby(["model", "choice_set"]).best.mean()
    assert counts["GP-uncertainty", "all cards"] > counts["GP-uncertainty", "hidden"]


def test_the_study_is_set_between_agents_who_follow_a_model_and_who_guess(run, study, recovered):
    table = run.table("recovery_study").query("Cards == 22").set_index("Who")
    fits = fl.compare_search_models(study.search_choices(), study.options, (0, 40)).fits
    agents = recovered.query("horizon == 22")
    for who, scores in {
        "The study": fits.query("choices == 22").groupby("participant").r2,
        "Simulated, choosing at random": agents.query("true_model == 'random'")
        .groupby("participant")
        .score,
    }.items():
        expected = [len(scores), scores.max().mean(), 100 * (scores.max() < 0).mean()]
        assert table.loc[who].iloc[1:4].tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_people_who_guess_in_one_condition_get_no_winner(run_notebook, swapped_folder):
    run = run_notebook(NAME, data=swapped_folder, recovery_agents=4, replays=5)
    assert set(run.table("recovery_winners").verdict) == {"no clear gain over chance"}
    assert run.states("none", 6)
    assert run.table("recovery_hits").horizon.tolist() == [22] and run.states("method", 22)
    assert not run.notices


def test_agents_replay_the_habits_of_a_study_that_they_made(run, study):
    table = run.table("recovery_habits").set_index(["habit", "trial"])
    third = [(y[2], math.dist(x[1], x[2]), 3 not in x[2]) for x, y in games(study)]
    habits = ["Outcome", "Distance from last card", "Share of corner cards"]
    assert [table.study[habit, 3] for habit in habits] == pytest.approx(np.mean(third, axis=0))
    assert table.study.between(table.low, table.high).mean() > 0.85
    assert table.study.between(table.low_random, table.high_random).mean() < 0.85
    assert not run.notices


@pytest.mark.slow
def test_agents_play_the_papers_functions_if_the_studys_are_unknown(run_notebook, tmp_path):
    study = fl.simulate_study(3, 60, {"sum": lambda x1, x2, x3: x1 + x2 + x3})
    people = study.participants.query("learning_type == 'active' and horizon == 5")[:3]
    tables = (t[t.participant.isin(people.participant)] for t in (study.learning, study.estimates))
    fl.Study(people, *tables, study.pairs[:0]).write(tmp_path / "study")
    with pytest.raises(CellExecutionError, match="predictive check needs"):
        run_notebook(NAME, data=str(tmp_path / "study"), out=tmp_path, recovery_agents=4)
    assert pd.read_csv(tmp_path / "tables" / "recovery_hits.csv").horizon.tolist() == [5]
    assert len(pd.read_csv(tmp_path / "tables" / "recovery_winners.csv")) == 48


@pytest.mark.slow
def test_the_things_to_try(run_notebook, small_study, small_folder):
    ranges = {"recovery_tau": [0.005, 0.25], "recovery_beta": [0.5, 20]}
    fewer = [('"0.005": 0.005, "0.1": 0.1, ', "")]  # the default run has every level of noise
    run = run_notebook(
        NAME, True, fewer, data=small_folder, recovery_agents=20, replays=5, **ranges
    )
    hits = run.table("recovery_hits").set_index("horizon").with_random
    assert list(hits.index) == [3, 10] and hits[3] < hits[10]

    r2 = run.table("recovery_multiverse").groupby(["model", "hyperparameters"]).r2.mean()
    assert r2["linear-UCB", "Matérn"] == pytest.approx(r2["linear-UCB", "refitted"])
    assert r2["GP-UCB", "Matérn"] != pytest.approx(r2["GP-UCB", "refitted"], abs=1e-4)

    changed = [(x[0] != x[1]).sum() for x, _ in games(small_study)]
    table = run.table("recovery_habits").set_index(["habit", "trial"])
    assert table.study["Features changed", 2] == pytest.approx(np.mean(changed))
