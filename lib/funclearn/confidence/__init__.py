"""Doozandeh's (2016) model of confidence that two variables are related."""

from funclearn.confidence.curve_fit import CurveFit
from funclearn.confidence.curves import CURVES, EASE, Curve
from funclearn.confidence.formula import FIT_ALONE, NO_SAMPLE_SIZE, STANDARD, VARIANTS, Formula
from funclearn.confidence.judgement import Judgement, judge_relation
from funclearn.confidence.trials import (
    compare_variants,
    confidence_errors,
    judge_trials,
    predict_trials,
)

__all__ = [
    "CURVES",
    "EASE",
    "FIT_ALONE",
    "NO_SAMPLE_SIZE",
    "STANDARD",
    "VARIANTS",
    "Curve",
    "CurveFit",
    "Formula",
    "Judgement",
    "compare_variants",
    "confidence_errors",
    "judge_relation",
    "judge_trials",
    "predict_trials",
]
