"""What a regression's posterior draws say about its parameters, rows, groups and levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, softmax

from funclearn.bayes.design import Design, group_labels
from funclearn.bayes.formulas import AT_ZERO, INTERCEPT, is_complete, select_columns, term_name
from funclearn.errors import InputError, Unsupported

SUMMARY = ["mean", "sd", "hdi_low", "hdi_high"]
AXES = {"coefficient": ["term"], "sigma": [], "sd": ["effect"], "correlation": ["effect", "other"]}


def summarise_draws(draws: np.ndarray, index: Any) -> pd.DataFrame:
    """The mean, SD and 95% HDI of each column of (draw, ·)."""
    # This is ArviZ's interval. Importing ArviZ would take longer than all the rest of an exact fit.
    ordered, inside = draws.T.copy(), int(0.95 * len(draws))
    ordered.sort()
    first = np.argmin(ordered[:, inside:] - ordered[:, :-inside], axis=1, keepdims=True)
    hdi = np.take_along_axis(ordered, first + np.array([0, inside]), axis=1)
    return pd.DataFrame(np.column_stack([ordered.mean(1), ordered.std(1), hdi]), index, SUMMARY)


def _reported(matrix: pd.DataFrame) -> list[str]:
    """The names of a matrix's coefficients, once `Design.to_zero` has moved the intercept."""
    return [AT_ZERO if name == INTERCEPT else name for name in matrix]


def softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # faster than np.logaddexp


