"""What the paper's comparison of search models finds, at its own design, in any population."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.planning.model_power import FAVOURITE, critical_t, monster_task
from funclearn.planning.rates import binomial_error
from funclearn.search import Model
from funclearn.search.comparison import best_shares
from funclearn.study import design
from funclearn.study.searchers import in_proportion
from funclearn.study.simulation import GROUP_SIZES

# The active learners whose choices the paper models, by number of cards and function.
SEARCHERS = {
    (cards, function): people
    for (learning_type, cards), sizes in GROUP_SIZES.items()
    for function, people in zip(design.FUNCTIONS, sizes, strict=True)
    if learning_type == "active" and cards > 1
}
PEOPLE = sum(SEARCHERS.values())
STRATA = ["cards", "truth"]
POOLS, STUDIES = 200, 200  # resampled pools, and studies drawn from each


def play_paper(
    agents: pd.DataFrame,
    seed: int,
    models: Mapping[str, Model] | None = None,
    workers: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Each of the six models' R² (columns) by number of cards and true model (index).

    `agents` has model, tau and, for UCB, beta. A model is one of the six, or a name in `models`.
    Each model's agents share the horizons and functions as the paper's people do.
    """
    if len(agents) < PEOPLE:
        raise InputError(f"The paper's design takes at least {PEOPLE} agents, not {len(agents)}.")
    rng = np.random.default_rng(seed)
    agents = agents.reindex(columns=["model", "tau", "beta"]).sample(frac=1, random_state=rng)
    agents = agents.sort_values("model", kind="stable", ignore_index=True)
    cells = [cell for n in agents.groupby("model").size() for cell in in_proportion(SEARCHERS, n)]
    agents = agents.join(pd.DataFrame(cells, columns=["horizon", "function_type"]))
    players = agents.assign(model=[(models or {}).get(name, name) for name in agents["model"]])
    fits = monster_task(workers, scheduler).recover(players, seed)
    pool = fits.pivot_table("r2", "participant", "model", sort=False)
    return pool.set_axis(pd.MultiIndex.from_frame(agents[["horizon", "model"]], names=STRATA))


def expected_results(pool: pd.DataFrame) -> pd.Series:
    """Each model's mean R² ("r2"), and how many of the paper's 194 it would fit best ("best")."""
    best = pd.DataFrame(best_shares(pool.to_numpy()), columns=pool.columns)
    return pd.concat({"r2": pool.mean(), "best": PEOPLE * best.mean()}, names=["measure"])


def paper_rates(pool: pd.DataFrame, count: int, threshold: float, seed: int) -> pd.DataFrame:
    """How often a study of the paper's size shows each of its two results for GP-UCB.

    It "wins" if it beats all five rivals with strong evidence, and "counts" if it fits at least
    `count` people best. The error is the rate's SD over pools that are resampled within each true
    model and horizon, as they were simulated. So it includes the luck of the pool.
    """
    rng, cards = np.random.default_rng(seed), pool.index.get_level_values("cards").to_numpy()
    leads = pool[[FAVOURITE]].to_numpy() - pool.drop(columns=FAVOURITE).to_numpy()
    best = best_shares(pool.to_numpy())[:, pool.columns.get_loc(FAVOURITE)]
    limit, sizes = critical_t(PEOPLE, threshold), pd.Series(SEARCHERS).groupby(level=0).sum()
    if set(cards) != set(sizes.index):
        raise InputError(f"The pool must hold agents who chose each of {list(sizes.index)} cards.")

    def rates(rows: np.ndarray, studies: int) -> list[float]:
        drawn = np.concatenate(  # (person, study)
            [rng.choice(rows[cards[rows] == c], (people, studies)) for c, people in sizes.items()]
        )
        lead = leads[drawn]  # (person, study, rival)
        wins = lead.mean(axis=0) > limit * lead.std(axis=0, ddof=1) / np.sqrt(PEOPLE)
        return [wins.all(axis=1).mean(), (best[drawn].sum(axis=0) >= count).mean()]

    strata = pool.groupby(STRATA).indices.values()
    pools = (np.concatenate([rng.choice(rows, len(rows)) for rows in strata]) for _ in range(POOLS))
    again = np.array([rates(rows, STUDIES) for rows in pools])  # (pool, result)
    rate = np.array(rates(np.arange(len(pool)), 20 * STUDIES))
    # Each resampled rate also has the noise of its few studies, which is not the pool's.
    luck = again.var(axis=0, ddof=1) - (again * (1 - again)).mean(axis=0) / (STUDIES - 1)
    variance = luck.clip(0) + binomial_error(rate, 20 * STUDIES) ** 2
    error = np.maximum(np.sqrt(variance), binomial_error(rate, len(pool)))
    return pd.DataFrame({"rate": rate, "error": error}, pd.Index(["wins", "counts"], name="result"))
