import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from funclearn import InputError, NotConverged, Prior, Unsupported, compare, convergence, regress
from funclearn.bayes import exact_log_bf, summarise
from funclearn.bayes._engines import grid, importance
from funclearn.bayes._engines.gaussian import integrate_out

METHODS = ["exact", pytest.param("bridge", marks=pytest.mark.lengthy)]
ONE_COMPILE = pytest.mark.xdist_group("slopes")  # two workers would each compile the same model
PAPER = Prior(intercept_sd=100, coefficient_sd=100, sd_scale=100)
FIXED = "abs_error ~ passive + quadratic + horizon_z"
FORMULA = f"{FIXED} + (1 | participant)"


@pytest.fixture
def small(reference):
    return reference("regression_S")


@pytest.fixture
def slopes():
    rng = np.random.default_rng(1)
    person, x = np.repeat(np.arange(60), 8), rng.normal(0, 10, 480)
    effects = rng.multivariate_normal([5, 0.3], [[4, 0.24], [0.24, 0.04]], 60)[person]
    y = effects[:, 0] + effects[:, 1] * x + rng.normal(size=480)
    return pd.DataFrame({"y": y, "x": x, "g": person})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", "AS")
def test_random_intercept_model_matches_the_reference(reference, name, method):
    fit = regress(FORMULA, reference(f"regression_{name}"), prior=PAPER, seed=1, method=method)
    tolerance = 0.02 if method == "bridge" else 1e-4
    logml = reference("log_marginal_likelihoods").set_index(["dataset", "model"]).logml[name]
    assert fit.evidence.log_marginal_likelihood == pytest.approx(logml["full"], abs=tolerance)
    assert list(fit.effects.index) == ["passive", "quadratic", "horizon_z"]
    for term, row in fit.effects.iterrows():
        null = logml[f"no_{term}"]
        assert fit.reduced[term].log_marginal_likelihood == pytest.approx(null, abs=tolerance)
        assert row.log_bf == pytest.approx(logml["full"] - null, abs=tolerance)
        assert 0 < row.log_bf_error < 0.01 if method == "bridge" else row.log_bf_error == 0

    exact = reference("posteriors").query("dataset == @name")[["mean", "sd", "hdi_lo", "hdi_hi"]]
    ours = fit.parameters.iloc[[0, 1, 2, 3, 5, 4]]
    misses = np.abs(ours.to_numpy() - exact.to_numpy()) / exact[["sd"]].to_numpy()
    assert misses[:4].max() < 0.03  # coefficients
    assert misses[4:, :2].max() < 0.1 and misses[4:].max() < 0.3  # SDs, from the draws alone
    drawn = az.summary(fit.posterior, var_names="coefficient", round_to="none")
    assert np.abs((drawn["mean"].to_numpy() - exact["mean"][:4]) / exact["sd"][:4]).max() < 0.1
    assert drawn["sd"].to_numpy() == pytest.approx(exact["sd"][:4], rel=0.07)


@pytest.mark.parametrize("name", "AS")
def test_the_grids_draws_have_the_reference_posterior(reference, name):
    fit = regress(FORMULA, reference(f"regression_{name}"), PAPER, seed=1, test=[], draws=25_000)
    exact = reference("posteriors").query("dataset == @name")[["mean", "sd", "hdi_lo", "hdi_hi"]]
    ours = fit.parameters.iloc[[0, 1, 2, 3, 5, 4]]
    misses = np.abs(ours.to_numpy() - exact.to_numpy()) / exact[["sd"]].to_numpy()
    assert misses[:, :2].max() < 0.01 and misses.max() < 0.06
    sigma = fit.posterior["posterior"]["sigma"].to_numpy().ravel()
    assert len(set(sigma)) == len(sigma) and abs(np.corrcoef(sigma[1:], sigma[:-1])[0, 1]) < 0.01
    assert ours.loc["sigma", "hdi_low":].tolist() == pytest.approx(az.hdi(sigma, prob=0.95))


