"""From a file to rows of text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit
from openpyxl import load_workbook

from funclearn.tables.problems import BadInput, Problem

MAX_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 250_000_000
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


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 10**6
                raise refuse(path.name, f"the workbook unpacks to over the limit of {limit} MB")
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise refuse(path.name, f"this is not a readable xlsx workbook ({error})") from error
    try:
        yield book
    finally:
        book.close()


def sheet_rows(file: str, sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some writers state too small a size
    for number, row in enumerate(sheet.iter_rows(values_only=True)):
        if number > MAX_ROWS:
            raise refuse(file, f"the table is over the limit of {MAX_ROWS:,} rows")
        yield [_as_text(cell) for cell in row]


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell).strip()
