import numpy as np
import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.files import BadInput


def problems(folder):
    with pytest.raises(BadInput) as error:
        fl.read_study(folder)
    return {(p.file, p.row, p.column): p.message for p in error.value.problems}


def test_a_study_without_the_agents_file_is_real(tables, save):
    assert not fl.read_study(save(tables)).simulated


def test_order_case_and_r_habits_change_nothing(tables, save, small_study, assert_same):
    people = tables["participants"]
    people["learning_type"] = people["learning_type"].replace("none", None).str.upper()
    tables["pairs"]["choice"] = tables["pairs"]["choice"].str.title()
    shuffled = {
        name.title(): table.sample(frac=1, random_state=1).iloc[:, ::-1].rename(columns=str.upper)
        for name, table in tables.items()
    }
    folder = save(shuffled, sep=";", decimal=",", na_rep="NA", index=True)
    assert_same(fl.read_study(folder), small_study)


def test_a_workbook_of_sheets(tables, tmp_path, small_study, assert_same):
    with pd.ExcelWriter(tmp_path / "my study.xlsx") as book:
        for name, table in tables.items():
            table.to_excel(book, sheet_name=name.title(), startrow=2)
    assert_same(fl.read_study(tmp_path / "my study.xlsx"), small_study)
    assert_same(fl.read_study(tmp_path), small_study)
    tables["pairs"].to_csv(tmp_path / "pairs.csv")
    with pytest.raises(fl.InputError, match="both hold the pairs table"):
        fl.read_study(tmp_path)


def test_other_column_names(tables, save, small_study, assert_same):
    names = {"participant": "subject", "estimate": "response", "choice": "response"}
    folder = save({name: table.rename(columns=names) for name, table in tables.items()})
    assert_same(fl.read_study(folder, columns=names), small_study)


def test_names_are_text_and_extra_columns_are_kept(tables, save, tmp_path, assert_same):
    names = dict(zip(tables["participants"]["participant"], ["007", "7", "NA", "=1+1"]))  # noqa: B905
    tables = {name: table.replace({"participant": names}) for name, table in tables.items()}
    tables["participants"]["age"] = 30
    study = fl.read_study(save(tables))
    assert set(names.values()) <= set(study.participants["participant"])
    assert (study.participants["age"] == 30).all()
    study.write(tmp_path / "copy")
    assert_same(fl.read_study(tmp_path / "copy"), study)


def test_check_lists_every_problem_at_once(tables, save, capsys):
    people, learning, estimates, pairs = tables.values()
    people.loc[people.index[-1], "learning_type"] = "activ"
    estimates.loc[0, "estimate"] = 41
    estimates.loc[1, "participant"] = "nobody"
    estimates.loc[len(estimates)] = estimates.loc[2].to_dict() | {"estimate": 0.5}
    learning.loc[0, "outcome"] += 1
    second = learning.index[learning["trial"] == 2][-1]
    card = ["x1", "x2", "x3", "outcome"]
    learning.loc[second, card] = learning.loc[second - 1, card]
    pairs["left_x1"] = pairs["left_x1"].astype(str).mask(pairs.index == 3, "two")
    folder = save(tables)

    found = problems(folder)
    wanted = {
        ("participants.csv", len(people) + 1, "learning_type"): "active, passive or none",
        ("estimates.csv", 2, "estimate"): "0 to 40, found 41",
        ("estimates.csv", 3, "participant"): "listed in participants.csv",
        ("estimates.csv", len(estimates) + 1, "estimate"): "row 4 disagrees",
        ("learning.csv", 2, "outcome"): f"expected {learning.loc[0, 'outcome'] - 1:g}",
        ("learning.csv", second + 2, "x1, x2, x3"): f"chosen in row {second + 1}",
        ("pairs.csv", 5, "left_x1"): "a number",
    }
    assert found.keys() == wanted.keys()
    assert all(wanted[place] in found[place] for place in wanted)
    assert main(["check", str(folder)]) == 1
    assert len(capsys.readouterr().out.splitlines()) == len(wanted)


def test_a_missing_table_does_not_hide_other_problems(tables, save):
    del tables["learning"]
    tables["estimates"].loc[0, "estimate"] = -1
    messages = " ".join(problems(save(tables)).values())
    assert "learning.csv" in messages
    assert "0 to 40" in messages


def test_a_leftover_agents_file_cannot_label_real_people(tables, save):
    tables["simulation"] = pd.DataFrame({"participant": ["someone else"]})
    assert list(problems(save(tables))) == [("simulation.csv", 0, "")]


def test_every_row_is_kept_or_counted(tables, save):
    first, second, third = tables["participants"].query("horizon == 5")["participant"][:3]
    learning, estimates = tables["learning"], tables["estimates"]
    tables["learning"] = learning[(learning["participant"] != first) | (learning["trial"] < 5)]
    estimates.loc[estimates.index[estimates["participant"] == second][0], "estimate"] = np.nan
    estimates.loc[estimates["participant"] == third, "estimate"] = np.nan
    tables["pairs"] = pd.concat([tables["pairs"], tables["pairs"].tail(2)])
    study = fl.read_study(save(tables, na_rep="NA"))

    unfinished = study.exclusions.query("reason == 'unfinished'")
    assert dict(zip(unfinished["participant"], unfinished["detail"], strict=True)) == {
        first: "4 of 5 cards",
        third: "0 of 18 estimates",
    }
    assert study.exclusions.query("reason == 'no answer'")["participant"].tolist() == [second]
    counted = study.exclusions.groupby("table")["rows"].sum()
    for name, table in tables.items():
        assert len(getattr(study, name)) + counted[name] == len(table)


