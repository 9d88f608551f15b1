from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import funclearn as fl
from funclearn.claims import (
    RunTables,
    replicate_predictions,
    replicate_ratings,
    replicate_study,
)


@pytest.fixture(scope="module")
def simulated():
    return fl.simulate_study(seed=1, participants=24)


@pytest.fixture
def study(simulated):
    return replace(simulated, agents=None)


def run_with(folder, **tables):
    (folder / "tables").mkdir()
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / "tables" / f"{name}.csv", index=False)
    return RunTables(folder)


def effect(analysis, term, **changes):
    """A row for each prior."""
    row = {"analysis": analysis, "term": term, "status": "ok", "reason": "", "mean": 2}
    return [
        row | {"prior": prior, "log_bf": np.log(bf)} | changes
        for prior, bf in [("scaled", 40), ("paper", 0.5)]
    ]


@pytest.mark.parametrize("analysis", ["extrapolation", "Appendix C"])
@pytest.mark.parametrize(
    ("changes", "estimate", "first_factor"),
    [
        ({}, "0.40 [0.20, 0.80]. Replication BF 12: as printed.", "12 (replication), "),
        (
            {"log_bf": None, "verdict": "undecided", "reason": "None was found."},
            "0.40 [0.20, 0.80]. By the default prior: undecided. None was found.",
            "",
        ),
    ],
)
def test_an_effect_leads_with_its_interval_and_the_replication_bayes_factor(
    published, study, tmp_path, analysis, changes, estimate, first_factor
):
    rows = effect(analysis, "horizon_z")
    numbers = {"hdi_low": 1, "hdi_high": 4, "unit": 5, "log_bf": np.log(12)}
    compared = [rows[0] | numbers | {"verdict": "as printed"} | changes]
    part = "appendix_" * (analysis == "Appendix C")
    run = run_with(tmp_path, **{f"{part}effects": rows, f"{part}replication": compared})
    yours = replicate_study(published, study, run)
    assert yours[f"{analysis}/horizon"] == estimate
    assert yours[f"{analysis}/horizon/bf"] == f"{first_factor}40 (default), 0.50 (paper's prior)"


def test_a_simulated_study_or_table_is_no_replication(published, simulated, study, tmp_path):
    run = run_with(tmp_path, effects=effect("recall", "passive", simulated=True))
    assert replicate_study(published, simulated, run) == {}
    assert "simulated" in replicate_study(published, study, run)["recall/passive"]


def test_what_is_absent_or_failed_says_so(published, study, tmp_path):
    rows = effect("recall", "passive", status="failed", reason="chains did not mix")
    other = effect("recall", "quadratic", status="skipped", reason="Other functions.")
    yours = replicate_study(published, study, run_with(tmp_path, effects=rows, replication=other))
    assert yours["recall/passive"] == "not available (failed: chains did not mix)"
    assert yours["recall/quadratic"] == "not available (skipped: Other functions.)"
    assert yours["recall/horizon"] == "not available (replication.csv has no such row)"
    assert yours["tau"] == "not available (this run has no search_models.csv)"


def test_another_model_is_not_taken_for_the_papers(published, study, tmp_path):
    edited = effect("recall", "passive", status="skipped", reason="Another formula.")
    run = run_with(tmp_path, effects=effect("recall", "passive"), replication=edited)
    yours = replicate_study(published, study, run)
    for key in ("recall/passive", "recall/passive/bf"):
        assert yours[key] == "not available (skipped: Another formula.)"


def test_a_failure_under_the_papers_prior_hides_nothing_else(published, study, tmp_path):
    scaled, paper = effect("pairs", "passive")
    compared = scaled | {"hdi_low": 1, "hdi_high": 4, "unit": 1, "verdict": "as printed"}
    run = run_with(tmp_path, effects=[scaled, paper | {"status": "failed"}], replication=[compared])
    assert "Replication BF 40" in replicate_study(published, study, run)["pairs/passive"]


def test_alone_only_the_studys_own_numbers_are_given(published, study, claims):
    yours = replicate_study(published, study, RunTables(None))
    assert set(yours) <= set(claims.key)
    values = {key for key, text in yours.items() if not text.startswith("not available")}
    assert values == {"participants", "searchers", "bonus"}
    assert yours["participants"] == "24"

    no_pairs = replace(study, pairs=study.pairs.iloc[:0])
    assert "both tests" in replicate_study(published, no_pairs, RunTables(None))["bonus"]