@pytest.mark.parametrize("rows", [4, 9, 200])
def test_flat_priors_give_students_t_and_a_chi_square(rows):
    x, y = np.random.default_rng(1).normal(size=(2, rows))
    table, flat = pd.DataFrame({"x": x, "y": y}), Prior(1e5, 1e5, 1e5)
    fit, line = regress("y ~ x", table, flat, seed=1, draws=10_000), stats.linregress(x, y)
    squares = np.sum((y - line.intercept - line.slope * x) ** 2)
    df = rows - 2 - 1  # a flat prior on σ, and not on its log, costs one more
    slope = stats.t(df, line.slope, line.stderr * np.sqrt((rows - 2) / df))
    assert fit.effects.loc["x", "hdi_low":"hdi_high"].tolist() == pytest.approx(
        slope.interval(0.95), abs=0.003 * np.ptp(slope.interval(0.95))
    )
    assert stats.kstest(fit.draws.beta[:, 1], slope.cdf).pvalue > 0.01
    assert stats.kstest(squares / fit.draws.sigma**2, stats.chi2(df).cdf).pvalue > 0.01


@pytest.mark.lengthy
@pytest.mark.parametrize("effect", ["1", "0 + x"])
def test_the_grid_and_nuts_agree_on_an_sd_whose_peak_is_at_zero(effect):
    x, y = np.random.default_rng(2).normal(size=(2, 60))
    table = pd.DataFrame({"x": x, "y": y, "g": np.arange(60) % 12})
    exact, sampled = (
        regress(f"y ~ x + ({effect} | g)", table, seed=1, test=[], draws=2000, method=method)
        for method in ("exact", "bridge")
    )
    assert "sample_stats" in sampled.posterior and exact.parameters.hdi_low.iloc[-1] < 0.001
    for name in ("sigma", "sd"):
        a, b = (fit.posterior["posterior"][name].to_numpy().ravel() for fit in (exact, sampled))
        assert stats.ks_2samp(a, b).statistic < 0.03


@pytest.mark.lengthy
def test_the_exact_route_is_the_default_and_loads_no_sampler():
    script = """
import sys, pandas, funclearn
table = pandas.DataFrame({"y": [1, 3, 2, 6, 5, 9], "x": [0, 1] * 3, "g": [0, 0, 1, 1, 2, 2]})
fit = funclearn.regress("y ~ x + (1 | g)", table, workers=-1)
fit.predict(table), fit.group_effects(), fit.one_sided("x", "positive")
print(fit.evidence.method, *sys.modules)
"""
    method, *loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"pymc", "pytensor", "numba", "nutpie", "arviz_stats", "xarray", "scipy.stats"}
    assert method == "exact" and heavy.isdisjoint(loaded)


def test_a_method_that_cannot_fit_the_model_is_refused(small):
    with pytest.raises(InputError, match="The method is"):
        regress(FORMULA, small, method="nuts")
    with pytest.raises(Unsupported, match="one random effect"):
        regress(f"{FIXED} + (passive | participant)", small, method="exact")
    with pytest.raises(Unsupported, match="importance"):
        regress("abs_error > 5 ~ passive", small, method="bridge")


