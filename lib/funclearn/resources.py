"""Where the notebooks, published numbers, manual and task pages are, and the user's files."""

import os
from pathlib import Path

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
