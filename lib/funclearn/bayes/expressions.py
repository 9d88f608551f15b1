"""A formula's variables: R expressions such as `post - pre` or `exp(-a^2)`, and their values."""

import ast
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from funclearn.errors import InputError
from funclearn.inputs import as_floats

NAME = r"`[^`]+`|[^\W\d][\w.]*"
TOKEN = re.compile(rf"""{NAME}|"[^"]*"|'[^']*'|\d*\.?\d+(?:[eE][+-]?\d+)?|%\w*%|\*\*|[<>=!]=|\S""")
# Spelt like this, R's operators have the same precedence in Python.
PYTHON = {"^": "**", "&": "and", "|": "or", "!": "not", "TRUE": "True", "FALSE": "False"}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
ORDERS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
}  # fmt: skip
ROW_BY_ROW: dict[str, Callable[..., Any]] = {
    "abs": lambda x: np.abs(x),
    "exp": lambda x: np.exp(x),
    "sqrt": lambda x: np.sqrt(x),
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "log2": lambda x: np.log2(x),
    "log10": lambda x: np.log10(x),
    "log1p": lambda x: np.log1p(x),
    "sin": lambda x: np.sin(x),
    "cos": lambda x: np.cos(x),
    "pmin": lambda x, y: np.minimum(x, y),
    "pmax": lambda x, y: np.maximum(x, y),
    "ifelse": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)),
    "as.numeric": lambda x: x,
    "cbind": lambda successes, failures: np.column_stack([successes, failures]),
}
SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": lambda x: np.nanmean(x),
    "median": lambda x: np.nanmedian(x),
    "sd": lambda x: np.nanstd(x, ddof=1),
}
TRANSFORMS = ("scale", "center", "poly")  # formulaic's
FACTORS = ("factor", "as.factor", "C")
# Kinds of column, as pandas infers them.
NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
TIMES = ("date", "datetime", "datetime64", "timedelta", "timedelta64")


@dataclass(frozen=True, eq=False)
class Expression:
    """`state` keeps what the first table gave, such as a mean, for new rows to reuse."""

    name: str
    tree: ast.expr = field(repr=False)
    state: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, text: str) -> "Expression":
        tokens, text = TOKEN.findall(text), text.strip()
        # R allows names that Python does not, such as `reaction.time` and `class`.
        names = {f"_{i}": t for i, t in enumerate(tokens) if re.fullmatch(NAME, t)}
        source = [PYTHON.get(t, f"_{i}" if f"_{i}" in names else t) for i, t in enumerate(tokens)]
        try:
            tree = ast.parse(" ".join(source), mode="eval").body
        except SyntaxError:
            raise InputError(f"Cannot read `{text}` in the formula.") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = names[node.id].strip("`")
            elif isinstance(node, ast.keyword) and node.arg:
                node.arg = names[node.arg]
        return cls(text if PYTHON.keys() & set(tokens) else ast.unparse(tree), tree)

    @property
    def columns(self) -> set[str]:
        nodes = list(ast.walk(self.tree))
        functions = [node.func for node in nodes if isinstance(node, ast.Call)]
        return {node.id for node in nodes if isinstance(node, ast.Name) and node not in functions}

    def factorise(self) -> tuple[float, list["Expression"]]:
        """`I(a^2 * log(b) / 4)` as 0.25 and the numbers a, a and log(b)."""
        constant, bases = _factorise(self.tree)
        calls = [ast.Call(ast.Name("as.numeric"), [base], []) for base in bases]
        return constant, [Expression(ast.unparse(call), call, self.state) for call in calls]

    def evaluate(self, rows: pd.DataFrame) -> Any:
        """A pandas Categorical for text and factors; otherwise an array of floats or booleans."""
        value = self.with_gaps(rows)
        bad = ~np.isfinite(value) if isinstance(value, np.ndarray) else pd.isna(value)
        if bad.any():
            row = rows.index[bad.nonzero()[0][0]]
            raise InputError(f"`{self.name}` is infinite or undefined in row {row}.")
        return value.to_numpy(bool) if isinstance(value, pd.arrays.BooleanArray) else value

    def missing(self, rows: pd.DataFrame) -> np.ndarray:
        """The rows in which a missing value reaches the result. In `ifelse` it need not."""
        gaps = pd.DataFrame(pd.isna(self.with_gaps(rows))).any(axis=1).to_numpy()
        return gaps & rows[list(self.columns)].isna().any(axis=1).to_numpy()

    def with_gaps(self, rows: pd.DataFrame) -> Any:
        """The values, through which missing ones spread as NA does in R."""
        try:
            with np.errstate(all="ignore"):
                value = self._value(self.tree, rows)
        except (TypeError, ValueError) as error:
            raise InputError(f"Cannot evaluate `{self.name}`: {error}") from error
        if np.shape(value)[:1] != (len(rows),) or not self.columns:
            raise InputError(f"`{self.name}` does not give a value for each row.")
        return value

    def _value(self, node: ast.expr, rows: pd.DataFrame) -> Any:
        def number(part: ast.expr) -> np.ndarray:
            if _is_text(value := self._value(part, rows)):
                raise TypeError(f"`{ast.unparse(part)}` is text or a factor, not a number.")
            return np.asarray(value, dtype=float)  # integers would overflow

        def logical(truth: Any, *sources: np.ndarray) -> Any:
            unknown = reduce(np.logical_or, map(pd.isna, sources), np.zeros(len(rows), bool))
            return pd.arrays.BooleanArray(np.full(len(rows), truth, bool), unknown)

        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return value
            case ast.Name(id=name):
                return _column(rows[name])
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](number(operand))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](number(left), number(right))
            case ast.UnaryOp(ast.Not(), operand):
                return logical((x := number(operand)) == 0, x)
            case ast.BoolOp(op, parts):
                join = np.bitwise_and if isinstance(op, ast.And) else np.bitwise_or
                return reduce(join, (logical(x != 0, x) for x in map(number, parts)))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [right]):
                a, b = _comparable(self._value(left, rows), self._value(right, rows))
                return logical((a == b) == isinstance(op, ast.Eq), a, b)
            case ast.Compare(left, [op], [right]) if type(op) in ORDERS:
                a, b = number(left), number(right)
                return logical(ORDERS[type(op)](a, b), a, b)
            case ast.Call(ast.Name(id="I"), [inner], []):
                return self._value(inner, rows)
            case ast.Call(ast.Name(id=name), [inner], []) if name in FACTORS:
                return as_factor(self._value(inner, rows))
            case ast.Call(ast.Name(id=name), [inner], []) if name in SUMMARIES:
                return self.state.setdefault(ast.dump(node), SUMMARIES[name](number(inner)))
            case ast.Call(ast.Name(id=name), parts, options) if name in ROW_BY_ROW:
                named = {str(option.arg): number(option.value) for option in options}
                return ROW_BY_ROW[name](*map(number, parts), **named)
            case ast.Call(ast.Name(id=name), [inner, *parts], options) if name in TRANSFORMS:
                from formulaic import transforms

                named = {str(option.arg): ast.literal_eval(option.value) for option in options}
                named["_state"] = self.state.setdefault(ast.dump(node), {})
                known = np.isfinite(x := number(inner))
                transform = getattr(transforms, name)
                result = np.asarray(transform(x[known], *map(ast.literal_eval, parts), **named))
                filled = np.full((len(x), *result.shape[1:]), np.nan)
                filled[known] = result
                return filled
            case ast.Call(ast.Name(id="offset")):
                raise ValueError("offsets are not supported. Subtract them from the outcome.")
        names = ", ".join(["I", *FACTORS, *ROW_BY_ROW, *SUMMARIES, *TRANSFORMS])
        raise ValueError(f"`{ast.unparse(node)}` is not supported. The functions are {names}.")


