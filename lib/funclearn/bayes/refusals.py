"""Models that have no evidence, and traces that cannot give it.

Sampling ignores constants, so all of these would yield a plausible, wrong number.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.custom import CustomDistRV
from pymc.distributions.multivariate import CARRV, ICARRV
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.logprob.transforms import IntervalTransform
from pytensor.graph import ancestors
from pytensor.tensor import TensorConstant
from pytensor.tensor.random.basic import UniformRV

from funclearn.errors import InputError, NotConverged

MAX_DIVERGENT = 0.05


def require_evidence(model: pm.Model, normalised: Collection[str]) -> None:
    """Refuse a model unless its parameters are continuous and its priors integrate to 1."""
    if not isinstance(model, pm.Model) or not model.free_RVs:
        raise InputError("Bridge sampling needs a PyMC model with at least one parameter.")
    if discrete := [value.name for value in model.discrete_value_vars]:
        raise InputError(f"The parameters {discrete} are discrete: sum them out of the model.")
    if censored := [rv.name for rv in model.free_RVs if isinstance(rv.owner.op, CensoredRV)]:
        raise InputError(f"The priors of {censored} are censored, so part of each is discrete.")
    if unknown := sorted(set(normalised) - set(model.named_vars)):
        raise InputError(f"`normalised` names {unknown}, which the model does not have.")
    if names := [p.name for p in model.potentials if p.name not in normalised]:
        raise InputError(
            f"A pm.Potential may lack a normalising constant. If none is missing from {names}, "
            f"pass normalised={names}."
        )
    for rv in model.basic_RVs:
        # A random walk's first step or a mixture's component has no name of its own.
        parts = ancestors([rv], blockers=[other for other in model.basic_RVs if other is not rv])
        for part in (part for part in parts if part.owner):
            if part is not rv and part in model.basic_RVs:
                continue
            if _is_improper(part):
                raise InputError(f"`{rv.name}` has an improper prior, so there is no evidence.")
            custom = isinstance(part.owner.op, CustomDistRV) and rv in model.free_RVs
            if (custom or isinstance(part.owner.op, CARRV)) and rv.name not in normalised:
                raise InputError(
                    f"The density of `{rv.name}` may lack a normalising constant. If it does not, "
                    f"pass normalised=['{rv.name}']."
                )
    for rv in model.free_RVs:
        if not _keeps_all_mass(rv, model.rvs_to_transforms[rv]):
            raise InputError(
                f"The `{model.rvs_to_transforms[rv].name}` transform cuts off part of the prior of "
                f"`{rv.name}` and leaves it unnormalised, as `ordered` does. Build the constraint "
                "into the prior, with positive increments or pm.Truncated."
            )


def _is_improper(variable: Any) -> bool:
    op, inputs = variable.owner.op, variable.owner.inputs
    if isinstance(op, UniformRV):
        return any(isinstance(x, TensorConstant) and np.isinf(x.data).any() for x in inputs)
    return isinstance(op, FlatRV | HalfFlatRV | ICARRV)


def _keeps_all_mass(rv: Any, transform: Any) -> bool:
    """Whether a transform reaches every value that the prior can take."""
    if any(isinstance(t, Ordered) for t in getattr(transform, "transform_list", [transform])):
        return False
    default = _default_transform(rv.owner.op, rv)
    if transform is None or (
        type(transform) is type(default) and not isinstance(transform, IntervalTransform)
    ):
        return True
    if isinstance(rv.owner.op, CustomDistRV):
        return True  # the caller has vouched for this density
    back = transform.backward(transform.forward(rv, *rv.owner.inputs), *rv.owner.inputs)
    with np.errstate(all="ignore"):
        drawn, returned = pm.draw([rv, back], 2000, random_seed=0, mode="FAST_COMPILE")
    return bool(np.isclose(drawn, returned, rtol=1e-5, equal_nan=True)[np.isfinite(drawn)].all())


def require_own_trace(model: pm.Model, trace: Any, densities: np.ndarray) -> None:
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
    if "diverging" in stats and (share := float(stats["diverging"].mean())) > MAX_DIVERGENT:
        raise NotConverged(f"The chains have not mixed: {share:.0%} of transitions diverged.")
