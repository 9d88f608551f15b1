"""Letting models choose: as single agents, or in people's places."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn._fast import Array, Indices
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import finite
from funclearn.learners.beliefs import Learner
from funclearn.learners.task import Task, refuse_tiny, seen_outcomes, true_outcomes
from funclearn.parallel import progress
from funclearn.search.compare import Comparison
from funclearn.search.models import (
    MODELS,
    RANDOM,
    WEIGHT,
    Model,
    Terms,
    random_sampling,
)

PLAYERS = MODELS | {RANDOM: Model(None, random_sampling)}
PLAIN = ("tau", "beta")
TRIED = 30  # made-up observations, on which a strategy can show its other terms
PEOPLE = "people"

# (the round's participant, round and condition by name, a generator) -> each option's outcome
type Outcomes = Callable[[dict[str, Hashable], np.random.Generator], ArrayLike]


# One agent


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
    """Let a model play one round of a task.

    Parameters
    ----------
    model : str or Model
        A model, or the name of one of `MODELS`, or "random".
    task : Task
        The options and the range of their outcomes.
    outcomes : array_like
        Each option's outcome or, if they are noisy, a row of them for each observation.
    n : int
        How many choices to make.
    rng : Generator
        The source of the random choices.
    shown : array_like
        The row numbers of any options that are given before the first choice.
    **parameters : float
        The model's parameters, named as in a comparison's `fits`: tau, beta, weight_mean, lapse,
        length_scale and so on. One that the model has no use for is refused.

    Returns
    -------
    ndarray of int
        The row numbers of the options observed: those in `shown`, and then the choices.

    Examples
    --------
    >>> task, rng = Task(range(5), (0, 100)), np.random.default_rng(1)
    >>> outcomes = [10, 30, 50, 70, 90]
    >>> simulate_agent("linear-mean", task, outcomes, 2, rng=rng, shown=[0, 1], tau=0.001).tolist()
    [0, 1, 4, 3]
    """
    truth = true_outcomes(task, outcomes)
    refuse_tiny(task, truth)
    rule, learner, values = ready(model, parameters)
    rows, used = play(rule, learner, values, task, truth, n, np.random.default_rng(rng), shown)
    _refuse_unused(rule, learner, values, task, used)
    return rows


def choice_probabilities(
    model: str | Model, task: Task, rows: ArrayLike, outcomes: ArrayLike, **parameters: float | None
) -> Array:
    """Find how likely a model is to choose each option next.

    Parameters
    ----------
    model : str or Model
        A model, or the name of one of `MODELS`, or "random".
    task : Task
        The options and the range of their outcomes.
    rows : array_like
        The row numbers of the options seen so far, in order.
    outcomes : array_like
        Their outcomes.
    **parameters : float
        The model's parameters, named as in a comparison's `fits`: tau, beta, weight_mean, lapse,
        length_scale and so on. One that the model has no use for is refused.

    Returns
    -------
    ndarray
        A probability for each option.

    Examples
    --------
    >>> choice_probabilities("random", Task(range(3), (0, 100)), rows=[0], outcomes=[80]).tolist()
    [0.0, 0.5, 0.5]
    """
    seen = _rows(task, rows, "rows")
    scaled = seen_outcomes(task, outcomes, rows, len(seen))
    if len(seen) == len(task.options) and not task.repeats:
        raise InputError("Every option has been seen, so none is left to choose")
    rule, learner, values = ready(model, parameters)
    chances, terms = _next_choice(rule, learner, values, task, seen, scaled)
    _refuse_unused(rule, learner, values, task, set(terms))
    return chances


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
    rows = np.concatenate([given, np.zeros(n, np.intp)])
    for trial in range(len(given), total):
        seen = truth[rows[:trial]] if truth.ndim == 1 else truth[np.arange(trial), rows[:trial]]
        chances, terms = _next_choice(model, learner, parameters, task, rows[:trial], seen)
        cumulative = chances.cumsum()
        rows[trial] = cumulative.searchsorted(rng.random() * cumulative[-1], side="right")
        used.update(terms)
    return rows, used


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


# Fitted models play the rounds that people played


def replay_models(
    comparison: Comparison,
    outcomes: ArrayLike | Outcomes,
    *,
    models: Sequence[str] | None = None,
    rounds: Collection[Hashable] | None = None,
    noise_sd: float = 0.0,
    seed: int = 1,
) -> pd.DataFrame:
    """Let each model play each person's rounds, with the parameters fitted to that person.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare_search_models`.
    outcomes : array_like or function
        Every option's true outcome, in the units that people saw. If rounds differ, give a
        function of (which, rng), where `which` holds the participant, round and any condition.
    models : sequence of str, optional
        The models that play. By default all do.
    rounds : collection, optional
        The labels of the rounds to play. By default all are played.
    noise_sd : float
        The SD of normal noise that is added to what the models see, in outcome units.
    seed : int
        For the choices and the noise.

    Returns
    -------
    DataFrame
        A row per observation, of people and of models alike: participant, the condition, round,
        player, trial, option (a row number), outcome, and step (the distance from the last
        observation in grid steps, which is missing unless the option was chosen).
    """
    task, names = comparison.task, as_list(comparison.models if models is None else models)
    rounds = None if rounds is None else as_list(rounds)
    if PEOPLE in names or not 0 <= noise_sd < np.inf:
        raise InputError(f"noise_sd must be zero or more, and no model may be named {PEOPLE!r}")
    rng, labels = np.random.default_rng(seed), []
    played: list[tuple[float, ...]] = []
    pairs = []  # each observation's outcome by `outcomes`, and as the person saw it
    for person in progress(comparison.people, "Replaying people"):
        fitted = {m: comparison.parameters(person.name, m, person.condition) for m in names}
        agents = {m: ready(comparison.models[m], values) for m, values in fitted.items()}
        for r in (r for r in person.rounds if rounds is None or r.label in rounds):
            n, given = int(r.is_choice.sum()), r.options[~r.is_choice]
            if r.is_choice[: len(given)].any():
                raise Unsupported(f"Participant {person} was shown an option after choosing one")
            which = person.labels(comparison.condition) | {"round": r.label}
            stated = outcomes(which, rng) if callable(outcomes) else outcomes
            truth = true_outcomes(task, stated)
            if truth.shape != (len(task.options),):
                raise InputError(f"There are {len(task.options)} options but {truth.size} outcomes")
            noisy = rng.normal(truth, noise_sd, (len(r.options), len(truth)))
            players = {PEOPLE: (r.options, task.unscale(r.outcomes, r.outcomes)[0])}
            pairs.append((truth[r.options], players[PEOPLE][1]))
            for name, agent in agents.items():
                rows, _ = play(*agent, task, noisy, n, rng, given)
                players[name] = rows, noisy[np.arange(len(rows)), rows]
            for name, (rows, seen) in players.items():
                labels += [which | {"player": name}] * len(rows)
                played += zip(r.trials, rows, seen, _steps(task, rows, len(given)), strict=True)
    if not played:
        raise InputError(f"Nobody played any of the rounds {rounds!r}")
    columns = ["trial", "option", "outcome", "step"]
    replayed = pd.DataFrame(labels).join(pd.DataFrame(played, columns=columns))
    sizes = replayed["outcome"].abs().groupby(replayed["player"] == PEOPLE).max()
    if sizes.max() > 20 * sizes.min() or _rescaled(task, *np.hstack(pairs)):
        raise InputError("`outcomes` is on another scale than what people saw: use their units")
    return replayed


def _rescaled(task: Task, stated: Array, seen: Array) -> bool:
    """Whether what people saw follows the stated outcomes closely, but in other units."""
    if len(np.unique(stated)) < 4 or not np.ptp(seen):
        return False
    expected = np.polynomial.Polynomial.fit(stated, seen, 1)(stated)
    slack = np.ptp(task.outcome_range) / 50 + (seen - expected).std()
    return np.corrcoef(stated, seen)[0, 1] > 0.9 and np.mean((expected - stated) ** 2) > slack**2


def as_list(labels: Any) -> list[Any]:
    """One label, or several."""
    return list(labels) if pd.api.types.is_list_like(labels) else [labels]


def _steps(task: Task, rows: Indices, given: int) -> Array:
    points = task.options[rows] / task.step
    steps = np.linalg.norm(np.diff(points, axis=0, prepend=np.nan), axis=1)
    steps[:given] = np.nan
    return steps
