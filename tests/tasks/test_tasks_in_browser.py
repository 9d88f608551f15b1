"""A script plays the pages. What it saw and did must be what the collected study says."""

import json
import time
from collections import Counter
from random import Random

import pandas as pd
import pytest

import funclearn as fl
from funclearn.cli import main
from funclearn.confidence import compare_variants, confidence_errors
from funclearn.datasets.doozandeh import table2_pairs
from funclearn.resources import EXPERIMENT
from funclearn.tasks import collect, read_record

pytestmark = pytest.mark.browser

GAMES = [("active", 22, "mouse"), ("passive", 5, "keyboard"), ("none", 0, "touch")]
GAMES += [("active", 1, "keyboard"), ("passive", 27, "touch")]
RATINGS = {"keyboard": [6, 10, 5, 0, 1, 2, 3, 0, 7, 4, 5, 2], "touch": [0, 8, *[5] * 9, 1]}
AUTHORS_PAIRS = "422/344 322/244 141/212 222/311 114/211 322/222 232/222 223/222"
BLOCKED = "Object.defineProperty(window, 'localStorage', {get() { throw Error('blocked') }})"


def linked(links, learning_type, horizon):
    return links[(links["learning_type"] == learning_type) & (links["horizon"] == horizon)].iloc[0]


def game_address(links, learning_type, horizon):
    return f"monsters.html?participant={linked(links, learning_type, horizon).participant}"


@pytest.fixture(scope="module")
def played(player, links, tmp_path_factory):
    """The players by participant, those of the confidence task, and the collected study."""
    records, games, raters = tmp_path_factory.mktemp("records"), {}, []
    for learning_type, horizon, hand in GAMES:
        link = linked(links, learning_type, horizon)
        person = games[link.participant] = player(link.link, hand)
        with person.page.expect_navigation():
            person.press("a[href^=monsters]")
        person.play_monsters(Random(horizon)).save(records)
    for hand, ratings in RATINGS.items():
        raters.append(player("confidence.html", hand).play_confidence(ratings, Random(1)))
        raters[-1].name = f"visitor-{read_record(raters[-1].save(records))['id']}"
    study = tmp_path_factory.mktemp("study")
    assert "Used 7 of 7 files" in str(collect(records, study))
    return games, raters, study


def test_the_study_holds_what_each_player_saw_and_did(played, links):
    games, _, folder = played
    study = fl.read_study(folder)
    assert set(study.exclusions["reason"]) <= {"tied pair"}
    all_pairs = pd.read_csv(folder / "pairs.csv", dtype={"participant": str})
    circumstances = study.participants[["record_version", "check_attempts", "assigned_by"]]
    assert circumstances.drop_duplicates().to_numpy().tolist() == [[3, 1, "link"]]
    assert len(study.participants.merge(links)) == len(GAMES)  # each in the link's condition

    for person in study.participants.itertuples():
        game, names = games[person.participant], [person.x1_name, person.x2_name, person.x3_name]

        def own(table, who=person.participant):
            return table[table["participant"] == who].sort_values("trial").to_dict("records")

        def card(row, side="", names=names):
            return {name: row[f"{side}x{i}"] for i, name in enumerate(names, 1)}

        assert game.revealed == [(card(row), row["outcome"]) for row in own(study.learning)]
        assert game.estimates == [(card(row), row["estimate"]) for row in own(study.estimates)]
        pairs = [(card(row, "left_"), card(row, "right_"), row["choice"]) for row in own(all_pairs)]
        assert game.choices == pairs
        shown = [sorted("".join(map(str, c.values())) for c in pair[:2]) for pair in game.choices]
        assert sorted(shown) == sorted(sorted(pair.split("/")) for pair in AUTHORS_PAIRS.split())
        first = next(heading for heading in game.headings if "part 1" in heading)
        assert ("How many" in first) == (person.first_test == "estimates")
        bonus = study.bonuses().set_index("participant").loc[person.participant, "bonus"]
        assert game.page.inner_text("#bonus") == f"${bonus:.2f}"

    counts = study.estimate_errors().groupby(["horizon", "trial_type"]).size().unstack(fill_value=0)
    assert counts.to_dict("list") == {
        "recall": [0, 1, 5, 5, 10],
        "interpolation": [10, 9, 5, 5, 0],
        "extrapolation": [8, 8, 8, 8, 8],
    }


