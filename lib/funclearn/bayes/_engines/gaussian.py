"""The Gaussian model: from its sufficient statistics to the likelihood of its variances, and back.

Rotate each person's rows so that the random effects reach only the first few, as many as the rank
of that person's Z. The remaining rows are pure noise. People with the same Z'Z then have the same
covariance and are pooled into one *stratum*, so the cost of a fit follows the number of distinct
designs, not the number of people. Stratum 0 holds everyone's pure-noise rows.

With two grouping factors, the one with more levels plays the people's part, and `crossed.py` deals
with the other.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtr, ndtri

from funclearn.bayes import prior as priors
from funclearn.bayes._engines import Sample, Samples, Variables
from funclearn.bayes._engines.crossed import Items
from funclearn.bayes.bridge import Evidence
from funclearn.bayes.design import Design, Grouping
from funclearn.bayes.formulas import INTERCEPT
from funclearn.bayes.predict import Draws
from funclearn.bayes.prior import Predictors, Prior
from funclearn.errors import NotConverged, Unsupported


class GaussianModel:
    """An engine samples the variances. The coefficients and group effects are then put back."""

    def __init__(self, design: Design, prior: Prior, *engines: str) -> None:
        self.prior, self.engines, self.exact = prior, engines, engines == ("grid",)
        self.predictors = summarise_design(design)._under(prior)
        self.design = self.predictors.design or design
        _ = self.predictors._residual_sd  # refuses a model without noise, before any work

    def sample(self, without: str | None, draws: int, rng: Generator) -> Sample:
        if self.exact and without:  # nothing is asked of this model but its evidence
            draws = 0
        return self._run(integrate_out(self.predictors, self.prior, without), draws, rng)

    def _run(self, marginal: "Marginal", draws: int, rng: Generator) -> Sample:
        """Each engine is tried in turn."""
        for name in self.engines:
            # Imported here, so that only a process that needs PyMC waits for it.
            engine = import_module(f"funclearn.bayes._engines.{name}")
            try:
                return engine.sample(marginal, draws, rng)
            except NotConverged as failure:
                problem = failure
        raise problem

    def describe(self, sample: Sample, rng: Generator) -> tuple[Variables, np.ndarray]:
        """Draws of β, σ and Σ in the data's units, and a summary of each reported coefficient."""
        marginal, variances = integrate_out(self.predictors, self.prior), sample.points
        shape, size = variances.shape[:2], len(self.predictors.z_sds)
        means, roots = marginal.coefficients(np.concatenate(variances))
        beta = means + np.matvec(roots, rng.standard_normal(means.shape))
        sigma = marginal.unit * np.sqrt(variances[..., 0])
        variables = {"coefficient": beta.reshape(*shape, -1), "sigma": sigma}
        if size:
            units = marginal.unit / self.predictors.z_sds
            covariance = variances[..., 1:].reshape(*shape, size, size)
            variables["covariance"] = covariance * np.outer(units, units)
        change, weights = self.design.to_zero[0], np.full(len(means), 1 / len(means))
        if sample.nodes:  # with the grid in place of its draws, no seed changes the summary
            (means, roots), weights = marginal.coefficients(sample.nodes[0]), sample.nodes[1]
        mixtures = zip(change @ means.T, np.linalg.norm(change @ roots, axis=2).T, strict=True)
        return variables, np.array([_mixture_summary(*mixture, weights) for mixture in mixtures])

    def one_sided(self, samples: Samples, term: str, sign: int, rng: Generator) -> Evidence:
        """2·P(sign | y) times the model's evidence.

        Where the sign is improbable, the variances that allow it are those of the model without
        the term, whose draws then serve.
        """
        half = integrate_out(self.predictors, self.prior)
        half = replace(half, side=(self.predictors.terms.index(term), sign))
        if self.exact:  # a grid needs no draws, and is fitted to this very posterior
            return self._run(half, 0, rng).evidence

        from arviz_stats.base import array_stats

        estimates = []
        for without in (None, term):
            points, base, *_ = samples[without]
            source = integrate_out(self.predictors, self.prior, without)
            variances = np.concatenate(points)
            log_w = half.log_likelihood(variances) - source.log_likelihood(variances)
            w = np.exp(log_w - log_w.max())
            ess = array_stats.ess(w.reshape(points.shape[:2]), method="mean") if w.std() else 1
            error = np.hypot(w.std() / w.mean() / np.sqrt(ess), base.standard_error)
            log_z = float(base.log_marginal_likelihood + log_w.max() + np.log(w.mean()))
            estimates.append(replace(base, log_marginal_likelihood=log_z, standard_error=error))
        best = min(estimates, key=lambda estimate: estimate.standard_error)
        if (error := best.standard_error) > 0.1:
            raise NotConverged(f"The one-sided evidence has an error of {error:.2f}: sample more.")
        return best

    def draw_effects(self, population: Draws, rng: Generator) -> list[np.ndarray]:
        """For each grouping, effects (draw, group, effect), given β, σ and a root R of Σ = RR'.

        With b = Ru and residuals r = y − Xβ, each group's u is normal with precision
        I + R'Z'ZR / σ², and its mean is the inverse of that times R'Z'r / σ².
        """
        design, beta, sigma = self.design, population.beta, population.sigma
        people, items = design.groupings[0], self.predictors.items
        x, z = design.x.to_numpy(), design.z.to_numpy()
        roots = [root / sigma[:, None, None] for root in population.roots]

        def residual_totals(grouping: Grouping) -> np.ndarray:  # Z'r / σ as (draw, group, effect)
            sums = _sum_outer(z, np.column_stack([x, design.y]), grouping.codes)
            return np.tensordot(
                np.insert(-beta, x.shape[1], 1, axis=1) / sigma[:, None], sums, (1, 2)
            )

        gram, own, effects = _sum_outer(z, z, people.codes), residual_totals(people), []
        if items:  # their effects come first, with the people's integrated out
            drawn = residual_totals(design.groupings[1])
            for d, (s, t) in enumerate(np.hstack(roots)[..., 0] ** 2):
                explained = items.shared.T @ (own[d] * s / (1 + s * gram[:, 0]))
                drawn[d, :, 0] = items.draw(s, t, (drawn[d] - explained)[:, 0], rng)
                own[d] -= items.shared @ drawn[d]
            effects = [drawn]
        (sizes, axes), groups, size = np.linalg.eigh(gram), len(gram), z.shape[1]
        gram_root = (axes * np.sqrt(sizes.clip(0))[:, None]).transpose(1, 2, 0).copy()
        for d, root in enumerate(roots[0]):
            precision = (
                np.eye(size).reshape(-1, 1) + np.kron(root, root).T @ gram.reshape(groups, -1).T
            )
            inverse, _ = invert(list(precision.reshape(size, size, groups)))
            # Noise whose covariance is the precision turns the mean into a draw.
            of_prior, of_data = rng.standard_normal((2, size, groups))
            shift = of_prior + root.T @ (own[d].T + (gram_root * of_data).sum(axis=1))
            own[d] = (root @ (np.reshape(inverse, (size, size, groups)) * shift).sum(axis=1)).T
        return [np.multiply(b, sigma[:, None, None], out=b) for b in (own, *effects)]


