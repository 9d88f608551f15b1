"""Every printed result beside ours, with a verdict, and beside a user's replication."""

from dataclasses import asdict

import pandas as pd

from funclearn.claims.doozandeh_claims import doozandeh_claims
from funclearn.claims.jones_claims import FACTOR, implied_bayes_factors, jones_claims
from funclearn.claims.model_verdicts import against_random, judge_models
from funclearn.claims.printed_effects import compare_with_printed, published_posterior
from funclearn.claims.replication import (
    RunTables,
    replicate_predictions,
    replicate_ratings,
    replicate_study,
)
from funclearn.claims.verdicts import VERDICTS, typeset
from funclearn.datasets.published import DOOZANDEH, JONES, Published, read_published

__all__ = [
    "VERDICTS",
    "RunTables",
    "against_random",
    "check_claims",
    "compare_with_printed",
    "implied_bayes_factors",
    "judge_models",
    "published_posterior",
    "replicate_predictions",
    "replicate_ratings",
    "replicate_study",
]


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
