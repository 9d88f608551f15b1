"""What a run will do: its notebooks and parameters, checked before any work starts."""

import ast
import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from funclearn.errors import InputError
from funclearn.inputs import whole_number
from funclearn.parallel import count_workers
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


type Parameters = dict[str, Any]


def is_path(parameter: str) -> bool:
    return parameter in ("data", "open_data") or parameter.endswith("_file")


def parse_value(name: str, text: str, is_label: bool = False) -> Any:
    """A value from the command line: a Python or JSON literal, or else text.

    A label is text however it looks, so that the participant 1e5 does not become 100000.0.
    """
    for parse in () if is_path(name) else (ast.literal_eval, json.loads):
        with suppress(ValueError, SyntaxError, TypeError):
            value = json.loads(json.dumps(parse(text), default=list))
            return value if not is_label or isinstance(value, str) or text == "None" else text
    return text


@dataclass(frozen=True)
class Plan:
    sources: dict[str, Source]
    defaults: dict[str, Parameters]  # for each notebook to run
    given: Parameters
    whole: bool  # no notebooks were named

    def overrides(self, notebook: str) -> Parameters:
        return {
            name: value for name, value in self.given.items() if name in self.defaults[notebook]
        }

    @property
    def paths(self) -> dict[str, Path]:
        return {name: Path(value) for name, value in self.given.items() if is_path(name)}


def make_plan(requested: Sequence[str], given: Mapping[str, Any]) -> Plan:
    """Text in `given` is read as on the command line."""
    sources = _sources(requested) or bundled()
    codes = {name: source.parameters() for name, source in sources.items()}
    defaults = {n: {key: parse_value("", code) for key, code in codes[n].items()} for n in codes}
    labels = {
        key
        for own in codes.values()
        for key, code in own.items()
        if code[0] in "'\"" or (code == "None" and key.endswith("participant"))
    }
    given = {k: parse_value(k, v, k in labels) if type(v) is str else v for k, v in given.items()}
    given = {name: value for name, value in given.items() if value is not None or not is_path(name)}
    given |= {
        name: str(user_path(value)) for name, value in given.items() if is_path(name) and value
    }
    given = _inputs_of_copies(sources, defaults, given) | given
    for name, value in given.items():
        for source in sources.values():
            _check_reaches(name, source, defaults[source.name])
        _check_parameter(name, value, defaults)
    return Plan(sources, defaults, given, whole=not requested)


def _sources(requested: Sequence[str]) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for source in sorted(map(find_source, requested), key=lambda source: source.name):
        if sources.setdefault(source.name, source) != source:
            raise InputError(f"Two notebooks are named {source.name}. Rename your copy.")
    return sources


def _inputs_of_copies(
    sources: Mapping[str, Source], defaults: Mapping[str, Parameters], given: Parameters
) -> Parameters:
    """Data that a copy names in its parameter cell is the run's, so it is checked and recorded."""
    inputs: Parameters = {}
    for notebook, source in sources.items():
        for name, value in defaults[notebook].items():
            if not source.is_copy or value is None or name in given:
                continue
            if is_path(name):
                value = str(source.path.parent / user_path(str(value)))
            if (is_path(name) or name == "columns") and inputs.setdefault(name, value) != value:
                raise InputError(f"Your copies disagree on {name!r}. Run them into two folders.")
    return inputs


def _check_reaches(name: str, source: Source, defaults: Parameters) -> None:
    """A copy would otherwise keep a value of its own, while the run records the one given."""
    unreached = source.is_copy and name not in defaults
    if unreached and (source.assigns(name) or (name == "data" and not defaults)):
        raise InputError(
            f"This run's {name!r} cannot reach {source.path.name}. Give it a line `{name} = ...` "
            "of its own, in the cell with the tag `parameters`. In JupyterLab, you add a tag in "
            "the Property Inspector."
        )


def _check_parameter(name: str, value: Any, defaults: Mapping[str, Parameters]) -> None:
    known = {name for values in defaults.values() for name in values} - {"out"}
    if name == "out":
        raise InputError("Give the output folder with --out.")
    # papermill would only warn about a misspelt name.
    if name not in known | {"data", "open_data"}:
        raise InputError(
            f"No notebook of this run has a parameter {name!r}. {suggest(name, known)}"
        )
    if is_path(name) and not (str(value) and Path(value).exists()):
        raise InputError(f"{name}: there is no file or folder {str(value)!r}.")
    for default in (values[name] for values in defaults.values() if name in values):
        if not _is_like(value, default):
            raise InputError(
                f"The parameter {name!r} takes a value like {default!r}, not {value!r}."
            )
    if name == "seed":
        whole_number(value, "The seed")
    if name == "workers":
        count_workers(value)


def _is_like(value: Any, default: Any) -> bool:
    """A first check only: a setting may be a number or its bounds."""
    numeric = {int, float, list}
    return (
        default is None or type(value) is type(default) or {type(value), type(default)} <= numeric
    )
