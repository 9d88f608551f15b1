"""The hierarchical model in PyMC, and its sampling.

A unit is one person in one condition. θ has a row per unit and a column per parameter, on a
scale where 0 is a typical value and 1 a typical difference between people.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import Any

import arviz_stats
import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.replace import graph_replace
from scipy.optimize import minimize

from funclearn._fast.numerics import Array, Indices
from funclearn.convergence import CHAINS, MAX_DIVERGENT, require_convergence
from funclearn.errors import NotConverged

# θ → the log likelihood of all choices, and its gradient
type Likelihood = Callable[[Array], tuple[float, Array]]

PRIOR_SD = 2.5
ATTEMPTS = 5


def build_model(count: int, repeated: bool) -> pm.Model:
    """The population, for `count` parameters. If people are `repeated`, each has an offset.

    The data have no fixed length, so one compiled model serves every study.
    """
    with pm.Model(check_bounds=False) as model:
        group, person = (pm.Data(name, np.zeros(2, int)) for name in ("group", "person"))
        mu = pm.Normal("mu", 0, PRIOR_SD, shape=(group.max() + 1, count))
        sigma = pm.Gamma("sigma", 2, 2, shape=(1 + repeated, count))
        expected = mu[group]
        if repeated:
            z = pm.Flat("z_offset", shape=(person.max() + 1, count))
            offset, log_jacobian = _blend_offset(z, person, expected, sigma)
            density = pm.logp(pm.Normal.dist(0, sigma[1]), offset)
            pm.Potential("offsets", density.sum() + log_jacobian)
            expected += offset[person]
        z = pm.Flat("z", shape=(group.shape[0], count))
        theta, log_jacobian = _blend(z, expected, sigma[0], count)
        pm.Deterministic("theta", theta)
        density = pm.logp(pm.Normal.dist(expected, sigma[0]), theta)
        pm.Potential("population", density.sum() + log_jacobian)
    return model


def _blend(z: Any, expected: Any, sigma: Any, count: int) -> tuple[Any, Any]:
    """θ = A⁻¹b + L⁻ᵀz, and its log Jacobian, with LLᵀ = A = H + 1/σ² and b = pull + expected/σ².

    Few choices need a non-centred θ, and many a centred one. This blends the two: if a unit's log
    likelihood were pull·θ − θᵀHθ/2, its z would be standard normal whatever the population. A
    poor guess at H and pull slows the sampler, but leaves the posterior as it is.
    """
    hessian = pm.Data("hessian", np.zeros((count, count, 2)))
    pull = pm.Data("pull", np.zeros((count, 2)))
    a = [[hessian[i, j] + int(i == j) / sigma[i] ** 2 for j in range(count)] for i in range(count)]
    b = [pull[i] + expected[:, i] / sigma[i] ** 2 for i in range(count)]
    # Gaussian elimination, written out so that each step handles all units at once.
    for i, j in combinations(range(count), 2):
        factor = a[j][i] / a[i][i]
        a[j] = [own - factor * above for own, above in zip(a[j], a[i], strict=True)]
        b[j] -= factor * b[i]
    theta: dict[int, Any] = {}
    for i in reversed(range(count)):
        known = sum(a[i][j] * theta[j] for j in theta)
        theta[i] = (b[i] - known) / a[i][i] + z[:, i] / pt.sqrt(a[i][i])
    log_jacobian = -sum(pt.log(a[i][i]).sum() for i in range(count)) / 2
    return pt.stack([theta[i] for i in range(count)], axis=1), log_jacobian


def _blend_offset(z: Any, person: Any, expected: Any, sigma: Any) -> tuple[Any, Any]:
    """The same for each person's offset, guessing at one parameter at a time."""
    precision, pull = (pm.Data(name, np.zeros((2, 2))) for name in ("precision", "own_pull"))
    # A unit tells less about the offset than about its own θ.
    share = 1 / (1 + precision * sigma[0] ** 2)
    a = pt.zeros_like(z)[person].inc(share * precision) + sigma[1] ** -2
    b = pt.zeros_like(z)[person].inc(share * (pull - precision * expected))
    return b / a + z / pt.sqrt(a), -pt.log(a).sum() / 2


@cache
def _compile(count: int, repeated: bool) -> tuple[Any, Any, list[list[str]]]:
    """Two functions of a point, whose rows are the model's variables, and their data's names.

    The first gives μ, σ and θ. The second gives the log prior and, from the likelihood's gradient
    in θ, the posterior's gradient.
    """
    model = build_model(count, repeated)
    point = pt.matrix("point", shape=(None, count))
    ends, score = pt.lvector("ends"), pt.matrix("score")
    rows = {value: point[ends[i] : ends[i + 1]] for i, value in enumerate(model.value_vars)}
    variables = model.replace_rvs_by_values([model[name] for name in ("mu", "sigma", "theta")])
    prior, *variables = graph_replace([model.logp(), *variables], rows)
    gradient = pt.grad(rewrite_pregrad(prior + (score * variables[-1]).sum()), point)
    first = pm.compile([point, ends], variables, mode="NUMBA")
    second = pm.compile([point, ends, score], [prior, gradient], mode="NUMBA")
    names = [[data.name for data in function.get_shared()] for function in (first, second)]
    return first.vm.jit_fn, second.vm.jit_fn, names


