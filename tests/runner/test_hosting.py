"""The commands that GitHub Pages and Binder would run, in a fresh copy of the source."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from bs4 import BeautifulSoup
from nbformat import v4

from funclearn.resources import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hosting")]

REPOSITORY = "https://example.org/someone/funclearn"


def call(*command, cwd, first_on_path=(), **settings):
    ours = {"OPEN_DATA", "MAKEFLAGS", "ARGS", "DATA", "OUT"}  # of the make that runs this test
    env = {name: value for name, value in os.environ.items() if name not in ours}
    # Both services provide Python, so uv must not fetch one.
    path = [*map(str, first_on_path), f"{sys.base_prefix}/bin", env["PATH"]]
    env |= {"PATH": os.pathsep.join(path), "UV_PYTHON_DOWNLOADS": "never", **settings}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    for name in ("lib", "notebooks", "data", "docs", "experiment", ".binder"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("Makefile", "pyproject.toml", "requirements.lock", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    return clone


def test_binder_keeps_its_own_server_and_gets_our_kernel(clone, tmp_path, share_compiled_code):
    image = tmp_path / "image"
    call("uv", "venv", "--python", sys.executable, "--seed", image, cwd=tmp_path)
    call("uv", "pip", "install", "--python", image, "notebook==7.4.*", cwd=tmp_path)
    inside = {
        "NB_PYTHON_PREFIX": str(image),
        "first_on_path": [image / "bin"],
        "UV_NO_CACHE": "false",
    }
    call(".binder/postBuild", cwd=clone, **inside)
    share_compiled_code(clone / ".venv")

    call("pip", "check", cwd=clone, **inside)
    call("jupyter", "notebook", "--version", cwd=clone, **inside)
    cell = v4.new_code_cell("from funclearn.report import Page\nPage()")
    (tmp_path / "try.ipynb").write_text(v4.writes(v4.new_notebook(cells=[cell])))
    call("jupyter", "execute", "--kernel_name=python3", "try.ipynb", cwd=tmp_path, **inside)


def test_the_pages_workflow_builds_a_site_that_knows_its_repository(clone):
    text = (ROOT / ".github" / "workflows" / "pages.yml").read_text()
    text = text.replace("${{ github.server_url }}/${{ github.repository }}", REPOSITORY)
    *steps, upload = yaml.safe_load(text)["jobs"]["build"]["steps"]
    for step in steps:
        if "run" in step:  # on one notebook, since another test makes a whole run
            said = call("bash", "-ec", step["run"], cwd=clone, ARGS="01", **step["env"])
            assert "myst.xref_missing" not in said  # though most pages were not run

    site = clone / upload["with"]["path"]
    assert f'href="{REPOSITORY}"' in (site / "index.html").read_text()
    page = BeautifulSoup((site / "notebooks" / "01_data.html").read_bytes(), "html.parser")
    assert f"git clone {REPOSITORY} funclearn" in page.text
    assert page.find("a", string="Open in Binder")["href"] == (
        "https://mybinder.org/v2/git/https%3A%2F%2Fexample.org%2Fsomeone%2Ffunclearn/HEAD"
        "?urlpath=lab%2Ftree%2Fnotebooks%2F01_data.ipynb"
    )
    for folder in ("tables", "figures"):
        saved = {p.name for p in (site.parent / folder).iterdir() if p.suffix != ".png"}
        assert saved
        assert saved <= {path.name for path in (site / folder).iterdir()}
