"""One monster game for the playground: a saved record or a simulated one, and its replays."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from funclearn.errors import InputError, Unsupported
from funclearn.search import Simulator
from funclearn.search.recovery import RANDOM
from funclearn.study import design
from funclearn.tasks import read_record
from funclearn.tasks.assignments import assign
from funclearn.tasks.tabulating import tabulate

CARDS = pd.DataFrame(design.LEARNING_CARDS, columns=design.FEATURES)
_OUTCOMES = pd.DataFrame({name: function(CARDS) for name, function in design.FUNCTIONS.items()})
_SIMULATOR = Simulator(CARDS, _OUTCOMES, design.OUTCOME_RANGE, workers=1)


@dataclass(frozen=True, eq=False)
class Game:
    choices: pd.DataFrame  # participant, trial, the features, outcome
    function_type: str

    def replay(self, fits: pd.DataFrame, games: int, seed: int) -> pd.DataFrame:
        """Let each fitted model, and a random chooser, play this game again; then fit all six."""
        if not isinstance(games, int) or not 2 <= games <= 10_000:
            raise InputError(f"Each model can replay 2 to 10,000 games, not {games!r}.")
        chance = pd.DataFrame({"model": [RANDOM], "tau": 1.0})
        players = pd.concat([fits[["model", "tau", "beta"]], chance] * games)
        task = {"horizon": len(self.choices), "function_type": self.function_type}
        # Not the seed of `simulated_game`, whose random numbers the first replay would repeat.
        return _SIMULATOR.recover(players.assign(**task), seed + 1)


def saved_game(file: str | Path) -> Game:
    record = read_record(file)
    if record["task"] != "monsters":
        raise InputError("This record is of the confidence task. Give one of the monster game.")
    if record["learning_type"] != "active" or record["horizon"] < 2:
        chosen = "only one card" if record["learning_type"] == "active" else "no cards"
        raise Unsupported(f"You chose {chosen} in this game. Play {active_link()} to choose more.")
    choices = tabulate([("you", record)])["learning"]
    return Game(choices.drop(columns=["position", "ms"]), record["function_type"])


def simulated_game(
    model: str, function_type: str, horizon: int, tau: float, beta: float, seed: int
) -> Game:
    agent = {"model": model, "function_type": function_type, "horizon": horizon}
    choices = _SIMULATOR.play(pd.DataFrame([agent | {"tau": tau, "beta": beta}]), seed)
    return Game(choices, function_type)


def active_link() -> str:
    """The address, in a checkout, of a game in which the player chooses most of the cards."""
    games = assign(36, seed=1).query("learning_type == 'active' and 5 < horizon < 27")
    return f"experiment/monsters.html?participant={games['participant'].iloc[0]}"
