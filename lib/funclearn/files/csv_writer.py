"""CSV in which users' text cannot become a spreadsheet formula."""

import re
from pathlib import Path

import pandas as pd

# A leading apostrophe keeps a cell text. Plain numbers such as -5 need none.
_FORMULA = re.compile(r"(?![+-]?[0-9.]+\Z)'*\s*[=+\-@]")


def protect[T](cell: T) -> T | str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a new file; `read_table` gives the same text back."""
    safe = table.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(protect)
    for name in safe.select_dtypes("float"):
        if ((safe[name].dropna() % 1 == 0) & (safe[name].dropna().abs() < 2**53)).all():
            safe[name] = safe[name].astype("Int64")
    safe.rename(columns=protect).to_csv(path, index=False, mode="x", lineterminator="\n")
