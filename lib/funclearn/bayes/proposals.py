"""A mixture of t distributions, adapted to a density so that it can stand in for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from funclearn.bayes.bridge import LogDensity

# Each component mixes two t distributions: one fits the bulk, and one keeps the weights bounded.
DEGREE_SHARES = np.array([0.8, 0.2])
STEP = 0.01  # for finite differences
GOOD_EFFICIENCY = 0.7
MAX_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Proposal:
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
        d, nu, factors = points.shape[1], self.degrees, np.linalg.cholesky(self.scales)
        t = (points - self.centres[:, None]) @ np.linalg.inv(factors).mT
        log_t = gammaln((nu + d) / 2) - gammaln(nu / 2) - d / 2 * np.log(nu * np.pi)
        log_t = log_t - (nu + d) / 2 * np.log1p(np.vecdot(t, t)[..., None] / nu)
        log_sizes = np.log(self.shares) - np.linalg.slogdet(factors).logabsdet
        return logsumexp(log_t, b=DEGREE_SHARES, axis=2) + log_sizes[:, None]

    def log_weights(self, log_q: LogDensity, points: np.ndarray) -> np.ndarray:
        return log_q(points) - logsumexp(self.log_parts(points), axis=0)

    def refitted(self, points: np.ndarray, w: np.ndarray) -> "Proposal":
        """One EM step on weighted points. A component moves as far as its points justify."""
        d, owned = points.shape[1], softmax(self.log_parts(points), axis=0) * w + 1e-100
        shares = owned.sum(axis=1)
        centres, scales = self.centres.copy(), self.scales.copy()
        for k, v in enumerate(owned / shares[:, None]):
            trust_mean, trust_scale = 1 / (1 + (v @ v) * np.array([d, d**2]))
            centres[k] += trust_mean * (v @ points - centres[k])
            offsets = points - centres[k]
            scales[k] += trust_scale * ((offsets.T * v) @ offsets - scales[k])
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


def adapt(log_q: LogDensity, starts: Sequence[np.ndarray], rng: np.random.Generator) -> Proposal:
    """Put a component on each peak, and add and refit components until the weights are even."""
    heights, centres, scales = zip(*(_laplace(log_q, start) for start in starts), strict=True)
    shares = softmax(np.array(heights) + np.linalg.slogdet(scales).logabsdet / 2)
    matters = shares > 1e-6
    shares = shares[matters] / shares[matters].sum()
    proposal = Proposal(shares, np.array(centres)[matters], np.array(scales)[matters])
    for done in range(MAX_ROUNDS):
        points = proposal.draw(250 * (1 + done), rng)
        w = softmax(proposal.log_weights(log_q, points))
        good = 1 / (w @ w) > GOOD_EFFICIENCY * len(w)
        if done and not good:
            proposal = proposal.extended(points[w.argmax()])
        for _ in range(1 if len(proposal.shares) == 1 else 5):
            proposal = proposal.refitted(points, w)
        if done and good:
            break
    return proposal


def _laplace(log_q: LogDensity, start: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The nearest peak's height and place, and the inverse of its curvature."""
    from scipy.optimize import minimize

    d = len(start)
    axes = np.eye(d)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        values = -log_q(x + STEP / 10 * np.vstack([np.zeros(d), axes, -axes])).clip(-1e100)
        return values[0], (values[1 : d + 1] - values[d + 1 :]) / (2 * STEP / 10)

    peak = minimize(loss, start, jac=True, method="BFGS", options={"gtol": 0.01})
    rows, columns = np.triu_indices(d)
    steps = STEP * np.vstack([axes, axes[rows] + axes[columns]])
    drops = (-2 * peak.fun - log_q(peak.x + steps) - log_q(peak.x - steps)) / STEP**2
    if not np.isfinite(drops).all():
        raise np.linalg.LinAlgError("The peak is at the edge of the density's support.")
    curvature = np.empty((d, d))
    mixed = (drops[d:] - drops[rows] - drops[columns]) / 2
    curvature[rows, columns] = curvature[columns, rows] = mixed
    # On a plateau the curvature says little, and the refitting has to find the width.
    sizes, directions = np.linalg.eigh(curvature)
    return -peak.fun, peak.x, directions / np.abs(sizes).clip(1e-6) @ directions.T
