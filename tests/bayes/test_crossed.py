"""Two random intercepts, against dense matrices."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from funclearn import Prior, regress
from funclearn.bayes import summarise
from funclearn.bayes._engines.gaussian import integrate_out

FORMULA = "error ~ passive + corner + (1 | card) + (1 | participant)"


@pytest.mark.parametrize("groups", ["(1 | b) + (1 | a)", "(1 | b / a)"])
@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_the_likelihood_matches_the_dense_normal(groups, seed):
    rng = np.random.default_rng(seed)
    a, b, (x, y) = rng.integers(9, size=60), rng.integers(4, size=60), rng.normal(size=(2, 60))
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": y})
    model = integrate_out(summarise(f"y ~ x + {groups}", table), Prior(5, 2, 1))
    noise, small, large = rng.uniform(0.1, 3, 3)
    same_a, same_b = np.equal.outer(a, a), np.equal.outer(b, b)
    same_a = same_a & same_b if "/" in groups else same_a
    covariance = noise * np.eye(60) + small * same_a + large * same_b + 25 + 4 * np.outer(x, x)
    ours = model.log_likelihood(np.array([[noise, small, 0, 0, large]]) / model.unit**2)
    assert ours[0] == pytest.approx(stats.multivariate_normal(cov=covariance).logpdf(y), abs=1e-7)


@pytest.mark.parametrize("offset", [0, 90, 110, 3000])
def test_every_peak_counts_when_the_prior_contradicts_the_data(reference, offset):
    table, prior = reference("regression_C").eval(f"error = error + {offset}"), Prior(10, 2, 2)
    fit = regress(FORMULA, table, prior, seed=1, test=[])
    model = integrate_out(fit.statistics, prior)
    axes = np.arange(-0.2, 0.21, 0.04), np.arange(-3, 8, 0.1), np.arange(-3, 9.5, 0.2)
    sds = np.exp(np.reshape(np.meshgrid(*axes), (3, -1)).T)
    priors = (stats.halfcauchy(0, model.sd_scales).logpdf(sds) + np.log(sds)).sum(axis=1)
    likelihood = model.log_likelihood(sds[:, [0, 1, 0, 0, 2]] ** 2 * [1, 1, 0, 0, 1])
    grid = special.logsumexp(likelihood + priors, b=0.04 * 0.1 * 0.2)
    assert fit.evidence.log_marginal_likelihood == pytest.approx(grid, abs=0.02)


def test_the_default_bayes_factor_ignores_units_and_order(reference):
    table = reference("regression_C")
    moved = table.assign(error=5000 - 1000 * table.error, corner=table.corner + 2000)[::-1]
    before, after = (regress(FORMULA, t, seed=seed) for seed, t in enumerate([table, moved]))
    assert after.effects.log_bf.tolist() == pytest.approx(before.effects.log_bf, abs=0.03)
    sd = "sd(Intercept at 0 | card)"
    assert after.parameters["mean"][sd] == pytest.approx(1000 * before.parameters["mean"][sd], 0.05)


@pytest.mark.parametrize("people, items", [(1e-9, 1), (0.37, 1e-9), (4, 0.3), (3e4, 1e4)])
def test_the_lattice_agrees_with_direct_algebra_at_any_variances(people, items):
    rng = np.random.default_rng(1)
    a, b = rng.geometric(0.01, 5000), rng.integers(40, size=5000)  # from 1 row a person to 60
    table = pd.DataFrame({"a": a, "b": b, "y": rng.normal(size=5000) + np.sin(a) + np.sin(b)})
    crossed = summarise("y ~ (1 | a) + (1 | b)", table).items
    total = np.tensordot(1 / (1 + people * crossed.sizes), crossed.scatters, 1)
    total[range(40), range(40)] += 1 / items
    root = np.linalg.cholesky(total)
    (left,), (log_det,) = crossed.integrate(np.array([people]), np.array([items]))
    assert np.linalg.cholesky(left) == pytest.approx(root[40:, 40:], rel=1e-7, abs=1e-9)
    assert log_det == pytest.approx(np.log(items * root.diagonal()[:40] ** 2).sum(), abs=1e-7)
