"""From a CSV, TSV or xlsx file, as people really save it, to a table with known columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.files import cells
from funclearn.files.cells import (
    GROUPED,
    BadInput,
    Problem,
    Rows,
    Workbook,
    expected,
    open_workbook,
    refuse,
)
from funclearn.files.writing import unprotect
from funclearn.resources import user_path

SUFFIXES = [".csv", ".tsv", ".txt", ".xlsx"]
TITLE_ROWS = 30
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd):?")

type Kinds = Mapping[str, type]  # column name: str, float or int


def read_table(
    path: str | Path,
    required: Kinds,
    optional: Kinds | None = None,
    columns: Mapping[str, str] | None = None,
    answers: Collection[str] = (),
) -> pd.DataFrame:
    """Read a table as people really save it, and check its known columns.

    In a workbook, the one sheet that has the required columns is read.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV or xlsx file.
    required : dict
        Each column that must be there, with its kind: `str`, `float` or `int`. No cell may be
        empty.
    optional : dict, optional
        The same for columns that may be absent. Any other column is kept unchecked.
    columns : dict, optional
        Pairs of the file's column name and ours, such as `{"dose": "cue"}`.
    answers : collection of str
        Columns that may have empty cells. Those rows are left out.

    Returns
    -------
    pandas.DataFrame
        Its index holds each row's number in the file, and `attrs["blank"]` counts the rows left
        out.

    Raises
    ------
    BadInput
        With every problem in the file.

    Examples
    --------
    >>> from funclearn.resources import DOCS
    >>> people = read_table(DOCS / "example-study" / "participants.csv", {"horizon": int})
    >>> int(people.index[0])
    2
    """
    rows, problems = scan_table(user_path(path), required, optional or {}, columns, None, answers)
    table = rows.dropna(subset=list(answers))
    table.attrs["blank"] = len(rows) - len(table)
    if table.empty and not problems:
        problems = [Problem(table.attrs["file"], 0, "", "the table has no rows with values")]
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
    header = Header(required, column_aliases(columns, kinds))
    if path.suffix.lower() == ".xlsx":
        with open_workbook(path) as book:
            file, rows = _pick_sheet(path, book, sheet, header)
            separator = ""
            text, problems = _text_table(file, list(rows), header, separator)
    else:
        file, content = path.name, cells.read_text(path)
        separator = max(
            cells.SEPARATORS, key=lambda mark: header.score(cells.text_rows(file, content, mark))
        )
        rows = cells.text_rows(file, content, separator)
        # R's write.table quotes its row numbers, and leaves them out of the header.
        numbered = bool(re.search(f'^"[0-9]+"[{separator}]', content, flags=re.MULTILINE))
        text, problems = _text_table(file, list(rows), header, separator, numbered)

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
    table |= {name: _extra(text[name], separator) for name in sorted(text) if name not in known}
    frame = pd.DataFrame(table, index=text.index)
    frame.attrs["file"] = file
    return frame, problems


def plain_name(name: str) -> str:
    """`Learning Type`, `learning.type` and `learningType` all name `learning_type`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", name).casefold())


def column_aliases(columns: Mapping[str, str] | None, kinds: Kinds) -> dict[str, str]:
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
class Header:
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


def check_header(file: str, row: int, names: list[str], header: Header) -> None:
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


MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "<na>"]
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.casefold().isin(MISSING)


def parse_numbers(
    file: str, cells: pd.DataFrame, separator: str
) -> tuple[pd.DataFrame, list[Problem]]:
    """Missing cells become NaN, and so do bad ones, each with a problem."""
    # Studies repeat a few spellings many times, so parse each once.
    spellings = pd.Series(pd.unique(cells.to_numpy().ravel()), dtype=str)
    text = spellings.str.replace("\N{MINUS SIGN}", "-")
    valid, grouped = text.str.fullmatch(_NUMBER), text.str.fullmatch(GROUPED)

    marks = {mark for mark in ".," if text[valid & ~grouped].str.contains(mark, regex=False).any()}
    # With no such evidence the separator decides, unless 500 stands beside 1.000.
    whole = spellings[text.str.fullmatch("[+-]?[0-9]+")]
    mixed = (cells.isin(set(whole)).any() & cells.isin(set(spellings[grouped])).any()).any()
    if not marks and (separator == "," or not mixed):
        marks = {"," if separator == ";" else "."}
    sure = text.str.contains(marks.pop(), regex=False) if len(marks) == 1 else False
    ambiguous = grouped & ~pd.Series(sure, index=text.index)

    values = text.where(valid & ~ambiguous).str.replace(",", ".").astype(float)
    values = values.where(np.isfinite(values))
    bad = values.isna() & ~is_missing(text)
    wanted = np.where(
        ambiguous,
        "a number whose mark cannot be a thousands separator (remove it, or add a final 0)",
        "a number, without units or thousands separators",
    )
    lookup = pd.Series(values.to_numpy(), index=spellings)
    reasons = pd.Series(wanted, index=spellings)[bad.to_numpy()]

    problems = []
    for name in cells:
        wrong = cells[name][cells[name].isin(reasons.index)]
        problems += expected(file, wrong, wrong.map(reasons))
    numbers = {name: cells[name].map(lookup).astype(float) for name in cells}
    return pd.DataFrame(numbers, index=cells.index), problems


