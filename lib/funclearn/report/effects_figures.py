"""Figures of the regressions: Figure 2, and the checks on it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from string import ascii_lowercase
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from funclearn.bayes.calibration import Calibration
from funclearn.errors import Unsupported
from funclearn.report.style import COLOURS, GREY, WIDTH, plain
from funclearn.study.analyses import Analysis


def posterior_figure(analyses: Sequence[Analysis], prior: str) -> Figure:
    """Figure 2: each effect's posterior under one prior, in SDs of the outcome."""
    analyses = [analysis for analysis in analyses if prior in analysis.fits]
    terms = [analysis.fits[prior].effects.index for analysis in analyses]
    colours = dict(zip(dict.fromkeys(t for each in terms for t in each), cycle(COLOURS)))
    figure, panels = _panels(analyses, 0.9 + 0.45 * max(map(len, terms), default=0))
    for axes, analysis in zip(panels, analyses, strict=True):
        fit = analysis.fits[prior]
        sd = fit.design.y.std(ddof=1)
        effects = fit.effects[["mean", "hdi_low", "hdi_high"]] / sd
        for row, (term, mean, low, high) in enumerate(effects.itertuples()):
            draws = fit.posterior["posterior"]["coefficient"].sel(term=term).to_numpy().ravel() / sd
            x = np.linspace(draws.min(), draws.max(), 120)
            density = gaussian_kde(draws, 0.3)(x)
            top = -row + 0.7 * density / density.max()
            axes.fill_between(x, -row, top, color=colours[term], alpha=0.6, lw=0)
            axes.plot([low, high], [-row, -row], color="black", lw=1.5)
            axes.plot(mean, -row, "o", color="black", ms=3.5)
        axes.axvline(0, color=GREY, lw=0.8, ls=":")
        labels = [plain(fill(term, 24, max_lines=3)) for term in effects.index]
        axes.set_yticks(-np.arange(len(effects)), labels)
        axes.set_xlabel(f"Effect on {plain(analysis.outcome)}, in SDs")
    return figure


def predictive_figure(checks: Mapping[Analysis, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Each outcome's histogram beside those of replicated studies, which have a row each."""
    figure, panels = _panels(list(checks), 2.0)
    for axes, (analysis, (seen, drawn)) in zip(panels, checks.items(), strict=True):
        low, high = np.quantile(drawn, [0.001, 0.999])
        edges = np.linspace(min(low, seen.min()), max(high, seen.max()), 25)
        if (seen % 1 == 0).all():  # each bin must then hold as many whole numbers as the next
            width = np.ceil(np.ptp(edges) / 40)
            edges = np.arange(np.floor(edges[0] / width) * width - 0.5, edges[-1] + width, width)
        shares = [np.histogram(row, edges)[0] / len(row) for row in drawn]
        band = np.quantile(shares, [0.025, 0.975], axis=0)
        axes.stairs(band[1], edges, baseline=band[0], fill=True, color=COLOURS[5], label="Model")
        axes.stairs(np.histogram(seen, edges)[0] / len(seen), edges, color="black", label="Study")
        axes.set(xlabel=plain(analysis.outcome), ylabel="Share of rows")
    panels[0].legend()
    return figure


def calibration_figure(checks: Mapping[str, Calibration]) -> Figure:
    figure, panels = plt.subplots(
        1, len(checks), layout="constrained", figsize=(WIDTH, 2.5), sharey=True, squeeze=False
    )
    for axes, (name, check) in zip(panels[0], checks.items(), strict=True):
        bins = check.bins
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls=":")
        axes.vlines(bins.probability, bins.low, bins.high, color=GREY, alpha=0.35, lw=6)
        axes.plot(bins.probability, bins.share, "o", color=COLOURS[not check.passed], ms=4)
        axes.set_title(f"{plain(name)}: {'passes' if check.passed else 'fails'}")
        axes.set(xlabel="P(effect | data)", xticks=[0, 0.5, 1])
    panels[0, 0].set_ylabel("Share with an effect")
    figure.suptitle("Artificial data sets, drawn from the prior", fontsize=10)
    return figure


def _panels(analyses: Sequence[Analysis], height: float) -> tuple[Figure, list[Axes]]:
    if not analyses:
        raise Unsupported("No regression could be fitted, so there is nothing to draw.")
    rows, columns = -(-len(analyses) // 2), min(2, len(analyses))
    figure = plt.figure(layout="constrained", figsize=(WIDTH, height * rows))
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(len(analyses))]
    for axes, letter, analysis in zip(panels, ascii_lowercase, analyses, strict=False):
        axes.set_title(f"({letter}) {plain(analysis.name)}", loc="left")
    return figure, panels
