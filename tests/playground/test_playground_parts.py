import json
from pathlib import Path

import numpy as np
import pytest

from funclearn import search
from funclearn.errors import InputError, Unsupported
from funclearn.report import Page, playground_game
from funclearn.report.playground_controls import Menu, Slider, explore, explore_file, numbers
from funclearn.report.playground_figures import agent_state, bayes_factor_text
from funclearn.report.playground_game import CARDS, active_link, saved_game
from funclearn.resources import EXPERIMENT
from funclearn.study import design

RECORDS = Path(__file__).parents[1] / "tasks" / "scripted_records_v1"


def test_a_batch_run_draws_once_and_makes_no_widget(monkeypatch):
    monkeypatch.setenv("FUNCLEARN_BATCH", "1")
    monkeypatch.setattr("funclearn.report.playground_controls.widgets", None)
    calls = []
    controls = {"tau": Slider("τ", 0.5, 0.1, 1), "learner": Menu("Learner", ["GP", "linear"])}
    explore(Page(), lambda **values: calls.append(values), **controls)
    explore_file(Page(), calls.append, "game.json", "Upload")
    assert calls == [{"tau": 0.5, "learner": "GP"}, "game.json"]


@pytest.mark.parametrize("text", ["1 2.5 -4", " 1, 2.5,  −4, ", "1,2.5,-4", "1\t2.5\t-4"])
def test_numbers_are_read_as_typed(text):
    assert numbers(text) == [1, 2.5, -4]


@pytest.mark.parametrize("text", ["1,5 2,5", "1 two", "1 " * 201])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(InputError):
        numbers(text)


def test_the_agents_chances_are_the_softmax_of_its_beliefs():
    task, chosen = search.Task(CARDS, (0, 40)), np.array([13, 2, 20])
    state = agent_state(search.MODELS["GP-UCB"], task, design.linear(CARDS), chosen, 0.1, 2)
    assert state.query("trial > 0").sort_values("trial").index.tolist() == ["333", "224", "424"]
    weights = np.exp((state["mean"] + 2 * state["sd"]) / 40 / 0.1) * (state["trial"] == 0)
    np.testing.assert_allclose(state["probability"], weights / weights.sum())


def test_bayes_factors_read_well_at_any_size():
    logs = [np.log(0.01234), 0, np.log(1234), 500 * np.log(10)]
    assert [bayes_factor_text(log) for log in logs] == ["0.012", "1", "1200", "10⁵⁰⁰"]


def test_a_saved_game_is_replayed_by_every_model_and_by_chance():
    game = saved_game(RECORDS / "monsters.json")
    learning = json.loads((RECORDS / "monsters.json").read_text())["learning"]
    assert game.choices[design.FEATURES].to_numpy().tolist() == [row["card"] for row in learning]
    fits = search.compare_search_models(game.choices, CARDS, (0, 40)).fits
    replayed = game.replay(fits, 3, seed=1)
    games = replayed.groupby("true_model")["participant"].nunique()
    assert games.to_dict() == dict.fromkeys([*search.MODELS, "random"], 3)
    assert set(replayed["choices"]) == {5}
    assert set(replayed.query("true_model != 'random'")["true_tau"]) == set(fits["tau"])


def test_a_game_without_choices_points_to_one_with_them(monkeypatch):
    with pytest.raises(InputError, match="confidence task"):
        saved_game(RECORDS / "confidence.json")
    passive = {"task": "monsters", "learning_type": "passive", "horizon": 22}
    monkeypatch.setattr(playground_game, "read_record", lambda file: passive)
    with pytest.raises(Unsupported, match=r"no cards.*participant="):
        saved_game("passive.json")
    participant = active_link().split("=")[1]
    assert f'"{participant}": {{"learning_type": "active"' in (EXPERIMENT / "design.js").read_text()
