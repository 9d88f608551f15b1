"""The paper's regressions, fitted to as much of them as a study's design allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from zlib import crc32

import numpy as np
import pandas as pd

from funclearn.bayes import Prior, Regression, exact_log_bf, regress, summarise
from funclearn.errors import InputError, NotConverged, Unsupported

CONDITIONS = ("horizon_z", "passive", "quadratic")
NUMBERS = ["mean", "hdi_low", "hdi_high", "log_bf", "log_bf_error"]
PERSON = ["participant", "learning_type", "function_type", "horizon", "passive", "quadratic"]
ONE_LEVEL = {
    "horizon_z": "Everyone in this analysis had the same horizon.",
    "passive": "This needs both active and passive learners.",
    "quadratic": "Everyone in this analysis learned the same function.",
    "function_type": "Everyone in this analysis learned the same function.",
    "one_card": "This needs people who saw no card and active learners who chose one.",
}


def both_priors(sd: float) -> dict[str, Prior]:
    """The paper's prior, and the one scaled to the data that must always stand beside it."""
    if sd is None:
        raise InputError("The paper's prior needs an SD, such as 100.")
    return {"paper": Prior(intercept_sd=sd, coefficient_sd=sd, sd_scale=sd), "scaled": Prior()}


def count_correct(answers: pd.DataFrame) -> pd.DataFrame:
    """A row per person, with the number of pairs that they got right."""
    person = [name for name in PERSON if name in answers]
    return answers.groupby(person, dropna=False, as_index=False)["correct"].sum()


@dataclass(frozen=True, eq=False)
class Analysis:
    """One regression under each prior. What could not be fitted is in `problems`, with why."""

    name: str
    outcome: str
    rows: pd.DataFrame
    terms: list[str]  # those that vary in these rows
    random: str  # the formula's ending
    fits: dict[str, Regression]
    problems: dict[str, Unsupported | NotConverged]  # by prior
    omitted: dict[str, str]  # by term

    @property
    def formula(self) -> str:
        return self._formula(self.terms)

    @property
    def people(self) -> int:
        return self.rows["participant"].nunique()

    def effects(self) -> pd.DataFrame:
        """A row per term and prior, with the scales that convert it to other units."""
        rows = []
        for prior in [*self.fits, *self.problems]:
            if prior in self.fits:
                found = self.fits[prior].effects.reset_index().to_dict("records")
                rows += [row | {"prior": prior, "status": "ok"} for row in found]
            else:
                rows += [_no_result(term, prior, self.problems[prior]) for term in self.terms]
            rows += [_no_result(t, prior, Unsupported(why)) for t, why in self.omitted.items()]
        columns = ["analysis", "term", "prior", *NUMBERS, "status", "reason"]
        return pd.DataFrame(rows, columns=columns).assign(
            analysis=self.name,
            outcome_sd=self.rows[self.outcome].std(),
            horizon_sd=_horizons(self.rows).std(),
            people=self.people,
            rows=len(self.rows),
            formula=self.formula,
        )

    def interactions(self, priors: Mapping[str, Prior]) -> pd.DataFrame:
        """Exact Bayes factors for adding each interaction to all the terms of lower order."""
        rows, base = [], list(self.terms if len(self.rows) else [])
        for order in range(2, len(base) + 1):
            added = [":".join(parts) for parts in combinations(self.terms, order)]
            for term in added:
                for label, prior in priors.items():
                    try:
                        statistics = summarise(self._formula([*base, term]), self.rows)
                        log_bf = exact_log_bf(statistics, term, prior)
                        rows.append(
                            {"term": term, "prior": label, "log_bf": log_bf, "status": "ok"}
                        )
                    except (Unsupported, NotConverged) as problem:
                        rows.append(_no_result(term, label, problem))
            base += added
        if not rows:
            too_few = Unsupported("Fewer than two conditions vary in this analysis.")
            rows = [_no_result("any", label, too_few) for label in priors]
        columns = ["analysis", "term", "prior", "log_bf", "status", "reason"]
        return pd.DataFrame(rows, columns=columns).assign(analysis=self.name)

    def _formula(self, terms: Sequence[str]) -> str:
        return f"{self.outcome} ~ {' + '.join(terms) or 1}{self.random}"


def analyse(
    name: str,
    outcome: str,
    rows: pd.DataFrame,
    priors: Mapping[str, Prior],
    seed: int,
    terms: Sequence[str] = CONDITIONS,
    random: str | None = "intercept",
    workers: int = 1,
) -> Analysis:
    """Regress `outcome` on the `terms` that vary, with no, `intercept` or `maximal` random effects.

    `horizon_z` is standardised over the people in `rows`. A study with functions of its own has
    the factor `function_type` in place of `quadratic`.
    """
    horizons = _horizons(rows)
    rows = rows.assign(horizon_z=(rows["horizon"] - horizons.mean()) / horizons.std())
    terms = ["function_type" if t == "quadratic" and t not in rows else t for t in terms]
    omitted = {t: ONE_LEVEL[t] for t in terms if len(rows) and rows[t].nunique() < 2}
    terms = [term for term in terms if term not in omitted]
    effects = {None: "", "intercept": "1", "maximal": " + ".join(["1", *terms])}[random]
    ending = f" + ({effects} | participant)" if effects else ""
    analysis = Analysis(name, outcome, rows, terms, ending, {}, {}, omitted)
    for label, prior in priors.items():
        try:
            if rows.empty:
                raise Unsupported("The study has no such trials.")
            if not terms:
                raise Unsupported(" ".join(omitted.values()))
            # Similar posteriors under one seed would share their Monte Carlo errors.
            own_seed = crc32(f"{seed} {name} {label}".encode())
            analysis.fits[label] = regress(analysis.formula, rows, prior, own_seed, workers=workers)
        except (Unsupported, NotConverged) as problem:
            analysis.problems[label] = problem
    return analysis


def compare_random_effects(maximal: Analysis, intercept: Analysis) -> pd.DataFrame:
    """Under each prior, the log Bayes factor for the maximal model over the random intercept."""
    rows, problems = [], intercept.problems | maximal.problems
    for prior in [*maximal.fits, *maximal.problems]:
        if prior in problems:
            rows.append(_no_result("random slopes", prior, problems[prior]))
            continue
        big, small = maximal.fits[prior].evidence, intercept.fits[prior].evidence
        rows.append(
            {
                "prior": prior,
                "log_bf": big.log_marginal_likelihood - small.log_marginal_likelihood,
                "log_bf_error": (big.standard_error**2 + small.standard_error**2) ** 0.5,
                "status": "ok",
            }
        )
    return pd.DataFrame(rows, columns=["prior", "log_bf", "log_bf_error", "status", "reason"])


def _horizons(rows: pd.DataFrame) -> pd.Series:
    return rows.drop_duplicates("participant")["horizon"].astype(float)


def _no_result(term: str, prior: str, problem: Exception) -> dict[str, object]:
    status = "failed" if isinstance(problem, NotConverged) else "skipped"
    return {"term": term, "prior": prior, "status": status, "reason": str(problem)}


def supported_signs(effects: pd.DataFrame) -> pd.Series:
    """For each row, the sign of the effect if its Bayes factor is above 3, and otherwise 0."""
    return np.sign(effects["mean"]) * (effects["log_bf"] > np.log(3))
