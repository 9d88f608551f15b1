"""Comparing search models on people's choices, and reading the result."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import isnan
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn._fast import Array, Indices, Mask, Pair
from funclearn.comparison import FittedModels, best_shares, winners
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import checked_bounds
from funclearn.learners.beliefs import HYPERPARAMETERS, Beliefs, Learner, LearnerFunction, Setting
from funclearn.learners.catalogue import LEARNERS
from funclearn.learners.task import Task
from funclearn.parallel import sweep
from funclearn.search.choice_rule import stack_terms
from funclearn.search.choices import Person, Round, read_choices
from funclearn.search.fit import FLAG, Record, fit_person, round_beliefs
from funclearn.search.models import (
    RANDOM,
    STRATEGIES,
    WEIGHT,
    Model,
    Strategy,
    combine,
    in_choice_rule,
)

USUAL = ["tau", "beta", "length_scale"]  # these have columns even if no model has them
SCORES = ["best", "best_without_random", "log_evidence", "choices", "random_nll"]
TAKEN = {"participant", "model", "round", "nll", "training_nll", "aic", "r2", *SCORES}
OTHER_TABLES = {"seen", "player", "option", "step", "parameter", "estimate", "low", "high"}
ARGUMENTS = {"task", "seen", "outcomes", "at", "n", "rng", "shown", "rows"}  # of predict and others
MEANS = ["tau_mean", "beta_mean"]  # the paper reports these, but fits on a bound dominate them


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
) -> "Comparison":
    """Fit search models to each person's choices, and score them.

        AIC = 2·nll + 2k        R² = 1 − AIC / AIC_random        (Eq. 26 and 27)

    By default the models are the paper's six: two learners, each with three strategies.

    Parameters
    ----------
    choices : DataFrame
        A row per observation, with participant, trial, each feature of the options, and outcome.
        It may also have round, since beliefs start afresh in each, and shown, which is true for
        an observation that was given and not chosen.
    options : DataFrame
        A row per option and a column per feature.
    outcome_range : (float, float)
        The lowest and highest outcome that people were told to expect.
    learners : dict, optional
        Learners by name. Each is paired with each strategy, as "learner-strategy". The default is
        `LEARNERS`, or none if you give `models` without `strategies`.
    strategies : dict, optional
        Functions of a `Trial`, by name. The default is `STRATEGIES`.
    baselines : dict, optional
        Strategies that use no learner, such as `nearness`, by name.
    models : dict, optional
        Whole models by name, each a `Model`.
    lapse : float or (float, float)
        The share of choices that are made at random, or bounds within which to fit it. It holds
        for every model that has none of its own.
    condition : str, optional
        A column of `choices`. Each person is then fitted separately at each of its levels.
    repeats : bool
        Whether an option can be chosen again within a round.
    score : {"aic", "leave-one-round-out"}
        With the second, each round is predicted by a fit to the person's other rounds, and
        R² = 1 − held-out nll / random nll.
    tau_bounds, beta_bounds : (float, float), optional
        The lowest and highest τ and β, which hold for every model just as you state them. The
        defaults are `TAU_BOUNDS` and `BETA_BOUNDS`, scaled to each strategy's units.
    workers : int
        How many processes share the people, or -1 for one per core. It never changes a result.
    quiet : bool
        Whether to fit in this process and without a progress bar, for use inside a sweep.

    Returns
    -------
    Comparison
        Start with its `summary()`. Its `fits` has a row for each person and model.

    Examples
    --------
    >>> from funclearn.search import nearness
    >>> options = pd.DataFrame({"x": range(8)})
    >>> walk = {"x": [2, 3, 4, 5, 6, 7], "outcome": [60, 40, 70, 30, 20, 10]}
    >>> choices = pd.DataFrame(walk).assign(participant="Ada", trial=range(6))
    >>> comparison = compare_search_models(choices, options, (0, 100), baselines={"near": nearness})
    >>> comparison.summary()["best"].idxmax()
    'near'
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
    held_out = score != "aic"
    for person in people if held_out else ():
        if len(set(person.round_of[person.random_nll > 0])) < 2:
            raise Unsupported(f"Participant {person} has only one round, so none can be left out")

    fit = partial(fit_person, task, named, held_out, taus, betas)
    records = map(fit, people) if quiet else sweep(fit, people, "Fitting people", workers)
    keys = ["participant", "model"] if condition is None else ["participant", condition, "model"]
    fits, parameters = _tabulate(people, list(records), condition)
    flags, folds = [name + FLAG for name in parameters], None
    if held_out:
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


