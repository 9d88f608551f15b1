"""The page, its style and number formats, and the figures too intricate for a cell."""

from funclearn.numerals import bayes_factor, interval, number, p_value
from funclearn.report.fit_figure import plot_fit
from funclearn.report.page import Page, literal
from funclearn.report.style import plain

__all__ = ["Page", "bayes_factor", "interval", "literal", "number", "p_value", "plain", "plot_fit"]
