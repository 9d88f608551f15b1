"""Formulas, against R 4.5's reading of them on `formula_table.csv`."""

import numpy as np
import pandas as pd
import pytest

from funclearn import InputError, Unsupported, regress
from funclearn.bayes import drop_constant_terms, parse_formula, summarise
from funclearn.bayes.design import build_design


@pytest.fixture
def table(reference):
    return reference("formula_table")


def least_squares(design):
    """The rank and the residual sum of squares, which no coding of factors changes."""
    x = design.x.to_numpy() / np.linalg.norm(design.x, axis=0)
    beta, _, rank, _ = np.linalg.lstsq(x, design.y)
    return [rank, np.sum((design.y - x @ beta) ** 2)]


@pytest.mark.parametrize("centred", [True, False])
def test_ordinary_formulas_mean_what_they_mean_in_r(reference, table, centred):
    for row in reference("formulas").itertuples():
        if not row.valid:
            with pytest.raises(InputError):
                build_design(row.formula, table)
            continue
        design = build_design(row.formula, table).recoded((centred, centred))
        found = [design.y.mean(), *least_squares(design), design.z.shape[1]]
        expected = [row.outcome_mean, row.rank, row.rss, row.random_effects]
        assert found == pytest.approx(expected), row.formula


def test_random_formulas_are_read_as_in_r_or_refused(reference, table):
    """These were drawn from R's grammar, with oddities such as `a:0`, and fitted by `lm`."""
    read = 0
    for row in (formulas := reference("random_formulas")).itertuples():
        try:
            found = least_squares(build_design(row.formula, table))
        except InputError:
            continue
        assert found == pytest.approx([row.rank, row.rss]), row.formula
        read += 1
    assert read > 0.7 * len(formulas)


def test_columns_may_have_any_name_that_r_allows(table):
    names = {"y": "reaction.time", "a": "class", "b": "âge (years)", "c": "log", "person": "v0"}
    formula = "reaction.time ~ class * `âge (years)` + log(log) + (1 | v0)"
    odd = build_design(formula, table.rename(columns=names))
    plain = build_design("y ~ a * b + log(c) + (1 | person)", table)
    assert list(odd.x) == ["Intercept", "class", "âge (years)", "log(log)", "class:âge (years)"]
    np.testing.assert_array_equal(odd.x, plain.x)


def test_the_design_shows_what_was_fitted(table):
    design = build_design("y - pre ~ a * h + I(a^2)", table)
    a, v = table.a - table.a.mean(), table.h == "v"
    expected = {"Intercept": 1, "a": table.a, "h[v - u]": v, "I(a^2)": a**2}
    expected["a:h[v - u]"] = a * (v - 0.5)
    pd.testing.assert_frame_equal(design.x, pd.DataFrame(expected, dtype=float))
    assert design.y == pytest.approx(table.y - table.pre)


@pytest.mark.parametrize("drop", [True, False])
def test_a_grouping_column_may_be_the_index(table, drop):
    formula = "y ~ a + (1 | person)"
    indexed = summarise(formula, table.set_index("person", drop=drop))
    assert indexed.strata.scatter == pytest.approx(summarise(formula, table).strata.scatter)


def test_long_identifiers_stay_apart(table):
    ids = 2**60 + table.person.factorize()[0]
    (people,) = build_design("y ~ a + (1 | id)", table.assign(id=ids)).groupings
    assert len(people.levels) == table.person.nunique()


def test_constant_terms_can_be_left_out(table):
    table = table.assign(b=np.nan, h="u")
    formula, dropped = drop_constant_terms("log(y) ~ a * h + b + (1 + h + a | person)", table)
    assert formula == "log(y) ~ a + (1 + a | person)"
    assert list(dropped) == ["h", "b", "a:h"]
    assert drop_constant_terms("y ~ 0 + a*f", table) == ("y ~ 0 + a*f", {})
    assert parse_formula(drop_constant_terms("y ~ h", table)[0]).terms == []


@pytest.mark.parametrize(
    "before, after",
    [
        ("I(a/k) + f", "I(a/k) + f"),
        ("I(a > 99) + scale(k) + poly(k, 2) + b", "b"),
        ("a * k", "a"),
        ("one / a + b", "b + a"),
        ("b + a:zero", "b"),
        ("a + late", "a"),
    ],
)
def test_only_what_does_not_vary_is_left_out(table, before, after):
    table = table.assign(k=2, zero=0, one="u", late=table.index < 5, y=table.y[5:])
    formula, _ = drop_constant_terms(f"y ~ {before}", table)
    assert formula == f"y ~ {after}"
    build_design(formula, table)


def test_levels_are_in_alphabetical_order_whatever_their_case(table):
    words = np.resize(["Treatment", "control", "élan", "Control", "fast"], len(table))
    for term in ("g", "factor(g)"):
        levels = build_design(f"y ~ {term}", table.assign(g=words)).variables[term].levels
        assert list(levels) == ["control", "Control", "élan", "fast", "Treatment"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.astype("datetime64[s]").dt.tz_localize("UTC"),
        lambda dates: dates.dt.date,
        lambda dates: dates - pd.Timestamp("1970"),
    ],
)
def test_a_date_counts_in_days(table, convert):
    days = pd.Series(np.arange(19_000.0, 19_120)).drop(3)
    design = build_design("y ~ day", table.assign(day=convert(pd.to_datetime(days, unit="D"))))
    assert design.x["day"].to_dict() == days.to_dict()


