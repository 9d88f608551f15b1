"""The rules for data unlike the paper's, the model's invariances, and bad input."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from funclearn import InputError, Unsupported, judge_relation
from funclearn.confidence import EASE, Formula, noise_pass_rates

X = np.arange(1.0, 11)


def noisy_curve(seed):
    rng = np.random.default_rng(seed)
    y = np.polyval(rng.normal(size=4), (X - 5) / 4)
    return y + rng.normal(0, 0.15 * y.std(), len(X))


@pytest.mark.parametrize("seed", range(20))
def test_order_and_units_do_not_matter(seed):
    y, order = noisy_curve(seed), np.random.default_rng(seed).permutation(len(X))
    plain = judge_relation(X, y)
    for x2, y2 in [(X[order], y[order]), (X * 1e-9, y * 1e12 + 5e12), (X + 2000, y), (X - 5, y)]:
        other = judge_relation(x2, y2)
        assert other.curve == plain.curve
        assert other.confidence == pytest.approx(plain.confidence, abs=1e-4)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(-5, 30), st.integers(-8, 8)), max_size=14))
def test_any_small_table_gets_a_finite_judgement(pairs):
    cues, criteria = [x for x, _ in pairs], [y for _, y in pairs]
    judgement = judge_relation(cues, criteria)
    assert 0 <= judgement.confidence <= 10
    assert (judgement.curve is None) == bool(judgement.reason)
    if judgement.curve:
        assert np.isfinite(judgement.predict(cues)).all()


def test_coefficients_refer_to_the_reported_origin():
    judgement = judge_relation(X + 2000, 3 * X + 4)
    assert judgement.origin == 2000
    assert judgement.fits[1].coefficients == pytest.approx((3, 4))
    assert judgement.predict(1990) == pytest.approx(-26)


def test_a_power_curve_has_no_value_at_its_origin():
    judgement = judge_relation(X - 3, 1 / X)
    assert (judgement.curve, judgement.origin) == (5, -3)
    with pytest.raises(InputError, match="origin, -3"):
        judgement.predict([1, -3])


def test_no_power_curve_explodes_at_a_cue_that_was_seen():
    rng = np.random.default_rng(1)
    for x in rng.random((100, 6)):
        step = (x > x.mean()) + rng.normal(0, 0.01, 6)
        fits = judge_relation(x, step).fits
        assert all(np.abs(fits[k].predict(x)).max() < 20 for k in fits.keys() & {3, 4, 5, 6})


def test_only_a_parabola_may_use_every_point():
    assert judge_relation([1, 2, 3], [5, 0, 6]).saturated
    assert not judge_relation([1, 2, 3], [1, 2, 3]).saturated
    assert not {9, 10} & judge_relation([1, 2, 3, 4], [0, 5, 1, 6]).fits.keys()
    assert not {7, 8} & judge_relation([1, 1, 2], [0, 5, 1]).fits.keys()


def test_confidence_is_clipped_and_predictions_only_on_request():
    judgement = judge_relation(np.arange(1, 101), np.arange(1, 101))
    assert judgement.confidence == 10
    assert judgement.unclipped_confidence == pytest.approx(5 * (2.1 - 4.5 * 100**-1.7))
    assert judgement.predict([-4, 200]) == pytest.approx([-4, 200])
    assert judgement.predict([-4, 200], bounds=(0, 25)).tolist() == [0, 25]


def test_settings_reach_the_choice():
    x, y = [5, 7, 9, 11, 13, 15], [17, 13, 10, 10, 7, 3]
    assert judge_relation(x, y).curve == 2
    assert judge_relation(x, y, threshold=0.95).curve == 10
    assert judge_relation(x, y, ease=EASE[::-1]).curve == 10
    assert judge_relation(x, y, formula=Formula(ease_weight=1)).curve == 10
    none = judge_relation(x, y, threshold=0.99)
    assert (none.curve, none.confidence, none.best_curve) == (None, 0, 2)
    with pytest.raises(Unsupported, match="no relation"):
        none.predict([1])


def test_heavy_tailed_noise_does_not_pass():
    noise = np.random.default_rng(1).standard_cauchy((50, 100))
    assert sum(judge_relation(np.arange(100), y).curve is not None for y in noise) <= 1


def test_gaussian_noise_passes_less_often_as_pairs_are_added():
    rates = noise_pass_rates([3, 4, 6, 10], 400, seed=2)
    # Another implementation's rates lie within our intervals.
    other = np.array([1, 0.25, 0.12, 0.004])
    assert ((rates.low <= other) & (other <= rates.high)).all()


@pytest.mark.parametrize(
    ("cues", "criteria", "options", "message"),
    [
        ([1, 2, 3], [1, 2], {}, "one length"),
        ([[1, 2, 3]], [[1, 2, 3]], {}, "one length"),
        ([1, 2, 3], [1, np.nan, 3], {}, "position 2"),
        (["a", "b", "c"], [1, 2, 3], {}, "must be numbers"),
        (X, X, {"threshold": 80}, "threshold"),
        (X, X, {"ease": [0.1]}, "ten values"),
        (X, X, {"fit_measure": "r2"}, "fit_measure"),
        (X, X, {"formula": "fit alone"}, "Formula"),
    ],
)
def test_bad_input_is_named(cues, criteria, options, message):
    with pytest.raises(InputError, match=message):
        judge_relation(cues, criteria, **options)
