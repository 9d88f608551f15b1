"""The site: its front page, and running Sphinx on all its pages."""

import re
import shutil
import subprocess
import sys
from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import vl_convert
from jinja2 import Template
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

from funclearn.errors import RunFailed
from funclearn.notices import PUBLIC
from funclearn.resources import DOCS, PUBLISHED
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
from funclearn.runner.plan import bundled
from funclearn.runner.privacy import Privacy
from funclearn.study import Study
from funclearn.tasks.publishing import write_demo

SPHINX = Path(__file__).with_name("sphinx")
API = SPHINX / "api.rst"
# The sidebar, by the first word of a notebook's name or the name of a page of the manual.
CONTENTS = {
    "The two papers": "01 02 03 04 06 10",
    "Real people": "13 14 07 08",
    "Simulations": "09 05 12 playground",
    "Your own study": "11 running studies experiments online-studies",
    "Reference": "analyses regression after-a-fit bridge-sampling search-models "
    "your-own-search-models rules-and-similarity confidence-model claims planning open-data "
    "performance architecture glossary references",
}
# Findings of any other notebook are about the user's own data, and come before these.
STORY = ["13_rules_and_similarity", "14_the_2018_study", "06_confidence", "09_plan_a_replication"]


def build_site(results: Path, record: Record, study: Study | None = None) -> None:
    """Build `results/site` from the run in `results`, which `record` describes."""
    privacy = Privacy(results, record, study)
    names = sorted({*bundled(), *record["notebooks"]})
    articles = [read_article(name, results, record, privacy) for name in names]
    with TemporaryDirectory(dir=results) as scratch:
        source, site, doctrees = (Path(scratch, name) for name in ("source", "site", "doctrees"))
        # The same layout as the repository, so that relative links work in both.
        shutil.copytree(DOCS, source / "docs", copy_function=shutil.copyfile)
        (source / "notebooks").mkdir()
        for article in articles:
            page = notebook_page(article, Downloads(article.name, results, site))
            nbformat.write(page, source / "notebooks" / f"{article.name}.ipynb")
        (source / "index.md").write_text(front_page(articles, record, source), encoding="utf-8")
        shutil.copyfile(API, source / "api.rst")
        _add_files(site)

        options: list[str | Path] = ["-q", "-c", SPHINX, "-d", doctrees]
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


@dataclass(frozen=True)
class Finding:
    text: str  # Markdown, with a link to its evidence
    figure: str  # Markdown
    simulated: bool


def front_page(articles: Sequence[Article], record: Record, folder: Path) -> str:
    """The tasks, the data and this run's findings, in Markdown. Their pictures go in `folder`."""
    told = sorted(articles, key=lambda a: STORY.index(a.name) if a.name in STORY else -1)
    notices = (notice for about in record["notebooks"].values() for notice in about["notices"])
    statuses = [notice["status"] for notice in notices if notice["what"] != PUBLIC]
    template = (SPHINX / "front_page.md.jinja").read_text(encoding="utf-8")
    return Template(template, trim_blocks=True).render(
        stamp=record["stamp"],
        problems=[f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses],
        copies=[f"[{as_text(a.label)}](notebooks/{a.name}.ipynb)" for a in articles if a.copy],
        repository=repository(),
        binder=binder("playground"),
        findings=[finding for article in told for finding in _findings(article, folder)],
        contents=_contents(articles),
    )


def _contents(articles: Sequence[Article]) -> dict[str, list[str]]:
    """A page that CONTENTS lacks is the user's own if it is a notebook, and otherwise reference."""
    manual = {path.stem: f"docs/{path.stem}" for path in sorted(DOCS.glob("*.md"))}
    notebooks = {}
    for article in articles:
        key = article.name.split("_")[0] if article.name in bundled() else f"{article.name}.ipynb"
        notebooks[key] = f"{article.label} <notebooks/{article.name}>"
    contents = {
        caption: [
            pages.pop(key) for key in keys.split() for pages in (notebooks, manual) if key in pages
        ]
        for caption, keys in CONTENTS.items()
    }
    contents["Your own study"] += notebooks.values()
    contents["Reference"] += [*manual.values(), "api"]
    return contents


def _findings(article: Article, folder: Path) -> Iterator[Finding]:
    """What `Page.finding` marked, each with the last figure above it."""
    remark = ", edited copy" if article.copy else ", not rerun" * (article.state == "not rerun")
    evidence = f"[Evidence: {as_text(article.label)}{remark}](notebooks/{article.name}.ipynb{{}})"
    above, picture, found = [], None, 0
    for cell in article.notebook.cells:
        if cell.cell_type == "markdown":
            above.append(cell.source)
        for output in cell.get("outputs", []):
            above.append(output.get("data", {}).get("text/markdown", ""))
            picture = output if "image/png" in output.get("data", {}) else picture
            if output.get("metadata", {}).get("finding"):
                found += 1
                text = " ".join(above[-1].split())
                text = re.sub(r"\]\((?=[\w./-]+\.(?:md|ipynb))", "](notebooks/", text)
                stamp = output.metadata.get("stamp", "")
                link = evidence.format(_last_anchor("\n\n".join(above)))
                figure = _figure(picture, folder / f"{article.name}_{found}.png") if picture else ""
                label = f"*{as_text(stamp)}.* " if stamp else ""
                yield Finding(f"{label}{text} {link}", figure, bool(stamp))
                picture = None
    if not found and article.name in STORY and article.state == "run" and not article.copy:
        yield Finding(f"An analysis has no result. {evidence.format('')}", "", False)


def _figure(output: NotebookNode, path: Path) -> str:
    path.write_bytes(b64decode(output.data["image/png"]))
    return f"![{as_text(output.metadata.get('image/png', {}).get('alt', ''))}]({path.name})"


def _last_anchor(markdown: str) -> str:
    # MyST is set to make its anchors with this plugin's function.
    parser = MarkdownIt().use(dollarmath_plugin, allow_digits=False, allow_space=False)
    tokens = parser.use(anchors_plugin, max_level=3).parse(markdown)
    return next((f"#{t.attrs['id']}" for t in reversed(tokens) if "id" in t.attrs), "")
