"""Doozandeh's (2016) model of confidence that two variables are related."""

from funclearn.confidence.curves import CURVES, EASE, Curve, CurveFit
from funclearn.confidence.judgement import (
    FIT_ALONE,
    NO_SAMPLE_SIZE,
    STANDARD,
    VARIANTS,
    Formula,
    Judgement,
    compare_variants,
    confidence_errors,
    judge_relation,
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
