"""Figures and tables of the confidence model."""

from collections.abc import Hashable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from funclearn.confidence import CURVES, EASE, Judgement
from funclearn.report.style import COLOURS, GREY, WIDTH

VARIANT_NAMES = {
    "standard": "Standard model",
    "fit_alone": "Fit alone",
    "no_sample_size": "No sample size",
}


def table1(ease: Sequence[float] = EASE) -> pd.DataFrame:
    signs = {1: "> 0", -1: "< 0", 0: "any"}
    rows = [
        (k, curve.name, curve.rule, signs[curve.sign_a], signs[curve.sign_b], value)
        for (k, curve), value in zip(CURVES.items(), ease, strict=True)
    ]
    return pd.DataFrame(rows, columns=["Curve", "Shape", "Rule", "a", "b", "Ease"])


def shapes_figure() -> Figure:
    """An example of each of the ten curves."""
    x = np.linspace(0.2, 1.8, 60)
    figure, axes = plt.subplots(2, 5, layout="constrained", figsize=(WIDTH, 2.8))
    for ax, (k, curve) in zip(axes.flat, CURVES.items(), strict=True):
        shape = {
            "line": x,
            "power": x**2.5 if curve.sign_b > 0 else 1 / x,
            "parabola": (x - 1) ** 2,
            "cubic": (x - 1) ** 3 - 0.15 * x,
        }[curve.family]
        ax.plot(x, curve.sign_a * shape, lw=2)
        ax.set(xticks=[], yticks=[])
        ax.set_title(f"{k}. {curve.name}", size=9)
    return figure


def judgement_figure(cues: ArrayLike, criteria: ArrayLike, judgement: Judgement) -> Figure:
    """The pairs with the chosen curve, beside the confidence that each curve would give."""
    figure, (left, right) = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 3))
    _draw_judgement(left, np.asarray(cues), np.asarray(criteria), judgement, None)
    left.set(xlabel="Cue", ylabel="Criterion", title=_verdict(judgement).capitalize())
    table = judgement.table().set_index("curve")
    for k in CURVES:
        if k in judgement.passed:
            confidence, fit = table.loc[k, ["confidence", "fit"]]
            right.barh(k, confidence, color=COLOURS[0] if k == judgement.curve else GREY)
            at, ink = (0.15, "white") if confidence > 2.5 else (max(confidence, 0) + 0.15, "black")
            right.text(at, k, f"fit {fit:.3f}", va="center", size=8, color=ink)
        else:
            note = f"filtered: fit {table.loc[k, 'fit']:z.2f}" if k in table.index else "no fit"
            right.text(0.15, k, note, va="center", size=8, color=GREY)
    right.set_yticks(list(CURVES), [f"{k}. {curve.name}" for k, curve in CURVES.items()])
    right.set(xlim=(0, 10), ylim=(10.6, 0.4), xlabel="Confidence")
    return figure


def trials_figure(
    pairs: pd.DataFrame,
    judgements: Mapping[Hashable, Judgement],
    predictions: pd.DataFrame | None = None,
    bounds: tuple[float, float] | None = None,
) -> Figure:
    """A panel for each judgement, with the printed `predictions` (model, human) if given.

    `bounds` are the ends of a scale that cues and criteria share.
    """
    across = min(len(judgements), 4)
    down = -(-len(judgements) // across)
    height, shared = max(1.85 * down + 0.6, 3), bounds is not None
    figure, axes = plt.subplots(
        down,
        across,
        layout="constrained",
        figsize=(WIDTH, height),
        squeeze=False,
        sharex=shared,
        sharey=shared,
    )
    for ax, (trial, judgement) in zip(axes.flat, judgements.items(), strict=False):
        rows = pairs[pairs["trial"] == trial]
        _draw_judgement(ax, rows["cue"].to_numpy(), rows["criterion"].to_numpy(), judgement, bounds)
        ax.set_title(f"Trial {_short(trial)}\n{_verdict(judgement)}", size=8)
        if predictions is not None:
            asked = predictions[predictions["trial"] == trial]
            ax.plot(
                "cue",
                "model",
                "o",
                data=asked,
                mfc="none",
                mew=1,
                c=COLOURS[0],
                ms=7,
                label="The paper's model",
            )
            ax.plot("cue", "human", "x", data=asked, mew=1.5, c=COLOURS[1], label="People's mean")
    for ax in axes.flat[len(judgements) :]:
        ax.remove()
    figure.supxlabel("Cue", size=10)
    figure.supylabel("Criterion", size=10)
    legend = {str(line.get_label()): line for ax in figure.axes for line in ax.lines}
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=5)
    return figure


def variants_figure(variants: pd.DataFrame, ratings: pd.DataFrame | None = None) -> Figure:
    """Each trial's confidence under the three formulas, and people's mean ± SD if rated."""
    labels = [_short(trial) for trial in variants["trial"]]
    long = max(map(len, labels)) > 3
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 3.8 if long else 2.8))
    at = np.arange(len(variants))
    columns = ["confidence", "confidence_fit_alone", "confidence_no_sample_size"]
    for i, (column, label) in enumerate(zip(columns, VARIANT_NAMES.values(), strict=True)):
        ax.plot(at + 0.16 * (i - 1), variants[column], "os^"[i], color=COLOURS[i], label=label)
    if ratings is not None:
        human = ratings.groupby("trial")["confidence"].agg(["mean", "std"])
        human = human.reindex(variants["trial"])
        ax.errorbar(at + 0.32, human["mean"], human["std"], fmt="kx", mew=1.5, label="People ± SD")
    ax.set_xticks(at, labels, rotation=90 if long else 0)
    ax.set(xlabel="Trial", ylabel="Confidence", ylim=(-0.5, 10.5))
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def noise_figure(rates: pd.DataFrame) -> Figure:
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 2.6))
    spread = [rates["rate"] - rates["low"], rates["high"] - rates["rate"]]
    ax.errorbar(rates["n"], rates["rate"], spread, fmt="o-")
    ax.set(xlabel="Pairs of pure noise", ylabel="Judged a relation", xticks=rates["n"])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _draw_judgement(
    ax: Axes, x: np.ndarray, y: np.ndarray, judgement: Judgement, bounds: tuple[float, float] | None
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
            "o",
            mfc="white",
            mec="black",
            mew=0.8,
            ms=3.5,
            zorder=4,
            label="Given no weight",
        )


def _verdict(judgement: Judgement) -> str:
    if judgement.curve is None:
        return "no relation"
    return f"curve {judgement.curve}, confidence {judgement.confidence:.1f}"


def _short(label: Hashable) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= 16 else f"{text[:15]}…"
