import re
from dataclasses import replace

import numpy as np
import pytest

import funclearn as fl
from funclearn.bayes import exact_log_bf, summarise

PRIORS = {"paper": fl.Prior(100, 100, 100), "scaled": fl.Prior()}
TERMS = ["horizon_z", "passive", "quadratic"]


def with_z(rows):
    horizons = rows.groupby("participant").horizon.first()
    return rows.assign(horizon_z=(rows.horizon - horizons.mean()) / horizons.std())


def assert_exact(effects, formula, rows, priors=PRIORS):
    statistics = summarise(formula, with_z(rows), family="gaussian")
    assert set(effects.prior) == set(priors) and set(effects.rows) == {len(rows)}
    for row in effects.itertuples():
        exact = exact_log_bf(statistics, row.term.partition("[")[0], priors[row.prior])
        assert row.log_bf == pytest.approx(exact, abs=0.025)


@pytest.mark.lengthy
def test_the_results_are_the_exact_ones(run_notebook):
    run, study = run_notebook("02_behaviour", workers=1), fl.simulate_study(seed=1)
    errors, answers = study.estimate_errors(), study.pair_answers().dropna(subset="passive")
    learners, few = errors.dropna(subset="passive"), errors.query("horizon < 2 and passive != 1")
    scores = answers.groupby(["participant", "horizon", *TERMS[1:]]).correct.sum().reset_index()
    expected = {"pairs": ("correct", TERMS, "", scores)}
    for kind, rows in learners.groupby("trial_type"):
        expected[kind] = "abs_error", TERMS, " + (1 | participant)", rows
    for kind, rows in few.eval("one_card = horizon").groupby("trial_type"):
        expected[f"one card, {kind}"] = "abs_error", ["one_card"], " + (1 | participant)", rows

    effects = run.table("effects")
    assert set(effects.analysis) == set(expected) and not run.notices
    for name, (outcome, terms, random, rows) in expected.items():
        own = effects[effects.analysis == name]
        assert_exact(own, f"{outcome} ~ {' + '.join(terms)}{random}", rows)
        # Everyone has as many trials, so a wide prior gives the least-squares estimates.
        least_squares = np.linalg.lstsq(with_z(rows)[terms].assign(one=1), rows[outcome])[0]
        paper = own[own.prior == "paper"]
        assert paper["mean"].tolist() == pytest.approx(least_squares[:-1], abs=0.005)
        assert paper.outcome_sd.iloc[0] == pytest.approx(rows[outcome].std())

    # More cards help in three tests, and choosing them helps in none.
    verdicts = re.findall(r"^\*\*(\w+ \w+)[^:]*:\*\* ` horizon_z `", run.text, re.M)
    assert verdicts == ["Evidence against", "Negative effect", "Negative effect", "Positive effect"]
    assert effects.query("term == 'passive'").log_bf.max() < -np.log(3)
    assert "clearly differ in **0 of 4**" in run.text

    recall = summarise("abs_error ~ passive + (1 | participant)", expected["recall"][-1])
    by_hand = float(re.search(r"\*\*(\S+)\*\* by hand", run.text)[1].replace("−", "-"))
    assert by_hand == pytest.approx(exact_log_bf(recall, "passive", PRIORS["paper"]), abs=0.02)


@pytest.mark.slow
def test_things_to_try_and_an_extra_column(run_notebook, tmp_path):
    study = fl.simulate_study(seed=2, participants=150)
    ages = np.random.default_rng(1).integers(18, 70, 150)
    study = replace(study, participants=study.participants.assign(age=ages))
    study.write(tmp_path / "study")
    age = ('"correct ~ horizon_z + passive + quadratic"', '"correct ~ passive + age"')
    run = run_notebook("02_behaviour", True, [age], data=str(tmp_path / "study"), workers=1)
    assert not run.notices and run.text.count("BF, narrow prior") == 8

    effects, rows = run.table("effects").groupby("analysis"), study.estimate_errors().dropna()
    priors = PRIORS | {"narrow": fl.Prior(coefficient_sd=0.5)}
    pooled = effects.get_group("all trials")
    assert {"passive:quadratic", "trial_type[recall - extrapolation]"} <= set(pooled.term)
    terms = "horizon_z + trial_type + passive * quadratic + (1 | participant)"
    assert_exact(pooled, f"abs_error ~ {terms}", rows, priors)
    far = rows[rows.trial_type == "extrapolation"].assign(y=np.log1p(rows.abs_error))
    terms = "horizon_z + passive + quadratic + (1 | participant)"
    assert_exact(effects.get_group("extrapolation"), f"y ~ {terms}", far, priors)
    assert set(effects.get_group("pairs").term) == {"passive", "age"}


@pytest.mark.slow
def test_a_study_of_active_learners_on_functions_of_their_own(run_notebook, tmp_path):
    functions = {"least": min, "most": max, "sum": lambda *card: sum(card)}
    study = fl.simulate_study(seed=2, participants=120, functions=functions)
    active = study.participants.query("learning_type == 'active'").participant
    tables = {name: getattr(study, name) for name in ("participants", "learning", "estimates")}
    tables = {name: table[table.participant.isin(active)] for name, table in tables.items()}
    fl.Study(**tables, pairs=study.pairs.iloc[:0]).write(tmp_path / "study")

    run = run_notebook("02_behaviour", data=str(tmp_path / "study"), workers=1)
    effects = run.table("effects").query("prior == 'paper'").set_index(["analysis", "term"])
    assert effects.status["recall"].to_dict() == {
        "horizon_z": "ok",
        "function_type[most - least]": "ok",
        "function_type[sum - least]": "ok",
        "passive": "skipped",
    }
    assert set(effects.status["pairs"]) == {"skipped"}
    assert {notice["status"] for notice in run.notices} == {"skipped"}
    assert "The Bayes factor by hand" in [notice["what"] for notice in run.notices]
    assert "simulated" not in run.text.lower()
