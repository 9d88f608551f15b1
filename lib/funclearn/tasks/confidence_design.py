"""The confidence task: Doozandeh's twelve sets, and what is asked after each."""

from collections.abc import Callable, Mapping, Sized
from functools import cache, partial
from pathlib import Path
from typing import TypedDict

from funclearn.datasets.doozandeh import SCALE, table2_pairs, table2_predictions
from funclearn.files import BadInput, Problem
from funclearn.files.pairs import read_pairs, read_predictions, read_ratings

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


def check_confidence_tables(
    folder: Path, pairs_file: str | None = None, columns: Mapping[str, str] | None = None
) -> tuple[dict[str, int], list[Problem]]:
    """The number of answers in each sound table, and the problems of the others.

    The trials are those of `pairs_file`, or else of Doozandeh's Table 2.
    """
    pairs = table2_pairs() if pairs_file is None else read_pairs(pairs_file, columns)
    counts, problems = {}, []
    readers: dict[str, Callable[..., Sized]] = {
        "ratings": read_ratings,
        "predictions": partial(read_predictions, scale=SCALE),
    }
    for name, read in readers.items():
        if (file := folder / f"{name}.csv").is_file():
            try:
                counts[name] = len(read(file, pairs, columns))
            except BadInput as bad:
                problems += bad.problems
    return counts, problems
