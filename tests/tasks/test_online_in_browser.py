"""Online collection, against a stand-in for DataPipe that fails in each way it can."""

import json
from zipfile import ZipFile

import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.tasks import DataPipe, collect, read_record
from funclearn.tasks.conditions import assign

from .scripted_player import Player, wait_for
from .stand_in import EXPERIMENT_ID

ANN, BOB, EVE = "5f1a2b3c4d5e6f7a8b9c0d1e", "60aa11bb22cc33dd44ee55ff", "61234567890abcdef1234567"
BLOCKED = "Object.defineProperty(window, 'localStorage', {get() { throw Error('blocked') }});"
NO_PAUSES = "{const wait = setTimeout; setTimeout = (act, ms) => wait(act, ms < 9000 ? 0 : ms)}"
IMPATIENT = "{const wait = setTimeout; setTimeout = (act, ms) => wait(act, ms / 5)}"
CELL = ["learning_type", "function_type", "horizon", "first_test"]


@pytest.fixture
def arrive(player):
    def arrive(pipe, who=ANN, script=NO_PAUSES, beside=None):
        """Open Prolific's link, in a new browser or in a new tab `beside` another player."""
        link = f"{pipe.entry}?PROLIFIC_PID={who}&STUDY_ID=study99&SESSION_ID=session99"
        if beside:
            person = Player(beside.page.context.new_page(), "keyboard")
            person.page.goto(link)
        else:
            person = player(link, "keyboard", script, allowed=(f"{pipe.host}/", f"{pipe.service}/"))
        person.page.wait_for_selector("h1")
        return person

    return arrive


def completion_links(person):
    return person.page.locator("a[href*='cc=C0DE']:visible").count()


def holds_a_game(person):
    return "choice" in person.page.evaluate("JSON.stringify(localStorage)")


def test_a_study_runs_from_one_link_to_payments(online, arrive, tmp_path, capsys):
    functions = {"falling": lambda x1, x2, x3: 50 - 6 * x1 - 3 * x2 - x3, "flat": lambda *x: x[0]}
    pipe = online(functions=functions, horizons=[2], consent="I take part freely.", currency="gbp")
    ann = arrive(pipe)
    assert "DataPipe" in ann.text("main") and pipe.heard == []
    ann.press("button.secondary")
    assert "return your submission" in ann.text("main")
    ann.press("button.secondary")
    ann.go_on()
    assert pipe.heard == []  # consent alone takes no number
    ann.hurry()
    bob = arrive(pipe, BOB, beside=ann).hurry()
    bob.page.reload()
    assert bob.heading() == "Thank you for playing"
    for person, who in [(ann, ANN), (bob, BOB)]:
        assert person.ask("a.primary", "a => a.href") == f"{pipe.host}/done?cc=C0DE&who={who}"
        assert "stored" in person.text("main") and "sent nothing" not in person.text("main")
    records = pipe.records()
    assert [record["counter"] for record in records] == [0, 1]
    assert {record["function_type"] for record in records} == set(functions)
    kept = ann.page.evaluate("JSON.stringify(localStorage)")
    assert "choice" not in kept
    for secret in (ANN, BOB, "study99", "session99"):
        assert secret not in "".join(pipe.heard) + kept
    assert EXPERIMENT_ID not in "".join(pipe.files) + "".join(pipe.files.values())

    with ZipFile(tmp_path / "drive.zip", "w") as archive:
        for name, text in pipe.files.items():
            archive.writestr(name, text)
    (tmp_path / "ids.txt").write_text(f"{EVE}\n{BOB}\n{ANN}\n")
    paying = ["--ids", str(tmp_path / "ids.txt"), "--datapipe", EXPERIMENT_ID]
    assert main(["collect", str(tmp_path / "drive.zip"), str(tmp_path / "study"), *paying]) == 0
    assert "no record: 1. Participants whose id is not listed: 0" in capsys.readouterr().out
    owed = pd.read_csv(tmp_path / "study-payments.csv", index_col="id")
    assert [f"£{owed.loc[who, 'bonus']:.2f}" for who in (ANN, BOB, EVE)] == [
        ann.text("#bonus"),
        bob.text("#bonus"),
        "£0.00",
    ]
    study = fl.read_study(tmp_path / "study")
    for row in study.estimate_errors().itertuples():
        assert row.criterion == functions[row.function_type](row.x1, row.x2, row.x3)
    assert set(study.exclusions["reason"]) == {"tied pair"}


