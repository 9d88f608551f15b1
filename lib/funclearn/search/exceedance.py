"""Which model is the most frequent in the population, if people differ in their models.

Random-effects model selection (Stephan et al., 2009), protected against the chance that all
models are equally frequent (Rigoux et al., 2014).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, special

from funclearn._fast import Array
from funclearn.errors import InputError, NotConverged
from funclearn.learners.task import finite

STEPS = 100_000
TIE = 1e-6  # in log evidence


@dataclass(frozen=True, eq=False)
class Exceedance:
    """How common each model is in the population.

    Attributes
    ----------
    frequency : ndarray
        Each model's expected share of people.
    exceedance : ndarray
        The probability that each is the most common.
    protected : ndarray
        The same, allowing for the chance that all are equally common.
    omnibus_risk : float
        The posterior probability that they are.
    """

    frequency: Array
    exceedance: Array
    protected: Array
    omnibus_risk: float


def protected_exceedance(log_evidence: ArrayLike) -> Exceedance:
    """Find how probable it is that each of K models is the most common in the population.

        frequencies ~ Dirichlet(1/K, …, 1/K)        protected = (1 − risk)·exceedance + risk / K

    The posterior is the variational one, and its free energy stands in for the evidence.

    Parameters
    ----------
    log_evidence : array_like
        A row per person and a column per model.

    Returns
    -------
    Exceedance
        Each model's frequency, exceedance and protected exceedance, and the omnibus_risk.

    Examples
    --------
    >>> protected_exceedance([[0, -5]] * 12).protected.round(2).tolist()
    [1.0, 0.0]
    """
    evidence = finite(log_evidence, "log_evidence")
    if evidence.ndim != 2 or evidence.size == 0:
        raise InputError("log_evidence must have a row per person and a column per model")
    evidence -= evidence.max(axis=1, keepdims=True)
    models = evidence.shape[1]
    prior = np.full(models, 1 / models)
    likelihood, counts = np.exp(evidence), prior + len(evidence) / models
    for _ in range(STEPS):
        weights = np.exp(special.digamma(counts))
        previous, counts = counts, prior + weights * ((1 / (likelihood @ weights)) @ likelihood)
        if np.abs(counts - previous).max() < 1e-9 * len(evidence):
            break
    else:
        raise NotConverged("The models' frequencies did not converge")

    log_frequency = special.digamma(counts) - special.digamma(counts.sum())
    divergence = _log_beta(prior) - _log_beta(counts) + (counts - prior) @ log_frequency
    differing = special.logsumexp(evidence + log_frequency, axis=1).sum() - divergence
    equal = special.logsumexp(evidence - np.log(models), axis=1).sum()
    risk = float(special.expit(equal - differing))
    exceedance = _probability_largest(counts)
    protected = (1 - risk) * exceedance + risk / models
    return Exceedance(counts / counts.sum(), exceedance, protected, risk)


def _log_beta(counts: Array) -> float:
    return special.gammaln(counts).sum() - special.gammaln(counts.sum())


def _probability_largest(counts: Array) -> Array:
    """A Dirichlet is normalised gammas, so integrate over the quantiles of each gamma in turn."""

    def others_are_smaller(quantile: float) -> Array:
        below = special.gammainc(counts, special.gammaincinv(counts, quantile)[:, None])
        np.fill_diagonal(below, 1)
        return below.prod(axis=1)

    probability = integrate.quad_vec(others_are_smaller, 0, 1, epsabs=1e-7)[0]
    return probability / probability.sum()


def best_shares(log_evidence: Array) -> Array:
    """1 for the best model in each row, shared in a tie, and 0 for the others."""
    best = log_evidence >= log_evidence.max(axis=1, keepdims=True) - TIE
    return best / best.sum(axis=1, keepdims=True)
