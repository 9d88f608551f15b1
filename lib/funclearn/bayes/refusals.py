"""Models that have no evidence, and traces that cannot give it.

Sampling ignores constants, so all of these would yield a plausible, wrong number.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.multivariate import ICARRV
from pytensor.graph import Constant
from pytensor.tensor.random.basic import UniformRV

from funclearn.bayes.normalisation import parts
from funclearn.errors import InputError, NotConverged

USABLE_DIVERGENT = 0.05
BAMBI = (
    "For a Bambi fit, use bmb.Model(..., center_predictors=False) and "
    "model.fit(omit_offsets=False), and pass model.backend.model."
)


def require_evidence(model: pm.Model, normalised: Collection[str]) -> None:
    """Refuse a model whose very form rules out an evidence. `normalisation.py` checks the rest."""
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
        for node in parts(model, rv):
            if _is_improper(node):
                raise InputError(f"`{rv.name}` has an improper prior, so there is no evidence.")
            if rv in model.free_RVs and isinstance(node.op, CensoredRV | DiracDeltaRV):
                raise InputError(f"Part of the prior of `{rv.name}` is discrete: sum it out.")


def _is_improper(node: Any) -> bool:
    op = getattr(node.op, "core_op", node.op)  # pymc.dims wraps each distribution
    if isinstance(op, UniformRV):
        return any(isinstance(x, Constant) and np.isinf(x.data).any() for x in node.inputs[-2:])
    return isinstance(op, FlatRV | HalfFlatRV | ICARRV)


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
    if "diverging" in stats and (share := float(stats["diverging"].mean())) > USABLE_DIVERGENT:
        raise NotConverged(f"The chains have not mixed: {share:.0%} of transitions diverged.")
