"""Fitting τ and β, or the weights of named terms, and a lapse rate, to given beliefs.

This is the inner step of a fit. `stack_terms` turns a learner's beliefs into a `Stack` of terms,
and `ChoiceRule.fit` finds the weights on them that make the person's choices most likely.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from funclearn._fast import Array, Indices, Mask, Pair, Problem, choice_nll, fit_weights
from funclearn.errors import InputError, NotConverged
from funclearn.learners.beliefs import Beliefs
from funclearn.learners.task import Task
from funclearn.search.choices import Person
from funclearn.search.models import WEIGHT, Model, is_flat, on_offer

TAU_BOUNDS = (float(np.exp(-7)), float(np.exp(5)))
BETA_BOUNDS = (float(np.exp(-5)), float(np.exp(5)))
WEIGHT_LIMIT = 1e4  # on a named term's weight, times the term's SD among the options on offer
PENALTY = 1e3  # a value this many times larger than the chosen options' stands in for −inf
SHARPENINGS = (1, 4, 30)  # with lapses, start from the weights without them, times each of these


@dataclass(frozen=True, eq=False)
class Stack:
    """A model's terms for all of one person's choices."""

    names: tuple[str, ...]  # of the parameters that weigh them
    values: Array  # by term, choice and option
    available: Mask  # without the options that the strategy rules out
    chosen: Indices
    # For each term that is the learner's mean or SD in some unit, that unit; otherwise NaN.
    units: tuple[float, ...] = ()

    @cached_property
    def possible(self) -> Mask:
        """Whether each choice was of an option that the strategy offers."""
        return self.available[np.arange(len(self.chosen)), self.chosen]

    def spreads(self, trials: Indices | slice) -> Array:
        """Each term's SD among the options on offer: a row without penalties, and one with them.

        A penalty such as −1e6 would otherwise set the scale, and hide the term's other values.
        """
        variances = self._variances[:, :, trials]
        spreads = np.sqrt(variances.sum(axis=2) / variances.shape[2])
        spreads[spreads < 1e-100] = 0.0
        return np.where(spreads > 0, spreads, spreads[-1])

    @cached_property
    def _variances(self) -> Array:
        def among(options: Mask) -> Array:
            # Measured from one of them, a constant term has no variance even after rounding.
            first = np.take_along_axis(self.values, options.argmax(axis=2)[..., None], axis=2)
            some = options.any(axis=2)
            return (self.values - first).var(axis=2, where=options | ~some[..., None]) * some

        sizes, count = np.abs(self.values), len(self.chosen)
        chosen = np.sort(sizes[:, np.arange(count), self.chosen])[:, int(0.9 * (count - 1))]
        least = sizes.min(axis=(1, 2), where=sizes > 0, initial=np.inf)
        ordinary = self.available & (sizes <= PENALTY * np.maximum(chosen, least)[:, None, None])
        whole = among(self.available[None])
        return np.array([whole if (ordinary == self.available).all() else among(ordinary), whole])


class Fit(NamedTuple):
    nll: float
    weights: Array  # 1/τ and β/τ, or those of the named terms
    lapse: float
    names: tuple[str, ...]
    bounds: Array  # as in `fit_weights`
    sizes: Array  # for each weight, a value at which its term makes choices all but certain


@dataclass(frozen=True)
class ChoiceRule:
    """One person's choices, and the bounds on the parameters that turn terms into them.

    Without stated bounds, τ and β have the paper's, in the units of the strategy's terms.
    """

    person: Person
    tau_bounds: Pair | None
    beta_bounds: Pair | None
    lapse: Pair

    def fit(self, stack: Stack, trials: Indices, near: Fit | None, ceiling: float = np.inf) -> Fit:
        """The best rule for these trials. The search starts from a similar fit, `near`.

        A fit whose nll is above `ceiling` is of no interest, and may be left rough.
        """
        paired, (bounds, sizes, starts) = "beta" in stack.names, self._region(stack, trials)
        warm = near.weights if near and near.names == stack.names else None
        # Signed weights that make every choice certain leave Newton's method no curve to follow.
        if warm is not None and ("tau" in stack.names or (abs(warm) <= sizes / 500).all()):
            starts[0] = warm

        def best(problem: Problem, ceiling: float) -> tuple[float, Array, float]:
            results = [fit_weights(problem, bounds, paired, w, ceiling) for w in starts]
            return min(results, key=lambda reached: np.inf if isnan(reached[0]) else reached[0])

        possible = trials[stack.possible[trials]] if self.lapse[1] else trials
        problem = self._problem(stack, possible, (0.0, 0.0))
        result = best(problem, np.inf if self.lapse[1] else ceiling)
        if self.lapse[1] > 0:
            # With lapses the likelihood can have several peaks.
            starts += [factor * result[1] for factor in SHARPENINGS]
            result = best(self._problem(stack, trials, self.lapse), ceiling)
        return Fit(*self._converged(result), stack.names, bounds, sizes)

    def unlimited(
        self, stack: Stack, trials: Indices, fit: Fit, flagged: Collection[str]
    ) -> tuple[list[bool], float]:
        """The weights on which these trials set no upper limit, and the nll that they approach."""
        if "tau" not in fit.names:
            return [name in flagged for name in fit.names], fit.nll
        sizes, problem = fit.sizes, self._problem(stack, trials, self.lapse)
        is_level = fit.weights[0] > sizes[0] / 2
        if "beta" in fit.names and not is_level:
            (a, b), (_, c) = (choice_nll(fit.weights, problem)[2] * np.outer(sizes, sizes)).tolist()
            is_level = a * c - b * b <= a + c  # the nll hardly curves, in some direction
        if not is_level:
            return [False] * len(sizes), fit.nll
        # Fit them as named terms, with far wider bounds that all but rule out a negative weight.
        wide = np.outer(sizes, [-1e-30, 1e3])
        weights = fit_weights(problem, wide, False, fit.weights, np.inf)[1]
        return (weights > 10 * sizes).tolist(), choice_nll(weights, problem)[0]

    def tempered(
        self, stack: Stack, trials: Indices, fit: Fit, unlimited: list[bool], limit: float
    ) -> Fit:
        """Pull back the weights that these trials leave `unlimited`, before they predict.

        Someone who never repeated a choice would otherwise be certain never to. The weights stop
        where the nll is ½ above its `limit`, as if half of an exception had been seen.
        """
        if any(unlimited) and fit.weights[unlimited].any() and fit.nll < limit + 0.5:
            fit = self._pulled_back(self._problem(stack, trials, self.lapse), fit, unlimited, limit)
        # Likewise, someone who never lapsed may yet do so.
        lapse = min(max(fit.lapse, 0.5 / len(trials)), self.lapse[1])
        return fit if lapse == fit.lapse else fit._replace(lapse=lapse)

    def score(self, stack: Stack, trials: Indices, fit: Fit) -> float:
        """The nll of these trials, with nothing fitted to them."""
        return choice_nll(fit.weights, self._problem(stack, trials, (fit.lapse, fit.lapse)))[0]

    def parameters(self, fit: Fit) -> tuple[dict[str, float], set[str]]:
        """Each fitted parameter's value, and the names of those that are on a bound."""
        values = dict(zip(fit.names, fit.weights.tolist(), strict=True))
        bounds = dict(zip(fit.names, fit.bounds.tolist(), strict=True))
        if "beta" in values:
            values["beta"] /= values["tau"]
        if "tau" in values:
            values["tau"], bounds["tau"] = 1 / values["tau"], [1 / w for w in bounds["tau"][::-1]]
        if self.lapse[0] < self.lapse[1]:
            values["lapse"], bounds["lapse"] = fit.lapse, self.lapse
        marked = {name for name, x in values.items() if on_edge(x, *bounds[name])}
        signed = set() if "tau" in values else {name for name in fit.names if values[name] != 0}
        if marked & signed:
            # Weights that grow without limit together stop when the first meets its bound.
            marked |= {name for name in signed if abs(values[name]) > bounds[name][1] / 100}
        return {k: min(max(x, bounds[k][0]), bounds[k][1]) for k, x in values.items()}, marked

    def set_by_bounds(self, fit: Fit, marked: set[str], learners: Iterable[str]) -> set[str]:
        """These parameters on a bound, with any others, the learner's too, that they then set."""
        if "lapse" in marked and fit.lapse > sum(self.lapse) / 2:
            return {*marked, *fit.names, *learners}
        # The learner can make up for weights that would be larger, and is idle without any.
        if marked >= set(fit.names) or ("tau" in marked and fit.weights[0] > fit.bounds[0, 1] / 2):
            marked |= set(learners)
        # The choices measure β/τ. Only a β near zero leaves τ to itself.
        large = "beta" in marked and fit.weights[1] > fit.weights[0] * fit.bounds[1, 1] / 2
        if large or ("tau" in marked and "beta" in fit.names):
            marked |= {"tau", "beta"}
        return marked

    def _pulled_back(self, problem: Problem, fit: Fit, loose: list[bool], limit: float) -> Fit:
        """Lower one ceiling on the loose weights, each in its term's units, by bisection."""
        box, sizes, paired = fit.bounds.copy(), fit.sizes, "beta" in fit.names
        if paired:
            box[1] *= box[0]
        start = np.where(loose, np.sign(fit.weights) * sizes / WEIGHT_LIMIT, fit.weights)

        def within(log_share: float) -> tuple[float, Array, float]:
            cap = np.where(loose, np.exp(log_share) * sizes, np.inf)[:, None]
            bounds = box.clip(-cap, np.maximum(cap, box[:, :1]))
            return self._converged(fit_weights(problem, bounds, False, start, np.inf))

        low, high = -30.0, 10.0
        for _ in range(17):
            middle = (low + high) / 2
            low, high = (middle, high) if within(middle)[0] > limit + 0.5 else (low, middle)
        nll, weights, lapse = within(high)
        if paired:  # keep β within its bounds
            weights = np.maximum(weights, weights[::-1] * [1 / fit.bounds[1, 1], fit.bounds[1, 0]])
        return fit._replace(nll=nll, weights=weights, lapse=lapse)

    def _region(self, stack: Stack, trials: Indices) -> tuple[Array, Array, list[Array]]:
        """The bounds of the weights, their sizes, and where to start."""
        if "tau" not in stack.names:
            spread, whole = stack.spreads(trials)
            size = 1 / np.where(spread > 0, spread, np.inf)
            # From zero, a penalty's steep wall would stall the search.
            past = size * (spread < whole / 100) / 100
            starts = [0 * size, past, -past] if past.any() else [0 * size]
            return np.outer(WEIGHT_LIMIT * size, [-1, 1]), WEIGHT_LIMIT * size, starts
        # A term that is no belief of the learner's is measured by its own spread.
        fine = coarse = stack.units
        if isnan(sum(stack.units)):
            sds = stack.spreads(trials)
            fine, coarse = np.where(np.isnan(stack.units), np.where(sds, sds, 1), stack.units)
        tau = self.tau_bounds or (TAU_BOUNDS[0] * fine[0], TAU_BOUNDS[1] * coarse[0])
        ratios = fine[0] / coarse[-1], coarse[0] / fine[-1]
        beta = self.beta_bounds or (BETA_BOUNDS[0] * ratios[0], BETA_BOUNDS[1] * ratios[1])
        bounds, start = np.array([(1 / tau[1], 1 / tau[0]), beta][: len(fine)]), np.reciprocal(fine)
        return bounds, start * (fine[0] / tau[0]), [start]

    def _converged(self, result: tuple[float, Array, float]) -> tuple[float, Array, float]:
        if isnan(result[0]):
            raise NotConverged(f"The fit to participant {self.person} did not converge")
        return result

    def _problem(self, stack: Stack, trials: Indices, lapse: Pair) -> Problem:
        chance = self.person.random_nll
        return Problem(stack.values, stack.available, stack.chosen, chance, trials, lapse)


