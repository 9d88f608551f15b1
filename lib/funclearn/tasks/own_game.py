"""One person's monster game, for the playground."""

from pathlib import Path

import pandas as pd

from funclearn.errors import InputError, Unsupported
from funclearn.study.design import LEARNING_CARDS
from funclearn.tasks.assignments import assign
from funclearn.tasks.conditions import card_key
from funclearn.tasks.records import read_record, true_outcomes
from funclearn.tasks.tabulating import tabulate


def read_game(file: str | Path) -> tuple[pd.DataFrame, list[int]]:
    """A record's choices (participant, trial, the features, outcome), and each card's outcome."""
    record = read_record(file)
    if record["task"] != "monsters":
        raise InputError("This record is of the confidence task. Give one of the monster game.")
    if record["learning_type"] != "active" or record["horizon"] < 2:
        chosen = "only one card" if record["learning_type"] == "active" else "no cards"
        raise Unsupported(f"You chose {chosen} in this game. Play {active_link()} to choose more.")
    choices = tabulate([("you", record)])["learning"]
    truth = [true_outcomes(record)[card_key(card)] for card in LEARNING_CARDS]
    return choices.drop(columns=["position", "ms"]), truth


def active_link() -> str:
    """The address, in a checkout, of a game in which the player chooses most of the cards."""
    games = assign(36, seed=1).query("learning_type == 'active' and horizon > 5")
    return f"experiment/monsters.html?participant={games['participant'].iloc[0]}"
