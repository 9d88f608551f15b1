"""The site, built from the committed notebooks and read in Chromium."""

import re
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from pkgutil import walk_packages
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import funclearn as fl
from funclearn.files import read_table
from funclearn.resources import DOCS, NOTEBOOKS, ROOT
from funclearn.runner import plan

pytestmark = pytest.mark.lengthy

NOTEBOOK_PAGES = [f"notebooks/{path.stem}.html" for path in sorted(NOTEBOOKS.glob("*.ipynb"))]
PAGES = [
    "index.html",
    "api.html",
    *NOTEBOOK_PAGES,
    *(f"docs/{path.stem}.html" for path in sorted(DOCS.glob("*.md"))),
]
NEED_PUBLIC_DATA = {name for name, source in plan.bundled().items() if source.needs_open_data}
WIDTHS, MODES = [1280, 390], ["light", "dark"]


@pytest.fixture(scope="module")
def html(site):
    pages = site.rglob("*.html")
    return {
        p: BeautifulSoup(p.read_bytes(), "html.parser") for p in pages if "_static" not in p.parts
    }


def test_no_link_is_broken(html):
    broken, ids = [], {path: {tag["id"] for tag in page(id=True)} for path, page in html.items()}
    for path, page in html.items():
        broken += [(path.name, link.text) for link in page.select(".xref.myst")]
        for tag in page.select("a[href], link[href], [src]"):
            url = urlsplit(tag.get("href") or tag["src"])
            if url.scheme:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.exists() or (url.fragment and url.fragment not in ids[target]):
                broken.append((path.name, url.geturl()))
    assert not broken, "\n".join(map(str, broken))


def test_every_figure_has_alt_text(html):
    images = [image for page in html.values() for image in page.select("article img")]
    assert len(images) > len(list(NOTEBOOKS.glob("*.ipynb")))
    assert all(len(image["alt"].split()) > 3 for image in images)


def test_pages_without_their_data_are_marked(site, html):
    marked = {path.stem for path, page in html.items() if page.find("strong", string="Not rerun.")}
    assert marked == NEED_PUBLIC_DATA > {"07_real_searchers", "08_real_curves"}
    assert "without a result" not in html[site / "index.html"].text


def test_a_copy_is_named_and_shows_its_analysis_but_folds_its_imports(site, html):
    page = html[site / "notebooks" / "my-copy.html"].article
    assert "run from your file my <b>copy*.ipynb" in page.text
    assert [fold.pre.text.split()[-1] for fold in page.select("details")] == [")"]
    assert "fit = c(a)" in page.text
    assert [line.text for line in page.select(".gd, .gi")] == ["- old = 1", "+ new = 2"]
    assert html[site / "index.html"].article.select("a[href='notebooks/my-copy.html']")


def test_the_api_reference_lists_exactly_the_public_names(site, html):
    page, public, listed = html[site / "api.html"].article, set(), set()
    for found in ["funclearn", *(m.name for m in walk_packages(fl.__path__, "funclearn."))]:
        source = Path(find_spec(found).origin).read_text(encoding="utf-8")
        if "\n__all__ =" in source and "._" not in found:
            public |= {f"{found}.{name}" for name in import_module(found).__all__}
    for section in page.select("section section[id^=module-]"):
        module = section["id"].removeprefix("module-")
        described = section.select(":scope > dl.py > dt .sig-name")
        linked = section.select(":scope > p a code")
        listed |= {module, *(f"{module}.{name.text}" for name in [*described, *linked])}
    assert public <= listed
    assert all(find_spec(name) for name in listed - public)  # only the sections' own names
    assert len(public) > 100
    assert all(entry.get("id") for entry in page.select("dl.py > dt.sig")), "described twice"
    assert page.find(id="funclearn.search.Comparison.wide")  # inherited


def test_a_docstring_becomes_a_list_of_parameters(site, html):
    page = html[site / "api.html"].article
    entry = page.find(id="funclearn.files.read_table").parent
    assert [name.text for name in entry.select(".field-list li strong")] == list(
        signature(read_table).parameters
    )
    assert entry.select(".doctest")
    assert [fault.parent.text for fault in page.select(".problematic")] == []


@pytest.mark.parametrize("name", NOTEBOOK_PAGES)
def test_a_page_offers_its_notebook_and_every_figure_and_table(site, html, name):
    def offered(after):
        link = after.find_next("a", download=True)
        return (site / name).parent / unquote(link["href"])

    page = html[site / name].article
    notebook = nbformat.read(offered(page.h1), 4)
    assert notebook.cells == plan.bundled()[(site / name).stem].read().cells
    for figure in page.select(".cell_output img, .funclearn-chart"):
        assert offered(figure).read_bytes().startswith(b"%PDF")
    for table in page.select(".funclearn-table"):
        csv = pd.read_csv(offered(table), dtype=str, skip_blank_lines=False)
        assert len(csv) == len(table.tbody("tr"))
        assert csv.shape[1] - ("simulated" in csv) <= len(table("th")) <= csv.shape[1]