def _pick_sheet(path: Path, book: Workbook, sheet: str | None, header: Header) -> tuple[str, Rows]:
    if sheet is None:
        scores = {name: header.score(book.rows(name)) for name in book.sheets}
        whole = [name for name, score in scores.items() if score == len(header.required)]
        if len(whole) > 1:
            raise refuse(path.name, f"sheets {whole} all have the columns; keep one of them")
        sheet = max(scores, key=scores.__getitem__)
    return f"{path.name} [{sheet}]", book.rows(sheet)


def _text_table(
    file: str, rows: list[list[str]], header: Header, separator: str, numbered: bool = False
) -> tuple[pd.DataFrame, list[Problem]]:
    if not any(any(row) for row in rows):
        raise refuse(file, "the table is empty")
    top = max(
        range(min(len(rows), TITLE_ROWS)), key=lambda i: (header.found(rows[i]), any(rows[i]))
    )
    names = header.names(rows[top])
    if len(names) > cells.MAX_COLUMNS:
        raise refuse(file, f"the table is over the limit of {cells.MAX_COLUMNS} columns")
    check_header(file, top + 1, names, header)

    body = {
        number: row
        for number, row in enumerate(rows[top + 1 :], start=top + 2)
        if any(row) and row != rows[top]  # joined files repeat their header
    }
    extra_cell = (len(row) == len(names) + 1 and row[0].isdigit() for row in body.values())
    if numbered and separator != "," and all(extra_cell) and any(row[-1] for row in body.values()):
        names = ["", *names]
    width = max(i for i, name in enumerate(names, start=1) if name)

    problems = []
    for number, label in _summary_rows(body):
        message = f"{label!r} looks like a summary row; delete it, or move it up if it is data"
        problems.append(Problem(file, number, "", message))
        del body[number]
    for number, row in list(body.items()):
        if separator and (any(row[width:]) if separator == "," else any(row[len(names) :])):
            hint = " (an unquoted decimal comma?)" if separator == "," else "; name each column"
            problems.append(Problem(file, number, "", f"expected {width} cells, found more{hint}"))
            del body[number]
        elif len(row) != width:
            body[number] = (row + [""] * width)[:width]
    table = pd.DataFrame(list(body.values()), index=list(body), columns=names[:width], dtype=str)
    # Unnamed columns are row numbers, from R or pandas.
    return table.loc[:, [not re.fullmatch(r"|Unnamed: \d+", name) for name in table]], problems


def _summary_rows(body: dict[int, list[str]]) -> list[tuple[int, str]]:
    """The closing rows that start with a word such as "Total", which no other row starts with."""
    labels = {number: next(filter(None, row)) for number, row in body.items()}
    counts = Counter(labels.values())
    closing = reversed(labels.items())
    return list(takewhile(lambda row: _SUMMARY.fullmatch(row[1]) and counts[row[1]] == 1, closing))


def _text(column: pd.Series) -> pd.Series:
    # macOS and Windows spell an accented letter differently.
    return column.map(unprotect).astype(str).str.normalize("NFC")


def _extra(column: pd.Series, separator: str) -> pd.Series:
    """A column that we do not know: numbers if that loses nothing (007 is not 7), else text."""
    given = column[~is_missing(column)]
    given = given.str.replace(",", ".") if separator == ";" else given
    plain = given.str.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e-[0-9]+)?")
    if given.empty or not plain.all():
        return _text(column)
    return given.astype(float if given.str.contains("[.e]").any() else int).reindex(column.index)
