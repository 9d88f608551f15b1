import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from funclearn import InputError, Unsupported, jzs_log_bf
from funclearn.bayes import paired_test


def test_jzs_matches_thirty_digit_quadrature(reference):
    for t, n1, n2, log_bf in reference("jzs").itertuples(index=False):
        assert jzs_log_bf(t, n1, None if np.isnan(n2) else n2) == pytest.approx(log_bf, abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(0, 1e4), st.integers(3, 10**6))
def test_evidence_is_symmetric_and_grows_with_t(t, n):
    assert jzs_log_bf(t, n) == jzs_log_bf(-t, n) < jzs_log_bf(t + 1, n) < np.inf


@pytest.mark.parametrize("arguments", [(np.nan, 9), (np.inf, 9), (2, 1), (2, 9.5), (2, 9, 0)])
def test_jzs_refuses_bad_input(arguments):
    with pytest.raises(InputError):
        jzs_log_bf(*arguments)


def test_paired_test_matches_scipy():
    a, b = np.random.default_rng(1).normal([[0.5], [0]], size=(2, 30))
    ours, theirs = paired_test(a, b), stats.ttest_rel(a, b)
    assert (ours.t, ours.df, ours.p) == pytest.approx((theirs.statistic, theirs.df, theirs.pvalue))
    assert ours.d == pytest.approx(theirs.statistic / np.sqrt(30))


@pytest.mark.parametrize("a, b", [([1], [2]), ([0, 0], [0, 0]), ([0.3, 0.4, 1.1], [0.2, 0.3, 1])])
def test_paired_test_needs_varying_differences(a, b):
    with pytest.raises(Unsupported):
        paired_test(a, b)
