"""Every printed result beside ours, with a verdict."""

from funclearn.claims.intervals import implied_bayes_factors
from funclearn.claims.table import check_claims
from funclearn.claims.verdicts import VERDICTS

__all__ = ["VERDICTS", "check_claims", "implied_bayes_factors"]
