"""A user's own cue and criterion pairs, and people's confidence in them."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError
from funclearn.files import BadInput, Problem, read_table
from funclearn.files.numbers import parse_numbers
from funclearn.files.problems import expected

MAX_PAIRS = 100_000
MAX_TRIALS = 1_000
MAX_TYPED = 200
TYPED = "Your points"


def read_pairs(path: str | Path, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Trial, cue and criterion, sorted. A file without a trial column is one trial."""
    kinds = {"cue": float, "criterion": float}
    table = read_table(path, kinds, {"trial": str}, columns, answers=kinds)
    trials = table["trial"] if "trial" in table else pd.Series("1", index=table.index)
    if len(table) > MAX_PAIRS or trials.nunique() > MAX_TRIALS:
        raise InputError(
            f"{table.attrs['file']} has {len(table):,} pairs in {trials.nunique():,} trials; "
            f"the limits are {MAX_PAIRS:,} and {MAX_TRIALS:,}."
        )
    # Numbers sort as numbers, unless that would merge 07 with 7.
    numbered = trials.str.fullmatch("0|[1-9][0-9]{0,14}").all()
    pairs = table.assign(trial=trials.astype(int) if numbered else trials)
    names = ["trial", "cue", "criterion"]
    return pairs[names].sort_values(names, ignore_index=True)


def read_ratings(
    path: str | Path, pairs: pd.DataFrame, columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Trial and confidence (0 to 10) for trials of `pairs`, and participant if the file has it."""
    table = read_table(
        path,
        {"trial": str, "confidence": float},
        {"participant": str},
        columns,
        answers=["confidence"],
    )
    file, trial, confidence = table.attrs["file"], table["trial"], table["confidence"]
    known = {str(label): label for label in pairs["trial"].unique()}
    keys = ["trial", "participant"] if "participant" in table else ["trial"]

    problems = expected(file, confidence[~confidence.between(0, 10)], "a rating from 0 to 10")
    problems += expected(file, trial[~trial.isin(known)], "a trial that has pairs")
    if "participant" in table:
        problems += expected(
            file, trial[table.duplicated(keys)], "a trial that this participant has not yet rated"
        )
    if problems:
        raise BadInput(problems)
    names = [*keys, "confidence"]
    return table.assign(trial=trial.map(known))[names].sort_values(names, ignore_index=True)


def parse_pairs(cues: str, criteria: str) -> pd.DataFrame:
    """Cue and criterion from two text boxes, typed or pasted from a spreadsheet.

    As in a file, a pair with an empty or missing cell is left out, and counted in `attrs["blank"]`.
    """
    (x, bad_x), (y, bad_y) = _entries("Cues", cues), _entries("Criteria", criteria)
    if bad_x or bad_y:
        raise BadInput(bad_x + bad_y)
    if len(x) != len(y):
        raise InputError(f"There are {len(x)} cues but {len(y)} criteria, counting empty cells.")
    pairs = pd.DataFrame({"cue": x, "criterion": y}).dropna()
    pairs.attrs["blank"] = len(x) - len(pairs)
    return pairs


def _entries(box: str, text: str) -> tuple[pd.Series, list[Problem]]:
    """Split at every separator, so that an empty cell keeps its place."""
    text = text.rstrip(" ,")
    separator = next((mark for mark in "\t;," if mark in text), " ")
    words = [word.strip() for word in text.split(separator)] if text else []
    if len(words) > MAX_TYPED:
        raise InputError(f"{box}: give at most {MAX_TYPED} numbers here.")
    cells = pd.DataFrame({box: words}, index=range(1, len(words) + 1), dtype=str)
    numbers, problems = parse_numbers(TYPED, cells, separator.replace(" ", ","))
    if separator == " ":
        # A pasted column arrives with spaces, so a spare one may or may not be an empty cell.
        problems += expected(TYPED, cells[box][cells[box] == ""], "single spaces, and NA for a gap")
    if separator == "," and re.fullmatch(r"([^,]+,\d+(, +|$)){2,}", text):
        raise InputError(f"{box}: if these commas are decimal, put semicolons between the numbers.")
    return numbers[box], problems
