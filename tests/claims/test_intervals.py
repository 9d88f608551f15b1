from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from funclearn.claims import implied_bayes_factors
from funclearn.claims.jones_claims import READINGS, largest_bf, normal_prior_bf
from funclearn.errors import InputError

REFERENCE = Path(__file__).parents[1] / "reference"


def effect(estimate, low, high, bf):
    row = {"analysis": "a", "term": "b", "estimate": estimate, "hdi_low": low, "hdi_high": high}
    return pd.DataFrame([row | {"bf": bf}])


def test_the_formula_is_a_ratio_of_normal_densities():
    estimate, se, sd = np.random.default_rng(1).uniform(0.3, 2, (3, 50))
    ratio = norm.pdf(estimate, 0, np.hypot(se, sd)) / norm.pdf(estimate, 0, se)
    assert normal_prior_bf(estimate, se, sd) == pytest.approx(ratio)
    assert (ratio <= largest_bf(estimate, se)).all()
    # A flat prior of density 1 is the limit of a wide normal one, divided by its height.
    wide = normal_prior_bf(estimate, se, 1e4) / norm.pdf(0, 0, 1e4)
    assert READINGS["flat"](estimate, se) == pytest.approx(wide, rel=1e-4)


@pytest.mark.parametrize("term", ["passive", "horizon_z"])
def test_the_approximation_is_close_to_the_exact_evidence_at_the_papers_size(term):
    posterior = pd.read_csv(REFERENCE / "posteriors.csv", index_col=[0, 2]).loc["A", f"b_{term}"]
    logml = pd.read_csv(REFERENCE / "log_marginal_likelihoods.csv", index_col=[0, 1]).logml["A"]
    exact = np.exp(logml["full"] - logml[f"no_{term}"])
    printed = [f"{posterior[name]:.4f}" for name in ("mean", "hdi_lo", "hdi_hi")]
    row = implied_bayes_factors(effect(*printed, f"{exact:.2f}")).iloc[0]
    assert 1 / 1.25 < row.sd_100 / exact < 1.25
    assert row.verdict == "consistent"


def test_the_papers_effects(published):
    table = implied_bayes_factors(published.effects).set_index("effect")
    close = table[~table.decisive]
    # Worked out separately, to one or two digits.
    expected = {
        "Recall, horizon": (0.033, 0.8, 2.4),
        "Recall, learning type": (0.029, 0.7, 1.0),
        "Interpolation, learning type": (0.064, 1.6, 13),
        "Extrapolation, learning type": (0.13, 3.3, 40),
        "One card, interpolation": (0.8, 20, 15),
        "One card, extrapolation": (0.08, 2.0, 1.1),
        "Pairs, horizon": (1.7, 42, 2200),
        "Pairs, learning type": (0.015, 0.4, 1.1),
        "Appendix C, learning type": (0.65, 16, 26),
        "Appendix C maximal, learning type": (0.69, 17, 29),
    }
    assert list(close.index) == list(expected)
    ours = close[["sd_10", "flat", "ceiling"]].to_numpy()
    assert ours == pytest.approx(np.array(list(expected.values())), rel=0.04)
    assert table.ceiling_high["Extrapolation, learning type"] == pytest.approx(123, abs=0.5)
    assert close.verdict[close.verdict != "open question"].to_dict() == {
        "One card, extrapolation": "consistent",
        "Pairs, horizon": "needs data",
    }


def test_the_range_covers_every_number_that_rounds_alike(published):
    table, rng = implied_bayes_factors(published.effects), np.random.default_rng(1)
    printed = published.effects[["estimate", "hdi_low", "hdi_high"]].astype(float).to_numpy().T
    estimate, low, high = printed[:, None] + rng.uniform(-0.005, 0.005, (3, 2000, len(table)))
    for name, bf in READINGS.items():
        possible = bf(estimate, (high - low) / (2 * norm.ppf(0.975)))
        assert (possible >= table[f"{name}_low"].to_numpy()).all()
        assert (possible <= table[f"{name}_high"].to_numpy()).all()


# 0.09 [0.02, 0.15] gives 0.013 (0.0061 to 0.038) at SD 100, and ten times that at SD 10.
@pytest.mark.parametrize(
    ("bf", "verdict"),
    [
        ("0.001", "open question"),
        ("0.003", "needs data"),
        ("0.01", "consistent"),
        ("0.39", "consistent"),
        ("0.41", "needs data"),
        ("1.1", "needs data"),
        ("1.2", "open question"),
        ("> 100", "open question"),
    ],
)
def test_the_verdict_follows_the_printed_bayes_factor(bf, verdict):
    assert implied_bayes_factors(effect("0.09", "0.02", "0.15", bf)).verdict.item() == verdict


def test_the_verdict_follows_the_tolerance():
    row = effect("0.09", "0.02", "0.15", "1.2")
    assert implied_bayes_factors(row, 10).verdict.item() == "consistent"
    for factor in (0.5, None, float("nan")):
        with pytest.raises(InputError, match="factor of 1 or more"):
            implied_bayes_factors(row, factor)
