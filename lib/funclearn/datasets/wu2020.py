"""People who searched a grid for rewards, and then judged options that they had not tried.

From Wu, Schulz, Garvert, Meder and Schuck (2020), PLOS Computational Biology 16
(charleywu/cognitivemaps).
"""

from pathlib import Path

import pandas as pd

from funclearn.datasets.open_data import read_columns, require_rows

__all__ = ["load_choices", "load_judgements", "load_participants"]

_OPTION: dict[str, type] = {"participant": int, "task": str, "x": int, "y": int}


def load_participants(folder: str | Path | None = None) -> pd.DataFrame:
    """Read who took part.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per person: participant, environment (rough or smooth) and first_task.
    """
    kinds = {"participant": int, "environment": str, "first_task": str}
    return read_columns(folder, "wu2020/participants.csv", kinds)


def load_choices(folder: str | Path | None = None) -> pd.DataFrame:
    """Read the options that people chose.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per choice: participant, task (spatial or conceptual), round, trial, x, y and outcome.
    """
    file = "wu2020/choices.csv"
    choices = read_columns(folder, file, _OPTION | {"round": int, "trial": int, "outcome": float})
    require_rows(choices, ["participant"], 2 * 10 * 20, file)
    return choices


def load_judgements(folder: str | Path | None = None) -> pd.DataFrame:
    """Read people's judgements of options that they had not tried.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    pandas.DataFrame
        A row per option judged: participant, task, x, y, estimate and confidence (1 to 11).
    """
    file = "wu2020/judgements.csv"
    judgements = read_columns(folder, file, _OPTION | {"estimate": float, "confidence": int})
    require_rows(judgements, ["participant"], 2 * 10, file)
    return judgements
