"""Figures too intricate for a cell: a fit, judgements of confidence, and the monster cards.

Every notebook imports this file, so each figure imports what only it needs.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, FancyBboxPatch
from numpy.typing import ArrayLike

from funclearn.errors import InputError
from funclearn.inputs import as_floats
from funclearn.numerals import number
from funclearn.report.page import COLOURS, GREY, WIDTH, plain

if TYPE_CHECKING:
    from funclearn.bayes import Regression
    from funclearn.confidence import Judgement

MAX_LINES = 10

type Card = tuple[int, ...]  # a monster's three features


def plot_fit(fit: "Regression", x: str, by: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a regression's data, and the expected outcome with its 95% interval.

    Parameters
    ----------
    fit : Regression
        From `fl.regress`.
    x : str
        The predictor on the horizontal axis.
    by : str, optional
        A predictor whose values get a colour each. Other predictors are averaged over that colour's
        own trials.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    from funclearn.bayes.expressions import as_factor
    from funclearn.bayes.predict import average_predictions

    design, formula = fit.design, fit.design.formula
    predictors = sorted(formula.columns_of([*formula.fixed, *formula.random]))
    if not {x, by or x} <= set(predictors) or x == by:
        raise InputError(f"`x` and `by` take different predictors of the model: {predictors}.")
    rows = design.rows[predictors].reset_index(drop=True)
    rows = rows.dropna(subset=x)
    parts = list(rows.groupby(as_factor(rows[by]), observed=True)) if by else [(None, rows)]
    if len(parts) > MAX_LINES:
        raise InputError(f"`{by}` has {len(parts)} values; at most {MAX_LINES} can be told apart.")
    levels = as_factor(rows[x]).remove_unused_categories()
    count, kind = len(levels.categories), pd.api.types.infer_dtype(rows[x])
    is_factor = any(
        x in v.expression.columns and v.levels is not None and count <= max(12, len(v.levels))
        for v in design.variables.values()
    )
    discrete = is_factor or count == 2 or kind in ("string", "categorical")
    trials = np.ones(fit.rows) if design.trials is None else design.trials

    ax, rng = ax or plt.subplots(layout="constrained")[1], np.random.default_rng(0)
    for i, (label, part) in enumerate(parts):
        colour, name = f"C{i}", None if by is None else plain(label)
        if discrete:
            grid = pd.Categorical(levels.categories, levels.categories)
            dodge = 0.6 * (i - (len(parts) - 1) / 2) / len(parts)
            at, places = np.arange(len(grid)) + dodge, grid.categories.get_indexer(part[x]) + dodge
            values = pd.Series(grid).astype(rows[x].dtype)
        else:
            places = as_floats(part[x])
            values = at = np.linspace(min(places), max(places), 30)
        averages = average_predictions(fit.draws, pd.DataFrame({x: values}), part.index.to_numpy())
        mean, (low, high) = averages.mean(axis=1), np.quantile(averages, [0.025, 0.975], axis=1)
        y, n = design.y[part.index], trials[part.index]
        if design.trials is None:
            jitter = rng.uniform(-0.12, 0.12, len(y)) / len(parts) * discrete
            faint = np.clip(10 / np.sqrt(len(rows)), 0.05, 0.5)
            ax.scatter(places + jitter, y, 8, color=colour, alpha=faint, lw=0, rasterized=True)
        else:  # single answers show nothing, so they are pooled into shares
            edges = np.quantile(places, np.arange(1, 10) / 10, weights=n, method="inverted_cdf")
            bins = places if discrete or len(set(places)) <= 12 else np.searchsorted(edges, places)
            totals = pd.DataFrame({"x": places * n, "y": y, "n": n}).groupby(bins).sum()
            ax.scatter(totals.x / totals.n, totals.y / totals.n, 60, color=colour, marker="x")
        if discrete:
            ax.vlines(at, low, high, color="black", lw=1.5)
            ax.plot(at, mean, "o", color=colour, mec="black", label=name)
            ax.set_xticks(range(len(grid)), [plain(level) for level in grid])
        else:
            ax.fill_between(at, low, high, color=colour, alpha=0.25, lw=0)
            ax.plot(at, mean, color=colour, label=name)
    outcome = formula.outcome if design.trials is None else f"Probability: {formula.outcome}"
    ax.set(xlabel=plain(x), ylabel=plain(outcome))
    if kind.startswith("date") and not discrete:  # Matplotlib too counts days from 1970
        ax.xaxis_date()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    if by:
        ax.legend(title=plain(by))
    return ax


def judgement_figure(cues: ArrayLike, criteria: ArrayLike, judgement: "Judgement") -> Figure:
    """Draw pairs with the chosen curve, beside the confidence that each curve would give.

    Parameters
    ----------
    cues, criteria : array-like
        The pairs.
    judgement : Judgement
        From `fl.judge_relation` on those pairs.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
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
    judgements: Mapping[Hashable, "Judgement"],
    predictions: pd.DataFrame | None = None,
    bounds: tuple[float, float] | None = None,
) -> Figure:
    """Draw a panel for each trial's judgement.

    Parameters
    ----------
    pairs : pandas.DataFrame
        The columns trial, cue and criterion.
    judgements : dict
        Each trial's `Judgement`.
    predictions : pandas.DataFrame, optional
        Printed predictions to mark: trial, cue, model and human.
    bounds : tuple of float, optional
        The ends of a scale that cues and criteria share.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    across = min(len(judgements), 4)
    down = -(-len(judgements) // across)
    height, shared = max(1.85 * down + 0.6, 3), bounds is not None
    figure = plt.figure(figsize=(WIDTH, height), layout="constrained")
    axes = figure.subplots(down, across, squeeze=False, sharex=shared, sharey=shared)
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
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    judgement: "Judgement",
    bounds: tuple[float, float] | None,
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
        ax.plot(
            x[dropped],
            y[dropped],
            "wo",
            mec="k",
            mew=0.8,
            ms=3.5,
            zorder=4,
            label="Given no weight",
        )


def _verdict(judgement: "Judgement") -> str:
    if judgement.curve is None:
        return "no relation"
    return f"curve {judgement.curve}, confidence {judgement.confidence:.1f}"


def trial_label(label: Hashable) -> str:
    """Shorten a trial's name for a figure.

    Parameters
    ----------
    label : hashable
        The name.

    Returns
    -------
    str
        At most 16 characters, safe from being typeset.
    """
    text = " ".join(str(label).split())
    return plain(text if len(text) <= 16 else f"{text[:15]}…")


def task_figure(card: Card, outcome: float, new_card: Card) -> Figure:
    """Draw the monster task in three steps: a card, its outcome, and a test.

    Parameters
    ----------
    card : tuple of int
        The three features of a learning card.
    outcome : float
        Its number of fruits.
    new_card : tuple of int
        The features of a card to predict.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    steps = {
        "1. A card shows a monster\nand its three features.": (1, card, None),
        f"2. Turn it over: this monster\npicks {outcome:g} fruits.": (1, card, outcome),
        "3. How many fruits does\na new monster pick?": (3, new_card, None),
    }
    figure, panels = plt.subplots(1, 3, layout="constrained", figsize=(WIDTH, 2.8))
    for axes, (title, step) in zip(panels, steps.items(), strict=True):
        axes.set(xlim=(0, 1), ylim=(0, 1.4), aspect="equal")
        axes.set_title(title, size=12)
        _draw_card(axes, 0, 0, *step, size=13)
    return figure


