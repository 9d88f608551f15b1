"""The exact route, for a Gaussian model with at most one random effect: a grid of σ and its SD."""

import numpy as np
from scipy.special import softmax

from funclearn.bayes._engines import Sample
from funclearn.bayes._engines.gaussian import Marginal
from funclearn.bayes.bridge import exact_evidence
from funclearn.bayes.prior import half_cauchy
from funclearn.convergence import CHAINS
from funclearn.errors import NotConverged

NEGLIGIBLE = 18.0  # log density below the peak: e^−18 is 1.5e-8
# A grid that gives an exact sum may have cells of 0.9 SDs, and even draws within those would be 3%
# too widely spread. In cells a quarter as wide, that is 0.2%.
REFINEMENT = 4


def integrate(model: Marginal) -> float:
    """The log evidence."""
    return _fit_grid(model)[2]


def sample(model: Marginal, draws: int, rng: np.random.Generator) -> Sample:
    """The evidence, and independent draws: a cell is chosen by its mass, then a point within it."""
    axes, log_mass, log_evidence = _fit_grid(model)
    weights = softmax(log_mass).ravel()
    matters = weights > weights.max() * np.exp(-NEGLIGIBLE)
    nodes = _sds(model, _crossed(axes)[matters]) ** 2, weights[matters] / weights[matters].sum()
    points = np.empty((0, len(axes)))
    if draws:
        steps = np.array([axis[1] - axis[0] for axis in axes]) / REFINEMENT
        centres = [np.arange(a[0] + h / 2, a[-1], h) for a, h in zip(axes, steps, strict=True)]
        chances = softmax(_log_mass(model, centres)).ravel()
        points = rng.choice(_crossed(centres), CHAINS * draws, p=chances)
        points += steps * rng.uniform(-0.5, 0.5, points.shape)
    variances = _sds(model, points).reshape(CHAINS, draws, len(axes)) ** 2
    return Sample(variances, exact_evidence(log_evidence), nodes=nodes)


def _fit_grid(model: Marginal) -> tuple[list[np.ndarray], np.ndarray, float]:
    """Fit an even grid to the posterior, then refine it until every other point gives its sum.

    The axes are log σ and u, where sd = knee·sinh(u). The integrand is smooth and even in u, so
    the trapezoid rule converges exponentially even when the posterior is highest at sd = 0.
    """
    size = len(model.sd_scales)
    # A prior that contradicts the data can add a second peak, where an SD absorbs the conflict.
    widest = np.sqrt(model.scatter[:, -1].sum()) + np.abs(model.change[:-1, -1]).max(initial=0)
    far = min(np.log(10 * widest / _knee(model)), 16.0)
    boxes, points = [(-3.0, min(far, 9.0)), (0.0, far)][:size], [25] * size
    if model.conflict < 2 * NEGLIGIBLE:  # too little for that, so σ is near its estimate
        error = (2 * model.counts[0, 0]) ** -0.5
        boxes[0] = (-8 * error, 8 * error)
    for _ in range(60):
        axes = [np.linspace(*box, n) for box, n in zip(boxes, points, strict=True)]
        log_mass = _log_mass(model, axes)
        moved = False
        for i, axis in enumerate(axes):
            low, high = _support(axis, log_mass.max(axis=1 - i), floor=(-np.inf, 0.0)[i])
            if low < axis[0] or high > axis[-1] or high - low < (axis[-1] - axis[0]) / 2:
                boxes[i], moved = (low, high), True
        if moved:
            continue
        mass = np.exp(log_mass - log_mass.max())
        coarse = np.array([mass[::2].sum(), mass[:, ::2].sum()][:size])
        rough = np.abs(2 * coarse / mass.sum() - 1) > 3e-3
        if not rough.any():
            return axes, log_mass, float(log_mass.max() + np.log(mass.sum()))
        points = [2 * n - 1 if refine else n for n, refine in zip(points, rough, strict=True)]
        if np.prod(points) > 1e6:
            break
    raise NotConverged("The quadrature did not settle: the prior and the data conflict too much.")


def _knee(model: Marginal) -> float:
    return min(model.sd_scales[-1], model.components.max() ** -0.5)


def _crossed(axes: list[np.ndarray]) -> np.ndarray:
    return np.column_stack([grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")])


def _sds(model: Marginal, points: np.ndarray) -> np.ndarray:
    return np.hstack([np.exp(points[:, :1]), _knee(model) * np.sinh(points[:, 1:])])


def _log_mass(model: Marginal, axes: list[np.ndarray]) -> np.ndarray:
    """The terms of the sum, with a row for each σ and a column for each sd, if there is one."""
    variances, log_prior = np.empty((len(axes), *map(len, axes))), np.zeros(1)
    for i, u in enumerate(axes):  # the prior is a product, so each axis has a part of its own
        sd = slope = np.exp(u)
        if i:
            sd, slope = _knee(model) * np.array([np.sinh(u), np.cosh(u) * np.where(u, 1, 0.5)])
        variances[i].swapaxes(i, -1)[:] = sd**2
        prior = half_cauchy(sd, model.sd_scales[i]) * slope * (u[1] - u[0])
        log_prior = np.add.outer(log_prior, np.log(prior))
    log_likelihood = model.log_likelihood(variances.reshape(len(axes), -1).T)
    return (log_likelihood + log_prior.ravel()).reshape(len(axes[0]), -1)


def _support(axis: np.ndarray, profile: np.ndarray, floor: float) -> tuple[float, float]:
    """The stretch of an axis that holds the mass, reaching past an end where the mass does."""
    # A narrow peak can hide between points, by up to an eighth of the second difference.
    padded = np.concatenate([profile[:1], profile, profile[-1:]])  # np.pad is ten times slower
    drop_left, drop_right = profile - padded[:-2], profile - padded[2:]
    hidden = np.where((drop_left >= 0) & (drop_right >= 0), (drop_left + drop_right) / 8, 0)
    first, last = np.flatnonzero(profile + hidden > profile.max() - NEGLIGIBLE)[[0, -1]]
    reach = (axis[-1] - axis[0]) * (2 if profile.argmax() in (0, len(axis) - 1) else 0.25)
    edges = np.concatenate([[axis[0] - reach], axis, [axis[-1] + reach]])
    return max(edges[first], floor), edges[last + 2]
