"""What the front page says of a run, before Sphinx turns it into HTML."""

from html import unescape

import pytest
from nbformat import v4

import funclearn as fl
from funclearn.notices import SIMULATED, TUNED
from funclearn.runner import plan
from funclearn.runner.articles import Article
from funclearn.runner.site import LEADING, front_page


def notebook(*parts):
    """A pair (text, stamp) is a finding, and text alone a Markdown cell."""

    def cell(text, stamp):
        about = {"finding": True, "stamp": stamp}
        output = v4.new_output("display_data", {"text/markdown": text}, metadata=about)
        return v4.new_code_cell(outputs=[output])

    cells = [v4.new_markdown_cell(p) if isinstance(p, str) else cell(*p) for p in parts]
    return v4.new_notebook(cells=cells)


def text(*articles, stamp=TUNED):
    return unescape(front_page(articles, {"stamp": stamp, "notebooks": {}}))


def findings(*articles):
    lines = text(*articles).partition("\n## ")[2].partition("```")[0].splitlines()
    return [line for line in lines if line]


def test_it_says_whose_data_the_run_used():
    assert "simulated" not in text(stamp="")
    assert "simulated people" in text(stamp=SIMULATED)
    assert "tuned" not in text(stamp=SIMULATED)
    assert "tuned to the printed effects" in text(stamp=TUNED)


@pytest.mark.lengthy
def test_the_default_study_is_the_tuned_one_that_a_run_takes_it_for():
    assert fl.load_study(None).stamp == TUNED


def test_each_finding_links_to_its_section_and_simulations_stand_apart():
    plan = notebook("# Plan", "## How many, at $n$?\n```\n# no heading\n```", ("Many.", SIMULATED))
    real = notebook("# Real", "## Who wins?", ("A,\nsee [it](../docs/a.md).", ""), "## Later")
    claims = notebook("## Both", "## Both", ("**All.**", ""))
    assert findings(
        Article("09_plan", plan, "run"),
        Article("07_real", real, "not rerun"),
        Article("10_claims", claims, "run", copy="mine.ipynb"),
    ) == [
        "What do real people's data show?",
        "- A, see [it](notebooks/../docs/a.md). "
        "[Evidence: 07 Real, not rerun](notebooks/07_real.ipynb#who-wins)",
        "## Do the printed results hold?",
        "- **All.** [Evidence: 10 Claims, edited copy](notebooks/10_claims.ipynb#both-1)",
        "## What do simulations suggest?",
        "- *Simulated data.* Many. [Evidence: 09 Plan](notebooks/09_plan.ipynb#how-many-at-)",
    ]


def test_the_2018_study_leads_all_but_a_users_own(tmp_path, monkeypatch):
    public = v4.new_code_cell("open_data = None", metadata={"tags": ["parameters"]})
    for name in ("07_other", LEADING):
        (tmp_path / f"{name}.ipynb").write_text(v4.writes(v4.new_notebook(cells=[public])))
    monkeypatch.setattr(plan, "NOTEBOOKS", tmp_path)
    names = ["10_claims", "02_own", "07_other", LEADING]
    lines = findings(*(Article(name, notebook((name[:2], "")), "run") for name in names))
    assert [line[2:4] for line in lines if line[0] == "-"] == ["02", "14", "07", "10"]


def test_a_notebook_that_ended_without_its_finding_says_so(tmp_path, monkeypatch):
    (tmp_path / "10_claims.ipynb").write_text(v4.writes(notebook(("Shipped.", ""))))
    monkeypatch.setattr(plan, "NOTEBOOKS", tmp_path)
    (_, line) = findings(Article("10_claims", notebook("# Claims"), "run"))
    assert "no result" in line
    assert not findings(Article("10_claims", notebook("# Claims"), "not run"))