def test_the_counter_follows_the_balanced_list_and_wraps(online, arrive):
    pipe = online(seed=7)
    pipe.drawn = 30
    first = arrive(pipe)
    given = []
    for who in range(4):
        person = arrive(pipe, f"id{who}", beside=first)
        person.hurry("How it works")
        # Read in the tab that wrote it, since other tabs see it only a moment later.
        kept = "async who => memory.read(personKey(await hashId(who)) + 'monsters').record"
        record = person.page.evaluate(kept, f"id{who}")
        given.append((record["counter"], *(record[name] for name in CELL)))
    listed = assign(32, 7)[CELL].iloc[[0, 1, 30, 31]]
    assert pipe.conditions == 32 and sorted(given) == list(listed.itertuples(name=None))


@pytest.mark.parametrize("script", [NO_PAUSES, BLOCKED], ids=["storage", "storage blocked"])
def test_a_reload_draws_no_second_condition(online, arrive, script):
    pipe = online()
    person = arrive(pipe, script=script).hurry("How it works")
    told = person.text(".panel")
    person.page.reload()
    assert (person.heading(), person.text(".panel")) == ("How it works", told)
    if script != BLOCKED:
        assert arrive(pipe, ANN.upper(), beside=person).text(".panel") == told
    person.press("button.plain")
    assert person.heading() == "Please open your own link"
    assert pipe.drawn == 1


@pytest.mark.parametrize(
    ("faults", "counter"),
    [
        (["dropped", "UNKNOWN_ERROR_GETTING_CONDITION"], 0),
        (["lost"], 1),
        (["CONDITION_ASSIGNMENT_NOT_ACTIVE"] * 3, None),
    ],
)
def test_a_failing_counter_does_not_stop_the_game(online, arrive, faults, counter):
    pipe = online(horizons=[0])
    pipe.faults["condition"] = list(faults)
    arrive(pipe).hurry()
    assert [record["counter"] for record in pipe.records()] == [counter]


@pytest.mark.parametrize(
    ("faults", "fate"),
    [
        (["dropped", "UPLOAD_ERROR"], "stored"),
        (["error in a 200", "portal"], "stored"),
        (["UPLOAD_ERROR", "FILE_EXISTS"], "stored"),
        (["lost"], "received"),
        (["gateway"], "received"),
        (["held"], "received"),
    ],
    ids=str,
)
def test_a_record_is_stored_once_after_a_passing_failure(online, arrive, faults, fate):
    pipe = online(horizons=[0])
    pipe.faults["data"] = list(faults)
    person = arrive(pipe, script=IMPATIENT if "held" in faults else NO_PAUSES)
    person.hurry()
    assert f"have been {fate}" in person.text("main") and completion_links(person) == 1
    assert len(pipe.files) == 1 and not pipe.faults["data"]
    assert holds_a_game(person) == (fate == "received")


def test_a_queued_record_is_kept_until_it_is_stored(online, arrive, tmp_path):
    pipe = online(horizons=[0])
    pipe.faults["data"] = ["queued"]
    person = arrive(pipe).hurry()
    # Still in the queue, and then with collection closed.
    for pipe.faults["data"] in [[], ["DATA_COLLECTION_NOT_ACTIVE"] * 3]:
        person.page.reload()
        assert person.heading() == "Thank you for playing" and completion_links(person) == 1
        assert "have been received" in person.text("main") and holds_a_game(person)
    person.press("summary")
    assert [person.save(tmp_path, "button.secondary").read_text()] == list(pipe.queue.values())

    pipe.queue.clear()  # a week has passed
    person.page.reload()
    assert person.heading() == "Thank you for playing"
    assert len(pipe.files) == 1 and not holds_a_game(person)


def test_somebody_elses_file_is_not_taken_for_the_record(online, arrive):
    pipe = online(horizons=[0])
    person = arrive(pipe).hurry_to_last_answer()
    (kept,) = person.page.evaluate("Object.values(localStorage)")
    name = f"monsters-online-{json.loads(kept)['record']['id']}.json"
    pipe.files[name] = '"another file"'
    person.go_on()
    assert person.heading() == "Thank you for playing"
    other, own = pipe.records()
    assert other == "another file" and len(own["pairs"]) == 8


@pytest.mark.parametrize("script", [NO_PAUSES, BLOCKED], ids=["storage", "storage blocked"])
def test_a_reload_while_sending_stores_one_record(online, arrive, script):
    pipe = online(horizons=[0])
    pipe.faults["data"] = ["held"]
    person = arrive(pipe, script=script).hurry_to_last_answer()
    person.go_on()
    wait_for(lambda: pipe.files)
    assert person.text("h1") == "Sending your answers" and completion_links(person) == 0
    for _ in range(2):
        person.page.reload()
        assert person.heading() == "Thank you for playing" and completion_links(person) == 1
    assert len(pipe.files) == 1 and len(pipe.heard) == 4


