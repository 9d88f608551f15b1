"""The rules for data unlike the paper's, the model's invariances, and bad input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from funclearn import InputError, Unsupported, judge_relation
from funclearn.confidence import CURVES, EASE, Curve, Formula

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


def test_the_reason_names_the_test_that_failed():
    x, y = np.arange(1, 7), np.array([10, 9, 7, 7, 2, 3])
    judgement = judge_relation(x, y)
    residuals = y - judgement.fits[2].predict(x)
    r2 = 1 - residuals @ residuals / 4 / y.var(ddof=1)
    assert r2 < 0.8 < judgement.goodness[2]
    assert f"adjusted R² is {r2:.2f}" in judgement.reason
    assert judgement.table().set_index("curve").inlier_fit[2] == pytest.approx(r2)
    assert judge_relation(x, y, threshold=0.95).reason == "no curve fits better than 0.95"


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-6, 1e-4, 1e-2])
@pytest.mark.parametrize(("sign", "curves"), [(1, (3, 4)), (-1, (5, 6))])
def test_a_logarithm_is_the_limit_of_a_power_curve(noise, sign, curves):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.uniform(2, 10) ** np.arange(12)
        judgement = judge_relation(x, sign * np.log(x) + rng.normal(0, noise, 12))
        assert judgement.curve in curves
        assert judgement.predict(x) == pytest.approx(sign * np.log(x), abs=1e-5 + 3 * noise)


def test_an_exact_logarithm_scores_like_a_rounded_one():
    x = 2.0 ** np.arange(12)
    exact, rounded = judge_relation(x, np.arange(12)), judge_relation(x, np.log10(x).round(2))
    assert exact.confidence == pytest.approx(rounded.confidence, abs=0.001)
    assert f"a·ln x + b with a = {1 / np.log(2):.4g}" in repr(exact)
    assert judge_relation(x, x**0.1).curve == 4  # although the easier curve 3 would pass as a log


DAYS = pd.Series(pd.to_timedelta(X, unit="D"))
DATES = pd.Timestamp("2020-01-01") + DAYS
TIMES = [DAYS, DATES, DATES.dt.tz_localize("UTC"), DATES.astype("datetime64[s]")]


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("kind", [pd.Series, list, np.array, pd.Categorical])
def test_times_count_in_days_and_a_missing_one_is_refused(times, kind):
    judgement = judge_relation(kind(times), 3 * X)
    assert judgement.fits[1].coefficients[0] == pytest.approx(3)
    assert judgement.predict(times.dt.as_unit("ns")) == pytest.approx(3 * X)
    with pytest.raises(InputError, match=r"missing.*position 3"):
        judge_relation(kind(times.mask(X == 3)), X)


def test_every_kind_of_missing_value_is_refused():
    for cues in [np.ma.masked_equal([1, -9, 3], -9), pd.array([1, None, 3]), [1, None, 3]]:
        with pytest.raises(InputError, match=r"missing.*position 2"):
            judge_relation(cues, [1, 2, 3])


def test_a_curve_of_your_own_competes():
    curves = CURVES | {11: Curve("wave", "line", transform=np.sin)}
    settings = {"curves": curves, "ease": [*EASE, 0.08]}
    assert judge_relation(X, 5 - 2 * np.sin(X)).curve is None
    wave = judge_relation(X, 5 - 2 * np.sin(X), **settings)
    assert (wave.curve, wave.confidence) == (11, pytest.approx(5 * (1.4 - 4.5 * 10**-1.7)))
    assert wave.predict([-3, 40]) == pytest.approx(5 - 2 * np.sin([-3, 40]))
    assert judge_relation(X, X, **settings).curve == 1


def test_a_curve_of_your_own_is_used_only_where_it_has_a_value():
    settings = {"curves": {1: Curve("root", "line", transform=np.sqrt)}, "ease": [0.1]}
    assert not judge_relation(X - 3, X, **settings).fits
    with pytest.raises(InputError, match="no value"):
        judge_relation(X, X, **settings).predict([-1])
    for arguments in [("sine", 1), ("power", 1, 0), ("line", 2)]:
        with pytest.raises(InputError):
            Curve("wrong", *arguments)


@pytest.mark.parametrize(
    ("cues", "criteria", "options", "message"),
    [
        ([1, 2, 3], [1, 2], {}, "one length"),
        ([[1, 2, 3]], [[1, 2, 3]], {}, "one length"),
        ([1, 2, 3], [1, np.nan, 3], {}, "position 2"),
        (["a", "b", "c"], [1, 2, 3], {}, "must be numbers"),
        (X, X, {"threshold": 80}, "threshold"),
        (X, X, {"ease": [0.1]}, "10 values"),
        (X, X, {"curves": [CURVES[1]]}, "curves"),
        (X, X, {"fit_measure": "r2"}, "fit_measure"),
        (X, X, {"formula": "fit alone"}, "Formula"),
    ],
)
def test_bad_input_is_named(cues, criteria, options, message):
    with pytest.raises(InputError, match=message):
        judge_relation(cues, criteria, **options)
