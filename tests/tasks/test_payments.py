import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.errors import InputError
from funclearn.tasks import DataPipe, collect
from funclearn.tasks.online import read_ids, read_paid

PIPE = DataPipe("aB3dE6gH9jK2")
ANN, BOB, EVE = "5f1a2b3c4d5e6f7a8b9c0d1e", "60aa11bb22cc33dd44ee55ff", "007"


@pytest.fixture
def send(save, version_2):
    def send(name, record, who, **changes):
        online = {"participant": None, "id_hash": PIPE.hash_id(who), "counter_size": 36}
        return save(name, record | version_2 | online, **changes)

    return send


def test_each_person_is_paid_once_and_no_id_enters_the_study(send, tmp_path, monsters, confidence):
    other = [row | {"estimate": 0} for row in monsters["estimates"]]
    send("a.json", monsters, ANN, id="a" * 12, started="2030-01-01T10:00:00Z")
    send(f"{ANN}/a.json", monsters, ANN, id="a" * 12, started="2030-01-01T10:00:00Z")
    send("b.json", monsters, ANN, id="b" * 12, started="2030-01-02T10:00:00Z", estimates=other)
    send("c.json", confidence, ANN, id="c" * 12, started="2030-01-01T11:00:00Z")
    send(f"{BOB}.json", confidence, BOB, id="d" * 12)
    send(f"{BOB} again.json", confidence, BOB, id="d" * 12)
    send("monsters-online-eeeeeeeeeeee.json", monsters, "test", id="e" * 12)
    (tmp_path / "records" / f"from {ANN}.txt").write_text("cut off")
    (tmp_path / "ids.txt").write_text("\n".join([ANN.upper(), BOB, EVE, f" {ANN} "]))
    collect(tmp_path / "records", tmp_path / "study", ids=tmp_path / "ids.txt", datapipe=PIPE)

    study = fl.read_study(tmp_path / "study")
    assert study.estimates["estimate"].any()  # the first game counts
    bonus = f"{study.bonuses()['bonus'][0]:.2f}"
    owed = pd.read_csv(tmp_path / "study-payments.csv", dtype=str, keep_default_na=False)
    assert owed.iloc[:, :4].to_numpy().tolist() == [
        [ANN, bonus, "confidence and monsters", "online-" + "a" * 12],
        [BOB, "0.00", "confidence", "online-" + "d" * 12],
        [EVE, "0.00", "none", ""],
        ["", bonus, "monsters", "online-" + "e" * 12],
    ]
    assert (tmp_path / "study-bulk-payments.csv").read_text() == f"{ANN},{bonus}\n"
    everything = "".join(file.read_text() for file in (tmp_path / "study").iterdir())
    for secret in (ANN, BOB, PIPE.hash_id(ANN)[:8], PIPE.hash_id(BOB)[:8], PIPE.experiment):
        assert secret not in everything
    assert "monsters-online-eeeeeeeeeeee.json" in everything


def export(tmp_path, *rows):
    lines = [f"s{n},{who},{status},33\n" for n, (who, status) in enumerate(rows)]
    (tmp_path / "export.csv").write_text(
        "".join(["Submission id,Participant id,Status,Age\n", *lines])
    )
    return {"ids": tmp_path / "export.csv", "datapipe": PIPE}


def bulk_ids(study):
    lines = study.with_name(f"{study.name}-bulk-payments.csv").read_text().splitlines()
    return [line.split(",")[0] for line in lines]


