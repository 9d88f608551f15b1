"""The two browser tasks: writing their pages, and collecting their records."""

from funclearn.tasks.collecting import Collection, collect
from funclearn.tasks.publishing import write_experiment
from funclearn.tasks.records import read_record

__all__ = ["Collection", "collect", "read_record", "write_experiment"]
