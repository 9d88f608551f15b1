"""The t-test and its default Bayes factor (Rouder et al., 2009)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, stdtr

from funclearn.errors import InputError, Unsupported
from funclearn.inputs import finite_number, match_rows, refuse_codes


def jzs_log_bf(t: float, n1: int, n2: int | None = None, scale: float = 2**-0.5) -> float:
    """The default Bayes factor of a two-sided t-test, with a Cauchy prior on the effect size.

    Without `n2`, N = n1 and ν = n1 − 1. With it, N = n1·n2/(n1 + n2) and ν = n1 + n2 − 2. Then::

        BF = ∫ (1 + Ng)^(−½) [(1 + t²/(ν(1 + Ng))) / (1 + t²/ν)]^(−(ν+1)/2) p(g) dg,
        g ~ InverseGamma(½, scale²/2).

    Parameters
    ----------
    t : float
        The t statistic.
    n1 : int
        The number of pairs, or the size of the first group.
    n2 : int, optional
        The size of the second group. Without it, the test is paired or one-sample.
    scale : float
        The scale of the Cauchy prior on Cohen's d. The default is √2/2.

    Returns
    -------
    float
        The natural log of the Bayes factor, which is above zero if it favours an effect.

    Examples
    --------
    >>> round(jzs_log_bf(3.5, 20), 2)
    2.84
    """
    sizes = [n1] if n2 is None else [n1, n2]
    df = sum(sizes) - len(sizes)
    if not all(n >= 1 and float(n).is_integer() for n in sizes) or df < 1:
        raise InputError(f"Sample sizes must be whole and leave a degree of freedom, not {sizes}.")
    if np.ndim(t) or isinstance(t, str) or not abs(t) < 1e100:
        raise InputError(f"t must be one finite number, below 1e100 in size, not {t!r}.")
    finite_number(scale, "The scale", above=0)
    n = 1 / sum(1 / size for size in sizes)
    # In log g the integrand is smooth and dies at both ends, so an even sum is exact to rounding.
    step = 0.05
    log_g = np.arange(2 * np.log(scale) - 12, 2 * np.log(1 + abs(t) + scale) + 40, step)
    spread = 1 + n * np.exp(log_g)
    log_ratio = np.log1p(t**2 / df) - np.log1p(t**2 / df / spread)
    log_prior = np.log(scale / np.sqrt(2 * np.pi)) - log_g / 2 - scale**2 / 2 * np.exp(-log_g)
    return float(logsumexp((df + 1) / 2 * log_ratio - np.log(spread) / 2 + log_prior, b=step))


@dataclass(frozen=True)
class PairedTest:
    """A two-sided paired t-test.

    Attributes
    ----------
    t, df, p
        The t statistic, its degrees of freedom and its p value.
    d : float
        Cohen's d of the differences.
    log_bf : float
        The log Bayes factor for an effect, from `jzs_log_bf`.
    """

    t: float
    df: int
    p: float
    d: float
    log_bf: float


def paired_test(first: ArrayLike, second: ArrayLike) -> PairedTest:
    """Test the mean of `first − second`: d = mean/SD and t = d·√n.

    Parameters
    ----------
    first, second : array_like
        Two Series are paired by their labels, and two lists by position.

    Returns
    -------
    PairedTest

    Raises
    ------
    Unsupported
        For fewer than two pairs, or differences that do not vary, because t then has no value.

    Examples
    --------
    >>> paired_test([5, 7, 9], [4, 5, 6]).d
    2.0
    """
    first, second = match_rows({"first": first, "second": second})
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if a.ndim != 1 or a.shape != b.shape or not np.isfinite([a, b]).all():
        raise InputError("A paired test needs two equally long lists of finite numbers.")
    refuse_codes("first", a, first)
    refuse_codes("second", b, second)
    if (n := len(a)) < 2:
        raise Unsupported(f"A paired test needs at least two pairs; there are {n}.")
    differences = a - b
    sd = differences.std(ddof=1)
    # Variation at the level of rounding would give a huge t that means nothing.
    if sd <= 1e-12 * np.abs([a, b]).max():
        raise Unsupported("The differences are the same for every pair, so t is undefined.")
    d = float(differences.mean() / sd)
    t = d * n**0.5
    return PairedTest(t, n - 1, float(2 * stdtr(n - 1, -abs(t))), d, jzs_log_bf(t, n))
