"""Whose estimates show no knowledge of the function."""

from functools import lru_cache

import numpy as np
import pandas as pd

ALPHA = 0.05
SHUFFLES = 9999


def classify_answers(errors: pd.DataFrame) -> pd.DataFrame:
    """A row per person, whose `answers` are "constant", "guessing" or "informed".

    `p` is the share of shuffles of a person's estimates that agree with the true values at least
    as well as their own order does. A guesser's order is as good as any other.
    """
    rows = []
    for person, own in errors.groupby("participant"):
        said, true = own["estimate"].to_numpy(), own["criterion"].to_numpy()
        rows.append((person, len(said) > 1 and np.ptp(said) == 0, _p_value(said, true)))
    table = pd.DataFrame(rows, columns=["participant", "constant", "p"])
    cases = [(table.pop("constant").astype(bool), "constant"), (table["p"] > ALPHA, "guessing")]
    return table.assign(answers=pd.Series("informed", table.index, dtype=str).case_when(cases))


def _p_value(said: np.ndarray, true: np.ndarray) -> float:
    # Shuffling changes neither mean nor SD, so the sum of products ranks as the correlation does.
    as_good = said[_shuffles(len(said))] @ true >= said @ true - 1e-6
    return (1 + as_good.sum()) / (1 + SHUFFLES)


@lru_cache(maxsize=4)
def _shuffles(n: int) -> np.ndarray:
    """The same for everyone, so that nobody's result depends on who else took part."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(n), (SHUFFLES, 1)), axis=1)
