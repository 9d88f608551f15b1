"""Populations of simulated searchers: which model each follows, and with what τ and β."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.inputs import finite, whole_number

__all__ = ["IDEAL", "TUNED", "Population"]

# How many people each model described best in the paper.
MODEL_MIX = {
    "GP-UCB": 89,
    "GP-mean": 23,
    "GP-uncertainty": 60,
    "linear-UCB": 15,
    "linear-mean": 4,
    "linear-uncertainty": 3,
}


@dataclass(frozen=True)
class Population:
    """Simulated searchers, whose τ and β are log-normal.

    Parameters
    ----------
    tau : float
        The median temperature.
    beta : float
        The median exploration bonus.
    spread : float
        The SD of log τ and of log β between agents.
    mix : mapping
        How many agents follow each model, as whole proportions. The default is the number of
        people whom each described best in the paper.
    same_weight : bool
        UCB weighs uncertainty by β/τ. If this is True, so does an agent who samples by uncertainty
        alone. Otherwise that agent is close to random, since σ varies far less over cards than μ.

    Examples
    --------
    >>> population = Population(tau=0.05, beta=2, mix={"GP-UCB": 3, "GP-mean": 1})
    >>> population.draw(8, np.random.default_rng(1))["model"].value_counts().to_dict()
    {'GP-UCB': 6, 'GP-mean': 2}
    """

    tau: float
    beta: float
    spread: float = 0.5
    mix: Mapping[str, int] = field(default_factory=MODEL_MIX.copy)
    same_weight: bool = True

    def __post_init__(self) -> None:
        tau, beta, spread = finite([self.tau, self.beta, self.spread], "τ, β and their spread")
        if min(tau, beta) <= 0 or spread < 0:
            raise InputError("τ and β must be above 0, and their spread cannot be negative.")

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """Draw agents, with their models in proportion and in random order.

        Parameters
        ----------
        n : int
            The number of agents.
        rng : numpy.random.Generator

        Returns
        -------
        DataFrame
            Each agent's model, tau and beta. Only UCB has a β.
        """
        whole_number(n, "The number of agents")
        return self.traits(pd.Series(rng.permutation(in_proportion(self.mix, n)), dtype=str), rng)

    def traits(self, model: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
        """Draw τ and β for agents whose models are given.

        Parameters
        ----------
        model : Series
            Each agent's model, by name.
        rng : numpy.random.Generator

        Returns
        -------
        DataFrame
            Each agent's model, tau and beta. Only UCB has a β.
        """
        tau, beta = rng.lognormal(np.log([self.tau, self.beta]), self.spread, (len(model), 2)).T
        tau = np.where(self.same_weight & model.str.endswith("uncertainty"), tau / beta, tau)
        beta = np.where(model.str.endswith("UCB"), beta, np.nan)
        return pd.DataFrame({"model": model, "tau": tau, "beta": beta})


def in_proportion[T](counts: Mapping[T, int], n: int) -> list[T]:
    """`n` items, each as near to its share of `counts` as whole numbers allow."""
    items = [item for item, count in counts.items() for _ in range(count)]
    return [items[(2 * i + 1) * len(items) // (2 * n)] for i in range(n)]


# Tuned to the six printed mean R² values. `retune` in notebook 09 repeats the search.
TUNED = Population(tau=0.055, beta=3.5)
# Not fitted to any result.
IDEAL = Population(tau=0.05, beta=2.0, same_weight=False)
