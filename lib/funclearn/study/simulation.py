"""A study of simulated agents, with the paper's printed counts."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from funclearn import search
from funclearn.errors import InputError
from funclearn.inputs import whole_number
from funclearn.parallel import progress
from funclearn.study import design, searchers
from funclearn.study.accounts import TUNED_ACCOUNT, Account, Array, on_slider
from funclearn.study.cleaning import clean
from funclearn.study.design import FEATURES, Functions
from funclearn.study.schema import CRITERIA, MAX_PARTICIPANTS, SCHEMAS, Tables, function_types
from funclearn.study.study import Study

# People by learning type and horizon, on the linear and on the quadratic function. The paper
# prints the total (720) and the active learners above horizon 1 (86 + 108); the rest is ours.
GROUP_SIZES = {
    ("none", 0): (53, 53),
    ("active", 1): (38, 38),
    ("active", 5): (43, 54),
    ("active", 22): (43, 54),
    ("passive", 1): (38, 38),
    ("passive", 5): (48, 48),
    ("passive", 22): (48, 48),
    ("passive", 27): (38, 38),
}
FLAWS_PER_PERSON = 1 / 120
IDEAL_RESPONSE_SD = (4.0, 0.4)  # log-normal over agents: the median, and the SD of the log

_LEARNING = len(design.LEARNING_CARDS)
_ESTIMATED = _LEARNING + len(design.EXTRAPOLATION_CARDS)


def simulate_study(
    seed: int = 1,
    participants: int = 720,
    functions: Functions | None = None,
    scenario: str | Account = "tuned",
) -> Study:
    """Simulate a study of the monster task.

    As in real files, a few more agents drop out and a few rows are saved twice. The result is
    clean; its `exclusions` lists those flaws and its `write` puts them back.

    Parameters
    ----------
    seed : int
        The same seed gives the same study.
    participants : int
        How many agents finish the study.
    functions : mapping, optional
        Replaces the paper's two, and shares the agents evenly: for example
        `{"product": lambda x1, x2, x3: x1 * x2 + x3}`. The values must lie from 0 to 40.
    scenario : "tuned", "ideal" or Account
        The tuned agents were fitted to the paper's printed results, so they reproduce nothing.
        The ideal ones are the paper's learners, with perfect memory and no tuning. The agents of
        your own `Account` choose as the ideal ones do, so nothing about them is tuned either.

    Returns
    -------
    Study

    Examples
    --------
    >>> study = simulate_study(seed=1, participants=20)
    >>> study.simulated, len(study.participants), len(study.estimate_errors())
    (True, 20, 360)
    """
    whole_number(seed, "The seed")
    whole_number(participants, "participants", 1, int(MAX_PARTICIPANTS / (1 + FLAWS_PER_PERSON)))
    if not isinstance(scenario, Account) and scenario not in ("tuned", "ideal"):
        raise InputError(f'The scenario is "tuned", "ideal" or an Account, not {scenario!r}.')
    account = TUNED_ACCOUNT if scenario == "tuned" else scenario
    label = "tuned" if account == TUNED_ACCOUNT else "ideal" if account == "ideal" else "own"
    population = searchers.TUNED if label == "tuned" else searchers.IDEAL
    rng = np.random.default_rng(seed)
    values = design.function_values(functions)
    sizes = {
        (learning_type, name, horizon): pair[i] if functions is None else sum(pair)
        for (learning_type, horizon), pair in GROUP_SIZES.items()
        for i, name in enumerate(values)
    }
    flaws = round(participants * FLAWS_PER_PERSON)
    agents = _agents(sizes, participants, flaws, population, rng)
    truth = np.array([[values[f][card] for card in design.CARDS] for f in agents["function_type"]])

    task = search.Task(np.array(design.LEARNING_CARDS), design.OUTCOME_RANGE)
    players = progress(agents.itertuples(), "Simulating agents", len(agents))
    seen = [_cards_seen(agent, task, truth[agent.Index, :_LEARNING], rng) for agent in players]
    if isinstance(account, Account):
        traits, answers = _account_answers(account, agents, seen, truth, rng)
    else:
        traits, answers = _ideal_answers(agents, seen, truth, task, rng)

    games = zip(agents.itertuples(), seen, truth, answers, on_slider(answers, traits), strict=True)
    played = [_rows(*game, rng) for game in games]
    tables: Tables = {}
    for name in played[0]:
        rows = [row for each in played for row in each[name]]
        table = pd.DataFrame(rows, columns=list(SCHEMAS[name].required))
        twice = table.sample(min(len(table), flaws // 2), random_state=rng)
        tables[name] = pd.concat([table, twice])
    tables["participants"] = agents[list(SCHEMAS["participants"].required)]
    known = agents[["participant", "learner", "model", "tau", "beta"]]
    tables["simulation"] = known.assign(scenario=label, **traits.astype(float)).round(6)
    if functions is not None:
        _add_true_values(tables, values)
    return clean(tables)


def _agents(
    sizes: dict[Any, int], n: int, drop_outs: int, population: searchers.Population, rng: Generator
) -> pd.DataFrame:
    """A row per agent, in random order: its conditions, and how it would choose."""
    seats = [*searchers.in_proportion(sizes, n), *searchers.in_proportion(sizes, drop_outs)]
    agents = pd.DataFrame(seats, columns=["learning_type", "function_type", "horizon"])
    agents = agents.assign(drops_out=agents.index >= n, active=agents["learning_type"] == "active")
    groups = agents.groupby(["drops_out", "learning_type", agents["horizon"] > 1]).groups.values()
    drawn = pd.concat(population.draw(len(group), rng).set_axis(group) for group in groups)
    # Every agent has a learner, but only active ones have a strategy.
    agents = agents.join(drawn[agents["active"].reindex(drawn.index)]).fillna({"model": ""})
    agents["learner"] = drawn["model"].str.replace(r"-.*", "", regex=True)
    agents = agents.sample(frac=1, random_state=rng, ignore_index=True)
    width = len(str(len(agents)))
    return agents.assign(participant=[f"sim{i:0{width}}" for i in agents.index + 1])


def _cards_seen(agent: Any, task: search.Task, outcomes: Array, rng: Generator) -> np.ndarray:
    if not agent.active:
        return rng.permutation(_LEARNING)[: agent.horizon]
    traits = {"tau": agent.tau, "beta": agent.beta}
    return search.simulate_agent(agent.model, task, outcomes, agent.horizon, rng=rng, **traits)


def _ideal_answers(
    agents: pd.DataFrame, seen: list[np.ndarray], truth: Array, task: search.Task, rng: Generator
) -> tuple[pd.DataFrame, Array]:
    """The mean belief of the learner that the agent chooses with, plus its response noise."""
    beliefs = [
        search.predict(learner, task, task.options[rows], outcomes[rows], at=design.CARDS).mean
        for learner, rows, outcomes in zip(agents["learner"], seen, truth, strict=True)
    ]
    median, spread = IDEAL_RESPONSE_SD
    response_sd = median * rng.lognormal(0, spread, len(agents))
    return pd.DataFrame({"response_sd": response_sd}), rng.normal(beliefs, response_sd[:, None])


def _account_answers(
    account: Account, agents: pd.DataFrame, seen: list[np.ndarray], truth: Array, rng: Generator
) -> tuple[pd.DataFrame, Array]:
    outcomes = np.full((len(agents), _LEARNING), np.nan)
    for agent, rows in enumerate(seen):
        outcomes[agent, rows] = truth[agent, rows]
    traits = account.draw_agents(len(agents), rng)
    return traits, account.answers(traits.assign(active=agents["active"]), outcomes, rng)


def _rows(
    agent: Any, seen: np.ndarray, truth: Array, answers: Array, sliders: Array, rng: Generator
) -> dict[str, list[tuple[Any, ...]]]:
    """One agent's rows, with each table's required columns. Cards are places in `design.CARDS`."""
    name, cards = agent.participant, design.CARDS
    pools = {
        "recall": seen,
        "interpolation": np.delete(np.arange(_LEARNING), seen),
        "extrapolation": np.arange(_LEARNING, _ESTIMATED),
    }
    estimates = [
        (name, trial_type, *cards[i], int(sliders[i]))
        for trial_type, count in design.trial_counts(agent.horizon).items()
        for i in rng.permutation(pools[trial_type])[:count]
    ]
    answer = dict(zip(cards, answers, strict=True))
    pairs = [
        (name, *left, *right, "left" if answer[left] > answer[right] else "right")
        for left, right in design.PAIRS_BY_ORDER[tuple(rng.permutation(len(FEATURES)))]
    ]
    if agent.drops_out:
        estimates, pairs = estimates[: rng.integers(len(estimates))], []
    learning = [(name, trial, *cards[i], truth[i]) for trial, i in enumerate(seen, start=1)]
    return {"learning": learning, "estimates": estimates, "pairs": pairs}


def _add_true_values(tables: Tables, values: design.Values) -> None:
    for name, criteria in CRITERIA.items():
        table = tables[name]
        types = function_types(table, tables["participants"])
        for column, features in criteria.items():
            cards = table[features].itertuples(index=False, name=None)
            table[column] = [values[kind][card] for kind, card in zip(types, cards, strict=True)]
