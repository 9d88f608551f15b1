"""The site's front page: what the papers claim, what this run found, and whose data it is."""

import re
from collections.abc import Iterator
from pathlib import Path

from nbformat import NotebookNode

from funclearn.resources import DOCS
from funclearn.runner.articles import as_text, shown_notebook
from funclearn.runner.output import Record
from funclearn.runner.sources import SUMMARY, bundled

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

{also_found}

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
# The manual's other pages stand between these, in alphabetical order.
FIRST_PAGES = [
    *("running", "studies", "analyses", "experiments"),
    *("regression", "after-a-fit", "regression-methods", "bridge-sampling"),
    *("search-models", "your-own-search-models", "search-checks"),
    *("confidence-model", "wu2020", "open-data"),
]
LAST_PAGES = ["numerical-traps", "performance", "architecture"]


def page_names(record: Record) -> list[str]:
    return sorted({*bundled(), *record["notebooks"]}, key=lambda name: (name != SUMMARY, name))


def front_page(results: Path, record: Record) -> str:
    names = page_names(record)
    pages = sorted(path.stem for path in DOCS.glob("*.md"))
    manual = [*FIRST_PAGES, *(p for p in pages if p not in FIRST_PAGES + LAST_PAGES), *LAST_PAGES]
    summary, *others = ("\n".join(f"- {x}" for x in _found(results, n, record)) for n in names)
    saved = (results / "tables" / "claims.csv").exists()
    return PAGE.format(
        found=summary,
        also_found="\n".join(["## More findings\n", *filter(None, others)]) * any(others),
        as_csv=' (<a href="claims.csv">CSV</a>)' if saved else "",
        data=_whose_data(record),
        problems=_problems(record) + _copies(record),
        notebooks="\n".join(f"{_label(name)} <notebooks/{name}>" for name in names),
        manual="\n".join(f"docs/{name}" for name in manual if name in pages) + "\napi",
    )


def _found(results: Path, name: str, record: Record) -> Iterator[str]:
    """A notebook's lines: the summary's as they are, and the others' after a link."""
    notebook, rerun = shown_notebook(results, name)
    if notebook is None:
        return
    findings, copy = _findings(notebook), record["notebooks"].get(name, {}).get("copy")
    if not findings and not copy and name in bundled() and _findings(bundled()[name].read()):
        findings = ["no result; the page says why."]
    elif name == SUMMARY and not copy:
        yield from findings
        return
    if findings:
        remark = " (edited copy)" if copy else "" if rerun else " (not rerun)"
        title = as_text(re.sub(r"^\d+ ", "", _label(name)))
        yield f"**[{title}](notebooks/{name}.ipynb)**{remark}: {' '.join(findings)}"


def _findings(notebook: NotebookNode) -> list[str]:
    """What `Page.finding` marked, each on one line and with links that work from the front."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    marked = [o.data["text/markdown"] for o in outputs if o.get("metadata", {}).get("finding")]
    local_link = r"\]\((?=[\w./-]+\.(?:md|ipynb))"
    return [re.sub(local_link, "](notebooks/", " ".join(text.split())) for text in marked]


def _label(notebook: str) -> str:
    """`04_search_models` is "04 Search models", because the pages cite each other by number."""
    return re.sub(r"[^\W\d]", lambda letter: letter[0].upper(), notebook.replace("_", " "), count=1)


def _whose_data(record: Record) -> str:
    if record["simulated"]:
        return "Jones et al.'s analyses run on **simulated people**, only to show that they work."
    return f"Jones et al.'s analyses run on your study, {as_text(record['parameters']['data'])}."


def _problems(record: Record) -> str:
    statuses = [n["status"] for about in record["notebooks"].values() for n in about["notices"]]
    counts = [f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses]
    if not counts:
        return ""
    return f"\n**Analyses without a result:** {' and '.join(counts)}. Their pages say why.\n"


def _copies(record: Record) -> str:
    copies = [name for name, about in record["notebooks"].items() if about.get("copy")]
    links = ", ".join(f"[{as_text(_label(name))}](notebooks/{name}.ipynb)" for name in copies)
    return f"\n**Edited copies**, which may use other data or methods: {links}.\n" if copies else ""
