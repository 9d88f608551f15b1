"""The rules that give a verdict: on a printed result beside ours, and on two search models."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from funclearn.bayes import paired_test
from funclearn.datasets.published import NUMBER, Printed
from funclearn.errors import Unsupported
from funclearn.numerals import number

REPRODUCED = "reproduced"
RECONSTRUCTED = "reconstructed"
CONSISTENT = "consistent"
DIFFERS = "differs"
OPEN = "open question"
NEEDS_DATA = "needs data"
VERDICTS = {
    REPRODUCED: "Recomputed from the paper's own inputs",
    RECONSTRUCTED: "The same, but with details that we inferred from these results",
    CONSISTENT: "Follows from the paper's other printed numbers",
    DIFFERS: "Recomputed or derived, and does not agree",
    OPEN: "An approximate check suggests a mismatch",
    NEEDS_DATA: "Cannot be checked without the original data",
}
STRONG = np.log(10)  # as six models are tested at once, moderate evidence comes by chance
UNDECIDED = "undecided"

type Value = bool | str | Sequence[float]


class Check(NamedTuple):
    """Our side of a claim. Without arguments: there is nothing to check it with."""

    ours: str = ""
    verdict: str = NEEDS_DATA
    tolerance: str = ""


class Claim(NamedTuple):
    key: str
    topic: str
    claim: str
    published: str
    place: str
    check: Check = Check()
    scale: str = ""


def judge(ours: str, agrees: bool, earns: str, tolerance: str) -> Check:
    return Check(ours, earns if agrees else DIFFERS, tolerance)


def compare(published: str, ours: Value, earns: str) -> Check:
    """Words and whole numbers must be equal; other numbers must round to the printed digits."""
    text = describe(ours, published)
    if isinstance(ours, bool | str) or all(isinstance(value, int) for value in ours):
        return judge(text, text == published, earns, "exact")
    printed = [Printed.parse(each) for each in re.findall(NUMBER, published)]
    agrees = len(printed) == len(ours) and all(map(Printed.overlaps, printed, ours, ours))
    return judge(text, agrees, earns, "half of the last printed digit")


def describe(value: Value, published: str = "") -> str:
    """`value` in the manner of the published result."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    numbers = [str(v) if isinstance(v, int) else number(v) for v in value]
    return (" to " if " to " in published else ", ").join(numbers) or "none"


def statement_claims(
    statements: pd.DataFrame, paper: str, ours: Mapping[str, tuple[Value, str]]
) -> Iterator[Claim]:
    """A claim per statement. `ours` holds our value and what agreement earns, where we have one."""
    statements = statements[statements.paper == paper]
    if unknown := sorted(ours.keys() - set(statements.index)):
        raise KeyError(f"No published statement has the keys {unknown}.")
    for row in statements.itertuples():
        check = compare(row.published, *ours[row.Index]) if row.Index in ours else Check()
        yield Claim(row.Index, row.topic, row.claim, row.published, row.place, check)


def typeset(text: str) -> str:
    """With true minus signs, which also keep a spreadsheet from reading a cell as a formula."""
    return re.sub(r"-(?=[0-9])", "−", text)


def against_random(fits: pd.DataFrame) -> pd.DataFrame:
    """Whether each search model beats random choice.

    Parameters
    ----------
    fits : DataFrame
        `Comparison.fits`, or some of its rows.

    Returns
    -------
    DataFrame
        A row per model, with its mean pseudo-R² (`r2`) and that mean's standard error (`r2_se`).
        `log_bf_random` is the JZS log Bayes factor for a mean other than 0, in either direction.
        A model `beats_random` if its mean is above 0 and that Bayes factor above 10.
    """
    rows = {}
    for model, r2 in fits.groupby("model", sort=False)["r2"]:
        log_bf = _paired(r2, 0 * r2)["log_bf"]
        rows[model] = r2.mean(), r2.sem(), log_bf, r2.mean() > 0 and log_bf > STRONG
    columns = ["r2", "r2_se", "log_bf_random", "beats_random"]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="model"), columns)


def judge_models(fits: pd.DataFrame, first: str, second: str) -> dict[str, object]:
    """The paper's paired test of two search models, and what it shows.

    Parameters
    ----------
    fits : DataFrame
        `Comparison.fits`, or some of its rows.
    first, second : str
        The names of the models.

    Returns
    -------
    dict
        The number of people `n`, the first model's lead in mean pseudo-R² (`gap`), and the test's
        `t`, `p`, `d` and `log_bf`. The `verdict` names the better model, or is "undecided" for
        the given `reason`.
    """
    both = fits[fits["model"].isin([first, second])]
    if set(both["model"]) != {first, second}:
        raise Unsupported(f"Nobody here was fitted with both {first} and {second}.")
    both = both.assign(unpenalised=1 - both["nll"] / both["random_nll"])
    scores = both.pivot(index="participant", columns="model", values=["r2", "unpenalised"])
    means = scores.mean().unstack()
    gap, fit_gap = (means[first] - means[second])[["r2", "unpenalised"]]
    test = _paired(scores["r2"][first], scores["r2"][second])
    leader = first if gap > 0 else second
    objections = {
        "the leader does not beat random choice": not against_random(both).beats_random[leader],
        "the gap is mostly AIC's penalty": np.sign(gap) * fit_gap < abs(gap) / 2,
        "the evidence is not strong": not test["log_bf"] > STRONG,
    }
    reason = next((text for text, holds in objections.items() if holds), "")
    row = {"first": first, "second": second, "n": len(scores), "gap": gap, **test}
    return row | {"verdict": UNDECIDED if reason else leader, "reason": reason}


def _paired(first: pd.Series, second: pd.Series) -> dict[str, float]:
    names = ["t", "p", "d", "log_bf"]
    try:
        test = paired_test(first, second)
    except Unsupported:  # one person, or the same gap for everyone: no evidence either way
        return dict.fromkeys(names, np.nan)
    return {name: getattr(test, name) for name in names}
