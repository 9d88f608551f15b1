"""The estimator itself, on densities whose integral is known."""

import numpy as np
import pytest
from scipy import signal, stats

from funclearn import InputError, NotConverged
from funclearn.bayes.bridge import METHODS, bridge

SKEWED = stats.loggamma(2)
LOG_Z = -12_345.6


def log_density(points):
    return (2 * points - np.exp(points)).sum(axis=1) + LOG_Z


def chains(seed, correlation=0.0, shape=(4, 1000, 3)):
    """Autocorrelated draws with exactly the skewed margins."""
    noise = np.random.default_rng(seed).normal(size=(shape[0], shape[1] + 200, shape[2]))
    normal = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=1)
    return SKEWED.ppf(stats.norm.cdf(normal[:, 200:]))


def run(density, draws, seed=0, **options):
    return bridge(density, draws, np.random.default_rng([seed, 1]), **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_reported_error_matches_the_spread_of_fifty_reruns(method, correlation):
    runs = [run(log_density, chains(seed, correlation), seed, method=method) for seed in range(50)]
    misses = np.array([r.log_marginal_likelihood for r in runs]) - LOG_Z
    assert 1 / 1.5 < np.mean([r.standard_error for r in runs]) / misses.std(ddof=1) < 1.5
    assert abs(misses.mean()) < 3.5 * misses.std() / np.sqrt(50)


def test_warp3_is_more_exact_on_a_skewed_density():
    warp3, normal = (run(log_density, chains(1), method=method) for method in METHODS)
    assert warp3.standard_error < 0.7 * normal.standard_error
    assert np.isfinite([warp3.pareto_k, normal.pareto_k]).all()


@pytest.mark.parametrize("method", METHODS)
def test_zero_and_nan_densities_are_counted_and_get_no_weight(method):
    def box(points):
        return np.select([points[:, 0] < 0, points[:, 0] > 2], [-np.inf, np.nan], 0.0)

    evidence = run(box, np.random.default_rng(1).uniform(0, 2, (4, 1000, 1)), method=method)
    assert evidence.log_marginal_likelihood == pytest.approx(np.log(2), abs=0.03)
    assert evidence.infinite_densities > 50 and evidence.nan_densities > 50


def test_one_chain_is_enough():
    evidence = run(log_density, chains(1, shape=(1, 3001, 2)))
    assert evidence.log_marginal_likelihood == pytest.approx(LOG_Z, abs=0.03)


def spoiled(value):
    return lambda points: np.where(points[:, 0] > 1.5, value, log_density(points))


@pytest.mark.parametrize(
    "density, draws, options, cause",
    [
        (log_density, chains(1) + np.arange(4)[:, None, None], {}, "not mixed"),
        (log_density, np.zeros((4, 500, 1)), {}, "not mixed"),
        (log_density, chains(1)[:, :15], {}, "Too few effective draws"),
        (log_density, chains(1, 0.9, (1, 1000, 1)), {}, "[Tt]oo few effective draws"),
        (log_density, chains(1, shape=(4, 200, 100)), {}, "Too few draws to fit"),
        (log_density, chains(1), {"max_iterations": 1}, "did not converge"),
        (spoiled(np.inf), chains(1), {}, r"infinite at \d+ points"),
        (spoiled(np.nan), chains(1), {}, r"NaN at \d+ of the posterior's draws"),
    ],
)
def test_an_untrustworthy_estimate_is_refused(density, draws, options, cause):
    with pytest.raises(NotConverged, match=cause):
        run(density, draws, **options)


def test_a_proposal_that_barely_overlaps_is_refused():
    rng = np.random.default_rng(1)
    spikes = rng.choice([-1.0, 1.0], (4, 1000, 3)) + rng.normal(0, 0.03, (4, 1000, 3))
    with pytest.raises(NotConverged, match="overlap"):
        run(lambda x: -(((np.abs(x) - 1) / 0.03) ** 2).sum(axis=1) / 2, spikes)


def test_an_unknown_proposal_is_refused():
    with pytest.raises(InputError, match="warp3"):
        run(log_density, chains(1), method="warp2")
