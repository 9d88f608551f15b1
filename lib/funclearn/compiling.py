"""Compiling with numba, behind a cache that cannot go stale and is filled only once."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock

__all__ = ["jit"]

IMPORT = re.compile(r"^ *(?:from \S+ )?import (?:\([^)]*\)|.*)", re.MULTILINE)


def _with_imports(file: Path) -> list[Path]:
    """A file, and those of its folder that it imports, directly or through each other."""
    files = [file]
    for found in files:
        names = re.findall(r"\w+", " ".join(IMPORT.findall(found.read_text(encoding="utf-8"))))
        siblings = dict.fromkeys(file.with_name(f"{name}.py") for name in names)
        files += [path for path in siblings if path.is_file() and path not in files]
    return files


class _ImportsCache(FunctionCache):
    """numba watches only a function's own file, and so misses an edit to one that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = [Path(__file__), *_with_imports(Path(inspect.getfile(function)))]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
        # An index of its own, because an older one may name classes that no longer exist.
        name = f"{self._impl.filename_base}-{digest[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, source_stamp=digest)
        self._lock_file = Path(self.cache_path, f"{name}.lock")

    def in_turn(self, compile: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """A process that needs what another is compiling waits for it, and loads the result."""

        def locked(signature: Any) -> Any:
            # numba's lock comes first, as it does when one compiled function calls another.
            with global_compiler_lock, FileLock(self._lock_file):
                return compile(signature)

        return locked


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `njit(cache=True)`, but an edit to an imported file of the same folder also counts.

    Parameters
    ----------
    **options
        Passed on to `numba.njit`.

    Returns
    -------
    callable
        A decorator.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(**options)(function)
        # numba raises this if it can write nowhere. Each process then compiles for itself.
        with suppress(RuntimeError):
            dispatcher._cache = _ImportsCache(function)
            dispatcher.compile = dispatcher._cache.in_turn(dispatcher.compile)
        return dispatcher

    return decorate
