"""The learners to choose from, beside the paper's two, and predictions from any of them."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import softmax

from funclearn._fast import Array, Pair
from funclearn.errors import InputError
from funclearn.inputs import whole_number
from funclearn.learners.beliefs import Beliefs, FunctionLearner, Learner, LearnerFunction, Setting
from funclearn.learners.gaussian_process import FITTED_NOISE, GaussianProcess, LinearLearner
from funclearn.learners.task import SAME_OPTION, Task, as_points, seen_outcomes

LEARNERS: dict[str, Learner] = {"GP": GaussianProcess(), "linear": LinearLearner()}
PARTS = ("linear", "quadratic", "RBF")
LEVEL_SD = 0.5
BLOCK = 128  # points that the composite predicts at once, which limits its memory
Scale = Literal["seen", "options"]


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
    """Find what a learner believes after some observations, in the outcome's own units.

    Parameters
    ----------
    learner : str, Learner or function
        "GP" or "linear" for one of the paper's two, a learner such as `CompositeGP()`, or a
        function of (seen, outcomes, options) that returns a mean and an SD for each option.
    task : Task
        The options and the range of their outcomes.
    seen : array_like
        The inputs observed, in order, with a column per feature. They need not be options.
    outcomes : array_like
        Their outcomes. A Series is matched to `seen` by its labels.
    at : array_like, optional
        The points to predict. By default they are the task's options.
    by_trial : bool
        Whether to give a row of beliefs after each number of observations, from none to all.
    **parameters : float
        A value for each parameter that the learner would have fitted to choices.

    Returns
    -------
    Beliefs
        Its `mean` and `sd` have a value for each point.

    Examples
    --------
    >>> task = Task(range(5), outcome_range=(0, 100))
    >>> predict("linear", task, seen=[0, 2], outcomes=[30, 50], at=[4]).mean.round().tolist()
    [69.0]
    """
    inputs = as_points(task, seen, "seen")
    values = seen_outcomes(task, outcomes, seen, len(inputs))
    points = task.options if at is None else as_points(task, at, "at")
    first = 0 if by_trial else len(inputs)
    scaled = as_learner(learner).fixed(parameters).beliefs(task, inputs, values, points, first)
    mean, sd = task.unscale(scaled.mean, scaled.sd)
    beliefs = replace(scaled, mean=mean, sd=sd)
    return beliefs if by_trial else Beliefs(*(rows[-1] for rows in vars(beliefs).values()))


@dataclass(frozen=True)
class MeanTracker(Learner):
    """Learns each option's mean apart, and generalises nothing. After n outcomes y of an option:

        1/σ² = 1/prior_sd² + n/error_sd²        μ = σ² Σy / error_sd²

    Parameters
    ----------
    error_sd : float or (float, float)
        How noisy outcomes are taken to be, as a share of their range. With bounds, it is a
        parameter of the person, and is fitted to the choices.
    prior_sd : float
        The SD of an option that has not been seen, as a share of the outcome range.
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
class CompositeGP(Learner):
    """A Gaussian process that holds both rules and similarity, and averages over their mixes:

        cov(x, x′) = 0.5² + a²·(x·x′) + b²·(x·x′)² + c²·exp(−‖x − x′‖² / 2λ²)

    Nothing is optimised. The beliefs under all combinations of the settings are averaged, each
    weighed by its marginal likelihood.

    Parameters
    ----------
    parts : sequence of {"linear", "quadratic", "RBF"}
        What the function holds, beside its level.
    scale_to : {"seen", "options"}
        Each feature runs from −1 to 1 over the inputs seen, or over the task's options.
    part_sd : float or (float, float)
        Each of a, b and c, as a share of the outcome range.
    length_scale : float or (float, float)
        λ, in the units that `scale_to` sets.
    noise_sd : float or (float, float)
        The SD of the noise, as a share of the outcome range.
    steps : int
        How many values a setting with bounds takes, evenly spaced in its logarithm. The noise
        takes three times as many.
    """

    parts: tuple[str, ...] = PARTS
    scale_to: Scale = "seen"
    part_sd: Setting = (0.01, 1.0)
    length_scale: Setting = (0.25, 4.0)
    noise_sd: Setting = FITTED_NOISE
    steps: int = 4

    def __post_init__(self) -> None:
        self._keep_positive("part_sd", "length_scale", "noise_sd")
        if not isinstance(self.parts, tuple | list) or any(p not in PARTS for p in self.parts):
            raise InputError(f"parts must be a list of some of {PARTS}, not {self.parts!r}")
        object.__setattr__(self, "parts", tuple(part for part in PARTS if part in self.parts))
        if self.scale_to not in get_args(Scale):
            raise InputError(f'scale_to must be "seen" or "options", not {self.scale_to!r}')
        whole_number(self.steps, "steps", 2, 12)

    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        lengths = range(first, len(seen) + 1)
        both = np.array([self._average(task, seen[:n], outcomes[:n], at) for n in lengths])
        return Beliefs.plain(both[:, 0], both[:, 1])

    def _average(self, task: Task, seen: Array, y: Array, at: Array) -> tuple[Array, Array]:
        """With K = Q diag(e) Qᵀ, one decomposition serves every noise: (K + σ²I)⁻¹ = Q D Qᵀ."""
        known = seen if len(y) and self.scale_to == "seen" else task.options
        low, high = known.min(axis=0), known.max(axis=0)
        # Until a feature has varied, the options' range stands in for the range seen.
        span = np.where(high > low, high - low, task.span)
        x, points = ((2 * inputs - low - high) / span for inputs in (seen, at))
        e, q = np.linalg.eigh(self._covariances(x, x)[0])
        noise = _grid(self.noise_sd, 3 * self.steps)
        d = 1 / (e.clip(0)[:, None] + noise[:, None] ** 2)  # by kernel, noise and observation
        z = (y @ q)[:, None]
        weight = softmax((np.log(d) - d * z**2).sum(axis=2) / 2)
        means, variances = [], []
        for block in np.array_split(points, len(points) // BLOCK + 1):
            k, prior = self._covariances(x, block)
            v = q.mT @ k
            mu, variance = (d * z) @ v, prior[:, None] - d @ v**2  # by kernel, noise and point
            means.append(np.tensordot(weight, mu))
            variances.append(np.tensordot(weight, variance.clip(0) + (mu - means[-1]) ** 2))
        return np.concatenate(means), np.sqrt(np.concatenate(variances))

    def _covariances(self, x: Array, points: Array) -> tuple[Array, Array]:
        """By kernel: the covariances of `x` with the points, and the points' own variances."""
        inner, own = x @ points.T, (points**2).sum(axis=1)
        distance = cdist(x, points, "sqeuclidean")
        scales = _grid(self.length_scale, self.steps) if "RBF" in self.parts else np.ones(1)
        shapes = [[inner, inner**2, np.exp(-distance / (2 * scale**2))] for scale in scales]
        sds = [_grid(self.part_sd, self.steps) if part in self.parts else [0] for part in PARTS]
        mixes = np.square(list(product(*sds)))  # a², b² and c²
        k = np.concatenate([np.tensordot(mixes, shape, axes=1) for shape in shapes])
        prior = np.tile(mixes @ [own, own**2, np.ones(len(own))], (len(shapes), 1))
        return LEVEL_SD**2 + k, LEVEL_SD**2 + prior


def _grid(setting: Setting, steps: int) -> Array:
    return np.geomspace(*setting, steps) if isinstance(setting, tuple) else np.array([setting])


# Every choice of parts, on either scale.
COMPOSITES = {
    (" + ".join(parts), scale_to): CompositeGP(parts, scale_to)
    for count in (1, 2, 3)
    for parts in combinations(PARTS, count)
    for scale_to in get_args(Scale)
}
