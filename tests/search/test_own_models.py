"""Named terms, lapses and free parameters: each is simulated, fitted, and checked independently."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import differential_evolution, minimize
from scipy.special import log_softmax, softmax

from funclearn import InputError, search

ARMS = pd.DataFrame({"x": range(8)})
TASK = search.Task(ARMS, (0, 1), repeats=True)
GP, UCB = search.GaussianProcess(1.5, 0.5, 0.05), search.STRATEGIES["UCB"]


def sticky(trial):
    return {"mean": trial.mean, "sd": trial.sd, "near": search.nearness(trial)}


def delta_rule(seen, outcomes, options, rate, start=0.0):
    mean = np.full(len(options), start)
    for x, outcome in zip(seen[:, 0].astype(int), outcomes, strict=True):
        mean[x] += rate * (outcome - mean[x])
    return mean, 0


def play(model, rounds, seed=0, **parameters):
    rng, tables = np.random.default_rng(seed), []
    for label in range(rounds):
        truth = 0.5 + 0.35 * np.sin(np.arange(8) * rng.uniform(0.5, 1) + rng.uniform(0, 6))
        outcomes = rng.normal(truth, 0.05, (16, 8))
        x = search.simulate_agent(model, TASK, outcomes, 15, rng=rng, shown=[3], **parameters)
        columns = {"round": label, "trial": range(16), "x": x, "outcome": outcomes[range(16), x]}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables).assign(participant="p", shown=lambda table: table.trial == 0)


def fit(model, table, **settings):
    return search.compare_search_models(
        table, ARMS, (0, 1), models={"m": model}, repeats=True, **settings
    )


def plain_nll(terms, weights, lapse=0.0):
    p = softmax(terms.values @ weights, axis=1)[np.arange(len(terms.chosen)), terms.chosen]
    return -np.log((1 - lapse) * p + lapse / 8).sum()


def fixed_terms(values, chosen):
    """Fit a baseline whose terms, by trial, option and term, are given."""
    table = pd.DataFrame({"participant": "p", "trial": range(len(chosen)), "x": chosen})
    model = search.Model(None, lambda trial: dict(enumerate(values[len(trial.seen)].T)))
    return fit(model, table.assign(outcome=0.5)).fits.iloc[0]


def test_signed_weights_are_recovered_and_counted():
    truth, model = {"weight_mean": 8, "weight_sd": -3, "weight_near": 0.5}, search.Model(GP, sticky)
    result = fit(model, play(model, 60, **truth))
    row, terms = result.fits.iloc[0], result.terms("m")
    peer = minimize(lambda w: plain_nll(terms, w), np.zeros(3))
    errors = pd.Series(result.parameters("p", "m")) - pd.Series(truth)
    assert (errors.abs() < 3 * np.sqrt(peer.hess_inv.diagonal())).all()
    assert row.weight_sd < 0
    assert row.nll == pytest.approx(peer.fun, abs=1e-6)
    assert row.aic == pytest.approx(2 * row.nll + 6)
    assert terms.names == ("mean", "sd", "near")
    assert result.summary().weight_sd_median["m"] == row.weight_sd
    assert not row.filter(like="on_bound").any()


def test_two_named_terms_are_ucb():
    table = play(search.Model(GP, UCB), 6, tau=0.1, beta=0.5)
    ucb = fit(search.Model(GP, UCB), table).fits.iloc[0]
    named = fit(search.Model(GP, lambda t: {"mean": t.mean, "sd": t.sd}), table).fits.iloc[0]
    expected = [ucb.aic, 1 / ucb.tau, ucb.beta / ucb.tau]
    assert [named.aic, named.weight_mean, named.weight_sd] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_terms_reach_the_optimum_in_any_units(seed):
    rng = np.random.default_rng(seed)
    trials, k = rng.integers(1, 25), rng.integers(1, 6)
    values = rng.normal(size=(trials, 8, k))
    if seed % 4 == 0:
        values[..., -1] = 2 * values[..., 0]  # collinear
    if seed % 3 == 0:
        values = (values > 1).astype(float)  # ties
    noise = rng.choice([0, 0.3, 3]) * rng.gumbel(size=(trials, 8))
    chosen = (values @ rng.normal(size=k) + noise).argmax(axis=1)

    def nll(w):
        return -log_softmax(values @ w, axis=1)[range(trials), chosen].sum()

    units, origins = 10.0 ** rng.uniform(-6, 6, k), rng.normal(0, 100, k)
    ours = fixed_terms((values + origins) * units, chosen)
    assert ours.nll <= minimize(nll, np.zeros(k), bounds=[(-500, 500)] * k).fun + 1e-6
    weights = ours[[f"weight_{i}" for i in range(k)]].to_numpy(float) * units
    assert ours.nll == pytest.approx(nll(weights), abs=1e-6)


@pytest.mark.parametrize("mixed", [False, True])
def test_a_weight_with_no_best_value_is_marked(mixed):
    rng = np.random.default_rng(0)
    values, chosen = rng.normal(size=(30, 8, 4)), rng.integers(1, 8, 30)
    values[..., 1] = np.arange(8) == 0  # an option that is never chosen
    values[..., 2] = 0.1  # no difference between options
    if mixed:
        values[..., 1] += values[..., 3]
    row = fixed_terms(values, chosen)
    assert row.weight_1 < -1000
    assert row.weight_2 == 0
    assert row.weight_2_on_bound
    assert row.weight_1_on_bound
    assert row.weight_3_on_bound == mixed
    assert not row.weight_0_on_bound


def test_a_term_may_be_left_out_of_a_trial():
    def partly(trial):
        return {"near": search.nearness(trial)} if len(trial.seen) else 0

    model = search.Model(None, partly)
    rows = search.simulate_agent(
        model, TASK, np.ones(8), 30, weight_near=1, rng=np.random.default_rng(0)
    )
    table = pd.DataFrame({"participant": "p", "trial": range(30), "x": rows, "outcome": 1})
    plain = fit(search.Model(None, search.nearness), table).fits
    assert fit(model, table).fits.aic[0] == pytest.approx(plain.aic[0])


def test_a_lapse_rate_is_recovered_and_counted():
    model, truth = search.Model(GP, UCB, lapse=(0, 1)), {"tau": 0.02, "beta": 0.5, "lapse": 0.2}
    table = play(model, 50, **truth)
    result = fit(model, table)
    assert result.parameters("p", "m") == pytest.approx(truth, rel=0.25)
    assert result.fits.aic[0] == pytest.approx(2 * result.fits.nll[0] + 6)
    held = fit(search.Model(GP, UCB), table, lapse=0.2).fits.iloc[0]
    weights = np.array([1, held.beta]) / held.tau
    assert held.aic == pytest.approx(2 * plain_nll(result.terms("m"), weights, 0.2) + 4)


@pytest.mark.parametrize(("seed", "lapse"), list(enumerate([0, 0.05, 0.3, 0.6])))
def test_a_fit_with_lapses_is_as_good_as_differential_evolution(seed, lapse):
    model = search.Model(GP, UCB, lapse=(0, 1))
    result = fit(model, play(model, 4, seed, tau=0.05, beta=0.5, lapse=lapse))
    terms = result.terms("m")
    peer = differential_evolution(
        lambda x: plain_nll(terms, np.exp([-x[0], x[1] - x[0]]), x[2]),
        [(-7, 5), (-5, 5), (1e-12, 1)],
        rng=0,
    )
    assert result.fits.nll[0] <= peer.fun + 1e-6


def test_a_learners_parameter_is_recovered_and_counted():
    model = search.Model(search.free_parameters(rate=(0, 1))(delta_rule), search.STRATEGIES["mean"])
    table = play(model, 20, rate=0.4, tau=0.05)
    row = fit(model, table).fits.iloc[0]
    assert (row.rate, row.tau) == pytest.approx((0.4, 0.05), rel=0.3)
    assert row.aic == pytest.approx(2 * row.nll + 4)
    for rate in row.rate + np.array([-0.1, -0.003, 0.003, 0.1]):
        held = search.Model(lambda *data, rate=rate: delta_rule(*data, rate), model.strategy)
        assert row.nll < fit(held, table).fits.nll[0]
    narrow = search.Model(search.free_parameters(rate=(0, 0.1))(delta_rule), model.strategy)
    assert fit(narrow, table).fits.loc[0, ["rate", "rate_on_bound"]].tolist() == [0.1, True]


@pytest.mark.parametrize("highest", [0.5, 0.05])
def test_two_parameters_of_a_learner_reach_the_optimum(highest):
    learner = search.free_parameters(rate=(0.05, 1), start=(-0.5, highest))(delta_rule)
    model = search.Model(learner, search.STRATEGIES["mean"])
    result = fit(model, play(model, 4, rate=0.5, start=0.2, tau=0.05))

    def nll(x):
        return plain_nll(result.terms("m", rate=x[0], start=x[1]), x[2:])

    peer = minimize(nll, [0.5, 0, 20], bounds=[(0.05, 1), (-0.5, highest), (0, 500)])
    assert result.fits.nll[0] == pytest.approx(peer.fun, abs=1e-3)
    assert result.fits.start_on_bound[0] == (peer.x[1] == highest)


def test_a_short_fit_finds_a_dip_as_narrow_as_the_grids_step():
    @search.free_parameters(a=(0, 10), b=(0, 10))
    def needle(seen, outcomes, options, a, b):
        # Near (0, 0) it is a poor learner, near (7, 7) a good one, and elsewhere it knows nothing.
        good, poor = (np.exp(-9 * ((a - x) ** 2 + (b - x) ** 2)) for x in (7, 0))
        mean = sum(
            delta_rule(seen, outcomes, options, r)[0] * w for r, w in [(0.4, good), (1, poor)]
        )
        return mean * (good + poor > 0.01), 0

    truth = search.Model(lambda *data: delta_rule(*data, 0.4), search.STRATEGIES["mean"])
    table = play(truth, 5, tau=0.02)
    found = fit(search.Model(needle, truth.strategy), table).fits.nll[0]
    assert found == pytest.approx(fit(truth, table).fits.nll[0], abs=1e-3)


def test_the_trackers_error_is_recovered():
    model, truth = (
        search.Model(search.MeanTracker(), UCB),
        {"tau": 0.03, "beta": 0.3, "error_sd": 0.6},
    )
    assert fit(model, play(model, 60, **truth)).parameters("p", "m") == pytest.approx(
        truth, rel=0.3
    )


def test_agents_choose_by_the_probabilities_that_are_fitted():
    model = search.Model(lambda *data: delta_rule(*data, 0.5), sticky, lapse=0.3)
    weights, rng = {"weight_mean": 4, "weight_sd": 1, "weight_near": -0.5}, np.random.default_rng(0)
    utility = 4 * 0.25 * (np.arange(8) == 2) + 0.5 * np.abs(np.arange(8) - 2)
    expected = 0.7 * softmax(utility) + 0.3 / 8
    assert search.choice_probabilities(model, TASK, [2], [1], **weights) == pytest.approx(expected)
    draws = [
        search.simulate_agent(model, TASK, np.ones(8), 1, shown=[2], rng=rng, **weights)[1]
        for _ in range(2000)
    ]
    assert stats.chisquare(np.bincount(draws), 2000 * expected).pvalue > 0.01


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (search.Model(GP, sticky), {"weight_mean": 1}, "a number for weight_sd"),
        (search.Model(GP, UCB), {"beta": 1}, "positive tau"),
        (search.Model(GP, UCB, (0, 1)), {"tau": 1, "beta": 1}, "needs a lapse"),
        (search.Model(search.MeanTracker(), UCB), {"tau": 1, "beta": 1}, "error_sd comes from"),
        ("GP-mean", {"tau": 1, "length_scale": 2}, "no free parameter named length_scale"),
        ("GP-mean", {"tau": 1, "lapse": (0, 1)}, "lapse must be a number"),
        ("GP-mean", {"tau": 1, "shown": [8]}, "row numbers"),
    ],
)
def test_a_missing_or_unknown_parameter_is_named(model, settings, message):
    with pytest.raises(InputError, match=message):
        search.simulate_agent(model, TASK, np.ones(8), 3, rng=np.random.default_rng(0), **settings)
