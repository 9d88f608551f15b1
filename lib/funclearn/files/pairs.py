"""A user's own cue and criterion pairs, and people's ratings and predictions for them."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError
from funclearn.files.cells import BadInput, Problem, expected, text_rows
from funclearn.files.table_reader import parse_numbers, read_table
from funclearn.inputs import refuse_codes

MAX_PAIRS = 100_000
MAX_TRIALS = 1_000
MAX_TYPED = 200


def read_pairs(path: str | Path, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read your own pairs of a cue and a criterion.

    Parameters
    ----------
    path : str or Path
        A table with the columns cue and criterion. Without a column trial, it is one trial.
    columns : dict, optional
        Pairs of the file's column name and ours, such as `{"dose": "cue"}`.

    Returns
    -------
    pandas.DataFrame
        A row per pair, sorted: trial, cue and criterion.
    """
    kinds = {"cue": float, "criterion": float}
    table = read_table(path, kinds, {"trial": str}, columns, answers=kinds)
    trials = table["trial"] if "trial" in table else pd.Series("1", index=table.index)
    if len(table) > MAX_PAIRS or trials.nunique() > MAX_TRIALS:
        raise InputError(
            f"{table.attrs['file']} has {len(table):,} pairs in {trials.nunique():,} trials; "
            f"the limits are {MAX_PAIRS:,} and {MAX_TRIALS:,}."
        )
    # Numbers sort as numbers, unless that would merge 07 with 7.
    numbers = _without_zero_decimal(trials)
    numbered = numbers.str.fullmatch("0|[1-9][0-9]{0,14}").all()
    pairs = table.assign(trial=numbers.astype(int) if numbered else trials)
    for name in kinds:  # here the rows still have their numbers in the file
        for _, column in pairs.groupby("trial")[name]:
            refuse_codes(name, column.to_numpy(), column)
    names = ["trial", "cue", "criterion"]
    return pairs[names].sort_values(names, ignore_index=True)


def _without_zero_decimal(labels: pd.Series) -> pd.Series:
    """pandas and SPSS write trial 2 as 2.0 or 2,00."""
    return labels.str.replace(r"^([0-9]+)[.,]00?$", r"\1", regex=True)


def _trials_of(table: pd.DataFrame, pairs: pd.DataFrame) -> tuple[pd.Series, list[Problem]]:
    """Each row's trial as `pairs` spells it, and a problem for each that it lacks."""
    trial, known = table["trial"], {str(label): label for label in pairs["trial"].unique()}
    number = _without_zero_decimal(trial).str.replace(r"^0+([0-9]+)$", r"\1", regex=True)
    spelt = trial.where(trial.isin(known), number)
    problems = expected(table.attrs["file"], trial[~spelt.isin(known)], "a trial that has pairs")
    return spelt.map(lambda label: known.get(label, label)), problems


def read_ratings(
    path: str | Path, pairs: pd.DataFrame, columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Read people's confidence in the relation of each trial.

    Parameters
    ----------
    path : str or Path
        A table with the columns trial and confidence (0 to 10), and perhaps participant.
    pairs : pandas.DataFrame
        The trials that were rated, as `read_pairs` returns them.
    columns : dict, optional
        Pairs of the file's column name and ours, such as `{"dose": "cue"}`.

    Returns
    -------
    pandas.DataFrame
        A row per rating, sorted: trial, participant if the file has it, and confidence.
    """
    table = read_table(
        path,
        {"trial": str, "confidence": float},
        {"participant": str},
        columns,
        answers=["confidence"],
    )
    file, confidence = table.attrs["file"], table["confidence"]
    table["trial"], problems = _trials_of(table, pairs)
    keys = ["trial", "participant"] if "participant" in table else ["trial"]

    problems += expected(file, confidence[~confidence.between(0, 10)], "a rating from 0 to 10")
    if "participant" in table:
        again = table["trial"][table.duplicated(keys)].astype(str)
        problems += expected(file, again, "a trial that this participant has not yet rated")
    if problems:
        raise BadInput(problems)
    names = [*keys, "confidence"]
    return table[names].sort_values(names, ignore_index=True)


def read_predictions(
    path: str | Path,
    pairs: pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    *,
    scale: tuple[float, float],
) -> pd.DataFrame:
    """Trial, cue and prediction for trials of `pairs`, and participant if the file has it."""
    kinds = {"trial": str, "cue": float, "prediction": float}
    table = read_table(path, kinds, {"participant": str}, columns, answers=["prediction"])
    file = table.attrs["file"]
    table["trial"], problems = _trials_of(table, pairs)
    for name in ("cue", "prediction"):
        outside = table[name][~table[name].between(*scale)]
        problems += expected(file, outside, f"a number from {scale[0]} to {scale[1]}")
    if "participant" in table:
        again = table["cue"][table.duplicated(["participant", "trial", "cue"])]
        problems += expected(file, again, "a cue that this participant has not yet predicted from")
    if problems:
        raise BadInput(problems)
    return table


def parse_pairs(cues: str, criteria: str) -> pd.DataFrame:
    """Read pairs from two text boxes, typed or pasted from a spreadsheet.

    Parameters
    ----------
    cues, criteria : str
        Numbers, between spaces, commas, semicolons, tabs or line breaks.

    Returns
    -------
    pandas.DataFrame
        The columns cue and criterion. As in a file, a pair with an empty or missing cell is left
        out, and counted in `attrs["blank"]`.

    Examples
    --------
    >>> parse_pairs("1 2 3", "2,5; NA; 7").to_numpy().tolist()
    [[1.0, 2.5], [3.0, 7.0]]
    """
    x, y = _entries("Cues", cues), _entries("Criteria", criteria)
    if len(x) != len(y):
        raise InputError(f"There are {len(x)} cues but {len(y)} criteria, counting empty cells.")
    pairs = pd.DataFrame({"cue": x, "criterion": y}).dropna()
    pairs.attrs["blank"] = len(x) - len(pairs)
    return pairs


def _entries(box: str, text: str) -> pd.Series:
    """One row of a table, read as a file's would be, so that an empty cell keeps its place."""
    text = " ".join(text.splitlines()).rstrip(" ,")  # as a text box does to a pasted column
    # Beside spaces between the numbers, a comma is decimal.
    marks = "\t;" if re.search(r"\d +[^ ,]", text) else "\t;,"
    separator = next((mark for mark in marks if mark in text), " ")
    if separator == "," and re.fullmatch(r"([^,]+,\d+(, +|$)){2,}", text):
        raise InputError(f"{box}: if these commas are decimal, put semicolons between the numbers.")
    # The reader skips spare spaces, but here one may or may not be an empty cell.
    row = text.replace(" ", "\t") if separator == " " else text
    words = next(text_rows(box, row, separator.replace(" ", "\t")), [])
    if len(words) > MAX_TYPED:
        raise InputError(f"{box}: give at most {MAX_TYPED} numbers here.")
    cells = pd.DataFrame({box: words}, index=range(1, len(words) + 1), dtype=str)
    numbers, problems = parse_numbers(box, cells, separator.replace(" ", ","))
    if separator == " ":
        problems += expected(box, cells[box][cells[box] == ""], "single spaces, and NA for a gap")
    if problems:
        first = min(problems, key=lambda problem: problem.row)
        raise InputError(f"{box}, entry {first.row}: {first.message}")
    return numbers[box]
