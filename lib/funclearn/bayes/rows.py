"""Which rows of a table a formula can use, and which of its terms vary in them."""

import ast
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from funclearn.bayes.expressions import FACTORS, NUMBERS, Expression
from funclearn.bayes.formulas import Formula, Term, parse_formula, term_name
from funclearn.errors import InputError
from funclearn.inputs import as_floats, find_codes, refuse_codes

MISSING_WORDS = r"NA|[Nn]a[Nn]|#?[Nn]/[Aa]|<NA>|NULL|-9+|9{3,}|\."
MAX_NUMBERED_LEVELS = 10


def select_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns or index levels, in which blank text has become a missing value."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not a {type(table).__name__}.")
    in_index = [name for name in names if name not in table and name in table.index.names]
    table = table.assign(**{name: table.index.get_level_values(name) for name in in_index})
    if missing := [name for name in names if name not in table]:
        raise InputError(f"The formula names columns that the table lacks: {', '.join(missing)}.")
    if not (table := table[names]).columns.is_unique:
        raise InputError("Two of the formula's columns have the same name.")
    for name in [name for name in names if table[name].dtype.kind == "O"]:
        if blanks := [v for v in table[name].unique() if isinstance(v, str) and not v.strip()]:
            table[name] = table[name].mask(table[name].isin(blanks))
            if isinstance(table[name].dtype, pd.CategoricalDtype):
                table[name] = table[name].cat.remove_categories(blanks)
    return table


def is_complete(table: pd.DataFrame, variables: Iterable[Expression]) -> np.ndarray:
    complete, holed = np.ones(len(table), bool), set(table.columns[table.isna().any()])
    for variable in variables:
        if isinstance(variable.tree, ast.Name):  # it may be a group's label, of any type
            complete &= table[variable.name].notna().to_numpy()
        elif variable.columns & holed:
            complete &= ~variable.missing(table)
    return complete


def complete_rows(formula: Formula, table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have every variable. A missing value in disguise is refused."""
    if table.isna().all().any():
        return table.iloc[:0]
    variables = [formula.response, *formula.predictors]
    for variable in variables:  # as in R, a mean or a scale is taken before any row is dropped
        variable.with_gaps(table)
    rows = table[is_complete(table, [formula.response, *formula.expressions.values()])]
    for variable in variables:
        # Counts have a check of their own, and whoever writes factor() has vouched for the levels.
        if not variable.name.startswith(tuple(f"{name}(" for name in ("cbind", *FACTORS))):
            for name in sorted(variable.columns):
                if pd.api.types.infer_dtype(rows[name]) in NUMBERS:
                    _check_numbers(name, variable, rows)
                elif pd.api.types.infer_dtype(rows[name]) == "string":
                    _check_text(rows[name].dropna(), name == variable.name)
    return rows


def _check_numbers(name: str, variable: Expression, rows: pd.DataFrame) -> None:
    values = as_floats(rows[name])
    if (codes := find_codes(values)).any():
        # A code does no harm where it goes unused, or where the formula names it.
        named = [node.value for node in ast.walk(variable.tree) if isinstance(node, ast.Constant)]
        used = variable.missing(rows.assign(**{name: np.where(codes, np.nan, values)}))
        harmless = codes & (~used | pd.Series(np.abs(values)).isin(named).to_numpy())
        refuse_codes(name, np.where(harmless, np.nan, values), rows[name])


def _check_text(column: pd.Series, is_factor: bool) -> None:
    words, name = pd.Series(column.unique(), dtype=str), column.name
    odd = words.str.strip().str.fullmatch(MISSING_WORDS)
    numeric = pd.to_numeric(words.str.replace(",", "."), errors="coerce").notna()
    numeric |= words.str.match(r"\d{4}-\d\d-\d\d")
    many = numeric.sum() > MAX_NUMBERED_LEVELS
    if is_factor and numeric.mean() > 0.5:
        # A common word beside a few numbers is a level, as in the doses 10, 20 and placebo.
        if many or column.isin(words[~numeric]).mean() < 0.1:
            odd |= ~numeric
        if many and not odd.any():
            raise InputError(
                f"`{name}` has numbers or dates stored as text. Convert it with `pd.to_numeric` or "
                f"`pd.to_datetime` or, if they are levels, write `factor({name})`."
            )
    if len(found := column[column.isin(words[odd])]):
        raise InputError(
            f"`{name}` is {found.iloc[0]!r} in row {found.index[0]}. If that is a missing value, "
            "replace it with NaN, and convert any numbers with `pd.to_numeric`. If it is a level, "
            f"write `factor({name})`."
        )


def drop_constant_terms(formula: str, table: pd.DataFrame) -> tuple[str, dict[str, str]]:
    """The formula without the terms that have a constant variable, and the reason for each.

    If such a term still varies, as `a:f` does when `f` has one level, its other variables stay.
    """
    parsed = parse_formula(formula)
    there = {*table, *table.index.names}
    rows = select_columns(table, [name for name in parsed.variables if name in there])
    variables = [v for v in (parsed.response, *parsed.predictors) if v.columns <= there]
    constant = {v.name for v in variables if len(_distinct(v, rows)) < 2}
    rows = rows[is_complete(rows, [v for v in variables if v.name not in constant])]
    values = {v.name: _distinct(v, rows) for v in variables}
    constant = {name for name, distinct in values.items() if len(distinct) < 2}
    reasons = {
        term_name(term): f"`{min(names)}` does not vary in these rows."
        for term in (*parsed.fixed, *parsed.random)
        if (names := constant.intersection(term))
    }
    if not reasons:
        return formula, {}
    zero = {name for name in constant if all(value == (0,) for value in values[name])}

    def kept(terms: tuple[Term, ...]) -> str:
        left = [tuple(n for n in t if n not in constant) for t in terms if zero.isdisjoint(t)]
        distinct: dict[frozenset[str], Term] = {}
        for term in left:
            distinct.setdefault(frozenset(term), term)
        rest = parsed.write(tuple(term for term in distinct.values() if term or () in terms))
        return rest if () in terms else f"0 + {rest}" if rest else "1"

    parts = [f"({kept(parsed.random)} | {parsed.write((group,))})" for group in parsed.groups]
    right = " + ".join([kept(parsed.fixed).removeprefix("1 + "), *parts])
    return f"{formula.partition('~')[0]}~ {right}", reasons


def _distinct(variable: Expression, rows: pd.DataFrame) -> list[tuple[object, ...]]:
    """Up to two of a variable's values."""
    values = rows[sorted(variable.columns)].dropna(how="all").drop_duplicates()
    if len(values) > 1:  # otherwise scale() and poly() would have nothing to work on
        with suppress(InputError):  # the fit will say what is wrong
            values = pd.DataFrame(variable.with_gaps(rows)).dropna().drop_duplicates()
    return list(values[:2].itertuples(index=False, name=None))
