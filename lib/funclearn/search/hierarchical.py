"""A search model fitted to everyone at once, with people's parameters drawn from a population."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError, Unsupported
from funclearn.parallel import count_workers
from funclearn.search.comparison import Comparison
from funclearn.search.models import WEIGHT
from funclearn.search.pooled_logit import PooledLogit
from funclearn.search.task import Array

EVERYONE = "everyone"
# A signed weight of θ = 1 changes the log odds by this much for each typical SD of its term.
SIGNED_SCALE = 4.0


@dataclass(frozen=True, eq=False)
class HierarchicalFit:
    """Each table has a posterior median, `estimate`, and a central 95% interval, `low` to `high`.

    `people` has a row per person (in each condition) and parameter. `population` has the median
    person of each group. `effects` compares each two groups: by their ratio for τ and β, and by
    their difference for a signed weight. `posterior` holds the draws, for ArviZ.
    """

    people: pd.DataFrame = field(repr=False)
    population: pd.DataFrame
    effects: pd.DataFrame
    posterior: Any = field(repr=False)

    def _repr_html_(self) -> str:
        return self.population.to_html(index=False, float_format="{:.3g}".format)


def fit_hierarchical(
    comparison: Comparison,
    model: str,
    *,
    groups: pd.Series | None = None,
    draws: int = 1000,
    seed: int = 1,
    workers: int = 1,
    **held: float,
) -> HierarchicalFit:
    """Fit one of a comparison's models to all its people at once.

    Over people, ln τ and ln β (or the signed weights) are independent normal variables. Their
    means differ by the comparison's condition, and by `groups`, a label for each participant.
    `held` gives one value for each other parameter that the comparison fitted, such as
    length_scale or lapse. `draws` is for each of four chains, which `workers` threads share.
    """
    # PyMC takes seconds to import, and nothing else in this package needs it.
    from funclearn.search.population import sample_population

    if not isinstance(draws, int | np.integer) or draws < 10:
        raise InputError(f"draws must be a whole number from 10, not {draws!r}")
    terms = comparison.terms(model, **{k: v for k, v in held.items() if k != "lapse"})
    low, high = comparison.models[model].lapse
    lapse = held.get("lapse", low if low == high else np.nan)
    if np.ndim(lapse) or not 0 <= lapse < 1:
        raise InputError("Hold this model's lapse at a number from 0 to below 1, as in lapse=0.05")
    labels = _group_labels(terms.people, groups)
    logit = PooledLogit(terms, float(lapse))
    if not terms.names or not logit.spread.all():
        raise Unsupported(f"{model} needs terms that all differ between the options on offer")
    signed = comparison.wide("tau")[model].isna().all()

    def likelihood(theta: Array) -> tuple[float, Array]:
        if signed:
            value, score = logit(SIGNED_SCALE * theta)
            return value, SIGNED_SCALE * score
        # 1/τ and β/τ, for terms of unit spread. Only a diverging step reaches the cap.
        weights = np.exp(np.minimum(theta.cumsum(axis=1), 60))
        value, score = logit(weights)
        return value, (score * weights)[:, ::-1].cumsum(axis=1)[:, ::-1].copy()

    group, levels = pd.factorize(labels, sort=True)
    person = pd.factorize(terms.people["participant"])[0]
    sampled, stats = sample_population(
        likelihood, len(terms.names), group, person, draws, seed, count_workers(workers)
    )
    variables = _in_own_units(sampled, logit.spread, signed)
    names = [WEIGHT + name for name in terms.names] if signed else ["tau", "beta"]
    return _report(variables, stats, names[: len(terms.names)], list(levels), terms.people, signed)


def _group_labels(people: pd.DataFrame, groups: pd.Series | None) -> pd.Series:
    """Each unit's population: its condition, its participant's group, or both."""
    columns = [people[name] for name in people.columns[1:]]
    if groups is not None:
        if not isinstance(groups, pd.Series) or groups.index.has_duplicates:
            raise InputError("groups must be a Series with one label for each participant")
        columns.append(people["participant"].map(groups))
        if len(missing := people["participant"][columns[-1].isna()]):
            raise InputError(f"groups has no label for participant {missing.iloc[0]}")
    cells = [", ".join(map(str, cell)) for cell in zip(*columns, strict=True)]
    labels = pd.Series(cells or EVERYONE, people.index)
    if columns:  # in the values' own order, in which 5 comes before 10
        order = pd.DataFrame(dict(enumerate(columns))).sort_values(list(range(len(columns)))).index
        labels = labels.astype(pd.CategoricalDtype(labels[order].unique()))
    if (sizes := labels.value_counts()).min() < 2:
        raise Unsupported(f"A population needs two people or more; {sizes.idxmin()!r} has one")
    return labels


def _in_own_units(sampled: dict[str, Array], spread: Array, signed: bool) -> dict[str, Array]:
    """From θ to τ and β, or to the weights of the terms as the strategy gave them."""

    def convert(theta: Array) -> Array:
        if signed:
            return SIGNED_SCALE * theta / spread
        weights = np.exp(theta.cumsum(axis=-1)) / spread
        return np.concatenate([1 / weights[..., :1], weights[..., 1:] / weights[..., :1]], axis=-1)

    sds = convert(sampled["sigma"]) if signed else sampled["sigma"]
    return {
        "population": convert(sampled["mu"]),
        "person": convert(sampled["theta"]),
        "sd": np.sqrt((sds**2).sum(axis=2)),
    }


def _report(
    variables: dict[str, Array],
    stats: Any,
    names: list[str],
    levels: list[str],
    people: pd.DataFrame,
    signed: bool,
) -> HierarchicalFit:
    import xarray as xr

    def table(labels: pd.DataFrame, draws: Array) -> pd.DataFrame:
        rows = labels.merge(pd.DataFrame({"parameter": names}), how="cross")
        limits = np.quantile(draws, [0.5, 0.025, 0.975], axis=(0, 1)).reshape(3, -1)
        return rows.assign(estimate=limits[0], low=limits[1], high=limits[2])

    first, second = np.array([*combinations(range(len(levels)), 2)], int).reshape(-1, 2).T
    population, contrast = variables["population"], np.subtract if signed else np.divide
    effect = contrast(population[:, :, second], population[:, :, first])
    pairs = pd.DataFrame({"group": np.take(levels, second), "against": np.take(levels, first)})
    coords = {
        "parameter": names,
        "group": levels,
        "unit": [", ".join(map(str, row)) for row in people.itertuples(index=False)],
        "contrast": [f"{a} {'−' if signed else '/'} {b}" for a, b in pairs.to_numpy()],
    }
    rows = {"population": ["group"], "person": ["unit"], "effect": ["contrast"], "sd": []}
    named = {
        name: (["chain", "draw", *rows[name], "parameter"], draws)
        for name, draws in (variables | {"effect": effect}).items()
        if draws.size
    }
    draws = xr.Dataset(named, {"chain": stats["chain"], "draw": stats["draw"]} | coords)
    return HierarchicalFit(
        table(people, variables["person"]),
        table(pd.DataFrame({"group": levels}), population),
        table(pairs, effect),
        xr.DataTree.from_dict({"posterior": draws, "sample_stats": stats}),
    )
