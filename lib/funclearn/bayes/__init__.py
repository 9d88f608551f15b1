"""Multilevel regression, bridge sampling and the JZS t-test. PyMC loads only when it is needed."""

from funclearn.bayes._engines.gaussian import Statistics
from funclearn.bayes.bridge import Evidence, bridge_sample
from funclearn.bayes.exact import (
    exact_log_bf,
    exact_log_evidence,
    sensitivity,
    summarise,
    summarise_people,
)
from funclearn.bayes.formulas import drop_constant_terms, parse_formula
from funclearn.bayes.prior import Prior
from funclearn.bayes.regression import BayesFactor, Regression, compare, regress
from funclearn.bayes.ttest import PairedTest, jzs_log_bf, paired_test

__all__ = [
    "BayesFactor",
    "Evidence",
    "PairedTest",
    "Prior",
    "Regression",
    "Statistics",
    "bridge_sample",
    "compare",
    "drop_constant_terms",
    "exact_log_bf",
    "exact_log_evidence",
    "jzs_log_bf",
    "paired_test",
    "parse_formula",
    "regress",
    "sensitivity",
    "summarise",
    "summarise_people",
]
