import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funclearn.numerals import bayes_factor, interval, number, p_value


def test_numbers_have_a_true_minus_and_no_negative_zero():
    assert interval(-0.001, -1.234, 2e7) == "0.00 [−1.23, 2.0e+07]"
    assert [p_value(p) for p in (0.0009, 0.0371)] == ["< 0.001", "0.037"]
    assert {write(math.nan) for write in (number, bayes_factor, p_value)} == {"–"}


def test_bayes_factors_are_written_to_two_digits():
    values = [1e-300, 0.00328, 0.0999, 9.96, 39.7, 1234.4, math.inf]
    expected = ["< 10⁻⁶", "0.0033", "0.10", "10", "40", "1,234", "> 10⁶"]
    assert [bayes_factor(math.log(value)) for value in values] == expected


@given(st.floats(-13.8, 13.8))
def test_a_written_bayes_factor_is_within_five_percent(log_bf):
    assert float(bayes_factor(log_bf).replace(",", "")) == pytest.approx(math.exp(log_bf), 0.05)
