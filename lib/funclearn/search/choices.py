"""From a table of choices to each person's rounds, with every bad row named."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from funclearn.errors import InputError, Unsupported
from funclearn.search.logit import Indices, Mask
from funclearn.search.task import Array, Task

RESERVED = ("participant", "round", "trial", "outcome", "shown")
SAME_OPTION = 1e-6  # in grid steps: forgives rounding in a saved file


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


@dataclass(frozen=True, eq=False)
class Person:
    """Someone's rounds. The arrays have an entry per choice, with the rounds end to end."""

    name: Hashable
    rounds: tuple[Round, ...]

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
    choices: pd.DataFrame, options: pd.DataFrame, outcome_range: ArrayLike, repeats: bool
) -> tuple[Task, list[Person]]:
    """Check both tables, and return the task and its people in order of first appearance."""
    _check_columns(choices, options)
    task = Task(options, outcome_range, repeats)
    tree = KDTree(task.options / task.step)
    if twins := tree.query_pairs(SAME_OPTION, p=np.inf):
        first, second = options.index[list(min(twins))]
        raise InputError(f"Rows {first} and {second} of options are the same option")
    if choices.empty:
        raise Unsupported("There are no choices to fit")

    keys = [key for key in ("participant", "round") if key in choices]
    for key in keys:
        _refuse(choices, choices[key].isna(), f"{key} is missing")
    trial, outcome = _numbers(choices, "trial"), _numbers(choices, "outcome")
    inputs = np.column_stack([_numbers(choices, feature) for feature in options.columns])
    miss, picked = tree.query(inputs / task.step, p=np.inf)
    _refuse(choices, miss > SAME_OPTION, "this choice is not among the options", options.columns)
    if np.abs(task.scale(outcome)).max() > 1.5:
        extent = f"Outcomes run from {outcome.min():g} to {outcome.max():g}"
        warnings.warn(f"{extent}, far outside outcome_range {task.outcome_range}", stacklevel=3)
    shown = choices.get("shown", pd.Series(False, choices.index))
    _refuse(choices, ~shown.isin([True, False, 0, 1]), "shown must be true or false", ["shown"])
    is_choice = ~shown.to_numpy(bool)

    person, names = pd.factorize(choices["participant"])
    labels = choices["round"] if "round" in choices else np.ones(len(choices), dtype=int)
    within, rounds = pd.factorize(labels, sort=True)
    order = np.lexsort((trial, within, person))
    sequence = (person * len(rounds) + within)[order]
    ordered = choices.iloc[order]
    again = pd.DataFrame({"sequence": sequence, "trial": trial[order], "option": picked[order]})
    _refuse(ordered, again.duplicated(["sequence", "trial"]), "this trial appears twice")
    if not repeats:
        problem = "this option was already seen; pass repeats=True if the task allows that"
        _refuse(ordered, again.duplicated(["sequence", "option"]), problem, options.columns)

    trials, scaled, rounds = (
        pd.to_numeric(choices["trial"]).to_numpy(),
        task.scale(outcome),
        list(rounds),
    )
    played: list[list[Round]] = [[] for _ in names]
    for rows in np.split(order, np.flatnonzero(np.diff(sequence)) + 1):
        available = _available(task, picked[rows])
        observed = (picked[rows], task.options[picked[rows]], scaled[rows], is_choice[rows])
        played[person[rows[0]]].append(
            Round(rounds[within[rows[0]]], trials[rows], *observed, available)
        )
    people = [Person(name, tuple(own)) for name, own in zip(names, played, strict=True)]
    for someone in people:
        if not someone.random_nll.any():
            raise Unsupported(f"Participant {someone.name} never chose among two or more options")
    return task, people


def _check_columns(choices: pd.DataFrame, options: pd.DataFrame) -> None:
    for name, table in (("choices", choices), ("options", options)):
        if not isinstance(table, pd.DataFrame) or table.columns.has_duplicates:
            raise InputError(f"{name} must be a DataFrame whose columns have different names")
    if clash := [name for name in RESERVED if name in options]:
        raise InputError(f"options must hold features only, not {', '.join(clash)}")
    needed = ["participant", "trial", *options.columns, "outcome"]
    if missing := [str(name) for name in needed if name not in choices]:
        raise InputError(f"choices lacks these columns: {', '.join(missing)}")


def _available(task: Task, picked: Indices) -> Mask:
    revealed = np.full(len(task.options), len(picked))
    if not task.repeats:
        revealed[picked] = np.arange(len(picked))
    return np.arange(len(picked))[:, None] <= revealed


def _numbers(choices: pd.DataFrame, column: Hashable) -> Array:
    values = pd.to_numeric(choices[column], errors="coerce").to_numpy(float, na_value=np.nan)
    _refuse(choices, ~np.isfinite(values), f"{column} must be a number", [column])
    return values


def _refuse(
    choices: pd.DataFrame, bad: ArrayLike, problem: str, columns: Iterable[Hashable] = ()
) -> None:
    """Name the first bad row by its index label and its contents."""
    rows = np.flatnonzero(bad)
    if len(rows):
        named = dict.fromkeys(["participant", "round", "trial", *columns])
        cells = [f"{name} {choices[name].iloc[rows[0]]}" for name in named if name in choices]
        others = f" ({len(rows)} rows have this problem)" if len(rows) > 1 else ""
        where = f"Row {choices.index[rows[0]]} of choices ({', '.join(cells)})"
        raise InputError(f"{where}: {problem}{others}")
