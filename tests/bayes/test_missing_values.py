"""Missing values are dropped as in R, and those in disguise are refused by their row."""

import numpy as np
import pandas as pd
import pytest

from funclearn import InputError
from funclearn.bayes.design import build_design


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=60), "age": rng.integers(18, 70, 60)})
    table = table.assign(hit=rng.integers(2, size=60), a=np.arange(60) % 5, m=rng.normal(size=60))
    return table.assign(answer=np.where(table.hit, "yes", "no")).set_axis(range(100, 160))


def with_cell(table, name, value):
    return table.assign(**{name: table[name].astype(object).mask(table.index == 107, value)})


@pytest.mark.parametrize(
    "formula, name, value",
    [
        ("hit ~ age", "hit", -99),
        ("hit == 1 ~ age", "hit", 9),
        ("hit ~ age", "age", -999),
        ("y ~ log(age)", "age", 999),
        ("y ~ I(age > 40)", "age", -9),
        ("y ~ scale(a)", "a", 99),
        ("y - m ~ age", "m", -99),
        ("y ~ age", "age", "unknown"),
        ("cbind(a, 5 - a) ~ age", "a", -99),
        ("answer == 'yes' ~ age", "answer", "N/A"),
        ("y ~ answer", "answer", "-99"),
    ],
)
def test_a_disguised_missing_value_is_refused_by_its_row(table, formula, name, value):
    with pytest.raises(InputError, match="row 107"):
        build_design(formula, with_cell(table, name, value))


@pytest.mark.parametrize("name", ["age", "a", "hit"])
def test_one_word_does_not_turn_numbers_into_a_factor(table, name):
    table = with_cell(table, name, "unknown").astype({name: str})
    with pytest.raises(InputError, match="'unknown' in row 107"):
        build_design(f"y ~ {name}", table)
    assert build_design(f"y ~ factor({name})", table).x.shape[1] == table[name].nunique()


def test_dates_stored_as_text_do_not_become_a_factor(table):
    with pytest.raises(InputError, match="to_datetime"):
        build_design("y ~ day", table.assign(day=[f"2024-03-{10 + i % 15}" for i in range(60)]))


@pytest.mark.parametrize("spelling", ["Yes", "yes "])
def test_another_spelling_of_an_answer_is_not_counted_against_it(table, spelling):
    with pytest.raises(InputError, match=repr(spelling)):
        build_design("answer == 'yes' ~ age", with_cell(table, "answer", spelling))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ factor(coded)",
        "y ~ ifelse(a > 2, coded, 0)",
        "y ~ I(coded == -99) + ifelse(coded == -99, 0, coded)",
        "y ~ age + (1 | coded)",
        "y ~ dose + region",
        "cbind(hit, n - hit) ~ age",
    ],
)
def test_what_only_looks_like_a_code_is_fitted(table, formula):
    table = table.assign(coded=table.a.mask(table.a == 0, -99), dose=["10", "20", "placebo"] * 20)
    table = table.assign(region=pd.Categorical(["NA", "EU"] * 30), n=[5, 6, 99] * 20)
    assert build_design(formula, table).dropped == 0


@pytest.mark.parametrize("kind", [object, str, "category"])
@pytest.mark.parametrize(
    "formula", ["answer == 'yes' ~ age", "answer ~ age", "y ~ answer", "y ~ (1 | answer)"]
)
def test_blank_text_is_missing(table, formula, kind):
    blank = table.assign(answer=pd.Series(["", " ", *table.answer[2:]], table.index, kind))
    found, expected = build_design(formula, blank), build_design(formula, table[2:])
    assert (found.dropped, found.y.tolist()) == (2, expected.y.tolist())
    pd.testing.assert_frame_equal(found.x, expected.x)


@pytest.mark.parametrize(
    "term, dropped",
    [
        ("ifelse(a > 2, m, 0)", []),
        ("ifelse(a > 1, m, 0)", [2]),
        ("ifelse(m > 0, a, 0)", [0, 1, 2]),
        ("I(a > 1 & m > 0)", [2]),  # FALSE & NA is FALSE
        ("I(a == 0 | m > 0)", [1, 2]),  # TRUE | NA is TRUE
        ("factor(!(m > 0))", [0, 1, 2]),
        ("pmax(m, 0)", [0, 1, 2]),
        ("poly(m, 2)", [0, 1, 2]),
        ("ifelse(a > 2, m - mean(m), 0)", []),
    ],
)
def test_a_row_is_dropped_only_if_a_missing_value_reaches_a_variable(table, term, dropped):
    design = build_design(f"y ~ {term}", table.assign(m=table.m.where(table.a > 2)))
    assert list(design.rows.index) == list(table.index[~table.a.isin(dropped)])
