"""Predictions, group effects, contrasts and comparisons, against dense algebra and closed forms."""

import pickle
from contextlib import suppress

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.dates import date2num
from scipy import special, stats
from scipy.linalg import block_diag

from funclearn import InputError, Prior, Unsupported, compare, regress
from funclearn.bayes import exact_log_bf
from funclearn.report import plot_fit

pytestmark = pytest.mark.lengthy


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    person, item = rng.integers(20, size=240), rng.integers(6, size=240)
    f, h, x = (
        rng.choice(["a", "b", "$\\c$"], 240),
        rng.choice(["u", "v"], 240),
        rng.normal(9, 2, 240),
    )
    y = 0.4 * x + (f == "b") * (h == "v") + rng.normal(size=20)[person] + 0.3 * item
    y += rng.normal(size=240)
    return pd.DataFrame({"y": y, "x": x, "f": f, "h": h, "person": person, "item": item})


@pytest.mark.parametrize("groups", ["(1 | person)", "(x | person)", "(1 | person) + (1 | item)"])
def test_group_effects_and_predictions_match_the_dense_normal(table, groups):
    fit = regress(f"y ~ x + {groups}", table, seed=1, test=[])
    draws, x, z = fit.draws, fit.design.x.to_numpy(), fit.design.z.to_numpy()
    indicators = [np.eye(len(g.levels))[g.codes] for g in fit.design.groupings]
    dense = np.hstack([(i[:, :, None] * z[:, None]).reshape(240, -1) for i in indicators])
    to_zero = np.eye(dense.shape[1])
    if groups == "(x | person)":  # the fitted intercepts are at the mean of x
        to_zero = np.kron(np.eye(20), [[1, -table.x.mean()], [0, 1]])
    dense, means, variances = dense @ np.linalg.inv(to_zero), [], []
    for d in range(0, len(draws.beta), len(draws.beta) // 500):
        blocks = [
            np.kron(np.eye(i.shape[1]), r[d] @ r[d].T)
            for i, r in zip(indicators, draws.roots, strict=True)
        ]
        precision = np.linalg.inv(to_zero @ block_diag(*blocks) @ to_zero.T)
        covariance = np.linalg.inv(precision + dense.T @ dense / draws.sigma[d] ** 2)
        means.append(covariance @ dense.T @ (table.y - x @ draws.beta[d]) / draws.sigma[d] ** 2)
        variances.append(covariance.diagonal())
    mean, sd = np.mean(means, axis=0), np.sqrt(np.var(means, axis=0) + np.mean(variances, axis=0))
    found = pd.concat([fit.group_effects(g.name) for g in fit.design.groupings])
    assert (np.abs(found["mean"] - mean) < 0.2 * sd).all()
    assert found["sd"].to_numpy() == pytest.approx(sd, rel=0.15)

    known, new = fit.predict(table), fit.predict(table[["x"]])
    population = x @ fit.parameters["mean"][:2]
    assert new["mean"].to_numpy() == pytest.approx(population, abs=0.05)
    assert known["mean"].to_numpy() == pytest.approx(population + dense @ mean, abs=0.1)
    for predicted in (known, new):
        assert 0.92 < table.y.between(predicted.outcome_low, predicted.outcome_high).mean() < 0.99
    assert (new.outcome_high - new.outcome_low).min() > (
        known.outcome_high - known.outcome_low
    ).mean()


def test_no_group_effect_is_drawn_until_a_group_is_named(table):
    fit = regress("y ~ x + (1 | person)", table, seed=1, test=[])
    rows = table[:2].assign(person=[99, 3])
    before = fit.predict(rows[:1])["mean"]
    assert "effects" not in vars(fit.draws)
    after = fit.predict(rows)["mean"]
    assert "effects" in vars(fit.draws) and after[0] == pytest.approx(before[0])


def test_new_rows_are_coded_as_the_fitted_ones_were(table):
    fit = regress(
        "y ~ poly(x, 2) * f + scale(item) * I(x - mean(x) > 1) + (1 | person)", table, test=[]
    )
    some = table.iloc[[5, 3]].assign(x=[table.x[5], np.nan])
    predicted = fit.predict(some)
    assert predicted["mean"][5] == pytest.approx(fit.predict(table)["mean"][5])
    assert predicted.loc[3].isna().all()
    for change, cause in [
        ({"f": "z"}, "level 'z'"),
        ({"person": "3"}, "text"),
        ({"x": "9"}, "text"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit.predict(some.assign(**change))


@pytest.mark.parametrize("prior", [None, Prior(100, 100, 100)])
def test_contrasts_are_differences_between_cell_means(table, prior):
    fit = regress("y ~ f * h", table, prior, seed=1, test=[])
    cells = table.pivot_table("y", "f", "h")
    overall, simple = fit.contrasts("f")["mean"], fit.contrasts("h", by="f")["mean"]
    assert overall["f[b - a]"] == pytest.approx((cells.loc["b"] - cells.loc["a"]).mean(), abs=0.04)
    assert simple.index[-1] == "h[v - u] at f[b]"
    assert simple.tolist() == pytest.approx((cells.v - cells.u).tolist(), abs=0.04)
    with pytest.raises(InputError, match="factors of the model"):
        fit.contrasts("x")


# Each of these is 0 where the numbers are 0 and the factors have their first levels.
PIECES = ["x", "w", "f", "h", "I(x^2)", "poly(w, 2, raw=TRUE)", "log1p(x)", "I(x * w)", "x:w"]
PIECES += ["f * x", "h * w", "f * h", "h * (x + I(x^2))", 'w:I(f == "b")', 'I((h == "v") * x)']


@pytest.mark.parametrize("seed", range(12))
def test_every_summary_agrees_with_predict(table, seed):
    rng, table = np.random.default_rng(seed), table.assign(w=table.item + table.x / 3)
    table = table[:80].eval("y = y + x * w * (f == 'b') / 9 + (h == 'v') * (x - 9) ** 2")
    for _ in range(50):
        formula = f"y ~ f + h + x + {' + '.join(rng.choice(PIECES, 3, replace=False))}"
        with suppress(InputError):  # some draws are collinear
            fit = regress(formula, table, [None, Prior(99, 99, 99)][seed % 2], seed=1, test=[])
            break

    def predicted(rows, **values):
        return fit.predict(rows.assign(**values))["mean"].mean()

    cells = {(f, h): predicted(table, f=f, h=h) for f in "ab" for h in "uv"}
    simple = {h: cells["b", h] - cells["a", h] for h in "uv"}
    assert fit.contrasts("f")["mean"]["f[b - a]"] == pytest.approx(np.mean([*simple.values()]))
    assert fit.contrasts("f", by="h")["mean"]["f[b - a] at h[v]"] == pytest.approx(simple["v"])
    at_zero = predicted(table[:1], x=0, w=0, f=min(table.f), h="u")
    drawn = fit.posterior["posterior"]["coefficient"].sel(term="Intercept at 0")
    assert drawn.mean().item() == pytest.approx(at_zero)
    mean, sd = fit.parameters.loc["Intercept at 0", ["mean", "sd"]]
    assert (mean, sd) == pytest.approx((at_zero, drawn.std().item()), abs=0.1 * sd)
    x, y = plot_fit(fit, "x", by="h").lines[1].get_xydata()[7]
    assert y == pytest.approx(predicted(table[table.h == "v"], x=x))
    plt.close("all")


def test_a_contrast_uses_the_rows_that_have_a_prediction_at_each_level(table):
    table = table.assign(dose=table.x.where(table.h == "v"))
    fit = regress(
        'y ~ h + ifelse(h == "v", dose, 0) + x + I(x > 9)',
        table.assign(x=table.x[::-1].array),
        seed=1,
        test=[],
    )
    treated = fit.design.rows.dropna()
    gap = fit.predict(treated)["mean"] - fit.predict(treated.assign(h="u", dose=np.nan))["mean"]
    assert gap.notna().all()
    assert fit.contrasts("h")["mean"].item() == pytest.approx(gap.mean())
    with pytest.raises(InputError, match="needs `predict`"):
        fit.contrasts("I(x > 9)")


def test_a_persons_intercept_and_its_sd_are_at_zero_too():
    rng, (person, day) = np.random.default_rng(0), np.divmod(np.arange(180), 10)
    start, slope = rng.normal(250, 10, 18), rng.normal(10, 8, 18)
    rt = start[person] + slope[person] * day + rng.normal(0, 5, 180)
    table = pd.DataFrame({"rt": rt, "day": day, "person": person})
    fit = regress("rt ~ day + (day | person)", table, seed=1, test=[])
    own = (
        fit.group_effects()["mean"][:, "Intercept at 0"] + fit.parameters["mean"]["Intercept at 0"]
    )
    assert own.tolist() == pytest.approx(fit.predict(table[day == 0])["mean"].tolist(), abs=0.15)
    assert fit.parameters["mean"]["sd(Intercept at 0)"] == pytest.approx(start.std(ddof=1), rel=0.3)
    correlation = fit.posterior["posterior"]["correlation"][..., 0, 1].mean()
    assert correlation == pytest.approx(np.corrcoef(start, slope)[0, 1], abs=0.25)


def test_the_plot_counts_trials_and_not_rows():
    counts = pd.DataFrame({"x": np.repeat(range(4), 2), "g": ["a", "b"] * 4, "n": [200, 10] * 4})
    counts["k"] = [20, 7, 30, 8, 46, 9, 62, 9]
    fit = regress("cbind(k, n - k) ~ x + g", counts, seed=1, test=[])
    expected = np.average(fit.predict(counts.assign(x=0))["mean"], weights=counts.n)
    assert plot_fit(fit, "x").lines[0].get_ydata()[0] == pytest.approx(expected)
    plt.close("all")


def test_a_date_is_predicted_and_plotted(table):
    table = table.assign(day=pd.Timestamp("2024-03-01") + pd.to_timedelta(table.x, unit="D"))
    fit = regress("y ~ day", table, seed=1, test=[])
    day, y = plot_fit(fit, "day").lines[0].get_xydata()[0]
    assert day == pytest.approx(date2num(table.day.min()))
    assert y == pytest.approx(fit.predict(table.nsmallest(1, "x"))["mean"].item())
    plt.close("all")


@pytest.mark.parametrize("index", [[], ["label"], ["f", "label"]])
def test_arviz_gets_each_row_under_its_own_label(table, index, tmp_path):
    table = table.assign(label=[f"r{i}" for i in table.index], x=table.x.drop([3, 4]))
    table.loc[100, "y"] = 25
    table = table.set_index(index) if index else table
    traces = [regress("y ~ x", t, seed=1, test=[]).to_arviz() for t in (table, table[::-1])]
    first, second = (trace["log_likelihood"]["y"].mean(["chain", "draw"]) for trace in traces)
    assert str(first.idxmin().item()) == str(table.index[100])
    assert first.to_numpy() == pytest.approx(second.to_numpy(), rel=0.03)
    traces[0].to_netcdf(tmp_path / "fit.nc")
    with pytest.raises(InputError, match="repeats"):
        regress("y ~ x", table.set_index("person"), test=[]).to_arviz()


@pytest.mark.parametrize("effects", ["1", "x"])
def test_a_large_tables_chains_are_thinned_for_arviz_and_stay_in_step(table, effects, monkeypatch):
    fit = regress(f"y ~ x + ({effects} | person)", table, seed=1, test=[], draws=1500)
    whole = fit.to_arviz()
    monkeypatch.setattr("funclearn.bayes.regression.MAX_POINTWISE", 1)
    thinned = fit.to_arviz()
    assert {thinned[group].sizes["draw"] for group in ("posterior", "log_likelihood")} == {500}
    assert az.loo(thinned).elpd == pytest.approx(az.loo(whole).elpd, abs=1)
    # No normal density passes its peak, which depends on the same draw's sigma.
    peak = -np.log(thinned["posterior"]["sigma"] * np.sqrt(2 * np.pi))
    assert (peak - thinned["log_likelihood"]["y"].max("row")).to_numpy() == pytest.approx(
        0, abs=0.01
    )


@pytest.mark.parametrize("method", ["exact", pytest.param("bridge", marks=pytest.mark.slow)])
@pytest.mark.parametrize("slope", [0, 3])
def test_one_sided_bayes_factors_match_a_grid_in_both_directions(table, slope, method):
    x = table.x - table.x.mean()
    y = slope * x + np.random.default_rng(2).normal(size=240)
    table = pd.DataFrame({"x": x, "y": y})
    fit = regress("y ~ 0 + x", table, Prior(None, 1, 1), seed=1, method=method)
    beta, sigma = np.linspace(0, 2, 4001) ** 2, np.geomspace(0.7, 9, 400)[:, None]
    for side, b in {"positive": beta, "negative": -beta}.items():
        squares = y @ y - 2 * b * (x @ y) + b**2 * (x @ x)
        joint = -squares / sigma**2 / 2 - 239 * np.log(sigma) + stats.halfcauchy.logpdf(sigma)
        given = special.logsumexp(joint, axis=0)
        grid = special.logsumexp(given - given[0], b=stats.halfnorm.pdf(beta) * np.gradient(beta))
        assert fit.one_sided("x", side).log_bf == pytest.approx(grid, abs=0.03)


def test_a_factor_with_three_levels_has_no_one_direction(table):
    with pytest.raises(Unsupported, match="several"):
        regress("y ~ f", table, seed=1).one_sided("f", "positive")


def test_fits_are_compared_only_on_the_same_outcomes(table):
    full, null = regress("y ~ x + h", table, seed=1), regress("y ~ x", table[::-1], seed=1, test=[])
    assert compare(full, null).log_bf == pytest.approx(exact_log_bf(full.statistics, "h"))
    assert compare(full, null).error == 0
    holed = table.assign(x=table.x.mask(table.index < 13), h=table.h.mask(table.index >= 227))
    with_x, with_h = (regress(f"y ~ {name}", holed, test=[]) for name in "xh")
    logistic = regress("y > 5 ~ x", table, test=[])
    for pair in [
        (with_x, null),
        (with_x, with_h),
        (regress("log(y + 9) ~ x", table, test=[]), null),
        (regress("y > 5 ~ x", table, test=[], family="gaussian"), logistic),
    ]:
        with pytest.raises(InputError, match=r"different rows|logistic"):
            compare(*pair)
    assert compare(with_x, regress("y ~ 1", table[13:].reset_index())).log_bf > 10


def test_equal_answers_do_not_make_other_rows_the_same():
    table = pd.DataFrame({"y": [0, 1, 1, 0, 1, 0, 0, 1], "k": range(8)})
    for pair in [
        [regress("y ~ k", table.drop(row), test=[]) for row in (1, 2)],
        [regress(f"cbind(k, {n} - k) ~ y", table, test=[]) for n in (9, 20)],
    ]:
        with pytest.raises(InputError, match="different rows"):
            compare(*pair)


@pytest.mark.parametrize("outcome", ["y", "y / x", "y > 5"])
def test_arviz_reads_a_fit_and_netcdf_keeps_it(table, outcome, tmp_path):
    fit = regress(f"{outcome} ~ x + f + (1 | person)", table, seed=1, test=[])
    trace = pickle.loads(pickle.dumps(fit)).to_arviz()
    (name,) = trace["observed_data"].data_vars
    loo = az.loo(trace)
    assert 10 < loo.p < 25  # five parameters and twenty shrunken intercepts
    drawn = trace["posterior_predictive"][name]
    assert drawn.mean() == pytest.approx(fit.design.y.mean(), rel=0.02)
    (az.plot_ppc_dist if fit.family == "gaussian" else az.plot_ppc_pava)(trace)
    plt.close("all")
    trace.to_netcdf(tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as saved:
        xr.testing.assert_equal(saved, trace)


@pytest.mark.parametrize("outcome", ["y", "y > 5"])
def test_the_plot_runs_through_the_data(table, outcome):
    fit = regress(f"{outcome} ~ x + f * h + (1 | person)", table, seed=1, test=[])
    y = pd.Series(fit.design.y)
    lines, dots = plot_fit(fit, "x", by="f"), plot_fit(fit, "h")
    lines.figure.canvas.draw()
    for line, (_, rows) in zip(lines.lines, table.groupby("f"), strict=True):
        drawn = np.interp(rows.x, *line.get_data()).mean()
        assert drawn == pytest.approx(y[rows.index].mean(), abs=0.2 * y.std())
    assert dots.lines[0].get_ydata() == pytest.approx(y.groupby(table.h).mean(), abs=0.2 * y.std())
    plt.close("all")


def test_the_plot_averages_over_every_row():
    a, b, x, noise = np.random.default_rng(1).normal(size=(4, 2000))
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": 2 * b + noise / 2})
    table["band"] = pd.cut(a, [-9, 0, 9, 99])
    fit = regress("y ~ x + a + b + band", table, seed=1, test=[])
    (line,) = plot_fit(fit, "x").lines
    assert np.interp(x.mean(), *line.get_data()) == pytest.approx(table.y.mean(), abs=0.003)
    assert plot_fit(fit, "band").lines[0].get_ydata() == pytest.approx(table.y.mean(), abs=0.05)
    plt.close("all")
