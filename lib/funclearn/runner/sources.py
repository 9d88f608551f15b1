"""The notebooks that a run can execute: funclearn's own, and a user's copies."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from funclearn.errors import InputError
from funclearn.resources import NOTEBOOKS, user_path

SUMMARY = "10_claims"  # the only notebook that reads what the others saved


@dataclass(frozen=True)
class Source:
    path: Path

    @property
    def name(self) -> str:
        """The name of its page."""
        return re.sub(r"[^\w-]+", "-", self.path.stem).strip("-_") or "notebook"

    @property
    def is_copy(self) -> bool:
        return self.path.parent != NOTEBOOKS

    @property
    def needs_open_data(self) -> bool:
        return "open_data" in self.parameters()

    def read(self) -> NotebookNode:
        try:
            notebook = nbformat.read(self.path, as_version=4)
        except (ValueError, AttributeError, nbformat.ValidationError) as error:
            raise InputError(f"{self.path} is not a readable notebook.") from error
        notebook.metadata = {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        }
        return notebook

    def parameters(self) -> dict[str, str]:
        """The code of each default, in the cell tagged `parameters`."""
        cells = (c for c in self.read().cells if "parameters" in c.metadata.get("tags", []))
        try:
            statements = ast.parse(next((cell.source for cell in cells), "")).body
        except SyntaxError as error:
            raise InputError(f"The parameters of {self.path} are not Python: {error}.") from None
        return {
            ast.unparse(target): ast.unparse(line.value)
            for line in statements
            if isinstance(line, ast.Assign | ast.AnnAssign) and line.value
            for target in (line.targets if isinstance(line, ast.Assign) else [line.target])
        }

    def assigns(self, name: str) -> bool:
        """Whether a line of its code sets `name`. A cell need not be plain Python."""
        assignment = re.compile(rf"^(\w+, *)*{re.escape(name)}(, *\w+)* *(:.+)?=(?!=)", re.M)
        return any(assignment.search(c.source) for c in self.read().cells if c.cell_type == "code")


def bundled() -> dict[str, Source]:
    return {path.stem: Source(path) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}


def find_source(text: str) -> Source:
    """A file that exists, or one of ours as `02_behaviour`, `02` or `behaviour`."""
    path = user_path(text)
    if path.suffix == ".ipynb" and path.is_file():
        return Source(path.parent.resolve() / path.name)
    if text != path.name:
        raise InputError(f"There is no notebook at {text}.")
    for name, source in bundled().items():
        if path.stem in (name, *name.split("_", 1)):
            return source
    raise InputError(f"There is no notebook {text!r}. {suggest(text, bundled())}")


def suggest(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(sorted(known))}."
