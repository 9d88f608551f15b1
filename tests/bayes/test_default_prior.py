"""The default prior gives answers that no origin, unit, label or row order changes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from funclearn import Prior, regress
from funclearn.bayes import exact_log_bf, exact_log_evidence, sensitivity, summarise
from funclearn.bayes._engines.gaussian import integrate_out
from funclearn.bayes.prior import prior_rows

FORMULAS = [
    "y ~ a * b + (1 | person)",
    "y ~ g * h * a",
    "y ~ a + I(a^2) + I(a^3) + b + I(a * b)",
    "y ~ (a + I(a**2)) * g",
    "y ~ poly(a, 2) * b",
    "y ~ scale(a) + I(-a^2.0 / 100) + b",
    "y ~ h + a + I((h == 'u') * a)",
    "y ~ g / a + h",
    "y ~ g:h + b",
]


def unbalanced(seed=0, n=120):
    rng = np.random.default_rng(seed)
    g, h = rng.choice(list("pqr"), n, p=[0.5, 0.3, 0.2]), rng.choice(list("uv"), n, p=[0.7, 0.3])
    a, b, noise = rng.normal(size=(3, n))
    y = 0.3 * a + 0.2 * a * b + (g == "q") * (h == "v") + noise
    return pd.DataFrame({"y": y, "a": a, "b": a + b, "g": g, "h": h, "person": np.arange(n) // 6})


def disguised(table, seed):
    """The same data with other origins, units, labels and row order."""
    rng = np.random.default_rng(seed)
    units = 10 ** rng.uniform(-4, 4, 3) * rng.choice([-1, 1], 3)
    moved = (table[["y", "a", "b"]] + rng.uniform(-1e4, 1e4, 3)) * units
    names = dict(zip("pqruv", rng.permutation(list("ABCDE")), strict=True))
    people = table.person.map(dict(enumerate(rng.permutation(len(table)))))
    table = moved.assign(g=table.g.map(names), h=table.h.map(names), person=people)
    return table.sample(frac=1, random_state=rng)


@pytest.mark.parametrize("formula", FORMULAS)
@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_no_bayes_factor_depends_on_origins_units_labels_or_order(formula, seed):
    table = unbalanced()
    other = disguised(table, seed)
    if "'u'" in formula:
        other["h"] = table.h
    before, after = (summarise(formula, t) for t in (table, other))
    for term in set(before.terms[1:]):
        assert exact_log_bf(after, term) == pytest.approx(exact_log_bf(before, term), abs=1e-4)


@pytest.mark.parametrize("effects", ["a", "g", "g + a", "h * a"])
@settings(max_examples=4)
@given(st.integers(0, 10**6))
def test_nor_does_the_likelihood_of_random_slopes(effects, seed):
    """The prior treats the slopes alike, so it is enough that equal SDs fit equally well."""
    table, formula, ratios = unbalanced(), f"y ~ a + b + (1 + {effects} | person)", []
    for t in (table, disguised(table, seed)):
        full, null = (integrate_out(summarise(formula, t), Prior(), lacks) for lacks in (None, "b"))
        variances = np.append(1, np.eye(len(full.sd_scales) - 1))[None] * full.sd_scales[0] ** 2
        ratios.append(full.log_likelihood(variances) - null.log_likelihood(variances))
    assert ratios[0] == pytest.approx(ratios[1], abs=1e-6)


def test_the_evidence_is_that_of_zellners_prior():
    table = unbalanced(n=30)
    x = np.column_stack([table.a, table.b, table.h == "v"])
    x, y, sd = x - x.mean(axis=0), table.y - table.y.mean(), table.y.std()
    signal = sd**2 * (2.5**2 + 0.5**2 * x @ np.linalg.solve(np.cov(x.T), x.T))
    sigmas, step = np.linspace(0.3, 4, 300, retstep=True)
    terms = [stats.multivariate_normal(cov=signal + s**2 * np.eye(30)).logpdf(y) for s in sigmas]
    expected = special.logsumexp(terms + stats.halfcauchy(0, sd).logpdf(sigmas), b=step)
    for formula in ("y ~ a + b + h", "y ~ 0 + h + a + b", "y ~ I(a - b) + I(a + b) + h"):
        assert exact_log_evidence(summarise(formula, table)) == pytest.approx(expected, abs=1e-5)


def test_a_sensitivity_curve_runs_from_the_null_through_the_default():
    statistics = summarise("y ~ a * b + g", unbalanced())
    for term in ("a", "a:b"):
        curve = sensitivity(statistics, term, [1e-7, Prior().coefficient_sds(statistics)[term]])
        assert curve == pytest.approx([0, exact_log_bf(statistics, term)], abs=1e-5)


def test_a_prior_in_numbers_applies_to_the_columns_as_they_are():
    table, prior = unbalanced().eval("a = a + 5"), Prior(10, 1, 1)
    product, by_hand = (
        summarise("y ~ a * b", table),
        summarise("y ~ a + b + c", table.eval("c=a*b")),
    )
    assert exact_log_bf(product, "b", prior) == pytest.approx(exact_log_bf(by_hand, "b", prior))


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "formula, term, column",
    [
        ("y ~ year * treat", "treat:year", "0.3 * (year - 2015) * treat"),
        ("y ~ age + I(age**2)", "I(age^2)", "-0.03 * (age - 70) ** 2"),
        ("y ~ a + b", "a", "3.6 * (a - b)"),
    ],
)
def test_estimates_are_near_least_squares(formula, term, column):
    rng = np.random.default_rng(1)
    a, b = rng.multivariate_normal([0, 0], [[1, 0.98], [0.98, 1]], 200).T
    table = pd.DataFrame({"year": rng.integers(2010, 2021, 200), "treat": [0, 1] * 100})
    table = table.assign(age=rng.uniform(60, 80, 200), a=a, b=b)
    fit = regress(
        formula, table.assign(y=table.eval(column) + rng.normal(size=200)), seed=1, test=term
    )
    least_squares = np.linalg.lstsq(fit.design.x, fit.design.y)[0]
    assert fit.effects["mean"].to_numpy() == pytest.approx(least_squares[1:], rel=0.03)
    assert fit.effects.log_bf.max() > np.log(100)


@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ log(a + 9) * g"])
def test_the_intercept_is_that_of_the_uncentred_columns(formula):
    design = summarise(formula, unbalanced().eval("a = a + 5")).design
    centred, plain = (
        np.linalg.lstsq(d.x, d.y)[0] for d in (design, design.recoded((False, False)))
    )
    assert (design.to_zero[0] @ centred)[0] == pytest.approx(plain[0])


def test_a_number_for_the_intercept_is_a_prior_on_the_prediction_at_zero():
    statistics = summarise("y ~ a * b", table := unbalanced().eval("a = a + 5").eval("b = b + 3"))
    rows = prior_rows(Prior(intercept_sd=7), statistics)[:, :-1]
    at_zero = statistics.design.fixed.matrix(table[:1].assign(a=0, b=0))
    assert np.linalg.norm(at_zero @ np.linalg.inv(rows)) == pytest.approx(7)


@pytest.mark.lengthy
def test_random_slopes_on_years_are_found():
    rng = np.random.default_rng(1)
    g, year = np.repeat(np.arange(30), 11), np.tile(np.arange(2010, 2021), 30)
    slopes = 0.5 * stats.zscore(rng.normal(size=30))
    y = rng.normal(size=30)[g] + slopes[g] * (year - 2015) + rng.normal(size=330)
    fit = regress("y ~ year + (1 + year | g)", pd.DataFrame({"y": y, "year": year, "g": g}), seed=1)
    assert fit.parameters.loc["sd(year)", "mean"] == pytest.approx(0.5, abs=0.06)
    assert -2 < fit.effects.log_bf["year"] < 0


def test_the_unit_inside_a_logarithm_does_not_matter():
    table, formula = unbalanced().eval("a = exp(a)"), "y ~ log(a) + I(log(a)^2)"
    seconds, ms = (summarise(formula, t) for t in (table, table.eval("a = 1000 * a")))
    assert exact_log_bf(ms, "log(a)") == pytest.approx(exact_log_bf(seconds, "log(a)"))


def test_a_curve_keeps_the_centring_of_its_prior():
    statistics = summarise("y ~ a * b", unbalanced().eval("b = b + 5"))
    prior = Prior(coefficient_sd={"b": 1, "a:b": 0.1})
    assert sensitivity(statistics, "a", [1e-9], prior) == pytest.approx([0], abs=1e-5)
