"""A PyMC model's joint density on the real line, where a normal proposal can cover it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from funclearn.errors import InputError, NotConverged


def forward(model: pm.Model, rv: Any, value: Any) -> Any:
    """A value of `rv`, mapped to the real line."""
    transform = model.rvs_to_transforms[rv]
    return transform.forward(value, *rv.owner.inputs) if transform else value


def is_angle(transform: Any) -> bool:
    return getattr(transform, "name", "") == "circular"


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
        circular = [is_angle(model.rvs_to_transforms[rv]) for rv in model.free_RVs]
        self.angles = np.repeat(circular, sizes)

    def split(self, point: Any) -> dict[Any, Any]:
        """Each value variable's part of a point, in its own shape."""
        return {
            value: point[start:end].reshape(tuple(map(int, self.shapes[value.name])))
            for value, start, end in zip(self.values, [0, *self.ends], self.ends, strict=False)
        }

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
        stored = [self._stored(posterior, rv) for rv in rvs]
        # A transform's bounds may depend on other parameters.
        inputs = {rv: rv.type() for rv in rvs}
        outputs = [forward(self.model, rv, inputs[rv]) for rv in rvs]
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
