"""The monster task: its design, and studies of it."""

from collections.abc import Mapping
from pathlib import Path

from funclearn.study.reading import read_study
from funclearn.study.simulation import simulate_study
from funclearn.study.study import Study

__all__ = ["Study", "load_study", "read_study", "simulate_study"]


def load_study(
    data: str | Path | None, seed: int = 1, columns: Mapping[str, str] | None = None
) -> Study:
    """Read a study, or without one simulate the default study.

    Parameters
    ----------
    data : str, Path or None
        A folder of tables or an xlsx workbook. None simulates 720 tuned agents.
    seed : int
        The seed of the simulation. A study that is read ignores it.
    columns : mapping, optional
        Maps the files' column names to ours.

    Returns
    -------
    Study
    """
    return simulate_study(seed) if data is None else read_study(data, columns)
