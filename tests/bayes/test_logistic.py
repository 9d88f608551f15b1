"""Yes-or-no outcomes, against reference values and sums over plain grids."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from funclearn import NotConverged, Prior, Unsupported, compare, regress
from funclearn.bayes import summarise
from funclearn.bayes._engines import importance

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
    u, du = np.linspace(-8, 8, 1601, retstep=True)
    axis, step, unit = np.sinh(u), np.cosh(u) * du, np.pi / np.sqrt(3)
    chances = [special.expit(axis[:, None] + side * axis).clip(1e-300) for side in (-0.5, 0.5)]
    likelihood = np.prod(
        [stats.binom.pmf(k, 20, p) ** 2 for k, p in zip(successes, chances, strict=True)], 0
    )
    null = likelihood * (stats.t.pdf(axis, 3, 0, 2.5 * unit) * step)[:, None]
    joint = null * stats.t.pdf(axis, 3, 0, 0.5 * unit / np.std([0, 1] * 40, ddof=1)) * step
    assert fit.evidence.log_marginal_likelihood == pytest.approx(np.log(joint.sum()), abs=0.02)
    by_effect = joint.sum(axis=0) / null[:, 800].sum()
    assert fit.effects.log_bf["x"] == pytest.approx(np.log(by_effect.sum()), abs=0.02)
    mean = np.average(axis, weights=by_effect)
    sd = np.sqrt(np.average((axis - mean) ** 2, weights=by_effect))
    assert fit.effects["mean"]["x"] == pytest.approx(mean, abs=0.1 * sd)
    expected = [(joint * p).sum() / joint.sum() for p in chances]
    assert fit.predict(table[:2])["mean"].tolist() == pytest.approx(expected, abs=0.006)
    for side, half in {"positive": by_effect[800:], "negative": by_effect[:801]}.items():
        log_bf = np.log(2 * integrate.simpson(half))
        assert fit.one_sided("x", side).log_bf == pytest.approx(log_bf, abs=0.03)


@pytest.mark.lengthy
@pytest.mark.parametrize("low, high", [(-10, 10), (-6, 30)])
def test_a_steep_slope_is_recovered_wherever_its_threshold_lies(low, high):
    rows = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.uniform(low, high, 10 * (high - low))
        table = pd.DataFrame({"x": x, "y": rng.random(len(x)) < special.expit(x)})
        rows.append(regress("y ~ x", table, seed=1, test=[]).effects)
    found = pd.concat(rows)
    assert found["mean"].mean() == pytest.approx(1, abs=0.08)
    assert found.eval("hdi_low < 1 < hdi_high").sum() >= 26


def test_several_slopes_share_one_t_and_a_number_keeps_its_normal():
    x = np.random.default_rng(1).normal(size=(12, 3)) @ np.triu(np.ones((3, 3)))
    table = pd.DataFrame(x - x.mean(axis=0), columns=list("abc")).assign(y=[0, 1, 1] * 4)
    fit = regress("y ~ a + b + c", table, Prior(1, {"c": 0.3}), seed=1, test=[])
    rng, covariance, size = np.random.default_rng(2), np.cov(x.T), 400_000
    scale = np.pi**2 / 12 * np.linalg.inv(covariance[:2, :2])
    c = rng.normal(0, 0.3, (size, 1))
    ab = stats.multivariate_t(shape=scale, df=3).rvs(size, rng)
    ab -= c * np.linalg.solve(covariance[:2, :2], covariance[:2, 2])
    eta = rng.normal(size=(size, 1)) + np.hstack([ab, c]) @ table[list("abc")].to_numpy().T
    average = special.expit(eta * (2 * table.y.to_numpy() - 1)).prod(axis=1).mean()
    assert fit.evidence.log_marginal_likelihood == pytest.approx(np.log(average), abs=0.03)


@pytest.fixture(scope="module")
def eight_successes():
    """A grid of a group's log odds, its steps, a grid of SDs, and the chance (sd, log odds)."""
    u, du = np.linspace(-9, 9, 361, retstep=True)
    eta, step, sds = np.sinh(u), np.cosh(u) * du, np.geomspace(0.003, 1e6, 80)
    # Eight successes need η + sd·z to exceed the largest of eight logistic errors.
    shares = (np.arange(400) + 0.5) / 400
    largest, z = special.logit(shares ** (1 / 8)), stats.norm.ppf(shares)
    narrow = [np.mean(special.expit(eta[:, None] + sd * z) ** 8, axis=1) for sd in sds[sds < 1]]
    wide = [np.mean(special.ndtr((eta[:, None] - largest) / sd), axis=1) for sd in sds[sds >= 1]]
    return eta, step, sds, np.array(narrow + wide)


