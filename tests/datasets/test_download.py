"""The download, against a loopback server that holds made-up originals."""

import json
from dataclasses import replace
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pandas as pd
import pytest

from funclearn import InputError
from funclearn.datasets import dynamic_function, jones2018, open_data, wu2020
from funclearn.datasets.open_data import download

SECRET = "A1WORKER"


def csv(rows, **layout):
    return pd.DataFrame(rows).to_csv(index=False, **layout).encode()


SESSION = {
    "worker": SECRET,
    "condition_training_type": "active",
    # The screen's third feature has the weight 6, and its first the weight 3.
    **{f"condition_features_weigth_{w}": f"feature_{f}" for w, f in zip("631", "cab", strict=True)},
    "condition_tests_order_1": "comparison",
    "instructions_check_attempts_counter": 2,
    "training_revealed_2_card": "2;2;2;10;monster2",
    "training_revealed_1_card": "3;2;4;25;monster1",
    "test_estimation_extrapolation_1_card": "1;1;5;24;monster3",
    "test_estimation_extrapolation_1_estimated_criterion": 30,
    "test_comparison_1_card_a": "2;2;3;16;monster4",
    "test_comparison_1_card_b": "3;2;2;13;monster5",
    "test_comparison_1_chosen_card": "3;2;2;13;monster5",
    **{f"ranking_task_feature_{n}": f"feature_{f}" for n, f in zip("123", "abc", strict=True)},
}
PLAYED = json.dumps(
    {
        "comment": SECRET,
        "xcollect": [[r % 8] * 20 for r in range(10)],
        "ycollect": [[t % 8 for t in range(20)]] * 10,
        "zcollect": [[50] * 20] * 10,
        "bonusCollect": {"bonusStimuli": [{"x": 1, "y": 2, "givenValue": 3, "howCertain": 4}] * 10},
    }
)
PERSON = {"workerID": SECRET, "environment": 1, "scenario": 0}
SAMPLE = {"name": SECRET, "seaName": "flat_1", "x": "0.10", "t": 0.5, "said": "olé"}
FILES = {
    "function_020samples.csv": csv([SAMPLE | {"sample_num": k} for k in range(8)]).replace(
        "é".encode(), "é".encode("latin-1")
    ),
    "mtt_data.csv": csv([[SECRET] * 9 + [json.dumps(SESSION)]], header=False),
    "full.csv": csv(
        [
            PERSON | {"id": 1, "completed": 0},
            PERSON
            | {"id": 2, "completed": 2}
            | {"grid_experimentData": PLAYED, "gabor_experimentData": PLAYED},
        ]
    ),
    "experiment1-behavioral.csv": b"x,y\n1,2\n",
    "experiment2-behavioral.csv": b"x,y\n" + b"3,4\n" * 5000,
}
SOURCES = [
    replace(source, files={name: sha256(FILES[name]).hexdigest() for name in source.files})
    for source in open_data.SOURCES
    if source.files.keys() <= FILES.keys()
]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        body, fault = FILES[name], self.server.faults.get(name)
        self.send_response(404 if fault == "missing" else 200)
        if fault != "cut off unannounced":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "corrupt":
            body = body.replace(b"3", b"5", 1)
        elif fault and fault != "missing":
            body = body[:500]
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults = [], {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_files_arrive_once_and_name_nobody(server, tmp_path):
    folder = tmp_path / "données publiques"
    for _ in range(2):
        download(folder, server.url, SOURCES)
    assert server.asked == list(FILES)
    saved = contents(folder)
    assert len(saved) == 1 + 4 + 3 + 2
    assert not [name for name, content in saved.items() if SECRET.encode() in content]
    assert saved["seitz2024/experiment2-behavioral.csv"] == FILES["experiment2-behavioral.csv"]


def test_the_tables_say_what_the_originals_did(server, tmp_path):
    download(tmp_path, server.url, SOURCES)
    study = jones2018.load(tmp_path)
    assert study.learning[["x1", "x2", "x3", "outcome"]].to_numpy().tolist() == [
        [4, 3, 2, 25],
        [2, 2, 2, 10],
    ]
    assert study.estimate_errors()[["criterion", "abs_error"]].to_numpy().tolist() == [[24, 6]]
    assert study.pair_answers()[["choice", "correct"]].to_numpy().tolist() == [["right", 0]]
    assert study.participants.filter(like="rank").to_numpy().tolist() == [["x2", "x3", "x1"]]

    assert wu2020.load_participants(tmp_path).to_numpy().tolist() == [[2, "smooth", "spatial"]]
    assert wu2020.load_choices(tmp_path).iloc[-1].tolist() == [2, "conceptual", 10, 20, 1, 3, 50]
    assert wu2020.load_judgements(tmp_path).iloc[0].tolist() == [2, "spatial", 1, 2, 3, 4]
    assert dynamic_function.load_samples(tmp_path)["x"].tolist() == [0.1] * 8


@pytest.mark.parametrize(
    ("name", "data_set"),
    [("mtt_data.csv", "jones2018"), ("experiment2-behavioral.csv", "seitz2024")],
)
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("corrupt", "csv arrived damaged"),
        ("cut off", "Could not download .*csv"),
        ("cut off unannounced", "csv arrived damaged"),
        ("missing", "Could not download .*csv: 404"),
    ],
)
def test_a_bad_file_leaves_no_trace_and_a_retry_completes(
    server, tmp_path, name, data_set, fault, message
):
    server.faults = {name: fault}
    with pytest.raises(InputError, match=message):
        download(tmp_path / "retried", server.url, SOURCES)
    assert not (tmp_path / "retried" / data_set).exists()
    assert SECRET.encode() not in b"".join(contents(tmp_path).values())
    server.faults = {}
    for folder in ("retried", "fresh"):
        download(tmp_path / folder, server.url, SOURCES)
    assert contents(tmp_path / "retried") == contents(tmp_path / "fresh")


def test_an_original_from_an_earlier_download_loses_its_identifiers(server, tmp_path, capsys):
    (tmp_path / "dynamic-function").mkdir()
    (tmp_path / dynamic_function.FILE).write_bytes(FILES["function_020samples.csv"])
    before = dynamic_function.load_samples(tmp_path)
    server.faults = dict.fromkeys(FILES, "missing")  # even if nothing can be fetched
    with pytest.raises(InputError, match="mtt_data"):
        download(tmp_path, server.url, SOURCES)
    assert SECRET.encode() not in b"".join(contents(tmp_path).values())
    assert dynamic_function.load_samples(tmp_path).equals(before)
    assert "Removing the identifiers" in capsys.readouterr().out


def test_a_users_file_is_not_overwritten(server, tmp_path):
    mine = ["jones2018/estimates.csv", "seitz2024/experiment1-behavioral.csv"]
    for name in mine:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match="not overwritten"):
        download(tmp_path, server.url, SOURCES)
    assert [contents(tmp_path)[name] for name in mine] == [b"mine", b"mine"]