def test_people_who_withdrew_are_neither_analysed_nor_paid(send, tmp_path, monsters, confidence):
    statuses = {
        "a": ["APPROVED"],
        "b": ["AWAITING REVIEW"],
        "c": ["TIMED-OUT"],
        "d": ["RETURNED", "APPROVED"],
        "e": [""],
        "1": ["RETURNED"],
        "2": ["Rejected"],
        "3": ["RETURNED", "AWAITING REVIEW"],
    }
    for who in statuses:
        send(f"{who}.json", monsters, who, id=who * 12)
        send(
            f"{who} rated.json", confidence, who, id=who * 11 + "f", started="2030-01-01T10:00:00Z"
        )
    rows = [(who, status) for who in statuses for status in statuses[who]]
    paying = export(tmp_path, *rows, ("never played", "RETURNED"))
    summary = str(collect(tmp_path / "records", tmp_path / "study", **paying))
    assert "RETURNED, with no bonus: 2" in summary and "REJECTED, with no bonus: 1" in summary
    assert "Ids with no record: 1" in summary and "still in the study" not in summary
    assert bulk_ids(tmp_path / "study") == list("abcde")
    for table in ("participants", "estimates", "ratings", "records"):
        names = pd.read_csv(tmp_path / "study" / f"{table}.csv")["participant"].dropna()
        assert set(names) == {f"online-{who * 12}" for who in "abcde"}


def test_the_game_that_was_finished_first_counts(save, tmp_path, game_3):
    game = game_3 | {"id_hash": PIPE.hash_id(ANN)}
    other = [row | {"estimate": 0} for row in game["estimates"]]
    day = "2030-01-01T{}:00:00Z".format
    save("a.json", game, id="a" * 12, started=day(10), finished=day(13), estimates=other)
    save("b.json", game, id="b" * 12, started=day(11), finished=day(12))
    summary = str(collect(tmp_path / "records", tmp_path / "study", **export(tmp_path, (ANN, ""))))
    assert "Left out a.json" in summary and "may have seen both" in summary and "GBP" in summary
    given = fl.read_study(tmp_path / "study").estimates.sort_values("trial")["estimate"]
    assert given.tolist() == [row["estimate"] for row in game["estimates"]]


def test_collecting_again_pays_only_the_new_people(send, tmp_path, monsters):
    paying = export(tmp_path, *((who, "APPROVED") for who in (ANN, BOB, EVE)))
    records = send("a.json", monsters, ANN, id="a" * 12).parent
    collect(records, tmp_path / "monday", **paying)
    send("b.json", monsters, BOB, id="b" * 12)
    summary = str(collect(records, tmp_path / "tuesday", **paying))
    assert "because they are in monday-bulk-payments.csv: 1" in summary
    collect(records, tmp_path / "friday", **paying)
    lists = [bulk_ids(tmp_path / day) for day in ("monday", "tuesday", "friday")]
    assert lists == [[ANN], [BOB], []]
    table = pd.read_csv(tmp_path / "tuesday-payments.csv", keep_default_na=False)
    assert table["paid_in"].tolist() == ["monday-bulk-payments.csv", "", ""]

    command = ["collect", str(records), "--ids", str(paying["ids"]), "--datapipe", PIPE.experiment]
    (tmp_path / "monday-bulk-payments.csv").rename(tmp_path / "done.csv")
    with pytest.raises(InputError, match=r"monday-bulk-payments\.csv is gone"):
        collect(records, tmp_path / "sunday", **paying)
    paid = ["--paid", str(tmp_path / "done.csv")]
    assert main([*command, str(tmp_path / "elsewhere" / "study"), *paid]) == 0
    assert bulk_ids(tmp_path / "elsewhere" / "study") == [BOB]

    # The same person in another experiment is owed that one's bonus too.
    (tmp_path / "records").rename(tmp_path / "first experiment")
    collect(send("c.json", monsters, ANN, id="c" * 12).parent, tmp_path / "second", **paying)
    assert bulk_ids(tmp_path / "second") == [ANN]


