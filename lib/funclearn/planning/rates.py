"""What the two design analyses share: checked settings, and rates with Monte Carlo errors."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError


def binomial_error(rate: Any, studies: int) -> Any:
    """√(p(1 − p)/(n + 4)) with two successes and two failures added, so that it is never zero."""
    p = (rate * studies + 2) / (studies + 4)
    return np.sqrt(p * (1 - p) / (studies + 4))


def smallest_sufficient(rates: pd.DataFrame, target: float) -> float:
    """The fewest `people` from which on every `rate` is at least `target`, or NaN if none is."""
    require_number("The target rate", target, above=0, below=1)
    ordered = rates.sort_values("people", ascending=False)
    return ordered.people[(ordered.rate >= target).cummin()].min()


def require_number(name: str, value: Any, above: float = -np.inf, below: float = np.inf) -> None:
    if not (isinstance(value, Real) and above < float(value) < below):
        limits = {"above": above, "below": below}
        wanted = " and".join(f" {side} {x:g}" for side, x in limits.items() if np.isfinite(x))
        raise InputError(f"{name} must be a finite number{wanted}, not {value!r}.")


def whole_numbers(name: str, values: Any, least: int, most: int = 1_000_000) -> list[int]:
    """One whole number or several, in order and without repeats."""
    listed = np.ravel(np.array(values, dtype=object))
    if not len(listed) or not all(isinstance(v, Integral) and least <= v <= most for v in listed):  # type: ignore[operator]
        raise InputError(f"{name} must be whole, from {least} to {most:,}, not {values!r}.")
    return sorted(set(map(int, listed)))
