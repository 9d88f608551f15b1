"""Figures, tables and computed prose."""

from funclearn.report.page import Page, literal

__all__ = ["Page", "literal"]
