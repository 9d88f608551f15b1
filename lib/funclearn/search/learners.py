"""The two learners: what someone believes about every option, given what they have seen."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from funclearn.errors import InputError, NotConverged
from funclearn.search.gaussian import posteriors
from funclearn.search.hyperparameters import best_thetas
from funclearn.search.task import Array, Task, finite

# A number is held fixed. A pair (lowest, highest) is refitted before every choice.
type Setting = float | tuple[float, float]
# (inputs seen, their scaled outcomes, points to predict) -> (mean, SD) at those points
type LearnerFunction = Callable[[Array, Array, Array], tuple[ArrayLike, ArrayLike]]

FITTED_NOISE = (0.005, 0.5)
HYPERPARAMETERS = ("length_scale", "signal_sd", "noise_sd")


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A mean and SD at each point, and the hyperparameters behind them.

    The SD is that of the function's value, without observation noise. The length-scale is in
    grid steps, and the other hyperparameters are on the scale where the outcome range is 1.
    What a learner does not have is NaN. Beliefs by trial have a leading axis of trials.
    """

    mean: Array
    sd: Array
    length_scale: Array
    signal_sd: Array
    noise_sd: Array
    log_marginal_likelihood: Array


class Learner(ABC):
    @abstractmethod
    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        """Scaled beliefs about `at` after the first `first`, `first` + 1, … all observations."""


@dataclass(frozen=True)
class GaussianProcess(Learner):
    """Similar inputs have similar outcomes (Eq. 24), with distance counted in grid steps:

        k(x, x′) = σ_f² exp(−‖x − x′‖² / 2λ²)

    With `fit_length_scale_to="choices"`, λ is a parameter of the person, like τ and β.
    """

    length_scale: Setting = (0.3, 30.0)
    signal_sd: Setting = (0.05, 5.0)
    noise_sd: Setting = 0.025
    fit_length_scale_to: Literal["outcomes", "choices"] = "outcomes"

    def __post_init__(self) -> None:
        _freeze(self)
        low, high = self.log_bounds
        if self.fit_length_scale_to not in ("outcomes", "choices"):
            raise InputError('fit_length_scale_to must be "outcomes" or "choices"')
        if self.fit_length_scale_to == "choices" and low[0] == high[0]:
            raise InputError("To be fitted to the choices, length_scale must be (lowest, highest)")

    @cached_property
    def log_bounds(self) -> Array:
        return _log_bounds(
            length_scale=self.length_scale, signal_sd=self.signal_sd, noise_sd=self.noise_sd
        )

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        if self.fit_length_scale_to == "choices":
            raise InputError("This length-scale comes from a fit to choices: give it as a number")
        points = np.concatenate([seen, at]) / task.step
        distance = cdist(points[: len(seen)], points, "sqeuclidean")
        gram, prior = np.ones_like(distance), np.ones(len(at))
        return _condition(self.log_bounds, distance, gram, prior, outcomes, first)


@dataclass(frozen=True)
class LinearLearner(Learner):
    """Bayesian linear regression (Eq. 3 and 16), with each feature running from −1 to 1:

    y = w₀ + w·x + ε        w ~ N(0, weight_sd² I)        ε ~ N(0, noise_sd²)
    """

    weight_sd: Setting = 0.25
    noise_sd: Setting = 0.025

    def __post_init__(self) -> None:
        _freeze(self)

    @cached_property
    def log_bounds(self) -> Array:
        return _log_bounds(unused=1.0, weight_sd=self.weight_sd, noise_sd=self.noise_sd)

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        points = (np.concatenate([seen, at]) - task.centre) / (task.span / 2)
        gram = 1 + points[: len(seen)] @ points.T
        prior = 1 + (points[len(seen) :] ** 2).sum(axis=1)
        beliefs = _condition(self.log_bounds, np.zeros_like(gram), gram, prior, outcomes, first)
        beliefs.length_scale[:] = np.nan
        return beliefs


@dataclass(frozen=True, eq=False)
class FunctionLearner(Learner):
    """A user's learner: one function, called before every choice."""

    function: LearnerFunction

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
        return Beliefs(both[0], both[1], *np.full((4, len(lengths)), np.nan))


def _freeze(learner: GaussianProcess | LinearLearner) -> None:
    """Check the settings, and store pairs as tuples so that equal learners can share beliefs."""
    _ = learner.log_bounds
    for name, setting in list(vars(learner).items()):
        if name.endswith(("_scale", "_sd")) and np.ndim(setting):
            object.__setattr__(learner, name, tuple(setting))


def _log_bounds(**settings: Setting) -> Array:
    """A row of lower and a row of upper bounds, which are equal for a fixed setting."""
    bounds = np.empty((2, len(settings)))
    for column, (name, setting) in enumerate(settings.items()):
        values = finite(setting, name)
        if values.shape not in ((), (2,)) or not 0 < values.flat[0] <= values.flat[-1]:
            raise InputError(f"{name} must be positive, or (lowest, highest), not {setting!r}")
        bounds[:, column] = np.log(values)
    return bounds


def _condition(
    bounds: Array, distance: Array, gram: Array, prior: Array, y: Array, first: int
) -> Beliefs:
    low, high = bounds
    if (low == high).all():
        thetas = np.repeat(bounds[:1], len(y) + 1 - first, axis=0)
    else:
        thetas = best_thetas(low, high, distance, gram, y, first)
        if np.isnan(thetas).any():
            raise NotConverged("The search for a learner's hyperparameters did not converge")
    mean, sd, evidence = posteriors(thetas, distance, gram, prior, y)
    length_scale, signal_sd, noise_sd = np.exp(thetas.T)
    return Beliefs(mean, sd, length_scale, signal_sd, noise_sd, evidence)


LEARNERS: dict[str, Learner] = {"GP": GaussianProcess(), "linear": LinearLearner()}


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
) -> Beliefs:
    """A learner's mean and SD, in outcome units, after seeing `outcomes` at the inputs `seen`.

    `at` may be any points, and defaults to the task's options. With `by_trial`, row t holds the
    beliefs after t observations, from none to all.
    """
    inputs, values = task.points(seen, "seen"), finite(outcomes, "outcomes")
    if values.shape != (len(inputs),):
        raise InputError(f"{len(inputs)} inputs were seen, but there are {values.size} outcomes")
    points = task.options if at is None else task.points(at, "at")
    first = 0 if by_trial else len(inputs)
    scaled = as_learner(learner).beliefs(task, inputs, task.scale(values), points, first)
    mean, sd, *rest = (field if by_trial else field[0] for field in vars(scaled).values())
    return Beliefs(*task.unscale(mean, sd), *rest)
