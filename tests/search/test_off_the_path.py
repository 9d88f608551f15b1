"""Ordinary combinations of features, each of which can go wrong without a word."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import funclearn as fl
from funclearn import search
from funclearn.report.search_figures import parameters_figure
from funclearn.search.hierarchical import _group_labels

ARMS = pd.DataFrame({"x": range(8)})
TRUTH = np.linspace(10, 90, 8)
MEAN = search.STRATEGIES["mean"]


def played(*rounds, participant=1):
    rows = [(r, t, x, TRUTH[x]) for r, xs in enumerate(rounds) for t, x in enumerate(xs)]
    table = pd.DataFrame(rows, columns=["round", "trial", "x", "outcome"])
    return table.assign(participant=participant)


def compare(choices, models, limits=(0, 100), **options):
    return fl.compare_search_models(choices, ARMS, limits, models=models, repeats=True, **options)


def stay(trial):
    return {"stay": 0 if trial.last is None else (trial.options == trial.last).all(axis=1)}


def test_a_first_repeat_in_a_held_out_round_is_a_surprise_and_no_catastrophe():
    choices = played(range(6), range(6), [0, 1, 2, 3, 4, 4])
    result = compare(choices, {"stay": search.Model(None, stay)}, score="leave-one-round-out")
    # Ten training choices avoid one arm of eight: 10·ln(1 + e^w / 7) = ½.
    odds = 7 * np.expm1(0.05)
    fold = result.folds.iloc[2]
    assert fold.weight_stay == pytest.approx(np.log(odds), abs=0.01)
    assert fold.weight_stay_on_bound
    assert fold.nll == pytest.approx(np.log(8) + 5 * np.log(7 + odds) - np.log(odds), abs=0.01)
    trials = result.trial_by_trial(1, "stay")
    assert -np.log(trials.probability[trials.chosen]).sum() == pytest.approx(result.fits.nll[0])


def test_a_weight_on_its_bound_does_not_flatten_the_histogram():
    people = [range(6), [0, 0, 1, 2, 3, 4], [0, 0, 0, 1, 2, 2]]
    choices = pd.concat(played(xs, participant=i) for i, xs in enumerate(people))
    (ax,) = parameters_figure(compare(choices, {"stay": search.Model(None, stay)}), "stay").axes
    assert np.abs(ax.get_xlim()).max() < 5
    assert sum(bar.get_height() for bar in ax.patches) == 3
    plt.close("all")


def test_free_parameters_survive_partial_and_stacking():
    @search.free_parameters(rate=(0, 1))
    @search.free_parameters(start=(-1, 1))
    def learner(seen, outcomes, options, rate=0.5, start=0):
        return start + rate * options[:, 0], 0

    assert set(search.Model(learner, MEAN).learner.free) == {"rate", "start"}
    assert set(search.Model(partial(learner, start=0), MEAN).learner.free) == {"rate"}


def test_a_models_own_lapse_of_zero_stands():
    models = {"none": search.Model(None, stay, lapse=0), "shared": search.Model(None, stay)}
    fits = compare(played([0, 0, 1, 1, 2]), models, lapse=(0, 0.5)).fits
    assert fits.lapse.isna().tolist() == [True, False]


def test_a_term_that_never_came_up_can_still_be_replayed():
    def win_stay(trial):
        won = len(trial.outcomes) and trial.outcomes[-1] > 0
        return {"win" if won else "lose": stay(trial)["stay"]} if len(trial.outcomes) else {}

    choices = pd.concat([played([7, 7, 6, 5]), played([0, 1, 7, 7], participant=2)])
    result = compare(choices, {"rule": search.Model(None, win_stay)})
    assert result.fits.loc[0, ["weight_lose", "weight_lose_on_bound"]].tolist() == [0, True]
    assert len(search.replay_models(result, TRUTH[::-1], models="rule", rounds=0)) == 16


def test_replay_needs_peoples_units_and_follows_labels():
    result = compare(played([0, 3, 5, 7, 7]), {"GP": search.Model("GP", MEAN)})
    with pytest.raises(fl.InputError, match="like proportions"):
        search.replay_models(result, TRUTH / 100)
    shuffled = search.replay_models(result, pd.Series(TRUTH)[::-1])
    pd.testing.assert_frame_equal(shuffled, search.replay_models(result, TRUTH))


def test_features_are_matched_by_name(cards, task):
    seen, at = cards[1:3], cards[5:9]
    expected = search.predict("GP", task, seen, [10, 30], at).mean
    assert search.predict("GP", task, seen, [10, 30], at.iloc[:, ::-1]).mean == pytest.approx(
        expected
    )


def test_a_missing_value_code_is_found_beside_ordinary_noise():
    choices = played(range(4)).assign(outcome=[-3, -99, 50, 150])
    with pytest.raises(fl.InputError, match="missing value"):
        compare(choices, {"stay": search.Model(None, stay)}, (0, 200))


def test_numeric_conditions_keep_their_order():
    units = pd.DataFrame({"participant": [1, 1, 2, 2], "horizon": [10, 5, 10, 5]})
    assert list(pd.factorize(_group_labels(units, None), sort=True)[1]) == ["5", "10"]
