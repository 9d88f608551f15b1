"""Fitting every model to one person: a search over the learner, with a choice rule at each step."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from funclearn.search.beliefs import Beliefs, Learner
from funclearn.search.choice_rule import ChoiceRule, Fit, Stack, on_edge, stack_terms
from funclearn.search.choices import Person
from funclearn.search.grids import Point, lowest_point, worth_trying
from funclearn.search.models import Model
from funclearn.search.task import Array, Indices, Pair, Task

type Record = dict[str, Any]

FAR = 5.0  # a grid point whose nll is this far above the lowest so far needs no exact fit
HOPELESS = 1.03  # and one that is this many times the lowest besides has no dip near it


class Fold(NamedTuple):
    """Which of a person's choices are fitted, and which are scored."""

    held_out: Hashable
    training: Indices
    test: Indices


@dataclass(frozen=True)
class Fitter:
    """The models and the rules for fitting them, which are the same for everyone."""

    task: Task
    models: dict[str, Model]
    leave_rounds_out: bool
    tau_bounds: Pair
    beta_bounds: Pair

    def __call__(self, person: Person) -> list[Record]:
        """A record per model, or per model and held-out round."""

        # Strategies share a learner's beliefs on the grid, which are the costly part.
        @lru_cache(maxsize=128)
        def believe(learner: Learner, point: Point) -> list[Beliefs]:
            values = dict(zip(learner.free, point, strict=True))
            return round_beliefs(self.task, person, learner.fixed(values))

        # Folds search around the same points, so they share the latest terms.
        @lru_cache(maxsize=24)
        def stack_at(name: str, point: Point, on_grid: bool) -> Stack:
            model = self.models[name]
            beliefs = (believe if on_grid else believe.__wrapped__)(model.learner, point)
            return stack_terms(self.task, person, model, beliefs)

        folds, records = list(self._folds(person)), []
        for name, model in self.models.items():
            rule = ChoiceRule(person, self.tau_bounds, self.beta_bounds, model.lapse)
            grids = _survey(rule, folds, model.learner.axes(self.task), partial(stack_at, name))
            for grid, fold in zip(grids, folds, strict=True):
                record = self._finish(model, rule, fold, grid, partial(stack_at, name))
                records.append({"model": name, "round": fold.held_out} | record)
        return records

    def _folds(self, person: Person) -> Iterator[Fold]:
        choices = np.arange(len(person.chosen))
        if not self.leave_rounds_out:
            yield Fold(None, choices, choices)
            return
        for r in np.unique(person.round_of[person.random_nll > 0]):
            held_out = person.round_of == r
            yield Fold(person.rounds[r].label, choices[~held_out], choices[held_out])

    def _finish(
        self,
        model: Model,
        rule: ChoiceRule,
        fold: Fold,
        fits: dict[Point, Fit],
        stack_at: Callable[[Point, bool], Stack],
    ) -> Record:
        """Search on from a grid of fits, and score the best."""
        person, on_grid = rule.person, {point: fit.nll for point, fit in fits.items()}
        near = min(fits.values(), key=lambda fit: fit.nll)

        def nll_at(point: Point) -> float:
            fits[point] = rule.fit(stack_at(point, False), fold.training, near)
            return fits[point].nll

        axes = [np.unique(values) for values in zip(*on_grid, strict=True)]
        point = lowest_point(axes, list(on_grid.values()), nll_at) if axes else ()
        fit = fits[point]
        parameters, nll = rule.parameters(fit), fit.nll
        if self.leave_rounds_out:
            stack = stack_at(point, point in on_grid)
            used = rule.tempered(stack, fold.training, fit)
            nll = rule.score(stack, fold.test, used)
            if used is not fit:
                parameters = {
                    k: (x, parameters[k][1]) for k, (x, _) in rule.parameters(used).items()
                }
        for (name, bounds), value in zip(model.learner.free.items(), point, strict=True):
            parameters[name] = value, on_edge(value, *bounds)
        return {
            "nll": nll,
            "training_nll": fit.nll,
            "choices": len(fold.test),
            "random_nll": person.random_nll[fold.test].sum(),
            "parameters": parameters,
        }


def _survey(
    rule: ChoiceRule, folds: list[Fold], axes: list[Array], stack_at: Callable[[Point, bool], Stack]
) -> list[dict[Point, Fit]]:
    """For each fold, the best choice rule at each point of a grid over the learner's parameters."""
    fits: dict[Point, list[Fit]] = {}
    lowest, near = [np.inf] * len(folds), None

    def hopeless(point: Point) -> bool:
        pairs = zip(fits[point], lowest, strict=True)
        return all(fit.nll > HOPELESS * best + FAR for fit, best in pairs)

    for point in worth_trying(axes, hopeless):
        stack, fits[point] = stack_at(point, True), []
        for i, fold in enumerate(folds):
            fits[point].append(rule.fit(stack, fold.training, near, lowest[i] + FAR))
            lowest[i], near = min(lowest[i], fits[point][i].nll), fits[point][0]
    return [{point: fits[point][i] for point in sorted(fits)} for i in range(len(folds))]


def round_beliefs(task: Task, person: Person, learner: Learner) -> list[Beliefs]:
    """For each round, the beliefs just before each observation."""
    options = task.options
    return [learner.beliefs(task, r.seen[:-1], r.outcomes[:-1], options, 0) for r in person.rounds]
