import json
from pathlib import Path

import pytest

from funclearn.errors import InputError, Unsupported
from funclearn.report import Page
from funclearn.report.playground_controls import Menu, Slider, explore, explore_file
from funclearn.resources import EXPERIMENT
from funclearn.study import design
from funclearn.tasks import own_game
from funclearn.tasks.own_game import active_link, read_game

RECORDS = Path(__file__).parents[1] / "tasks" / "scripted_records_v1"


def test_a_batch_run_draws_once_and_makes_no_widget(monkeypatch):
    monkeypatch.setenv("FUNCLEARN_BATCH", "1")
    monkeypatch.setattr("funclearn.report.playground_controls.widgets", None)
    calls = []
    controls = {"tau": Slider("τ", 0.5, 0.1, 1), "learner": Menu("Learner", ["GP", "linear"])}
    explore(Page(), lambda **values: calls.append(values), **controls)
    explore_file(Page(), calls.append, "game.json", "Upload")
    assert calls == [{"tau": 0.5, "learner": "GP"}, "game.json"]


def test_a_saved_game_gives_its_cards_in_order():
    choices, function_type = read_game(RECORDS / "monsters.json")
    record = json.loads((RECORDS / "monsters.json").read_text())
    assert choices[design.FEATURES].to_numpy().tolist() == [r["card"] for r in record["learning"]]
    assert function_type == record["function_type"]


def test_a_game_without_choices_points_to_one_with_them(monkeypatch):
    with pytest.raises(InputError, match="confidence task"):
        read_game(RECORDS / "confidence.json")
    passive = {"task": "monsters", "learning_type": "passive", "horizon": 22}
    monkeypatch.setattr(own_game, "read_record", lambda file: passive)
    with pytest.raises(Unsupported, match=r"no cards.*participant="):
        read_game("passive.json")
    participant = active_link().split("=")[1]
    assert f'"{participant}": {{"learning_type": "active"' in (EXPERIMENT / "design.js").read_text()