def test_the_front_page_is_a_short_article_with_a_picture_for_each_finding(site, html):
    page = html[site / "index.html"].article
    evidence = page("a", string=re.compile("^Evidence"))
    assert 1 <= len(evidence) <= 4
    assert all("#" in link["href"] and link.parent.find_next_sibling("p").img for link in evidence)
    assert len(page("img")) == len(evidence) + 1
    assert len(page.text.split()) <= 500
    assert not re.search(r"\b(UCB|sweep|ease|prior)\b|R²", page.text)


@pytest.mark.parametrize("term", ["posterior", "effective draws", "Monte Carlo error", "AIC"])
def test_a_pages_first_use_of_a_term_is_a_link(html, term):
    pages = [p.article for path, p in html.items() if p.article and path.stem != "glossary"]
    prose = ([t for p in page("p") for t in p(string=re.compile(rf"\b{term}\b"))] for page in pages)
    uses = [
        [t for t in texts if not (t.find_parent("code") or t.startswith("\\("))] for texts in prose
    ]
    anchor = term.lower().replace(" ", "-")
    for first, *_ in filter(None, uses):
        assert first.find_parent("a") or first.find_previous("a", href=re.compile(f"#{anchor}$"))
    assert any(uses)


def test_the_playground_links_to_the_sites_own_game(site, html):
    link = html[site / "notebooks" / "playground.html"].find("a", string="Play the game")
    assert link["href"].startswith("../experiment/monsters.html?participant=")


def test_a_path_in_the_manual_leads_to_its_file(site, html):
    assert html[site / "docs" / "claims.html"].select("a[href='../tables/claims.csv'] code")


def test_binder_is_not_offered_without_an_address(html):
    assert not [path for path, page in html.items() if page.select("a[href*='mybinder']")]


