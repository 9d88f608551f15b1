"""Codes for missing values, and the pairing of rows, in each function that meets them."""

from types import ModuleType

import numpy as np
import pandas as pd
import pytest

import funclearn as fl
from funclearn import InputError, judge_relation
from funclearn.bayes import paired_test, summarise_people
from funclearn.confidence import compare_variants, confidence_errors, judge_trials
from funclearn.files.pairs import read_pairs
from funclearn.inputs import find_codes

COLUMNS = {
    "binary": (lambda rng, n: rng.integers(2, size=n), [9, -9, 99, -99]),
    "rating": (lambda rng, n: rng.integers(1, 8, n), [-9, 77, 98, 99, -99, 999]),
    "age": (lambda rng, n: rng.integers(18, 66, n), [-1, -9, -99, 999, -999]),
    "score": (lambda rng, n: rng.normal(55, 17, n).clip(0, 100), [-99, 999]),
    "ceiling": (lambda rng, n: 100 - rng.geometric(0.25, n), [-99, 999]),
    "slider": (lambda rng, n: rng.integers(101, size=n) * (rng.random(n) < 0.4), [-99, 999]),
    "count": (lambda rng, n: rng.negative_binomial(0.5, 0.05, n), [-9, -99, 9999]),
    "time": (lambda rng, n: rng.lognormal(6.3, 0.4, n), [-99, -999, 99999]),
    "change": (lambda rng, n: rng.normal(0, 6, n), [-99, 999]),
    "voltage": (lambda rng, n: rng.normal(-70, 4, n), [-999, 999]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_codes_are_found_and_honest_values_are_not(name):
    rng, (draw, codes) = np.random.default_rng(1), COLUMNS[name]
    for n in np.repeat([5, 12, 30, 200], 100):
        assert not find_codes(values := draw(rng, n).round()).any(), values
    for code in codes:
        assert np.flatnonzero(find_codes(np.append(values, [code] * 3))).tolist() == [200, 201, 202]


@pytest.mark.parametrize(
    "values",
    [
        [*range(30, 71), 99],
        [*range(90, 101), *range(90, 101), 66, 9],
        [0] * 40 + [1, 1, 2, 3, 5, 8, 21, 99],
        [0, 1, 2] * 20 + [9],
        [-1, 0, 1] * 20,
        [201, 101, 1, -99],
        [1, 2, 1, 9],
    ],
)
def test_real_values_may_look_like_codes(values):
    assert not find_codes(np.array(values, float)).any()


def test_each_method_names_the_row_of_a_code():
    x, y = pd.Series([1, 2, 3, 4, 5], list("abcde")), pd.Series([2, 4, -99, 8, 9], list("abcde"))
    for method in (judge_relation, paired_test):
        with pytest.raises(InputError, match="-99 in row c"):
            method(x, y)
        with pytest.raises(InputError, match="-99 at position 3"):
            method(list(y), list(x))
    pairs = pd.DataFrame({"trial": "A", "cue": x, "criterion": y})
    with pytest.raises(InputError, match=r"trial A.*row c"):
        judge_trials(pairs)
    with pytest.raises(InputError, match="row c"):
        confidence_errors(compare_variants(pairs.drop("c")), pairs.assign(confidence=y))


def test_a_code_in_a_file_of_pairs_is_named_by_the_files_row(tmp_path):
    (tmp_path / "pairs.csv").write_text("cue,criterion\n5,9\n4,-99\n3,6\n2,4\n1,2\n")
    with pytest.raises(InputError, match="-99 in row 3"):
        read_pairs(tmp_path / "pairs.csv")


@pytest.mark.parametrize(
    "method",
    [
        lambda x, y: judge_relation(x, y).confidence,
        lambda x, y: paired_test(x, y).t,
        lambda x, y: summarise_people({"x": x}, y, 5, 10.0).root[-1, -1],
    ],
)
def test_two_series_are_paired_by_label_or_refused(method):
    x = pd.Series(np.arange(1.0, 11), list("abcdefghij"))
    y = 2 * x + np.random.default_rng(1).normal(size=10)
    assert method(x, y.sample(frac=1, random_state=1)) == method(x.to_numpy(), y.to_numpy())
    for other in (y.reset_index(drop=True), y.rename({"a": "b"}), y[1:]):
        with pytest.raises(InputError, match="labels"):
            method(x, other)


@pytest.mark.lengthy
@pytest.mark.parametrize("formula", ["y ~ z", "y ~ x +", "y ~ log(x", "y ~ lg(x)", "y x"])
def test_a_mistake_in_a_formula_shows_in_jupyter_without_a_traceback(formula, capsys):
    from IPython.core.interactiveshell import InteractiveShell

    table = pd.DataFrame({"x": [1.0, 2, 3, 5], "y": [2.0, 1, 4, 4]})
    shell = InteractiveShell(user_ns={"fl": fl, "table": table}, user_module=ModuleType("cell"))
    error = shell.run_cell(f"a = 1\nfl.regress({formula!r}, table)").error_in_exec
    line, message = capsys.readouterr().out.split("\n", 1)
    assert line == f"In line 2: fl.regress({formula!r}, table)"
    assert message.strip() == f"InputError: {error}"
