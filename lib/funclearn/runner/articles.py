"""Turn a notebook into a page that reads as an article."""

import re
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from funclearn.runner.output import Record
from funclearn.runner.sources import bundled

NOT_RERUN = (
    "**Not rerun.** This page needs public data that this run did not have, so it shows the "
    "results that ship with funclearn. [Get the data](../docs/open-data.md) to recompute them."
)
NOT_RUN = "This notebook was not part of this run."
COPY = "**Edited copy.** This page was run from your file {}, and is not funclearn's own."
LABELS = {"parameters": "Default parameters", "injected-parameters": "This run's parameters"}
IMPORTS = re.compile(r"(?:(?:from \S+ import \([^)]*\)|(?:from|import) .*)(?:\n+|\Z))+")
ONLY_SHOWS = re.compile(r"(?:(?:page\.|alt = |[ )]).*(?:\n+|\Z))+")  # nothing but calls of `page`


def as_text(text: str) -> str:
    """Markdown that shows a user's text as it is."""
    return re.sub(r"[\W_]", lambda mark: f"&#{ord(mark[0])};", text)


def shown_notebook(results: Path, name: str) -> tuple[NotebookNode | None, bool]:
    """What the site shows for `name`, and whether this run computed it.

    Only results on the public data are the same for everyone, so only they are taken as committed.
    """
    if (executed := results / "notebooks" / f"{name}.ipynb").exists():
        return nbformat.read(executed, as_version=4), True
    source = bundled()[name]
    return source.read() if "open_data" in source.parameters() else None, False


def notebook_page(results: Path, name: str, record: Record) -> NotebookNode:
    notebook, rerun = shown_notebook(results, name)
    if notebook is None:
        title = bundled()[name].read().cells[0].source.partition("\n")[0]
        return new_notebook(cells=[new_markdown_cell(f"{title}\n\n{NOT_RUN}")])
    cells = notebook.cells
    if not (cells and cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")):
        cells.insert(0, new_markdown_cell(f"# {as_text(name)}"))
    copy = record["notebooks"].get(name, {}).get("copy")
    if copy or not rerun:
        title, _, introduction = cells[0].source.partition("\n")
        note = COPY.format(as_text(copy["file"])) if copy else NOT_RERUN
        cells[0].source = f"{title}\n\n```{{note}}\n{note}\n```\n{introduction}"
    parts = [part for cell in cells for part in _parts(cell)]
    return new_notebook(cells=parts, metadata=notebook.metadata)


def _folded(code: str, label: str) -> NotebookNode:
    prompts = dict.fromkeys(["code_prompt_show", "code_prompt_hide"], label)
    return new_code_cell(code.strip(), metadata={"tags": ["hide-input"], "mystnb": prompts})


def _parts(cell: NotebookNode) -> Iterator[NotebookNode]:
    """The code, then each output on its own, so that computed prose is prose and searchable."""
    if cell.cell_type != "code":
        yield cell
        return
    code = cell.source
    if labels := [LABELS[tag] for tag in cell.metadata.get("tags", []) if tag in LABELS]:
        yield _folded(code, labels[0])
    elif ONLY_SHOWS.fullmatch(code) and "fl." not in code:
        yield _folded(code, "Code")
    else:
        if imports := IMPORTS.match(code):
            yield _folded(imports[0], "Imports")
            code = code[imports.end() :]
        yield new_code_cell(code)  # MyST-NB drops it if it is empty
    for output in cell.outputs:
        if "text/markdown" in output.get("data", {}):
            yield new_markdown_cell(output.data["text/markdown"])
        else:
            alt = output.get("metadata", {}).get("image/png", {}).get("alt", "")
            metadata = {"tags": ["remove-input"], "mystnb": {"image": {"alt": alt}}}
            yield new_code_cell("pass", outputs=[output], metadata=metadata)
