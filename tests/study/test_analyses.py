"""A notebook's regression on other designs, with other formulas, and when a fit fails."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import funclearn as fl
from funclearn.report import Page
from funclearn.report import page as page_module
from funclearn.report.effects import effects_table, posterior_figure, show_effects
from funclearn.study import analyses
from funclearn.study.analyses import Analysis, count_correct, recorded

FORMULA = "abs_error ~ horizon_z + passive + quadratic + (1 | participant)"
PRIORS = {"paper": fl.Prior(100, 100, 100), "scaled": fl.Prior()}


@pytest.fixture
def errors(small_study):
    return small_study.estimate_errors().query("horizon > 0")


@pytest.fixture
def shown(monkeypatch):
    """The text of everything that a page displays."""
    texts = []

    def display(data, **_):
        html = BeautifulSoup(data.get("text/html", ""), "html.parser").get_text("|")
        texts.append(data.get("text/markdown") or data.get("text/plain") or html)

    monkeypatch.setattr(page_module, "display", display)
    return texts


def fitted(formula, rows, priors=PRIORS, **options):
    return Analysis("mine", formula, rows, priors, seed=1, **options)


def test_the_horizon_is_standardised_over_the_people_who_have_every_value(errors):
    rows = errors.assign(age=np.where(errors.horizon == 27, np.nan, errors.horizon % 7))
    analysis = Analysis("mine", FORMULA + " + age", rows)
    people = analysis.rows.drop_duplicates("participant")
    assert (people.horizon_z.mean(), people.horizon_z.std()) == pytest.approx((0, 1))
    assert analysis.horizon_sd == pytest.approx(people.horizon.std())
    assert analysis.dropped == (errors.horizon == 27).sum() > 0
    assert analysis.people == errors.query("horizon < 27").participant.nunique()
    assert analysis.formula in repr(analysis) and f"{analysis.people} people" in repr(analysis)


def test_the_shown_table_holds_the_fits_own_numbers(errors):
    analysis = fitted(FORMULA, errors)
    table = effects_table(analysis)
    direct = {name: fl.regress(*analysis.model(), prior).effects for name, prior in PRIORS.items()}
    assert np.array_equal(table.iloc[:, :3], direct["paper"][["mean", "hdi_low", "hdi_high"]])
    assert table["Log BF, scaled"].tolist() == direct["scaled"].log_bf.tolist()


def test_a_score_keeps_the_columns_that_describe_its_person(small_study):
    answers = small_study.pair_answers().assign(age=30)
    scores = count_correct(answers).set_index("participant")
    assert scores.correct.to_dict() == answers.groupby("participant").correct.sum().to_dict()
    assert {"age", "passive", "horizon"} <= set(scores) and "choice" not in scores


@pytest.mark.parametrize(
    "subset, reason, said",
    [
        ("horizon < 0", "no such trials", "not part of this study's design"),
        ("passive == quadratic", "collinear", "Skipped: Mine. The predictors are collinear"),
        ("horizon == 5 and passive == 0 and quadratic == 0", "does not vary", "not part of"),
    ],
)
def test_an_impossible_analysis_is_named_once_with_its_reason(errors, shown, subset, reason, said):
    analysis = fitted(FORMULA, errors.query(subset))
    effects = analysis.effects()
    assert len(effects) == 6 and set(effects.status) == {"skipped"}
    assert effects.reason.str.contains(reason).all() and effects.log_bf.isna().all()
    show_effects(Page(), analysis)
    assert len(shown) == 1 and said in shown[0]
    assert reason in repr(analysis)


@pytest.mark.lengthy
def test_a_constant_condition_is_left_out_and_own_functions_are_a_factor(errors, shown):
    kinds = np.array(["$\\oops$", "b", "c"])[errors.groupby("participant").ngroup() % 3]
    own = errors.drop(columns="quadratic").assign(function_type=kinds).query("passive == 0")
    analysis = fitted(FORMULA, own, {"scaled": fl.Prior()})
    assert dict(analysis.effects().set_index("term").status) == {
        "horizon_z": "ok",
        "function_type[b - $\\oops$]": "ok",
        "function_type[c - $\\oops$]": "ok",
        "passive": "skipped",
    }
    Page().figure(posterior_figure([analysis]), None, "Effects.")
    show_effects(Page(), analysis)
    assert "~ horizon_z + function_type + (1" in shown[1] and "Skipped" not in "".join(shown)


@pytest.mark.lengthy
@pytest.mark.parametrize("n, verdict", [(400, "undecided"), (4000, "little or no effect")])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_wide_interval_is_undecided_whatever_its_bayes_factor(n, verdict, unit):
    y = np.tile(np.random.default_rng(1).normal(size=n // 2), 2)  # two identical groups
    rows = pd.DataFrame({"y": y, "x": np.repeat([0, unit], n // 2), "horizon": 1})
    analysis = fitted("y ~ x", rows.assign(participant=rows.index), {"scaled": fl.Prior()})
    assert analysis.lead.effects.log_bf["x"] < -np.log(3)
    assert analysis.verdicts()["x"] == verdict


@pytest.mark.lengthy
def test_a_failed_fit_is_no_number_and_leaves_no_verdict(errors, shown, monkeypatch):
    def regress(formula, rows, prior, **options):
        if prior is PRIORS["scaled"]:
            raise fl.NotConverged("The chains have not mixed.")
        return fl.regress(formula, rows, prior, **options)

    monkeypatch.setattr(analyses, "regress", regress)
    analysis = fitted("abs_error ~ passive", errors)
    assert analysis.verdicts().empty
    failed = analysis.effects().query("prior == 'scaled'")
    assert failed.status.tolist() == ["failed"] and failed.log_bf.isna().all()
    show_effects(Page(), analysis)
    assert len(shown) == 3 and shown[-1].startswith("Failed: Mine, under the scaled prior.")
    with recorded(rows := [], prior="scaled") as row:
        row["log_bf"] = analysis.under("scaled")
    assert rows[0]["status"] == "failed" and np.isnan(rows[0]["log_bf"])


@pytest.mark.lengthy
def test_verdicts_and_changes_follow_the_truth(shown):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(rng.normal(size=(2000, 5)), columns=["up", "down", "idle", "slight", "e"])
    rows = rows.assign(participant=rows.index, horizon=1, y=rows.eval("up - down + e"))
    # Least squares then puts `idle` at exactly 0, and `slight` at 3.7 standard errors.
    x = rows[["up", "down", "idle", "slight"]].assign(one=1)
    rows["y"] += x[["idle", "slight"]] @ ([0, 3.7 / 2000**0.5] - np.linalg.lstsq(x, rows.y)[0][2:4])
    analysis = fitted("y ~ up + down + idle + slight", rows)
    assert analysis.verdicts().to_dict() == {
        "up": "positive effect",
        "down": "negative effect",
        "idle": "little or no effect",
        "slight": "positive effect",
    }
    assert f"{analysis.lead.effects['mean']['up']:.2f}" in repr(analysis)
    # The paper's prior has no veto, whether it disagrees or fails. Any other has.
    assert analysis.fits["paper"].effects.log_bf["slight"] < 0
    analysis.problems["paper"] = fl.NotConverged("The chains have not mixed.")
    analysis.fits["wide"] = analysis.fits.pop("paper")
    assert analysis.verdicts()[["up", "slight"]].tolist() == [
        "positive effect",
        "depends on the prior",
    ]
    other = fitted("y ~ up + down + idle", rows.eval("down = -down"), {"scaled": fl.Prior()})
    show_effects(Page(), other, baseline=analysis)
    assert shown[-1] == "Conclusions that differ from the analysis “mine”: **` down `**."
    assert "Verdict" not in shown[-2]

    untested = fitted("y ~ up + down", rows, {"scaled": fl.Prior()}, test=["up"])
    show_effects(Page(), untested)
    assert list(untested.verdicts().index) == ["up"] and "nan" not in "".join(shown)
