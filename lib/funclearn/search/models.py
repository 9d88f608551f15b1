"""A search model is a learner and a strategy. This one definition simulates and is fitted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from funclearn._fast import Array, Mask, Pair
from funclearn.errors import InputError
from funclearn.inputs import finite
from funclearn.learners.beliefs import Beliefs, Learner, LearnerFunction, NoLearner, Setting
from funclearn.learners.catalogue import LEARNERS, as_learner
from funclearn.learners.task import Task

# The terms of a utility by trial and option, each under the name of the parameter that weighs it:
# "tau" for a plain utility, "beta" for its bonus, and "weight_near" for a term named "near".
type Terms = dict[str, Array]

WEIGHT = "weight_"
RANDOM = "random"
# Larger utilities choose no differently, and their squares would overflow.
LARGEST_UTILITY = 1e100


# Strategies: how much each option is worth to someone about to choose


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a person knows just before a choice. A strategy is a function of this.

    Outcomes and beliefs are scaled, so that the outcome range runs from −0.5 to 0.5.

    Attributes
    ----------
    task : Task
        The task that is being played.
    seen : ndarray
        The inputs observed so far in this round, in order and in the features' own units.
    outcomes : ndarray
        Their outcomes.
    mean, sd : ndarray
        The learner's beliefs, with a value per option. A baseline has no learner, and gets NaN.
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
    """Prefer options near the last one: a(x) = −‖x − last‖, in grid steps.

    Use it as a baseline that learns no function, or as a term in a strategy of your own.

    Parameters
    ----------
    trial : Trial
        What the person knows.

    Returns
    -------
    ndarray or float
        A utility per option, or 0 at the start of a round.
    """
    if trial.last is None:
        return 0.0
    return -np.linalg.norm((trial.options - trial.last) / trial.task.step, axis=1)


STRATEGIES: dict[str, Strategy] = {
    "UCB": ucb_sampling,
    "mean": mean_sampling,
    "uncertainty": uncertainty_sampling,
}
_POINTWISE = tuple(STRATEGIES.values())


# Models


@dataclass(frozen=True, init=False)
class Model:
    """A model of search: a learner, a strategy and a lapse rate.

    Parameters
    ----------
    learner : str, Learner, function or None
        "GP" or "linear" for one of the paper's two, a learner such as `MeanTracker()`, a function
        of (seen, outcomes, options) that returns a mean and an SD, or None for a baseline.
    strategy : function
        Takes a `Trial`. It returns a utility per option, which τ weighs; or (utility, bonus), to
        have β weigh the bonus; or a dictionary of named terms, each of which gets a signed weight.
    lapse : float or (float, float), optional
        The share of choices that are made at random, or bounds within which to fit it. By
        default it is the comparison's `lapse`.

    Examples
    --------
    >>> def sticky(trial):
    ...     return {"mean": trial.mean, "near": nearness(trial)}
    >>> Model("linear", sticky, lapse=(0, 0.5))
    Model(LinearLearner(weight_sd=0.25, noise_sd=0.025), sticky, lapse=(0.0, 0.5))
    """

    learner: Learner
    strategy: Strategy
    lapse: Pair  # bounds, which are equal if it is fixed
    states_lapse: bool

    def __init__(
        self,
        learner: str | Learner | LearnerFunction | None,
        strategy: Strategy,
        lapse: Setting | None = None,
    ):
        object.__setattr__(self, "states_lapse", lapse is not None)
        if not callable(strategy):
            raise InputError(f"Every strategy and baseline must be a function, not {strategy!r}")
        if hasattr(strategy, "free_parameters"):
            raise InputError("Only a learner has free parameters; a strategy returns named terms")
        rate = finite(0.0 if lapse is None else lapse, "lapse")
        if rate.shape not in ((), (2,)) or not 0 <= rate.flat[0] <= rate.flat[-1] <= 1:
            raise InputError(f"lapse must be from 0 to 1, or (lowest, highest), not {lapse!r}")
        object.__setattr__(self, "learner", NoLearner() if learner is None else as_learner(learner))
        object.__setattr__(self, "strategy", strategy)
        object.__setattr__(self, "lapse", (float(rate.flat[0]), float(rate.flat[-1])))

    def __repr__(self) -> str:
        return f"Model({self.learner}, {self.strategy_name}, lapse={self.lapse})"

    @cached_property
    def is_pointwise(self) -> bool:
        """Whether the strategy is one of the paper's, whose terms are the learner's beliefs."""
        return self.strategy in _POINTWISE and not isinstance(self.learner, NoLearner)

    @property
    def strategy_name(self) -> str:
        """What messages call the strategy."""
        return getattr(self.strategy, "__name__", "given")

    def learner_at(self, parameters: Mapping[str, float]) -> Learner:
        """Fix the learner's free parameters.

        Parameters
        ----------
        parameters : mapping
            All of the model's parameters. Those of the choice rule are ignored.

        Returns
        -------
        Learner
            The learner at those values.
        """
        return self.learner.fixed({k: v for k, v in parameters.items() if not in_choice_rule(k)})

    def terms(self, task: Task, seen: Array, outcomes: Array, beliefs: Beliefs) -> Terms:
        """Ask the strategy for the terms of its utility.

        Parameters
        ----------
        task : Task
            The task that is being played.
        seen, outcomes : ndarray
            The round's inputs so far, and their scaled outcomes.
        beliefs : Beliefs
            The learner's scaled beliefs by trial, the last of them after all of `seen`.

        Returns
        -------
        dict of ndarray
            Each term by trial and option, under the name of the parameter that weighs it.
        """
        if self.is_pointwise:
            # The paper's strategies look at beliefs alone, so one call serves every trial.
            return _named(self.strategy(Trial(task, seen, outcomes, beliefs.mean, beliefs.sd)))
        name, (trials, options) = self.strategy_name, beliefs.mean.shape
        terms: Terms = {}
        in_order = True
        for row, n in enumerate(range(len(seen) + 1 - trials, len(seen) + 1)):
            mean, sd = beliefs.mean[row].copy(), beliefs.sd[row].copy()
            answer = self.strategy(Trial(task, seen[:n].copy(), outcomes[:n].copy(), mean, sd))
            try:
                for key, values in _named(answer).items():
                    if key not in terms:
                        terms[key] = np.zeros((trials, options))
                    terms[key][row] = values
                    if isinstance(values, pd.Series) and task.index is not None:
                        in_order &= values.index.equals(task.index)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The strategy {name} must return {options} utilities, or (utility, bonus), "
                    "or a dictionary of such terms"
                ) from error
        if not in_order:
            raise InputError(
                f"The strategy {name} returned a Series whose labels are not those of the options, "
                "in their order. Reindex it, or use .to_numpy() to match them by position"
            )
        for values in terms.values():
            if np.isnan(values).any():
                hint = "; a baseline has no mean or SD" * isinstance(self.learner, NoLearner)
                raise InputError(f"The strategy {name} returned a missing value{hint}")
            values[values <= -LARGEST_UTILITY] = -np.inf
            values[(values > LARGEST_UTILITY) & (values < np.inf)] = LARGEST_UTILITY
        return terms

    def probabilities(
        self, terms: Terms, available: Mask, parameters: Mapping[str, float]
    ) -> Array:
        """Turn terms into choices, with a = utility + β·bonus (Eq. 11), or a/τ = Σ weight·term:

            P(x) = (1 − lapse) · exp(a(x)/τ) / Σ exp(a/τ) + lapse / n        over n options

        Only a lapse can take an option that the strategy rules out.

        Parameters
        ----------
        terms : dict of ndarray
            The result of `terms`.
        available : ndarray of bool
            What the task offers, by trial and option.
        parameters : mapping
            A value for the parameter of each term, and for the lapse if it is not fixed.

        Returns
        -------
        ndarray
            P, by trial and option.
        """
        offered = available
        if not self.is_pointwise:
            stacked = np.array(list(terms.values())).reshape(len(terms), *available.shape)
            offered, terms = on_offer(stacked, available), dict(zip(terms, stacked, strict=True))
        utility, tau = np.where(offered, 0.0, -np.inf), 1.0
        for key, values in terms.items():
            if key == "tau" and key not in parameters and is_flat(values, offered):
                continue  # a strategy of named terms may return 0 where it has no preference
            value = parameters.get(key, np.nan)
            if key == "tau":
                if not value > 0:
                    raise InputError(f"This strategy needs a positive tau, not {value!r}")
                tau, value = value, 1.0
            elif key == "beta" and not 0 <= value < np.inf:
                raise InputError("This strategy needs a beta of zero or more")
            elif not isfinite(value):
                raise InputError(f"This strategy needs a number for {key}")
            utility += value * values
        low, high = self.lapse
        lapse = parameters.get("lapse", low if low == high else np.nan)
        if not 0 <= lapse <= 1:
            raise InputError("This model needs a lapse from 0 to 1")
        odds = np.exp((utility - utility.max(axis=-1, keepdims=True)) / tau)
        odds /= odds.sum(axis=-1, keepdims=True)
        if lapse:
            odds += lapse * (available / available.sum(axis=-1, keepdims=True) - odds)
        return odds


def on_offer(terms: Array, available: Mask) -> Mask:
    """The available options that no term rules out with −inf. Sets infinite terms to 0."""
    if not (infinite := np.isinf(terms)).any():
        return available
    offered = available & (terms > -np.inf).all(axis=0)
    if (infinite & offered).any():
        raise InputError("A strategy returned +inf. To rule out the other options, give them -inf")
    if not offered.any(axis=-1).all():
        raise InputError("A strategy ruled out every available option, by giving each -inf")
    terms[infinite] = 0.0
    return offered


def is_flat(term: Array, available: Mask) -> bool:
    """Whether a term never prefers one available option to another."""
    lowest = term.min(axis=-1, where=available, initial=np.inf, keepdims=True)
    return not (available & (term > lowest)).any()


def in_choice_rule(parameter: str) -> bool:
    return parameter in ("tau", "beta", "lapse") or parameter.startswith(WEIGHT)


def _named(answer: Any) -> Terms:
    """A strategy's answer, under the names of its parameters."""
    if isinstance(answer, dict):
        return {f"{WEIGHT}{name}": values for name, values in answer.items()}
    if isinstance(answer, tuple):
        return dict(zip(("tau", "beta")[: len(answer)], answer, strict=True))
    return {"tau": answer}


