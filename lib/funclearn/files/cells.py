"""From a text file to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from bs4.dammit import UnicodeDammit

from funclearn.files.problems import BadInput, Problem

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 500
SEPARATORS = [",", ";", "\t", "|"]

type Rows = Iterator[list[str]]


def refuse(file: str, message: str, row: int = 0) -> BadInput:
    return BadInput([Problem(file, row, "", message)])


def check_size(path: Path) -> None:
    if not path.is_file():
        raise refuse(str(path), "there is no such file")
    if path.stat().st_size > MAX_BYTES:
        raise refuse(path.name, f"the file is over the limit of {MAX_BYTES // 10**6} MB")


def read_text(path: Path) -> str:
    check_size(path)
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise refuse(path.name, "this is not a text file; save it as CSV (UTF-8) or xlsx")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS:
        raise refuse(path.name, f"the table is over the limit of {MAX_ROWS:,} rows")
    return text


def text_rows(file: str, text: str, separator: str) -> Rows:
    # Strict, because an unclosed quote would otherwise swallow the rows after it.
    lines = io.StringIO(re.sub(f'" +(?=[{separator}\\r\\n])', '"', text), newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for row in reader:
            done += 1
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        message = f"a quotation mark is misplaced or never closed ({error})"
        raise refuse(file, message, done + 1) from error
