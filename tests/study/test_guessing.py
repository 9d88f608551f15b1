from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import funclearn as fl
from funclearn.cli import main
from funclearn.study.study import classify_answers


def people(said, true):
    person = np.arange(len(said)).repeat(said.shape[1])
    true = np.broadcast_to(true, said.shape)
    return pd.DataFrame(
        {"participant": person, "estimate": said.ravel(), "criterion": true.ravel()}
    )


def test_the_p_value_is_that_of_an_exact_permutation_test():
    said, true = np.random.default_rng(1).integers(0, 41, (2, 12, 6))
    method = stats.PermutationMethod(n_resamples=720)
    exact = [
        stats.pearsonr(a, b, alternative="greater", method=method).pvalue
        for a, b in zip(said, true, strict=True)
    ]
    assert classify_answers(people(said, true)).p.tolist() == pytest.approx(exact, abs=0.015)


def test_one_guesser_in_twenty_passes_for_informed():
    rng = np.random.default_rng(1)
    found = classify_answers(people(rng.integers(0, 41, (1000, 18)), rng.integers(0, 41, 18)))
    assert (found.answers == "informed").mean() == pytest.approx(0.05, abs=0.02)


def test_the_kinds_do_not_depend_on_level_or_on_other_people():
    true = np.arange(0, 36, 2)
    rows = people(np.array([0 * true, 0 * true + 20, true / 10 + 30, 40 - true]), true)
    found = classify_answers(rows)
    assert found.answers.tolist() == ["constant", "constant", "informed", "guessing"]
    assert classify_answers(rows.query("participant == 2")).p[0] == found.p[2]
    assert classify_answers(rows[:1]).answers.tolist() == ["guessing"]
    assert classify_answers(rows[:0]).empty


def test_check_counts_them_and_they_stay_in(small_study, tmp_path, capsys):
    errors = small_study.estimate_errors()
    rank = errors.groupby("participant").ngroup()
    said = np.select([rank < 3, rank < 5], [0, 40 - errors.criterion], errors.criterion)
    estimates = errors.assign(estimate=said)[small_study.estimates.columns]
    replace(small_study, estimates=estimates).write(tmp_path / "study")
    assert main(["check", str(tmp_path / "study")]) == 0
    printed = capsys.readouterr().out
    assert "all the same: 3 person" in printed and "than guessing: 2 person" in printed
    assert len(fl.read_study(tmp_path / "study").participants) == len(small_study.participants)


def test_the_2018_study_has_people_who_did_worse_than_chance(open_data):
    study = fl.read_study(open_data / "jones2018")
    assert (study.guessing().answers == "constant").sum() == 17
    means = study.estimate_errors()[["abs_error", "chance_error"]].mean()
    assert means.tolist() == pytest.approx([8.58, 8.01], abs=0.005)
