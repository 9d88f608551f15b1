import re

import numpy as np
import pytest
from scipy.stats import skew

import funclearn as fl
from funclearn.bayes import exact_log_bf, summarise

PRIORS = {"paper": fl.Prior(100, 100, 100), "scaled": fl.Prior()}
TERMS = "horizon_z + passive + quadratic"
PEOPLE = " + (1 | participant)"


@pytest.fixture(scope="module")
def rows(study):
    """Each analysis's rows, chosen independently of the notebook."""
    errors, answers = study.estimate_errors().dropna(), study.pair_answers().dropna()

    errors = errors.query("horizon > 1 or trial_type != 'recall'")

    def scores(answers):
        person = ["participant", "horizon", "passive", "quadratic"]
        return answers.groupby(person, as_index=False).correct.sum()

    rows = dict(list(errors.groupby("trial_type")))
    rows |= {f"pairs, {kind}": scores(part) for kind, part in answers.groupby("pair_type")}
    rows |= {"pairs": scores(answers), "pairs, each answer": answers}
    rows["Appendix C"] = errors[errors.horizon < 27]
    for name, table in rows.items():
        horizons = table.groupby("participant").horizon.first()
        rows[name] = table.assign(horizon_z=(table.horizon - horizons.mean()) / horizons.std())
    return rows


def exact(rows, row, prior, added=""):
    table = rows[row.analysis]
    outcome = "correct" if "correct" in table else "abs_error"
    random = "" if table.participant.is_unique else PEOPLE
    statistics = summarise(f"{outcome} ~ {TERMS}{added}{random}", table, family="gaussian")
    return exact_log_bf(statistics, row.term, prior)


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


@pytest.mark.parametrize("name, count", [("pair_effects", 18), ("appendix_effects", 6)])
def test_the_papers_variations_are_exact(run, rows, name, count):
    table = run.table(name).query("analysis != 'Appendix C maximal'")
    assert len(table) == count and not run.notices
    for row in table.itertuples():
        assert row.log_bf == pytest.approx(exact(rows, row, PRIORS[row.prior]), abs=1e-6)


def test_interactions_are_added_to_the_terms_below_them(run, rows):
    table = run.table("interactions")
    two_way = " + horizon_z:passive + horizon_z:quadratic + passive:quadratic"
    for row in table.itertuples():
        added = two_way * (row.term.count(":") == 2) + f" + {row.term}"
        assert row.log_bf == pytest.approx(exact(rows, row, PRIORS[row.prior], added))
    below = table.groupby(["analysis", "term"]).log_bf.max() < 0
    assert run.states(f"{below.sum()} of 16")


def test_the_maximal_model_has_every_slope_and_is_weighed_the_right_way_round(run, rows):
    table, prior = rows["Appendix C"], PRIORS["paper"]
    formula = f"abs_error ~ {TERMS} + (1 + {TERMS} | participant)"
    maximal = fl.regress(formula, table, prior, seed=99, test=["passive"])
    plain = fl.regress(f"abs_error ~ {TERMS}{PEOPLE}", table, prior, seed=99, test=[])
    saved = run.table("appendix_effects").set_index(["analysis", "prior", "term"]).log_bf
    again = maximal.effects.log_bf["passive"]
    assert saved["Appendix C maximal", "paper", "passive"] == pytest.approx(again, abs=0.1)
    gap = maximal.evidence.log_marginal_likelihood - plain.evidence.log_marginal_likelihood
    slopes = run.table("random_effects").set_index("prior").log_bf
    assert slopes["paper"] == pytest.approx(gap, abs=0.1)

    compared = run.table("appendix_replication").set_index(["analysis", "term"])
    per_card = table.groupby("participant").horizon.first().std()
    assert compared.printed[:, "horizon_z"].tolist() == pytest.approx([-0.08 * per_card] * 2)
    assert compared.log_bf.notna().tolist() == [True] * 3 + [False] * 3


def test_the_logistic_and_crossed_models(run, rows):
    further = run.table("further_effects").set_index(["analysis", "prior", "term"]).sort_index()
    # A change in the chance of being right is the change in log odds times the mean of p(1 − p).
    answers = rows["pairs, each answer"]
    slope = np.polyfit(answers.horizon_z, answers.correct, 1)[0]
    log_odds = further["mean"]["pairs, logistic", "scaled", "horizon_z"]
    own_variance = answers.groupby("participant").correct.var()  # p is each person's own
    assert log_odds * own_variance.mean() == pytest.approx(slope, rel=0.25)

    # Everyone answers every card, so the cards cancel from the differences between people.
    table = rows["extrapolation"]
    terms = TERMS.split(" + ")
    least_squares = np.linalg.lstsq(table[terms].assign(one=1), table.abs_error)[0][:3]
    crossed = further.loc["extrapolation, cards", "paper"].loc[terms]
    assert crossed["mean"].tolist() == pytest.approx(least_squares, abs=0.01)
    assert set(crossed.formula) == {f"abs_error ~ {TERMS}{PEOPLE} + (1 | card)"}
    differ = dict(re.findall(r"differ from the analysis “(.+)”: \*\*(.+)\*\*", run.text))
    assert differ["extrapolation"] == "none"
    linear = run.table("pair_effects").query("analysis == 'pairs, each answer' & prior == 'scaled'")
    logistic = further.log_bf["pairs, logistic", "scaled"][linear.term]
    changed = linear.term[(linear.log_bf > np.log(3)) != (logistic.to_numpy() > np.log(3))]
    assert differ["pairs, each answer"] == (", ".join(f"` {t} `" for t in changed) or "none")


def test_the_checks(run, rows):
    features = run.table("posterior_predictive").set_index(["Analysis", "Feature"])
    assert features.Study["recall", "skew"] == pytest.approx(skew(rows["recall"].abs_error))
    assert features.Inside["recall", "SD"] and not features.Inside["recall", "skew"]

    at_100 = run.table("prior_sensitivity").query("prior_sd == 100")
    assert len(at_100) == 12
    for row in at_100.itertuples():
        assert row.log_bf == pytest.approx(exact(rows, row, PRIORS["paper"]), abs=1e-3)
    passes = run.table("bayes_factor_calibration").set_index("Bayes factor").Passes
    assert passes.index[passes].tolist() == ["Ours"] and run.states("1,000", "**ours**")


@pytest.mark.slow
def test_things_to_try(run_notebook, small_study, small_folder):
    run = run_notebook("03_robustness", tried=True, data=small_folder, calibration_data_sets=400)
    recall = small_study.estimate_errors().query("horizon > 1 and trial_type == 'recall'")
    assert not run.notices
    crossed = run.table("further_effects").query("analysis == 'extrapolation, cards'")
    width = crossed.eval("hdi_high - hdi_low").set_axis(crossed.term).groupby("term").mean()
    assert width["quadratic"] > 1.05 * width["passive"]
    features = run.table("posterior_predictive").set_index(["Analysis", "Feature"]).Study
    assert features["recall", "skew"] == pytest.approx(skew(recall.abs_error**0.5))
    passes = run.table("bayes_factor_calibration").set_index("Bayes factor").Passes
    assert passes["Ours"] and not passes["Cubed"]
