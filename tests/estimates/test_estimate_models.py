"""Models of estimates, against NumPy, SciPy, scikit-learn and the fits that Seitz et al. stored."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import funclearn as fl
from funclearn import learners
from funclearn.datasets import seitz2024
from funclearn.estimates import MODELS, _minimise, free_parameters, simulate_estimates

X, RANGE = ["x1", "x2"], (0, 40)
ATTENTION = {"attention_x1": 2.0, "attention_x2": 0.5}


def design(people=1, repeats=1, seed=0):
    """Each person learns seven items of their own, and is asked about all 25."""
    rng, learning, asked = np.random.default_rng(seed), [], []
    for person in range(people):
        for a, b in rng.permutation(list(product([2, 3, 4], repeat=2)))[:7]:
            learning.append((person, a, b, 24 - 10 * abs(a - 3) + 4 * (b - 3)))
        asked += [(person, *item) for item in product(range(1, 6), repeat=2)] * repeats
    names = ["participant", *X]
    return pd.DataFrame(learning, columns=[*names, "outcome"]), pd.DataFrame(asked, columns=names)


def answered(model="exemplar", values=ATTENTION, sd=2, **layout):
    learning, asked = design(**layout)
    return learning, simulate_estimates(model, learning, asked, X, RANGE, sd=sd, rng=1, **values)


def compare(learning, estimates, features=X, outcome_range=RANGE, **options):
    return fl.compare_estimate_models(learning, estimates, features, outcome_range, **options)


@free_parameters(b1=(0.0125, 10), b2=(0.0125, 10))
def exemplar(seen, outcomes, items, b1, b2):
    similarity = np.exp(-abs(items[:, None] - seen) @ [b1, b2])
    return similarity @ outcomes / similarity.sum(axis=1)


def test_the_gp_is_scikit_learns():
    learning, said = answered("GP", {"length_scale": 0.4}, sd=0)
    gp = GaussianProcessRegressor(RBF(0.4 * 4), alpha=0.05**2, optimizer=None)
    expected = 20 + gp.fit(learning[X], learning.outcome - 20).predict(said[X])
    assert said.estimate.to_numpy() == pytest.approx(expected)


def test_a_rules_held_out_score_with_uneven_repeats():
    learning, said = answered("linear rule", {"slope_x1": 5, "slope_x2": 1}, repeats=3)
    said = said.sample(50, random_state=0)
    total, misses = 0, []
    for _, out in said.groupby(X):
        kept = said.drop(out.index)
        weights = np.linalg.lstsq(kept[X].assign(one=1), kept.estimate)[0]
        sd = np.std(kept.estimate - kept[X].assign(one=1) @ weights)
        misses += list(miss := out.estimate - out[X].assign(one=1) @ weights)
        total += np.log(0.95 * stats.norm.pdf(miss, 0, sd) + 0.05 / 40).sum()
    fit = compare(learning, said, models=["linear rule"]).fits.iloc[1]
    assert [fit.log_score, fit.rmse] == pytest.approx([total, np.sqrt(np.mean(np.square(misses)))])
    whole = np.linalg.lstsq(said[X].assign(one=1), said.estimate)[0]
    assert [fit.slope_x1, fit.slope_x2, fit.intercept] == pytest.approx(whole)


@pytest.mark.parametrize("rescale", [True, False])
@pytest.mark.parametrize("model", ["exemplar", "blend"])
def test_a_fold_reaches_the_optimum_of_a_global_search(model, rescale):
    learning, said = answered(sd=4)
    kept = said.iloc[1:]
    items, y = kept[X].to_numpy(), kept.estimate.to_numpy()
    fixed = np.column_stack([np.ones(24), items])[:, : 3 if model == "blend" else int(rescale)]
    low, high = (0, 1e4) if rescale else (0, 1) if model == "blend" else (1 - 1e-12, 1)
    limits = np.transpose([(low, high), *[(-np.inf, np.inf)] * fixed.shape[1]])
    seen = learning[X].to_numpy(), learning.outcome.to_numpy()

    def nll(logs):
        memory = exemplar(*seen, items, b1=np.exp(logs[0]), b2=np.exp(logs[1]))
        misses = optimize.lsq_linear(np.column_stack([memory, fixed]), y, limits, "bvls").fun
        return 12 * (np.log(2 * np.pi * np.mean(misses**2)) + 1)

    best = optimize.differential_evolution(nll, [np.log([0.0125, 10])] * 2, rng=0, tol=1e-4).fun
    folds = compare(learning, said, models=[model], rescale=rescale).folds
    assert folds[folds.model == model].training_nll.iloc[0] == pytest.approx(best, abs=1e-3)


def test_a_rule_that_runs_off_the_scale_is_fitted_as_by_scipy_and_still_wins():
    steep = {"intercept": -34, "slope_x1": 14, "slope_x2": 4}
    learning, said = answered("linear rule", steep, people=20)
    learning["outcome"] = -34 + learning[X] @ [14, 4]
    assert said.estimate.isin(RANGE).mean() > 0.3
    result = compare(learning, said, models=["linear rule", "exemplar"])
    fits = result.fits.query("model == 'linear rule'")
    for (_, own), found in zip(
        said.groupby("participant"), fits[list(steep)].to_numpy(), strict=True
    ):

        def misses(b, own=own):
            predicted = b[0] + own[X] @ b[1:]
            return own.estimate - predicted.mask(
                predicted.clip(*RANGE) == own.estimate, own.estimate
            )

        assert found == pytest.approx(optimize.least_squares(misses, [20, 0, 0]).x, abs=0.05)
    assert fits[list(steep)].mean().to_dict() == pytest.approx(steep, rel=0.05)
    assert result.summary().best["linear rule"] == 20


def test_a_held_out_item_plays_no_part_in_its_prediction():
    learning, said = answered(repeats=2)
    changed = said.assign(estimate=said.estimate.mask((said.x1 == 2) & (said.x2 == 3), 40))
    before, after = (compare(learning, t).folds.query("x1 == 2 & x2 == 3") for t in (said, changed))
    assert after.prediction.to_numpy() == pytest.approx(before.prediction, abs=0.02)
    assert (after.log_score < before.log_score).all()


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("equal weights", {"intercept": 2, "slope": 3}),
        ("linear rule", {"intercept": 10, "slope_x1": 5, "slope_x2": -2}),
        ("exemplar", {"intercept": 4, "gain": 0.8, **ATTENTION}),
        ("GP", {"intercept": -4, "gain": 1.2, "length_scale": 0.2}),
        ("blend", {"intercept": 1, "gain": 0.7, "slope_x1": 2, "slope_x2": 1, **ATTENTION}),
    ],
)
def test_each_model_and_its_parameters_are_recovered(model, values):
    learning, said = answered(model, values, sd=0)
    result = compare(learning, said, sd_bounds=(0.01, 40))
    own = result.fits.set_index("model").loc[model]
    assert own[list(values)].to_dict() == pytest.approx(values, abs=0.02)
    assert own.log_score == pytest.approx(result.fits.log_score.max(), abs=0.01)
    assert result.simulate(model, 0).estimate.to_numpy() == pytest.approx(said.estimate, abs=0.05)


def test_a_plain_function_scores_as_the_built_in_model_does():
    result = compare(*answered(people=2), models={"mine": exemplar, "ours": "exemplar"})
    assert list(result.models) == ["guessing", "mine", "ours"]
    assert result.wide()["mine"].tolist() == pytest.approx(result.wide()["ours"].tolist(), abs=0.01)


def test_a_learner_is_a_model_and_its_free_parameters_are_fitted():
    def last(seen, outcomes, options):
        return outcomes[-1] + 0.25, 0.1  # on the learners' scale

    learning, said = answered(last, {}, sd=0)
    assert said.estimate.unique() == pytest.approx([learning.outcome.iloc[-1] + 10])
    backwards = learning.assign(trial=range(7, 0, -1))
    again = simulate_estimates(last, backwards, said, X, RANGE)
    assert again.estimate.unique() == pytest.approx([learning.outcome.iloc[0] + 10])

    tracker = learners.MeanTracker(error_sd=(0.01, 1))
    result = compare(
        *answered(tracker, {"error_sd": 0.3}, sd=0), models={"t": tracker}, rescale=False
    )
    assert result.wide("error_sd")["t"].item() == pytest.approx(0.3, abs=0.01)


def test_a_function_is_never_called_beyond_its_bounds():
    @free_parameters(share=(0, 1))
    def root(seen, outcomes, items, share):
        assert 0 <= share <= 1
        return items[:, 0] * share**0.5

    assert compare(*answered(), models={"m": root}, rescale=False).wide("share")["m"].item() == 1


def test_constant_and_random_answers_crown_no_model():
    learning, asked = design(people=20)
    constant = compare(learning, asked.assign(estimate=asked.participant)).summary()
    assert constant.best["guessing"] == 20
    assert constant.pxp.to_numpy() == pytest.approx(1 / 6)
    rng = np.random.default_rng(0)
    for answers in rng.integers(0, 41, len(asked)), rng.normal(20, 5, len(asked)).round():
        random = compare(learning, asked.assign(estimate=answers)).summary()
        assert random.best["guessing"] > 10
        assert random.pxp.drop("guessing").max() < 0.2


def test_who_saw_nothing_cannot_be_using_similarity():
    learning, said = answered("equal weights", {"slope": 3}, people=4)
    said.loc[said.participant > 1, "estimate"] = np.random.default_rng(0).uniform(0, 40, 50)
    result = compare(learning[:0], said)
    assert result.summary().best[["exemplar", "GP", "blend"]].sum() == 0
    assert result.wide()["GP"].tolist() == pytest.approx(result.wide()["guessing"].tolist())


def test_one_slip_does_not_decide():
    learning, said = answered("linear rule", {"slope_x1": 6, "slope_x2": 1}, sd=0.5, people=3)
    said.loc[(said.x1 == 4) & (said.x2 == 3), "estimate"] = 0
    assert compare(learning, said).summary().best["linear rule"] == 3


@settings(max_examples=8)
@given(st.floats(-4, 4), st.floats(-4, 4), st.integers(-1000, 1000))
def test_units_row_order_and_other_people_change_nothing(cue_power, outcome_power, shift):
    learning, said = answered(people=2)
    a, b = 10**cue_power, 10**outcome_power
    moved = (
        learning.assign(x1=(learning.x1 + shift) * a, outcome=(learning.outcome + shift) * b),
        said.assign(x1=(said.x1 + shift) * a, estimate=(said.estimate + shift) * b)[:24:-1],
    )
    scores = compare(*moved, outcome_range=(shift * b, (40 + shift) * b)).wide().loc[1]
    expected = compare(learning, said).wide().loc[1] - 25 * np.log(b)
    assert scores.tolist() == pytest.approx(expected.tolist(), abs=0.02)


@pytest.mark.parametrize("cues", [1, 6])
def test_any_number_of_continuous_cues(cues):
    rng, names = np.random.default_rng(0), [f"c{k}" for k in range(cues)]
    rows = pd.DataFrame(rng.uniform(0, 1, (40, cues)), columns=names).assign(participant="a")
    rows["outcome"] = 20 + 10 * np.sin(9 * rows.c0)
    attention = {f"attention_{name}": 30 if name == "c0" else 0.1 for name in names}
    said = simulate_estimates("exemplar", rows[:12], rows, names, RANGE, sd=0.5, rng=0, **attention)
    best = compare(rows[:12], said, names, models=list(MODELS)[:-1]).summary().best
    assert best["exemplar"] == 1


def test_the_summary_and_workers():
    tables = answered(people=3)
    result = compare(*tables, models=["GP", "linear rule"])
    scores, summary = result.wide("log_score"), result.summary()
    assert result.folds.groupby("model").log_score.sum()["GP"] == pytest.approx(scores.GP.sum())
    assert summary.lead_se["GP"] == pytest.approx(stats.sem(scores.GP - scores.guessing))
    assert summary.best.to_dict() == {m: (scores.idxmax(axis=1) == m).sum() for m in scores}
    assert "fitted to 3 people" in repr(result)
    assert compare(*tables, models=["GP", "linear rule"], quiet=True).fits.equals(result.fits)


def test_people_with_different_items_keep_their_order_and_their_own_results():
    learning, said = answered(people=4, repeats=2)
    said = said.query("participant != 2 or x1 != 3").sample(frac=1, random_state=0)
    learning = learning.query("participant != 1 or x1 < 4")
    result = compare(learning, said)
    assert result.fits.participant.unique().tolist() == said.participant.unique().tolist()
    for person, own in said.groupby("participant"):
        alone = compare(learning, own)
        for column in ("log_score", "rmse", "sd"):
            expected = alone.wide(column).loc[person].tolist()
            assert result.wide(column).loc[person].tolist() == pytest.approx(expected, abs=1e-4)

    def fails_for_one(seen, outcomes, items):
        return 1 / (len(seen) == 7)

    with pytest.raises(ZeroDivisionError, match="Model 'm', participant 1"):
        compare(learning, said, models={"m": fails_for_one})


def test_a_fit_that_does_not_converge_raises(monkeypatch):
    monkeypatch.setattr(_minimise, "STEPS", 1)
    with pytest.raises(fl.NotConverged, match="'exemplar', participant 0"):
        compare(*answered())


def cell(table, column, value):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 3, value)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, b: compare(a, b.drop(columns="x2")), "estimates lacks these columns: x2"),
        (lambda a, b: compare(a.to_numpy(), b), "learning must be a DataFrame"),
        (lambda a, b: compare(a, cell(b, "estimate", "n/a")), "Row 3 of estimates .* a number"),
        (lambda a, b: compare(a, cell(b, "estimate", -1)), "Row 3 .* outside outcome_range"),
        (lambda a, b: compare(cell(a, "outcome", 999), b), "Row 3 of learning .* far outside"),
        (lambda a, b: compare(a, cell(b, "x1", -999)), "Row 3 .* code for a missing value"),
        (lambda a, b: compare(a, cell(b, "participant", None)), "participant is missing"),
        (lambda a, b: compare(a, b.assign(participant="0")), "No participant is in both"),
        (lambda a, b: compare(a, b.assign(estimate=b.estimate / 40)), "tiny"),
        (lambda a, b: compare(a, b[:0]), "no estimates"),
        (lambda a, b: compare(a, b[:1]), "only one item"),
        (lambda a, b: compare(a, b, ["x1", "x1"]), "each once"),
        (lambda a, b: compare(a, b, outcome_range=(40, 0)), "lowest, highest"),
        (lambda a, b: compare(a, b, lapse=1), "lapse"),
        (lambda a, b: compare(a, b, models=["rule"]), "A model is one of"),
        (lambda a, b: compare(a, b, models=[exemplar]), "Give models as"),
        (lambda a, b: compare(a, b, models={"guessing": exemplar}), "always competes"),
        (lambda a, b: compare(a, b, models={"m": free_parameters(sd=(1, 2))(max)}), "name sd"),
        (lambda a, b: compare(a, b, models={"m": lambda *_: [1, 2]}), "'m', .* its 25 items"),
        (lambda a, b: compare(a, b, models={"m": lambda *_: np.nan}), "missing or infinite"),
        (lambda a, b: simulate_estimates("GP", a, b, X, RANGE), "length_scale"),
        (lambda a, b: simulate_estimates("guessing", a, b, X, RANGE, sd=-1), "negative"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(fl.InputError, match=message):
        change(*answered())


def test_seitz_et_als_stored_fits(open_data):
    if not (path := open_data / "seitz2024" / "authors_held_out_experiment1.csv").exists():
        pytest.skip("needs the authors' held-out fits, which no download saves")

    @free_parameters(b0=(-10, 10), b1=(0, 10), b2=(0, 10))
    def rule(seen, outcomes, items, b0, b1, b2):
        return b0 + items @ [b1, b2]

    models, theirs = {"rule": rule, "similarity": "exemplar"}, pd.read_csv(path, index_col=0)
    plain = {"models": models, "rescale": False, "lapse": 0, "sd_bounds": (1e-9, 10)}
    result = compare(*seitz2024.load(1, open_data), outcome_range=(0, 30), **plain)
    ours = result.wide()
    differs = (ours.rule - theirs.rule).abs() > 0.01
    # Where a rule makes no error, the likelihood has no maximum and the lowest SD decides.
    exact = result.folds.query("model == 'rule'").groupby("participant").sd.min() < 1e-3
    assert differs.sum() == 1
    assert exact[differs].all()
    assert (ours.similarity - theirs.similarity > -0.01).all()
    assert (ours.rule > ours.similarity).equals(theirs.rule > theirs.similarity)
    assert (ours.rule > ours.similarity).sum() == 11


def test_seitz_et_als_tables(open_data):
    truths = {1: lambda t: 5 * t.x1 + t.x2, 2: lambda t: (t.x1 * t.x2 * 5 / 3 + 2).round()}
    for experiment, people in {1: 18, 2: 48}.items():
        learning, estimates = seitz2024.load(experiment, open_data)
        assert learning.groupby("participant").size().tolist() == [4] * people
        assert (learning.outcome == truths[experiment](learning)).all()
        assert estimates.estimate.between(1, 30).all()
        assert len(estimates.drop_duplicates(["participant", *X])) == 16 * people