@dataclass(frozen=True, eq=False)
class Comparison(FittedModels[Model]):
    """Every model fitted to every person, in each condition if there are conditions.

    Attributes
    ----------
    fits : DataFrame
        A row per person and model: nll, aic, r2, the parameters, a flag for each whose value a
        bound has set, log_evidence, choices and random_nll. `best` is 1 for the person's best
        model, shared in a tie, and 0 for all if random choice is better. `best_without_random` is
        the paper's count, in which a fitted model always wins. When rounds are left out, nll is
        the held-out total, parameters are medians over the folds, and aic is NaN.
    folds : DataFrame or None
        When rounds are left out, a row per person, model and held-out round.
    task : Task
        The options, the outcome range, and whether repeats are allowed.
    models : dict
        Each `Model`, by name.
    people : list
        Each person's `name`, `condition` and `rounds`, in order of first appearance.
    condition : str or None
        The column that holds the conditions.
    """

    fits: pd.DataFrame = field(repr=False)
    folds: pd.DataFrame | None = field(repr=False)
    task: Task = field(repr=False)
    models: dict[str, Model] = field(repr=False)
    people: list[Person] = field(repr=False)
    condition: str | None

    _title, _score = "Search models", "r2"

    def log_evidence(self) -> pd.DataFrame:
        """Lay out −AIC/2, or minus the held-out nll, by person and model.

        Returns
        -------
        DataFrame
            A row per person, and a column for each model and for random choice.
        """
        name = f"{RANDOM} (built in)" if RANDOM in self.models else RANDOM
        return self.wide("log_evidence").assign(**{name: -self.wide("random_nll").iloc[:, 0]})

    def summary(self) -> pd.DataFrame:
        """Summarise the fits, in each condition apart so that nobody counts twice.

        Returns
        -------
        DataFrame
            A row per model, and one for random choice. It has the mean r2, how many people the
            row fits best, and pxp, the protected exceedance probability. Each parameter has its
            median, and the share of its fits that a bound has set.
        """
        evidence = self.log_evidence()
        if self.condition is None:
            return self._summarise(self.fits, evidence)
        tables = {
            level: self._summarise(fits, evidence.xs(level, level=self.condition))
            for level, fits in self.fits.groupby(self.condition, sort=False)
        }
        return pd.concat(tables, names=[self.condition])

    def parameters(
        self, participant: Hashable, model: str, condition: Hashable = None
    ) -> dict[str, float]:
        """Look up one person's fitted parameters.

        Parameters
        ----------
        participant : hashable
            The person's label in the table of choices.
        model : str
            The name of a model in this comparison.
        condition : hashable, optional
            Which of the person's conditions, if the comparison has conditions.

        Returns
        -------
        dict
            Their values by name, as `simulate_agent` takes them.
        """
        (values,) = self._values(self.fits, [self._person(participant, condition)], model).values()
        return values

    def trial_by_trial(
        self, participant: Hashable, model: str, condition: Hashable = None
    ) -> pd.DataFrame:
        """Show what a fitted model believed and predicted before each of a person's choices.

        When rounds are left out, each is predicted by the parameters that were fitted without it.

        Parameters
        ----------
        participant : hashable
            The person's label in the table of choices.
        model : str
            The name of a model in this comparison.
        condition : hashable, optional
            Which of the person's conditions, if the comparison has conditions.

        Returns
        -------
        DataFrame
            A row per choice and option: round, trial, option, available, chosen, the mean and sd
            in outcome units, and the probability of being chosen.
        """
        rule, options, tables = self._model(model), np.arange(len(self.task.options)), []
        for _, r, values, beliefs in self._rounds([self._person(participant, condition)], model):
            terms = rule.terms(self.task, r.seen[:-1], r.outcomes[:-1], beliefs)
            scored = {name: term[r.is_choice] for name, term in terms.items()}
            mean, sd = self.task.unscale(beliefs.mean[r.is_choice], beliefs.sd[r.is_choice])
            columns = {
                "trial": r.trials[r.is_choice, None],
                "option": options,
                "available": r.available[r.is_choice],
                "chosen": r.options[r.is_choice, None] == options,
                "mean": mean,
                "sd": sd,
                "probability": rule.probabilities(scored, r.available[r.is_choice], values),
            }
            flat = {name: np.broadcast_to(x, mean.shape).ravel() for name, x in columns.items()}
            tables.append(pd.DataFrame({"round": [r.label] * mean.size} | flat))
        return pd.concat([table for table in tables if len(table)], ignore_index=True)

    def hyperparameters(self, model: str) -> pd.DataFrame:
        """Show what a model's learner had inferred just before each observation.

        Parameters
        ----------
        model : str
            The name of a model in this comparison.

        Returns
        -------
        DataFrame
            A row per observation: the person, round, seen (how many came before it), trial,
            length_scale, signal_sd and noise_sd.
        """
        records = []
        for person, r, _, beliefs in self._rounds(self.people, model):
            labels = *person.labels(self.condition).values(), r.label
            values = (getattr(beliefs, name) for name in HYPERPARAMETERS)
            for seen, row in enumerate(zip(r.trials, *values, strict=True)):
                records.append((*labels, seen, *row))
        columns = [*self._labels, "round", "seen", "trial", *HYPERPARAMETERS]
        return pd.DataFrame(records, columns=columns)

    def terms(self, model: str, **learner_values: float) -> "ChoiceTerms":
        """Compute a model's terms for every choice, to fit them in some other way.

        Parameters
        ----------
        model : str
            The name of a model in this comparison.
        **learner_values : float
            One value, for everyone, of each of the learner's free parameters.

        Returns
        -------
        ChoiceTerms
            The terms, with the options that were available and chosen.
        """
        rule = self._model(model)
        learner = rule.learner.fixed(learner_values)
        stacks = [
            stack_terms(self.task, person, rule, round_beliefs(self.task, person, learner))
            for person in self.people
        ]
        keys = list(dict.fromkeys(name for stack in stacks for name in stack.names))
        person = np.repeat(np.arange(len(stacks)), [len(p.chosen) for p in self.people])
        values = np.zeros((len(person), len(self.task.options), len(keys)))
        by_person = np.split(values, np.flatnonzero(np.diff(person)) + 1)
        for stack, own in zip(stacks, by_person, strict=True):
            for name, term in zip(stack.names, stack.values, strict=True):
                own[:, :, keys.index(name)] = term
        plain = {"tau": "utility", "beta": "bonus"}
        return ChoiceTerms(
            tuple(plain.get(key, key.removeprefix(WEIGHT)) for key in keys),
            values,
            np.concatenate([stack.available for stack in stacks]),
            np.concatenate([p.chosen for p in self.people]),
            person,
            self._labels.copy(),
            np.concatenate([p.random_nll for p in self.people]),
        )

    def _summarise(self, fits: pd.DataFrame, evidence: pd.DataFrame) -> pd.DataFrame:
        by_model = fits.groupby("model", sort=False)
        table = by_model["r2"].agg(r2="mean", r2_se="sem").reindex(evidence.columns)
        table["best_without_random"] = by_model["best_without_random"].sum()
        table.iloc[-1] = 0.0  # random choice
        table = table.join(winners(evidence))[["r2", "r2_se", "best", "best_without_random", "pxp"]]
        for name in self._parameters:
            if name in ("tau", "beta") or fits[name].notna().any():
                medians = table[f"{name}_median"] = by_model[name].median()
                table[name + FLAG] = by_model[name + FLAG].mean().where(medians.notna())
        table[MEANS] = by_model[["tau", "beta"]].mean()
        return table

    def _rounds(
        self, people: list[Person], model: str
    ) -> Iterator[tuple[Person, Round, dict[str, float], Beliefs]]:
        """Each of these people's rounds, with the parameters that scored it and its beliefs."""
        overall = self._values(self.fits, people, model)
        by_round = {} if self.folds is None else self._values(self.folds, people, model, "round")
        for person in people:
            who = tuple(person.labels(self.condition).values())
            for r in person.rounds:
                values = by_round.get((*who, r.label), overall[who])
                learner, known = (
                    self.models[model].learner_at(values),
                    (r.seen[:-1], r.outcomes[:-1]),
                )
                yield person, r, values, learner.beliefs(self.task, *known, self.task.options, 0)

    def _person(self, participant: Hashable, condition: Hashable) -> Person:
        if self.condition is not None and condition is None:
            raise InputError(f"Say which {self.condition} you mean, with condition=")
        for person in self.people:
            if (person.name, person.condition) == (participant, condition):
                return person
        where = "" if condition is None else f" with the condition {condition!r}"
        raise InputError(f"{participant!r} is not in this comparison{where}")

    def _values(
        self, table: pd.DataFrame, people: list[Person], model: str, *keys: str
    ) -> dict[tuple[Hashable, ...], dict[str, float]]:
        """These people's parameters in `fits` or `folds`, by their labels and any further keys."""
        self._model(model)
        wanted = table["participant"].isin([person.name for person in people])
        if self.condition is not None:
            wanted &= table[self.condition].isin([person.condition for person in people])
        rows = table[wanted & (table["model"] == model)]
        labels = zip(*(rows[name] for name in [*self._labels, *keys]), strict=True)
        values = rows[self._parameters].to_numpy(float).tolist()
        return {
            label: {name: x for name, x in zip(self._parameters, row, strict=True) if not isnan(x)}
            for label, row in zip(labels, values, strict=True)
        }

    @cached_property
    def _parameters(self) -> list[str]:
        return [name for name in self.fits if f"{name}{FLAG}" in self.fits]

    @cached_property
    def _labels(self) -> pd.DataFrame:
        return pd.DataFrame([person.labels(self.condition) for person in self.people])

    def _shown(self) -> pd.DataFrame:
        return self.summary().drop(columns=MEANS).round(3)


