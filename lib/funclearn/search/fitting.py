"""Fitting every model to one person: a search over the learner, with a choice rule at each step."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import compress, product
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from funclearn.search.beliefs import Beliefs, Learner
from funclearn.search.choice_rule import WEIGHT_LIMIT, ChoiceRule, Fit, Stack, on_edge, stack_terms
from funclearn.search.choices import Person
from funclearn.search.grids import Point, lowest_point, worth_trying
from funclearn.search.models import WEIGHT, Model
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
    tau_bounds: Pair | None
    beta_bounds: Pair | None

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

        def values_at(point: Point, own: dict[str, tuple[float, bool]]) -> dict[str, float]:
            return {k: x for k, (x, _) in own.items()} | dict(zip(free, point, strict=True))

        axes = [np.unique(values) for values in zip(*on_grid, strict=True)]
        point = lowest_point(axes, list(on_grid.values()), nll_at) if axes else ()
        fit, stack, free = fits[point], stack_at(point, point in on_grid), model.learner.free
        own = rule.parameters(fit)
        values, nll, marked = values_at(point, own), fit.nll, {k for k in own if own[k][1]}
        loose, limit = rule.unlimited(stack, fold.training, fit, marked)
        marked = rule.set_by_bounds(fit, marked | set(compress(fit.names, loose)), free)
        for i, name in enumerate(free):
            if on_edge(point[i], axes[i][0], axes[i][-1]):
                marked.add(name)
                if set(values) - marked - {"lapse"}:
                    inner = _inwards(model.learner.axes(self.task), i, point, on_grid, nll_at)
                    moved = values_at(inner, rule.parameters(fits[inner]))
                    marked |= _followers(name, values, moved, fit, fits[inner])
        if self.leave_rounds_out:
            used = rule.tempered(stack, fold.training, fit, loose, limit)
            nll = rule.score(stack, fold.test, used)
            if used is not fit:
                values = values_at(point, rule.parameters(used))
        return {
            "nll": nll,
            "training_nll": fit.nll,
            "choices": len(fold.test),
            "random_nll": person.random_nll[fold.test].sum(),
            "parameters": {name: (x, name in marked) for name, x in values.items()},
        }


def _inwards(
    axes: list[Array], i: int, point: Point, grid: dict[Point, float], nll: Callable[[Point], float]
) -> Point:
    """The best point once the `i`th parameter is held a tenth of its axis inside its bound."""
    axis, others = axes[i], axes[:i] + axes[i + 1 :]
    step = max(len(axis) // 10, 1)
    held = float(axis[step if point[i] < axis.mean() else -1 - step])

    def whole(rest: Point) -> Point:
        return (*rest[:i], held, *rest[i:])

    if others:
        values = [grid[whole(rest)] for rest in product(*others)]
        point = lowest_point(others, values, lambda rest: nll(whole(rest)))
    nll(inner := whole(point if others else ()))
    return inner


def _followers(
    name: str, before: dict[str, float], after: dict[str, float], fit: Fit, other: Fit
) -> set[str]:
    """The parameters that made up for moving one off its bound, by moving half as far or more."""
    if other.nll > fit.nll + 0.5:
        return set()
    share = abs(after[name] - before[name]) / max(abs(after[name]), abs(before[name]))
    # A weight that hardly sways a choice may change by any share of itself.
    limits = zip(fit.names, fit.bounds[:, 1], strict=True)
    slack = {k: limit / WEIGHT_LIMIT / 10 for k, limit in limits if k.startswith(WEIGHT)}
    return {
        k
        for k in before.keys() & after.keys() - {"lapse"}
        if not isclose(before[k], after[k], rel_tol=share / 2, abs_tol=slack.get(k, 0))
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
