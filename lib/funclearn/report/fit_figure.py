"""A regression's predictions over its data."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from funclearn.errors import InputError
from funclearn.report.style import plain

if TYPE_CHECKING:
    from funclearn.bayes import Regression

MAX_LINES = 10


def plot_fit(fit: "Regression", x: str, by: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the data, and the expected outcome with its 95% interval, against the predictor `x`.

    Each value of `by` gets a colour. Other predictors are averaged over the data's own values.
    """
    design, formula = fit.design, fit.design.formula
    predictors = sorted(formula.columns_of([*formula.fixed, *formula.random]))
    if not {x, by or x} <= set(predictors) or x == by:
        raise InputError(f"`x` and `by` take different predictors of the model: {predictors}.")
    rows = design.rows[predictors].reset_index(drop=True)
    parts = list(rows.groupby(by)) if by else [(None, rows)]
    if len(parts) > MAX_LINES:
        raise InputError(f"`{by}` has {len(parts)} values; at most {MAX_LINES} can be told apart.")
    factors = [
        (name,) for name, variable in design.variables.items() if variable.levels is not None
    ]
    is_factor = x in formula.columns_of(factors) and (
        rows[x].nunique() <= 12 or x in design.variables
    )
    levels = pd.Categorical(rows[x]).remove_unused_categories()
    discrete = (
        is_factor or len(levels.categories) == 2 or not pd.api.types.is_numeric_dtype(rows[x])
    )
    trials = np.ones(len(rows)) if design.trials is None else design.trials

    ax, rng = ax or plt.subplots(layout="constrained")[1], np.random.default_rng(0)
    for i, (label, part) in enumerate(parts):
        colour, name = f"C{i}", None if by is None else plain(label)
        if discrete:
            grid, dodge = levels.categories, 0.6 * (i - (len(parts) - 1) / 2) / len(parts)
            at, places = np.arange(len(grid)) + dodge, levels.codes[part.index] + dodge
        else:
            places = part[x].to_numpy(dtype=float)
            grid = at = (
                np.unique(places) if is_factor else np.linspace(min(places), max(places), 30)
            )
        mean, low, high = _average_prediction(fit, part, x, grid)
        y, n = design.y[part.index], trials[part.index]
        if design.trials is None:
            jitter = rng.uniform(-0.12, 0.12, len(y)) / len(parts) * discrete
            faint = np.clip(10 / np.sqrt(len(rows)), 0.05, 0.5)
            ax.scatter(places + jitter, y, 8, color=colour, alpha=faint, lw=0, rasterized=True)
        else:  # single answers show nothing, so they are pooled into shares
            bins = places if len(set(places)) <= 12 else pd.qcut(places, 10, duplicates="drop")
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
    if by:
        ax.legend(title=plain(by))
    return ax


def _average_prediction(
    fit: "Regression", rows: pd.DataFrame, x: str, grid: np.ndarray | pd.Index
) -> np.ndarray:
    """The mean and the interval's ends (3, grid), had every row each value of x in turn."""
    draws, averages = fit.draws, []
    spread = draws.roots[0][:, 0, :1] if draws.roots else np.zeros(1)  # a logistic model's SD
    for value in grid:
        is_category = isinstance(rows[x].dtype, pd.CategoricalDtype)
        same = pd.Categorical([value] * len(rows)) if is_category else value
        columns = fit.design.fixed.matrix(rows.assign(**{x: same})).to_numpy()
        # Rows with nearly the same prediction are pooled.
        order = np.argsort(columns @ draws.beta.mean(axis=0))
        pools = np.array_split(columns[order], min(len(rows), 40))
        eta = draws.beta @ np.column_stack([pool.mean(axis=0) for pool in pools])
        averages.append(np.average(draws.expected(eta, spread), 1, list(map(len, pools))))
    return np.vstack([np.mean(averages, axis=1), np.quantile(averages, [0.025, 0.975], axis=1)])
