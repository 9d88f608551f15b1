"""People who learned four items with two cues, and then estimated all sixteen.

From Seitz, Albrecht, von Helversen, Rieskamp and Rosner, "Identifying Similarity- and Rule-Based
Processes in Quantitative Judgments".
"""

from pathlib import Path

import pandas as pd

from funclearn.datasets.open_data import read_columns, require_rows
from funclearn.errors import InputError

__all__ = ["FEATURES", "OUTCOME_RANGE", "load"]

FEATURES = ["x1", "x2"]
OUTCOME_RANGE = (0, 30)
TESTS = 128  # for each person: sixteen items, eight times
NO_ANSWER = -1


def load(experiment: int, folder: str | Path | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read one experiment, as `compare_estimate_models` takes it.

    Parameters
    ----------
    experiment : {1, 2}
        In the first, 18 people learned 5·x1 + x2. In the second, 48 learned x1·x2·5/3 + 2, rounded.
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    learning : pandas.DataFrame
        A row per person and learned item: participant, x1, x2 and outcome.
    estimates : pandas.DataFrame
        A row per test trial that has an answer: participant, x1, x2 and estimate.
    """
    if experiment not in (1, 2):
        raise InputError(f"experiment must be 1 or 2, not {experiment!r}")
    file = f"seitz2024/experiment{experiment}-behavioral.csv"
    kinds = dict.fromkeys(["subj", *FEATURES, "value", "resp"], int) | {"phase": str, "var": str}
    names = {"subj": "participant", "value": "outcome", "resp": "estimate"}
    trials = read_columns(folder, file, kinds).rename(columns=names).query("var == 'crit'")
    learning = trials.query("phase == 'train'")[["participant", *FEATURES, "outcome"]]
    tests = trials.query("phase == 'test'")[["participant", *FEATURES, "estimate"]]
    require_rows(tests, ["participant"], TESTS, file)
    answered = tests[tests["estimate"] != NO_ANSWER]
    return learning.drop_duplicates(ignore_index=True), answered.reset_index(drop=True)
