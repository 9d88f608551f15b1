"""Where things are: the bundled notebooks and numbers, the user's files, and the caches."""

import atexit
import gc
import os
import shutil
import sys
from pathlib import Path
from tempfile import mkdtemp

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout, at its top level.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

NOTEBOOKS = ROOT / "notebooks"
PUBLISHED = ROOT / "data" / "published"
DOCS = ROOT / "docs"
EXPERIMENT = ROOT / "experiment"


def user_path(path: str | Path) -> Path:
    """A path as a user typed it. Python, make and quotation marks all leave `~` unexpanded."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name like ~draft)


def use_writable_caches() -> None:
    """Point the libraries at FUNCLEARN_CACHE, or at a temporary folder if need be."""
    if "FUNCLEARN_CACHE" not in os.environ:
        if os.access(user_path("~"), os.W_OK):
            return
        os.environ["FUNCLEARN_CACHE"] = folder = mkdtemp(prefix="funclearn-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    folder = str(user_path(os.environ["FUNCLEARN_CACHE"]).resolve())
    os.environ["FUNCLEARN_CACHE"] = folder
    for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "IPYTHONDIR", "XDG_CACHE_HOME"):
        os.environ.setdefault(name, f"{folder}/{name.lower()}")
    if "compiledir" not in (flags := os.environ.get("PYTENSOR_FLAGS", "")):
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir='{folder}/pytensor',{flags}"


def tune_own_process() -> None:
    """Save seconds in each process that a run starts. A user's own Python is left as it is."""
    gc.set_threshold(50_000)  # importing and compiling make many objects, and little garbage
    atexit.register(gc.freeze)  # Python would take the libraries apart, object by object
    # jsonschema would build this grammar as it loads, to check a format that no notebook has.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
