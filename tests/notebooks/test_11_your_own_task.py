"""What notebook 11 computes, against Wu et al.'s own fits and against the formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from funclearn.resources import ROOT

AUTHORS = pd.read_csv(Path(__file__).parents[1] / "reference" / "wu2020_authors_fits_spatial.csv")
GRID = np.array([(x, y) for x in range(8) for y in range(8)])


@pytest.fixture(scope="module")
def spatial():
    return pd.read_csv(ROOT / "data/wu2020/choices.csv").query("task == 'spatial' and round < 10")


def heuristic_nll(own):
    """The held-out nll of "stay near the last option and the best", fitted by SciPy."""
    terms, chosen = np.empty((9, 19, 64, 2)), np.empty((9, 19, 1), int)
    for r, (_, played) in enumerate(own.groupby("round")):
        seen, outcomes = played[["x", "y"]].to_numpy(), played["outcome"].to_numpy()
        chosen[r, :, 0] = seen[1:] @ [8, 1]
        for t in range(19):
            anchors = seen[[t, outcomes[: t + 1].argmax()]]
            terms[r, t] = -np.log1p(np.abs(GRID[:, None] - anchors).sum(axis=2))

    def nll(logs, rounds):
        tau, beta = np.exp(logs)
        log_p = log_softmax(terms[rounds] @ [1, beta] / tau, axis=-1)
        return -np.take_along_axis(log_p, chosen[rounds], axis=-1).sum()

    folds = ~np.eye(9, dtype=bool)
    best = [minimize(nll, [0, 0], (fold,), bounds=[(-5, 5)] * 2, tol=1e-12).x for fold in folds]
    return sum(nll(logs, ~fold) for logs, fold in zip(best, folds, strict=True))


def agreement(fits):
    both = fits.merge(AUTHORS, on=["participant", "model"])
    return both.groupby("model").apply(lambda own: own["r2_x"].corr(own["r2_y"]))


@pytest.mark.lengthy
def test_the_tables_and_conclusions(run_notebook, spatial):
    run = run_notebook("11_your_own_task", wu_people=12, workers=1)
    fits = run.table("own_task_fits")
    assert not run.notices and "simulated" not in fits
    assert (fits["choices"] == 9 * 19).all() and (agreement(fits) > 0.98).all()
    for fit in fits.query("model == 'stay-close rule'").head(2).itertuples():
        nll = heuristic_nll(spatial[spatial["participant"] == fit.participant])
        assert fit.r2 == pytest.approx(1 - nll / (171 * np.log(64)), abs=1e-5)

    r2 = fits.pivot(index="participant", columns="model", values="r2")
    ranking = r2.mean().sort_values(ascending=False)
    (finding,) = (o for o in run.outputs if o.get("metadata", {}).get("finding"))
    scores = ", ".join(f"` {name} ` {value:.2f}" for name, value in ranking.items())
    assert scores in finding["data"]["text/markdown"]
    first, second = ranking.index[:2]
    ahead = (r2[first] > r2[second]).mean()
    assert f"better than the second for {ahead:.0%}" in run.text

    medians = run.table("own_task_population").pivot(index="parameter", columns="group")["estimate"]
    effects = run.table("own_task_effects").set_index("parameter")
    gap = medians["smooth"] - medians["rough"] - effects["estimate"]
    assert (gap.abs() < 0.03 * (effects["high"] - effects["low"])).all()
    assert "` smooth ` minus ` rough `" in run.text

    earned = run.table("own_task_replay").set_index("player")["Mean outcome"]
    closest = (earned.drop("people") - earned["people"]).abs().idxmin()
    assert f"` {closest} ` comes closest" in run.text
    own = spatial[spatial["participant"].isin(r2.index)].query("4 <= round <= 6")
    steps = np.hypot(*own[["x", "y"]].diff()[own["trial"] > 1].to_numpy().T)
    exact = own.query("trial > 1")["outcome"].mean(), steps.mean(), 100 * (steps == 0).mean()
    np.testing.assert_allclose(
        run.table("own_task_replay").set_index("player").loc["people"], exact
    )


@pytest.mark.slow
def test_held_out_fits_of_everyone_agree_with_the_authors(run_notebook):
    run = run_notebook("11_your_own_task")
    fits = run.table("own_task_fits")
    assert not run.notices and fits["participant"].nunique() == 129
    correlations = agreement(fits)
    print(correlations)
    assert correlations["GP-UCB"] > 0.98 and correlations["tracker-UCB"] > 0.98
    theirs, ours = (table.groupby("model")["r2"].mean() for table in (AUTHORS, fits))
    np.testing.assert_allclose(ours[theirs.index], theirs, atol=0.005)


@pytest.mark.slow
def test_the_things_to_try(run_notebook):
    run = run_notebook("11_your_own_task", tried=True, wu_people=12, workers=1)
    assert not run.notices
    fits = run.table("own_task_fits").pivot(index="participant", columns="model")
    assert fits["lapse"]["with lapses"].between(0, 1).all()
    assert fits["r2"]["with lapses"].mean() > fits["r2"]["stay-close rule"].mean()
    near = run.table("own_task_population").query("parameter == 'weight_near'")
    assert len(near) == 2 and (near["estimate"] > 0).all()
