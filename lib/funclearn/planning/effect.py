"""How many people it takes to find a difference between active and passive learning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from funclearn.bayes import Prior, Statistics, exact_log_evidence, summarise_people
from funclearn.errors import InputError
from funclearn.inputs import finite_number, whole_number
from funclearn.parallel import sweep
from funclearn.planning.rates import binomial_error, checked_sizes

TRUTHS = ["effect", "no effect"]


@dataclass(frozen=True)
class Scenario:
    """The truth about a planned study of active against passive learning.

        error = effect·passive + Normal(0, person_sd) per person + Normal(0, trial_sd) per trial

    Parameters
    ----------
    effect : float
        Passive minus active error, in any unit.
    person_sd : float
        The SD between people, in the same unit.
    trial_sd : float
        The SD between one person's trials.
    trials : int
        How many estimates each person gives.
    """

    effect: float
    person_sd: float
    trial_sd: float
    trials: int

    def __post_init__(self) -> None:
        finite_number(self.effect, "The effect")
        if self.effect == 0:
            raise InputError("The effect must not be 0; studies without one are simulated anyway.")
        finite_number(self.trial_sd, "The SD between trials", above=0)
        if self.person_sd != 0:
            finite_number(self.person_sd, "The SD between people, unless 0,", above=0)
        whole_number(self.trials, "The number of trials", least=2)

    @property
    def mean_sd(self) -> float:
        """The SD of one person's mean: √(person_sd² + trial_sd²/trials)."""
        return float(np.sqrt(self.person_sd**2 + self.trial_sd**2 / self.trials))

    def draw(self, people: int, rng: np.random.Generator, null: bool = False) -> Statistics:
        """Draw one study with two equal groups.

        Parameters
        ----------
        people : int
            Active and passive together.
        rng : numpy.random.Generator
        null : bool
            If True, the study has no effect.

        Returns
        -------
        Statistics
            Its sufficient statistics, as `bayes.exact_log_bf` takes them.
        """
        passive = np.arange(people) % 2
        means = rng.normal((0 if null else self.effect) * passive, self.mean_sd)
        within = self.trial_sd**2 * rng.chisquare(people * (self.trials - 1))
        return summarise_people({"passive": passive}, means, self.trials, within)


def simulate_evidence(
    scenario: Scenario,
    sizes: Sequence[int],
    priors: Mapping[str, Prior],
    studies: int,
    seed: int,
    workers: int = -1,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Exact log Bayes factors of simulated studies, with the effect and without it.

    Parameters
    ----------
    scenario : Scenario
    sizes : sequence of int
        The numbers of people to try.
    priors : mapping of Prior
        By name. The effect's term is `passive`. Every prior sees the same studies.
    studies : int
        How many to simulate for each size and truth.
    seed : int
        Each job draws from its own stream, so the result does not depend on where it runs.
    workers : int
        The number of local processes. -1 uses every core.
    scheduler : str, optional
        The address of a Dask scheduler, to use instead.

    Returns
    -------
    DataFrame
        The `log_bf` of each truth, number of people, study and prior.

    Examples
    --------
    >>> scenario = Scenario(effect=2, person_sd=0.2, trial_sd=1, trials=8)
    >>> evidence = simulate_evidence(scenario, [40], {"default": Prior()}, 3, seed=1, workers=1)
    >>> evidence_rates(evidence, 10).query("truth == 'effect'")["rate"].tolist()
    [1.0, 0.0, 0.0]
    """
    whole_number(studies, "The number of studies", least=1)
    cells = product(TRUTHS, checked_sizes(sizes, "Each number of people", least=4))
    job = partial(_studies, scenario, priors, studies, seed)
    return pd.concat(sweep(job, cells, "Simulating studies", workers, scheduler), ignore_index=True)


def _studies(
    scenario: Scenario, priors: Mapping[str, Prior], studies: int, seed: int, cell: tuple[str, int]
) -> pd.DataFrame:
    truth, people = cell
    rng, rows = np.random.default_rng([seed, TRUTHS.index(truth), people]), []
    # Priors that differ only in the effect share their model without it.
    nulls = {n: replace(p, coefficient_sd=None, coefficient_mean=None) for n, p in priors.items()}
    for study in range(studies):
        data = scenario.draw(people, rng, null=truth == "no effect")
        without = {p: exact_log_evidence(data, p, "passive") for p in set(nulls.values())}
        for name, prior in priors.items():
            log_bf = exact_log_evidence(data, prior) - without[nulls[name]]
            rows.append((truth, people, study, name, log_bf))
    return pd.DataFrame(rows, columns=["truth", "people", "study", "prior", "log_bf"])


def evidence_rates(evidence: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """How often the evidence is strong, weak or misleading.

    It is strong if it favours the truth by `threshold`, misleading if it favours the other
    hypothesis by as much, and weak in between.

    Parameters
    ----------
    evidence : DataFrame
        The result of `simulate_evidence`.
    threshold : float
        The Bayes factor that counts as strong evidence, such as 10.

    Returns
    -------
    DataFrame
        A row per truth, prior, people and outcome, with its `rate` and Monte Carlo `error`.
    """
    finite_number(threshold, "The threshold for strong evidence", above=1)
    for_truth = evidence.log_bf.where(evidence.truth == "effect", -evidence.log_bf)
    strong, misleading = for_truth >= np.log(threshold), for_truth <= -np.log(threshold)
    kinds = {"strong": strong, "weak": ~strong & ~misleading, "misleading": misleading}
    outcomes = pd.DataFrame(kinds).rename_axis(columns="outcome")
    cells = outcomes.groupby([evidence.truth, evidence.prior, evidence.people], sort=False)
    rates = pd.DataFrame({"rate": cells.mean().stack(), "studies": cells.count().stack()})
    return rates.assign(error=binomial_error(rates.rate, rates.studies)).reset_index()
