"""Find a study's tables, read them, and list everything that is wrong with them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.files.cells import BadInput, Problem, expected, open_workbook
from funclearn.files.table_reader import SUFFIXES, is_missing, plain_name, scan_table
from funclearn.resources import user_path
from funclearn.study import design, schema
from funclearn.study.cleaning import clean
from funclearn.study.design import FEATURES
from funclearn.study.schema import CRITERIA, MAX_PARTICIPANTS, SCHEMAS, TABLES, Schema, Tables
from funclearn.study.study import Study

type Source = tuple[Path, str | None]  # a file, and the sheet if it is one of several
type Problems = Iterator[Problem]

_LABELS = {"learning_type", "function_type", "trial_type", "choice"}


def read_study(path: str | Path, columns: Mapping[str, str] | None = None) -> Study:
    """Read, check and clean a study of the monster task.

    Parameters
    ----------
    path : str or Path
        A folder with the tables participants, learning, estimates and perhaps pairs, or an xlsx
        workbook with a sheet for each.
    columns : mapping, optional
        Maps the files' column names to ours, such as `{"subject": "participant"}`.

    Returns
    -------
    Study

    Raises
    ------
    InputError
        With every problem found, each with its file, row and column.
    """
    tables: Tables = {}
    problems: list[Problem] = []
    _check_mapping(columns)
    sources = find_tables(user_path(path))
    for name, layout in SCHEMAS.items():
        if name not in sources:
            if layout.needed:
                message = f"expected {name}.csv, {name}.tsv, {name}.xlsx or a sheet named {name}"
                problems.append(Problem(str(path), 0, "", message))
            continue
        file, sheet = sources[name]
        try:
            table, found = scan_table(
                file, layout.required, layout.optional, columns, sheet, layout.may_be_empty
            )
        except BadInput as unreadable:
            problems += unreadable.problems
            continue
        if name == "participants" and not 0 < len(table) <= MAX_PARTICIPANTS:
            message = f"expected 1 to {MAX_PARTICIPANTS:,} participants, found {len(table):,}"
            raise BadInput([Problem(table.attrs["file"], 0, "", message)])
        tables[name] = _plain_labels(table, layout)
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
        is_one_table = path != file and plain_name(file.stem) in SCHEMAS
        if file.suffix.lower() == ".xlsx" and not is_one_table:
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
    ours |= {name for layout in SCHEMAS.values() for name in layout.required | layout.optional}
    for pair in columns.items() if isinstance(columns, Mapping) else []:
        if not any(str(name) in ours for name in pair):
            raise InputError(f"columns: neither {pair[0]!r} nor {pair[1]!r} is one of our columns.")


def _plain_labels(table: pd.DataFrame, layout: Schema) -> pd.DataFrame:
    """Lower-case the labels, and give each kind of empty cell one spelling."""
    for column in layout.required.keys() & _LABELS:
        table[column] = table[column].str.casefold()
        if column in layout.may_be_empty:
            blank = "none" if column == "learning_type" else ""
            table[column] = table[column].mask(is_missing(table[column]), blank)
    return table


def find_problems(tables: Tables) -> Problems:
    """Check whichever tables are there. A NaN is a cell that the reader has already reported."""
    for name, table in tables.items():
        yield from _conflicts(name, table)
    for name, check in zip(TABLES, [_participants, _learning, _estimates, _pairs], strict=True):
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
    layout = SCHEMAS[name]
    key = layout.key(table)
    distinct = table.dropna(subset=key).drop_duplicates(layout.known(table))
    first = _first_row(distinct, key)
    hint = "; number repeated cards in a `trial` column" * (name in CRITERIA and "trial" not in key)
    for row, earlier in first[first != first.index].items():
        differ = distinct.loc[[earlier, row], layout.known(table)].nunique(dropna=False) > 1
        message = f"expected one row for each {', '.join(key)}, but row {earlier} disagrees{hint}"
        yield Problem(table.attrs["file"], row, differ.idxmax(), message)


def _participants(people: pd.DataFrame) -> Problems:
    yield from _one_of(people, "learning_type", design.LEARNING_TYPES)
    yield from _between(people, ["horizon"], 0, len(design.LEARNING_CARDS))
    kind, horizon = people["learning_type"], people["horizon"]
    learns, control = kind.isin(["active", "passive"]), kind == "none"
    yield from _wrong(people, "learning_type", learns & (horizon == 0), "none at horizon 0")
    wanted = "active or passive at a horizon above 0"
    yield from _wrong(people, "learning_type", control & (horizon > 0), wanted)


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
    far = estimates["trial_type"] == "extrapolation"
    near = estimates["trial_type"].isin(["recall", "interpolation"])
    wanted = "recall or interpolation for a learning card"
    yield from _wrong(estimates, "trial_type", far & inside, wanted)
    wanted = "extrapolation for a card with a 1 or 5"
    yield from _wrong(estimates, "trial_type", near & known & ~inside, wanted)
    yield from _between(estimates, ["estimate"], *design.OUTCOME_RANGE)


def _pairs(pairs: pd.DataFrame) -> Problems:
    yield from _one_of(pairs, "choice", ["left", "right"])
    yield from _between(pairs, schema.LEFT + schema.RIGHT, *design.FEATURE_RANGE)


def _against_participants(tables: Tables) -> Problems:
    people = tables["participants"].drop_duplicates("participant").set_index("participant")
    listed = f"a participant listed in {tables['participants'].attrs['file']}"
    for table in (tables[name] for name in TABLES[1:] if name in tables):
        yield from _wrong(table, "participant", ~table["participant"].isin(people.index), listed)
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
    given, absent = [], []  # of the columns of true values
    for name in (name for name in CRITERIA if name in tables and len(tables[name])):
        table, types = tables[name], schema.function_types(tables[name], people)
        for column, card in CRITERIA[name].items():
            if column in table:
                given.append((table, column, types, schema.paper_values(table, card, types)))
            else:
                absent.append(column)
    # A study's "linear" need not be Eq. 1. It is if most of its true values agree; then the
    # others are slips.
    own = set(people["function_type"]) - set(design.FUNCTIONS) - {""}
    for table, column, types, paper in given:
        differs = ((table[column] - paper).abs() > 1e-6)[table[column].notna()]
        share = differs.groupby(types).mean()
        own |= set(share.index[share > 0.5])
    for table, column, types, paper in given:
        yield from _contradictions(table, column, paper.mask(types.isin(own)))

    if names := ", ".join(absent):
        wanted = f"Eq. 1 (linear) or Eq. 2 (quadratic), or true values in the columns {names}"
        yield from _wrong(people, "function_type", people["function_type"].isin(own), wanted)
    for table, column, types, _ in given:
        empty = table[column][types.isin(own) & table[column].isna()]
        yield from expected(table.attrs["file"], empty, "the true value of the study's function")

    if (learning := tables.get("learning")) is not None:
        types = schema.function_types(learning, people)
        truth = schema.paper_values(learning, FEATURES, types.mask(types.isin(own)))
        yield from _contradictions(learning, "outcome", truth)


def _contradictions(table: pd.DataFrame, column: str, truth: pd.Series) -> Problems:
    wanted = truth.map("{:g}, the function's value for this card".format)
    return _wrong(table, column, (table[column] - truth).abs() > 1e-6, wanted)