def _is_text(value: Any) -> bool:
    return isinstance(value, str | pd.Categorical)


def as_factor(values: Any) -> pd.Categorical:
    """Text is in the order of a dictionary, as in R, where case and accents only break ties."""

    def key(word: str) -> tuple[str, str]:
        letters = unicodedata.normalize("NFKD", word)
        plain = "".join(c for c in letters if not unicodedata.combining(c))
        return plain.casefold(), word.swapcase()

    factor = pd.Categorical(values)
    if pd.api.types.infer_dtype(values) == "string":
        return factor.reorder_categories(sorted(factor.categories, key=key))
    if isinstance(values, pd.arrays.BooleanArray):
        return factor.rename_categories(factor.categories.astype(bool))
    return factor


def _comparable(*sides: Any) -> list[np.ndarray]:
    """Both sides of `==`, as numbers or as text."""
    levels = [
        [side] if isinstance(side, str) else getattr(side, "categories", []) for side in sides
    ]
    words = [{word for word in side if isinstance(word, str)} for side in levels]
    if not any(words):
        return [np.asarray(side, dtype=float) for side in sides]
    if not all(found or np.all(pd.isna(side)) for found, side in zip(words, sides, strict=True)):
        raise TypeError("it compares text with a number.")
    for word in (side for side in sides if isinstance(side, str)):
        for other in sorted((words[0] | words[1]) - {word}):
            # In a short label, such as the genotype Aa, case may carry meaning.
            short = len(word) < 3 and word.casefold() != "no"
            if other.strip() == word or (other.strip().casefold() == word.casefold() and not short):
                raise ValueError(f"the data has {other!r}, which would not count as {word!r}.")
    return [np.asarray(side, dtype=object) for side in sides]


def _column(column: pd.Series) -> Any:
    kind = pd.api.types.infer_dtype(column)
    if kind in ("categorical", "string"):
        return as_factor(column)
    if kind == "boolean":
        return column.astype("boolean").array
    if kind in (*NUMBERS, *TIMES):
        return as_floats(column)
    given = column.dropna()
    odd = given[(is_text := given.map(type).eq(str)) == (is_text.mean() <= 0.5)]
    where = f", but row {odd.index[0]} holds {odd.iloc[0]!r}" if len(odd) else ""
    raise TypeError(f"`{column.name}` must hold only numbers, only dates or only text{where}.")


def _factorise(node: ast.expr) -> tuple[float, list[ast.expr]]:
    match node:
        case ast.Constant(value=int() | float() as value):
            return value, []
        case ast.Call(func=ast.Name(id="I"), args=[inner]):
            return _factorise(inner)
        case ast.UnaryOp(ast.USub(), inner):
            constant, bases = _factorise(inner)
            return -constant, bases
        case ast.BinOp(left, ast.Mult(), right):
            (a, first), (b, second) = _factorise(left), _factorise(right)
            return a * b, first + second
        case ast.BinOp(left, ast.Div(), ast.Constant(value=int() | float() as divisor)):
            constant, bases = _factorise(left)
            return constant / divisor, bases
        case ast.BinOp(base, ast.Pow(), ast.Constant(value=int() | float() as k)) if k in range(10):
            constant, bases = _factorise(base)
            return constant**k, bases * int(k)
    return 1.0, [node]
