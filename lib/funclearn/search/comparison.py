"""The result of comparing search models on people's choices."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.search.beliefs import HYPERPARAMETERS, Beliefs
from funclearn.search.choice_rule import stack_terms
from funclearn.search.choices import Person, Round
from funclearn.search.exceedance import protected_exceedance
from funclearn.search.fitting import round_beliefs
from funclearn.search.models import RANDOM, WEIGHT, Model
from funclearn.search.task import Array, Indices, Mask, Task

FLAG = "_on_bound"
MEANS = ["tau_mean", "beta_mean"]  # the paper reports these, but fits on a bound dominate them
TIE = 1e-6  # in log evidence


@dataclass(frozen=True, eq=False)
class ChoiceTerms:
    """Everyone's choices as one model sees them. Without lapses, P ∝ exp(values @ weights).

    The weights of terms named "utility" and "bonus" by a plain strategy are 1/τ and β/τ.
    An option that the strategy rules out with −inf is not `available`.
    """

    names: tuple[str, ...]
    values: Array = field(repr=False)  # by choice, option and term
    available: Mask = field(repr=False)  # by choice and option
    chosen: Indices = field(repr=False)
    person: Indices = field(repr=False)  # each choice's row in `people`
    people: pd.DataFrame = field(repr=False)  # participant, and the condition if there is one
    random_nll: Array = field(repr=False)  # by choice, among all the options that the task offered


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every model fitted to every person, in each condition if there are conditions.

    `fits` has a row per person and model: nll, aic, r2, the parameters, a flag for each whose
    value a bound has set, log_evidence, choices and random_nll. `best` is 1 for the person's best
    model, shared in a tie, and 0 for all if random choice is better. `best_without_random` is the
    paper's count, in which a fitted model always wins.

    When rounds are left out, `folds` has a row per person, model and held-out round. In `fits` the
    nll is then the held-out total, parameters are medians over folds, and aic is NaN.
    """

    fits: pd.DataFrame = field(repr=False)
    folds: pd.DataFrame | None = field(repr=False)
    task: Task = field(repr=False)
    models: dict[str, Model] = field(repr=False)
    people: list[Person] = field(repr=False)
    condition: str | None

    def wide(self, column: str = "r2") -> pd.DataFrame:
        """One column of `fits`, with a row per person and a column per model."""
        values = self.fits[column].to_numpy()[self._rows()]
        index = self._labels.set_index(list(self._labels)).index
        return pd.DataFrame(values, index, pd.Index(list(self.models), name="model"))

    def log_evidence(self) -> pd.DataFrame:
        """A row per person, and a column for each model and for random choice."""
        name = f"{RANDOM} (built in)" if RANDOM in self.models else RANDOM
        return self.wide("log_evidence").assign(**{name: -self.wide("random_nll").iloc[:, 0]})

    def summary(self) -> pd.DataFrame:
        """A row per model, and one for random choice; pxp is the protected exceedance probability.

        Each parameter has its median, and the share of its fits that a bound has set.
        Each condition is summarised apart, so that nobody counts twice.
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
        """One person's fitted parameters, as `simulate_agent` takes them."""
        return self._values(self._fit(participant, model, condition))

    def trial_by_trial(
        self, participant: Hashable, model: str, condition: Hashable = None
    ) -> pd.DataFrame:
        """A row per choice and option: the mean and SD in outcome units, and P(choice).

        When rounds are left out, each is predicted by the parameters that were fitted without it.
        """
        fit, tables = self._fit(participant, model, condition), []
        rule, options = self.models[model], np.arange(len(self.task.options))
        for r, values, beliefs in self._rounds(fit):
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
        """A row per observation: what the model's learner had inferred just before it."""
        records = []
        for person in self.people:
            labels = person.labels(self.condition).values()
            for r, _, beliefs in self._rounds(self._fit(person.name, model, person.condition)):
                values = (getattr(beliefs, name) for name in HYPERPARAMETERS)
                for seen, row in enumerate(zip(r.trials, *values, strict=True)):
                    records.append((*labels, r.label, seen, *row))
        columns = [*self._labels, "round", "seen", "trial", *HYPERPARAMETERS]
        return pd.DataFrame(records, columns=columns)

    def terms(self, model: str, **learner_values: float) -> ChoiceTerms:
        """A model's terms for every choice, given values for its learner's free parameters."""
        rule = self._model(model)
        learner = rule.learner.fixed(learner_values)
        stacks = [
            stack_terms(self.task, person, rule, round_beliefs(self.task, person, learner))
            for person in self.people
        ]
        keys = list(dict.fromkeys(name for stack in stacks for name in stack.names))
        person = np.repeat(np.arange(len(stacks)), [len(p.chosen) for p in self.people])
        values = np.zeros((len(person), len(self.task.options), len(keys)))
        for row, stack in enumerate(stacks):
            for name, term in zip(stack.names, stack.values, strict=True):
                values[person == row, :, keys.index(name)] = term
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
        table.insert(2, "best", best_shares(evidence.to_numpy()).sum(axis=0))
        table["pxp"] = protected_exceedance(evidence).protected
        for name in self._parameters:
            if name in ("tau", "beta") or fits[name].notna().any():
                medians = table[f"{name}_median"] = by_model[name].median()
                table[name + FLAG] = by_model[name + FLAG].mean().where(medians.notna())
        table[MEANS] = by_model[["tau", "beta"]].mean()
        return table

    def _rounds(self, fit: pd.Series) -> Iterator[tuple[Round, dict[str, float], Beliefs]]:
        """For a row of `fits`: each round, the parameters that scored it, and its beliefs."""
        condition = None if self.condition is None else fit[self.condition]
        person = self.people[self._positions[fit["participant"], condition]]
        model, overall, by_round = self.models[fit["model"]], self._values(fit), {}
        if self.folds is not None:
            keys = [*self._labels, "model"]
            folds = self.folds[(self.folds[keys] == fit[keys]).all(axis=1)]
            by_round = {fold["round"]: self._values(fold) for _, fold in folds.iterrows()}
        for r in person.rounds:
            values = by_round.get(r.label, overall)
            known = r.seen[:-1], r.outcomes[:-1], self.task.options
            yield r, values, model.learner_at(values).beliefs(self.task, *known, 0)

    def _fit(self, participant: Hashable, model: str, condition: Hashable) -> pd.Series:
        self._model(model)
        if self.condition is not None and condition is None:
            raise InputError(f"Say which {self.condition} you mean, with condition=")
        if (participant, condition) not in self._positions:
            where = "" if condition is None else f" with the condition {condition!r}"
            raise InputError(f"{participant!r} is not in this comparison{where}")
        own = (self.fits["participant"] == participant) & (self.fits["model"] == model)
        if self.condition is not None:
            own &= self.fits[self.condition] == condition
        return self.fits[own].iloc[0]

    def _rows(self) -> Indices:
        """The row of `fits` for each person and model, however that table has been sorted."""
        keys = self._labels.merge(pd.Series(list(self.models), name="model"), how="cross")
        rows = keys.merge(self.fits[list(keys)].assign(_row=range(len(self.fits))), how="left")
        if len(rows) != len(keys) or rows["_row"].isna().any():
            raise InputError("fits must keep one row for each person and model")
        return rows["_row"].to_numpy().reshape(-1, len(self.models))

    def _model(self, name: str) -> Model:
        if name not in self.models:
            raise InputError(f"{name!r} is not in this comparison")
        return self.models[name]

    def _values(self, fit: pd.Series) -> dict[str, float]:
        return {name: float(fit[name]) for name in self._parameters if pd.notna(fit[name])}

    @cached_property
    def _parameters(self) -> list[str]:
        return [name for name in self.fits if f"{name}{FLAG}" in self.fits]

    @cached_property
    def _labels(self) -> pd.DataFrame:
        return pd.DataFrame([person.labels(self.condition) for person in self.people])

    @cached_property
    def _positions(self) -> dict[tuple[Hashable, Hashable], int]:
        return {(person.name, person.condition): i for i, person in enumerate(self.people)}

    def __repr__(self) -> str:
        count = len({person.name for person in self.people})
        return f"Search models fitted to {count} people\n{self._shown()}"

    def _repr_html_(self) -> str:
        return self._shown().to_html(na_rep="")

    def _shown(self) -> pd.DataFrame:
        return self.summary().drop(columns=MEANS).round(3)


def best_shares(log_evidence: Array) -> Array:
    """1 for the best model in each row, shared in a tie, and 0 for the others."""
    best = log_evidence >= log_evidence.max(axis=1, keepdims=True) - TIE
    return best / best.sum(axis=1, keepdims=True)