def cards_figure(revealed: dict[Card, float]) -> Figure:
    """Draw the 27 learning cards, as people see them.

    Parameters
    ----------
    revealed : dict
        The outcome to show on a card, under the tuple of its three features.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.
    """
    from funclearn.study.design import LEARNING_CARDS

    figure, axes = plt.subplots(layout="constrained", figsize=(WIDTH, 3.5))
    axes.set(xlim=(0, 9), ylim=(0, 4.2), aspect="equal")
    for at, card in enumerate(LEARNING_CARDS):
        row, column = divmod(at, 9)
        _draw_card(axes, column, 1.4 * (2 - row), at, card, revealed.get(card), size=7)
    return figure


def _draw_card(
    axes: Axes, x: float, y: float, at: int, card: Card, outcome: float | None, size: float
) -> None:
    """`at` varies the monster's looks, and `size` is that of the text."""
    from funclearn.study.design import FEATURE_NAMES

    axes.set_axis_off()
    face, edge = ("white", "0.75") if outcome is None else ("#FFF4DC", COLOURS[3])
    style = "round,pad=0.04,rounding_size=0.08"
    axes.add_patch(FancyBboxPatch((x + 0.09, y + 0.09), 0.82, 1.22, style, fc=face, ec=edge))
    body = COLOURS[(0, 2, 4, 5)[at % 4]]
    axes.add_patch(Ellipse((x + 0.35, y + 0.98), 0.44, 0.4 + 0.04 * (at % 5), color=body))
    for offset in [(0.0,), (-0.085, 0.085), (-0.085, 0.085)][at % 3]:
        axes.add_patch(Circle((x + 0.35 + offset, y + 1.03), 0.07, color="white", lw=0))
        axes.add_patch(Circle((x + 0.35 + offset, y + 1.02), 0.03, color="black", lw=0))
    axes.plot(
        x + np.array([0.27, 0.32, 0.38, 0.43]), y + np.array([0.9, 0.87, 0.87, 0.9]), "w", lw=1
    )
    label, colour = ("?", GREY) if outcome is None else (f"{outcome:g}", "black")
    bold = partial(axes.text, ha="right", weight="bold")
    bold(x + 0.9, y + 1.28, label, va="top", color=colour, size=1.4 * size)
    for line, (name, value) in enumerate(zip(FEATURE_NAMES, card, strict=True)):
        axes.text(x + 0.13, y + 0.52 - 0.19 * line, name, size=size)
        bold(x + 0.87, y + 0.52 - 0.19 * line, str(value), size=size)
