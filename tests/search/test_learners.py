import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel

from funclearn import InputError, search
from funclearn._fast.gaussian import misfit
from funclearn._fast.survey import Pooled

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ANYWHERE = np.array([[1, 1, 1], [5, 1, 5], [2.5, 3, 3.7], [3, 3, 3]])


def sequence(task, functions, seed, n, noise=0.0):
    rng = np.random.default_rng(seed)
    rows = rng.permutation(27)[:n]
    return task.options[rows], functions.to_numpy()[rows, seed % 2] + rng.normal(0, noise, n)


@pytest.mark.parametrize("seed", range(4))
def test_the_gp_agrees_with_scikit_learn_on_every_trial(task, functions, seed):
    x, y = sequence(task, functions, seed, 27)
    ours = search.predict("GP", task, x, y, ANYWHERE, by_trial=True)
    for n in range(1, 28):
        kernel = ConstantKernel(ours.signal_sd[n] ** 2) * RBF(ours.length_scale[n])
        peer = GaussianProcessRegressor(kernel, alpha=0.025**2, optimizer=None)
        mean, sd = peer.fit(x[:n], y[:n] / 40 - 0.5).predict(ANYWHERE, return_std=True)
        assert ours.mean[n] == pytest.approx(40 * mean + 20, abs=1e-7)
        assert ours.sd[n] == pytest.approx(40 * sd, abs=1e-7)
        evidence = peer.log_marginal_likelihood_value_
        assert ours.log_marginal_likelihood[n] == pytest.approx(evidence, abs=1e-7)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("n", [1, 2, 3, 5, 8, 14, 26])
def test_no_restart_of_scikit_learn_finds_better_hyperparameters(task, functions, n, noisy):
    x, y = sequence(task, functions, n, n, noise=3.0 * noisy)
    learner = search.GaussianProcess(noise_sd=search.FITTED_NOISE if noisy else 0.025, refit_from=1)
    ours = search.predict(learner, task, x, y)
    noise = WhiteKernel(0.025**2, np.square(search.FITTED_NOISE) if noisy else "fixed")
    kernel = ConstantKernel(0.25, (0.05**2, 25)) * RBF(3, (0.3, 30)) + noise
    peer = GaussianProcessRegressor(kernel, alpha=0, n_restarts_optimizer=6, random_state=0)
    peer.fit(x, y / 40 - 0.5)
    assert ours.log_marginal_likelihood == pytest.approx(
        peer.log_marginal_likelihood_value_, abs=1e-4
    )


@pytest.mark.parametrize("noise", [0.025, search.FITTED_NOISE])
def test_repeated_inputs_are_pooled_without_loss(task, functions, noise):
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 4, 5, 13, 20, 22, 26], 40)
    x, y = task.options[rows], functions["linear"].to_numpy()[rows] + rng.normal(0, 2, 40)
    ours = search.predict(search.GaussianProcess(noise_sd=noise), task, x, y, by_trial=True)
    white = WhiteKernel(0.025**2, np.square(noise) if np.ndim(noise) else "fixed")
    kernel = ConstantKernel(0.25, (0.05**2, 25)) * RBF(3, (0.3, 30)) + white
    peer = GaussianProcessRegressor(kernel, alpha=0, n_restarts_optimizer=4, random_state=0)
    for n in (9, 40):
        best = peer.fit(x[:n], y[:n] / 40 - 0.5).log_marginal_likelihood_value_
        assert ours.log_marginal_likelihood[n] == pytest.approx(best, abs=1e-4)


