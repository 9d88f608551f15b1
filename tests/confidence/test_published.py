"""The model against the results that Doozandeh (2016) prints."""

import json
from pathlib import Path

import pandas as pd
import pytest

from funclearn import InputError, judge_relation
from funclearn.confidence import compare_variants, confidence_errors, predict_trials
from funclearn.datasets import doozandeh as paper

CASES = json.loads((Path(__file__).parents[1] / "reference/confidence_cases.json").read_text())
CHOICES = [8, 1, 7, 0, 0, 2, 4, 0, 0, 5, 8, 10]
# From two other implementations of the same reading of the paper.
CONFIDENCES = [4.691, 7.024, 6.369, 0, 0, 7.916, 8.794, 0, 0, 8.168, 7.538, 7.025]


@pytest.fixture(scope="module")
def variants():
    return compare_variants(paper.table2_pairs()).set_index("trial")


def test_choices_and_confidences(variants):
    assert variants.curve.fillna(0).tolist() == CHOICES
    assert variants.index[variants.curve.isna()].tolist() == paper.NO_RELATION
    assert variants.confidence.tolist() == pytest.approx(CONFIDENCES, abs=0.001)


def test_predictions_and_their_error():
    table = predict_trials(paper.table2_pairs(), paper.table2_predictions(), paper.SCALE)
    assert len(table) == 24
    assert table.ours.tolist() == pytest.approx(table.model.tolist(), abs=0.01)
    assert round((table.ours - table.human).abs().mean(), 2) == paper.PREDICTION_ERROR


def test_the_reduced_models_change_the_printed_choices(variants):
    changed = variants.curve_fit_alone[variants.curve_fit_alone != variants.curve]
    assert changed.to_dict() == paper.FIT_ALONE_CHANGES
    assert variants.curve_no_sample_size.equals(variants.curve)


@pytest.mark.parametrize(("variant", "gap"), [("fit_alone", 1.81), ("no_sample_size", 0.81)])
def test_gaps_between_the_models(variants, variant, gap):
    assert round((variants[f"unclipped_{variant}"] - variants.unclipped).abs().mean(), 2) == gap


def test_ordinary_r2_loses_trial_10(variants):
    other = compare_variants(paper.table2_pairs(), fit_measure="ordinary").set_index("trial")
    assert other.curve[other.curve != variants.curve].to_dict() == {10: 2}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"].split(":")[0])
def test_reference_cases(case):
    assert (judge_relation(case["cues"], case["criteria"]).curve or 0) == case["curve"]


def test_confidence_errors_average_people_first(variants):
    # The means are 5 and 1. Averaging each person's own error would give more.
    ratings = pd.DataFrame({"trial": [1, 1, 4], "confidence": [0, 10, 1]})
    errors = confidence_errors(variants.reset_index(), ratings)
    assert errors.to_dict() == pytest.approx(
        {"standard": (0.309 + 1) / 2, "fit_alone": (5 + 1) / 2, "no_sample_size": (5 / 3 + 1) / 2},
        abs=0.001,
    )
    with pytest.raises(InputError, match="13"):
        confidence_errors(variants.reset_index(), ratings.assign(trial=13))
