"""The one reader of users' tables, and the one writer of CSV."""

from funclearn.files.csv_writer import write_csv
from funclearn.files.problems import BadInput, Problem
from funclearn.files.table_reader import SUFFIXES, read_table, scan_table

__all__ = ["SUFFIXES", "BadInput", "Problem", "read_table", "scan_table", "write_csv"]
