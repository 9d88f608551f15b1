"""The confidence task: Doozandeh's twelve sets, what is asked after each, and its tables."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from funclearn.datasets.doozandeh import SCALE, table2_pairs, table2_predictions
from funclearn.files import BadInput, Problem
from funclearn.files.pairs import read_pairs, read_predictions, read_ratings

RATING_RANGE = (0, 10)
PREDICT_ABOVE = 5

# Where the model finds no relation, Table 2 prints no cues but trial 9's 4 and 16; the rest are
# ours. As in the other trials, one lies below the cues shown, one among them and one above.
OUR_CUES = {4: [2, 9, 15], 5: [2, 9, 15], 8: [4, 10, 16], 9: [4, 10, 16]}


@cache
def confidence_trials() -> list[dict[str, Any]]:
    """The sets in the order of Table 2: each `trial`, its `pairs` and the cues that are `asked`."""
    asked = table2_predictions().groupby("trial")["cue"].agg(list).to_dict() | OUR_CUES
    sets = table2_pairs().groupby("trial")[["cue", "criterion"]]
    return [{"trial": k, "pairs": rows.to_numpy().tolist(), "asked": asked[k]} for k, rows in sets]


def check_confidence_tables(
    folder: Path, pairs_file: str | None = None, columns: Mapping[str, str] | None = None
) -> tuple[dict[str, int], list[Problem]]:
    """The number of answers in each sound table, and the problems of the others.

    The trials are those of `pairs_file`, or else of Doozandeh's Table 2.
    """
    pairs = table2_pairs() if pairs_file is None else read_pairs(pairs_file, columns)
    counts, problems = {}, []
    readers: list[Any] = [read_ratings, partial(read_predictions, scale=SCALE)]
    for name, read in zip(["ratings", "predictions"], readers, strict=True):
        if (file := folder / f"{name}.csv").is_file():
            try:
                counts[name] = len(read(file, pairs, columns))
            except BadInput as bad:
                problems += bad.problems
    return counts, problems
