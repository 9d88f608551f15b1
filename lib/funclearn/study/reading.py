"""Find a study's tables, read them, and list everything that is wrong with them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.files.cells import BadInput, Problem, expected, open_workbook
from funclearn.files.table_reader import SUFFIXES, is_missing, plain_name, scan_table
from funclearn.resources import user_path
from funclearn.study import design
from funclearn.study.cleaning import clean
from funclearn.study.design import FEATURES
from funclearn.study.schema import (
    CRITERIA,
    LEFT,
    MAX_PARTICIPANTS,
    RIGHT,
    SCHEMAS,
    Schema,
    Tables,
    function_types,
    paper_values,
)
from funclearn.study.study import Study

type Source = tuple[Path, str | None]  # a file, and the sheet if it is one of several


def read_study(path: str | Path, columns: Mapping[str, str] | None = None) -> Study:
    """Read, check and clean the study in a folder or an xlsx workbook.

    `columns` maps the files' column names to ours. Raises `InputError` with every problem found.
    """
    tables: Tables = {}
    problems: list[Problem] = []
    _check_mapping(columns)
    sources = find_tables(user_path(path))
    for name, schema in SCHEMAS.items():
        if name not in sources:
            if schema.needed:
                message = f"expected {name}.csv, {name}.tsv, {name}.xlsx or a sheet named {name}"
                problems.append(Problem(str(path), 0, "", message))
            continue
        file, sheet = sources[name]
        try:
            table, found = scan_table(
                file, schema.required, schema.optional, columns, sheet, schema.may_be_empty
            )
        except BadInput as unreadable:
            problems += unreadable.problems
            continue
        if name == "participants":
            _check_count(table)
        tables[name] = _plain_labels(table, schema)
        problems += found
    problems += find_problems(tables)
    if problems:
        raise BadInput(problems)
    return clean(tables)


def find_tables(path: Path) -> dict[str, Source]:
    """Where each table of the study is."""
    if not path.exists():
        raise InputError(f"There is no study at {path}")
    if path.is_file() and path.suffix.lower() != ".xlsx":
        raise InputError(f"{path} is one file; give the folder that holds the study's tables")
    named: list[tuple[str, Source]] = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        # Excel and macOS leave hidden companions beside a file.
        if file.name.startswith(("~$", ".")) or file.is_dir():
            continue
        if file.suffix.lower() == ".xlsx" and (
            path == file or plain_name(file.stem) not in SCHEMAS
        ):
            with open_workbook(file) as book:
                named += [(sheet, (file, sheet)) for sheet in book.sheets]
        if path != file:
            named.append((file.stem, (file, None)))
    sources: dict[str, Source] = {}
    for label, source in named:
        name, file = plain_name(label), source[0]
        readable = name in SCHEMAS and file.suffix.lower() in SUFFIXES
        if readable and sources.setdefault(name, source) != source:
            both = f"{sources[name][0].name} and {file.name}"
            raise InputError(f"{both} both hold the {name} table; keep one of them in {path}")
    # The pairs are optional, so a slip in their name would otherwise lose them in silence.
    for label, (file, sheet) in named:
        if "pairs" not in sources and plain_name(label).startswith("pair"):
            raise InputError(
                f"{sheet or file.name!r} looks like the pairs table. Name it pairs, as CSV, TSV or "
                "xlsx, or if it is something else give it another name."
            )
    return sources


def _check_mapping(columns: Mapping[str, str] | None) -> None:
    # One mapping serves a whole run, so it may also be meant for the confidence task's files.
    ours = {"cue", "confidence", "prediction"}
    ours |= {name for schema in SCHEMAS.values() for name in schema.required | schema.optional}
    for pair in columns.items() if isinstance(columns, Mapping) else []:
        if not any(str(name) in ours for name in pair):
            raise InputError(f"columns: neither {pair[0]!r} nor {pair[1]!r} is one of our columns.")


def _check_count(people: pd.DataFrame) -> None:
    if not 0 < len(people) <= MAX_PARTICIPANTS:
        message = f"expected 1 to {MAX_PARTICIPANTS:,} participants, found {len(people):,}"
        raise BadInput([Problem(people.attrs["file"], 0, "", message)])


def _plain_labels(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Lower-case the labels, and give each kind of empty cell one spelling."""
    for column in schema.required.keys() & {
        "learning_type",
        "function_type",
        "trial_type",
        "choice",
    }:
        table[column] = table[column].str.casefold()
        if column in schema.may_be_empty:
            blank = "none" if column == "learning_type" else ""
            table[column] = table[column].mask(is_missing(table[column]), blank)
    return table


