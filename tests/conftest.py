import os
import shutil
import sysconfig
from pathlib import Path

import pytest
from hypothesis import settings

from funclearn.resources import ROOT, tune_own_process

tune_own_process()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Kernels and subprocesses inherit these: no widgets, no progress bars, no thread pools.
os.environ |= {"FUNCLEARN_BATCH": "1", "TQDM_DISABLE": "1", "OPENBLAS_NUM_THREADS": "1"}
if os.environ.get("OPEN_DATA"):
    os.environ["OPEN_DATA"] = str(Path(os.environ["OPEN_DATA"]).expanduser().resolve())

IMPLIED = {"browser": "browser", "run_notebook": "lengthy", "cluster": "lengthy"}  # by a fixture
NO_OPEN_DATA = "needs the public data: `make open-data`, or set OPEN_DATA to a copy"


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture, marker in IMPLIED.items():
            if fixture in getattr(item, "fixturenames", ()):
                item.add_marker(marker)


def has_open_data():
    """Whether OPEN_DATA holds every data set. A copy from an earlier download does not."""
    from funclearn.datasets.open_data import SOURCES  # NumPy must load after the settings above

    folder = os.environ.get("OPEN_DATA")
    return folder and all(Path(folder, source.folder).is_dir() for source in SOURCES)


@pytest.fixture(scope="session")
def open_data():
    if not has_open_data():
        pytest.skip(NO_OPEN_DATA)
    return Path(os.environ["OPEN_DATA"])


@pytest.fixture(scope="session")
def write_study():
    def write_study(folder, participants, edit=lambda tables: None):
        """Write a simulated study without its label, to stand in for a user's."""
        import funclearn as fl

        study = fl.simulate_study(seed=2, participants=participants)
        names = "participants", "learning", "estimates", "pairs"
        edit(tables := {name: getattr(study, name) for name in names})
        folder.mkdir()
        for name, table in tables.items():
            listed = table["participant"].isin(tables["participants"]["participant"])
            table[listed].to_csv(folder / f"{name}.csv", index=False, sep=";", decimal=",")
        return folder

    return write_study


@pytest.fixture(scope="session")
def share_compiled_code():
    def share_compiled_code(venv):
        """Give a new environment what Python and numba compiled here, if it still fits."""
        (packages,) = venv.glob("lib/*/site-packages")
        half_written = shutil.ignore_patterns("*.pyc.*", "*.tmp*", "*.lock")
        for here in (ROOT / "lib", Path(sysconfig.get_path("purelib"))):
            for cache in here.rglob("__pycache__"):
                if (there := packages / cache.relative_to(here)).parent.is_dir():
                    shutil.copytree(cache, there, ignore=half_written, dirs_exist_ok=True)

    return share_compiled_code


# Per module, because Playwright's event loop would get in the way of later notebook runs.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    # The first has no windows to draw, and so takes a third of the time.
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    found = filter(None, map(shutil.which, names))
    if not (path := next(found, None)):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()
