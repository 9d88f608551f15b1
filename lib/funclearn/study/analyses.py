"""A notebook's regression, cut down to what a study's design allows, and its results as rows."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes import Prior, Regression, drop_constant_terms, parse_formula, regress
from funclearn.errors import NotConverged, Unsupported
from funclearn.numerals import number

__all__ = ["Analysis", "count_correct", "recorded"]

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

    Parameters
    ----------
    name : str
        A label. `claims.compare_with_printed` looks for the paper's analysis of this name.
    formula : str
        As for `regress`. It may use `horizon_z`, the horizon standardised over these people. In a
        study with functions of its own, `function_type` replaces `quadratic`.
    rows : DataFrame
        Some of `Study.estimate_errors`, `Study.pair_answers` or `count_correct`.
    priors : dict, optional
        A `Prior` for each label. `regress` is called under each, and the first gives the estimates.
    family : str
        As for `regress`. The paper treats every outcome as a number, so that is the default.
    **options
        Passed on to `regress`, such as `seed` or `method`.

    Attributes
    ----------
    formula : str
        What is left once the terms that do not vary are `omitted`.
    omitted : dict
        Those terms, each with its reason.
    rows : DataFrame
        The rows that have every value. `dropped` counts the others, and `people` their people.
    fits : dict
        A `Regression` for each prior's label.
    problems : dict
        For each label without a fit, the `Unsupported` or `NotConverged` that says why.

    Examples
    --------
    >>> import funclearn as fl
    >>> errors = fl.simulate_study(seed=1, participants=20).estimate_errors()
    >>> analysis = Analysis("mine", "abs_error ~ horizon_z + passive", errors.query("passive == 1"))
    >>> analysis.formula, list(analysis.omitted)
    ('abs_error ~ horizon_z', ['passive'])
    """

    def __init__(
        self,
        name: str,
        formula: str,
        rows: pd.DataFrame,
        priors: Mapping[str, Prior] | None = None,
        family: str = "gaussian",
        **options: Any,
    ) -> None:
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
        for label, prior in (priors or {}).items():
            try:
                self.fits[label] = regress(*self.model(), prior, family=family, **options)
            except (Unsupported, NotConverged) as problem:
                self.problems[label] = problem

    def __repr__(self) -> str:
        size = f"{len(self.rows):,} rows from {self.people:,} people"
        heading = f"Analysis {self.name!r}: {self.formula}, on {size}"
        if not (self.fits or self.problems):
            return f"{heading}. It has not been fitted."
        table = self.effects().set_index(["prior", "term"])[[*NUMBERS[:4], "reason"]]
        text = table.dropna(axis=1, how="all").to_string(float_format=number, na_rep="")
        return f"{heading}\n{text}"

    @property
    def lead(self) -> Regression:
        """The fit whose estimates are shown: that under the first prior that gave one."""
        return next(iter(self.fits.values()))

    def model(self) -> tuple[str, pd.DataFrame]:
        """What to give to `regress`.

        Returns
        -------
        formula : str
        rows : DataFrame

        Raises
        ------
        Unsupported
            If no term is left to test.
        """
        if self.omitted and not self.terms:
            raise Unsupported(" ".join(dict.fromkeys(self.omitted.values())))
        return self.formula, self.rows

    def under(self, prior: str) -> Regression:
        """The fit under one prior. If it had a problem, that is raised again.

        Parameters
        ----------
        prior : str
            The prior's label.

        Returns
        -------
        Regression
        """
        if prior in self.problems:
            raise self.problems[prior]
        return self.fits[prior]

    def effects(self) -> pd.DataFrame:
        """The results, as a run saves them in `effects.csv`.

        Returns
        -------
        DataFrame
            A row per term and prior, with the scales that convert it to other units. A row whose
            `status` is not "ok" has a `reason` and no results.
        """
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
        table = pd.DataFrame(rows, columns=columns).assign(analysis=self.name)
        sizes = {"horizon_sd": self.horizon_sd, "people": self.people, "rows": len(self.rows)}
        return table.assign(**sizes, formula=self.formula)

    def verdicts(self, printed: pd.DataFrame | None = None) -> pd.Series:
        """Each term's verdict: that of its replication test if it has one, or else of the priors.

        Those must all have a fit, and agree. The paper's is not asked.

        Parameters
        ----------
        printed : DataFrame, optional
            The replication tests, from `claims.compare_with_printed`.

        Returns
        -------
        Series
            The verdicts in words, by term.
        """
        each = pd.DataFrame({p: _verdicts(f) for p, f in self.fits.items() if p != WIDE})
        verdicts = pd.Series(dtype=str)
        if len(each) and not self.problems.keys() - {WIDE}:
            verdicts = each.iloc[:, 0].where(each.nunique(axis=1) == 1, "depends on the prior")
        if printed is not None and len(printed):
            failed = printed.index[printed.status == "failed"]
            tested = printed.dropna(subset="log_bf").verdict
            verdicts = tested.combine_first(verdicts).drop(failed, errors="ignore")
        return verdicts


@contextmanager
def recorded(rows: list[dict[str, Any]], **labels: str) -> Iterator[dict[str, Any]]:
    """Add a row for a `with` block to fill in. If it gives no result, the row says why.

    Parameters
    ----------
    rows : list of dict
        The list that gains the row.
    **labels : str
        The row's first columns.

    Yields
    ------
    dict
        The row, which also has `log_bf`, `status` and `reason`.
    """
    row = {**labels, "log_bf": np.nan, "status": "ok", "reason": ""}
    rows.append(row)
    try:
        yield row
    except (Unsupported, NotConverged) as problem:
        row |= _status(problem)


def count_correct(answers: pd.DataFrame) -> pd.DataFrame:
    """How many pairs each person got right.

    Parameters
    ----------
    answers : DataFrame
        Some or all of `Study.pair_answers`.

    Returns
    -------
    DataFrame
        A row per person, with the number `correct` and the columns that describe them.
    """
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
