import json
from pathlib import Path

import pytest

from funclearn.tasks import write_experiment
from funclearn.tasks.records import checksum

# Saved from the pages by the scripted player below, not by people. Never regenerate them: they
# hold later versions of funclearn to reading format version 1.
VERSION_1 = Path(__file__).parent / "scripted_records_v1"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def version_1():
    return VERSION_1


@pytest.fixture
def monsters():
    return json.loads((VERSION_1 / "monsters.json").read_text())


@pytest.fixture
def confidence():
    return json.loads((VERSION_1 / "confidence.json").read_text())


@pytest.fixture
def save(tmp_path):
    """Write a record, with a checksum that fits it, under tmp_path/records."""

    def save(name, record, **changes):
        file = tmp_path / "records" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        record = record | changes
        file.write_text(json.dumps(record | {"checksum": checksum(record)}))
        return file

    return save


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages") / "mon étude"
    write_experiment(folder, participants=36, seed=7)
    return folder


@pytest.fixture(scope="module")
def player(browser, pages):
    """Open a page from its file, in a browser of its own. No script may fail or reach a host."""
    contexts, faults = [], []

    def player(address, hand="mouse", script=None):
        options = PHONE if hand == "touch" else {}
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        contexts[-1].set_default_timeout(20_000)
        if script:
            contexts[-1].add_init_script(script)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        page.goto(address if address.startswith("file:") else f"{pages.as_uri()}/{address}")
        return Player(page, hand)

    yield player
    for context in contexts:
        context.close()
    assert faults == []


class Player:
    """Plays by mouse, touch or keyboard alone, and knows only what the screen shows."""

    def __init__(self, page, hand):
        self.page, self.hand = page, hand
        self.revealed, self.estimates, self.choices, self.headings = [], [], [], []
        self.sets, self.predictions = [], []

    def ask(self, selector, function):
        # One message to the browser, where Playwright's own clicks and queries take several.
        return self.page.evaluate(f"s => ({function})(document.querySelector(s))", selector)

    def text(self, selector):
        return self.ask(selector, "element => element.innerText")

    def heading(self):
        return self.text("h1")

    def centre(self, selector, across):
        return self.ask(
            selector,
            f"""target => {{
                target.scrollIntoView({{block: "nearest"}});
                const box = target.getBoundingClientRect();
                const point = [box.x + {across} * box.width, box.y + box.height / 2];
                if (!target.contains(document.elementFromPoint(...point))) throw Error("covered");
                if (document.documentElement.scrollWidth > screen.width) throw Error("too wide");
                return point;
            }}""",
        )

    def tab_to(self, selector):
        for _ in range(60):
            if self.ask(selector, "element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The Tab key never reaches {selector}")

    def pause(self):
        """A new screen takes a tap that comes too soon for the end of a double tap."""
        if self.hand == "touch":
            self.page.wait_for_timeout(600)

    def press(self, selector, across=0.5):
        if self.hand == "keyboard":
            self.tab_to(selector)
            self.page.keyboard.press("Enter")
        elif self.hand == "touch":
            self.page.touchscreen.tap(*self.centre(selector, across))
        else:
            self.page.mouse.click(*self.centre(selector, across))

    def go_on(self):
        self.press("button.primary")

    def slide(self, share):
        """Answer on the slider, and return the number that it showed."""
        if self.hand == "keyboard":
            for key in ["End", "ArrowLeft"] if share > 0.5 else ["Home", "ArrowRight"]:
                self.page.keyboard.press(key)
        else:
            self.press("[type=range]", across=share)
        shown = int(self.text(".reading"))
        self.go_on()
        return shown

    def choose(self, index):
        if self.hand == "keyboard":
            self.tab_to("[type=radio]")
            for key in ["Space", *["ArrowRight"] * index]:
                self.page.keyboard.press(key)
        else:
            self.press(f".choices label:nth-child({index + 1})")
        self.go_on()

    def cards(self, selector=".card"):
        return self.page.eval_on_selector_all(
            selector,
            """cards => cards.map(card => Object.fromEntries(
                [...card.querySelectorAll(".trait")].map(row =>
                    [row.firstChild.innerText, Number(row.querySelector("b").innerText)])))""",
        )

    def reveal(self, rng):
        allowed = self.page.eval_on_selector_all(
            ".slot", "slots => slots.flatMap((s, i) => s.ariaDisabled == 'true' ? [] : [i + 1])"
        )
        if not allowed:
            return False
        slot = f".slot:nth-child({rng.choice(allowed)})"
        if self.ask(".dock .secondary", "find => !find.hidden"):
            self.press(".dock .secondary")
        self.press(slot)
        fruits = int(self.text(f"{slot} .badge").split()[0])
        self.revealed.append((self.cards(slot)[0], fruits))
        return True

    def play_monsters(self, rng, until="Thank you"):
        while until not in (heading := self.heading()):
            self.headings.append(heading)
            if "reveal" in heading.lower():
                self.pause()
                while self.reveal(rng):
                    pass
                self.go_on()
            elif heading == "How many fruits did it pick?":
                self.estimates.append((self.cards()[0], self.slide(rng.uniform(0.05, 0.95))))
            elif heading == "Who picked more fruits?":
                side = rng.randrange(2)
                self.choices.append((*self.cards(), ["left", "right"][side]))
                self.choose(side)
            else:
                self.pause()
                self.go_on()
        return self

    def play_confidence(self, ratings, rng):
        while "Thank you" not in (heading := self.heading()):
            if heading.startswith("How confident"):
                rows = [row.split()[1:] for row in self.text(".pairs").splitlines()]
                self.sets.append([[int(x), int(y)] for x, y in zip(*rows, strict=True)])
                self.choose(ratings[len(self.sets) - 1])
            elif heading.startswith("Alex sets"):
                cue = int(self.text(".dial b"))
                self.predictions.append([len(self.sets), cue, self.slide(rng.uniform(0.05, 0.95))])
            else:
                self.go_on()
        return self

    def save(self, folder, selector="button.primary"):
        self.pause()
        with self.page.expect_download() as download:
            self.press(selector)
        file = folder / download.value.suggested_filename
        download.value.save_as(file)
        return file
