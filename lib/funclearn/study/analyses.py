"""A notebook's regression, cut down to what a study's design allows, and its results as rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes import Regression, drop_constant_terms, parse_formula
from funclearn.errors import NotConverged, Unsupported

NUMBERS = ["mean", "hdi_low", "hdi_high", "log_bf", "log_bf_error"]
EVIDENCE = np.log(3)  # the conventional least Bayes factor that counts
# In SDs of the outcome, between two equal groups or across two SDs of a predictor. It is about the
# size of the paper's advantage of choosing, which no verdict should call nothing.
LITTLE = 0.1
# The label of the paper's prior. It is so wide that a small true effect counts against itself, so
# its Bayes factors are shown but decide nothing.
WIDE = "paper"


class Analysis:
    """A formula on some of a study's rows, with its fit, or its problem, under each prior.

    The rows gain `horizon_z`, the horizon standardised over their people. Terms that do not vary
    are `omitted`. In a study with functions of its own, `function_type` replaces `quadratic`.
    `replication` holds the result of `claims.compare_with_printed`, if the notebook asks for it.
    """

    def __init__(self, name: str, formula: str, rows: pd.DataFrame) -> None:
        if "quadratic" not in rows:
            formula = re.sub(r"\bquadratic\b", "function_type", formula)
        rows = rows.drop(columns="horizon_z", errors="ignore")  # another analysis's may be all NaN
        complete = rows.dropna(subset=rows.columns.intersection(parse_formula(formula).variables))
        horizons = complete.groupby("participant")["horizon"].first()
        self.name, self.people, self.horizon_sd = name, len(horizons), horizons.std()
        self.rows = complete.assign(horizon_z=(complete.horizon - horizons.mean()) / horizons.std())
        self.dropped = len(rows) - len(complete)
        self.formula, self.omitted = drop_constant_terms(formula, self.rows)
        if rows.empty:
            self.omitted = dict.fromkeys(self.omitted, "The study has no such trials.")
        parsed = parse_formula(self.formula)
        self.outcome, self.terms = parsed.outcome, parsed.terms
        self.fits: dict[str, Regression] = {}
        self.problems: dict[str, Unsupported | NotConverged] = {}
        self.replication = pd.DataFrame()

    @property
    def lead(self) -> Regression:
        """The fit whose estimates are shown: that under the first prior that gave one."""
        return next(iter(self.fits.values()))

    def model(self) -> tuple[str, pd.DataFrame]:
        """The formula and the rows to fit it to, if any term is left to test."""
        if self.omitted and not self.terms:
            raise Unsupported(" ".join(dict.fromkeys(self.omitted.values())))
        return self.formula, self.rows

    @contextmanager
    def attempt(self, prior: str) -> Iterator[None]:
        """Note why there is no fit under this prior, and carry on."""
        try:
            yield
        except (Unsupported, NotConverged) as problem:
            self.problems[prior] = problem

    def under(self, prior: str) -> Regression:
        """The fit under this prior, or else its problem, raised again."""
        if prior in self.problems:
            raise self.problems[prior]
        return self.fits[prior]

    def effects(self) -> pd.DataFrame:
        """A row per term and prior, with the scales that convert it to other units."""
        rows = []
        for prior, fit in self.fits.items():
            same = {"prior": prior, "status": "ok", "outcome_sd": fit.design.y.std(ddof=1)}
            rows += [row | same for row in fit.effects.reset_index().to_dict("records")]
        for prior, problem in self.problems.items():
            rows += [{"term": term, "prior": prior, **_status(problem)} for term in self.terms]
        for prior in [*self.fits, *self.problems]:
            for term, reason in self.omitted.items():
                rows.append({"term": term, "prior": prior, **_status(Unsupported(reason))})
        columns = ["analysis", "term", "prior", *NUMBERS, "status", "reason", "outcome_sd"]
        return pd.DataFrame(rows, columns=columns).assign(
            analysis=self.name,
            horizon_sd=self.horizon_sd,
            people=self.people,
            rows=len(self.rows),
            formula=self.formula,
        )

    def verdicts(self) -> pd.Series:
        """Each term's verdict: that of its replication test if it has one, or else of the priors.

        Those must all have a fit, and agree. The paper's is not asked.
        """
        each = pd.DataFrame({p: _verdicts(f) for p, f in self.fits.items() if p != WIDE})
        verdicts = pd.Series(dtype=str)
        if len(each) and not self.problems.keys() - {WIDE}:
            verdicts = each.iloc[:, 0].where(each.nunique(axis=1) == 1, "depends on the prior")
        if len(self.replication):
            failed = self.replication.index[self.replication.status == "failed"]
            tested = self.replication.dropna(subset="log_bf").verdict
            verdicts = tested.combine_first(verdicts).drop(failed, errors="ignore")
        return verdicts


@contextmanager
def recorded(rows: list[dict[str, Any]], **labels: str) -> Iterator[dict[str, Any]]:
    """Add a row for a block to fill in. If it gives no result, the row says why."""
    row = {**labels, "log_bf": np.nan, "status": "ok", "reason": ""}
    rows.append(row)
    try:
        yield row
    except (Unsupported, NotConverged) as problem:
        row |= _status(problem)


def count_correct(answers: pd.DataFrame) -> pd.DataFrame:
    """A row per person: how many pairs they got right, and the columns that describe them."""
    people = answers.groupby("participant")
    of_person = people.nunique(dropna=False).le(1).all()
    return people.first().loc[:, of_person].assign(correct=people["correct"].sum()).reset_index()


def supported_signs(effects: pd.DataFrame) -> pd.Series:
    """For each row, the sign of the effect if its Bayes factor is above 3, and otherwise 0."""
    return np.sign(effects["mean"]) * (effects["log_bf"] > EVIDENCE)


def _verdicts(fit: Regression) -> pd.Series:
    effects = fit.effects.dropna(subset="log_bf")  # a term may have been left untested
    logistic = fit.design.trials is not None
    outcome_sd = np.pi / np.sqrt(3) if logistic else fit.design.y.std()
    little = LITTLE * outcome_sd / (2 * fit.design.x[effects.index].std())
    narrow = effects[["hdi_low", "hdi_high"]].abs().max(axis=1) < little
    supported = effects.log_bf > EVIDENCE
    cases = [
        (supported & (effects.hdi_low > 0), "positive effect"),
        (supported & (effects.hdi_high < 0), "negative effect"),
        (supported, "effect of unclear sign"),
        (narrow & (effects.log_bf < -EVIDENCE), "little or no effect"),
    ]
    return pd.Series("undecided", effects.index).case_when(cases)


def _status(problem: Exception) -> dict[str, str]:
    status = "failed" if isinstance(problem, NotConverged) else "skipped"
    return {"status": status, "reason": str(problem)}
