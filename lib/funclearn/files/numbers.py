"""From cells of text to numbers, with either decimal mark and no guessing."""

import numpy as np
import pandas as pd

from funclearn.files.problems import Problem, expected

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "<na>"]
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
# 1,234 and 1.234 may each be one and a bit, or over a thousand.
GROUPED = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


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
