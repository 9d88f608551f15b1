import json
from io import BytesIO
from itertools import product
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.errors import InputError
from funclearn.tasks import collect, collecting
from funclearn.tasks.conditions import card_key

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

    assert "Records of version 1: 2. Their slider started at the maximum" in summary

    study = fl.read_study(tmp_path / "study")
    assert study.participants["record_version"].tolist() == [1]
    assert not study.simulated and study.exclusions.empty
    assert study.learning[["x1", "x2", "x3"]].to_numpy().tolist() == [
        row["card"] for row in monsters["learning"]
    ]
    for table, field in [("ratings", "confidence"), ("predictions", "prediction")]:
        written = pd.read_csv(tmp_path / "study" / f"{table}.csv")
        assert written[field].tolist() == [row[field] for row in confidence[table]]
        assert set(written["record_version"]) == {1}


def test_every_file_left_out_is_named(save, tmp_path, monsters):
    original = save("game.json", monsters)
    save("game (1).json", monsters)
    save("day two/again.json", monsters, id="b" * 12, started=LATER)
    save("future.json", monsters, version=4)
    (original.parent / "cut.json").write_text(original.read_text()[:500])
    (original.parent / "odd\x1b[2Jname.txt").write_text("notes")
    (original.parent / ".DS_Store").write_text("")
    (original.parent / "linked").symlink_to(tmp_path)

    summary = str(collect(original.parent, tmp_path / "study"))
    for line in [
        "Left out game (1).json: duplicate: a copy of game.json",
        "Left out day two/again.json: duplicate: other answers for participant",
        "Left out future.json: format version 4",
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


def test_check_reads_the_confidence_tables(save, tmp_path, monsters, confidence, capsys):
    collect(save("one.json", confidence).parent, tmp_path / "alone")
    collect(save("two.json", monsters).parent, tmp_path / "both")
    for study in (tmp_path / "alone", tmp_path / "both"):
        assert main(["check", str(study)]) == 0
        for name, column in [("ratings", "confidence"), ("predictions", "prediction")]:
            table = pd.read_csv(study / f"{name}.csv")
            table.loc[1, column] = 77
            table.to_csv(study / f"{name}.csv", index=False)
        capsys.readouterr()
        assert main(["check", str(study)]) == 1
        assert capsys.readouterr().out.splitlines() == [
            "ratings.csv, row 3, column confidence: expected a rating from 0 to 10, found 77",
            "predictions.csv, row 3, column prediction: expected a number from 0 to 25, found 77",
        ]
    assert main(["check", str(tmp_path / "records")]) == 1  # no tables at all


def test_a_zip_is_read_like_its_folder(version_1, tmp_path):
    (tmp_path / "zips").mkdir()
    with ZipFile(tmp_path / "zips" / "drive.zip", "w", ZIP_DEFLATED) as archive:
        archive.mkdir("data")
        for file in version_1.iterdir():
            archive.write(file, f"data/{file.name}")
        archive.writestr("__MACOSX/data/._monsters.json", "")
        archive.writestr("huge.json", " " * 5_000_000)
    whole = (tmp_path / "zips" / "drive.zip").read_bytes()
    (tmp_path / "zips" / "spoilt.zip").write_bytes(whole[:200] + b"spoilt" + whole[206:])

    collect(version_1, tmp_path / "plain")
    assert "Used 2 of 3 files" in str(collect(tmp_path / "zips" / "drive.zip", tmp_path / "one"))
    summary = str(collect(tmp_path / "zips", tmp_path / "all"))
    for reason in ["too large", "damaged in the zip"]:
        assert reason in summary
    for table in ("estimates.csv", "ratings.csv"):
        assert len({(tmp_path / s / table).read_text() for s in ("plain", "one", "all")}) == 1


def zipped(files, depth=1):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue() if depth == 1 else zipped({"in.zip": buffer.getvalue()}, depth - 1)


def test_a_download_from_zenodo_is_read_whole(save, tmp_path, monsters):
    games = [(f"{n}.json", save("x", monsters, participant=str(n)).read_text()) for n in range(90)]
    batch = {"datapipe-batch-0001.zip": zipped(dict(games[:75]))}
    (tmp_path / "all.zip").write_bytes(zipped(batch | dict(games[75:]), depth=3))
    collect(tmp_path / "all.zip", tmp_path / "study")
    assert len(people(tmp_path / "study")) == 90


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (zipped({"a.json": "{}"})[:40], "cannot be read"),
        (zipped({"batch.zip": "cut off"}), "batch.zip' is a zip that cannot be read"),
        (zipped({"a.json": "{}"}, depth=5), "more than 4 zips deep"),
        (zipped({"batch.zip": " " * 3_000_000}), "over 2 MB"),
        (zipped({f"{n}.json": " " * 900_000 for n in range(3)}, depth=2), "over 2 MB"),
    ],
    ids=["cut", "cut inside", "deep", "large", "large in all"],
)
def test_a_zip_that_may_hide_people_stops_it(
    save, tmp_path, monsters, monkeypatch, content, reason
):
    monkeypatch.setattr(collecting, "MAX_UNPACKED", 2_000_000)
    records = save("game.json", monsters).parent
    (records / "more.zip").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        collect(records, tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_old_games_stay_whole_beside_new_ones(save, tmp_path, version_1, game_3):
    # Played in the pages of version 2, which showed this bonus.
    old = json.loads((version_1.with_name("scripted_records_v2") / "active27.json").read_text())
    assert (old["learning_type"], old["horizon"], len(old["estimates"])) == ("active", 27, 13)
    save("old.json", old, seed=1, participant="1")
    for n in "123":
        save(f"{n}.json", game_3, seed=1, participant=n, id_hash=None, design=None)
    assert "before version 3" in str(collect(tmp_path / "records", tmp_path / "study"))
    study = fl.read_study(tmp_path / "study")
    assert people(tmp_path / "study") == ["seed1-1", "seed1-v3-1", "seed1-v3-2", "seed1-v3-3"]
    assert "seed1-1" not in set(study.exclusions["participant"])
    assert study.bonuses()["bonus"][0] == 0.38


@pytest.mark.parametrize(("version", "bonuses"), [(1, [0.58]), (2, [0.38, 0.7])])
def test_old_records_earn_what_they_earned(version_1, tmp_path, version, bonuses):
    collect(version_1.with_name(f"scripted_records_v{version}"), tmp_path / "study")
    study = fl.read_study(tmp_path / "study")
    assert study.bonuses()["bonus"].tolist() == bonuses and study.exclusions.empty


def with_function(game, function, design):
    outcomes = {card_key(card): function(*card) for card in product(range(1, 6), repeat=3)}
    learning = [row | {"outcome": function(*row["card"])} for row in game["learning"]]
    own = {"function_type": "own", "outcomes": outcomes, "learning": learning, "design": design}
    return game | own


def test_other_conditions_are_another_experiment(save, tmp_path, monsters, version_2):
    game = monsters | version_2 | {"seed": 1, "participant": "1"}
    save("old.json", monsters, seed=1, participant="2")
    save("paper.json", game)
    save("own.json", with_function(game, lambda x1, x2, x3: 40 - x1 * x2 - x3, "a" * 8))
    collect(tmp_path / "records", tmp_path / "study")
    assert people(tmp_path / "study") == ["seed1-1", "seed1-2", "seed1-aaaaaaaa-1"]

    save("other.json", with_function(game, lambda x1, x2, x3: x1, "b" * 8))
    with pytest.raises(InputError, match="different functions named 'own'"):
        collect(tmp_path / "records", tmp_path / "mixed")


def test_a_falling_line_earns_the_bonus_of_its_own_outcomes(version_1, tmp_path):
    records = version_1.with_name("scripted_records_v2")
    collect(records, tmp_path / "study")

    def fruits(card):
        return 50 - 6 * card[0] - 3 * card[1] - card[2]

    game = json.loads((records / "monsters.json").read_text())
    errors = [abs(row["estimate"] - fruits(row["card"])) for row in game["estimates"]]
    cents = sum(2 * (error <= limit) for error in errors for limit in (5, 10, 20))
    for row in game["pairs"]:
        cents += 4 * (fruits(row[row["choice"]]) == max(fruits(row["left"]), fruits(row["right"])))
    bonuses = fl.read_study(tmp_path / "study").bonuses()
    assert bonuses["bonus"].tolist() == [0.38, cents / 100]  # the first is the linear game's


def test_nothing_is_overwritten(version_1, tmp_path):
    collect(version_1, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="in use"):
        collect(version_1, tmp_path)
    assert contents(tmp_path) == before


def test_bad_folders_write_nothing(save, tmp_path, monsters):
    records = save("future.json", monsters, version=4).parent
    for source, study, reason in [
        (records, tmp_path / "study", r"No usable record.*\nLeft out future\.json"),
        (records, records / "study", "inside the folder of records"),
        (tmp_path / "absent", tmp_path / "study", "no folder of records"),
    ]:
        with pytest.raises(InputError, match=reason):
            collect(source, study)
        assert not study.exists()
