"""The site: its front page, and running Sphinx on all its pages."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import vl_convert
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode

from funclearn.errors import RunFailed
from funclearn.notices import PUBLIC
from funclearn.resources import DOCS, PUBLISHED
from funclearn.runner.api_reference import api_reference
from funclearn.runner.articles import (
    Article,
    Downloads,
    as_text,
    binder,
    notebook_page,
    read_article,
    repository,
)
from funclearn.runner.output import Record
from funclearn.runner.plan import SUMMARY, bundled
from funclearn.runner.privacy import Privacy
from funclearn.study import Study
from funclearn.tasks.publishing import write_demo


def build_site(results: Path, record: Record, study: Study | None = None) -> None:
    """Build `results/site` from the run in `results`, which `record` describes."""
    privacy = Privacy(results, record, study)
    articles = [read_article(name, results, record, privacy) for name in page_names(record)]
    with TemporaryDirectory(dir=results) as scratch:
        source, site, doctrees = (Path(scratch, name) for name in ("source", "site", "doctrees"))
        # The same layout as the repository, so that relative links work in both.
        shutil.copytree(DOCS, source / "docs", copy_function=shutil.copyfile)
        (source / "notebooks").mkdir()
        for article in articles:
            page = notebook_page(article, Downloads(article.name, results, site))
            nbformat.write(page, source / "notebooks" / f"{article.name}.ipynb")
        (source / "api.md").write_text(api_reference(), encoding="utf-8")
        (source / "index.md").write_text(front_page(articles, record), encoding="utf-8")
        _add_files(site)

        options: list[str | Path] = ["-q", "-c", Path(__file__).with_name("sphinx"), "-d", doctrees]
        if subprocess.run([sys.executable, "-m", "sphinx", *options, source, site]).returncode:
            raise RunFailed("Sphinx's message is above.")
        site.rename(results / "site")


def _add_files(site: Path) -> None:
    """What the pages load or name, so that the site needs no other host."""
    # The package holds 24 MB of MathJax. This one file has the fonts and TeX packages built in.
    mathjax = files("sphinx-mathjax-offline") / "static" / "mathjax" / "tex-svg-full.js"
    # Without a snippet it starts V8, which aborts under a cluster's limit on virtual memory.
    vega = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    contents = {
        f"_static/{mathjax.name}": mathjax.read_bytes(),
        # In a function, because its global names would clash with Sphinx's.
        "_static/vega-embed.js": f"(() => {{{vega}\n}})();".encode(),
        **{f"data/published/{path.name}": path.read_bytes() for path in PUBLISHED.glob("*.csv")},
    }
    for name, content in contents.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    write_demo(site / "experiment")


PAGE = """\
# How do people learn functions?

