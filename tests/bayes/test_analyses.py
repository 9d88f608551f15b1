"""The paper's analyses on other designs, and the sampled numbers that nbval cannot compare."""

import json
import re

import numpy as np
import pytest

import funclearn as fl
from funclearn.bayes import exact_log_bf, summarise
from funclearn.report.effects import verdict
from funclearn.resources import NOTEBOOKS
from funclearn.study import analyses
from funclearn.study.analyses import analyse, both_priors, compare_random_effects, count_correct

PRIORS = both_priors(100)
PAPER = {"paper": PRIORS["paper"]}


@pytest.fixture(scope="module")
def study():
    return fl.simulate_study(seed=1)


@pytest.fixture(scope="module")
def errors(study):
    return study.estimate_errors().query("horizon > 0 and trial_type == 'extrapolation'")


def test_effects_agree_with_least_squares_on_peoples_means(errors):
    effects = analyse("all", "abs_error", errors, PAPER, 1).effects().set_index("term")
    people = errors.groupby("participant")[["horizon", "passive", "quadratic", "abs_error"]].mean()
    x = np.column_stack([np.ones(len(people)), people.iloc[:, :3]])
    per_card = effects["mean"] / [effects.horizon_sd.iloc[0], 1, 1]
    assert per_card.to_numpy() == pytest.approx(np.linalg.lstsq(x, people.abs_error)[0][1:], 1e-3)
    assert effects.outcome_sd.iloc[0] == pytest.approx(errors.abs_error.std())


def test_a_condition_that_does_not_vary_is_skipped_and_the_rest_run(errors):
    analysis = analyse("active", "abs_error", errors.query("passive == 0"), PAPER, 1)
    effects = analysis.effects().set_index("term")
    assert dict(effects.status) == {"horizon_z": "ok", "quadratic": "ok", "passive": "skipped"}
    assert "active and passive" in effects.reason["passive"]
    assert list(analysis.interactions(PAPER).term) == ["horizon_z:quadratic"]


def test_a_studys_own_functions_are_a_factor(errors):
    kinds = np.array(["a", "b", "c"])[errors.groupby("participant").ngroup() % 3]
    own = errors.drop(columns="quadratic").assign(function_type=kinds)
    analysis = analyse("own", "abs_error", own, PAPER, 1, terms=["quadratic"])
    assert list(analysis.effects().term) == ["function_type[b]", "function_type[c]"]


@pytest.mark.parametrize(
    "subset, reason",
    [
        ("horizon < 0", "no such trials"),
        ("passive == quadratic", "collinear"),
        ("horizon == 5 and passive == 0 and quadratic == 0", "same horizon"),
    ],
)
def test_an_impossible_analysis_is_skipped_with_its_reason(errors, subset, reason):
    effects = analyse("none", "abs_error", errors.query(subset), PRIORS, 1).effects()
    assert len(effects) == 6 and set(effects.status) == {"skipped"}
    assert effects.reason.str.contains(reason).any() and effects.log_bf.isna().all()


def test_a_failed_fit_reaches_no_table_as_a_number(errors, monkeypatch):
    def fail(*arguments, **options):
        raise fl.NotConverged("The chains have not mixed.")

    monkeypatch.setattr(analyses, "regress", fail)
    analysis = analyse("all", "abs_error", errors, PRIORS, 1)
    for table in (analysis.effects(), compare_random_effects(analysis, analysis)):
        assert set(table.status) == {"failed"} and table.log_bf.isna().all()


def test_verdicts_follow_the_bayes_factor():
    assert verdict(np.log(14.03)) == "strong evidence for an effect (BF 14)"
    assert verdict(np.log(0.2)) == "moderate evidence against an effect (BF 0.2)"
    assert verdict(0.5).startswith("little evidence")
    assert verdict(5000).endswith("(BF > 1000)")


def printed_log_bfs(notebook):
    cells = json.loads((NOTEBOOKS / f"{notebook}.ipynb").read_text(encoding="utf-8"))["cells"]
    outputs = (output for cell in cells for output in cell.get("outputs", []))
    html = "".join("".join(output.get("data", {}).get("text/html", "")) for output in outputs)
    return [float(number.replace("−", "-")) for number in re.findall(r">([−\d.]+) ± ", html)]


def exact_log_bfs(rows, outcome, terms=analyses.CONDITIONS, random=" + (1 | participant)"):
    horizons = rows.groupby("participant").horizon.first()
    rows = rows.assign(horizon_z=(rows.horizon - horizons.mean()) / horizons.std())
    statistics = summarise(f"{outcome} ~ {' + '.join(terms)}{random}", rows)
    return [exact_log_bf(statistics, term, prior) for term in terms for prior in PRIORS.values()]


def test_the_committed_behaviour_page_prints_the_exact_bayes_factors(study):
    errors, expected = study.estimate_errors(), []
    for kind in ("recall", "interpolation", "extrapolation"):
        expected += exact_log_bfs(
            errors[(errors.horizon > 0) & (errors.trial_type == kind)], "abs_error"
        )
    few = errors.query("horizon < 2 and passive != 1")
    for kind in ("interpolation", "extrapolation"):
        expected += exact_log_bfs(few[few.trial_type == kind], "abs_error", ["horizon"])
    scores = count_correct(study.pair_answers().query("horizon > 0"))
    expected += exact_log_bfs(scores, "correct", random="")
    assert printed_log_bfs("02_behaviour") == pytest.approx(expected, abs=0.025)


@pytest.mark.slow
def test_the_committed_robustness_page_prints_the_exact_bayes_factors(study):
    answers = study.pair_answers().query("horizon > 0")
    expected = exact_log_bfs(answers, "correct")
    for _, rows in answers.groupby("pair_type"):
        expected += exact_log_bfs(count_correct(rows), "correct", random="")
    pooled = study.estimate_errors().query("0 < horizon < 27")
    expected += exact_log_bfs(pooled, "abs_error")
    printed = printed_log_bfs("03_robustness")
    assert printed[:-6] == pytest.approx(expected, abs=0.025)
    maximal = analyse("again", "abs_error", pooled, PAPER, 2, random="maximal").effects()
    assert printed[-6::2] == pytest.approx(maximal.log_bf.tolist(), abs=0.1)