@pytest.mark.lengthy
@ONE_COMPILE
@pytest.mark.parametrize("method", [None, pytest.param("bridge", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", "SA")
def test_maximal_model_matches_the_reference(reference, name, method):
    formula = f"{FIXED} + (1 + passive + quadratic + horizon_z | participant)"
    table = reference(f"regression_{name}")
    fit = regress(formula, table, PAPER, seed=1, test=["passive"], method=method)
    assert fit.evidence.method == ("warp3" if method else "importance")
    logml = reference("log_marginal_likelihoods").set_index(["dataset", "model"]).logml[name]
    ours = [e.log_marginal_likelihood for e in (fit.evidence, fit.reduced["passive"])]
    assert ours == pytest.approx(logml[["maximal_full", "maximal_no_passive"]].tolist(), abs=0.1)
    assert fit.effects.log_bf.isna().tolist() == [False, True, True]


@pytest.mark.slow
@ONE_COMPILE
def test_nuts_takes_over_where_importance_sampling_fails_and_they_agree(slopes, monkeypatch):
    first = regress("y ~ x + (x | g)", slopes, seed=1, test=[])
    monkeypatch.setattr(importance, "MAX_ERROR", 0)
    monkeypatch.setattr(importance, "MAX_BATCHES", 1)
    second = regress("y ~ x + (x | g)", slopes, seed=1, test=[])
    assert (first.evidence.method, second.evidence.method) == ("importance", "warp3")
    assert compare(first, second).log_bf == pytest.approx(0, abs=0.04)
    for name in ("sigma", "sd", "correlation"):
        a, b = (
            fit.posterior["posterior"][name].to_numpy().reshape(6000, -1) for fit in (first, second)
        )
        varying = a.std(axis=0) > 1e-9
        assert stats.ks_2samp(a[:, varying], b[:, varying]).statistic.max() < 0.05


@ONE_COMPILE
@pytest.mark.parametrize("method", [None, pytest.param("bridge", marks=pytest.mark.slow)])
def test_within_person_slopes_match_a_grid_and_are_recovered(slopes, method):
    fit = regress("y ~ x + (x | g)", slopes, seed=1, test=[], method=method)
    truth = pd.Series({"x": 0.3, "sigma": 1, "sd(Intercept at 0)": 2, "sd(x)": 0.2})
    found = fit.parameters.loc[truth.index]
    assert (abs(found["mean"] - truth) < 3 * found["sd"]).all()
    assert fit.posterior["posterior"]["correlation"][..., 0, 1].mean() == pytest.approx(0.6, 0.4)
    assert fit.replicate(50, seed=1).std() == pytest.approx(np.std(slopes.y), rel=0.1)

    # For two effects LKJ(1) is uniform on the correlation.
    model = integrate_out(fit.statistics, Prior())
    sd_axis = np.linspace(1, 3.4, 20)
    axes = [np.linspace(0.83, 1.2, 12), sd_axis, sd_axis, np.linspace(-0.1, 0.95, 16)]
    sigma, a, b, r = np.reshape(np.meshgrid(*axes), (4, -1))
    variances = np.column_stack([sigma**2, a**2, a * b * r, a * b * r, b**2])
    priors = stats.halfcauchy(0, model.sd_scales[0]).logpdf([sigma, a, b]).sum(axis=0) - np.log(2)
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    summed = special.logsumexp(model.log_likelihood(variances) + priors, b=cell)
    assert fit.evidence.log_marginal_likelihood == pytest.approx(summed, abs=0.03)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale, shift", [(1000, 5000), (0.001, 0)])
def test_other_units_give_the_same_answer(small, scale, shift, method):
    moved = small.assign(abs_error=small.abs_error * scale + shift)
    before, after = (
        regress(FORMULA, t, seed=1, test="passive", method=method) for t in (small, moved)
    )
    assert after.effects.log_bf.iloc[0] == pytest.approx(before.effects.log_bf.iloc[0], abs=0.02)
    assert after.effects["mean"].to_numpy() / scale == pytest.approx(before.effects["mean"], 0.02)
    assert after.evidence.ess >= before.evidence.ess / 3


def test_a_factors_contrasts_share_its_bayes_factor(small):
    table = small.assign(kind=pd.Categorical(list("cab") * 40, categories=list("cabd")))
    fit = regress("abs_error ~ kind * passive", table, seed=1)
    assert list(fit.effects.index[:3]) == ["kind[a - c]", "kind[b - c]", "passive"]
    expected = [exact_log_bf(fit.statistics, term) for term in fit.statistics.terms[1:]]
    assert fit.effects.log_bf.to_numpy() == pytest.approx(expected, abs=0.02)
    assert fit.effects.log_bf.nunique() == 3
    assert fit.replicate(3, seed=1).shape == (3, 120)


def test_calls_in_a_formula_transform_their_columns(small):
    by_hand = small.assign(y=np.log(small.abs_error.abs()), x=small.horizon_z**2)
    called = summarise("log(abs(abs_error)) ~ I(horizon_z ** 2) + scale(passive)", small)
    expected = exact_log_bf(summarise("y ~ x + passive", by_hand), "x")
    assert exact_log_bf(called, called.terms[1]) == pytest.approx(expected)


def test_incomplete_rows_leave_every_model_and_are_counted(small):
    holed = small.convert_dtypes().assign(notes=None).set_axis([0] * 120)
    for row, column in enumerate([0, 1, 4]):
        holed.iloc[row * 7, column] = pd.NA
    fit = regress(FORMULA, holed, seed=1, test=["passive"])
    assert (fit.rows, fit.dropped) == (117, 3)
    complete = exact_log_bf(summarise(FORMULA, small.drop(index=[0, 7, 14])), "passive")
    assert fit.effects.log_bf["passive"] == pytest.approx(complete, abs=0.02)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "cards, method",
    [("+ (1 | card)", None), pytest.param("", "bridge", marks=pytest.mark.slow)],  # loads PyMC
)
def test_workers_do_not_change_the_fit(reference, cards, method):
    formula, table = f"error ~ passive + (1 | participant) {cards}", reference("regression_C")
    alone, shared = (regress(formula, table, seed=3, workers=n, method=method) for n in (1, 2))
    pd.testing.assert_frame_equal(alone.effects, shared.effects)
    assert alone.reduced.keys() == shared.reduced.keys()


def test_a_seed_repeats_the_fit_and_labels_stay_text(small):
    table = small.assign(kind=["<b>", "<i>"] * 60)
    first, second, other = (regress("abs_error ~ kind", table, seed=seed) for seed in (3, 3, 4))
    pd.testing.assert_frame_equal(first.parameters, second.parameters)
    pd.testing.assert_frame_equal(first.effects, other.effects, check_exact=True)
    assert "kind[&lt;i&gt; - &lt;b&gt;]" in first._repr_html_()


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "limit, value, cause",
    [
        ("MIN_ESS", 10**6, "effective"),
        ("MAX_RHAT", 0.9, "mixed"),
        ("MAX_DIVERGENT", -1, "diverged"),
    ],
)
def test_a_fit_that_does_not_converge_raises(small, monkeypatch, limit, value, cause):
    monkeypatch.setattr(convergence, "MAX_RHAT", 2)
    monkeypatch.setattr(convergence, limit, value)
    with pytest.raises(NotConverged, match=cause):
        regress(FORMULA, small, seed=1, draws=100, method="bridge")


@pytest.mark.lengthy
def test_a_bridge_that_disagrees_with_the_quadrature_raises(small, monkeypatch):
    exact = grid.integrate
    monkeypatch.setattr(grid, "integrate", lambda *model: exact(*model) + 0.2)
    with pytest.raises(NotConverged, match="missed part of the posterior"):
        regress(FORMULA, small, seed=1, method="bridge")


def test_cell_means_far_from_zero_are_not_shrunk_without_an_intercept():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"cond": ["a", "b"] * 50, "rt": rng.normal([2000, 2100] * 50, 50)})
    fit = regress("rt ~ 0 + cond", table, seed=1, test=[])
    assert fit.effects["mean"].to_numpy() == pytest.approx(
        table.groupby("cond")["rt"].mean(), abs=1
    )


@pytest.mark.lengthy
def test_nuts_is_given_the_true_gradient(small):
    """A wrong one would only slow the sampler, so no result would show it."""
    from funclearn.bayes._engines import nuts

    model = integrate_out(summarise(FORMULA, small), Prior())
    function, names = nuts._compile(1, 1)
    data, point = (
        [np.array(getattr(model, name), order="C") for name in names],
        np.array([0.9, 0.3]),
    )
    slopes = optimize.approx_fprime(point, lambda x: float(function(x, *data)[0]), 1e-7)
    assert function(point, *data)[1] == pytest.approx(slopes, rel=1e-4)
