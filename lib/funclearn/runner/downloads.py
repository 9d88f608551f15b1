"""The files that one page offers: its notebook, each figure's PDF and each table's CSV."""

import io
import re
from base64 import b64decode
from collections import Counter
from html import escape
from pathlib import Path
from urllib.parse import quote

import nbformat
import pandas as pd
from bs4 import BeautifulSoup
from nbformat import NotebookNode
from PIL import Image

from funclearn.files.csv_writer import csv_text
from funclearn.runner.sources import bundled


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
