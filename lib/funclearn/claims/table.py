"""Every claim of both papers in one table."""

from dataclasses import asdict

import pandas as pd

from funclearn.claims.doozandeh_claims import doozandeh_claims
from funclearn.claims.intervals import FACTOR
from funclearn.claims.jones_claims import jones_claims
from funclearn.claims.verdicts import typeset
from funclearn.datasets.published import DOOZANDEH, JONES, Published, read_published

COLUMNS = [
    *("paper", "claim", "published", "ours", "verdict"),
    *("topic", "place", "tolerance", "scale", "replication", "key"),
]


def check_claims(published: Published | None = None, factor: float = FACTOR) -> pd.DataFrame:
    """A row per printed result, with ours and a verdict. No study, real or simulated, enters.

    `factor` is the tolerance for a Bayes factor that is approximated from its interval.
    """
    published = published or read_published()
    papers = {JONES: jones_claims(published, factor), DOOZANDEH: doozandeh_claims(published)}
    table = pd.DataFrame(
        {"paper": paper, **asdict(claim), **asdict(claim.check), "replication": ""}
        for paper, claims in papers.items()
        for claim in claims
    )
    table[["published", "ours"]] = table[["published", "ours"]].map(typeset)
    by_topic = table.groupby(["paper", "topic"], sort=False).ngroup().argsort(kind="stable")
    return table.iloc[by_topic][COLUMNS].reset_index(drop=True)
