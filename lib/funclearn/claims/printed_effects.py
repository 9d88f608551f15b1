"""A study's regression against the printed one: the replication Bayes factor and its verdict.

The test is Verhagen and Wagenmakers's (2014). It weighs no effect against the effect that a reader
of the paper would expect, so its prior is the published posterior.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes import Prior, exact_log_bf, parse_formula
from funclearn.datasets.published import WIDTH_IN_SES, Printed, read_published
from funclearn.errors import Unsupported
from funclearn.study import Study, design
from funclearn.study.analyses import EVIDENCE, Analysis, count_correct, recorded
from funclearn.study.design import FEATURES
from funclearn.study.schema import CRITERIA, paper_values

ESTIMATE = ["mean", "hdi_low", "hdi_high"]
PRINTED = ["printed", "printed_low", "printed_high"]
COLUMNS = ["analysis", "term", *ESTIMATE, *PRINTED, "unit", "log_bf", "verdict", "status", "reason"]
ADJUSTED = "The comparison assumes that the conditions cannot have changed your covariates."

_CONDITIONS = "horizon_z + passive + quadratic"
_ERRORS = f"abs_error ~ {_CONDITIONS} + (1 | participant)"
_ONE_CARD = "abs_error ~ one_card + (1 | participant)"
_MAXIMAL = f"abs_error ~ {_CONDITIONS} + (1 + {_CONDITIONS} | participant)"
# What each printed effect is an effect in: the formula, the kinds of estimate and the horizons.
PAPER_ANALYSES = {
    "recall": (_ERRORS, ["recall"], {5, 22, 27}),
    "interpolation": (_ERRORS, ["interpolation"], {1, 5, 22}),
    "extrapolation": (_ERRORS, ["extrapolation"], {1, 5, 22, 27}),
    "one card, interpolation": (_ONE_CARD, ["interpolation"], {0, 1}),
    "one card, extrapolation": (_ONE_CARD, ["extrapolation"], {0, 1}),
    "pairs": (f"correct ~ {_CONDITIONS}", [], {1, 5, 22, 27}),
    "Appendix C": (_ERRORS, design.TRIAL_TYPES, {1, 5, 22}),
    "Appendix C maximal": (_MAXIMAL, design.TRIAL_TYPES, {1, 5, 22}),
}


def replication_prior(term: str, mean: float, sd: float) -> Prior:
    """Normal(mean, sd) on one term, and the scaled default on everything else."""
    return Prior(coefficient_mean={term: mean}, coefficient_sd={term: sd})


def published_posterior(effect: Any) -> tuple[float, float]:
    """The normal distribution that a printed estimate and its interval stand for.

    A number rounded to a step h is off by an even error of variance h²/12, which adds to the SD
    through the mean and both ends.

    Parameters
    ----------
    effect : Series
        A row of `Published.effects`.

    Returns
    -------
    mean, sd : float
        In the printed unit. The mean has the sign that the paper's text gives it.
    """
    mean, low, high = map(Printed.parse, (effect.estimate, effect.hdi_low, effect.hdi_high))
    of_mean, of_low, of_high = ((each.high - each.low) ** 2 / 12 for each in (mean, low, high))
    variance = ((high.value - low.value) ** 2 + of_low + of_high) / WIDTH_IN_SES**2 + of_mean
    return _sign(effect) * mean.value, float(np.sqrt(variance))


def compare_with_printed(
    analysis: Analysis,
    study: Study,
    prior: Callable[[str, float, float], Prior] = replication_prior,
) -> pd.DataFrame:
    """Test whether a study's regression replicates the effects that Jones et al. print.

    Parameters
    ----------
    analysis : Analysis
        A fitted regression, named as in the paper: "recall", "interpolation", "extrapolation",
        "one card, interpolation", "one card, extrapolation", "pairs", "Appendix C" or
        "Appendix C maximal". Any other name has no printed effects.
    study : Study
        The study that its rows come from.
    prior : callable
        Makes the `Prior` of the test from a term and its published mean and SD. The default is
        that normal distribution on the term, and the scaled default on everything else.

    Returns
    -------
    DataFrame
        A row per printed effect, indexed by term, with both estimates, the log of the replication
        Bayes factor and a verdict. Every number is in the study's units, of which `unit` make one
        printed unit. A row is skipped, with its reason, if the study does not estimate the same
        thing as the paper.
    """
    effects = read_published().effects
    effects = effects[effects.analysis == analysis.name]
    departure = next(departures(analysis, study), None) if len(effects) else None
    rows: list[dict[str, Any]] = []
    for effect in effects.itertuples():
        term = "horizon_z" if effect.term == "horizon" else effect.term
        with recorded(rows, analysis=analysis.name, term=term) as row:
            if reason := departure or term_departure(analysis, term):
                raise Unsupported(reason)
            fit, unit = analysis.lead, _unit(effect, analysis)
            estimate = fit.effects.loc[term, ESTIMATE]
            ends = _sign(effect) * unit * np.array([effect.hdi_low, effect.hdi_high], dtype=float)
            mean, sd = unit * np.array(published_posterior(effect))
            row |= dict(zip(PRINTED, [mean, *sorted(ends)], strict=True), **estimate, unit=unit)
            if effect.described == "none":
                row["verdict"] = analysis.verdicts().get(term)
                row["reason"] = "The paper found no effect, so there is none to replicate."
            elif len(fit.statistics.z_sds) > 1:
                row["reason"] = "The replication test is made in the model without slopes."
            else:
                row["log_bf"] = exact_log_bf(fit.statistics, term, prior(term, mean, sd))
                row["verdict"] = replication_verdict(row["log_bf"], estimate, mean, sd)
                row["reason"] = "We read the printed sign as a misprint." * (_sign(effect) < 0)
                if covariates(analysis, study):
                    row["reason"] = f"{row['reason']} {ADJUSTED}".strip()
    return pd.DataFrame(rows, columns=COLUMNS).set_index("term")


def replication_verdict(
    log_bf: float, ours: Iterable[float], printed: float, printed_sd: float
) -> str:
    """What a replication Bayes factor and the study's 95% interval say together.

    The Bayes factor alone says only which of two predictions was less wrong. It can favour no
    effect when a real one is smaller than printed, and the printed one when the sign is reversed.
    """
    estimate, low, high = ours
    nearest, furthest = sorted(np.sign(printed) * np.array([low, high]))
    excess = np.sign(printed) * (estimate - printed)
    margin = np.hypot(high - low, WIDTH_IN_SES * printed_sd) / 2  # of the difference, at 95%
    if furthest < 0:
        return "opposite sign"
    if nearest > 0 and excess < -margin:
        return "smaller than printed"
    if log_bf > EVIDENCE:
        return "larger than printed" if excess > margin else "as printed"
    return "against the printed effect" if log_bf < -EVIDENCE else "undecided"


def _sign(effect: Any) -> int:
    """−1 if the printed sign contradicts the paper's text and coding."""
    printed = "positive" if float(effect.estimate) > 0 else "negative"
    return 1 if effect.described in ("none", printed) else -1


