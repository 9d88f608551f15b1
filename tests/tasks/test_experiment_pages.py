import pandas as pd
import pytest

from funclearn.errors import InputError
from funclearn.resources import EXPERIMENT
from funclearn.tasks import write_experiment
from funclearn.tasks.assignments import assign
from funclearn.tasks.confidence_design import confidence_trials

CONDITION = ["learning_type", "function_type", "horizon"]


def test_the_checkout_holds_the_librarys_design(tmp_path):
    write_experiment(tmp_path, participants=36, seed=1)
    remedy = "copy design.js from `funclearn experiment DIR --participants 36` to experiment/"
    assert (EXPERIMENT / "design.js").read_text() == (tmp_path / "design.js").read_text(), remedy


def test_links_name_every_participant(tmp_path):
    write_experiment(tmp_path / "new" / "pages", participants=5, seed=3)
    links = pd.read_csv(tmp_path / "new" / "pages" / "links.csv")
    assert links["link"].tolist() == [f"index.html?participant={n}" for n in range(1, 6)]
    assert links[CONDITION].equals(assign(5, 3)[CONDITION])


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="in use"):
        write_experiment(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("participants", "seed"), [(0, 1), (10**9, 1), (2.5, 1), (5, -1)])
def test_bad_settings_write_nothing(tmp_path, participants, seed):
    with pytest.raises(InputError, match="must be"):
        write_experiment(tmp_path / "pages", participants, seed)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(10))
def test_assignments_are_balanced_wherever_recruiting_stops(seed):
    people = assign(144, seed)
    assert (people.groupby([people.index // 18, *CONDITION]).size() == 1).all()
    assert people.groupby([*CONDITION, "first_test"]).size().tolist() == [4] * 36
    signs = [
        people["learning_type"].map({"active": 1, "passive": -1, "none": 0}),
        people["function_type"].map({"linear": 1, "quadratic": -1}),
        people["first_test"].map({"estimates": 1, "pairs": -1}),
    ]
    assert max(sign.cumsum().abs().max() for sign in signs) <= 2
    # Learning type is not tied to the function or the order either.
    assert max((signs[0] * sign).cumsum().abs().max() for sign in signs[1:]) <= 4


def test_the_seed_alone_decides_and_a_list_can_be_extended():
    assert assign(100, 4).head(25).equals(assign(25, 4))
    assert not assign(25, 4)[CONDITION].equals(assign(25, 5)[CONDITION])
    assert assign(720, 1)["shuffle"].is_unique


def test_each_set_asks_below_among_and_above_its_cues():
    assert [trial["trial"] for trial in confidence_trials()] == list(range(1, 13))
    for trial in confidence_trials():
        cues = [cue for cue, _ in trial["pairs"]]
        below, among, above = trial["asked"]
        assert 0 <= below < min(cues) < among < max(cues) < above <= 25
        assert among not in cues
