"""Fresh runs on the public data, against softmax fits written here with SciPy alone."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from funclearn import search

NAME = "07_real_searchers"
SIX = [f"{a}-{b}" for a in ("GP", "linear") for b in ("UCB", "mean", "uncertainty")]
MIDDLES = (np.arange(27) + 0.5) / 27
TILES = np.argwhere(np.ones((8, 8)))


def held_out_r2(terms, chosen, lowest_tau):
    """`terms` is (round, choice, option, term), and `chosen` is (round, choice)."""
    picked = np.take_along_axis(terms, chosen[..., None, None], axis=2)[:, :, 0]

    def nll(logs, rounds):
        weights = np.exp(np.append(0, logs[1:]) - logs[0])  # 1/τ and β/τ
        return (special.logsumexp(terms[rounds] @ weights, axis=2) - picked[rounds] @ weights).sum()

    bounds, total = [(np.log(lowest_tau), 5), (-5, 5)][: terms.shape[-1]], 0
    for test in np.eye(len(terms), dtype=bool):
        fit = optimize.minimize(nll, np.full(len(bounds), -1), (~test,), bounds=bounds, tol=1e-12)
        total += nll(fit.x, test)
    return 1 - total / (chosen.size * np.log(terms.shape[2]))


def sweep_scores(open_data, either_way=False):
    raw = pd.read_csv(open_data / "dynamic-function" / "function_020samples.csv")
    x = raw.sort_values(["name", "seaName", "sample_num"]).x.to_numpy().reshape(89, 9, 8)
    chosen = np.minimum(x * 27, 26).astype(int)
    steps = MIDDLES - MIDDLES[chosen[..., :-1, None]]
    miss = np.empty((89, 9, 8, 27))
    miss[:, :, 0], miss[:, :, 1:] = MIDDLES - 1 / 16, (abs(steps) if either_way else steps) - 1 / 8
    people = zip(-abs(miss)[..., None], chosen, strict=True)
    return np.array([held_out_r2(terms, own, np.exp(-7)) for terms, own in people])


def grid_score(open_data, rule):
    """The mean over the 20 people whom `grid_people=20` takes."""
    raw = pd.read_csv(open_data / "kwg" / "kwgdata.csv").sort_values(["id", "round", "trial"])
    played = raw[["x", "y", "z"]].to_numpy().reshape(160, 8, 26, 3)
    return np.mean([own_score(games, rule) for games in played[np.arange(20) * 159 // 19]])


def own_score(games, rule):
    """`games` is (round, trial, x y outcome), and a round's first trial is not scored."""
    terms = [[rule(game[:n, :2], game[:n, 2]) for n in range(1, len(game))] for game in games]
    chosen = (games[:, 1:, :2] @ [8, 1]).astype(int)
    return held_out_r2(np.moveaxis(terms, 2, 3), chosen, np.exp(-5))


def jones(seen, rewards):
    learner = search.GaussianProcess(noise_sd=search.FITTED_NOISE)
    beliefs = search.predict(learner, search.Task(TILES, (0, 100), repeats=True), seen, rewards)
    return [beliefs.mean / 100, beliefs.sd / 100]


def nearness(seen, rewards):
    return [-np.hypot(*(TILES - seen[-1]).T)]


def last_and_best(seen, rewards):
    return [-np.log(1 + abs(TILES - seen[i]).sum(axis=1)) for i in (-1, rewards.argmax())]


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_sweep_is_scored_on_held_out_functions(run, open_data):
    table, expected = (
        run.table("real_searchers_learning").set_index("model"),
        sweep_scores(open_data),
    )
    assert table.loc["sweep", ["r2", "r2_se", "r2_median"]].tolist() == pytest.approx(
        [expected.mean(), stats.sem(expected), np.median(expected)], abs=1e-4
    )
    assert table.best.sum() == pytest.approx(89)
    assert table.r2[SIX].max() < table.r2_median["sweep"] < table.r2["sweep"] / 2
    readings = run.table("real_searchers_bins")
    assert (readings.sweep > readings[SIX].max(axis=1)).all() and len(readings) == 2 * 6
    assert (readings["sweep + gap"] > readings["sweep + uncertainty"]).all()
    lead = readings.sweep - readings[SIX].max(axis=1)
    assert run.states("lead", f"{lead.min():.2f}", f"{lead.max():.2f}")


def test_plain_distance_adds_more_to_the_sweep_than_the_gps_uncertainty(run):
    r2 = run.table("real_searchers_learning").set_index("model").r2
    added = run.table("real_searchers_uncertainty").set_index(["model", "minus"]).difference
    for (first, second), difference in added.items():
        assert difference == pytest.approx(r2[first] - r2[second])
    assert 0 < added["sweep + uncertainty", "sweep"] < added["sweep + gap", "sweep"]


