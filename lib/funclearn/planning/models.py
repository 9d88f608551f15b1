"""How many people and cards it takes to tell the search models apart."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import count

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.stats import nct

from funclearn.bayes import jzs_log_bf
from funclearn.comparison import best_shares
from funclearn.errors import InputError
from funclearn.inputs import finite_number, whole_number
from funclearn.parallel import sweep
from funclearn.planning.rates import binomial_error, checked_sizes
from funclearn.search import Model, Simulator, compare_search_models
from funclearn.study import design
from funclearn.study.searchers import Population, in_proportion
from funclearn.study.simulation import GROUP_SIZES

FAVOURITE = "GP-UCB"
ALL_RIVALS = "all five"
CARDS = pd.DataFrame(design.LEARNING_CARDS, columns=design.FEATURES)
POOLS, STUDIES = 40, 250  # resampled pools, and studies drawn from each
# The active learners whose choices the paper models, by number of cards and function.
SEARCHERS = {
    (cards, function): people
    for (learning_type, cards), sizes in GROUP_SIZES.items()
    for function, people in zip(design.FUNCTIONS, sizes, strict=True)
    if learning_type == "active" and cards > 1
}
PEOPLE = sum(SEARCHERS.values())
STRATA = ["cards", "truth"]
PAPER_POOLS, PAPER_STUDIES = 200, 200  # the same, for the paper's own design


@cache
def critical_t(people: int, threshold: float) -> float:
    """The paired t at which the JZS Bayes factor reaches `threshold`."""
    finite_number(threshold, "The threshold for strong evidence", above=1, below=1e9)
    return float(brentq(lambda t: jzs_log_bf(t, people) - np.log(threshold), 0, 1e12, maxiter=500))


def paired_power(d: float, people: int, threshold: float) -> float:
    """P(t ≥ critical t), where t is noncentral with n − 1 degrees of freedom and centre d·√n."""
    return float(nct.sf(critical_t(people, threshold), people - 1, d * np.sqrt(people)))


def people_needed(d: float, threshold: float, target: float) -> int:
    """The fewest people, from 4, for whom a paired test gives strong evidence often enough.

    Parameters
    ----------
    d : float
        The true effect size: the mean difference over its SD.
    threshold : float
        The Bayes factor that counts as strong evidence, such as 10.
    target : float
        The share of studies that should reach it.

    Returns
    -------
    int

    Examples
    --------
    >>> people_needed(d=0.46, threshold=10, target=0.8)
    74
    """
    finite_number(d, "d", above=0.05)
    finite_number(target, "The target rate", above=0, below=1)

    def is_enough(people: int) -> bool:
        return paired_power(d, people, threshold) >= target

    most = next(2**k for k in count(2) if is_enough(2**k))
    return bisect_left(range(most), True, lo=max(most // 2, 4), key=is_enough)


def _monster_task(workers: int, scheduler: str | None) -> Simulator:
    functions = pd.DataFrame({name: f(CARDS) for name, f in design.FUNCTIONS.items()})
    return Simulator(CARDS, functions, design.OUTCOME_RANGE, workers, scheduler)


def simulate_pool(
    mix: Mapping[str, int],
    agents: int,
    horizons: Sequence[int],
    tau: float,
    beta: float,
    spread: float,
    seed: int,
    workers: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Let agents play the monster task, and fit the six search models to their first choices.

    Parameters
    ----------
    mix : mapping
        How many agents follow each model, as whole proportions.
    agents : int
        How many to simulate, from 50. The two functions alternate.
    horizons : sequence of int
        The numbers of cards after which to fit them.
    tau, beta, spread : float
        The agents' medians and their spread, as for `searchers.Population`.
    seed : int
        Each job draws from its own stream, so the result does not depend on where it runs.
    workers : int
        The number of local processes. -1 uses every core.
    scheduler : str, optional
        The address of a Dask scheduler, to use instead.

    Returns
    -------
    DataFrame
        Each model's pseudo-R² (columns) by number of cards, agent and true model (index).
    """
    whole_number(agents, "The number of agents", least=50)
    horizons = checked_sizes(horizons, "Each number of cards", 2, len(design.LEARNING_CARDS))
    players = Population(tau, beta, spread, mix).draw(agents, np.random.default_rng(seed))
    players["function_type"] = np.resize(list(design.FUNCTIONS), agents)
    games = _monster_task(workers, scheduler).play(players.assign(horizon=horizons[-1]), seed)
    # No model looks ahead, so the start of a long game is a short game.
    starts = [games[games.trial <= horizon] for horizon in horizons]
    fits = sweep(_fit, starts, "Fitting agents", workers, scheduler)
    pool = pd.concat(fits, keys=horizons, names=["cards", "agent"])
    truths = players["model"][pool.index.get_level_values("agent")]
    return pool.set_index(pd.Index(truths, name="truth"), append=True)