@pytest.mark.parametrize(
    "formula",
    [
        "y > 12 ~ a + (a | person)",
        "y ~ a + (a | person) + (1 | f)",
        "y ~ a + (a || person)",
        "y ~ a + (a * b * c | person)",
    ],
)
def test_a_refused_slope_is_not_to_be_dropped(table, formula):
    with pytest.raises(InputError, match=r"Do not simply drop.*Bambi"):
        build_design(formula, table)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"prior": 100}, "must be a Prior"),
        ({"workers": 0}, "workers"),
        ({"family": "poisson"}, "Bambi"),
        ({"test": "b"}, "not a term"),
    ],
)
def test_a_bad_option_names_its_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        regress("y ~ a", table, **options)


@pytest.mark.parametrize(
    "formula, error, cause",
    [
        ("abs_error ~ passive + one", Unsupported, "`one` is constant"),
        ("abs_error ~ passive:active", Unsupported, "`passive:active` is constant"),
        ("abs_error ~ passive + quadratic + active", Unsupported, "collinear: `active`.*`passive`"),
        ("abs_error ~ passive + (1 | row)", Unsupported, "too few rows"),
        ("horizon_z ~ passive + (1 | participant)", Unsupported, "no noise"),
        ("I(passive * 0 + 3) ~ quadratic", Unsupported, "no noise"),
        ("abs_error ~ pasive", InputError, "lacks: pasive"),
        ("abs_error ~ passive +", InputError, "Cannot read"),
        ("passive + quadratic", InputError, "outcome ~ predictors"),
        ("factor(text) ~ passive", InputError, "one column of numbers"),
        ("abs_error ~ log(passive)", InputError, "infinite"),
        ("abs_error ~ text", InputError, "stored as text"),
        ("abs_error ~ (1 | participant) + (1 | row)", Unsupported, "too few rows"),
        ("abs_error ~ (1 | participant:passive) + (1 | participant)", Unsupported, "same way"),
        ("abs_error ~ (row | participant) + (1 | passive)", InputError, "two with.*Bambi"),
        ("abs_error ~ (1 | quadratic/passive/participant)", InputError, "Bambi"),
        ("abs_error ~ (1 + row || participant)", InputError, "Uncorrelated.*Bambi"),
        ("abs_error ~ passive + 1 | participant", InputError, "own brackets"),
        ("abs_error ~ passive - (1 | participant)", InputError, "own brackets"),
        ("abs_error ~ passive * (1 | participant)", InputError, "own brackets"),
        ("abs_error ~ passive + abs_error", InputError, "is the outcome"),
        ("abs_error ~ 2 * passive", InputError, "inside I"),
        ("abs_error ~ .", InputError, "Cannot read"),
        ("abs_error ~ I(row %% 2)", InputError, "Cannot read"),
        ("abs_error ~ I(0 < row < 9)", InputError, "not supported"),
        ("abs_error ~ I(text + 1)", InputError, "not a number"),
        ("abs_error ~ I(text == 1)", InputError, "text with a number"),
        ("abs_error ~ offset(row)", InputError, "offsets"),
        ("abs_error ~ print(row)", InputError, "not supported"),
        ("passive | trials(one) ~ row", InputError, "cbind"),
        ("I(passive + 1) ~ row", InputError, "== 2 ~"),
        ("cbind(passive, -one) ~ row", InputError, "whole numbers"),
        ("passive ~ (row | participant)", InputError, "logistic.*Bambi"),
        ("passive ~ (1 | row)", Unsupported, "too few rows"),
        ("abs_error ~ (1 | participant) + (0 + row | participant)", InputError, "one term"),
    ],
)
def test_a_bad_formula_names_its_cause(reference, formula, error, cause):
    small = reference("regression_S")
    table = small.assign(one=1, active=1 - small.passive, row=range(120))
    with pytest.raises(error, match=cause):
        regress(formula, table.assign(text=table.row.astype(str)))


def test_a_mean_is_taken_before_incomplete_rows_are_dropped(table):
    design = build_design("y ~ scale(a)", table.assign(y=table.y.mask(table.a > 0.5)))
    standard = (table.a - table.a.mean()) / table.a.std()
    assert design.x["scale(a)"].tolist() == pytest.approx(standard[table.a <= 0.5].tolist())


@pytest.mark.parametrize(
    "right", ["0 + c + scale(c):b", "c:a + scale(c):a:b", "a + I(a * mean(b))*c", "I(2 * a^2) + b"]
)
def test_centring_never_changes_the_model(table, right):
    design = build_design(f"y ~ {right}", table)
    assert least_squares(design) == pytest.approx(least_squares(design.recoded((False, False))))