def _unit(effect: Any, analysis: Analysis) -> float:
    """Ours are in the outcome's own units, and per SD of the horizon; the paper's vary."""
    outcome = analysis.lead.design.y.std(ddof=1) if effect.outcome_scale == "SDs" else 1.0
    per_card = effect.term == "horizon" and effect.horizon_scale == "card"
    return float(outcome * analysis.horizon_sd if per_card else outcome)


def departures(analysis: Analysis, study: Study) -> Iterator[str]:
    """The reasons, if there are any, why the paper's results do not apply to this analysis."""
    formula, kinds, _ = PAPER_ANALYSES[analysis.name]
    if not analysis.fits:
        yield "The regression has no result."
    trials = study.estimate_errors() if kinds else study.pair_answers()
    trials = trials[trials["participant"].isin(analysis.rows["participant"])]
    for column, card in CRITERIA["estimates" if kinds else "pairs"].items():
        if not np.allclose(trials[column], paper_values(trials, card, trials["function_type"])):
            yield "The study has other functions than the paper."
    ours = _parts(analysis.formula, without=covariates(analysis, study))
    if ours != _parts(Analysis("", formula, analysis.rows).formula):
        yield "The formula is not the paper's."

    # Rows may have been left out, but those that are there must be the study's own.
    expected = trials[trials["trial_type"].isin(kinds)] if kinds else count_correct(trials)
    names = {"participant", "horizon", "trial_type", *FEATURES, *parse_formula(formula).variables}
    rows = analysis.rows[sorted(names.intersection(expected, analysis.rows))]
    if len(rows.merge(expected[rows.columns].drop_duplicates())) < len(rows):
        yield "The rows or their values are not those of the paper's analysis."
    if kinds:
        used = expected.merge(rows.drop_duplicates())
        if set(used["trial_type"]) != set(kinds):
            yield "The paper pools recall, interpolation and extrapolation."
        far = used.loc[used["trial_type"] == "extrapolation", FEATURES]
        if len(far) and set(far.itertuples(index=False)) != set(design.EXTRAPOLATION_CARDS):
            yield "The extrapolation cards are not the paper's."
    elif trials.groupby("participant").size().max() != len(design.PAIRS):  # a tie leaves fewer
        yield f"The paper counts the correct answers to {len(design.PAIRS)} pairs."


def term_departure(analysis: Analysis, term: str) -> str:
    """Why the paper's result does not apply to one term, if it does not."""
    if term not in analysis.terms:
        return "The design leaves this term out."
    # Learning levels off, so a slope holds only for the horizons over which it was measured.
    *_, horizons = PAPER_ANALYSES[analysis.name]
    if term in ("horizon_z", "one_card") and set(analysis.rows["horizon"]) != horizons:
        return f"The printed effect is over the horizons {', '.join(map(str, sorted(horizons)))}."
    return ""


def covariates(analysis: Analysis, study: Study) -> list[tuple[str, ...]]:
    """The terms that use only the researcher's own columns about people, such as `age`.

    With conditions assigned at random, they change an effect's precision and not its meaning.
    """
    parsed = parse_formula(analysis.formula)
    own = set(study.participants) - {"participant", "learning_type", "function_type", "horizon"}
    return [term for term in parsed.fixed if term and parsed.columns_of([term]) <= own]


def _parts(formula: str, without: Iterable[tuple[str, ...]] = ()) -> tuple[object, ...]:
    parsed = parse_formula(formula)
    return parsed.outcome, set(parsed.fixed) - set(without), set(parsed.random), set(parsed.groups)
