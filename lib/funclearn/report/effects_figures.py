"""Figures of the regressions: Figure 2, and the checks on it."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import gaussian_kde

from funclearn.bayes.calibration import Calibration
from funclearn.errors import Unsupported
from funclearn.report.effects import PRIORS, label, sentence_case
from funclearn.report.style import COLOURS, GREY, WIDTH
from funclearn.study.analyses import Analysis

TERM_COLOURS = {"horizon_z": COLOURS[0], "passive": COLOURS[1]}  # the function is green
OUTCOMES = {"abs_error": "Absolute error", "correct": "Correct pairs"}


def posterior_figure(analyses: Sequence[Analysis]) -> Figure:
    """Figure 2: each effect's posterior under the paper's prior, in SDs of the outcome."""
    analyses = [analysis for analysis in analyses if "paper" in analysis.fits]
    most = max((len(analysis.fits["paper"].effects) for analysis in analyses), default=0)
    figure, panels = _panels([analysis.name for analysis in analyses], 0.9 + 0.45 * most)
    for axes, analysis in zip(panels, analyses, strict=True):
        fit, sd = analysis.fits["paper"], analysis.rows[analysis.outcome].std()
        effects = fit.effects[["mean", "hdi_low", "hdi_high"]] / sd
        for row, (term, mean, low, high) in enumerate(effects.itertuples()):
            draws = fit.posterior["posterior"]["coefficient"].sel(term=term).to_numpy().ravel() / sd
            x = np.linspace(draws.min(), draws.max(), 120)
            density = gaussian_kde(draws, 0.3)(x)
            top = -row + 0.7 * density / density.max()
            axes.fill_between(x, -row, top, color=_colour(term), alpha=0.6, lw=0)
            axes.plot([low, high], [-row, -row], color="black", lw=1.5)
            axes.plot(mean, -row, "o", color="black", ms=3.5)
        axes.axvline(0, color=GREY, lw=0.8, ls=":")
        axes.set_yticks(-np.arange(len(effects)), [label(t)[:30] for t in effects.index])
        axes.set_xlabel(f"Effect on {OUTCOMES[analysis.outcome].lower()}, in SDs")
    return figure


def sensitivity_figure(curves: pd.DataFrame) -> Figure:
    """`curves` has analysis, term, prior_sd, log_bf, and `scaled` for the scaled prior's SD."""
    figure, panels = _panels(list(curves["analysis"].unique()), 2.3, columns=3)
    for axes, (_, rows) in zip(panels, curves.groupby("analysis", sort=False), strict=True):
        axes.axhspan(-np.log(3), np.log(3), color=GREY, alpha=0.15, lw=0)
        for sd, dashes in ((10, ":"), (100, "--")):
            axes.axvline(sd, color=GREY, lw=0.9, ls=dashes)
        for term, curve in rows.groupby("term", sort=False):
            curve = curve.sort_values("prior_sd")
            axes.plot(curve.prior_sd, curve.log_bf, color=_colour(term))
            axes.plot(*curve[curve.scaled][["prior_sd", "log_bf"]].T.values, "o", c=_colour(term))
        axes.set(xscale="log", xlabel="Prior SD of the effect", ylabel="log BF")
        axes.set_yscale("asinh", linear_width=3)
        _log_bf_ticks(axes.yaxis)
        axes.set_ylim(min(-11, 1.2 * rows.log_bf.min()), max(4, 1.5 * rows.log_bf.max()))
    colours = {label(term): _colour(term) for term in curves["term"].unique()}
    keys = [Line2D([], [], color=colour, label=name) for name, colour in colours.items()]
    keys += [
        Line2D([], [], color=GREY, ls="", marker="o", label="Scaled prior"),
        Line2D([], [], color=GREY, ls=":", label="SD 10"),
        Line2D([], [], color=GREY, ls="--", label="SD 100"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), columnspacing=1.2)
    return figure


