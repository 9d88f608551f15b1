"""Logistic regression, with each person's intercept integrated out by quadrature.

A person with k successes in all, from n_j trials at log odds η_j + s·z, contributes

    exp(Σ y_j η_j) ∫ exp(k·s·z − Σ n_j log(1 + exp(η_j + s·z))) Normal(z | 0, 1) dz.

The integral depends on their answers through k alone, so people with the same trials and the same
k are pooled into one *stratum*.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import logit, roots_hermitenorm, softmax

from funclearn.bayes import prior as priors
from funclearn.bayes._engines import Sample, Samples, Variables
from funclearn.bayes._engines.importance import find_peak, importance_sample, knee, log_sum, log_t
from funclearn.bayes.bridge import Evidence
from funclearn.bayes.design import Design
from funclearn.bayes.predict import Draws, log_choose, softplus
from funclearn.bayes.prior import Prior, half_cauchy, predictors_of
from funclearn.errors import NotConverged, Unsupported

LOGISTIC_SD = np.pi / np.sqrt(3)  # of the noise that a logistic model implies, in log odds
DEGREES = 3  # of the default prior's t: the fewest that give separated answers a mean and an SD
STEEP = 6  # log odds, beyond which the sampler's scale turns logarithmic
MAX_STRETCH = 15  # that is, to log odds of several million
# Numbers of nodes. Each is tried in turn, until the larger one beside it changes nothing.
NODES = {7: 15, 10: 15, 15: 60, 60: 180, 180: 540}
MAX_HERMITE_NODES = 15
MAX_QUADRATURE_ERROR = 0.002


class LogisticModel:
    """Importance sampling draws the coefficients and the people's SD s."""

    def __init__(self, design: Design, prior: Prior) -> None:
        assert design.trials is not None
        n, y = design.trials, design.y
        centred = priors.centres(prior, predictors_of(design, 0, LOGISTIC_SD))
        self.design = design = design.recoded(centred)
        self.prior, self.predictors = prior, predictors_of(design, 0, LOGISTIC_SD)
        self.strata, self.grouped = _stratify(design, n), bool(design.groupings)
        self.people = len(self.strata.of_person)
        if self.grouped and np.bincount(design.groupings[0].codes, n).max() < 2:
            raise Unsupported("There are too few rows for a random intercept: one to each group.")
        self.score = y @ design.x.to_numpy()  # Σ y_j η_j = score · β
        self.constant = log_choose(n, y).sum()
        self.size = n.sum()

    def sample(
        self, without: str | None, draws: int, rng: Generator, side: tuple[int, int] | None = None
    ) -> Sample:
        """Draws (chain, draw, ·) of [β, s], and the evidence.

        `side` is a column and a sign, to which that coefficient's prior is then confined.
        """

        def error(nodes: int, points: np.ndarray) -> float:
            ours, finer = (_Density(self, without, n, side)(points) for n in (nodes, NODES[nodes]))
            return np.abs(ours - finer).mean()

        roughest = _Density(self, without, min(NODES), side)
        peak = find_peak(roughest, roughest.start)[1] if self.grouped else roughest.start
        for nodes in NODES:
            # Too few nodes mostly show at the peak already, which saves sampling with them.
            if nodes < MAX_HERMITE_NODES and error(nodes, peak[None]) > MAX_QUADRATURE_ERROR / 2:
                continue
            density = _Density(self, without, nodes, side)
            try:
                points, evidence, *_ = importance_sample(density, [density.start], draws, rng)
            except NotConverged:
                if self.grouped and nodes <= MAX_HERMITE_NODES:  # too few may be the cause
                    continue
                raise
            if error(nodes, np.concatenate(points[:, :: draws // 10])) <= MAX_QUADRATURE_ERROR:
                beta, s, _ = density.constrain(np.concatenate(points))
                return Sample(np.vstack([beta, s]).T.reshape(*points.shape[:2], -1), evidence)
        raise NotConverged("People differ too much for the quadrature over their intercepts.")

    def describe(self, sample: Sample, rng: Generator) -> tuple[Variables, None]:
        spread = {"covariance": sample.points[..., -1:, None] ** 2} if self.grouped else {}
        return {"coefficient": sample.points[..., :-1], **spread}, None

    def one_sided(self, samples: Samples, term: str, sign: int, rng: Generator) -> Evidence:
        return self.sample(None, 500, rng, (self.predictors.terms.index(term), sign)).evidence

    def draw_effects(self, population: Draws, rng: Generator) -> list[np.ndarray]:
        """Each person's intercept (draw, person, 1), given β and s.

        It is chosen from a fine grid whose offset is random, so any value can be drawn.
        """
        s, stratum, intercepts = population.roots[0][:, 0, 0], self.strata.of_person, []
        for block in _blocks(len(s), 15 * max(self.people, len(self.strata.x))):
            offset = rng.uniform(-0.5, 0.5, len(block))
            z, terms = self.strata.quadrature(population.beta[block].T, s[block], 60, offset)
            mass = np.cumsum(softmax(terms, axis=0), axis=0)[:, stratum]
            node = (mass < mass[-1] * rng.random(mass.shape[1:])).sum(axis=0)
            intercepts.append(s[block] * z[node, stratum[:, None], np.arange(len(block))])
        return [np.hstack(intercepts).T[..., None]]


class _Density:
    """The joint density of the data and of parameters that are about standard normal."""

    def __init__(
        self, model: LogisticModel, without: str | None, nodes: int, side: tuple[int, int] | None
    ) -> None:
        x, self.model, self.nodes, self.side = model.predictors, model, nodes, side
        kept, rows = x.kept(without), priors.prior_rows(model.prior, x, without)
        # A confined coefficient goes last, where the triangular basis gives it its own axis.
        order = np.argsort([side is not None and j == side[0] for j in kept], stable=True)
        self.kept, self.prior_rows = np.array(kept, dtype=int)[order], rows[:, order]
        self.prior_means = rows[:, -1:]
        self.blocks = [
            block for block in priors.default_blocks(model.prior, x, without) if block.any()
        ]
        moments = np.vstack([x.means, x.spread])[:, self.kept]
        information = moments * np.sqrt(model.size / 4)
        prior_log_odds = np.linalg.norm(moments @ np.linalg.inv(self.prior_rows))
        self.vague = LOGISTIC_SD + prior_log_odds * np.sqrt(model.people)
        self.basis = np.linalg.inv(np.linalg.qr(np.vstack([information, self.prior_rows]), "r"))
        self.basis *= np.sign(self.basis.diagonal())
        # As in the Gaussian model, with noise of variance 4: that of a fair coin's log odds.
        self.span = 3 * (model.size**2 / model.people / 32) ** -0.25
        self.scale = priors.sd_scales(model.prior, x, np.ones(1))[1]
        self.start = np.append(np.zeros(len(kept)), [0.5] * model.grouped)
        self.constant = model.constant + np.linalg.slogdet(self.prior_rows @ self.basis).logabsdet

    def constrain(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """β (column, draw), s, and the log of the prior's density at the points."""
        gamma, log_prior = points.T[: len(self.kept)].copy(), np.zeros(len(points))
        if self.side:
            log_prior += np.log(2) - softplus(-gamma[-1])
            gamma[-1] = self.side[1] * softplus(gamma[-1])
        if len(gamma):
            # Separated answers leave the prior's long tail in every direction of a cone. Stretching
            # each point along its own ray shortens the tail, and keeps the cone straight.
            r = np.linalg.norm(gamma, axis=0) / np.sqrt(self.model.size / 4) / STEEP + 1e-100
            log_prior[r > MAX_STRETCH] = -np.inf
            stretch = np.sinh(r := r.clip(max=MAX_STRETCH)) / r
            gamma *= stretch
            log_prior += (len(gamma) - 1) * np.log(stretch) + np.log(np.cosh(r))
        beta, s = np.zeros((len(self.model.score), len(points))), np.zeros(len(points))
        if self.model.grouped:
            size, log_slope = knee(points[:, -1])
            s = self.span * size
            log_prior += log_slope + np.log(self.span * half_cauchy(s, self.scale))
            # The data fix the population's log odds, which are about β / √(1 + s²/SD²).
            # From an s of `vague` on, they say less about β than its prior does.
            gamma *= (growth := np.hypot(1, s / LOGISTIC_SD) / np.hypot(1, s / self.vague))
            log_prior += len(gamma) * np.log(growth)
        beta[self.kept] = self.basis @ gamma
        squares = (self.prior_rows @ beta[self.kept] - self.prior_means) ** 2
        normal = np.ones(len(squares), bool)
        for block in self.blocks:
            log_prior += log_t(squares[block].sum(axis=0), block.sum(), DEGREES)
            normal &= ~block
        log_prior -= np.sum(squares[normal] + np.log(2 * np.pi), axis=0) / 2
        return beta, s, log_prior

    def __call__(self, points: np.ndarray) -> np.ndarray:
        (beta, s, log_q), strata = self.constrain(points), self.model.strata
        people = np.bincount(strata.of_person)
        for block in _blocks(len(points), len(strata.x) + self.nodes * len(strata.successes)):
            if self.model.grouped:
                _, terms = strata.quadrature(beta[:, block], s[block], self.nodes)
                log_q[block] += people @ log_sum(terms)
            else:
                log_q[block] -= (strata.trials @ softplus(strata.x @ beta[:, block]))[0]
        return log_q + self.model.score @ beta + self.constant


@dataclass(frozen=True, eq=False)
class Strata:
    """An *entry* is one distinct row of X in one stratum. The last axis is always the draw."""

    x: np.ndarray  # (entry, column)
    owner: np.ndarray  # each entry's stratum
    trials: csr_array  # (stratum, entry)
    successes: np.ndarray  # (stratum, 1)
    sizes: np.ndarray  # (stratum, 1): the number of trials
    of_person: np.ndarray  # each person's stratum

    @cached_property
    def _single_trials(self) -> csr_array:
        return self.trials.astype(np.float32)

    def quadrature(
        self, beta: np.ndarray, s: np.ndarray, nodes: int, offset: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nodes z, and the logs of terms that sum to the integral; both (node, stratum, draw).

        Gauss–Hermite nodes suit a bell-shaped integrand. For someone who is always right, a large
        s gives it a cliff instead, so many nodes are spread evenly in u, with z − cliff ∝ sinh(u).
        """
        eta = self.x @ beta
        if nodes <= MAX_HERMITE_NODES:
            peak, width = self._peak(eta, s, self.successes)
            t, w = _hermite(nodes)
            z, log_dz = peak + width * t, np.log(width) + (np.log(w) + t**2 / 2)
        else:
            # With half a miss or half a success, the peak would be at the cliff.
            k, n = self.successes, self.sizes
            peak, width = self._peak(eta, s, k.clip(0.5, n - 0.5))
            peak = peak.clip(np.where(k == n, -6, -np.inf), np.where(k == 0, 6, np.inf))
            width, reach = np.minimum(width, 2 / s), 7 + np.abs(peak).clip(max=6)
            du = 2 * np.arcsinh(reach / width) / nodes  # out to 7 SDs of the prior
            u = du * (np.arange(nodes)[:, None, None] - (nodes - 1) / 2 + offset)
            z, log_dz = peak + width * np.sinh(u), np.log(width * np.cosh(u) * du)
        terms, tilt = log_dz - np.log(2 * np.pi) / 2, self.successes * s
        # With moderate log odds, one exponential of each η serves every node.
        moderate = np.abs(eta).max() + np.abs(s * z[[0, -1]]).max() < 700
        odds = np.exp(eta) if moderate else None
        for term, node in zip(terms, z, strict=True):
            if odds is None:
                misses = softplus(eta + (s * node)[self.owner])
            else:
                misses = np.exp(s * node).take(self.owner, axis=0)
                np.log1p(np.multiply(misses, odds, out=misses), out=misses)
            term += node * (tilt - node / 2) - self.trials @ misses
        return z, terms

    def _peak(self, eta: np.ndarray, s: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the integrand for k successes is highest, and its width there."""
        n = self.sizes
        share = (k + 0.5) / (n + 1)
        information = n * share * (1 - share)
        gap = logit(share) - self.trials @ eta / np.maximum(n, 1)
        peak = s * information * gap / (1 + s**2 * information)
        # The nodes need only be near the peak, so single precision will do, and is quicker.
        half, trials = eta.astype(np.float32) / 2, self._single_trials
        low, high = s * (k - n) - 1, s * k + 1
        for _ in range(60):  # Newton's method, with bisection wherever a step would overshoot
            lean = (s * peak / 2).astype(np.float32).take(self.owner, axis=0)
            np.tanh(np.add(lean, half, out=lean), out=lean)  # 2p − 1; SciPy's expit is far slower
            expected = (n + trials @ lean) / 2
            curvature = 1 + s**2 * np.maximum(n - trials @ np.square(lean, out=lean), 0) / 4
            width, step = 1 / np.sqrt(curvature), (s * (k - expected) - peak) / curvature
            if not (moving := np.abs(step) > 0.03 * width).any():
                return peak + step, width
            low, high = np.where(step > 0, peak, low), np.where(step > 0, high, peak)
            peak += moving * step.clip((low - peak) / 2, (high - peak) / 2)
        return peak, width


def _stratify(design: Design, trials: np.ndarray) -> Strata:
    cells, cell = np.unique(design.x.to_numpy(), axis=0, return_inverse=True)
    person = design.groupings[0].codes if design.groupings else np.zeros_like(cell)
    counts, successes = csr_array((trials, (person, cell))), np.bincount(person, design.y)
    seen: dict[tuple[Any, ...], int] = {}
    of_person = np.array([
        seen.setdefault((k, *counts.indices[a:b], *counts.data[a:b]), len(seen))
        for k, a, b in zip(successes, counts.indptr, counts.indptr[1:], strict=False)
    ])  # fmt: skip
    first = np.unique(of_person, return_index=True)[1]
    entries = counts[first].tocoo()
    by_entry = csr_array((entries.data, (entries.row, np.arange(entries.nnz))))
    totals = successes[first, None], by_entry.sum(axis=1)[:, None]
    return Strata(cells[entries.col], entries.row, by_entry, *totals, of_person)


@cache
def _hermite(nodes: int) -> np.ndarray:
    """Gauss–Hermite nodes and their weights, each as (node, 1, 1)."""
    return np.array(roots_hermitenorm(nodes))[..., None, None]


def _blocks(draws: int, size: int) -> list[np.ndarray]:
    """The draws, in blocks whose arrays stay in the processor's cache."""
    return np.array_split(np.arange(draws), min(draws, 1 + draws * size // 2**17))
