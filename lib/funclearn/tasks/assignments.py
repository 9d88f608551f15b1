"""Who plays the monster game in which condition."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import fsum
from numbers import Integral
from random import Random

import pandas as pd

from funclearn.errors import InputError
from funclearn.study.design import learning_types
from funclearn.study.schema import MAX_PARTICIPANTS
from funclearn.tasks.conditions import PAPER, Condition

TESTS = ["estimates", "pairs"]
SEEDS = 2**32  # the pages' generator takes 32 bits


def assign(
    participants: int, seed: int, groups: Sequence[Condition] = PAPER.groups
) -> pd.DataFrame:
    """A row per participant: the condition, the first test, and the seed of the page's shuffles.

    Each block of participants holds every condition once, and each two blocks hold it in both
    orders of the tests. A longer list with the same seed begins with the shorter one.
    """
    if not isinstance(participants, Integral) or not 1 <= participants <= MAX_PARTICIPANTS:
        raise InputError(f"participants must be 1 to {MAX_PARTICIPANTS:,}, not {participants!r}.")
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise InputError(f"seed must be a whole number from 0 to {SEEDS - 1}, not {seed!r}.")
    # Python promises that `random()` gives the same numbers in every version.
    rng = Random(int(seed))
    cells = islice(_cells(groups, rng), participants)
    rows = [(str(n), *cell, int(rng.random() * SEEDS)) for n, cell in enumerate(cells, 1)]
    return pd.DataFrame(rows, columns=["participant", *Condition._fields, "first_test", "shuffle"])


def _levels(learning_type: str, function: str, horizon: int, test: str) -> list[object]:
    # Passive learners are balanced against active ones only at horizons that have both.
    kind = learning_type if "active" in learning_types(horizon) else "none"
    factors = (kind, function, horizon, test)
    return [*combinations(factors, 1), *combinations(factors, 2)]


def _cells(groups: Sequence[Condition], rng: Random) -> Iterator[tuple[str | int, ...]]:
    """Within a block the rarest levels come next, so that a small pilot is balanced too."""
    cells = [(*condition, test) for condition in groups for test in TESTS]
    levels = {cell: _levels(*cell) for cell in cells}
    share = Counter(level for cell in cells for level in levels[cell])
    while True:
        waiting = sorted(cells, key=lambda _: rng.random())
        used: Counter[object] = Counter()
        for _ in TESTS:
            block = waiting.copy()
            while block:
                # fsum is exact, so that ties fall the same way on every machine.
                crowding = [fsum((used[v] + 0.5) / share[v] for v in levels[c]) for c in block]
                cell = block[crowding.index(min(crowding))]
                waiting.remove(cell)
                block = [other for other in block if other[:-1] != cell[:-1]]
                used.update(levels[cell])
                yield cell
