"""Execute a notebook afresh, as it is or with a reader's edits, and read what it made."""

import re
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup

from funclearn.resources import NOTEBOOKS


@dataclass
class Run:
    folder: Path
    outputs: list

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv")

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
    def notices(self):
        marks = (output.get("metadata", {}).get("funclearn") for output in self.outputs)
        return [mark for mark in marks if mark]


def things_to_try(notebook):
    """The (old, new) text of each `diff` block that the notebook suggests to its reader."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return [
        tuple("\n".join(line[2:] for line in block.splitlines() if line[0] == s) for s in "-+")
        for block in re.findall(r"^```diff\n(.*?)^```", prose, re.S | re.M)
    ]


@pytest.fixture(scope="session")
def run_notebook(tmp_path_factory):
    def run_notebook(name, tried=False, edits=(), **parameters):
        """`tried` makes all the edits under "Things to try"; `edits` are more (old, new) pairs."""
        notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
        suggested = things_to_try(notebook) if tried else []
        assert not tried or len(suggested) >= 2
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        for old, new in [*suggested, *edits]:
            assert sum(cell.source.count(old) for cell in code) == 1, f"not there once: {old}"
            for cell in code:
                cell.source = cell.source.replace(old, new)
        folder = tmp_path_factory.mktemp(name)
        nbformat.write(notebook, folder / "edited.ipynb")
        done = papermill.execute_notebook(
            folder / "edited.ipynb",
            None,
            parameters | {"out": str(folder)},
            kernel_name="python3",
            cwd=folder,
            start_timeout=300,
            execution_timeout=3600,
            progress_bar=False,
        )
        run = Run(folder, [output for cell in done.cells for output in cell.get("outputs", [])])
        assert not re.search(r"\bnan\b", run.text, re.I)
        return run

    return run_notebook