type Problems = Iterator[Problem]


def find_problems(tables: Tables) -> Problems:
    """Check whichever tables are there. A NaN is a cell that the reader has already reported."""
    for name, table in tables.items():
        yield from _conflicts(name, table)
    for name, check in _CHECKS.items():
        if name in tables:
            yield from check(tables[name])
    if "participants" in tables:
        yield from _against_participants(tables)
        yield from _against_functions(tables)


def _wrong(table: pd.DataFrame, column: str, rows: pd.Series, what: str | pd.Series) -> Problems:
    rows = rows & table[column].notna() & (table[column] != "")
    wanted = what if isinstance(what, str) else what[rows]
    yield from expected(table.attrs["file"], table.loc[rows, column], wanted)


def _one_of(table: pd.DataFrame, column: str, allowed: Sequence[str]) -> Problems:
    wanted = f"{', '.join(allowed[:-1])} or {allowed[-1]}"
    return _wrong(table, column, ~table[column].isin(allowed), wanted)


def _between(table: pd.DataFrame, columns: Iterable[str], low: int, high: int) -> Problems:
    for column in columns:
        yield from _wrong(table, column, ~table[column].between(low, high), f"{low} to {high}")


def _first_row(table: pd.DataFrame, key: list[str]) -> pd.Series:
    """For each row, the number of the first that agrees with it on `key`."""
    return table.index.to_series().groupby([table[name] for name in key]).transform("first")


def _conflicts(name: str, table: pd.DataFrame) -> Problems:
    schema = SCHEMAS[name]
    key = schema.key(table)
    distinct = table.dropna(subset=key).drop_duplicates(schema.known(table))
    first = _first_row(distinct, key)
    hint = "; number repeated cards in a `trial` column" * (name in CRITERIA and "trial" not in key)
    for row, earlier in first[first != first.index].items():
        differ = distinct.loc[[earlier, row], schema.known(table)].nunique(dropna=False) > 1
        message = f"expected one row for each {', '.join(key)}, but row {earlier} disagrees{hint}"
        yield Problem(table.attrs["file"], row, differ.idxmax(), message)


def _participants(people: pd.DataFrame) -> Problems:
    yield from _one_of(people, "learning_type", design.LEARNING_TYPES)
    yield from _between(people, ["horizon"], 0, len(design.LEARNING_CARDS))
    learns = people["learning_type"].isin(["active", "passive"])
    control = people["learning_type"] == "none"
    yield from _wrong(
        people, "learning_type", learns & (people["horizon"] == 0), "none at horizon 0"
    )
    wanted = "active or passive at a horizon above 0"
    yield from _wrong(people, "learning_type", control & (people["horizon"] > 0), wanted)


def _learning(learning: pd.DataFrame) -> Problems:
    lowest, highest = min(design.LEARNING_CARDS)[0], max(design.LEARNING_CARDS)[0]
    yield from _between(learning, FEATURES, lowest, highest)
    yield from _between(learning, ["outcome"], *design.OUTCOME_RANGE)
    yield from _wrong(learning, "trial", learning["trial"] < 1, "trials numbered from 1")
    key = ["participant", *FEATURES]
    trials = learning.dropna(subset=[*key, "trial"]).drop_duplicates([*key, "trial"])
    first = _first_row(trials, key)
    for row, earlier in first[first != first.index].items():
        message = f"expected a card that is still hidden, found the one chosen in row {earlier}"
        yield Problem(learning.attrs["file"], row, ", ".join(FEATURES), message)