def combine(
    learners: Mapping[str, Learner | LearnerFunction],
    strategies: Mapping[str, Strategy],
    baselines: Mapping[str, Strategy],
    models: Mapping[str, Model],
    lapse: Setting | None,
) -> dict[str, Model]:
    """Every learner with every strategy, named learner-strategy; then models, then baselines."""
    if not all(isinstance(given, Mapping) for given in (learners, strategies, baselines, models)):
        raise InputError(
            "learners, strategies, baselines and models must be dictionaries keyed by name"
        )
    if not all(isinstance(model, Model) for model in models.values()):
        raise InputError("Each of models must be a search.Model(learner, strategy)")
    ready = {name: as_learner(learner) for name, learner in learners.items()}
    named = [(f"{a}-{b}", Model(ready[a], strategies[b], lapse)) for a in ready for b in strategies]
    # A model's own lapse rate comes before the one that is given for all.
    named += [
        (k, m if m.states_lapse else Model(m.learner, m.strategy, lapse)) for k, m in models.items()
    ]
    named += [(name, Model(None, rule, lapse)) for name, rule in baselines.items()]
    if not named or len(dict(named)) < len(named):
        raise InputError("Give at least one model, and no two with the same name")
    return dict(named)


MODELS = combine(LEARNERS, STRATEGIES, {}, {}, None)
