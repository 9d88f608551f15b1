"""A regression's results under several priors, as tables and figures."""

from collections.abc import Sequence
from string import ascii_lowercase
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from funclearn.claims.printed_effects import ESTIMATE, PRINTED
from funclearn.errors import NotConverged, Unsupported
from funclearn.report.page import COLOURS, GREY, WIDTH, Page, literal, plain
from funclearn.study.analyses import WIDE, Analysis, supported_signs

__all__ = ["effects_table", "label", "posterior_figure", "show_effects", "show_missing"]

LABELS = {
    "abs_error": "absolute error",
    "correct": "pairs correct",
    "horizon_z": "more cards (1 SD)",
    "passive": "passive learning",
    "quadratic": "quadratic function",
    "one_card": "one card",
}


def show_effects(
    page: Page,
    analysis: Analysis,
    baseline: Analysis | None = None,
    printed: pd.DataFrame | None = None,
) -> None:
    """Show what was fitted, each effect with its evidence and verdict, and what could not be done.

    Parameters
    ----------
    page : Page
    analysis : Analysis
    baseline : Analysis, optional
        What `analysis` is a variation of. It then gets no verdicts of its own, and the page names
        the conclusions that differ.
    printed : DataFrame, optional
        The result of `claims.compare_with_printed` for this analysis.
    """
    title = _title(analysis)
    if analysis.omitted and not analysis.terms:  # nothing is missing: the study never asked this
        page.say(f"**{title}** is not part of this study's design.")
        return
    if analysis.fits:
        lost = f" ({analysis.dropped:,} more lack a value)" if analysis.dropped else ""
        page.say(
            f"**{title}**: {literal(analysis.formula)}, on {len(analysis.rows):,} rows{lost} from "
            f"{analysis.people:,} people."
        )
        table = effects_table(analysis, printed)
        page.table(table.drop(columns="Verdict") if baseline else table)
        if baseline:
            _show_changes(page, analysis, baseline)
        elif printed is not None:
            _show_remarks(page, printed[printed.index.isin(analysis.terms)], title)
    # A failure belongs to one prior; a design that cannot answer is reported once.
    failed = {p: why for p, why in analysis.problems.items() if isinstance(why, NotConverged)}
    for prior, problem in failed.items():
        page.failed(f"{title}, under the {prior} prior", problem)
    skipped = [str(why) for prior, why in analysis.problems.items() if prior not in failed]
    for reason in dict.fromkeys(skipped):
        page.skipped(title, reason)


def effects_table(analysis: Analysis, printed: pd.DataFrame | None = None) -> pd.DataFrame:
    """An analysis's results, with headings for a reader.

    Parameters
    ----------
    analysis : Analysis
        It must have at least one fit.
    printed : DataFrame, optional
        The result of `claims.compare_with_printed` for this analysis.

    Returns
    -------
    DataFrame
        A row per term: its estimate, the printed one if that applies, a verdict and the evidence.
    """
    table = analysis.lead.effects[ESTIMATE].set_axis(["Effect", "95% from", "to"], axis=1)
    tests = {f"Log BF, {prior}": fit.effects["log_bf"] for prior, fit in analysis.fits.items()}
    if printed is not None and len(applies := printed[printed.status == "ok"]):
        table["Printed"] = applies["printed"]
        tests = {"Log BF, replication": applies["log_bf"], **tests}
    return table.assign(Verdict=analysis.verdicts(printed), **tests).rename_axis("Term")


def show_missing(page: Page, table: pd.DataFrame, what: str) -> None:
    """Show one notice for each reason why some rows of a table have no result.

    Parameters
    ----------
    page : Page
    table : DataFrame
        With the columns `status` and `reason`, as `recorded` writes them.
    what : str
        What the notices call the missing results.
    """
    for (status, reason), rows in table[table.status != "ok"].groupby(["status", "reason"]):
        where = f" ({', '.join(rows['analysis'].unique())})" if "analysis" in rows else ""
        (page.failed if status == "failed" else page.skipped)(what + where, reason)


def _show_remarks(page: Page, printed: pd.DataFrame, title: str) -> None:
    """Why a term has no replication test, or how we read its printed effect."""
    rows = printed.query("reason != ''")
    for (status, reason), terms in rows.groupby(["status", "reason"], sort=False).groups.items():
        if status == "failed":
            page.failed(f"{title}, the replication test of {', '.join(terms)}", reason)
        else:
            apart = " The printed effect does not apply." * (status == "skipped")
            page.say(f"{_listed(terms)}: {reason}{apart}")


