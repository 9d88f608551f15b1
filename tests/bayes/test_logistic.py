"""Yes-or-no outcomes, against reference values and sums over plain grids."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from funclearn import NotConverged, Prior, Unsupported, compare, regress
from funclearn.bayes import importance, summarise

FORMULA = "correct ~ passive + hard + (1 | participant)"


@pytest.fixture
def answers(reference):
    return reference("regression_L")


def test_logistic_and_crossed_models_match_the_reference(reference):
    for (name, formula), rows in reference("logistic_and_crossed").groupby(["table", "formula"]):
        prior = Prior(*rows.iloc[0][["intercept_sd", "coefficient_sd", "sd_scale"]])
        fit = regress(formula, reference(name), prior, seed=1)
        assert fit.evidence.log_marginal_likelihood == pytest.approx(rows.logml.iloc[0], abs=0.03)
        assert fit.effects.log_bf[rows.term].tolist() == pytest.approx(
            rows.log_bf.tolist(), abs=0.03
        )
        assert (fit.effects.log_bf_error < 0.01).all()


@pytest.mark.parametrize("successes", [(6, 13), (0, 20), (2, 19)])
def test_two_groups_match_a_grid_even_when_separated(successes):
    table = pd.DataFrame({"x": [0, 1], "k": np.array(successes)}).loc[[0, 1] * 2]
    fit = regress("cbind(k, 20 - k) ~ x", table, seed=1)
    axis, step = np.linspace(-20, 20, 801, retstep=True)
    level, effect, unit = axis[:, None], axis[None], np.pi / np.sqrt(3)
    chances = [special.expit(level + side * effect) for side in (-0.5, 0.5)]
    likelihood = np.prod(
        [stats.binom.pmf(k, 20, p) ** 2 for k, p in zip(successes, chances, strict=True)], 0
    )
    null = likelihood * stats.norm.pdf(level, 0, 2.5 * unit) * step
    joint = null * stats.norm.pdf(effect, 0, 0.5 * unit / np.std([0, 1] * 40, ddof=1)) * step
    assert fit.evidence.log_marginal_likelihood == pytest.approx(np.log(joint.sum()), abs=0.02)
    log_bf = np.log(joint.sum() / null[:, 400].sum())
    assert fit.effects.log_bf["x"] == pytest.approx(log_bf, abs=0.02)
    assert fit.effects["mean"]["x"] == pytest.approx((joint * effect).sum() / joint.sum(), abs=0.06)
    expected = [(joint * p).sum() / joint.sum() for p in chances]
    assert fit.predict(table[:2])["mean"].tolist() == pytest.approx(expected, abs=0.006)

    fine, step = np.linspace(0, 20, 8001, retstep=True)
    for side, effect in {"positive": fine, "negative": -fine}.items():
        chances = [special.expit(level[::4] + half * effect) for half in (-0.5, 0.5)]
        half = np.prod(
            [stats.binom.pmf(k, 20, p) ** 2 for k, p in zip(successes, chances, strict=True)], 0
        )
        half = stats.norm.pdf(axis[::4], 0, 2.5 * unit) @ half
        prior = stats.halfnorm.pdf(fine, 0, 0.5 * unit / np.std([0, 1] * 40, ddof=1))
        log_bf = np.log(np.trapezoid(half * prior, dx=step) / half[0])
        assert fit.one_sided("x", side).log_bf == pytest.approx(log_bf, abs=0.03)


@pytest.mark.lengthy
@pytest.mark.parametrize("scores", [[0, 1, 3, 3, 4, 5, 5, 6, 6, 6], [0, 0, 0, 6, 6, 6, 6, 6, 6, 1]])
def test_a_random_intercept_matches_a_grid(scores):
    table = pd.DataFrame({"k": scores, "person": range(10)})
    fit = regress("cbind(k, 6 - k) ~ (1 | person)", table, Prior(2, 1, 1), seed=1)
    level, sd = np.linspace(-9, 9, 61)[:, None, None], np.geomspace(0.003, 300, 120)[:, None]
    z = np.linspace(-6, 6, 2401)
    chance = special.expit(level + sd * z).clip(1e-100)
    given_z = {k: stats.binom.pmf(k, 6, chance) * special.softmax(-(z**2) / 2) for k in set(scores)}
    joint = np.prod([given_z[k].sum(axis=2, keepdims=True) for k in scores], axis=0)
    joint *= (
        stats.norm.pdf(level, 0, 2) * 0.3 * stats.halfcauchy.pdf(sd) * sd * np.log(sd[1] / sd[0])
    )
    assert fit.evidence.log_marginal_likelihood == pytest.approx(np.log(joint.sum()), abs=0.02)
    for person in (0, 9):
        own = given_z[scores[person]]
        weights = joint * own / (own.sum(axis=2, keepdims=True) + 1e-300)
        predicted = fit.predict(table.iloc[[person]])["mean"].item()
        assert predicted == pytest.approx((weights * chance).sum() / joint.sum(), abs=0.012)
    population = (joint * chance @ special.softmax(-(z**2) / 2)).sum() / joint.sum()
    assert fit.predict(pd.DataFrame({"person": [99]}))["mean"].item() == pytest.approx(
        population, abs=0.01
    )


def test_a_condition_that_separates_people_gives_a_finite_answer(answers):
    fit = regress(FORMULA, answers.assign(correct=answers.passive == 0), seed=1)
    assert -15 < fit.effects["mean"]["passive"] < -5
    assert 5 < fit.effects.log_bf["passive"] < 50


def test_the_form_of_the_data_does_not_matter(answers):
    formula = "correct ~ passive * hard + (1 | participant)"
    expected = regress(formula, answers, seed=1)
    counts = answers.groupby(["participant", "passive", "hard"]).correct.agg(["sum", "size"])
    words = answers.assign(correct=answers.correct.map({0: "Yes", 1: "no"}))
    moved = answers.eval("hard = 2010 - 7 * hard").sample(frac=1, random_state=1)
    for fit in [
        regress(formula.replace("correct", "cbind(sum, size - sum)"), counts, seed=2),
        regress(formula, words, seed=3),
        regress(formula, moved.astype({"correct": bool}), seed=4),
    ]:
        assert fit.family == "binomial"
        assert fit.effects.log_bf.tolist() == pytest.approx(expected.effects.log_bf, abs=0.03)


def test_gaussian_is_for_those_who_ask(answers):
    with pytest.raises(Unsupported, match="gaussian"):
        summarise(FORMULA, answers)
    assert summarise(FORMULA, answers, family="gaussian").outcome_mean == answers.correct.mean()


def test_a_model_without_parameters_is_a_coin(answers):
    fit = regress("correct ~ 0 + hard", answers, seed=1)
    assert fit.reduced["hard"].log_marginal_likelihood == pytest.approx(len(answers) * np.log(0.5))


def test_the_reported_error_is_the_spread_of_reruns(answers):
    fits = [regress("correct ~ hard", answers, seed=seed, test=[]) for seed in range(30)]
    pairs = [compare(a, b) for a, b in zip(fits, fits[1:] + fits[:1], strict=True)]
    assert np.std([pair.log_bf / pair.error for pair in pairs]) == pytest.approx(1, abs=0.4)


def test_an_imprecise_evidence_is_never_shown(answers, monkeypatch):
    monkeypatch.setattr(importance, "MAX_ERROR", 1e-6)
    with pytest.raises(NotConverged, match="error"):
        regress("correct ~ hard", answers, seed=1)


def test_two_proportions_are_enough_and_empty_rows_are_dropped():
    table = pd.DataFrame({"c": list("aba"), "share": [0.29, 0.57, 0], "n": [100, 100, 0]})
    fit = regress("cbind(share * n, (1 - share) * n) ~ c", table, seed=1)
    assert (fit.rows, fit.dropped) == (2, 1)
    assert fit.predict(table[:2])["mean"].tolist() == pytest.approx([0.29, 0.57], abs=0.01)
