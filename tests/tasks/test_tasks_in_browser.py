"""A script plays the pages. What it saw and did must be what the collected study says."""

import json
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
BLOCKED = "Object.defineProperty(window, 'localStorage', {get() { throw Error('blocked') }})"


def linked(pages, learning_type, horizon):
    links = pd.read_csv(pages / "links.csv", dtype={"participant": str})
    return links[(links["learning_type"] == learning_type) & (links["horizon"] == horizon)].iloc[0]


def game_address(pages, learning_type, horizon):
    return f"monsters.html?participant={linked(pages, learning_type, horizon).participant}"


@pytest.fixture(scope="module")
def played(player, pages, tmp_path_factory):
    """The players by participant, those of the confidence task, and the collected study."""
    records, games, raters = tmp_path_factory.mktemp("records"), {}, []
    for learning_type, horizon, hand in GAMES:
        link = linked(pages, learning_type, horizon)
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


def test_the_study_holds_what_each_player_saw_and_did(played, pages):
    games, _, folder = played
    study, links = (
        fl.read_study(folder),
        pd.read_csv(pages / "links.csv", dtype={"participant": str}),
    )
    assert study.exclusions.empty
    assert len(study.participants.merge(links)) == len(GAMES)  # each in the link's condition

    for person in study.participants.itertuples():
        game, names = games[person.participant], [person.x1_name, person.x2_name, person.x3_name]

        def own(table, who=person.participant):
            return table[table["participant"] == who].sort_values("trial").to_dict("records")

        def card(row, side="", names=names):
            return {name: row[f"{side}x{i}"] for i, name in enumerate(names, 1)}

        assert game.revealed == [(card(row), row["outcome"]) for row in own(study.learning)]
        assert game.estimates == [(card(row), row["estimate"]) for row in own(study.estimates)]
        pairs = [
            (card(row, "left_"), card(row, "right_"), row["choice"]) for row in own(study.pairs)
        ]
        assert game.choices == pairs
        first = next(heading for heading in game.headings if "part 1" in heading)
        assert ("How many" in first) == (person.first_test == "estimates")
        bonus = study.bonuses().set_index("participant").loc[person.participant, "bonus"]
        assert game.page.inner_text("#bonus") == f"${bonus:.2f}"

    counts = study.estimate_errors().groupby(["horizon", "trial_type"]).size().unstack(fill_value=0)
    assert counts.to_dict("list") == {
        "recall": [0, 0, 5, 5, 5],
        "interpolation": [5, 5, 5, 5, 0],
        "extrapolation": [8, 8, 8, 8, 8],
    }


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


@pytest.mark.slow
def test_the_notebooks_run_on_the_collected_study(played, tmp_path):
    *_, folder = played
    notebooks = ["01_data", "04_search_models", "06_confidence"]
    ratings = ["-p", "ratings_file", str(folder / "ratings.csv")]
    assert main(["run", *notebooks, "--data", str(folder), "--out", str(tmp_path), *ratings]) == 0
    models = pd.read_csv(tmp_path / "tables" / "search_models.csv")
    assert models["n"].tolist() == [1] * 6 and "simulated" not in models
    errors = pd.read_csv(tmp_path / "tables" / "confidence_errors.csv", index_col="variant")
    direct = confidence_errors(
        compare_variants(table2_pairs()), pd.read_csv(folder / "ratings.csv")
    )
    assert errors["error"].to_dict() == pytest.approx(direct.to_dict())


def assert_resumes(person):
    def screen():
        parts = person.page.locator("h1, .progress, .board, .apparatus, .pairs").all_inner_texts()
        return person.cards(), person.cards(".marked"), parts

    before = screen()
    person.page.reload()
    assert screen() == before
    assert "Welcome back" in person.page.inner_text("main")


