"""A search model is a learner and a strategy. This one definition simulates and is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funclearn.errors import InputError
from funclearn.search.learners import LEARNERS, Beliefs, Learner, LearnerFunction, as_learner
from funclearn.search.strategies import STRATEGIES, Strategy, Trial
from funclearn.search.task import Array, Task, finite

# Larger utilities choose no differently, and their squares would overflow.
LARGEST_UTILITY = 1e100
_POINTWISE = tuple(STRATEGIES.values())


@dataclass(frozen=True)
class Model:
    """A learner (None for a baseline that learns nothing) and a strategy."""

    learner: Learner | None
    strategy: Strategy

    def terms(self, task: Task, seen: Array, outcomes: Array, beliefs: Beliefs) -> Array:
        """The utility, and the bonus if there is one, by term, row of `beliefs` and option."""
        if self.learner is not None and self.strategy in _POINTWISE:
            # The paper's strategies look at beliefs alone, so one call serves every trial.
            answer = self.strategy(Trial(task, seen, outcomes, beliefs.mean, beliefs.sd))
            terms = np.array(answer if isinstance(answer, tuple) else [answer])
        else:
            terms = self._ask_each_trial(task, seen, outcomes, beliefs)
        return terms.clip(-LARGEST_UTILITY, LARGEST_UTILITY, out=terms)

    def _ask_each_trial(self, task: Task, seen: Array, outcomes: Array, beliefs: Beliefs) -> Array:
        name = getattr(self.strategy, "__name__", "given")
        trials, options = beliefs.mean.shape
        terms, width = np.zeros((2, trials, options)), 1
        for row, n in enumerate(range(len(seen) + 1 - trials, len(seen) + 1)):
            known = (seen[:n], outcomes[:n], beliefs.mean[row], beliefs.sd[row])
            answer = self.strategy(Trial(task, *(values.copy() for values in known)))
            parts = answer if isinstance(answer, tuple) else (answer,)
            width = max(width, len(parts))
            try:
                for term, part in enumerate(parts):
                    terms[term, row] = part
            except (IndexError, TypeError, ValueError) as error:
                raise InputError(
                    f"The strategy {name} must return {options} utilities, or (utility, bonus)"
                ) from error
        if np.isnan(terms).any():
            hint = "; a baseline has no mean or SD" if self.learner is None else ""
            raise InputError(f"The strategy {name} returned a missing value{hint}")
        return terms[:width]


def beliefs_of(
    learner: Learner | None, task: Task, seen: Array, outcomes: Array, first: int
) -> Beliefs:
    """Scaled beliefs about the options after `first`, `first` + 1, … all observations."""
    if learner is not None:
        return learner.beliefs(task, seen, outcomes, task.options, first)
    unknown = np.full((len(seen) + 1 - first, len(task.options)), np.nan)
    return Beliefs(unknown, unknown, *[unknown[:, 0]] * 4)


def combine(
    learners: Mapping[str, Learner | LearnerFunction],
    strategies: Mapping[str, Strategy],
    baselines: Mapping[str, Strategy],
) -> dict[str, Model]:
    """Every learner with every strategy, named learner-strategy, and then the baselines."""
    if not all(isinstance(given, Mapping) for given in (learners, strategies, baselines)):
        raise InputError("learners, strategies and baselines must be dictionaries keyed by name")
    if not all(map(callable, [*strategies.values(), *baselines.values()])):
        raise InputError("Every strategy and baseline must be a function")
    ready = {name: as_learner(learner) for name, learner in learners.items()}
    named = [(f"{a}-{b}", Model(ready[a], strategies[b])) for a in ready for b in strategies]
    named += [(name, Model(None, rule)) for name, rule in baselines.items()]
    if not named or len(dict(named)) < len(named):
        raise InputError("Give at least one model, and no two with the same name")
    return dict(named)


MODELS = combine(LEARNERS, STRATEGIES, {})


def softmax(terms: Array, available: NDArray[np.bool_], tau: float, beta: float | None) -> Array:
    """P(x) ∝ exp(a(x) / τ) over the available options, with a = utility + β · bonus (Eq. 11)."""
    utility = terms[0]
    if len(terms) == 2:
        if beta is None or not 0 <= beta < np.inf:
            raise InputError(f"This strategy needs a beta of zero or more, not {beta!r}")
        utility = utility + beta * terms[1]
    if not tau > 0:
        raise InputError(f"tau must be positive, not {tau!r}")
    best = np.where(available, utility, -np.inf).max(axis=-1, keepdims=True)
    weights = available * np.exp(np.minimum(utility - best, 0) / tau)
    return weights / weights.sum(axis=-1, keepdims=True)


def simulate_agent(
    model: str | Model,
    task: Task,
    outcomes: ArrayLike,
    n: int,
    *,
    tau: float,
    beta: float | None = None,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """Let a model make `n` choices, and return the row numbers of the options that it chose.

    `outcomes` holds each option's true outcome. Only a strategy with a bonus uses `beta`.
    """
    if not isinstance(model, Model):
        if model not in MODELS:
            raise InputError(f"Unknown model {model!r}: choose from {', '.join(MODELS)}")
        model = MODELS[model]
    truth = task.scale(finite(outcomes, "outcomes"))
    if truth.shape != (len(task.options),):
        raise InputError(f"There are {len(task.options)} options but {truth.size} outcomes")
    if n < 0 or (n > len(truth) and not task.repeats):
        raise InputError(f"Cannot make {n} choices among {len(truth)} options")
    chosen, available = np.empty(n, dtype=np.intp), np.ones(len(truth), dtype=bool)
    for trial in range(n):
        seen, values = task.options[chosen[:trial]], truth[chosen[:trial]]
        terms = model.terms(
            task, seen, values, beliefs_of(model.learner, task, seen, values, trial)
        )
        cumulative = softmax(terms[:, 0], available, tau, beta).cumsum()
        chosen[trial] = cumulative.searchsorted(rng.random() * cumulative[-1], side="right")
        available[chosen[trial]] = task.repeats
    return chosen
