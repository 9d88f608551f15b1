"""People who drew a curve through a scatterplot.

From Little, Shiffrin and Laham (2024), Memory & Cognition (knowlabUnimelb/FUNCTION_ESTIMATION).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from funclearn.datasets.open_data import read_columns, require_rows

__all__ = ["GRID", "SCREEN", "Drawings", "load_drawings"]

SCREEN = (-1, 1)  # in x and in y
GRID = np.linspace(*SCREEN, 81)
STIMULI = "function-estimation/function_estimation_stimuli.dat"
RESPONSES = "function-estimation/function_estimation_responses.dat"


@dataclass(frozen=True, eq=False, repr=False)
class Drawings:
    """The plots, and what people drew on them.

    Attributes
    ----------
    plots : pandas.DataFrame
        A row per plot: point_set, n, zoom, function and y_sd.
    points : list of tuple
        Each plot's x and y.
    heights : numpy.ndarray
        Person × plot × `GRID`, with NaN where nothing was drawn.
    curves : int
        How many curves were drawn.
    """

    plots: pd.DataFrame
    points: list[tuple[np.ndarray, np.ndarray]]
    heights: np.ndarray
    curves: int

    def __repr__(self) -> str:
        return f"Drawings: {self.curves:,} curves by {len(self.heights)} people"

    @property
    def inside(self) -> np.ndarray:
        """Plot × GRID: whether a position lies within the range of the points."""
        return np.array([(x.min() <= GRID) & (x.max() >= GRID) for x, _ in self.points])


def load_drawings(folder: str | Path | None = None) -> Drawings:
    """Read every curve onto `GRID`, by linear interpolation and never beyond its own ends.

    Parameters
    ----------
    folder : str or Path, optional
        The folder of all the public data. By default, the one that the variable `OPEN_DATA` names.

    Returns
    -------
    Drawings
        The points that people saw, and their curves.
    """
    shared = {"person": int, "item": int, "x": float, "y": float}
    kinds = shared | dict.fromkeys(["n", "scale", "function"], int)
    stimuli = read_columns(folder, STIMULI, kinds, names=list(kinds))
    responses = read_columns(folder, RESPONSES, shared, names=list(shared))
    require_rows(responses, ["person", "item"], 40, RESPONSES)

    # Everyone saw the same points.
    items = stimuli.drop(columns="person").drop_duplicates().sort_values("x").groupby("item")
    points = [(rows["x"].to_numpy(), rows["y"].to_numpy()) for _, rows in items]
    first = items.first()
    plots = pd.DataFrame(
        {
            "point_set": _point_sets([y for _, y in points]),
            "n": first["n"],
            "zoom": first["scale"].map({1: "in", 2: "out"}),
            "function": first["function"].map({1: "linear", 2: "quadratic", 3: "cubic"}),
            "y_sd": items["y"].std(),
        }
    )

    # A curve is padded to 40 rows by repeating its ends, which must not count many times.
    drawn = responses.groupby(["person", "item", "x"], as_index=False)["y"].mean()
    drawn = drawn.assign(person=pd.factorize(drawn["person"])[0])
    curves, (x, y) = drawn.groupby(["person", "item"]).indices, drawn[["x", "y"]].to_numpy().T
    heights = np.full((drawn["person"].nunique(), len(plots), len(GRID)), np.nan)
    for (person, item), rows in curves.items():
        line = np.interp(GRID, x[rows], y[rows], left=np.nan, right=np.nan)
        heights[person, plots.index.get_loc(item)] = line
    return Drawings(plots.reset_index(drop=True), points, heights, len(curves))


def _point_sets(heights: list[np.ndarray]) -> np.ndarray:
    """Number the sets of points. The files do not, but a zoom leaves a correlation of 1."""
    originals = [
        next(
            k
            for k, other in enumerate(heights)
            if len(other) == len(y) and np.corrcoef(other, y)[0, 1] > 0.99999
        )
        for y in heights
    ]
    return pd.factorize(np.array(originals))[0] + 1
