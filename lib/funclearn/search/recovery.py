"""Model recovery: letting agents of known models play, and fitting every model to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from funclearn._fast import Pair
from funclearn.inputs import checked_bounds, whole_number
from funclearn.learners.task import Task, by_option, refuse_tiny, true_outcomes
from funclearn.parallel import sweep
from funclearn.search.compare import compare_search_models
from funclearn.search.models import MODELS, RANDOM, in_choice_rule
from funclearn.search.simulate import PLAYERS, play, ready

BATCH = 200  # agents in one job of a sweep: with fewer, making its tables takes much of the time

type Batch = dict[int, dict[str, Any]]  # agents by their number


def draw_agents(
    per_cell: int,
    horizons: Sequence[int],
    function_types: Sequence[str],
    tau_range: Pair | None,
    beta_range: Pair | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Draw agents of each of the paper's models, and of random choice, for a `Simulator`.

    Parameters
    ----------
    per_cell : int
        How many agents there are for each model and horizon.
    horizons : sequence of int
        The numbers of choices that agents make.
    function_types : sequence of str
        The names of the functions, which take turns.
    tau_range, beta_range : (float, float) or None
        τ and β are log-uniform over these ranges. None leaves one missing, for you to fill in.
    rng : Generator
        The source of the draws.

    Returns
    -------
    DataFrame
        A row per agent, with model, horizon, function_type, tau and beta.
    """
    whole_number(per_cell, "The number of agents of each kind", 2)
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
    """Plays and refits whole tables of agents, in a task without repeats.

    Parameters
    ----------
    options : DataFrame
        A row per option and a column per feature.
    functions : DataFrame
        The outcomes, with a column per function type. Its rows are matched to the options by
        their labels, or by an index of their features.
    outcome_range : (float, float)
        The lowest and highest outcome that agents expect.
    workers : int
        How many processes share the agents, or -1 for one per core.
    scheduler : str, optional
        The address of a Dask scheduler to use instead. Neither setting changes a result.

    Examples
    --------
    >>> options = pd.DataFrame({"x": range(8)})
    >>> simulator = Simulator(options, pd.DataFrame({"line": 10 * options.x}), (0, 70), workers=1)
    >>> agents = draw_agents(2, [5], ["line"], (0.01, 0.1), (1, 5), np.random.default_rng(1))
    >>> confusion_matrix(simulator.recover(agents, seed=1)).shape
    (7, 7)
    """

    options: pd.DataFrame = field(repr=False)
    functions: pd.DataFrame = field(repr=False)
    outcome_range: Pair
    workers: int = -1
    scheduler: str | None = None

    def play(self, agents: pd.DataFrame, seed: int) -> pd.DataFrame:
        """Let each agent make its choices.

        Parameters
        ----------
        agents : DataFrame
            A row per agent, with model, horizon, function_type, tau and beta.
        seed : int
            Each agent gets a random stream of its own from this.

        Returns
        -------
        DataFrame
            A table of choices, in which participant is the agent's position in `agents`.
        """
        return self._sweep(self._play, agents, seed, "Simulating agents")

    def recover(self, agents: pd.DataFrame, seed: int) -> pd.DataFrame:
        """Let each agent make its choices, and fit the paper's six models to them.

        Parameters
        ----------
        agents : DataFrame
            A row per agent, with model, horizon, function_type, tau and beta.
        seed : int
            Each agent gets a random stream of its own from this.

        Returns
        -------
        DataFrame
            The comparison's `fits`, beside each agent's true_model, true_tau and true_beta.
        """
        fits = self._sweep(self._recover, agents, seed, "Recovering agents")
        truth = agents.rename(columns={name: f"true_{name}" for name in ("model", "tau", "beta")})
        return fits.join(truth.reset_index(drop=True), on="participant")

    def _sweep(
        self, job: Callable[[Batch], pd.DataFrame], agents: pd.DataFrame, seed: int, label: str
    ) -> pd.DataFrame:
        agents = agents.reset_index(drop=True).assign(seed=seed)
        # Not as tables: joblib pickles their columns in a way that refuses a model with a lambda.
        batches = [agents[i : i + BATCH].to_dict("index") for i in range(0, len(agents), BATCH)]
        tables = sweep(job, batches, label, self.workers, self.scheduler)
        return pd.concat(tables, ignore_index=True)

    def _play(self, agents: Batch) -> pd.DataFrame:
        task, rows = Task(self.options, self.outcome_range), []
        ordered = by_option(task, self.functions, "functions")
        functions = {name: true_outcomes(task, own.to_numpy()) for name, own in ordered.items()}
        refuse_tiny(task, np.array(list(functions.values())))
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
    """Find P(best-fitting model | true model).

    Parameters
    ----------
    recovered : DataFrame
        The result of `Simulator.recover`.
    random : bool
        Whether random choice is a true model and a candidate, like the others.

    Returns
    -------
    DataFrame
        A row per true model and a column per candidate. Each row sums to 1.
    """
    column = "best" if random else "best_without_random"
    shares = recovered.pivot_table(column, "true_model", "model", aggfunc="mean")[list(MODELS)]
    if random:
        shares[RANDOM] = (1 - shares.sum(axis=1)).clip(lower=0).round(12)
    return shares.loc[[name for name in shares if name in shares.index]]


def inversion_matrix(recovered: pd.DataFrame, random: bool = True) -> pd.DataFrame:
    """Find P(true model | best-fitting model), if all models are equally common.

    Parameters
    ----------
    recovered : DataFrame
        The result of `Simulator.recover`.
    random : bool
        Whether random choice is a true model and a candidate, like the others.

    Returns
    -------
    DataFrame
        A row per true model and a column per candidate. Each column sums to 1, or is NaN if its
        model never fits best.
    """
    confusion = confusion_matrix(recovered, random)
    return confusion / confusion.sum()
