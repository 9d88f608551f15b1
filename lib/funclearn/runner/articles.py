"""Turn a notebook into a page that reads as an article, with its files to download."""

import io
import os
import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import nbformat
import pandas as pd
from bs4 import BeautifulSoup
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from funclearn.files.writing import csv_text
from funclearn.notices import PUBLIC
from funclearn.runner.output import Record
from funclearn.runner.plan import bundled
from funclearn.runner.privacy import Privacy

NOT_RERUN = (
    "**Not rerun.** This page needs public data that this run did not have, so it shows the "
    "results that ship with funclearn. [Get the data](../docs/open-data.md#getting-the-data) to "
    "recompute them."
)
NOT_RUN = "This notebook was not part of this run."
COPY = "**Edited copy.** This page was run from your file {}, and is not funclearn's own."
LIVE = """\
## Run it yourself

{where} This installs what it needs and starts JupyterLab, where you can open `{name}.ipynb`.

```sh
{commands}
```
"""
LABELS = {
    "parameters": "Default parameters",
    "injected-parameters": "This run's parameters",
    "hide-input": "Code",
}
PROMPTS = ["code_prompt_show", "code_prompt_hide"]
IMPORTS = re.compile(r"(?:(?:from \S+ import \([^)]*\)|(?:from|import) .*)(?:\n+|\Z))+")
ONLY_SHOWS = re.compile(r"(?:(?:page\.|alt = |[ )]).*(?:\n+|\Z))+")  # nothing but calls of `page`


def as_text(text: str) -> str:
    """Markdown that shows a user's text as it is."""
    return re.sub(r"[\W_]", lambda mark: f"&#{ord(mark[0])};", text)


@dataclass(frozen=True)
class Article:
    name: str
    notebook: NotebookNode
    state: Literal["run", "not rerun", "not run"]
    copy: str | None = None  # the name of the user's file
    tables: tuple[str, ...] = ()  # those that it saved, and that the site may offer

    @property
    def label(self) -> str:
        """`04_search_models` is "04 Search models", because the pages cite each other by number."""
        words = self.name.replace("_", " ")
        return re.sub(r"[^\W\d]", lambda letter: letter[0].upper(), words, count=1)


def lacked_open_data(about: Record) -> bool:
    return any(notice["what"] == PUBLIC for notice in about["notices"])


def read_article(name: str, results: Path, record: Record, privacy: Privacy) -> Article:
    """Only results on the public data are the same for everyone, so only they are not rerun."""
    about = record["notebooks"].get(name)
    if about and (about["copy"] or not lacked_open_data(about)):
        notebook = nbformat.read(results / "notebooks" / f"{name}.ipynb", as_version=4)
        privacy.censor(notebook)
        tables = (f for f in about["files"] if Path(f).match("tables/*.csv"))
        offered = tuple(table for table in tables if privacy.allows(results / table))
        return Article(name, notebook, "run", (about["copy"] or {}).get("file"), offered)
    notebook = bundled()[name].read()
    if bundled()[name].needs_open_data:
        return Article(name, notebook, "not rerun")
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return Article(name, notebook, "not run")


def repository() -> str:
    """The address of funclearn's source, if the build was told it."""
    return os.environ.get("FUNCLEARN_REPOSITORY", "").rstrip("/")


def binder(notebook: str) -> str:
    opened = quote(f"lab/tree/notebooks/{notebook}.ipynb", safe="")
    return f"https://mybinder.org/v2/git/{quote(repository(), safe='')}/HEAD?urlpath={opened}"


class Downloads:
    """Each method puts a file where it lies in the output folder, and returns a link to it."""

    def __init__(self, page: str, results: Path, site: Path) -> None:
        self._page, self._results, self._site = page, results, site
        self._folder = "" if page in bundled() else f"copies/{page}/"
        self._counts: Counter[str] = Counter()

    def notebook(self, notebook: NotebookNode) -> str:
        content = f"{nbformat.writes(notebook)}\n".encode()
        return self._link(f"notebooks/{self._page}.ipynb", content, "Download this notebook")

    def saved(self, file: str) -> str:
        return self._link(file, (self._results / file).read_bytes(), Path(file).name)

    def of(self, output: NotebookNode) -> str | None:
        """The link below an output, if it is a figure or a table."""
        data, metadata = output.get("data", {}), output.get("metadata", {})
        if "image/png" in data:
            return self._figure(b64decode(data["image/png"]), metadata.get("name"))
        if csv := metadata.get("csv"):
            return self._offer("table", metadata["name"], csv.encode(), "CSV")
        if rows := BeautifulSoup(data.get("text/html", ""), "html.parser")("tr"):
            cells = pd.DataFrame([cell.text for cell in row(["th", "td"])] for row in rows)
            csv = csv_text(cells, header=False)
            return self._offer("table", None, csv.encode(), "CSV, rounded as shown")
        return None

    def _figure(self, png: bytes, name: str | None) -> str:
        saved = self._results / self._folder / "figures" / f"{name}.png"
        if saved.exists() and saved.read_bytes() == png:
            return self._offer("figure", name, saved.with_suffix(".pdf").read_bytes(), "PDF")
        # Only the pixels are left of a figure that this run did not save.
        Image.open(io.BytesIO(png)).convert("RGB").save(
            pdf := io.BytesIO(), "PDF", resolution=150, quality=95, subsampling=0
        )
        return self._offer("figure", name, pdf.getvalue(), "PDF, as a bitmap")

    def _offer(self, kind: str, name: str | None, content: bytes, label: str) -> str:
        """Without a name of its own, a file is numbered within its page."""
        self._counts[kind] += 1
        path = f"{self._folder}{kind}s/{{}}.{'pdf' if kind == 'figure' else 'csv'}"
        named = self._site / path.format(name)
        if not re.fullmatch(r"[\w-]+", name or "") or (
            named.exists() and named.read_bytes() != content
        ):
            name = f"{self._page}_{kind}_{self._counts[kind]}"
        return self._link(path.format(name), content, label)

    def _link(self, path: str, content: bytes, label: str) -> str:
        (self._site / path).parent.mkdir(parents=True, exist_ok=True)
        (self._site / path).write_bytes(content)
        return f'<a href="../{quote(path)}" download>{escape(label)}</a>'


