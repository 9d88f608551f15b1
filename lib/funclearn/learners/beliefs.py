"""What every learner is: a way from the observations so far to beliefs about any option."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn._fast import Array, Pair, grid_axis
from funclearn.errors import InputError
from funclearn.inputs import checked_bounds, finite
from funclearn.learners.task import Task

# A number is held fixed. A pair (lowest, highest) is fitted within those bounds.
type Setting = float | Pair
# (inputs seen, their scaled outcomes, points to predict, free parameters) -> (mean, SD)
type LearnerFunction = Callable[..., tuple[ArrayLike, ArrayLike]]

HYPERPARAMETERS = ("length_scale", "signal_sd", "noise_sd")
# SDs are shares of the outcome range. One above these limits was meant in the outcomes' own units.
LARGEST_SD = {"noise_sd": 0.5, "error_sd": 1.0}
LARGEST_SD |= dict.fromkeys(["signal_sd", "weight_sd", "prior_sd", "part_sd"], 5.0)
GRID_POINTS = {1: 41, 2: 11, 3: 5}  # along each axis, by the number of free parameters


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A mean and SD at each point, and the hyperparameters behind them.

    What a learner does not have is NaN. Beliefs by trial have a leading axis of trials.

    Attributes
    ----------
    mean, sd : ndarray
        Of the function's value at each point. The SD leaves out the observation noise.
    length_scale : ndarray
        λ, in grid steps.
    signal_sd, noise_sd : ndarray
        σ_f and σ_n, as shares of the outcome range.
    log_marginal_likelihood : ndarray
        Of the scaled outcomes seen, under those hyperparameters.
    """

    mean: Array
    sd: Array
    length_scale: Array
    signal_sd: Array
    noise_sd: Array
    log_marginal_likelihood: Array

    @classmethod
    def plain(cls, mean: Array, sd: Array) -> "Beliefs":
        """Make the beliefs of a learner that has no hyperparameters.

        Parameters
        ----------
        mean, sd : ndarray
            By trial and point.

        Returns
        -------
        Beliefs
            With NaN for everything else.
        """
        return cls(mean, sd, *np.full((4, len(mean)), np.nan))

    @classmethod
    def join(cls, parts: list["Beliefs"]) -> "Beliefs":
        """Put several runs of trials end to end.

        Parameters
        ----------
        parts : list of Beliefs
            Each by trial, and about the same points.

        Returns
        -------
        Beliefs
            With all their trials.
        """
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*(vars(b).values() for b in parts), strict=True)))

    def __repr__(self) -> str:
        last = {"mean": np.atleast_2d(self.mean)[-1], "sd": np.atleast_2d(self.sd)[-1]}
        title = f"The last of {len(self.mean)} trials' beliefs" if self.mean.ndim > 1 else "Beliefs"
        return f"{title}\n{pd.DataFrame(last).rename_axis('point').round(3)}"


