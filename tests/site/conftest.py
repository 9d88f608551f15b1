"""One site for all of these tests, built from the committed notebooks."""

import os
import shutil

import pytest
from filelock import FileLock
from nbformat import v4

from funclearn.notices import PUBLIC, TUNED
from funclearn.resources import NOTEBOOKS
from funclearn.runner import plan
from funclearn.runner.site import build_site

TABLES = {
    "10_claims": ["claims"],
    "playground": ["playground_agent", "playground_confidence", "playground_prior"],
}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    results = shared / "résultats"
    with FileLock(shared / "site.lock"):
        if not results.exists():
            build(results)
    return results / "site"


def build(results):
    shutil.copytree(NOTEBOOKS, results / "notebooks")
    (results / "tables").mkdir()
    cells = [
        v4.new_code_cell("import a\nfrom b import (\n    c,\n)\n\nfit = c(a)"),
        v4.new_markdown_cell("```diff\n- old = 1\n+ new = 2\n```"),
    ]
    notebook = v4.new_notebook(cells=cells, metadata=plan.bundled()["01_data"].read().metadata)
    (results / "notebooks" / "my-copy.ipynb").write_text(v4.writes(notebook))
    ran = {p.stem: {"notices": [], "copy": None, "files": []} for p in results.glob("notebooks/*")}
    ran["my-copy"]["copy"] = {"file": "my <b>copy*.ipynb"}
    public = [name for name, source in plan.bundled().items() if source.needs_open_data]
    for name in public:  # as in a run without that data
        (results / "notebooks" / f"{name}.ipynb").write_text(v4.writes(v4.new_notebook()))
        ran[name]["notices"] = [{"status": "skipped", "what": PUBLIC, "reason": "It is absent."}]
    for name, tables in TABLES.items():
        ran[name]["files"] = [f"tables/{table}.csv" for table in tables]
        for file in ran[name]["files"]:
            (results / file).write_text("heading\n")
    record = {"simulated": True, "stamp": TUNED, "per_person": True, "notebooks": ran}
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FUNCLEARN_REPOSITORY", raising=False)
        build_site(results, record)
