"""The conditions of a monster game: the paper's, or those that a researcher chooses."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from math import floor
from numbers import Integral
from typing import NamedTuple

import pandas as pd

from funclearn.errors import InputError
from funclearn.study import design
from funclearn.study.own_functions import Functions, own_values, paper_functions

LEARNING_TYPES = ["active", "passive"]  # at horizon 0 there is no learning
FUNCTION_NAME = "[a-z][a-z0-9_-]{0,39}"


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
    values = paper_functions() if functions is None else own_values(functions)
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
        functions[name] = _function(name, formula)
    return functions


def _function(name: str, formula: str) -> Callable[..., float]:
    def value(*card: int) -> float:
        if not formula:
            return float(design.FUNCTIONS[name](card))
        features = dict(zip(design.FEATURES, map(float, card), strict=True))
        try:
            return float(pd.eval(formula.replace("^", "**"), local_dict=features, global_dict={}))
        except Exception as error:  # a formula can fail in every way that Python can
            raise InputError(
                f"The formula of {name!r} cannot be computed from x1, x2 and x3: {error}"
            ) from None

    return value
