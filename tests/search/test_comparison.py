import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln

import funclearn as fl
from funclearn import search
from funclearn.resources import DOCS

LINE = pd.DataFrame({"x": range(6)})


def walk(x, outcome=0.5, **columns):
    return pd.DataFrame(
        {"participant": "p", "trial": range(len(x)), "x": x, "outcome": outcome} | columns
    )


def only(rule, table, **settings):
    baselines = {"rule": rule}
    result = fl.compare_search_models(
        table, LINE, (0, 1), learners={}, baselines=baselines, **settings
    )
    return result.fits.iloc[0]


def test_scores_follow_equations_26_and_27(choices, cards):
    comparison = fl.compare_search_models(choices, cards, outcome_range=(0, 40))
    fits = comparison.fits
    assert list(fits.model[:6]) == [
        f"{a}-{b}" for a in ("GP", "linear") for b in ("UCB", "mean", "uncertainty")
    ]
    aic = 2 * fits.nll + np.where(fits.model.str.endswith("UCB"), 4, 2)
    chance = gammaln(28) - gammaln(28 - fits.participant.map(choices.participant.value_counts()))
    assert fits.aic.to_numpy() == pytest.approx(aic)
    assert fits.r2.to_numpy() == pytest.approx(1 - aic / (2 * chance))
    assert comparison.summary().best.sum() == pytest.approx(28)
    assert "GP-UCB" in comparison._repr_html_()


def test_row_order_workers_and_other_people_change_nothing(choices, cards):
    fits = fl.compare_search_models(choices, cards, (0, 40)).fits
    assert fl.compare_search_models(choices, cards, (0, 40), workers=2).fits.equals(fits)
    shuffled = choices[choices.participant == 3].sample(frac=1, random_state=0)
    alone = fl.compare_search_models(shuffled, cards.iloc[::-1, ::-1], (0, 40)).fits
    assert alone.nll.to_numpy() == pytest.approx(fits[fits.participant == 3].nll, abs=1e-6)


def test_a_baseline_matches_its_closed_form():
    # One option of six is favoured and takes half of the choices, so exp(1/τ) = 5.
    fit = only(lambda trial: trial.options[:, 0] == 0, walk([0, 1, 0, 2]), repeats=True)
    assert fit.tau == pytest.approx(1 / np.log(5), rel=1e-4)
    assert fit.nll == pytest.approx(-2 * np.log(0.5) - 2 * np.log(0.1))
    assert not fit.tau_on_bound


def test_nearness_explains_a_walk_perfectly_after_its_first_step():
    fit = only(search.nearness, walk([0, 1, 2, 3]))
    assert fit.nll == pytest.approx(np.log(6))
    assert fit.tau == pytest.approx(np.exp(-7))
    assert fit.tau_on_bound


def test_shown_observations_are_seen_but_not_scored_and_rounds_start_afresh():
    seen = []

    def spy(trial):
        seen.append(trial.seen[:, 0].tolist())
        return 0

    fit = only(spy, walk([4, 1, 4, 2], round=[1, 1, 2, 2], shown=[True, False, False, False]))
    assert seen == [[], [4], [], [4]]
    assert fit.nll == pytest.approx(np.log(5 * 6 * 5))


def test_users_copies_of_the_built_in_parts_fit_alike(choices, cards, task):
    def learner(seen, outcomes, options):
        beliefs = search.predict("GP", task, seen, 40 * outcomes + 20, options)
        return beliefs.mean / 40, beliefs.sd / 40

    strategies = {"UCB": search.STRATEGIES["UCB"], "own": lambda trial: (trial.mean, trial.sd)}
    learners = {"GP": search.LEARNERS["GP"], "own": learner}
    few = choices[choices.participant < 4]
    result = fl.compare_search_models(few, cards, (0, 40), learners=learners, strategies=strategies)
    assert np.ptp(result.wide("aic").to_numpy(), axis=1).max() < 1e-6


