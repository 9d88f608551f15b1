"""The two browser tasks: writing their pages, and collecting their records."""

from funclearn.tasks.collecting import Collection, collect
from funclearn.tasks.online import DataPipe
from funclearn.tasks.publishing import Experiment, write_experiment
from funclearn.tasks.records import active_link, read_game, read_record

__all__ = [
    "Collection",
    "DataPipe",
    "Experiment",
    "active_link",
    "collect",
    "read_game",
    "read_record",
    "write_experiment",
]
