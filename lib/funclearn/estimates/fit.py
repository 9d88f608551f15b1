"""Fitting one model to several people with equally many items, in all their folds at once.

A person's fold i leaves out item i, and their last fold leaves out nothing. Given a memory's
predictions, the intercept, slopes and gain have a closed form, so only the memory's own parameters
are searched for.
"""

from copy import copy
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from funclearn._fast import Array, Indices, Mask, Pair
from funclearn.estimates._minimise import minimise
from funclearn.estimates.models import MOST_GAIN, Model
from funclearn.estimates.tables import Person
from funclearn.learners.task import Task

LOG_ROOT_2PI = np.log(2 * np.pi) / 2
LEAST_GAIN = 1e-4  # in the nll, for which a fit is repeated
BLOCK = 60_000  # similarities computed at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Settings:
    rescale: bool
    lapse: float
    sd_bounds: Pair


class Folds:
    """People's answers, and what each fold keeps of them. Folds run through each person in turn."""

    def __init__(self, people: list[Person], answers: Array, sd_bounds: Pair) -> None:
        self.people, self.sd_bounds, n = people, sd_bounds, len(people[0].items)
        self.items = np.array([person.items for person in people])  # by person, item and feature
        self.answers = np.concatenate([answers[person.rows] for person in people])
        self.item_of = np.concatenate([person.item_of + i * n for i, person in enumerate(people)])
        self.counts = np.bincount(self.item_of)
        self.means = np.bincount(self.item_of, self.answers) / self.counts

        self.folds = np.arange(len(people) * (n + 1)).reshape(-1, n + 1)  # by person
        kept = 1 - np.eye(n + 1, n)
        self.weights = (kept * self.counts.reshape(-1, 1, n)).reshape(-1, n)  # by fold and item
        self.targets = self.means.reshape(-1, n).repeat(n + 1, axis=0)
        self.sizes = self.weights.sum(axis=1)
        scatter = np.bincount(self.item_of, (self.answers - self.means[self.item_of]) ** 2)
        self.scatter = (scatter.reshape(-1, n) @ kept.T).ravel()  # which no model can explain

    def part(self, people: Mask, weights: Array) -> "Folds":
        """What least squares needs of some people's folds, with other weights on the items."""
        part, own = copy(self), self.folds[people].ravel()
        part.people, part.items = list(compress(self.people, people)), self.items[people]
        part.folds, part.weights = self.folds[: len(part.people)], weights[own]
        part.targets, part.sizes, part.scatter = (
            self.targets[own], self.sizes[own], self.scatter[own]
        )  # fmt: skip
        return part

    def nll(self, folds: Indices, squares: Array) -> tuple[Array, Array]:
        """The training nll and the best SD, for a row of sums of squares in each of these folds."""
        n, total = self.sizes[folds, None], np.maximum(squares, 0) + self.scatter[folds, None]
        sd = np.sqrt(total / n).clip(*self.sd_bounds)
        return n * (np.log(sd) + LOG_ROOT_2PI) + total / (2 * sd**2), sd


class Regression:
    """Least squares in every fold, on fixed columns and one more whose weight has bounds."""

    def __init__(self, data: Folds, columns: Array, gains: Pair) -> None:
        self.data, self.gains, self.has_level = data, gains, columns[..., 0].any()
        weighted = data.weights[:, :, None] * columns
        sizes, axes = np.linalg.eigh(columns.mT @ weighted)
        # A direction in which a fold's items do not vary gets no weight.
        root = axes / np.sqrt(np.where(sizes > 1e-10 * sizes[:, -1:], sizes, np.inf))[:, None]
        self.solver = weighted @ root @ root.mT  # by fold, item and column
        residuals = data.targets - np.matvec(columns, np.vecmat(data.targets, self.solver))
        self.squares = (data.weights * residuals**2).sum(axis=1, keepdims=True)
        self.basis = np.dstack([data.weights * residuals, weighted @ root]).mT.copy()

    def add(self, folds: Indices, memory: Array) -> tuple[Array, Array]:
        """The sum of squares and the gain, for a memory by fold, try and item."""
        memory = (memory - memory[..., :1] * self.has_level).mT  # or its size would hide its shape
        parts = self.basis[folds] @ memory
        whole = (self.data.weights[folds, None] @ memory**2)[:, 0]
        shared, size = parts[:, 0], whole - np.square(parts[:, 1:]).sum(axis=1)
        # What the columns leave of a memory may be no more than rounding error.
        is_real = size > 1e-10 * whole + (1e-9 * self.data.sd_bounds[1]) ** 2
        gain = (shared / np.where(is_real, size, np.inf)).clip(*self.gains)
        return self.squares[folds] - gain * (2 * shared - gain * size), gain


