"""Keep a user's participants off the site: no table with a row for each, and no names."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_output

from funclearn.files.writing import unprotect
from funclearn.runner.output import Record
from funclearn.runner.plan import bundled
from funclearn.study import Study

WITHHELD = (
    "*A result that could identify participants is left out here. The run's own notebook has it, "
    "and [`--per-person`](../docs/running.md#Participants-stay-off-the-site) publishes it.*"
)
BLANK = "..."  # reads as prose and as Python
ENCODED = ("image/png", "chart")  # in base64, which spells short names by chance
# A name stands alone: it is no part of a word, a decimal, an HTML tag or an entity such as &gt;.
START = r"(?<![^\W_])(?<!\d\.)(?<!<)(?<!</)(?!(?<=[&#])(?:gt|lt|amp|quot|x27);)"
END = r"(?![^\W_])"
# In a link to a task, the number picks a condition and names nobody.
INTRODUCED = r"""(?<!html\?)participant(?:[\s`'"*=:#\]]|&#x27;)+"""
PERSON = r"(?:participant|person|subject)(?:[ _]id)?"
# How each kind of output shows that it has an entry for each person.
HEADING = re.compile(rf"<th[^>]*>\s*{PERSON}\s*</th>", re.I)
LABEL = re.compile(r"^participant(?: = .*)?$", re.I | re.M)
PRINTED = re.compile(r"(?<!\| )\bparticipant\b", re.I)  # but not in a formula


class Privacy:
    """What the site of one run may show."""

    def __init__(self, results: Path, record: Record, study: Study | None) -> None:
        self._asked = record["per_person"]
        self._guarded = not self._asked and _reads_users_data(record)
        names = _names(results, study) if self._guarded else set()
        self._names = {form.lower() for name in names for form in _spellings(name) if form}
        self._our_cells = {c.source for source in bundled().values() for c in source.read().cells}
        ours = " ".join(self._our_cells).lower()
        self._ordinary = {
            name
            for name in self._names
            if re.fullmatch(r".|[\d.]{1,4}", name)
            or (name in ours and re.search(START + re.escape(name) + END, ours))
        }

    def text(self, text: str) -> str:
        """Blank every name. One like 12 or "mean" counts only right after "participant"."""
        lower = text.lower()
        for name in sorted((n for n in self._names if n in lower), key=len, reverse=True):
            before = INTRODUCED if name in self._ordinary else START
            text = re.sub(f"({before}){re.escape(name)}{END}", rf"\1{BLANK}", text, flags=re.I)
        return text

    def censor(self, notebook: NotebookNode) -> None:
        """Blank the names in a notebook's code and prose, and withhold other outputs whole."""
        if not self._guarded:
            return
        for cell in notebook.cells:
            if "injected-parameters" in cell.metadata.get("tags", []):
                cell.source = "\n".join(map(self._parameter, cell.source.split("\n")))
            elif cell.source not in self._our_cells:
                cell.source = self.text(cell.source)
            if cell.cell_type == "code":
                cell.outputs = [self._output(output) for output in cell.outputs]

    def allows(self, table: Path) -> bool:
        """Whether a saved table may be offered. Rows of other researchers' people are not ours."""
        text = f"{table.name}\n{table.read_text(encoding='utf-8', errors='replace')}"
        columns = _columns(table)
        if any(re.fullmatch(PERSON, column, re.I) for column in columns):
            return self._asked or (not self._guarded and "simulated" in columns)
        return self.text(text) == text

    def _parameter(self, line: str) -> str:
        """A blanked value would stop the downloaded notebook, so the default takes its place."""
        return line if (blanked := self.text(line)) == line else f"# {blanked}"

    def _output(self, output: NotebookNode) -> NotebookNode:
        data, metadata = output.get("data", {}), output.get("metadata", {})
        blanked = self._blanked(output)
        if "text/markdown" in data or "funclearn" in metadata:
            return nbformat.from_dict(blanked)
        if any(kind.startswith("image/") for kind in data):
            personal = "drawn" not in metadata or LABEL.search(metadata["drawn"])
        elif "text/html" in data:
            personal = HEADING.search(data["text/html"])
        else:
            personal = PRINTED.search(output.get("text") or data.get("text/plain", ""))
        if personal or blanked != output:
            return new_output("display_data", {"text/markdown": WITHHELD})
        return output

    def _blanked(self, node: Any) -> Any:
        if isinstance(node, dict):
            encoded = {k: v for k, v in node.items() if k in ENCODED and isinstance(v, str)}
            return {k: self._blanked(v) for k, v in node.items() if k not in encoded} | encoded
        if isinstance(node, list):
            return [self._blanked(item) for item in node]
        return self.text(node) if isinstance(node, str) else node


def _reads_users_data(record: Record) -> bool:
    """An edited copy may read anything."""
    files = [name for name in record["parameters"] if name.endswith("_file")]
    copies = [about for about in record["notebooks"].values() if about["copy"]]
    return bool(files or copies or not record["simulated"])


def _names(results: Path, study: Study | None) -> set[str]:
    """Everyone in the study, excluded or not, and everyone in a table that the run saved."""
    tables = [study.participants, study.exclusions] if study else []
    for path in results.rglob("tables/*.csv"):
        if "participant" in _columns(path):
            as_text = {"dtype": str, "na_filter": False, "encoding_errors": "replace"}
            tables.append(pd.read_csv(path, usecols=["participant"], **as_text))
    return {unprotect(str(name)) for table in tables for name in table.get("participant", [])}


def _columns(table: Path) -> list[str]:
    with table.open(encoding="utf-8-sig", errors="replace") as file:
        return [name.strip('"') for name in file.readline().strip().split(",")]


def _spellings(name: str) -> Iterable[str]:
    """A name as it stands in prose, HTML, Python, CSV and a Matplotlib label."""
    yield from (name, " ".join(name.split()), escape(name), escape(name, quote=False))
    yield from (repr(name)[1:-1], name.replace('"', '""'), name.replace("$", r"\$"))