def test_a_test_of_varying_length_excludes_nobody(tables, save):
    estimates = tables["estimates"]
    length = estimates["participant"].str[-2:].astype(int) % 11 + 2
    tables["estimates"] = estimates[estimates.groupby("participant").cumcount() < length]
    assert fl.read_study(save(tables)).exclusions.empty


@pytest.mark.parametrize(
    ("table", "omitted"),
    [
        ("pairs", "function_type == 'quadratic'"),
        ("pairs", "participant > 'sim03'"),
        ("estimates", "learning_type == 'passive' and trial_type == 'recall'"),
    ],
)
def test_a_test_that_a_group_was_not_given_excludes_nobody(tables, save, table, omitted):
    rows = tables[table].merge(tables["participants"], how="left").eval(omitted)
    tables[table] = tables[table][~rows]
    assert fl.read_study(save(tables)).exclusions.empty


def test_a_misnamed_pairs_table_or_mapping_is_not_ignored(tables, save):
    with pytest.raises(fl.InputError, match="neither 'true' nor 'criterium'"):
        fl.read_study(save(tables), columns={"true": "criterium"})
    tables["pair comparisons"] = tables.pop("pairs")
    with pytest.raises(fl.InputError, match="looks like the pairs table"):
        fl.read_study(save(tables))


def test_slips_in_labels_true_values_and_trial_numbers(tables, save, small_study):
    estimates = tables["estimates"]
    estimates["trial"] = estimates.groupby("participant").cumcount() + 1
    estimates["criterion"] = small_study.estimate_errors()["criterion"]
    estimates.loc[0, "criterion"] += 1
    estimates.loc[2, "trial"] = 2
    estimates.loc[4, "trial_type"] = "recall"
    found = problems(save(tables))
    assert [row for _, row, _ in found] == [2, 4, 6]
    assert "the function's value" in found["estimates.csv", 2, "criterion"]
    assert "expected extrapolation" in found["estimates.csv", 6, "trial_type"]


def test_a_trial_column_allows_a_card_twice(tables, save):
    twice = pd.concat([tables["estimates"]] * 2)
    tables["estimates"] = twice.assign(trial=twice.groupby("participant").cumcount() + 1)
    assert len(fl.read_study(save(tables)).estimates) == len(twice)


@pytest.mark.parametrize("name", ["linear", "tally"])
def test_functions_of_ones_own(tables, save, name):
    people, learning, estimates, pairs = tables.values()
    people["function_type"] = name
    learning["outcome"] = learning.eval("x1 + x2 + x3")
    assert problems(save(tables))

    estimates["criterion"] = estimates.eval("x1 + x2 + x3")
    pairs.iloc[0, 1:7] = [1, 2, 5, 5, 2, 1]  # equal sums
    for side in ("left", "right"):
        pairs[f"{side}_criterion"] = pairs.eval(f"{side}_x1 + {side}_x2 + {side}_x3")
    study = fl.read_study(save(tables))
    errors = study.estimate_errors()
    assert errors["abs_error"].equals(errors.eval("abs(estimate - x1 - x2 - x3)"))
    ties = (pairs["left_criterion"] == pairs["right_criterion"]).sum()
    assert study.exclusions.query("reason == 'tied pair'")["rows"].sum() == ties > 0


def test_scores_and_bonus_worked_by_hand(tmp_path):
    files = {
        "participants": "participant,learning_type,function_type,horizon\na,passive,quadratic,1",
        "learning": "participant,trial,x1,x2,x3,outcome\na,1,2,3,4,30",
        "estimates": "participant,trial_type,x1,x2,x3,estimate\na,extrapolation,5,1,1,7",
        "pairs": "participant,left_x1,left_x2,left_x3,right_x1,right_x2,right_x3,choice\n"
        "a,2,3,3,5,3,3,left\na,5,1,2,1,5,2,left",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    study = fl.read_study(tmp_path)
    error = study.estimate_errors().iloc[0]
    assert error[["criterion", "abs_error", "passive", "quadratic"]].tolist() == [0, 7, 1, 1]
    answers = study.pair_answers()[["pair_type", "correct"]].to_numpy().tolist()
    assert answers == [["one feature", 1], ["several features", 0]]
    assert study.bonuses()["bonus"].tolist() == [0.08]


def test_no_pairs_table(tables, save):
    del tables["pairs"]
    study = fl.read_study(save(tables))
    assert study.pair_answers().empty
    assert len(study.bonuses()) == 40


def test_extra_columns_reach_the_analyses_but_replace_none_of_ours(tables, save, small_study):
    people = tables["participants"]
    ages = dict(zip(people["participant"], range(20, 60), strict=True))
    hands = ["", "NA", *["left", "right"] * 19]
    tables["participants"] = people.assign(age=ages.values(), hand=hands, passive=7, x1=9, time=1)
    tables["estimates"] = tables["estimates"].assign(time=2, horizon=99, abs_error=-1)
    study = fl.read_study(save(tables))
    errors, ours = study.estimate_errors(), small_study.estimate_errors()
    pd.testing.assert_frame_equal(errors[list(ours)], ours)
    assert errors["age"].tolist() == errors["participant"].map(ages).tolist()
    assert errors["participant"][errors["hand"].isna()].nunique() == 2
    assert set(errors["time"]) == {2} and set(study.pair_answers()["time"]) == {1}
