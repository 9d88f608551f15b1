"""Execute a notebook, as it is or with a reader's edits, and read what it made.

`test_NAME.py` tests the notebook NAME. Its `run` is the default run, which is made once.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import funclearn as fl
from funclearn.resources import NOTEBOOKS

SAMPLED = "nbval-ignore-output"  # the tag of a cell whose numbers differ between machines
# PDFs take a tenth of a run, and test_page.py and test_installed.py make real ones.
AFRESH = """
import os, funclearn.resources
funclearn.resources.tune_own_process()
from matplotlib import pyplot
from matplotlib.backends.backend_pdf import FigureCanvasPdf
FigureCanvasPdf.print_pdf = lambda *args, **options: None
pyplot.close("all")
os.chdir({folder!r})
%reset -f
"""


def read(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def repeatable(notebook):
    """The lines that the cells show, without pictures and sampled numbers."""
    lines = []
    for cell in code_cells(notebook):
        for output in [] if SAMPLED in cell.metadata.get("tags", []) else cell.outputs:
            for kind, shown in sorted(output.get("data", {"stream": output.get("text")}).items()):
                lines += [kind] if kind == "image/png" else str(shown).splitlines()
    return lines


@dataclass
class Run:
    name: str
    folder: Path
    notebook: nbformat.NotebookNode

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv")

    @property
    def outputs(self):
        return [output for cell in code_cells(self.notebook) for output in cell.outputs]

    @property
    def text(self):
        """The computed prose, tables and notices."""
        shown = [output.get("data", {}) for output in self.outputs]
        return "\n".join(
            data.get("text/markdown")
            or BeautifulSoup(data.get("text/html", ""), "html.parser").get_text(" ")
            for data in shown
        )

    @property
    def html(self):
        """What a browser would be given for the computed prose, tables and notices."""
        shown = [output.get("data", {}) for output in self.outputs]
        prose = [MarkdownIt().render(data.get("text/markdown", "")) for data in shown]
        tables = [data.get("text/html", "") for data in shown]
        return BeautifulSoup("".join(prose + tables), "html.parser")

    @property
    def notices(self):
        marks = (output.get("metadata", {}).get("funclearn") for output in self.outputs)
        return [mark for mark in marks if mark]

    @property
    def findings(self):
        marked = (output for output in self.outputs if output.get("metadata", {}).get("finding"))
        return [output.data["text/markdown"] for output in marked]

    def states(self, *values):
        """Whether one computed paragraph holds these values, each whole and in this order."""
        whole = (rf"(?<![\w.−]){re.escape(str(value))}(?!\w|[.,]\d)" for value in values)
        pattern = re.compile(".*".join(whole), re.S)
        return any(pattern.search(o.get("data", {}).get("text/markdown", "")) for o in self.outputs)

    def check_committed_outputs(self):
        assert repeatable(self.notebook) == repeatable(read(self.name)), "run `make refresh`"


def things_to_try(notebook):
    """The (old, new) text of each `diff` block that the notebook suggests to its reader."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return [
        tuple("\n".join(line[2:] for line in block.splitlines() if line[0] == s) for s in "-+")
        for block in re.findall(r"^```diff\n(.*?)^```", prose, re.S | re.M)
    ]


def edited(name, tried, edits, parameters):
    notebook = read(name)
    suggested = things_to_try(notebook) if tried else []
    assert not tried or len(suggested) >= 2
    code = code_cells(notebook)
    for old, new in [*suggested, *edits]:
        assert sum(cell.source.count(old) for cell in code) == 1, f"not there once: {old}"
        for cell in code:
            cell.source = cell.source.replace(old, new)
    (settings,) = (cell for cell in code if "parameters" in cell.metadata.get("tags", []))
    for parameter, value in parameters.items():
        assert re.search(rf"^{parameter} = ", settings.source, re.M), f"{name} has no {parameter}"
        settings.source += f"\n{parameter} = {value!r}"
    for cell in code:
        cell.outputs = []
    return notebook


@pytest.fixture(scope="session")
def kernel():
    """One kernel with no worker processes, so that libraries and compiled models load once."""
    client = NotebookClient(
        new_notebook(), kernel_name="python3", startup_timeout=300, timeout=3600
    )
    with client.setup_kernel(env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"}):
        yield client


@pytest.fixture(scope="session")
def run_notebook(kernel, tmp_path_factory):
    def run_notebook(name, tried=False, edits=(), out=None, **parameters):
        """`tried` makes all the edits under "Things to try"; `edits` are more (old, new) pairs."""
        folder = out or tmp_path_factory.mktemp(name)
        notebook = edited(name, tried, edits, parameters | {"out": str(folder)})
        notebook.cells.insert(0, new_code_cell(AFRESH.format(folder=str(folder))))
        kernel.nb = notebook
        for position, cell in enumerate(notebook.cells):
            kernel.execute_cell(cell, position, store_history=False)
        run = Run(name, folder, notebook)
        assert not re.search(r"\bnan\b", run.text, re.I)
        return run

    return run_notebook


@pytest.fixture(scope="module")
def run(request, run_notebook):
    name = request.path.stem.removeprefix("test_")
    if any(re.search("^open_data = ", cell.source, re.M) for cell in code_cells(read(name))):
        request.getfixturevalue("open_data")
    return run_notebook(name)


@pytest.fixture(scope="session")
def study():
    """The default study."""
    return fl.simulate_study(seed=1)


@pytest.fixture(scope="session")
def small_study():
    return fl.simulate_study(seed=2, participants=120)


@pytest.fixture(scope="session")
def small_folder(small_study, tmp_path_factory):
    small_study.write(folder := tmp_path_factory.mktemp("small") / "study")
    return str(folder)


@pytest.fixture(scope="session")
def swapped_folder(small_study, tmp_path_factory):
    """One condition, in which "active" learners' cards were dealt and "passive" ones' chosen."""
    people = small_study.participants.query("horizon == 22 and function_type == 'linear'")
    swapped = people.learning_type.map({"active": "passive", "passive": "active"})
    tables = small_study.learning, small_study.estimates, small_study.pairs
    tables = (table[table.participant.isin(people.participant)] for table in tables)
    folder = tmp_path_factory.mktemp("swapped") / "study"
    fl.Study(people.assign(learning_type=swapped), *tables).write(folder)
    return str(folder)
