"""Figures of model and parameter recovery, the multiverse and the predictive check."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from funclearn.report.search_figures import BOUNDS, MODEL_COLOURS, SYMBOLS, label_cards
from funclearn.report.style import COLOURS, GREY, WIDTH


def _short(model: str) -> str:
    return model.replace("uncertainty", "unc.").replace("linear", "lin.")


def matrices_figure(
    confusion: Mapping[int, pd.DataFrame], inversion: Mapping[int, pd.DataFrame]
) -> Figure:
    """The two matrices for each horizon, in per cent."""
    figure, axes = plt.subplots(
        2, len(confusion), layout="constrained", figsize=(min(WIDTH, 1.6 + 2.2 * len(confusion)), 5.4),
        sharex=True, sharey=True, squeeze=False,
    )  # fmt: skip
    for row, (kind, matrices) in enumerate(
        {"Confusion": confusion, "Inversion": inversion}.items()
    ):
        for ax, (horizon, matrix) in zip(axes[row], matrices.items(), strict=True):
            percent = 100 * matrix.rename(index=_short, columns=_short)
            sns.heatmap(
                percent, ax=ax, vmin=0, vmax=100, cmap="Blues", cbar=False,
                annot=True, fmt=".0f", annot_kws={"size": 8}, xticklabels=True, yticklabels=True,
            )  # fmt: skip
            ax.set(title=f"{kind}, {horizon} cards", xlabel="", ylabel="")
            ax.tick_params(length=0)
    figure.supxlabel("Best-fitting model", fontsize=10)
    figure.supylabel("True model", fontsize=10)
    return figure


def parameters_figure(own_fits: pd.DataFrame) -> Figure:
    """Fitted against true τ and β by horizon, for agents fitted with their own model."""
    by_horizon = own_fits.groupby("horizon")
    figure, axes = plt.subplots(
        2,
        len(by_horizon),
        layout="constrained",
        figsize=(WIDTH, 4.8),
        sharex="row",
        sharey="row",
        squeeze=False,
    )
    for row, (name, symbol) in enumerate(SYMBOLS.items()):
        for ax, (horizon, fits) in zip(axes[row], by_horizon, strict=True):
            true, fitted, stuck = fits[f"true_{name}"], fits[name], fits[f"{name}_on_bound"]
            ax.scatter(
                true[~stuck], fitted[~stuck], s=6, alpha=0.5, lw=0, label="inside the bounds"
            )
            ax.scatter(true[stuck], fitted[stuck], s=12, marker="x", lw=0.6, label="on a bound")
            ends = [true.min(), true.max()]
            ax.plot(ends, ends, color="black", linewidth=0.8, label="perfect recovery")
            ax.set(xscale="log", yscale="log", xlabel=f"True {symbol}")
            ax.set_ylim(BOUNDS[name][0] / 2, BOUNDS[name][1] * 2)
            ax.set_title(f"{horizon} cards" if row == 0 else "")
        axes[row, 0].set_ylabel(f"Fitted {symbol}")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def multiverse_figure(multiverse: pd.DataFrame) -> Figure:
    """Each analysis's winner and its lead over the runner-up. The first analysis is outlined."""
    rows, columns = ["scaling", "noise"], ["choice_set", "hyperparameters"]
    down = multiverse[rows].drop_duplicates().apply(tuple, axis=1).tolist()
    across = multiverse[columns].drop_duplicates().apply(tuple, axis=1).tolist()
    measures = {"r2": ("Highest mean pseudo-R²", ".3f"), "best": ("Best for most people", ".0f")}
    figure, axes = plt.subplots(
        1, 2, layout="constrained", figsize=(WIDTH, 1.2 + 0.4 * len(down)), sharey=True
    )
    for ax, (measure, (title, digits)) in zip(axes, measures.items(), strict=True):
        for number, (key, models) in enumerate(multiverse.groupby(rows + columns, sort=False)):
            scores = models.set_index("model")[measure].nlargest(2)
            lead, y, x = scores.iloc[0] - scores.iloc[1], down.index(key[:2]), across.index(key[2:])
            winner = scores.index[0] if lead > 1e-9 else "tie"
            fill = to_rgba(MODEL_COLOURS.get(winner, GREY), 0.55)
            edge = "black" if number == 0 else "none"
            ax.add_patch(Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, fc=fill, ec=edge, lw=1.5))
            text = f"{_short(winner)}\n+{lead:{digits}}"
            ax.text(x, y, text, ha="center", va="center", fontsize=7.5)
        ax.set(xlim=(-0.5, len(across) - 0.5), ylim=(len(down) - 0.5, -0.5))
        ax.set_xticks(range(len(across)), ["\n".join(key) for key in across], fontsize=8)
        ax.set_yticks(range(len(down)), [f"{a}, noise {b}" for a, b in down], fontsize=8)
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.spines[:].set_visible(False)
        ax.set_title(title)
    return figure


def cards_figure(
    study: pd.DataFrame, replayed: pd.DataFrame, options: pd.DataFrame, outcomes: pd.Series
) -> Figure:
    """The share of choices that went to each card on each trial, under one function."""
    cards = options.iloc[np.argsort(-outcomes.to_numpy(), kind="stable")]
    features, order = list(options.columns), pd.MultiIndex.from_frame(cards)

    def shares(choices: pd.DataFrame) -> pd.DataFrame:
        counts = choices.groupby([*features, "trial"]).size().unstack(fill_value=0)
        return counts.reindex(order, fill_value=0) / counts.sum()

    panels = {"The study": shares(study), "Fitted agents, simulated": shares(replayed)}
    top = max(values.max(axis=None) for values in panels.values())
    figure, axes = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 3.9), sharey=True)
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        cells = ax.pcolormesh(values.columns, np.arange(len(cards)), values, vmin=0, vmax=top)
        ax.set(title=title, xlabel="Trial")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.colorbar(cells, ax=axes, label="Share of that trial's choices", pad=0.02)
    label_cards(axes[0], cards)
    axes[0].set_ylabel("Card, from lowest to highest outcome")
    return figure


def habits_figure(study: pd.DataFrame, low: pd.DataFrame, high: pd.DataFrame) -> Figure:
    """The study's mean of each statistic by trial, over the fitted agents' predictive band."""
    figure, axes = plt.subplots(
        1, study.shape[1], layout="constrained", figsize=(WIDTH, 2.6), squeeze=False
    )
    for ax, name in zip(axes[0], study.columns, strict=True):
        band = {"color": COLOURS[0], "alpha": 0.3, "lw": 1, "label": "simulated agents, 95% band"}
        ax.fill_between(low.index, low[name], high[name], **band)
        ax.plot(study[name], ".-", color="black", linewidth=1, label="the study")
        ax.set(title=name, xlabel="Trial")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
