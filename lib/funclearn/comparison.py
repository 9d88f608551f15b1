"""What every comparison of models shares: its fits, and which model is the most common.

The second is random-effects model selection (Stephan et al., 2009), protected against the chance
that all models are equally frequent (Rigoux et al., 2014).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import integrate, special

from funclearn._fast import Array, Indices
from funclearn.errors import InputError, NotConverged
from funclearn.inputs import finite

STEPS = 100_000
TIE = 1e-6  # in log evidence


class FittedModels[M](ABC):
    """Every model fitted to every person. `fits` has a row for each pair."""

    fits: pd.DataFrame
    models: dict[str, M]
    _title: ClassVar[str]
    _score: ClassVar[str]  # the column that `wide` shows unless asked for another

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Summarise the fits, with a row per model."""

    @property
    @abstractmethod
    def _labels(self) -> pd.DataFrame:
        """A row per person, with the columns of `fits` that say who they are."""

    def wide(self, column: str | None = None) -> pd.DataFrame:
        """Lay out one column of `fits` by person and model.

        Parameters
        ----------
        column : str, optional
            A score or a parameter. The default is "r2" for choices and "log_score" for estimates.

        Returns
        -------
        DataFrame
            A row per person and a column per model.
        """
        values = self.fits[column or self._score].to_numpy()[self._rows()]
        index = self._labels.set_index(list(self._labels)).index
        return pd.DataFrame(values, index, pd.Index(list(self.models), name="model"))

    def _rows(self) -> Indices:
        """The row of `fits` for each person and model, however that table has been sorted."""
        keys = self._labels.merge(pd.Series(list(self.models), name="model"), how="cross")
        rows = keys.merge(self.fits[list(keys)].assign(_row=range(len(self.fits))), how="left")
        if len(rows) != len(keys) or rows["_row"].isna().any():
            raise InputError("fits must keep one row for each person and model")
        return rows["_row"].to_numpy().reshape(-1, len(self.models))

    def _model(self, name: str) -> M:
        if name not in self.models:
            raise InputError(f"{name!r} is not in this comparison")
        return self.models[name]

    def _shown(self) -> pd.DataFrame:
        return self.summary().round(3)

    def __repr__(self) -> str:
        count = self._labels["participant"].nunique()
        return f"{self._title} fitted to {count} people\n{self._shown()}"

    def _repr_html_(self) -> str:
        return self._shown().to_html(na_rep="")


def winners(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """For each column: how many people it fits best, and its protected exceedance probability."""
    best = best_shares(log_evidence.to_numpy()).sum(axis=0)
    pxp = protected_exceedance(log_evidence).protected
    return pd.DataFrame({"best": best, "pxp": pxp}, log_evidence.columns)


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
