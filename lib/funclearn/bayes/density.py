"""A PyMC model's joint density on the real line, where a normal proposal can cover it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.logprob.transforms import CircularTransform
from pymc.pytensorf import join_nonshared_inputs
from pytensor.graph import graph_replace

from funclearn.errors import InputError, NotConverged


class Density:
    """log p(data, θ) with every constant and Jacobian, for θ in PyMC's unconstrained space."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        self.shapes = model.eval_rv_shapes()
        start = {value.name: np.zeros(self.shapes[value.name]) for value in self.values}
        (logp,), point = join_nonshared_inputs(start, [model.logp()], self.values)
        with model:
            self.logp = pm.compile([point], logp)
        self.dtype = point.dtype
        circular = [
            isinstance(model.rvs_to_transforms[rv], CircularTransform) for rv in model.free_RVs
        ]
        self.angles = np.repeat(circular, [zeros.size for zeros in start.values()])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            densities = np.array([self._at(point) for point in points.astype(self.dtype)])
        # An angle's density repeats along the real line, and only one turn counts.
        return np.where((np.abs(points[:, self.angles]) > np.pi).any(axis=1), -np.inf, densities)

    def _at(self, point: np.ndarray) -> float:
        try:
            return float(self.logp(point))
        except np.linalg.LinAlgError:
            return np.nan

    def unconstrain(self, posterior: Any) -> np.ndarray:
        """A trace's draws as (chain, draw, parameter). Samplers keep only the constrained ones."""
        rvs = self.model.free_RVs
        for rv in rvs:
            shape = tuple(int(n) for n in self.shapes[rv.name])
            if rv.name not in posterior or posterior[rv.name].shape[2:] != shape:
                raise InputError(
                    f"The trace is from another model, or is incomplete: it has no `{rv.name}` of "
                    f"shape {shape}."
                )
        # A transform's bounds may depend on other parameters.
        inputs = {rv: rv.type() for rv in rvs}
        outputs = []
        for rv in rvs:
            transform = self.model.rvs_to_transforms[rv]
            value = transform.forward(inputs[rv], *rv.owner.inputs) if transform else inputs[rv]
            outputs.append(value.ravel())
        outputs = graph_replace(outputs, inputs, strict=False)
        forward = pytensor.function(list(inputs.values()), outputs, mode="FAST_COMPILE")

        stored = [posterior[rv.name].to_numpy().astype(rv.dtype) for rv in rvs]
        size = stored[0].shape[:2]
        with np.errstate(all="ignore"):
            draws = [np.concatenate(forward(*(x[i] for x in stored))) for i in np.ndindex(size)]
        if np.isnan(draws).any():
            raise InputError("The trace is from another model: it has draws outside the support.")
        if on_bounds := np.isinf(draws).any(axis=1).sum():
            raise NotConverged(f"{on_bounds} draws were rounded onto a parameter's bound.")
        return np.reshape(draws, (*size, -1))
