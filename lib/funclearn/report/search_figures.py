"""Figures of a comparison of search models, for any task and any models."""

from collections.abc import Collection, Hashable, Iterable
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from funclearn.errors import InputError, Unsupported
from funclearn.report.page import COLOURS, GREY, WIDTH, plain
from funclearn.search import MODELS, Comparison
from funclearn.search.models import RANDOM, WEIGHT
from funclearn.search.simulate import PEOPLE, as_list

__all__ = ["comparison_figure", "parameters_figure", "replay_figure", "trials_figure"]

# Cool colours for the Gaussian process, warm ones for the linear learner.
MODEL_COLOURS = dict(zip(MODELS, [COLOURS[i] for i in (0, 5, 2, 1, 3, 4)], strict=True))
MORE_COLOURS = ["#332288", "#999933", "#882255", "#44AA99", "#661100"]  # Paul Tol's
SYMBOLS = {"tau": "τ", "beta": "β", "length_scale": "λ"}
MOST_LABELS = 32


def _model_colours(models: Iterable[str]) -> list[str]:
    """The paper's models keep their colours, and any other takes one that is free."""
    names, known = list(models), MODEL_COLOURS | {RANDOM: GREY, PEOPLE: "black"}
    taken = {known.get(name) for name in names}
    free = cycle(colour for colour in COLOURS[:6] + MORE_COLOURS if colour not in taken)
    return [known.get(name) or next(free) for name in names]


