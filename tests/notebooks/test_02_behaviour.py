import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import funclearn as fl
from funclearn.bayes import exact_log_bf, exact_log_evidence, summarise
from funclearn.claims import RunTables, replicate_study
from funclearn.datasets.published import read_published
from funclearn.report import number

PRIORS = {"paper": fl.Prior(100, 100, 100), "scaled": fl.Prior()}
TERMS = ["horizon_z", "passive", "quadratic"]


def with_z(rows):
    horizons = rows.groupby("participant").horizon.first()
    return rows.assign(horizon_z=(rows.horizon - horizons.mean()) / horizons.std())


def assert_exact(effects, formula, rows):
    statistics = summarise(formula, with_z(rows), family="gaussian")
    assert set(effects.prior) == set(PRIORS) and set(effects.rows) == {len(rows)}
    for row in effects.itertuples():
        exact = exact_log_bf(statistics, row.term.partition("[")[0], PRIORS[row.prior])
        assert row.log_bf == pytest.approx(exact, abs=1e-6)


def generalised_least_squares(rows, outcome, terms):
    """On people's means, whose variance is τ² + σ²/n. Both come from the method of moments."""
    people = rows.groupby("participant")
    x, y, n = people[terms].first().assign(one=1), people[outcome].mean(), people.size()
    noise = ((rows[outcome] - rows.participant.map(y)) ** 2).sum() / max((n - 1).sum(), 1) / n
    between = (y - x @ np.linalg.lstsq(x, y)[0]).var() - noise.mean()
    weight = (between + noise) ** -0.5
    return np.linalg.lstsq(x.mul(weight, axis=0), y * weight)[0]


def closed_form(row, mean, sd):
    """The replication log Bayes factor of a normal likelihood, from a saved estimate."""
    se = (row.hdi_high - row.hdi_low) / 3.92
    return norm.logpdf(row["mean"], mean, np.hypot(se, sd)) - norm.logpdf(row["mean"], 0, se)


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_results_are_the_exact_ones(run, study):
    errors, answers = study.estimate_errors(), study.pair_answers().dropna(subset="passive")
    learners, few = errors.dropna(subset="passive"), errors.query("horizon < 2 and passive != 1")
    scores = answers.groupby(["participant", "horizon", *TERMS[1:]]).correct.sum().reset_index()
    expected = {"pairs": ("correct", TERMS, "", scores)}
    for kind, rows in learners.query("horizon > 1 or trial_type != 'recall'").groupby("trial_type"):
        expected[kind] = "abs_error", TERMS, " + (1 | participant)", rows
    for kind, rows in (
        few.eval("one_card = horizon").query("trial_type != 'recall'").groupby("trial_type")
    ):
        expected[f"one card, {kind}"] = "abs_error", ["one_card"], " + (1 | participant)", rows

    effects = run.table("effects")
    assert set(effects.analysis) == set(expected) and not run.notices
    for name, (outcome, terms, random, rows) in expected.items():
        own = effects[effects.analysis == name]
        assert_exact(own, f"{outcome} ~ {' + '.join(terms)}{random}", rows)
        # A wide prior gives the least-squares estimates.
        least_squares = generalised_least_squares(with_z(rows), outcome, terms)
        paper = own[own.prior == "paper"]
        assert paper["mean"].tolist() == pytest.approx(least_squares[:-1], abs=0.005)
        assert paper.outcome_sd.iloc[0] == pytest.approx(rows[outcome].std())

    compared = run.table("replication").set_index(["analysis", "term"])
    assert len(compared) == 14 and set(compared.status) == {"ok"} and compared.log_bf.count() == 10
    wide = effects.query("prior == 'paper'").set_index(["analysis", "term"])
    sd = expected["extrapolation"][-1].abs_error.std()
    log_bf = closed_form(wide.loc["extrapolation", "passive"], 0.09 * sd, 0.13 / 3.92 * sd)
    assert compared.log_bf["extrapolation", "passive"] == pytest.approx(log_bf, abs=0.05)

    # The quadratic function is harder, and more cards help. Recall is too noisy to show either.
    assert (compared["mean"][:, "quadratic"] > 0).tolist() == [True, True, True, False]
    assert (compared.log_bf[:, "quadratic"].drop("recall") > np.log(3)).all()
    assert (compared["mean"][:, "horizon_z"].drop("recall") > 0).tolist() == [False, False, True]
    assert run.states(f"{(compared.verdict == 'as printed').sum()} “as printed”")
    central = compared.loc["extrapolation", "passive"]
    assert run.states(central.verdict, *map(number, central[["mean", "hdi_low", "hdi_high"]]))
    far = expected["extrapolation"][-1]
    varied = far[far.groupby("participant").estimate.transform("nunique") > 1]
    samples = run.table("without_guessers").set_index("sample")
    assert samples.log_bf["everyone"] == pytest.approx(central.log_bf)
    assert samples.people.is_monotonic_decreasing
    assert samples.people["without constant answers"] == varied.participant.nunique()
    passive = generalised_least_squares(with_z(varied), "abs_error", TERMS)[1]
    assert samples["mean"]["without constant answers"] == pytest.approx(passive, abs=0.02)
    assert "circular" in run.text and not run.findings
    shown = run.table("passive_learning").set_index("Test")
    assert shown.Effect["extrapolation"] == central["mean"]
    assert shown["Log BF, replication"]["extrapolation"] == central.log_bf


