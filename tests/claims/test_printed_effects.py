"""A study against the printed effects: their scale, when they apply, and the verdicts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import funclearn as fl
from funclearn.claims import compare_with_printed, printed_effects, published_posterior
from funclearn.claims.printed_effects import departures, replication_verdict, term_departure
from funclearn.report.effects import label, posterior_figure
from funclearn.study.analyses import Analysis, count_correct

ERRORS = "abs_error ~ horizon_z + passive + quadratic + (1 | participant)"
SCORES = "correct ~ horizon_z + passive + quadratic"


@pytest.fixture(scope="module")
def study():
    return fl.simulate_study(seed=1, participants=200)


def estimates(study, kind):
    fewest = 2 if kind == "recall" else 1  # the paper has no recall after one card
    return study.estimate_errors().query(f"horizon >= {fewest} and trial_type == @kind")


def fitted(name, formula, rows, study):
    analysis = Analysis(name, formula, rows, {"scaled": fl.Prior()}, seed=1)
    return analysis, compare_with_printed(analysis, study)


def reason(name, formula, rows, study, term="passive"):
    analysis = Analysis(name, formula, rows)
    analysis.fits["scaled"] = None  # whether an effect applies does not depend on its estimate
    return next(departures(analysis, study), "") or term_departure(analysis, term)


def test_the_published_posterior_allows_for_rounding_and_the_misprinted_sign(published):
    effects = published.effects.set_index(["analysis", "term"])
    mean, low, high = np.random.default_rng(1).uniform(-0.005, 0.005, (3, 200_000))
    spread = np.sqrt(np.mean(((0.04 + high - 0.01 - low) / 3.92) ** 2) + mean.var())
    assert published_posterior(effects.loc["pairs", "horizon"]) == pytest.approx(
        (0.03, spread), rel=1e-3
    )
    turned = [
        (effect.analysis, effect.term)
        for effect in published.effects.itertuples()
        if published_posterior(effect)[0] != float(effect.estimate)
    ]
    assert turned == [("interpolation", "quadratic")]


@pytest.mark.lengthy
def test_printed_effects_are_converted_to_the_studys_units(study):
    rows = estimates(study, "interpolation")
    (analysis, compared), sd = fitted("interpolation", ERRORS, rows, study), rows.abs_error.std()
    printed = compared[["printed", "printed_low", "printed_high"]] / sd
    assert printed.loc["quadratic"].tolist() == pytest.approx([0.47, 0.37, 0.56])
    assert printed.loc["horizon_z"].tolist() == pytest.approx([-0.16, -0.21, -0.11])
    assert "misprint" in compared.reason["quadratic"]
    assert analysis.verdicts(compared).to_dict() == compared.verdict.to_dict()

    (axes,) = posterior_figure([analysis], compared).axes
    drawn = [list(line.get_xdata()) for line in axes.lines if line.get_marker() == "s"]
    np.testing.assert_allclose(drawn, printed)
    assert axes.get_yticklabels()[1].get_text() == "Passive\nlearning"

    scores = count_correct(study.pair_answers().query("horizon > 0"))
    _, pairs = fitted("pairs", SCORES, scores, study)
    assert pairs.printed.tolist() == pytest.approx([0.03 * scores.horizon.std(), -0.06, -1.22])
    assert pairs.log_bf.isna().tolist() == [False, True, False]  # the paper found no effect


@pytest.mark.lengthy
def test_a_small_true_effect_replicates_though_the_wide_prior_is_against_it():
    """Every error is made up, so that least squares gives exactly the printed effect."""
    study = fl.simulate_study(seed=1, participants=720, scenario="ideal")
    rows, rng = estimates(study, "extrapolation"), np.random.default_rng(1)
    x = rows[["passive", "quadratic", "horizon"]].assign(one=1)
    noise = rng.normal(0, 2, len(rows)) + rng.normal(0, 0.5, 720)[pd.factorize(rows.participant)[0]]
    noise -= x @ np.linalg.lstsq(x, noise)[0]
    made_up = rows.assign(estimate=rows.criterion + 12 + 0.09 * noise.std() * rows.passive + noise)
    study = replace(study, estimates=made_up[study.estimates.columns])

    analysis, compared = fitted("extrapolation", ERRORS, estimates(study, "extrapolation"), study)
    wide = fl.regress(*analysis.model(), fl.Prior(100, 100, 100), seed=1, test="passive")
    analysis.fits["paper"] = wide
    effect, sd = wide.parameters.loc["passive"], noise.std()
    expected = norm.logpdf(effect["mean"], 0.09 * sd, np.hypot(effect.sd, 0.0333 * sd))
    expected -= norm.logpdf(effect["mean"], 0, effect.sd)
    assert compared.log_bf["passive"] == pytest.approx(expected, abs=0.05)
    assert wide.effects.log_bf["passive"] < -np.log(10)
    assert analysis.verdicts(compared).to_dict() == {
        "horizon_z": "against the printed effect",
        "passive": "as printed",
        "quadratic": "against the printed effect",
    }


@pytest.mark.lengthy
def test_a_replication_test_that_fails_leaves_no_verdict(study, monkeypatch):
    def fail(*_):
        raise fl.NotConverged("The quadrature did not settle.")

    monkeypatch.setattr(printed_effects, "exact_log_bf", fail)
    analysis, compared = fitted("recall", ERRORS, estimates(study, "recall"), study)
    assert compared.status.tolist() == ["ok", "ok", "failed"]
    assert set(analysis.verdicts(compared).index) == {"horizon_z", "passive"}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "estimate, se, verdict",
    [
        (0.09, 0.03, "as printed"),
        (0.30, 0.03, "larger than printed"),
        (0.01, 0.002, "smaller than printed"),
        (0.04, 0.03, "undecided"),
        (0.00, 0.03, "against the printed effect"),
        (-0.50, 0.03, "opposite sign"),  # here the Bayes factor is huge
    ],
)
def test_verdicts(sign, estimate, se, verdict):
    log_bf = norm.logpdf(estimate, 0.09, np.hypot(se, 0.033)) - norm.logpdf(estimate, 0, se)
    low, high = norm.interval(0.95, sign * estimate, se)
    assert replication_verdict(log_bf, (sign * estimate, low, high), sign * 0.09, 0.033) == verdict


@pytest.mark.parametrize(
    "formula, change, why",
    [
        ("abs_error ~ quadratic + passive + horizon_z + (1|participant)", "x1 > 0", ""),
        (ERRORS, "horizon == 5 and quadratic == 0", ""),
        (ERRORS + " + passive:quadratic", "x1 > 0", "formula"),
        (ERRORS.replace("abs_error", "sqrt(abs_error)"), "x1 > 0", "formula"),
        (ERRORS.removesuffix(" + (1 | participant)"), "x1 > 0", "formula"),
        (ERRORS, "passive == 1", "leaves this term out"),
        (ERRORS, "x1 == 5", "extrapolation cards"),
        (ERRORS, "abs_error = abs_error / 40", "values"),
        (ERRORS, "passive = 1 - passive", "values"),
    ],
)
def test_an_edit_keeps_the_printed_effect_only_if_it_estimates_the_same(
    study, formula, change, why
):
    rows = estimates(study, "extrapolation")
    rows = rows.eval(change) if " = " in change else rows.query(change)
    found = reason("extrapolation", formula, rows, study)
    assert why in found and bool(found) == bool(why)


@pytest.mark.lengthy
def test_an_irrelevant_covariate_leaves_the_replication_test_as_it_was(study):
    ages = np.random.default_rng(1).integers(18, 70, len(study.participants))
    study = replace(study, participants=study.participants.assign(age=ages))
    rows = estimates(study, "extrapolation")
    _, plain = fitted("extrapolation", ERRORS, rows, study)
    _, adjusted = fitted("extrapolation", ERRORS + " + age", rows, study)
    assert adjusted.log_bf["passive"] == pytest.approx(plain.log_bf["passive"], abs=0.2)
    assert adjusted.reason.str.contains("covariates").all() and set(plain.reason) == {""}
    for term in ["age * passive", "horizon", "x1"]:
        assert "formula" in reason("extrapolation", f"{ERRORS} + {term}", rows, study)


def test_other_trials_horizons_and_pairs(study):
    recall = estimates(study, "recall")
    assert "rows" in reason("interpolation", ERRORS, recall, study)
    assert "pools" in reason("Appendix C", ERRORS, recall, study)
    two = recall.query("horizon < 27")
    assert "horizons 5, 22, 27" in reason("recall", ERRORS, two, study, "horizon_z")
    assert reason("recall", ERRORS, two, study) == ""

    answers = study.pair_answers().query("horizon > 0")
    assert "rows" in reason("pairs", SCORES, count_correct(answers.query("left_x1 > 2")), study)
    fewer = replace(study, pairs=study.pairs.query("left_x1 > 2"))
    scores = count_correct(fewer.pair_answers().query("horizon > 0"))
    assert "8 pairs" in reason("pairs", SCORES, scores, fewer)


def test_other_functions_are_told_by_their_values_and_not_their_names(study):
    changed = study.participants.query("function_type == 'quadratic'").participant
    own = {
        name: table.assign(**{column: np.where(table.participant.isin(changed), 7, np.nan)})
        for name, table, column in [
            ("estimates", study.estimates, "criterion"),
            ("pairs", study.pairs, "left_criterion"),
        ]
    }
    study = replace(study, **own)
    rows, answers = estimates(study, "extrapolation"), study.pair_answers().query("horizon > 0")
    assert "other functions" in reason("extrapolation", ERRORS, rows, study)
    assert "other functions" in reason("pairs", SCORES, count_correct(answers), study)
    assert reason("extrapolation", ERRORS, rows.query("quadratic == 0"), study) == ""


def test_labels_are_plain_and_an_edited_term_stays_as_written():
    assert label("passive:quadratic") == "Passive learning × quadratic function"
    assert label("age:passive") == "age × passive learning"
    assert label("kind[a:b - $c$]") == r"kind[a:b - \$c\$]"