def test_two_tabs_store_one_record(online, arrive):
    pipe = online(horizons=[0])
    person = arrive(pipe).hurry_to_last_answer()
    other_tab = arrive(pipe, beside=person)
    person.go_on()
    for tab in (person, other_tab):
        tab.page.wait_for_selector("text=have been stored")
    assert len(pipe.files) == 1


def test_a_refused_record_can_be_saved_and_sent_later(online, arrive, tmp_path):
    pipe = online(horizons=[0])
    ann = arrive(pipe).hurry_to_last_answer()
    ann.page.context.set_offline(True)
    ann.go_on()
    assert ann.heading() == "Your answers could not be sent" and completion_links(ann) == 0
    ann.page.context.set_offline(False)
    for code in [
        "DATA_COLLECTION_NOT_ACTIVE",
        "SESSION_LIMIT_REACHED",
        "INVALID_DATA",
        "METADATA_ERROR",
        "EXPERIMENT_FINALIZED",
        "PROVIDER_NOT_CONNECTED",
        "EXPERIMENT_NOT_FOUND",
        "MISSING_PARAMETER",
    ]:
        pipe.faults["data"] = [code] * 3
        ann.press("button.secondary")
        assert ann.heading() == "Your answers could not be sent" and code in ann.text("main")
    assert pipe.files == {}

    # Another person in this browser neither sees the record nor costs it.
    saved = ann.save(tmp_path / "records")
    assert completion_links(ann) == 1
    assert arrive(pipe, BOB, beside=ann).heading() == "The monster game"
    ann.page.reload()
    assert ann.heading() == "Thank you for playing" and pipe.records() == [read_record(saved)]

    (tmp_path / "records" / "from DataPipe.json").write_text(*pipe.files.values())
    assert "Used 1 of 2 files" in str(collect(tmp_path / "records", tmp_path / "study"))


def test_with_two_tasks_the_completion_link_follows_the_second(online, arrive, tmp_path):
    pipe = online(tasks=["confidence", "monsters"], horizons=[0])
    person = arrive(pipe, "ZOE\u0308 7/a").hurry()
    assert completion_links(person) == 0 and pipe.drawn == 0
    person.press("a.primary")
    person.page.wait_for_selector("h1:text('The monster game')")
    assert completion_links(person.hurry()) == 1
    digest = DataPipe(EXPERIMENT_ID).hash_id("Zoë 7/a")
    stored = [(record["task"], record["id_hash"]) for record in pipe.records()]
    assert stored == [("confidence", digest), ("monsters", digest)]


@pytest.mark.parametrize("script", [NO_PAUSES, NO_PAUSES + BLOCKED], ids=["storage", "blocked"])
def test_the_last_screen_answers_for_both_tasks(online, arrive, script):
    pipe = online(tasks=["monsters", "confidence"], horizons=[0])
    pipe.faults["data"] = ["dropped"] + ["UPLOAD_ERROR"] * 5
    person = arrive(pipe, script=script)
    person.page.goto(person.page.url.replace("monsters.html", "confidence.html"))
    person.page.wait_for_selector("h1:text('The monster game')")
    assert person.hurry().heading() == "Your answers could not be sent"
    person.press("a.secondary")
    person.page.wait_for_selector("text=Who moves your meter?")
    person.hurry()
    assert "the monster game are still in this browser" in person.text("main")
    assert "stored" not in person.text("main") and completion_links(person) == 0
    assert [record["task"] for record in pipe.records()] == ["confidence"]

    person.page.reload()
    assert person.heading() == "Thank you for playing" and completion_links(person) == 1
    assert [record["task"] for record in pipe.records()] == ["confidence", "monsters"]
    assert "no longer holds a copy" in person.text("main")


@pytest.mark.parametrize("who", ["", "{{%PROLIFIC_PID%}}", "%SURVEY_CODE%", "%CODE%"])
def test_a_link_without_an_id_starts_nothing(online, arrive, who):
    pipe = online()
    assert arrive(pipe, who).heading() == "This link has no participant ID"
    assert pipe.heard == []


def test_a_page_that_cannot_hash_says_what_to_do(online, arrive):
    insecure = "Object.defineProperty(window, 'isSecureContext', {value: false})"
    assert arrive(online(), script=insecure).heading() == "This page needs a secure connection"


def test_offline_pages_may_not_use_the_network(online, player, pages):
    pipe = online()
    page = player("monsters.html", allowed=("file:", pipe.service)).page
    attempt = "url => fetch(url, {method: 'POST', body: '{}'}).then(() => 'sent', () => 'blocked')"
    assert page.evaluate(attempt, f"{pipe.service}/api/data/") == "blocked"
    assert pipe.heard == []
