"""From the tables of what people learned and answered to arrays, with every bad row named."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn._fast import Array, Indices
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import column_numbers, find_codes, refuse_rows, require_columns
from funclearn.learners.task import Task, outcome_faults, refuse_tiny

RESERVED = {"participant", "trial", "outcome", "estimate", "model", "answers", "prediction"}
RESERVED |= {"sd", "log_score", "training_nll"}


@dataclass(frozen=True, eq=False)
class Person:
    """What someone learned, and the items about which they were asked."""

    name: Hashable
    seen: Array
    outcomes: Array
    items: Array  # each once
    rows: Indices  # of their answers, in the table of estimates
    item_of: Indices  # each answer's row in `items`


def read_people(
    learning: pd.DataFrame, asked: pd.DataFrame, features: Sequence[str], outcome_range: ArrayLike
) -> tuple[Task, list[Person]]:
    """Check both tables, and return the task and those who were asked, in order of appearance."""
    features = [features] if isinstance(features, str) else list(features)
    if not features or len(set(features)) < len(features) or RESERVED & set(features):
        raise InputError(f"features must name the cues' columns, each once, not {features!r}")
    require_columns(learning, "learning", ["participant", *features, "outcome"])
    require_columns(asked, "estimates", ["participant", *features])
    if asked.empty:
        raise Unsupported("There are no estimates")
    if "trial" in learning:
        order = np.argsort(column_numbers(learning, "learning", "trial"), kind="stable")
        learning = learning.iloc[order]
    points = np.concatenate(
        [_cues(learning, "learning", features), _cues(asked, "estimates", features)]
    )
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    task = Task(pd.DataFrame(distinct, columns=features), outcome_range, repeats=True)
    seen, items = np.split(task.options[which], [len(learning)])

    studied = learning.groupby("participant", observed=True).indices
    answered = asked.groupby("participant", observed=True).indices
    if studied and not studied.keys() & answered.keys():
        raise InputError("No participant is in both tables. Are they spelt alike in each?")
    outcomes = column_numbers(learning, "learning", "outcome")
    refuse_tiny(task, outcomes)
    for is_bad, problem in outcome_faults(task, outcomes, studied.values(), distinct=5):
        refuse_rows(learning, "learning", is_bad, problem, ["outcome"])

    people = []
    for name in asked["participant"].unique():
        own, rows = studied.get(name, []), answered[name]
        each, item_of = np.unique(items[rows], axis=0, return_inverse=True)
        people.append(Person(name, seen[own], outcomes[own], each, rows, item_of))
    return task, people


def read_answers(estimates: pd.DataFrame, task: Task) -> Array:
    """Unlike an outcome, an answer has no noise that could take it off the scale."""
    require_columns(estimates, "estimates", ["estimate"])
    answers, (low, high) = column_numbers(estimates, "estimates", "estimate"), task.outcome_range
    problem = (
        f"this estimate is outside outcome_range ({low:g}, {high:g}). If it is a code for a "
        "missing value, leave it out; otherwise correct the range"
    )
    refuse_rows(estimates, "estimates", (answers < low) | (answers > high), problem, ["estimate"])
    if len(np.unique(answers)) >= 5:  # fewer may be a person who barely moved the slider
        refuse_tiny(task, answers)
    return answers


def _cues(table: pd.DataFrame, name: str, features: list[str]) -> Array:
    refuse_rows(table, name, table["participant"].isna(), "participant is missing")
    columns = [column_numbers(table, name, feature) for feature in features]
    for feature, values in zip(features, columns, strict=True):
        problem = f"{feature} is far from its other values, like a code for a missing value"
        refuse_rows(table, name, find_codes(values), problem, [feature])
    return np.column_stack(columns)
