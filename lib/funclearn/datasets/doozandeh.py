"""Table 2 of Doozandeh (2016): the pairs that people saw, and what they then predicted."""

import pandas as pd

from funclearn.resources import PUBLISHED

__all__ = [
    "CONFIDENCE_ERRORS",
    "FIT_ALONE_CHANGES",
    "NO_RELATION",
    "PREDICTION_ERROR",
    "SCALE",
    "table2_pairs",
    "table2_predictions",
]

SCALE = (0, 25)  # the ends of the bar that showed cues and criteria
NO_RELATION = [4, 5, 8, 9]  # the trials in which no curve passes (note to Table 2)
PREDICTION_ERROR = 1.1  # Section 5.2
FIT_ALONE_CHANGES = {6: 10, 7: 9}  # trial: the curve that it changes to (Section 5.3.1)
CONFIDENCE_ERRORS = {"standard": 0.78, "fit_alone": 2.48, "no_sample_size": 1.44}  # Section 5.3.3


def table2_pairs() -> pd.DataFrame:
    """The twelve sets of pairs, in the order shown.

    Each trial's cues after the fourth are inferred from their pattern; the file marks them.

    Returns
    -------
    pandas.DataFrame
        A row per pair: trial, cue and criterion.

    Examples
    --------
    >>> table2_pairs()["trial"].nunique()
    12
    """
    return pd.read_csv(PUBLISHED / "doozandeh_table2_pairs.csv")[["trial", "cue", "criterion"]]


def table2_predictions() -> pd.DataFrame:
    """The printed predictions of the paper's model, and the mean of people's.

    Returns
    -------
    pandas.DataFrame
        A row per prediction: trial, cue, model and human.
    """
    table = pd.read_csv(PUBLISHED / "doozandeh_table2_predictions.csv")
    return table[["trial", "cue", "model", "human"]]
