"""Exact Bayes factors without sampling, for a Gaussian model with at most one random effect."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from funclearn.bayes._engines import grid
from funclearn.bayes._engines.gaussian import (
    Statistics,
    integrate_out,
    intercept_strata,
    summarise_design,
)
from funclearn.bayes.design import build_design
from funclearn.bayes.formulas import INTERCEPT
from funclearn.bayes.prior import Predictors, Prior, checked_prior, moments, with_term_sd
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import match_rows


def summarise(formula: str, table: pd.DataFrame, family: str | None = None) -> Statistics:
    """Reduce a table to the sufficient statistics of a formula's Gaussian model.

    Parameters
    ----------
    formula : str
        As for `regress`.
    table : pandas.DataFrame
        A row for each observation.
    family : str, optional
        Pass "gaussian" to treat an outcome with two values as a number.

    Returns
    -------
    Statistics
        What `exact_log_bf` and `sensitivity` take.
    """
    return summarise_design(build_design(formula, table, family))


def summarise_people(
    predictors: Mapping[str, ArrayLike], means: ArrayLike, trials: ArrayLike, within_ss: float
) -> Statistics:
    """The statistics of `y ~ predictors + (1 | person)`, without the trials themselves.

    Parameters
    ----------
    predictors : dict
        For each predictor's name, a value for each person. Series are paired by their labels.
    means : array_like
        Each person's mean outcome.
    trials : int or array_like
        How many trials each mean is over.
    within_ss : float
        The sum of squares about each person's mean. A simulation can draw it as
        σ²·χ²(trials − people).

    Returns
    -------
    Statistics
        What `exact_log_bf` and `sensitivity` take.
    """
    named = {f"predictors[{name!r}]": column for name, column in predictors.items()}
    *columns, trials = match_rows(named | {"means": means, "trials": trials})
    people = np.column_stack(np.broadcast_arrays(1.0, *columns))
    sizes = np.broadcast_to(trials, len(people))
    if not (np.isfinite(people).all() and (sizes >= 1).all() and 0 <= within_ss < np.inf):
        raise InputError("Need finite values, a trial for each person and a sum of squares ≥ 0.")
    names = (INTERCEPT, *predictors)
    if len(people) <= len(names):
        raise Unsupported(f"{len(people)} people are too few for {len(names)} predictors.")
    mean = np.average(people[:, -1], weights=sizes)
    sd = np.sqrt((sizes @ (people[:, -1] - mean) ** 2 + within_ss) / (sizes.sum() - 1))
    noise = np.append(np.zeros(len(names)), np.sqrt(within_ss))
    basis, root = np.linalg.qr(np.vstack([noise, people * np.sqrt(sizes)[:, None]]))
    parts = [basis[:1], *(basis[1:][sizes == size] for size in np.unique(sizes))]
    strata = intercept_strata(sizes, [rows.T @ rows for rows in parts], [1])
    centres, spread = moments(people[:, :-1], names, sizes)
    x = Predictors(names, names, centres, spread, mean, sd, np.eye(len(names))[0])
    return Statistics(**vars(x), root=root, z_sds=np.ones(1), strata=strata)


def exact_log_evidence(
    statistics: Statistics, prior: Prior | None = None, without: str | None = None
) -> float:
    """The log marginal likelihood, log ∫∫ p(y | σ, sd) p(σ) p(sd) dσ dsd, as a sum over a grid.

    Parameters
    ----------
    statistics : Statistics
        The data, from `summarise`, `summarise_people` or `fit.statistics`.
    prior : Prior, optional
        The default scales to the data.
    without : str, optional
        A term to leave out of the model.

    Returns
    -------
    float
    """
    if len(statistics.z_sds) > 1:
        raise Unsupported("Quadrature covers one random effect; for several, use `regress`.")
    return grid.integrate(integrate_out(statistics, checked_prior(prior), without))


def exact_log_bf(statistics: Statistics, term: str, prior: Prior | None = None) -> float:
    """The log Bayes factor of a model against the one without a term, in milliseconds.

    Parameters
    ----------
    statistics : Statistics
        The data, from `summarise`, `summarise_people` or `fit.statistics`.
    term : str
        The term to test.
    prior : Prior, optional
        The default scales to the data.

    Returns
    -------
    float
        A natural log, which is above zero if it favours the term.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"hint": [0, 0, 0, 0, 1, 1, 1, 1], "score": [3, 5, 4, 4, 7, 6, 8, 7]})
    >>> round(exact_log_bf(summarise("score ~ hint", table), "hint"), 2)
    3.29
    """
    return exact_log_evidence(statistics, prior) - exact_log_evidence(statistics, prior, term)


def sensitivity(
    statistics: Statistics, term: str, sds: Iterable[float], prior: Prior | None = None
) -> np.ndarray:
    """How a term's log Bayes factor depends on its own prior SD. No other prior changes.

    Parameters
    ----------
    statistics : Statistics
        The data, from `summarise`, `summarise_people` or `fit.statistics`.
    term : str
        The term to test.
    sds : list of float
        The prior SDs to try, in the units of the term's coefficient.
    prior : Prior, optional
        The priors of everything else. The default scales to the data.

    Returns
    -------
    numpy.ndarray
        A log Bayes factor for each of `sds`.
    """
    prior = checked_prior(prior)
    priors = (with_term_sd(prior, statistics, term, sd) for sd in sds)
    full = [exact_log_evidence(statistics, each) for each in priors]
    return np.array(full) - exact_log_evidence(statistics, prior, term)
