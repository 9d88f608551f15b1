"""What is wrong with a table, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from funclearn.errors import InputError

SHOWN = 30


@dataclass(frozen=True)
class Problem:
    """`row` is the row that a spreadsheet shows; 0 means the whole file."""

    file: str
    row: int
    column: str
    message: str

    def __str__(self) -> str:
        place = [self.file, self.row and f"row {self.row}", self.column and f"column {self.column}"]
        return f"{', '.join(part for part in place if part)}: {self.message}"


class BadInput(InputError):
    """Every problem found in the input. The message shows the first few."""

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
