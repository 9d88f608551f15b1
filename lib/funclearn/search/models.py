"""A search model is a learner and a strategy. This one definition simulates and is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.search.beliefs import Beliefs, Learner, Setting
from funclearn.search.learners import LEARNERS, LearnerFunction, NoLearner, as_learner
from funclearn.search.strategies import STRATEGIES, Strategy, Trial, random_sampling
from funclearn.search.task import Array, Mask, Pair, Task, finite

# The terms of a utility by trial and option, each under the name of the parameter that weighs it:
# "tau" for a plain utility, "beta" for its bonus, and "weight_near" for a term named "near".
type Terms = dict[str, Array]

WEIGHT = "weight_"
RANDOM = "random"
# Larger utilities choose no differently, and their squares would overflow.
LARGEST_UTILITY = 1e100
_POINTWISE = tuple(STRATEGIES.values())


@dataclass(frozen=True, init=False)
class Model:
    """A learner (None for a baseline that learns nothing), a strategy and a lapse rate.

    The lapse rate is the share of choices that are made at random: a number, or bounds to fit it.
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

    @cached_property
    def is_pointwise(self) -> bool:
        """Whether the strategy is one of the paper's, whose terms are the learner's beliefs."""
        return self.strategy in _POINTWISE and not isinstance(self.learner, NoLearner)

    @property
    def strategy_name(self) -> str:
        return getattr(self.strategy, "__name__", "given")

    def learner_at(self, parameters: Mapping[str, float]) -> Learner:
        """The learner, fixed at those of a model's `parameters` that are not the choice rule's."""
        return self.learner.fixed({k: v for k, v in parameters.items() if not in_choice_rule(k)})

    def terms(self, task: Task, seen: Array, outcomes: Array, beliefs: Beliefs) -> Terms:
        """The utility's terms, with a row for each row of `beliefs`."""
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
        """By trial and option, with a = utility + β·bonus (Eq. 11), or a/τ = Σ weight·term:

        P(x) = (1 − lapse) · exp(a(x)/τ) / Σ exp(a/τ) + lapse / n        over n available options

        Only a lapse can take an option that the strategy rules out.
        """
        guess = available / available.sum(axis=-1, keepdims=True)
        if not self.is_pointwise:
            stacked = np.array(list(terms.values())).reshape(len(terms), *available.shape)
            available, terms = on_offer(stacked, available), dict(zip(terms, stacked, strict=True))
        utility, tau = np.zeros(available.shape), 1.0
        for key, values in terms.items():
            if key == "tau" and key not in parameters and is_flat(values, available):
                continue  # a strategy of named terms may return 0 where it has no preference
            value = parameters.get(key, np.nan)
            if key == "tau":
                if not value > 0:
                    raise InputError(f"This strategy needs a positive tau, not {value!r}")
                tau, value = value, 1.0
            elif key == "beta" and not 0 <= value < np.inf:
                raise InputError("This strategy needs a beta of zero or more")
            elif not np.isfinite(value):
                raise InputError(f"This strategy needs a number for {key}")
            utility += value * values
        low, high = self.lapse
        lapse = parameters.get("lapse", low if low == high else np.nan)
        if not 0 <= lapse <= 1:
            raise InputError("This model needs a lapse from 0 to 1")
        best = np.where(available, utility, -np.inf).max(axis=-1, keepdims=True)
        odds = available * np.exp(np.minimum(utility - best, 0) / tau)
        return (1 - lapse) * odds / odds.sum(axis=-1, keepdims=True) + lapse * guess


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
RANDOM_CHOICE = Model(None, random_sampling)
