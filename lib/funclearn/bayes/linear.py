"""Gaussian regression: sample its variances, then put the coefficients and group effects back."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtr, ndtri

from funclearn.bayes.exact import integrate
from funclearn.bayes.importance import Sample, importance_sample, knee
from funclearn.bayes.marginal import Marginal, integrate_out
from funclearn.bayes.matrices import Design, Grouping
from funclearn.bayes.prior import Prior, half_cauchy
from funclearn.bayes.statistics import summarise_design
from funclearn.errors import NotConverged


class LinearModel:
    def __init__(self, design: Design, prior: Prior) -> None:
        self.prior, self.predictors = prior, summarise_design(design).under(prior)
        self.design = self.predictors.design or design
        self.predictors.residual_sd()  # refuses a model without noise, before any work
        self.samples: dict[str | None, Sample] = {}  # by the term that each model lacks

    def sample(self, without: str | None, draws: int, rng: np.random.Generator) -> Sample:
        """Draws of [σ², Σ flattened], and the evidence."""
        marginal = integrate_out(self.predictors, self.prior, without)
        if marginal.crossed_levels:
            return _sample_crossed(marginal, draws, rng)
        from funclearn.bayes.sampling import sample_variances  # only this route needs PyMC

        variances, stats, evidence = sample_variances(marginal, draws, rng)
        if len(marginal.sd_scales) <= 2:
            # Chains that all miss a second peak look converged. The quadrature sees it.
            gap = evidence.log_marginal_likelihood - integrate(marginal)
            if abs(gap) > 0.05 + 5 * evidence.standard_error:
                raise NotConverged(
                    f"The sampler missed part of the posterior: its log evidence is {gap:+.2f} "
                    "from the exact one. Does the prior suit the outcome's units?"
                )
        return Sample(variances, evidence, stats)

    def describe(self, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Draws of β, σ and Σ in the data's units, and a summary of each reported coefficient."""
        marginal, variances = integrate_out(self.predictors, self.prior), self.samples[None].points
        shape, size = variances.shape[:2], len(self.predictors.z_sds)
        means, roots = marginal.coefficients(np.concatenate(variances))
        beta = means + np.matvec(roots, rng.standard_normal(means.shape))
        sigma = marginal.unit * np.sqrt(variances[..., 0])
        variables = {"coefficient": beta.reshape(*shape, -1), "sigma": sigma}
        if size:
            units = marginal.unit / self.predictors.z_sds
            covariance = variances[..., 1:].reshape(*shape, size, size)
            variables["covariance"] = covariance * np.outer(units, units)
        change = self.design.to_zero[0]
        mixtures = zip(change @ means.T, np.linalg.norm(change @ roots, axis=2).T, strict=True)
        return variables, np.array([_mixture_summary(*mixture) for mixture in mixtures])

    def one_sided(self, term: str, sign: int, rng: np.random.Generator) -> tuple[float, float]:
        """The log evidence, and its error, when a coefficient may have only one sign.

        That is 2·P(sign | y) times the model's evidence. Where the sign is improbable, the
        variances that allow it are those of the model without the term, whose draws then serve.
        """
        from arviz_stats.base import array_stats

        full, j = integrate_out(self.predictors, self.prior), self.predictors.terms.index(term)
        estimates = []
        for without in (None, term):
            points, base, _ = self.samples[without]
            variances, source = (
                np.concatenate(points),
                integrate_out(self.predictors, self.prior, without),
            )
            means, roots = full.coefficients(variances)
            log_w = np.log(2) + log_ndtr(sign * means[:, j] / np.linalg.norm(roots[:, j], axis=1))
            log_w += full.log_likelihood(variances) - source.log_likelihood(variances)
            w = np.exp(log_w - log_w.max())
            ess = array_stats.ess(w.reshape(points.shape[:2]), method="mean") if w.std() else 1
            error = np.hypot(w.std() / w.mean() / np.sqrt(ess), base.standard_error)
            estimates.append((base.log_marginal_likelihood + log_w.max() + np.log(w.mean()), error))
        log_z, error = min(estimates, key=lambda estimate: estimate[1])
        if error > 0.1:
            raise NotConverged(f"The one-sided evidence has an error of {error:.2f}: sample more.")
        return float(log_z), float(error)

    def draw_effects(
        self, beta: np.ndarray, sigma: Any, roots: list[np.ndarray], rng: np.random.Generator
    ) -> list[np.ndarray]:
        """For each grouping, effects (draw, group, effect), given β, σ and a root R of Σ = RR'.

        With b = Ru and residuals r = y − Xβ, each group's u is normal with precision
        I + R'Z'ZR / σ², and its mean is the inverse of that times R'Z'r / σ².
        """
        design = self.design
        people, *items = design.groupings
        x, z = design.x.to_numpy(), design.z.to_numpy()
        roots = [root / sigma[:, None, None] for root in roots]

        def totals(grouping: Grouping, columns: np.ndarray) -> np.ndarray:
            rows = np.arange(len(z))
            return np.stack([csr_array((c, (grouping.codes, rows))) @ columns for c in z.T], axis=1)

        def residual_totals(grouping: Grouping) -> np.ndarray:  # Z'r / σ as (draw, group, effect)
            fitted = np.einsum("gec,dc->dge", totals(grouping, x), beta)
            return (totals(grouping, design.y) - fitted) / sigma[:, None, None]

        def normal(precision: np.ndarray, shift: np.ndarray) -> np.ndarray:
            noise = np.matvec(np.linalg.cholesky(precision), rng.standard_normal(shift.shape))
            return np.linalg.solve(precision, (shift + noise)[..., None])[..., 0]

        gram, own, effects = totals(people, z), residual_totals(people), []
        if items:  # their effects come first, with the people's integrated out
            shared = csr_array((np.ones(len(z)), (people.codes, items[0].codes))).toarray()
            drawn = residual_totals(items[0])
            for d, (s, t) in enumerate(np.hstack(roots)[..., 0]):
                explained = shared.T * (s**2 / (1 + s**2 * gram[:, 0, 0]))  # (item, person)
                information = np.diag(shared.sum(axis=0)) - explained @ shared
                shift = t * (drawn[d] - explained @ own[d])[:, 0]
                drawn[d, :, 0] = t * normal(np.eye(len(shift)) + t**2 * information, shift)
            own, effects = own - shared @ drawn, [drawn]
        for d, root in enumerate(roots[0]):
            own[d] = normal(np.eye(len(root)) + root.T @ gram @ root, own[d] @ root) @ root.T
        return [sigma[:, None, None] * b for b in (own, *effects)]


