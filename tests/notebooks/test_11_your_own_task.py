"""What notebook 11 computes, against Wu et al.'s own fits and against the formulas."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize
from scipy.special import log_softmax

from funclearn import search

GRID = np.array([(x, y) for x in range(8) for y in range(8)])


@pytest.fixture(scope="module")
def spatial(open_data):
    return pd.read_csv(open_data / "wu2020/choices.csv").query("task == 'spatial' and round < 10")


@pytest.fixture(scope="module")
def authors(open_data):
    if not (path := open_data / "wu2020" / "authors_fits_spatial.csv").exists():
        pytest.skip("needs the authors' fits, which the download does not include")
    return pd.read_csv(path).replace({"model": {"GP-UCB": "Schulz GP-UCB"}})


def last_and_best(seen, outcomes):
    return -np.log1p(np.abs(GRID[:, None] - seen[[-1, outcomes.argmax()]]).sum(axis=2))


def nearness(seen, outcomes):
    return -np.hypot(*(GRID - seen[-1]).T)[:, None] * [1, 0]


def jones(seen, outcomes):
    learner = search.GaussianProcess(noise_sd=search.FITTED_NOISE)
    beliefs = search.predict(learner, search.Task(GRID, (0, 100), repeats=True), seen, outcomes)
    return np.column_stack([beliefs.mean, beliefs.sd]) / 100


def held_out_nll(own, rule):
    """With the rule's utility and bonus weighed by SciPy."""
    terms, chosen = np.empty((9, 19, 64, 2)), np.empty((9, 19, 1), int)
    for r, (_, played) in enumerate(own.groupby("round")):
        seen, outcomes = played[["x", "y"]].to_numpy(), played["outcome"].to_numpy()
        chosen[r, :, 0] = seen[1:] @ [8, 1]
        for t in range(19):
            terms[r, t] = rule(seen[: t + 1], outcomes[: t + 1])

    def nll(logs, rounds):
        tau, beta = np.exp(logs)
        log_p = log_softmax(terms[rounds] @ [1, beta] / tau, axis=-1)
        return -np.take_along_axis(log_p, chosen[rounds], axis=-1).sum()

    folds = ~np.eye(9, dtype=bool)
    best = [minimize(nll, [0, 0], (fold,), bounds=[(-5, 5)] * 2, tol=1e-12).x for fold in folds]
    return sum(nll(logs, ~fold) for logs, fold in zip(best, folds, strict=True))


def agreement(fits, authors):
    both = fits.merge(authors, on=["participant", "model"])
    return both.groupby("model").apply(lambda own: own["r2_x"].corr(own["r2_y"]))


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_tables_and_conclusions(run, spatial):
    fits = run.table("own_task_fits")
    assert not run.notices and "simulated" not in fits
    assert (fits["choices"] == 9 * 19).all()
    r2 = fits.pivot(index="participant", columns="model", values="r2")
    rules = {"last and best": last_and_best, "nearness": nearness, "Jones GP-UCB": jones}
    for person, (name, rule) in product(r2.index[:2], rules.items()):
        nll = held_out_nll(spatial[spatial["participant"] == person], rule)
        assert r2[name][person] == pytest.approx(1 - nll / (171 * np.log(64)), abs=1e-5)

    differences = run.table("own_task_differences")
    assert len(differences) == 10 and (differences["difference"] > 0).all()
    for row in differences.itertuples():
        gaps = r2[row.model] - r2[row.minus]
        margin = stats.t.ppf(0.975, len(r2) - 1) * gaps.sem()
        assert [row.low, row.high] == pytest.approx([gaps.mean() - margin, gaps.mean() + margin])
    first, second = r2.mean().nlargest(2).index
    assert run.states(len(r2), first, second)
    (finding,) = run.findings
    stated = re.findall(r"\d\.\d\d", finding)
    assert stated == [
        f"{r2[m].mean():.2f}" for m in ("last and best", "Jones GP-UCB", "Schulz GP-UCB")
    ]

    medians = run.table("own_task_population").pivot(index="parameter", columns="group")["estimate"]
    effects = run.table("own_task_effects").set_index("parameter")
    gap = medians["smooth"] - medians["rough"] - effects["estimate"]
    assert (gap.abs() < 0.03 * (effects["high"] - effects["low"])).all()
    assert run.states("smooth", "minus", "rough")

    earned = run.table("own_task_replay").set_index("player")["Mean outcome"]
    closest = (earned.drop("people") - earned["people"]).abs().idxmin()
    assert run.states(closest, "closest")
    own = spatial[spatial["participant"].isin(r2.index)].query("4 <= round <= 6")
    steps = np.hypot(*own[["x", "y"]].diff()[own["trial"] > 1].to_numpy().T)
    exact = own.query("trial > 1")["outcome"].mean(), steps.mean(), 100 * (steps == 0).mean()
    np.testing.assert_allclose(
        run.table("own_task_replay").set_index("player").loc["people"], exact
    )


def test_held_out_fits_agree_with_the_authors(authors, run):
    fits = run.table("own_task_fits")
    correlations = agreement(fits, authors)
    assert correlations["Schulz GP-UCB"] > 0.98 and correlations["tracker-UCB"] > 0.98
    theirs, ours = (table.groupby("model")["r2"].mean() for table in (authors, fits))
    np.testing.assert_allclose(ours[theirs.index], theirs, atol=0.005)


def test_the_conclusions(run):
    assert run.table("own_task_fits")["participant"].nunique() == 129
    gaps = run.table("own_task_differences").set_index(["model", "minus"])
    assert gaps["low"]["Schulz GP-UCB", "last and best"] < 0
    assert gaps["low"]["last and best", "Jones GP-UCB"] > 0
    assert gaps["low"]["Jones GP-UCB", "nearness"] > 0
    earned = run.table("own_task_replay").set_index("player")["Mean outcome"]
    assert earned["last and best"] + 10 < earned["Schulz GP-UCB"] < earned["people"]


@pytest.mark.slow
def test_the_things_to_try(open_data, run_notebook):
    run = run_notebook("11_your_own_task", tried=True, wu_people=12)
    assert not run.notices
    fits = run.table("own_task_fits").pivot(index="participant", columns="model")
    assert fits["lapse"]["with lapses"].between(0, 1).all()
    assert fits["r2"]["with lapses"].mean() > fits["r2"]["last and best"].mean()
    near = run.table("own_task_population").query("parameter == 'weight_near'")
    assert len(near) == 2 and (near["estimate"] > 0).all()
