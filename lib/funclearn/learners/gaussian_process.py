"""The paper's two learners. The linear one is a Gaussian process with a linear kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from funclearn._fast import (
    Array,
    Pair,
    Point,
    best_thetas,
    grid_axis,
    lowest_points,
    posteriors,
    smallest_gaps,
)
from funclearn.errors import InputError
from funclearn.inputs import finite, whole_number
from funclearn.learners.beliefs import HYPERPARAMETERS, Beliefs, Learner, Setting
from funclearn.learners.kernels import RBF, Kernel, KernelFunction, Linear, as_kernel
from funclearn.learners.task import Task

FITTED_NOISE = (0.005, 0.5)
SCALE_SPACING = 0.125  # of the grid in ln λ
# λ's default bounds, in the steps of a grid that divides the features' ranges into as many options
# as the monster task has. They therefore do not depend on how finely a task's options are listed.
SHORTEST, LONGEST, CARDS = 0.3, 30.0, 27


@dataclass(frozen=True)
class GaussianProcess(Learner):
    """Similar inputs have similar outcomes. With the default kernel this is Eq. 24:

        cov(x, x′) = σ_f² k(x, x′) = σ_f² exp(−‖x − x′‖² / 2λ²)        in grid steps

    A setting that is a number is held fixed. One with bounds, (lowest, highest), is refitted to
    the outcomes before every choice, by marginal likelihood.

    Parameters
    ----------
    length_scale : float or (float, float), optional
        λ, in grid steps. By default it runs from 0.3 to 30 steps of a 27-option grid over the
        features' ranges, or lower if the inputs seen are closer than one such step. It is then
        reported in the steps of the task's most finely divided feature.
    signal_sd : float or (float, float)
        σ_f, as a share of the outcome range.
    noise_sd : float or (float, float)
        The SD of the noise, as a share of the outcome range. `FITTED_NOISE` suits noisy outcomes.
    fit_length_scale_to : {"outcomes", "choices"}
        With "choices", λ is instead a parameter of the person, like τ and β.
    kernel : Kernel or function
        `RBF()`, `Matern(nu)`, `Linear()`, a weighted sum of them, or a function of two arrays of
        points (and, if it wants one, `length_scale`) that returns their covariances.
    prior_mean : float or function, optional
        What is expected before any observation, in outcome units: a number, or a function of the
        points. By default it is the middle of the outcome range.
    refit_from : int
        λ and σ_f stay at the geometric middle of their bounds until this many different inputs
        have been seen. Fitted to one outcome near the prior mean, or to two that are alike, they
        would leave no uncertainty anywhere.

    Examples
    --------
    >>> from funclearn.learners import predict
    >>> learner = GaussianProcess(length_scale=1, signal_sd=0.5)
    >>> predict(learner, Task(range(5), (0, 100)), seen=[0], outcomes=[90]).mean.round().tolist()
    [90.0, 74.0, 55.0, 50.0, 50.0]
    """

    length_scale: Setting | None = None
    signal_sd: Setting = (0.05, 5.0)
    noise_sd: Setting = 0.025
    fit_length_scale_to: Literal["outcomes", "choices"] = "outcomes"
    kernel: Kernel | KernelFunction = field(default_factory=RBF)
    prior_mean: float | Callable[[Array], ArrayLike] | None = None
    refit_from: int = 3
    _even: bool = field(default=False, repr=False)  # λ was fitted within the default bounds

    def __post_init__(self) -> None:
        self._keep_positive(*HYPERPARAMETERS[self.length_scale is None :])
        object.__setattr__(self, "kernel", kernel := as_kernel(self.kernel))
        if np.ndim(self.prior_mean):  # type: ignore[arg-type]
            raise InputError("prior_mean must be one number, or a function of the points")
        whole_number(self.refit_from, "refit_from", 1)
        if self.fit_length_scale_to not in ("outcomes", "choices"):
            raise InputError('fit_length_scale_to must be "outcomes" or "choices"')
        if self.fit_length_scale_to == "choices" and not kernel.has_length_scale:
            raise InputError("This kernel has no length-scale to fit to the choices")
        if self.fit_length_scale_to == "choices" and not self.free:
            raise InputError("To be fitted to the choices, length_scale must be (lowest, highest)")

    @property
    def free(self) -> dict[str, Pair]:
        if self.fit_length_scale_to == "outcomes" or isinstance(self.length_scale, float):
            return {}
        return {"length_scale": self.length_scale or (0.0, np.inf)}  # `axes` knows the task

    def axes(self, task: Task) -> list[Array]:
        if self.free and self.length_scale is None:
            unit = _standard_step(task)
            return [self._scales(task.even, (SHORTEST * min(unit, 1), LONGEST * unit))]
        return [self._scales(task, bounds) for bounds in self.free.values()]

    def _with(self, values: dict[str, Any]) -> Learner:
        even = self.length_scale is None
        return replace(self, fit_length_scale_to="outcomes", _even=even, **values)

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        if self.prior_mean is None:
            return self._centred_beliefs(task, seen, outcomes, at, first)
        points = np.concatenate([seen, at])
        stated = self.prior_mean(points) if callable(self.prior_mean) else self.prior_mean
        prior = finite(stated, "prior_mean")
        if prior.shape not in ((), (len(points),), (len(points), 1)):
            raise InputError("prior_mean must return a number for each point")
        expected = np.broadcast_to(task.scale(prior.ravel()), len(points))
        at_seen, elsewhere = np.split(expected, [len(seen)])
        beliefs = self._centred_beliefs(task, seen, outcomes - at_seen, at, first)
        return replace(beliefs, mean=beliefs.mean + elsewhere)

    def _centred_beliefs(self, task: Task, seen: Array, y: Array, at: Array, first: int) -> Beliefs:
        if not as_kernel(self.kernel).has_length_scale:
            return self._given_scale(np.nan, task, seen, y, at, first)
        if self.length_scale is not None:
            task = task.even if self._even else task
            return self._within(self.length_scale, task, seen, y, at, first)
        # λ's default lower bound follows the smallest gap seen, so runs of trials share one.
        unit, enough = _standard_step(task), _seen_enough(seen, self.refit_from)
        least, parts = smallest_gaps(seen / (unit * task.even.step)).tolist(), []
        for gap, run in groupby(range(first, len(seen) + 1), lambda n: least[n * (n >= enough)]):
            limits, prefixes = (SHORTEST * gap * unit, LONGEST * unit), list(run)
            start, last = prefixes[0], prefixes[-1]
            parts.append(self._within(limits, task.even, seen[:last], y[:last], at, start))
        return Beliefs.join(parts)

    def _within(
        self, limits: Setting, task: Task, seen: Array, y: Array, at: Array, first: int
    ) -> Beliefs:
        """Beliefs with λ at, or between, these limits."""
        if isinstance(self.kernel, RBF):
            # The compiled code knows this kernel's derivatives in λ.
            points, bounds = np.concatenate([seen, at]) / task.step, self._log_bounds.copy()
            bounds[:, 0] = np.log(limits)
            distance = cdist(points[: len(seen)], points, "sqeuclidean")
            gram, prior = np.ones(distance.shape), np.ones(len(at))
            return self._condition(bounds, distance, gram, prior, seen, y, first)
        if not isinstance(limits, tuple):
            return self._given_scale(limits, task, seen, y, at, first)
        scales = enumerate(self._best_scales(limits, task, seen, y, first), start=first)
        return Beliefs.join([self._given_scale(s, task, seen[:n], y[:n], at, n) for n, s in scales])

    def _given_scale(
        self, scale: float, task: Task, seen: Array, y: Array, at: Array, first: int
    ) -> Beliefs:
        kernel, bounds = as_kernel(self.kernel), self._log_bounds  # λ is in the gram matrix
        gram = kernel.matrix(task, seen, np.concatenate([seen, at]), scale)
        prior = kernel.variance(task, at, scale)
        beliefs = self._condition(bounds, np.zeros(gram.shape), gram, prior, seen, y, first)
        beliefs.length_scale[:] = scale
        return beliefs

    def _condition(
        self, bounds: Array, distance: Array, gram: Array, prior: Array,
        seen: Array, y: Array, first: int,
    ) -> Beliefs:  # fmt: skip
        """Beliefs after each prefix of y from `first`, each with its own θ within the bounds."""
        held, (low, high) = bounds.copy(), bounds.tolist()
        enough = first if low[:2] == high[:2] else max(first, _seen_enough(seen, self.refit_from))
        thetas = best_thetas(bounds, distance, gram, y, enough)
        if enough > first:
            held[:, :2] = (bounds[0, :2] + bounds[1, :2]) / 2
            early = best_thetas(held, distance, gram, y[: enough - 1], first)
            thetas = np.concatenate([early, thetas])
        mean, sd, evidence = posteriors(thetas, distance, gram, prior, y)
        length_scale, signal_sd, noise_sd = np.exp(thetas.T)
        return Beliefs(mean, sd, length_scale, signal_sd, noise_sd, evidence)

    def _best_scales(
        self, limits: Pair, task: Task, seen: Array, y: Array, first: int
    ) -> list[float]:
        """For any kernel, the λ of highest marginal likelihood after each prefix from `first`."""

        def misfits(scale: float, start: int, stop: int) -> Array:
            beliefs = self._given_scale(scale, task, seen[:stop], y[:stop], seen[:0], start)
            return -beliefs.log_marginal_likelihood

        scales, best = self._scales(task, limits), []
        survey = np.array([misfits(scale, first, len(y)) for scale in scales])  # by λ and prefix
        for n, values in enumerate(survey.T, start=first):

            def misfit(point: Point, n: int = n) -> float:
                return misfits(point[0], n, n)[0]

            if n >= _seen_enough(seen, max(self.refit_from, 2)):  # one input says nothing about λ
                known: dict[Point, float] = dict(zip(zip(scales), values, strict=True))
                best.append(lowest_points([scales], (known, misfit))[0][0])
            else:
                best.append(np.sqrt(scales[0] * scales[-1]))
        return best

    def _scales(self, task: Task, limits: Pair) -> Array:
        low, high = limits
        grid = grid_axis(low, high, int(np.ceil(np.log(high / low) / SCALE_SPACING - 1e-9)) + 1)
        # Far below the smallest gap between options nothing generalises, and every λ fits alike.
        useful = grid > (task.smallest_gap / 8 if isinstance(self.kernel, RBF) else 0)
        useful[[0, -1]] = True
        return grid[useful]

    @cached_property
    def _log_bounds(self) -> Array:
        """A row of lower and a row of upper bounds on θ, with λ held at 1."""
        bounds = np.ones((2, 3))
        bounds[:, 1], bounds[:, 2] = self.signal_sd, self.noise_sd
        return np.log(bounds)


@dataclass(frozen=True)
class LinearLearner(Learner):
    """Bayesian linear regression (Eq. 3 and 16), with each feature running from −1 to 1:

        y = w₀ + w·x + ε        w ~ N(0, weight_sd² I)        ε ~ N(0, noise_sd²)

    Parameters
    ----------
    weight_sd, noise_sd : float or (float, float)
        As shares of the outcome range. One with bounds is refitted before every choice.
    """

    weight_sd: Setting = 0.25
    noise_sd: Setting = 0.025

    def __post_init__(self) -> None:
        self._keep_positive("weight_sd", "noise_sd")

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        return self._process.beliefs(task, seen, outcomes, at, first)

    @cached_property
    def _process(self) -> GaussianProcess:
        return GaussianProcess(signal_sd=self.weight_sd, noise_sd=self.noise_sd, kernel=Linear())


@lru_cache(maxsize=16)
def _standard_step(task: Task) -> float:
    """The step of a grid of 27 options over this task's ranges, in the steps of `task.even`."""
    features = int(np.count_nonzero(np.ptp(task.options, axis=0))) or 1
    return task.most_steps / max(round(CARDS ** (1 / features) - 1, 9), 1)


def _seen_enough(seen: Array, wanted: int) -> int:
    """After how many observations `wanted` different inputs were seen; more than all, if never."""
    different = set()
    for n, point in enumerate(seen, start=1):
        different.add(tuple(point.tolist()))
        if len(different) == wanted:
            return n
    return len(seen) + 1