def fit_model(
    task: Task, model: Model, data: Folds, settings: Settings
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Each person's parameters from all their items, and the results for each held-out item."""
    parameters, fitted = _least_squares(task, model, data, settings.rescale)
    weights, nll, sd = _censored(task, data, fitted)
    # Refit without the answers that the fit already explains, for as long as that helps.
    moved = (weights != data.weights).any(axis=1)
    while (people := moved[data.folds].any(axis=1)).any():
        tried, own = fitted.copy(), data.folds[people].ravel()
        part = data.part(people, weights)
        new_parameters, tried[own] = _least_squares(task, model, part, settings.rescale)
        new_weights, new_nll, new_sd = _censored(task, data, tried)
        better = new_nll < nll - LEAST_GAIN
        moved = better & (new_weights != weights).any(axis=1)
        olds, news = (fitted, weights, nll, sd), (tried, new_weights, new_nll, new_sd)
        for old, new in zip(olds, news, strict=True):
            old[better] = new[better]
        for name, values in parameters.items():
            values[better] = new_parameters[name][better[own]]

    predictions = fitted[data.folds].diagonal(axis1=1, axis2=2).ravel().clip(*task.outcome_range)
    whole, partial = data.folds[:, -1], data.folds[:, :-1].ravel()
    fit = -nll[partial] / data.sizes[partial]
    scores = _log_scores(task, data, predictions, sd[partial], fit, settings.lapse)
    held_out = {"prediction": predictions, "sd": sd[partial], "log_score": scores}
    overall = {name: values[whole] for name, values in (parameters | {"sd": sd}).items()}
    return overall, held_out | {"training_nll": nll[partial]}


def _censored(task: Task, data: Folds, fitted: Array) -> tuple[Array, Array, Array]:
    """By fold: the items' weights, the nll and the SD, once the scale's ends are allowed for.

    Nobody can answer beyond an end, so an answer there does not miss a prediction beyond it.
    """
    low, high = task.outcome_range
    ends = (data.targets >= high).astype(float) - (data.targets <= low)
    weights = data.weights * (ends * (misses := fitted - data.targets) <= 1e-9 * (high - low))
    nll, sd = data.nll(data.folds.ravel(), (weights * misses**2).sum(axis=1, keepdims=True))
    return weights, nll[:, 0], sd[:, 0]


def _least_squares(
    task: Task, model: Model, data: Folds, rescale: bool
) -> tuple[dict[str, Array], Array]:
    """By fold: each parameter, and the prediction for each item."""
    cues, plain = model.cues(task, data.items), model.memory is not None and not rescale
    has_level = bool(cues) or not plain
    raw = np.dstack([np.full(data.items.shape[:2], float(has_level)), *cues.values()])
    raw = raw.repeat(data.folds.shape[1], axis=0)
    centre, spread = raw.mean(axis=1), np.ptp(raw, axis=1)
    centre[:, 0], spread[spread == 0] = 0, 1
    columns = (raw - centre[:, None]) / spread[:, None]
    regression = Regression(data, columns, (float(not cues), 1) if plain else (0, MOST_GAIN))
    values, memory = _fit_memory(task, model, regression)

    _, gain = regression.add(data.folds.ravel(), memory[:, None])
    weights = np.vecmat(data.targets - gain * memory, regression.solver)
    own = weights / spread
    parameters = {"intercept": own[:, 0] - np.vecdot(own, centre)} if has_level else {}
    parameters |= dict(zip(cues, own.T[1:], strict=True))
    parameters |= {"gain": gain[:, 0]} if model.memory and has_level else {}
    parameters |= dict(zip(model.bounds(task), values.T, strict=True))
    return parameters, np.matvec(columns, weights) + gain * memory


def _fit_memory(task: Task, model: Model, regression: Regression) -> tuple[Array, Array]:
    """In each fold, the memory's best parameters and its predictions for the items."""
    data, bounds = regression.data, model.bounds(task)
    nothing, each = np.empty((data.folds.size, 0)), data.folds.shape[1]
    if model.memory is None:
        return nothing, np.zeros(data.weights.shape)
    predictors = [model.memory.predictor(task, p.seen, p.outcomes, p.items) for p in data.people]
    if not bounds:
        return nothing, np.vstack([own(nothing[:1]) for own in predictors]).repeat(each, axis=0)
    low, high = np.array(list(bounds.values())).T
    # A parameter with positive bounds is searched evenly in its logarithm.
    growth = np.log(np.where(low > 0, high, 1) / np.where(low > 0, low, 1))
    width = np.where(low > 0, 0, high - low)
    block = 1 + BLOCK // (each * (1 + max(len(person.seen) for person in data.people)))

    def values(points: Array) -> Array:
        return np.minimum(low * np.exp(growth * points) + width * points, high)

    def predict(folds: Indices, points: Array) -> Array:
        """A call for each person, or each block. A single row of points serves all the folds."""
        rows = values(points).reshape(-1, len(bounds))
        whose = (folds[: len(points)] // each).repeat(points.shape[1])
        cuts = np.flatnonzero(
            (np.diff(whose, prepend=-1) != 0) | (np.arange(len(rows)) % block == 0)
        )
        parts = [predictors[whose[a]](rows[a:b]) for a, b in pairwise([*cuts, len(rows)])]
        return np.concatenate(parts).reshape(*points.shape[:2], -1)

    def nll(folds: Indices, points: Array) -> Array:
        return data.nll(folds, regression.add(folds, predict(folds, points))[0])[0]

    best = minimise(nll, data.folds, len(bounds))
    return values(best), predict(data.folds.ravel(), best[:, None])[:, 0]


def _log_scores(
    task: Task, data: Folds, predictions: Array, sd: Array, fit: Array, lapse: float
) -> Array:
    """The log density of each item's answers. `fit` is that of the mean training answer."""
    item, anywhere = data.item_of, -np.log(np.ptp(task.outcome_range))
    z = (data.answers - predictions[item]) / sd[item]
    scores = -(z**2) / 2 - np.log(sd[item]) - LOG_ROOT_2PI
    if lapse:
        scores = np.logaddexp(np.log1p(-lapse) + scores, np.log(lapse) + anywhere)
        # Any model may find that the answers fall anywhere, so none beats guessing by that alone.
        scores[fit[item] < anywhere] = anywhere
    return np.bincount(item, scores)