def _show_changes(page: Page, analysis: Analysis, baseline: Analysis) -> None:
    """Name the effects that only one of two analyses supports, or that they give opposite signs."""
    if priors := [prior for prior in analysis.fits if prior in baseline.fits and prior != WIDE]:
        gaps = pd.concat(
            supported_signs(analysis.fits[p].effects) - supported_signs(baseline.fits[p].effects)
            for p in priors
        ).dropna()
        changed = _listed(gaps.index[gaps != 0].unique()) or "none"
        page.say(f"Conclusions that differ from the analysis “{baseline.name}”: **{changed}**.")


def _title(analysis: Analysis) -> str:
    return analysis.name[:1].upper() + analysis.name[1:]


def _listed(terms: pd.Index) -> str:
    return ", ".join(map(literal, terms))


def label(term: str) -> str:
    """A term or an outcome in plain words. Those of an edited formula stay as they were written.

    Parameters
    ----------
    term : str

    Returns
    -------
    str
        Text that is safe to draw on a figure.

    Examples
    --------
    >>> label("passive:quadratic")
    'Passive learning × quadratic function'
    """
    if not set(names := term.split(":")) & set(LABELS):
        return plain(term)
    words = " × ".join(LABELS.get(name, name) for name in names)
    return plain(words[:1].upper() + words[1:] if names[0] in LABELS else words)


def posterior_figure(analyses: Sequence[Analysis], printed: pd.DataFrame | None = None) -> Figure:
    """Figure 2: each effect's posterior above its printed interval, in SDs of the outcome.

    Parameters
    ----------
    analyses : sequence of Analysis
        Each one that has a fit gets a panel.
    printed : DataFrame, optional
        Their results from `claims.compare_with_printed`, in one table.

    Returns
    -------
    Figure
    """
    analyses = [analysis for analysis in analyses if analysis.fits]
    if not analyses:
        raise Unsupported("No regression could be fitted, so there is nothing to draw.")
    rows, columns = -(-len(analyses) // 2), min(2, len(analyses))
    height = 0.9 + 0.55 * max(len(analysis.lead.effects) for analysis in analyses)
    figure = plt.figure(layout="constrained", figsize=(WIDTH, height * rows))
    ours: dict[str, Any] = {"color": "black", "marker": "o", "ms": 3.5, "lw": 1.5, "markevery": [0]}
    theirs: dict[str, Any] = ours | {"color": COLOURS[1], "marker": "s"}
    keys = {}
    for i, analysis in enumerate(analyses):
        fit, axes = analysis.lead, figure.add_subplot(rows, columns, i + 1)
        axes.set_title(f"({ascii_lowercase[i]}) {plain(_title(analysis))}", loc="left")
        sd = fit.design.y.std(ddof=1)
        own = pd.DataFrame() if printed is None else printed[printed.analysis == analysis.name]
        own = own.reindex(columns=PRINTED).dropna() / sd
        for row, (term, estimate) in enumerate((fit.effects[ESTIMATE] / sd).iterrows()):
            draws = fit.posterior["posterior"]["coefficient"].sel(term=term).to_numpy().ravel() / sd
            x = np.linspace(draws.min(), draws.max(), 120)
            density = gaussian_kde(draws, 0.3)(x)
            top = -row + 0.55 * density / density.max()
            axes.fill_between(x, -row, top, color=COLOURS[5], alpha=0.7, lw=0)
            (keys["This study"],) = axes.plot(estimate, [-row] * 3, **ours)
            if term in own.index:
                ends = own.loc[term]
                (keys["Printed by Jones et al."],) = axes.plot(ends, [-row - 0.17] * 3, **theirs)
        axes.axvline(0, color=GREY, lw=0.8, ls=":")
        labels = [fill(label(term), 12, break_long_words=False) for term in fit.effects.index]
        axes.set_yticks(-np.arange(len(labels)), labels)
        axes.set(xlabel=f"{label(analysis.outcome)}: change in SDs", ylim=(0.6 - len(labels), 0.7))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2)
    return figure
