"""The playground's sliders on the built site. Marks are measured against the drawn axes."""

import io
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import funclearn as fl
from funclearn import bayes, search
from funclearn.confidence import Formula
from funclearn.report import bayes_factor
from funclearn.study import design

pytestmark = pytest.mark.lengthy

AGENT, CONFIDENCE, PRIOR = range(3)
PIXEL = 1.5  # Vega snaps ticks to whole pixels
# Each mark's box, and each axis's ticks with their labels.
MEASURE = """chart => {
  const box = (m) => ({ ...m.getBoundingClientRect().toJSON(), fill: m.getAttribute("fill") });
  const all = (within, selector) => [...within.querySelectorAll(selector)];
  const marks = (kind) => all(chart, `.role-mark.mark-${kind} > *`).map(box);
  const axes = all(chart, ".role-axis").map((axis) => [
    axis.querySelector(".role-axis-title")?.textContent ?? "",
    all(axis, ".role-axis-label text").map((label, at) =>
      [label.textContent, box(all(axis, ".role-axis-tick line")[at] ?? label)]),
  ]);
  const kinds = ["rect", "rule", "symbol", "line"].map((kind) => [kind, marks(kind)]);
  return { ...Object.fromEntries(kinds), axes: Object.fromEntries(axes) };
}"""
SETTLE = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@pytest.fixture(scope="module")
def served(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", params=["light 1280 file", "dark 390 http"])
def page(request, browser, site, served):
    mode, width, scheme = request.param.split()
    root, faults = site.as_uri() if scheme == "file" else served, []

    def stay_home(route):
        if route.request.url.startswith(f"{root}/"):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    page = browser.new_page(viewport={"width": int(width), "height": 900}, color_scheme=mode)
    page.route("**/*", stay_home)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.add_init_script(f"localStorage.mode = localStorage.theme = '{mode}'")
    page.goto(f"{root}/notebooks/playground.html")
    page.wait_for_function("!document.body.innerText.includes('needs JavaScript')")
    assert page.locator("html").get_attribute("data-theme") == mode
    page.faults = faults
    yield page
    page.close()
    assert not faults


def chart(page, which):
    return page.locator(".funclearn-chart").nth(which)


def moves(chart):
    """Move each slider by keyboard. Yield the values on show, what is drawn, and the sentence."""
    sliders = chart.get_by_role("slider").all()
    sliders[0].focus()
    keys = ["Home", "End", "ArrowLeft", "ArrowLeft"]
    for _ in sliders:
        seen = set()
        for key in keys:
            chart.page.keyboard.press(key)
            chart.page.evaluate(SETTLE)
            values = tuple(map(float, chart.locator("label b").all_text_contents()))
            seen.add(values)
            yield values, chart.evaluate(MEASURE), chart.get_by_role("status").inner_text()
        assert len(seen) == len(keys)
        chart.page.keyboard.press("Tab")
    chart.page.keyboard.press("Enter")  # on Reset


def pixels(drawn, axis, side, values, read=float):
    """Where the ticks of an axis put `values`."""
    ticks = [(read(label), tick[side]) for label, tick in drawn["axes"][axis]]
    return pytest.approx(np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), values), abs=PIXEL)


def sides(marks, side):
    return np.array([mark[side] for mark in marks])


def middles(marks, low="top", high="bottom"):
    return (sides(marks, low) + sides(marks, high)) / 2


def test_the_agent_is_drawn_as_the_library_gives_it(page):
    task = search.Task(design.LEARNING_CARDS, design.OUTCOME_RANGE)
    truth, order = design.linear(task.options), np.arange(25, 25 + 11 * 27, 11) % 27
    names = ["".join(map(str, card)) for card in design.LEARNING_CARDS]
    for (cards, beta, tau), drawn, sentence in moves(chart(page, AGENT)):
        seen = order[: int(cards)]
        hidden = np.setdiff1d(order, seen)
        chance = search.choice_probabilities("GP-UCB", task, seen, truth[seen], tau=tau, beta=beta)
        beliefs = search.predict("GP", task, task.options[seen], truth[seen])
        mean, sd, bars = beliefs.mean[hidden], beliefs.sd[hidden], drawn["rect"][-27:]

        ticks = dict(drawn["axes"]["Cards, from fewest fruits to most"])
        places = sides([ticks[name] for name in names], "x")
        assert middles(bars, "left", "right") == pytest.approx(places, abs=PIXEL)
        assert middles(drawn["rule"], "left", "right") == pytest.approx(places[hidden], abs=PIXEL)
        percent = pixels(drawn, "Chosen next", "y", 100 * chance, lambda text: float(text[:-1]))
        assert sides(bars, "top") == percent
        assert sides(drawn["rule"], "top") == pixels(drawn, "Fruits", "y", mean + sd)
        assert sides(drawn["rule"], "bottom") == pixels(drawn, "Fruits", "y", mean - sd)
        dots = np.concatenate([mean, truth[np.sort(seen)]])
        assert middles(drawn["symbol"]) == pixels(drawn, "Fruits", "y", dots)
        assert f"a chance of {chance.max():.0%}" in sentence