def test_the_mean_tracker_is_a_kalman_filter_for_each_option():
    task, rng = search.Task(range(4), (0, 100), repeats=True), np.random.default_rng(0)
    rows, outcomes = rng.integers(3, size=12), rng.uniform(0, 100, 12)
    ours = search.predict(search.MeanTracker(0.2, 0.5), task, rows, outcomes, by_trial=True)
    mean, variance = np.full(4, 50.0), np.full(4, 50.0**2)
    for trial, (row, outcome) in enumerate(zip(rows, outcomes, strict=True), start=1):
        gain = variance[row] / (variance[row] + 20**2)
        mean[row] += gain * (outcome - mean[row])
        variance[row] *= 1 - gain
        assert ours.mean[trial] == pytest.approx(mean)
        assert ours.sd[trial] ** 2 == pytest.approx(variance)


def test_the_linear_learner_is_equation_16(task, functions):
    x, y = sequence(task, functions, 1, 9)
    ours = search.predict("linear", task, x, y, ANYWHERE, by_trial=True)
    design, asked = np.c_[np.ones(9), x - 3], np.c_[np.ones(4), ANYWHERE - 3]
    for n in range(10):
        precision = np.eye(4) / 0.25**2 + design[:n].T @ design[:n] / 0.025**2
        weights = np.linalg.solve(precision, design[:n].T @ (y[:n] / 40 - 0.5)) / 0.025**2
        assert ours.mean[n] == pytest.approx(40 * asked @ weights + 20)
        assert ours.sd[n] ** 2 == pytest.approx(
            1600 * np.diag(asked @ np.linalg.solve(precision, asked.T))
        )


def test_the_linear_learner_fits_its_noise(task, functions):
    x, y = sequence(task, functions, 0, 20, noise=4)
    ours = search.predict(search.LinearLearner(noise_sd=search.FITTED_NOISE), task, x, y)
    kernel = ConstantKernel(0.25**2, "fixed") * DotProduct(1, "fixed") + WhiteKernel(0.01)
    peer = GaussianProcessRegressor(kernel, alpha=0).fit(x - 3, y / 40 - 0.5)
    assert ours.noise_sd**2 == pytest.approx(peer.kernel_.k2.noise_level, rel=1e-3)