def _estimates(estimates: pd.DataFrame) -> Problems:
    yield from _one_of(estimates, "trial_type", design.TRIAL_TYPES)
    yield from _between(estimates, FEATURES, *design.FEATURE_RANGE)
    cards = estimates[FEATURES]
    inside = cards.isin(set(np.ravel(design.LEARNING_CARDS))).all(axis=1)
    known = cards.isin(range(design.FEATURE_RANGE[0], design.FEATURE_RANGE[1] + 1)).all(axis=1)
    for labels, rows, wanted in [
        (["extrapolation"], inside, "recall or interpolation for a learning card"),
        (["recall", "interpolation"], known & ~inside, "extrapolation for a card with a 1 or 5"),
    ]:
        yield from _wrong(
            estimates, "trial_type", rows & estimates["trial_type"].isin(labels), wanted
        )
    yield from _between(estimates, ["estimate"], *design.OUTCOME_RANGE)


def _pairs(pairs: pd.DataFrame) -> Problems:
    yield from _one_of(pairs, "choice", ["left", "right"])
    yield from _between(pairs, LEFT + RIGHT, *design.FEATURE_RANGE)


_CHECKS = {
    "participants": _participants,
    "learning": _learning,
    "estimates": _estimates,
    "pairs": _pairs,
}


def _against_participants(tables: Tables) -> Problems:
    people = tables["participants"].drop_duplicates("participant").set_index("participant")
    listed = f"a participant listed in {tables['participants'].attrs['file']}"
    for name in ("learning", "estimates", "pairs"):
        if (table := tables.get(name)) is not None:
            yield from _wrong(
                table, "participant", ~table["participant"].isin(people.index), listed
            )
    agents = tables.get("simulation")
    if agents is not None and not agents["participant"].isin(people.index).any():
        message = "expected this study's agents; remove the table if its people are real"
        yield Problem(agents.attrs["file"], 0, "", message)
    if (learning := tables.get("learning")) is not None:
        horizon = learning["participant"].map(people["horizon"]).astype(float)
        wanted = horizon.map("at most this participant's horizon of {:g}".format)
        yield from _wrong(learning, "trial", learning["trial"] > horizon, wanted)


def _against_functions(tables: Tables) -> Problems:
    people = tables["participants"]
    columns = [
        (tables[name], column, card, function_types(tables[name], people))
        for name, criteria in CRITERIA.items()
        if name in tables and len(tables[name])
        for column, card in criteria.items()
    ]
    # A study's "linear" need not be Eq. 1. It is if most of its true values agree; then the
    # others are slips.
    own = set(people["function_type"]) - set(design.FUNCTIONS) - {""}
    given = [
        (table, column, types, paper_values(table, card, types))
        for table, column, card, types in columns
        if column in table
    ]
    for table, column, types, paper in given:
        differs = ((table[column] - paper).abs() > 1e-6)[table[column].notna()]
        share = differs.groupby(types).mean()
        own |= set(share.index[share > 0.5])
    for table, column, types, paper in given:
        yield from _contradictions(table, column, paper.mask(types.isin(own)))

    if any(column not in table for table, column, *_ in columns):
        absent = ", ".join(column for table, column, *_ in columns if column not in table)
        wanted = f"Eq. 1 (linear) or Eq. 2 (quadratic), or true values in the columns {absent}"
        yield from _wrong(people, "function_type", people["function_type"].isin(own), wanted)
    for table, column, _, types in columns:
        if column in table:
            empty = table[column][types.isin(own) & table[column].isna()]
            yield from expected(
                table.attrs["file"], empty, "the true value of the study's function"
            )

    if (learning := tables.get("learning")) is not None:
        types = function_types(learning, people)
        truth = paper_values(learning, FEATURES, types.mask(types.isin(own)))
        yield from _contradictions(learning, "outcome", truth)


def _contradictions(table: pd.DataFrame, column: str, truth: pd.Series) -> Problems:
    wanted = truth.map("{:g}, the function's value for this card".format)
    return _wrong(table, column, (table[column] - truth).abs() > 1e-6, wanted)
