"""How a regression's evidence and posterior are computed. Nothing here is public.

`regress` talks only to a `Model`. There is one for each family, and it integrates out all it can:

    gaussian.py     leaves a `Marginal`, the likelihood of the variances alone; with two grouping
                    factors, `crossed.py` helps
    logistic.py     leaves the coefficients and one SD

An *engine* then integrates over what is left. There is one for each way to an evidence:

    grid.py         quadrature, which is exact; for at most one random effect
    nuts.py         NUTS and bridge sampling, with PyMC; for at most one grouping factor
    importance.py   importance sampling; for several random effects, and for logistic models

An engine that can fit a Gaussian model has `sample(marginal, draws, rng) -> Sample`, and raises
`NotConverged` if it cannot vouch for its answer. To use another, write that function and name its
file in `regression._choose_model`. Everything after the fit reads only the `Sample`.

`pymc_density.py` does for a user's own PyMC model what a `Model` does for a formula.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from funclearn.bayes.bridge import Evidence
from funclearn.bayes.design import Design
from funclearn.bayes.predict import Draws
from funclearn.bayes.prior import Predictors


class Sample(NamedTuple):
    """What an engine gives for one model."""

    points: np.ndarray  # (chain, draw, ·): [σ², Σ flattened] of a `Marginal`, or a logistic [β, s]
    evidence: Evidence
    stats: Any = None  # NUTS's own record
    nodes: tuple[np.ndarray, np.ndarray] | None = None  # a grid's points, and their weights


type Samples = Mapping[str | None, Sample]  # by the term that each model lacks
type Variables = dict[str, np.ndarray]  # coefficient, sigma and covariance, as (chain, draw, ·)


class Model(Protocol):
    """A formula's data under a prior. It keeps no draws, so it can be sent to other processes."""

    @property
    def design(self) -> Design:
        """The matrices, centred or not as the prior requires."""

    @property
    def predictors(self) -> Predictors:
        """The columns of X and their terms."""

    def sample(self, without: str | None, draws: int, rng: Generator) -> Sample:
        """Fit the whole model, or the one that lacks a term."""

    def describe(self, sample: Sample, rng: Generator) -> tuple[Variables, np.ndarray | None]:
        """Draws in the data's units, and any better summary of the coefficients than theirs."""

    def one_sided(self, samples: Samples, term: str, sign: int, rng: Generator) -> Evidence:
        """The evidence when a term's coefficient may have only one sign."""

    def draw_effects(self, population: Draws, rng: Generator) -> list[np.ndarray]:
        """For each grouping, its effects (draw, group, effect), given the other parameters."""