@pytest.mark.lengthy
@pytest.mark.parametrize("people, prior", [(14, None), (24, None), (40, Prior(100, 100, 100))])
def test_a_predictor_that_separates_people_gets_the_grids_answer_on_every_seed(
    eight_successes, people, prior
):
    person, unit = np.repeat(np.arange(people), 8), np.pi / np.sqrt(3)
    table = pd.DataFrame({"p": person, "x": person % 2, "y": person % 2})
    eta, step, sds, all_yes = eight_successes
    yes = all_yes ** (people / 2) * step
    no, first, effect = yes[:, ::-1], eta[:, None], eta - eta[:, None]
    level = stats.norm(0, 100) if prior else stats.t(3, 0, 2.5 * unit)
    slope = stats.norm(0, 100) if prior else stats.t(3, 0, 0.5 * unit / table.x.std())
    weights = stats.halfcauchy.pdf(sds, 0, 100 if prior else unit) * sds
    density = level.pdf(first if prior else first + effect / 2) * slope.pdf(effect)
    full = weights @ np.vecdot(no @ density, yes)
    null = weights @ (no * yes) @ (level.pdf(eta) / step)
    for seed in range(3):
        fit = regress("y ~ x + (1 | p)", table, prior, seed=seed)
        assert fit.effects.log_bf["x"] == pytest.approx(np.log(full / null), abs=0.04)


@pytest.mark.lengthy
@pytest.mark.parametrize("scores", [[0, 1, 3, 3, 4, 5, 5, 6, 6, 6], [0, 0, 0, 6, 6, 6, 6, 6, 6, 1]])
def test_a_random_intercept_matches_a_grid(scores):
    table = pd.DataFrame({"k": scores, "person": range(10)})
    fit = regress("cbind(k, 6 - k) ~ (1 | person)", table, Prior(2, 1, 1), seed=1)
    level, sd = np.linspace(-9, 9, 61)[:, None], np.geomspace(0.003, 300, 120)
    z = np.linspace(-6, 6, 2401)
    # The chance of a given run of k successes in n trials, as (level, sd). People are averaged out.
    runs = {(k, n): [] for k, n in [(1, 1), (1, 7), (scores[9] + 1, 7), *((k, 6) for k in scores)]}
    for row in level:
        eta = row + np.outer(sd, z)
        log_miss = special.log_expit(-eta)
        for (k, n), rows in runs.items():
            rows.append(np.exp((k * eta + n * log_miss).clip(-200)) @ special.softmax(-(z**2) / 2))
    joint = np.prod([special.comb(6, k) * np.array(runs[k, 6]) for k in scores], axis=0)
    joint *= stats.norm.pdf(level, 0, 2) * 0.3
    joint *= stats.halfcauchy.pdf(sd) * sd * np.log(sd[1] / sd[0])
    assert fit.evidence.log_marginal_likelihood == pytest.approx(np.log(joint.sum()), abs=0.02)
    for person in (0, 9):
        one_more = np.divide(runs[scores[person] + 1, 7], runs[scores[person], 6])
        predicted = fit.predict(table.iloc[[person]])["mean"].item()
        assert predicted == pytest.approx(np.average(one_more, weights=joint), abs=0.012)
    population = np.average(runs[1, 1], weights=joint)
    assert fit.predict(pd.DataFrame({"person": [99]}))["mean"].item() == pytest.approx(
        population, abs=0.01
    )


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
    monkeypatch.setattr(importance, "MAX_BATCHES", 2)
    with pytest.raises(NotConverged, match="error"):
        regress("correct ~ hard", answers, seed=1)


def test_two_proportions_are_enough_and_empty_rows_are_dropped():
    table = pd.DataFrame({"c": list("aba"), "share": [0.29, 0.57, 0], "n": [100, 100, 0]})
    fit = regress("cbind(share * n, (1 - share) * n) ~ c", table, seed=1)
    assert (fit.rows, fit.dropped) == (2, 1)
    assert fit.predict(table[:2])["mean"].tolist() == pytest.approx([0.29, 0.57], abs=0.01)
