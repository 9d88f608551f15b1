"""The hierarchical model's density, and its sampling with NUTS.

A unit is one person in one condition. θ has a row per unit and a column per parameter, on a
scale where 0 is a typical value and 1 a typical difference between people. For each column:

    θ ~ Normal(μ of the group + offset of the person, σ₀)        offset ~ Normal(0, σ₁)
    μ ~ Normal(0, 2.5)        σ ~ Gamma(2, rate 2)

There are offsets only if someone is in several conditions. The gradient is written out, because
PyMC takes several times longer to compile this model than NUTS takes to sample it.
"""

from collections.abc import Callable
from typing import NamedTuple

import arviz_stats
import numpy as np
import nutpie
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from scipy.optimize import minimize

from funclearn._fast.numerics import Array, Indices, compiled, dot
from funclearn.convergence import CHAINS, MAX_DIVERGENT, require_convergence
from funclearn.errors import NotConverged

# θ → the log likelihood of all choices, and its gradient
type Likelihood = Callable[[Array], tuple[float, Array]]

PRIOR_SD = 2.5
ATTEMPTS = 5


class Guess(NamedTuple):
    """Each unit's log likelihood as pull·θ − θᵀHθ/2, and the same for each parameter alone.

    A poor guess slows the sampler, but leaves the posterior as it is.
    """

    hessian: Array
    pull: Array
    own_hessian: Array
    own_pull: Array


class Density:
    """The posterior, at a point whose rows are μ, ln σ, and a z for each offset and each unit.

    Few choices need a non-centred θ, and many a centred one. Our z blends the two: if the `Guess`
    were exact, it would be standard normal whatever the population.
    """

    def __init__(self, likelihood: Likelihood, group: Indices, person: Indices, guess: Guess):
        self.likelihood, self.group, self.person, self.guess = likelihood, group, person, guess
        people = int(person.max()) + 1
        self.repeated = people < len(person)
        sizes = [int(group.max()) + 1, 1 + self.repeated, people * self.repeated, len(group)]
        self.rows = [slice(end - n, end) for n, end in zip(sizes, np.cumsum(sizes), strict=True)]
        self.shapes = {"mu": sizes[0], "sigma": sizes[1], "theta": sizes[3]}
        self.count = guess.pull.shape[1]
        self.size = sum(sizes) * self.count

    def variables(self, x: Array) -> dict[str, Array]:
        mu, log_sigma, z_offset, z = self._split(x)
        precision, expected = np.exp(-2 * log_sigma), mu[self.group]
        if self.repeated:
            expected += self._offsets(z_offset, expected, precision)[0][self.person]
        theta = _blend(z, expected, precision[0], *self.guess[:2])[0]
        return {"mu": mu.copy(), "sigma": np.exp(log_sigma), "theta": theta}

    @np.errstate(all="ignore")  # a diverging step may overflow, and the sampler then rejects it
    def __call__(self, x: Array) -> tuple[float, Array]:
        """The log density and its gradient. `by_a` is its derivative in a."""
        mu, log_sigma, z_offset, z = self._split(x)
        sigma, gradient = np.exp(log_sigma), np.empty(self.size)
        by_mu, by_log_sigma, by_z_offset, by_z = self._split(gradient)
        precision, of_group = sigma**-2, mu[self.group]
        expected = of_group
        if self.repeated:
            offset, a, share = self._offsets(z_offset, of_group, precision)
            expected = of_group + offset[self.person]
        theta, mean, root = _blend(z, expected, precision[0], *self.guess[:2])
        value, score = self.likelihood(theta)
        prior, by_z[:], by_expected, by_log_sigma[0] = _blend_density(
            z, expected, precision[0], theta, mean, root, score
        )
        if self.repeated:
            prior -= (precision[1] * offset**2 / 2 + log_sigma[1] + np.log(a) / 2).sum()
            by_offset = _totals(by_expected, self.person) - precision[1] * offset
            by_z_offset[:] = by_offset / np.sqrt(a)
            by_a = -(by_offset * (offset - z_offset / np.sqrt(a) / 2) + 0.5) / a
            by_log_sigma[1] = (precision[1] * (offset**2 - 2 * by_a) - 1).sum(axis=0)
            hessian, pull, by_b = *self.guess[2:], (by_offset / a)[self.person]
            by_share = hessian * by_a[self.person] + (pull - hessian * of_group) * by_b
            by_log_sigma[0] -= 2 * (by_share * share * (1 - share)).sum(axis=0)
            by_expected -= share * hessian * by_b
        prior += 2 * (log_sigma - sigma).sum() - (mu**2).sum() / (2 * PRIOR_SD**2)
        by_mu[:] = _totals(by_expected, self.group) - mu / PRIOR_SD**2
        by_log_sigma += 2 - 2 * sigma
        return float(prior + value), gradient

    def _split(self, x: Array) -> list[Array]:
        table = x.reshape(-1, self.count)
        return [table[rows] for rows in self.rows]

    def _offsets(self, z: Array, of_group: Array, precision: Array) -> tuple[Array, Array, Array]:
        """offset = b/a + z/√a, with a and the share of each unit's guess that went into it."""
        hessian, pull = self.guess[2:]
        share = 1 / (1 + hessian / precision[0])  # a unit tells less about the offset than its θ
        a = _totals(share * hessian, self.person) + precision[1]
        b = _totals(share * (pull - hessian * of_group), self.person)
        return b / a + z / np.sqrt(a), a, share


