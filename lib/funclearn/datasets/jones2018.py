"""People who did the monster task in January 2018 (ericschulz/MTT).

By its author, date and design this is the study of "Active Function Learning" (CogSci 2018). It is
not the sample of the later manuscript.
"""

from pathlib import Path

from funclearn.datasets.open_data import locate
from funclearn.study import Study, read_study


def load(folder: str | Path | None = None) -> Study:
    """The 98 sessions, as a study. Everyone had the linear function and 22 cards."""
    return read_study(locate(folder, "jones2018"))
