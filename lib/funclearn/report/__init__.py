"""The page, its style and number formats, and the figures too intricate for a cell."""

from funclearn.report.page import Page, literal
from funclearn.report.style import plain

__all__ = ["Page", "literal", "plain"]