def test_derivatives_match_finite_differences():
    rng = np.random.default_rng(0)
    x, theta = rng.normal(size=(7, 1)), np.array([0.2, -0.4, -1.5])
    data = Pooled((x - x.T) ** 2, np.ones((7, 7)), rng.normal(size=7), repeats=3, scatter=0.2)
    _, gradient, hessian = misfit(theta, data)
    for p, step in enumerate(1e-5 * np.eye(3)):
        up, down = misfit(theta + step, data), misfit(theta - step, data)
        assert gradient[p] == pytest.approx((up[0] - down[0]) / 2e-5, rel=1e-6)
        assert hessian[p] == pytest.approx((up[1] - down[1]) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("kernel", [search.RBF(), search.Matern()])
def test_starting_values_hold_until_three_different_inputs_are_seen(task, kernel):
    seen, y = [[2, 2, 2], [2, 2, 2], [4, 4, 4], [2, 2, 2], [3, 2, 4]], [10, 10, 30, 10, 18]
    late, early = (
        search.predict(search.GaussianProcess(kernel=kernel, **how), task, seen, y, by_trial=True)
        for how in ({}, {"refit_from": 1})
    )
    assert late.length_scale[:5] == pytest.approx(3)
    assert late.signal_sd[:5] == pytest.approx(0.5)
    assert late.mean[0] == pytest.approx(20)
    assert late.sd[0] == pytest.approx(20)
    assert late.sd[5] == pytest.approx(early.sd[5])
    assert early.length_scale[:3] == pytest.approx(3)
    assert early.length_scale[3] != pytest.approx(3)
    assert early.signal_sd[1] == pytest.approx(np.sqrt(0.25**2 - 0.025**2), rel=1e-4)


@pytest.mark.parametrize("outcomes", [[20], [21], [20, 21], [30, 30]])
def test_a_central_outcome_or_two_alike_leave_far_cards_uncertain(task, outcomes):
    seen, cards = [[2, 2, 2], [2, 3, 2]][: len(outcomes)], [[2, 2, 3], [4, 4, 4]]
    near, far = search.predict("GP", task, seen, outcomes, cards).sd
    assert near < far / 2
    assert far > 15  # of the 20 that it had at first
    assert search.predict(search.GaussianProcess(refit_from=1), task, seen, outcomes).sd.max() < 2.1


def test_the_noise_is_fitted_even_if_one_input_is_all_that_was_seen(task):
    y = np.random.default_rng(0).normal(25, 4, 30)
    ours = search.predict(
        search.GaussianProcess(noise_sd=search.FITTED_NOISE), task, [[2, 2, 2]] * 30, y
    )
    assert 40 * ours.noise_sd == pytest.approx(y.std(ddof=1), rel=1e-2)


@pytest.mark.parametrize("learner", ["GP", "linear"])
def test_beliefs_never_depend_on_later_observations(task, functions, learner):
    x, y = sequence(task, functions, 3, 12)
    whole = search.predict(learner, task, x, y, by_trial=True)
    for n in range(13):
        part = search.predict(learner, task, x[:n], y[:n])
        assert part.mean == pytest.approx(whole.mean[n], abs=1e-9)
        assert part.sd == pytest.approx(whole.sd[n], abs=1e-9)


@pytest.mark.parametrize("kind", [search.GaussianProcess, search.LinearLearner])
def test_units_do_not_matter(kind):
    x, y, grid = (
        np.array([0.1, 0.35, 0.4, 0.9]),
        np.array([0.2, 0.7, 0.6, 0.3]),
        np.linspace(0, 1, 11),
    )
    learner = kind(noise_sd=search.FITTED_NOISE)
    plain = search.predict(learner, search.Task(grid, (0, 1)), x, y)
    other = search.predict(learner, search.Task(1990 + 30 * grid, (0, 1e6)), 1990 + 30 * x, 1e6 * y)
    assert other.mean == pytest.approx(1e6 * plain.mean, rel=1e-6)
    assert other.sd == pytest.approx(1e6 * plain.sd, rel=1e-6)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda task: search.GaussianProcess(length_scale=(3, 1)), "length_scale must be"),
        (lambda task: search.GaussianProcess(refit_from=0), "refit_from must be"),
        (lambda task: search.LinearLearner(noise_sd=0), "noise_sd must be"),
        (lambda task: search.GaussianProcess(2, fit_length_scale_to="choices"), "lowest, highest"),
        (lambda task: search.MeanTracker(prior_sd=(1, 2)), "prior_sd must be a number"),
        (lambda task: search.predict(search.MeanTracker(), task, [], []), "error_sd comes from"),
        (lambda task: search.predict("GP", task, [], [], decay=1), "no free parameter named decay"),
        (lambda task: search.free_parameters(decay=(1, 0)), "decay must be"),
        (lambda task: search.Task([1, 2], (4, 0)), "outcome_range"),
        (lambda task: search.predict("gp", task, [], []), "A learner is"),
        (lambda task: search.predict("GP", task, [[2, 2]], [1]), "3 feature columns"),
        (lambda task: search.predict("GP", task, [[2, 2, 2]], [1, 2]), "2 outcomes"),
        (lambda task: search.predict("GP", task, [[2, 2, 2]], [np.nan]), "missing"),
    ],
)
def test_bad_input_is_named(task, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(task)


@pytest.mark.parametrize("by_trial", [False, True])
def test_beliefs_display_as_a_short_table_of_the_latest(by_trial):
    task = search.Task(range(1000), (0, 100))
    beliefs = search.predict("GP", task, [0, 500], [20, 80], by_trial=by_trial)
    lines = repr(beliefs).splitlines()
    first = [np.atleast_2d(values)[-1, 0] for values in (beliefs.mean, beliefs.sd)]
    assert len(lines) < 20
    assert [float(cell) for cell in lines[3].split()] == pytest.approx([0, *first], abs=1e-3)
