"""A regression's results under several priors, side by side."""

import pandas as pd

from funclearn.claims.printed_effects import ESTIMATE, PRINTED
from funclearn.errors import NotConverged
from funclearn.numerals import bayes_factor, interval
from funclearn.report.page import Page, literal
from funclearn.study.analyses import WIDE, Analysis, supported_signs


def show_effects(page: Page, analysis: Analysis, baseline: Analysis | None = None) -> None:
    """What was fitted, each effect with its evidence and verdict, and what could not be done.

    A variation of a `baseline` gets no verdicts of its own, but is told apart from that.
    """
    title = analysis.name[:1].upper() + analysis.name[1:]
    if analysis.omitted and not analysis.terms:  # nothing is missing: the study never asked this
        page.say(f"**{title}** is not part of this study's design.")
        return
    if analysis.fits:
        lost = f" ({analysis.dropped:,} more lack a value)" if analysis.dropped else ""
        page.say(
            f"**{title}**: {literal(analysis.formula)}, on {len(analysis.rows):,} rows{lost} from "
            f"{analysis.people:,} people."
        )
        table = effects_table(analysis)
        page.table(table.drop(columns="Verdict") if baseline else table)
        if baseline:
            _show_changes(page, analysis, baseline)
        elif len(analysis.replication):
            _show_remarks(page, analysis, title)
    # A failure belongs to one prior; a design that cannot answer is reported once.
    failed = {p: why for p, why in analysis.problems.items() if isinstance(why, NotConverged)}
    for prior, problem in failed.items():
        page.failed(f"{title}, under the {prior} prior", problem)
    for reason in dict.fromkeys(
        str(why) for p, why in analysis.problems.items() if p not in failed
    ):
        page.skipped(title, reason)


def effects_table(analysis: Analysis) -> pd.DataFrame:
    """A row per term: its estimate, the printed one if that applies, the evidence and a verdict."""
    effects, printed = analysis.lead.effects, analysis.replication
    columns = {"Effect [95% HDI]": _intervals(effects[ESTIMATE])}
    if len(printed) and len(printed := printed[printed.status == "ok"]):
        columns["Printed, in these units"] = _intervals(printed[PRINTED])
        columns["Replication BF"] = printed["log_bf"].map(bayes_factor)
    columns["Verdict"] = analysis.verdicts()
    for prior, fit in analysis.fits.items():
        columns[f"BF, {prior} prior"] = fit.effects["log_bf"].map(bayes_factor)
    return pd.DataFrame(columns, effects.index).rename_axis("Term")


def show_missing(page: Page, table: pd.DataFrame, what: str) -> None:
    """One notice for each reason in a table with `status` and `reason` columns."""
    for (status, reason), rows in table[table.status != "ok"].groupby(["status", "reason"]):
        where = f" ({', '.join(rows['analysis'].unique())})" if "analysis" in rows else ""
        (page.failed if status == "failed" else page.skipped)(what + where, reason)


def _show_remarks(page: Page, analysis: Analysis, title: str) -> None:
    """Why a term has no replication test, or how we read its printed effect."""
    rows = analysis.replication.query("reason != ''")
    rows = rows[rows.index.isin(analysis.terms)]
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


def _intervals(ends: pd.DataFrame) -> pd.Series:
    return ends.apply(lambda row: interval(*row), axis=1)


def _listed(terms: pd.Index) -> str:
    return ", ".join(map(literal, terms))
