"""A study of simulated agents, with the paper's printed counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from funclearn import search
from funclearn.errors import InputError
from funclearn.parallel import progress
from funclearn.study import design
from funclearn.study.cleaning import clean
from funclearn.study.design import FEATURES
from funclearn.study.schema import LEFT, MAX_PARTICIPANTS, RIGHT, Tables
from funclearn.study.study import Study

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


def simulate_study(seed: int = 1, participants: int = 720) -> Study:
    """Simulate a study that `participants` agents finish.

    As in real files, a few more drop out and a few rows are saved twice. The result is clean;
    `exclusions` lists those flaws and `write` puts them back.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is a whole number from 0, not {seed!r}.")
    largest = int(MAX_PARTICIPANTS / (1 + FLAWS_PER_PERSON))
    if not isinstance(participants, int | np.integer) or not 1 <= participants <= largest:
        raise InputError(f"Simulate 1 to {largest:,} participants, not {participants!r}.")
    rng = np.random.default_rng(seed)
    flaws = round(participants * FLAWS_PER_PERSON)
    agents = pd.concat([_agents(participants, rng), _agents(flaws, rng).assign(drops_out=True)])
    agents = agents.sample(frac=1, random_state=rng, ignore_index=True)
    width = len(str(len(agents)))
    agents.insert(0, "participant", [f"sim{n:0{width}}" for n in range(1, len(agents) + 1)])

    task = search.Task(_CARDS, design.OUTCOME_RANGE)
    rows: dict[str, list[tuple[Any, ...]]] = {"learning": [], "estimates": [], "pairs": []}
    for agent in progress(agents.itertuples(), "Simulating agents", len(agents)):
        for name, played in _play(agent, task, rng).items():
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
    return clean(tables)


def _in_proportion[T](counts: Mapping[T, int], n: int) -> list[T]:
    """`n` items, each as near to its share of `counts` as whole numbers allow."""
    items = [item for item, count in counts.items() for _ in range(count)]
    return [items[(2 * i + 1) * len(items) // (2 * n)] for i in range(n)]


def _agents(n: int, rng: Generator) -> pd.DataFrame:
    sizes = {
        (learning_type, function_type, horizon): size
        for (learning_type, horizon), pair in GROUP_SIZES.items()
        for function_type, size in zip(design.FUNCTIONS, pair, strict=True)
    }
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


def _play(agent: Any, task: search.Task, rng: Generator) -> dict[str, list[tuple[Any, ...]]]:
    """One agent's rows. It answers from its learner's beliefs, plus its own response noise."""
    outcomes = design.FUNCTIONS[agent.function_type](_CARDS)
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
