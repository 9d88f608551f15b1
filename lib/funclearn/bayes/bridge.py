"""Bridge sampling (Meng and Wong, 1996; Meng and Schilling, 2002) of any unnormalised density."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit, log_expit, logsumexp

from funclearn.errors import InputError, NotConverged

type LogDensity = Callable[[np.ndarray], np.ndarray]  # a point in each row

METHODS = ("warp3", "normal")
# A user's trace is refused only past these. Our own samplers are held to stricter limits.
USABLE_RHAT = 1.05
USABLE_ESS = 100
# The error formula is a first-order one; past this it understates the real spread.
MAX_ERROR = 0.25


@dataclass(frozen=True)
class Evidence:
    """A log marginal likelihood, with its Monte Carlo error and diagnostics.

    Attributes
    ----------
    log_marginal_likelihood : float
        The natural log of p(data), with every normalising constant.
    standard_error : float
        How much that estimate would vary if you sampled again.
    pareto_k : float
        How far a few draws dominate the estimate. Above 0.7, doubt the error.
    method : str
        "warp3" or "normal" for a bridge, "importance", or "exact", which has no error to diagnose.
    iterations : int
        The number of steps that the estimate took.
    rhat, ess : float
        The largest R-hat and the smallest bulk effective sample size of any parameter.
    infinite_densities, nan_densities : int
        How many proposed points had a log density of −∞ or NaN, and so got no weight.
    """

    log_marginal_likelihood: float
    standard_error: float
    pareto_k: float
    method: str
    iterations: int
    rhat: float
    ess: float
    infinite_densities: int
    nan_densities: int

    def _repr_markdown_(self) -> str:
        if self.method == "exact":
            return f"Log marginal likelihood **{self.log_marginal_likelihood:.3f}** (exact)"
        return (
            f"Log marginal likelihood **{self.log_marginal_likelihood:.3f} ± "
            f"{self.standard_error:.2g}** ({self.method} proposal; Pareto-k {self.pareto_k:.2f}, "
            f"R-hat {self.rhat:.3f}, {self.ess:.0f} effective draws; {self.infinite_densities} "
            f"infinite and {self.nan_densities} NaN densities)"
        )


def exact_evidence(log_marginal_likelihood: float) -> Evidence:
    """An evidence that no sampling went into, with diagnostics that are as good as can be."""
    return Evidence(float(log_marginal_likelihood), 0.0, 0.0, "exact", 0, 1.0, np.inf, 0, 0)


def bridge_sample(
    model: Any,
    trace: Any,
    seed: int | None = None,
    method: str = "warp3",
    normalised: Collection[str] = (),
    max_iterations: int = 1000,
) -> Evidence:
    """Estimate the evidence of any continuous PyMC model: log p(data) = log ∫ p(data | θ) p(θ) dθ.

    Parameters
    ----------
    model : pymc.Model
        Its priors must be proper. For a Bambi model, pass `model.backend.model`.
    trace : xarray.DataTree
        The result of `pm.sample` for that model, from a NUTS sampler.
    seed : int, optional
        Makes the estimate repeatable.
    method : {"warp3", "normal"}
        Warp-III removes the posterior's skew first, at twice the number of evaluations.
    normalised : list of str
        Each `pm.Potential` and hand-written prior for which you vouch that no constant is missing.
    max_iterations : int
        How many steps the estimate may take to settle.

    Returns
    -------
    Evidence
        The difference between two models' `log_marginal_likelihood` is their log Bayes factor.

    Raises
    ------
    InputError
        If the model has no evidence, or the trace is not its own.
    NotConverged
        If the estimate cannot be trusted.

    Examples
    --------
    Under a uniform prior every count from 0 to 20 is equally likely, so the answer is log(1/21).

    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     hits = pm.Binomial("hits", n=20, p=pm.Beta("rate", 1, 1), observed=7)
    ...     trace = pm.sample(500, tune=300, chains=4, cores=1, random_seed=1, quiet=True)
    >>> round(bridge_sample(model, trace, seed=1).log_marginal_likelihood, 1)
    -3.0
    """
    from funclearn.bayes._engines.pymc_density import checked_density

    normalised = [normalised] if isinstance(normalised, str) else normalised
    density, draws = checked_density(model, trace, normalised)
    return bridge(density, draws, np.random.default_rng(seed), method, max_iterations)


def bridge(
    log_density: LogDensity,
    draws: np.ndarray,
    rng: np.random.Generator,
    method: str = "warp3",
    max_iterations: int = 1000,
) -> Evidence:
    """Estimate Z = ∫ q(θ) dθ from `draws` (chain, draw, parameter) of q / Z.

    The first half of each chain fits a normal proposal g. With w = q / g, the second half (n₁
    draws) and n₂ draws of g then give Z as the fixed point of

        Z = mean_g[w / (n₁w + n₂Z)] / mean_q[1 / (n₁w + n₂Z)].

    Warp-III first averages q with its mirror image, which removes its skew and keeps Z.
    """
    from arviz_stats.base import array_stats

    if method not in METHODS:
        raise InputError(f"The proposal must be one of {METHODS}, not {method!r}.")
    rhat, ess = check_mixing(draws)
    chains, length, size = draws.shape
    # Fitting and scoring on the same draws would bias the estimate downwards.
    fitting, scoring = (half.reshape(-1, size) for half in np.array_split(draws, 2, axis=1))
    if len(fitting) < 5 * size:
        raise NotConverged(f"Too few draws to fit a proposal to {size} parameters: sample more.")
    centre = fitting.mean(axis=0)
    try:
        factor = np.linalg.cholesky(np.atleast_2d(np.cov(fitting.T)))
    except np.linalg.LinAlgError as singular:
        raise NotConverged("The draws do not vary in every direction.") from singular

    standard = solve_triangular(factor, (scoring - centre).T, lower=True).T
    standard = np.vstack([standard, rng.standard_normal((chains * length, size))])
    signs = (1, -1) if method == "warp3" else (1,)
    log_q = np.array([log_density(centre + sign * standard @ factor.T) for sign in signs])
    if poles := np.isposinf(log_q).sum():
        raise NotConverged(f"The density is infinite at {poles} points.")
    if impossible := (~np.isfinite(log_q[0, : len(scoring)])).sum():
        raise NotConverged(f"The density is zero or NaN at {impossible} of the posterior's draws.")
    undefined = np.isnan(log_q)
    log_g = -(standard**2 + np.log(2 * np.pi)).sum(axis=1) / 2 - np.log(factor.diagonal()).sum()
    log_w = logsumexp(np.where(undefined, -np.inf, log_q), axis=0) - np.log(len(signs)) - log_g
    posterior, proposed = log_w[: len(scoring)].reshape(chains, -1), log_w[len(scoring) :]

    # Autocorrelated draws are worth fewer than their number.
    log_odds = np.log(min(ess / 2, posterior.size) / proposed.size)
    log_z, iterations = _fixed_point(posterior, proposed, log_odds, max_iterations)
    above, below = expit(proposed - log_z + log_odds), expit(log_z - log_odds - posterior)
    with np.errstate(all="ignore"):
        # Frühwirth-Schnatter (2004): the two means' squared relative errors add.
        error = np.sqrt(
            above.var() / above.mean() ** 2 / above.size
            + below.var() / below.mean() ** 2 / array_stats.ess(below, method="mean")
        )
    if not error <= MAX_ERROR:
        raise NotConverged(
            f"Too few effective draws lie where the posterior and the proposal overlap (error of "
            f"about {error:.2f}): sample more, or reparametrise the model."
        )
    tails = [array_stats.pareto_khat(t.reshape(1, -1), tail="right") for t in (above, below)]
    return Evidence(
        log_marginal_likelihood=log_z,
        standard_error=float(error),
        pareto_k=float(np.fmax(*tails)),
        method=method,
        iterations=iterations,
        rhat=rhat,
        ess=ess,
        infinite_densities=int(np.isneginf(log_q).sum()),
        nan_densities=int(undefined.sum()),
    )


def check_mixing(draws: np.ndarray) -> tuple[float, float]:
    """The worst R-hat and bulk effective sample size, if they are good enough to go on."""
    from arviz_stats.base import array_stats

    chains, length, size = draws.shape
    if length < 20 or chains * length < USABLE_ESS:
        raise NotConverged(f"Too few effective draws: there are only {chains * length} in all.")
    if chains == 1:
        draws = draws[0, : length // 2 * 2].reshape(2, -1, size)
    with np.errstate(all="ignore"):
        rhat = float(np.max(array_stats.rhat(draws, chain_axis=0, draw_axis=1)))
        ess = float(np.min(array_stats.ess(draws, chain_axis=0, draw_axis=1)))
    if not rhat <= USABLE_RHAT:
        raise NotConverged(
            f"The chains have not mixed: R-hat is {rhat:.2f}, above {USABLE_RHAT}, with {ess:.0f} "
            "effective draws."
        )
    if not ess >= USABLE_ESS:
        raise NotConverged(f"Too few effective draws: {ess:.0f}, and {USABLE_ESS} are needed.")
    return rhat, ess


def _fixed_point(
    posterior: np.ndarray, proposed: np.ndarray, log_odds: float, max_iterations: int
) -> tuple[float, int]:
    """Iterate in logs, where each term is a logistic function and nothing overflows."""
    if not np.isfinite(proposed).any():
        raise NotConverged("The density is zero or NaN at every proposed point.")
    log_z = np.median(posterior)
    for iteration in range(1, max_iterations + 1):
        above = logsumexp(log_expit(proposed - log_z + log_odds)) - np.log(proposed.size)
        below = logsumexp(log_expit(log_z - log_odds - posterior)) - np.log(posterior.size)
        step = above - below - log_odds
        log_z += step
        if abs(step) < 1e-7:
            return float(log_z), iteration
    raise NotConverged(f"The bridge iteration did not converge in {max_iterations} steps.")
