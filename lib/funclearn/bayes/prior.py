"""The priors of a regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from funclearn.bayes.matrices import INTERCEPT
from funclearn.bayes.statistics import Statistics
from funclearn.errors import InputError


@dataclass(frozen=True)
class Prior:
    """Normal priors on the coefficients, half-Cauchy on the SDs and LKJ(1) on correlations.

    A number is in the data's own units. Whatever is left out scales to the data:

        intercept_sd     Normal(0, ·)       else Normal(mean y, 2.5·SD y), with predictors centred
        coefficient_sd   Normal(0, ·)       else Normal(0, 0.5·SD y / SD x)
        sd_scale         half-Cauchy(0, ·)  else half-Cauchy(0, SD y), over SD x for a slope's

    Without an intercept the coefficients carry the outcome's level, so their default SD is
    2.5·RMS y / RMS x. `coefficient_sd` may map terms, or single contrasts of a factor, to their
    own SDs.
    """

    intercept_sd: float | None = None
    coefficient_sd: float | Mapping[str, float] | None = None
    sd_scale: float | None = None

    def __post_init__(self) -> None:
        sds = self.coefficient_sd
        scales = list(sds.values()) if isinstance(sds, Mapping) else [sds]
        for scale in [self.intercept_sd, self.sd_scale, *scales]:
            if scale is not None and not (isinstance(scale, Real) and 0 < float(scale) < np.inf):
                raise InputError(f"A prior's scale must be positive and finite, not {scale!r}.")

    def coefficient_sds(self, statistics: Statistics) -> dict[str, float]:
        """The SD that each column's coefficient gets on this data, the intercept's apart."""
        given = self.coefficient_sd
        if not isinstance(given, Mapping):
            given = dict.fromkeys(set(statistics.terms) - {INTERCEPT}, given) if given else {}
        known = {*statistics.terms, *statistics.columns} - {INTERCEPT}
        if unknown := sorted(set(given) - known):
            raise InputError(f"The prior names {unknown}, but the terms are {sorted(known)}.")
        defaults = 0.5 * statistics.sds[-1] / np.where(statistics.sds > 0, statistics.sds, 1)
        if INTERCEPT not in statistics.terms:
            sizes = np.hypot(statistics.means, statistics.sds)
            defaults = 2.5 * sizes[-1] / sizes
        return {
            column: given.get(column) or given.get(term) or float(default)
            for column, term, default in zip(
                statistics.columns, statistics.terms, defaults[:-1], strict=True
            )
            if term != INTERCEPT
        }

    def with_term_sd(self, statistics: Statistics, term: str, sd: float) -> "Prior":
        """The same prior, but for one term. A sensitivity curve must change nothing else."""
        require_term(statistics, term)
        pairs = zip(statistics.columns, statistics.terms, strict=True)
        changed = {column: sd for column, owner in pairs if owner == term}
        return replace(self, coefficient_sd=self.coefficient_sds(statistics) | changed)

    def rows(self, statistics: Statistics, kept: list[int]) -> np.ndarray:
        """The prior as pseudo-observations [A m], such that Aβ − m is standard normal."""
        sds = self.coefficient_sds(statistics)
        sds[INTERCEPT] = self.intercept_sd or 2.5 * statistics.sds[-1]
        names = [statistics.columns[j] for j in kept]
        rows = np.eye(len(kept), len(kept) + 1)
        if INTERCEPT in names and self.intercept_sd is None:
            rows[0] = statistics.means[[*kept, -1]]
        return rows / np.array([sds[name] for name in names])[:, None]

    def sd_scales(self, statistics: Statistics) -> np.ndarray:
        """The half-Cauchy scales of σ, and of each random effect's SD times its predictor's."""
        if self.sd_scale is None:
            return np.full(1 + len(statistics.z_sds), statistics.sds[-1])
        return self.sd_scale * np.append(1, statistics.z_sds)


def require_term(statistics: Statistics, term: str) -> None:
    terms = [name for name in dict.fromkeys(statistics.terms) if name != INTERCEPT]
    if term not in terms:
        raise InputError(f"{term!r} is not a term of the formula; its terms are {terms}.")
