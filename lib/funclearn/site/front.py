"""The site's front page: what the papers claim, what this run found, and whose data it is."""

from pathlib import Path
from typing import Any

import pandas as pd

from funclearn.report import literal
from funclearn.resources import DOCS, NOTEBOOKS

PAPERS = {
    "Jones et al.": (
        "**Jones, Schulz, Meder and Ruggeri** claim that people learn a function better from "
        "examples that they choose, and that they choose like a Gaussian process that seeks both "
        "high and uncertain outcomes."
    ),
    "Doozandeh": (
        "**Doozandeh (2016)** claims that confidence in a relation follows from how easy its curve "
        "is, how well it fits and how many points there are."
    ),
}
# As each verdict ends the phrase "Of its printed results, 3 ...".
VERDICTS = {
    "reproduced": "reproduced",
    "reconstructed": "reconstructed with inferred details",
    "consistent": "consistent with its other numbers",
    "differs": "different",
    "open question": "open to question",
    "needs data": "uncheckable without its data",
}
FIRST = "10_claims"

PAGE = """\
# How do people learn functions?

{papers}

**Whose data is this?** {data} The confidence model runs on Doozandeh's real stimuli and mean human
predictions. Two pages test the models on other researchers' real
[searchers](notebooks/07_real_searchers.ipynb) and [curves](notebooks/08_real_curves.ipynb).
{problems}
[Check every claim](notebooks/10_claims.ipynb) · [Start with the task](notebooks/01_data.ipynb) ·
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
    verdicts = pd.read_csv(claims) if claims.exists() else None
    notebooks = sorted(
        (path.stem for path in NOTEBOOKS.glob("*.ipynb")), key=lambda n: (n != FIRST, n)
    )
    manual = dict.fromkeys([*MANUAL, *sorted(path.stem for path in DOCS.glob("*.md"))])
    return PAGE.format(
        papers="\n\n".join(f"{claim}{_found(paper, verdicts)}" for paper, claim in PAPERS.items()),
        data=_whose_data(record),
        problems=_problems(record),
        notebooks="\n".join(f"notebooks/{name}" for name in notebooks),
        manual="\n".join(f"docs/{name}" for name in manual),
    )


def _found(paper: str, claims: pd.DataFrame | None) -> str:
    if claims is None:
        return ""
    counts = claims.loc[claims["paper"] == paper, "verdict"].value_counts()
    parts = [f"**{counts[name]}** {words}" for name, words in VERDICTS.items() if name in counts]
    return f"\n\n> Of {counts.sum()} printed results, we found {', '.join(parts)}."


def _whose_data(record: dict[str, Any]) -> str:
    if record["simulated"]:
        return (
            "We could not find Jones et al.'s raw data, so their analyses run on **simulated "
            "people**. That shows that the methods work, and neither confirms nor refutes the "
            "paper."
        )
    return f"Jones et al.'s analyses run on your study, {literal(record['parameters']['data'])}."


def _problems(record: dict[str, Any]) -> str:
    statuses = [n["status"] for about in record["notebooks"].values() for n in about["notices"]]
    counts = [f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses]
    if not counts:
        return ""
    return f"\n**Analyses without a result:** {' and '.join(counts)}. Their pages say why.\n"