def _fit(choices: pd.DataFrame) -> pd.DataFrame:
    return compare_search_models(choices, CARDS, design.OUTCOME_RANGE, quiet=True).wide()


def comparison_rates(
    pool: pd.DataFrame, sizes: Sequence[int], threshold: float, seed: int
) -> pd.DataFrame:
    """How often studies drawn from a pool give strong evidence for GP-UCB, or against it.

    GP-UCB "wins" against all five rivals if it beats each, and "loses" if any beats it.

    Parameters
    ----------
    pool : DataFrame
        The result of `simulate_pool`, or some of its rows.
    sizes : sequence of int
        The numbers of people to try.
    threshold : float
        The Bayes factor that counts as strong evidence, such as 10.
    seed : int

    Returns
    -------
    DataFrame
        A row per cards, people, rival and outcome, with its `rate`. The `error` is the rate's SD
        over resampled pools, so it includes the luck of the pool, which more studies would not
        reduce. It is never put below the binomial error of a sample as large as the pool.
    """
    sizes = checked_sizes(sizes, "Each number of searchers", least=4, most=2_000)
    rivals, rows = pool.columns.drop(FAVOURITE), []
    for cards, r2 in pool.groupby("cards"):
        leads = r2[[FAVOURITE]].to_numpy() - r2[rivals].to_numpy()  # (agent, rival)
        for people in sizes:
            rng = np.random.default_rng([seed, cards, people])
            rates = partial(_rates, people=people, limit=critical_t(people, threshold), rng=rng)
            rate = rates(leads, 8 * STUDIES)
            again = [rates(rng.choice(leads, len(leads)), STUDIES) for _ in range(POOLS)]
            error = np.maximum(np.std(again, axis=0, ddof=1), binomial_error(rate, len(leads)))
            for (i, j), value in np.ndenumerate(rate):
                rival, outcome = [*rivals, ALL_RIVALS][j], ("wins", "loses")[i]
                rows.append((cards, people, rival, outcome, value, error[i, j]))
    return pd.DataFrame(rows, columns=["cards", "people", "rival", "outcome", "rate", "error"])


def _rates(
    leads: np.ndarray, studies: int, people: int, limit: float, rng: np.random.Generator
) -> np.ndarray:
    """Shares of studies with t ≥ limit (first row) and t ≤ −limit, by rival and over all."""
    wins, loses = _paired_tests(leads, rng.integers(len(leads), size=(people, studies)), limit)
    return np.array([[*wins.T, wins.all(axis=1)], [*loses.T, loses.any(axis=1)]]).mean(axis=-1)


def _paired_tests(leads: np.ndarray, drawn: np.ndarray, limit: float) -> tuple[np.ndarray, ...]:
    """Whether t > limit, and t < −limit, by study and rival. `drawn` is by person and study."""
    lead, n = leads.take(drawn, axis=0), len(drawn)
    mean = lead.mean(axis=0)
    variance = (np.einsum("psr,psr->sr", lead, lead) - n * mean**2).clip(0) / (n - 1)
    return mean > limit * np.sqrt(variance / n), -mean > limit * np.sqrt(variance / n)