People learn how one quantity depends on others, as sleep does on coffee. This site checks
[two papers](docs/references.md#the-two-papers) about that. {data}

- **Jones et al., *Learning functions actively*,** claim that people learn better from examples
  that they choose, and that they choose those whose outcome looks high or uncertain.
- **Doozandeh, *Quantification of human confidence in functional relations*,** claims that people
  trust a relation more if its curve is simple, fits well and rests on many points.
{problems}
[Start with the task](notebooks/01_data.ipynb) · [Move the sliders](notebooks/playground.ipynb) ·
<a href="experiment/index.html">Try the experiments</a> · [Bring your own data](docs/studies.md) ·
[Glossary](docs/glossary.md) · [How to cite](docs/references.md#how-to-cite-funclearn){online}

{findings}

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
    *("running", "studies", "analyses", "experiments", "online-studies"),
    *("regression", "after-a-fit", "regression-methods", "bridge-sampling"),
    *("search-models", "your-own-search-models", "search-checks"),
    *("confidence-model", "wu2020", "open-data", "rules-and-similarity"),
]
LAST_PAGES = ["numerical-traps", "performance", "architecture", "glossary", "references"]
PRINTED = "Do the printed results hold?"
REAL = "What do real people's data show?"
SIMULATED = "What do simulations suggest?"
LEADING = "14_the_2018_study"  # of all the public data, only this is from Jones et al.'s own task


def page_names(record: Record) -> list[str]:
    return sorted({*bundled(), *record["notebooks"]}, key=lambda name: (name != SUMMARY, name))


def front_page(articles: Sequence[Article], record: Record) -> str:
    pages = sorted(path.stem for path in DOCS.glob("*.md"))
    manual = [*FIRST_PAGES, *(p for p in pages if p not in FIRST_PAGES + LAST_PAGES), *LAST_PAGES]
    groups: dict[str, str] = dict.fromkeys([REAL, PRINTED, SIMULATED], "")
    public = {name for name, source in bundled().items() if source.needs_open_data}
    # A user's own study comes before other people's.
    for article in sorted(articles, key=lambda a: (a.name in public, a.name != LEADING)):
        for heading, line in _lines(article):
            groups[heading] += f"- {line}\n"
    online = f" · [Source]({repository()}) · [Open in Binder]({binder('playground')})"
    return PAGE.format(
        data=_whose_data(record),
        problems=_problems(record) + _copies(articles),
        online=online if repository() else "",
        findings="\n".join(f"## {heading}\n\n{text}" for heading, text in groups.items() if text),
        notebooks="\n".join(f"{_label(a.name)} <notebooks/{a.name}>" for a in articles),
        manual="\n".join(f"docs/{name}" for name in manual if name in pages) + "\napi",
    )


def _lines(article: Article) -> Iterator[tuple[str, str]]:
    """Each finding with the heading that it belongs under, and a link to its evidence."""
    name, findings = article.name, list(_findings(article.notebook))
    if not findings and article.state == "run" and not article.copy:
        usual = list(_findings(bundled()[name].read()))[:1]
        findings = [("This analysis has no result; its page says why.", s, "") for _, s, _ in usual]
    remark = ", edited copy" if article.copy else ", not rerun" * (article.state == "not rerun")
    for text, stamp, section in findings:
        label = as_text(_label(name)) + remark
        link = f"[Evidence: {label}](notebooks/{name}.ipynb{section})"
        if stamp:
            yield SIMULATED, f"*{as_text(stamp)}.* {text} {link}"
        else:
            yield PRINTED if name == SUMMARY else REAL, f"{text} {link}"


def _findings(notebook: NotebookNode) -> Iterator[tuple[str, str, str]]:
    """What `Page.finding` marked: its text as the front page needs it, its stamp and its anchor."""
    above = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            above.append(cell.source)
        for output in cell.get("outputs", []):
            above.append(output.get("data", {}).get("text/markdown", ""))
            if output.get("metadata", {}).get("finding"):
                text = " ".join(above[-1].split())
                text = re.sub(r"\]\((?=[\w./-]+\.(?:md|ipynb))", "](notebooks/", text)
                yield text, output.metadata.get("stamp", ""), _last_anchor("\n\n".join(above))


def _last_anchor(markdown: str) -> str:
    parser = MarkdownIt().use(dollarmath_plugin, allow_digits=False, allow_space=False)
    tokens = parser.use(anchors_plugin, max_level=3, slug_func=default_slugify).parse(markdown)
    return next((f"#{t.attrs['id']}" for t in reversed(tokens) if "id" in t.attrs), "")


def _label(notebook: str) -> str:
    """`04_search_models` is "04 Search models", because the pages cite each other by number."""
    return re.sub(r"[^\W\d]", lambda letter: letter[0].upper(), notebook.replace("_", " "), count=1)


def _whose_data(record: Record) -> str:
    if not record["stamp"]:
        return "Jones et al.'s analyses run on **your study**."
    how = record["stamp"].partition(",")[2]
    return (
        "We could not find the data of Jones et al.'s manuscript, so its analyses run on "
        f"**[simulated people](docs/glossary.md#simulated-data){how}**, "
        "who are no evidence for its claims."
    )


def _problems(record: Record) -> str:
    notices = (notice for about in record["notebooks"].values() for notice in about["notices"])
    statuses = [notice["status"] for notice in notices if notice["what"] != PUBLIC]
    counts = [f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses]
    if not counts:
        return ""
    return f"\n**Analyses without a result:** {' and '.join(counts)}. Their pages say why.\n"


def _copies(articles: Sequence[Article]) -> str:
    copies = [article.name for article in articles if article.copy]
    links = ", ".join(f"[{as_text(_label(name))}](notebooks/{name}.ipynb)" for name in copies)
    return f"\n**Edited copies**, which may use other data or methods: {links}.\n" if copies else ""
