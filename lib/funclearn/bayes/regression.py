"""Bayesian multilevel regression, with a Bayes factor for each term.

`regress` turns a formula into matrices (`design.py`), has an engine fit the model with and without
each term (`_engines`), and returns a `Regression`, whose draws answer questions (`predict.py`).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property, partial
from html import escape
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes import predict
from funclearn.bayes._engines import Model, Samples, Variables
from funclearn.bayes._engines.gaussian import GaussianModel, Statistics
from funclearn.bayes._engines.logistic import LogisticModel
from funclearn.bayes.bridge import Evidence
from funclearn.bayes.design import Design, build_design
from funclearn.bayes.formulas import AT_ZERO
from funclearn.bayes.predict import Draws
from funclearn.bayes.prior import Prior, checked_prior
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import whole_number
from funclearn.parallel import count_workers, sweep

MAX_WORKERS = 4  # each spends seconds and 400 MB on loading PyMC
FEW_DRAWS = 500  # of each chain
MAX_POINTWISE = 50_000_000  # draws times rows, which take 600 MB in `to_arviz`
SIDES = {"positive": 1, "negative": -1}


def regress(
    formula: str,
    table: pd.DataFrame,
    prior: Prior | None = None,
    seed: int | None = None,
    test: Sequence[str] | None = None,
    draws: int | None = None,
    workers: int = 1,
    family: str | None = None,
    method: str | None = None,
) -> "Regression":
    """Fit a Bayesian regression, and give each term a Bayes factor against the model without it.

    The model is y = Xβ + Zb + ε, with b ~ Normal(0, Σ) for each group and ε ~ Normal(0, σ²). For a
    yes-or-no outcome, Xβ + Zb is the log odds of a yes instead.

    Parameters
    ----------
    formula : str
        As in R's lme4, such as "rt ~ a * b + (1 + a | person)". A model may have one grouping
        factor with slopes, or two with intercepts. A logistic one has one random intercept at most.
    table : pandas.DataFrame
        A row for each observation. Rows with a missing value are left out of every compared model.
    prior : Prior, optional
        The default scales to the data, so that no unit or origin changes a Bayes factor.
    seed : int, optional
        Makes the draws repeatable on one machine. It does not change an exact fit's `effects`.
    test : list of str, optional
        The terms that get a Bayes factor, at the cost of one more fit each. The default is all.
    draws : int, optional
        How many draws each of four chains starts with; a hard posterior gets more. The default is
        500, or 1,500 with several correlated random effects.
    workers : int
        How many processes share sampled models, up to four; -1 is every core. It changes no result.
    family : {"gaussian", "binomial"}, optional
        By default the model is logistic for an outcome of 1 and 0, True and False, yes and no, or
        `cbind(successes, failures)`. Pass "gaussian" to treat two values as numbers.
    method : {"exact", "bridge"}, optional
        "exact" sums over a grid, and is the default for a Gaussian model with at most one random
        effect. Other models use importance sampling by default. "bridge" samples with PyMC and
        then bridges, as Jones et al. do. It is not for crossed or logistic models.

    Returns
    -------
    Regression
        Its `effects` table has the estimates and the log Bayes factors.

    Raises
    ------
    InputError
        If the formula, the table or an argument cannot be read.
    Unsupported
        If the data cannot support the model, as when a predictor is constant.
    NotConverged
        If any of the models cannot be trusted.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"hint": [0, 1], "right": [20, 41], "wrong": [30, 9]})
    >>> fit = regress("cbind(right, wrong) ~ hint", table, seed=1)
    >>> fit.effects[["mean", "log_bf"]].round()  # doctest: +NORMALIZE_WHITESPACE
          mean  log_bf
    term
    hint   2.0     8.0
    >>> fit.predict(table)["mean"].round(1).tolist()
    [0.4, 0.8]
    """
    prior, workers = checked_prior(prior), min(count_workers(workers), MAX_WORKERS)
    model = _choose_model(build_design(formula, table, family), prior, method)
    if isinstance(model, GaussianModel) and model.exact:
        workers = 1  # starting a process takes longer than the whole fit
    design, test = model.design, [test] if isinstance(test, str) else test
    test = design.formula.terms if test is None else list(map(model.predictors.find_term, test))
    if draws is None:
        draws = FEW_DRAWS * (1 if design.z.shape[1] < 2 else 3)
    if isinstance(seed, Real):
        whole_number(seed, "The seed")
    draws = whole_number(draws, "`draws`", 100)

    rng = np.random.default_rng(seed)
    lacking = [None, *dict.fromkeys(test)]
    jobs = zip(lacking, rng.spawn(len(lacking)), strict=True)
    fits = sweep(lambda job: model.sample(job[0], draws, job[1]), jobs, "Fitting models", workers)
    samples = dict(zip(lacking, fits, strict=True))
    evidence, reduced = fits[0].evidence, {term: samples[term].evidence for term in test}

    variables, coefficients = model.describe(fits[0], rng)
    parameters = predict.summarise_parameters(*predict.as_reported(design, variables))
    if coefficients is not None:
        parameters.iloc[: len(coefficients)] = coefficients
    effects = parameters.iloc[: len(design.terms)].drop(columns="sd")
    effects[["log_bf", "log_bf_error"]] = np.nan
    for term, null in reduced.items():
        bayes_factor = astuple(_between(evidence, null))
        effects.loc[np.array(design.terms) == term, ["log_bf", "log_bf_error"]] = bayes_factor
    return Regression(
        formula=formula,
        prior=prior,
        effects=effects.drop(index=AT_ZERO, errors="ignore").rename_axis("term"),
        parameters=parameters,
        evidence=evidence,
        reduced=reduced,
        rows=len(design.y),
        dropped=design.dropped,
        design=design,
        _model=model,
        _samples=samples,
        _variables=variables,
        _seed=int(rng.integers(2**63)),
    )


def _choose_model(design: Design, prior: Prior, method: str | None) -> Model:
    """The one place that decides how a formula is fitted."""
    if method not in (None, "exact", "bridge"):
        raise InputError(f'The method is "exact" or "bridge", not {method!r}.')
    if design.trials is not None or len(design.groupings) > 1:
        if method:
            raise Unsupported("Crossed and logistic models use importance sampling: omit `method`.")
        if design.trials is not None:
            return LogisticModel(design, prior)
        return GaussianModel(design, prior, "importance")
    if method == "bridge":
        return GaussianModel(design, prior, "nuts")
    if len(design.random.columns) < 2:
        return GaussianModel(design, prior, "grid")
    if method:
        raise Unsupported("The exact route covers one random effect: omit `method`.")
    return GaussianModel(design, prior, "importance", "nuts")  # NUTS is slow, but fails less


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression that has passed its convergence checks.

    Attributes
    ----------
    formula, prior
        What was fitted.
    effects : pandas.DataFrame
        For each coefficient but the intercept, its `mean`, its 95% interval from `hdi_low` to
        `hdi_high`, and its term's `log_bf` with its Monte Carlo error `log_bf_error`, which is 0
        on the exact route.
    parameters : pandas.DataFrame
        The `mean`, `sd`, `hdi_low` and `hdi_high` of every coefficient and SD.
    evidence : Evidence
        The marginal likelihood of the whole model.
    reduced : dict
        The evidence of the model without each tested term.
    rows, dropped : int
        How many rows were used, and how many were left out for a missing value.
    design : Design
        The `rows`, the outcome `y` and the matrices `x` and `z`, exactly as they were fitted.
    """

    formula: str
    prior: Prior
    effects: pd.DataFrame
    parameters: pd.DataFrame
    evidence: Evidence
    reduced: dict[str, Evidence]
    rows: int
    dropped: int
    design: Design = field(repr=False)
    _model: Model = field(repr=False)
    _samples: Samples = field(repr=False)
    _variables: Variables = field(repr=False)
    _seed: int = field(repr=False)  # so that the same question always gets the same answer

    @property
    def family(self) -> str:
        """Either "gaussian" or "binomial"."""
        return "gaussian" if self.design.trials is None else "binomial"

    @property
    def statistics(self) -> Statistics:
        """The sufficient statistics of a Gaussian model, for `exact_log_bf` and `sensitivity`."""
        if not isinstance(self._model, GaussianModel):
            raise Unsupported("The exact route is for Gaussian models, and this one is logistic.")
        return self._model.predictors

    @cached_property
    def posterior(self) -> Any:
        """The draws as an `xarray.DataTree`, for ArviZ."""
        reported = predict.as_reported(self.design, self._variables)
        return predict.as_trace(*reported, self._samples[None].stats)

    @cached_property
    def draws(self) -> Draws:
        """The posterior's draws as arrays, with each group's effect drawn as well."""
        draw_effects = partial(self._model.draw_effects, rng=self._rng(0))
        return predict.joint_draws(self.design, self._variables, draw_effects)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """Predict the outcome of each row of a table.

        Parameters
        ----------
        table : pandas.DataFrame
            The predictors. A row whose group is new or left out is predicted for the population.

        Returns
        -------
        pandas.DataFrame
            The expected outcome `mean`, from `hdi_low` to `hdi_high`. One new outcome would fall
            from `outcome_low` to `outcome_high`. A logistic model gives a success's probability.
        """
        return predict.predict(self.draws, table, self._rng(1))

    def group_effects(self, group: str | None = None) -> pd.DataFrame:
        """How far each group's intercept at 0, and its slopes, lie from the population's.

        Parameters
        ----------
        group : str, optional
            Which grouping factor, if the model has two.

        Returns
        -------
        pandas.DataFrame
            The `mean`, `sd`, `hdi_low` and `hdi_high` of each group's effects.
        """
        return predict.group_effects(self.draws, group)

    def contrasts(self, factor: str, by: str | None = None) -> pd.DataFrame:
        """The difference between the predictions at each two levels of a factor.

        It is averaged over the fitted rows' numbers, and evenly over the levels of other factors.

        Parameters
        ----------
        factor : str
            The factor whose levels are compared.
        by : str, optional
            A second factor, at each level of which they are compared.

        Returns
        -------
        pandas.DataFrame
            Each difference's `mean`, `sd`, `hdi_low` and `hdi_high`, and its `p_positive`.
        """
        weights = predict.contrast_weights(self.design, factor, by)
        differences = self.draws.beta @ weights.to_numpy().T
        summary = predict.summarise_draws(differences, weights.index)
        return summary.assign(p_positive=(differences > 0).mean(axis=0))

    def one_sided(self, term: str, side: str) -> "BayesFactor":
        """The Bayes factor for an effect in one direction, against no effect.

        Parameters
        ----------
        term : str
            A tested term that has a single coefficient.
        side : {"positive", "negative"}
            The half of the prior that is kept.

        Returns
        -------
        BayesFactor
        """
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
        half = self._model.one_sided(self._samples, term, SIDES[side], self._rng(2))
        return _between(half, self.reduced[term])

    def replicate(self, times: int, seed: int | None = None) -> np.ndarray:
        """Draw whole studies from the posterior, with new people in the same design.

        Parameters
        ----------
        times : int
            How many studies.
        seed : int, optional
            Makes the draws repeatable.

        Returns
        -------
        numpy.ndarray
            Outcomes (times, rows), in the order of `design.rows`.
        """
        rng, draws = np.random.default_rng(seed), self.draws
        beta, sigma, roots = draws.beta, draws.sigma, draws.roots
        some = rng.integers(len(beta), size=times)
        roots, sigma = [root[some] for root in roots], None if sigma is None else sigma[some]
        effects = [
            rng.standard_normal((times, len(grouping.levels), root.shape[1])) @ root.mT
            for grouping, root in zip(self.design.groupings, roots, strict=True)
        ]
        new = Draws(self.design, beta[some], sigma, roots, lambda _: effects)
        return new.outcomes(new.linear_predictor(self.design.rows)[0], rng)

    def to_arviz(self) -> Any:
        """Add each row's log likelihood and predictive draws, given its group, to `posterior`.

        To fit in memory, a large table's chains are thinned, but never below 500 draws each.

        Returns
        -------
        xarray.DataTree
            Rows are sorted by the table's labels, because ArviZ pairs them by position.
        """
        chains, length, _ = self._variables["coefficient"].shape
        step = max(1, min(-(-chains * length * self.rows // MAX_POINTWISE), length // FEW_DRAWS))
        kept = {name: values[:, ::step] for name, values in self._variables.items()}
        draws = predict.joint_draws(self.design, kept, self.draws.draw_effects)
        thinned = self.posterior.isel(draw=slice(None, None, step))
        return predict.with_rows(thinned, self.draws if step == 1 else draws, self._rng(3))

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])

    def _repr_html_(self) -> str:
        units = " A logistic model: effects are in log odds." * (self.family == "binomial")
        table = self.effects.to_html(float_format="{:.4g}".format, na_rep="–")
        return (
            f"<p><code>{escape(self.formula)}</code>: {self.rows:,} rows, and {self.dropped:,} "
            f"dropped for missing values.{units}</p>{table}"
        )


@dataclass(frozen=True)
class BayesFactor:
    """The evidence for one model over another.

    Attributes
    ----------
    log_bf : float
        The natural log of the Bayes factor, which is above zero if it favours the first model.
    error : float
        How much that would vary with the seed.
    """

    log_bf: float
    error: float

    def _repr_markdown_(self) -> str:
        error = f" ± {self.error:.2g}" if self.error else " (exact)"
        return f"Log Bayes factor **{self.log_bf:.3f}{error}**"


def _between(first: Evidence, second: Evidence) -> BayesFactor:
    log_bf = first.log_marginal_likelihood - second.log_marginal_likelihood
    return BayesFactor(log_bf, float(np.hypot(first.standard_error, second.standard_error)))


def compare(first: Regression, second: Regression) -> BayesFactor:
    """The Bayes factor for one fit over another.

    Parameters
    ----------
    first, second : Regression
        They may differ in terms, random effects and priors, but must explain the same outcomes.

    Returns
    -------
    BayesFactor
    """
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
    return _between(first.evidence, second.evidence)
