"""From a CSV, TSV or xlsx file, as people really save it, to a table with known columns."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from funclearn.errors import InputError
from funclearn.tables import cells
from funclearn.tables.cells import Rows, refuse
from funclearn.tables.numbers import is_missing, parse_numbers
from funclearn.tables.problems import BadInput, Problem, expected
from funclearn.tables.writing import unprotect

SUFFIXES = [".csv", ".tsv", ".txt", ".xlsx"]
TITLE_ROWS = 30

type Kinds = Mapping[str, type]  # column name: str, float or int


def read_table(
    path: str | Path,
    required: Kinds,
    optional: Kinds | None = None,
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a table, or raise `BadInput` with every problem in it.

    `required` and `optional` give each known column's kind: `str`, `float` or `int`. Their cells
    may not be empty. `columns` pairs the file's column names with ours. Other columns are kept.
    The index holds each row's number in the file, for use in messages. In a workbook, the one
    sheet that has the required columns is read.
    """
    table, problems = scan_table(Path(path), required, optional or {}, columns)
    if table.empty and not problems:
        problems = [Problem(table.attrs["file"], 0, "", "the table has a header and no rows")]
    if problems:
        raise BadInput(problems)
    kinds = {**required, **(optional or {})}
    return table.astype({name: int for name in table if kinds.get(name) is int})


def scan_table(
    path: Path,
    required: Kinds,
    optional: Kinds,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    may_be_empty: Collection[str] = (),
) -> tuple[pd.DataFrame, list[Problem]]:
    """Like `read_table`, but a bad cell is returned as a problem and NaN, so checking can go on."""
    kinds = {**required, **optional}
    header = _Header(required, _aliases(columns, kinds))
    if path.suffix.lower() == ".xlsx":
        with cells.workbook(path) as book:
            file, rows = _pick_sheet(path, book, sheet, header)
            separator = ""
            text, problems = _text_table(file, list(rows), header, separator)
    else:
        file, content = path.name, cells.read_text(path)
        separator = max(
            cells.SEPARATORS, key=lambda mark: header.score(cells.text_rows(file, content, mark))
        )
        rows = cells.text_rows(file, content, separator)
        text, problems = _text_table(file, list(rows), header, separator)

    known = [name for name in kinds if name in text]
    numeric = [name for name in known if kinds[name] is not str]
    numbers, bad_numbers = parse_numbers(file, text[numeric], separator)
    problems += bad_numbers
    table = {}
    for name in known:
        is_text = kinds[name] is str
        table[name] = _text(text[name]) if is_text else numbers[name]
        if name not in may_be_empty:
            empty = text[name] == "" if is_text else is_missing(text[name])
            problems += expected(file, text[name][empty], "a value")
        if kinds[name] is int:
            broken = (table[name] % 1 > 0) | (table[name].abs() > 2**53)
            problems += expected(file, table[name][broken], "a whole number")
            table[name] = table[name].mask(broken)
    table |= {name: _extra(text[name]) for name in sorted(text) if name not in known}
    frame = pd.DataFrame(table, index=text.index)
    frame.attrs["file"] = file
    return frame, problems


