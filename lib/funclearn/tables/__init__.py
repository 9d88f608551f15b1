"""The one reader of users' tables, and the one writer of CSV."""

from funclearn.tables.problems import BadInput, Problem
from funclearn.tables.reading import SUFFIXES, read_table, scan_table
from funclearn.tables.writing import write_csv

__all__ = ["SUFFIXES", "BadInput", "Problem", "read_table", "scan_table", "write_csv"]
