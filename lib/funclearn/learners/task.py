"""A task: its options, the scales on which the learners see it, and the checks of its outcomes."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from funclearn._fast import Array, Indices, Mask
from funclearn.errors import InputError
from funclearn.inputs import NINES, checked_bounds, find_codes, finite, match_rows

SAME_OPTION = 1e-6  # in grid steps
OVERSHOOT = 0.5  # how far noise may take an outcome past its range, as a share of the range


@dataclass(frozen=True, eq=False, init=False)
class Task:
    """The options of a task, and the stated range of their outcomes.

    Both are known before the first choice, so scaling by them uses nothing unseen.

    Parameters
    ----------
    options : array_like or DataFrame
        A row per option and a column per feature. A plain list is one feature.
    outcome_range : (float, float)
        The lowest and highest outcome that people were told to expect.
    repeats : bool
        Whether an option stays available after its outcome has been seen.

    Examples
    --------
    >>> task = Task([[0, 10], [0, 20], [1, 30]], outcome_range=(0, 100))
    >>> task.step.tolist()
    [1.0, 10.0]
    """

    options: Array = field(repr=False)
    outcome_range: tuple[float, float]
    repeats: bool
    # The labels of the options and of their features, if they came as a table.
    index: pd.Index | None = field(repr=False)
    columns: pd.Index | None = field(repr=False)

    def __init__(self, options: ArrayLike, outcome_range: ArrayLike, repeats: bool = False):
        points = finite(options, "options")
        if points.size == 0 or points.ndim not in (1, 2):
            raise InputError("options must have a row per option and a column per feature")
        limits = checked_bounds(outcome_range, "outcome_range", positive=False)
        points = _without_rounding(points.reshape(len(points), -1))
        points.flags.writeable = False  # users' strategies are handed this array
        if repeats not in (True, False):
            raise InputError(f"repeats must be True or False, not {repeats!r}")
        object.__setattr__(self, "options", points)
        labelled = isinstance(options, pd.Series | pd.DataFrame)
        object.__setattr__(self, "index", options.index if labelled else None)  # type: ignore[union-attr]
        object.__setattr__(self, "columns", getattr(options, "columns", None))
        object.__setattr__(self, "outcome_range", limits)
        object.__setattr__(self, "repeats", bool(repeats))

    @cached_property
    def span(self) -> Array:
        """Each feature's range over the options, or 1 if it is constant."""
        span = np.ptp(self.options, axis=0)
        return np.where(span > 0, span, 1.0)

    @cached_property
    def centre(self) -> Array:
        """The middle of each feature's range."""
        return (self.options.min(axis=0) + self.options.max(axis=0)) / 2

    @cached_property
    def step(self) -> Array:
        """Each feature's grid step: the mean gap between its distinct values."""
        return self.span / [max(len(np.unique(values)) - 1, 1) for values in self.options.T]

    @cached_property
    def most_steps(self) -> int:
        """How many grid steps the most finely divided feature has."""
        return round((self.span / self.step).max())

    @cached_property
    def even(self) -> "Task":
        """This task with `most_steps` in every feature, however each of them is divided."""
        task = copy(self)
        vars(task).pop("smallest_gap", None)
        vars(task)["step"] = self.span / self.most_steps
        return task

    @cached_property
    def smallest_gap(self) -> float:
        """The distance between the two nearest options, in grid steps."""
        points = self.options / self.step
        return KDTree(points).query(points, k=2)[0][:, 1].min()

    def scale(self, outcomes: Array) -> Array:
        """Map the outcome range to −0.5 … 0.5, the scale on which learners work.

        Parameters
        ----------
        outcomes : ndarray
            In the outcome's own units.

        Returns
        -------
        ndarray
            The scaled outcomes.
        """
        low, high = self.outcome_range
        return (outcomes - (low + high) / 2) / (high - low)

    def unscale(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Undo `scale`, for a mean and an SD.

        Parameters
        ----------
        mean, sd : ndarray
            On the learners' scale.

        Returns
        -------
        (ndarray, ndarray)
            Both, in the outcome's own units.
        """
        low, high = self.outcome_range
        return mean * (high - low) + (low + high) / 2, sd * (high - low)


# Checking what users pass


def by_label(values: Any, labels: pd.Index | None, name: str, whose: str, axis: int = 0) -> Any:
    """A Series or table in the order of `labels`. What has no labels keeps its own order."""
    if labels is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.axes[axis]
    rows = {whose: pd.Series(0, labels), name: pd.Series(range(len(own)), own)}
    return values.take(match_rows(rows)[1].to_numpy(), axis=axis % values.ndim)


def rounding(values: Array) -> Array:
    """How far a number may move when it is saved: as float32, or to six decimals or digits."""
    return 1e-5 * np.maximum(np.abs(values), 0.1)


def _without_rounding(options: Array) -> Array:
    """Make a feature's values equal where they differ by rounding error alone."""
    cleaned, scale = np.empty_like(options), min(np.abs(options).max(), 1.0)
    for feature, values in enumerate(options.T):
        levels, level_of = np.unique(values, return_inverse=True)
        gaps = np.diff(levels)
        # A small gap is real unless it is also dwarfed by another, or is in a float's last digits.
        is_error = gaps <= np.minimum(rounding(levels[1:]), 1e-4 * gaps.max(initial=0))
        is_error |= gaps <= 1e-15 * np.maximum(np.abs(levels[1:]), scale)
        starts = np.append(True, ~is_error)
        cleaned[:, feature] = levels[starts][starts.cumsum()[level_of] - 1]
    return cleaned


def by_option(task: Task, values: Any, name: str, axis: int = 0) -> Any:
    """A Series or table in the order of the options, by their labels or by their features."""
    labels = task.index
    if task.columns is not None and isinstance(values, pd.Series | pd.DataFrame):
        names = values.axes[axis].names
        if set(names) == set(task.columns):
            labels = pd.DataFrame(task.options, columns=task.columns).set_index(names).index
    return by_label(values, labels, name, "options", axis)


def true_outcomes(task: Task, outcomes: ArrayLike) -> Array:
    """Every option's outcome, or rows of them, checked and in the order of the options."""
    return _checked(task, finite(by_option(task, outcomes, "outcomes", -1), "outcomes"))


def seen_outcomes(task: Task, outcomes: ArrayLike, seen: Any, count: int) -> Array:
    """The outcomes of `count` observations, checked, scaled and in the order of `seen`."""
    # A Series of several features is one observation.
    rows = isinstance(seen, pd.Series | pd.DataFrame) and len(seen) == count
    labels = seen.index if rows else None
    values = finite(by_label(outcomes, labels, "outcomes", "seen"), "outcomes")
    if values.shape != (count,):
        raise InputError(f"{count} inputs were seen, but there are {values.size} outcomes")
    return task.scale(_checked(task, values))


def _checked(task: Task, outcomes: Array) -> Array:
    """Refuse outcomes that cannot be on the stated scale."""
    flat = outcomes.ravel()
    for is_bad, problem in outcome_faults(task, flat, [slice(None)], distinct=3):
        if is_bad.any():
            raise InputError(f"outcomes holds {flat[is_bad][0]:g}: {problem}")
    return outcomes


def outcome_faults(
    task: Task, outcomes: Array, people: Iterable[Indices | slice], distinct: int
) -> Iterator[tuple[Mask, str]]:
    """Which outcomes are on another scale, and why we think so.

    `people` holds each person's rows. It takes this many `distinct` values, all from 0 to 1,
    for someone's outcomes to look like proportions.
    """
    low, high = task.outcome_range
    stated = f"outcome_range ({low:g}, {high:g})"
    is_far = np.abs(task.scale(outcomes)) > 0.5 + OVERSHOOT
    if (outside := (outcomes < low) | (outcomes > high)).any():
        # Noise can take a real outcome to −1. Only a large table shows that it is alone there.
        is_near = (np.abs(task.scale(outcomes)) < 0.6) & (len(outcomes) < 1000)
        is_far |= outside & ~is_near & find_codes(outcomes)
        for code in np.intersect1d(outcomes[outcomes < low], np.negative(NINES)):
            # A real outcome of that size would have others near it.
            if len(np.unique(outcomes[outcomes < (code + low) / 2])) == 1:
                is_far |= outcomes == code
    remedy = "If it is a code for a missing value, leave it out; otherwise correct the range"
    yield is_far, f"this outcome is far outside {stated}. {remedy}"
    is_share = (outcomes >= 0) & (outcomes <= 1) & (high - low >= 20)
    for rows in people if is_share.any() else ():
        is_share[rows] = is_share[rows].all() and len(np.unique(outcomes[rows])) >= distinct
    yield is_share, f"these outcomes all lie from 0 to 1, like proportions, beside {stated}"


def refuse_tiny(task: Task, outcomes: Array) -> None:
    """Refuse outcomes that should fill the range, if all of them are near zero."""
    low, high = task.outcome_range
    tiny, needed = max((high - low) / 20, 1.25 * (high - low >= 5)), 2 + (outcomes.size < 10)
    if np.abs(outcomes).max(initial=0) <= tiny and len(np.unique(outcomes)) >= needed:
        raise InputError(
            f"Outcomes run only from {outcomes.min():g} to {outcomes.max():g}, which is tiny "
            f"beside outcome_range ({low:g}, {high:g}). If they are proportions, or on another "
            "scale, give both in the same units"
        )


def as_points(task: Task, values: ArrayLike, name: str) -> Array:
    """Return `values` with a row per point and a column per feature of this task."""
    features = task.options.shape[1]
    if features > 1 or isinstance(values, pd.DataFrame):
        values = by_label(values, task.columns, name, "options.columns", axis=-1)
    points = finite(values, name)
    if points.size == 0 or (points.ndim == 1 and features in (1, points.size)):
        return points.reshape(-1, features)
    if points.shape[1:] != (features,):
        raise InputError(f"{name} must have a row per point and {features} feature columns")
    return points
