"""Draws and evidence of a smooth density in few dimensions, without gradients or compiling.

Points from a heavy-tailed proposal g get weights w = q / g. Their mean is the evidence, and an
independence Metropolis chain run over the same points gives draws from q.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, log_expit, softmax

from funclearn.bayes._engines import Sample
from funclearn.bayes._engines.gaussian import Marginal
from funclearn.bayes.bridge import Evidence, LogDensity, check_mixing, exact_evidence
from funclearn.bayes.prior import half_cauchy
from funclearn.convergence import CHAINS, require_convergence
from funclearn.errors import NotConverged

GOOD_ERROR = 0.005  # of the log evidence, at which to stop; a hard posterior is allowed 0.015
MAX_ERROR = 0.05
MAX_BATCHES = 24
ATTEMPTS = 3  # after each that fails, the proposal learns from its points
# Each component mixes two t distributions: one fits the bulk, and one keeps the weights bounded.
DEGREE_SHARES = np.array([0.8, 0.2])
STEP = 0.01  # for finite differences
GOOD_EFFICIENCY = 0.7
MAX_ROUNDS = 12


def sample(marginal: Marginal, draws: int, rng: np.random.Generator) -> Sample:
    """The engine for a Gaussian model. Its parameters are those of `nuts._build_model`."""
    span, effects = 3 * marginal.resolution, len(marginal.sd_scales) - 1
    # Two grouping factors are independent, and one factor's effects have partial correlations.
    rows, columns = np.tril_indices(0 if marginal.items else effects, -1)
    shape, to_the_left = (effects - columns) / 2, np.triu(np.ones((effects, effects)), 1)

    def constrain(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[σ², Σ flattened], and the log of the prior's density at the points."""
        (sizes, log_slopes), logits = knee(points[:, : 1 + effects]), points[:, 1 + effects :]
        sds, partial = span * sizes, np.zeros((len(points), effects, effects))
        log_prior = np.sum(log_slopes + np.log(span * half_cauchy(sds, marginal.sd_scales)), axis=1)
        log_prior += (log_expit(logits) + log_expit(-logits)) @ shape - betaln(shape, shape).sum()
        partial[:, rows, columns] = np.tanh(logits.clip(-30, 30) / 2)
        left = np.exp(np.log1p(-(partial**2)) @ to_the_left / 2)
        root = sds[:, 1:, None] * (partial + np.eye(effects)) * left
        return np.hstack([sds[:, :1] ** 2, (root @ root.mT).reshape(len(sds), -1)]), log_prior

    def log_density(points: np.ndarray) -> np.ndarray:
        variances, log_q = constrain(points)
        # The unit is σ's least-squares estimate. Far below it, or far below another SD, there is
        # no mass, only rounding.
        possible = (variances[:, 0] > 1e-6) & (variances.max(axis=1) < 1e12 * variances[:, 0])
        log_q[possible] += marginal.log_likelihood(variances[possible])
        return np.where(possible, log_q, -np.inf)

    # A prior that contradicts the data can add peaks, where one of the SDs absorbs the conflict.
    conflict = min(np.abs(marginal.change[:-1, -1]).max(initial=0), 1e3)
    sds = 1 + conflict * np.diag([0] + [1] * effects)
    starts = list(np.pad(np.log1p(sds / span), [(0, 0), (0, len(shape))]))
    found = importance_sample(log_density, starts, draws, rng, hard=len(shape) > 1)
    variances, _ = constrain(np.concatenate(found.points))
    return found._replace(points=variances.reshape(CHAINS, draws, -1))


