import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from funclearn.errors import InputError
from funclearn.tasks import read_record
from funclearn.tasks.records import tabulate


def test_version_1_stays_readable(version_1):
    game, ratings = (read_record(version_1 / f"{task}.json") for task in ("monsters", "confidence"))
    assert (game["version"], game["learning_type"], len(game["learning"])) == (1, "active", 5)
    assert (ratings["version"], len(ratings["ratings"]), len(ratings["predictions"])) == (1, 12, 9)


def test_version_2_stays_readable(version_1):
    folder = version_1.with_name("scripted_records_v2")
    game, ratings = (read_record(folder / f"{task}.json") for task in ("monsters", "confidence"))
    assert (game["version"], game["function_type"], game["outcomes"]["1,1,1"]) == (2, "falling", 40)
    assert (ratings["version"], ratings["id_hash"]) == (2, game["id_hash"])


def test_version_3_stays_readable(version_1):
    folder = version_1.with_name("scripted_records_v3")
    game, ratings = (read_record(folder / f"{task}.json") for task in ("monsters", "confidence"))
    assert (game["version"], game["horizon"], game["currency"]) == (3, 27, "GBP")
    assert game["finished"] <= ratings["started"] <= ratings["finished"]


def test_a_newer_version_is_refused_by_name(save, monsters):
    with pytest.raises(InputError, match=r"future\.json: format version 4 is newer"):
        read_record(save("future.json", monsters, version=4))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_lay_a_record_out_anew(tmp_path, monsters, encoding):
    text = json.dumps(monsters, indent=2, sort_keys=True)
    (tmp_path / "pasted.txt").write_text(text, encoding=encoding, newline="\r\n")
    assert read_record(tmp_path / "pasted.txt") == monsters


def test_a_changed_answer_is_noticed(tmp_path, monsters):
    monsters["estimates"][3]["estimate"] += 1
    (tmp_path / "edited.json").write_text(json.dumps(monsters))
    with pytest.raises(InputError, match="changed since it was saved"):
        read_record(tmp_path / "edited.json")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "cut off"),
        (b'{"format": "funclearn-record", "ver', "cut off"),
        (b"\x89PNG\xff\x00", "not JSON"),
        (b"[" * 200_000, "not JSON"),
        (b"[1, 2]", "not a record"),
        (b" " * 2_000_000, "too large"),
    ],
    ids=["empty", "cut off", "picture", "nested", "other JSON", "huge"],
)
def test_other_files_are_refused(tmp_path, content, reason):
    (tmp_path / "file.json").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        read_record(tmp_path / "file.json")


@pytest.mark.parametrize(
    ("task", "spoil", "reason"),
    [
        ("monsters", lambda r: r["learning"].pop(), "5 different learning cards"),
        ("monsters", lambda r: r["learning"][0].update(outcome=0), "true outcomes"),
        ("monsters", lambda r: r["estimates"].pop(), "18 estimates"),
        ("monsters", lambda r: r["estimates"][0].update(estimate=41), "from 0 to 40"),
        ("monsters", lambda r: r["estimates"][0].update(card=[1, 2, 3]), "own cards"),
        ("monsters", lambda r: r["pairs"].pop(), "each pair once"),
        ("monsters", lambda r: r.update(learning_type="none"), "one of the conditions"),
        ("monsters", lambda r: r.update(participant="=1+1"), "link's number"),
        ("monsters", lambda r: r.pop("pairs"), "missing"),
        ("game_3", lambda r: r.update(learning_type="active"), "one of the conditions"),
        ("game_3", lambda r: r["features"].reverse(), "each pair once"),
        ("game_3", lambda r: r.pop("finished"), "missing"),
        ("confidence", lambda r: r["ratings"].pop(), "12 ratings"),
        ("confidence", lambda r: r["ratings"][0].update(confidence=11), "from 0 to 10"),
        ("confidence", lambda r: r["predictions"].pop(), "predictions after each rating above 5"),
    ],
)
def test_a_fitting_checksum_is_not_enough(request, save, task, spoil, reason):
    record = request.getfixturevalue(task)
    spoil(record)
    with pytest.raises(InputError, match=reason):
        read_record(save("spoilt.json", record))


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_wrong_value_is_refused_or_harmless(version_1, save, data):
    files = sorted(version_1.parent.glob("scripted_records_v*/*.json"))
    record = json.loads(data.draw(st.sampled_from(files)).read_text())
    everywhere = list(places(record))
    node, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    node[key] = data.draw(st.sampled_from([None, "", "abc", -1, 2.5, True, [], {}, [[]], 10**30]))
    try:
        sound = read_record(save("odd.json", record))
    except InputError:
        return
    assert all(table.notna().all(axis=None) for table in tabulate([("1", sound)]).values())
