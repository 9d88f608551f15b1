"""A search model fitted to everyone at once, with people's parameters drawn from a population."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from funclearn._fast import Array, in_blocks, pooled_log_likelihood
from funclearn.errors import InputError, Unsupported
from funclearn.inputs import whole_number
from funclearn.parallel import count_workers
from funclearn.search.choice_rule import Stack
from funclearn.search.compare import ChoiceTerms, Comparison
from funclearn.search.models import WEIGHT

EVERYONE = "everyone"
# A signed weight of θ = 1 changes the log odds by this much for each typical SD of its term.
SIGNED_SCALE = 4.0
LARGEST_GAP = 1e6  # in SDs; larger ones choose no differently, and could overflow


@dataclass(frozen=True, eq=False)
class HierarchicalFit:
    """A search model fitted to everyone at once.

    Each table has a posterior median, `estimate`, and a central 95% interval, `low` to `high`.

    Attributes
    ----------
    people : DataFrame
        A row per person (in each condition) and parameter.
    population : DataFrame
        The median person of each group.
    effects : DataFrame
        Each two groups compared: by their ratio for τ and β, and by their difference for a
        signed weight.
    posterior : DataTree
        The draws, for ArviZ.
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
    means differ by the comparison's condition, and by `groups`.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare_search_models`, which holds the choices.
    model : str
        The name of one of its models.
    groups : Series, optional
        A label for each participant. Each group needs two people or more.
    draws : int
        For each of four chains. A run that falls short is repeated with more care or more draws,
        and `NotConverged` is raised after five runs.
    seed : int
        For the sampler.
    workers : int
        How many threads share the chains.
    **held : float
        One value for each other parameter that the comparison fitted, such as length_scale or
        lapse.

    Returns
    -------
    HierarchicalFit
        Estimates and intervals for each person, each group and each pair of groups.
    """
    whole_number(draws, "draws", 10)
    terms = comparison.terms(model, **{k: v for k, v in held.items() if k != "lapse"})
    low, high = comparison.models[model].lapse
    lapse = held.get("lapse", low if low == high else np.nan)
    if np.ndim(lapse) or not 0 <= lapse < 1:
        raise InputError("Hold this model's lapse at a number from 0 to below 1, as in lapse=0.05")
    labels = _group_labels(terms.people, groups)
    logit = PooledLogit(terms, lapse)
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

    # The sampler is slow to import, and nothing else in this package needs it.
    from funclearn._fast.population import sample_population

    group, levels = pd.factorize(labels, sort=True)
    person = pd.factorize(terms.people["participant"])[0]
    sampled, stats = sample_population(
        likelihood, len(terms.names), group, person, draws, seed, count_workers(workers)
    )
    variables = _in_own_units(sampled, logit.spread, signed)
    names = [WEIGHT + name for name in terms.names] if signed else ["tau", "beta"]
    return _report(variables, stats, names[: len(terms.names)], list(levels), terms.people, signed)


class PooledLogit:
    """Called with weights by (person, term), this gives the log likelihood and its gradient.

    The weights apply to terms divided by `spread`, their typical SD among the options on offer.
    """

    def __init__(self, terms: ChoiceTerms, lapse: float) -> None:
        stack = Stack(terms.names, np.moveaxis(terms.values, 2, 0), terms.available, terms.chosen)
        self.spread, kept = stack.spreads(slice(None))[0], stack.possible
        # A choice that the strategy rules out was a lapse, whatever the weights.
        if not (lapse or kept.all()):
            raise InputError("Some choices break this strategy's rule, so lapse must be above 0")
        guess = lapse * np.exp(-terms.random_nll)
        self._lapses = np.log(guess[~kept]).sum()
        values, offered = terms.values[kept], terms.available[kept]
        chosen = values[np.arange(len(values)), terms.chosen[kept], None]
        gaps = offered[..., None] * (values - chosen) / np.where(self.spread > 0, self.spread, 1.0)
        blocks = in_blocks(gaps.clip(-LARGEST_GAP, LARGEST_GAP))
        self._data = blocks, offered.sum(axis=1), terms.person[kept], float(lapse), guess[kept]

    def __call__(self, weights: Array) -> tuple[float, Array]:
        value, gradient = pooled_log_likelihood(weights, *self._data)
        return value + self._lapses, gradient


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
    """The three tables, and the draws with their labels."""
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
