"""Letting a model choose."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError
from funclearn.search.beliefs import Learner
from funclearn.search.models import MODELS, RANDOM, RANDOM_CHOICE, WEIGHT, Model, Terms
from funclearn.search.task import Array, Indices, Task, finite

PLAYERS = MODELS | {RANDOM: RANDOM_CHOICE}
PLAIN = ("tau", "beta")
TRIED = 30  # made-up observations, on which a strategy can show its other terms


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
    truth = task.true_outcomes(outcomes)
    task.refuse_tiny(truth)
    rule, learner, values = ready(model, parameters)
    rows, used = play(rule, learner, values, task, truth, n, np.random.default_rng(rng), shown)
    _refuse_unused(rule, learner, values, task, used)
    return rows


def play(
    model: Model, learner: Learner, parameters: dict[str, float], task: Task,
    outcomes: Array, n: int, rng: np.random.Generator, shown: ArrayLike = (),
) -> tuple[Indices, set[str]]:  # fmt: skip
    """The rows that an agent observes, and the names of the terms that came up."""
    given, truth = _rows(task, shown, "shown"), task.scale(outcomes)
    used: set[str] = set()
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
        chances, terms = _next_choice(model, learner, parameters, task, rows[:trial], seen)
        cumulative = chances.cumsum()
        rows[trial] = cumulative.searchsorted(rng.random() * cumulative[-1], side="right")
        used.update(terms)
    return rows, used


def choice_probabilities(
    model: str | Model, task: Task, rows: ArrayLike, outcomes: ArrayLike, **parameters: float | None
) -> Array:
    """Each option's probability of being chosen next, after seeing `outcomes` at these `rows`."""
    seen = _rows(task, rows, "rows")
    scaled = task.seen_outcomes(outcomes, rows, len(seen))
    if len(seen) == len(task.options) and not task.repeats:
        raise InputError("Every option has been seen, so none is left to choose")
    rule, learner, values = ready(model, parameters)
    chances, terms = _next_choice(rule, learner, values, task, seen, scaled)
    _refuse_unused(rule, learner, values, task, set(terms))
    return chances


def ready(
    model: str | Model, parameters: Mapping[str, float | None]
) -> tuple[Model, Learner, dict[str, float]]:
    """A model, its learner at these parameters, and those of them that have a value."""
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


def _refuse_unused(
    model: Model, learner: Learner, parameters: Mapping[str, float], task: Task, used: set[str]
) -> None:
    """A parameter that weighs nothing is a slip, and the agent is not the one that was meant."""
    given = {k for k, x in parameters.items() if x and (k in PLAIN or k.startswith(WEIGHT))}
    # A strategy of named terms may return a plain 0 at times, which takes no τ.
    mixed = "tau" in given and any(k.startswith(WEIGHT) for k in given)
    if given - used:
        # A term, such as one for a loss, may only have failed to come up.
        rng = np.random.default_rng(0)
        rows = rng.choice(len(task.options), TRIED)
        seen = task.options[rows if task.repeats else pd.unique(rows)[:-1]]
        outcomes = rng.integers(-2, 3, len(seen)) / 4
        with suppress(LookupError):  # the strategy may hold a value for fewer trials
            beliefs = learner.beliefs(task, seen, outcomes, task.options, 0)
            used = used | set(model.terms(task, seen, outcomes, beliefs))
    if unused := given - used or ({"tau"} if mixed else set()):
        raise InputError(
            f"This strategy has no term for {min(unused)} to weigh. If the term is only rare, "
            "return it on every trial, as 0 where it does not apply"
        )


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
) -> tuple[Array, Terms]:
    seen, available = task.options[rows], np.ones((1, len(task.options)), dtype=bool)
    available[0, rows] = task.repeats
    beliefs = learner.beliefs(task, seen, outcomes, task.options, len(rows))
    terms = model.terms(task, seen, outcomes, beliefs)
    return model.probabilities(terms, available, parameters)[0], terms
