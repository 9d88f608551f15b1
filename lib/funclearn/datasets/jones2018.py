"""People who did the monster task in January 2018 (ericschulz/MTT).

By its author, date and design this is the study of "Active Function Learning" (CogSci 2018). It is
not the sample of the later manuscript.
"""

from pathlib import Path

from funclearn.datasets.open_data import locate
from funclearn.study import Study, read_study

__all__ = ["load"]


def load(folder: str | Path | None = None) -> Study:
    """Read the 98 sessions. Everyone had the linear function and 22 cards.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    Study
        The sessions, checked and cleaned like any other study.
    """
    return read_study(locate(folder, "jones2018"))
