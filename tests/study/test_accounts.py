import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct

import funclearn as fl
from funclearn.study import design
from funclearn.study.accounts import Account

U = np.array(design.CARDS) - 3.0
ROWS = [0, 4, 11, 13, 26]


def answers(account, outcomes, n=1, active=False):
    rng = np.random.default_rng(1)
    seen = np.full((n, 27), np.nan)
    seen[:, ROWS] = outcomes[ROWS]
    return account.answers(account.draw_agents(n, rng).assign(active=active), seen, rng)


def by_scikit_learn(outcomes, noise_sd):
    kernel = ConstantKernel(100) + 9 * DotProduct(0, "fixed") + 4 * RBF(1)
    prior = 20 + 1.5 * U.sum(axis=1)
    gp = GaussianProcessRegressor(kernel, alpha=noise_sd**2 + 1e-6, optimizer=None)
    return prior + gp.fit(U[ROWS], (outcomes - prior)[ROWS]).predict(U)


def test_a_perfect_memory_gives_the_posterior_mean():
    y = design.quadratic(design.CARDS)
    assert answers(Account(rise=1.5), y)[0] == pytest.approx(by_scikit_learn(y, 0))


@pytest.mark.parametrize(("active", "noise_sd"), [(False, 2 * 5**0.5), (True, 5**0.5)])
def test_agents_allow_for_the_errors_of_their_memory(active, noise_sd):
    y = design.quadratic(design.CARDS)
    said = answers(Account(rise=1.5, memory_sd=2, chosen_memory=0.5), y, 20_000, active)
    error = np.abs(said.mean(axis=0) - by_scikit_learn(y, noise_sd))
    assert (error < 4 * said.std(axis=0) / 20_000**0.5).all()


def test_agents_who_ignore_the_cards_answer_with_their_expectation():
    account = Account(rise=2, ignoring=1, hunch_sd=3, response_sd=4)
    off = answers(account, design.linear(design.CARDS), 20_000) - (20 + 2 * U.sum(axis=1))
    assert off.mean() == pytest.approx(0, abs=0.1)
    assert np.cov(off[:, :2].T) == pytest.approx(np.array([[25, 9], [9, 25]]), abs=0.8)


def test_guessers_scatter_around_an_average_of_their_own_whatever_they_saw():
    said = answers(Account(rise=2, guessing=1), design.linear(design.CARDS), 20_000)
    assert said.mean(axis=0) == pytest.approx(20, abs=0.3)
    assert np.cov(said[:, :2].T) == pytest.approx(np.array([[98, 49], [49, 98]]), abs=3)


def test_no_agent_is_both_constant_and_a_guesser():
    agents = Account(guessing=0.4, constant=0.6).draw_agents(500, np.random.default_rng(0))
    assert (agents.guesses != agents.constant).all()
    with pytest.raises(fl.InputError, match="at most 1"):
        Account(guessing=0.5, constant=0.6)


@pytest.mark.parametrize(("rise", "harder"), [(0, False), (2, True)])
def test_only_an_expected_rise_makes_a_falling_line_harder(rise, harder):
    account, rising = Account(rise=rise, slope_sd=0.3), design.linear(design.CARDS)
    up, down = (np.abs(answers(account, y) - y).mean() for y in (rising, 40 - rising))
    assert down > 1.5 * up if harder else down == pytest.approx(up)


@pytest.mark.parametrize(
    "wrong", [{"ignoring": 1.2}, {"memory_sd": -1}, {"rise": np.nan}, {"rise": "2"}]
)
def test_impossible_parameters_are_refused(wrong):
    with pytest.raises(fl.InputError, match=f"{next(iter(wrong))} must be a number from"):
        Account(**wrong)