def stack_terms(task: Task, person: Person, model: Model, beliefs: list[Beliefs]) -> Stack:
    """Put the rounds end to end. A term is 0 wherever the strategy left it out."""
    rounds = [
        model.terms(task, r.seen[:-1], r.outcomes[:-1], own)
        for r, own in zip(person.rounds, beliefs, strict=True)
    ]
    names = list(dict.fromkeys(name for terms in rounds for name in terms))
    values, start = np.zeros((len(names), *person.available.shape)), 0
    for r, terms in zip(person.rounds, rounds, strict=True):
        stop = start + int(np.count_nonzero(r.is_choice))
        for row, name in enumerate(names):
            if name in terms:
                values[row, start:stop] = terms[name][r.is_choice[r.first :]]
        start = stop
    if model.is_pointwise:
        return Stack(tuple(names), values, person.available, person.chosen, (1.0,) * len(names))

    available = on_offer(values, person.available)
    if not (signed := [name for name in names if name.startswith(WEIGHT)]):
        scored = np.concatenate([r.is_choice[r.first :] for r in person.rounds])
        known = np.concatenate([(own.mean, own.sd) for own in beliefs], axis=1)[:, scored]
        units = [_unit(term, known, available) for term in values]
        stack = Stack(tuple(names), values, available, person.chosen, tuple(units))
    elif all(is_flat(values[row], available) for row, k in enumerate(names) if k not in signed):
        stack = Stack(tuple(signed), values[np.isin(names, signed)], available, person.chosen)
    else:
        raise InputError("A strategy that returns named terms must do so on every trial")
    if not (model.lapse[1] or stack.possible.all()):
        raise InputError(
            f"The strategy {model.strategy_name} gives -inf to the option that was chosen by "
            f"{person.where(int(stack.possible.argmin()))}, so that choice is impossible. Correct "
            "the row or the strategy, or allow for such choices with lapse=(0, 0.5)"
        )
    return stack