@pytest.mark.parametrize("outcome", [0.5, 1.0, [0, 1, 0, 1, 0, 1]])
@pytest.mark.parametrize("noise", [1e-8, 0.025, search.FITTED_NOISE])
def test_repeated_inputs_and_flat_outcomes_give_finite_answers(outcome, noise):
    learners = {
        "GP": search.GaussianProcess(noise_sd=noise),
        "linear": search.LinearLearner(noise_sd=noise),
    }
    table = walk([2, 2, 2, 3, 2, 3], outcome)
    fits = fl.compare_search_models(table, LINE, (0, 1), learners=learners, repeats=True).fits
    assert np.isfinite(fits[["nll", "r2", "tau"]]).all(axis=None)


@pytest.mark.parametrize("size", [1e-300, 1e8, 1e300, np.inf])
@pytest.mark.parametrize("x", [[5, 5, 5], [5, 0, 3]])
def test_extreme_utilities_give_finite_answers(size, x):
    def rule(trial):
        return np.where(trial.options[:, 0] == 5, size, 0), np.where(
            trial.options[:, 0] < 2, size, 0
        )

    fit = only(rule, walk(x), repeats=True)
    assert np.isfinite([fit.nll, fit.r2, fit.tau, fit.beta]).all()
    assert fit.nll >= 0


def test_outcomes_in_the_wrong_units_are_pointed_out():
    with pytest.warns(UserWarning, match="far outside outcome_range"):
        fits = fl.compare_search_models(walk([0, 5, 2, 3], [1e9, -1e9, 0, 5e8]), LINE, (0, 1)).fits
    assert np.isfinite(fits.nll).all()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            walk([0, 2.5, 3]).set_axis([7, 8, 9]),
            r"Row 8 .*participant p, trial 1, x 2.5.* not among",
        ),
        (walk([0, 1, 0]), "Row 2 .* already seen"),
        (walk([0, 1], trial=1), "Row 1 .* appears twice"),
        (walk([0, 1], [0.5, None]), "Row 1 .* outcome must be a number"),
        (walk([0, 1], participant=["p", None]), "Row 1 .* participant is missing"),
        (walk([0, 1], shown="False"), "Row 0 .* true or false"),
        (walk([0, 1]).drop(columns="x"), "lacks these columns: x"),
    ],
)
def test_a_bad_row_is_named(table, message):
    with pytest.raises(fl.InputError, match=message):
        fl.compare_search_models(table, LINE, (0, 1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": pd.DataFrame({"x": [0, 1, 1]})}, "Rows 1 and 2 of options"),
        ({"score": "bic"}, "score must be"),
        ({"tau_bounds": (0, 1)}, "tau_bounds"),
        ({"baselines": {"b": lambda trial: [1, 2]}}, "must return 6 utilities"),
        ({"baselines": {"b": lambda trial: trial.mean}}, "a baseline has no mean"),
        ({"baselines": {"GP-UCB": search.nearness}}, "same name"),
        ({"learners": {"l": lambda seen, outcomes, options: (0, -1)}}, "no negative SD"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(fl.InputError, match=message):
        fl.compare_search_models(
            walk([0, 1]), **{"options": LINE, "outcome_range": (0, 1)} | settings
        )


@pytest.mark.parametrize(
    ("table", "score"),
    [(walk([]), "aic"), (walk([0, 1], shown=True), "aic"), (walk([0, 1]), "leave-one-round-out")],
)
def test_a_design_that_cannot_be_scored_is_unsupported(table, score):
    with pytest.raises(fl.Unsupported):
        fl.compare_search_models(table, LINE, (0, 1), score=score)


def test_the_manuals_examples_run():
    names = {}
    page = (DOCS / "search-models.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
        exec(example, names)
    summary = names["extended"].summary()
    assert len(summary) == 3 * 4 + 2
    assert np.isfinite(summary.loc[["neighbour-extremes", "one change"], "r2"]).all()
    assert len(names["held_out"].folds) == 3 * 4
    assert names["beliefs"].mean.shape == (2,)
