import json
from pathlib import Path

import pandas as pd
import pytest

from funclearn.tasks import DataPipe, write_experiment
from funclearn.tasks.records import checksum

from .scripted_player import Player
from .stand_in import EXPERIMENT_ID, StandIn

# Saved from the pages by the scripted player, not by people. Never regenerate them: they
# hold later versions of funclearn to reading format version 1, as those beside it do for 2 and 3.
VERSION_1 = Path(__file__).parent / "scripted_records_v1"
PHONE = {"viewport": {"width": 360, "height": 560}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def version_1():
    return VERSION_1


@pytest.fixture
def version_2():
    """What turns a record of version 1 into one of version 2."""
    empty = ["design", "id_hash", "consent", "counter", "counter_size", "outcomes"]
    return {"version": 2, "check_attempts": 1} | dict.fromkeys(empty)


@pytest.fixture
def game_3():
    return json.loads((VERSION_1.with_name("scripted_records_v3") / "monsters.json").read_text())


@pytest.fixture
def monsters():
    return json.loads((VERSION_1 / "monsters.json").read_text())


@pytest.fixture
def confidence():
    return json.loads((VERSION_1 / "confidence.json").read_text())


@pytest.fixture
def save(tmp_path):
    """Write a record, with a checksum that fits it, under tmp_path/records."""

    def save(name, record, **changes):
        file = tmp_path / "records" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        record = record | changes
        file.write_text(json.dumps(record | {"checksum": checksum(record)}))
        return file

    return save


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "mon étude"
    write_experiment(folder, participants=32, seed=7)
    return folder


@pytest.fixture(scope="module")
def links(pages):
    return pd.read_csv(f"{pages}-links.csv", dtype={"participant": str})


@pytest.fixture
def online(tmp_path):
    """Write online pages with these options, and serve them beside a stand-in for DataPipe."""
    pipe = StandIn(tmp_path / "pages")

    def online(**options):
        datapipe = DataPipe(EXPERIMENT_ID, f"{pipe.host}/done?cc=C0DE&who={{id}}", pipe.service)
        written = write_experiment(tmp_path / "pages", datapipe=datapipe, host=pipe.host, **options)
        pipe.entry, pipe.conditions = written.entry, written.counter_size
        return pipe

    yield online
    pipe.close()


@pytest.fixture(scope="module")
def player(browser, pages):
    """Open a page in a browser of its own. No script may fail, or reach a host not `allowed`."""
    contexts, faults = [], []

    def player(address, hand="mouse", script=None, allowed=("file:",)):
        options = PHONE if hand == "touch" else {}
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        contexts[-1].set_default_timeout(20_000)
        if script:
            contexts[-1].add_init_script(script)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address if "://" in address else f"{pages.as_uri()}/{address}")
        return Player(page, hand)

    yield player
    for context in contexts:
        context.close()
    assert faults == []
