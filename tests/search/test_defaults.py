"""Under default settings, a result does not depend on how the same thing is written down."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax

import funclearn as fl
from funclearn import search
from funclearn.search import Model, nearness
from funclearn.search.hierarchical import PooledLogit

ARMS = pd.DataFrame({"x": range(12)})
TASK = search.Task(ARMS, (0, 100), repeats=True)
TRUTH = 50 + 30 * np.sin(np.arange(12) / 2)
GP, MEAN = search.GaussianProcess(2, 0.5, 0.03), search.STRATEGIES["mean"]
HELD_OUT = {"score": "leave-one-round-out"}


def play(model, rounds, n, task=TASK, **parameters):
    rng, tables, x = np.random.default_rng(3), [], task.options[:, 0]
    for label in range(rounds):
        truth = 50 + 30 * np.sin(5 * x / x.max() + rng.uniform(0, 6))
        rows = search.simulate_agent(model, task, truth, n, rng=rng, **parameters)
        columns = {"round": label, "trial": range(n), "x": x[rows], "outcome": truth[rows]}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True).assign(participant="p")


def compare(choices, *models, **settings):
    named = {str(i): model for i, model in enumerate(models)}
    return fl.compare_search_models(
        choices, ARMS, (0, 100), models=named, repeats=True, quiet=True, **settings
    )


def is_last(trial):
    return (trial.options == trial.last).all(axis=1)


def no_repeat(penalty=-np.inf, named=False, **settings):
    def strategy(trial):
        utility = np.where(is_last(trial), penalty, trial.mean)
        return {"mean": utility} if named else utility

    return Model(GP, strategy, **settings)


# How finely the options are listed


@pytest.mark.parametrize("count", [3, 21, 1001])
def test_six_points_on_a_line_are_interpolated_on_any_grid(count):
    x, task = np.arange(0, 101, 20), search.Task(np.linspace(0, 100, count), (0, 100))
    beliefs = search.predict("GP", task, x, 10 + 0.8 * x, at=[10, 90])
    assert beliefs.mean == pytest.approx([18, 82], abs=0.5)


@pytest.mark.parametrize("kernel", [search.RBF(), search.Matern()])
@pytest.mark.parametrize("levels", [[(2,), (400,)], [(3, 3), (3, 50)], [(3, 3, 3), (9, 2, 5)]])
def test_a_finer_grid_gives_the_same_beliefs(levels, kernel):
    seen, at = np.random.default_rng(0).uniform(size=(2, 8, len(levels[0])))
    learner, y = search.GaussianProcess(kernel=kernel), 50 + 40 * np.sin(9 * seen.sum(axis=1))
    grids = (list(product(*(np.linspace(0, 1, n) for n in counts))) for counts in levels)
    coarse, fine = (
        search.predict(learner, search.Task(grid, (0, 100)), seen, y, at, by_trial=True)
        for grid in grids
    )
    np.testing.assert_allclose([fine.mean, fine.sd], [coarse.mean, coarse.sd], atol=0.02)


def test_close_inputs_can_reveal_a_wiggle_and_later_ones_change_nothing():
    task, x = search.Task(np.linspace(0, 1, 1001), (-1, 1)), np.r_[0.9, 0.5, 0.2, 0:0.05:0.002]
    whole = search.predict("GP", task, x, np.sin(500 * x), [0.011, 0.033], by_trial=True)
    assert whole.mean[-1] == pytest.approx(np.sin([5.5, 16.5]), abs=0.05)
    early = search.predict("GP", task, x[:4], np.sin(500 * x[:4]), [0.011, 0.033])
    assert early.mean == pytest.approx(whole.mean[4])


def test_the_monster_tasks_length_scale_runs_from_a_third_of_a_step_to_thirty(choices, cards):
    stated = search.LEARNERS | {"GP": search.GaussianProcess((0.3, 30))}
    default, other = (
        fl.compare_search_models(choices, cards, (0, 40), learners=learners, quiet=True).fits
        for learners in (None, stated)
    )
    pd.testing.assert_frame_equal(default, other, check_exact=True)


@pytest.mark.parametrize("source", ["outcomes", "choices"])
def test_agents_on_a_fine_grid_are_recognised(source):
    options = pd.DataFrame({"x": np.linspace(0, 100, 1001)})
    agent = Model(search.GaussianProcess(150, 0.5), search.STRATEGIES["UCB"])
    choices = play(agent, 8, 8, search.Task(options, (0, 100)), tau=0.03, beta=0.5)
    learners = {"GP": search.GaussianProcess(signal_sd=0.5, fit_length_scale_to=source)}
    fits = fl.compare_search_models(choices, options, (0, 100), learners=learners, quiet=True).fits
    assert fits.best.tolist() == [1, 0, 0]
    assert source == "outcomes" or fits.length_scale[0] == pytest.approx(150, rel=0.25)


# Options that a strategy rules out


@pytest.fixture(scope="module")
def obeyed():
    return play(no_repeat(), 4, 15, tau=0.1)


@pytest.fixture(scope="module")
def broken(obeyed):
    return obeyed.assign(x=obeyed.x.mask(obeyed.index == 5, obeyed.x[4]))


@pytest.mark.parametrize("penalty", [-np.inf, -1e6, -1e12, np.finfo(float).min])
@pytest.mark.parametrize("named", [False, True])
def test_minus_infinity_or_a_large_penalty_takes_an_option_off_the_offer(obeyed, penalty, named):
    result = compare(obeyed, no_repeat(penalty, named), Model(GP, MEAN))
    fit, means = result.fits.iloc[0], result.terms("1").values[..., 0]
    last = obeyed.groupby("round").x.shift().to_numpy()[:, None] == range(12)

    def nll(weight):
        log_p = log_softmax(np.where(last, -np.inf, weight * means), axis=1)
        return -log_p[range(60), obeyed.x.astype(int)].sum()

    weight = fit.weight_mean if named else 1 / fit.tau
    assert fit.nll == pytest.approx(nll(weight))
    assert fit.nll < min(nll(0.99 * weight), nll(1.01 * weight))
    assert not result.trial_by_trial("p", "0").probability[last.ravel()].any()
    assert PooledLogit(result.terms("0"), 0).spread == pytest.approx(means.std(1).mean(), rel=0.3)


def test_a_large_penalty_does_not_hide_a_term_that_is_zero_for_the_chosen():
    def stay(penalty):
        return Model(None, lambda t: {"near": np.where(ARMS.x == 5, penalty, nearness(t))})

    result = compare(play(stay(-np.inf), 3, 12, weight_near=4), stay(-np.inf), stay(-1e9))
    assert result.fits.nll[0] == pytest.approx(result.fits.nll[1], abs=1e-4)


def test_a_negative_weight_does_not_bring_the_option_back():
    p = search.choice_probabilities(no_repeat(named=True), TASK, [3], [80], weight_mean=-2)
    mean = search.predict(GP, TASK, [3], [80]).mean / 100
    assert p == pytest.approx(softmax(np.where(ARMS.x == 3, -np.inf, -2 * mean)))


@pytest.mark.parametrize("named", [False, True])
def test_choosing_it_is_refused_or_else_a_lapse(broken, named):
    with pytest.raises(fl.InputError, match=r"participant p, round 0, trial 5.*lapse="):
        compare(broken, no_repeat(named=named))
    result = compare(broken, no_repeat(named=named, lapse=0.1))
    chances = result.trial_by_trial("p", "0").query("chosen").probability.to_numpy()
    assert chances[5] == pytest.approx(0.1 / 12)
    assert result.fits.nll[0] == pytest.approx(-np.log(chances).sum())
    logit, fit = PooledLogit(result.terms("0"), 0.1), result.fits.iloc[0]
    weight = fit.weight_mean if named else 1 / fit.tau
    assert logit(weight * logit.spread[None])[0] == pytest.approx(-fit.nll, rel=1e-5)


def test_a_first_lapse_in_a_held_out_round_is_no_catastrophe(broken):
    result = compare(broken, no_repeat(lapse=(0, 0.5)), **HELD_OUT)
    assert result.folds.lapse[0] >= 0.5 / 45
    assert result.fits.r2[0] > 0.25


@pytest.mark.parametrize(("utility", "message"), [(np.inf, r"\+inf"), (-np.inf, "every available")])
def test_infinities_that_leave_no_probabilities_are_refused(obeyed, utility, message):
    with pytest.raises(fl.InputError, match=message):
        compare(obeyed, Model(None, lambda trial: utility))


# A strategy's units, and stray choices


@pytest.mark.parametrize("settings", [{}, HELD_OUT])
@pytest.mark.parametrize("tau", [1e-3, 0.3, 1e3])
@pytest.mark.parametrize(
    "parts",
    [
        lambda t: (nearness(t),),
        lambda t: (t.mean, t.sd),
        lambda t: (t.mean, nearness(t)),
        lambda t: (t.sd**2,),
    ],
)
def test_a_strategys_units_do_not_matter(parts, tau, settings):
    def scaled(*units):
        return Model(
            GP, lambda t: tuple(k * (x + 2) for k, x in zip(units, parts(t), strict=False))
        )

    choices = play(Model(None, nearness), 3, 10, tau=tau)
    fits = compare(choices, Model(GP, parts), scaled(1e3, 1e-4), scaled(1e-6, 50), **settings).fits
    assert np.ptp(fits.nll) < 0.01


def test_the_papers_strategies_keep_the_papers_bounds_and_stated_bounds_hold():
    choices = play(Model(GP, lambda trial: -trial.mean), 2, 10, tau=0.05)
    models = Model(GP, MEAN), Model(GP, lambda trial: 100 * trial.mean + 50)
    assert compare(choices, *models).fits.tau.tolist() == pytest.approx(np.exp(5) * np.r_[1, 100])
    assert compare(choices, *models, tau_bounds=(1, 7)).fits.tau.tolist() == pytest.approx([7, 7])


@pytest.fixture(scope="module")
def strayed():
    choices = play(Model(None, nearness), 3, 10, tau=0.01)
    return choices.assign(x=choices.x.mask(choices.index == 5, (choices.x + 6) % 12))


@pytest.fixture(scope="module")
def wandered():
    """Only a mix of two terms is never wrong, until one leap."""
    x = [3, 4, 4, 5, 6, 11, 3, 3, 2, 1, 1, 2, 7, 8, 9, 9, 8, 8]
    columns = {"round": np.repeat(range(3), 6), "trial": range(18), "x": x, "outcome": TRUTH[x]}
    return pd.DataFrame(columns).assign(participant="p")


@pytest.mark.parametrize(
    ("table", "parts"),
    [
        ("strayed", lambda t: (nearness(t),)),
        ("wandered", lambda t: (1.0 - is_last(t), nearness(t))),
        ("broken", lambda t: (t.mean, 1.0 - is_last(t))),
        ("broken", lambda t: (1.0 - is_last(t), t.mean)),
    ],
)
def test_a_stray_choice_costs_a_plain_strategy_what_it_costs_named_terms(table, parts, request):
    choices = request.getfixturevalue(table)
    named = Model(GP, lambda trial: dict(enumerate(parts(trial))))
    result = compare(choices, Model(GP, parts), named, **HELD_OUT)
    assert result.fits.r2[0] == pytest.approx(result.fits.r2[1], abs=0.005)
    assert result.folds.filter(like="on_bound").iloc[0].any()
    chances = result.trial_by_trial("p", "0").query("chosen").probability
    assert -np.log(chances).sum() == pytest.approx(result.fits.nll[0])


# Values that a bound has set


@pytest.mark.parametrize(
    ("settings", "highest"),
    [({}, 148), ({"tau_bounds": (0.01, 100)}, 148), ({"tau_bounds": (1e-9, 100)}, 10)],
)
def test_where_only_a_product_is_measured_both_factors_are_flagged(settings, highest):
    def summed(trial):
        return (trial.options == trial.seen.T) @ trial.outcomes

    choices = play(Model(None, summed), 12, 15, tau=0.3)
    fit = compare(choices, Model(search.MeanTracker((0.01, highest)), MEAN), **settings).fits.iloc[
        0
    ]
    assert (fit.error_sd == pytest.approx(highest)) == (highest == 10)
    assert fit.tau_on_bound and fit.error_sd_on_bound


def test_a_learners_parameter_that_makes_up_for_another_is_flagged():
    @search.free_parameters(a=(0.01, 0.1), b=(0.01, 100))
    def learner(seen, outcomes, options, a, b):
        return np.sin(options[:, 0]) + a * b * np.cos(options[:, 0]) - (
            options[:, 0] == 0
        ) * a / 9, 0

    agent = Model(None, lambda t: np.sin(t.options[:, 0]) + np.cos(t.options[:, 0]))
    fit = compare(play(agent, 2, 40, tau=0.5), Model(learner, MEAN)).fits.iloc[0]
    assert 0.1 < fit.b < 98
    assert (fit.a_on_bound, fit.b_on_bound, fit.tau_on_bound) == (True, True, False)


def test_only_a_large_beta_on_its_bound_sets_tau():
    for (a, b), flagged in {(-1, 3): True, (3, -1): False}.items():
        agent = Model(GP, lambda trial, a=a, b=b: a * trial.mean + b * trial.sd)
        result = compare(play(agent, 6, 10, tau=0.1), Model(GP, search.STRATEGIES["UCB"]))
        summary = result.summary().loc["0"]
        assert (summary.beta_on_bound, summary.tau_on_bound) == (1, flagged)
    assert list(summary.index[4:7]) == ["pxp", "tau_median", "tau_on_bound"]
    assert "tau_mean" not in repr(result) + result._repr_html_()


# Parameters and outcomes that cannot be what was meant


def win_stay(trial):
    if not len(trial.outcomes):
        return 0
    return {"win" if trial.outcomes[-1] > 0 else "lose": is_last(trial)}


@pytest.mark.parametrize(
    ("model", "right", "stray"),
    [
        ("GP-mean", {"tau": 1}, "beta"),
        ("GP-mean", {"tau": 1}, "weight_mean"),
        ("random", {}, "tau"),
        *[
            (Model(None, win_stay), {"weight_win": 1, "weight_lose": -1}, name)
            for name in ("weight_near", "tau", "beta")
        ],
    ],
)
def test_a_stray_parameter_is_refused_but_a_term_need_not_come_up(model, right, stray):
    for run in (
        lambda **given: search.simulate_agent(model, TASK, np.full(12, 80), 3, rng=1, **given),
        lambda **given: search.choice_probabilities(model, TASK, [], [], **given),
    ):
        np.testing.assert_array_equal(run(**right), run(**right, **{stray: np.nan}))
        with pytest.raises(fl.InputError, match=f"no term for {stray}"):
            run(**right, **{stray: 2})


@pytest.mark.parametrize("outcomes", [TRUTH / 100, TRUTH * 2.5, np.where(TRUTH > 79, -99, TRUTH)])
def test_every_entry_point_refuses_outcomes_on_another_scale(outcomes):
    fitted = compare(play(Model(GP, MEAN), 1, 5, tau=1), Model(GP, MEAN))
    agents = pd.DataFrame([{"model": "random", "horizon": 2, "function_type": 0}])
    for attempt in (
        lambda: search.predict("GP", TASK, ARMS[:4], outcomes[:4]),
        lambda: search.choice_probabilities("GP-mean", TASK, range(4), outcomes[:4], tau=1),
        lambda: search.simulate_agent("GP-mean", TASK, outcomes, 3, rng=1, tau=1),
        lambda: search.Simulator(ARMS, pd.DataFrame(outcomes), (0, 100), 1).play(agents, 1),
        lambda: search.replay_models(fitted, outcomes),
    ):
        with pytest.raises(fl.InputError, match="outcome_range"):
            attempt()


@pytest.mark.parametrize("rescaled", [TRUTH / 2, TRUTH * 1.25, TRUTH - 15])
def test_replay_notices_peoples_own_function_in_other_units(rescaled):
    noise = np.random.default_rng(0).normal(0, 3, 12)
    choices = ARMS.assign(participant="p", trial=ARMS.x, outcome=TRUTH + noise)
    fitted = compare(choices, Model(GP, MEAN))
    assert len(search.replay_models(fitted, TRUTH)) == 24
    with pytest.raises(fl.InputError, match="another scale"):
        search.replay_models(fitted, rescaled)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (search.GaussianProcess, {"noise_sd": 5}),
        (search.GaussianProcess, {"noise_sd": (1, 10)}),
        (search.GaussianProcess, {"signal_sd": 20}),
        (search.LinearLearner, {"noise_sd": 1}),
        (search.MeanTracker, {"error_sd": 5}),
        (search.CompositeGP, {"noise_sd": 5}),
    ],
)
def test_an_sd_in_the_outcomes_own_units_is_refused(kind, setting):
    with pytest.raises(fl.InputError, match="share of the outcome range"):
        kind(**setting)


# Rows keep their identity


def test_outcomes_follow_the_labels_of_what_was_seen():
    seen = ARMS.assign(y=TRUTH).iloc[[7, 2, 9]]
    for run in (
        lambda y: search.predict("GP", TASK, seen[["x"]], y).mean,
        lambda y: search.predict("GP", TASK, seen.x, y).mean,
        lambda y: search.choice_probabilities("GP-mean", TASK, seen.x, y, tau=0.1),
    ):
        np.testing.assert_array_equal(run(seen.y.sort_index()), run(seen.y.to_numpy()))
        with pytest.raises(fl.InputError, match="`seen` and `outcomes` cannot be matched"):
            run(seen.y.reset_index(drop=True))


def test_true_outcomes_follow_the_options_labels_or_features(simulator, task, cards, functions):
    agents = search.draw_agents(
        2, [5], list(functions), (0.01, 0.1), (1, 2), np.random.default_rng(0)
    )
    by_features = functions.set_axis(pd.MultiIndex.from_frame(cards)).swaplevel()
    for run in (
        lambda table: replace(simulator, functions=table).play(agents, 1).outcome,
        lambda table: search.simulate_agent("GP-mean", task, table.linear, 9, rng=1, tau=0.01),
    ):
        for table in (functions, by_features):
            np.testing.assert_array_equal(run(table[::-1]), run(functions))
        with pytest.raises(fl.InputError, match="cannot be matched"):
            run(functions.set_axis(range(1, 28)))


def test_other_features_and_a_strategys_shuffled_series_are_refused(task, cards):
    with pytest.raises(fl.InputError, match="`seen` cannot be matched"):
        search.predict("GP", task, cards[:2].set_axis(["x2", "x1", "size"], axis=1), [10, 20])
    with pytest.raises(fl.InputError, match="labels are not those of the options"):
        search.choice_probabilities(Model(None, lambda t: ARMS.x[::-1]), TASK, [], [], tau=1)


def test_sorting_the_fits_changes_nothing_that_is_read_from_them(choices, cards):
    result = fl.compare_search_models(choices[choices.participant < 5], cards, (0, 40), quiet=True)
    other = replace(result, fits=result.fits.sort_values("r2", ignore_index=True))
    pd.testing.assert_frame_equal(other.summary(), result.summary())
    for read in (lambda c: c.wide("tau"), lambda c: c.trial_by_trial(3, "GP-mean")):
        pd.testing.assert_frame_equal(read(other), read(result))
    with pytest.raises(fl.InputError, match="one row for each"):
        replace(result, fits=result.fits[6:]).wide()


def test_noise_may_take_an_outcome_just_below_its_range():
    task = search.Task(pd.DataFrame({"x": range(25)}), (0, 50))
    outcomes = np.append(np.linspace(30, 45, 24), -1)
    beliefs = search.predict("GP", task, task.options, outcomes, at=[[24]])
    assert beliefs.mean[0] < 10
    with pytest.raises(fl.InputError, match="-9"):
        search.predict("GP", task, task.options, np.append(outcomes[:-1], -9), at=[[24]])
