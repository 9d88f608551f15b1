import pandas as pd
import pytest

import funclearn as fl
from funclearn.errors import InputError
from funclearn.tasks import collect

LATER = "2999-01-01T00:00:00Z"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def people(study):
    return fl.read_study(study).participants["participant"].tolist()


def test_records_become_a_study_with_ratings(version_1, tmp_path, monsters, confidence):
    before = contents(version_1)
    summary = str(collect(version_1, tmp_path / "study"))
    assert "Used 2 of 2 files: 1 of the monster game and 1 of the confidence task" in summary
    assert contents(version_1) == before

    study = fl.read_study(tmp_path / "study")
    assert not study.simulated and study.exclusions.empty
    assert study.learning[["x1", "x2", "x3"]].to_numpy().tolist() == [
        row["card"] for row in monsters["learning"]
    ]
    for table, field in [("ratings", "confidence"), ("predictions", "prediction")]:
        written = pd.read_csv(tmp_path / "study" / f"{table}.csv")
        assert written[field].tolist() == [row[field] for row in confidence[table]]


def test_every_file_left_out_is_named(save, tmp_path, monsters):
    original = save("game.json", monsters)
    save("game (1).json", monsters)
    save("day two/again.json", monsters, id="b" * 12, started=LATER)
    save("future.json", monsters, version=2)
    (original.parent / "cut.json").write_text(original.read_text()[:500])
    (original.parent / "odd\x1b[2Jname.txt").write_text("notes")
    (original.parent / ".DS_Store").write_text("")
    (original.parent / "linked").symlink_to(tmp_path)

    summary = str(collect(original.parent, tmp_path / "study"))
    for line in [
        "Left out game (1).json: duplicate: a copy of game.json",
        "Left out day two/again.json: duplicate: other answers for participant",
        "Left out future.json: format version 2",
        "Left out cut.json: damaged",
        "Left out linked: a link to a folder",
        r"Left out 'odd\x1b[2Jname.txt'",
        "Used 1 of 7 files",
    ]:
        assert line in summary
    assert people(tmp_path / "study") == [monsters["participant"]]
    assert (
        pd.read_csv(tmp_path / "study" / "records.csv").query("used")["file"].item() == "game.json"
    )


def test_a_link_begun_twice_is_used_and_named(save, tmp_path, monsters):
    records = save("game.json", monsters, restarts=1).parent
    assert "Used game.json: this link had been begun before" in str(
        collect(records, tmp_path / "s")
    )


def test_visitors_and_other_experiments_are_other_people(save, tmp_path, monsters):
    save("a.json", monsters, participant=None, id="a" * 12)
    save("b.json", monsters, participant=None, id="b" * 12)
    save("pilot.json", monsters, participant="1", id="c" * 12, seed=1)
    save("main.json", monsters, participant="1", id="d" * 12, seed=2)
    collect(tmp_path / "records", tmp_path / "study")
    expected = ["seed1-1", "seed2-1", "visitor-" + "a" * 12, "visitor-" + "b" * 12]
    assert people(tmp_path / "study") == expected


def test_a_study_in_which_nobody_saw_a_card_can_be_read(save, tmp_path, monsters):
    unseen = [row for row in monsters["estimates"] if row["trial_type"] != "recall"]
    control = {"learning_type": "none", "horizon": 0, "learning": [], "estimates": unseen}
    collect(save("control.json", monsters, **control).parent, tmp_path / "study")
    assert people(tmp_path / "study") == [monsters["participant"]]


def test_the_confidence_task_alone_gives_its_own_tables(save, tmp_path, confidence):
    collect(save("one.json", confidence).parent, tmp_path / "study")
    names = {file.name for file in (tmp_path / "study").iterdir()}
    assert names == {"ratings.csv", "predictions.csv", "records.csv"}


def test_nothing_is_overwritten(version_1, tmp_path):
    collect(version_1, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="in use"):
        collect(version_1, tmp_path)
    assert contents(tmp_path) == before


def test_bad_folders_write_nothing(save, tmp_path, monsters):
    records = save("future.json", monsters, version=3).parent
    for source, study, reason in [
        (records, tmp_path / "study", r"No usable record.*\nLeft out future\.json"),
        (records, records / "study", "inside the folder of records"),
        (tmp_path / "absent", tmp_path / "study", "no folder of records"),
    ]:
        with pytest.raises(InputError, match=reason):
            collect(source, study)
        assert not study.exists()