@dataclass(frozen=True, eq=False)
class ChoiceTerms:
    """Everyone's choices as one model sees them. Without lapses, P ∝ exp(values @ weights).

    Attributes
    ----------
    names : tuple of str
        Of the terms. A plain strategy's are "utility" and "bonus", with the weights 1/τ and β/τ.
    values : ndarray
        By choice, option and term.
    available : ndarray of bool
        By choice and option. An option that the strategy rules out with −inf is not available.
    chosen : ndarray of int
        The option that each choice took.
    person : ndarray of int
        Each choice's row in `people`.
    people : DataFrame
        The participant, and the condition if there is one.
    random_nll : ndarray
        −ln P of each choice, for a guess among all the options that the task offered.
    """

    names: tuple[str, ...]
    values: Array = field(repr=False)  # by choice, option and term
    available: Mask = field(repr=False)  # by choice and option
    chosen: Indices = field(repr=False)
    person: Indices = field(repr=False)  # each choice's row in `people`
    people: pd.DataFrame = field(repr=False)  # participant, and the condition if there is one
    random_nll: Array = field(repr=False)  # by choice, among all the options that the task offered


def _check_names(models: Mapping[str, Model], condition: str | None) -> None:
    """Free parameters and the condition become columns, so their names must be unused."""
    free = {name for model in models.values() for name in model.learner.free}
    clashes = [name for name in free if name in TAKEN | ARGUMENTS or in_choice_rule(name)]
    taken = {*TAKEN, *HYPERPARAMETERS, *free, *OTHER_TABLES}
    if condition is not None and (condition in taken or in_choice_rule(condition)):
        clashes.append(condition)
    if clashes:
        raise InputError(f"The name {clashes[0]} is used by the results: choose another")


def _tabulate(
    people: list[Person], records: list[list[Record]], condition: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """A row per record, with a value and a flag for each parameter; and the parameters' names."""
    pairs = zip(people, records, strict=True)
    fits = pd.DataFrame(person.labels(condition) | row for person, own in pairs for row in own)
    parameters = list(dict.fromkeys([*USUAL, *(name for name in fits if name + FLAG in fits)]))
    for name in parameters:
        values, flags = (fits.get(k, pd.Series(np.nan, fits.index)) for k in (name, name + FLAG))
        if name.startswith(WEIGHT):
            # A term that never came up for someone, such as a loss, is like one that never varied.
            unseen = values.isna() & fits["model"].isin(fits["model"][values.notna()].unique())
            values, flags = values.mask(unseen, 0.0), flags.mask(unseen, True)
        fits[name], fits[name + FLAG] = values, flags.eq(True)
    return fits, parameters
