"""Multilevel regression, bridge sampling and the JZS t-test. PyMC loads only when it is needed."""

from funclearn.bayes.bridge import Evidence
from funclearn.bayes.bridge_sample import bridge_sample
from funclearn.bayes.calibration import Calibration, check_calibration, draw_bayes_factors
from funclearn.bayes.exact import exact_log_bf, exact_log_evidence, sensitivity
from funclearn.bayes.formulas import parse_formula
from funclearn.bayes.prior import Prior
from funclearn.bayes.regression import regress
from funclearn.bayes.results import BayesFactor, Regression, compare
from funclearn.bayes.rows import drop_constant_terms
from funclearn.bayes.statistics import Statistics, summarise, summarise_people
from funclearn.bayes.ttest import PairedTest, jzs_log_bf, paired_test

__all__ = [
    "BayesFactor",
    "Calibration",
    "Evidence",
    "PairedTest",
    "Prior",
    "Regression",
    "Statistics",
    "bridge_sample",
    "check_calibration",
    "compare",
    "draw_bayes_factors",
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
