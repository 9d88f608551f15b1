"""How far models, and other people, are from the curves that people drew."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from funclearn.confidence import Judgement
from funclearn.datasets.function_estimation import GRID, SCREEN, Drawings

FEWEST_PEOPLE = 10  # behind any mean curve


def best_curve(judgement: Judgement) -> np.ndarray:
    """The model's best curve on GRID, whether or not it passed; NaN where it has no value."""
    heights = np.full(len(GRID), np.nan)
    if judgement.best_curve is not None:
        fit = judgement.fits[judgement.best_curve]
        defined = fit.defined(GRID)
        heights[defined] = fit.predict(GRID[defined])
    return heights


def others_mean(heights: np.ndarray) -> np.ndarray:
    """For each person (the first axis), the mean of everyone else who drew at that position."""
    drew = ~np.isnan(heights)
    others = drew.sum(axis=0) - drew
    total = np.nansum(heights, axis=0) - np.nan_to_num(heights)
    return np.where(others >= FEWEST_PEOPLE, total / np.maximum(others, 1), np.nan)


def distances(drawings: Drawings, predictions: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """A row per position drawn: person, plot, region and |drawn − predicted| for each prediction.

    Predictions are plot × GRID or person × plot × GRID, and are clipped to the screen, as the
    drawings were. One that has no value at a position is NaN there.
    """
    drawn = person, plot, position = np.nonzero(~np.isnan(drawings.heights))
    region = np.where(drawings.inside[plot, position], "inside", "outside")
    gaps = {
        name: np.abs(drawings.heights - np.clip(np.asarray(heights), *SCREEN))[drawn]
        for name, heights in predictions.items()
    }
    return pd.DataFrame({"person": person, "plot": plot, "region": region, **gaps})


def over_people(table: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    """The mean of people's own means with its 95% t interval, for each group and column."""
    own = table.groupby([*by, "person"])[columns].mean().rename_axis(columns="model").stack()
    summary = own.groupby([*by, "model"], sort=False).agg(["mean", "sem", "count"])
    margin = summary.pop("sem") * stats.t.ppf(0.975, summary["count"] - 1)
    summary = summary.assign(low=summary["mean"] - margin, high=summary["mean"] + margin)
    return summary.rename(columns={"count": "people"}).reset_index()


def rank_correlation(
    first: ArrayLike, second: ArrayLike, seed: int, resamples: int = 9999
) -> dict[str, float]:
    """Spearman's ρ, its 95% bootstrap interval and its two-sided permutation p."""
    x, y = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    rng = np.random.default_rng(seed)
    rho = float(_spearman(x, y))
    picks = rng.integers(len(x), size=(resamples, len(x)))
    # A resample in which one variable is constant has no correlation, and is left out.
    low, high = np.nanpercentile(_spearman(x[picks], y[picks]), [2.5, 97.5])
    shuffled = _spearman(x, rng.permuted(np.tile(y, (resamples, 1)), axis=1))
    p = (1 + (np.abs(shuffled) >= abs(rho) - 1e-12).sum()) / (1 + resamples)
    return {"rho": rho, "low": low, "high": high, "p": p}


def _spearman(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    u, v = (stats.rankdata(each, axis=-1) - (each.shape[-1] + 1) / 2 for each in (x, y))
    with np.errstate(invalid="ignore"):
        return (u * v).sum(axis=-1) / np.sqrt((u**2).sum(axis=-1) * (v**2).sum(axis=-1))
