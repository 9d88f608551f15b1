"""A reproducible companion to two papers on how people learn functions."""

from importlib import import_module
from typing import Any

from funclearn.resources import use_writable_caches

use_writable_caches()

# Names load on first use, so that `import funclearn` does not wait for PyMC or numba.
_HOMES = {
    "Evidence": "bayes",
    "Prior": "bayes",
    "bridge_sample": "bayes",
    "compare": "bayes",
    "jzs_log_bf": "bayes",
    "regress": "bayes",
    "judge_relation": "confidence",
    "compare_estimate_models": "estimates",
    "compare_search_models": "search",
    "Study": "study",
    "load_study": "study",
    "read_study": "study",
    "simulate_study": "study",
    "require_convergence": "convergence",
    "sweep": "parallel",
    "InputError": "errors",
    "NotConverged": "errors",
    "Unsupported": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'funclearn' has no attribute {name!r}")
    return getattr(import_module(f"funclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
