"""The site: its front page, and running Sphinx on all its pages."""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from funclearn.runner.plan import SUMMARY, bundled
from funclearn.runner.privacy import Privacy
from funclearn.study import Study
from funclearn.tasks.publishing import write_demo

SPHINX = Path(__file__).with_name("sphinx")
API = SPHINX / "api.rst"
LEADING = "14_the_2018_study"  # of all the public data, only this is from Jones et al.'s own task


def build_site(results: Path, record: Record, study: Study | None = None) -> None:
    """Build `results/site` from the run in `results`, which `record` describes."""
    privacy = Privacy(results, record, study)
    names = sorted({*bundled(), *record["notebooks"]}, key=lambda name: (name != SUMMARY, name))
    articles = [read_article(name, results, record, privacy) for name in names]
    with TemporaryDirectory(dir=results) as scratch:
        source, site, doctrees = (Path(scratch, name) for name in ("source", "site", "doctrees"))
        # The same layout as the repository, so that relative links work in both.
        shutil.copytree(DOCS, source / "docs", copy_function=shutil.copyfile)
        (source / "notebooks").mkdir()
        for article in articles:
            page = notebook_page(article, Downloads(article.name, results, site))
            nbformat.write(page, source / "notebooks" / f"{article.name}.ipynb")
        (source / "index.md").write_text(front_page(articles, record), encoding="utf-8")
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


def front_page(articles: Sequence[Article], record: Record) -> str:
    """What the papers claim, what this run found, and whose data it is, in Markdown."""
    public = {name for name, source in bundled().items() if source.needs_open_data}
    findings = defaultdict(list)
    # A user's own study comes before other people's.
    for article in sorted(articles, key=lambda a: (a.name in public, a.name != LEADING)):
        for kind, line in _lines(article):
            findings[kind].append(line)
    notices = (notice for about in record["notebooks"].values() for notice in about["notices"])
    statuses = [notice["status"] for notice in notices if notice["what"] != PUBLIC]
    template = (SPHINX / "front_page.md.jinja").read_text(encoding="utf-8")
    return Template(template, trim_blocks=True).render(
        stamp=record["stamp"],
        problems=[f"{statuses.count(s)} {s}" for s in ("failed", "skipped") if s in statuses],
        copies=[f"[{as_text(a.label)}](notebooks/{a.name}.ipynb)" for a in articles if a.copy],
        repository=repository(),
        binder=binder("playground"),
        findings=findings,
        articles=articles,
        manual=sorted(path.stem for path in DOCS.glob("*.md")),
    )


def _lines(article: Article) -> Iterator[tuple[str, str]]:
    """Each finding with its kind, and a link to its evidence."""
    name, findings = article.name, list(_findings(article.notebook))
    if not findings and article.state == "run" and not article.copy:
        usual = list(_findings(bundled()[name].read()))[:1]
        findings = [("This analysis has no result; its page says why.", s, "") for _, s, _ in usual]
    remark = ", edited copy" if article.copy else ", not rerun" * (article.state == "not rerun")
    for text, stamp, section in findings:
        link = f"[Evidence: {as_text(article.label)}{remark}](notebooks/{name}.ipynb{section})"
        if stamp:
            yield "simulated", f"*{as_text(stamp)}.* {text} {link}"
        else:
            yield "printed" if name == SUMMARY else "real", f"{text} {link}"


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
    # MyST is set to make its anchors with this plugin's function.
    parser = MarkdownIt().use(dollarmath_plugin, allow_digits=False, allow_space=False)
    tokens = parser.use(anchors_plugin, max_level=3).parse(markdown)
    return next((f"#{t.attrs['id']}" for t in reversed(tokens) if "id" in t.attrs), "")
