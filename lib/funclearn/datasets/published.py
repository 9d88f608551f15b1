"""The results that the two papers print. They stay text, because the digits give the rounding."""

import math
import re
from dataclasses import dataclass
from statistics import NormalDist

import pandas as pd

from funclearn.datasets.doozandeh import table2_predictions
from funclearn.errors import InputError
from funclearn.resources import PUBLISHED

JONES = "Jones et al."
DOOZANDEH = "Doozandeh"
WIDTH_IN_SES = 2 * NormalDist().inv_cdf(0.975)  # of a 95% interval
NUMBER = r"(?:[<>] )?-?[0-9]+(?:\.[0-9]+)?"


@dataclass(frozen=True)
class Printed:
    """A printed number, and the values that it may stand for: 0.67 is 0.665 to 0.675.

    Attributes
    ----------
    value : float
        The number as printed.
    low, high : float
        The least and the greatest value that would be printed like this.
    decimals : int
        How many decimals were printed.
    """

    value: float
    low: float
    high: float
    decimals: int

    @classmethod
    def parse(cls, text: str) -> "Printed":
        """Read a number or a bound.

        Parameters
        ----------
        text : str
            Such as "0.67" or "> 100".

        Returns
        -------
        Printed
            The number with its rounding.

        Examples
        --------
        >>> Printed.parse("> 100")
        Printed(value=100.0, low=100.0, high=inf, decimals=0)
        """
        if not re.fullmatch(NUMBER, text):
            raise InputError(f"Expected a number such as 0.67 or a bound such as > 100: {text!r}.")
        value, decimals = float(text.lstrip("<> ")), len(text.partition(".")[2])
        half = 0.5 * 10.0**-decimals
        bounds = {"<": (-math.inf, value), ">": (value, math.inf)}
        return cls(value, *bounds.get(text[0], (value - half, value + half)), decimals)

    def overlaps(self, low: float, high: float) -> bool:
        """Check a range of values against the printed number.

        Parameters
        ----------
        low, high : float
            The ends of the range.

        Returns
        -------
        bool
            Whether some value in the range would be printed like this.
        """
        return low <= self.high and high >= self.low


@dataclass(frozen=True, eq=False, repr=False)
class Published:
    """Every transcribed result. Each row has its place in the paper.

    Attributes
    ----------
    effects : pandas.DataFrame
        Jones et al.'s regression coefficients.
    models : pandas.DataFrame
        Their six search models.
    tests : pandas.DataFrame
        Their paired tests.
    statements : pandas.DataFrame
        Both papers' other results, indexed by key.
    predictions : pandas.DataFrame
        Doozandeh's Table 2, as numbers with two decimals.
    """

    effects: pd.DataFrame
    models: pd.DataFrame
    tests: pd.DataFrame
    statements: pd.DataFrame
    predictions: pd.DataFrame

    def __repr__(self) -> str:
        return "Published: " + ", ".join(f"{len(t)} {name}" for name, t in vars(self).items())

    def number(self, key: str) -> Printed:
        """Look up a statement that is one number.

        Parameters
        ----------
        key : str
            A label in the index of `statements`.

        Returns
        -------
        Printed
            The number with its rounding.
        """
        return Printed.parse(self.statements.loc[key, "published"])


def read_published() -> Published:
    """Read the results that the two papers print.

    Returns
    -------
    Published
        The tables. Their numbers stay text, because the digits give the rounding.

    Examples
    --------
    >>> len(read_published().models)
    6
    """
    statements = [
        _read("jones_statements").assign(paper=JONES),
        _read("doozandeh_statements").assign(paper=DOOZANDEH),
    ]
    return Published(
        effects=_read("jones_effects"),
        models=_read("jones_models"),
        tests=_read("jones_tests"),
        statements=pd.concat(statements).set_index("key"),
        predictions=table2_predictions(),
    )


def misprints() -> pd.DataFrame:
    """What looks like a slip of the pen, and how we read it.

    Returns
    -------
    pandas.DataFrame
        A row per slip: paper, place, printed and reading.
    """
    return _read("misprints")


def assumptions() -> pd.DataFrame:
    """What we chose where a paper is silent.

    Returns
    -------
    pandas.DataFrame
        A row per choice: paper, subject and assumption.
    """
    return _read("assumptions")


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(PUBLISHED / f"{name}.csv", dtype=str, keep_default_na=False)
