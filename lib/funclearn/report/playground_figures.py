"""The playground's figures. They are redrawn at every move of a slider, so they stay light."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from funclearn.report.search_figures import MODEL_COLOURS
from funclearn.report.style import COLOURS, GREY, WIDTH
from funclearn.search import Model, Task
from funclearn.search.models import beliefs_of, softmax
from funclearn.search.task import Array


def agent_state(
    model: Model, task: Task, outcomes: Array, chosen: NDArray[np.intp], tau: float, beta: float
) -> pd.DataFrame:
    """A row per card: its outcome, the trial that revealed it, the belief and P(chosen next)."""
    seen, values = task.options[chosen], task.scale(outcomes[chosen])
    beliefs = beliefs_of(model.learner, task, seen, values, len(chosen))
    mean, sd = task.unscale(beliefs.mean[0], beliefs.sd[0])
    trial = np.zeros(len(outcomes), dtype=int)
    trial[chosen] = np.arange(1, len(chosen) + 1)
    chance = softmax(model.terms(task, seen, values, beliefs)[:, 0], trial == 0, tau, beta)
    names = ["".join(f"{x:g}" for x in card) for card in task.options]
    columns = {"outcome": outcomes, "trial": trial, "mean": mean, "sd": sd, "probability": chance}
    return pd.DataFrame(columns, index=names)


def agent_figure(state: pd.DataFrame, outcome_range: tuple[float, float]) -> Figure:
    """What the agent believes of each card, above how likely it is to choose that card next."""
    state = state.sort_values("outcome", kind="stable").assign(place=range(len(state)))
    hidden, seen = state[state["trial"] == 0], state[state["trial"] > 0]
    # Fixed margins: working out a layout would take as long as all the drawing.
    figure = plt.figure(figsize=(WIDTH, 4), layout="none")
    margins = {"left": 0.08, "right": 0.99, "bottom": 0.15, "top": 0.92, "hspace": 0.12}
    top, bottom = figure.subplots(2, height_ratios=[2.4, 1], gridspec_kw=margins)
    belief = {"fmt": "o", "ms": 4, "color": COLOURS[0], "label": "Belief ± 2 SD"}
    top.errorbar(hidden["place"], hidden["mean"], 2 * hidden["sd"], **belief)
    truth = {"marker": "_", "s": 110, "color": "black", "label": "True value"}
    top.scatter(hidden["place"], hidden["outcome"], **truth)
    top.scatter(seen["place"], seen["outcome"], 130, COLOURS[3], label="Revealed, in this order")
    for card in seen.itertuples():
        top.text(card.place, card.outcome, card.trial, ha="center", va="center_baseline", size=7)
    span = (-0.7, len(state) - 0.3)
    top.set(xlim=span, xticks=[], ylim=outcome_range, ylabel="Fruits")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)
    bottom.vlines(hidden["place"], 0, hidden["probability"], lw=11, color=COLOURS[0])
    bottom.set_xticks(state["place"], state.index, size=7)
    bottom.set(xlim=span, ylim=(0, None), ylabel="P(next card)")
    bottom.set_xlabel("Card (its three features), from the fewest fruits to the most")
    return figure


def prior_figure(
    sds: Array, log_bfs: Array, chosen: tuple[float, float], marks: dict[str, float]
) -> Figure:
    """The Bayes factor against the prior's SD. `chosen` is one (SD, log Bayes factor)."""
    figure, ax = plt.subplots(figsize=(WIDTH, 3), layout="none")
    figure.subplots_adjust(left=0.1, right=0.98, bottom=0.16, top=0.9)
    # Logarithms on plain axes, because a Bayes factor can overflow.
    ax.axhspan(-np.log10(3), np.log10(3), color=GREY, alpha=0.15, lw=0, label="Within 1/3 to 3")
    ax.plot(np.log10(sds), log_bfs / np.log(10), lw=2)
    ax.plot(np.log10(chosen[0]), chosen[1] / np.log(10), "o", ms=9, label="Your prior")
    for label, sd in marks.items():
        ax.axvline(np.log10(sd), color=GREY, lw=0.8, ls=":")
        side = "right" if sd == min(marks.values()) else "left"
        ax.text(np.log10(sd), 1.02, label, transform=ax.get_xaxis_transform(), ha=side, size=8)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True))
        axis.set_major_formatter(lambda power, _: bayes_factor_text(power * np.log(10)))
    ax.set_ylim(min(ax.get_ylim()[0], -1.1), max(ax.get_ylim()[1], 1.1))
    ax.set(xlabel="SD of the prior on the effect (fruits)", ylabel="Bayes factor for an effect")
    ax.legend(loc="best")
    return figure


def bayes_factor_text(log_bf: float) -> str:
    power = log_bf / np.log(10)
    if abs(power) < 4.5:
        return f"{float(f'{10**power:.2g}'):g}"
    return "10" + str(round(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def game_figure(r2: pd.Series) -> Figure:
    """Each model's pseudo-R² on one game."""
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 2.3))
    bars = ax.barh(r2.index, r2, color=[MODEL_COLOURS[model] for model in r2.index])
    ax.bar_label(bars, [f"{value:z.2f}".replace("-", "−") for value in r2], padding=3)
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set(xlabel="Pseudo-R² (0 is random choice, 1 is perfect prediction)")
    ax.use_sticky_edges = False
    ax.margins(x=0.1)
    ax.invert_yaxis()
    return figure


def rivals_figure(wins: pd.DataFrame, winner: str) -> Figure:
    """How often `winner` fits best, by who really played. `wins` has the mean and its sem."""
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 2.5))
    colours = [MODEL_COLOURS.get(player, GREY) for player in wins.index]
    ax.barh(wins.index, wins["mean"], xerr=wins["sem"], color=colours)
    ax.set(xlim=(0, 1), xlabel=f"Games that {winner} fits best (± SE)", ylabel="Who really played")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.invert_yaxis()
    return figure
