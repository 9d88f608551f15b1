import math
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import funclearn as fl
from funclearn.cli import main
from funclearn.notices import SIMULATED, TUNED
from funclearn.resources import DOCS
from funclearn.study import design
from funclearn.study.accounts import TUNED_ACCOUNT, Account
from funclearn.study.schema import LEFT, RIGHT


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
    assert errors.groupby("participant").size().eq(18).all()
    horizons = errors.groupby("trial_type")["horizon"].agg(set)
    assert horizons["recall"] == {1, 5, 22, 27}
    assert horizons["interpolation"] == {0, 1, 5, 22}
    merged = errors.merge(study.learning, how="left", on=["participant", "x1", "x2", "x3"])
    assert (merged["outcome"].notna() == (merged["trial_type"] == "recall")).all()


def test_the_groups_are_those_of_the_design(study):
    groups = study.participants.groupby("horizon")["learning_type"].agg(set).to_dict()
    assert groups == {horizon: set(design.learning_types(horizon)) for horizon in design.HORIZONS}


def test_weights_move_between_people_and_only_a_tied_pair_is_lost(study):
    def pairs(rows):
        return frozenset((tuple(row[:3]), tuple(row[3:])) for row in rows[LEFT + RIGHT].to_numpy())

    orders = {frozenset(each): order for order, each in design.PAIRS_BY_ORDER.items()}
    shown = pd.concat([study.pairs, study.set_aside["pairs"]]).groupby("participant").apply(pairs)
    order = shown.map(orders)
    assert stats.chisquare(order.value_counts()).pvalue > 0.001 and order.nunique() == 6
    scored = study.pairs.groupby("participant").size()
    assert scored.to_dict() == {person: 7 if o == (1, 0, 2) else 8 for person, o in order.items()}


def test_the_guessers_are_found_by_their_answers(study):
    people = study.participants.merge(study.agents).merge(
        study.guessing()[["participant", "answers"]]
    )
    assert people["constant"].mean() == pytest.approx(17 / 98, abs=0.04)
    assert people["guesses"].mean() == pytest.approx(19 / 98, abs=0.04)
    assert people.query("constant == 1")["answers"].eq("constant").all()
    assert people.query("guesses == 1")["answers"].eq("guessing").mean() > 0.88
    learners = people.query(
        "function_type == 'linear' and horizon == 22 and guesses + constant == 0"
    )
    assert learners["answers"].eq("informed").all()

    correct = study.pair_answers().query("function_type == 'linear'").merge(study.agents)
    assert correct.query("guesses == 1")["correct"].mean() == pytest.approx(0.5, abs=0.08)
    assert correct.query("constant == 1")["correct"].mean() > 0.7


def test_a_study_of_the_earlier_design_opens_whole(tmp_path):
    """The first release wrote it: other pairs, some tests of 13 estimates, and choosers of 27."""
    folder = Path(__file__).with_name("stored_study_v1")
    study = fl.read_study(folder)
    assert study.exclusions.empty and study.stamp == TUNED
    assert set(study.estimates.groupby("participant").size()) == {13, 18}
    assert study.search_choices()["trial"].max() == 27
    assert study.pair_answers().groupby("participant").size().eq(8).all()
    study.write(tmp_path / "again")
    for file in folder.iterdir():
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "again" / file.name), pd.read_csv(file)
        )


def test_a_simulation_table_that_names_no_scenario_still_marks_a_study(small_study, tables, save):
    tables["simulation"] = small_study.agents[["participant", "learner", "model", "tau", "beta"]]
    assert fl.read_study(save(tables)).stamp == SIMULATED


def test_the_label_and_the_flaws_survive_writing(study, tmp_path, assert_same):
    study.write(tmp_path / "study")
    again = fl.read_study(tmp_path / "study")
    assert again.simulated
    assert_same(study, again)
    assert set(again.exclusions["reason"]) == {"duplicate row", "unfinished", "tied pair"}
    pd.testing.assert_frame_equal(again.exclusions, study.exclusions)
    pd.testing.assert_frame_equal(again.agents, study.agents)


