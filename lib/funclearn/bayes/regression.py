"""Bayesian multilevel regression, with a Bayes factor for each term."""

from collections.abc import Sequence
from dataclasses import astuple
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from funclearn.bayes.formulas import AT_ZERO
from funclearn.bayes.linear import LinearModel
from funclearn.bayes.logistic import LogisticModel
from funclearn.bayes.matrices import Design, build_design
from funclearn.bayes.predictions import Draws, reported, summarise_draws
from funclearn.bayes.prior import Prior, checked_prior
from funclearn.bayes.results import BayesFactor, Regression
from funclearn.errors import InputError
from funclearn.parallel import count_workers, sweep

MAX_WORKERS = 4  # each spends seconds and 400 MB on loading PyMC


def regress(
    formula: str,
    table: pd.DataFrame,
    prior: Prior | None = None,
    seed: int | None = None,
    test: Sequence[str] | None = None,
    draws: int | None = None,
    workers: int = 1,
    family: str | None = None,
) -> Regression:
    """Fit y = Xβ + Zb + ε with b ~ Normal(0, Σ) for each group and ε ~ Normal(0, σ²).

    For a yes-or-no outcome, Xβ + Zb is the log odds of a yes instead, unless `family="gaussian"`.
    Each term in `test` (by default all) gets a Bayes factor against the model without its columns
    of X. `draws` is where each of four chains starts; a hard posterior gets more.
    `workers` processes share the models (-1 is every core), without changing the result.
    Raises `NotConverged` if any of the models cannot be trusted.
    """
    prior, workers = checked_prior(prior), min(count_workers(workers), MAX_WORKERS)
    design = build_design(formula, table, family)
    model = (LinearModel if design.trials is None else LogisticModel)(design, prior)
    design, test = model.design, [test] if isinstance(test, str) else test
    test = design.formula.terms if test is None else list(map(model.predictors.find_term, test))
    if draws is None:
        draws = 500 if design.z.shape[1] < 2 else 1500
    if isinstance(seed, Real) and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed is a whole number from 0, not {seed!r}.")
    if not isinstance(draws, int | np.integer) or draws < 100:
        raise InputError(f"`draws` must be a whole number of at least 100, not {draws!r}.")

    rng = np.random.default_rng(seed)
    lacking = [None, *dict.fromkeys(test)]
    jobs = zip(lacking, rng.spawn(len(lacking)), strict=True)
    fits = sweep(
        lambda job: model.sample(job[0], int(draws), job[1]), jobs, "Fitting models", workers
    )
    model.samples = dict(zip(lacking, fits, strict=True))
    evidence, reduced = fits[0].evidence, {term: model.samples[term].evidence for term in test}

    variables, coefficients = model.describe(rng)
    posterior, parameters = _posterior(design, variables, fits[0].stats)
    if coefficients is not None:
        parameters.iloc[: len(coefficients)] = coefficients
    effects = parameters.iloc[: len(design.terms)].drop(columns="sd")
    effects[["log_bf", "log_bf_error"]] = np.nan
    for term, null in reduced.items():
        bayes_factor = astuple(BayesFactor.between(evidence, null))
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
        posterior=posterior,
        design=design,
        _model=model,
        _population=_population(design, variables),
        _seed=int(rng.integers(2**63)),
    )


def _population(design: Design, variables: dict[str, np.ndarray]) -> Draws:
    """β, σ and for each grouping a root of Σ, with the chains joined."""
    flat = {name: np.concatenate(values) for name, values in variables.items()}
    roots = []
    if design.groupings:
        sd, correlation = _split(flat["covariance"])
        roots = [each[:, None, None] for each in sd.T]
        if design.z.shape[1] > 1:
            sizes, axes = np.linalg.eigh(correlation)
            roots = [sd[..., None] * axes * np.sqrt(sizes.clip(0))[:, None]]
    return Draws(design, flat["coefficient"], flat.get("sigma"), roots, [])


def _split(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    return sd, covariance / sd[..., None] / sd[..., None, :]


def _posterior(
    design: Design, variables: dict[str, np.ndarray], sample_stats: Any
) -> tuple[Any, pd.DataFrame]:
    """Arrays (chain, draw, ·) as a trace for ArviZ, and a summary of the coefficients and SDs."""
    import xarray as xr

    terms, effects, (fixed, random) = reported(design.x), reported(design.z), design.to_zero
    variables = variables | {"coefficient": variables["coefficient"] @ fixed.T}
    if len(design.groupings) > 1:
        effects = [f"{AT_ZERO} | {grouping.name}" for grouping in design.groupings]
    if design.z.shape[1] > 1:
        covariance = random @ variables.pop("covariance") @ random.T
        variables["sd"], variables["correlation"] = _split(covariance)
    elif design.groupings:
        variables["sd"], _ = _split(variables.pop("covariance"))
    chains, length, _ = variables["coefficient"].shape
    labels: dict[Any, Any] = {"chain": range(chains), "draw": range(length), "term": terms}
    labels |= {"effect": effects, "other": effects}
    axes = {
        "coefficient": ["term"],
        "sigma": [],
        "sd": ["effect"],
        "correlation": ["effect", "other"],
    }
    posterior = xr.Dataset({k: (["chain", "draw", *axes[k]], v) for k, v in variables.items()})
    trace = {"posterior": posterior.assign_coords({axis: labels[axis] for axis in posterior.dims})}
    if sample_stats is not None:
        trace["sample_stats"] = sample_stats.drop_attrs()

    rows = {"coefficient": terms, "sigma": ["sigma"], "sd": [f"sd({e})" for e in effects]}
    summaries = [
        summarise_draws(variables[name].reshape(chains * length, -1), index)
        for name, index in rows.items()
        if name in variables
    ]
    return xr.DataTree.from_dict(trace), pd.concat(summaries)
