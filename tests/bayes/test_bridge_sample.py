"""`bridge_sample` on PyMC models: known evidence, and every refusal."""

import bambi as bmb
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytest
from pymc.distributions import transforms
from scipy import integrate, special, stats

from funclearn import InputError, NotConverged, bridge_sample
from funclearn.bayes._engines.pymc_density import Density, checked_density, require_normalised
from funclearn.bayes.bridge import bridge

pytestmark = pytest.mark.lengthy

Y = np.random.default_rng(1).normal(1, 2, 12)
SIGMA_PRIOR = {"alpha": 3, "beta": 8}


def sample(model, sampler="nutpie"):
    chains = 4 if sampler == "nutpie" else 2  # PyMC's own sampler is far slower
    settings = {"draws": 1000, "tune": 500, "chains": chains, "cores": 1, "target_accept": 0.9}
    return pm.sample(model=model, nuts_sampler=sampler, random_seed=1, quiet=True, **settings)


def normal_model(y=Y, prior_mean=0):
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", **SIGMA_PRIOR)
        mean = pm.Normal("mean", prior_mean, variance**0.5)
        pm.Normal("y", mean, variance**0.5, observed=y)
    return model


NORMAL_EVIDENCE = stats.multivariate_t(np.zeros(12), 8 / 3 * (np.eye(12) + 1), df=6).logpdf(Y)


@pytest.fixture(scope="module")
def trace():
    return sample(normal_model())


def assert_evidence(evidence, expected):
    assert evidence.standard_error < 0.02
    assert abs(evidence.log_marginal_likelihood - expected) < 4 * evidence.standard_error


def bounded():
    upper = pm.Gamma("upper", 4, 2)
    pm.Uniform("under_upper", -1, upper)
    pm.Beta("share", 2, 3)
    pm.TruncatedNormal("truncated", 0, 1, lower=0.5)
    pm.HalfNormal("softplus", 2, default_transform=transforms.log_exp_m1)
    pm.VonMises("angle", 0, 1)


def lkj():
    pm.LKJCholeskyCov("covariance", n=3, eta=2, sd_dist=pm.LogNormal.dist(0, 0.5))
    pm.LKJCorr("correlation", n=3, eta=2)


def simplex():
    pm.Dirichlet("shares", [2, 3, 4], shape=(2, 3))
    pm.ZeroSumNormal("contrasts", shape=3)


@pytest.mark.slow
def test_priors_without_data_have_evidence_one():
    with pm.Model() as model:
        bounded()
    assert_evidence(bridge_sample(model, sample(model), seed=1), 0)


@pytest.mark.slow
@pytest.mark.parametrize("priors", [simplex, lkj])
def test_so_have_multivariate_priors_on_their_own_draws(priors):
    """NUTS would take far longer to compile their gradients than to sample them."""
    with pm.Model() as model, pytensor.config.change_flags(cxx=""):
        priors()
        drawn = pm.sample_prior_predictive(
            4000, random_seed=1, compile_kwargs={"mode": "FAST_COMPILE"}
        )
    density = Density(model)
    draws = density.unconstrain(drawn["prior"]).reshape(4, 1000, -1)
    require_normalised(model, [density.split(draws[0, 0])], ())
    assert_evidence(bridge(density, draws, np.random.default_rng(1)), 0)


@pytest.mark.parametrize("method", ["warp3", "normal"])
def test_normal_inverse_gamma_model_matches_its_closed_form(trace, method):
    assert_evidence(bridge_sample(normal_model(), trace, seed=1, method=method), NORMAL_EVIDENCE)


@pytest.mark.slow
def test_conjugate_counts_from_pymcs_own_nuts_with_a_declared_potential():
    with pm.Model() as model:
        pm.Binomial("hits", 20, pm.Beta("rate", 2, 3), observed=7)
        pm.Multinomial("counts", 10, pm.Dirichlet("shares", [1, 2, 3]), observed=[5, 1, 4])
        pm.Potential("events", pm.logp(pm.Poisson.dist(pm.Gamma("intensity", 3, 1)), 5))
    expected = (
        stats.betabinom(20, 2, 3).logpmf(7)
        + stats.dirichlet_multinomial([1, 2, 3], 10).logpmf([5, 1, 4])
        + np.log(special.comb(7, 5) / 2**8)
    )
    evidence = bridge_sample(model, sample(model, "pymc"), seed=1, normalised=["events"])
    assert_evidence(evidence, expected)


@pytest.mark.slow
def test_reported_error_matches_the_spread_of_fifty_fresh_nuts_runs():
    model = normal_model()
    compiled = nutpie.compile_pymc_model(model)
    trace = nutpie.sample(compiled, draws=400, chains=200, cores=1, seed=1, progress_bar=False)
    density, draws = checked_density(model, trace, ())
    runs = [
        bridge(density, own, np.random.default_rng(k)) for k, own in enumerate(np.split(draws, 50))
    ]
    misses = np.array([run.log_marginal_likelihood for run in runs]) - NORMAL_EVIDENCE
    assert 1 / 1.5 < np.mean([run.standard_error for run in runs]) / misses.std(ddof=1) < 1.5
    assert abs(misses.mean()) < 3.5 * misses.std() / np.sqrt(50)


