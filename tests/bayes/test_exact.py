"""The integrated likelihood and its quadrature, against dense matrices and reference values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from funclearn import InputError, Prior, Unsupported
from funclearn.bayes import (
    exact_log_bf,
    exact_log_evidence,
    sensitivity,
    summarise,
    summarise_people,
)
from funclearn.bayes._engines.gaussian import integrate_out

PAPER = Prior(100, 100, 100)
FORMULA = "abs_error ~ passive + quadratic + horizon_z + (1 | participant)"
quick = settings(derandomize=True, deadline=None, max_examples=10)


def ragged(seed):
    """People with one to six rows; `w` varies within them and `b` between."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(9), [1, 2, 3, 6, 6, 6, 5, 4, 1])
    columns = dict(zip("yw", rng.normal(3, 2, (2, len(person))), strict=True))
    kind = rng.permutation(np.resize(list("abc"), len(person)))
    return pd.DataFrame({"g": person, "b": person % 2, "kind": kind, **columns})


def test_evidence_matches_the_reference(reference):
    for row in reference("log_marginal_likelihoods").query("method == 'quadrature'").itertuples():
        statistics = summarise(FORMULA, reference(f"regression_{row.dataset}"))
        without = None if row.model == "full" else row.model.removeprefix("no_")
        assert exact_log_evidence(statistics, PAPER, without) == pytest.approx(row.logml, abs=1e-4)


@quick
@given(st.integers(0, 10**6), st.sampled_from(["1", "1 + b", "0 + w", "1 + w + b", "1 + kind"]))
def test_likelihood_and_coefficients_match_the_dense_normal(seed, effects):
    formula, table = f"y ~ w * b + kind + ({effects} | g)", ragged(seed)
    statistics = summarise(formula, table)._under(Prior(5, 2, 1))
    design = statistics.design
    x, z = design.x.to_numpy(), design.z.to_numpy()
    root = np.random.default_rng(seed).normal(size=(z.shape[1],) * 2)
    noise = 1.7 * np.eye(len(z)) + z @ root @ root.T @ z.T * np.equal.outer(
        *[table.g.to_numpy()] * 2
    )
    prior_covariance = np.diag([25.0] + [4.0] * (x.shape[1] - 1))
    covariance = noise + x @ prior_covariance @ x.T
    gain = prior_covariance @ np.linalg.solve(covariance, x).T

    model = integrate_out(statistics, Prior(5, 2, 1))
    scaled = root * statistics.z_sds[:, None]
    variances = np.append(1.7, scaled @ scaled.T)[None] / model.unit**2
    (mean,), (spread,) = model.coefficients(variances)
    dense = stats.multivariate_normal(cov=covariance).logpdf(design.y)
    assert model.log_likelihood(variances)[0] == pytest.approx(dense, abs=1e-7)
    assert mean == pytest.approx(gain @ design.y)
    assert spread @ spread.T == pytest.approx(prior_covariance - gain @ x @ prior_covariance)


def test_default_prior_without_groups_matches_a_dense_integral():
    table = ragged(1)
    y, w = table.y.to_numpy(), (table.w - table.w.mean()) / table.w.std()
    signal = table.y.var() * (2.5**2 + 0.5**2 * np.outer(w, w))
    sigmas, step = np.linspace(0.5, 8, 300, retstep=True)
    normals = [stats.multivariate_normal(cov=signal + s**2 * np.eye(len(y))) for s in sigmas]
    terms = [normal.logpdf(y - y.mean()) for normal in normals]
    expected = special.logsumexp(terms + stats.halfcauchy(0, table.y.std()).logpdf(sigmas), b=step)
    assert exact_log_evidence(summarise("y ~ w", table)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("offset", [0, 2000, 7300, 8000, 20_000])
def test_a_prior_that_contradicts_the_data_is_still_integrated(reference, offset):
    table = reference("regression_A").eval(f"abs_error = abs_error + {offset}")
    statistics = summarise(FORMULA, table)
    model = integrate_out(statistics, PAPER)
    log_sds = np.meshgrid(np.arange(-0.08, 0.08, 0.008), np.arange(-2, 10, 0.01))
    sds = np.exp(np.reshape(log_sds, (2, -1)).T)
    priors = stats.halfcauchy(0, model.sd_scales).logpdf(sds) + np.log(sds)
    brute = special.logsumexp(model.log_likelihood(sds**2) + priors.sum(axis=1), b=0.008 * 0.01)
    assert exact_log_evidence(statistics, PAPER) == pytest.approx(brute, abs=1e-3)


@pytest.mark.parametrize("people, sd", [(40, 3000), (7000, 400)])
def test_people_may_differ_far_more_than_trials_do(people, sd):
    x, means = np.arange(people) % 2, np.random.default_rng(1).normal(0, sd, people)
    nested = summarise_people({"x": x}, means, 5, 4 * people)
    # With next to no noise within people, their means are an ordinary regression.
    flat = summarise("y ~ x", pd.DataFrame({"y": means, "x": x}))
    assert exact_log_bf(nested, "x", PAPER) == pytest.approx(
        exact_log_bf(flat, "x", PAPER), abs=1e-3
    )


def test_summaries_of_people_give_the_evidence_of_their_trials(reference):
    table = reference("regression_A")
    people = table.groupby("participant")
    means, within = people.mean(), table.abs_error - people.abs_error.transform("mean")
    predictors = dict(means.drop(columns="abs_error").items())
    short = summarise_people(predictors, means.abs_error, people.size(), within @ within)
    for prior in (PAPER, Prior()):
        full = exact_log_evidence(summarise(FORMULA, table), prior)
        assert exact_log_evidence(short, prior) == pytest.approx(full, abs=1e-6)


def test_sensitivity_changes_only_the_tested_term(reference):
    statistics = summarise(FORMULA, reference("regression_A"))
    tiny, paper, wide = sensitivity(statistics, "passive", [1e-5, 100, 1000], PAPER)
    assert tiny == pytest.approx(0, abs=1e-4)
    assert np.exp(paper) == pytest.approx(14.03, abs=0.005)
    assert paper - wide == pytest.approx(np.log(10), abs=1e-3)


@pytest.mark.parametrize("scale", [0, -1, np.inf, np.nan, "100", {"w": 0}])
def test_a_bad_prior_scale_is_refused(scale):
    with pytest.raises(InputError, match="finite number above 0"):
        Prior(coefficient_sd=scale)


def test_unknown_terms_and_several_random_effects_are_refused():
    statistics = summarise("y ~ w + (1 | g)", ragged(1))
    with pytest.raises(InputError, match="not a term"):
        exact_log_bf(statistics, "v")
    with pytest.raises(InputError, match="prior names"):
        exact_log_bf(statistics, "w", Prior(coefficient_sd={"v": 1}))
    with pytest.raises(Unsupported, match="use `regress`"):
        exact_log_evidence(summarise("y ~ w + (1 + b | g)", ragged(1)))
