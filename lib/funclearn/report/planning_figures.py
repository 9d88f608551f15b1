"""Figures, tables and phrases for the design analysis."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from funclearn.planning import smallest_sufficient
from funclearn.planning.model_power import ALL_RIVALS
from funclearn.report.style import COLOURS, GREY, WIDTH

OUTCOME_COLOURS = {"strong": COLOURS[0], "weak": GREY, "misleading": COLOURS[1]}
TRUTH_TITLES = {"effect": "The effect is real", "no effect": "There is no effect"}
MARKERS = "os^Dv<>"


def percent(row: pd.Series) -> str:
    """A rate with its Monte Carlo error."""
    return f"{100 * row.rate:.0f} ± {max(100 * row.error, 1):.0f}%"


def people_phrase(rates: pd.DataFrame, target: float) -> str:
    """The smallest of the sizes tried that reaches `target`, or the largest if none does."""
    enough = smallest_sufficient(rates, target)
    if enough is None:
        largest = rates.loc[rates.people.idxmax()]
        return f"more than {largest.people:,} people (that many give {percent(largest)})"
    return f"{enough.people:,} people ({percent(enough)})"


def rates_table(rates: pd.DataFrame, rows: list[str], columns: str) -> pd.DataFrame:
    """Rates with their errors, with a column for each value of `columns`."""
    text = rates.assign(text=rates.apply(percent, axis=1))
    wide = text.pivot_table("text", rows, columns, aggfunc="first", sort=False).reset_index()
    return wide.rename(columns=lambda name: str(name)[0].upper() + str(name)[1:])


def evidence_figure(rates: pd.DataFrame, target: float) -> Figure:
    """Strong, weak and misleading evidence against the sample size, by truth and prior."""
    priors = list(rates.prior.unique())
    figure, axes = plt.subplots(
        2,
        len(priors),
        layout="constrained",
        figsize=(WIDTH, 4.8),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for row, (truth, title) in zip(axes, TRUTH_TITLES.items(), strict=True):
        for ax, prior in zip(row, priors, strict=True):
            cell = rates[(rates.truth == truth) & (rates.prior == prior)]
            for marker, (outcome, colour) in zip(MARKERS, OUTCOME_COLOURS.items(), strict=False):
                _curve(ax, cell[cell.outcome == outcome], outcome.capitalize(), colour, marker)
            ax.set_title(f"{title}\n({prior} prior)")
            ax.tick_params(axis="x", rotation=45)
    _finish(figure, target, "People, active and passive together", "Evidence")
    return figure


def comparison_figure(panels: Mapping[str, pd.DataFrame], target: float) -> Figure:
    """How often GP-UCB wins against the sample size, with a line for each number of cards."""
    rows = -(-len(panels) // 3)
    size = (WIDTH, 0.9 + 1.9 * rows)
    figure, axes = plt.subplots(
        rows, 3, layout="constrained", figsize=size, sharex=True, sharey=True, squeeze=False
    )
    for ax, (title, rates) in zip(axes.flat, panels.items(), strict=False):
        for i, (cards, line) in enumerate(rates[rates.outcome == "wins"].groupby("cards")):
            _curve(ax, line, str(cards), COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)])
        ax.set_title(title, weight="bold" if title.endswith(ALL_RIVALS) else "normal")
    _finish(figure, target, "Active learners", "Cards each")
    return figure


def _curve(ax: Axes, rates: pd.DataFrame, label: str, colour: str, marker: str) -> None:
    low, high = ((rates.rate + k * rates.error).clip(0, 1) for k in (-2, 2))
    ax.fill_between(rates.people, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.plot(rates.people, rates.rate, color=colour, marker=marker, markersize=4, label=label)
    ax.set_xscale("log")
    ax.set_xticks(rates.people, [f"{n:,}" for n in rates.people])
    ax.minorticks_off()


def _finish(figure: Figure, target: float, xlabel: str, legend: str) -> None:
    for ax in figure.axes:
        ax.axhline(target, color=GREY, linestyle=":", linewidth=0.8)
        ax.set_ylim(-0.04, 1.04)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel(xlabel, fontsize="medium")
    figure.supylabel("Share of studies", fontsize="medium")
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, title=legend, loc="outside right center")