def sample_population(
    likelihood: Likelihood,
    count: int,
    group: Indices,
    person: Indices,
    draws: int,
    seed: int,
    cores: int,
) -> tuple[dict[str, Array], xr.Dataset]:
    """Draws of mu, sigma and theta, and the sampler's statistics. `count` is θ's width."""
    repeated = bool(person.max() + 1 < len(person))
    data = {"group": group, "person": person} | _laplace_guess(likelihood, (len(group), count))
    variables_at, density_at, names = _compile(count, repeated)
    sizes = [int(group.max()) + 1, 1 + repeated, *[int(person.max()) + 1] * repeated, len(group)]
    ends, size = np.cumsum([0, *sizes]), sum(sizes) * count
    shapes = {"mu": sizes[0], "sigma": sizes[1], "theta": sizes[-1]}

    def variables(x: Array) -> dict[str, Array]:
        values = variables_at(x.reshape(-1, count), ends, *map(data.get, names[0]))
        return dict(zip(shapes, values, strict=True))

    def log_density(x: Array) -> tuple[float, Array]:
        value, score = likelihood(variables(x)["theta"])
        prior, gradient = density_at(x.reshape(-1, count), ends, score, *map(data.get, names[1]))
        return float(prior + value), gradient.ravel()

    sampler = from_pyfunc(
        size,
        make_logp_fn=lambda: log_density,
        make_expand_fn=lambda *seeds: variables,
        expanded_dtypes=[np.dtype(float)] * len(shapes),
        expanded_shapes=[(rows, count) for rows in shapes.values()],
        expanded_names=list(shapes),
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
    )
    # A posterior that is nearly normal needs only short paths. A harder one pays for a slower go.
    target_accept, maxdepth = 0.75, 3
    for attempt in range(ATTEMPTS):
        trace = nutpie.sample(
            sampler,
            draws=draws,
            tune=draws // 5,
            chains=CHAINS,
            cores=cores,
            seed=seed,
            target_accept=target_accept,
            maxdepth=maxdepth,
            save_warmup=False,
            progress_bar=False,
        )
        posterior, stats = trace.posterior.to_dataset(), trace.sample_stats.to_dataset()
        sampled = {name: posterior[name].to_numpy() for name in shapes}
        rhat, ess = arviz_stats.rhat(posterior), arviz_stats.ess(posterior)
        divergent = float(stats["diverging"].mean())
        try:
            require_convergence(
                np.max([rhat[name].to_numpy().max() for name in shapes]),
                np.min([ess[name].to_numpy().min() for name in shapes]),
                divergent,
            )
            break
        except NotConverged:
            if attempt == ATTEMPTS - 1:
                raise
        data |= _pilot_guess(sampled, group)
        if attempt == 0 or divergent > MAX_DIVERGENT:
            target_accept, maxdepth = 1 - (1 - target_accept) / 2.5, max(maxdepth + 1, 5)
        else:
            draws *= 2
    return sampled, stats


def _laplace_guess(likelihood: Likelihood, shape: tuple[int, int]) -> dict[str, Array]:
    """A first guess, from Laplace's method under a Normal(centre, 1) prior."""
    count = shape[1]

    def misfit(x: Array, centre: Array) -> tuple[float, Array]:
        theta = x.reshape(shape)
        value, score = likelihood(theta)
        return ((theta - centre) ** 2).sum() / 2 - value, (theta - centre - score).ravel()

    mode = np.zeros(shape)
    for _ in range(3):
        centre = np.median(mode, axis=0)
        found = minimize(misfit, mode.ravel(), (centre,), "L-BFGS-B", jac=True, tol=1e-7)
        mode = found.x.reshape(shape)
    # Units are independent, so one nudge gives a column of every unit's Hessian.
    bend = [likelihood(mode - h)[1] - likelihood(mode + h)[1] for h in 0.01 * np.eye(count)]
    return _guess(mode, np.stack(bend, axis=1) / 0.02, centre, np.ones(count))


def _pilot_guess(sampled: dict[str, Array], group: Indices) -> dict[str, Array]:
    """A better guess, from the moments of a run that fell short."""
    mu, sigma, theta = (np.concatenate(chains) for chains in sampled.values())
    gaps, prior_precision = theta - theta.mean(axis=0), 1 / (sigma**2).sum(axis=1).mean(axis=0)
    covariance = np.einsum("dui,duj->uij", gaps, gaps) / len(gaps)
    hessian = np.linalg.pinv(covariance) - np.diag(prior_precision)
    return _guess(theta.mean(axis=0), hessian, mu.mean(axis=0)[group], prior_precision)


def _guess(mean: Array, hessian: Array, centre: Array, prior_precision: Array) -> dict[str, Array]:
    """The blends' data: a normal likelihood that takes a prior at `centre` to this `mean`."""
    values, vectors = np.linalg.eigh(hessian)
    hessian = np.einsum("uik,uk,ujk->uij", vectors, values.clip(0), vectors)
    precision = hessian + np.diag(prior_precision)
    variance = np.linalg.inv(precision).diagonal(axis1=1, axis2=2)
    data = {
        "hessian": hessian.transpose(1, 2, 0),
        "pull": (np.einsum("uij,uj->ui", precision, mean) - prior_precision * centre).T,
        "precision": (1 / variance - prior_precision).clip(0),
        "own_pull": mean / variance - prior_precision * centre,
    }
    return {name: values.copy(order="C") for name, values in data.items()}
