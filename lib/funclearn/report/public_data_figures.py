"""Figures, tables and verdicts for the search models on public data. None shows a single person."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from funclearn.bayes import paired_test
from funclearn.report.search_figures import model_colours
from funclearn.report.style import WIDTH
from funclearn.search import MODELS, Comparison

SYMBOLS = {
    "length_scale": "λ, generalisation",
    "beta": "β, directed exploration",
    "tau": "τ, randomness",
}


HEADERS = {
    "model": "Model",
    "r2": "R²",
    "r2_se": "SE",
    "best": "Best for",
    "best_of_six": "Best of the six for",
    "smooth": "R², smooth",
    "rough": "R², rough",
    "theirs": "Their R², clipped",
}


def scores(comparison: Comparison, **more: pd.Series) -> pd.DataFrame:
    """Each model's mean R², and how many people it describes best: of all, and of the six."""
    r2 = comparison.wide("r2")[list(MODELS)].round(9)
    winners = r2.eq(r2.max(axis=1), axis=0)
    shares = winners.div(winners.sum(axis=1), axis=0).sum()  # a tie is shared
    table = comparison.summary()[["r2", "r2_se", "best"]]
    return table.assign(best_of_six=shares, **more).reset_index()


def readable(table: pd.DataFrame) -> pd.DataFrame:
    counts = {name: table[name].round().astype("Int64") for name in ("best", "best_of_six")}
    return table.assign(**counts).rename(columns=HEADERS)


def verdict(comparison: Comparison) -> str:
    """Does GP-UCB lead the six, and does their leader beat the best rule that learns nothing?"""
    r2 = comparison.wide("r2")
    leader, second = r2[list(MODELS)].mean().nlargest(2).index
    rule = r2.drop(columns=list(MODELS)).mean().idxmax()
    if leader == "GP-UCB":
        among = f"**GP-UCB leads the six**, ahead of {second}{_contrast(r2, leader, second)}"
    else:
        lead = _contrast(r2, leader, "GP-UCB")
        among = f"**GP-UCB does not lead the six**: {leader} is ahead of it{lead}"
    if r2[leader].mean() > r2[rule].mean():
        against = f"{leader} is ahead of the {rule} rule{_contrast(r2, leader, rule)}"
    else:
        lead = _contrast(r2, rule, leader)
        against = f"**The {rule} rule, which learns nothing, is ahead of all six**{lead}"
    best = comparison.wide("best")[rule].sum()
    return f"{among}. {against}. That rule describes {best:.0f} of {len(r2)} people best."


def winner(comparison: Comparison) -> str:
    name = str(comparison.wide("r2").mean().idxmax())
    return name if name in MODELS else f"a {name} rule that learns nothing"


def _contrast(r2: pd.DataFrame, first: str, second: str) -> str:
    test = paired_test(r2[first], r2[second])
    p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
    doubt = "" if test.p < 0.05 else ", though not reliably"
    means = f"R² {r2[first].mean():.3f} against {r2[second].mean():.3f}"
    return f"{doubt} ({means}, t({test.df}) = {test.t:.1f}, {p})"


def choices_figure(samples: pd.DataFrame) -> Figure:
    """Where everyone's first, second, … choice fell, and how far they stepped."""
    figure, (left, right) = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 2.9))
    trials = np.arange(samples["trial"].max() + 1) + 0.5
    counts, *_ = np.histogram2d(samples["x"], samples["trial"], [np.linspace(0, 1, 25), trials])
    mesh = left.pcolormesh(np.linspace(0, 1, 25), trials, (counts / counts.sum(axis=0)).T)
    figure.colorbar(mesh, ax=left, label="Share of choices")
    left.set(xlabel="Input chosen", ylabel="Choice")
    steps = samples.sort_values("trial").groupby(["participant", "round"])["x"].diff().dropna()
    sns.histplot(x=steps, bins=np.linspace(-1, 1, 65), stat="proportion", ax=right, linewidth=0)
    right.set(xlabel="Step from the previous input", ylabel="Share of steps")
    return figure


def scores_figure(fits: dict[str, pd.DataFrame], label: str) -> Figure:
    """A panel for each table of fits: the mean R² of each model, with 95% intervals over people."""
    figure, axes = plt.subplots(
        1,
        len(fits),
        layout="constrained",
        figsize=(WIDTH, 3),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for ax, (title, table) in zip(axes.flat, fits.items(), strict=True):
        r2 = table.groupby("model", sort=False)["r2"].agg(["mean", "sem"])
        ax.barh(r2.index, r2["mean"], xerr=1.96 * r2["sem"], color=model_colours(r2.index))
        ax.axvline(0, color="black", lw=0.8)
        ax.set(title=title, ylim=(len(r2) - 0.4, -0.6))
    figure.supxlabel(label, size=10)
    return figure


def parameters_figure(people: pd.DataFrame, groups: list[str]) -> Figure:
    """Quartiles of λ, β and τ by age group, for each `source` of fits."""
    figure, axes = plt.subplots(1, 3, layout="constrained", figsize=(WIDTH, 3))
    for ax, (name, title) in zip(axes, SYMBOLS.items(), strict=True):
        sns.pointplot(
            people,
            x="age_group",
            y=name,
            hue="source",
            order=groups,
            estimator="median",
            errorbar=("pi", 50),
            dodge=0.25,
            markers=["o", "s"],
            linestyle="none",
            legend=ax is axes[0],
            ax=ax,
        )
        ax.set(title=title, xlabel="Age", ylabel="", ylim=(0, None))
    axes[0].set_ylabel("Median and quartiles")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    axes[0].get_legend().remove()
    return figure
