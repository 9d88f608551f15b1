"""Fitting every model to one person."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial import KDTree

from funclearn.errors import NotConverged
from funclearn.search.choices import Person
from funclearn.search.learners import Beliefs, GaussianProcess, Learner
from funclearn.search.logit import Indices, Pair, choice_nll, fit_choices
from funclearn.search.models import Model, beliefs_of
from funclearn.search.task import Array, Task

SCALE_SPACING = 0.125  # of the grid in ln λ, when λ is fitted to the choices
MARGIN = 1.0  # a dip in the grid's nll is refined if it comes this near the lowest


class Fit(NamedTuple):
    """One model's best parameters on some trials. Those that it does not have are NaN."""

    nll: float
    tau: float
    beta: float
    length_scale: float


@dataclass(frozen=True)
class Fitter:
    """The models and the rules for fitting them, which are the same for everyone."""

    task: Task
    models: dict[str, Model]
    leave_rounds_out: bool
    tau_bounds: Pair
    beta_bounds: Pair

    def __call__(self, person: Person) -> list[dict[str, Any]]:
        """A record per model, or per model and held-out round."""
        played = np.unique(person.round_of[person.random_nll > 0])
        folds = [
            (r, np.flatnonzero(person.round_of != r), np.flatnonzero(person.round_of == r))
            for r in played
        ]
        if not self.leave_rounds_out:
            folds = [(0, np.arange(len(person.chosen)), np.arange(len(person.chosen)))]

        # Strategies and folds share a learner's beliefs, which are the costly part.
        @lru_cache(maxsize=128)
        def believe(learner: Learner | None) -> list[Beliefs]:
            return round_beliefs(self.task, person, learner)

        records = []
        for name, model in self.models.items():

            @lru_cache(maxsize=1)
            def terms_at(length_scale: float, model: Model = model) -> Array:
                beliefs = believe(with_length_scale(model.learner, length_scale))
                return person_terms(self.task, person, model, beliefs)

            fits = self._fit_folds(person, model, terms_at, [train for _, train, _ in folds])
            for fit, (index, _, test) in zip(fits, folds, strict=True):
                weights = 1 / fit.tau, 0.0 if np.isnan(fit.beta) else fit.beta / fit.tau
                terms = terms_at(fit.length_scale)
                scored = choice_nll(*weights, terms, person.available, person.chosen, test)[0]
                records.append(
                    {"participant": person.name, "model": name, "round": person.rounds[index].label}
                    | fit._asdict()
                    | {"nll": scored, "training_nll": fit.nll, "choices": len(test)}
                    | {"random_nll": person.random_nll[test].sum()}
                )
        return records

    def _fit_folds(
        self, person: Person, model: Model, terms_at: Callable[[float], Array], folds: list[Indices]
    ) -> Iterator[Fit]:
        def fit(trials: Indices, length_scale: float, near: Fit | None) -> Fit:
            terms = terms_at(length_scale)
            start = (1.0, 1.0) if near is None else (near.tau, np.fmax(near.beta, 0.0))
            nll, tau, beta = fit_choices(
                terms, person.available, person.chosen, trials,
                self.tau_bounds, self.beta_bounds, start,
            )  # fmt: skip
            if np.isnan(nll):
                raise NotConverged(f"The fit of τ and β to {person.name} did not converge")
            return Fit(nll, tau, beta if len(terms) == 2 else np.nan, length_scale)

        scales = length_scale_grid(self.task, model.learner)
        profiles: list[list[Fit]] = [[] for _ in folds]
        for length_scale in scales:
            previous = profiles[0][-1] if profiles[0] else None
            for profile, trials in zip(profiles, folds, strict=True):
                previous = fit(trials, length_scale, previous)
                profile.append(previous)
        for profile, trials in zip(profiles, folds, strict=True):
            yield _refine(profile, partial(fit, trials))


def _refine(profile: list[Fit], fit: Callable[[float, Fit], Fit]) -> Fit:
    """The best fit over λ: the likelihood has several dips, so search around each good one."""
    tried = list(profile)

    def nll_at(log_scale: float, near: Fit) -> float:
        tried.append(fit(float(np.exp(log_scale)), near))
        return tried[-1].nll

    lowest = min(profile).nll
    for i, here in enumerate(profile):
        left, right = profile[max(i - 1, 0)], profile[min(i + 1, len(profile) - 1)]
        rise = max(left.nll, right.nll) - here.nll
        if here.nll <= min(left.nll, right.nll, lowest + MARGIN + rise) and rise > 1e-6:
            limits = np.log([left.length_scale, right.length_scale])
            minimize_scalar(nll_at, bounds=limits, args=(here,), options={"xatol": 5e-4})
    lowest = min(tried).nll
    return next(candidate for candidate in tried if candidate.nll <= lowest + 1e-8)


def length_scale_grid(task: Task, learner: Learner | None) -> list[float]:
    """The length-scales to try on the choices, or just NaN if the learner has none to fit."""
    if not isinstance(learner, GaussianProcess) or learner.fit_length_scale_to != "choices":
        return [np.nan]
    low, high = learner.log_bounds[:, 0]
    grid = np.exp(np.linspace(low, high, int(np.ceil((high - low) / SCALE_SPACING)) + 1))
    # Far below the smallest gap between options nothing generalises, and every λ fits alike.
    points = task.options / task.step
    useful = grid > KDTree(points).query(points, k=2)[0][:, 1].min() / 8
    useful[[0, -1]] = True
    return grid[useful].tolist()


def with_length_scale(learner: Learner | None, length_scale: float) -> Learner | None:
    """The learner with its length-scale fixed, unless that is NaN."""
    if np.isnan(length_scale) or not isinstance(learner, GaussianProcess):
        return learner
    return replace(learner, length_scale=length_scale, fit_length_scale_to="outcomes")


def round_beliefs(task: Task, person: Person, learner: Learner | None) -> list[Beliefs]:
    """For each round, the beliefs just before each observation."""
    return [beliefs_of(learner, task, r.seen[:-1], r.outcomes[:-1], 0) for r in person.rounds]


def person_terms(task: Task, person: Person, model: Model, beliefs: list[Beliefs]) -> Array:
    """The utility and any bonus, by term, choice and option."""
    parts = [
        model.terms(task, r.seen[:-1], r.outcomes[:-1], own)[:, r.is_choice]
        for r, own in zip(person.rounds, beliefs, strict=True)
    ]
    terms = np.zeros((max(map(len, parts)), *person.available.shape))
    start = 0
    for part in parts:
        terms[: len(part), start : start + part.shape[1]] = part
        start += part.shape[1]
    return terms
