"""Checking a fit by simulating from it: fitted models play the rounds that people played."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError, Unsupported
from funclearn.parallel import progress
from funclearn.search.agents import play, ready
from funclearn.search.comparison import Comparison
from funclearn.search.task import Array, Indices, Task

PEOPLE = "people"
# (the round's participant, round and condition by name, a generator) -> each option's outcome
type Outcomes = Callable[[dict[str, Hashable], np.random.Generator], ArrayLike]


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

    `outcomes` holds every option's true outcome, or is a function that gives them for a round.
    Models see them with normal noise of `noise_sd`. `models` and `rounds` choose some of each.
    The result has a row per observation, of people and of models alike: participant, the
    condition, player, round, trial, option (a row number), outcome, and step (the distance from
    the last observation in grid steps, which is missing unless the option was chosen).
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
            truth = task.true_outcomes(stated)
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
