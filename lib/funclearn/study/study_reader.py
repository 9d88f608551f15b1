"""Find a study's tables, read them and check them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import SUFFIXES, BadInput, Problem, scan_table
from funclearn.files.header import plain_name
from funclearn.files.numbers import is_missing
from funclearn.files.workbook import open_workbook
from funclearn.resources import user_path
from funclearn.study.checking import find_problems
from funclearn.study.cleaning import clean
from funclearn.study.schema import MAX_PARTICIPANTS, SCHEMAS, Schema, Tables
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