@dataclass(frozen=True, eq=False)
class Learner(ABC):
    """A learner needs only `beliefs`. One with parameters to fit to choices also has `free`."""

    @abstractmethod
    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        """Find the beliefs after each number of observations, on the learners' scale.

        Call `predict` to work in the outcome's own units, and to have the input checked.

        Parameters
        ----------
        task : Task
            The task, which sets the scales.
        seen : ndarray
            The inputs observed, in order, with a column per feature.
        outcomes : ndarray
            Their scaled outcomes.
        at : ndarray
            The points to predict.
        first : int
            The smallest number of observations for which beliefs are wanted.

        Returns
        -------
        Beliefs
            By trial: after `first`, `first` + 1, … all of the observations.
        """

    @property
    def free(self) -> dict[str, Pair]:
        """The bounds of each parameter that is fitted to the choices."""
        return {}

    def axes(self, task: Task) -> list[Array]:
        """List the values at which the search for each free parameter begins.

        Parameters
        ----------
        task : Task
            The task, on which default bounds may depend.

        Returns
        -------
        list of ndarray
            A grid from the lowest to the highest value, for each of `free`.
        """
        count = GRID_POINTS.get(len(self.free), 3)
        return [grid_axis(low, high, count) for low, high in self.free.values()]

    def fixed(self, values: Mapping[str, Any]) -> "Learner":
        """Give each free parameter a value.

        Parameters
        ----------
        values : mapping
            A number for each name in `free`, and for nothing else.

        Returns
        -------
        Learner
            This learner at those values.
        """
        if unknown := [name for name in values if name not in self.free]:
            raise InputError(f"This model has no free parameter named {unknown[0]}")
        for name in self.free:
            if name not in values or finite(values[name], name).ndim:
                raise InputError(f"This {name} comes from a fit to choices: give it as a number")
        return self._with(dict(values)) if values else self

    def _with(self, values: dict[str, Any]) -> "Learner":
        return replace(self, **values)

    def _keep_positive(self, *names: str) -> None:
        """Check settings, and store pairs as tuples so that equal learners can share beliefs."""
        for name in names:
            setting = getattr(self, name)
            values = finite(setting, name)
            if values.shape not in ((), (2,)) or not 0 < values.flat[0] <= values.flat[-1]:
                raise InputError(f"{name} must be positive, or (lowest, highest), not {setting!r}")
            low, high = float(values.flat[0]), float(values.flat[-1])
            if low > LARGEST_SD.get(name, np.inf):
                raise InputError(
                    f"{name} is a share of the outcome range, and at most {LARGEST_SD[name]:g}. "
                    f"If {setting!r} is in the outcomes' own units, divide it by the range's width"
                )
            object.__setattr__(self, name, (low, high) if low < high else low)


@dataclass(frozen=True)
class NoLearner(Learner):
    """A baseline's beliefs, which are all NaN."""

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        return Beliefs.plain(*np.full((2, len(seen) + 1 - first, len(at)), np.nan))


@dataclass(frozen=True, eq=False)
class FunctionLearner(Learner):
    """A user's learner: one function, called before every choice."""

    function: LearnerFunction = field(repr=False)

    @property
    def free(self) -> dict[str, Pair]:
        return _declared(self.function)

    def _with(self, values: dict[str, Any]) -> Learner:
        return FunctionLearner(partial(self.function, **values))

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        lengths = range(first, len(seen) + 1)
        both = np.empty((2, len(lengths), len(at)))
        means, sds = both
        at = np.asfortranarray(at)  # NumPy finds distances faster if each feature lies together
        for row, n in enumerate(lengths):
            # Copies, so that a function which sorts or shifts its input harms no other model.
            answer = self.function(seen[:n].copy("F"), outcomes[:n].copy(), at.copy("F"))
            try:
                means[row], sds[row] = answer
            except (TypeError, ValueError) as error:
                raise InputError("A learner must return (mean, sd), a value per option") from error
        if not np.isfinite(both).all() or sds.min(initial=0) < 0:
            raise InputError("A learner must return finite means and SDs, and no negative SD")
        return Beliefs.plain(means, sds)


def free_parameters(**bounds: Pair) -> Callable[[LearnerFunction], LearnerFunction]:
    """Declare a learner function's named parameters, to be fitted to the choices.

    Parameters
    ----------
    **bounds : (float, float)
        The lowest and highest value of each parameter.

    Returns
    -------
    function
        A decorator for the learner function.

    Examples
    --------
    >>> from funclearn.learners import predict
    >>> @free_parameters(trust=(0, 1))
    ... def average(seen, outcomes, options, trust):
    ...     return trust * outcomes.sum() / max(len(outcomes), 1), 0.1
    >>> predict(average, Task([1, 2], (0, 100)), seen=[1], outcomes=[90], trust=0.5).mean.tolist()
    [70.0, 70.0]
    """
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
