"""Turn a notebook into a page that reads as an article."""

from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

NOT_RERUN = (
    "**Not rerun.** This page needs public data that this run did not have, so it shows the "
    "results that ship with funclearn. [Get the data](../docs/open-data.md) to recompute them."
)
LABELS = {"parameters": "Default parameters", "injected-parameters": "This run's parameters"}
NOT_RUN = "This notebook was not part of this run."


def notebook_page(committed: Path, executed: Path) -> NotebookNode:
    notebook = nbformat.read(executed if executed.exists() else committed, as_version=4)
    cells = notebook.cells
    if not executed.exists():
        title, _, introduction = cells[0].source.partition("\n")
        if _uses_open_data(notebook):
            cells[0].source = f"{title}\n\n```{{note}}\n{NOT_RERUN}\n```\n{introduction}"
        else:
            cells = [new_markdown_cell(f"{title}\n\n{NOT_RUN}")]
    parts = [part for cell in _joined(cells) for part in _parts(cell)]
    return new_notebook(cells=parts, metadata=notebook.metadata)


def _uses_open_data(notebook: NotebookNode) -> bool:
    cells = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    return any("open_data" in cell.source for cell in cells)


def _joined(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Join a code cell that shows nothing to the next, so that folds do not pile up."""
    joined: list[NotebookNode] = []
    for cell in cells:
        silent = joined and joined[-1].get("outputs") == [] and _label(joined[-1]) == "Code"
        if silent and cell.cell_type == "code":
            cell.source = f"{joined.pop().source}\n\n{cell.source}"
        joined.append(cell)
    return joined


def _label(cell: NotebookNode) -> str:
    return next((LABELS[tag] for tag in cell.metadata.get("tags", []) if tag in LABELS), "Code")


def _parts(cell: NotebookNode) -> Iterator[NotebookNode]:
    """Folded code, then each output on its own, so that computed prose is prose and searchable."""
    if cell.cell_type != "code":
        yield cell
        return
    prompts = dict.fromkeys(["code_prompt_show", "code_prompt_hide"], _label(cell))
    yield new_code_cell(cell.source, metadata={"tags": ["hide-input"], "mystnb": prompts})
    for output in cell.outputs:
        if "text/markdown" in output.get("data", {}):
            yield new_markdown_cell(output.data["text/markdown"])
        else:
            alt = output.get("metadata", {}).get("image/png", {}).get("alt", "")
            metadata = {"tags": ["remove-input"], "mystnb": {"image": {"alt": alt}}}
            # MyST-NB drops a cell without source.
            yield new_code_cell("pass", outputs=[output], metadata=metadata)
