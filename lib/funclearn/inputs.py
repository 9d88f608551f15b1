"""The checks of what users pass: numbers in range, rows that match, and no hidden codes."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError

__all__ = ["refuse_codes"]

# As surveys and statistics programs write a missing value: 99, −999, 9998, 77 and so on.
NINES = [10**n - 1 for n in range(2, 8)]
LONG_CODES = [*(n // 9 * digit for n in NINES for digit in (6, 7, 8, 9)), 99.9, 999.9, 9999.9]
LONG_CODES += [n - less for n in NINES for less in (1, 2)]
CODES = np.array([9, -1, -7, -8, -9, *LONG_CODES, *np.negative(LONG_CODES)])
MANY = 20  # values, which together show where a column ends


def whole_number(value: Any, name: str, least: int = 0, most: float = np.inf) -> int:
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = f" to {most:,}" * (most < np.inf)
        raise InputError(f"{name} must be a whole number from {least}{limit}, not {value!r}.")
    return int(value)


def number_within(value: Any, name: str, least: float, most: float) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def finite_number(value: Any, name: str, above: float = -np.inf, below: float = np.inf) -> None:
    if not (isinstance(value, Real) and above < float(value) < below):
        limits = {"above": above, "below": below}
        wanted = " and".join(f" {side} {x:g}" for side, x in limits.items() if np.isfinite(x))
        raise InputError(f"{name} must be a finite number{wanted}, not {value!r}.")


def finite(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as floats, or say that `name` holds something else."""
    try:
        numbers = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only") from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds a missing or infinite value")
    return numbers


def checked_bounds(bounds: ArrayLike, name: str, positive: bool = True) -> tuple[float, float]:
    values = finite(bounds, name)
    if values.shape != (2,) or not (0 if positive else -np.inf) < values[0] < values[1]:
        wanted = "(lowest, highest) and positive" if positive else "(lowest, highest)"
        raise InputError(f"{name} must be {wanted}, not {bounds!r}")
    return float(values[0]), float(values[1])


def require_columns(table: pd.DataFrame, name: str, needed: Iterable[Hashable]) -> None:
    if not isinstance(table, pd.DataFrame) or table.columns.has_duplicates:
        raise InputError(f"{name} must be a DataFrame whose columns have different names")
    if missing := [str(column) for column in needed if column not in table]:
        raise InputError(f"{name} lacks these columns: {', '.join(missing)}")


def column_numbers(table: pd.DataFrame, name: str, column: Hashable) -> np.ndarray:
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(float, na_value=np.nan)
    refuse_rows(table, name, ~np.isfinite(values), f"{column} must be a number", [column])
    return values


def refuse_rows(
    table: pd.DataFrame, name: str, bad: ArrayLike, problem: str, columns: Iterable[Hashable] = ()
) -> None:
    """Name the first bad row by its index label and its contents."""
    rows = np.flatnonzero(bad)
    if len(rows):
        named = dict.fromkeys(["participant", "round", "trial", *columns])
        cells = [f"{column} {table[column].iloc[rows[0]]}" for column in named if column in table]
        others = f" ({len(rows)} rows have this problem)" if len(rows) > 1 else ""
        where = f"Row {table.index[rows[0]]} of {name} ({', '.join(cells)})"
        raise InputError(f"{where}: {problem}{others}")


def match_rows(columns: Mapping[str, Any]) -> list[Any]:
    """The columns, with each Series in the order of the first Series. Their labels must agree."""
    series = {name: c for name, c in columns.items() if isinstance(c, pd.Series)}
    matched, first = dict(columns), next(iter(series), "")
    for name, column in series.items():
        if column.index.equals(labels := series[first].index):
            continue
        unique = labels.is_unique and column.index.is_unique
        if not (unique and len(column) == len(labels) and labels.isin(column.index).all()):
            raise InputError(
                f"The rows of `{first}` and `{name}` cannot be matched by their labels. Give both "
                "one index without repeats or, to pair them by position, pass `.to_numpy()`."
            )
        matched[name] = column.reindex(labels)
    return list(matched.values())


def as_floats(column: pd.Series) -> np.ndarray:
    """Dates become days since 1970, and durations days. A missing value becomes NaN."""
    column = column.infer_objects()
    if pd.api.types.infer_dtype(column) in ("date", "datetime", "datetime64"):
        column = pd.to_datetime(column, utc=True) - pd.Timestamp("1970", tz="UTC")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    return column.to_numpy(float, na_value=np.nan)


def find_codes(values: np.ndarray) -> np.ndarray:
    """Which values are usual codes for a missing value, and lie far from all the others."""
    suspect = np.isin(values, CODES)
    others = values[~suspect & np.isfinite(values)]
    if not suspect.any() or len(others) < 3 or len(distinct := np.unique(others)) < 2:
        return np.zeros_like(suspect)
    low, high, many = distinct[0], distinct[-1], len(others) >= MANY
    # The other codes are more often real, so they need more values, and a wider gap.
    plain = np.isin(np.abs(values), NINES)
    above = values - high > np.maximum(np.where(plain, 3.5, 6) * (high - low), abs(high))
    below = low - values > max(high - low, 5, abs(low))
    if many and low >= 0:  # a column that is otherwise never negative
        below = plain | (low - values > max(np.quantile(others, 0.25) - low, 5))
    # Skewed data has real values far from the rest, but its gaps widen on the way there.
    above &= values - high > 7 * (high - distinct[-2])
    below &= (values < 0) & (plain | (low - values > 7 * (distinct[1] - low)))
    return suspect & (above | below) & (many | plain)


def refuse_codes(name: str, values: ArrayLike, source: Any = None) -> None:
    """Raise `InputError` at a usual code for a missing value, such as −99, far from the others.

    Parameters
    ----------
    name : str
        What the message calls the values.
    values : array_like
        Numbers.
    source : optional
        What they were converted from. A Series names its rows, and a list counts them.
    """
    source, values = values if source is None else source, np.asarray(values, float)
    if (found := np.flatnonzero(find_codes(values))).size:
        i, labelled = found[0], isinstance(source, pd.Series)
        where = f"in row {source.index[i]}" if labelled else f"at position {i + 1}"
        more = f" ({len(found)} values are like it)" * (len(found) > 1)
        raise InputError(
            f"`{name}` is {values[i]:.10g} {where}, far from its other values{more}. If that is a "
            f"code for a missing value, leave it out. If it is real, give `{name}` other units."
        )
