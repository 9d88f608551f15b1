"""Records as the tables of a study."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from funclearn.study.design import FEATURES
from funclearn.study.schema import LEFT, RIGHT, SCHEMAS, Tables
from funclearn.tasks.assignments import Condition
from funclearn.tasks.records import Record

type Rows = Iterator[tuple[str, dict[str, Any]]]  # each with the name of its table


def tabulate(records: Iterable[tuple[str, Record]]) -> Tables:
    """The tables that these (participant, record) pairs fill."""
    rows = defaultdict(list)
    for participant, record in records:
        for table, row in _ROWS[record["task"]](record):
            rows[table].append({"participant": participant, **row})
    tables = {name: pd.DataFrame(table) for name, table in rows.items()}
    if "participants" in tables:  # a study needs this table even if nobody saw a card
        tables.setdefault("learning", SCHEMAS["learning"].empty())
    return tables


def _pick(source: Record, *fields: str) -> dict[str, Any]:
    return {field: source[field] for field in fields}


def _spread(columns: list[str], values: list[Any]) -> dict[str, Any]:
    return dict(zip(columns, values, strict=True))


def _monster_rows(record: Record) -> Rows:
    names = _spread([f"{feature}_name" for feature in FEATURES], record["features"])
    condition = _pick(record, *Condition._fields, "first_test")
    yield "participants", condition | names | _pick(record, "restarts")
    for trial, row in enumerate(record["learning"], 1):
        card = _spread(FEATURES, row["card"])
        yield "learning", {"trial": trial} | card | _pick(row, "outcome", "position", "ms")
    for trial, row in enumerate(record["estimates"], 1):
        card = _pick(row, "trial_type") | _spread(FEATURES, row["card"])
        yield "estimates", {"trial": trial} | card | _pick(row, "estimate", "ms")
    for trial, row in enumerate(record["pairs"], 1):
        cards = _spread(LEFT + RIGHT, row["left"] + row["right"])
        yield "pairs", {"trial": trial} | cards | _pick(row, "choice", "ms")


def _confidence_rows(record: Record) -> Rows:
    for row in record["ratings"]:
        yield "ratings", _pick(row, "trial", "confidence", "ms")
    for row in record["predictions"]:
        yield "predictions", _pick(row, "trial", "cue", "prediction", "ms")


_ROWS = {"monsters": _monster_rows, "confidence": _confidence_rows}
