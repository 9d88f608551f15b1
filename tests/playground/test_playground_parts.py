import gzip
import json
import re
from base64 import b64decode
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import vl_convert
from bs4 import BeautifulSoup

import funclearn as fl
from funclearn.errors import InputError, Unsupported
from funclearn.report import Page, charts
from funclearn.report.charts import Frame, Menu, Slider, explore, explore_file
from funclearn.resources import EXPERIMENT
from funclearn.runner.plan import bundled
from funclearn.study import design
from funclearn.tasks import active_link, read_game

RECORDS = Path(__file__).parents[1] / "tasks" / "scripted_records_v1"


@pytest.fixture(scope="module")
def notebook():
    """The playground's functions, without its charts being computed."""
    names = {}
    for cell in bundled()["playground"].read().cells:
        if cell.cell_type == "code" and not re.search(r"^(explore|page\.)", cell.source, re.M):
            exec(cell.source, names)
    return SimpleNamespace(**names)


def test_a_batch_run_saves_every_setting_and_makes_no_widget(monkeypatch, tmp_path, notebook):
    monkeypatch.setenv("FUNCLEARN_BATCH", "1")
    monkeypatch.setattr("funclearn.report.charts.widgets", None)
    shown = []
    monkeypatch.setattr("funclearn.report.page.display", lambda data, **rest: shown.append(rest))

    def compute(a, b, menu):
        row = {"sd": a, "log_bf": a * b, "yours": True, "label": menu}
        return Frame(pd.DataFrame([row]), "<b>", notebook.prior_chart)

    controls = {"a": Slider("<i>", 2, [1, 2]), "b": Slider("B", 3, [3, 5])}
    explore(Page(tmp_path), compute, "x", '"><u>', menu=Menu("M", ["p", "q"]), **controls)
    saved = pd.read_csv(tmp_path / "tables" / "x.csv")[["a", "b", "log_bf", "label"]]
    assert saved.to_numpy().tolist() == [[a, b, a * b, "p"] for a in (1, 2) for b in (3, 5)]
    assert (tmp_path / "figures" / "x.pdf").read_bytes().startswith(b"%PDF")
    html = BeautifulSoup(shown[0]["metadata"]["chart"], "html.parser")
    assert html.span.text == "<i>" and html.find(role="img")["aria-label"] == '"><u>'

    explore_file(Page(), shown.append, "game.json", "Upload")
    assert shown[-1] == "game.json"


def layout(html):
    """A chart's markup and panels, without its numbers."""
    chart = BeautifulSoup(html, "html.parser").div
    content = json.loads(gzip.decompress(b64decode(chart.attrs.pop("data-content"))))
    spec = json.dumps([content["spec"][key] for key in ("vconcat", "config", "title")])
    return str(chart), re.sub(r"data-\w+", "", spec), list(content["frames"][0][1])


@pytest.mark.lengthy
def test_the_committed_charts_are_those_that_the_code_makes(notebook, monkeypatch):
    """The site's tests move the committed charts. If this fails, run `make refresh`."""
    made = []
    monkeypatch.setenv("FUNCLEARN_BATCH", "1")
    monkeypatch.setattr(charts, "product", lambda *stops: [next(product(*stops))])
    monkeypatch.setattr(charts, "_show_still", lambda *_, chart: made.append(chart))
    cells = [
        c for c in bundled()["playground"].read().cells if re.search(r"(?m)^explore\(", c.source)
    ]
    for cell in cells:
        exec(cell.source, dict(vars(notebook)))
        assert layout(made[-1]) == layout(cell.outputs[0].metadata["chart"])
    assert len(made) == 3


def test_a_slider_must_start_at_a_stop():
    with pytest.raises(InputError, match="not among its stops"):
        Slider("τ", 0.3, [0.1, 1])


@pytest.mark.parametrize(
    ("cues", "criteria"),
    [
        ([], []),
        ([1, 2, 3, 4], [5, 5, 5, 5]),
        ([-2, -1, 0, 1, 2], [4, 1, 0, 1, 4]),
        (1e9 + np.arange(5), 1e-9 * np.arange(5) ** 2),
        (np.arange(200), np.random.default_rng(1).normal(size=200)),
    ],
)
def test_any_points_are_all_drawn_with_the_believed_curve(notebook, cues, criteria):
    pairs = pd.DataFrame({"cue": cues, "criterion": criteria}, dtype=float)
    judgement = fl.judge_relation(pairs.cue, pairs.criterion)
    table = judgement.table().assign(believed=lambda rows: rows.curve == judgement.curve)
    spec = Frame(table, "", partial(notebook.confidence_chart, pairs, judgement))._spec("")
    svg = BeautifulSoup(vl_convert.vegalite_to_svg(spec), "html.parser")
    places = {point["transform"] for point in svg.select(".role-mark.mark-symbol path")}
    assert len(places) == len(pairs)
    assert len(svg.select(".mark-line path[stroke-width='3']")) == (judgement.curve is not None)


def test_a_saved_game_gives_its_cards_in_order():
    choices, truth = read_game(RECORDS / "monsters.json")
    record = json.loads((RECORDS / "monsters.json").read_text())
    assert choices[design.FEATURES].to_numpy().tolist() == [r["card"] for r in record["learning"]]
    assert truth == design.FUNCTIONS[record["function_type"]](design.LEARNING_CARDS).tolist()


def test_a_game_with_a_researchers_own_function_gives_that_function(monkeypatch):
    record = json.loads((RECORDS / "monsters.json").read_text())
    own = {f"{a},{b},{c}": a * b + c for a, b, c in product(range(1, 6), repeat=3)}
    record |= {"function_type": "product", "outcomes": own}
    monkeypatch.setattr("funclearn.tasks.records.read_record", lambda file: record)
    assert read_game("own.json")[1] == [a * b + c for a, b, c in design.LEARNING_CARDS]


def test_a_game_without_choices_points_to_one_with_them(monkeypatch):
    with pytest.raises(InputError, match="confidence task"):
        read_game(RECORDS / "confidence.json")
    passive = {"task": "monsters", "learning_type": "passive", "horizon": 22}
    monkeypatch.setattr("funclearn.tasks.records.read_record", lambda file: passive)
    with pytest.raises(Unsupported, match=r"no cards.*participant="):
        read_game("passive.json")
    participant, script = active_link().split("=")[1], (EXPERIMENT / "design.js").read_text()
    cells = json.loads(re.search(r'"cells": (\[.*\])', script)[1])
    cell = cells[int(re.search(rf'"{participant}": \[(\d+), \d+\],\n', script)[1])]
    assert (cell["learning_type"], cell["horizon"]) == ("active", 22)
