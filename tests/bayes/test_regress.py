import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from funclearn import NotConverged, Prior, convergence, regress
from funclearn.bayes import exact_log_bf, summarise
from funclearn.bayes._engines import grid
from funclearn.bayes._engines.gaussian import integrate_out

pytestmark = pytest.mark.lengthy

PAPER = Prior(intercept_sd=100, coefficient_sd=100, sd_scale=100)
FIXED = "abs_error ~ passive + quadratic + horizon_z"
FORMULA = f"{FIXED} + (1 | participant)"


@pytest.fixture
def small(reference):
    return reference("regression_S")


@pytest.mark.parametrize("name", "AS")
def test_random_intercept_model_matches_the_reference(reference, name):
    fit = regress(FORMULA, reference(f"regression_{name}"), prior=PAPER, seed=1)
    logml = reference("log_marginal_likelihoods").set_index(["dataset", "model"]).logml[name]
    assert fit.evidence.log_marginal_likelihood == pytest.approx(logml["full"], abs=0.02)
    assert list(fit.effects.index) == ["passive", "quadratic", "horizon_z"]
    for term, row in fit.effects.iterrows():
        null = logml[f"no_{term}"]
        assert fit.reduced[term].log_marginal_likelihood == pytest.approx(null, abs=0.02)
        assert row.log_bf == pytest.approx(logml["full"] - null, abs=0.02)
        assert 0 < row.log_bf_error < 0.01

    exact = reference("posteriors").query("dataset == @name")[["mean", "sd", "hdi_lo", "hdi_hi"]]
    ours = fit.parameters.iloc[[0, 1, 2, 3, 5, 4]]
    misses = np.abs(ours.to_numpy() - exact.to_numpy()) / exact[["sd"]].to_numpy()
    assert misses[:4].max() < 0.03  # coefficients
    assert misses[4:, :2].max() < 0.1 and misses[4:].max() < 0.3  # SDs, from the draws alone
    drawn = az.summary(fit.posterior, var_names="coefficient", round_to="none")
    assert np.abs((drawn["mean"].to_numpy() - exact["mean"][:4]) / exact["sd"][:4]).max() < 0.1
    assert drawn["sd"].to_numpy() == pytest.approx(exact["sd"][:4], rel=0.07)


@pytest.mark.parametrize("name", ["S", pytest.param("A", marks=pytest.mark.slow)])
def test_maximal_model_matches_the_reference(reference, name):
    formula = f"{FIXED} + (1 + passive + quadratic + horizon_z | participant)"
    fit = regress(formula, reference(f"regression_{name}"), PAPER, seed=1, test=["passive"])
    logml = reference("log_marginal_likelihoods").set_index(["dataset", "model"]).logml[name]
    ours = [e.log_marginal_likelihood for e in (fit.evidence, fit.reduced["passive"])]
    assert ours == pytest.approx(logml[["maximal_full", "maximal_no_passive"]].tolist(), abs=0.1)
    assert fit.effects.log_bf.isna().tolist() == [False, True, True]


@pytest.mark.slow
def test_within_person_slopes_match_a_grid_and_are_recovered():
    rng = np.random.default_rng(1)
    person, x = np.repeat(np.arange(60), 8), rng.normal(0, 10, 480)
    effects = rng.multivariate_normal([5, 0.3], [[4, 0.24], [0.24, 0.04]], 60)[person]
    y = effects[:, 0] + effects[:, 1] * x + rng.normal(size=480)
    fit = regress("y ~ x + (x | g)", pd.DataFrame({"y": y, "x": x, "g": person}), seed=1, test=[])
    truth = pd.Series({"x": 0.3, "sigma": 1, "sd(Intercept at 0)": 2, "sd(x)": 0.2})
    found = fit.parameters.loc[truth.index]
    assert (abs(found["mean"] - truth) < 3 * found["sd"]).all()
    assert fit.posterior["posterior"]["correlation"][..., 0, 1].mean() == pytest.approx(0.6, 0.4)
    assert fit.replicate(50, seed=1).std() == pytest.approx(y.std(), rel=0.1)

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


@pytest.mark.parametrize("scale, shift", [(1000, 5000), (0.001, 0)])
def test_other_units_give_the_same_answer(small, scale, shift):
    moved = small.assign(abs_error=small.abs_error * scale + shift)
    before, after = (regress(FORMULA, t, seed=1, test="passive") for t in (small, moved))
    assert after.effects.log_bf.iloc[0] == pytest.approx(before.effects.log_bf.iloc[0], abs=0.02)
    assert after.effects["mean"].to_numpy() / scale == pytest.approx(before.effects["mean"], 0.02)
    assert after.evidence.ess > before.evidence.ess / 3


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


# With one grouping factor, each worker has to load PyMC.
@pytest.mark.parametrize("cards", ["+ (1 | card)", pytest.param("", marks=pytest.mark.slow)])
def test_workers_do_not_change_the_fit(reference, cards):
    formula, table = f"error ~ passive + (1 | participant) {cards}", reference("regression_C")
    alone, shared = (regress(formula, table, seed=3, workers=n) for n in (1, 2))
    pd.testing.assert_frame_equal(alone.effects, shared.effects)
    assert alone.reduced.keys() == shared.reduced.keys()


def test_a_seed_repeats_the_fit_and_labels_stay_text(small):
    table = small.assign(kind=["<b>", "<i>"] * 60)
    first, second = (regress("abs_error ~ kind", table, seed=3) for _ in range(2))
    pd.testing.assert_frame_equal(first.effects, second.effects)
    assert "kind[&lt;i&gt; - &lt;b&gt;]" in first._repr_html_()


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
        regress(FORMULA, small, seed=1, draws=100)


def test_a_bridge_that_disagrees_with_the_quadrature_raises(small, monkeypatch):
    exact = grid.integrate
    monkeypatch.setattr(grid, "integrate", lambda *model: exact(*model) + 0.2)
    with pytest.raises(NotConverged, match="missed part of the posterior"):
        regress(FORMULA, small, seed=1)


def test_cell_means_far_from_zero_are_not_shrunk_without_an_intercept():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"cond": ["a", "b"] * 50, "rt": rng.normal([2000, 2100] * 50, 50)})
    fit = regress("rt ~ 0 + cond", table, seed=1, test=[])
    assert fit.effects["mean"].to_numpy() == pytest.approx(
        table.groupby("cond")["rt"].mean(), abs=1
    )
