"""The likelihood of a regression's variances, with everything Gaussian integrated out.

A stratum with m people, loadings R and cross-products S has covariance V = σ²I + RΣR'. With P the
prior's cross-products, let LL' = P + Σ V⁻¹·S over strata. For p coefficients,

    log p(y | σ, Σ) = constant − ½ Σ m log|V| − Σ_{j ≤ p} log L_jj − ½ L²_{p+1,p+1},

and the first p rows of L also give the normal distribution of the coefficients, given σ and Σ.
The levels of a second grouping factor are coefficients too, whose prior variance is Σ's last entry.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from funclearn.bayes.prior import Prior
from funclearn.bayes.statistics import Statistics


@dataclass(frozen=True, eq=False)
class Marginal:
    """One model under one prior. SDs are in multiples of `unit`, whatever the outcome's units."""

    unit: float
    sd_scales: np.ndarray
    counts: np.ndarray  # (rank, stratum)
    components: np.ndarray  # (rank, rank, stratum, ·): V is this times [σ², Σ flattened]
    scatter: np.ndarray  # (rank · rank · stratum, column · column)
    prior_scatter: np.ndarray
    change: np.ndarray  # [−β, 1] = change · [−γ, 1], and γ is about standard normal
    constant: float
    crossed_levels: int

    @property
    def resolution(self) -> np.ndarray:
        """The smallest size of each SD that the data could tell from zero: information^(−¼)."""
        effects = len(self.sd_scales) - 1
        own = self.components[..., [0, *range(1, effects**2 + 1, effects + 1)]]
        information = np.einsum("rs,rrsj->j", self.counts, own**2)
        if self.crossed_levels:
            information[-1] = self.counts.sum() ** 2 / self.crossed_levels
        return (information / 2) ** -0.25

    def log_likelihood(self, variances: np.ndarray) -> np.ndarray:
        """log p(y | σ, Σ) for each row of [σ², Σ flattened]."""
        factor, log_det = self._factor(variances)
        diagonal = np.diagonal(factor, axis1=1, axis2=2)
        log_volume = np.log(diagonal[:, :-1]).sum(axis=1)
        return self.constant - log_det / 2 - log_volume - diagonal[:, -1] ** 2 / 2

    def coefficients(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of [σ², Σ flattened], the mean of β and a square root of its covariance."""
        factor, _ = self._factor(variances)
        root = self.change[:-1, :-1] @ np.linalg.inv(factor[:, :-1, :-1]).mT
        return np.matvec(root, factor[:, -1, :-1]) - self.change[:-1, -1], root

    def _factor(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L and Σ m log|V|, in blocks that keep the memory small."""
        blocks = np.array_split(variances, 1 + len(variances) * sum(self.scatter.shape) // 2**21)
        factors, log_dets = zip(*map(self._factor_block, blocks), strict=True)
        return np.concatenate(factors), np.concatenate(log_dets)

    def _factor_block(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inverse, pivots = invert(list(self.components @ variances.T))
        total = np.concatenate(inverse).T @ self.scatter
        total = total.reshape(-1, *self.prior_scatter.shape) + self.prior_scatter
        log_det = np.einsum("rs,rsn->n", self.counts, np.log(pivots))
        levels, level_variance = range(self.crossed_levels), variances[:, -1:]
        total[:, levels, levels] += 1 / level_variance[:, : len(levels)]
        factor = np.linalg.cholesky(total)
        log_det += np.log(factor[:, levels, levels] ** 2 * level_variance).sum(axis=1)
        return factor[:, len(levels) :, len(levels) :].copy(), log_det


def integrate_out(statistics: Statistics, prior: Prior, without: str | None = None) -> Marginal:
    """Prepare the model, or the model that lacks one term."""
    statistics = statistics.under(prior)
    unit, prior_rows = statistics.residual_sd(), prior.rows(statistics, without)
    data = statistics.root[:, [*statistics.kept(without), -1]] / unit
    # Cross-products of raw columns lose twice the digits; those of orthonormal ones lose none.
    basis, root = np.linalg.qr(np.vstack([data, prior_rows]))
    basis[:, -1] *= root[-1, -1]
    root[-1, -1] = 1
    data_basis, prior_basis = basis[: len(data)], basis[len(data) :]
    if levels := statistics.crossed_levels:
        data_basis = block_diag(np.eye(levels), data_basis)
        prior_basis = np.pad(prior_basis, [(0, 0), (levels, 0)])

    loadings = statistics.loadings
    rank, strata, _ = loadings.shape
    noise = np.broadcast_to(np.eye(rank)[..., None, None], (rank, rank, strata, 1))
    effects = np.einsum("asi,bsj->absij", loadings, loadings).reshape(rank, rank, strata, -1)
    return Marginal(
        unit=unit,
        sd_scales=prior.sd_scales(statistics, statistics.z_sds) / unit,
        counts=statistics.counts,
        components=np.concatenate([noise, effects], axis=-1),
        scatter=(data_basis.T @ statistics.scatter @ data_basis).reshape(rank**2 * strata, -1),
        prior_scatter=prior_basis.T @ prior_basis,
        change=np.linalg.inv(root),
        constant=np.linalg.slogdet(prior_rows[:, :-1]).logabsdet
        - np.log(np.abs(root.diagonal())).sum()
        - statistics.counts.sum() * np.log(np.sqrt(2 * np.pi) * unit),
        crossed_levels=levels,
    )


def invert(matrix: list[Any]) -> tuple[list[Any], list[Any]]:
    """A positive definite matrix's inverse, flattened, and pivots whose product is its determinant.

    Each entry may be an array, of NumPy or PyTensor. Written out like this, a thousand 2 × 2
    matrices cost a few vector operations instead of a thousand calls to LAPACK.
    """
    size = len(matrix)
    inverse: list[list[Any]] = [[0] * size for _ in range(size)]
    pivots = []
    for j in range(size):
        slopes = [sum(inverse[a][b] * matrix[b][j] for b in range(j)) for a in range(j)]
        pivots.append(matrix[j][j] - sum(slopes[a] * matrix[a][j] for a in range(j)))
        slopes.append(-1)
        for a in range(j + 1):
            for b in range(a + 1):
                inverse[a][b] = inverse[b][a] = inverse[a][b] + slopes[a] * slopes[b] / pivots[j]
    return [entry for row in inverse for entry in row], pivots
