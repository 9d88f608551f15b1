import re
from dataclasses import replace

import pytest

from funclearn.claims import VERDICTS, check_claims
from funclearn.claims.verdicts import CONSISTENT, compare
from funclearn.datasets.published import NUMBER

AGREEING = ["reproduced", "reconstructed", "consistent"]


def verdicts(published):
    return check_claims(published).set_index("key").verdict


def test_the_table_has_the_promised_shape(claims):
    assert list(claims)[:5] == ["paper", "claim", "published", "ours", "verdict"]
    assert claims.key.is_unique and claims.claim.is_unique
    assert set(claims.verdict) == set(VERDICTS)
    checked = claims[claims.verdict != "needs data"]
    assert (checked[["ours", "tolerance"]] != "").all(axis=None)


def test_the_verdicts_on_the_papers(claims):
    assert set(claims.key[claims.verdict == "differs"]) == {
        "largest_horizon",
        "interpolation/quadratic",
    }
    assert set(claims.topic[claims.verdict == "reproduced"]) == {"Task", "Formula"}
    modelled = claims[claims.topic.isin(["Curves", "The model's predictions"])]
    assert modelled.verdict.tolist() == ["reconstructed"] * (12 + 24)
    assert claims.ours[["gap_fit_alone", "gap_no_sample_size"]].tolist() == [
        "at most 1.81",
        "at most 0.81",
    ]
    for key in ["error_standard", "GP-UCB/r2", "tau", "extrapolation/passive"]:
        assert (claims.verdict[key], claims.ours[key]) == ("needs data", "")


def one_off(text):
    """The last number, one higher in its last digit; or other words."""
    if not (numbers := list(re.finditer(NUMBER, text))):
        return {"yes": "no", "none": "1", "GP-UCB": "GP-mean"}[text]
    last = numbers[-1]
    decimals = len(last[0].partition(".")[2])
    return f"{text[: last.start()]}{float(last[0]) + 10**-decimals:.{decimals}f}"


def test_every_agreeing_statement_differs_when_its_last_digit_does(published, claims):
    keys = claims.key[claims.verdict.isin(AGREEING)]
    keys = published.statements.index.intersection(keys)
    assert len(keys) > 30
    published.statements.loc[keys, "published"] = published.statements.published[keys].map(one_off)
    assert set(verdicts(published)[keys]) == {"differs"}


@pytest.mark.parametrize("shift", [-0.011, 0.02])
def test_every_prediction_differs_when_it_is_moved(published, claims, shift):
    published.predictions["model"] += shift
    keys = claims.key[claims.topic == "The model's predictions"]
    assert set(verdicts(published)[keys]) == {"differs"}


def test_every_test_statistic_differs_when_it_is_changed(published, claims):
    tests = published.tests.assign(d=published.tests.d.map(one_off), p="0.001", bf="100")
    keys = claims.key[(claims.topic == "Paired tests") & (claims.verdict == "consistent")]
    assert len(keys) == 18
    assert set(verdicts(replace(published, tests=tests))[keys]) == {"differs"}


def test_a_smaller_t_contradicts_the_printed_bounds(published):
    # t(193) = 3.2 gives p = 0.0016 and a Bayes factor of 11.
    published.tests.loc[0, "t"] = "3.20"
    changed = verdicts(published).filter(like="GP-UCB/GP-mean/all/")
    assert changed.tolist() == ["needs data", "differs", "differs", "differs"]


def test_derived_claims_follow_their_sources(published):
    published.models.loc[published.models.model == "linear-mean", ["r2", "best"]] = ["0.18", "5"]
    published.statements.loc["error_fit_alone", "published"] = "2.62"
    published.statements.loc["error_no_sample_size", "published"] = "1.62"
    published.predictions.loc[0, "human"] = 0.0
    published.effects["estimate"] = published.effects.estimate.replace(
        {"-0.47": "0.47", "0.73": "-0.73"}
    )
    new = verdicts(published)
    for key in ["searchers", "gp_beats_linear", "best_model", "trends", "extrapolation/quadratic"]:
        assert new[key] == "differs"
    assert set(new.filter(like="gap_")) == {"differs"}
    assert new["interpolation/quadratic"] == "needs data"


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [([1.149], "consistent"), ([1.151], "differs"), ([float("nan")], "differs")],
)
def test_the_tolerance_is_half_of_the_last_digit(ours, verdict):
    assert compare("1.1", ours, CONSISTENT).verdict == verdict
