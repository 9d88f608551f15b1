"""The priors of a regression, and what they need to know about its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Real

import numpy as np

from funclearn.bayes.design import Design
from funclearn.bayes.formulas import INTERCEPT
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import finite_number

EFFECT_SD = 0.5  # of the default prior, in SDs of the outcome
LEVEL_SD = 2.5


@dataclass(frozen=True, eq=False)
class Predictors:
    """The columns of X, their first two moments, and the scale on which they act."""

    columns: tuple[str, ...]
    terms: tuple[str, ...]  # for each column
    means: np.ndarray = field(repr=False)
    spread: np.ndarray = field(repr=False)  # spread' · spread is the columns' covariance matrix
    outcome_mean: float
    outcome_sd: float
    at_zero: np.ndarray = field(repr=False)  # at_zero · β is the intercept, if there is one

    def find_term(self, name: str) -> str:
        """The term's own name, however it is spaced or ordered."""

        def key(text: str) -> set[str]:
            return set(str(text).replace(" ", "").replace("**", "^").split(":"))

        terms = [term for term in dict.fromkeys(self.terms) if term != INTERCEPT]
        for term in [name] if name in terms else terms:
            if key(term) == key(name):
                return term
        raise InputError(f"{name!r} is not a term of the formula; its terms are {terms}.")

    def kept(self, without: str | None) -> list[int]:
        """The columns of the model that lacks a term."""
        lacks = None if without is None else self.find_term(without)
        return [j for j, term in enumerate(self.terms) if term != lacks]


