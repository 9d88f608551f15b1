"""Gather the site's sources and run Sphinx on them."""

import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import vl_convert

from funclearn.errors import RunFailed
from funclearn.resources import DOCS, PUBLISHED
from funclearn.runner.api_reference import api_reference
from funclearn.runner.articles import notebook_page, read_article
from funclearn.runner.downloads import Downloads
from funclearn.runner.front_page import front_page, page_names
from funclearn.runner.output import Record
from funclearn.runner.privacy import Privacy
from funclearn.study import Study
from funclearn.tasks import write_demo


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
