"""Whether a study's regression estimates the same effect as one that Jones et al. print."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from funclearn.bayes import parse_formula
from funclearn.study import Study, design
from funclearn.study.analyses import Analysis, count_correct
from funclearn.study.design import FEATURES
from funclearn.study.schema import CRITERIA
from funclearn.study.truth import paper_values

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


def departures(analysis: Analysis, study: Study, term: str) -> Iterator[str]:
    """The reasons, if there are any, why the paper's result does not apply to this term."""
    formula, kinds, horizons = PAPER_ANALYSES[analysis.name]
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
    if term not in analysis.terms:
        yield "The design leaves this term out."

    # Rows may have been left out, but those that are there must be the study's own.
    expected = trials[trials["trial_type"].isin(kinds)] if kinds else count_correct(trials)
    names = {"participant", "horizon", "trial_type", *FEATURES, *parse_formula(formula).variables}
    rows = analysis.rows[sorted(names.intersection(expected, analysis.rows))]
    if len(rows.merge(expected[rows.columns].drop_duplicates())) < len(rows):
        yield "The rows or their values are not those of the paper's analysis."
    if kinds:
        yield from _other_estimates(expected.merge(rows.drop_duplicates()), kinds)
    elif trials.groupby("participant").size().max() != len(design.PAIRS):  # a tie leaves fewer
        yield f"The paper counts the correct answers to {len(design.PAIRS)} pairs."
    # Learning levels off, so a slope holds only for the horizons over which it was measured.
    if term in ("horizon_z", "one_card") and set(rows["horizon"]) != horizons:
        yield f"The printed effect is over the horizons {', '.join(map(str, sorted(horizons)))}."


def covariates(analysis: Analysis, study: Study) -> list[tuple[str, ...]]:
    """The terms that use only the researcher's own columns about people, such as `age`.

    With conditions assigned at random, they change an effect's precision and not its meaning.
    """
    parsed = parse_formula(analysis.formula)
    own = set(study.participants) - {"participant", "learning_type", "function_type", "horizon"}
    return [term for term in parsed.fixed if term and parsed.columns_of([term]) <= own]


def _other_estimates(trials: pd.DataFrame, kinds: list[str]) -> Iterator[str]:
    if set(trials["trial_type"]) != set(kinds):
        yield "The paper pools recall, interpolation and extrapolation."
    far = trials.loc[trials["trial_type"] == "extrapolation", FEATURES]
    if len(far) and set(far.itertuples(index=False)) != set(design.EXTRAPOLATION_CARDS):
        yield "The extrapolation cards are not the paper's."


def _parts(formula: str, without: Iterable[tuple[str, ...]] = ()) -> tuple[object, ...]:
    parsed = parse_formula(formula)
    return parsed.outcome, set(parsed.fixed) - set(without), set(parsed.random), set(parsed.groups)
