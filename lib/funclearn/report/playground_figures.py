"""The playground's picture of an agent. It is redrawn at every move of a slider, so it is light."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from funclearn.report.style import COLOURS, WIDTH


def agent_figure(state: pd.DataFrame, outcome_range: tuple[float, float]) -> Figure:
    """What the agent believes of each card, above how likely it is to choose that card next.

    `state` has a row per card: outcome, trial (0 if hidden), mean, sd and probability.
    """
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