def _sample_crossed(marginal: Marginal, draws: int, rng: np.random.Generator) -> Sample:
    span = 3 * marginal.resolution

    def variances(points: np.ndarray) -> np.ndarray:
        """Two intercepts are independent, so Σ is diagonal."""
        return (span * knee(points)[0])[..., [0, 1, 0, 0, 2]] ** 2 * [1, 1, 0, 0, 1]

    def log_density(points: np.ndarray) -> np.ndarray:
        sizes, log_slopes = knee(points)
        log_prior = log_slopes + np.log(span * half_cauchy(span * sizes, marginal.sd_scales))
        # The unit is σ's least-squares estimate. Far below it there is no mass, only rounding.
        possible = span[0] * sizes[:, 0] > 1e-3
        log_q = np.where(possible, log_prior.sum(axis=1), -np.inf)
        log_q[possible] += marginal.log_likelihood(variances(points[possible]))
        return log_q

    # A prior that contradicts the data can add peaks, where one of the SDs absorbs the conflict.
    conflict = min(1 + np.abs(marginal.change[:-1, -1]).max(initial=0), 1e3)
    starts = [np.log1p(sds / span) for sds in ([1, 1, 1], [1, conflict, 1], [1, 1, conflict])]
    points, evidence, _ = importance_sample(log_density, starts, draws, rng)
    return Sample(variances(points), evidence)


def _mixture_summary(means: np.ndarray, sds: np.ndarray) -> tuple[float, ...]:
    """Mean, SD and shortest 95% interval of an even mixture of normals.

    Each draw of the variances gives a coefficient's whole conditional distribution, which says far
    more about the interval's ends than one more draw would.
    """
    mean, sd = means.mean(), np.sqrt(means.var() + np.mean(sds**2))
    grid = mean + sd * np.sinh(np.linspace(-2.7, 2.7, 101))  # out to 7 SDs
    cdf = ndtr((grid[:, None] - means) / sds).mean(axis=1)
    # On the probit scale the quantiles are almost a straight line, so few points are enough.
    tails = np.linspace(0.001, 0.049, 481)
    lows, highs = np.interp(ndtri([tails, tails + 0.95]), ndtri(cdf.clip(1e-15, 1 - 1e-15)), grid)
    best = np.argmin(highs - lows)
    return mean, sd, lows[best], highs[best]
