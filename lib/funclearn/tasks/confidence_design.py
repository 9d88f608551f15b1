"""The confidence task: Doozandeh's twelve sets, and what is asked after each."""

from functools import cache
from typing import TypedDict

from funclearn.datasets.doozandeh import table2_pairs, table2_predictions

RATING_RANGE = (0, 10)
PREDICT_ABOVE = 5

# Where the model finds no relation, Table 2 prints no cues but trial 9's 4 and 16; the rest are
# ours. As in the other trials, one lies below the cues shown, one among them and one above.
OUR_CUES = {4: [2, 9, 15], 5: [2, 9, 15], 8: [4, 10, 16], 9: [4, 10, 16]}


class Trial(TypedDict):
    trial: int
    pairs: list[list[int]]  # cue, criterion
    asked: list[int]


@cache
def confidence_trials() -> list[Trial]:
    """The sets in the order of Table 2."""
    asked = table2_predictions().groupby("trial")["cue"].agg(list).to_dict() | OUR_CUES
    return [
        Trial(trial=trial, pairs=rows[["cue", "criterion"]].to_numpy().tolist(), asked=asked[trial])
        for trial, rows in table2_pairs().groupby("trial")
    ]
