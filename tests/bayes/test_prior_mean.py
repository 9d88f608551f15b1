"""A prior away from zero, as a replication Bayes factor has, against independent calculations."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats

from funclearn import InputError, Prior, Unsupported, bridge_sample, regress
from funclearn.bayes import exact_log_bf, summarise, summarise_people

FORMULA = "y ~ x + other + (1 | person)"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(16), np.resize([2, 3, 5], 16))
    x, other = person % 2, rng.normal(size=16)[person] + person % 2
    y = 3 + 0.8 * x + other + rng.normal(size=16)[person] + rng.normal(size=len(person))
    return pd.DataFrame({"y": y, "x": x, "other": other, "person": person})


@pytest.mark.parametrize("mean, sd", [(0.8, 0.3), (-0.8, 0.3), (4, 0.2)])
def test_a_small_study_matches_a_dense_integral(table, mean, sd):
    """y is normal given σ and τ. All but the tested term has the default prior."""
    y, scale = table.y.to_numpy(), table.y.std()
    x, other = (table[name].to_numpy() - table[name].mean() for name in ("x", "other"))
    rest = scale**2 * (2.5**2 + 0.5**2 * np.outer(other, other) / other.var(ddof=1))
    x = x - other * (other @ x) / (other @ other)  # the g-prior of `other`, given the term
    same = np.equal.outer(*[table.person.to_numpy()] * 2)
    sigmas, taus = np.exp(np.linspace(-0.8, 1.2, 41)), np.arange(0.04, 8, 0.08)

    def log_evidence(mean, sd):
        terms = []
        for tau in taus:
            sizes, axes = np.linalg.eigh(rest + sd**2 * np.outer(x, x) + tau**2 * same)
            spread = np.sqrt(sizes + sigmas[:, None] ** 2)
            log_q = stats.norm.logpdf((y - y.mean() - mean * x) @ axes, 0, spread).sum(axis=1)
            log_q += stats.halfcauchy.logpdf(sigmas, 0, scale) + np.log(sigmas)
            terms.append(log_q + stats.halfcauchy.logpdf(tau, 0, scale))
        return special.logsumexp(terms)

    prior = Prior(coefficient_sd={"x": sd}, coefficient_mean={"x": mean})
    expected = log_evidence(mean, sd) - log_evidence(0, 0)
    assert exact_log_bf(summarise(FORMULA, table), "x", prior) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("effect", [-0.03, 0, 0.09])
def test_a_large_study_matches_the_normal_closed_form(effect):
    rng, x = np.random.default_rng(2), np.arange(3000) % 2
    means = rng.normal(effect * x, 0.8)
    data = summarise_people({"x": x}, means, 8, rng.chisquare(7 * 3000))
    line = stats.linregress(x, means)
    expected = stats.norm.logpdf(line.slope, 0.09, np.hypot(line.stderr, 0.033))
    expected -= stats.norm.logpdf(line.slope, 0, line.stderr)
    prior = Prior(coefficient_sd={"x": 0.033}, coefficient_mean={"x": 0.09})
    assert exact_log_bf(data, "x", prior) == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_both_routes_match_a_plain_pymc_model(table):
    def log_evidence(has_effect):
        with pm.Model() as model:
            people = pm.HalfCauchy("tau", 2) * pm.Normal("z", shape=16)[table.person.to_numpy()]
            mean = pm.Normal("level", 0, 5) + pm.Normal("b", 0, 2) * table.other.to_numpy() + people
            if has_effect:
                mean += pm.Normal("effect", 1.5, 0.3) * table.x.to_numpy()
            pm.Normal("y", mean, pm.HalfCauchy("sigma", 2), observed=table.y.to_numpy())
            trace = pm.sample(4000, chains=4, cores=1, target_accept=0.9, random_seed=1, quiet=True)
        return bridge_sample(model, trace, seed=1).log_marginal_likelihood

    expected = log_evidence(True) - log_evidence(False)
    prior = Prior(5, {"x": 0.3, "other": 2}, 2, coefficient_mean={"x": 1.5})
    assert exact_log_bf(summarise(FORMULA, table), "x", prior) == pytest.approx(expected, abs=0.06)
    fit = regress(FORMULA, table, prior, seed=1, test="x", method="bridge")
    assert fit.effects.log_bf["x"] == pytest.approx(expected, abs=0.06)


def test_a_logistic_model_matches_a_grid_and_has_no_one_sided_test():
    table = pd.DataFrame({"x": [0, 1, 0, 1], "k": [6, 13, 8, 11]})
    prior = Prior(2, 0.4, coefficient_mean={"x": 1.5})
    fit = regress("cbind(k, 20 - k) ~ x", table, prior, seed=1)
    axis, step = np.linspace(-5, 5, 401, retstep=True)
    eta = axis[:, None, None] + axis[None, :, None] * table.x.to_numpy()
    likelihood = stats.binom.pmf(table.k, 20, special.expit(eta)).prod(axis=-1)
    by_effect = stats.norm.pdf(axis, 0, 2) @ likelihood
    expected = np.log(by_effect @ stats.norm.pdf(axis, 1.5, 0.4) * step / by_effect[200])
    assert fit.effects.log_bf["x"] == pytest.approx(expected, abs=0.02)
    with pytest.raises(Unsupported, match="centred on zero"):
        fit.one_sided("x", "positive")


@pytest.mark.parametrize(
    "means, message",
    [
        (0.5, "maps terms"),
        ({"x": np.nan}, "finite"),
        ({"other": 1}, "needs an SD"),
        ({"absent": 1}, "unknown coefficient"),
    ],
)
def test_a_bad_mean_is_refused(table, means, message):
    with pytest.raises(InputError, match=message):
        exact_log_bf(summarise(FORMULA, table), "x", Prior(None, {"x": 1}, None, means))
