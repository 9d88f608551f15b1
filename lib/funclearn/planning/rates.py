"""The sizes that a simulation tries, and the rates that it finds at each."""

from typing import Any

import numpy as np
import pandas as pd

from funclearn.inputs import finite_number, whole_number


def binomial_error(rate: Any, studies: int) -> Any:
    """√(p(1 − p)/(n + 4)) with two successes and two failures added, so that it is never zero."""
    p = (rate * studies + 2) / (studies + 4)
    return np.sqrt(p * (1 - p) / (studies + 4))


def smallest_sufficient(rates: pd.DataFrame, target: float) -> float:
    """The smallest size from which on every size meets a target rate.

    Parameters
    ----------
    rates : DataFrame
        A `rate` for each number of `people`.
    target : float
        The rate to meet, between 0 and 1.

    Returns
    -------
    float
        That number of people, or NaN if the largest size falls short.
    """
    finite_number(target, "The target rate", above=0, below=1)
    ordered = rates.sort_values("people", ascending=False)
    return ordered.people[(ordered.rate >= target).cummin()].min()


def checked_sizes(values: Any, name: str, least: int, most: int = 1_000_000) -> list[int]:
    """One whole number or several, in order and without repeats."""
    listed = np.ravel(np.array(values, dtype=object)).tolist() or [values]
    return sorted({whole_number(value, name, least, most) for value in listed})
