"""Bayesian multilevel regression, with a Bayes factor for each term."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.special import ndtr, ndtri

from funclearn.bayes.bridge import Evidence
from funclearn.bayes.exact import exact_log_evidence
from funclearn.bayes.marginal import integrate_out
from funclearn.bayes.matrices import INTERCEPT, Design, build_design
from funclearn.bayes.prior import Prior, require_term
from funclearn.bayes.statistics import Statistics, summarise_design
from funclearn.errors import InputError, NotConverged
from funclearn.parallel import sweep

MAX_WORKERS = 4  # each spends seconds and 400 MB on loading PyMC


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
    statistics: Statistics = field(repr=False)

    def replicate(self, times: int, seed: int | None = None) -> np.ndarray:
        """Posterior predictive outcomes (times, rows), each from new people in the same design."""
        rng = np.random.default_rng(seed)
        draws = self.posterior["posterior"].to_dataset().stack(sample=("chain", "draw"))
        draws = draws.isel(sample=rng.integers(draws.sizes["sample"], size=times))
        draws = draws.transpose("sample", ...)
        y = draws["coefficient"].to_numpy() @ self.design.x.to_numpy().T
        y += draws["sigma"].to_numpy()[:, None] * rng.standard_normal(y.shape)
        if "sd" in draws:
            sd, z, groups = draws["sd"].to_numpy(), self.design.z.to_numpy(), self.design.groups
            for i in range(times):
                r = draws["correlation"][i].to_numpy() if "correlation" in draws else np.eye(1)
                people = sd[i] * rng.multivariate_normal(0 * sd[i], r, groups.max() + 1)
                y[i] += np.vecdot(z, people[groups])
        return y

    def _repr_html_(self) -> str:
        return (
            f"<p><code>{escape(self.formula)}</code>: {self.rows:,} rows, and {self.dropped:,} "
            f"dropped for missing values.</p>{self.effects.to_html(float_format='{:.4g}'.format)}"
        )


def regress(
    formula: str,
    table: pd.DataFrame,
    prior: Prior | None = None,
    seed: int | None = None,
    test: Sequence[str] | None = None,
    draws: int | None = None,
    workers: int = 1,
) -> Regression:
    """Fit y = Xβ + Zb + ε with b ~ Normal(0, Σ) for each group and ε ~ Normal(0, σ²).

    Each term in `test` (by default all) gets a Bayes factor against the model without its columns
    of X. `draws` is where each of four chains starts; a hard posterior gets up to six times more.
    `workers` processes share the models (-1 is every core), without changing the result.
    Raises `NotConverged` if any of the models cannot be trusted.
    """
    prior = prior or Prior()
    design = build_design(formula, table)
    statistics = summarise_design(design)
    if test is None:
        test = [term for term in dict.fromkeys(design.terms) if term != INTERCEPT]
    test = [test] if isinstance(test, str) else test
    for term in test:
        require_term(statistics, term)
    if draws is None:
        draws = 500 if design.z.shape[1] < 2 else 1500
    if not isinstance(draws, int) or draws < 100:
        raise InputError(f"`draws` must be a whole number of at least 100, not {draws!r}.")

    rng = np.random.default_rng(seed)
    models = [None, *test]
    results = sweep(
        lambda job: _fit(statistics, prior, draws, *job),
        zip(models, rng.spawn(len(models)), strict=True),
        "Fitting models",
        min(effective_n_jobs(workers), MAX_WORKERS),
    )
    fits = dict(zip(models, results, strict=True))
    variances, sample_stats, evidence = fits[None]
    reduced = {term: fits[term][2] for term in test}
    posterior, parameters = _describe(statistics, prior, variances, sample_stats, rng)

    effects = parameters.iloc[: len(design.terms)].drop(columns="sd")
    effects[["log_bf", "log_bf_error"]] = np.nan
    for term, null in reduced.items():
        effects.loc[np.array(design.terms) == term, ["log_bf", "log_bf_error"]] = (
            evidence.log_marginal_likelihood - null.log_marginal_likelihood,
            np.hypot(evidence.standard_error, null.standard_error),
        )
    return Regression(
        formula=formula,
        prior=prior,
        effects=effects.drop(index=INTERCEPT, errors="ignore").rename_axis("term"),
        parameters=parameters,
        evidence=evidence,
        reduced=reduced,
        rows=len(design.y),
        dropped=design.dropped,
        posterior=posterior,
        design=design,
        statistics=statistics,
    )


def _fit(
    statistics: Statistics, prior: Prior, draws: int, without: str | None, rng: np.random.Generator
) -> tuple[np.ndarray, Any, Evidence]:
    marginal = integrate_out(statistics, prior, without)
    from funclearn.bayes.sampling import sample_variances  # bad input need not wait for PyMC

    variances, sample_stats, evidence = sample_variances(marginal, draws, rng)
    if len(statistics.random_effects) < 2:
        # Chains that all miss a second peak look converged. The quadrature sees it.
        gap = evidence.log_marginal_likelihood - exact_log_evidence(statistics, prior, without)
        if abs(gap) > 0.05 + 5 * evidence.standard_error:
            raise NotConverged(
                f"The sampler missed part of the posterior: its log evidence is {gap:+.2f} from "
                "the exact one. Does the prior suit the outcome's units?"
            )
    return variances, sample_stats, evidence


def _describe(
    statistics: Statistics,
    prior: Prior,
    variances: np.ndarray,
    sample_stats: Any,
    rng: np.random.Generator,
) -> tuple[Any, pd.DataFrame]:
    """The posterior in the data's units, with the coefficients put back, and its summary."""
    import xarray as xr
    from arviz_stats.base import array_stats

    marginal, names = integrate_out(statistics, prior), list(statistics.random_effects)
    shape, at = variances.shape[:2], ("chain", "draw")
    means, roots = marginal.coefficients(variances.reshape(-1, variances.shape[-1]))
    beta = means + np.matvec(roots, rng.standard_normal(means.shape))
    sds = {"sigma": marginal.unit * np.sqrt(variances[..., 0])}
    posterior = xr.Dataset(
        {"coefficient": ((*at, "term"), beta.reshape(*shape, -1)), "sigma": (at, sds["sigma"])},
        {"term": list(statistics.columns), **{name: sample_stats[name] for name in at}},
    )
    if names:
        covariance = variances[..., 1:].reshape(*shape, len(names), len(names))
        sd = np.sqrt(np.diagonal(covariance, axis1=2, axis2=3))
        posterior = posterior.assign_coords(effect=names)
        posterior["sd"] = (*at, "effect"), sd * marginal.unit / statistics.z_sds
        sds |= {f"sd({name})": posterior["sd"].sel(effect=name).to_numpy() for name in names}
    if len(names) > 1:
        posterior = posterior.assign_coords(other=names)
        correlation = covariance / sd[..., None] / sd[..., None, :]
        posterior["correlation"] = (*at, "effect", "other"), correlation

    rows = [
        _mixture_summary(*c) for c in zip(means.T, np.linalg.norm(roots, axis=2).T, strict=True)
    ]
    rows += [(x.mean(), x.std(), *array_stats.hdi(x.ravel(), 0.95)) for x in sds.values()]
    summary = pd.DataFrame(rows, [*statistics.columns, *sds], ["mean", "sd", "hdi_low", "hdi_high"])
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": sample_stats}), summary


def _mixture_summary(means: np.ndarray, sds: np.ndarray) -> tuple[float, ...]:
    """Mean, SD and shortest 95% interval of an even mixture of normals.

    Each draw of the variances gives a coefficient's whole conditional distribution, which says far
    more about the interval's ends than one more draw would.
    """
    mean, sd = means.mean(), np.sqrt(means.var() + np.mean(sds**2))
    grid = mean + sd * np.sinh(np.linspace(-2.7, 2.7, 101))  # out to 7 SDs
    cdf = ndtr((grid[:, None] - means) / sds).mean(axis=1)
    # On the probit scale the quantiles are almost a straight line, so few points are enough.
    tails = np.linspace(0.001, 0.049, 481)
    lows, highs = np.interp(ndtri([tails, tails + 0.95]), ndtri(cdf.clip(1e-15, 1 - 1e-15)), grid)
    best = np.argmin(highs - lows)
    return mean, sd, lows[best], highs[best]