def test_the_seed_decides_the_study(assert_same):
    first, again, other = (fl.simulate_study(seed, participants=20) for seed in (3, 3, 4))
    assert_same(first, again)
    assert not other.estimates.equals(first.estimates)


def test_simulate_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "learning.csv").write_text("mine")
    assert main(["simulate", str(tmp_path), "--participants", "2"]) == 1
    assert "nothing is overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_manuals_example_is_a_clean_simulated_study():
    example = fl.read_study(DOCS / "example-study")
    assert example.stamp == SIMULATED
    assert set(example.exclusions["reason"]) <= {"tied pair"}


FUNCTIONS = {
    "Product ": lambda x1, x2, x3: x1 * x2 + x3,
    "=root": lambda x1, x2, x3: 10 * math.sqrt(x1 + x2) + x3 / 7,
    "linear": lambda x1, x2, x3: 6 * x1 + 3 * x2 + x3 - 10,
}


def test_a_study_of_ones_own_functions_is_scored_by_them_and_reads_back(tmp_path, assert_same):
    study = fl.simulate_study(seed=2, participants=60, functions=FUNCTIONS, scenario="ideal")
    sizes = study.participants["function_type"].value_counts()
    assert set(sizes.index) == {"product", "=root", "linear"} and sizes.between(17, 23).all()
    errors = study.estimate_errors().query("function_type == 'product'")
    assert errors["criterion"].tolist() == errors.eval("x1 * x2 + x3").tolist()
    seen = study.learning[study.learning["participant"].isin(errors["participant"])]
    assert seen["outcome"].tolist() == seen.eval("x1 * x2 + x3").tolist()
    recalled = errors.query("trial_type == 'recall'")
    assert (recalled["estimate"] - recalled["criterion"]).mean() == pytest.approx(0, abs=1.5)
    assert study.pair_answers().eval("left_criterion != right_criterion").all()

    study.write(tmp_path / "study")
    assert_same(fl.read_study(tmp_path / "study"), study)


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({}, "Give `functions` as"),
        ([min], "Give `functions` as"),
        ({"a": 3}, "Give `functions` as"),
        ({"a": min, "A": max}, "a name of its own"),
        ({"big": lambda x1, x2, x3: x1 * x2 * x3}, r"48 for \(3, 4, 4\); expected 0 to 40"),
        ({"gap": lambda *card: math.nan}, "expected 0 to 40"),
        ({"linear": min}, "the paper's function"),
    ],
)
def test_functions_that_no_study_could_hold_are_refused(functions, message):
    with pytest.raises(fl.InputError, match=message):
        fl.simulate_study(participants=4, functions=functions)


@pytest.mark.parametrize(
    ("scenario", "stamp"),
    [("tuned", "Simulated, tuned to the printed effects"), ("ideal", "Simulated data")],
)
def test_a_written_study_remembers_whether_it_was_tuned(tmp_path, scenario, stamp):
    assert main(["simulate", str(tmp_path), "--participants", "6", "--scenario", scenario]) == 0
    assert fl.read_study(tmp_path).stamp == stamp


@pytest.mark.parametrize(
    ("account", "stamp"),
    [(Account(), SIMULATED), (replace(TUNED_ACCOUNT, rise=0), SIMULATED), (TUNED_ACCOUNT, TUNED)],
)
def test_only_the_tuned_account_is_stamped_as_tuned(tmp_path, account, stamp):
    study = fl.simulate_study(participants=6, scenario=account)
    study.write(tmp_path)
    assert study.stamp == fl.read_study(tmp_path).stamp == stamp


def test_an_unknown_scenario_is_refused():
    with pytest.raises(fl.InputError, match='"tuned", "ideal" or an Account'):
        fl.simulate_study(participants=4, scenario="paper")
