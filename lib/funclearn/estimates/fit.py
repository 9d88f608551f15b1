"""Fitting one model to one person, in every fold at once.

Fold i leaves out item i, and a last fold leaves out nothing. Given a memory's predictions, the
intercept, slopes and gain have a closed form, so only the memory's own parameters are searched.
"""

from dataclasses import dataclass

import numpy as np

from funclearn._fast import Array, Indices, Pair
from funclearn.estimates._minimise import minimise
from funclearn.estimates.models import MOST_GAIN, Model
from funclearn.estimates.tables import Person
from funclearn.learners.task import Task

LOG_ROOT_2PI = np.log(2 * np.pi) / 2
BLOCK = 60_000  # similarities computed at once, so that they stay in the processor's cache


@dataclass(frozen=True)
class Settings:
    rescale: bool
    lapse: float
    sd_bounds: Pair


class Folds:
    """One person's answers, with what each fold keeps of them."""

    def __init__(self, person: Person, answers: Array, sd_bounds: Pair) -> None:
        self.person, self.answers, self.sd_bounds = person, answers, sd_bounds
        self.counts = np.bincount(person.item_of)
        self.means = np.bincount(person.item_of, answers) / self.counts
        kept = 1 - np.eye(len(self.counts) + 1, len(self.counts))  # by fold and item
        self.weights, self.sizes = kept * self.counts, kept @ self.counts
        scatter = (answers - self.means[person.item_of]) ** 2
        self.scatter = kept @ np.bincount(person.item_of, scatter)  # which no model can explain

    def nll(self, folds: Indices, squares: Array) -> tuple[Array, Array]:
        """The training nll and the best SD, for a row of sums of squares in each of these folds."""
        n, total = self.sizes[folds, None], np.maximum(squares, 0) + self.scatter[folds, None]
        sd = np.sqrt(total / n).clip(*self.sd_bounds)
        return n * (np.log(sd) + LOG_ROOT_2PI) + total / (2 * sd**2), sd


class Regression:
    """Least squares in every fold, on fixed columns and one more whose weight has bounds."""

    def __init__(self, data: Folds, columns: Array, gains: Pair) -> None:
        self.data, self.gains, self.has_level = data, gains, columns[:, 0].any()
        weighted = data.weights[:, :, None] * columns
        sizes, axes = np.linalg.eigh(columns.T @ weighted)
        # A direction in which a fold's items do not vary gets no weight.
        root = axes / np.sqrt(np.where(sizes > 1e-10 * sizes[:, -1:], sizes, np.inf))[:, None]
        self.solver = weighted @ root @ root.mT  # by fold, item and column
        residuals = data.means - (data.means @ self.solver) @ columns.T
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
) -> tuple[dict[str, float], dict[str, Array]]:
    """The parameters that fit all the items, and the results for each held-out item."""
    items, folds = data.person.items, np.arange(len(data.weights))
    cues = model.cues(task, items)
    plain = model.memory is not None and not settings.rescale
    raw = np.reshape(list(cues.values()), (len(cues), len(items))).T
    centre, spread = raw.mean(axis=0), np.where(np.ptp(raw, axis=0) > 0, np.ptp(raw, axis=0), 1)
    level = np.full(len(items), float(bool(cues) or not plain))
    columns = np.column_stack([level, (raw - centre) / spread])
    regression = Regression(data, columns, (float(not cues), 1) if plain else (0, MOST_GAIN))

    values, memory = _fit_memory(task, model, regression)
    squares, gain = regression.add(folds, memory[:, None])
    nll, sd = (column[:, 0] for column in data.nll(folds, squares))
    weights = np.einsum("fi,fic->fc", data.means - gain * memory, regression.solver)
    predictions = np.diagonal(weights @ columns.T + gain * memory).clip(*task.outcome_range)

    slopes = weights[-1, 1:] / spread
    parameters = {"intercept": weights[-1, 0] - slopes @ centre} if level.any() else {}
    parameters |= dict(zip(cues, slopes, strict=True))
    parameters |= {"gain": gain[-1, 0]} if model.memory and level.any() else {}
    scores = _log_scores(task, data, predictions, sd, nll, settings.lapse)
    held_out = {"prediction": predictions, "sd": sd[:-1], "log_score": scores}
    return parameters | values | {"sd": sd[-1]}, held_out | {"training_nll": nll[:-1]}


def _fit_memory(task: Task, model: Model, regression: Regression) -> tuple[dict[str, float], Array]:
    """The memory's parameters in the last fold, and its predictions by fold and item."""
    data, person, bounds = regression.data, regression.data.person, model.bounds(task)
    if model.memory is None:
        return {}, np.zeros(data.weights.shape)
    predictor = model.memory.predictor(task, person.seen, person.outcomes, person.items)
    if not bounds:
        return {}, predictor(np.empty((1, 0))).repeat(len(data.weights), axis=0)
    low, high = np.array(list(bounds.values())).T
    # A parameter with positive bounds is searched evenly in its logarithm.
    growth = np.log(np.where(low > 0, high, 1) / np.where(low > 0, low, 1))
    width = np.where(low > 0, 0, high - low)
    block = max(1, BLOCK // (len(person.items) * max(len(person.seen), 1)))

    def values(points: Array) -> Array:
        return np.minimum(low * np.exp(growth * points) + width * points, high)

    def predict(points: Array) -> Array:
        rows = values(points).reshape(-1, len(bounds))
        blocks = [predictor(rows[i : i + block]) for i in range(0, len(rows), block)]
        return (blocks[0] if len(blocks) == 1 else np.concatenate(blocks)).reshape(
            *points.shape[:-1], -1
        )

    def nll(folds: Indices, points: Array) -> Array:
        return data.nll(folds, regression.add(folds, predict(points))[0])[0]

    best = minimise(nll, len(data.weights), len(bounds))
    return dict(zip(bounds, values(best[-1]), strict=True)), predict(best)


def _log_scores(
    task: Task, data: Folds, predictions: Array, sd: Array, nll: Array, lapse: float
) -> Array:
    """The log density of each item's answers, under the fit that left that item out."""
    item, anywhere = data.person.item_of, -np.log(np.ptp(task.outcome_range))
    z = (data.answers - predictions[item]) / sd[item]
    scores = -(z**2) / 2 - np.log(sd[item]) - LOG_ROOT_2PI
    if lapse:
        scores = np.logaddexp(np.log1p(-lapse) + scores, np.log(lapse) + anywhere)
        # Any model may find that the answers fall anywhere, so none beats guessing by that alone.
        scores[(-nll < anywhere * data.sizes)[item]] = anywhere
    return np.bincount(item, scores)
