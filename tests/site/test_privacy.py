"""A user's participants stay off the site, however a notebook shows them."""

import json

import nbformat
import pandas as pd
import pytest
from nbformat import v4

import funclearn as fl
from funclearn import cli, search
from funclearn.notices import drawn_text
from funclearn.report.search_figures import trials_figure
from funclearn.resources import DOCS
from funclearn.runner import plan, site
from funclearn.runner.privacy import Privacy

NAME = "Quibblesworth"
SETUP = """
import matplotlib.pyplot as plt, pandas as pd, seaborn as sns
from funclearn.report import Page, literal, plain

page = Page(out)
people = pd.read_csv(f"{data}/participants.csv")
who = people.participant[0]
numbered = pd.DataFrame({"participant": [1, 2], "score": [98765.25, 3]})
"""
WITHHELD = [
    "page.table(people, 'people')",
    "page.table(people.rename(columns={'participant': 'Who'}), 'renamed')",
    "page.table(numbered.set_index('participant'))",
    "numbered",
    "print(numbered)",
    "print(who)",
    "page.figure(plt.title(plain(who)), 'titled', 'A figure.')",
    "page.figure(sns.barplot(numbered, x='participant', y='score'), 'bars', 'A figure.')",
    "plt.xticks([0.5], [plain(who)]); plt.show()",
]
KEPT = [
    "page.say(f'We follow {literal(who)}.')",
    "page.failed('Fitting', f'{who} has no choices.')",
    "page.table(people.set_index('participant').T, 'wide', show=False)",
    "page.table(pd.DataFrame({'share': [1 / 3]}))",
    "page.figure(plt.title('Everyone'), None, 'A figure.')",
    "plt.title('Everyone'); plt.show()",
]


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Run a careless notebook on the example study, with telling names."""
    for name in ("study", "notebooks", "docs"):
        (tmp_path / name).mkdir()
    for name in ("participants", "learning", "estimates"):
        table = pd.read_csv(DOCS / "example-study" / f"{name}.csv")
        table["participant"] = f"{NAME} O'Neil & $" + table["participant"]
        table.to_csv(tmp_path / "study" / f"{name}.csv", index=False)
    first = v4.new_code_cell(
        "data = None\nout = None\nfollow = ''", metadata={"tags": ["parameters"]}
    )
    cells = [first, *map(v4.new_code_cell, [SETUP, *WITHHELD, *KEPT])]
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "notebooks" / "01_data.ipynb")
    monkeypatch.setattr(plan, "NOTEBOOKS", tmp_path / "notebooks")
    # No manual and no API reference, only to build sooner.
    (tmp_path / "api.rst").write_text("API\n===\n")
    monkeypatch.setattr(site, "API", tmp_path / "api.rst")
    monkeypatch.setattr(site, "DOCS", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)

    def report(*options):
        follow = ["-p", "follow", table["participant"][0]]
        assert cli.main(["run", "--data", "study", *follow, *options]) == 0
        return tmp_path / "results"

    return report


def holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.name for path in files if text.lower().encode() in path.read_bytes().lower()}


@pytest.mark.lengthy
def test_nobody_reaches_the_site(report):
    results = report()
    assert {"people.csv", "wide.csv", "01_data.ipynb"} <= holding(results, NAME)
    assert not holding(results / "site", NAME)

    cells = nbformat.read(results / "site" / "notebooks" / "01_data.ipynb", 4).cells
    left_out = [cell.source for cell in cells if "is left out here" in json.dumps(cell.outputs)]
    assert left_out == WITHHELD
    assert "We follow ` ... `." in json.dumps(cells)
    (table,) = (results / "site" / "tables").iterdir()
    assert pd.read_csv(table)["share"].tolist() == [1 / 3]
    figures = [path.read_bytes() for path in (results / "site" / "figures").iterdir()]
    assert sorted(b"/Font" in pdf for pdf in figures) == [False, True]  # a bitmap, and a drawing
    assert len(list((results / "site" / "_images").iterdir())) == 2


@pytest.mark.lengthy
def test_everyone_does_if_the_user_asks(report):
    published = report("--per-person") / "site"
    assert {"people.csv", "01_data.ipynb", "01_data.html"} <= holding(published, NAME)
    assert (published / "figures" / "titled.pdf").exists()


def privacy(folder, table, simulated):
    (folder / "tables").mkdir(exist_ok=True)
    (folder / "tables" / "fits.csv").write_text(table)
    record = {"per_person": False, "simulated": simulated, "parameters": {}, "notebooks": {}}
    return Privacy(folder, record, None)


def test_an_id_that_could_be_anything_is_blanked_only_where_it_names_someone(tmp_path):
    blank = privacy(tmp_path, "participant\n12\nmean\nZq7\n123456\nTD\n", simulated=False).text
    prose = "The mean of 12 participants is 0.123456, and participant 120 is not Zq77."
    assert blank(prose) == prose
    assert blank("participant ` 12 `, zq7 and 123456") == "participant ` ... `, ... and ..."
    assert blank("<td>TD</td>") == "<td>...</td>"
    assert blank("example_participant = 'mean'") == "example_participant = '...'"


def test_an_id_is_not_found_in_an_html_entity(tmp_path):
    blank = privacy(tmp_path, "participant\nGT\nLT\nX27\n", simulated=False).text
    html = "<td>&gt; 100</td><td>&lt; 0.001</td><td>paper&#x27;s</td>"
    assert blank(html) == html
    assert blank("GT&LT &gt;X27") == "...&... &gt;..."


@pytest.mark.parametrize("who", [12, "ann@example.org"])
def test_a_downloaded_notebook_falls_back_on_the_default_for_a_named_person(tmp_path, who):
    code = f"seed = 12\nexample_participant = {who!r}"
    cell = v4.new_code_cell(code, metadata={"tags": ["injected-parameters"]})
    notebook = v4.new_notebook(cells=[cell])
    privacy(tmp_path, f"participant\n{who}\n", simulated=False).censor(notebook)
    values = {"example_participant": None}
    exec(notebook.cells[0].source, {}, values)
    assert values == {"example_participant": None, "seed": 12}


@pytest.fixture(scope="module")
def many_ids(tmp_path_factory):
    ids = "\n".join(f"{n}\nsim{n:03}" for n in range(727))
    return privacy(tmp_path_factory.mktemp("ids"), f"participant\n{ids}\n", simulated=False)


@pytest.mark.parametrize("name", plan.bundled())
def test_our_notebooks_lose_only_their_tables_of_people(many_ids, name):
    before, after = (plan.bundled()[name].read() for _ in range(2))
    many_ids.censor(after)
    for old, new in zip(before.cells, after.cells, strict=True):
        for shown, left in zip(old.get("outputs", []), new.get("outputs", []), strict=True):
            columns = shown.get("metadata", {}).get("csv", "").partition("\n")[0]
            of_people = "participant" in columns.strip("\ufeff").split(",")
            of_one = "Participant sim" in shown.get("metadata", {}).get("drawn", "")
            assert (shown != left) == (of_people or of_one), old.source


@pytest.mark.lengthy
def test_one_persons_choices_are_withheld_even_if_their_id_is_a_small_number(tmp_path):
    choices = pd.DataFrame({"participant": 7, "trial": [1, 2, 3], "x": [0, 2, 1], "outcome": 1.0})
    models = {"near": search.Model(None, search.nearness)}
    fits = fl.compare_search_models(choices, pd.DataFrame({"x": range(4)}), (0, 2), models=models)
    about = drawn_text(trials_figure(fits, 7, "near"))
    output = v4.new_output("display_data", {"image/png": ""}, metadata=about)
    notebook = v4.new_notebook(cells=[v4.new_code_cell(outputs=[output])])
    privacy(tmp_path, "participant\n7\n", simulated=False).censor(notebook)
    assert "is left out here" in json.dumps(notebook)


def test_without_a_users_data_only_simulated_people_are_offered(tmp_path):
    fits = tmp_path / "tables" / "fits.csv"
    assert privacy(tmp_path, "participant,simulated\na,True\n", simulated=True).allows(fits)
    assert not privacy(tmp_path, "participant,r2\na,0.1\n", simulated=True).allows(fits)
