"""The Makefile's own logic, on a stand-in for a clone."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
from nbformat import v4
from playwright.sync_api import expect

from funclearn.resources import DOCS, EXPERIMENT, NOTEBOOKS, ROOT


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name in ("01_a", "02_b"):
        (tmp_path / "notebooks" / f"{name}.ipynb").write_text("first")
    return tmp_path


def make_workspace(clone):
    return subprocess.run(["make", "workspace"], cwd=clone, capture_output=True, text=True)


def test_a_copy_is_kept_and_pointed_out_once_its_original_changes(clone):
    copy, listed = clone / "workspace/notebooks/01_a.ipynb", clone / "workspace/OLDER-COPIES.txt"
    make_workspace(clone)
    copy.write_text("edited")
    assert "older" not in make_workspace(clone).stdout

    (clone / "notebooks" / "01_a.ipynb").write_text("second")
    copy.write_text("saved again, after the update")
    said = make_workspace(clone).stdout
    assert "01_a.ipynb is older" in said
    assert "02_b" not in said
    assert listed.read_text() in said
    assert copy.read_text() == "saved again, after the update"

    copy.unlink()
    assert "older" not in make_workspace(clone).stdout
    assert copy.read_text() == "second"
    assert not listed.exists()


def test_an_intel_mac_is_told_before_anything_is_built(clone, monkeypatch):
    (clone / "uname").write_text("#!/bin/sh\necho Darwin x86_64\n")
    (clone / "uname").chmod(0o755)
    monkeypatch.setenv("PATH", str(clone), prepend=os.pathsep)
    done = make_workspace(clone)
    assert done.returncode
    assert "Intel Macs are not supported" in done.stderr
    assert not (clone / "workspace").exists()


def test_a_python_without_venv_names_the_package_that_has_it(clone, monkeypatch):
    (clone / "python3").write_text('#!/bin/sh\nmkdir -p "$3/bin"\nexit 1\n')  # as Debian's ends
    (clone / "python3").chmod(0o755)
    monkeypatch.setenv("PATH", str(clone), prepend=os.pathsep)
    for name in ("requirements.lock", "pyproject.toml"):
        (clone / name).touch()
    done = subprocess.run(["make", "env"], cwd=clone, capture_output=True, text=True)
    assert done.returncode and "python3-venv" in done.stderr
    assert not (clone / ".uv").exists()


@pytest.mark.slow
@pytest.mark.xdist_group("lab")
def test_links_in_the_lab_reach_their_section_the_users_copy_and_the_game(
    clone, browser, tmp_path_factory
):
    (clone / ".venv").symlink_to(sys.prefix)
    for folder in (DOCS, EXPERIMENT, NOTEBOOKS):
        shutil.copytree(folder, clone / folder.name, dirs_exist_ok=True)
    (game,) = re.findall(
        r'<a href=\\"([^"{]*)\\">Play', (NOTEBOOKS / "playground.ipynb").read_text()
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    links = f'[Read on](../docs/glossary.md#Confidence-threshold) <a href="{game}">Play</a>'
    (clone / "notebooks" / "01_a.ipynb").write_text(
        v4.writes(v4.new_notebook(cells=[v4.new_markdown_cell(links)], metadata=kernel))
    )
    home = tmp_path_factory.mktemp("jupyter")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    options = [
        "--no-browser --allow-root --ip=127.0.0.1 --port=0",
        "--LabApp.extension_manager=readonly --LabApp.news_url=None",  # ask no other host
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = ["make", "--old-file=.venv/.installed", "lab", f"ARGS={' '.join(options)}"]
    environment = os.environ | dict.fromkeys(folders, str(home))
    with subprocess.Popen(command, cwd=clone, env=environment, start_new_session=True) as lab:
        try:
            while not any(home.glob("jpserver-*-open.html")):
                assert lab.poll() is None
                time.sleep(0.2)
            about = json.loads(next(home.glob("jpserver-*.json")).read_text())
            with browser.new_page() as page:
                page.set_default_timeout(120_000)
                page.goto(f"{about['url']}?token={about['token']}")
                page.locator(".jp-DirListing-item", has_text="01_a.ipynb").dblclick()
                with page.expect_popup() as opened:
                    page.get_by_role("link", name="Play", exact=True).click()
                opened.value.locator("main button").first.wait_for()
                page.get_by_role("link", name="Read on").click()
                for heading, link in [
                    ("Confidence threshold", "See it applied"),
                    ("How does it judge a set of pairs", None),
                ]:
                    shown = page.locator(".jp-MainAreaWidget:visible").get_by_role(
                        "heading", name=heading
                    )
                    expect(shown).to_be_in_viewport(timeout=60_000)
                    if link:
                        page.get_by_role("link", name=link).click()
            assert about["root_dir"] == str(clone / "workspace")
        finally:
            os.killpg(lab.pid, signal.SIGTERM)