def test_further_analyses(published, study, tmp_path):
    skipped = effect("recall", "a:c", status="skipped", reason="one group", log_bf=None)
    run = run_with(
        tmp_path,
        effects=effect("pairs", "passive"),
        pair_effects=effect("pairs, each answer", "passive")
        + effect("pairs, one feature", "passive", mean=-2)
        + effect("pairs, several features", "passive", log_bf=0),
        interactions=effect("recall", "a:b") + effect("pairs", "a:b", log_bf=0) + skipped,
        random_effects=effect("", ""),
    )
    yours = replicate_study(published, study, run)
    assert yours["interactions"] == "largest of 2: 40 (default), 1.0 (paper's prior)"
    assert yours["intercept_enough"].endswith("0.025 (default), 2.0 (paper's prior)")
    assert "1 of 1" in yours["pairs_by_trial"] and "0 of 2" in yours["pairs_by_type"]


def search_results(published, study, folder, r2):
    """The claims, if whichever model leads a pair by 0.05 is shown to be better."""
    r2 = dict(zip(published.models.model, r2, strict=True))
    models = published.models.assign(r2=r2.values(), best=0, best_without_random=1.5, n=9)
    models = models.assign(beats_random=models.r2 > 0.05, tau_mean=1.0, tau_median=0.5)
    models = models.assign(beta_mean=2.0, beta_median=3.0)
    pairs = [
        {"first": a, "second": b, "subset": "all", "n": 9, "t": -2.5, "p": 0.037, "d": -0.833}
        | {"log_bf": 900, "reason": "too close"}
        | {"verdict": max(a, b, key=r2.get) if abs(r2[a] - r2[b]) > 0.05 else "undecided"}
        for a, b in permutations(r2, 2)
    ]
    run = run_with(folder, search_models=models, search_tests=pairs, search_verdicts=pairs)
    return replicate_study(published, study, run)


@pytest.mark.parametrize(
    "r2, best, gp",
    [
        ([0.3, 0.2, 0.2, 0.1, 0.1, 0.1], "GP-UCB", "yes"),
        ([0.1, 0.1, 0.1, 0.0, 0.3, 0.0], "linear-mean", "no"),
        ([0.3, 0.29, 0.2, 0.1, 0.28, 0.1], "undecided", "undecided"),
        ([0.003, 0.002, 0.002, 0.001, 0, 0], *["undecided: no model beats random choice"] * 2),
    ],
)
def test_a_conclusion_about_models_needs_each_of_its_tests(
    published, study, tmp_path, r2, best, gp
):
    yours = search_results(published, study, tmp_path, r2)
    assert (yours["best_model"], yours["gp_beats_linear"]) == (best, gp)
    assert yours["beta"].startswith("2 (median 3)" if r2[0] > 0.05 else "undecided")


def test_search_results(published, study, tmp_path):
    yours = search_results(published, study, tmp_path, [0.1, 0.2, 0.1, 0, 0, 0])
    assert yours["GP-mean/best"] == "1.5 of 9 (0 if random choice competes)"
    ours = [yours[f"GP-UCB/GP-mean/all/{name}"] for name in ("t", "d", "p", "bf")]
    assert ours == ["t(8) = −2.50", "−0.83", "0.037", "> 10⁶"]
    assert yours["GP-UCB/GP-uncertainty/all/bf"] == "undecided: too close"


def test_ratings(published, claims, tmp_path):
    # One person always says 0; the other says half of the trial's number.
    ratings = pd.DataFrame(
        [(name, trial, k * trial) for name, k in [("a", 0), ("b", 0.5)] for trial in range(1, 13)],
        columns=["participant", "trial", "confidence"],
    )
    errors = [{"variant": "standard", "error": 1.234, "trials": 12, "table2": True}]
    yours = replicate_ratings(published, ratings, run_with(tmp_path, confidence_errors=errors))
    assert set(yours) <= set(claims.key)
    assert yours["error_standard"] == "1.23 (over 12 trials)"
    assert float(yours["distance_1"]) == pytest.approx(4.69 - 0.25, abs=0.01)
    assert yours["unrelated_confidence"] == "1.00 to 2.25"
    assert (yours["most_disputed"], yours["trial_9_confident"]) == ("12, 11, 10, 9", "0 of 2")

    few = replicate_ratings(published, ratings[ratings.trial == 1], RunTables(None))
    assert few["distance_1"] == yours["distance_1"]
    assert few["distance_3"] == "not available (too few ratings of trial 3)"


def test_the_papers_own_means_replicate_its_prediction_error(published, claims, tmp_path):
    path = tmp_path / "predictions.csv"
    table = published.predictions.rename(columns={"human": "prediction"})
    table.to_csv(path, index=False)
    yours = replicate_predictions(published, path)
    assert yours.pop("prediction_error") == "1.10 (over 24 cues)"
    assert yours == claims.published.filter(like="human/").to_dict()

    table.assign(participant="a").iloc[[0, 0]].to_csv(path, index=False)
    with pytest.raises(fl.InputError, match="has not yet predicted"):
        replicate_predictions(published, path)

    table.assign(prediction=26).to_csv(path, index=False)
    with pytest.raises(fl.InputError, match="from 0 to 25"):
        replicate_predictions(published, path)
