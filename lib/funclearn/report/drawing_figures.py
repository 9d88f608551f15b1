"""Figures of the curves that people drew. None shows a single person's."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from funclearn.datasets.curve_distances import FEWEST_PEOPLE
from funclearn.datasets.function_estimation import GRID, SCREEN, Drawings
from funclearn.report.style import COLOURS, GREY, WIDTH


def drawings_figure(
    drawings: Drawings, plots: pd.DataFrame, predictions: Mapping[str, np.ndarray]
) -> Figure:
    """A panel for each row of `plots`: people's median and quartiles, and each model's curve."""
    down = -(-len(plots) // 4)
    figure, axes = plt.subplots(
        down, 4, layout="constrained", figsize=(WIDTH, 1.9 * down + 0.5), sharex=True, sharey=True
    )
    for ax, plot in zip(axes.flat, plots.sort_values("point_set").itertuples(), strict=False):
        heights, (x, _) = drawings.heights[:, plot.Index], drawings.points[plot.Index]
        enough = (~np.isnan(heights)).sum(axis=0) >= FEWEST_PEOPLE
        low, median, high = np.nanpercentile(heights[:, enough], [25, 50, 75], axis=0)
        ax.axvspan(x.min(), x.max(), color="#eeeeee", lw=0, label="Range of the points")
        ax.fill_between(GRID[enough], low, high, color=GREY, alpha=0.4, lw=0)
        ax.plot(GRID[enough], median, color="black", lw=1.6, label="People")
        for (name, curves), colour, line in zip(
            predictions.items(), COLOURS, ["-", "--", ":"], strict=False
        ):
            ax.plot(GRID, curves[plot.Index], line, color=colour, lw=1.4, label=name)
        verdict = f"confidence {plot.confidence:.1f}" if plot.related else "no relation"
        ax.set_title(f"Set {plot.point_set}, {plot.n} points\n{verdict}", size=8)
        ax.set(xlim=SCREEN, ylim=SCREEN, xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    figure.legend(*axes.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def distances_figure(summary: pd.DataFrame) -> Figure:
    """Each model's mean distance and interval, by the model's verdict and by region."""
    figure, axes = plt.subplots(
        2, 2, layout="constrained", figsize=(WIDTH, 3.8), sharex=True, sharey=True
    )
    for ax, ((verdict, region), rows) in zip(
        axes.flat, summary.groupby(["verdict", "region"], sort=False), strict=False
    ):
        margin = rows["high"] - rows["mean"]
        ax.barh(rows["model"], rows["mean"], xerr=margin, color=[*COLOURS[:3], GREY])
        ax.set(title=f"{verdict}, {region} the points", ylim=(len(rows) - 0.4, -0.6))
    figure.supxlabel("Mean distance from a person's curve (the screen is 2 high)", size=10)
    return figure


def agreement_figure(sets: pd.DataFrame) -> Figure:
    """People's disagreement on each point set, against the model's confidence and its fit."""
    figure, axes = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 2.9), sharey=True)
    labels = {"confidence": "The model's confidence", "fit": "Fit of its best curve"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        for (n, rows), marker in zip(sets.groupby("n"), "os", strict=False):
            ax.plot(rows[column], rows["relative"], marker, alpha=0.8, label=f"{n} points")
        ax.set_xlabel(label)
    axes[0].set(ylabel="Disagreement, in SDs of the points", ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
