"""From a table of choices to each person's rounds, with every bad row named."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from funclearn._fast import Array, Indices, Mask
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import column_numbers, refuse_rows, require_columns
from funclearn.learners.task import SAME_OPTION, Task, outcome_faults, refuse_tiny, rounding

RESERVED = ("participant", "round", "trial", "outcome", "shown")


@dataclass(frozen=True, eq=False)
class Round:
    """One function, observed from scratch. Arrays have an entry per observation, in order."""

    label: Hashable
    trials: NDArray
    options: Indices
    seen: Array
    outcomes: Array  # scaled
    is_choice: Mask
    available: Mask  # by observation and option

    @cached_property
    def first(self) -> int:
        """How many observations came before the first choice."""
        return int(self.is_choice.argmax())


@dataclass(frozen=True, eq=False)
class Person:
    """Someone's rounds in one condition. Arrays have an entry per choice, rounds end to end."""

    name: Hashable
    condition: Hashable  # None if there are no conditions
    rounds: tuple[Round, ...]

    def __str__(self) -> str:
        return f"{self.name}" if self.condition is None else f"{self.name} ({self.condition})"

    def labels(self, column: str | None) -> dict[str, Hashable]:
        """Who this is in a table whose conditions, if it has any, are in `column`."""
        return {"participant": self.name} | ({} if column is None else {column: self.condition})

    def where(self, choice: int) -> str:
        """One of this person's choices, as they would look for it in their table."""
        places = [(r.label, trial) for r in self.rounds for trial in r.trials[r.is_choice]]
        return "participant {}, round {}, trial {}".format(self, *places[choice])

    @cached_property
    def chosen(self) -> Indices:
        return np.concatenate([r.options[r.is_choice] for r in self.rounds])

    @cached_property
    def available(self) -> Mask:
        return np.concatenate([r.available[r.is_choice] for r in self.rounds])

    @cached_property
    def round_of(self) -> Indices:
        return np.repeat(np.arange(len(self.rounds)), [r.is_choice.sum() for r in self.rounds])

    @cached_property
    def random_nll(self) -> Array:
        """−ln P of each choice for someone who picks at random among the available options."""
        return np.log(self.available.sum(axis=1))


def read_choices(
    choices: pd.DataFrame,
    options: pd.DataFrame,
    outcome_range: ArrayLike,
    repeats: bool,
    condition: str | None,
) -> tuple[Task, list[Person]]:
    """Check both tables, and return the task and its people in order of first appearance."""
    _check_columns(choices, options, condition)
    task = Task(options, outcome_range, repeats)
    tree = KDTree(task.options / task.step)
    if twins := tree.query_pairs(SAME_OPTION, p=np.inf):
        first, second = options.index[list(min(twins))]
        raise InputError(f"Rows {first} and {second} of options are the same option")
    if choices.empty:
        raise Unsupported("There are no choices to fit")

    who = ["participant"] if condition is None else ["participant", condition]
    for key in [*who, "round"] if "round" in choices else who:
        refuse_rows(choices, "choices", choices[key].isna(), f"{key} is missing")
    trial, outcome = (
        column_numbers(choices, "choices", "trial"),
        column_numbers(choices, "choices", "outcome"),
    )
    picked = _option_rows(choices, options.columns, task, tree)
    shown = choices.get("shown", pd.Series(False, choices.index))
    refuse_rows(
        choices,
        "choices",
        ~shown.isin([True, False, 0, 1]),
        "shown must be true or false",
        ["shown"],
    )
    is_choice = ~shown.to_numpy(bool)

    person, names = pd.MultiIndex.from_frame(choices[who]).factorize()
    # Outcomes on another scale than the stated one would change which model wins.
    refuse_tiny(task, outcome)
    own = np.split(np.argsort(person), np.bincount(person).cumsum()[:-1])
    for is_bad, problem in outcome_faults(task, outcome, own, distinct=5):
        refuse_rows(choices, "choices", is_bad, problem, ["outcome"])
    labels = choices["round"] if "round" in choices else np.ones(len(choices), dtype=int)
    within, levels = pd.factorize(labels, sort=True)
    rounds = list(levels)
    order = np.lexsort((trial, within, person))
    sequence = (person * len(rounds) + within)[order]
    ordered = choices.iloc[order]
    again = pd.DataFrame({"sequence": sequence, "trial": trial[order], "option": picked[order]})
    problem = "this trial appears twice; is a round column, or a condition=, missing?"
    refuse_rows(ordered, "choices", again.duplicated(["sequence", "trial"]), problem)
    if not repeats:
        problem = "this option was already seen; pass repeats=True if the task allows that"
        refuse_rows(
            ordered, "choices", again.duplicated(["sequence", "option"]), problem, options.columns
        )

    trials, scaled = pd.to_numeric(choices["trial"]).to_numpy(), task.scale(outcome)
    played: list[list[Round]] = [[] for _ in names]
    for rows in np.split(order, np.flatnonzero(np.diff(sequence)) + 1):
        available = _available(task, picked[rows])
        observed = (picked[rows], task.options[picked[rows]], scaled[rows], is_choice[rows])
        played[person[rows[0]]].append(
            Round(rounds[within[rows[0]]], trials[rows], *observed, available)
        )
    people = [
        Person(key[0], None if condition is None else key[1], tuple(own))
        for key, own in zip(names, played, strict=True)
    ]
    for someone in people:
        if not someone.random_nll.any():
            raise Unsupported(f"Participant {someone} never chose among two or more options")
    return task, people


def _check_columns(choices: pd.DataFrame, options: pd.DataFrame, condition: str | None) -> None:
    require_columns(options, "options", [])
    if clash := [name for name in RESERVED if name in options]:
        raise InputError(f"options must hold features only, not {', '.join(clash)}")
    needed = ["participant", "trial", *options.columns, "outcome"]
    if condition is not None:
        if not isinstance(condition, str) or condition in [*RESERVED, *options.columns]:
            raise InputError(f"condition must name one further column, not {condition!r}")
        needed.append(condition)
    require_columns(choices, "choices", needed)


def _option_rows(choices: pd.DataFrame, features: pd.Index, task: Task, tree: KDTree) -> Indices:
    """The option that each choice names, forgiving rounding if it leaves no doubt."""
    inputs = np.column_stack([column_numbers(choices, "choices", feature) for feature in features])
    distances, rows = tree.query(inputs / task.step, k=2, p=np.inf)
    (miss, runner_up), picked = distances.T, rows[:, 0]
    rounded = (np.abs(inputs - task.options[picked]) <= rounding(inputs)).all(axis=1)
    found = (miss <= SAME_OPTION) | (rounded & (miss < runner_up / 20))
    refuse_rows(choices, "choices", ~found, "this choice is not among the options", features)
    return picked


def _available(task: Task, picked: Indices) -> Mask:
    revealed = np.full(len(task.options), len(picked))
    if not task.repeats:
        revealed[picked] = np.arange(len(picked))
    return np.arange(len(picked))[:, None] <= revealed