def notebook_page(article: Article, downloads: Downloads) -> NotebookNode:
    cells = list(article.notebook.cells)
    title = f"# {as_text(article.name)}"
    if cells and cells[0].cell_type == "markdown" and cells[0].source.startswith("# "):
        title, _, introduction = cells[0].source.partition("\n")
        cells[0] = new_markdown_cell(introduction)
    if article.state == "not run":
        cells = [new_markdown_cell(NOT_RUN)]
    if not article.copy:  # other pages link to sections that this run may not have reached
        reached = _headings(cells)
        missing = [h for h in _headings(bundled()[article.name].read().cells) if h not in reached]
        cells += [new_markdown_cell(f"{heading}\n\n*Not run.*") for heading in missing]

    links, head, foot = [downloads.notebook(article.notebook)], [title], []
    if saved := [downloads.saved(table) for table in article.tables]:
        foot.append(f"## Saved tables\n\n{_offers(saved)}")
    if article.copy or article.state == "not rerun":
        note = COPY.format(as_text(article.copy)) if article.copy else NOT_RERUN
        head.append(f"```{{note}}\n{note}\n```")
    if not article.copy:
        links.append('<a href="#run-it-yourself">Run it yourself</a>')
        foot.append(_live(article.name))
        if repository():
            links.append(f'<a href="{binder(article.name)}">Open in Binder</a>')
    head.insert(1, _offers(links))
    parts = list(_joined(part for cell in cells for part in _parts(cell, downloads)))
    parts = [*map(new_markdown_cell, head), *parts, *map(new_markdown_cell, foot)]
    return new_notebook(cells=parts, metadata=article.notebook.metadata)


def _headings(cells: list[NotebookNode]) -> list[str]:
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.findall(r"^##+ .*", prose, re.M)


def _live(name: str) -> str:
    commands = ["make open-data"] if bundled()[name].needs_open_data else []
    commands.append("make lab")
    where = "Go to the folder of funclearn's source."
    if repository():
        where = f"Start from [the source]({repository()})."
        commands = [f"git clone {repository()} funclearn", "cd funclearn", *commands]
    return LIVE.format(where=where, name=name, commands="\n".join(commands))


def _offers(links: list[str]) -> str:
    return f'<p class="downloads">{" · ".join(links)}</p>'


def _folded(code: str, label: str) -> NotebookNode:
    prompts = dict.fromkeys(PROMPTS, label)
    return new_code_cell(code.strip(), metadata={"tags": ["hide-input"], "mystnb": prompts})


def _joined(parts: Iterable[NotebookNode]) -> Iterator[NotebookNode]:
    """Neighbouring folds of one kind become one."""
    for label, group in groupby(parts, lambda p: p.metadata.get("mystnb", {}).get(PROMPTS[0])):
        if label:
            yield _folded("\n\n".join(part.source for part in group), label)
        else:
            yield from group


def _parts(cell: NotebookNode, downloads: Downloads) -> Iterator[NotebookNode]:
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
        yield _shown(output)
        if link := downloads.of(output):
            yield new_markdown_cell(_offers([link]))


def _shown(output: NotebookNode) -> NotebookNode:
    if "text/markdown" in output.get("data", {}):
        return new_markdown_cell(output.data["text/markdown"])
    about = output.get("metadata", {})
    if "chart" in about:  # the picture is for viewers that run no scripts
        output = new_output("display_data", {"text/html": about["chart"]})
    alt = about.get("image/png", {}).get("alt", "")
    metadata = {"tags": ["remove-input"], "mystnb": {"image": {"alt": alt}}}
    return new_code_cell("pass", outputs=[output], metadata=metadata)
