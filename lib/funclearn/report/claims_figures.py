"""The two figures of the claims page."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from funclearn.claims.verdicts import (
    CONSISTENT,
    DIFFERS,
    NEEDS_DATA,
    OPEN,
    RECONSTRUCTED,
    REPRODUCED,
    VERDICTS,
)
from funclearn.datasets.published import Printed
from funclearn.report.style import COLOURS, GREY, WIDTH

VERDICT_COLOURS = {
    REPRODUCED: COLOURS[2],
    RECONSTRUCTED: COLOURS[0],
    CONSISTENT: COLOURS[5],
    DIFFERS: COLOURS[1],
    OPEN: COLOURS[3],
    NEEDS_DATA: "#D0D0D0",
}


def verdict_figure(claims: pd.DataFrame) -> Figure:
    """How many results of each topic got each verdict."""
    figure, axes = plt.subplots(1, 2, layout="constrained", figsize=(WIDTH, 2.9), sharex=True)
    for ax, (paper, rows) in zip(axes, claims.groupby("paper", sort=False), strict=True):
        counts = pd.crosstab(rows.topic, rows.verdict)
        counts = counts.reindex(index=rows.topic.unique(), columns=VERDICTS, fill_value=0)
        for verdict, colour in VERDICT_COLOURS.items():
            n, left = counts[verdict], counts.cumsum(axis=1)[verdict] - counts[verdict]
            bars = ax.barh(counts.index, n, left=left, color=colour, label=verdict)
            ink = "white" if verdict == RECONSTRUCTED else "black"
            ax.bar_label(bars, [k or "" for k in n], label_type="center", color=ink, fontsize=7)
        ax.set(title=paper, xlabel="Printed results")
        ax.invert_yaxis()
        ax.tick_params(axis="y", length=0)
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=6, handlelength=1)
    return figure


def bayes_factor_figure(implied: pd.DataFrame) -> Figure:
    """Printed Bayes factors beside those that the intervals imply; bars span the rounding."""
    figure, ax = plt.subplots(layout="constrained", figsize=(WIDTH, 1 + 0.4 * len(implied)))
    y, limits = np.arange(len(implied)), (1e-3, 1e4)
    readings = {
        "sd_100": ("Prior SD 100", COLOURS[0], "o", -0.33),
        "sd_10": ("Prior SD 10", COLOURS[5], "s", -0.2),
        "flat": ("Flat prior", COLOURS[2], "D", 0.2),
        "ceiling": ("Ceiling", GREY, "|", 0.33),
    }
    for name, (label, colour, marker, offset) in readings.items():
        ax.hlines(y + offset, implied[f"{name}_low"], implied[f"{name}_high"], colour, linewidth=1)
        size = 6 if marker == "|" else 4
        ax.plot(implied[name], y + offset, marker, color=colour, ms=size, mew=1.2, label=label)
    printed = np.array([Printed.parse(text).value for text in implied.printed])
    bound = implied.printed.str.startswith(">").to_numpy()
    ax.plot(printed[~bound], y[~bound], "*", color=COLOURS[1], ms=9, label="Printed")
    ax.plot(printed[bound], y[bound], ">", color=COLOURS[1], ms=7, label="Printed as more than")
    for row in y[::2]:
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.08, linewidth=0)
    ax.axvline(1, color=GREY, linewidth=0.8, linestyle=":")
    ax.set(
        xscale="log", xlim=limits, ylim=(len(y) - 0.5, -0.5), xlabel="Bayes factor for the effect"
    )
    ax.set_yticks(y, implied.effect)
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.minorticks_off()
    figure.legend(loc="outside lower center", ncols=6, handletextpad=0.2, columnspacing=1)
    return figure
