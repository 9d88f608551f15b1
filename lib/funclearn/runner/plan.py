"""What a run will do: its notebooks and parameters, checked before any work starts."""

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import papermill

from funclearn.errors import InputError
from funclearn.resources import NOTEBOOKS

type Parameters = dict[str, Any]


def notebook_names() -> list[str]:
    return sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))


def is_path(parameter: str) -> bool:
    return parameter in ("data", "open_data") or parameter.endswith("_file")


def parse_value(name: str, text: str) -> Any:
    """A value from the command line: a Python or JSON literal, or else text."""
    if not is_path(name):
        for parse in (ast.literal_eval, json.loads):
            with suppress(ValueError, SyntaxError, TypeError):
                return json.loads(json.dumps(parse(text), default=list))
    return text


@dataclass(frozen=True)
class Plan:
    defaults: dict[str, Parameters]  # for each notebook to run
    given: Parameters
    without_data: list[str]  # left out, for want of the public data
    whole: bool  # no notebooks were named

    def overrides(self, notebook: str) -> Parameters:
        return {
            name: value for name, value in self.given.items() if name in self.defaults[notebook]
        }

    @property
    def paths(self) -> dict[str, Path]:
        return {name: Path(value) for name, value in self.given.items() if is_path(name)}


def make_plan(requested: Sequence[str], given: Mapping[str, Any]) -> Plan:
    names = sorted({_notebook(name) for name in requested}) or notebook_names()
    defaults = {name: _defaults(name) for name in names}
    given = {name: value for name, value in given.items() if value is not None or not is_path(name)}
    for name, value in given.items():
        _check_parameter(name, value, defaults)

    without_data = [n for n in names if "open_data" in defaults[n] and "open_data" not in given]
    if requested and without_data:
        raise InputError(
            f"{without_data[0]} needs the public data. Get it with `funclearn open-data DIR`, "
            "and pass --open-data DIR."
        )
    defaults = {name: values for name, values in defaults.items() if name not in without_data}
    used = {name for values in defaults.values() for name in values}
    for name in given.keys() - used - {"data", "open_data"}:
        raise InputError(f"The parameter {name!r} belongs to a notebook that needs --open-data.")
    return Plan(defaults, given, without_data, whole=not requested)


def _suggest(name: str, known: Collection[str]) -> str:
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(sorted(known))}."


def _notebook(name: str) -> str:
    """`02_behaviour`, `02`, `behaviour` and `02_behaviour.ipynb` name one notebook."""
    path = Path(name)
    if path.is_file() and path.resolve().parent != NOTEBOOKS:
        raise InputError(f"{name} is a copy. The runner runs funclearn's own notebooks, by name.")
    for known in notebook_names():
        if path.stem in (known, *known.split("_", 1)):
            return known
    raise InputError(f"There is no notebook {name!r}. {_suggest(name, notebook_names())}")


def _defaults(notebook: str) -> Parameters:
    found = papermill.inspect_notebook(str(NOTEBOOKS / f"{notebook}.ipynb"))
    return {name: parse_value("", about["default"]) for name, about in found.items()}


def _check_parameter(name: str, value: Any, defaults: Mapping[str, Parameters]) -> None:
    known = {name for values in defaults.values() for name in values} - {"out"}
    if name == "out":
        raise InputError("Give the output folder with --out.")
    # papermill would only warn about a misspelt name.
    if name not in known | {"data", "open_data"}:
        raise InputError(
            f"No notebook of this run has a parameter {name!r}. {_suggest(name, known)}"
        )
    if is_path(name) and not (str(value) and Path(value).exists()):
        raise InputError(f"{name}: there is no file or folder {str(value)!r}.")
    for default in (values[name] for values in defaults.values() if name in values):
        if not _is_like(value, default):
            raise InputError(
                f"The parameter {name!r} takes a value like {default!r}, not {value!r}."
            )
    if name == "seed" and not (type(value) is int and value >= 0):
        raise InputError(f"The seed is a whole number from 0, not {value!r}.")
    if name == "workers" and not (type(value) is int and value != 0):
        raise InputError(f"workers is a number of processes, or -1 for all cores, not {value!r}.")


def _is_like(value: Any, default: Any) -> bool:
    """A first check only: a setting may be a number or its bounds."""
    numeric = {int, float, list}
    return (
        default is None or type(value) is type(default) or {type(value), type(default)} <= numeric
    )
