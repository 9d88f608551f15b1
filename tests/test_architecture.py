"""The layout that docs/architecture.md describes."""

import ast
from pathlib import Path

import pytest

import funclearn
from funclearn.resources import NOTEBOOKS, ROOT

LIBRARY = Path(funclearn.__file__).parent
FILES = sorted(LIBRARY.rglob("*.py"))
METHODS = {"bayes", "learners", "search", "estimates", "confidence"}
MAY_IMPORT = {
    **{method: set() for method in METHODS},
    "_fast": set(),
    "learners": {"_fast"},
    "comparison": {"_fast", "learners"},
    "search": {"_fast", "learners", "comparison"},
    "estimates": {"_fast", "learners", "comparison"},
    "files": set(),
    "study": {*METHODS, "files"},
    "datasets": {*METHODS, "files", "study"},
    "tasks": {"files", "study", "datasets"},
    "claims": {*METHODS, "files", "study", "datasets"},
    "planning": {*METHODS, "comparison", "study"},
    "report": {*METHODS, "files", "study", "datasets", "tasks", "claims", "planning"},
    "runner": {"files", "study", "tasks"},  # to check the input, and for what the site offers
    "cli": {"runner", "files", "study", "datasets", "tasks"},
}
DRAWING = {"matplotlib", "seaborn", "arviz_plots", "IPython", "ipywidgets"}


def part(file):
    return file.relative_to(LIBRARY).parts[0].removesuffix(".py")


def imports(file):
    """Every dotted name that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"a relative import in {file.name}"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_package_has_its_place():
    assert {init.parent.name for init in LIBRARY.glob("*/__init__.py")} <= MAY_IMPORT.keys()


def test_imports_point_one_way():
    wrong = [
        (str(file.relative_to(LIBRARY)), ".".join(name))
        for file in FILES
        for name in imports(file)
        if name[0] == "funclearn"
        and name[1:]
        and name[1] in {*MAY_IMPORT, *funclearn.__all__}
        and name[1] not in {part(file), *MAY_IMPORT.get(part(file), ())}
    ]
    assert not wrong


@pytest.mark.parametrize("method", sorted(METHODS))
def test_a_method_draws_nothing_and_knows_no_files(method):
    names = [name for file in FILES if part(file) == method for name in imports(file)]
    assert not {name[0] for name in names} & {*DRAWING, "pathlib", "shutil"}
    assert ["funclearn", "resources"] not in [name[:2] for name in names]


def test_every_notebook_is_compared_with_its_committed_outputs():
    for notebook in NOTEBOOKS.glob("*.ipynb"):
        tests = ROOT / "tests" / "notebooks" / f"test_{notebook.stem}.py"
        assert "run.check_committed_outputs()" in tests.read_text(encoding="utf-8")
