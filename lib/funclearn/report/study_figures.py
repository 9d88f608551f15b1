"""Figures of the monster task and of a study's raw performance."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, FancyBboxPatch

from funclearn.report.style import COLOURS, GREY, WIDTH
from funclearn.study import design

LEARNING_COLOURS = {"active": COLOURS[0], "passive": COLOURS[1], "none": GREY}


def cards_figure(revealed: dict[design.Card, float]) -> Figure:
    """The 27 learning cards, with the outcome showing on those in `revealed`."""
    figure, axes = plt.subplots(layout="constrained", figsize=(WIDTH, 3.5))
    axes.set(xlim=(0, 9), ylim=(0, 4.2), aspect="equal")
    axes.set_axis_off()
    for number, card in enumerate(design.LEARNING_CARDS):
        row, column = divmod(number, 9)
        _draw_card(axes, column, 1.4 * (2 - row), number, card, revealed.get(card))
    return figure


def _draw_card(
    axes: Axes, x: float, y: float, number: int, card: design.Card, outcome: float | None
) -> None:
    face, edge = ("white", "0.75") if outcome is None else ("#FFF4DC", COLOURS[3])
    style = "round,pad=0.04,rounding_size=0.08"
    axes.add_patch(FancyBboxPatch((x + 0.09, y + 0.09), 0.82, 1.22, style, fc=face, ec=edge))
    body = COLOURS[(0, 2, 4, 5)[number % 4]]
    axes.add_patch(Ellipse((x + 0.35, y + 0.98), 0.44, 0.4 + 0.04 * (number % 5), color=body))
    for offset in [(0.0,), (-0.085, 0.085), (-0.085, 0.085)][number % 3]:
        axes.add_patch(Circle((x + 0.35 + offset, y + 1.03), 0.07, color="white", lw=0))
        axes.add_patch(Circle((x + 0.35 + offset, y + 1.02), 0.03, color="black", lw=0))
    axes.plot(
        x + np.array([0.27, 0.32, 0.38, 0.43]), y + np.array([0.9, 0.87, 0.87, 0.9]), "w", lw=1
    )
    label, colour = ("?", GREY) if outcome is None else (f"{outcome:g}", "black")
    axes.text(x + 0.9, y + 1.28, label, ha="right", va="top", weight="bold", color=colour)
    for line, (name, value) in enumerate(zip(design.FEATURE_NAMES, card, strict=True)):
        axes.text(x + 0.13, y + 0.52 - 0.19 * line, name, size=7)
        axes.text(x + 0.87, y + 0.52 - 0.19 * line, str(value), size=7, ha="right", weight="bold")


def functions_figure() -> Figure:
    """Each function along each feature, with the other two held at their middle value."""
    figure, panels = plt.subplots(1, 3, layout="constrained", figsize=(WIDTH, 2.5), sharey=True)
    values = np.linspace(*design.FEATURE_RANGE, 41)
    for feature, axes in enumerate(panels):
        cards = np.full((len(values), 3), values.mean())
        cards[:, feature] = values
        axes.axvspan(
            np.min(design.LEARNING_CARDS), np.max(design.LEARNING_CARDS), color="0.92", lw=0
        )
        for (name, function), colour, line in zip(
            design.FUNCTIONS.items(), COLOURS[2:], ["-", "--"], strict=False
        ):
            axes.plot(values, function(cards), line, color=colour, lw=2, label=name)
        axes.set(xlabel=f"x{'₁₂₃'[feature]}", ylim=design.OUTCOME_RANGE, xticks=values[::10])
    panels[0].set_ylabel("Fruits picked")
    panels[1].set_title("Shaded: the range seen in learning")
    panels[2].legend(loc="lower right")
    return figure


def errors_figure(errors: pd.DataFrame) -> Figure:
    """Mean absolute error by horizon, with the standard error over people."""
    keys = ["participant", "learning_type", "horizon", "trial_type"]
    people = errors.groupby(keys, as_index=False)["abs_error"].mean()
    kinds = [kind for kind in design.TRIAL_TYPES if kind in set(people["trial_type"])]
    figure, panels = plt.subplots(
        1,
        len(kinds),
        layout="constrained",
        figsize=(WIDTH, 2.8),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for kind, axes in zip(kinds, panels[0], strict=True):
        for (name, colour), marker in zip(LEARNING_COLOURS.items(), "os^", strict=True):
            rows = people[(people["trial_type"] == kind) & (people["learning_type"] == name)]
            means = rows.groupby("horizon")["abs_error"].agg(["mean", "sem"])
            if len(means):
                label = "no cards" if name == "none" else name
                axes.errorbar(
                    means.index,
                    means["mean"],
                    means["sem"],
                    color=colour,
                    marker=marker,
                    ms=4,
                    label=label,
                )
        axes.set(title=kind.capitalize(), xlabel="Cards seen")
    panels[0, 0].set(ylabel="Mean absolute error", ylim=(0, None))
    panels[0, -1].legend()
    return figure


def bonus_figure(bonuses: pd.DataFrame) -> Figure:
    figure, axes = plt.subplots(layout="constrained", figsize=(WIDTH, 2.4))
    # Bonuses come in steps of two cents, so the bins' edges lie between the steps.
    edges = np.arange(-0.01, bonuses["bonus"].max() + 0.05, 0.04)
    sns.histplot(x=bonuses["bonus"], bins=list(edges), color=COLOURS[0], edgecolor="white", ax=axes)
    axes.set(xlabel="Bonus (dollars)", ylabel="Participants")
    axes.locator_params("y", integer=True)
    return figure
