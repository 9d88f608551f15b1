import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln

import funclearn as fl
from funclearn import search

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


@pytest.mark.lengthy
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
    spread = np.sqrt(np.mean([0, *(np.var(np.abs(np.arange(x + 1, 6) - x)) for x in range(3))]))
    assert fit.tau == pytest.approx(np.exp(-7) * spread)
    assert fit.tau_on_bound


def test_shown_observations_are_seen_but_not_scored_and_rounds_start_afresh():
    seen = []

    def spy(trial):
        seen.append(trial.seen[:, 0].tolist())
        return 0

    fit = only(spy, walk([4, 1, 4, 2], round=[1, 1, 2, 2], shown=[True, False, False, False]))
    assert seen == [[4], [], [4]]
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


@pytest.mark.parametrize("size", [1e-300, 1e8, 1e300])
@pytest.mark.parametrize("x", [[5, 5, 5], [5, 0, 3]])
def test_extreme_utilities_give_finite_answers(size, x):
    def rule(trial):
        return np.where(trial.options[:, 0] == 5, size, 0), np.where(
            trial.options[:, 0] < 2, size, 0
        )

    fit = only(rule, walk(x), repeats=True)
    assert np.isfinite([fit.nll, fit.r2, fit.tau, fit.beta]).all()
    assert fit.nll >= 0


@pytest.mark.parametrize(
    ("outcomes", "limits", "message"),
    [
        ([20, -99, 60, 80], (0, 100), "Row 1 .*-99.* code for a missing value"),
        ([20, -99, 600, 800], (0, 1000), "Row 1 .*-99.* code for a missing value"),
        ([2, 6, 99, 8], (0, 80), "Row 2 .*99.* code for a missing value"),
        ([2, 6, 999, 8], (0, 100), "Row 2 .* far outside"),
        ([20, 40, 60, 80], (0, 1), "far outside"),
        ([0.2, 0.9, 0.6, 0.8], (0, 100), "proportions"),
        ([-0.05, 1.09, 0.6, 0.8], (0, 10), "proportions"),
    ],
)
def test_outcomes_on_another_scale_are_refused(outcomes, limits, message):
    with pytest.raises(fl.InputError, match=message):
        fl.compare_search_models(walk([0, 5, 2, 3], outcomes), LINE, limits)


def test_one_person_in_proportions_is_refused():
    shares = np.linspace(0.1, 0.9, 6)
    table = pd.concat([walk(range(6), 100 * shares), walk(range(6), shares, participant="q")])
    with pytest.raises(fl.InputError, match=r"participant q.* proportions"):
        fl.compare_search_models(table, LINE, (0, 100))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("outcomes", [[-25, 50, 109, 130], [50, 51, 50.5, 49], [0, 0, 0, 0]])
def test_noise_past_the_range_and_flat_outcomes_are_ordinary(outcomes):
    fits = fl.compare_search_models(walk([0, 5, 2, 3], outcomes), LINE, (0, 100)).fits
    assert np.isfinite(fits.nll).all()


SAVINGS = {
    "last digit": lambda x: x * (1 + np.random.default_rng(0).choice([0, 2e-16], x.shape)),
    "six decimals": lambda x: x.round(6),
    "float32": lambda x: x.astype("float32"),
    "float32 in some rows": lambda x: x.mask(
        x > x.mean(axis=None) * (x.index % 2).values[:, None], x.astype("float32")
    ),
}


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize("origin", [-3 / 7, 10.1])
def test_rounding_in_either_table_changes_no_fit(choices, cards, saved, origin):
    few = choices[choices.participant.isin([2, 3, 6])]
    exact = fl.compare_search_models(few, cards, (0, 40)).fits.nll.to_numpy()
    options, inputs = cards / 7 + origin, few[list(cards)] / 7 + origin
    for table, offered in (
        (few.assign(**saved(inputs)), options),
        (few.assign(**inputs), saved(options)),
    ):
        fits = fl.compare_search_models(table, offered, (0, 40)).fits
        assert fits.nll.to_numpy() == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([0.3, 0.1 + 0.2, 0.4, 0.5], 0.1),
        ([0.3, 0.1 + 0.2], 1),
        ([1e-9, 2e-9, 3e-9], 1e-9),
        (1.7e9 + np.array([0, 60, 120]), 60),
        ([1, 10, 100, 1e6 + 1], 1e6 / 3),
    ],
)
def test_the_grid_step_ignores_rounding_and_nothing_else(values, step):
    assert search.Task(values, (0, 1)).step == pytest.approx([step], rel=1e-9, abs=0)


@pytest.mark.parametrize("score", ["aic", "leave-one-round-out"])
def test_no_model_wins_among_people_who_choose_at_random(cards, functions, score):
    rng, rounds = np.random.default_rng(0), []
    for person, label in np.ndindex(100, 2):
        rows = rng.permutation(27)[:10]
        labels = {"participant": person, "round": label, "trial": range(10)}
        rounds.append(cards.assign(outcome=functions["linear"]).iloc[rows].assign(**labels))
    result = fl.compare_search_models(pd.concat(rounds), cards, (0, 40), score=score)
    summary, r2 = result.summary(), result.wide("r2")
    assert summary.pxp.drop("random").max() < 0.2
    assert summary.pxp.idxmax() == "random"
    assert summary.best["random"] == (r2.max(axis=1) < 0).sum()
    assert summary.best.sum() == pytest.approx(100)
    assert summary.best_without_random.drop("random").sum() == pytest.approx(100)
    assert result.fits.best.sum() == pytest.approx(100 - summary.best["random"])


def test_a_baseline_may_be_named_random():
    result = fl.compare_search_models(walk([0, 4]), LINE, (0, 1), baselines={"random": lambda t: 0})
    assert list(result.summary().index[-2:]) == ["random", "random (built in)"]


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
        ({"condition": "task"}, "lacks these columns: task"),
        ({"condition": "round"}, "condition must name"),
        ({"lapse": 5}, "lapse must be"),
        ({"models": {"m": search.nearness}}, "must be a search.Model"),
        ({"learners": {"l": search.free_parameters(tau=(0, 1))(print)}}, "The name tau"),
        (
            {"baselines": {"b": lambda t: {"x": 1} if len(t.seen) else t.options[:, 0]}},
            "every trial",
        ),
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