def _mixture_summary(means: np.ndarray, sds: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """Mean, SD and shortest 95% interval of a mixture of normals.

    Each draw of the variances gives a coefficient's whole conditional distribution, which says far
    more about the interval's ends than one more draw would.
    """
    mean = weights @ means
    sd = np.sqrt(weights @ ((means - mean) ** 2 + sds**2))
    width = weights @ np.hypot(means - mean, sds)  # with very few rows, the tails swell the SD
    grid = mean + width * np.sinh(np.linspace(-3.5, 3.5, 141))  # out to 16 widths
    cdf = ndtr((grid[:, None] - means) / sds) @ weights
    # On the probit scale the quantiles are almost a straight line, so few points are enough.
    tails = np.linspace(0.001, 0.049, 481)
    lows, highs = np.interp(ndtri([tails, tails + 0.95]), ndtri(cdf.clip(1e-15, 1 - 1e-15)), grid)
    best = np.argmin(highs - lows)
    return mean, sd, lows[best], highs[best]


class Strata(NamedTuple):
    counts: np.ndarray  # (rank, stratum): how many such rows were pooled
    loadings: np.ndarray  # (rank, stratum, effect): the rotated Z / z_sds
    scatter: np.ndarray  # (rank, rank, stratum, column, column): cross-products of Q


@dataclass(frozen=True, eq=False)
class Statistics(Predictors):
    """All that the likelihood of a Gaussian regression needs from its table.

    Get one from `summarise`, from `summarise_people` or as `fit.statistics`, and pass it to
    `exact_log_bf` or `sensitivity`.

    Attributes
    ----------
    columns, terms : tuple of str
        The name of each column of X, and of the term that it belongs to.
    outcome_mean, outcome_sd : float
        What the default prior scales to.
    """

    root: np.ndarray = field(repr=False)  # T, where [X y] = QT
    z_sds: np.ndarray = field(repr=False)  # of each random slope's predictor; 1 for an intercept
    strata: Strata = field(repr=False)
    design: Design | None = field(default=None, repr=False)
    items: Items | None = field(default=None, repr=False)
    _recoded: dict[tuple[bool, bool], "Statistics"] = field(default_factory=dict, repr=False)

    def _under(self, prior: Prior) -> "Statistics":
        """The statistics of the columns, centred or not, to which this prior applies."""
        centred = priors.centres(prior, self)
        if self.design is None or centred == self.design.centred:
            return self
        if centred not in self._recoded:
            self._recoded[centred] = summarise_design(self.design.recoded(centred))
        return self._recoded[centred]

    @cached_property
    def _residual_sd(self) -> float:
        """The least-squares estimate of σ from the pure-noise rows."""
        within = self.items.scatters[0] if self.items else self.strata.scatter[0, 0, 0]
        sizes, axes = np.linalg.eigh(within[:-1, :-1])
        varies = sizes > 1e-12 * max(sizes[-1], 1)
        share = within[-1, -1] - np.sum((within[-1, :-1] @ axes[:, varies]) ** 2 / sizes[varies])
        if (df := self.strata.counts[0, 0] - varies.sum()) < 1:
            raise Unsupported("There are too few rows to tell the noise from the model's effects.")
        if share < 1e-13 or abs(self.root[-1, -1]) <= 1e-13 * np.linalg.norm(self.root[:, -1]):
            raise Unsupported("The model fits the outcome exactly, so there is no noise to weigh.")
        return float(abs(self.root[-1, -1]) * np.sqrt(share / df))


def summarise_design(design: Design) -> Statistics:
    if design.trials is not None:
        raise Unsupported(
            "The exact route is for Gaussian models, and this outcome is yes or no. Use `regress`, "
            'or pass family="gaussian".'
        )
    x, y, z = design.x, design.y, design.z
    if len(x) <= x.shape[1]:
        raise Unsupported(f"{len(x)} rows are too few for {x.shape[1]} predictors.")
    predictors = priors.predictors_of(design, y.mean(), y.std(ddof=1))
    basis, root = np.linalg.qr(np.column_stack([x, y]))
    z_sds = np.where(z.columns == INTERCEPT, 1.0, z.to_numpy().std(axis=0, ddof=1))
    items = None
    match design.groupings:
        case []:  # every row is pure noise
            size = np.full((1, 1), float(len(x)))
            strata = Strata(size, np.zeros((1, 1, 0)), np.eye(len(root))[None, None, None])
        case [people]:
            priors.require_independent(z.to_numpy(), list(z), "random effects")
            strata = _stratify(basis, z.to_numpy() / z_sds, people.codes)
        case both:
            z_sds, items = np.ones(2), Items(basis, *both)
            of_q = list(items.scatters[:, items.levels :, items.levels :])
            strata = intercept_strata(np.bincount(both[0].codes), of_q, [1, 0])
    return Statistics(
        **vars(predictors), root=root, z_sds=z_sds, strata=strata, design=design, items=items
    )


def _stratify(basis: np.ndarray, z: np.ndarray, groups: np.ndarray) -> Strata:
    """With Z'Z = UΛU', a person's rotated rows are Λ^(−½)U'Z'Q and their loadings Λ^½U'."""
    gram = _sum_outer(z, z, groups)
    _, first, stratum, people = np.unique(
        gram.round(9), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    sizes, axes = np.linalg.eigh(gram[first])
    reached = sizes > 1e-13 * sizes[:, -1:]
    rank = reached.sum(axis=1).max()
    sizes, reached, axes = sizes[:, -rank:], reached[:, -rank:], axes[..., -rank:].mT
    lengths = np.sqrt(np.where(reached, sizes, 1))[..., None]
    rotation = (reached[..., None] * axes / lengths)[stratum]
    rotated = rotation @ _sum_outer(z, basis, groups)
    noise = basis - np.einsum("nq,nqc->nc", z, (rotation.mT @ rotated)[groups])

    width = basis.shape[1]
    counts = np.pad(reached.T * people, [(0, 0), (1, 0)]).astype(float)
    counts[0, 0] = len(basis) - counts.sum()
    loadings = np.pad((reached[..., None] * axes * lengths), [(1, 0), (0, 0), (0, 0)])
    flat = rotated.reshape(len(rotated), -1)
    scatter = _sum_outer(flat, flat, stratum + 1).reshape(-1, rank, width, rank, width)
    scatter[0, 0, :, 0] = noise.T @ noise
    return Strata(counts, loadings.swapaxes(0, 1), scatter.transpose(1, 3, 0, 2, 4))


def intercept_strata(sizes: np.ndarray, scatters: list[np.ndarray], reach: list[int]) -> Strata:
    """A stratum for each number of rows that a person has. `reach` marks the people's effect."""
    distinct, count = np.unique(sizes, return_counts=True)
    counts = np.append(sizes.sum() - len(sizes), count)[None].astype(float)
    loadings = np.sqrt(np.append(0, distinct))[None, :, None] * reach
    return Strata(counts, loadings, np.array([[scatters]]))


def _sum_outer(a: np.ndarray, b: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A'B over the rows of each label."""
    rows = np.arange(len(labels))
    return np.stack([csr_array((column, (labels, rows))) @ b for column in a.T], axis=1)


@dataclass(frozen=True, eq=False)
class Marginal:
    """The likelihood of one model's variances, with everything Gaussian integrated out.

    A stratum with m people, loadings R and cross-products S has covariance V = σ²I + RΣR'. With P
    the prior's cross-products, let LL' = P + Σ V⁻¹·S over strata. For p coefficients,

        log p(y | σ, Σ) = constant − ½ Σ m log|V| − Σ_{j ≤ p} log L_jj − ½ L²_{p+1,p+1},

    and the first p rows of L also give the normal distribution of the coefficients, given σ and Σ.
    With a second grouping factor, whose variance is Σ's last entry, `items` gives that sum.
    SDs are in multiples of `unit`, whatever the outcome's units.
    """

    unit: float
    sd_scales: np.ndarray
    counts: np.ndarray  # (rank, stratum)
    components: np.ndarray  # (rank, rank, stratum, ·): V is this times [σ², Σ flattened]
    scatter: np.ndarray  # (rank · rank · stratum, column · column)
    prior_scatter: np.ndarray
    change: np.ndarray  # [−β, 1] = change · [−γ, 1], and γ is about standard normal
    constant: float
    conflict: float  # the χ² by which the prior, and leaving out a term, worsen least squares
    items: Items | None
    data_basis: np.ndarray  # from the columns of Q to those of `scatter`
    side: tuple[int, int] | None = None  # a column, and the sign to which its prior is confined

    @property
    def resolution(self) -> np.ndarray:
        """The smallest size of each SD that the data could tell from zero: information^(−¼)."""
        effects = len(self.sd_scales) - 1
        own = self.components[..., [0, *range(1, effects**2 + 1, effects + 1)]]
        information = np.einsum("rs,rrsj->j", self.counts, own**2)
        if self.items:
            information[-1] = self.counts.sum() ** 2 / self.items.levels
        return (information / 2) ** -0.25

    def log_likelihood(self, variances: np.ndarray) -> np.ndarray:
        """log p(y | σ, Σ) for each row of [σ², Σ flattened]."""
        return np.concatenate([self._log_likelihood(block) for block in self._blocks(variances)])

    def _log_likelihood(self, variances: np.ndarray) -> np.ndarray:
        factor, log_det = self._factor(variances)
        diagonal = factor.diagonal(axis1=1, axis2=2).T.copy()
        log_volume = np.log(diagonal[:-1]).sum(axis=0)
        log_p = self.constant - log_det / 2 - log_volume - diagonal[-1] ** 2 / 2
        if self.side:
            (j, sign), (means, roots) = self.side, self.coefficients(variances)
            log_p += np.log(2) + log_ndtr(sign * means[:, j] / np.linalg.norm(roots[:, j], axis=1))
        return log_p

    def coefficients(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of [σ², Σ flattened], the mean of β and a square root of its covariance."""
        factor = np.concatenate([self._factor(block)[0] for block in self._blocks(variances)])
        root = self.change[:-1, :-1] @ np.linalg.inv(factor[:, :-1, :-1]).mT
        return np.matvec(root, factor[:, -1, :-1]) - self.change[:-1, -1], root

    def _blocks(self, variances: np.ndarray) -> list[np.ndarray]:
        """The rows, in blocks that keep the memory small."""
        size = sum(self.scatter.shape) + (self.items.levels if self.items else 0)
        rows = 1 + 2**18 // size
        return [variances[i : i + rows] for i in range(0, max(len(variances), 1), rows)]

    def _factor(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """L and Σ m log|V|."""
        inverse, pivots = invert(list(self.components @ variances.T))
        log_det = self.counts.ravel() @ np.log(np.concatenate(pivots))
        if self.items:
            noise, people, *_, items = variances.T
            left, log_growth = self.items.integrate(people / noise, items / noise)
            total = self.data_basis.T @ left @ self.data_basis / noise[:, None, None]
            log_det += log_growth
        else:
            total = (np.concatenate(inverse).T @ self.scatter).reshape(-1, *self.change.shape)
        try:
            return np.linalg.cholesky(total + self.prior_scatter), log_det
        except np.linalg.LinAlgError as error:
            raise NotConverged("The SDs are too far apart for floating-point numbers.") from error


def integrate_out(statistics: Statistics, prior: Prior, without: str | None = None) -> Marginal:
    """Prepare the model, or the model that lacks one term."""
    statistics = statistics._under(prior)
    unit, prior_rows = statistics._residual_sd, priors.prior_rows(prior, statistics, without)
    data = statistics.root[:, [*statistics.kept(without), -1]] / unit
    # Cross-products of raw columns lose twice the digits; those of orthonormal ones lose none.
    basis, root = np.linalg.qr(np.vstack([data, prior_rows]))
    basis[:, -1] *= root[-1, -1]
    conflict, root[-1, -1] = root[-1, -1] ** 2 - data[-1, -1] ** 2, 1
    data_basis, prior_basis = basis[: len(data)], basis[len(data) :]
    counts, loadings, scatter = statistics.strata

    rank, strata, _ = loadings.shape
    noise = np.broadcast_to(np.eye(rank)[..., None, None], (rank, rank, strata, 1))
    effects = np.einsum("asi,bsj->absij", loadings, loadings).reshape(rank, rank, strata, -1)
    return Marginal(
        unit=unit,
        sd_scales=priors.sd_scales(prior, statistics, statistics.z_sds) / unit,
        counts=counts,
        components=np.concatenate([noise, effects], axis=-1),
        scatter=(data_basis.T @ scatter @ data_basis).reshape(rank**2 * strata, -1),
        prior_scatter=prior_basis.T @ prior_basis,
        change=np.linalg.inv(root),
        constant=np.linalg.slogdet(prior_rows[:, :-1]).logabsdet
        - np.log(np.abs(root.diagonal())).sum()
        - counts.sum() * np.log(np.sqrt(2 * np.pi) * unit),
        conflict=conflict,
        items=statistics.items,
        data_basis=data_basis,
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
