"""The solvers against SciPy, and each curve against its own closed form."""

import numpy as np
import pytest
from scipy.optimize import least_squares, lsq_linear

from funclearn import NotConverged, judge_relation
from funclearn.confidence import _solvers
from funclearn.confidence._solvers import fit_polynomial, fit_power, project

X = np.arange(1.0, 13)
EXACT = {
    1: (2, 1),
    2: (-2, 1),
    3: (-9, -1.2, 4),
    4: (0.5, 2.6, 4),
    5: (9, -0.7, 4),
    6: (-0.5, 3.1, 4),
    7: (-1, 13, 2),
    8: (1, -12, 2),
    9: (1, -19, 90, 3),
    10: (-1, 19, -90, 3),
}


def bounds(*signs):
    return [0 if s > 0 else -np.inf for s in signs], [0 if s < 0 else np.inf for s in signs]


@pytest.mark.parametrize(("curve", "coefficients"), EXACT.items())
def test_each_curve_is_recovered(curve, coefficients):
    def truth(x):
        if 3 <= curve <= 6:
            return coefficients[0] * x ** coefficients[1] + coefficients[2]
        return np.polyval(coefficients, x)

    judgement = judge_relation(X, truth(X), threshold=0.9999)
    assert judgement.curve == curve
    assert judgement.fits[curve].coefficients == pytest.approx(coefficients, rel=1e-6)
    assert judgement.predict([0.5, 20]) == pytest.approx(truth(np.array([0.5, 20])), rel=1e-6)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("size", "a", "b"), [(2, 1, 0), (3, -1, 0), (4, 1, -1), (4, -1, 1)])
def test_polynomials_match_bounded_least_squares(seed, size, a, b):
    rng = np.random.default_rng(seed)
    x, y, weights = rng.random(9), rng.normal(size=9), rng.random(9)
    powers, root = x ** np.arange(size)[:, None], np.sqrt(weights)
    limits = bounds(*[0] * (size - 2), b, a)
    peer = lsq_linear((powers * root).T, y * root, limits, method="bvls")
    assert fit_polynomial(powers, y, a, b, weights)[0] == pytest.approx(peer.x, abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_power_curves_match_nonlinear_least_squares(seed, a, b):
    rng = np.random.default_rng(seed)
    x, weights = X / 6, rng.uniform(0.2, 1, len(X))
    y = a * x ** (1.5 * b) + rng.normal(0, 0.1, len(x))

    def residuals(p):
        return np.sqrt(weights) * (p[0] * x ** p[1] + p[2] - y)

    peer = least_squares(residuals, [a, b, 0], bounds=bounds(a, b, 0), ftol=1e-14, xtol=1e-14)
    assert fit_power(np.log(x), y, a, b, weights)[0] == pytest.approx(peer.x, abs=1e-5)


def test_leverages_are_the_diagonal_of_the_hat_matrix():
    powers = (X / 12) ** np.arange(4)[:, None]
    hat = powers.T @ np.linalg.pinv(powers.T)
    assert project(powers, X, np.ones(12))[2] == pytest.approx(np.diag(hat))


def test_an_outlier_gets_no_weight():
    y = 2 * X + 1
    y[5] += 12
    fit = judge_relation(X, y).fits[1]
    assert np.flatnonzero(fit.weights == 0).tolist() == [5]
    assert fit.coefficients == pytest.approx((2, 1))
    assert fit.ordinary_r2 == pytest.approx(1 - 144 / 10 / y.var(ddof=1))


def test_a_fit_that_keeps_moving_is_refused(monkeypatch):
    monkeypatch.setattr(_solvers, "MAX_ROUNDS", 1)
    with pytest.raises(NotConverged):
        judge_relation(X, X + np.sin(X))
