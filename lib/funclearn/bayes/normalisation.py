"""Check that each prior, as the sampler sees it, is a density that integrates to 1.

Sampling ignores constants and lost mass, and the evidence does not. A joint prior is a product of
each parameter's prior given its parents, so each of those is held against its own draws.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.multivariate import CARRV
from pymc.distributions.transforms import _default_transform
from pymc.exceptions import TruncationError
from pymc.logprob.abstract import _logprob
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import get_mode
from pytensor.graph import ancestors
from pytensor.tensor.random.op import RandomVariable, RNGConsumerOp

from funclearn.bayes.bridge import bridge
from funclearn.bayes.density import forward, is_angle
from funclearn.errors import InputError, NotConverged

DRAWS = 1000
MAX_LOST = 0.005  # of a prior's draws
MAX_MISS = 0.02  # in the log of a prior's integral, beyond that integral's own error
# Vague priors reach values that rounding makes invalid. Beyond e^±20 we blame the rounding.
ORDINARY = 20

type Values = dict[Any, np.ndarray]  # by PyMC's value variable, on the real line


def parts(model: pm.Model, rv: Any) -> Iterator[Any]:
    """The nodes that make up one variable, such as a mixture's components, without its parents."""
    others = {other for other in model.basic_RVs if other is not rv}
    graphs = [[rv]]
    while graphs:
        for part in ancestors(graphs.pop(), blockers=others):
            if part.owner and part not in others:
                yield part.owner
                graphs.append(list(getattr(part.owner.op, "inner_outputs", [])))


class ConditionalPrior:
    """One parameter's prior on the real line, given the values of its parents."""

    def __init__(self, model: pm.Model, rv: Any) -> None:
        self.name, self.value = rv.name, model.rvs_to_values[rv]
        self.transform = model.rvs_to_transforms[rv]
        others = {other: value for other, value in model.rvs_to_values.items() if other is not rv}
        outer = (x.owner for x in ancestors([rv], blockers=others) if x.owner and x not in others)
        random = [node for node in outer if isinstance(node.op, RNGConsumerOp)]
        inputs = [x for node in random for x in node.inputs if getattr(x, "dtype", "") == rv.dtype]
        draw, *inputs = replace_rvs_by_values(
            [forward(model, rv, rv), *(x for x in inputs if x.owner not in random)],
            rvs_to_values=others,
            rvs_to_transforms=model.rvs_to_transforms,
        )
        (logp,) = model.logp([rv], sum=False)
        used = set(ancestors([draw, logp]))
        self.parents = [v for v in model.value_vars if v in used and v is not self.value]
        self._transformed = [
            v for v in self.parents if model.rvs_to_transforms[model.values_to_rvs[v]]
        ]
        # Compiling to machine code would take longer than the few thousand calls that it saves.
        options = {"mode": get_mode("FAST_COMPILE").including("stabilize"), "random_seed": 0}
        options |= {"on_unused_input": "ignore", "allow_input_downcast": True}
        self._draw = pm.compile(self.parents, draw, **options)
        varying = [x for x in inputs if set(ancestors([x])) & set(self.parents)]
        self._parameters = pm.compile(self.parents, varying, **options)
        self._logp = pm.compile([self.value, *self.parents], logp, **options)

        op = rv.owner.op
        self.hand_written = any(_is_hand_written(node.op) for node in parts(model, rv))
        # One of PyMC's own scalar distributions, used as it comes.
        self.standard = (
            isinstance(op, RandomVariable)
            and op.ndim_supp == 0
            and not self.hand_written
            and type(self.transform) in (type(None), type(_default_transform(op, rv)))
        )

    def draw(self, given: Values) -> np.ndarray:
        return self._draw(*(given[parent] for parent in self.parents))

    def is_ordinary(self, given: Values) -> bool:
        """Whether the parents, and the parameters made from them, are clear of 0 and infinity."""
        logs = [np.log(np.abs(x)) for x in self._parameters(*(given[v] for v in self.parents))]
        logs += [given[parent] for parent in self._transformed]
        return all((np.abs(x) < ORDINARY).all() for x in logs)

    def logp(self, value: np.ndarray, given: Values) -> np.ndarray:
        try:
            return self._logp(value, *(given[parent] for parent in self.parents))
        except np.linalg.LinAlgError:
            return np.array(np.nan)


def _is_hand_written(op: Any) -> bool:
    """Whether a user wrote the density, or it is CAR's, whose constant PyMC leaves out."""
    foreign = not type(op).__module__.startswith(("pymc.", "pytensor."))
    custom = _logprob.dispatch(type(op)).__module__.endswith("distributions.custom")
    return custom or isinstance(op, CARRV) or (foreign and isinstance(op, RandomVariable))


