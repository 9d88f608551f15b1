"""The monster task of Jones et al.: its cards, functions, tests and bonus.

The conditions, the number of estimates and the pairs follow the authors' task program.
"""

from collections.abc import Callable, Mapping
from itertools import chain, permutations, product
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

from funclearn.errors import InputError

__all__ = [
    "EXTRAPOLATION_CARDS",
    "FEATURES",
    "FUNCTIONS",
    "LEARNING_CARDS",
    "OUTCOME_RANGE",
    "PAIRS",
    "TRIAL_TYPES",
    "linear",
    "quadratic",
]

type Card = tuple[int, int, int]
type Functions = Mapping[str, Callable[[int, int, int], float]]
type Values = dict[str, dict[Card, float]]  # each function's value on each card

FEATURES = ["x1", "x2", "x3"]
FEATURE_NAMES = ["friendly", "cheeky", "funny"]
FEATURE_RANGE = (1, 5)
OUTCOME_RANGE = (0, 40)

LEARNING_TYPES = ["active", "passive", "none"]
HORIZONS = [0, 1, 5, 22, 27]
TRIAL_TYPES = ["recall", "interpolation", "extrapolation"]

LEARNING_CARDS: list[Card] = [(a, b, c) for a, b, c in product((2, 3, 4), repeat=3)]
EXTRAPOLATION_CARDS: list[Card] = [(a, b, c) for a, b, c in product((1, 5), repeat=3)]

# These are features in their order on the screen. Which of them is x1, x2 and x3 is drawn for each
# person, so the two cards of a pair can have the same outcome.
PAIRS: list[tuple[Card, Card]] = [
    ((4, 2, 2), (3, 4, 4)),
    ((3, 2, 2), (2, 4, 4)),
    ((1, 4, 1), (2, 1, 2)),
    ((2, 2, 2), (3, 1, 1)),
    ((1, 1, 4), (2, 1, 1)),
    ((3, 2, 2), (2, 2, 2)),
    ((2, 3, 2), (2, 2, 2)),
    ((2, 2, 3), (2, 2, 2)),
]
# The pairs as (x1, x2, x3), for each order: the places on the screen of x1, x2 and x3, from 0.
PAIRS_BY_ORDER: dict[tuple[int, ...], list[tuple[Card, Card]]] = {
    (i, j, k): [((a[i], a[j], a[k]), (b[i], b[j], b[k])) for a, b in PAIRS]
    for i, j, k in permutations(range(3))
}
# Every card that a person can meet, once.
CARDS: list[Card] = list(
    dict.fromkeys(chain(LEARNING_CARDS, EXTRAPOLATION_CARDS, *chain(*PAIRS_BY_ORDER.values())))
)

ESTIMATE_CENTS = {5: 6, 10: 4, 20: 2}  # largest error: reward
PAIR_CENTS = 4


def linear(cards: ArrayLike) -> NDArray[np.float64]:
    """Eq. 1: y = 6·x₁ + 3·x₂ + x₃ − 10.

    Parameters
    ----------
    cards : array_like
        One card's three features, or a row of them for each card.

    Returns
    -------
    ndarray
        Each card's number of fruits.

    Examples
    --------
    >>> float(linear((2, 2, 2)))
    10.0
    """
    x1, x2, x3 = np.asarray(cards, dtype=float).T
    return 6 * x1 + 3 * x2 + x3 - 10


def quadratic(cards: ArrayLike) -> NDArray[np.float64]:
    """Eq. 2: y = −x₁² + 3·x₂ + x₃ + 21.

    Parameters
    ----------
    cards : array_like
        One card's three features, or a row of them for each card.

    Returns
    -------
    ndarray
        Each card's number of fruits.

    Examples
    --------
    >>> float(quadratic((2, 2, 2)))
    25.0
    """
    x1, x2, x3 = np.asarray(cards, dtype=float).T
    return -(x1**2) + 3 * x2 + x3 + 21


FUNCTIONS = {"linear": linear, "quadratic": quadratic}


def learning_types(horizon: int) -> list[str]:
    """The groups that exist at a horizon. Who sees every card has none to choose."""
    if horizon == 0:
        return ["none"]
    return ["passive"] if horizon == len(LEARNING_CARDS) else ["active", "passive"]


def trial_counts(horizon: int) -> dict[str, int]:
    """How many estimates of each kind a person gives after seeing `horizon` cards: 18 in all.

    Five cards were seen and five were not. Where one kind runs short, the other fills in.
    """
    unseen = len(LEARNING_CARDS) - horizon
    recall = min(horizon, max(5, 10 - unseen))
    return {
        "recall": recall,
        "interpolation": 10 - recall,
        "extrapolation": len(EXTRAPOLATION_CARDS),
    }


def estimate_cents(abs_error: ArrayLike) -> NDArray[np.int64]:
    """The reward for each estimate."""
    error = np.asarray(abs_error)
    return np.select([error <= limit for limit in ESTIMATE_CENTS], list(ESTIMATE_CENTS.values()))


def function_values(functions: Functions | None) -> Values:
    """The paper's functions on every card, or one's own if a study of them could be read back."""
    paper = {name: dict(zip(CARDS, f(CARDS), strict=True)) for name, f in FUNCTIONS.items()}
    if functions is None:
        return paper
    given = functions if isinstance(functions, Mapping) else {}
    if not (given and all(map(callable, given.values()))):
        raise InputError('Give `functions` as {"name": lambda x1, x2, x3: ...}.')
    (low, high), values = OUTCOME_RANGE, {}
    for label, function in given.items():
        name = normalize("NFC", str(label).strip().casefold())  # as the reader will spell it
        if not name or name in values:
            raise InputError(f"Each function needs a name of its own, unlike {label!r}.")
        values[name] = {card: round(float(function(*card)), 6) for card in CARDS}
        for card, value in values[name].items():
            if not low <= value <= high:
                raise InputError(f"{label!r} gives {value:g} for {card}; expected {low} to {high}.")
        if paper.get(name, values[name]) != values[name]:
            raise InputError(f"{name!r} is the name of the paper's function; choose another.")
    return values
