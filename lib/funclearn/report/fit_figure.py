"""A regression's predictions over its data."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from funclearn.errors import InputError
from funclearn.inputs import as_floats
from funclearn.report.style import plain

if TYPE_CHECKING:
    from funclearn.bayes import Regression

MAX_LINES = 10


def plot_fit(fit: "Regression", x: str, by: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the data, and the expected outcome with its 95% interval, against the predictor `x`.

    Each value of `by` gets a colour. Other predictors are averaged over that colour's own trials.
    """
    from funclearn.bayes.expressions import as_factor
    from funclearn.bayes.predictions import average_predictions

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
