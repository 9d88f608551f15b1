"""Sampling strategies: how much each option is worth to someone about to choose."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from funclearn.search.task import Array, Task


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a person knows just before a choice.

    Inputs are in the task's own units. Outcomes and beliefs are scaled, so that the outcome
    range runs from −0.5 to 0.5. A baseline has no learner, and its mean and SD are NaN.
    """

    task: Task
    seen: Array  # the inputs observed so far in this round, in order
    outcomes: Array
    mean: Array  # a value per option
    sd: Array

    @property
    def options(self) -> Array:
        """A row per option, a column per feature."""
        return self.task.options

    @property
    def last(self) -> Array | None:
        """The features of the latest observation, or None at the start of a round."""
        return self.seen[-1] if len(self.seen) else None


# A strategy returns a utility per option; or a tuple (utility, bonus), to have β weigh the bonus;
# or a dictionary of named terms, to have a signed weight fitted to each.
type Strategy = Callable[[Trial], Array | float | tuple[Array, Array] | dict[str, Array | float]]


def ucb_sampling(trial: Trial) -> tuple[Array, Array]:
    """a(x) = μ(x) + β σ(x)   (Eq. 10)"""
    return trial.mean, trial.sd


def mean_sampling(trial: Trial) -> Array:
    """a(x) = μ(x)   (Eq. 9)"""
    return trial.mean


def uncertainty_sampling(trial: Trial) -> Array:
    """a(x) = σ(x)   (Eq. 8)"""
    return trial.sd


def random_sampling(trial: Trial) -> dict[str, Array | float]:
    """No term and no parameter: every available option is as likely as any other."""
    return {}


def nearness(trial: Trial) -> Array | float:
    """a(x) = −‖x − last‖ in grid steps: a baseline that learns no function."""
    if trial.last is None:
        return 0.0
    return -np.linalg.norm((trial.options - trial.last) / trial.task.step, axis=1)


STRATEGIES: dict[str, Strategy] = {
    "UCB": ucb_sampling,
    "mean": mean_sampling,
    "uncertainty": uncertainty_sampling,
}