@pytest.mark.parametrize("script", [None, BLOCKED], ids=["storage", "storage blocked"])
def test_a_reload_resumes(player, pages, script):
    game, rng = player(game_address(pages, "passive", 5), script=script), Random(1)
    game.play_monsters(rng, until="Reveal the marked card").reveal(rng)
    assert_resumes(game)
    game.play_monsters(rng, until="How many fruits did it pick?").slide(0.3)
    assert_resumes(game)
    assert ("will not keep your place" in game.page.inner_text("main")) == bool(script)

    game.page.goto(f"{pages.as_uri()}/confidence.html")
    for _ in range(4):
        game.go_on()
    assert_resumes(game)
    assert game.page.inner_text(".dial b") == "10"


def test_slips_are_not_answers(player, pages):
    game = player(game_address(pages, "passive", 5))
    game.page.dblclick("button.primary")
    assert game.heading() == "How it works"
    game.page.dblclick("button.primary")
    game.press(".slot:not(.marked)")
    assert game.cards(".open") == []
    assert not game.page.is_visible("button.primary")

    game.play_monsters(Random(1), until="How many fruits did it pick?").go_on()
    assert game.page.inner_text(".hint") == "Move the slider to your answer first."
    assert game.slide(0.5) == 20  # a click on the resting handle is an answer
    assert game.page.inner_text(".progress").startswith("Monster 2 of")


def test_arrow_keys_cross_the_board(player, pages):
    game = player(game_address(pages, "active", 1), "keyboard")
    game.play_monsters(Random(1), until="Choose which cards to reveal")
    for key in ["Tab", "ArrowDown", "ArrowRight", "Space", "ArrowRight", "Space"]:
        game.page.keyboard.press(key)
    assert game.cards(".open") == [game.cards()[10]]


def test_people_who_share_a_browser_are_kept_apart(player, pages, tmp_path):
    address = game_address(pages, "none", 0)
    game = player(address + "&email=someone@example.org").play_monsters(Random(1))
    text = game.page.input_value("textarea")
    assert "someone" not in text

    other_tab = game.page.context.new_page()
    for link in ["?participant=36", ""]:
        other_tab.goto(f"{pages.as_uri()}/monsters.html{link}")
        assert other_tab.inner_text("h1") == "The monster game"
    other_tab.goto(f"{pages.as_uri()}/{address}")
    other_tab.click("text=Not you?")
    other_tab.click("button:text('Start again')")
    game.page.wait_for_selector("h1:text('The monster game')")  # the first tab follows

    # The first person never saved, and their record is still there.
    game.page.goto(f"{pages.as_uri()}/index.html")
    game.press("summary")
    assert read_record(game.save(tmp_path, "details button")) == json.loads(text)


@pytest.mark.parametrize("link", ["37", "", "constructor", "<b>me</b>"])
def test_an_unknown_link_starts_no_game(player, link):
    assert player(f"monsters.html?participant={link}").heading() == "This link is not on our list"


def test_chance_is_even_in_the_checkouts_pages(player):
    page = player((EXPERIMENT / "monsters.html").as_uri()).page
    draws = page.evaluate(
        """() => range(1, 3600).map(() => {
            const { shuffle, ...cell } = visitorAssignment(), deal = dealFor(shuffle);
            const looks = [...deal.looks, ...deal.pairLooks, ...deal.estimateLooks.slice(0, 18)];
            const marked = deal.cards[deal.marks[0]];
            return [cell, deal.features, deal.blocks, marked, deal.pairs[0], new Set(looks).size]
                .map(value => JSON.stringify(value));
        })"""
    )
    for values, kinds in zip(zip(*draws, strict=True), [36, 6, 6, 27, 16, 1], strict=True):
        counts, expected = Counter(values), 3600 / kinds
        assert len(counts) == kinds
        assert max(abs(n - expected) for n in counts.values()) < 6 * expected**0.5
    assert draws[0][-1] == str(27 + 16 + 18)  # every test shows new monsters
