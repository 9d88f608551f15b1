from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import differential_evolution
from scipy.special import log_softmax

from funclearn import InputError, search
from funclearn._fast import Problem, fit_weights
from funclearn._fast.numerics import vector_exp, vector_log

LOG_BOUNDS = [(-7, 5), (-5, 5)]


def nll(terms, available, chosen, tau, beta=0.0):
    """A plain softmax, for one or many values of τ and β."""
    tau, beta = np.reshape(tau, (-1, 1, 1)), np.reshape(np.nan_to_num(beta), (-1, 1, 1))
    log_p = log_softmax(np.where(available, (terms[0] + beta * terms[-1]) / tau, -np.inf), axis=2)
    return -log_p[:, np.arange(len(chosen)), chosen].sum(axis=1)


def evolve(terms, available, chosen):
    return differential_evolution(
        lambda logs: nll(terms, available, chosen, *np.exp(logs)),
        LOG_BOUNDS[: len(terms)], rng=0, tol=1e-8, vectorized=True,
        updating="deferred", polish=False,
    ).fun  # fmt: skip


@pytest.mark.lengthy
def test_no_fit_is_worse_than_differential_evolution(choices, cards):
    comparison = search.compare_search_models(choices, cards, (0, 40))
    for fit in comparison.fits.itertuples():
        trials = comparison.trial_by_trial(fit.participant, fit.model)
        grid = {name: trials[name].to_numpy().reshape(-1, 27) for name in trials}
        mean, sd = grid["mean"] / 40, grid["sd"] / 40
        terms = {"UCB": [mean, sd], "mean": [mean], "uncertainty": [sd]}[fit.model.split("-")[1]]
        problem = terms, grid["available"], grid["chosen"].argmax(axis=1)
        assert fit.nll == pytest.approx(nll(*problem, fit.tau, fit.beta)[0], abs=1e-8)
        assert fit.nll == pytest.approx(-np.log(grid["probability"][grid["chosen"]]).sum())
        assert fit.nll <= evolve(*problem) + 1e-6


@pytest.mark.parametrize("seed", range(60))
def test_awkward_utilities_reach_the_optimum_from_any_start(seed):
    rng = np.random.default_rng(seed)
    trials = rng.integers(1, 12)
    terms = rng.normal(size=(2, trials, 6)) * 10.0 ** rng.uniform(-3, 3, (2, 1, 1))
    if seed % 5 == 0:
        terms[1] = terms[0] * rng.normal()  # collinear
    available = np.ones((trials, 6), dtype=bool)
    noise = rng.choice([0, 0.3, 10]) * terms.std() * rng.gumbel(size=(trials, 6))
    chosen = (terms[0] + rng.normal(1, 2) * terms[1] + noise).argmax(axis=1)
    best = evolve(terms, available, chosen)
    problem = Problem(
        terms, available, chosen, np.log(available.sum(1)), np.arange(trials), (0.0, 0.0)
    )
    for start in np.array([(1, 1), (1e9, 1e18), (1e9, 0), (1e-9, 0)]):
        ours, w, _ = fit_weights(problem, np.exp([(-5, 7), (-5, 5)]), True, start, np.inf)
        tau, beta = 1 / w[0], w[1] / w[0]
        assert ours <= best + 1e-6
        assert ours == pytest.approx(nll(terms, available, chosen, tau, beta)[0], abs=1e-6)


@pytest.fixture(scope="module")
def bandit():
    """One person's three rounds on ten arms, each opening with a shown observation."""
    task, rng, rounds = search.Task(np.arange(10), (0, 1), True), np.random.default_rng(3), []
    model = search.Model(search.GaussianProcess(1.5, 1, 0.01), search.STRATEGIES["UCB"])
    for name in "abc":
        truth = 0.5 + 0.4 * np.sin(np.arange(10) * rng.uniform(0.5, 2) + rng.uniform(0, 6))
        x = search.simulate_agent(model, task, truth, 12, tau=0.15, beta=0.4, rng=rng)
        outcome = truth[x] + rng.normal(0, 0.02, 12)
        rounds.append(pd.DataFrame({"round": name, "trial": range(12), "x": x, "outcome": outcome}))
    return pd.concat(rounds).assign(participant="p", shown=lambda table: table.trial == 0)


def compare_bandit(table, length_scale, **settings):
    source = "choices" if np.ndim(length_scale) else "outcomes"
    learners = {"GP": search.GaussianProcess(length_scale, 1, 0.01, source)}
    arms = pd.DataFrame({"x": range(10)})
    return search.compare_search_models(
        table, arms, (0, 1), learners=learners, repeats=True, **settings
    )


def test_a_length_scale_fitted_to_choices_beats_every_fixed_one(bandit):
    fitted = compare_bandit(bandit, np.exp([-5, 5])).fits
    scales = np.exp(np.linspace(-5, 5, 151))
    learners = {scale: search.GaussianProcess(scale, 1, 0.01) for scale in scales}
    arms = pd.DataFrame({"x": range(10)})
    fixed = search.compare_search_models(bandit, arms, (0, 1), learners=learners, repeats=True).fits
    assert (fitted.nll <= fixed.nll.to_numpy().reshape(-1, 3).min(axis=0) + 1e-6).all()
    assert (fitted.aic - 2 * fitted.nll).tolist() == pytest.approx([6, 4, 4])
    assert fitted.choices.tolist() == [33] * 3


