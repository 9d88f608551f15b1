import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.resources import DOCS


@pytest.fixture(scope="module")
def study():
    return fl.simulate_study(seed=1)


def test_the_printed_counts(study):
    assert len(study.participants) == 720
    searchers = study.participants.query("learning_type == 'active' and horizon > 1")
    assert len(searchers) == study.search_choices()["participant"].nunique() == 194
    assert (searchers["function_type"] == "linear").sum() == 86
    assert searchers.merge(study.agents)["model"].value_counts().tolist() == [89, 60, 23, 15, 4, 3]


def test_active_and_passive_agents_share_one_mix_of_learners(study):
    agents = study.participants.merge(study.agents)
    share = (agents["learner"] == "GP").groupby(agents["learning_type"]).mean()
    assert share["active"] == pytest.approx(share["passive"], abs=0.01)


def test_each_horizon_has_its_trials_on_the_right_cards(study):
    errors = study.estimate_errors()
    horizons = errors.groupby("trial_type")["horizon"].agg(set)
    assert horizons["recall"] == {5, 22, 27}
    assert horizons["interpolation"] == {0, 1, 5, 22}
    merged = errors.merge(study.learning, how="left", on=["participant", "x1", "x2", "x3"])
    assert (merged["outcome"].notna() == (merged["trial_type"] == "recall")).all()


def test_the_label_and_the_flaws_survive_writing(study, tmp_path, assert_same):
    study.write(tmp_path / "study")
    again = fl.read_study(tmp_path / "study")
    assert again.simulated
    assert_same(study, again)
    assert set(again.exclusions["reason"]) == {"duplicate row", "unfinished"}
    pd.testing.assert_frame_equal(again.exclusions, study.exclusions)
    pd.testing.assert_frame_equal(again.agents, study.agents)


def test_the_seed_decides_the_study(small_study, assert_same):
    assert_same(fl.simulate_study(seed=3, participants=40), small_study)
    assert not fl.simulate_study(seed=4, participants=40).estimates.equals(small_study.estimates)


def test_simulate_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "learning.csv").write_text("mine")
    assert main(["simulate", str(tmp_path), "--participants", "2"]) == 1
    assert "nothing is overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_manuals_example_is_a_clean_simulated_study():
    example = fl.read_study(DOCS / "example-study")
    assert example.simulated
    assert example.exclusions.empty