def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@dataclass(frozen=True, eq=False)
class Draws:
    """Joint draws of a regression's parameters. The first axis of every array is the draw."""

    design: Design
    beta: np.ndarray = field(repr=False)  # (draw, column)
    sigma: Any = field(repr=False)  # (draw,), or None in a logistic model
    roots: list[np.ndarray] = field(repr=False)  # by grouping, R (draw, effect, effect): Σ = RR'
    draw_effects: Callable[["Draws"], list[np.ndarray]] = field(repr=False)

    @cached_property
    def effects(self) -> list[np.ndarray]:
        """By grouping, b (draw, group, effect). They are drawn when a group is first named."""
        return self.draw_effects(self) if self.roots else []

    def linear_predictor(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Xβ + Zb for known groups, and the SD that unknown groups add; both (draw, row)."""
        design, formula = self.design, self.design.formula
        eta = self.beta @ design.fixed.matrix(rows).to_numpy().T
        z, variance = design.random.matrix(rows).to_numpy(), np.zeros_like(eta)
        for k, (grouping, root) in enumerate(zip(design.groupings, self.roots, strict=True)):
            term, codes = tuple(grouping.levels.names), np.full(len(rows), -1)
            if formula.columns_of([term]) <= set(rows):
                codes = grouping.levels.get_indexer(group_labels(formula, term, rows))
            if (known := codes >= 0).any():
                eta += np.einsum("dre,re->dr", self.effects[k][:, codes], z * known[:, None])
            if not known.all():
                variance += np.sum((z @ root) ** 2, axis=2) * ~known
        return eta, np.sqrt(variance)

    def expected(self, eta: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The mean outcome, or the chance of a success, averaged over unknown groups."""
        if self.sigma is not None:
            return eta
        nodes = np.linspace(-6, 6, 61) if spread.any() else np.zeros(1)
        weights = softmax(-(nodes**2) / 2)
        chances = (w * expit(eta + spread * t) for t, w in zip(nodes, weights, strict=True))
        return sum(chances, start=np.zeros_like(eta))

    def outcomes(self, eta: np.ndarray, rng: np.random.Generator, rows: Any = ...) -> np.ndarray:
        if self.sigma is not None:
            return rng.normal(eta, self.sigma[:, None])
        return rng.binomial(np.asarray(self.design.trials, dtype=int)[rows], expit(eta))

    def log_likelihood(self, eta: np.ndarray, rows: np.ndarray) -> np.ndarray:
        y, n = self.design.y[rows], self.design.trials
        if self.sigma is not None:
            sigma = self.sigma[:, None]
            return -(((y - eta) / sigma) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        assert n is not None
        return log_choose(n[rows], y) + y * eta - n[rows] * softplus(eta)


def joint_draws(
    design: Design,
    variables: dict[str, np.ndarray],
    draw_effects: Callable[[Draws], list[np.ndarray]],
) -> Draws:
    """β, σ and for each grouping a root of Σ, with the chains joined."""
    flat = {name: np.concatenate(values) for name, values in variables.items()}
    roots = []
    if design.groupings:
        sd, correlation = _split(flat["covariance"])
        roots = [each[:, None, None] for each in sd.T]
        if design.z.shape[1] > 1:
            sizes, axes = np.linalg.eigh(correlation)
            roots = [sd[..., None] * axes * np.sqrt(sizes.clip(0))[:, None]]
    return Draws(design, flat["coefficient"], flat.get("sigma"), roots, draw_effects)


def _split(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    return sd, covariance / sd[..., None] / sd[..., None, :]


def as_reported(
    design: Design, variables: dict[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """The draws with intercepts at 0 and Σ as SDs and correlations, and their axes' labels."""
    terms, effects, (fixed, random) = _reported(design.x), _reported(design.z), design.to_zero
    variables = variables | {"coefficient": variables["coefficient"] @ fixed.T}
    if len(design.groupings) > 1:
        effects = [f"{AT_ZERO} | {grouping.name}" for grouping in design.groupings]
    if design.z.shape[1] > 1:
        covariance = random @ variables.pop("covariance") @ random.T
        variables["sd"], variables["correlation"] = _split(covariance)
    elif design.groupings:
        variables["sd"], _ = _split(variables.pop("covariance"))
    return variables, {"term": terms, "effect": effects, "other": effects}


def summarise_parameters(
    variables: dict[str, np.ndarray], labels: dict[str, list[str]]
) -> pd.DataFrame:
    sds = [f"sd({effect})" for effect in labels["effect"]]
    return pd.concat(
        summarise_draws(variables[name].reshape(-1, len(index)), index)
        for name, index in {"coefficient": labels["term"], "sigma": ["sigma"], "sd": sds}.items()
        if name in variables
    )


def as_trace(variables: dict[str, np.ndarray], labels: dict[str, Any], sample_stats: Any) -> Any:
    """Arrays (chain, draw, ·) as a trace for ArviZ."""
    import xarray as xr

    posterior = xr.Dataset({k: (["chain", "draw", *AXES[k]], v) for k, v in variables.items()})
    at = {axis: labels.get(str(axis), range(size)) for axis, size in posterior.sizes.items()}
    trace = {"posterior": posterior.assign_coords(at)}
    if sample_stats is not None:
        trace["sample_stats"] = sample_stats.drop_attrs()
    return xr.DataTree.from_dict(trace)


def with_rows(posterior: Any, draws: Draws, rng: np.random.Generator) -> Any:
    """A copy of the trace with the outcomes, their log likelihoods and predictive draws."""
    import xarray as xr

    design, labels = draws.design, draws.design.rows.index
    if not labels.is_unique:
        raise InputError(
            "ArviZ needs a label for each row, and the table's index has repeats. Fit the "
            "model to `table.reset_index()`."
        )
    if labels.dtype.kind not in "iuf":  # netCDF stores numbers and text
        labels = labels.to_flat_index().map(str)
    order = np.argsort(np.array(labels.tolist()))
    trace, name = posterior.copy(), design.formula.outcome.replace("/", "÷")
    at = {axis: trace["posterior"][axis] for axis in ("chain", "draw")}
    at["row"] = np.array(labels[order].tolist())
    # These two are most of a fit's memory, so they are filled a block at a time.
    shape, is_count = (len(draws.beta), len(order)), draws.sigma is None
    log_likelihood, outcomes = np.empty(shape), np.empty(shape, "int32" if is_count else "float32")
    for block in _blocks(np.arange(len(order))):
        eta, _ = draws.linear_predictor(design.rows.iloc[rows := order[block]])
        log_likelihood[:, block] = draws.log_likelihood(eta, rows)
        outcomes[:, block] = draws.outcomes(eta, rng, rows)
    observed = design.y[order].astype(int if is_count else float)
    trace["observed_data"] = xr.Dataset({name: ("row", observed)}, {"row": at["row"]})
    for group, values in {
        "log_likelihood": log_likelihood,
        "posterior_predictive": outcomes,
    }.items():
        shaped = values.reshape(len(at["chain"]), -1, len(order))
        trace[group] = xr.Dataset({name: (list(at), shaped)}, at)
    return trace


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) // 500)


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
    complete = np.flatnonzero(is_complete(rows, formula.predictors))
    if not len(complete):
        raise InputError("No row has a value for every predictor.")
    parts = []
    for block in _blocks(complete):
        eta, spread = draws.linear_predictor(rows.iloc[block])
        part = summarise_draws(draws.expected(eta, spread), block).drop(columns="sd")
        if draws.sigma is not None:
            sd = np.sqrt(spread**2 + draws.sigma[:, None] ** 2)
            new = summarise_draws(eta + sd * rng.standard_normal(eta.shape), block)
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
    effects = pd.Series(_reported(design.z), name="effect")
    index = levels.to_frame(index=False).merge(effects, "cross")
    blocks = (b[:, groups] @ design.to_zero[1].T for groups in _blocks(np.arange(len(levels))))
    parts = [summarise_draws(block.reshape(len(b), -1), None) for block in blocks]
    return pd.concat(parts).set_axis(pd.MultiIndex.from_frame(index))


def average_predictions(draws: Draws, grid: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """The population's expected outcome (cell, draw), averaged over the chosen fitted rows."""
    spread = draws.roots[0][:, 0, :1] if draws.roots else np.zeros(1)  # a logistic model's SD
    averages = []
    for x, weights in _on_grid(draws.design, grid, chosen):
        # Rows with nearly the same prediction are pooled.
        pools = np.array_split(np.argsort(x @ draws.beta.mean(axis=0)), min(len(x), 40))
        eta = draws.beta @ np.transpose([np.average(x[p], 0, weights[p]) for p in pools])
        averages.append(draws.expected(eta, spread) @ [weights[p].sum() for p in pools])
    return np.array(averages)


def contrast_weights(design: Design, factor: str, by: str | None) -> pd.DataFrame:
    """Rows w such that wβ is the difference between the average predictions at two levels."""
    factors, variables, formula = _factors(design), design.variables, design.formula
    if not {factor, by or factor} <= set(factors) or (by and {*factors[by]} & {*factors[factor]}):
        raise InputError(
            f"Contrasts take different factors of the model, which has {list(factors)}. Write "
            "`factor(x)` in the formula to treat numbers as levels. A factor that cannot change "
            "while the other predictors stay, as in `x + I(x > 0)`, needs `predict`."
        )
    cells = factors[by].merge(factors[factor], "cross") if by else factors[factor]
    means = np.zeros((len(cells), len(design.terms)))
    # Each term gets a grid of its own factors, since one of all the factors could be vast.
    for term in formula.fixed:
        grid, columns = cells, formula.columns_of([term])
        if columns & set(factors[factor]):
            for levels in factors.values():
                if columns & set(levels) and set(grid).isdisjoint(levels):
                    grid = grid.merge(levels, "cross")
            each = np.array([weights @ x for x, weights in _on_grid(design, grid, slice(None))])
            own = np.array(design.terms) == term_name(term)
            means[:, own] = each[:, own].reshape(len(cells), -1, own.sum()).mean(axis=1)

    rows = {}
    for k, at in enumerate(means.reshape(-1, len(factors[factor]), len(design.terms))):
        where = f" at {variables[by].label(k)}" if by else ""
        for i, j in combinations(range(len(at)), 2):
            rows[variables[factor].label(j, i) + where] = at[j] - at[i]
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("contrast")


def _on_grid(
    design: Design, grid: pd.DataFrame, chosen: np.ndarray | slice
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each cell of a grid, X had the chosen rows that cell's values, and each row's share.

    These are the columns that `predict` uses. A row counts once for each of its trials.
    """
    rows = design.rows.iloc[chosen]
    weights = np.ones(len(rows)) if design.trials is None else design.trials[chosen]

    def tables() -> Iterator[pd.DataFrame]:
        for i in range(len(grid)):
            yield rows.assign(**{name: grid[name].array.take([i] * len(rows)) for name in grid})

    if rows.isna().any(axis=None):  # a value that `ifelse` left unused may now be needed
        usable = np.all([is_complete(t, design.formula.predictors) for t in tables()], axis=0)
        if not usable.any():
            raise Unsupported(f"No row has the predictors for every value of {list(grid)}.")
        rows, weights = rows[usable], weights[usable]
    for table in tables():
        yield design.fixed.matrix(table).to_numpy(), weights / weights.sum()


def _factors(design: Design) -> dict[str, pd.DataFrame]:
    """The factors that can be set, each with the values of its columns that give each level."""
    factors, formula = {}, design.formula
    used = dict.fromkeys(name for term in formula.fixed for name in term)
    for name in used:
        if (levels := (variable := design.variables[name]).levels) is not None:
            values = design.rows[sorted(variable.expression.columns)]
            shared = formula.columns_of([tuple(used.keys() - {name})]) & set(values)
            if not shared or len(values.drop_duplicates()) == len(levels):
                factors[name] = values.iloc[variable.encode(design.rows).argmax(axis=0)]
    return factors
