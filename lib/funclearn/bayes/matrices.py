"""From an lme4-style formula and a table to the matrices of y = Xβ + Zb + ε."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError, Unsupported

INTERCEPT = "Intercept"
# Beyond these the work grows as a high power, and no study could estimate the parameters.
MAX_COEFFICIENTS = 100
MAX_RANDOM_EFFECTS = 6
FUNCTIONS = {"abs": np.abs, "log": np.log, "exp": np.exp, "sqrt": np.sqrt}


@dataclass(frozen=True, eq=False)
class Design:
    """The complete rows of a table, as matrices. Without a grouping factor, `z` has no columns."""

    y: np.ndarray
    x: pd.DataFrame
    terms: tuple[str, ...]  # for each column of x; a factor's contrasts share one
    z: pd.DataFrame
    groups: np.ndarray  # each row's group, numbered from 0
    dropped: int


def build_design(formula: str, table: pd.DataFrame) -> Design:
    """Read `y ~ a * b + (1 + a | group)`, dropping the rows that miss any of its variables."""
    from formulae.terms import Model

    model = _parse(formula)
    variables = model.var_names - {""}  # the parser gives numbers in a call an empty name
    if missing := sorted(variables - set(table.columns)):
        raise InputError(f"The formula names columns that the table lacks: {', '.join(missing)}.")
    rows = table[sorted(variables)].dropna().reset_index(drop=True)
    if not rows.columns.is_unique:
        raise InputError("Two of the formula's columns have the same name.")
    if len(rows) < 3:
        raise Unsupported(f"A regression needs at least 3 complete rows; there are {len(rows)}.")
    for name, column in rows.items():
        if column.nunique() == 1:
            raise Unsupported(f"`{name}` is constant, so the regression cannot use it.")
        if isinstance(column.dtype, pd.CategoricalDtype):
            rows[name] = column.cat.remove_unused_categories().cat.as_ordered()
        elif pd.api.types.is_numeric_dtype(column.infer_objects()):
            rows[name] = np.array(column.tolist()) * 1  # nullable and boolean types, as numbers
        elif not pd.api.types.is_string_dtype(column):
            raise InputError(f"`{name}` must hold only numbers or only text.")

    y, _ = _columns(Model(model.response.term), rows)
    if y.shape[1] != 1 or model.response.term.kind != "numeric":
        raise InputError(f"The outcome `{model.response.term.name}` must be one column of numbers.")
    x, terms = _columns(Model(*model.common_terms), rows)
    z, groups = pd.DataFrame(index=rows.index), np.zeros(len(rows), dtype=int)
    if model.group_terms:
        # The parser's own matrix has a column for every person: gigabytes on a large study.
        z, _ = _columns(Model(*(term.expr for term in model.group_terms)), rows)
        factor = sorted(model.group_terms[0].factor.var_names)
        groups = table.dropna(subset=rows.columns).groupby(factor).ngroup().to_numpy()
    if x.shape[1] > MAX_COEFFICIENTS or z.shape[1] > MAX_RANDOM_EFFECTS:
        raise Unsupported(
            f"The formula has {x.shape[1]} coefficients and {z.shape[1]} random effects; the "
            f"limits are {MAX_COEFFICIENTS} and {MAX_RANDOM_EFFECTS}. Are numbers stored as text?"
        )
    return Design(y.to_numpy()[:, 0], x, terms, z, groups, len(table) - len(rows))


def _parse(formula: str) -> Any:
    from formulae import model_description

    # The parser would merge (1 | g) + (0 + x | g), which in lme4 means no correlation.
    if formula.count("|") > 1:
        raise InputError("Give one grouping factor in one term, such as (1 + x | participant).")
    if "^" in formula or "factor(" in formula:
        raise InputError("Write C(x) for R's factor(x), and I(x**2) for I(x^2).")
    try:
        model = model_description(formula)
    except Exception as error:  # the parser's errors share no base class
        raise InputError(f"Cannot read the formula {formula!r}: {error}") from error
    if getattr(model, "response", None) is None or not model.common_terms:
        raise InputError(f"The formula {formula!r} needs the form `outcome ~ predictors`.")
    if len({term.factor.name for term in model.group_terms}) > 1:
        raise InputError("Give one grouping factor; nested or crossed factors are not supported.")
    return model


def _columns(model: Any, rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Evaluate terms into named columns, and say which term each column belongs to."""
    from formulae.environment import Environment
    from formulae.matrices import DesignMatrices

    # A factor is coded against its first level only if the intercept comes before it.
    model.common_terms.sort(key=lambda term: term.name != INTERCEPT)
    try:
        with np.errstate(all="ignore"):
            matrix = DesignMatrices(model, rows, Environment([FUNCTIONS])).common
        columns = matrix.as_dataframe().astype(float)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot evaluate the formula on this table: {error}") from error
    if any(term.kind == "offset" for term in model.common_terms):
        raise InputError("Offsets are not supported: subtract them from the outcome.")
    if bad := list(columns.columns[~np.isfinite(columns).all()]):
        raise InputError(f"`{bad[0]}` has infinite or undefined values.")
    spans = matrix.slices.items()
    return columns, tuple(term for term, span in spans for _ in range(span.start, span.stop))
