"""Letting a model choose."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from funclearn.errors import InputError
from funclearn.search.beliefs import Learner
from funclearn.search.models import MODELS, RANDOM, RANDOM_CHOICE, Model
from funclearn.search.task import Array, Indices, Task, finite

PLAYERS = MODELS | {RANDOM: RANDOM_CHOICE}


def simulate_agent(
    model: str | Model,
    task: Task,
    outcomes: ArrayLike,
    n: int,
    *,
    rng: np.random.Generator,
    shown: ArrayLike = (),
    **parameters: float | None,
) -> Indices:
    """Let a model make `n` choices, and return the row numbers of the options that it observed.

    Those are the rows in `shown`, which it is given first, and then its choices. `outcomes` holds
    each option's outcome, or a row of them for each observation if they are noisy. `parameters`
    are named as in a comparison's `fits`: tau, beta, weight_mean, lapse, length_scale and so on.
    """
    rule, learner, values = _ready(model, parameters)
    given, rng = _rows(task, shown, "shown"), np.random.default_rng(rng)
    truth = task.scale(finite(task.aligned(outcomes, 0), "outcomes"))
    total, options = len(given) + n, len(task.options)
    if n < 0 or (total > options and not task.repeats):
        raise InputError(f"Cannot make {n} choices among {options - len(given)} options")
    if truth.shape not in ((options,), (total, options)):
        raise InputError(
            f"There are {options} options and {total} observations, but outcomes of "
            f"shape {truth.shape}"
        )
    truth, rows = np.broadcast_to(truth, (total, options)), np.pad(given, (0, n))
    for trial in range(len(given), total):
        seen = truth[np.arange(trial), rows[:trial]]
        cumulative = _next_choice(rule, learner, values, task, rows[:trial], seen).cumsum()
        rows[trial] = cumulative.searchsorted(rng.random() * cumulative[-1], side="right")
    return rows


def choice_probabilities(
    model: str | Model, task: Task, rows: ArrayLike, outcomes: ArrayLike, **parameters: float | None
) -> Array:
    """Each option's probability of being chosen next, after seeing `outcomes` at these `rows`."""
    seen, values = _rows(task, rows, "rows"), task.scale(finite(outcomes, "outcomes"))
    if values.shape != seen.shape:
        raise InputError(f"{len(seen)} options were seen, but there are {values.size} outcomes")
    if len(seen) == len(task.options) and not task.repeats:
        raise InputError("Every option has been seen, so none is left to choose")
    return _next_choice(*_ready(model, parameters), task, seen, values)


def _ready(
    model: str | Model, parameters: Mapping[str, float | None]
) -> tuple[Model, Learner, dict[str, float]]:
    if not isinstance(model, Model):
        if model not in PLAYERS:
            raise InputError(f"Unknown model {model!r}: choose from {', '.join(PLAYERS)}")
        model = PLAYERS[model]
    for name, value in parameters.items():
        if value is not None and not isinstance(value, Real):
            raise InputError(f"{name} must be a number, not {value!r}")
    # A table of fits has NaN for the parameters that a model lacks.
    values = {k: v for k, v in parameters.items() if v is not None and not np.isnan(v)}
    return model, model.learner_at(values), values


def _rows(task: Task, rows: ArrayLike, name: str) -> Indices:
    numbers = finite(rows, name)
    if numbers.ndim != 1 or not set(numbers) <= set(range(len(task.options))):
        raise InputError(f"{name} must be a list of row numbers of the options")
    if len(set(numbers)) < len(numbers) and not task.repeats:
        raise InputError(f"{name} holds an option twice, but the task allows no repeats")
    return numbers.astype(np.intp)


def _next_choice(
    model: Model,
    learner: Learner,
    parameters: dict[str, float],
    task: Task,
    rows: Indices,
    outcomes: Array,
) -> Array:
    seen, available = task.options[rows], np.ones((1, len(task.options)), dtype=bool)
    available[0, rows] = task.repeats
    beliefs = learner.beliefs(task, seen, outcomes, task.options, len(rows))
    return model.probabilities(model.terms(task, seen, outcomes, beliefs), available, parameters)[0]
