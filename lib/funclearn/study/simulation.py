"""A study of simulated agents, with the paper's printed counts."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.random import Generator

from funclearn import search
from funclearn.errors import InputError
from funclearn.parallel import progress
from funclearn.study import design
from funclearn.study.cleaning import clean
from funclearn.study.design import FEATURES
from funclearn.study.schema import CRITERIA, LEFT, MAX_PARTICIPANTS, RIGHT, Tables
from funclearn.study.study import Study
from funclearn.study.truth import function_types

# People by learning type and horizon, on the linear and on the quadratic function. The paper
# prints the total (720) and the active learners above horizon 1 (86 + 108); the rest is ours.
GROUP_SIZES = {
    ("none", 0): (72, 72),
    ("active", 1): (36, 36),
    ("active", 5): (29, 36),
    ("active", 22): (29, 36),
    ("active", 27): (28, 36),
    ("passive", 1): (36, 36),
    ("passive", 5): (40, 40),
    ("passive", 22): (40, 39),
    ("passive", 27): (40, 39),
}
# How many people each model described best in the paper.
MODEL_MIX = {
    "GP-UCB": 89,
    "GP-mean": 23,
    "GP-uncertainty": 60,
    "linear-UCB": 15,
    "linear-uncertainty": 3,
    "linear-mean": 4,
}
# Each is log-normal over people: (median, SD of the log). They were not fitted to any result.
TRAITS = {"tau": (0.05, 0.5), "beta": (2.0, 0.5), "response_sd": (4.0, 0.4)}
FLAWS_PER_PERSON = 1 / 120

_CARDS = np.array(design.LEARNING_CARDS)
_PAIRS = np.array(design.PAIRS)
_USED = [*design.LEARNING_CARDS, *design.EXTRAPOLATION_CARDS, *chain(*design.PAIRS)]

type Functions = Mapping[str, Callable[[int, int, int], float]]
type Values = dict[str, dict[design.Card, float]]  # each function's value on each card


def simulate_study(
    seed: int = 1, participants: int = 720, functions: Functions | None = None
) -> Study:
    """Simulate a study that `participants` agents finish.

    As in real files, a few more drop out and a few rows are saved twice. The result is clean;
    `exclusions` lists those flaws and `write` puts them back.

    `functions` replaces the paper's two, and shares the agents evenly: for example
    `{"product": lambda x1, x2, x3: x1 * x2 + x3}`. Their values must lie from 0 to 40.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is a whole number from 0, not {seed!r}.")
    largest = int(MAX_PARTICIPANTS / (1 + FLAWS_PER_PERSON))
    if not isinstance(participants, int | np.integer) or not 1 <= participants <= largest:
        raise InputError(f"Simulate 1 to {largest:,} participants, not {participants!r}.")
    values = _paper_values() if functions is None else _own_values(functions)
    sizes = {
        (learning_type, name, horizon): pair[i] if functions is None else sum(pair)
        for (learning_type, horizon), pair in GROUP_SIZES.items()
        for i, name in enumerate(values)
    }
    rng = np.random.default_rng(seed)
    flaws = round(participants * FLAWS_PER_PERSON)
    agents = pd.concat(
        [_agents(sizes, participants, rng), _agents(sizes, flaws, rng).assign(drops_out=True)]
    )
    agents = agents.sample(frac=1, random_state=rng, ignore_index=True)
    width = len(str(len(agents)))
    agents.insert(0, "participant", [f"sim{n:0{width}}" for n in range(1, len(agents) + 1)])

    task = search.Task(_CARDS, design.OUTCOME_RANGE)
    rows: dict[str, list[tuple[Any, ...]]] = {"learning": [], "estimates": [], "pairs": []}
    for agent in progress(agents.itertuples(), "Simulating agents", len(agents)):
        for name, played in _play(agent, values[agent.function_type], task, rng).items():
            rows[name] += [(agent.participant, *row) for row in played]
    columns = {
        "learning": ["trial", *FEATURES, "outcome"],
        "estimates": ["trial_type", *FEATURES, "estimate"],
        "pairs": [*LEFT, *RIGHT, "choice"],
    }
    tables: Tables = {}
    for name, records in rows.items():
        table = pd.DataFrame(records, columns=["participant", *columns[name]])
        twice = table.sample(min(len(table), flaws // 2), random_state=rng)
        tables[name] = pd.concat([table, twice])
    tables["participants"] = agents[["participant", "learning_type", "function_type", "horizon"]]
    tables["simulation"] = agents[["participant", "learner", "model", *TRAITS]]
    if functions is not None:
        _add_true_values(tables, values)
    return clean(tables)


def _paper_values() -> Values:
    return {
        name: dict(zip(_USED, function(_USED), strict=True))
        for name, function in design.FUNCTIONS.items()
    }


def _own_values(functions: Functions) -> Values:
    """Each function on every card, if a study of it could be written and read back."""
    if not (
        isinstance(functions, Mapping) and functions and all(map(callable, functions.values()))
    ):
        raise InputError('Give `functions` as {"name": lambda x1, x2, x3: ...}.')
    (low, high), values = design.OUTCOME_RANGE, {}
    for given, function in functions.items():
        name = normalize("NFC", str(given).strip().casefold())  # as the reader will spell it
        if not name or name in values:
            raise InputError(f"Each function needs a name of its own, unlike {given!r}.")
        values[name] = {card: round(float(function(*card)), 6) for card in _USED}
        for card, value in values[name].items():
            if not low <= value <= high:
                raise InputError(f"{given!r} gives {value:g} for {card}; expected {low} to {high}.")
        if _paper_values().get(name, values[name]) != values[name]:
            raise InputError(f"{name!r} is the name of the paper's function; choose another.")
    return values


def _add_true_values(tables: Tables, values: Values) -> None:
    for name, criteria in CRITERIA.items():
        table = tables[name]
        types = function_types(table, tables["participants"])
        for column, features in criteria.items():
            cards = table[features].itertuples(index=False, name=None)
            table[column] = [values[kind][card] for kind, card in zip(types, cards, strict=True)]


def _in_proportion[T](counts: Mapping[T, int], n: int) -> list[T]:
    """`n` items, each as near to its share of `counts` as whole numbers allow."""
    items = [item for item, count in counts.items() for _ in range(count)]
    return [items[(2 * i + 1) * len(items) // (2 * n)] for i in range(n)]


def _agents(sizes: Mapping[tuple[str, str, int], int], n: int, rng: Generator) -> pd.DataFrame:
    agents = pd.DataFrame(
        _in_proportion(sizes, n), columns=["learning_type", "function_type", "horizon"]
    ).assign(model="", drops_out=False)
    for _, group in agents.groupby([agents["learning_type"], agents["horizon"] > 1]):
        agents.loc[group.index, "model"] = rng.permutation(_in_proportion(MODEL_MIX, len(group)))
    for trait, (median, spread) in TRAITS.items():
        agents[trait] = (median * rng.lognormal(0, spread, n)).round(4)
    # Only active agents have a strategy, and only UCB has a β.
    active = agents["learning_type"] == "active"
    return agents.assign(
        learner=agents["model"].str.replace(r"-.*", "", regex=True),
        model=agents["model"].where(active, ""),
        tau=agents["tau"].where(active),
        beta=agents["beta"].where(active & agents["model"].str.endswith("UCB")),
    )


def _play(
    agent: Any, values: Mapping[design.Card, float], task: search.Task, rng: Generator
) -> dict[str, list[tuple[Any, ...]]]:
    """One agent's rows. It answers from its learner's beliefs, plus its own response noise."""
    outcomes = np.array([values[card] for card in design.LEARNING_CARDS])
    if agent.learning_type == "active":
        seen = search.simulate_agent(
            agent.model, task, outcomes, agent.horizon, tau=agent.tau, beta=agent.beta, rng=rng
        )
    else:
        seen = rng.permutation(len(_CARDS))[: agent.horizon]

    pools = {
        "recall": _CARDS[seen],
        "interpolation": np.delete(_CARDS, seen, axis=0),
        "extrapolation": np.array(design.EXTRAPOLATION_CARDS),
    }
    asked = [
        (trial_type, *card)
        for trial_type, count in design.trial_counts(agent.horizon).items()
        for card in rng.permutation(pools[trial_type])[:count]
    ]
    cards = np.concatenate([[row[1:] for row in asked], _PAIRS[:, 0], _PAIRS[:, 1]])
    belief = search.predict(agent.learner, task, _CARDS[seen], outcomes[seen], at=cards).mean
    noisy = rng.normal(belief, agent.response_sd)
    sliders, left, right = np.split(noisy, [len(asked), len(asked) + len(_PAIRS)])

    estimates = [
        (*row, slider)
        for row, slider in zip(asked, sliders.clip(*design.OUTCOME_RANGE).round(), strict=True)
    ]
    pairs = [
        (*pair.ravel(), "left" if left_wins else "right")
        for pair, left_wins in zip(_PAIRS, left > right, strict=True)
    ]
    if agent.drops_out:
        estimates, pairs = estimates[: rng.integers(len(estimates))], []
    learning = [(trial, *_CARDS[i], outcomes[i]) for trial, i in enumerate(seen, start=1)]
    return {"learning": learning, "estimates": estimates, "pairs": pairs}
