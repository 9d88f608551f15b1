import numpy as np
import pytest

from funclearn import InputError
from funclearn.bayes import check_calibration, draw_bayes_factors


@pytest.fixture(scope="module")
def sets():
    return draw_bayes_factors(600, people=40, trials=5, scale=1, seed=2)


def test_our_bayes_factors_are_calibrated(sets):
    check = check_calibration(sets.has_effect, sets.log_bf)
    assert check.passed and check.bins.data_sets.sum() == 600


@pytest.mark.parametrize(
    "times, plus",
    [(0, 0), (0, np.log(3)), (-1, 0), (1, np.log(10)), (1, -np.log(10))],
    ids=["always 1", "always 3", "inverted", "tenfold", "a tenth"],
)
def test_wrong_bayes_factors_fail(sets, times, plus):
    assert not check_calibration(sets.has_effect, times * sets.log_bf + plus).passed


def test_too_few_data_sets_are_refused():
    with pytest.raises(InputError, match="at least 200"):
        draw_bayes_factors(10, people=40, trials=5, scale=1, seed=1)
