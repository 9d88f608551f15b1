"""Safe writing: CSV that a spreadsheet reads as it was written, and folders made whole."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError
from funclearn.resources import user_path

# A leading apostrophe keeps a cell text. Plain numbers such as -5 need none.
_FORMULA = re.compile(r"(?![+-]?[0-9.]+\Z)'*\s*[=+\-@]")


def protect[T](cell: T) -> T | str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    safe = table.copy()
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(protect)
    for name in safe.select_dtypes("float"):
        if ((safe[name].dropna() % 1 == 0) & (safe[name].dropna().abs() < 2**53)).all():
            safe[name] = safe[name].astype("Int64")
    text = safe.rename(columns=protect).to_csv(index=False, header=header, lineterminator="\n")
    # Excel reads UTF-8 only after a byte-order mark. ASCII needs none, and some programs mind one.
    return text if text.isascii() else f"\ufeff{text}"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write CSV that no spreadsheet takes for formulas. `read_table` gives the same text back.

    Parameters
    ----------
    table : pandas.DataFrame
        Its index is not written.
    path : Path
        A file that does not exist yet.
    """
    with path.open("xb") as file:
        file.write(csv_text(table).encode())


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes `folder` if the block ends without an error."""
    folder = user_path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and nothing is overwritten. Name a new folder.")
    target = folder.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    draft.mkdir(parents=True)
    try:
        yield draft
        if target.exists():
            # Keep the empty folder itself: it may be someone's working directory.
            for entry in draft.iterdir():
                entry.rename(target / entry.name)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
