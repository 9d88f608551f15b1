"""Reading users' tables as people really save them, and writing CSV."""

from funclearn.files.cells import BadInput, Problem
from funclearn.files.pairs import parse_pairs, read_pairs, read_ratings
from funclearn.files.table_reader import read_table
from funclearn.files.writing import write_csv

__all__ = [
    "BadInput",
    "Problem",
    "parse_pairs",
    "read_pairs",
    "read_ratings",
    "read_table",
    "write_csv",
]
