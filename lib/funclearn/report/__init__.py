"""The page, its style and number formats, and the figures too intricate for a cell."""

from funclearn.notices import SIMULATED, TUNED
from funclearn.numerals import bayes_factor, interval, number, p_value
from funclearn.report.figures import (
    cards_figure,
    judgement_figure,
    plot_fit,
    task_figure,
    trial_label,
    trials_figure,
)
from funclearn.report.page import Page, literal, plain

__all__ = [
    "SIMULATED",
    "TUNED",
    "Page",
    "bayes_factor",
    "cards_figure",
    "interval",
    "judgement_figure",
    "literal",
    "number",
    "p_value",
    "plain",
    "plot_fit",
    "search_figures",
    "task_figure",
    "trial_label",
    "trials_figure",
]
