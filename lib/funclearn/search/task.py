"""A search task: its options, and the scales on which the models see it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from funclearn.errors import InputError

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]
type Pair = tuple[float, float]

SAME_OPTION = 1e-6  # in grid steps


def finite(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats, or say that `name` holds something else."""
    try:
        numbers = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only") from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds a missing or infinite value")
    return numbers


def checked_bounds(bounds: ArrayLike, name: str, positive: bool = True) -> Pair:
    values = finite(bounds, name)
    if values.shape != (2,) or not (0 if positive else -np.inf) < values[0] < values[1]:
        wanted = "(lowest, highest) and positive" if positive else "(lowest, highest)"
        raise InputError(f"{name} must be {wanted}, not {bounds!r}")
    return float(values[0]), float(values[1])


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


@dataclass(frozen=True, eq=False, init=False)
class Task:
    """The options (a row each, a column per feature) and the stated range of their outcomes.

    These are known before the first choice, so scaling by them uses nothing unseen.
    With `repeats`, an option stays available after its outcome has been seen.
    """

    options: Array = field(repr=False)
    outcome_range: tuple[float, float]
    repeats: bool
    labels: list[pd.Index] = field(
        repr=False
    )  # of the options and features, if they came as a table

    def __init__(self, options: ArrayLike, outcome_range: ArrayLike, repeats: bool = False):
        points, limits = finite(options, "options"), finite(outcome_range, "outcome_range")
        if points.size == 0 or points.ndim not in (1, 2):
            raise InputError("options must have a row per option and a column per feature")
        if limits.shape != (2,) or limits[0] >= limits[1]:
            raise InputError(f"outcome_range must be (lowest, highest), not {outcome_range!r}")
        points = _without_rounding(points.reshape(len(points), -1))
        points.flags.writeable = False  # users' strategies are handed this array
        if repeats not in (True, False):
            raise InputError(f"repeats must be True or False, not {repeats!r}")
        object.__setattr__(self, "options", points)
        object.__setattr__(
            self, "labels", options.axes if isinstance(options, pd.DataFrame) else []
        )
        object.__setattr__(self, "outcome_range", tuple(limits.tolist()))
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
    def smallest_gap(self) -> float:
        """The distance between the two nearest options, in grid steps."""
        points = self.options / self.step
        return KDTree(points).query(points, k=2)[0][:, 1].min()

    def aligned(self, values: Any, axis: int) -> Any:
        """Put a table's labels in the task's order, if they are its options (0) or features (1)."""
        if self.labels and isinstance(values, pd.Series | pd.DataFrame):
            ours, theirs = self.labels[axis], values.axes[-1]
            if ours.is_unique and len(ours) == len(theirs) and set(ours) == set(theirs):
                return values.loc[ours] if values.ndim == 1 else values[ours]
        return values

    def points(self, values: ArrayLike, name: str) -> Array:
        """Return `values` with a row per point and a column per feature of this task."""
        points, features = finite(self.aligned(values, 1), name), self.options.shape[1]
        if points.size == 0 or (points.ndim == 1 and features in (1, points.size)):
            return points.reshape(-1, features)
        if points.shape[1:] != (features,):
            raise InputError(f"{name} must have a row per point and {features} feature columns")
        return points

    def scale(self, outcomes: Array) -> Array:
        """Map the outcome range to −0.5 … 0.5."""
        low, high = self.outcome_range
        return (outcomes - (low + high) / 2) / (high - low)

    def unscale(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Return a scaled mean and SD in the outcome's own units."""
        low, high = self.outcome_range
        return mean * (high - low) + (low + high) / 2, sd * (high - low)
