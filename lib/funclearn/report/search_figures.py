"""Figures and tables of the search models' fits."""

from collections.abc import Iterable

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from funclearn.report.formatting import format_cell
from funclearn.report.style import COLOURS, GREY, WIDTH
from funclearn.search import BETA_BOUNDS, MODELS, TAU_BOUNDS, Comparison

# Cool colours for the Gaussian process, warm ones for the linear learner.
MODEL_COLOURS = dict(zip(MODELS, [COLOURS[i] for i in (0, 5, 2, 1, 3, 4)], strict=True))
SYMBOLS = {"tau": "τ", "beta": "β"}
BOUNDS = {"tau": TAU_BOUNDS, "beta": BETA_BOUNDS}


def card_labels(options: pd.DataFrame) -> list[str]:
    return [" ".join(f"{value:g}" for value in card) for card in options.to_numpy()]


def leaders(scores: pd.Series) -> str:
    """The name with the highest score, or all of them in a tie."""
    return " and ".join(scores.index[np.isclose(scores, scores.max(), rtol=0, atol=1e-9)])


def signed(r2: float) -> str:
    return format_cell(r2, digits=3)


def comparison_figure(comparison: Comparison) -> Figure:
    """The paper's Figure 3 with every person shown, beside the best-fit counts."""
    summary, people = comparison.summary(), comparison.wide("r2")
    rows, colours = np.arange(len(summary)), model_colours(summary.index)
    figure, (fit, count) = plt.subplots(
        1,
        2,
        layout="constrained",
        figsize=(WIDTH, 1 + 0.36 * len(rows)),
        sharey=True,
        width_ratios=[2.2, 1],
    )
    fit.barh(rows, summary["r2"], 0.72, color=colours, alpha=0.85)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, people.shape)
    dots = {"s": 4, "color": "black", "linewidths": 0, "rasterized": True, "zorder": 2}
    fit.scatter(people, rows + jitter, alpha=min(0.6, 3 / len(people) ** 0.5), **dots)
    fit.errorbar(summary["r2"], rows, xerr=summary["r2_se"], fmt="none", color="black", capsize=4)
    fit.axvline(0, color=GREY, linewidth=0.8)
    fit.set(xlabel="Pseudo-R² (bars: mean ± SE; dots: people)", title="How well each model fits")
    fit.set_yticks(rows, summary.index)
    fit.invert_yaxis()
    bars = count.barh(rows, summary["best"], 0.72, color=colours, alpha=0.85)
    count.bar_label(bars, [f"{round(n, 1):g}" for n in summary["best"]], padding=3)
    count.set(xlabel="People", title="Whom it fits best")
    count.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    count.margins(x=0.18)
    return figure


def model_colours(models: Iterable[str]) -> list[str]:
    return [MODEL_COLOURS.get(model, GREY) for model in models]


def trials_figure(trials: pd.DataFrame, options: pd.DataFrame) -> Figure:
    """One person's beliefs and choice probabilities, by card and trial."""
    final = trials[trials["trial"] == trials["trial"].max()]
    order = final.sort_values("mean", ascending=False)["option"].to_numpy()

    def grid(column: str) -> pd.DataFrame:
        return trials.pivot(index="option", columns="trial", values=column).loc[order]

    panels = {
        "Expected outcome μ": grid("mean"),
        "Uncertainty σ": grid("sd"),
        "Choice probability": grid("probability").where(grid("available")),
    }
    card, trial = np.nonzero(grid("chosen").to_numpy())
    figure, axes = plt.subplots(1, 3, layout="constrained", figsize=(WIDTH, 5), sharey=True)
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        # The wide prior of the first trial would wash out all that follows.
        top = values.iloc[:, 1:].max(axis=None) if title.endswith("σ") else None
        extend = "max" if top is not None and top < values.max(axis=None) else "neither"
        scale = PowerNorm(0.5, 0, 1) if title.endswith("probability") else PowerNorm(1, vmax=top)
        cells = ax.pcolormesh(values.columns, np.arange(len(values)), values, norm=scale)
        ticks = [0, 0.1, 0.3, 0.6, 1] if scale.gamma < 1 else None
        figure.colorbar(
            cells, ax=ax, ticks=ticks, location="bottom", extend=extend, pad=0.02, aspect=16
        )
        ax.scatter(values.columns[trial], card, s=12, color="white", edgecolor="black", lw=0.6)
        ax.set(title=title, xlabel="Trial")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    label_cards(axes[0], options.iloc[order])
    return figure


def label_cards(ax: Axes, cards: pd.DataFrame) -> None:
    """Name a heat map's rows, from the top down."""
    ax.set_yticks(np.arange(len(cards)), card_labels(cards), fontsize=7)
    ax.set(ylabel="Card (its three features)", ylim=(len(cards) - 0.5, -0.5))


def parameters_figure(fits: pd.DataFrame) -> Figure:
    """The spread of one UCB model's τ and β over people, with the fits on a bound set apart."""
    figure, axes = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 2.5), sharey=True)
    for ax, (name, symbol) in zip(axes, SYMBOLS.items(), strict=True):
        values, stuck = fits[name], fits[f"{name}_on_bound"]
        low, high = BOUNDS[name]
        edges = np.geomspace(low * 0.999, high * 1.001, 31).tolist()
        groups, labels = [values[~stuck], values[stuck]], ["inside the bounds", "on a bound"]
        ax.hist(groups, edges, stacked=True, color=COLOURS[:2], label=labels)
        ax.axvline(values.median(), color="black", linewidth=1, label="median")
        ax.axvline(values.mean(), color="black", linewidth=1, linestyle=":", label="mean")
        ax.set(xscale="log", xlabel=symbol)
    axes[0].set_ylabel("People")
    axes[0].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def summary_table(summary: pd.DataFrame) -> pd.DataFrame:
    """`Comparison.summary()` under readable headers."""
    return pd.DataFrame(
        {
            "Model": summary.index,
            "Pseudo-R²": summary["r2"],
            "SE": summary["r2_se"],
            "Best for": summary["best"].round(1).map("{:g}".format),
            "Median τ": summary["tau_median"],
            "Median β": summary["beta_median"],
            "Protected exceedance": summary["pxp"],
        }
    )


def tests_table(tests: pd.DataFrame) -> pd.DataFrame:
    """The paired tests under readable headers."""
    return pd.DataFrame(
        {
            "Difference": tests["first"] + " − " + tests["second"],
            "Functions": tests["subset"],
            "n": tests["n"],
            "t": tests["t"],
            "p": [f"{p:.3f}" if p >= 0.001 else "< 0.001" for p in tests["p"]],
            "d": tests["d"],
            "Bayes factor": [_bayes_factor(log_bf) for log_bf in tests["log_bf"]],
        }
    )


def _bayes_factor(log_bf: float) -> str:
    return "> 1,000" if log_bf > np.log(999.5) else f"{np.exp(log_bf):.3g}"
