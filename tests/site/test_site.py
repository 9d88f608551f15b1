"""The site, built from the committed notebooks and read in Chromium."""

import shutil
from html import unescape
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from nbformat import v4

import funclearn as fl
from funclearn.resources import DOCS, NOTEBOOKS
from funclearn.runner import sources
from funclearn.runner.front_page import front_page
from funclearn.runner.site import build_site

pytestmark = pytest.mark.lengthy

SIMULATED = {"simulated": True, "notebooks": {}}
COPY = {"notices": [], "copy": {"file": "my <b>copy*.ipynb"}}
PAGES = [
    "index.html",
    "api.html",
    *(f"notebooks/{path.stem}.html" for path in sorted(NOTEBOOKS.glob("*.ipynb"))),
    *(f"docs/{path.stem}.html" for path in sorted(DOCS.glob("*.md"))),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    results = tmp_path_factory.mktemp("résultats")
    shutil.copytree(NOTEBOOKS, results / "notebooks", ignore=shutil.ignore_patterns("0[78]_*"))
    (results / "tables").mkdir()
    (results / "tables" / "claims.csv").write_text("claim\n")
    cells = [
        v4.new_code_cell("import a\nfrom b import (\n    c,\n)\n\nfit = c(a)"),
        v4.new_markdown_cell("```diff\n- old = 1\n+ new = 2\n```"),
    ]
    notebook = v4.new_notebook(cells=cells, metadata=sources.bundled()["01_data"].read().metadata)
    (results / "notebooks" / "my-copy.ipynb").write_text(v4.writes(notebook))
    build_site(results, SIMULATED | {"notebooks": {"my-copy": COPY}})
    return results / "site"


@pytest.fixture(scope="module")
def html(site):
    pages = site.rglob("*.html")
    return {
        p: BeautifulSoup(p.read_bytes(), "html.parser") for p in pages if "_static" not in p.parts
    }


def test_no_link_is_broken(html):
    broken = []
    for path, page in html.items():
        broken += [(path.name, link.text) for link in page.select(".xref.myst")]
        for tag in page.select("a[href], link[href], [src]"):
            url = urlsplit(tag.get("href") or tag["src"])
            if url.scheme:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.exists() or (url.fragment and not html[target].find(id=url.fragment)):
                broken.append((path.name, url.geturl()))
    assert not broken


def test_every_figure_has_alt_text(html):
    images = [image for page in html.values() for image in page.select("article img")]
    assert len(images) > len(list(NOTEBOOKS.glob("*.ipynb")))
    assert all(len(image["alt"].split()) > 3 for image in images)


def test_pages_without_their_data_are_marked(html):
    marked = {path.stem for path, page in html.items() if page.find("strong", string="Not rerun.")}
    assert marked == {"07_real_searchers", "08_real_curves"}


def test_the_front_page_of_a_real_study_does_not_call_it_simulated(tmp_path):
    assert "simulated" in front_page(tmp_path, SIMULATED)
    record = {"simulated": False, "notebooks": {}, "parameters": {"data": "<b>pilot"}}
    assert "simulated" not in front_page(tmp_path, record)
    assert "&#60;b&#62;pilot" in front_page(tmp_path, record)


def test_a_copy_is_named_and_shows_its_analysis_but_folds_its_imports(site, html):
    page = html[site / "notebooks" / "my-copy.html"].article
    assert "run from your file my <b>copy*.ipynb" in page.text
    assert [fold.pre.text.split()[-1] for fold in page.select("details")] == [")"]
    assert "fit = c(a)" in page.text
    assert [line.text for line in page.select(".gd, .gi")] == ["- old = 1", "+ new = 2"]
    assert html[site / "index.html"].article.select("a[href='notebooks/my-copy.html']")


def test_the_api_reference_has_every_top_level_name_with_its_docstring(site, html):
    page = html[site / "api.html"].article
    assert {f"fl.{name}" for name in fl.__all__} <= {code.text for code in page.select("h3 code")}
    assert fl.bridge_sample.__doc__[:20] in page.text
    assert "def bridge_sample(model" in page.text


def save(folder, name, *findings, parameters=""):
    outputs = [
        v4.new_output("display_data", {"text/markdown": text}, metadata={"finding": True})
        for text in findings
    ]
    aside = v4.new_output("display_data", {"text/markdown": "an aside"})
    cell = v4.new_code_cell(
        parameters, outputs=[aside, *outputs], metadata={"tags": ["parameters"]}
    )
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.ipynb").write_text(v4.writes(v4.new_notebook(cells=[cell])))


def test_the_front_page_quotes_this_run_or_says_that_it_does_not(tmp_path, monkeypatch):
    committed, executed = tmp_path / "committed", tmp_path / "notebooks"
    monkeypatch.setattr(sources, "NOTEBOOKS", committed)
    save(committed, "07_real", "shipped.", parameters="open_data = None")
    save(committed, "10_claims", "**Shipped.**")
    save(committed, "11_own_task", "shipped.")

    def found(**notebooks):
        page = front_page(tmp_path, SIMULATED | {"notebooks": notebooks})
        return [unescape(line[2:]) for line in page.splitlines() if line.startswith("- ")]

    assert found() == ["**[Real](notebooks/07_real.ipynb)** (not rerun): shipped."]
    save(executed, "07_real")
    save(executed, "10_claims", "**One.**", "**Two**,\nsee [this](../docs/claims.md).")
    save(executed, "11_own_task", "A wins.", "B loses.")
    assert found() == [
        "**One.**",
        "**Two**, see [this](notebooks/../docs/claims.md).",
        "**[Real](notebooks/07_real.ipynb)**: no result; the page says why.",
        "**[Own task](notebooks/11_own_task.ipynb)**: A wins. B loses.",
    ]
    assert "(edited copy): **One.**" in found(**{"10_claims": COPY})[0]


FAULTS = """() => {
  const article = document.querySelector("article"), faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const table of article.querySelectorAll("table")) {
    const box = table.parentElement;
    const scrolls = getComputedStyle(box).overflowX === "auto" && innerWidth < 600;
    if (table.offsetWidth > box.clientWidth + 1 && !scrolls)
      faults.push("clipped table: " + table.innerText.slice(0, 60));
  }
  const prose = article.cloneNode(true);
  prose.querySelectorAll("pre, code, mjx-container").forEach(node => node.remove());
  const rawTeX = /.{0,20}(\\\\[a-zA-Z(\\[]|\\$\\D).{0,20}/g;
  faults.push(...prose.textContent.match(rawTeX) ?? []);
  if (article.querySelector("[data-mjx-error]")) faults.push("TeX error");
  return faults;
}"""


@pytest.mark.browser
@pytest.mark.parametrize("name", PAGES)
def test_a_page_reads_at_desktop_and_phone_width(browser, site, name):
    with browser.new_page() as page:
        faults = []
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto((site / name).as_uri())
        page.evaluate("() => window.MathJax?.startup?.promise")
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            faults += page.evaluate(FAULTS)
    assert not faults


@pytest.mark.browser
def test_the_summary_fits_one_screen_and_search_finds_computed_prose(browser, site):
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.goto((site / "index.html").as_uri())
        last = page.get_by_role("link", name="Bring your own data").bounding_box()
        assert last["y"] + last["height"] < 720
        page.goto((site / "search.html").as_uri() + "?q=tuned")
        page.locator("#search-results").get_by_role("link", name="The task and its data").wait_for()