def test_a_tied_pair_is_kept_but_earns_nothing(player, pages, links, tmp_path):
    page = player("monsters.html").page
    tied = "n => `${dealFor(ASSIGNMENTS[n][1]).features}` == 'cheeky,friendly,funny'"
    link = next(n for n in links.sort_values("horizon")["participant"] if page.evaluate(tied, n))
    game = player(f"monsters.html?participant={link}", "keyboard")
    assert "up to $1.36" in game.hurry("How it works").text("main")
    collect(game.hurry().save(tmp_path / "records").parent, tmp_path / "study")
    study = fl.read_study(tmp_path / "study")
    assert study.exclusions[["reason", "rows"]].to_numpy().tolist() == [["tied pair", 1]]
    assert f"${study.bonuses()['bonus'].item():.2f} out of $1.36" in game.text(".prize")


def test_the_confidence_task_shows_table_2_and_asks_after_ratings_above_5(played):
    _, raters, folder = played
    table2 = [
        rows[["cue", "criterion"]].to_numpy().tolist()
        for _, rows in table2_pairs().groupby("trial")
    ]
    ratings = pd.read_csv(folder / "ratings.csv", index_col="participant")
    predictions = pd.read_csv(folder / "predictions.csv", index_col="participant")
    for rater, given, asked in zip(raters, RATINGS.values(), [[1, 2, 9], [2]], strict=True):
        assert rater.sets == table2
        assert ratings.loc[rater.name, "confidence"].tolist() == given
        own = predictions.loc[rater.name, ["trial", "cue", "prediction"]]
        assert own.to_numpy().tolist() == rater.predictions
        assert own["trial"].tolist() == sorted(asked * 3)


def test_the_collected_study_can_be_analysed(played):
    *_, folder = played
    study = fl.read_study(folder)
    comparison = fl.compare_search_models(study.search_choices(), study.options, (0, 40))
    assert comparison.fits["choices"].tolist() == [22] * 6
    errors = confidence_errors(
        compare_variants(table2_pairs()), pd.read_csv(folder / "ratings.csv")
    )
    model = pd.Series([4.691, 7.024, 6.369, 0, 0, 7.916, 8.794, 0, 0, 8.168, 7.538, 7.025])
    by_hand = (model - pd.DataFrame(RATINGS).mean(axis=1)).abs().mean()
    assert errors["standard"] == pytest.approx(by_hand, abs=0.01)


def assert_resumes(person):
    def screen():
        parts = person.page.locator("h1, .progress, .board, .apparatus, .pairs").all_inner_texts()
        return person.cards(), person.cards(".marked"), parts

    before = screen()
    person.page.reload()
    assert screen() == before
    assert "Welcome back" in person.page.inner_text("main")


@pytest.mark.parametrize("script", [None, BLOCKED], ids=["storage", "storage blocked"])
def test_a_reload_resumes(player, pages, links, script):
    game, rng = player(game_address(links, "passive", 5), script=script), Random(1)
    game.hurry("Reveal the marked card").reveal(rng)
    assert_resumes(game)
    game.hurry("How many fruits did it pick?").slide(0.3)
    assert_resumes(game)
    assert ("will not keep your place" in game.page.inner_text("main")) == bool(script)

    game.page.goto(f"{pages.as_uri()}/confidence.html")
    game.go_on()
    game.go_on()
    game.answer_check()
    game.go_on()
    game.go_on()
    assert_resumes(game)
    assert game.page.inner_text(".dial b") == "10"


def test_slips_are_not_answers(player, links):
    game = player(game_address(links, "passive", 5))
    game.page.dblclick("button.primary")
    assert game.heading() == "How it works"
    game.hurry("Reveal the marked card").press(".slot:not(.marked)")
    assert game.cards(".open") == []
    assert game.page.is_disabled("button.primary")

    game.hurry("How many fruits did it pick?").go_on()
    assert game.text(".hint") == "Choose your answer on the line first."
    assert game.text(".progress").startswith("Monster 1 of")


def test_a_slider_suggests_no_answer(player, links):
    game = player(game_address(links, "none", 0), "keyboard")
    game.hurry("How many fruits did it pick?")
    # Wherever the handle rests, an untouched slider looks the same.
    track = game.page.locator(".track")
    resting = track.screenshot()
    game.ask("[type=range]", "input => input.value = 3")
    assert track.screenshot() == resting
    game.page.reload()
    assert "arrow keys" in game.text("main")
    for key, answer in [("ArrowRight", 21), ("ArrowDown", 19), ("End", 40), ("Home", 0)]:
        assert game.text(".reading") == "?"
        game.page.keyboard.press(key)
        assert game.text(".reading") == str(answer)
        assert track.screenshot() != resting
        game.go_on()


