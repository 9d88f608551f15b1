"""The site, built from the committed notebooks and read in Chromium."""

import shutil
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from funclearn.claims import check_claims
from funclearn.resources import DOCS, NOTEBOOKS
from funclearn.runner.front_page import front_page
from funclearn.runner.site import build_site

SIMULATED = {"simulated": True, "notebooks": {}}
PAGES = [
    "index.html",
    *(f"notebooks/{path.stem}.html" for path in sorted(NOTEBOOKS.glob("*.ipynb"))),
    *(f"docs/{path.stem}.html" for path in sorted(DOCS.glob("*.md"))),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    results = tmp_path_factory.mktemp("résultats")
    shutil.copytree(NOTEBOOKS, results / "notebooks", ignore=shutil.ignore_patterns("0[78]_*"))
    (results / "tables").mkdir()
    check_claims().to_csv(results / "tables" / "claims.csv")
    build_site(results, SIMULATED)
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
    assert "` <b>pilot `" in front_page(tmp_path, record)


def test_the_front_page_quotes_this_run_on_public_data_or_says_that_it_does_not(tmp_path):
    assert front_page(tmp_path, SIMULATED).count("(not rerun)") == 2
    (tmp_path / "notebooks").mkdir()
    answer = v4.new_output("display_data", metadata={"headline": "lines win."})
    notebook = v4.new_notebook(cells=[v4.new_code_cell(outputs=[answer])])
    (tmp_path / "notebooks" / "08_real_curves.ipynb").write_text(v4.writes(notebook))
    page = front_page(tmp_path, SIMULATED)
    assert page.count("(not rerun)") == 1
    assert "08_real_curves.ipynb)**: lines win." in page

    (tmp_path / "notebooks" / "07_real_searchers.ipynb").write_text(v4.writes(v4.new_notebook()))
    assert "07_real_searchers.ipynb)**: no result" in front_page(tmp_path, SIMULATED)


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
def test_the_front_page_fits_one_screen_and_search_finds_computed_prose(browser, site):
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.goto((site / "index.html").as_uri())
        last = page.get_by_role("link", name="Bring your own data").bounding_box()
        assert last["y"] + last["height"] < 720
        page.goto((site / "search.html").as_uri() + "?q=tuned")
        page.locator("#search-results").get_by_role("link", name="The task and its data").wait_for()
