"""Compiling with numba, behind a cache that cannot go stale."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


class _FolderCache(FunctionCache):
    """numba watches only a function's own file, and so misses an edit to one that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = [__file__, *sorted(Path(inspect.getfile(function)).parent.glob("[!.]*.py"))]
        self._sources = hashlib.sha256(b"".join(Path(s).read_bytes() for s in sources)).digest()

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(sig, codegen), self._sources


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `njit(cache=True, **options)`, but an edit anywhere in the folder compiles afresh."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(**options)(function)
        # numba raises this if it can write nowhere. Each process then compiles for itself.
        with suppress(RuntimeError):
            dispatcher._cache = _FolderCache(function)
        return dispatcher

    return decorate