def test_a_slider_takes_the_value_under_the_finger(player, links):
    game = player(game_address(links, "none", 0), "touch")
    game.hurry("How many fruits did it pick?")
    box = game.page.locator("[type=range]").bounding_box()
    step = (box["width"] - box["height"]) / 40
    screen = game.page.context.new_cdp_session(game.page)

    def touch(kind, *values, up=0):
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2 - up}
        points = [middle | {"x": middle["x"] + (value - 20) * step} for value in values]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    game.page.wait_for_timeout(600)
    # The first is a tap on the unseen handle, and the second begins beside the handle.
    for start, end in [(21, 21), (30, 8)]:
        touch("Start", start)
        touch("Move", end)
        touch("End")
        game.page.wait_for_selector(f".reading:text-is('{end}')")

    touch("Start", 33)  # a swipe scrolls the page, and leaves the answer alone
    for up in range(5, 100, 10):
        touch("Move", 33, up=up)
    touch("End")
    game.page.wait_for_function("scrollY > 0")
    assert game.text(".reading") == "8"


def test_one_tap_too_many_leaves_the_board_up(player, links):
    game = player(game_address(links, "passive", 5), "touch")
    game.hurry("Reveal the marked card")
    for _ in range(5):
        game.press(".dock .secondary")
        spots = [game.centre(".dock .secondary", across) for across in (0.1, 0.5, 0.9)]
        game.press(".marked")
    for spot in spots:
        game.page.touchscreen.tap(*spot)
    assert len(game.cards(".open")) == 5


@pytest.mark.parametrize("counted", [True, False], ids=["double click", "two uncounted taps"])
def test_the_second_half_of_a_double_click_does_nothing(player, links, counted):
    game = player(game_address(links, "none", 0), "keyboard").hurry_to_last_answer()
    # Whatever the last screen puts under the pointer, make it a way out.
    game.page.evaluate(
        """() => new MutationObserver((_, observer) => {
            observer.disconnect();
            const cover = h("a", {href: "#left", style: "position: fixed; inset: 0"});
            document.querySelector("main").append(cover);
        }).observe(document.querySelector("main"), {childList: true})"""
    )
    spot = game.centre("button.primary", 0.5)
    if counted:
        game.page.mouse.dblclick(*spot)
    else:  # sent together, so that a busy machine cannot part them
        screen, now = game.page.context.new_cdp_session(game.page), time.time()
        for i, kind in enumerate(["mousePressed", "mouseReleased"] * 2):
            event = {"type": kind, "x": spot[0], "y": spot[1], "timestamp": now + i / 20}
            screen.send("Input.dispatchMouseEvent", event | {"button": "left", "clickCount": 1})
    assert game.heading() == "Thank you for playing" and not game.page.evaluate("location.hash")
    game.page.mouse.click(spot[0] + 100, spot[1])
    game.page.wait_for_function("location.hash === '#left'")


@pytest.mark.parametrize("page", ["index", "monsters", "confidence"])
def test_the_first_screen_says_who_is_playing(player, page):
    assert "playing as a visitor" in player(f"{page}.html?participan=3").text("main")
    assert "You are participant 3" in player(f"{page}.html?participant=3").text("main")


def test_the_check_explains_a_wrong_answer_and_counts_attempts(player, links, tmp_path):
    game = player(game_address(links, "none", 0), "keyboard")
    game.hurry("A quick check").go_on()  # not an attempt
    game.answer_check(["Its looks", "Good answers in the test"])
    assert game.page.locator(".reminder").all_inner_texts() == [
        "Not quite. Predict from the three numbers. A monster’s looks do not matter.",
        "",
    ]
    game.go_on()  # nor is this
    game.page.reload()
    assert read_record(game.hurry().save(tmp_path))["check_attempts"] == 2


def test_consent_comes_first_and_stays_text(player, tmp_path):
    text = "Étude </script><b>one</b> & ${two}\r\n- a\r\n- b\r\n\r\nAsk me."
    (tmp_path / "consent.txt").write_bytes(text.encode("windows-1252"))
    options = ["--consent", str(tmp_path / "consent.txt"), "--horizons", "0"]
    assert main(["experiment", str(tmp_path / "pages"), *options]) == 0
    game = player(f"{tmp_path.as_uri()}/pages/monsters.html?participant=1", "keyboard")
    shown = game.page.locator(".consent p").all_inner_texts()
    assert shown == ["Étude </script><b>one</b> & ${two}\n- a\n- b", "Ask me."]
    game.press("button.secondary")
    assert game.heading() == "You are not taking part"
    game.page.reload()
    assert game.heading() == "Before you take part"
    assert read_record(game.hurry().save(tmp_path))["consent"]


