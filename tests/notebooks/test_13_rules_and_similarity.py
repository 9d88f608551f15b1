"""What notebook 13 computes, against the printed table, NumPy and SciPy."""

import numpy as np
import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError
from scipy import stats

import funclearn as fl
from funclearn import learners
from funclearn.bayes import paired_test
from funclearn.datasets import jones2018
from funclearn.datasets.doozandeh import table2_pairs, table2_predictions

NAME = "13_rules_and_similarity"
FEATURES = ["x1", "x2", "x3"]
FEW = {"design_agents": 4, "design_horizons": [5]}


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_hand_agrees_with_the_library(run):
    worked = run.table("estimates_by_hand")
    assert worked.by_hand.tolist() == pytest.approx(worked.library.tolist())
    assert run.states("By hand", "−1.27", "−1.27")
    assert not run.notices


def test_table_2s_errors(run):
    printed, errors = table2_predictions(), run.table("joined_table2").set_index("trial")
    expected = (printed.model - printed.human).abs().groupby(printed.trial).mean()
    assert errors["Confidence model"].to_dict() == pytest.approx(expected.to_dict(), abs=0.01)
    flat = (12.5 - printed.human).abs().groupby(printed.trial).mean()
    assert errors["GP"][[1, 3]].tolist() == pytest.approx(flat[[1, 3]].tolist(), abs=0.3)
    task = learners.Task(np.arange(26), (0, 25))
    for trial, asked in printed.groupby("trial"):
        seen = table2_pairs().query("trial == @trial")
        mean = learners.predict(
            learners.CompositeGP(), task, seen.cue, seen.criterion, asked.cue
        ).mean
        assert errors["Composite GP"][trial] == pytest.approx(
            abs(mean.clip(0, 25) - asked.human).mean()
        )


def test_what_the_prose_says_of_designs_and_recovery(run):
    gp = run.table("estimates_designs").set_index(["Function", "Horizon"])["GP (%)"]
    assert gp["linear", 22] < 50 < min(gp["linear", 5], gp["peak", 22])
    confusion = run.table("estimates_recovery").set_index("Who answered").drop(columns="simulated")
    assert confusion.sum(axis=1).to_numpy() == pytest.approx(100)
    assert confusion.GP["Jones et al.'s linear learner"] > 50
    assert confusion.guessing["guessing"] == pytest.approx(67, abs=10)  # as the manual says


def test_the_finding(run):
    scores = run.table("estimates_fits").pivot(
        index="participant", columns="model", values="log_score"
    )
    simplest_first = ["guessing", "equal weights", "GP", "linear rule", "exemplar", "blend"]
    best = scores[simplest_first].round(6).idxmax(axis=1).value_counts()
    mistaken = run.table("estimates_recovery").GP.iloc[-1]
    rules = best["equal weights"] + best["linear rule"]
    assert run.states("beats", 63, rules, best.exemplar, best.GP, "not clearly", f"{mistaken:.0f}")
    assert (
        stats.ttest_rel(scores["linear rule"], scores.exemplar, alternative="greater").pvalue < 1e-4
    )
    assert (run.folder / "figures" / "estimates_people_and_models.pdf").exists()


def test_the_headline_would_turn_if_people_used_exemplars(open_data):
    study, models = jones2018.load(open_data), ["linear rule", "exemplar"]
    informed = study.estimates.merge(study.guessing().query("answers == 'informed'"))
    result = fl.compare_estimate_models(study.learning, informed, FEATURES, (0, 40), models=models)
    answers = result.simulate("exemplar", rng=1)
    again = fl.compare_estimate_models(study.learning, answers, FEATURES, (0, 40), models=models)
    test = paired_test(again.wide()["linear rule"], again.wide()["exemplar"])
    assert test.t < 0
    assert test.log_bf > np.log(10)


def test_the_slopes(run, open_data):
    answers = pd.read_csv(open_data / "jones2018" / "estimates.csv")
    slopes, pulls = [], []
    for _, own in answers.groupby("participant"):
        if own.estimate.nunique() > 1:
            x = own[FEATURES].to_numpy()
            slopes.append(np.linalg.lstsq(np.c_[x, np.ones(18)], own.estimate)[0][:3])
            pulls.append(
                np.linalg.lstsq(np.c_[x.sum(1), x @ [6, 3, 1], np.ones(18)], own.estimate)[0][0]
            )
    table = run.table("estimates_slopes")
    assert table["True slope"].tolist() == pytest.approx([6, 3, 1])
    assert table["People's"].to_numpy() == pytest.approx(np.mean(slopes, axis=0))
    assert run.states(len(pulls), f"{np.mean(pulls):.2f}")


def test_the_other_tasks(run):
    assert run.states("11 of 18")
    assert run.table("estimates_seitz").filter(like="people").sum().tolist() == [18, 48]
    assert run.states(129, "composite", "−0.19")  # the manual says that it does no better


@pytest.mark.slow
def test_the_things_to_try(run_notebook, open_data):
    run = run_notebook(NAME, tried=True, **FEW)
    # In trial 2 the pairs lie on a line, and people carried it on.
    assert run.table("joined_table2").set_index("trial").EXAM[2] == pytest.approx(0, abs=1e-6)
    assert "product" in set(run.table("estimates_designs").Function)
    assert run.table("estimates_fits").query("model == 'exemplar'").gain.isna().all()


@pytest.mark.slow
def test_without_the_public_data(run_notebook, write_study, tmp_path):
    nowhere = tmp_path / "open"
    (nowhere / "kwg").mkdir(parents=True)
    with pytest.raises(CellExecutionError, match="NoPublicData"):
        run_notebook(NAME, out=tmp_path, open_data=str(nowhere), **FEW)
    assert (tmp_path / "tables" / "joined_table2.csv").exists()
    assert (tmp_path / "tables" / "estimates_designs.csv").exists()

    own = str(write_study(tmp_path / "study", 100))
    run = run_notebook(NAME, data=own, open_data=str(nowhere), **FEW)
    assert "this study" in run.findings[0]
    assert set(run.table("estimates_slopes").Function) == {"linear", "quadratic"}
    assert run.table("estimates_conditions").iloc[:, 3:].sum(axis=1).round().min() >= 3
    assert [notice["what"][:4] for notice in run.notices] == ["Seit", "Seit", "Wu e"]
