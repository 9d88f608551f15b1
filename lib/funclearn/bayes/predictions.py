"""What a regression's posterior draws say about rows, groups and levels."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, softmax

from funclearn.bayes.logistic import softplus
from funclearn.bayes.matrices import Design, group_labels, select_columns
from funclearn.errors import InputError

SUMMARY = ["mean", "sd", "hdi_low", "hdi_high"]


def summarise_draws(draws: np.ndarray, index: Any) -> pd.DataFrame:
    """The mean, SD and 95% HDI of each column of (draw, ·)."""
    from arviz_stats.base import array_stats

    hdi = array_stats.hdi(draws, 0.95, axis=0)
    return pd.DataFrame(np.column_stack([draws.mean(0), draws.std(0), hdi]), index, SUMMARY)


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws of a regression's parameters. The first axis of every array is the draw."""

    design: Design
    beta: np.ndarray  # (draw, column)
    sigma: np.ndarray | None  # None in a logistic model
    roots: list[np.ndarray]  # for each grouping, R (draw, effect, effect) with Σ = RR'
    effects: list[np.ndarray]  # for each grouping, b (draw, group, effect)

    def linear_predictor(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Xβ + Zb for known groups, and the SD that unknown groups add; both (draw, row)."""
        design, formula = self.design, self.design.formula
        eta = self.beta @ design.fixed.matrix(rows).to_numpy().T
        z, variance = design.random.matrix(rows).to_numpy(), np.zeros_like(eta)
        for grouping, root, b in zip(design.groupings, self.roots, self.effects, strict=True):
            term, codes = tuple(grouping.levels.names), np.full(len(rows), -1)
            if formula.columns_of([term]) <= set(rows):
                codes = grouping.levels.get_indexer(group_labels(formula, term, rows))
            eta += np.vecdot(b[:, codes], z) * (codes >= 0)
            variance += np.sum((z @ root) ** 2, axis=2) * (codes < 0)
        return eta, np.sqrt(variance)

    def expected(self, eta: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The mean outcome, or the chance of a success, averaged over unknown groups."""
        if self.sigma is not None:
            return eta
        nodes = np.linspace(-6, 6, 61) if spread.any() else np.zeros(1)
        weights = softmax(-(nodes**2) / 2)
        chances = (w * expit(eta + spread * t) for t, w in zip(nodes, weights, strict=True))
        return sum(chances, start=np.zeros_like(eta))

    def outcomes(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.sigma is not None:
            return rng.normal(eta, self.sigma[:, None])
        return rng.binomial(np.asarray(self.design.trials, dtype=int), expit(eta))

    def log_likelihood(self, eta: np.ndarray) -> np.ndarray:
        y, n = self.design.y, self.design.trials
        if self.sigma is not None:
            sigma = self.sigma[:, None]
            return -(((y - eta) / sigma) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        assert n is not None
        return gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1) + y * eta - n * softplus(eta)


def predict(draws: Draws, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    formula = draws.design.formula
    needed = sorted(formula.columns_of([*formula.fixed, *formula.random]))
    index = select_columns(table, needed).index
    groups = formula.columns_of(formula.groups) & {*table, *index.names}
    rows = select_columns(table, sorted({*needed, *groups}))
    whole = [term for term in formula.groups if formula.columns_of([term]) <= groups]
    if groups - formula.columns_of(whole) - set(needed):
        raise InputError(
            f"To name a group, give all of {sorted(formula.columns_of(formula.groups))}."
        )
    for name in groups:
        # Were 7 and "7" different people, known ones would pass for new without a word.
        kinds = {pd.api.types.is_string_dtype(t[name].dropna()) for t in (rows, draws.design.rows)}
        if len(kinds) > 1 and rows[name].notna().any():
            raise InputError(f"`{name}` holds text in one table and numbers in the other.")
    complete = np.flatnonzero(rows[needed].notna().all(axis=1))
    if not len(complete):
        raise InputError("No row has a value for every predictor.")
    parts = []
    for block in np.array_split(complete, 1 + len(complete) // 1000):
        eta, spread = draws.linear_predictor(rows.iloc[block])
        part = summarise_draws(draws.expected(eta, spread), block).drop(columns="sd")
        if draws.sigma is not None:
            new = summarise_draws(draws.outcomes(rng.normal(eta, spread), rng), block)
            part = part.assign(outcome_low=new["hdi_low"], outcome_high=new["hdi_high"])
        parts.append(part)
    return pd.concat(parts).reindex(range(len(table))).set_axis(table.index)


def group_effects(draws: Draws, name: str | None) -> pd.DataFrame:
    design = draws.design
    names = [grouping.name for grouping in design.groupings]
    if not names:
        raise InputError("The model has no groups.")
    if (name := name or (names[0] if len(names) == 1 else None)) not in names:
        raise InputError(f"Name one of the grouping factors {names}.")
    levels, b = design.groupings[names.index(name)].levels, draws.effects[names.index(name)]
    index = levels.to_frame(index=False).merge(design.z.columns.to_frame(name="effect"), "cross")
    return summarise_draws(b.reshape(len(b), -1), pd.MultiIndex.from_frame(index))


def contrast_weights(design: Design, factor: str, by: str | None) -> pd.DataFrame:
    """Rows w such that wβ is a difference between two levels, with all else at its average."""
    variables, used = design.variables, {name for term in design.formula.fixed for name in term}
    factors = {name: v.levels for name, v in variables.items() if v.levels is not None}
    factors = {name: levels for name, levels in factors.items() if name in used}
    if not {factor, by or factor} <= set(factors) or by == factor:
        raise InputError(
            f"Contrasts take different factors of the model, which has {list(factors)}. Write "
            "`factor(x)` in the formula to treat numbers as levels."
        )

    def cell(**levels: int) -> np.ndarray:
        values = {name: variable.means[None] for name, variable in variables.items()}
        values |= {name: np.eye(len(factors[name]))[[j]] for name, j in levels.items()}
        return design.fixed.multiply(values, [0]).to_numpy()[0]

    weights = {}
    for k in range(len(factors[by])) if by else [0]:
        fixed, where = ({by: k}, f" at {variables[by].label(k)}") if by else ({}, "")
        for i, j in combinations(range(len(factors[factor])), 2):
            difference = cell(**{factor: j}, **fixed) - cell(**{factor: i}, **fixed)
            weights[variables[factor].label(j, i) + where] = difference
    return pd.DataFrame.from_dict(weights, orient="index").rename_axis("contrast")