@pytest.mark.parametrize(
    "text", [f"{ANN},1.02\n007,0.64\n", f"id;bonus\r\n{ANN.upper()};1,02\n\n007"]
)
def test_a_list_of_paid_people_survives_a_spreadsheet(tmp_path, text):
    (tmp_path / "paid.csv").write_text(text)
    assert read_paid(tmp_path / "paid.csv") == {ANN, EVE}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"id,bonus,finished\n{ANN},0.00,none\n", "line 1"),
        (f"{ANN} 1.02\n", "not in the recruiter's list"),
        (f"{ANN}\n{ANN[:-1]}\n", f"has {ANN[:-1]!r}"),
    ],
)
def test_a_wrong_list_of_paid_people_stops_it(send, tmp_path, monsters, text, reason):
    (tmp_path / "paid.csv").write_text(text)
    records, paying = send("a.json", monsters, ANN).parent, export(tmp_path, (ANN, "APPROVED"))
    with pytest.raises(InputError, match=reason):
        collect(records, tmp_path / "study", paid=[tmp_path / "paid.csv"], **paying)
    assert not any(tmp_path.glob("study*"))


def test_the_hash_differs_between_experiments():
    assert PIPE.hash_id(ANN) != DataPipe("another").hash_id(ANN)


@pytest.mark.parametrize(
    "text",
    [
        f"{ANN}\r\n\r\n {EVE} \r\n",
        f"\ufeffPROLIFIC_PID\n{ANN}\n{EVE}",
        f"Submission id,Participant id,Status\n1,{ANN},APPROVED\n2,{EVE},RETURNED\n3,,\n",
        f'"{ANN}"\n"{EVE}"\n',
        f"{ANN};;\n{EVE};;\n;;\n",
        f'"id"\n"{ANN}"\n"{EVE}"\n',
    ],
)
def test_ids_come_as_a_list_or_as_an_export(tmp_path, text):
    (tmp_path / "ids.csv").write_text(text, encoding="utf-8", newline="")
    assert [person.id for person in read_ids(tmp_path / "ids.csv")] == [ANN, EVE]


@pytest.mark.parametrize("heading", [[], ["Pilot", "Participant id"]])
def test_a_list_may_be_a_workbook(tmp_path, heading):
    pd.Series([*heading, ANN, EVE]).to_excel(tmp_path / "ids.xlsx", header=False, index=False)
    assert read_ids(tmp_path / "ids.xlsx") == [(ANN, ""), (EVE, "")]


def test_a_table_must_say_which_column_holds_the_ids(tmp_path):
    (tmp_path / "ids.csv").write_text(f"Submission,Worker\n1,{ANN}\n")
    with pytest.raises(InputError, match="name their column `id`"):
        read_ids(tmp_path / "ids.csv")


def test_a_failed_match_writes_nothing(send, tmp_path, confidence):
    records = send("a.json", confidence, ANN).parent
    (tmp_path / "ids.txt").write_text(ANN)
    (tmp_path / "old-payments.csv").write_text("paid")
    for study, pipe, reason in [
        ("new", DataPipe("mistyped"), "None of the 1 ids"),
        ("new", None, "need both"),
        ("old", PIPE, "nothing is overwritten"),
    ]:
        with pytest.raises(InputError, match=reason):
            collect(records, tmp_path / study, ids=tmp_path / "ids.txt", datapipe=pipe)
    assert {entry.name for entry in tmp_path.iterdir()} == {
        "records",
        "ids.txt",
        "old-payments.csv",
    }
    assert (tmp_path / "old-payments.csv").read_text() == "paid"


@pytest.mark.parametrize(
    ("numbers", "note"),
    [
        ([0, 1, 0], "its number of conditions is 36"),
        ([0, 36], "its number of conditions is 36"),
        ([0, None], "counter did not answer: 1"),
        ([0, 35, 0], None),
        ([0, 1], None),
    ],
)
def test_a_counter_that_was_set_up_wrongly_is_noticed(send, tmp_path, monsters, numbers, note):
    for i, number in enumerate(numbers):
        send(f"{i}.json", monsters, f"id{i}", id=str(i) * 12, counter=number)
    unchecked, *notes = collect(tmp_path / "records", tmp_path / "study").notes
    assert "Anyone who withdrew is still in the study" in unchecked
    assert len(notes) == bool(note) and all(note in line for line in notes)
