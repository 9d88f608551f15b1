"""Exact evidence for a Gaussian model with at most one random effect: a sum over σ and its SD."""

import numpy as np

from funclearn.bayes._engines.gaussian import Marginal
from funclearn.bayes.prior import half_cauchy
from funclearn.errors import NotConverged

NEGLIGIBLE = 18.0  # log density below the peak: e^−18 is 1.5e-8


def integrate(model: Marginal) -> float:
    """Fit an even grid to the posterior, then refine it until every other point gives its sum.

    The axes are log σ and u, where sd = knee·sinh(u). The integrand is smooth and even in u, so
    the trapezoid rule converges exponentially even when the posterior is highest at sd = 0.
    """
    size = len(model.sd_scales)
    knee = min(model.sd_scales[-1], model.components.max() ** -0.5)
    # A prior that contradicts the data can add a second peak, where an SD absorbs the conflict.
    widest = np.sqrt(model.scatter[:, -1].sum()) + np.abs(model.change[:-1, -1]).max(initial=0)
    far = min(np.log(10 * widest / knee), 16.0)
    boxes, points = [(-3.0, min(far, 9.0)), (0.0, far)][:size], [25] * size
    for _ in range(60):
        axes = [np.linspace(*box, n) for box, n in zip(boxes, points, strict=True)]
        density = _log_density(model, axes, knee)
        moved = False
        for i, axis in enumerate(axes):
            low, high = _support(axis, density.max(axis=1 - i), floor=(-np.inf, 0.0)[i])
            if low < axis[0] or high > axis[-1] or high - low < 0.5 * np.ptp(axis):
                boxes[i], moved = (low, high), True
        if moved:
            continue
        mass = np.exp(density - density.max())
        coarse = np.array([mass[::2].sum(), mass[:, ::2].sum()][:size])
        rough = np.abs(2 * coarse / mass.sum() - 1) > 3e-3
        if not rough.any():
            cell = np.prod([axis[1] - axis[0] for axis in axes])
            return float(density.max() + np.log(mass.sum() * cell))
        points = [2 * n - 1 if refine else n for n, refine in zip(points, rough, strict=True)]
        if np.prod(points) > 1e6:
            break
    raise NotConverged("The quadrature did not settle: the prior and the data conflict too much.")


def _log_density(model: Marginal, axes: list[np.ndarray], knee: float) -> np.ndarray:
    """The integrand, with a row for each σ and a column for each sd, if the model has one."""
    sigma = np.exp(axes[0])[:, None]
    sds, weights = [sigma], sigma * half_cauchy(sigma, model.sd_scales[0])
    if len(axes) > 1:
        u = axes[1]
        sds.append(knee * np.sinh(u))
        step = knee * np.cosh(u) * np.where(u == 0, 0.5, 1)
        weights = weights * step * half_cauchy(sds[1], model.sd_scales[1])
    variances = np.stack(np.broadcast_arrays(*sds), axis=-1).reshape(-1, len(sds)) ** 2
    try:
        return model.log_likelihood(variances).reshape(weights.shape) + np.log(weights)
    except np.linalg.LinAlgError as error:
        raise NotConverged("The SDs are too far apart for floating-point arithmetic.") from error


def _support(axis: np.ndarray, profile: np.ndarray, floor: float) -> tuple[float, float]:
    """The stretch of an axis that holds the mass, reaching past an end where the mass does."""
    # A narrow peak can hide between points, by up to an eighth of the second difference.
    padded = np.concatenate([profile[:1], profile, profile[-1:]])  # np.pad is ten times slower
    drop_left, drop_right = profile - padded[:-2], profile - padded[2:]
    hidden = np.where((drop_left >= 0) & (drop_right >= 0), (drop_left + drop_right) / 8, 0)
    first, last = np.flatnonzero(profile + hidden > profile.max() - NEGLIGIBLE)[[0, -1]]
    reach = np.ptp(axis) * (2 if profile.argmax() in (0, len(axis) - 1) else 0.25)
    edges = np.concatenate([[axis[0] - reach], axis, [axis[-1] + reach]])
    return max(edges[first], floor), edges[last + 2]
