"""The two ways of surveying a grid of hyperparameters, against NumPy's dense algebra."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from funclearn import learners
from funclearn._fast.survey import last_visits, pool, survey_prefixes, survey_whole

SCALES, RATIOS = np.log([0.01, 0.3, 2, 30]), np.log([0.001, 0.1, 10])


def dense(distance, gram, y):
    sums = []
    for scale in np.exp(SCALES):
        for ratio in np.exp(RATIOS):
            k = gram * np.exp(-distance / (2 * scale**2)) + ratio**2 * np.eye(len(y))
            sums.append((y @ np.linalg.solve(k, y), np.linalg.slogdet(k).logabsdet))
    return np.transpose(sums)


@pytest.mark.parametrize("size", [0, 1, 1e-9])
@pytest.mark.parametrize(("count", "options"), [(1, 5), (2, 1), (12, 2), (30, 3), (30, 100)])
@pytest.mark.parametrize("kernel", ["RBF", "linear"])
def test_both_surveys_agree_with_dense_algebra(kernel, count, options, size):
    rng = np.random.default_rng(count)
    x, y = rng.integers(options, size=(count, 2)) / options**0.5, size * rng.normal(size=count)
    distance, gram = cdist(x, x, "sqeuclidean"), np.ones((count, count))
    if kernel == "linear":
        distance, gram = 0 * distance, 1 + x @ x.T / options
    last, place = last_visits(distance, gram, count)
    [whole] = survey_whole(SCALES, RATIOS, pool(distance, gram, y, last, place))
    assert whole == pytest.approx(dense(distance, gram, y), rel=1e-6, abs=1e-30)
    prefixes = survey_prefixes(SCALES, RATIOS, distance, gram, y, last, place, 1)
    for n, sums in enumerate(prefixes, start=1):
        expected = dense(distance[:n, :n], gram[:n, :n], y[:n])
        assert sums == pytest.approx(expected, rel=1e-6, abs=1e-30)


def test_a_playing_agent_believes_what_a_fit_finds_even_where_settings_tie():
    # Inputs this far apart fit every short length-scale alike, and signal as well as noise.
    task = learners.Task(np.argwhere(np.ones((8, 8))), (0, 100))
    gp, rng = learners.GaussianProcess(noise_sd=learners.FITTED_NOISE), np.random.default_rng(0)
    for _ in range(300):
        x, y = rng.choice(task.options, 4, replace=False), rng.integers(30, 70, 4)
        fitted = learners.predict(gp, task, x, y, by_trial=True)
        playing = learners.predict(gp, task, x[:3], y[:3])
        assert playing.sd == pytest.approx(fitted.sd[3], abs=1e-3)