def test_confidence_is_drawn_as_the_library_gives_it(page):
    cues, criteria, believed = [5, 7, 9, 11, 13, 15], [17, 13, 10, 10, 7, 3], set()
    for (threshold, *weights), drawn, sentence in moves(chart(page, CONFIDENCE)):
        judged = fl.judge_relation(cues, criteria, threshold=threshold, formula=Formula(*weights))
        table = judged.table()
        assert [label for label, _ in drawn["axes"][""]] == table["shape"].tolist()
        lengths = pixels(drawn, "Confidence", "x", table.confidence.fillna(0))
        assert sides(drawn["rect"], "right") == lengths
        blue = sides(drawn["rect"], "fill") == "#2B8CC4"
        assert blue.tolist() == (table.curve == judged.curve).tolist()
        assert middles(drawn["symbol"]) == pixels(drawn, "Criterion", "y", criteria)
        assert len(drawn["line"]) == len(judged.passed)
        if judged.curve:
            ends = np.array([drawn["line"][-1]["top"], drawn["line"][-1]["bottom"]])
            assert ends == pixels(drawn, "Criterion", "y", judged.predict([4, 16]))
        assert sentence == str(judged)
        believed.add(judged.curve)
    assert believed == {None, 2, 10}


def log10(label):
    top, _, bottom = label.replace(",", "").partition("/")
    return np.log10(float(top) / float(bottom or 1))


def test_the_bayes_factor_is_drawn_as_the_library_gives_it(page):
    for (effect, people, sd), drawn, sentence in moves(chart(page, PRIOR)):
        rng, passive = np.random.default_rng(1), np.arange(people) % 2
        means = rng.normal(8 + effect * passive, np.sqrt(6))
        study = bayes.summarise_people(
            {"passive": passive}, means, 8, 16 * rng.chisquare(7 * people)
        )
        log_bf = bayes.sensitivity(study, "passive", [sd])
        height = pixels(drawn, "Bayes factor for an effect", "y", log_bf / np.log(10), log10)
        place = pixels(drawn, "Prior SD of the effect (fruits)", "x", np.log10([sd]), log10)
        assert middles(drawn["symbol"]) == height
        assert middles(drawn["symbol"], "left", "right") == place
        assert f"a Bayes factor of {bayes_factor(log_bf[0])}." in sentence


def test_reset_brings_the_first_frame_back(page):
    agent = chart(page, AGENT)
    agent.get_by_role("slider", name="Cards revealed").press("End")
    agent.get_by_text("With 20 of 27 cards").wait_for()
    agent.get_by_role("button", name="Reset").click()
    agent.get_by_text("With 2 of 27 cards").wait_for()
    assert agent.get_by_role("slider").last.get_attribute("aria-valuetext") == "0.05"


@pytest.mark.parametrize("which", ["agent", "confidence", "prior"])
def test_the_pdf_is_offered_only_while_it_is_the_figure_shown(page, which):
    pdfs = page.locator("a[href$='.pdf']")
    own = page.locator(f"a[href$='playground_{which}.pdf']")
    shown = chart(page, ["agent", "confidence", "prior"].index(which))
    expect(own).to_be_visible()
    shown.get_by_role("slider").last.press("Home")
    expect(own).to_be_hidden()
    assert sum(not link.is_visible() for link in pdfs.all()) == 1
    shown.get_by_role("button", name="Reset").click()
    expect(own).to_be_visible()


def luminance(rgb):
    linear = [
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in np.divide(rgb, 255)
    ]
    return np.dot(linear, [0.2126, 0.7152, 0.0722]) + 0.05


@pytest.mark.parametrize("which", [AGENT, CONFIDENCE, PRIOR])
def test_a_chart_is_legible_and_stamped_if_simulated(page, which):
    shown = chart(page, which)
    photo = Image.open(io.BytesIO(shown.screenshot())).convert("RGB")
    paper, frame = luminance(max(photo.getcolors(10**6))[1]), shown.bounding_box()
    assert frame["x"] >= 0 and frame["x"] + frame["width"] <= page.viewport_size["width"]
    texts = shown.locator("svg text, label span, label b, p").evaluate_all(
        """(all) => all.filter((text) => text.textContent).map((text) => {
          const style = getComputedStyle(text), box = text.getBoundingClientRect();
          const ink = text.ownerSVGElement ? style.fill : style.color;
          const size = Math.min(box.height, parseFloat(style.fontSize));
          return [ink.match(/\\d+/g).map(Number), size, box.left, box.right];
        })"""
    )
    assert len(texts) > 15
    for ink, size, left, right in texts:
        assert max(luminance(ink) / paper, paper / luminance(ink)) >= 4.5
        assert size >= 10 and frame["x"] <= left and right <= frame["x"] + frame["width"]
    assert ("Simulated data" in shown.text_content()) == (which != CONFIDENCE)


def test_nothing_comes_from_another_host_and_no_script_fails(page):
    assert page.locator(".funclearn-chart svg").count() == 3
    assert not page.faults


def test_each_chart_offers_its_numbers(page):
    for name in ("agent", "confidence", "prior"):
        assert page.locator(f"a[href='../tables/playground_{name}.csv'] code").count() == 1


UNDER_A_LIMIT = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (8_000_000 * 1024,) * 2)
from funclearn.report import Page, charts
from funclearn.runner.site import _add_files
charts.display = lambda data, metadata, raw: print(data, metadata)
charts._show_still(Page(), {"vconcat": [{"mark": "point"}]}, "name", "Alt.", "", chart="sliders")
_add_files(pathlib.Path(sys.argv[1]))
"""


def test_charts_survive_a_clusters_limit_on_virtual_memory(tmp_path):
    said = subprocess.check_output([sys.executable, "-c", UNDER_A_LIMIT, tmp_path], text=True)
    assert "ulimit -v" in said and "'chart': 'sliders'" in said
    assert "window.vegaEmbed" in (tmp_path / "_static" / "vega-embed.js").read_text()
