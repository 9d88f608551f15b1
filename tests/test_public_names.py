"""The public surface: what notebooks may import, and what its help must say."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import funclearn
from funclearn.runner.plan import bundled

LIBRARY = Path(funclearn.__file__).parent
MODULES = sorted(
    ".".join(file.relative_to(LIBRARY.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in LIBRARY.rglob("*.py")
    if "\n__all__ =" in file.read_text(encoding="utf-8")
)
PUBLIC = [name for name in MODULES if "._" not in name]


def is_public(module, name):
    return f"{module}.{name}" in PUBLIC or (
        module in PUBLIC and name in import_module(module).__all__
    )


@pytest.mark.parametrize("name", bundled())
def test_a_notebook_uses_only_public_names(name):
    cells = [cell.source for cell in bundled()[name].read().cells if cell.cell_type == "code"]
    nodes = list(ast.walk(ast.parse("\n".join(cells))))
    imported = [
        (node.module, alias)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("funclearn")
        for alias in node.names
    ]
    modules = {"fl": "funclearn"} | {a.asname or a.name: f"{m}.{a.name}" for m, a in imported}
    used = [(module, alias.name) for module, alias in imported] + [
        (modules[node.value.id], node.attr)
        for node in nodes
        if isinstance(node, ast.Attribute) and modules.get(getattr(node.value, "id", "")) in PUBLIC
    ]
    assert used and [pair for pair in used if not is_public(*pair)] == []


@pytest.mark.parametrize("module", PUBLIC)
def test_a_public_function_documents_its_parameters_and_its_result(module):
    module, missing = import_module(module), []
    for name in module.__all__:
        if inspect.isfunction(function := getattr(module, name, None)):
            text, signature = inspect.getdoc(function) or "", inspect.signature(function)
            listed = re.findall(
                r"\w+", " ".join(re.findall(r"^\*+\w+|^[\w*, ]+(?= : )", text, re.M))
            )
            missing += [(name, each) for each in signature.parameters if each not in listed]
            if signature.return_annotation not in (None, "None"):
                missing += [(name, "its result")] * (
                    not re.search("^(Returns|Yields)$", text, re.M)
                )
    assert missing == []