@dataclass(frozen=True)
class Prior:
    """Normal or t priors on the coefficients, half-Cauchy on the SDs and LKJ(1) on correlations.

    A number is in the data's own units. Whatever is left out scales to the data. In a logistic
    model "mean y" is 0 and "SD y" is π/√3, in log odds. Those have no ceiling, so there each
    default normal is a t with 3 degrees of freedom, which lets a slope be steep.

    Parameters
    ----------
    intercept_sd : float, optional
        The SD of a normal around 0. The default is Normal(mean y, 2.5·SD y) on the mean prediction.
    coefficient_sd : float or dict, optional
        The SD of a normal on every coefficient, or on each named term or contrast. The default is
        Zellner's g-prior, Normal(0, (0.5·SD y)²·C⁻¹), where C is the columns' covariance matrix.
    sd_scale : float, optional
        The scale of a half-Cauchy on σ and on each random effect's SD. The default is SD y, which
        is divided by SD x for a slope.
    coefficient_mean : dict, optional
        Moves the priors of the named terms away from zero, as a replication Bayes factor needs.
        Each of them must have an SD too.

    Examples
    --------
    >>> papers = Prior(100, 100, 100)
    >>> replication = Prior(coefficient_sd={"passive": 0.25}, coefficient_mean={"passive": 0.6})
    """

    intercept_sd: float | None = None
    coefficient_sd: float | Mapping[str, float] | None = None
    sd_scale: float | None = None
    coefficient_mean: Mapping[str, float] | None = None
    _centred: bool = field(default=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        sds = self.coefficient_sd
        scales = list(sds.values()) if isinstance(sds, Mapping) else [sds]
        for scale in [self.intercept_sd, self.sd_scale, *scales]:
            if scale is not None:
                finite_number(scale, "A prior's scale", above=0)
        means = {} if self.coefficient_mean is None else self.coefficient_mean
        if not isinstance(means, Mapping) or not all(
            isinstance(mean, Real) and np.isfinite(float(mean)) for mean in means.values()
        ):
            raise InputError(f"`coefficient_mean` maps terms to finite numbers, not {means!r}.")

    def coefficient_sds(self, x: Predictors) -> dict[str, float]:
        """The prior SD that each coefficient has on this data, the intercept's apart.

        Parameters
        ----------
        x : Statistics
            The data, from `summarise`.

        Returns
        -------
        dict
            An SD for each column, in the data's own units.
        """
        sds = np.linalg.norm(np.linalg.inv(prior_rows(self, x)[:, :-1]), axis=1).tolist()
        return {name: sd for name, sd in zip(x.columns, sds, strict=True) if name != INTERCEPT}


def centres(prior: Prior, x: Predictors) -> tuple[bool, bool]:
    """Whether X and Z are centred. A prior in numbers applies to the columns as they are."""
    has_default = len(_given(prior, x)) < sum(term != INTERCEPT for term in x.terms)
    return prior._centred or has_default, prior.sd_scale is None


def with_term_sd(prior: Prior, x: Predictors, term: str, sd: float) -> Prior:
    """The same prior, but for one term. A sensitivity curve must change nothing else."""
    changed = np.delete(x.columns, x.kept(term)).tolist()
    sds = _given(prior, x) | dict.fromkeys(changed, sd)
    return replace(prior, coefficient_sd=sds, _centred=centres(prior, x)[0])


def prior_rows(prior: Prior, x: Predictors, without: str | None = None) -> np.ndarray:
    """The prior as pseudo-observations [A m], such that Aβ − m is standard normal."""
    given, order = _given(prior, x), _order(prior, x, without)
    means = _by_column(x, prior.coefficient_mean or {})
    if unscaled := [name for name in means if name not in given]:
        raise InputError(f"The prior gives `{unscaled[0]}` a mean, so it needs an SD too.")
    if prior.intercept_sd:
        given[INTERCEPT] = prior.intercept_sd
    rows = _default_root(x, *order).copy()
    for i, j in enumerate(order):
        if (name := x.columns[j]) in given:
            weights = x.at_zero[order] if name == INTERCEPT else np.eye(len(order))[i]
            rows[i] = np.append(weights, means.get(name, 0)) / given[name]
    return rows[:, [*np.argsort(order), -1]]


def default_blocks(prior: Prior, x: Predictors, without: str | None) -> list[np.ndarray]:
    """Which of the `prior_rows` hold the intercept's default prior, and which the slopes'."""
    names = np.array(x.columns)[_order(prior, x, without)]
    level = names == INTERCEPT
    return [level & (prior.intercept_sd is None), ~level & ~np.isin(names, [*_given(prior, x)])]


def sd_scales(prior: Prior, x: Predictors, z_sds: np.ndarray) -> np.ndarray:
    """The half-Cauchy scales of σ, and of each random effect's SD times its predictor's."""
    if prior.sd_scale is None:
        return np.full(1 + len(z_sds), x.outcome_sd)
    return prior.sd_scale * np.append(1, z_sds)


def _order(prior: Prior, x: Predictors, without: str | None) -> list[int]:
    # In a triangular A, a row is one coefficient's prior given those after it. Named ones go
    # last, so that replacing their rows leaves the others' priors as they are.
    given = _given(prior, x)
    return sorted(x.kept(without), key=lambda j: x.columns[j] in given)


def _given(prior: Prior, x: Predictors) -> dict[str, float]:
    """The SDs that are stated as numbers, by column."""
    sds = prior.coefficient_sd
    if not isinstance(sds, Mapping):
        return {name: sds for name in x.columns if sds and name != INTERCEPT}
    return _by_column(x, sds)


def checked_prior(prior: object) -> Prior:
    if prior is not None and not isinstance(prior, Prior):
        raise InputError(f"`prior` must be a Prior, such as Prior(100, 100, 100), not {prior!r}.")
    return prior or Prior()


def half_cauchy(x: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return 2 / (np.pi * scale * (1 + (x / scale) ** 2))


def _by_column(x: Predictors, numbers: Mapping[str, float]) -> dict[str, float]:
    """Each column's own number, or else its term's. Zeros are left out."""
    try:
        numbers = {
            name if name in x.columns and name != INTERCEPT else x.find_term(name): number
            for name, number in numbers.items()
        }
    except InputError as error:
        raise InputError(f"The prior names an unknown coefficient. {error}") from None
    pairs = zip(x.columns, x.terms, strict=True)
    return {name: n for name, term in pairs if (n := numbers.get(name, numbers.get(term)))}


@lru_cache(maxsize=4)  # one data set is often tried under many priors
def _default_root(x: Predictors, *columns: int) -> np.ndarray:
    return np.linalg.qr(_default_rows(x, [*columns]), mode="r")[: len(columns)]


def _default_rows(x: Predictors, columns: list[int]) -> np.ndarray:
    """A prior on the predictions Xβ, so that any recoding of the columns gives the same one."""
    means, spread = x.means[columns], x.spread[:, columns]
    sds = np.linalg.norm(spread, axis=0)
    if np.linalg.matrix_rank(spread / np.where(sds > 0, sds, 1), tol=1e-9) < len(columns):
        # Some combination of the columns is constant, and carries the outcome's level.
        level = np.append(means, x.outcome_mean) / LEVEL_SD
        return np.vstack([level, np.pad(spread, [(0, 0), (0, 1)]) / EFFECT_SD]) / x.outcome_sd
    root_mean_square = np.hypot(x.outcome_mean, x.outcome_sd)
    return np.pad(np.vstack([means, spread]), [(0, 0), (0, 1)]) / (LEVEL_SD * root_mean_square)


def predictors_of(design: Design, outcome_mean: float, outcome_sd: float) -> Predictors:
    columns = tuple(design.x)
    means, spread = moments(design.x.to_numpy(), columns, design.trials)
    at_zero = design.to_zero[0][0]
    return Predictors(columns, design.terms, means, spread, outcome_mean, outcome_sd, at_zero)


def moments(
    x: np.ndarray, columns: Sequence[str], weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The `means` and `spread` of independent columns. A row of weight n counts as n equal rows."""
    weights = np.ones(len(x)) if weights is None else weights
    require_independent(x, columns, "predictors")
    means = weights @ x / weights.sum()
    # An intercept's column must centre to exactly zero, whatever the rounding of its mean.
    centred = (x - means) * (np.array(columns) != INTERCEPT)
    centred *= np.sqrt(weights / (weights.sum() - 1))[:, None]
    return means, np.linalg.qr(centred, mode="r")


def require_independent(values: np.ndarray, names: Sequence[str], what: str) -> None:
    if len(values) < len(names):
        raise Unsupported(f"{len(values)} rows are too few for {len(names)} {what}.")
    root = np.linalg.qr(values, mode="r")
    spread = np.linalg.norm(values - values.mean(axis=0), axis=0)
    size = np.linalg.norm(values, axis=0)
    for j, name in enumerate(names):
        if name != INTERCEPT and spread[j] <= 1e-11 * size[j]:
            raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
        if abs(root[j, j]) <= 1e-5 * spread[j] + 1e-12 * size[j]:
            weights = np.abs(np.linalg.solve(root[:j, :j], root[:j, j])) * size[:j]
            others = ", ".join(f"`{names[i]}`" for i in range(j) if weights[i] > 1e-4 * size[j])
            raise Unsupported(f"The {what} are collinear: `{name}` follows from {others}.")
