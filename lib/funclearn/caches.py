"""Somewhere to cache when the home folder is read-only, as on many clusters."""

import atexit
import os
import shutil
from tempfile import mkdtemp

from funclearn.resources import user_path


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
