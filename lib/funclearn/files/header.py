"""Recognise a table's header, whatever its spelling."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from funclearn.errors import InputError
from funclearn.files import cells
from funclearn.files.cells import Rows
from funclearn.files.csv_writer import unprotect
from funclearn.files.problems import BadInput, Problem

TITLE_ROWS = 30

type Kinds = Mapping[str, type]  # column name: str, float or int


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
