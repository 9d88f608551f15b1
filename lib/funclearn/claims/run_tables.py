"""The tables that other notebooks saved in the same run."""

from pathlib import Path

import pandas as pd


class Unavailable(Exception):
    """A replication has no value for a claim; the message says why."""


class RunTables:
    def __init__(self, out: str | Path | None) -> None:
        self._folder = None if out is None else Path(out) / "tables"

    def has(self, name: str) -> bool:
        return self._folder is not None and (self._folder / f"{name}.csv").is_file()

    def rows(self, name: str, **where: object) -> pd.DataFrame:
        """The matching rows, if there are any, they are from real data and none of them failed."""
        if self._folder is None or not self.has(name):
            raise Unavailable(f"this run has no {name}.csv")
        table = pd.read_csv(self._folder / f"{name}.csv")
        if "simulated" in table:
            raise Unavailable(f"{name}.csv is from simulated data")
        for column, value in where.items():
            table = table[table[column] == value]
        if table.empty:
            raise Unavailable(f"{name}.csv has no such row")
        if "status" in table and (table.status != "ok").any():
            row = table[table.status != "ok"].iloc[0]
            raise Unavailable(f"{row.status}: {row.reason}")
        return table

    def row(self, name: str, **where: object) -> pd.Series:
        return self.rows(name, **where).iloc[0]