def _unit(term: Array, beliefs: Array, available: Mask) -> float:
    """The factor that turns one of these beliefs into the term, give or take a constant."""
    if np.isnan(beliefs[0, 0, 0]):  # a baseline
        return np.nan
    first = np.arange(len(term)), available.argmax(axis=1)
    y, *others = (((x - x[first][:, None]) * available).ravel() for x in (term, *beliefs))
    for x in others:
        factor = (x @ y) / (x @ x) if x @ x > 0 else 0.0
        if factor and np.abs(y - factor * x).max() <= 1e-9 * np.abs(y).max():
            return abs(float(factor))
    return np.nan


def on_edge(value: float, low: float, high: float) -> bool:
    """Whether a value is on a bound. Along a level ridge, a search may stop just short of it."""
    nearest = low if value - low < high - value else high
    slack = min(abs(nearest), high - low) / 100 or 1e-6 * (high - low)
    return abs(value - nearest) <= slack


def on_bound(values: ArrayLike, bounds: ArrayLike) -> Mask:
    """Find the values that lie on either of their bounds.

    Parameters
    ----------
    values : array_like
        A list of numbers.
    bounds : (float, float)
        The lowest and highest value that they could take.

    Returns
    -------
    ndarray of bool
        An answer for each value.
    """
    return np.isclose(np.asarray(values)[:, None], bounds, rtol=1e-6, atol=0).any(axis=1)