def test_the_authors_score_is_reproduced_only_with_their_clip(run, open_data):
    published = 1 - pd.read_csv(open_data / "kwg" / "rbfucb.csv")["X.2"].mean() / (25 * np.log(64))
    table = run.table("real_searchers_clip").set_index("age_group")
    assert table.published["everyone"] == pytest.approx(published)
    assert table.clipped.tolist() == pytest.approx(table.published.tolist(), abs=0.001)
    assert (table.capped < table.clipped).all()


def test_the_sentences_say_which_score_is_which(run):
    assert run.states("sweep", "median", "after seeing") and run.states("tile", "after seeing")
    r2 = run.table("real_searchers_grid").set_index("model").r2
    named = {"Jones": "Jones GP-UCB", "Schulz": "Schulz GP-UCB", "last": "last and best"}
    assert run.states(*(v for word, m in named.items() for v in (word, f"{r2[m]:.2f}")))
    assert not run.notices


def test_the_conclusions_on_the_grid(run):
    rivals = run.table("real_searchers_rivals").set_index(["model", "minus"])
    assert rivals.high["Jones GP-UCB", "nearness"] < 0 < rivals.low["Schulz GP-UCB", "nearness"]
    tied = rivals.loc["Schulz GP-UCB", "last and best"]
    assert tied.low < 0 < tied.high

    # Schulz et al. report that children generalise less, explore more and are no more random.
    ages = run.table("real_searchers_ages").set_index("parameter")
    assert (ages.child_higher["λ"] < 0.5).all() and (ages.child_higher["β"] > 0.5).all()
    assert (ages.p[["λ", "β"]] < 0.001).all() and (ages.p["τ"] > 0.05).all()
    assert all(run.states("same verdict", parameter) for parameter in "λβτ")


def test_fresh_scores_are_those_of_held_out_rounds(run, open_data):
    r2 = run.table("real_searchers_fresh_fits").set_index(["model", "participant"]).r2
    raw = pd.read_csv(open_data / "wu2020/choices.csv").query("task == 'spatial' and round < 10")
    rules = {"last and best": last_and_best, "nearness": nearness, "Jones GP-UCB": jones}
    for person, (name, rule) in product(raw.participant.unique()[:2], rules.items()):
        games = raw[raw.participant == person][["x", "y", "outcome"]].to_numpy().reshape(9, 20, 3)
        assert r2[name, person] == pytest.approx(own_score(games, rule), abs=1e-5)


def test_the_conclusions_on_fresh_data(run):
    assert run.table("real_searchers_fresh_fits").participant.nunique() == 129
    rivals = run.table("real_searchers_fresh_rivals").set_index(["model", "minus"])
    tied = rivals.loc["Schulz GP-UCB", "last and best"]
    assert tied.low < 0 < tied.high
    assert rivals.high["Jones GP-UCB", "last and best"] < 0 < rivals.low["Jones GP-UCB", "nearness"]
    r2 = run.table("real_searchers_fresh").set_index("model").r2.map("{:.2f}".format)
    assert run.states("Wu", *r2[["last and best", "Jones GP-UCB", "Schulz GP-UCB"]])

    earned = run.table("real_searchers_replay").set_index("player").outcome
    assert earned["last and best"] + 10 < earned["Schulz GP-UCB"] < earned["people"]
    assert run.states(*earned[["people", "last and best", "Schulz GP-UCB"]].map("{:.0f}".format))


def check_against_wu_et_al(run, open_data, model):
    if not (path := open_data / "wu2020" / "authors_fits_spatial.csv").exists():
        pytest.skip("needs the authors' fits, which the download does not include")
    theirs = pd.read_csv(path).replace({"model": {"GP-UCB": "Schulz GP-UCB"}})
    both = run.table("real_searchers_fresh_fits").merge(theirs, on=["participant", "model"])
    both = both[both.model == model]
    assert both.r2_x.corr(both.r2_y) > 0.98
    assert both.r2_x.mean() == pytest.approx(both.r2_y.mean(), abs=0.005)


def test_held_out_fits_agree_with_wu_et_als(run, open_data):
    check_against_wu_et_al(run, open_data, "Schulz GP-UCB")


@pytest.mark.slow
def test_the_things_to_try_on_a_few_people(run_notebook, open_data):
    run = run_notebook(NAME, tried=True, other_input_bins=[], grid_people=20)
    sweep = run.table("real_searchers_learning").set_index("model").r2["sweep"]
    assert sweep == pytest.approx(sweep_scores(open_data, either_way=True).mean(), abs=1e-4)

    r2 = run.table("real_searchers_grid").set_index("model").r2
    assert 0 < r2["repeat"] < r2["nearness"]
    assert r2["nearness"] == pytest.approx(grid_score(open_data, nearness), abs=1e-4)
    assert r2["last and best"] == pytest.approx(grid_score(open_data, last_and_best), abs=1e-4)
    check_against_wu_et_al(run, open_data, "tracker-UCB")
