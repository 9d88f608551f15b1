"""A regression's results under several priors, side by side."""

import pandas as pd

from funclearn.errors import NotConverged
from funclearn.numerals import MISSING, bayes_factor, interval
from funclearn.report.page import Page, literal
from funclearn.study.analyses import Analysis, supported_signs


def show_effects(page: Page, analysis: Analysis) -> None:
    """What was fitted, each effect under each prior, the verdicts, and what could not be done."""
    title = analysis.name[:1].upper() + analysis.name[1:]
    if analysis.fits:
        lost = f" ({analysis.dropped:,} more lack a value)" if analysis.dropped else ""
        page.say(
            f"**{title}**: {literal(analysis.formula)}, on {len(analysis.rows):,} rows{lost} from "
            f"{analysis.people:,} people."
        )
        page.table(effects_table(analysis))
        for term, reason in analysis.omitted.items():
            page.skipped(f"{title}, {term}", reason)
    if len(verdicts := analysis.verdicts()):
        groups = verdicts.groupby(verdicts, sort=False).groups.items()
        page.say(" ".join(f"**{name.capitalize()}:** {_listed(terms)}." for name, terms in groups))
    # A failure belongs to one prior; a design that cannot answer is reported once.
    failed = {p: why for p, why in analysis.problems.items() if isinstance(why, NotConverged)}
    for prior, problem in failed.items():
        page.failed(f"{title}, under the {prior} prior", problem)
    for reason in dict.fromkeys(
        str(why) for p, why in analysis.problems.items() if p not in failed
    ):
        page.skipped(title, reason)


def effects_table(analysis: Analysis) -> pd.DataFrame:
    """A row per term: its estimate under each prior, and then its Bayes factor under each."""
    estimates, factors = {}, dict.fromkeys(analysis.problems, MISSING)
    for prior, fit in analysis.fits.items():
        ends = fit.effects[["mean", "hdi_low", "hdi_high"]]
        estimates[f"Effect [95% HDI], {prior} prior"] = ends.apply(lambda e: interval(*e), axis=1)
        factors[prior] = fit.effects["log_bf"].map(bayes_factor)
    # The error of a log is the relative error of the number itself.
    errors = pd.concat([fit.effects["log_bf_error"] for fit in analysis.fits.values()], axis=1)
    table = pd.DataFrame(estimates | {f"BF, {prior} prior": bf for prior, bf in factors.items()})
    table["BF error"] = (
        errors.max(axis=1).clip(lower=0.001).map("{:.1%}".format, na_action="ignore")
    )
    return table.rename_axis("Term")


def show_changes(page: Page, analysis: Analysis, baseline: Analysis) -> None:
    """Name the effects that only one of two analyses supports, or that they give opposite signs."""
    if priors := [prior for prior in analysis.fits if prior in baseline.fits]:
        gaps = pd.concat(
            supported_signs(analysis.fits[p].effects) - supported_signs(baseline.fits[p].effects)
            for p in priors
        ).dropna()
        changed = _listed(gaps.index[gaps != 0].unique()) or "none"
        page.say(f"Conclusions that differ from the analysis “{baseline.name}”: **{changed}**.")


def show_missing(page: Page, table: pd.DataFrame, what: str) -> None:
    """One notice for each reason in a table with `status` and `reason` columns."""
    for (status, reason), rows in table[table.status != "ok"].groupby(["status", "reason"]):
        where = f" ({', '.join(rows['analysis'].unique())})" if "analysis" in rows else ""
        (page.failed if status == "failed" else page.skipped)(what + where, reason)


def _listed(terms: pd.Index) -> str:
    return ", ".join(map(literal, terms))
