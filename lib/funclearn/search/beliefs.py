"""What every learner is: a way from the observations so far to beliefs about any option."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from funclearn.errors import InputError
from funclearn.search.grids import grid_axis
from funclearn.search.task import Array, Pair, Task, finite

# A number is held fixed. A pair (lowest, highest) is fitted within those bounds.
type Setting = float | Pair

HYPERPARAMETERS = ("length_scale", "signal_sd", "noise_sd")
# SDs are shares of the outcome range. One above these limits was meant in the outcomes' own units.
LARGEST_SD = {"noise_sd": 0.5, "error_sd": 1.0}
LARGEST_SD |= dict.fromkeys(["signal_sd", "weight_sd", "prior_sd", "part_sd"], 5.0)
GRID_POINTS = {1: 41, 2: 11, 3: 5}  # along each axis, by the number of free parameters


@dataclass(frozen=True, eq=False)
class Beliefs:
    """A mean and SD at each point, and the hyperparameters behind them.

    The SD is that of the function's value, without observation noise. The length-scale is in
    grid steps, and the other hyperparameters are on the scale where the outcome range is 1.
    What a learner does not have is NaN. Beliefs by trial have a leading axis of trials.
    """

    mean: Array
    sd: Array
    length_scale: Array
    signal_sd: Array
    noise_sd: Array
    log_marginal_likelihood: Array

    @classmethod
    def plain(cls, mean: Array, sd: Array) -> "Beliefs":
        """Beliefs by trial, with no hyperparameters."""
        return cls(mean, sd, *np.full((4, len(mean)), np.nan))

    @classmethod
    def join(cls, parts: list["Beliefs"]) -> "Beliefs":
        """Several runs of trials, end to end."""
        if len(parts) == 1:
            return parts[0]
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(b, name) for b in parts]) for name in names})

    def latest(self) -> "Beliefs":
        """The last trial's beliefs, without the axis of trials."""
        return Beliefs(**{field.name: getattr(self, field.name)[-1] for field in fields(self)})


@dataclass(frozen=True, eq=False)
class Learner(ABC):
    @abstractmethod
    def beliefs(self, task: Task, seen: Array, outcomes: Array, at: Array, first: int) -> Beliefs:
        """Scaled beliefs about `at` after the first `first`, `first` + 1, … all observations."""

    @property
    def free(self) -> dict[str, Pair]:
        """The bounds of each parameter that is fitted to the choices."""
        return {}

    def axes(self, task: Task) -> list[Array]:
        """The values at which the search for each free parameter begins."""
        count = GRID_POINTS.get(len(self.free), 3)
        return [grid_axis(low, high, count) for low, high in self.free.values()]

    def fixed(self, values: Mapping[str, Any]) -> "Learner":
        """This learner with a number for each of its free parameters, and for nothing else."""
        if unknown := [name for name in values if name not in self.free]:
            raise InputError(f"This model has no free parameter named {unknown[0]}")
        for name in self.free:
            if name not in values or finite(values[name], name).ndim:
                raise InputError(f"This {name} comes from a fit to choices: give it as a number")
        return self._with(dict(values)) if values else self

    def _with(self, values: dict[str, Any]) -> "Learner":
        return replace(self, **values)

    def _keep_positive(self, *names: str) -> None:
        """Check settings, and store pairs as tuples so that equal learners can share beliefs."""
        for name in names:
            setting = getattr(self, name)
            values = finite(setting, name)
            if values.shape not in ((), (2,)) or not 0 < values.flat[0] <= values.flat[-1]:
                raise InputError(f"{name} must be positive, or (lowest, highest), not {setting!r}")
            low, high = float(values.flat[0]), float(values.flat[-1])
            if low > LARGEST_SD.get(name, np.inf):
                raise InputError(
                    f"{name} is a share of the outcome range, and at most {LARGEST_SD[name]:g}. "
                    f"If {setting!r} is in the outcomes' own units, divide it by the range's width"
                )
            object.__setattr__(self, name, (low, high) if low < high else low)
