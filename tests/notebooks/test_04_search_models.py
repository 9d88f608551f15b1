"""What notebook 04 computes, against scikit-learn, SciPy and the formulas."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern

from funclearn import search

FEATURES = ["x1", "x2", "x3"]
FIXED = {"gp_length_scale": 4, "gp_signal_sd": 0.4}


def exact_nll(study, participant, kernel, utility):
    """`utility` takes the mean, the SD and each card's distance from the last."""
    own = study.learning[study.learning["participant"] == participant].sort_values("trial")
    cards, seen = study.options.to_numpy() - 3, own[FEATURES].to_numpy() - 3
    y, total = own["outcome"].to_numpy() / 40 - 0.5, 0
    rows = [np.flatnonzero((cards == card).all(axis=1))[0] for card in seen]
    for t, row in enumerate(rows):
        gp = GaussianProcessRegressor(kernel, alpha=0.025**2, optimizer=None)
        mean, sd = (gp.fit(seen[:t], y[:t]) if t else gp).predict(cards, return_std=True)
        a = utility(mean, sd, np.linalg.norm(cards - seen[t - 1], axis=1) * (t > 0))
        a[rows[:t]] = -np.inf
        total -= log_softmax(a)[row]
    return total


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_tables_and_conclusions(run, study):
    assert not run.notices
    assert not re.search(r"sim\d", run.text)
    fits, people = run.table("search_fits"), study.participants.set_index("participant")
    searchers = people.query("learning_type == 'active' and horizon > 1")
    assert set(fits["participant"]) == set(searchers.index)

    nll = fits.pivot(index="participant", columns="model", values="nll")
    chance = searchers["horizon"].map(lambda n: np.log(27 - np.arange(n)).sum())
    r2 = 1 - (nll + 1 + nll.columns.str.endswith("UCB")).div(chance, axis=0)
    summary = run.table("search_models").set_index("model")
    assert len(summary) == 6 and (summary["n"] == len(searchers)).all()
    np.testing.assert_allclose(summary["r2"], r2.mean()[summary.index])
    unexplained = (r2.max(axis=1) < 0).sum()
    assert summary["best"].sum() == pytest.approx(len(searchers) - unexplained)
    assert summary["best_without_random"].sum() == pytest.approx(len(searchers))
    assert run.states(r2.mean().idxmax(), f"{r2.mean().max():.3f}")
    assert run.states("Random", f"{unexplained / len(searchers):.0%}")

    tests = run.table("search_tests")
    for test in tests.itertuples():
        own = r2 if test.subset == "all" else r2[searchers["function_type"][r2.index] == "linear"]
        exact = stats.ttest_rel(own[test.first], own[test.second])
        assert (test.n, test.t, test.p) == pytest.approx((len(own), *exact))
    strong = tests.query("log_bf > log(10) and t > 0")
    assert run.states("6 tests", len(strong), "first")
    assert summary["beats_random"]["GP-UCB"]
    control = run.table("search_control")
    assert (control["r2"] < 0).all() and not control["beats_random"].any()
    assert set(control["n"]) == {
        len(people.query("learning_type == 'passive' and 1 < horizon < 27"))
    }

    by_hand, library = re.search(r"\*\*(\S+)\*\* by hand and \*\*(\S+)\*\*", run.text).groups()
    assert by_hand == library
    near = run.table("search_nearness").set_index("model")["r2"]
    assert near["nearness"] < 0 < near["GP-UCB"] == pytest.approx(summary.loc["GP-UCB", "r2"])

    pooled = run.table("search_people").query("parameter == 'tau'").set_index("participant")
    alone = fits.query("model == 'GP-UCB'").set_index("participant")["tau"]
    np.testing.assert_allclose(pooled["alone"], alone[pooled.index])
    assert np.log(pooled["estimate"]).std() < np.log(alone).std()
    assert pooled["estimate"].corr(alone, method="spearman") > 0.7


def test_each_start_of_refitting_is_the_comparison_that_it_names(run):
    starts = run.table("search_refit_from").set_index("Refits from card")["GP-UCB"]
    assert starts[3] == pytest.approx(run.table("search_models").set_index("model").r2["GP-UCB"])
    assert starts[1] < starts[3]


@pytest.mark.slow
def test_random_choosers_crown_no_model_and_a_faulty_scoring_is_caught(
    run_notebook, swapped_folder
):
    run = run_notebook("04_search_models", data=swapped_folder, **FIXED)
    assert not run.table("search_models").beats_random.any() and run.states("No model")
    assert set(run.table("search_verdicts").verdict) == {"undecided"}
    assert not (run.folder / "tables" / "search_population.csv").exists()
    # Here the "dealt" cards were really chosen, which is what the control should expose.
    assert [(n["status"], n["what"]) for n in run.notices] == [("failed", "The negative control")]


@pytest.mark.slow
def test_the_things_to_try(run_notebook, small_study, small_folder):
    study = small_study
    # The notebook's Matérn learner refits its settings; fixed ones can be checked exactly.
    fixing = [("Process(kernel=", "Process(4, 0.4, kernel=")]
    run = run_notebook("04_search_models", tried=True, edits=fixing, data=small_folder, **FIXED)
    assert not run.notices
    fits = run.table("search_fits")
    assert len(run.table("search_models")) == 3 * 4

    kernels = {"GP": ConstantKernel(0.4**2) * RBF(4), "linear": 0.25**2 * DotProduct(1)}
    for fit in fits[fits.model.isin(search.MODELS)].groupby("model").head(3).itertuples():
        learner, strategy = fit.model.split("-")
        weights = {"UCB": (1, fit.beta), "mean": (1, 0), "uncertainty": (0, 1)}[strategy]
        w = np.divide(weights, fit.tau)
        nll = exact_nll(study, fit.participant, kernels[learner], lambda m, s, d, w=w: w @ [m, s])
        assert fit.nll == pytest.approx(nll, abs=1e-5)

    kernel = ConstantKernel(0.4**2) * Matern(4, nu=1.5)
    for fit in fits.query("model == 'Matern-sticky'").head(3).itertuples():
        w = np.array([fit.weight_mean, fit.weight_sd, -fit.weight_near])
        nll = exact_nll(study, fit.participant, kernel, lambda *terms, w=w: w @ terms)
        assert (fit.nll, fit.aic) == pytest.approx((nll, 2 * nll + 6), abs=1e-4)
    alone = run.table("search_people").query("parameter == 'tau'")["alone"]
    np.testing.assert_allclose(alone, fits.query("model == 'linear-UCB'")["tau"])
