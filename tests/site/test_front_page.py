"""What the front page says of a run, before Sphinx turns it into HTML."""

import re
from base64 import b64encode
from html import unescape

import pytest
from nbformat import v4

import funclearn as fl
from funclearn.notices import SIMULATED, TUNED
from funclearn.resources import DOCS, ROOT
from funclearn.runner import plan
from funclearn.runner.articles import Article
from funclearn.runner.site import CONTENTS, STORY, front_page


def notebook(*parts):
    """A pair (text, stamp) is a finding, bytes are a figure, and text alone is a Markdown cell."""

    def cell(part):
        if isinstance(part, str):
            return v4.new_markdown_cell(part)
        if isinstance(part, bytes):
            data, about = {"image/png": b64encode(part).decode()}, {"image/png": {"alt": "A [b]"}}
        else:
            data, about = {"text/markdown": part[0]}, {"finding": True, "stamp": part[1]}
        return v4.new_code_cell(outputs=[v4.new_output("display_data", data, metadata=about)])

    return v4.new_notebook(cells=[*map(cell, parts)])


@pytest.fixture
def text(tmp_path):
    def text(*articles, stamp=TUNED):
        return unescape(front_page(articles, {"stamp": stamp, "notebooks": {}}, tmp_path))

    return text


@pytest.fixture
def findings(text):
    def findings(*articles):
        found = re.search(r"^## What .*?(?=^## Go further)", text(*articles), re.S | re.M)
        return [line for line in (found[0] if found else "").splitlines() if line]

    return findings


def test_it_says_whose_data_the_run_used(text):
    assert "simulated" not in text(stamp="")
    assert "simulated people" in text(stamp=SIMULATED)
    assert "tuned" not in text(stamp=SIMULATED)
    assert "tuned to the printed effects" in text(stamp=TUNED)


@pytest.mark.lengthy
def test_the_default_study_is_the_tuned_one_that_a_run_takes_it_for():
    assert fl.load_study(None).stamp == TUNED


def test_each_finding_has_its_section_and_figure_and_simulations_come_last(findings, tmp_path):
    plan = notebook("# Plan", "## How many, at $n$?\n```\n# no heading\n```", ("Many.", SIMULATED))
    finding = ("A,\nsee [it](../docs/a.md).", "")
    real = notebook("# Real", b"early", "## Who wins?", b"last", finding, "## Later", b"late")
    claims = notebook("## Both", "## Both", ("**All.**", ""))
    assert findings(
        Article("05_plan", plan, "run"),
        Article("07_real", real, "not rerun"),
        Article("10_claims", claims, "run", copy="mine.ipynb"),
    ) == [
        "## What we found in real data",
        "A, see [it](notebooks/../docs/a.md). "
        "[Evidence: 07 Real, not rerun](notebooks/07_real.ipynb#who-wins)",
        "![A [b]](07_real_1.png)",
        "**All.** [Evidence: 10 Claims, edited copy](notebooks/10_claims.ipynb#both-1)",
        "## What simulation suggests",
        "*Simulated data.* Many. [Evidence: 05 Plan](notebooks/05_plan.ipynb#how-many-at-)",
    ]
    assert (tmp_path / "07_real_1.png").read_bytes() == b"last"


def test_a_users_own_finding_leads_the_story(findings):
    names = sorted([*STORY, "11_own"])
    lines = findings(*(Article(name, notebook((name[:2], "")), "run") for name in names))
    assert [line[:2] for line in lines[1:]] == ["11", "13", "14", "06", "09"]


def test_a_notebook_that_ended_without_its_finding_says_so(findings):
    (_, line) = findings(Article(STORY[0], notebook("# Title"), "run"))
    assert "no result" in line
    assert not findings(Article(STORY[0], notebook("# Title"), "not run"))


def test_the_sidebar_gives_each_page_one_place():
    pages = [name.split("_")[0] for name in plan.bundled()] + [p.stem for p in DOCS.glob("*.md")]
    assert sorted(" ".join(CONTENTS.values()).split()) == sorted(pages)


@pytest.mark.parametrize("name", STORY)
def test_the_readme_states_only_numbers_that_the_finding_does(name):
    def numbers(text):
        return set(re.findall(r"\d+(?:[.,]\d+)*", re.sub(r"\[[^]]*\]\([^)]*\)", "", text)))

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    section = readme.partition("## What we found")[2].partition("\n## ")[0]
    (told,) = (item for item in section.split("\n- ")[1:] if f"notebooks/{name}.ipynb" in item)
    outputs = (o for cell in plan.bundled()[name].read().cells for o in cell.get("outputs", []))
    (found,) = (o.data["text/markdown"] for o in outputs if o.get("metadata", {}).get("finding"))
    assert numbers(told) and numbers(told) <= numbers(found)
    assert re.match(r"\*\*.*?\*\*", " ".join(found.split()))[0] in " ".join(told.split())
