"""Fitting search models to everyone, and scoring them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.errors import InputError, Unsupported
from funclearn.parallel import sweep
from funclearn.search.beliefs import HYPERPARAMETERS, Learner, Setting
from funclearn.search.choices import Person, read_choices
from funclearn.search.comparison import FLAG, Comparison, best_shares
from funclearn.search.fitting import Fitter, Record
from funclearn.search.learners import LEARNERS, LearnerFunction
from funclearn.search.models import WEIGHT, Model, combine, in_choice_rule
from funclearn.search.strategies import STRATEGIES, Strategy
from funclearn.search.task import Pair, checked_bounds

USUAL = ["tau", "beta", "length_scale"]  # these have columns even if no model has them
SCORES = ["best", "best_without_random", "log_evidence", "choices", "random_nll"]
TAKEN = {"participant", "model", "round", "nll", "training_nll", "aic", "r2", *SCORES}
OTHER_TABLES = {"seen", "player", "option", "step", "parameter", "estimate", "low", "high"}
ARGUMENTS = {"task", "seen", "outcomes", "at", "n", "rng", "shown", "rows"}  # of predict and others


def compare_search_models(
    choices: pd.DataFrame,
    options: pd.DataFrame,
    outcome_range: ArrayLike,
    *,
    learners: Mapping[str, Learner | LearnerFunction] | None = None,
    strategies: Mapping[str, Strategy] | None = None,
    baselines: Mapping[str, Strategy] | None = None,
    models: Mapping[str, Model] | None = None,
    lapse: Setting = 0.0,
    condition: str | None = None,
    repeats: bool = False,
    score: Literal["aic", "leave-one-round-out"] = "aic",
    tau_bounds: Pair | None = None,
    beta_bounds: Pair | None = None,
    workers: int = 1,
    quiet: bool = False,
) -> Comparison:
    """Fit every learner with every strategy, each of `models` and each baseline to each person.

        AIC = 2·nll + 2k        R² = 1 − AIC / AIC_random        (Eq. 26 and 27)

    Learners and strategies default to the paper's, unless `models` is given without either.
    `options` has a row per option and a column per feature. `choices` has participant, trial,
    those features and outcome; optionally round, and shown (true for an observation that was
    given, not chosen). Beliefs start afresh in each round. Parameters belong to the person, or to
    the person at each level of the column named by `condition`.
    When rounds are left out, R² = 1 − held-out nll / random nll.
    By default τ and β lie within TAU_BOUNDS and BETA_BOUNDS, scaled to each strategy's units.
    Bounds that you state hold as they are.
    `quiet` fits in this process without a progress bar, for use inside a sweep.
    """
    if score not in ("aic", "leave-one-round-out"):
        raise InputError(f'score must be "aic" or "leave-one-round-out", not {score!r}')
    task, people = read_choices(choices, options, outcome_range, repeats, condition)
    if learners is None:
        learners = LEARNERS if models is None or strategies is not None else {}
    strategies = STRATEGIES if strategies is None else strategies
    named = combine(learners, strategies, baselines or {}, models or {}, lapse)
    _check_names(named, condition)
    stated = {"tau_bounds": tau_bounds, "beta_bounds": beta_bounds}
    taus, betas = (None if pair is None else checked_bounds(pair, k) for k, pair in stated.items())
    fitter = Fitter(task, named, score != "aic", taus, betas)
    for person in people if fitter.leave_rounds_out else ():
        if len(set(person.round_of[person.random_nll > 0])) < 2:
            raise Unsupported(f"Participant {person} has only one round, so none can be left out")

    records = map(fitter, people) if quiet else sweep(fitter, people, "Fitting people", workers)
    keys = ["participant", "model"] if condition is None else ["participant", condition, "model"]
    fits, parameters = _tabulate(people, list(records), condition)
    flags, folds = [name + FLAG for name in parameters], None
    if fitter.leave_rounds_out:
        columns = [*keys, "round", "nll", *parameters, "training_nll", "choices", "random_nll"]
        folds = fits[columns].assign(r2=1 - fits.nll / fits.random_nll).join(fits[flags])
        pooled = dict.fromkeys(["nll", "choices", "random_nll"], "sum")
        pooled |= dict.fromkeys(parameters, "median") | dict.fromkeys(flags, "mean")
        fits = fits.groupby(keys, sort=False, as_index=False).agg(pooled)
        fits[flags] = fits[flags] > 0.5
        fits = fits.assign(aic=np.nan, log_evidence=-fits.nll)
    else:
        aic = 2 * fits.nll + 2 * fits[parameters].notna().sum(axis=1)
        fits = fits.assign(aic=aic, log_evidence=-aic / 2)
    evidence = fits.log_evidence.to_numpy().reshape(len(people), -1)
    chance = -fits.random_nll.to_numpy()[:: len(named)]
    fits["best"] = best_shares(np.column_stack([evidence, chance]))[:, :-1].ravel()
    fits["best_without_random"] = best_shares(evidence).ravel()
    fits["r2"] = 1 + fits.log_evidence / fits.random_nll
    fits = fits[[*keys, "nll", "aic", "r2", *parameters, *SCORES, *flags]]
    return Comparison(fits, folds, task, named, people, condition)


def _check_names(models: Mapping[str, Model], condition: str | None) -> None:
    """Free parameters and the condition become columns, so their names must be unused."""
    free = {name for model in models.values() for name in model.learner.free}
    clashes = [name for name in free if name in TAKEN | ARGUMENTS or in_choice_rule(name)]
    if condition in {*TAKEN, *HYPERPARAMETERS, *free, *OTHER_TABLES} or in_choice_rule(
        condition or ""
    ):
        clashes.append(str(condition))
    if clashes:
        raise InputError(f"The name {clashes[0]} is used by the results: choose another")


def _tabulate(
    people: list[Person], records: list[list[Record]], condition: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """A row per record, with a value and a flag for each parameter; and the parameters' names."""
    fitted = (name for own in records for record in own for name in record["parameters"])
    parameters, rows = list(dict.fromkeys([*USUAL, *fitted])), []
    # A term that never came up for someone, such as a loss, is like one that never varied.
    unseen: dict[str, Record] = defaultdict(dict)
    for record in (record for own in records for record in own):
        unseen[record["model"]] |= {
            k: (0.0, True) for k in record["parameters"] if k.startswith(WEIGHT)
        }
    for person, own in zip(people, records, strict=True):
        for record in own:
            values = unseen[record["model"]] | record["parameters"]
            row = person.labels(condition) | record
            for name in parameters:
                row[name], row[name + FLAG] = values.get(name, (np.nan, False))
            rows.append(row)
    return pd.DataFrame(rows), parameters