def _totals(values: Array, labels: Indices) -> Array:
    return np.array([np.bincount(labels, column) for column in values.T]).T


@compiled
def _blend(
    z: Array, expected: Array, precision: Array, hessian: Array, pull: Array
) -> tuple[Array, Array, Array]:
    """θ = m + Rᵀz, with m and R, where RᵀR = (H + 1/σ²)⁻¹ and m = RᵀR (pull + expected/σ²)."""
    units, count = z.shape
    theta, mean, root = np.zeros(z.shape), np.zeros(z.shape), np.zeros(hessian.shape)
    for u in range(units):
        for i in range(count):
            # Gram–Schmidt in the metric H + 1/σ² gives the rows of the lower triangle R.
            row, norm, along = root[u, i], hessian[u, i, i] + precision[i], 0.0
            row[i] = 1.0
            for j in range(i):
                overlap = dot(root[u, j], hessian[u, i])
                norm -= overlap**2
                for k in range(j + 1):
                    row[k] -= overlap * root[u, j, k]
            for k in range(i + 1):
                row[k] /= np.sqrt(norm)
                along += row[k] * (pull[u, k] + precision[k] * expected[u, k])
            for k in range(i + 1):
                mean[u, k] += row[k] * along
                theta[u, k] += row[k] * (along + z[u, i])
    return theta, mean, root


@compiled
def _blend_density(
    z: Array, expected: Array, precision: Array,
    theta: Array, mean: Array, root: Array, score: Array,
) -> tuple[float, Array, Array, Array]:  # fmt: skip
    """ln Normal(θ | expected, σ) + ln |R|, and the posterior's gradient in z, expected and ln σ.

    `score` is the likelihood's gradient in θ.
    """
    units, count = z.shape
    by_z, by_expected, by_log_sigma = np.zeros(z.shape), np.empty(z.shape), np.zeros(count)
    total = 0.0
    for u in range(units):
        for k in range(count):
            gap = theta[u, k] - expected[u, k]
            total += np.log(np.sqrt(precision[k]) * root[u, k, k]) - precision[k] * gap**2 / 2
            for i in range(k, count):
                by_z[u, i] += root[u, i, k] * (score[u, k] - precision[k] * gap)
        for k in range(count):
            gap, moved, bent = theta[u, k] - expected[u, k], 0.0, 0.0
            for i in range(k, count):
                r = root[u, i, k]
                moved += r * by_z[u, i]
                bent += r * (r / 2 + z[u, i] * (moved - r * by_z[u, i] / 2))
            by_expected[u, k] = precision[k] * (gap + moved)
            by_precision = moved * (expected[u, k] - mean[u, k]) - gap**2 / 2 - bent
            by_log_sigma[k] -= 2 * precision[k] * by_precision + 1
    return total, by_z, by_expected, by_log_sigma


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
    density = Density(likelihood, group, person, _laplace_guess(likelihood, (len(group), count)))
    shapes, size = density.shapes, density.size
    sampler = from_pyfunc(
        size,
        make_logp_fn=lambda: density,
        make_expand_fn=lambda *seeds: density.variables,
        expanded_dtypes=[np.dtype(float)] * len(shapes),
        expanded_shapes=[(rows, count) for rows in shapes.values()],
        expanded_names=list(shapes),
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-1, 1, size),
    )
    # A posterior that is nearly normal needs only short paths. A harder one pays for a slower go.
    target_accept, maxdepth = 0.75, 4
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
        density.guess = _pilot_guess(sampled, group)
        if attempt == 0 or divergent > MAX_DIVERGENT:
            target_accept, maxdepth = 1 - (1 - target_accept) / 2.5, max(maxdepth + 1, 5)
        else:
            draws *= 2
    return sampled, stats


def _laplace_guess(likelihood: Likelihood, shape: tuple[int, int]) -> Guess:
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


def _pilot_guess(sampled: dict[str, Array], group: Indices) -> Guess:
    """A better guess, from the moments of a run that fell short."""
    mu, sigma, theta = (np.concatenate(chains) for chains in sampled.values())
    gaps, prior_precision = theta - theta.mean(axis=0), 1 / (sigma**2).sum(axis=1).mean(axis=0)
    covariance = np.einsum("dui,duj->uij", gaps, gaps) / len(gaps)
    hessian = np.linalg.pinv(covariance) - np.diag(prior_precision)
    return _guess(theta.mean(axis=0), hessian, mu.mean(axis=0)[group], prior_precision)


def _guess(mean: Array, hessian: Array, centre: Array, prior_precision: Array) -> Guess:
    """The normal likelihood that takes a prior at `centre` to this `mean`."""
    values, vectors = np.linalg.eigh(hessian)
    hessian = np.einsum("uik,uk,ujk->uij", vectors, values.clip(0), vectors)
    precision = hessian + np.diag(prior_precision)
    variance = np.linalg.inv(precision).diagonal(axis1=1, axis2=2)
    return Guess(
        hessian.copy(order="C"),
        np.einsum("uij,uj->ui", precision, mean) - prior_precision * centre,
        (1 / variance - prior_precision).clip(0),
        mean / variance - prior_precision * centre,
    )
