"""From a text file or an xlsx workbook to rows of cells, and how to say what is wrong with them."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd
from bs4.dammit import UnicodeDammit

from funclearn.errors import InputError

SHOWN = 30


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong with a table, and where.

    Attributes
    ----------
    file : str
        The file's name, with its sheet if it has one.
    row : int
        The row that a spreadsheet shows. 0 means the whole file.
    column : str
        The column's name, if it concerns one.
    message : str
        What was expected, and what was found.
    """

    file: str
    row: int
    column: str
    message: str

    def __str__(self) -> str:
        place = [self.file, self.row and f"row {self.row}", self.column and f"column {self.column}"]
        return f"{', '.join(part for part in place if part)}: {self.message}"


class BadInput(InputError):
    """Every problem found in the input. The message shows the first few.

    Parameters
    ----------
    problems : iterable of Problem
        They are kept, by file and row, in the attribute `problems`.
    """

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: (problem.file, problem.row))
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:SHOWN]]
        if len(self.problems) > SHOWN:
            lines.append(f"... and {len(self.problems) - SHOWN:,} more")
        return "\n".join(lines)


def expected(file: str, cells: pd.Series, what: str | pd.Series) -> list[Problem]:
    """A problem for each of `cells`, a named column whose index holds the row numbers."""
    wanted = pd.Series(what, index=cells.index)
    return [
        Problem(file, row, str(cells.name), f"expected {want}, found {_shown(cell)}")
        for row, cell, want in zip(cells.index, cells, wanted, strict=True)
    ]


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return "an empty cell" if pd.isna(cell) else f"{cell:.10g}"
    return "an empty cell" if cell == "" else repr(str(cell)[:60])


MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 500
SEPARATORS = [",", ";", "\t", "|"]
# 1,234 and 1.234 may each be one and a bit, or over a thousand.
GROUPED = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"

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


MAX_UNPACKED_BYTES = 250_000_000
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]+):[A-Z]+([0-9]+)"')
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


class Workbook:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        from openpyxl import load_workbook  # slow to import, and most files are text

        content = _simplified(path)

        def load(data_only: bool) -> Any:
            book = load_workbook(io.BytesIO(content), True, data_only=data_only, keep_links=False)
            return stack.enter_context(closing(book))

        self._name, self._load, self._merges = path.name, cache(load), cache(self._find_merges)
        self.sheets: list[str] = [sheet.title for sheet in self._load(False).worksheets]
        if not self.sheets:
            raise refuse(path.name, "the workbook has no sheet of cells")

    def rows(self, sheet: str) -> Rows:
        """A cell that is merged down a column counts in each of its rows."""
        merged: dict[int, tuple[str, int]] = {}  # column: its text and last row
        for number, row in enumerate(self._stored_rows(sheet), start=1):
            merged = {column: cell for column, cell in merged.items() if cell[1] >= number}
            # Rows that are merged in every column are one tall row, not two observations.
            if any(row):
                for column, (text, _) in merged.items():
                    row += [""] * (column + 1 - len(row))
                    row[column] = text
            for column, last in self._merges(sheet).get(number, []):
                if column < min(len(row), MAX_COLUMNS):
                    merged[column] = row[column], last
            yield row

    def _find_merges(self, sheet: str) -> dict[int, list[tuple[int, int]]]:
        from openpyxl.utils import column_index_from_string

        # openpyxl lists merged cells only if it holds the whole workbook in memory.
        with self._load(False)[sheet]._get_source() as xml:
            ranges = _MERGE.findall(xml.read())
        starts = defaultdict(list)
        for letters, first, last in ranges:
            starts[int(first)].append((column_index_from_string(letters.decode()) - 1, int(last)))
        return starts

    def _stored_rows(self, sheet: str) -> Rows:
        # openpyxl gives either formulas or their results, and most sheets need only one pass.
        results = enumerate(self._cells(sheet, results=True))
        for number, row in enumerate(self._cells(sheet, results=False)):
            if number > MAX_ROWS:
                raise refuse(self._name, f"the table is over the limit of {MAX_ROWS:,} rows")
            if any(cell.data_type == "f" for cell in row):
                computed = next(cells for at, cells in results if at == number)
                # A formula that no spreadsheet has computed stays as it is, and is no blank.
                row = [
                    cell if (result.value, result.data_type) == (None, "n") else result
                    for cell, result in zip(row, computed, strict=True)
                ]
            yield [_as_text(cell.value) for cell in row]

    def _cells(self, sheet: str, results: bool) -> Iterator[Any]:
        cells = self._load(results)[sheet]
        cells.reset_dimensions()  # some writers state too small a size
        yield from cells.iter_rows()


@contextmanager
def open_workbook(path: Path) -> Iterator[Workbook]:
    check_size(path)
    try:
        # Its warnings are about styles, which we do not read.
        with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
            yield Workbook(path, stack)
    except BadInput:
        raise
    # openpyxl has no exception of its own for a file that it cannot parse.
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        message = f"this is not a readable xlsx workbook ({error}); save it as CSV (UTF-8)"
        raise refuse(path.name, message) from error


def _simplified(path: Path) -> bytes:
    """The workbook as openpyxl can read it: not Strict Open XML, and without decoration."""
    content = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(content, "w") as simple:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 10**6
            raise refuse(path.name, f"the workbook unpacks to over the limit of {limit} MB")
        for name in archive.namelist():
            part = _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
            simple.writestr(name, _number_formats(part) if name == "xl/styles.xml" else part)
    return content.getvalue()


def _number_formats(styles: bytes) -> bytes:
    """A style sheet with only what tells a date from a number."""
    sheet = ElementTree.fromstring(styles)
    sheet[:] = [*sheet.findall("{*}numFmts"), *sheet.findall("{*}cellXfs")]
    for style in sheet.findall("{*}cellXfs/{*}xf"):
        style.attrib, style[:] = {"numFmtId": style.get("numFmtId", "0")}, []
    return ElementTree.tostring(sheet)


def _as_text(value: object) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value).strip()
    if value.is_integer():
        return str(int(value))
    # The cell is a number already, so its point cannot be a thousands separator.
    return f"{value}0" if re.fullmatch(GROUPED, str(value)) else str(value)
