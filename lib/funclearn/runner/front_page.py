"""The site's front page: what the papers claim, what this run found, and whose data it is."""

from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from funclearn.report import literal
from funclearn.report.claims_figures import headline
from funclearn.resources import DOCS, NOTEBOOKS

FIRST = "10_claims"
PUBLIC = {"07_real_searchers": "Real searchers", "08_real_curves": "Real curves"}

PAGE = """\
# How do people learn functions?

**Jones, Schulz, Meder and Ruggeri** claim that people learn a function better from examples that
they choose, and choose like a Gaussian process that seeks high and uncertain outcomes.
**Doozandeh** claims that confidence in a relation follows from its curve's ease, fit and number of
points.

{found}

**Whose data is this?** {data} The confidence model runs on Doozandeh's real stimuli and mean human
predictions. The real searchers and curves are other researchers' [public data](docs/open-data.md).
{problems}
[Check every claim](notebooks/10_claims.ipynb){as_csv} ·
[Start with the task](notebooks/01_data.ipynb) ·
<a href="experiment/index.html">Try the experiments</a> · [Bring your own data](docs/studies.md)

```{{toctree}}
:hidden:
:caption: Notebooks

{notebooks}
```

```{{toctree}}
:hidden:
:caption: Manual

{manual}
```
"""
MANUAL = [
    "running",
    "studies",
    "experiments",
    "open-data",
    "regression",
    "bridge-sampling",
    "search-models",
    "confidence-model",
    "claims",
    "planning",
    "numerical-traps",
    "performance",
]


def front_page(results: Path, record: dict[str, Any]) -> str:
    claims = results / "tables" / "claims.csv"
    found = headline(pd.read_csv(claims, dtype=str, na_filter=False)) if claims.exists() else ""
    findings = [*found.split("\n\n"), *(_public_finding(results, name) for name in PUBLIC)]
    notebooks = sorted(
        (path.stem for path in NOTEBOOKS.glob("*.ipynb")), key=lambda n: (n != FIRST, n)
    )
    manual = dict.fromkeys([*MANUAL, *sorted(path.stem for path in DOCS.glob("*.md"))])
    return PAGE.format(
        found="\n".join(f"- {finding}" for finding in findings if finding),
        as_csv=' (<a href="claims.csv">CSV</a>)' if found else "",
        data=_whose_data(record),
        problems=_problems(record),
        notebooks="\n".join(f"{_label(name)} <notebooks/{name}>" for name in notebooks),
        manual="\n".join(f"docs/{name}" for name in manual),
    )


def _public_finding(results: Path, name: str) -> str:
    """The headline that the notebook computed, in this run or else in its committed one."""
    executed = results / "notebooks" / f"{name}.ipynb"
    notebook = nbformat.read(executed if executed.exists() else NOTEBOOKS / executed.name, 4)
    shown = [out.get("metadata", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    headlines = (metadata["headline"] for metadata in shown if "headline" in metadata)
    finding = next(headlines, "no result; the page says why.")  # it ended early
    stale = "" if executed.exists() else " (not rerun)"
    return f"**[{PUBLIC[name]}](notebooks/{executed.name})**{stale}: {finding}"


def _label(notebook: str) -> str:
    """`04_search_models` is "04 Search models", because the pages cite each other by number."""
    number, _, name = notebook.partition("_")
    return f"{number} {name.replace('_', ' ').capitalize()}" if name else number.capitalize()


def _whose_data(record: dict[str, Any]) -> str:
    if record["simulated"]:
        return "Jones et al.'s analyses run on **simulated people**, only to show that they work."
    return f"Jones et al.'s analyses run on your study, {literal(record['parameters']['data'])}."


def _problems(record: dict[str, Any]) -> str:
    statuses = [n["status"] for about in record["notebooks"].values() for n in about["notices"]]
    counts = [f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses]
    if not counts:
        return ""
    return f"\n**Analyses without a result:** {' and '.join(counts)}. Their pages say why.\n"
