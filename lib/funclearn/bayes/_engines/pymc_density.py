"""A user's PyMC model as a density on the real line, if it has an evidence at all.

Sampling ignores constants and lost mass, and the evidence does not, so all that is refused here
would give a plausible, wrong number. A joint prior is a product of each parameter's prior given its
parents, and each of those is held against its own draws.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.distribution import DiracDeltaRV, PartialObservedRV
from pymc.distributions.multivariate import CARRV, ICARRV
from pymc.distributions.transforms import _default_transform
from pymc.exceptions import TruncationError
from pymc.logprob.abstract import _logprob
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import get_mode
from pytensor.graph import Constant, ancestors, graph_replace
from pytensor.tensor.random.basic import UniformRV
from pytensor.tensor.random.op import RandomVariable, RNGConsumerOp

from funclearn.bayes.bridge import LogDensity, bridge
from funclearn.errors import InputError, NotConverged

USABLE_DIVERGENT = 0.05
BAMBI = (
    "For a Bambi fit, use bmb.Model(..., center_predictors=False) and "
    "model.fit(omit_offsets=False), and pass model.backend.model."
)
DRAWS = 1000
MAX_LOST = 0.005  # of a prior's draws
MAX_MISS = 0.02  # in the log of a prior's integral, beyond that integral's own error
# Vague priors reach values that rounding makes invalid. Beyond e^±20 we blame the rounding.
ORDINARY = 20

type Values = dict[Any, np.ndarray]  # by PyMC's value variable, on the real line


def checked_density(
    model: Any, trace: Any, normalised: Collection[str]
) -> tuple[LogDensity, np.ndarray]:
    """The model's log density, and the trace's draws (chain, draw, parameter) on the same scale."""
    require_evidence(model, normalised)
    if "posterior" not in getattr(trace, "children", ()):
        raise InputError("The trace has no posterior: pass the result of `pm.sample`.")
    density = Density(model)
    try:
        draws = density.unconstrain(trace["posterior"])
        _require_own_trace(model, trace, density(draws.reshape(-1, draws.shape[-1])))
    except InputError as error:
        if trace["posterior"].attrs.get("modeling_interface") == "bambi":
            raise InputError(f"{error} {BAMBI}") from None
        raise
    require_normalised(model, [density.split(draws[i, i]) for i in (0, -1)], normalised)
    return density, draws


class Density:
    """log p(data, θ) with every constant and Jacobian, for θ in PyMC's unconstrained space."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        self.shapes = model.eval_rv_shapes()
        sizes = [int(np.prod(self.shapes[value.name])) for value in self.values]
        self.ends = np.cumsum(sizes)
        point = pt.vector("point")
        pieces = {
            v: v.type.filter_variable(x.astype(v.dtype)) for v, x in self.split(point).items()
        }
        logp = graph_replace(model.logp(), pieces, strict=False)
        with model:
            self.logp = pm.compile([point], logp)
        self.dtype = point.dtype
        circular = [_is_angle(model.rvs_to_transforms[rv]) for rv in model.free_RVs]
        self.angles = np.repeat(circular, sizes)

    def split(self, point: Any) -> dict[Any, Any]:
        """Each value variable's part of a point, in its own shape."""
        return {
            value: point[start:end].reshape(tuple(map(int, self.shapes[value.name])))
            for value, start, end in zip(self.values, [0, *self.ends], self.ends, strict=False)
        }

    def __call__(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            densities = np.array([_or_nan(self.logp, x) for x in points.astype(self.dtype)], float)
        # An angle's density repeats along the real line, and only one turn counts.
        return np.where((np.abs(points[:, self.angles]) > np.pi).any(axis=1), -np.inf, densities)

    def unconstrain(self, posterior: Any) -> np.ndarray:
        """A trace's draws as (chain, draw, parameter). Samplers keep only the constrained ones."""
        rvs = self.model.free_RVs
        stored = [self._stored(posterior, rv) for rv in rvs]
        # A transform's bounds may depend on other parameters.
        inputs = {rv: rv.type() for rv in rvs}
        outputs = [_forward(self.model, rv, inputs[rv]) for rv in rvs]
        outputs = graph_replace(outputs, inputs, strict=False)
        mapped = pytensor.function(list(inputs.values()), outputs, mode="FAST_COMPILE")

        size = stored[0].shape[:2]
        with np.errstate(all="ignore"):
            draws = [
                np.concatenate(mapped(*(x[i] for x in stored)), axis=None) for i in np.ndindex(size)
            ]
        if np.isnan(draws).any():
            raise InputError("The trace is from another model: it has draws outside the support.")
        if on_bounds := np.isinf(draws).any(axis=1).sum():
            raise NotConverged(f"{on_bounds} draws were rounded onto a parameter's bound.")
        return np.reshape(draws, (*size, -1))

    def _stored(self, posterior: Any, rv: Any) -> np.ndarray:
        shape = tuple(map(int, self.shapes[rv.name]))
        if rv.name in posterior:
            draws, dims = posterior[rv.name], self.model.named_vars_to_dims.get(rv.name, ())
            if set(dims) == set(draws.dims[2:]):  # Bambi reorders them
                draws = draws.transpose(..., *dims)
            if draws.shape[2:] == shape:
                return draws.to_numpy().astype(rv.dtype)
        raise InputError(
            f"The trace is from another model, or is incomplete: it has no `{rv.name}` of shape "
            f"{shape}."
        )


def _forward(model: pm.Model, rv: Any, value: Any) -> Any:
    """A value of `rv`, mapped to the real line."""
    transform = model.rvs_to_transforms[rv]
    return transform.forward(value, *rv.owner.inputs) if transform else value


def _is_angle(transform: Any) -> bool:
    return getattr(transform, "name", "") == "circular"


def _or_nan(logp: Callable[..., np.ndarray], *values: np.ndarray) -> np.ndarray:
    try:
        return logp(*values)
    except np.linalg.LinAlgError:
        return np.array(np.nan)


def require_evidence(model: pm.Model, normalised: Collection[str]) -> None:
    """Refuse a model whose very form rules out an evidence. The priors' draws tell the rest."""
    if hasattr(model, "backend"):
        raise InputError(f"Bridge sampling needs a PyMC model. {BAMBI}")
    if not isinstance(model, pm.Model) or not model.free_RVs:
        raise InputError("Bridge sampling needs a PyMC model with at least one parameter.")
    if discrete := [value.name for value in model.discrete_value_vars]:
        raise InputError(f"The parameters {discrete} are discrete: sum them out of the model.")
    if unknown := sorted(set(normalised) - set(model.named_vars)):
        raise InputError(f"`normalised` names {unknown}, which the model does not have.")
    if names := [p.name for p in model.potentials if p.name not in normalised]:
        raise InputError(
            f"A pm.Potential may lack a normalising constant. If none is missing from {names}, "
            f"pass normalised={names}."
        )
    for rv in model.basic_RVs:
        for node in _parts(model, rv):
            if _is_improper(node):
                raise InputError(f"`{rv.name}` has an improper prior, so there is no evidence.")
            if rv in model.free_RVs and isinstance(node.op, CensoredRV | DiracDeltaRV):
                raise InputError(f"Part of the prior of `{rv.name}` is discrete: sum it out.")


def _is_improper(node: Any) -> bool:
    op = getattr(node.op, "core_op", node.op)  # pymc.dims wraps each distribution
    if isinstance(op, UniformRV):
        return any(isinstance(x, Constant) and np.isinf(x.data).any() for x in node.inputs[-2:])
    return isinstance(op, FlatRV | HalfFlatRV | ICARRV)


def _require_own_trace(model: pm.Model, trace: Any, densities: np.ndarray) -> None:
    """Refuse a trace unless the sampler saw, at each draw, the density that the model gives."""
    for rv in model.observed_RVs:
        if "observed_data" in trace.children and rv.name in trace["observed_data"]:
            then = trace["observed_data"][rv.name].to_numpy().ravel()
            now = np.ravel(model.rvs_to_values[rv].eval(mode="FAST_COMPILE"))
            if then.shape != now.shape or not np.allclose(then, now, atol=0, equal_nan=True):
                raise InputError(f"The trace is from other data: `{rv.name}` has changed.")
    stats = trace["sample_stats"] if "sample_stats" in trace.children else {}
    recorded = [np.ravel(stats[name]) for name in ("lp", "logp") if name in stats]
    if not recorded or recorded[0].shape != densities.shape:
        raise InputError("The trace lacks the log density of each draw: sample it with NUTS.")
    # A few draws next to a bound lose digits on their way back to the real line.
    gap = np.quantile(np.nan_to_num(np.abs(recorded[0] - densities), nan=1e300), 0.9)
    if gap > 1e-3 + 1e-9 * np.abs(recorded[0]).max():
        raise InputError(
            "The trace is from another model or from other data: the model's log density differs "
            f"from the sampler's by {gap:.3g}."
        )
    if "diverging" in stats and (share := float(stats["diverging"].mean())) > USABLE_DIVERGENT:
        raise NotConverged(f"The chains have not mixed: {share:.0%} of transitions diverged.")


def _parts(model: pm.Model, rv: Any) -> Iterator[Any]:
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
            [_forward(model, rv, rv), *(x for x in inputs if x.owner not in random)],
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
        self.hand_written = any(_is_hand_written(node.op) for node in _parts(model, rv))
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
        return _or_nan(self._logp, value, *(given[parent] for parent in self.parents))


def _is_hand_written(op: Any) -> bool:
    """Whether a user wrote the density, or it is CAR's, whose constant PyMC leaves out."""
    foreign = not type(op).__module__.startswith(("pymc.", "pytensor."))
    custom = _logprob.dispatch(type(op)).__module__.endswith("distributions.custom")
    return custom or isinstance(op, CARRV) or (foreign and isinstance(op, RandomVariable))


@np.errstate(all="ignore")
@pytensor.config.change_flags(cxx="")  # or the graphs inside a distribution are compiled to C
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
    if _is_angle(prior.transform):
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
