"""Every printed result beside ours, with a verdict, and beside a user's replication."""

import pandas as pd

from funclearn.claims.doozandeh_claims import doozandeh_claims
from funclearn.claims.jones_claims import FACTOR, implied_bayes_factors, jones_claims
from funclearn.claims.printed_effects import compare_with_printed, published_posterior
from funclearn.claims.replication import (
    RunTables,
    replicate_predictions,
    replicate_ratings,
    replicate_study,
)
from funclearn.claims.retest import BONUS, Retest
from funclearn.claims.verdicts import VERDICTS, Check, Claim, against_random, judge_models, typeset
from funclearn.datasets.published import DOOZANDEH, JONES, Published, read_published

__all__ = [
    "BONUS",
    "VERDICTS",
    "Retest",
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


COLUMNS = ["paper", "claim", "published", "ours", "verdict", "topic", "place", "tolerance", "scale"]


def check_claims(published: Published | None = None, factor: float = FACTOR) -> pd.DataFrame:
    """Every printed result of both papers beside ours. No study, real or simulated, enters.

    Parameters
    ----------
    published : Published, optional
        The printed results. The default is those in `data/published`.
    factor : float
        The tolerance for a Bayes factor that is approximated from its interval.

    Returns
    -------
    DataFrame
        A row per result, with `published`, `ours` and one of the `VERDICTS`. Every cell is text.

    Examples
    --------
    >>> check_claims().set_index("key").loc["cards", ["published", "ours", "verdict"]].tolist()
    ['27', '27', 'reproduced']
    """
    published = published or read_published()
    papers = {JONES: jones_claims(published, factor), DOOZANDEH: doozandeh_claims(published)}
    rows = [(paper, *claim, *claim.check) for paper, claims in papers.items() for claim in claims]
    table = pd.DataFrame(rows, columns=["paper", *Claim._fields, *Check._fields])
    table[["published", "ours"]] = table[["published", "ours"]].map(typeset)
    by_topic = table.groupby(["paper", "topic"], sort=False).ngroup().argsort(kind="stable")
    table = table[COLUMNS].assign(replication="", key=table.key)
    return table.iloc[by_topic].reset_index(drop=True)
