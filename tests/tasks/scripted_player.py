"""A scripted participant."""

import math
import time

RIGHT_ANSWERS = (
    "The three numbers on its card",
    "Good answers in the test",
    "Either Alex or Sam, but not both",
    "I am certain that it is Alex",
)
ENDINGS = ("Thank you", "could not be sent")
# Answers screens from inside the page, until one has a heading in `stops` or must be waited for.
HURRY = """({stops, right}) => {
    const all = selector => [...document.querySelectorAll(selector)];
    for (let step = 0; step < 500; step++) {
        const [heading] = all("h1"), [slider] = all("[type=range]"), [bar] = all("progress");
        const last = bar && bar.value + 1 == bar.max ? "the last trial" : "";
        if (all(".waiting").length || stops.some(s => (heading.textContent + last).includes(s)))
            return;
        for (let slot; ([slot] = all(".slot[aria-disabled=false]")).length; ) slot.click();
        all(".check label").filter(l => right.includes(l.textContent)).forEach(l => l.click());
        all(".choices label")[0]?.click();
        if (slider) {
            slider.value = 7 * step % 41;
            slider.dispatchEvent(new Event("input", {bubbles: true}));
        }
        all("button.primary")[0].click();
    }
    throw Error("the task never ends");
}"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Player:
    """Plays by mouse, touch or keyboard alone, and knows only what the screen shows."""

    def __init__(self, page, hand):
        self.page, self.hand = page, hand
        self.revealed, self.estimates, self.choices, self.headings = [], [], [], []
        self.sets, self.predictions = [], []
        self.last_press, self.side = ((-99, -99), 0), 0.2

    def ask(self, selector, function):
        # One message to the browser, where Playwright's own clicks and queries take several.
        return self.page.evaluate(f"s => ({function})(document.querySelector(s))", selector)

    def text(self, selector):
        return self.ask(selector, "element => element.innerText")

    def heading(self):
        """The heading, once the page has finished setting up or sending."""
        settled = "h1 => !document.querySelector('.waiting') && h1?.innerText"
        return wait_for(lambda: self.ask("h1", settled))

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

    def press(self, selector, across=None):
        if self.hand == "keyboard":
            self.tab_to(selector)
            return self.page.keyboard.press("Enter")
        # A second press that is soon and near would be a double click, so alternate or wait.
        self.side = 1 - self.side
        point = self.centre(selector, across or self.side)
        place, then = self.last_press
        if math.dist(point, place) < 40:
            time.sleep(max(0, then + 0.6 - time.monotonic()))
        (self.page.touchscreen.tap if self.hand == "touch" else self.page.mouse.click)(*point)
        self.last_press = point, time.monotonic()

    def go_on(self):
        self.press("button.primary")

    def answer_check(self, answers=RIGHT_ANSWERS):
        for i in (1, 2):
            group = f"fieldset:nth-child({i})"
            labels = self.ask(group, "e => [...e.querySelectorAll('label')].map(l => l.innerText)")
            index = next(n for n, label in enumerate(labels) if label in answers)
            self.pick(group, index)
        self.go_on()

    def slide(self, share):
        """Answer on the slider, and return the number that it showed."""
        if self.hand == "keyboard":
            for key in ["End", "ArrowLeft"] if share > 0.5 else ["Home", "ArrowRight"]:
                self.page.keyboard.press(key)
        else:
            self.press(".track", across=share)
        shown = int(self.text(".reading"))
        self.go_on()
        return shown

    def pick(self, group, index):
        if self.hand == "keyboard":
            self.tab_to(f"{group} [type=radio]")
            for key in ["Space", *["ArrowRight"] * index]:
                self.page.keyboard.press(key)
        else:
            self.press(f"{group} label:nth-of-type({index + 1})", across=0.5)

    def choose(self, index):
        self.pick(".choices", index)
        self.go_on()

    def cards(self, selector=".card"):
        return self.page.evaluate(
            """s => [...document.querySelectorAll(s)].map(card => Object.fromEntries(
                [...card.querySelectorAll(".trait")].map(row =>
                    [row.firstChild.innerText, Number(row.querySelector("b").innerText)])))""",
            selector,
        )

    def reveal(self, rng):
        allowed = self.ask(
            ".board",
            "b => [...b.children].flatMap((s, i) => s.ariaDisabled == 'true' ? [] : [i + 1])",
        )
        if not allowed:
            return False
        slot = f".slot:nth-child({rng.choice(allowed)})"
        if self.ask(".dock .secondary", "find => find !== null"):
            self.press(".dock .secondary")
        self.press(slot)
        fruits = int(self.text(f"{slot} .badge").split()[0])
        self.revealed.append((self.cards(slot)[0], fruits))
        return True

    def play_monsters(self, rng, until=None):
        while not any(end in self.heading() for end in ([until] if until else ENDINGS)):
            heading = self.heading()
            self.headings.append(heading)
            if heading == "A quick check":
                self.answer_check()
            elif "reveal" in heading.lower():
                while self.reveal(rng):
                    pass
                self.go_on()
            elif heading.startswith("Study these"):
                fruits = self.ask(
                    ".board",
                    "b => [...b.querySelectorAll('.badge')].map(e => parseInt(e.innerText))",
                )
                self.revealed += zip(self.cards(), fruits, strict=True)
                self.go_on()
            elif heading == "How many fruits did it pick?":
                self.estimates.append((self.cards()[0], self.slide(rng.uniform(0.05, 0.95))))
            elif heading == "Who picked more fruits?":
                side = rng.randrange(2)
                self.choices.append((*self.cards(), ["left", "right"][side]))
                self.choose(side)
            else:
                self.go_on()
        return self

    def hurry(self, until=None):
        """Reach a heading, or the end of either task, where the way there is not what is tested.

        No key or pointer is used and no frame is drawn, which makes it many times faster.
        """
        stops = [until] if until else ENDINGS
        while not any(stop in self.heading() for stop in stops):
            self.page.evaluate(HURRY, {"stops": stops, "right": RIGHT_ANSWERS})
        return self

    def hurry_to_last_answer(self):
        """Stop with only the game's last Next left to press."""
        self.hurry("Test, part 2")
        self.page.evaluate(HURRY, {"stops": ["the last trial"], "right": []})
        if self.heading().startswith("Who"):
            self.pick(".choices", 0)
        else:
            self.page.keyboard.press("End")
        return self

    def play_confidence(self, ratings, rng):
        while not any(end in self.heading() for end in ENDINGS):
            heading = self.heading()
            if heading == "A quick check":
                self.answer_check()
            elif heading.startswith("How confident"):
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
        with self.page.expect_download() as download:
            self.press(selector)
        file = folder / download.value.suggested_filename
        download.value.save_as(file)
        return file
