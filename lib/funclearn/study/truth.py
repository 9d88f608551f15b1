"""The true value of each card that a participant met."""

import numpy as np
import pandas as pd

from funclearn.study.design import FUNCTIONS


def function_types(table: pd.DataFrame, participants: pd.DataFrame) -> pd.Series:
    people = participants.drop_duplicates("participant").set_index("participant")
    return table["participant"].map(people["function_type"])


def paper_values(table: pd.DataFrame, card: list[str], types: pd.Series) -> pd.Series:
    """Eq. 1 or 2 for each row's card; NaN under a function type of another name."""
    values = pd.Series(np.nan, index=table.index)
    for name, function in FUNCTIONS.items():
        values = values.mask(types == name, function(table[card]))
    return values


def true_values(table: pd.DataFrame, column: str, card: list[str], types: pd.Series) -> pd.Series:
    """The study's own `column` where it is filled in, and otherwise the paper's function."""
    paper = paper_values(table, card, types)
    return table[column].fillna(paper) if column in table else paper