def test_each_fold_is_fitted_without_its_round_and_scored_on_it(bandit):
    result = compare_bandit(bandit, (0.1, 20), score="leave-one-round-out")
    task = search.Task(np.arange(10), (0, 1))
    for fold in result.folds.query("model == 'GP-UCB'").itertuples():
        held = bandit[bandit["round"] == fold.round]
        rest = compare_bandit(bandit[bandit["round"] != fold.round], (0.1, 20)).fits.iloc[0]
        assert fold.training_nll == pytest.approx(rest.nll, abs=1e-6)
        assert fold.length_scale == pytest.approx(rest.length_scale, rel=1e-2)
        learner = search.GaussianProcess(fold.length_scale, 1, 0.01)
        beliefs = search.predict(learner, task, held.x, held.outcome, by_trial=True)
        terms = beliefs.mean[1:-1], beliefs.sd[1:-1]
        assert fold.nll == pytest.approx(nll(terms, True, held.x[1:], fold.tau, fold.beta)[0])
    total = result.folds.groupby("model", sort=False).nll.sum().to_numpy()
    assert result.fits.r2.to_numpy() == pytest.approx(1 - total / (33 * np.log(10)))


def test_trial_by_trial_is_held_out_when_the_fits_are(bandit):
    result = compare_bandit(bandit, (0.1, 20), score="leave-one-round-out", lapse=(0, 1))
    for model, folds in result.folds.groupby("model"):
        chosen = result.trial_by_trial("p", model).query("chosen")
        by_round = -np.log(chosen.probability).groupby(chosen["round"]).sum()
        assert by_round.to_numpy() == pytest.approx(folds.nll.to_numpy())
        scales = result.hyperparameters(model).groupby("round").length_scale.first()
        assert scales.to_numpy() == pytest.approx(folds.length_scale.to_numpy())


def test_a_condition_is_fitted_like_a_separate_table(bandit):
    other = bandit.assign(x=(bandit.x * 3) % 10)
    both = pd.concat([bandit.assign(task="b"), other.assign(task="a")]).sample(
        frac=1, random_state=0
    )
    settings = {"score": "leave-one-round-out"}
    result = compare_bandit(both, 1.5, condition="task", **settings)
    assert result.wide().index.names == ["participant", "task"]
    for task, table in {"b": bandit, "a": other}.items():
        alone = compare_bandit(table, 1.5, **settings)
        pd.testing.assert_frame_equal(result.summary().loc[task], alone.summary())
        assert result.folds.query("task == @task").nll.tolist() == alone.folds.nll.tolist()
        trials = result.trial_by_trial("p", "GP-UCB", condition=task)
        pd.testing.assert_frame_equal(trials, alone.trial_by_trial("p", "GP-UCB"))
    assert set(result.hyperparameters("GP-UCB").task) == {"a", "b"}
    with pytest.raises(InputError, match="which task"):
        result.parameters("p", "GP-UCB")
    with pytest.raises(InputError, match="condition="):
        compare_bandit(both, 1.5)


def test_terms_give_the_likelihood_that_was_fitted(bandit):
    result = compare_bandit(pd.concat([bandit[:12].assign(participant="q"), bandit]), (0.1, 20))
    fit = result.parameters("p", "GP-UCB")
    terms = result.terms("GP-UCB", length_scale=fit["length_scale"])
    assert terms.names == ("utility", "bonus")
    assert terms.people.participant.tolist() == ["q", "p"]
    own = terms.person == 1
    problem = np.moveaxis(terms.values[own], 2, 0), terms.available[own], terms.chosen[own]
    expected = result.wide("nll").loc["p", "GP-UCB"]
    assert nll(*problem, fit["tau"], fit["beta"])[0] == pytest.approx(expected)
    with pytest.raises(InputError, match="length_scale comes from a fit"):
        result.terms("GP-UCB")


def test_the_vector_exponential_is_exact():
    x = -np.geomspace(1e-12, 199, 500)
    assert [vector_exp(value) for value in x] == pytest.approx(np.exp(x), rel=1e-13, abs=0)
    assert (vector_exp(0.0), vector_exp(-np.inf)) == (1, 0)


def test_folds_and_strategies_share_a_fixed_learners_work(bandit):
    calls = Counter()

    def learner(seen, outcomes, options):
        calls["learner"] += 1
        return options[:, 0] / 10, 1

    def strategy(trial):
        calls["strategy"] += 1
        return trial.mean

    parts = {"learners": {"l": learner}, "strategies": {"a": strategy, "b": strategy}}
    arms = pd.DataFrame({"x": range(10)})
    search.compare_search_models(
        bandit, arms, (0, 1), **parts, repeats=True, score="leave-one-round-out"
    )
    choices = (~bandit.shown).sum()
    assert calls == {"learner": choices, "strategy": 2 * choices}


def test_the_vectorised_logarithm_is_numpys():
    xs = np.concatenate([np.geomspace(1e-300, 1e300, 1001), np.linspace(0.5, 2, 1001)])
    np.testing.assert_allclose([vector_log(x) for x in xs], np.log(xs), rtol=1e-14, atol=1e-15)