def knee(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An SD on the scale of `nuts.Knee`, and the log of its derivative."""
    rise = np.logaddexp(0, 8 * u.clip(-20, 12)) / 8
    return np.expm1(rise), np.where(u < 12, rise - np.logaddexp(0, -8 * u), -np.inf)


def log_sum(terms: np.ndarray) -> np.ndarray:
    """log Σ exp along the first axis. It overwrites `terms`, and is much faster than SciPy's."""
    terms -= (top := terms.max(axis=0))
    return top + np.log(np.exp(terms, out=terms).sum(axis=0))


def log_t(square: np.ndarray, size: int, degrees: Any) -> np.ndarray:
    """The log density of a standard multivariate t, at points of this squared length."""
    half = (degrees + size) / 2
    constant = gammaln(half) - gammaln(degrees / 2) - size / 2 * np.log(degrees * np.pi)
    return constant - half * np.log1p(square / degrees)


def importance_sample(
    log_q: LogDensity,
    starts: Sequence[np.ndarray],
    draws: int,
    rng: np.random.Generator,
    hard: bool = False,
) -> Sample:
    """Draws of q / Z, and the evidence Z. Peaks are sought from `starts`.

    The parameters should be scaled so that q changes smoothly over steps of 0.1. A `hard`
    posterior is far from normal, so its proposal learns from more points.
    """
    if not len(starts[0]):  # nothing is unknown
        return Sample(np.empty((CHAINS, draws, 0)), exact_evidence(log_q(np.empty((1, 0)))[0]))
    try:
        proposal = _adapt(log_q, starts, 1000 if hard else 250, rng)
    except np.linalg.LinAlgError as singular:
        raise NotConverged("The posterior has no clear peak to sample around.") from singular
    for _ in range(ATTEMPTS):
        points, log_w = np.empty((CHAINS, 0, len(starts[0]))), np.empty((CHAINS, 0))
        for batch in range(1, MAX_BATCHES + 1):
            new = proposal.draw(CHAINS * draws // 2, rng)
            points = np.hstack([points, new.reshape(CHAINS, draws, -1)])
            log_w = np.hstack([log_w, proposal.log_weights(log_q, new).reshape(CHAINS, draws)])
            # Half of the chains hold the mirror images of the other half.
            pairs = np.exp(log_w - log_w.max()).reshape(2, -1).mean(axis=0)
            error = float(pairs.std() / pairs.mean() / np.sqrt(pairs.size))
            if error <= GOOD_ERROR * (3 if hard else 1) or batch == MAX_BATCHES:
                try:
                    return _checked_sample(points, log_w, error, batch, rng)
                except NotConverged as failure:
                    problem = failure
        proposal = proposal.repaired(np.concatenate(points), softmax(log_w.ravel()))
    raise problem


def _checked_sample(
    points: np.ndarray, log_w: np.ndarray, error: float, batches: int, rng: np.random.Generator
) -> Sample:
    from arviz_stats.base import array_stats

    if not error <= MAX_ERROR:
        raise NotConverged(f"The log evidence has an error of {error:.2f}, above {MAX_ERROR}.")
    chains = _metropolis(points, log_w, rng)[:, ::batches]
    rhat, ess = check_mixing(chains)
    require_convergence(rhat, ess)
    weights = np.exp(log_w - log_w.max()).reshape(1, -1)
    evidence = Evidence(
        log_marginal_likelihood=float(log_w.max() + np.log(weights.mean())),
        standard_error=error,
        pareto_k=float(array_stats.pareto_khat(weights, tail="right")),
        method="importance",
        iterations=batches,
        rhat=rhat,
        ess=ess,
        infinite_densities=int(np.isneginf(log_w).sum()),
        nan_densities=0,
    )
    return Sample(chains, evidence)


def _metropolis(points: np.ndarray, log_w: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each chain moves to its next point with probability w(next) / w(current)."""
    visited = np.empty(log_w.shape, dtype=int)
    bars = log_w + rng.exponential(size=log_w.shape)
    for chain, weights in enumerate(log_w):
        current = rng.choice(len(weights), p=softmax(weights))  # so no warm-up is needed
        for step, bar in enumerate(bars[chain].tolist()):
            current = visited[chain, step] = step if bar > weights[current] else current
    return np.take_along_axis(points, visited[..., None], axis=1)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A mixture of t distributions, adapted to a density so that it can stand in for it."""

    shares: np.ndarray  # (component,)
    centres: np.ndarray  # (component, parameter)
    scales: np.ndarray  # (component, parameter, parameter)

    @property
    def degrees(self) -> np.ndarray:
        return np.array([10 + 4 * self.centres.shape[1], 3])

    def draw(self, pairs: int, rng: np.random.Generator) -> np.ndarray:
        """Points (2 · pairs, parameter). The second half mirrors the first, which cancels skew."""
        k = rng.choice(len(self.shares), pairs, p=self.shares)
        nu = rng.choice(self.degrees, (pairs, 1), p=DEGREE_SHARES)
        t = rng.standard_normal(self.centres[k].shape) * np.sqrt(nu / rng.chisquare(nu))
        for component, factor in enumerate(np.linalg.cholesky(self.scales)):
            t[k == component] @= factor.T
        return np.vstack([self.centres[k] + t, self.centres[k] - t])

    def log_parts(self, points: np.ndarray) -> np.ndarray:
        """Each component's part of the log density (component, point)."""
        factors = np.linalg.cholesky(self.scales)
        log_sizes = np.log(self.shares) - np.linalg.slogdet(factors).logabsdet
        parts, columns = [], points.T.copy()  # NumPy is quick along long rows
        for centre, inverse in zip(self.centres, np.linalg.inv(factors), strict=True):
            t = inverse @ (columns - centre[:, None])
            squares = np.einsum("dn,dn->n", t, t)
            bulk, tails = (log_t(squares, len(centre), degrees) for degrees in self.degrees)
            parts.append(tails + np.log(DEGREE_SHARES[0] * np.exp(bulk - tails) + DEGREE_SHARES[1]))
        return parts + log_sizes[:, None]

    def log_weights(self, log_q: LogDensity, points: np.ndarray) -> np.ndarray:
        return log_q(points) - log_sum(self.log_parts(points))

    def refitted(self, points: np.ndarray, w: np.ndarray) -> "Proposal":
        """One EM step on weighted points. A component moves as far as its points justify."""
        d, owned = points.shape[1], softmax(self.log_parts(points), axis=0) * w + 1e-100
        shares = owned.sum(axis=1)
        centres, scales, columns = self.centres.copy(), self.scales.copy(), points.T.copy()
        for k, v in enumerate(owned / shares[:, None]):
            trust_mean, trust_scale = 1 / (1 + (v @ v) * np.array([d, d**2]))
            centres[k] += trust_mean * (v @ points - centres[k])
            offsets = columns - centres[k, :, None]
            scales[k] += trust_scale * ((offsets * v) @ offsets.T - scales[k])
        return Proposal((shares + 0.02) / (shares + 0.02).sum(), centres, scales)

    def extended(self, point: np.ndarray) -> "Proposal":
        """With one more component, at a point where the mixture is too thin."""
        nearest = self.log_parts(point[None]).argmax()
        return Proposal(
            np.append(0.8 * self.shares, 0.2),
            np.vstack([self.centres, point]),
            np.vstack([self.scales, self.scales[[nearest]]]),
        )

    def repaired(self, points: np.ndarray, w: np.ndarray) -> "Proposal":
        """Refitted to a large sample, with a new component at each of its heaviest points."""
        proposal = reduce(Proposal.extended, points[np.argsort(w)[-3:]], self)
        for _ in range(8):
            proposal = proposal.refitted(points, w)
        return proposal


def _adapt(
    log_q: LogDensity, starts: Sequence[np.ndarray], pairs: int, rng: np.random.Generator
) -> Proposal:
    """Put a component on each peak, and add and refit components until the weights are even."""
    heights, centres, scales = zip(*(_laplace(log_q, start) for start in starts), strict=True)
    shares = softmax(np.array(heights) + np.linalg.slogdet(scales).logabsdet / 2)
    matters = shares > 1e-6
    shares = shares[matters] / shares[matters].sum()
    proposal = Proposal(shares, np.array(centres)[matters], np.array(scales)[matters])
    for done in range(MAX_ROUNDS):
        points = proposal.draw(pairs * (1 + done), rng)
        w = softmax(proposal.log_weights(log_q, points))
        good = 1 / (w @ w) > GOOD_EFFICIENCY * len(w)
        if done and not good:
            proposal = proposal.extended(points[w.argmax()])
        heavy = w > 0.05 / len(w)  # in many dimensions, most points would teach it nothing
        for _ in range(1 if len(proposal.shares) == 1 else 5):
            proposal = proposal.refitted(points[heavy], w[heavy])
        if done and good:
            break
    return proposal


def find_peak(log_q: LogDensity, start: np.ndarray) -> tuple[float, np.ndarray]:
    """The nearest peak's height and place."""
    from scipy.optimize import minimize

    d = len(start)
    steps = STEP / 10 * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        values = -log_q(x + steps).clip(-1e100)
        return values[0], (values[1 : d + 1] - values[d + 1 :]) / (2 * STEP / 10)

    peak = minimize(loss, start, jac=True, method="BFGS", options={"gtol": 0.01})
    return -peak.fun, peak.x


def _laplace(log_q: LogDensity, start: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The nearest peak's height and place, and the inverse of its curvature."""
    (height, peak), d, axes = find_peak(log_q, start), len(start), np.eye(len(start))
    rows, columns = np.triu_indices(d)
    steps = STEP * np.vstack([axes, axes[rows] + axes[columns]])
    drops = (2 * height - log_q(peak + steps) - log_q(peak - steps)) / STEP**2
    if not np.isfinite(drops).all():
        raise np.linalg.LinAlgError("The peak is at the edge of the density's support.")
    curvature = np.empty((d, d))
    mixed = (drops[d:] - drops[rows] - drops[columns]) / 2
    curvature[rows, columns] = curvature[columns, rows] = mixed
    # On a plateau the curvature says little, and the refitting has to find the width.
    sizes, directions = np.linalg.eigh(curvature)
    return height, peak, directions / np.abs(sizes).clip(1e-6) @ directions.T
