"""Every printed result beside ours, with a verdict, and beside a user's replication."""

from funclearn.claims.intervals import implied_bayes_factors
from funclearn.claims.model_verdicts import against_random, judge_models
from funclearn.claims.printed_effects import compare_with_printed, published_posterior
from funclearn.claims.ratings import replicate_predictions, replicate_ratings
from funclearn.claims.replication import replicate_study
from funclearn.claims.run_tables import RunTables
from funclearn.claims.table import check_claims
from funclearn.claims.verdicts import VERDICTS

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