def comparison_figure(comparison: Comparison) -> Figure:
    """Draw each model's pseudo-R² with its spread over people, and its best-fit count.

    Parameters
    ----------
    comparison : Comparison
        From `fl.compare_search_models`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    summaries, scores = comparison.summary(), comparison.wide("r2")
    levels = scores.index.unique(comparison.condition) if comparison.condition else [None]
    size = (WIDTH, len(levels) + 0.36 * len(summaries))
    figure = plt.figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(levels), 2, squeeze=False, sharex="col", width_ratios=[2.2, 1])
    for (fit, count), level in zip(grid, levels, strict=True):
        summary = summaries if level is None else summaries.loc[level]
        people = scores if level is None else scores.xs(level, level=comparison.condition)
        rows, colours = np.arange(len(summary)), _model_colours(summary.index)
        fit.barh(rows, summary["r2"], 0.72, color=colours, alpha=0.85)
        # Random choice, in the last row, scores 0 by definition.
        spread = people.quantile([0.05, 0.95]).to_numpy()
        fit.hlines(rows[:-1], *spread, color=GREY, linewidth=0.8)
        means = summary[:-1]
        fit.errorbar(means["r2"], rows[:-1], xerr=means["r2_se"], fmt="none", c="k", capsize=4)
        fit.axvline(0, color=GREY, linewidth=0.8)
        fit.set_yticks(rows, map(plain, summary.index))
        fit.set_title("How well each model fits" + ("" if level is None else f": {plain(level)}"))
        fit.invert_yaxis()
        bars = count.barh(rows, summary["best"], 0.72, color=colours, alpha=0.85)
        count.bar_label(bars, [f"{round(n, 1):g}" for n in summary["best"]], padding=3)
        count.set(title="Whom it fits best", yticks=[], ylim=fit.get_ylim(), xmargin=0.18)
        count.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    score = "Pseudo-R²" if comparison.folds is None else "Held-out R²"
    fit.set_xlabel(f"{score} (bars: mean ± SE; grey lines: the middle 90% of people)")
    count.set_xlabel("People")
    return figure


def parameters_figure(comparison: Comparison, model: str) -> Figure:
    """Draw a histogram of each of a model's parameters, with the fits on a bound set apart.

    Parameters
    ----------
    comparison : Comparison
        From `fl.compare_search_models`.
    model : str
        One of its models.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    fits = comparison.fits[comparison.fits["model"] == model]
    names = [name for name in fits if f"{name}_on_bound" in fits and fits[name].notna().any()]
    if not names:
        raise InputError(f"This comparison has no fitted parameters for {model!r}")
    parts = list(fits.groupby(comparison.condition or "model", sort=False))
    figure = plt.figure(figsize=(WIDTH, 0.5 + 2 * len(parts)), layout="constrained")
    grid = figure.subplots(len(parts), len(names), squeeze=False, sharex="col", sharey=True)
    for axes, (level, part) in zip(grid, parts, strict=True):
        for ax, name in zip(axes, names, strict=True):
            # A signed weight's bound is so far out that fits on it are drawn in the end bins.
            free = fits[name][~fits[f"{name}_on_bound"]]
            shown = free if name.startswith(WEIGHT) and free.nunique() > 1 else fits[name]
            low, high = shown.min(), shown.max()
            wide = low > 0 and high > 20 * low
            edges = np.histogram_bin_edges(np.log(shown) if wide else shown, 25)
            edges = np.geomspace(low, high, len(edges)) if wide else edges
            values, stuck = part[name].clip(low, high), part[f"{name}_on_bound"]
            groups, labels = [values[~stuck], values[stuck]], ["inside the bounds", "on a bound"]
            ax.hist(groups, edges, stacked=True, color=COLOURS[:2], label=labels)
            ax.axvline(values.median(), color="black", linewidth=1, label="median")
            ax.set(xscale="log" if wide else "linear", xlabel=plain(SYMBOLS.get(name, name)))
        axes[0].set_ylabel(f"People: {plain(level)}" if comparison.condition else "People")
        axes[0].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def trials_figure(
    comparison: Comparison,
    participant: Hashable,
    model: str,
    condition: Hashable = None,
    rounds: Collection[Hashable] | None = None,
) -> Figure:
    """Draw one person's beliefs and choice probabilities, by option and choice.

    Parameters
    ----------
    comparison : Comparison
        From `fl.compare_search_models`.
    participant : hashable
        The person's id.
    model : str
        One of its models.
    condition : hashable, optional
        Which of the person's conditions to show, if the comparison has them.
    rounds : collection, optional
        Which rounds to show, end to end. By default, all.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    trials = comparison.trial_by_trial(participant, model, condition)
    trials = trials if rounds is None else trials[trials["round"].isin(as_list(rounds))]
    if trials.empty:
        raise Unsupported(f"Participant {participant} chose nothing in the rounds {rounds!r}")
    options = comparison.task.options
    # The last beliefs give an order that means something only within their own round.
    final = trials["mean"].to_numpy()[-len(options) :] * (trials["round"].nunique() == 1)
    order = np.argsort(-final, kind="stable")

    def grid(column: str) -> np.ndarray:
        return trials[column].to_numpy().reshape(-1, len(options)).T[order]

    panels = {"Expected outcome μ": grid("mean"), "Uncertainty σ": grid("sd")}
    panels = {title: values for title, values in panels.items() if np.isfinite(values).any()}
    panels["Choice probability"] = np.where(grid("available"), grid("probability"), np.nan)
    row, played = grid("chosen").argmax(axis=0), grid("round")[0]
    starts = np.flatnonzero(played[1:] != played[:-1]) + 1
    labelled = np.arange(0, len(order), -(-len(order) // MOST_LABELS))
    names = [" ".join(f"{value:g}" for value in option) for option in options[order[labelled]]]
    shape = (len(panels), 1) if len(starts) else (1, len(panels))
    figure = plt.figure(figsize=(WIDTH, 2 + 3 * shape[0]), layout="constrained")
    figure.suptitle(f"Participant {plain(participant)}")  # by which the site knows to withhold it
    axes = figure.subplots(*shape, squeeze=False, sharex=True, sharey=True).ravel()
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        # The wide prior of the first trial would wash out all that follows.
        top = values[:, min(1, len(played) - 1) :].max() if title.endswith("σ") else None
        extend = "max" if top is not None and top < values.max() else "neither"
        scale = PowerNorm(0.5, 0, 1) if title.endswith("probability") else PowerNorm(1, vmax=top)
        cells = ax.pcolormesh(np.arange(len(played)) + 1, range(len(order)), values, norm=scale)
        ticks = [0, 0.1, 0.3, 0.6, 1] if scale.gamma < 1 else None
        side = "right" if len(starts) else "bottom"
        figure.colorbar(cells, ax=ax, ticks=ticks, location=side, extend=extend, pad=0.02)
        ax.scatter(np.arange(len(played)) + 1, row, s=12, color="white", edgecolor="black", lw=0.6)
        ax.vlines(starts + 0.5, -0.5, len(order) - 0.5, color="white")
        ax.set(title=title, xlabel="Choice (white lines part rounds)" if len(starts) else "Choice")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.set_yticks(labelled, names, fontsize=7)
        ax.set(ylabel="Option (its features)", ylim=(len(order) - 0.5, -0.5))
        ax.label_outer()
    return figure


def replay_figure(replayed: pd.DataFrame, by: str | None = None) -> Figure:
    """Draw models' learning curves and step sizes over people's.

    Parameters
    ----------
    replayed : pandas.DataFrame
        From `search.replay_models`.
    by : str, optional
        A column whose levels get a row each.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    if by and by not in replayed:
        raise InputError(f"`by` must be one of the columns {list(replayed)}, not {by!r}")
    players = list(replayed["player"].unique())
    colours = dict(zip(players, _model_colours(players), strict=True))
    parts = list(replayed.groupby(by, sort=False)) if by else [("", replayed)]
    figure = plt.figure(figsize=(WIDTH, 0.5 + 2.5 * len(parts)), layout="constrained")
    grid = figure.subplots(len(parts), 2, squeeze=False, sharex="col", sharey="col")
    for (curve, steps), (level, part) in zip(grid, parts, strict=True):
        for player, own in part.groupby("player", sort=False):
            means = own.groupby(["participant", "trial"], as_index=False)["outcome"].mean()
            style = {"color": colours[player], "linewidth": 2.5 if player == PEOPLE else 1.3}
            sns.lineplot(means, x="trial", y="outcome", errorbar="se", ax=curve, **style)
            shares = own["step"].round().value_counts(normalize=True)
            shares = shares.reindex(np.arange(replayed["step"].fillna(0).max() + 0.5), fill_value=0)
            steps.plot(shares, marker="o", markersize=3, **style)
        curve.set(xlabel="Trial", ylabel="Mean outcome ± SE", title=plain(level))
        steps.set(xlabel="Distance from the last option (grid steps)", ylabel="Share of choices")
        for ax in (curve, steps):
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    handles = [plt.Line2D([], [], color=colours[player]) for player in players]
    names = [plain(p if p == PEOPLE else f"{p} (simulated)") for p in players]
    figure.legend(handles, names, loc="outside upper center", ncols=4)
    return figure
