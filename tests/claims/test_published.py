import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funclearn.datasets import doozandeh
from funclearn.datasets.published import Printed, assumptions, misprints
from funclearn.errors import InputError


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("0.67", 0.665, 0.675),
        ("-0.60", -0.605, -0.595),
        ("79", 78.5, 79.5),
        ("> 100", 100, math.inf),
        ("< 0.001", -math.inf, 0.001),
    ],
)
def test_a_printed_number_stands_for_a_range(text, low, high):
    printed = Printed.parse(text)
    assert (printed.low, printed.high) == pytest.approx((low, high))


@given(st.floats(-1e4, 1e4), st.integers(0, 4))
def test_a_number_lies_in_the_range_of_its_rounding(value, decimals):
    printed = Printed.parse(f"{value:.{decimals}f}")
    assert printed.overlaps(value - 1e-9, value + 1e-9)
    assert not printed.overlaps(value + 1.01 * 10.0**-decimals, math.inf)


@pytest.mark.parametrize("text", ["", "about 3", "1,5", "nan"])
def test_other_text_is_no_number(text):
    with pytest.raises(InputError, match="Expected a number"):
        Printed.parse(text)


def test_every_row_has_its_place(published):
    tables = [published.effects, published.models, published.tests, published.statements]
    assert all((table.place != "").all() for table in [*tables, misprints()])
    assert published.statements.index.is_unique
    assert set(assumptions().paper) == set(published.statements.paper)


def test_estimates_lie_near_the_middle_of_their_intervals(published):
    """A guard on the transcription: one wrong digit usually breaks this."""
    e = published.effects[["estimate", "hdi_low", "hdi_high"]].astype(float)
    off_centre = (e.estimate - (e.hdi_low + e.hdi_high) / 2).abs() - 0.01
    assert (off_centre < 0.05 * (e.hdi_high - e.hdi_low)).all()


def test_the_widths_of_the_intervals_imply_the_recorded_scales(published):
    """A 0/1 predictor has SD ½, so its se over twice the horizon's is the horizon's SD."""
    effects = published.effects.set_index(["analysis", "term"])
    width = (effects.hdi_high.astype(float) - effects.hdi_low.astype(float)).unstack()
    horizon_sd = (width.passive / width.horizon / 2).dropna()
    recorded = effects.horizon_scale.xs("horizon", level="term")
    assert horizon_sd[recorded == "SD"].between(0.8, 1.25).all()
    assert horizon_sd[recorded == "card"].between(8, 14).all()
    # In points, the same people's errors give intervals several times as wide.
    scale = effects.outcome_scale.xs("passive", level="term")
    passive = width.passive.dropna()
    assert 4 * passive[scale == "SDs"].max() < passive[scale == "points"].min()


def test_the_confidence_notebook_quotes_the_same_numbers(published):
    for variant, error in doozandeh.CONFIDENCE_ERRORS.items():
        assert published.number(f"error_{variant}").value == error
    assert published.number("prediction_error").value == doozandeh.PREDICTION_ERROR