def test_the_papers_method_agrees(run, study):
    both = run.table("bridge_against_exact").set_index(["analysis", "term"])
    exact = run.table("effects").query("prior == 'paper'").set_index(["analysis", "term"]).log_bf
    assert both["Log BF, exact"].to_dict() == exact.to_dict() and (both["Its error"] > 0).all()
    assert 0 < (gap := (both["Log BF, bridge"] - exact).abs().max()) < 0.025
    assert run.states(number(gap, 3), 14)

    far = study.estimate_errors().query("horizon > 0 and trial_type == 'extrapolation'")
    people = far.groupby("participant")[["abs_error", "passive"]].mean()
    evidence = exact_log_evidence(summarise("abs_error ~ passive", people), PRIORS["paper"])
    stated = re.findall(r"\*\*(\S+)\*\* (?:by hand|±|exactly)", run.text)
    found = [float(text.replace("−", "-").replace(",", "")) for text in stated]
    assert found == pytest.approx([evidence] * 3, abs=0.02)


def test_no_offered_table_holds_numbers_as_text(run):
    offered = [o.metadata["csv"] for o in run.outputs if "csv" in o.get("metadata", {})]
    assert len(offered) > 6
    for csv in offered:
        table = pd.read_csv(io.StringIO(csv.lstrip("\ufeff")))
        assert not table.select_dtypes("str").stack().str.contains(r"\d").any()
        numbers = table.select_dtypes("float")
        assert (numbers.round(4) - numbers).abs().max(axis=None) > 0


@pytest.mark.slow
def test_things_to_try_and_an_extra_column(run_notebook, tmp_path):
    study = fl.simulate_study(seed=2, participants=150)
    ages = np.random.default_rng(1).integers(18, 70, 150)
    study = replace(study, participants=study.participants.assign(age=ages), agents=None)
    study.write(tmp_path / "study")
    age = ('"correct ~ horizon_z + passive + quadratic"', '"correct ~ passive + age"')
    run = run_notebook("02_behaviour", True, [age], data=str(tmp_path / "study"))
    assert not run.notices and run.states(5, "effects")
    assert "circular" not in run.text
    assert "not tested" in run.findings[0]

    compared = run.table("replication").set_index(["analysis", "term"]).sort_index()
    edited = compared.loc[["extrapolation", "pairs"]]
    (reason,) = set(edited.reason)
    assert "formula" in reason and reason in run.findings[0] and edited.log_bf.count() == 0
    wide = run.table("effects").query("prior == 'paper'").set_index(["analysis", "term"])
    halved = closed_form(wide.loc["recall", "quadratic"], 1.43 / 2, 1.07 / 3.92)
    assert compared.log_bf["recall", "quadratic"] == pytest.approx(halved, abs=0.15)
    yours = replicate_study(read_published(), study, RunTables(run.folder))
    assert f": {compared.verdict['recall', 'quadratic']}." in yours["recall/quadratic"]
    assert yours["pairs/passive"] == f"not available (skipped: {reason})"

    effects, rows = run.table("effects").groupby("analysis"), study.estimate_errors().dropna()
    pooled = effects.get_group("all trials")
    assert {"passive:quadratic", "trial_type[recall - extrapolation]"} <= set(pooled.term)
    terms = "horizon_z + trial_type + passive * quadratic + (1 | participant)"
    assert_exact(pooled, f"abs_error ~ {terms}", rows)
    far = rows[rows.trial_type == "extrapolation"].assign(y=np.log1p(rows.abs_error))
    terms = "horizon_z + passive + quadratic + (1 | participant)"
    assert_exact(effects.get_group("extrapolation"), f"y ~ {terms}", far)
    assert set(effects.get_group("pairs").term) == {"passive", "age"}
