"""Agents whose true model is known: to test the comparison, and to replay fitted people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.parallel import sweep
from funclearn.search.agents import PLAYERS, play, ready
from funclearn.search.models import MODELS, RANDOM, in_choice_rule
from funclearn.search.scoring import compare_search_models
from funclearn.search.task import Pair, Task, checked_bounds

BATCH = 50  # agents in one job of a sweep

type Batch = dict[int, dict[str, Any]]  # agents by their number


def draw_agents(
    per_cell: int,
    horizons: Sequence[int],
    function_types: Sequence[str],
    tau_range: Pair | None,
    beta_range: Pair | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """`per_cell` agents for each horizon and each model, random choice included.

    τ and β are log-uniform over their ranges, or left missing. Function types take turns.
    """
    if not isinstance(per_cell, int | np.integer) or per_cell < 2:
        raise InputError(f"Recovery needs at least 2 agents of each kind, not {per_cell!r}")
    cells = product(PLAYERS, horizons, np.resize(np.array(function_types), per_cell))
    agents = pd.DataFrame(cells, columns=["model", "horizon", "function_type"])
    for name, limits in (("tau", tau_range), ("beta", beta_range)):
        agents[name] = np.nan
        if limits is not None:
            low, high = np.log(checked_bounds(limits, f"The range of {name}"))
            agents[name] = np.exp(rng.uniform(low, high, len(agents)))
    agents.loc[~agents["model"].str.endswith("UCB"), "beta"] = np.nan
    return agents


@dataclass(frozen=True, eq=False)
class Simulator:
    """A task without repeats. `functions` has a row per option and a column per function type.

    Its rows are matched to the options by their labels, or by an index of their features.
    Agents are rows with model, horizon, function_type, tau and beta. Each gets a random stream
    of its own from `seed`, so `workers` and `scheduler` never change a result.
    """

    options: pd.DataFrame
    functions: pd.DataFrame
    outcome_range: Pair
    workers: int = -1
    scheduler: str | None = None

    def play(self, agents: pd.DataFrame, seed: int) -> pd.DataFrame:
        """The agents' choices. `participant` is the agent's position in `agents`."""
        return self._sweep(self._play, agents, seed, "Simulating agents")

    def recover(self, agents: pd.DataFrame, seed: int) -> pd.DataFrame:
        """The six models' fits to each agent, beside its true_model, true_tau and true_beta."""
        fits = self._sweep(self._recover, agents, seed, "Recovering agents")
        truth = agents.rename(columns={name: f"true_{name}" for name in ("model", "tau", "beta")})
        return fits.join(truth.reset_index(drop=True), on="participant")

    def _sweep(
        self,
        job: Callable[[Batch], pd.DataFrame],
        agents: pd.DataFrame,
        seed: int,
        label: str,
    ) -> pd.DataFrame:
        agents = agents.reset_index(drop=True).assign(seed=seed)
        # Not as tables: joblib pickles their columns in a way that refuses a model with a lambda.
        batches = [agents[i : i + BATCH].to_dict("index") for i in range(0, len(agents), BATCH)]
        return pd.concat(
            sweep(job, batches, label, self.workers, self.scheduler), ignore_index=True
        )

    def _play(self, agents: Batch) -> pd.DataFrame:
        task, rows = Task(self.options, self.outcome_range), []
        ordered = task.by_option(self.functions, "functions")
        functions = {name: task.true_outcomes(own.to_numpy()) for name, own in ordered.items()}
        task.refuse_tiny(np.array(list(functions.values())))
        for number, agent in agents.items():
            outcomes = functions[agent["function_type"]]
            rng = np.random.default_rng([agent["seed"], number])
            # The agents share their columns, so each takes the parameters that it has a use for.
            traits = {k: x for k, x in agent.items() if in_choice_rule(str(k))}
            chosen, _ = play(*ready(agent["model"], traits), task, outcomes, agent["horizon"], rng)
            rows += [(number, t, i, outcomes[i]) for t, i in enumerate(chosen, start=1)]
        choices = pd.DataFrame(rows, columns=["participant", "trial", "option", "outcome"])
        return choices.join(self.options.reset_index(drop=True), on="option").drop(columns="option")

    def _recover(self, agents: Batch) -> pd.DataFrame:
        choices = self._play(agents)
        return compare_search_models(choices, self.options, self.outcome_range, quiet=True).fits


def confusion_matrix(recovered: pd.DataFrame, random: bool = True) -> pd.DataFrame:
    """P(best-fitting model | true model), with a row per true model. Each row sums to 1.

    Random choice is a true model and a candidate like the others, unless `random` is false.
    """
    column = "best" if random else "best_without_random"
    shares = recovered.pivot_table(column, "true_model", "model", aggfunc="mean")[list(MODELS)]
    if random:
        shares[RANDOM] = (1 - shares.sum(axis=1)).clip(lower=0).round(12)
    return shares.loc[[name for name in shares if name in shares.index]]


def inversion_matrix(recovered: pd.DataFrame, random: bool = True) -> pd.DataFrame:
    """P(true model | best-fitting model) if all are equally common. Each column sums to 1.

    A model that never fits best has a column of NaN.
    """
    confusion = confusion_matrix(recovered, random)
    return confusion / confusion.sum()