def agreement_figure(table: pd.DataFrame) -> Figure:
    """Each bridge-sampled log Bayes factor minus the exact one, with two standard errors."""
    figure, axes = plt.subplots(layout="constrained", figsize=(WIDTH, 2.8))
    for colour, (prior, rows) in zip(COLOURS, table.groupby("prior"), strict=False):
        gap, error = rows.log_bf - rows.exact, 2 * rows.log_bf_error
        name = sentence_case(PRIORS[prior])
        axes.errorbar(rows.exact, gap, error, fmt="o", ms=3, lw=0.8, c=colour, label=name)
    axes.axhline(0, color=GREY, lw=0.8)
    axes.set_xscale("asinh", linear_width=3)
    _log_bf_ticks(axes.xaxis)
    axes.set_xlim(min(-11, 1.2 * table.exact.min()), max(4, 1.5 * table.exact.max()))
    axes.set(xlabel="Exact log BF", ylabel="Bridge − exact")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def predictive_figure(analyses: Sequence[Analysis], replicates: Mapping[str, np.ndarray]) -> Figure:
    """The outcome's histogram beside the range of those of replicated studies."""
    figure, panels = _panels([analysis.name for analysis in analyses], 2.0)
    for axes, analysis in zip(panels, analyses, strict=True):
        seen, drawn = analysis.rows[analysis.outcome].to_numpy(), replicates[analysis.name]
        low, high = min(np.quantile(drawn, 0.001), 0), max(np.quantile(drawn, 0.999), seen.max())
        width = np.ceil((high - low) / 40)
        edges = np.arange(np.floor(low / width) * width - 0.5, high + width, width)
        shares = [np.histogram(row, edges)[0] / len(row) for row in drawn]
        band = np.quantile(shares, [0.025, 0.975], axis=0)
        axes.stairs(band[1], edges, baseline=band[0], fill=True, color=COLOURS[5], label="Model")
        axes.stairs(np.histogram(seen, edges)[0] / len(seen), edges, color="black", label="Study")
        axes.set(xlabel=OUTCOMES[analysis.outcome], ylabel="Share of rows")
    panels[0].legend()
    return figure


def calibration_figure(checks: Mapping[str, Calibration]) -> Figure:
    figure, panels = plt.subplots(
        1, len(checks), layout="constrained", figsize=(WIDTH, 2.5), sharey=True
    )
    for axes, (name, check) in zip(panels, checks.items(), strict=True):
        bins = check.bins
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=":")
        axes.vlines(bins.probability, bins.low, bins.high, color=GREY, alpha=0.35, lw=6)
        axes.plot(bins.probability, bins.share, "o", color=COLOURS[not check.passed], ms=4)
        axes.set_title(f"{sentence_case(name)}: {'passes' if check.passed else 'fails'}")
        axes.set(xlabel="P(effect | data)", xticks=[0, 0.5, 1])
    panels[0].set_ylabel("Share with an effect")
    figure.suptitle("Artificial data sets, drawn from the prior", fontsize=10)
    return figure


def _panels(names: Sequence[str], height: float, columns: int = 2) -> tuple[Figure, list[Axes]]:
    if not names:
        raise Unsupported("No regression could be fitted, so there is nothing to draw.")
    columns = 2 if len(names) in (2, 4) else min(columns, len(names))
    rows = -(-len(names) // columns)
    figure = plt.figure(layout="constrained", figsize=(WIDTH, height * rows))
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(len(names))]
    for axes, letter, name in zip(panels, "abcdefghi", names, strict=False):
        axes.set_title(f"({letter}) {sentence_case(name)}", loc="left")
    return figure, panels


def _log_bf_ticks(axis: Axis) -> None:
    ticks = [-10, -3, 0, 3, 10, 30, 100, 300, 1000, 3000]
    axis.set_ticks(ticks, [str(tick).replace("-", "−") for tick in ticks])
    axis.set_ticks([], minor=True)


def _colour(term: object) -> str:
    return COLOURS[4] if term == "one_card" else TERM_COLOURS.get(str(term), COLOURS[2])
