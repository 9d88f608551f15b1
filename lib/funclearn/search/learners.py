"""Learners other than Gaussian processes, and predictions from any learner."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from funclearn.errors import InputError
from funclearn.search.beliefs import Beliefs, Learner, Setting
from funclearn.search.gaussian_process import GaussianProcess, LinearLearner
from funclearn.search.task import SAME_OPTION, Array, Pair, Task, checked_bounds

# (inputs seen, their scaled outcomes, points to predict, free parameters) -> (mean, SD)
type LearnerFunction = Callable[..., tuple[ArrayLike, ArrayLike]]

LEARNERS: dict[str, Learner] = {"GP": GaussianProcess(), "linear": LinearLearner()}


@dataclass(frozen=True)
class MeanTracker(Learner):
    """Learns each option's mean apart, and generalises nothing. After n outcomes y of an option:

        1/σ² = 1/prior_sd² + n/error_sd²        μ = σ² Σy / error_sd²

    An `error_sd` with bounds is fitted to the choices.
    """

    error_sd: Setting = (float(np.exp(-5)), float(np.exp(5)))
    prior_sd: float = 0.5

    def __post_init__(self) -> None:
        self._keep_positive("error_sd", "prior_sd")
        if np.ndim(self.prior_sd):
            raise InputError("prior_sd must be a number: choices reveal only its ratio to error_sd")

    @property
    def free(self) -> dict[str, Pair]:
        return {"error_sd": self.error_sd} if isinstance(self.error_sd, tuple) else {}

    def _with(self, values: dict[str, Any]) -> Learner:
        # A fit may be far above what anyone would state as a share of the outcome range.
        if not values["error_sd"] > 0:
            raise InputError(f"error_sd must be positive, not {values['error_sd']!r}")
        object.__setattr__(fixed := copy(self), "error_sd", float(values["error_sd"]))
        return fixed

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        same = cdist(seen / task.step, at / task.step, "chebyshev") <= SAME_OPTION
        n, total = np.zeros((2, len(seen) + 1, len(at)))  # by trial and point
        n[1:], total[1:] = same.cumsum(axis=0), (same * outcomes[:, None]).cumsum(axis=0)
        error = np.square(self.error_sd)
        variance = 1 / (1 / self.prior_sd**2 + n[first:] / error)
        return Beliefs.plain(variance * total[first:] / error, np.sqrt(variance))


@dataclass(frozen=True)
class NoLearner(Learner):
    """A baseline's beliefs, which are all NaN."""

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        return Beliefs.plain(*np.full((2, len(seen) + 1 - first, len(at)), np.nan))


@dataclass(frozen=True, eq=False)
class FunctionLearner(Learner):
    """A user's learner: one function, called before every choice."""

    function: LearnerFunction

    @property
    def free(self) -> dict[str, Pair]:
        return _declared(self.function)

    def _with(self, values: dict[str, Any]) -> Learner:
        return FunctionLearner(lambda *data: self.function(*data, **values))

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        lengths = range(first, len(seen) + 1)
        both = np.empty((2, len(lengths), len(at)))
        for row, n in enumerate(lengths):
            # Copies, so that a function which sorts or shifts its input harms no other model.
            answer = self.function(seen[:n].copy(), outcomes[:n].copy(), at.copy())
            try:
                both[0, row], both[1, row] = answer
            except (TypeError, ValueError) as error:
                raise InputError("A learner must return (mean, sd), a value per option") from error
        if not np.isfinite(both).all() or (both[1] < 0).any():
            raise InputError("A learner must return finite means and SDs, and no negative SD")
        return Beliefs.plain(both[0], both[1])


def free_parameters(**bounds: Pair) -> Callable[[LearnerFunction], LearnerFunction]:
    """Declare a learner function's named parameters, to be fitted to the choices within bounds."""
    checked = {name: checked_bounds(pair, name, positive=False) for name, pair in bounds.items()}

    def declare(function: LearnerFunction) -> LearnerFunction:
        # A new function, so that the same one can be declared again with other bounds.
        @wraps(function)
        def learner(*data: Array, **values: float) -> tuple[ArrayLike, ArrayLike]:
            return function(*data, **values)

        learner.free_parameters = _declared(function) | checked  # type: ignore[attr-defined]
        return learner

    return declare


def _declared(function: LearnerFunction) -> dict[str, Pair]:
    if isinstance(function, partial):
        return {k: v for k, v in _declared(function.func).items() if k not in function.keywords}
    return getattr(function, "free_parameters", {})


def as_learner(learner: str | Learner | LearnerFunction) -> Learner:
    """Accept a learner, the name of one of the paper's two, or a user's function."""
    if isinstance(learner, Learner):
        return learner
    if isinstance(learner, str) and learner in LEARNERS:
        return LEARNERS[learner]
    if callable(learner) and not isinstance(learner, type):
        return FunctionLearner(learner)
    raise InputError(f'A learner is "GP", "linear", a Learner or a function, not {learner!r}')


def predict(
    learner: str | Learner | LearnerFunction,
    task: Task,
    seen: ArrayLike,
    outcomes: ArrayLike,
    at: ArrayLike | None = None,
    *,
    by_trial: bool = False,
    **parameters: float,
) -> Beliefs:
    """A learner's mean and SD, in outcome units, after seeing `outcomes` at the inputs `seen`.

    `at` may be any points, and defaults to the task's options. With `by_trial`, row t holds the
    beliefs after t observations, from none to all. `parameters` are the learner's free ones.
    """
    inputs = task.points(seen, "seen")
    values = task.seen_outcomes(outcomes, seen, len(inputs))
    points = task.options if at is None else task.points(at, "at")
    first = 0 if by_trial else len(inputs)
    ready = as_learner(learner).fixed(parameters)
    scaled = ready.beliefs(task, inputs, values, points, first)
    mean, sd = task.unscale(scaled.mean, scaled.sd)
    beliefs = replace(scaled, mean=mean, sd=sd)
    return beliefs if by_trial else beliefs.latest()
