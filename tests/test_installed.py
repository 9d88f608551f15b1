"""Whole runs, as a researcher makes them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from funclearn.resources import ROOT

pytestmark = pytest.mark.slow

SURNAME = "Quibblesworth"
HOSTILE = "=1+1 <img src=x onerror=alert(1)> $\\oops$ *a* `b`"
FUNCLEARN = Path(sys.executable).with_name("funclearn")
USES_EVERY_CACHE = """
import arviz as az, pymc as pm
import funclearn as fl
from funclearn.report import Page

assert "package" in fl.__file__
assert fl.judge_relation([1, 2, 3, 4, 5], [2, 4, 7, 8, 10]).confidence > 5
with pm.Model():
    pm.Normal("x")
    trace = pm.sample(100, chains=1, quiet=True)
Page(out).figure(az.plot_dist(trace).viz["figure"].item(), "x", "A normal density")
"""
SMALL = {
    "recovery_agents": 4,
    "replays": 5,
    "calibration_data_sets": 200,
    "noise_samples": 10,
    "planned_people": [150, 600],
    "planned_studies": 10,
    "planned_searchers": [6, 25],
    "planned_cards": [5, 12],
    "pool_agents": 100,
    "paper_agents": 194,
    "account_copies": 1,
    "design_agents": 4,
    "fresh_studies": 2,
}


def options(**parameters):
    return [word for name, value in parameters.items() for word in ("-p", name, str(value))]


def call(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name != "OPEN_DATA"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def article(report, name):
    page = BeautifulSoup(
        (report / "site" / "notebooks" / f"{name}.html").read_bytes(), "html.parser"
    )
    for code in page.select(".cell_input"):
        code.decompose()
    return page.article


def own_functions_telling_names_and_a_dropout(tables):
    people, learning, estimates, pairs = tables.values()
    people["function_type"] = [[HOSTILE, "b", "c"][n % 3] for n in range(len(people))]
    people["horizon"] = people["horizon"].replace({22: 8, 27: 12})
    learning["outcome"] = learning.eval("x1 * x2 + x3")
    horizon = learning["participant"].map(people.set_index("participant")["horizon"])
    tables["learning"] = learning[learning["trial"] <= horizon].copy()
    estimates["criterion"] = estimates.eval("x1 * x2 + x3")
    for side in ("left", "right"):
        pairs[f"{side}_criterion"] = pairs.eval(f"{side}_x1 * {side}_x2 + {side}_x3")
    for table in tables.values():
        table["participant"] = HOSTILE + table["participant"].str.replace("sim", SURNAME)
    tables["learning"] = tables["learning"][:-1]


def test_the_wheel_does_the_whole_job_on_another_design(tmp_path, write_study, share_compiled_code):
    call("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    call("uv", "venv", "--python", sys.executable, tmp_path / "env")
    pins = ["--constraint", ROOT / "requirements.lock"]
    call("uv", "pip", "install", "--python", tmp_path / "env", *pins, wheel)
    share_compiled_code(tmp_path / "env")
    write_study(tmp_path / "mon étude", 90, own_functions_telling_names_and_a_dropout)

    said = call(
        tmp_path / "env" / "bin" / "funclearn",
        "run",
        "--data",
        "mon étude",
        "--out",
        "le rapport",
        *options(**SMALL),
        cwd=tmp_path,
    )
    report = tmp_path / "le rapport"
    assert "Failed" not in said
    assert "Not rerun." in article(report, "07_real_searchers").text
    assert {path.name for path in report.iterdir()} == {
        "figures",
        "notebooks",
        "run.json",
        "site",
        "tables",
    }
    assert json.loads((report / "run.json").read_text())["simulated"] is False
    for name in ("effects", "search_models", "confidence", "claims"):
        table = pd.read_csv(report / "tables" / f"{name}.csv")
        assert len(table) > 5
        assert "simulated" not in table
    assert pd.read_csv(report / "tables" / "claims.csv")["replication"].notna().sum() > 20
    for name in ("01_data", "02_behaviour", "04_search_models"):
        assert "simulated" not in article(report, name).text.lower()
    for path in report.rglob("*"):
        assert path.is_dir() or str(tmp_path).encode() not in path.read_bytes(), path
    for name in ("exclusions", "bonuses", "search_fits"):
        assert SURNAME in (report / "tables" / f"{name}.csv").read_text()
    for path in (report / "site").rglob("*.*"):
        assert SURNAME.lower().encode() not in path.read_bytes().lower(), path
        assert path.suffix != ".csv" or "participant" not in pd.read_csv(path), path
    assert (report / "site" / "tables" / "search_models.csv").exists()
    assert (report / "figures" / "search_one_person.pdf").exists()
    assert not (report / "site" / "figures" / "search_one_person.pdf").exists()

    effects = pd.read_csv(report / "tables" / "effects.csv")
    recall = effects.query("prior == 'paper' and analysis == 'recall'")
    assert recall.term.str.startswith("function_type[").sum() == 2 and recall.log_bf.notna().all()
    assert set(pd.read_csv(report / "tables" / "replication.csv").status) == {"skipped"}
    assert "other functions" in article(report, "02_behaviour").text
    assert HOSTILE in article(report, "01_data").text
    for page in (report / "site" / "notebooks").glob("*.html"):
        shown = article(report, page.stem)
        assert not shown.select("[onerror]")
        assert not re.search(
            r"\bnan\b", " ".join(o.text for o in shown.select(".cell_output")), re.I
        )
    for table in (report / "tables").iterdir():
        cells = pd.read_csv(table, header=None, dtype=str).stack().dropna()
        assert not cells.str.startswith("=").any(), table.name


def test_a_run_needs_no_writable_package_or_home(tmp_path):
    package, home, scratch = (tmp_path / name for name in ("package", "home", "scratch"))
    for name in ("lib", "notebooks", "data", "docs", "experiment"):
        shutil.copytree(ROOT / name, package / name, ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    scratch.mkdir()
    call("chmod", "-R", "a-w", package, home)
    notebook = v4.new_notebook(cells=[v4.new_code_cell(USES_EVERY_CACHE)])
    (tmp_path / "caches.ipynb").write_text(v4.writes(notebook))
    # Root may write anywhere, until it gives up that capability.
    plain_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    settings = [f"HOME={home}", f"TMPDIR={scratch}", f"PYTHONPATH={package / 'lib'}"]
    command = [*plain_user, "env", "-i", f"PATH={os.environ['PATH']}", *settings, FUNCLEARN]
    call(*command, "run", "./caches.ipynb", cwd=tmp_path)

    assert (tmp_path / "results" / "site" / "notebooks" / "caches.html").exists()
    assert not [*home.iterdir(), *package.rglob("__pycache__"), *scratch.glob("funclearn-*")]