def play_paper(
    agents: pd.DataFrame,
    seed: int,
    models: Mapping[str, Model] | None = None,
    workers: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Give agents the paper's own design, and fit the six search models to them.

    Each model's agents share the horizons and functions as the paper's people do.

    Parameters
    ----------
    agents : DataFrame
        At least 194 rows of model, tau and, for UCB, beta.
    seed : int
        Each job draws from its own stream, so the result does not depend on where it runs.
    models : mapping of Model, optional
        Models of your own, under the names that `agents` uses.
    workers : int
        The number of local processes. -1 uses every core.
    scheduler : str, optional
        The address of a Dask scheduler, to use instead.

    Returns
    -------
    DataFrame
        Each of the six models' pseudo-R² (columns) by number of cards and true model (index).
    """
    if len(agents) < PEOPLE:
        raise InputError(f"The paper's design takes at least {PEOPLE} agents, not {len(agents)}.")
    rng = np.random.default_rng(seed)
    agents = agents.reindex(columns=["model", "tau", "beta"]).sample(frac=1, random_state=rng)
    agents = agents.sort_values("model", kind="stable", ignore_index=True)
    cells = [cell for n in agents.groupby("model").size() for cell in in_proportion(SEARCHERS, n)]
    agents = agents.join(pd.DataFrame(cells, columns=["horizon", "function_type"]))
    players = agents.assign(model=[(models or {}).get(name, name) for name in agents["model"]])
    fits = _monster_task(workers, scheduler).recover(players, seed)
    pool = fits.pivot_table("r2", "participant", "model", sort=False)
    return pool.set_axis(pd.MultiIndex.from_frame(agents[["horizon", "model"]], names=STRATA))


def expected_results(pool: pd.DataFrame) -> pd.Series:
    """What a study of the paper's size finds on average.

    Parameters
    ----------
    pool : DataFrame
        The result of `play_paper`.

    Returns
    -------
    Series
        Each model's mean pseudo-R² ("r2"), and how many of 194 people it fits best ("best").
    """
    best = pd.DataFrame(best_shares(pool.to_numpy()), columns=pool.columns)
    return pd.concat({"r2": pool.mean(), "best": PEOPLE * best.mean()}, names=["measure"])


def paper_rates(pool: pd.DataFrame, count: int, threshold: float, seed: int) -> pd.DataFrame:
    """How often a study of the paper's size shows each of its two results for GP-UCB.

    Parameters
    ----------
    pool : DataFrame
        The result of `play_paper`.
    count : int
        How many people GP-UCB must fit best. The paper has 89.
    threshold : float
        The Bayes factor that counts as strong evidence, such as 10.
    seed : int

    Returns
    -------
    DataFrame
        The `rate` at which GP-UCB beats all five rivals with strong evidence ("wins"), and fits at
        least `count` people best ("counts"). The `error` is the rate's SD over pools that are
        resampled within each true model and horizon, so it includes the luck of the pool.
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
        wins, _ = _paired_tests(leads, drawn, limit)
        return [wins.all(axis=1).mean(), (best[drawn].sum(axis=0) >= count).mean()]

    strata = pool.groupby(STRATA).indices.values()
    again = np.zeros((PAPER_POOLS, 2))  # (pool, result)
    for i in range(PAPER_POOLS):
        resampled = np.concatenate([rng.choice(rows, len(rows)) for rows in strata])
        again[i] = rates(resampled, PAPER_STUDIES)
    rate = np.array(rates(np.arange(len(pool)), 20 * PAPER_STUDIES))
    # Each resampled rate also has the noise of its few studies, which is not the pool's.
    luck = again.var(axis=0, ddof=1) - (again * (1 - again)).mean(axis=0) / (PAPER_STUDIES - 1)
    variance = luck.clip(0) + binomial_error(rate, 20 * PAPER_STUDIES) ** 2
    error = np.maximum(np.sqrt(variance), binomial_error(rate, len(pool)))
    return pd.DataFrame({"rate": rate, "error": error}, pd.Index(["wins", "counts"], name="result"))
