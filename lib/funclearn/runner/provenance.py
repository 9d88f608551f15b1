"""What a run's results depend on: inputs, parameters and software."""

import hashlib
import platform
import re
from importlib.metadata import requires, version
from pathlib import Path

import funclearn
from funclearn.runner.execute import shown
from funclearn.runner.output import Record, files_under, sha256
from funclearn.runner.plan import Plan
from funclearn.study.reading import find_tables

# These change how long a run takes, and nothing in its results.
SPEED_ONLY = ("workers", "scheduler")


def provenance(plan: Plan) -> Record:
    parameters = {k: v for k, v in shown(plan.given).items() if k not in SPEED_ONLY}
    return {
        "seed": plan.given.get("seed", 1),
        "parameters": parameters,
        "inputs": {name: _hashes(name, path) for name, path in plan.paths.items()},
        "versions": _versions(),
    }


def _hashes(parameter: str, path: Path) -> dict[str, str]:
    if parameter == "data":
        return {file.name: sha256(file) for file, _ in find_tables(path).values()}
    if path.is_dir():
        return {name: sha256(path / name) for name in sorted(files_under(path))}
    return {path.name: sha256(path)}


def _versions() -> dict[str, str]:
    needs = [need for need in requires("funclearn") or [] if "extra ==" not in need]
    packages = ["funclearn", *(re.split(r"[^\w.-]", need)[0] for need in needs)]
    sources = sorted(Path(funclearn.__file__).parent.rglob("*.py"))
    library = hashlib.sha256("".join(map(sha256, sources)).encode()).hexdigest()
    return {"python": platform.python_version(), "library_sha256": library} | {
        name: version(name) for name in packages
    }
