"""Multilevel regression, bridge sampling and the JZS t-test."""

from funclearn.bayes.ttest import PairedTest, jzs_log_bf, paired_test

__all__ = ["PairedTest", "jzs_log_bf", "paired_test"]
