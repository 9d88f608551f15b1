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
    from funclearn.bayes.normalisation import require_normalised
    from funclearn.bayes.refusals import BAMBI, require_evidence, require_own_trace

    normalised = [normalised] if isinstance(normalised, str) else normalised
    require_evidence(model, normalised)
    if "posterior" not in getattr(trace, "children", ()):
        raise InputError("The trace has no posterior: pass the result of `pm.sample`.")
    density = Density(model)
    try:
        draws = density.unconstrain(trace["posterior"])  # (chain, draw, parameter)
        require_own_trace(model, trace, density(draws.reshape(-1, draws.shape[-1])))
    except InputError as error:
        if trace["posterior"].attrs.get("modeling_interface") == "bambi":
            raise InputError(f"{error} {BAMBI}") from None
        raise
    require_normalised(model, [density.split(draws[i, i]) for i in (0, -1)], normalised)
    return bridge(density, draws, np.random.default_rng(seed), method, max_iterations)
