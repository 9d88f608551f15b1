import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs

from funclearn import InputError, search

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ANYWHERE = np.array([[1, 1, 1], [5, 1, 5], [2.5, 3, 3.7], [3, 3, 3]])
BOUNDS, DOT = (0.3, 30), theirs.DotProduct(1, "fixed")


def cauchy(a, b, length_scale):
    return 1 / (1 + cdist(a / length_scale, b / length_scale, "sqeuclidean") / 2)


KERNELS = {
    "RBF": (search.RBF(), theirs.RBF(2, BOUNDS)),
    **{f"Matern {nu}": (search.Matern(nu), theirs.Matern(2, BOUNDS, nu)) for nu in (0.5, 1.5, 2.5)},
    "linear": (search.Linear(), DOT),
    "sum": (
        search.RBF() + 0.3 * search.Linear(),
        theirs.RBF(2, BOUNDS) + theirs.ConstantKernel(0.3, "fixed") * DOT,
    ),
    "function": (cauchy, theirs.RationalQuadratic(2, 1, BOUNDS, "fixed")),
    "function in a sum": (
        theirs.RBF(1.3).__call__ + search.Matern(),
        theirs.RBF(1.3, "fixed") + theirs.Matern(2, BOUNDS),
    ),
    "scikit-learn's": (theirs.RBF(1.3), theirs.RBF(1.3, "fixed")),
}
each_kernel = pytest.mark.parametrize(("kernel", "peer_kernel"), KERNELS.values(), ids=KERNELS)


@pytest.fixture(scope="module")
def data(task):
    rng = np.random.default_rng(0)
    x = task.options[rng.integers(27, size=14)]
    return x, 20 + 8 * np.sin(x[:, 0] + x[:, 1]) + 3 * x[:, 2] + rng.normal(0, 1, 14)


@each_kernel
def test_beliefs_agree_with_scikit_learn(task, data, kernel, peer_kernel):
    x, y = data
    learner = search.GaussianProcess(2, 0.7, 0.05, kernel=kernel)
    ours = search.predict(learner, task, x, y, ANYWHERE, by_trial=True)
    peer = GaussianProcessRegressor(0.7**2 * peer_kernel, alpha=0.05**2, optimizer=None)
    for n in range(15):
        if n:
            peer.fit(x[:n] - 3, y[:n] / 40 - 0.5)
        mean, sd = peer.predict(ANYWHERE - 3, return_std=True)
        assert ours.mean[n] == pytest.approx(40 * mean + 20, abs=1e-7)
        assert ours.sd[n] == pytest.approx(40 * sd, abs=1e-7)


@each_kernel
def test_fitted_hyperparameters_are_as_good_as_scikit_learns(task, data, kernel, peer_kernel):
    x, y = data
    ours = search.predict(search.GaussianProcess(kernel=kernel), task, x, y, by_trial=True)
    scaled = theirs.ConstantKernel(0.25, (0.05**2, 25)) * peer_kernel
    peer = GaussianProcessRegressor(scaled, alpha=0.025**2, n_restarts_optimizer=3, random_state=0)
    for n in (4, 14):
        best = peer.fit(x[:n] - 3, y[:n] / 40 - 0.5).log_marginal_likelihood_value_
        assert ours.log_marginal_likelihood[n] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("prior_mean", [8.0, lambda points: 5 * points[:, 0]])
def test_a_prior_mean_is_in_outcome_units(task, data, prior_mean):
    x, y = data
    expected = prior_mean if callable(prior_mean) else lambda points: prior_mean
    learner = search.GaussianProcess(2, 0.7, 0.05, prior_mean=prior_mean)
    ours = search.predict(learner, task, x, y, ANYWHERE, by_trial=True)
    peer = GaussianProcessRegressor(28**2 * theirs.RBF(2), alpha=2**2, optimizer=None)
    residual = peer.fit(x, y - expected(x)).predict(ANYWHERE)
    assert ours.mean[0] == pytest.approx(expected(ANYWHERE))
    assert ours.mean[-1] == pytest.approx(residual + expected(ANYWHERE))


@pytest.mark.parametrize("kernel", [search.Matern() + search.Linear(), cauchy])
def test_a_kernel_does_not_depend_on_units(task, data, kernel):
    x, y = data
    learner, units = search.GaussianProcess(kernel=kernel), np.array([1e-3, 1, 50])
    other = search.predict(
        learner, search.Task(task.options * units + 7, (0, 40)), x * units + 7, y
    )
    assert other.mean == pytest.approx(search.predict(learner, task, x, y).mean, rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "Matern"}, "A kernel is"),
        ({"kernel": lambda a, b: cdist(a, b)}, "positive semi-definite"),
        ({"kernel": lambda a, b: 1.0}, "a row per point"),
        ({"kernel": search.Linear(), "fit_length_scale_to": "choices"}, "no length-scale"),
        ({"prior_mean": (0, 1)}, "prior_mean must be one number"),
        ({"prior_mean": lambda points: points}, "a number for each point"),
    ],
)
def test_a_bad_kernel_or_mean_is_named(task, data, settings, message):
    with pytest.raises(InputError, match=message):
        search.predict(search.GaussianProcess(**settings), task, *data)
