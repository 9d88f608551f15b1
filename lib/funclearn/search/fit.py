"""Fitting every model to one person.

A model's parameters are of two kinds. Those of its choice rule have a fast solver, in
choice_rule.py. Those of its learner, if it has any, need a search, which calls that solver at
every step:

1. `_folds` says which choices are fitted, and which are scored.
2. `_survey` fits the choice rule at each point of a grid over the learner's parameters.
3. `lowest_points` searches around the grid's best points.
4. `_result` marks the values that a bound has set, and returns the row of results.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from itertools import compress, product
from math import isclose
from operator import contains
from typing import Any, NamedTuple

import numpy as np

from funclearn._fast import Array, Indices, Pair, Point, lowest_points, survey_grid
from funclearn.learners.beliefs import Beliefs, Learner
from funclearn.learners.task import Task
from funclearn.search.choice_rule import WEIGHT_LIMIT, ChoiceRule, Fit, Stack, on_edge, stack_terms
from funclearn.search.choices import Person
from funclearn.search.models import WEIGHT, Model

type Record = dict[str, Any]
type StackAt = Callable[[Point], Stack]  # the learner's free parameters -> the model's terms
# What folds have tried with one parameter held inside its bound, by its number and value.
type Inside = dict[tuple[int, float], list[Point]]

FLAG = "_on_bound"
FAR = 5.0  # a grid point whose nll is this far above the lowest so far needs no exact fit
MANY = 100  # with fewer choices the nll can have narrow, deep dips, so no grid point is skipped
SHARED_CELLS = 8_000_000  # choices times options, over all the terms that are kept


class Fold(NamedTuple):
    """Which of a person's choices are fitted, and which are scored."""

    held_out: Hashable  # the round's label, or None if every choice is fitted
    training: Indices
    test: Indices


class Profile:
    """A fold's profile likelihood: its best choice rule at any values of a learner's parameters."""

    def __init__(self, rule: ChoiceRule, fold: Fold, stack_at: StackAt, grid: dict[Point, Fit]):
        self.rule, self.fold, self.stack_at, self._fits = rule, fold, stack_at, grid
        self.on_grid = {point: fit.nll for point, fit in grid.items()}
        self._near = min(grid.values(), key=lambda fit: fit.nll)

    def fit(self, point: Point) -> Fit:
        if point not in self._fits:
            self._fits[point] = self.rule.fit(self.stack_at(point), self.fold.training, self._near)
        return self._fits[point]

    def nll(self, point: Point) -> float:
        return self.fit(point).nll


