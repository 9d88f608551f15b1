"""The models of estimates. Each is a rule, a memory of the learned items, or the sum of both:

    prediction(x) = intercept + Σ slope·cue(x) + gain·memory(x)

Only a memory has parameters that must be searched for.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.spatial.distance import cdist

from funclearn._fast import Array, Pair
from funclearn.errors import InputError
from funclearn.inputs import finite
from funclearn.learners.beliefs import FunctionLearner, Learner
from funclearn.learners.catalogue import as_learner
from funclearn.learners.task import Task

# From a row of parameters for each try, to a row of predictions for each.
type Predictor = Callable[[Array], Array]
type ModelLike = Model | Learner | Callable[..., Any] | str

GUESSING = "guessing"
TAKEN = {"participant", "model", "log_score", "rmse", "best", "intercept", "gain", "sd", "rng"}
ATTENTION = (0.05, 10.0)  # the least over a feature's whole range, and the most over one step
LENGTH_SCALE = (0.02, 10.0)  # as a share of each feature's range
NOISE_TO_SIGNAL = 0.05  # of the GP, as SDs
MOST_GAIN = 1e4  # keeps a fit from magnifying rounding errors


class Memory(ABC):
    """A way from the learned items to a prediction for any item."""

    @abstractmethod
    def bounds(self, task: Task) -> dict[str, Pair]:
        """The lowest and highest value of each free parameter."""

    @abstractmethod
    def predictor(self, task: Task, seen: Array, outcomes: Array, items: Array) -> Predictor:
        """One person's predictions for `items`, in the outcome's own units."""


@dataclass(frozen=True)
class Exemplar(Memory):
    """The generalised context model:  Σ sⱼ·yⱼ / Σ sⱼ,  with  sⱼ = exp(−Σₖ bₖ·|xₖ − xⱼₖ|)."""

    def bounds(self, task: Task) -> dict[str, Pair]:
        each = zip(
            feature_names(task), ATTENTION[0] / task.span, ATTENTION[1] / task.step, strict=True
        )
        return {f"attention_{name}": (low, high) for name, low, high in each}

    def predictor(self, task: Task, seen: Array, outcomes: Array, items: Array) -> Predictor:
        if not len(seen):
            return lambda values: np.full((len(values), len(items)), np.mean(task.outcome_range))
        closeness = -np.abs(seen[:, None] - items).reshape(-1, seen.shape[1])
        sums = np.array([outcomes, np.ones(len(seen))])
        widest = task.span.sum()

        def predict(attention: Array) -> Array:
            logs = (closeness @ attention.T).reshape(len(seen), -1)
            if attention.max() * widest > 700:  # every similarity might round to zero
                logs -= logs.max(axis=0)
            weighted, total = sums @ np.exp(logs, out=logs)
            return (weighted / total).reshape(len(items), -1).T

        return predict


@dataclass(frozen=True)
class PosteriorMean(Memory):
    """Of a GP with an RBF kernel, which expects the middle of the outcome range."""

    def bounds(self, task: Task) -> dict[str, Pair]:
        return {"length_scale": LENGTH_SCALE}

    def predictor(self, task: Task, seen: Array, outcomes: Array, items: Array) -> Predictor:
        middle, n = np.mean(task.outcome_range), len(seen)
        points = np.concatenate([seen, items]) / task.span
        exponent = -cdist(points, points[:n], "sqeuclidean") / 2
        noise = NOISE_TO_SIGNAL**2 * np.eye(n)

        def predict(length_scale: Array) -> Array:
            kernel = np.exp(np.maximum(exponent / length_scale[:, :, None] ** 2, -100))
            weights = np.linalg.solve(kernel[:, :n] + noise, outcomes - middle)
            return middle + np.einsum("tij,tj->ti", kernel[:, n:], weights)

        return predict


@dataclass(frozen=True)
class Learned(Memory):
    """A learner's mean belief, or what a user's function returns."""

    learner: Learner

    def bounds(self, task: Task) -> dict[str, Pair]:
        axes = zip(self.learner.free, self.learner.axes(task), strict=True)
        return {name: (axis[0], axis[-1]) for name, axis in axes}

    def predictor(self, task: Task, seen: Array, outcomes: Array, items: Array) -> Predictor:
        names = list(self.learner.free)

        def predict(row: list[float]) -> Array:
            values = dict(zip(names, row, strict=True))
            if isinstance(self.learner, FunctionLearner):
                # Copies, so that a function which sorts or shifts its input harms no other model.
                answer = self.learner.function(seen.copy(), outcomes.copy(), items.copy(), **values)
                if not isinstance(answer, tuple):
                    return _per_item(answer, len(items))
            # What returns (mean, sd) is a learner, and learners work on scaled outcomes.
            learner = self.learner.fixed(values)
            beliefs = learner.beliefs(task, seen, task.scale(outcomes), items, len(seen))
            return task.unscale(beliefs.mean[-1], beliefs.sd[-1])[0]

        return lambda rows: np.array([predict(row) for row in rows.tolist()])


@dataclass(frozen=True)
class Model:
    """Which cues have slopes, and which memory is added to them."""

    slopes: Literal["none", "shared", "each"] = "none"
    memory: Memory | None = None

    def cues(self, task: Task, items: Array) -> dict[str, Array]:
        """What each slope multiplies. A shared slope counts every feature's range alike."""
        if self.slopes == "shared":
            return {"slope": items @ (task.span.mean() / task.span)}
        names = [f"slope_{name}" for name in feature_names(task)]
        return (
            dict(zip(names, np.moveaxis(items, -1, 0), strict=True))
            if self.slopes == "each"
            else {}
        )

    def bounds(self, task: Task) -> dict[str, Pair]:
        return self.memory.bounds(task) if self.memory else {}


MODELS = {
    GUESSING: Model(),
    "equal weights": Model("shared"),
    "linear rule": Model("each"),
    "exemplar": Model(memory=Exemplar()),
    "GP": Model(memory=PosteriorMean()),
    "blend": Model("each", Exemplar()),
}


def as_model(model: ModelLike) -> Model:
    """Accept one of `MODELS` or its name, a learner, or a user's function."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str) and model in MODELS:
        return MODELS[model]
    if isinstance(model, Learner) or (callable(model) and not isinstance(model, type)):
        learner = as_learner(model)
        if taken := TAKEN & learner.free.keys():
            raise InputError(f"The name {min(taken)} is used by the results: choose another")
        return Model(memory=Learned(learner))
    raise InputError(f"A model is one of {list(MODELS)}, a learner or a function, not {model!r}")


def with_guessing(models: Mapping[str, ModelLike] | list[str] | None) -> dict[str, Model]:
    """The models by name, with guessing first."""
    if isinstance(models, list | tuple) and all(isinstance(name, str) for name in models):
        models = {name: name for name in models}
    if not isinstance(models, Mapping | None):
        raise InputError('Give models as {"name": model}, or as a list of the usual ones\' names')
    named = {name: as_model(m) for name, m in (MODELS if models is None else models).items()}
    if named.get(GUESSING, Model()) != Model():
        raise InputError(f"The name {GUESSING} is taken by a model that always competes")
    return {GUESSING: Model()} | named


def feature_names(task: Task) -> list[str]:
    return [] if task.columns is None else list(task.columns)


def _per_item(answer: Any, count: int) -> Array:
    predictions = finite(answer, "A model's prediction")
    if predictions.shape not in ((), (count,), (count, 1)):
        raise InputError(f"A model must return a number for each of its {count} items")
    return predictions.ravel() if predictions.ndim else np.full(count, predictions)
