"""A fitted regression, and the questions that it can answer."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes import predictions
from funclearn.bayes.bridge import Evidence
from funclearn.bayes.linear import LinearModel
from funclearn.bayes.logistic import LogisticModel
from funclearn.bayes.matrices import Design
from funclearn.bayes.predictions import Draws
from funclearn.bayes.prior import Prior
from funclearn.bayes.statistics import Statistics
from funclearn.errors import InputError, Unsupported

SIDES = {"positive": 1, "negative": -1}


@dataclass(frozen=True)
class BayesFactor:
    """The natural log of a Bayes factor, and its Monte Carlo error."""

    log_bf: float
    error: float

    @classmethod
    def between(cls, first: Evidence, second: Evidence) -> "BayesFactor":
        log_bf = first.log_marginal_likelihood - second.log_marginal_likelihood
        return cls(log_bf, float(np.hypot(first.standard_error, second.standard_error)))

    def _repr_markdown_(self) -> str:
        return f"Log Bayes factor **{self.log_bf:.3f} ± {self.error:.2g}**"


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression that has passed its convergence checks."""

    formula: str
    prior: Prior
    effects: pd.DataFrame  # by term: mean, hdi_low, hdi_high, log_bf, log_bf_error
    parameters: pd.DataFrame  # every coefficient and SD: mean, sd, hdi_low, hdi_high
    evidence: Evidence
    reduced: dict[str, Evidence]  # the evidence of the model without each tested term
    rows: int
    dropped: int  # rows with a missing value, left out of every compared model
    posterior: Any = field(repr=False)  # an xarray.DataTree, for ArviZ
    design: Design = field(repr=False)
    _model: LinearModel | LogisticModel = field(repr=False)
    _population: Draws = field(repr=False)  # without the groups' effects
    _seed: int = field(repr=False)  # so that the same question always gets the same answer

    @property
    def family(self) -> str:
        return "gaussian" if self.design.trials is None else "binomial"

    @property
    def statistics(self) -> Statistics:
        """The sufficient statistics of a Gaussian model, for `exact_log_bf` and `sensitivity`."""
        if not isinstance(self._model, LinearModel):
            raise Unsupported("The exact route is for Gaussian models, and this one is logistic.")
        return self._model.predictors

    @cached_property
    def draws(self) -> Draws:
        """The posterior's draws as arrays, with each group's effect drawn as well."""
        if not (draws := self._population).roots:
            return draws
        effects = self._model.draw_effects(draws.beta, draws.sigma, draws.roots, self._rng(0))
        return replace(draws, effects=effects)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each row, the expected outcome with its 95% HDI, and where a new outcome would fall.

        A row whose group is unknown or left out is predicted for the whole population. A logistic
        model gives the probability of a success.
        """
        return predictions.predict(self.draws, table, self._rng(1))

    def group_effects(self, group: str | None = None) -> pd.DataFrame:
        """How far each group's intercept at 0, and slopes, lie from the population's."""
        return predictions.group_effects(self.draws, group)

    def contrasts(self, factor: str, by: str | None = None) -> pd.DataFrame:
        """The difference between each two levels of a factor, overall or at each level of `by`.

        It is that of the predictions, averaged over the fitted rows' numbers and evenly over the
        levels of other factors.
        """
        weights = predictions.contrast_weights(self.design, factor, by)
        differences = self._population.beta @ weights.to_numpy().T
        summary = predictions.summarise_draws(differences, weights.index)
        return summary.assign(p_positive=(differences > 0).mean(axis=0))

    def one_sided(self, term: str, side: str) -> BayesFactor:
        """The Bayes factor for a "positive" or "negative" coefficient, against none."""
        x = self._model.predictors
        term = x.terms[x.columns.index(term)] if term in self.effects.index else x.find_term(term)
        if side not in SIDES:
            raise InputError(f'The side is "positive" or "negative", not {side!r}.')
        if x.terms.count(term) > 1:
            raise Unsupported(f"`{term}` has several coefficients, so it has no one direction.")
        if self.prior.coefficient_mean:
            raise Unsupported("A one-sided test halves a prior that is centred on zero.")
        if term not in self.reduced:
            raise InputError(f"`{term}` was not tested: fit the model with it in `test`.")
        log_z, error = self._model.one_sided(term, SIDES[side], self._rng(2))
        null = self.reduced[term]
        log_bf = log_z - null.log_marginal_likelihood
        return BayesFactor(log_bf, float(np.hypot(error, null.standard_error)))

    def replicate(self, times: int, seed: int | None = None) -> np.ndarray:
        """Posterior predictive outcomes (times, rows), each from new people in the same design."""
        rng, draws = np.random.default_rng(seed), self._population
        beta, sigma, roots = draws.beta, draws.sigma, draws.roots
        some = rng.integers(len(beta), size=times)
        roots, sigma = [root[some] for root in roots], None if sigma is None else sigma[some]
        effects = [
            rng.standard_normal((times, len(grouping.levels), root.shape[1])) @ root.mT
            for grouping, root in zip(self.design.groupings, roots, strict=True)
        ]
        new = Draws(self.design, beta[some], sigma, roots, effects)
        return new.outcomes(new.linear_predictor(self.design.rows)[0], rng)

    def to_arviz(self) -> Any:
        """`posterior` with each row's log likelihood and predictive draws, given its group.

        Rows have the table's labels, and are sorted by them, because ArviZ pairs them by position.
        """
        import xarray as xr

        labels = self.design.rows.index
        if not labels.is_unique:
            raise InputError(
                "ArviZ needs a label for each row, and the table's index has repeats. Fit the "
                "model to `table.reset_index()`."
            )
        if labels.dtype.kind not in "iuf":  # netCDF stores numbers and text
            labels = labels.to_flat_index().map(str)
        order = np.argsort(np.array(labels.tolist()))
        eta, _ = self.draws.linear_predictor(self.design.rows)
        trace, name = self.posterior.copy(), self.design.formula.outcome.replace("/", "÷")
        at = {axis: trace["posterior"][axis] for axis in ("chain", "draw")}
        at["row"] = np.array(labels[order].tolist())
        outcomes = self.draws.outcomes(eta, self._rng(3))
        observed = self.design.y[order].astype(outcomes.dtype)
        trace["observed_data"] = xr.Dataset({name: ("row", observed)}, {"row": at["row"]})
        groups = {
            "log_likelihood": self.draws.log_likelihood(eta),
            "posterior_predictive": outcomes,
        }
        for group, values in groups.items():
            shaped = values[:, order].reshape(len(at["chain"]), -1, self.rows)
            trace[group] = xr.Dataset({name: (list(at), shaped)}, at)
        return trace

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])

    def _repr_html_(self) -> str:
        units = " A logistic model: effects are in log odds." * (self.family == "binomial")
        table = self.effects.to_html(float_format="{:.4g}".format, na_rep="–")
        return (
            f"<p><code>{escape(self.formula)}</code>: {self.rows:,} rows, and {self.dropped:,} "
            f"dropped for missing values.{units}</p>{table}"
        )


def compare(first: Regression, second: Regression) -> BayesFactor:
    """The Bayes factor for the first fit over the second. Both must explain the same outcomes."""
    if not isinstance(first, Regression) or not isinstance(second, Regression):
        raise InputError("`compare` takes two results of `regress`.")
    if first.family != second.family:
        raise InputError("A Gaussian model's density cannot be compared with a logistic one's.")
    a, b = (
        pd.DataFrame({"row": fit.design.rows.index, "y": fit.design.y, "n": fit.design.trials})
        for fit in (first, second)
    )
    same_rows = Counter(a.itertuples(index=False)) == Counter(b.itertuples(index=False))
    outcomes, others = (list(zip(table["y"], table["n"], strict=True)) for table in (a, b))
    # A table may have been renumbered. But if both fits dropped rows, they may be different ones.
    numbered = any(table["row"].tolist() == list(range(len(table))) for table in (a, b))
    renumbered = numbered and outcomes == others and not (first.dropped and second.dropped)
    # Outcomes that are mostly distinct identify their rows, in any order.
    reordered = a["y"].nunique() > len(a) / 2 and Counter(outcomes) == Counter(others)
    if not (same_rows or renumbered or reordered):
        raise InputError(
            f"The fits explain different rows or outcomes: `{first.design.formula.outcome}` in "
            f"{first.rows:,} rows, and `{second.design.formula.outcome}` in {second.rows:,}. Drop "
            "the rows with missing values first, and fit both models to that one table, with the "
            "same index."
        )
    return BayesFactor.between(first.evidence, second.evidence)