def fit_person(
    task: Task,
    models: dict[str, Model],
    leave_rounds_out: bool,
    tau_bounds: Pair | None,
    beta_bounds: Pair | None,
    person: Person,
) -> list[Record]:
    """A row of results per model, or per model and held-out round."""

    # Strategies share a learner's beliefs on the grid, which are the costly part.
    @lru_cache(maxsize=128)
    def believe(learner: Learner, point: Point) -> list[Beliefs]:
        values = dict(zip(learner.free, point, strict=True))
        return round_beliefs(task, person, learner.fixed(values))

    # Folds build their searches on each other's points, so they share the latest terms.
    @lru_cache(maxsize=min(max(SHARED_CELLS // person.available.size, 8), 256))
    def stack_at(name: str, point: Point) -> Stack:
        on_grid = all(map(contains, grids[name], point))
        beliefs = (believe if on_grid else believe.__wrapped__)(models[name].learner, point)
        return stack_terms(task, person, models[name], beliefs)

    grids = {name: model.learner.axes(task) for name, model in models.items()}
    folds, records = _folds(person, leave_rounds_out), []
    for name, model in models.items():
        rule = ChoiceRule(person, tau_bounds, beta_bounds, model.lapse)
        axes, stacks, free = grids[name], partial(stack_at, name), list(model.learner.free)
        profiles = _survey(rule, folds, axes, stacks)
        functions = [(profile.on_grid, profile.nll) for profile in profiles]
        points = lowest_points(axes, *functions) if free else [()] * len(folds)
        inside: Inside = {}
        for profile, point in zip(profiles, points, strict=True):
            record = _result(profile, free, axes, point, inside)
            records.append({"model": name, "round": profile.fold.held_out} | record)
    return records


def _folds(person: Person, leave_rounds_out: bool) -> list[Fold]:
    choices, round_of = np.arange(len(person.chosen)), person.round_of
    if not leave_rounds_out:
        return [Fold(None, choices, choices)]
    return [
        Fold(person.rounds[r].label, choices[round_of != r], choices[round_of == r])
        for r in np.unique(round_of[person.random_nll > 0])
    ]


def _survey(
    rule: ChoiceRule, folds: list[Fold], axes: list[Array], stack_at: StackAt
) -> list[Profile]:
    """For each fold, the best choice rule at each point of a grid over the learner's parameters."""
    fits: dict[Point, list[Fit]] = {}
    lowest, near = [np.inf] * len(folds), None

    def nlls(point: Point) -> Array:
        nonlocal near
        stack, fits[point] = stack_at(point), []
        for i, fold in enumerate(folds):
            fits[point].append(rule.fit(stack, fold.training, near, lowest[i] + FAR))
            lowest[i], near = min(lowest[i], fits[point][i].nll), fits[point][0]
        return np.array([fit.nll for fit in fits[point]])

    survey_grid(axes, nlls, FAR if len(folds[0].training) >= MANY else np.inf)
    grids = [{point: fits[point][i] for point in sorted(fits)} for i in range(len(folds))]
    return [Profile(rule, fold, stack_at, grid) for fold, grid in zip(folds, grids, strict=True)]


def _result(
    profile: Profile, free: list[str], axes: list[Array], point: Point, inside: Inside
) -> Record:
    """Score the fit at this `point`, which holds the values of the learner's `free` parameters."""
    rule, fold = profile.rule, profile.fold

    def values_at(point: Point, fit: Fit) -> dict[str, float]:
        return rule.parameters(fit)[0] | dict(zip(free, point, strict=True))

    fit, stack = profile.fit(point), profile.stack_at(point)
    values, marked = rule.parameters(fit)
    values |= zip(free, point, strict=True)

    # Mark each value that a bound has set, whether its own bound or another parameter's.
    loose, limit = rule.unlimited(stack, fold.training, fit, marked)
    marked = rule.set_by_bounds(fit, marked | set(compress(fit.names, loose)), free)
    for i, name in enumerate(free):
        if on_edge(point[i], axes[i][0], axes[i][-1]):
            marked.add(name)
            if set(values) - marked - {"lapse"}:
                other = profile.fit(inner := _inwards(profile, axes, i, point, inside))
                marked |= _followers(name, values, values_at(inner, other), fit, other)

    nll = fit.nll
    if fold.held_out is not None:
        used = rule.tempered(stack, fold.training, fit, loose, limit)
        nll, values = rule.score(stack, fold.test, used), values_at(point, used)
    return {
        "nll": nll,
        "training_nll": fit.nll,
        "choices": len(fold.test),
        "random_nll": rule.person.random_nll[fold.test].sum(),
        **values,
        **{name + FLAG: name in marked for name in values},
    }


def _inwards(profile: Profile, axes: list[Array], i: int, point: Point, inside: Inside) -> Point:
    """The best point once the `i`th parameter is held a tenth of its axis inside its bound."""
    axis, others = axes[i], axes[:i] + axes[i + 1 :]
    step = max(len(axis) // 10, 1)
    held = float(axis[step if point[i] < axis.mean() else -1 - step])

    def whole(rest: Point) -> Point:
        return (*rest[:i], held, *rest[i:])

    def nll(rest: Point) -> float:
        return profile.nll(whole(rest))

    if not others:
        return (held,)
    surveyed = [rest for rest in product(*others) if whole(rest) in profile.on_grid]
    known = {rest: nll(rest) for rest in surveyed or product(*others)}
    return whole(lowest_points(others, (known, nll), shared=inside.setdefault((i, held), []))[0])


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


def round_beliefs(task: Task, person: Person, learner: Learner) -> list[Beliefs]:
    """For each round, the beliefs just before each observation, from the first choice on."""
    rounds, options = person.rounds, task.options
    return [learner.beliefs(task, r.seen[:-1], r.outcomes[:-1], options, r.first) for r in rounds]
