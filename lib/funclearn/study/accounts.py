"""Accounts of how people answer the tests: agents with expectations and an imperfect memory."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from funclearn.errors import InputError
from funclearn.inputs import number_within
from funclearn.study import design

__all__ = ["GUESSERS_2018", "TUNED_ACCOUNT", "Account"]

type Array = NDArray[np.float64]

LEVEL_SD = 10.0  # doubt about the average outcome, in fruits
GUESS_SD = 7.0  # between guessers' own averages, and between one guesser's answers, as in 2018
# Of the 98 people in the authors' 2018 study, 17 always answered 0, and about as many guessed.
GUESSERS_2018 = {"constant": 0.17, "guessing": 0.19}


@dataclass(frozen=True, kw_only=True)
class Account:
    """A population of GP learners who remember with noise, and allow for that. Units are fruits.

    With u the features minus 3, an agent's prior has the mean and kernel::

        m(u) = 20 + hunch + rise · Σ u,    hunch ~ Normal(0, hunch_sd),
        k(u, u′) = 10² + slope_sd² · u·u′ + bend_sd² · exp(−|u − u′|² / 2).

    It answers with its posterior mean, plus an error.

    Parameters
    ----------
    rise : float
        The gain that an agent expects from one step of any feature.
    hunch_sd : float
        How much agents differ in their first guess of the average outcome.
    slope_sd : float
        An agent's doubt about each feature's slope.
    bend_sd : float
        The size of the bends that it expects. At 0, it can only learn straight lines.
    ignoring : float
        The share of agents who learn nothing from the cards.
    memory_sd : float
        The others remember each of their n outcomes with an error of SD `memory_sd` · √n.
    chosen_memory : float
        That error is multiplied by this if the agent chose the card.
    response_sd : float
        The SD of the error in each answer.
    guessing : float
        The share who answer at random around an average of their own, whatever they believe.
    constant : float
        The share who leave every slider at 0, but answer the pairs as the others do.
    """

    rise: float = 0.0
    hunch_sd: float = 0.0
    slope_sd: float = 3.0
    bend_sd: float = 2.0
    ignoring: float = 0.0
    memory_sd: float = 0.0
    chosen_memory: float = 1.0
    response_sd: float = 0.0
    guessing: float = 0.0
    constant: float = 0.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            share = name in ("ignoring", "guessing", "constant")
            number_within(value, name, -1000 * (name == "rise"), 1 if share else 1000)
        if self.guessing + self.constant > 1:
            raise InputError("The shares guessing and constant must add up to at most 1.")

    def draw_agents(self, n: int, rng: Generator) -> pd.DataFrame:
        """Draw the traits in which agents differ.

        Parameters
        ----------
        n : int
            The number of agents.
        rng : numpy.random.Generator

        Returns
        -------
        DataFrame
            Each agent's `hunch` and `response_sd`, and whether it `ignores` the cards, `guesses` or
            is `constant`.
        """
        z, (learning, answering) = rng.standard_normal(n), rng.random((2, n))
        guesses = answering < self.guessing
        return pd.DataFrame(
            {
                "hunch": z * np.where(guesses, GUESS_SD, self.hunch_sd),
                "ignores": learning < self.ignoring,
                "guesses": guesses,
                "constant": answering >= 1 - self.constant,
                "response_sd": np.where(guesses, GUESS_SD, self.response_sd),
            }
        )

    def answers(self, agents: pd.DataFrame, seen: Array, rng: Generator) -> Array:
        """Every agent's answer for every card, before a slider clips and rounds it.

        Parameters
        ----------
        agents : DataFrame
            The columns of `draw_agents`, and `active`.
        seen : ndarray
            The outcomes (agent, learning card), with NaN for the cards that an agent did not see.
        rng : numpy.random.Generator

        Returns
        -------
        ndarray
            The answers (agent, card), with the cards in the order of `design.CARDS`.
        """
        u = np.array(design.CARDS) - np.mean(design.FEATURE_RANGE)
        own = {name: column.to_numpy()[:, None] for name, column in agents.items()}
        level = np.mean(design.OUTCOME_RANGE) + own["hunch"]
        m = level + self.rise * u.sum(axis=1)
        bends = np.exp(-cdist(u, u, "sqeuclidean") / 2)
        k = LEVEL_SD**2 + self.slope_sd**2 * u @ u.T + self.bend_sd**2 * bends

        cards, n = seen.shape[1], np.isfinite(seen).sum(axis=1) * ~agents["ignores"].to_numpy()
        noise_sd = self.memory_sd * np.sqrt(n) * np.where(agents["active"], self.chosen_memory, 1)
        remembered = seen + noise_sd[:, None] * rng.standard_normal(seen.shape)
        mean = m + _weights(k, remembered - m[:, :cards], noise_sd, n) @ k[:cards]
        mean = np.where(own["guesses"], level, mean)
        return mean + own["response_sd"] * rng.standard_normal(mean.shape)


def on_slider(answers: Array, agents: pd.DataFrame) -> Array:
    """The estimates that agents give for these answers."""
    moved = ~agents["constant"].to_numpy()[:, None] if "constant" in agents else True
    return moved * answers.clip(*design.OUTCOME_RANGE).round()


# Notebook 12's "Expects a rise", from a fit to all the printed effects on 32 copies of the study.
TUNED_ACCOUNT = Account(
    rise=4.61,
    hunch_sd=8.48,
    slope_sd=0.97,
    memory_sd=0.87,
    chosen_memory=0.76,
    response_sd=1.64,
    **GUESSERS_2018,
)


def _weights(k: Array, y: Array, noise_sd: Array, n: NDArray[np.int64]) -> Array:
    """(K + σ²I)⁻¹ y for each agent, on the `n` cards for which its row of `y` is not NaN."""
    weights = np.zeros(y.shape)
    for size in np.unique(n[n > 0]):
        agents = np.flatnonzero(n == size)[:, None]
        cards = np.isfinite(y[agents[:, 0]]).nonzero()[1].reshape(-1, size)
        gram = k.take(cards[:, :, None] * len(k) + cards[:, None, :])  # k[i, j], but quicker
        gram[:, range(size), range(size)] += noise_sd[agents] ** 2 + 1e-6
        weights[agents, cards] = np.linalg.solve(gram, y[agents, cards][..., None])[..., 0]
    return weights
