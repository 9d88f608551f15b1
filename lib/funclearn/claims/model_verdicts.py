"""What a comparison of search models may conclude. A model must first beat random choice."""

import numpy as np
import pandas as pd

from funclearn.bayes import paired_test
from funclearn.errors import Unsupported

STRONG = np.log(10)  # as six models are tested at once, moderate evidence comes by chance
UNDECIDED = "undecided"


def against_random(fits: pd.DataFrame) -> pd.DataFrame:
    """A row per model in `Comparison.fits`: its mean pseudo-R², and whether that is above 0.

    `log_bf_random` is the JZS log Bayes factor for a mean other than 0, in either direction.
    """
    rows = {}
    for model, r2 in fits.groupby("model", sort=False)["r2"]:
        log_bf = _paired(r2, 0 * r2)["log_bf"]
        rows[model] = r2.mean(), r2.sem(), log_bf, r2.mean() > 0 and log_bf > STRONG
    columns = ["r2", "r2_se", "log_bf_random", "beats_random"]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="model"), columns)


def judge_models(fits: pd.DataFrame, first: str, second: str) -> dict[str, object]:
    """The paper's paired test of two models in `Comparison.fits`, and what it shows.

    The `verdict` names the better model, or is "undecided" for the given `reason`.
    """
    both = fits[fits["model"].isin([first, second])]
    if set(both["model"]) != {first, second}:
        raise Unsupported(f"Nobody here was fitted with both {first} and {second}.")
    both = both.assign(unpenalised=1 - both["nll"] / both["random_nll"])
    scores = both.pivot(index="participant", columns="model", values=["r2", "unpenalised"])
    means = scores.mean().unstack()
    gap, fit_gap = (means[first] - means[second])[["r2", "unpenalised"]]
    test = _paired(scores["r2"][first], scores["r2"][second])
    leader = first if gap > 0 else second
    objections = {
        "the leader does not beat random choice": not against_random(both).beats_random[leader],
        "the gap is mostly AIC's penalty": np.sign(gap) * fit_gap < abs(gap) / 2,
        "the evidence is not strong": not test["log_bf"] > STRONG,
    }
    reason = next((text for text, holds in objections.items() if holds), "")
    row = {"first": first, "second": second, "n": len(scores), "gap": gap, **test}
    return row | {"verdict": UNDECIDED if reason else leader, "reason": reason}


def _paired(first: pd.Series, second: pd.Series) -> dict[str, float]:
    names = ["t", "p", "d", "log_bf"]
    try:
        test = paired_test(first, second)
    except Unsupported:  # one person, or the same gap for everyone: no evidence either way
        return dict.fromkeys(names, np.nan)
    return {name: getattr(test, name) for name in names}
