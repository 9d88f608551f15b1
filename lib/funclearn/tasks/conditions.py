"""The conditions of a monster game, and who plays in which."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from math import floor, fsum
from numbers import Integral
from random import Random
from typing import NamedTuple

import pandas as pd

from funclearn.errors import InputError
from funclearn.inputs import whole_number
from funclearn.study import design
from funclearn.study.design import Functions
from funclearn.study.schema import MAX_PARTICIPANTS

LEARNING_TYPES = ["active", "passive"]  # at horizon 0 there is no learning
FUNCTION_NAME = "[a-z][a-z0-9_-]{0,39}"
TESTS = ["estimates", "pairs"]
SEEDS = 2**32  # the pages' generator takes 32 bits


class Condition(NamedTuple):
    learning_type: str
    function_type: str
    horizon: int


@dataclass(frozen=True)
class Conditions:
    groups: list[Condition]
    outcomes: dict[str, dict[str, int]]  # by function, then by `card_key`


def card_key(card: Iterable[int]) -> str:
    return ",".join(map(str, card))


def choose_conditions(
    functions: Functions | None = None,
    horizons: Collection[int] = design.HORIZONS,
    learning_types: Collection[str] = LEARNING_TYPES,
) -> Conditions:
    """Every combination that exists, in an order that does not depend on how they are listed."""
    most = len(design.LEARNING_CARDS)
    if not (len(horizons) and all(isinstance(n, Integral) and 0 <= n <= most for n in horizons)):
        raise InputError(f"The horizons must be whole numbers from 0 to {most}, not {horizons!r}.")
    if not (len(learning_types) and set(learning_types) <= set(LEARNING_TYPES)):
        raise InputError(
            f"The learning types must be active, passive or both, not {learning_types!r}. "
            "Horizon 0 gives a group that sees no cards."
        )
    if most in horizons and "passive" not in learning_types and set(horizons) != {*design.HORIZONS}:
        raise InputError(f"At horizon {most} every card is revealed, so learning there is passive.")
    values = design.function_values(functions)
    for name in values:
        if not re.fullmatch(FUNCTION_NAME, name):
            raise InputError(
                f"A function's name must be a letter and up to 39 more letters, digits, - or _, "
                f"not {name!r}."
            )
    groups = [
        Condition(learning_type, name, int(horizon))
        for horizon in sorted(set(horizons))
        for learning_type in design.learning_types(horizon)
        if learning_type in {*learning_types, "none"}
        for name in sorted(values)
    ]
    # Fruits are whole. Halves all go up, since `round` would put steps into a straight line.
    outcomes = {
        name: {card_key(card): floor(value + 0.5) for card, value in values[name].items()}
        for name in sorted(values)
    }
    return Conditions(groups, outcomes)


PAPER = choose_conditions()


def parse_functions(texts: Iterable[str]) -> Functions:
    """Functions from the command line, each `NAME=FORMULA` or the name of one of the paper's."""
    functions = {}
    for text in texts:
        name, _, formula = (part.strip() for part in text.partition("="))
        if name in functions:
            raise InputError(f"Each function needs a name of its own, unlike {name!r}.")
        if not formula and name not in design.FUNCTIONS:
            raise InputError(
                f'Give a function as linear, quadratic or "NAME=FORMULA", such as '
                f'"falling=50-6*x1-3*x2-x3", not {text!r}.'
            )
        functions[name] = partial(_value, name, formula)
    return functions


def _value(name: str, formula: str, *card: int) -> float:
    if not formula:
        return float(design.FUNCTIONS[name](card))
    features = dict(zip(design.FEATURES, map(float, card), strict=True))
    try:
        return float(pd.eval(formula.replace("^", "**"), local_dict=features, global_dict={}))
    except Exception as error:  # a formula can fail in every way that Python can
        message = f"The formula of {name!r} cannot be computed from x1, x2 and x3: {error}"
        raise InputError(message) from None


def assign(
    participants: int, seed: int, groups: Sequence[Condition] = PAPER.groups
) -> pd.DataFrame:
    """A row per participant: the condition, the first test, and the seed of the page's shuffles.

    Each block of participants holds every condition once, and each two blocks hold it in both
    orders of the tests. A longer list with the same seed begins with the shorter one.
    """
    whole_number(participants, "participants", 1, MAX_PARTICIPANTS)
    # Python promises that `random()` gives the same numbers in every version.
    rng = Random(whole_number(seed, "The seed", 0, SEEDS - 1))
    cells = islice(_cells(groups, rng), participants)
    rows = [(str(n), *cell, int(rng.random() * SEEDS)) for n, cell in enumerate(cells, 1)]
    return pd.DataFrame(rows, columns=["participant", *Condition._fields, "first_test", "shuffle"])


def _levels(learning_type: str, function: str, horizon: int, test: str) -> list[object]:
    # Passive learners are balanced against active ones only at horizons that have both.
    kind = learning_type if "active" in design.learning_types(horizon) else "none"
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
