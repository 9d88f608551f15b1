"""Figures of the confidence model's judgements."""

from collections.abc import Hashable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from funclearn.confidence import Judgement
from funclearn.numerals import number
from funclearn.report.style import COLOURS, GREY, WIDTH, plain


def judgement_figure(cues: ArrayLike, criteria: ArrayLike, judgement: Judgement) -> Figure:
    """The pairs with the chosen curve, beside the confidence that each curve would give."""
    figure, (left, right) = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 3))
    _draw_judgement(left, np.asarray(cues), np.asarray(criteria), judgement, None)
    left.set(xlabel="Cue", ylabel="Criterion", title=_verdict(judgement).capitalize())
    table = judgement.table()
    for at, row in enumerate(table.itertuples()):
        note, ink = f"fit {number(row.fit, 3)}", "black"
        if row.curve in judgement.passed:
            colour = COLOURS[5] if row.curve == judgement.curve else "0.85"
            right.barh(at, row.confidence, color=colour)
        else:
            note, ink = f"dropped: {note}", GREY
            if -np.inf < row.inlier_fit < row.fit:
                note += f", inliers' R² {number(row.inlier_fit, 3)}"
        right.text(0.15, at, note, va="center", size=8, color=ink)
    right.set_yticks(
        table.index, [plain(f"{row.curve}. {row.shape}") for row in table.itertuples()]
    )
    right.set(xlim=(0, 10), ylim=(max(len(table), 1) - 0.4, -0.6), xlabel="Confidence")
    return figure


def trials_figure(
    pairs: pd.DataFrame,
    judgements: Mapping[Hashable, Judgement],
    predictions: pd.DataFrame | None = None,
    bounds: tuple[float, float] | None = None,
) -> Figure:
    """A panel for each judgement, with the printed `predictions` (model, human) if given.

    `bounds` are the ends of a scale that cues and criteria share.
    """
    across = min(len(judgements), 4)
    down = -(-len(judgements) // across)
    height, shared = max(1.85 * down + 0.6, 3), bounds is not None
    figure, axes = plt.subplots(
        down,
        across,
        layout="constrained",
        figsize=(WIDTH, height),
        squeeze=False,
        sharex=shared,
        sharey=shared,
    )
    for ax, (trial, judgement) in zip(axes.flat, judgements.items(), strict=False):
        rows = pairs[pairs["trial"] == trial]
        _draw_judgement(ax, rows["cue"].to_numpy(), rows["criterion"].to_numpy(), judgement, bounds)
        ax.set_title(f"Trial {trial_label(trial)}\n{_verdict(judgement)}", size=8)
        if predictions is not None:
            asked = predictions[predictions["trial"] == trial]
            ring = {"mfc": "none", "mew": 1, "c": COLOURS[0], "ms": 7}
            ax.plot("cue", "model", "o", data=asked, **ring, label="The paper's model")
            ax.plot("cue", "human", "x", data=asked, mew=1.5, c=COLOURS[1], label="People's mean")
    for ax in axes.flat[len(judgements) :]:
        ax.remove()
    figure.supxlabel("Cue", size=10)
    figure.supylabel("Criterion", size=10)
    legend = {str(line.get_label()): line for ax in figure.axes for line in ax.lines}
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=5)
    return figure


def _draw_judgement(
    ax: Axes, x: np.ndarray, y: np.ndarray, judgement: Judgement, bounds: tuple[float, float] | None
) -> None:
    ax.plot(x, y, "o", color="black", ms=3.5, zorder=3, label="Pairs")
    if bounds:
        ax.set_ylim(bounds[0] - 1.5, bounds[1] + 1.5)
    else:
        ax.margins(y=0.25)
        ax.set_ylim(ax.get_ylim())  # the pairs set the view, however far the curve strays
    if judgement.curve is None:
        return
    fit, margin = judgement.fits[judgement.curve], 0.15 * np.ptp(x)
    low, high = bounds or (x.min() - margin, x.max() + margin)
    grid = np.linspace(low, high, 200)
    grid = grid[fit.defined(grid)]
    ax.plot(grid, fit.predict(grid, bounds), color=COLOURS[0], label="Our curve")
    if (dropped := fit.weights == 0).any():
        hollow: dict[str, Any] = {
            "mfc": "white",
            "mec": "black",
            "mew": 0.8,
            "ms": 3.5,
            "zorder": 4,
        }
        ax.plot(x[dropped], y[dropped], "o", **hollow, label="Given no weight")


def _verdict(judgement: Judgement) -> str:
    if judgement.curve is None:
        return "no relation"
    return f"curve {judgement.curve}, confidence {judgement.confidence:.1f}"


def trial_label(label: Hashable) -> str:
    """A trial's name, short enough for a figure and safe from being typeset."""
    text = " ".join(str(label).split())
    return plain(text if len(text) <= 16 else f"{text[:15]}…")
