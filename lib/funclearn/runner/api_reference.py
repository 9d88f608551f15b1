"""The site's API reference, read from the library's source so that nothing is imported."""

import ast
import re
from collections.abc import Iterator
from copy import copy
from itertools import chain
from pathlib import Path

import funclearn

LIBRARY = Path(funclearn.__file__).parent
PACKAGES = ["bayes", "search", "confidence", "study", "planning", "tasks", "files", "report"]
INTRODUCTION = """\
# API reference

This page lists the library's public functions and classes, with their docstrings. A name that
starts with `fl.` is there after `import funclearn as fl`. Import the others from their package.
"""


def api_reference() -> str:
    sections = [INTRODUCTION]
    for module in [*(f"funclearn.{name}" for name in PACKAGES), "funclearn.errors"]:
        tree = ast.parse(_source(module))
        sections += [f"## {module}", ast.get_docstring(tree) or ""]
        for name in _public_names(tree):
            if entry := _entry(module, name):
                prefix = "fl." if name in funclearn.__all__ else ""
                sections += [f"### `{prefix}{name}`", *entry]
    return "\n\n".join(sections) + "\n"


def _source(module: str) -> str:
    path = LIBRARY.parent.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_text(encoding="utf-8")


def _public_names(tree: ast.Module) -> list[str]:
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return [node.name for node in tree.body if isinstance(node, ast.ClassDef)]


def _entry(module: str, name: str) -> list[str]:
    """Follow a name through the imports, and describe its definition. A constant has none."""
    source = _source(module)
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return list(_describe(node, source.splitlines()))
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return _entry(str(node.module), name) if "funclearn" in str(node.module) else []
    return []


def _describe(
    node: ast.FunctionDef | ast.ClassDef, lines: list[str], of: str = ""
) -> Iterator[str]:
    """The signature, with a class's fields as written, then the docstring, then the methods."""
    members = node.body if isinstance(node, ast.ClassDef) else []
    fields = [lines[m.lineno - 1 : m.end_lineno] for m in members if isinstance(m, ast.AnnAssign)]
    outline = copy(node)
    outline.name, outline.body = of + node.name, []
    outline.decorator_list = [d for d in node.decorator_list if "property" in ast.unparse(d)]
    yield "\n".join(["```python", ast.unparse(outline), *chain(*fields), "```"])
    yield ast.get_docstring(node) or ""
    for member in members:
        if isinstance(member, ast.FunctionDef) and not re.match("_(?!_init__)", member.name):
            yield from _describe(member, lines, f"{node.name}.")
