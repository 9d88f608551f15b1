"""Draws and evidence of a smooth density in few dimensions, without gradients or compiling.

Points from a heavy-tailed proposal g get weights w = q / g. Their mean is the evidence, and an
independence Metropolis chain run over the same points gives draws from q.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from funclearn.bayes.bridge import Evidence, LogDensity, check_mixing
from funclearn.bayes.proposals import Proposal, adapt
from funclearn.convergence import CHAINS, require_convergence
from funclearn.errors import NotConverged

GOOD_ERROR = 0.005  # of the log evidence, at which to stop
MAX_ERROR = 0.05
MAX_BATCHES = 24
ATTEMPTS = 3  # after each that fails, the proposal learns from its points


class Sample(NamedTuple):
    """What any of the regressions' samplers gives for one model."""

    points: np.ndarray  # (chain, draw, parameter)
    evidence: Evidence
    stats: Any = None  # NUTS's own record


def knee(u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An SD on the scale of `sampling.Knee`, and the log of its derivative."""
    rise = np.logaddexp(0, 8 * u.clip(-20, 12)) / 8
    return np.expm1(rise), np.where(u < 12, rise - np.logaddexp(0, -8 * u), -np.inf)


def importance_sample(
    log_q: LogDensity, starts: Sequence[np.ndarray], draws: int, rng: np.random.Generator
) -> Sample:
    """Draws of q / Z, and the evidence Z. Peaks are sought from `starts`.

    The parameters should be scaled so that q changes smoothly over steps of 0.1.
    """
    if not len(starts[0]):  # nothing is unknown
        exact = Evidence(
            log_q(np.empty((1, 0)))[0], 0.0, 0.0, "exact", 0, 1.0, CHAINS * draws, 0, 0
        )
        return Sample(np.empty((CHAINS, draws, 0)), exact)
    try:
        proposal = adapt(log_q, starts, rng)
    except np.linalg.LinAlgError as singular:
        raise NotConverged("The posterior has no clear peak to sample around.") from singular
    for _ in range(ATTEMPTS):
        for batch, (points, log_w, error) in enumerate(_batches(log_q, proposal, draws, rng), 1):
            if error <= GOOD_ERROR or batch == MAX_BATCHES:
                try:
                    return _checked_sample(points, log_w, error, batch, rng)
                except NotConverged as failure:
                    problem = failure
        proposal = proposal.repaired(np.concatenate(points), softmax(log_w.ravel()))
    raise problem


def _batches(
    log_q: LogDensity, proposal: Proposal, draws: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Ever more points (chain, draw, ·), their log weights, and the error of the log evidence."""
    points, log_w = np.empty((CHAINS, 0, proposal.centres.shape[1])), np.empty((CHAINS, 0))
    for _ in range(MAX_BATCHES):
        new = proposal.draw(CHAINS * draws // 2, rng)
        points = np.hstack([points, new.reshape(CHAINS, draws, -1)])
        log_w = np.hstack([log_w, proposal.log_weights(log_q, new).reshape(CHAINS, draws)])
        # Half of the chains hold the mirror images of the other half.
        pairs = np.exp(log_w - log_w.max()).reshape(2, -1).mean(axis=0)
        yield points, log_w, float(pairs.std() / pairs.mean() / np.sqrt(pairs.size))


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