def test_arrow_keys_cross_the_board(player, links):
    game = player(game_address(links, "active", 1), "keyboard")
    game.hurry("Choose which cards to reveal")
    for key in ["Tab", "ArrowDown", "ArrowRight", "Space", "ArrowRight", "Space"]:
        game.page.keyboard.press(key)
    assert game.cards(".open") == [game.cards()[10]]


def offers_a_record(page, address):
    page.goto(address)
    return page.locator("textarea, button:text('Save')").count() > 0


def test_a_shared_browser_keeps_a_record_for_its_own_link(player, pages, links, tmp_path):
    own = f"{pages.as_uri()}/{game_address(links, 'none', 0)}"
    game = player(own + "&email=someone@example.org", "keyboard").hurry()
    text = game.page.input_value("textarea")
    assert "someone" not in text

    tab = game.page.context.new_page()
    for other in ["index.html", "monsters.html"]:
        for link in ["?participant=32", ""]:
            assert not offers_a_record(tab, f"{pages.as_uri()}/{other}{link}")
    tab.goto(own.replace("monsters.html", "index.html"))
    assert "not saved yet" in tab.inner_text("a[href^=monsters]")
    assert offers_a_record(tab, own)

    # The page cannot tell whether the download or the copy worked.
    assert read_record(game.save(tmp_path)) == json.loads(text)
    game.page.dispatch_event("textarea", "copy")
    for other in ["index.html", "monsters.html"]:
        assert not offers_a_record(tab, f"{pages.as_uri()}/{other}?participant=32")
    assert offers_a_record(tab, own)
    tab.click("text=Not you?")
    assert tab.inner_text("h1") == "Please open your own link"


def test_only_the_saved_file_erases_a_record_and_a_new_start_is_counted(player, links, tmp_path):
    game = player(game_address(links, "none", 0), "keyboard").hurry()
    assert not game.page.is_visible(".afterwards")
    saved, prize = game.save(tmp_path), game.text(".prize")

    def show(text):
        (tmp_path / "shown.txt").write_text(text)
        with game.page.expect_file_chooser() as chooser:
            game.press(".afterwards button")
        chooser.value.set_files(tmp_path / "shown.txt")

    for wrong in [saved.read_text()[:-9], saved.read_text().replace("left", "lft", 1)]:
        show(wrong)
        game.page.wait_for_selector("text=nothing was erased")
        assert offers_a_record(game.page, game.page.url)
    show(saved.read_text())
    game.page.wait_for_selector("text=no longer holds a copy")
    assert not offers_a_record(game.page, game.page.url) and game.text(".prize") == prize
    assert "choice" not in game.page.evaluate("JSON.stringify(localStorage)")
    game.press("button.plain")
    game.press("button.secondary")
    assert read_record(game.hurry().save(tmp_path))["restarts"] == 1


def test_a_visitors_record_goes_with_the_tab(player):
    game = player("confidence.html", "keyboard").hurry()
    assert not offers_a_record(game.page.context.new_page(), game.page.url)
    with game.page.expect_event("dialog") as warning:
        game.page.reload()
    assert warning.value.type == "beforeunload" and game.page.is_visible("text=Save my record")


@pytest.mark.parametrize("link", ["37", "", "constructor", "<b>me</b>"])
def test_an_unknown_link_starts_no_game(player, link):
    assert player(f"monsters.html?participant={link}").heading() == "This link is not on our list"


def test_chance_is_even_in_the_checkouts_pages(player):
    page = player((EXPERIMENT / "monsters.html").as_uri()).page
    draws = page.evaluate(
        """() => range(1, 3600).map(() => {
            const fields = monsterFields(), deal = dealFor(fields.shuffle);
            const cell = Object.keys(MONSTERS.cells[0]).map(name => fields[name]);
            const looks = [...deal.looks, ...deal.pairLooks, ...deal.estimateLooks.slice(0, 18)];
            const marked = deal.cards[deal.marks[0]];
            return [cell, deal.features, deal.blocks, marked, deal.pairs[0], new Set(looks).size]
                .map(value => JSON.stringify(value));
        })"""
    )
    for values, kinds in zip(zip(*draws, strict=True), [32, 6, 6, 27, 16, 1], strict=True):
        counts, expected = Counter(values), 3600 / kinds
        assert len(counts) == kinds
        assert max(abs(n - expected) for n in counts.values()) < 6 * expected**0.5
    assert draws[0][-1] == str(27 + 16 + 18)  # every test shows new monsters
