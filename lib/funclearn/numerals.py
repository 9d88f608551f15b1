"""How numbers are written, in prose, tables and figures alike."""

import math

import pandas as pd

MISSING = "–"


def number(value: float, digits: int = 2) -> str:
    """Write a number with a true minus sign.

    Parameters
    ----------
    value : float
        The number.
    digits : int
        How many decimals to show.

    Returns
    -------
    str
        The number, or a dash if it is missing.

    Examples
    --------
    >>> number(-0.468)
    '−0.47'
    """
    if pd.isna(value):
        return MISSING
    return format(value, ".1e" if abs(value) >= 1e7 else f"z.{digits}f").replace("-", "−")


def interval(estimate: float, low: float, high: float, digits: int = 2) -> str:
    """Write an estimate with its interval.

    Parameters
    ----------
    estimate : float
        The estimate.
    low, high : float
        The ends of its interval.
    digits : int
        How many decimals to show.

    Returns
    -------
    str
        Such as 0.73 [0.61, 0.85].
    """
    return f"{number(estimate, digits)} [{number(low, digits)}, {number(high, digits)}]"


def bayes_factor(log_bf: float) -> str:
    """Write a Bayes factor.

    Parameters
    ----------
    log_bf : float
        Its natural log.

    Returns
    -------
    str
        Two significant digits, a whole number from 100 to a million, or a bound beyond that.

    Examples
    --------
    >>> bayes_factor(2.5), bayes_factor(20)
    ('12', '> 10⁶')
    """
    if pd.isna(log_bf):
        return MISSING
    if abs(log_bf) > math.log(1e6):
        return "> 10⁶" if log_bf > 0 else "< 10⁻⁶"
    bf = math.exp(log_bf)
    decimals = 1 - math.floor(math.log10(float(f"{bf:.2g}")))
    return f"{bf:,.{max(decimals, 0)}f}"


def p_value(p: float) -> str:
    """Write a p-value.

    Parameters
    ----------
    p : float
        The p-value.

    Returns
    -------
    str
        Three decimals, or "< 0.001".
    """
    return "< 0.001" if p < 0.001 else number(p, 3)
