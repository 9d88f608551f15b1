"""The marginal likelihood of any continuous PyMC model."""

from collections.abc import Collection
from typing import Any

import numpy as np

from funclearn.bayes.bridge import Evidence, bridge
from funclearn.errors import InputError


def bridge_sample(
    model: Any,
    trace: Any,
    seed: int | None = None,
    method: str = "warp3",
    normalised: Collection[str] = (),
    max_iterations: int = 1000,
) -> Evidence:
    """Estimate log p(data) = log ∫ p(data | θ) p(θ) dθ from a model and its `pm.sample` result.

    `method` is "warp3" or "normal". `normalised` names each `pm.Potential` and hand-written prior
    density for which you vouch that no constant is missing. Raises `InputError` if the model has no
    evidence or the trace is not its own, and `NotConverged` if the estimate cannot be trusted.
    """
    from funclearn.bayes.density import Density
    from funclearn.bayes.refusals import require_evidence, require_own_trace

    require_evidence(model, [normalised] if isinstance(normalised, str) else normalised)
    if "posterior" not in getattr(trace, "children", ()):
        raise InputError("The trace has no posterior: pass the result of `pm.sample`.")
    density = Density(model)
    draws = density.unconstrain(trace["posterior"])
    require_own_trace(model, trace, density(draws.reshape(-1, draws.shape[-1])))
    return bridge(density, draws, np.random.default_rng(seed), method, max_iterations)