def plain_name(name: str) -> str:
    """`Learning Type`, `learning.type` and `learningType` all name `learning_type`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


def _aliases(columns: Mapping[str, str] | None, kinds: Kinds) -> dict[str, str]:
    """Our name for each plain name. A pair in `columns` may stand either way round."""
    columns = {} if columns is None else columns
    if not isinstance(columns, Mapping) or not all(
        isinstance(name, str) for pair in columns.items() for name in pair
    ):
        raise InputError(f'columns must be like {{"subject": "participant"}}, not {columns!r}')
    aliases = {plain_name(name): name for name in kinds}
    for first, second in columns.items():
        theirs, ours = (first, second) if second in kinds else (second, first)
        if ours in kinds:
            aliases[plain_name(theirs)] = ours
    return aliases


@dataclass(frozen=True)
class _Header:
    required: Kinds
    aliases: Mapping[str, str]

    def names(self, row: list[str]) -> list[str]:
        plain = [plain_name(cell) for cell in row]
        names = [
            self.aliases.get(key, unprotect(cell)) for key, cell in zip(plain, row, strict=True)
        ]
        # A mapped column takes its name from one that had it already.
        mapped = {self.aliases[k] for k in plain if plain_name(self.aliases.get(k, k)) != k}
        return [
            f"{name} (original)" if name in mapped and plain_name(name) == key else name
            for key, name in zip(plain, names, strict=True)
        ]

    def found(self, row: list[str]) -> int:
        return len(self.required.keys() & set(self.names(row[: cells.MAX_COLUMNS])))

    def score(self, rows: Rows) -> int:
        """The most required columns that any of the first rows names."""
        best = 0
        with suppress(BadInput):  # quotes look misplaced under the wrong separator
            for row in islice(rows, TITLE_ROWS):
                best = max(best, self.found(row))
        return best


def _pick_sheet(path: Path, book: Any, sheet: str | None, header: _Header) -> tuple[str, Rows]:
    sheets = {each.title: each for each in book.worksheets}
    if sheet is None:
        scores = {name: header.score(cells.sheet_rows(name, s)) for name, s in sheets.items()}
        whole = [name for name, score in scores.items() if score == len(header.required)]
        if len(whole) > 1:
            raise refuse(path.name, f"sheets {whole} all have the columns; keep one of them")
        sheet = max(scores, key=scores.__getitem__)
    file = f"{path.name} [{sheet}]"
    return file, cells.sheet_rows(file, sheets[sheet])


def _text_table(
    file: str, rows: list[list[str]], header: _Header, separator: str
) -> tuple[pd.DataFrame, list[Problem]]:
    if not any(any(row) for row in rows):
        raise refuse(file, "the table is empty")
    top = max(
        range(min(len(rows), TITLE_ROWS)), key=lambda i: (header.found(rows[i]), any(rows[i]))
    )
    names = header.names(rows[top])
    if len(names) > cells.MAX_COLUMNS:
        raise refuse(file, f"the table is over the limit of {cells.MAX_COLUMNS} columns")
    _check_header(file, top + 1, names, header)

    body = {
        number: row
        for number, row in enumerate(rows[top + 1 :], start=top + 2)
        if any(row) and row != rows[top]  # joined files repeat their header
    }
    # R's write.table leaves its row names out of the header. In a comma-separated file an
    # extra cell may instead be a decimal comma, so there it stays an error.
    extra_cell = (len(row) == len(names) + 1 for row in body.values())
    if separator not in (",", "") and all(extra_cell) and any(row[-1] for row in body.values()):
        names = ["", *names]
    width = max(i for i, name in enumerate(names, start=1) if name)

    problems = []
    for number, row in list(body.items()):
        if separator and (any(row[width:]) if separator == "," else any(row[len(names) :])):
            hint = " (an unquoted decimal comma?)" * (separator == ",")
            problems.append(Problem(file, number, "", f"expected {width} cells, found more{hint}"))
            del body[number]
        elif len(row) != width:
            body[number] = (row + [""] * width)[:width]
    table = pd.DataFrame(list(body.values()), index=list(body), columns=names[:width], dtype=str)
    # Unnamed columns are row numbers, from R or pandas.
    return table.loc[:, [not re.fullmatch(r"|Unnamed: \d+", name) for name in table]], problems


def _check_header(file: str, row: int, names: list[str], header: _Header) -> None:
    named = [name for name in names if name]
    seen = ", ".join(repr(name[:30]) for name in named[:12])
    problems = [
        Problem(file, row, name, f"expected this column, found {seen}; `columns` maps other names")
        for name in header.required
        if name not in named
    ]
    problems += [
        Problem(file, row, name, "expected one column of this name, found several")
        for name in dict.fromkeys(named)
        if named.count(name) > 1
    ]
    if problems:
        raise BadInput(problems)


def _text(column: pd.Series) -> pd.Series:
    # macOS and Windows spell an accented letter differently.
    return column.map(unprotect).astype(str).str.normalize("NFC")


def _extra(column: pd.Series) -> pd.Series:
    """A column that we do not know: numbers if that loses nothing (007 is not 7), else text."""
    given = column[~is_missing(column)]
    plain = given.str.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e-[0-9]+)?")
    if len(given) and plain.all():
        return given.astype(float if given.str.contains("[.e]").any() else int).reindex(
            column.index
        )
    return _text(column)
