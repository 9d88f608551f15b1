"""The tables of a study on disk, and the true value of each card in them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from funclearn.study.design import FEATURES, FUNCTIONS

LEFT = [f"left_{name}" for name in FEATURES]
RIGHT = [f"right_{name}" for name in FEATURES]
MAX_PARTICIPANTS = 30_000


@dataclass(frozen=True)
class Schema:
    required: dict[str, type]
    identity: list[str]  # two rows that agree on these describe one trial
    optional: dict[str, type] = field(default_factory=dict)
    may_be_empty: tuple[str, ...] = ()
    needed: bool = True

    def empty(self) -> pd.DataFrame:
        return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in self.required.items()})

    def known(self, table: pd.DataFrame) -> list[str]:
        return [name for name in self.required | self.optional if name in table]

    def key(self, table: pd.DataFrame) -> list[str]:
        """Where trials are numbered, the number names a trial. Otherwise its cards do."""
        cards = FEATURES + LEFT + RIGHT if "trial" in table else []
        return [name for name in self.identity if name in table and name not in cards]


_CARD = dict.fromkeys(FEATURES, int)
_NUMBERS = ["tau", "beta", "response_sd", "hunch", "ignores", "guesses", "constant"]
_TRAITS = {"scenario": str, "learner": str, "model": str, **dict.fromkeys(_NUMBERS, float)}

SCHEMAS = {
    "participants": Schema(
        {"participant": str, "learning_type": str, "function_type": str, "horizon": int},
        identity=["participant"],
        may_be_empty=("learning_type",),
    ),
    "learning": Schema(
        {"participant": str, "trial": int, **_CARD, "outcome": float},
        identity=["participant", "trial"],
    ),
    "estimates": Schema(
        {"participant": str, "trial_type": str, **_CARD, "estimate": float},
        identity=["participant", "trial_type", "trial", *FEATURES],
        optional={"trial": int, "criterion": float},
        may_be_empty=("estimate", "criterion"),
    ),
    "pairs": Schema(
        {"participant": str, **dict.fromkeys(LEFT + RIGHT, int), "choice": str},
        identity=["participant", "trial", *LEFT, *RIGHT],
        optional={"trial": int, "left_criterion": float, "right_criterion": float},
        may_be_empty=("choice", "left_criterion", "right_criterion"),
        needed=False,
    ),
    # Its presence is what marks a study as simulated.
    "simulation": Schema(
        {"participant": str},
        identity=["participant"],
        optional=_TRAITS,
        may_be_empty=tuple(_TRAITS),
        needed=False,
    ),
}
# Each column of true values, and the card that it belongs to.
CRITERIA = {
    "estimates": {"criterion": FEATURES},
    "pairs": {"left_criterion": LEFT, "right_criterion": RIGHT},
}
TABLES = ["participants", "learning", "estimates", "pairs"]  # the attributes of a `Study`
ANSWERS = {"estimates": "estimate", "pairs": "choice"}

type Tables = dict[str, pd.DataFrame]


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
