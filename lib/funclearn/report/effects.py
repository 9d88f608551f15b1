"""A regression's results in words and tables."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from funclearn.errors import NotConverged
from funclearn.report.page import Page, literal
from funclearn.study.analyses import Analysis

PRIORS = {"paper": "the paper's prior", "scaled": "the scaled prior"}
LABELS = {
    "horizon_z": "Horizon",
    "passive": "Passive",
    "quadratic": "Quadratic",
    "function_type": "Function",
    "one_card": "One card",
}
CHANGES = {
    "horizon_z": "A horizon longer by one SD",
    "passive": "Learning passively",
    "quadratic": "The quadratic function",
    "one_card": "Seeing one card",
}
OUTCOMES = {"abs_error": "the error", "correct": "the score"}
# Jeffreys's bands, as Lee and Wagenmakers name them.
BANDS = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate"}


def label(term: str) -> str:
    """A term's name for readers. A contrast's level is the user's text, and is left alone."""
    if term.startswith("function_type["):
        return f"Function: {term.removeprefix('function_type[')[:-1]}"
    return " × ".join(LABELS.get(part, part) for part in term.split(":"))


def sentence_case(name: str) -> str:
    return name[:1].upper() + name[1:]


def verdict(log_bf: float, claim: str = "an effect") -> str:
    """Such as "moderate evidence against an effect (BF 0.21)"."""
    size = "> 1000" if log_bf > np.log(1000) else "< 0.001"
    if abs(log_bf) <= np.log(1000):
        size = f"{float(f'{np.exp(log_bf):.2g}'):g}"
    band = next((name for bf, name in BANDS.items() if abs(log_bf) > np.log(bf)), None)
    side = f"{band} evidence {'for' if log_bf > 0 else 'against'} {claim}"
    return f"{side if band else 'little evidence either way'} (BF {size})"


def with_error(log_bf: float, error: float) -> str:
    return f"{log_bf:z.2f} ± {max(error, 0.001):.3f}".replace("-", "−")


def show_analysis(page: Page, analysis: Analysis, in_words: bool = True) -> None:
    """What was fitted, each effect with both Bayes factors, and whatever could not be done."""
    title = sentence_case(analysis.name)
    if analysis.fits:
        page.say(
            f"**{title}**: `{analysis.formula}`, on {len(analysis.rows):,} rows from "
            f"{analysis.people:,} people."
        )
        page.table(effects_table(analysis))
        for term, reason in analysis.omitted.items():
            page.skipped(f"{title}, effect of {label(term).lower()}", reason)
        if in_words and not analysis.problems:
            page.say("\n".join(_findings(analysis)))
    show_problems(page, analysis)


def effects_table(analysis: Analysis) -> pd.DataFrame:
    first, fit = next(iter(analysis.fits.items()))
    effect = "Effect [95% HDI]" + ("" if first == "paper" else f", {first} prior")
    intervals = fit.effects[["mean", "hdi_low", "hdi_high"]].to_numpy()
    table = {
        "Term": fit.effects.index.map(label),
        effect: ["{:z.2f} [{:z.2f}, {:z.2f}]".format(*row).replace("-", "−") for row in intervals],
    }
    for prior, name in PRIORS.items():
        cells = ["failed"] * len(intervals)
        if prior in analysis.fits:
            effects = analysis.fits[prior].effects
            cells = list(map(with_error, effects.log_bf, effects.log_bf_error))
        table[f"log BF, {name.removeprefix('the ')}"] = cells
    return pd.DataFrame(table)


def diagnostics_table(analyses: Iterable[Analysis]) -> pd.DataFrame:
    """For each analysis, the worst value among all its models, the reduced ones included."""
    rows = []
    for analysis in (analysis for analysis in analyses if analysis.fits):
        models = [
            e for fit in analysis.fits.values() for e in (fit.evidence, *fit.reduced.values())
        ]
        rows.append(
            {
                "Analysis": sentence_case(analysis.name),
                "Models": len(models),
                "Largest R-hat": max(e.rhat for e in models),
                "Fewest effective draws": int(min(e.ess for e in models)),
                "Largest error of log evidence": max(e.standard_error for e in models),
            }
        )
    return pd.DataFrame(rows)


def by_prior(table: pd.DataFrame, column: str, heading: str) -> pd.DataFrame:
    """A row per analysis and term, with `column` under each prior side by side."""
    wide = table.pivot_table(column, ["analysis", "term"], "prior", sort=False).reset_index()
    names = {prior: f"{heading}, {name.removeprefix('the ')}" for prior, name in PRIORS.items()}
    wide = wide.assign(analysis=wide["analysis"].map(sentence_case), term=wide["term"].map(label))
    return wide.rename(columns=names | {"analysis": "Analysis", "term": "Term"})


def compare_intervals(analysis: Analysis, other: Analysis, other_name: str) -> str:
    """Whether two analyses put each effect above, below or around zero alike."""
    if "paper" not in analysis.fits or "paper" not in other.fits:
        return ""
    effects = (a.fits["paper"].effects for a in (analysis, other))
    gap = pd.Series.sub(*(np.sign(e.hdi_low) + np.sign(e.hdi_high) for e in effects)).dropna()
    names = [literal(label(t)) if "[" in t else label(t).lower() for t in gap.index[gap != 0]]
    return f"Each interval lies above, below or around zero as it does in {other_name}" + (
        f", **except for {' and '.join(names)}**." if names else "."
    )


def show_missing(page: Page, table: pd.DataFrame, what: str) -> None:
    """One notice for each reason in a table with `status` and `reason` columns."""
    for (status, reason), rows in table.groupby(["status", "reason"], sort=False):
        where = f" ({', '.join(rows['analysis'].unique())})" if "analysis" in rows else ""
        (page.failed if status == "failed" else page.skipped)(what + where, reason)


def _findings(analysis: Analysis) -> Iterable[str]:
    paper, scaled = (analysis.fits[prior].effects for prior in PRIORS)
    for term, row in paper.iterrows():
        change = CHANGES.get(term)
        if change is None:
            level = literal(term.removeprefix("function_type[")[:-1])
            change = f"The function {level}, against {literal(min(analysis.rows.function_type))},"
        claim = "an effect" if term in CHANGES else "an effect of function type"
        moves = f"{'raises' if row['mean'] > 0 else 'lowers'} {OUTCOMES[analysis.outcome]}"
        if row.hdi_low < 0 < row.hdi_high:
            moves = f"changes {OUTCOMES[analysis.outcome]} in no clear direction"
        else:
            moves += f" by about {abs(row['mean']):.2f}"
        yield (
            f"- {change} {moves}. The paper's prior gives {verdict(row.log_bf, claim)}; the scaled "
            f"prior, {verdict(scaled.log_bf[term], 'one')}."
        )


def show_problems(page: Page, analysis: Analysis) -> None:
    """A failure belongs to one prior; a design that cannot answer is reported once."""
    title = sentence_case(analysis.name)
    reasons = set()
    for prior, problem in analysis.problems.items():
        if isinstance(problem, NotConverged):
            page.failed(f"{title}, under {PRIORS[prior]}", problem)
        elif str(problem) not in reasons:
            page.skipped(title, problem)
            reasons.add(str(problem))
