"""NUTS draws the variances from a PyMC model, and bridge sampling gives the evidence.

This is the paper's method. The model is compiled once, and then given each data set's statistics.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.logprob.transforms import Transform
from pymc.pytensorf import rewrite_pregrad
from pytensor.gradient import disconnected_grad
from pytensor.graph import graph_replace

from funclearn.bayes._engines import Sample, grid
from funclearn.bayes._engines.gaussian import Marginal, invert
from funclearn.bayes.bridge import bridge
from funclearn.convergence import CHAINS, require_convergence
from funclearn.errors import NotConverged

# The error at which to stop sampling, with one random effect and with several.
GOOD_ERROR = (0.005, 0.03)
# (multiple of the draws, target acceptance rate): only a hard posterior pays for a slower go.
ATTEMPTS = ((1, 0.8), (3, 0.9), (6, 0.99))


def sample(marginal: Marginal, draws: int, rng: np.random.Generator) -> Sample:
    """Sample and bridge, and do so again with more draws if the error is too large."""
    effects = len(marginal.sd_scales) - 1
    function, names = _compile(max(effects, 1), len(marginal.counts))
    data = [np.array(getattr(marginal, name), order="C") for name in names]
    size = 1 + effects * (effects + 1) // 2

    def log_density(points: np.ndarray) -> np.ndarray:
        return np.array([function(x, *data)[0] for x in points]) + marginal.constant

    def with_gradient(x: np.ndarray) -> tuple[float, np.ndarray]:
        logp, gradient, _ = function(x, *data)
        return float(logp), gradient

    sampler = from_pyfunc(
        size,
        make_logp_fn=lambda: with_gradient,
        make_expand_fn=lambda *seeds: lambda x: {"point": x},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["point"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(0, 1, size),
    )
    for multiple, target_accept in ATTEMPTS:
        trace = nutpie.sample(
            sampler,
            draws=multiple * draws,
            tune=multiple * draws // 4,
            chains=CHAINS,
            cores=1,
            seed=int(rng.integers(2**31)),
            target_accept=target_accept,
            save_warmup=False,
            progress_bar=False,
        )
        points, last = trace.posterior["point"].to_numpy(), multiple == ATTEMPTS[-1][0]
        try:
            evidence = bridge(log_density, points, rng)
            divergent = float(trace.sample_stats["diverging"].mean())
            require_convergence(evidence.rhat, evidence.ess, divergent)
        except NotConverged:
            if last:
                raise
        else:
            if evidence.standard_error <= GOOD_ERROR[effects > 1]:
                break
    if effects < 2:
        # Chains that all miss a second peak look converged. The quadrature sees it.
        gap = evidence.log_marginal_likelihood - grid.integrate(marginal)
        if abs(gap) > 0.05 + 5 * evidence.standard_error:
            raise NotConverged(
                f"The sampler missed part of the posterior: its log evidence is {gap:+.2f} "
                "from the exact one. Does the prior suit the outcome's units?"
            )
    variances = np.array([[function(x, *data)[2] for x in chain] for chain in points])
    return Sample(variances, evidence, trace.sample_stats.to_dataset())


class Knee(Transform):
    """x = (1 + e^(8u))^(1/8) − 1: about linear from 1/8 to 1, and exponential at both ends.

    An SD that may well be zero has, as a logarithm, a long left tail and a wall on the right.
    """

    name = "knee"

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.log(pt.expm1(8 * pt.log1p(value))) / 8

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.expm1(pt.softplus(8 * value) / 8)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.softplus(8 * value) / 8 - pt.softplus(-8 * value)


def _build_model(effects: int, rank: int) -> pm.Model:
    """Priors on σ and the random effects' covariance, and the likelihood of a `Marginal`.

    The data have no fixed shape, so one model serves any number of people and of predictors. That
    for one effect also serves for none.
    """
    with pm.Model(check_bounds=False) as model:
        scales = pm.Data("sd_scales", np.ones(1 + effects))
        counts = pm.Data("counts", np.ones((rank, 2)))
        components = pm.Data("components", np.ones((rank, rank, 2, 1 + effects**2)))
        scatter = pm.Data("scatter", np.zeros((2 * rank**2, 4)))
        prior_scatter = pm.Data("prior_scatter", np.eye(2))

        # The knee goes where the data stop telling an SD from zero. The prior is unchanged.
        span = 3 * pm.Data("resolution", np.ones(1 + effects))
        sds = span * pm.HalfCauchy("sds", scales / span, default_transform=Knee())
        variances = sds**2
        if effects > 1:
            factor = sds[1:, None] * _correlation_factor(effects)
            covariance = (factor[:, None] * factor).sum(axis=-1)
            variances = pt.concatenate([variances[:1], covariance.ravel()])
        variances = pm.Deterministic("variances", variances)

        rows = range(rank)
        v = [[pt.dot(components[min(a, b), max(a, b)], variances) for b in rows] for a in rows]
        inverse, pivots = invert(v)
        total = pt.dot(pt.concatenate(inverse), scatter).reshape(prior_scatter.shape)
        log_det = sum((counts[a] * pt.log(pivots[a])).sum() for a in rows)
        # `Marginal.constant` is left out, and added to the evidence afterwards.
        pm.Potential("y", -(log_det + _cholesky_terms(total + prior_scatter)) / 2)
    return model


def _cholesky_terms(matrix: Any) -> Any:
    """Σ_{j ≤ p} log L²_jj + L²_{p+1,p+1}, where LL' is the matrix.

    Its gradient is L⁻ᵀ diag(1, …, 1, L²_{p+1,p+1}) L⁻¹. We state it, through a term whose value is
    zero, because the gradient that PyTensor would derive takes far longer to compile.
    """
    fixed, eye = disconnected_grad(matrix), pt.identity_like(matrix)
    factor, is_last = pt.linalg.cholesky(fixed), eye[-1]
    inverse, squares = pt.linalg.solve_triangular(factor, eye, lower=True), pt.diag(factor) ** 2
    gradient = (inverse.T * pt.where(is_last, squares, 1)) @ inverse
    return pt.where(is_last, squares, pt.log(squares)).sum() + (gradient * (matrix - fixed)).sum()


def _correlation_factor(size: int) -> Any:
    """The Cholesky factor of an LKJ(1) matrix, built from its partial correlations.

    Those of column j are independent Beta((size − j)/2, (size − j)/2) variables on (−1, 1). Their
    logits have the light tails that a normal proposal needs.
    """
    rows, columns = np.tril_indices(size, -1)
    shape = (size - columns) / 2
    partial = pt.zeros((size, size))[rows, columns].set(
        2 * pm.Beta("partial", shape, shape, shape=len(shape)) - 1
    )
    # Each entry takes its share of what the entries to its left leave of the row's unit length.
    log_left = pt.dot(pt.log1p(-(partial**2)), np.triu(np.ones((size, size)), 1))
    return (partial + np.eye(size)) * pt.exp(log_left / 2)


@cache
def _compile(effects: int, rank: int) -> tuple[Callable[..., Any], list[str]]:
    """The model as (point, *data) → (log density, its gradient, variances), and the data's names.

    One function serves the sampler and the bridge, so the two cannot see different data. PyTensor
    keeps it on disk, whereas `nutpie.compile_pymc_model` would spend seconds in every new process.
    """
    model = _build_model(effects, rank)
    outputs = [model.logp(), *model.replace_rvs_by_values([model["variances"]])]
    point = pt.vector("point")
    parts = [point] if effects == 1 else [point[: 1 + effects], point[1 + effects :]]
    pieces = {v: v.type.filter_variable(x) for v, x in zip(model.value_vars, parts, strict=True)}
    logp, variances = graph_replace(outputs, pieces)
    logp = rewrite_pregrad(logp)
    function = pm.compile([point], [logp, pt.grad(logp, point), variances], mode="NUMBA")
    return function.vm.jit_fn, [variable.name for variable in function.get_shared()]
