"""People who chose inputs in order to learn a function.

From "Dynamic Strategy Selection in Active Function Learning" (the-infiltrator/Dynamic-Function).
"""

from pathlib import Path

import pandas as pd

from funclearn.datasets.open_data import read_columns, require_rows

__all__ = ["OUTCOME_RANGE", "load_samples"]

FILE = "dynamic-function/function_020samples.csv"
CHOICES = 8  # for each function
OUTCOME_RANGE = (0, 1)


def load_samples(folder: str | Path | None = None) -> pd.DataFrame:
    """Read the inputs that people chose.

    People are renumbered, and nothing else about them is read.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per choice: participant, round (the function), kind (smooth, rough or flat), trial, x
        (0 to 1) and outcome.
    """
    kinds = {"name": str, "seaName": str, "sample_num": int, "x": float, "t": float}
    raw = read_columns(folder, FILE, kinds)
    samples = pd.DataFrame(
        {
            "participant": pd.factorize(raw["name"])[0] + 1,
            "round": raw["seaName"],
            "kind": raw["seaName"].str.split("_").str[0],
            "trial": raw["sample_num"] + 1,
            "x": raw["x"],
            "outcome": raw["t"],
        }
    )
    require_rows(samples, ["participant", "round"], CHOICES, FILE)
    return samples
