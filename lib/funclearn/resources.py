"""Where the notebooks, published numbers, manual and task pages are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout, at its top level.
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

NOTEBOOKS = ROOT / "notebooks"
PUBLISHED = ROOT / "data" / "published"
DOCS = ROOT / "docs"
EXPERIMENT = ROOT / "experiment"