def test_the_references_agree_with_the_citation_file(site, html):
    text = " ".join(html[site / "docs" / "references.html"].article.text.split())
    citation = (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    cited = re.findall(r'\s(?:title|journal|version): "?([^"\n]+)', citation)
    assert len(cited) == 5
    assert [detail for detail in cited if detail not in text] == []


@pytest.fixture
def visit(browser, site):
    """Open a page as a file. It may reach no host, and must raise no error."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.route("http*://**", lambda route: (faults.append(route.request.url), route.abort()))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))

        def visit(address, width=1280, mode="light"):
            page.set_viewport_size({"width": width, "height": 660})
            page.emulate_media(color_scheme=mode)
            page.goto(f"{site.as_uri()}/{address}")
            page.evaluate("() => window.MathJax?.startup?.promise")
            assert page.locator("html").get_attribute("data-theme") == mode
            return page

        yield visit
    assert not faults


FAULTS = """() => {
  const article = document.querySelector("article"), faults = [];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  for (const table of article.querySelectorAll("table")) {
    const box = table.parentElement;
    const scrolls = getComputedStyle(box).overflowX === "auto" && innerWidth < 600;
    if (table.offsetWidth > box.clientWidth + 1 && !scrolls)
      faults.push("clipped table: " + table.innerText.slice(0, 60));
  }
  // The shadow at a table's edge has the page's colour, so nothing else may lie behind it.
  const lightness = colour => colour.match(/\\d+/g).slice(0, 3).reduce((a, b) => +a + +b) / 765;
  const paper = lightness(getComputedStyle(document.body).backgroundColor);
  for (const box of article.querySelectorAll(".funclearn-table")) {
    if (getComputedStyle(box.parentElement).backgroundColor !== "rgba(0, 0, 0, 0)")
      faults.push("a box behind a table");
    if (Math.abs(lightness(getComputedStyle(box.querySelector("th")).color) - paper) < 0.6)
      faults.push("faint table");
  }
  const prose = article.cloneNode(true);
  prose.querySelectorAll("pre, code, mjx-container").forEach(node => node.remove());
  const rawTeX = /.{0,20}(\\\\[a-zA-Z(\\[]|\\$\\D).{0,20}/g;
  faults.push(...prose.textContent.match(rawTeX) ?? []);
  if (article.querySelector("[data-mjx-error]")) faults.push("TeX error");
  for (const equation of article.querySelectorAll("div.math mjx-container > svg")) {
    const em = 1000 * equation.getBoundingClientRect().width / equation.viewBox.baseVal.width;
    if (em < 9) faults.push(`an equation in type of ${em} px`);
  }
  return faults;
}"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_reads_at_both_widths_in_both_modes(visit, name):
    page = visit(name)
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 660})
        for mode in MODES:
            page.evaluate("mode => document.documentElement.dataset.theme = mode", mode)
            assert page.evaluate(FAULTS) == [], (width, mode)


@pytest.mark.parametrize(("width", "mode"), list(zip(WIDTHS, MODES, strict=True)))
class TestReading:
    def test_the_front_page_says_what_is_simulated_before_any_finding(self, visit, width, mode):
        page = visit("index.html", width, mode)
        said = page.locator("article strong", has_text="simulated").first
        assert said.text_content() == "simulated people tuned to the printed effects"
        finding = page.get_by_role("link", name="Evidence").first
        assert said.bounding_box()["y"] < finding.bounding_box()["y"]

    def test_a_tap_enlarges_a_figure(self, visit, width, mode):
        page = visit("notebooks/06_confidence.html", width, mode)
        figure = page.locator("article img").first
        before = figure.bounding_box()["width"]
        figure.click()
        assert figure.bounding_box()["width"] >= max(750, 1.25 * before)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.keyboard.press("Enter")
        assert figure.bounding_box()["width"] == before

    def test_a_search_result_opens_at_its_match(self, visit, width, mode):
        page = visit("search.html?q=exclusion", width, mode)
        page.get_by_text("Search finished").wait_for()
        page.locator("ul.search").get_by_role("link", name="What was left out").click()
        match = page.locator("#what-was-left-out-and-why .highlighted").first
        expect(match).to_have_text("exclusions", timeout=60_000)  # once the maths is typeset
        expect(match).to_be_in_viewport()

    def test_a_verdict_is_in_view_with_its_row(self, visit, width, mode):
        page = visit("notebooks/10_claims.html", width, mode)
        edges = page.locator(".stacked td:is(:first-child, [data-heading=Verdict])").evaluate_all(
            "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        )
        assert len(edges) > 40
        assert max(edges) <= width
        lines = page.locator(".funclearn-table td", has_text=re.compile(r"^[<>]\s[\d.]+$"))
        assert set(lines.evaluate_all(LINES)) == {1}


LINES = """cells => cells.map(cell => {
  const text = new Range();
  text.selectNodeContents(cell);
  return text.getClientRects().length;
})"""


def test_search_quotes_prose_and_finds_what_was_computed(visit):
    page = visit("search.html?q=confidence")
    page.get_by_text("Search finished").wait_for()
    excerpts = page.locator("ul.search .context").all_text_contents()
    assert len(excerpts) > 5
    assert not re.search(r"\\|model\.judge|page\.say|Skip to|Download this", " ".join(excerpts))
    page = visit("search.html?q=participants+finished")
    expect(page.locator("ul.search")).to_contain_text("720 participants finished the study")


def test_a_search_for_a_function_leads_to_its_entry(visit):
    page = visit("search.html?q=read_table")
    page.get_by_text("Search finished").wait_for()
    first = page.locator("ul.search a").first
    assert re.fullmatch(r"api\.html\?.*#funclearn\.files\.read_table", first.get_attribute("href"))


@pytest.mark.parametrize("term", ["replication Bayes factor", "R-hat"])
def test_search_puts_a_heading_first_and_the_phrase_next(visit, term):
    page = visit(f"search.html?q={term}")
    page.get_by_text("Search finished").wait_for()
    hits = page.locator("ul.search a").evaluate_all("all => all.map(a => [a.text, a.hash])")
    assert hits[0][0].lower() == f"glossary > {term.lower()}"
    sections = page.evaluate("SECTIONS")
    holding = {f"#{s['id']}" for s in sections if term.lower() in s["text"].lower()}
    holds = [anchor in holding for _, anchor in hits]
    assert holds[:2] == [True, True] and holds == sorted(holds, reverse=True)
    assert " " in term or all(holds)


def test_a_table_that_scrolls_says_so(visit):
    page = visit("notebooks/06_confidence.html", 390)
    expect(page.locator(".funclearn-table.scrolls").first).to_be_visible()
    tables = page.locator(".funclearn-table").evaluate_all(
        "all => all.map(t => [t.scrollWidth > t.clientWidth + 1, getComputedStyle(t, ':before')])"
        ".map(([scrolls, hint]) => scrolls === hint.content.includes('Scroll'))"
    )
    assert all(tables)


@pytest.mark.parametrize("name", ["notebooks/10_claims.html", "docs/rules-and-similarity.html"])
def test_a_sentence_in_a_table_has_room_on_a_phone(visit, name):
    cells = visit(name, 390).locator("article td")
    widths = cells.filter(has_text=re.compile(".{60}")).evaluate_all(
        "cells => cells.map(cell => cell.offsetWidth)"
    )
    assert min(widths) > 200


def test_the_contents_drawer_closes_on_a_phone(visit):
    page = visit("notebooks/06_confidence.html", 390)
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Things to try").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="Things to try")).to_be_in_viewport()


def test_a_page_opened_from_disk_says_how_to_save_its_notebook(visit):
    offers = visit("notebooks/01_data.html").locator("p.downloads").first
    expect(offers).to_contain_text("Download this notebook (right-click to save)")


def test_the_commands_can_be_copied(visit):
    page = visit("notebooks/07_real_searchers.html")
    page.locator("#run-it-yourself .highlight").hover()
    page.locator("#run-it-yourself .copybtn").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("make open-data\nmake lab")
