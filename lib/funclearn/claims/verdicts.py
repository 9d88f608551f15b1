"""The six verdicts, and the rule that sets a printed result beside ours."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from funclearn.datasets.published import NUMBER, Printed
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

type Value = bool | str | Sequence[float]


@dataclass(frozen=True)
class Check:
    """Our side of a claim. Without arguments: there is nothing to check it with."""

    ours: str = ""
    verdict: str = NEEDS_DATA
    tolerance: str = ""


@dataclass(frozen=True)
class Claim:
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
    statements: pd.DataFrame, ours: Mapping[str, tuple[Value, str]]
) -> Iterator[Claim]:
    """A claim per statement. `ours` holds our value and what agreement earns, where we have one."""
    keys = statements.index
    if unknown := sorted(ours.keys() - set(keys)):
        raise KeyError(f"No published statement has the keys {unknown}.")
    for row in statements.itertuples():
        check = compare(row.published, *ours[row.Index]) if row.Index in ours else Check()
        yield Claim(row.Index, row.topic, row.claim, row.published, row.place, check)


def typeset(text: str) -> str:
    """With true minus signs, which also keep a spreadsheet from reading a cell as a formula."""
    return re.sub(r"-(?=[0-9])", "−", text)