@pytest.mark.parametrize(
    "build, cause",
    [
        (lambda: pm.Flat("x"), "`x` has an improper prior"),
        (lambda: pm.HalfFlat("x"), "improper"),
        (lambda: pm.Uniform("x", 0, np.inf), "improper"),
        (lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=3), "improper"),
        (lambda: pm.ICAR("x", W=1 - np.eye(3, dtype=int)), "improper"),
        (lambda: pm.Potential("penalty", -(pm.Normal("x") ** 2)), r"Potential.*\['penalty'\]"),
        (lambda: pm.Poisson("x", 3), "discrete"),
        (lambda: pm.Censored("x", pm.Normal.dist(), lower=0, upper=None), "discrete"),
        (lambda: pm.Normal("x", observed=1), "at least one parameter"),
    ],
)
def test_a_model_without_evidence_is_refused(build, cause):
    with pm.Model() as model:
        build()
    with pytest.raises(InputError, match=cause):
        bridge_sample(model, None)


def test_a_prior_without_its_constant_is_refused_though_it_samples_well():
    with pm.Model() as model:
        pm.CustomDist("x", dist=lambda size: pm.Normal.dist(size=size), logp=lambda x: -(x**2) / 2)
    with pytest.raises(InputError, match=r"integrates to 2\.5"):
        bridge_sample(model, sample(model))


@pytest.mark.slow
def test_a_model_with_named_dimensions_matches_its_closed_form():
    with pm.Model(coords={"trial": range(12), "level": list("abc")}) as model:
        variance = pmd.InverseGamma("variance", **SIGMA_PRIOR)
        mean = pmd.Normal("mean", 0, variance**0.5)
        pmd.Dirichlet("unused", pmd.as_xtensor([2.0, 3, 4], dims=("level",)), core_dims="level")
        pmd.Normal("y", mean, variance**0.5, observed=pmd.as_xtensor(Y, dims=("trial",)))
    assert_evidence(bridge_sample(model, sample(model), seed=1), NORMAL_EVIDENCE)


@pytest.mark.slow
def test_a_bambi_fit_matches_its_closed_form_or_is_told_what_to_change():
    data = pd.DataFrame({"y": Y, "x": np.arange(12) / 6, "g": list("abc") * 4})
    unit = bmb.Prior("Normal", mu=0, sigma=1)
    group = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1))
    priors = {"Intercept": unit, "x": unit, "1|g": group, "sigma": 2}

    def fit(centred):
        model = bmb.Model("y ~ x + (1|g)", data, priors=priors, center_predictors=centred)
        settings = {"inference_method": "nutpie", "random_seed": 1, "progressbar": False}
        return model, model.fit(chains=4, cores=1, omit_offsets=False, **settings)

    def joint(sd):
        shared = 1 + np.outer(data.x, data.x) + sd**2 * np.equal.outer(*[data.g.to_numpy()] * 2)
        return stats.multivariate_normal(cov=shared + 4 * np.eye(12)).pdf(Y) * stats.halfnorm.pdf(
            sd
        )

    model, trace = fit(centred=False)
    exact = np.log(integrate.quad(joint, 0, 10, epsabs=0)[0])
    assert_evidence(bridge_sample(model.backend.model, trace, seed=1), exact)

    without_offsets = trace.copy()
    del without_offsets["posterior"]["1|g_offset"]
    centred, shifted = fit(centred=True)
    advice = r"center_predictors=False.*omit_offsets=False.*model\.backend\.model"
    for mistake in [
        (model, trace),
        (model.backend.model, without_offsets),
        (centred.backend.model, shifted),
    ]:
        with pytest.raises(InputError, match=advice):
            bridge_sample(*mistake)


def test_a_trace_of_other_parameters_is_refused(trace):
    with pm.Model() as model:
        pm.Normal("mean", shape=2)
    with pytest.raises(InputError, match="another model"):
        bridge_sample(model, trace)


def test_a_trace_under_another_prior_is_refused(trace):
    with pytest.raises(InputError, match=r"another model.*log density differs"):
        bridge_sample(normal_model(prior_mean=0.1), trace)


@pytest.mark.parametrize("keeps_its_data", [True, False])
def test_a_trace_of_other_data_is_refused(trace, keeps_its_data):
    trace = trace if keeps_its_data else trace.drop_nodes("observed_data")
    with pytest.raises(InputError, match="other data"):
        bridge_sample(normal_model(y=Y + np.eye(12)[0] / 10), trace)


def test_a_trace_that_cannot_be_verified_is_refused(trace):
    with pytest.raises(InputError, match="lacks the log density"):
        bridge_sample(normal_model(), trace.drop_nodes("sample_stats"))


def test_a_short_or_divergent_trace_is_refused(trace):
    with pytest.raises(NotConverged, match="Too few effective draws"):
        bridge_sample(normal_model(), trace.isel(draw=slice(15)))
    divergent = trace.copy(deep=True)
    divergent["sample_stats"]["diverging"][0] = True
    with pytest.raises(NotConverged, match="25% of transitions diverged"):
        bridge_sample(normal_model(), divergent)
