import numpy as np
import pytest
from scipy.special import softmax
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from funclearn.study import design

CARDS = np.array(design.LEARNING_CARDS)


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_every_chance_follows_from_the_stated_formula(run):
    settings = run.table("playground_agent").groupby(["cards", "beta", "tau"])
    assert len(settings) > 100
    for (cards, beta, tau), state in settings:
        hidden = state[~state.revealed]
        assert len(hidden) == 27 - cards
        stated = softmax((hidden["mean"] + beta * hidden.sd) / 40 / tau)
        assert hidden.chance.to_numpy() == pytest.approx(stated)


def test_one_card_shrinks_the_uncertainty_only_near_it(run):
    states = run.table("playground_agent").query("beta == 2 and tau == 0.05")
    before, after = (states[states.cards == n] for n in (0, 1))
    seen = CARDS[after.revealed]
    left, distance = after.sd.to_numpy() / before.sd.to_numpy(), ((CARDS - seen) ** 2).sum(axis=1)
    assert left[distance == 1].max() < 0.4 and left[distance == distance.max()].min() > 0.65
    oracle = GaussianProcessRegressor(20**2 * RBF(3), alpha=1, optimizer=None).fit(seen, [0])
    assert after.sd.to_numpy() == pytest.approx(oracle.predict(CARDS, return_std=True)[1])


def test_the_suggestions_do_what_they_say(run):
    hidden = run.table("playground_agent").query("cards == 2 and not revealed")
    greedy, curious = (hidden.query(f"tau == 0.05 and beta == {beta}") for beta in (0, 8))
    assert greedy.chance.argmax() != curious.chance.argmax()
    assert curious.chance @ curious.sd > 1.3 * greedy.chance @ greedy.sd
    assert hidden.query("tau == 5").chance.to_numpy() == pytest.approx(1 / 25, rel=0.35)

    curves = run.table("playground_confidence")
    believed = curves[curves.believed].set_index(["threshold", "ease_weight", "fit_weight"])
    believed = believed.sort_index()["shape"]
    assert set(believed[0.8, 20, 3]) == {"falling line"}
    assert set(believed[0.8, 5, 4]) == set(believed[0.95]) == {"falling cubic"}
    assert (believed.groupby(level=[0, 1, 2]).nunique() == 1).all()  # whatever k₃ is

    priors = run.table("playground_prior").query("prior_sd == 100")
    log_bf = priors.pivot_table("log_bf", ["effect", "people"], "sd")
    assert (log_bf[100] - log_bf[1000]).to_numpy() == pytest.approx(np.log(10), abs=0.01)
    assert log_bf[0.01].to_numpy() == pytest.approx(0, abs=0.05)
    dotted = priors.dropna(subset="label").groupby(["effect", "people"]).log_bf
    assert (dotted.min() > np.log(3)).any()


def test_each_model_replays_the_game_as_it_was_fitted(run):
    fits, games = run.table("playground_game"), run.table("playground_rivals")
    assert games.true_model.value_counts().to_dict() == dict.fromkeys([*fits.model, "random"], 40)
    played = games.query("true_model != 'random'").groupby("true_model").true_tau.first()
    assert played.to_dict() == pytest.approx(fits.set_index("model").tau.to_dict())
    best = fits.model[fits.aic.idxmin()]
    assert run.states(best, "first", (games.model == best).sum())
    assert not run.notices
