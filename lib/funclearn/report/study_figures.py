"""The monster cards, as people see them."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, FancyBboxPatch

from funclearn.report.style import COLOURS, GREY, WIDTH
from funclearn.study import design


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