@np.errstate(all="ignore")
def require_normalised(
    model: pm.Model, posterior: list[Values], normalised: Collection[str]
) -> None:
    """Refuse a prior that loses mass or lacks a constant, at some draws of the `posterior`."""
    joint: list[Values] = [{} for _ in range(DRAWS)]
    for rv in model.free_RVs:
        # The missing entries of a multivariate observation are scored with the observed ones.
        if isinstance(rv.owner.op, PartialObservedRV):
            continue
        prior, vouched = ConditionalPrior(model, rv), rv.name in normalised
        try:
            lost = _share_lost(prior, joint, prior.is_ordinary)
            if prior.parents:  # their prior draws may be too wild to count, but these are not
                near = [dict(given) for given in posterior for _ in range(DRAWS // 10)]
                lost = max(lost, _share_lost(prior, near, lambda _: True))
            if lost > MAX_LOST and not (vouched and prior.hand_written):
                raise InputError(
                    f"The prior of `{rv.name}` is unnormalised: {lost:.0%} of its draws are "
                    "impossible under its density. A transform such as `ordered` cuts off part of "
                    "it, or another prior gives it an invalid parameter, such as a negative SD. "
                    "Build the constraint into the priors, with positive increments or "
                    "pm.Truncated."
                )
            if not prior.standard and not (vouched and model.potentials):
                for given in posterior if prior.parents else posterior[:1]:
                    _require_mass_one(prior, given)
        # There are no draws, or too few for the prior's dimensions.
        except (NotImplementedError, ArithmeticError, TruncationError, NotConverged):
            if prior.hand_written and not vouched:
                raise InputError(
                    f"The density of `{rv.name}` may lack a normalising constant, and cannot be "
                    f"checked. If it lacks none, pass normalised=['{rv.name}']."
                ) from None


def _share_lost(
    prior: ConditionalPrior, joint: list[Values], counts: Callable[[Values], bool]
) -> float:
    """Extend each draw of the joint prior by this parameter, and count the impossible ones."""
    lost = 0
    for given in joint:
        if not all(parent in given for parent in prior.parents):
            continue
        try:
            value = prior.draw(given)
        except ValueError:  # NumPy's answer to an invalid parameter
            value = np.array(np.nan)
        except ArithmeticError:
            continue
        if np.isfinite(value).all() and np.isfinite(prior.logp(value, given)).all():
            given[prior.value] = value
        elif np.isnan(value).any() or prior.transform is None or np.abs(value).max() < ORDINARY:
            lost += counts(given)
    return lost / len(joint)


def _require_mass_one(prior: ConditionalPrior, given: Values) -> None:
    draws = np.array([prior.draw(given) for _ in range(DRAWS)])  # (draw, *shape)
    if _is_separable(prior, given, draws):
        log_mass, error = _quadrature(prior, given, draws), 0.0
    else:
        log_mass, error = _bridge(prior, given, draws)
    if not abs(log_mass) <= MAX_MISS + 5 * error:
        raise InputError(
            f"The prior of `{prior.name}` is unnormalised: its density integrates to "
            f"{np.exp(log_mass):.3g}, not 1. It lacks a constant, or part of it is discrete."
        )


def _is_separable(prior: ConditionalPrior, given: Values, draws: np.ndarray) -> bool:
    """Whether each element has a density of its own, which the other elements do not change."""
    first = prior.logp(draws[0], given)
    if first.shape != draws[0].shape:
        return False
    masks = np.random.default_rng(0).random(draws[:20].shape) < 0.5
    return all(
        np.allclose(prior.logp(np.where(kept, draws[0], other), given)[kept], first[kept])
        for kept, other in zip(masks, draws[-20:], strict=True)
    )


def _quadrature(prior: ConditionalPrior, given: Values, draws: np.ndarray) -> float:
    """The log integral of the worst element, by midpoints between its draws and far beyond."""
    finite = np.where(np.isfinite(draws), draws, np.nan)
    low, middle, high = np.nanquantile(finite, [0, 0.5, 1], axis=0)
    spread = np.nanmedian(np.abs(finite - middle), axis=0)
    beyond = np.multiply.outer(np.geomspace(1e-4, 1e6, 150), np.where(spread > 0, spread, 1))
    inner = [np.where(np.isnan(finite), middle, finite), np.linspace(low, high, 200)]
    edges = np.sort(np.concatenate([low - beyond, *inner, high + beyond]), axis=0)
    if is_angle(prior.transform):
        edges = edges.clip(-np.pi, np.pi)
    densities = np.exp([prior.logp(point, given) for point in (edges[1:] + edges[:-1]) / 2])
    log_mass = np.log((np.nan_to_num(densities, posinf=0) * np.diff(edges, axis=0)).sum(axis=0))
    return float(max(np.ravel(log_mass), key=abs))


def _bridge(prior: ConditionalPrior, given: Values, draws: np.ndarray) -> tuple[float, float]:
    """The log integral and its error, by bridge sampling from the prior's own draws."""
    rows = draws.reshape(len(draws), -1)
    rows = rows[np.isfinite(rows).all(axis=1)]
    repeats = (np.unique(column, return_counts=True)[1].max(initial=0) for column in rows.T)
    if max(repeats) > MAX_LOST * DRAWS:
        raise InputError(f"Part of the prior of `{prior.name}` is discrete: sum it out.")

    def log_density(points: np.ndarray) -> np.ndarray:
        values = points.reshape(-1, *draws.shape[1:])
        return np.array([prior.logp(value, given).sum() for value in values])

    evidence = bridge(log_density, rows[None], np.random.default_rng(0), method="normal")
    return evidence.log_marginal_likelihood, evidence.standard_error
