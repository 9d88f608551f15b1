import pandas as pd
import pytest

from funclearn.cli import main
from funclearn.errors import InputError
from funclearn.resources import EXPERIMENT
from funclearn.tasks import DataPipe, write_experiment
from funclearn.tasks.conditions import PAPER, assign, choose_conditions, parse_functions
from funclearn.tasks.confidence_design import confidence_trials
from funclearn.tasks.publishing import write_demo

CONDITION = ["learning_type", "function_type", "horizon"]


def test_the_checkout_holds_the_librarys_design(tmp_path):
    write_experiment(tmp_path / "pages", participants=36, seed=1)
    remedy = "copy design.js from `funclearn experiment DIR --participants 36` to experiment/"
    written = (tmp_path / "pages" / "design.js").read_text()
    assert (EXPERIMENT / "design.js").read_text() == written, remedy


def test_links_name_every_participant(tmp_path):
    write_experiment(tmp_path / "new" / "pages", participants=5, seed=3)
    links = pd.read_csv(tmp_path / "new" / "pages-links.csv")
    assert links["link"].tolist() == [f"index.html?participant={n}" for n in range(1, 6)]
    assert links[CONDITION].equals(assign(5, 3)[CONDITION])


def test_links_that_were_handed_out_keep_their_conditions():
    assert assign(3, 1).to_numpy().tolist() == [
        ["1", "active", "linear", 5, "pairs", 939657400],
        ["2", "passive", "quadratic", 22, "estimates", 1973981854],
        ["3", "passive", "linear", 1, "pairs", 1244602557],
    ]


@pytest.mark.parametrize("end", ["", "/", "/index.html"])
def test_links_are_ready_to_send_and_are_not_published(tmp_path, end):
    written = write_experiment(tmp_path / "pages", 2, host=f"https://example.org/~me{end}")
    first = pd.read_csv(written.links)["link"][0]
    assert first == "https://example.org/~me/index.html?participant=1"
    assert {file.suffix for file in written.folder.iterdir()} == {".html", ".css", ".js"}


def test_a_list_may_be_extended_but_not_replaced(tmp_path):
    links = tmp_path / "private" / "list.csv"
    write_experiment(tmp_path / "short", 5, links=links)
    write_experiment(tmp_path / "long", 9, links=links)
    with pytest.raises(InputError, match="holds another list"):
        write_experiment(tmp_path / "other", 20, seed=2, links=links)
    assert pd.read_csv(links)[CONDITION].equals(assign(9, 1)[CONDITION])
    assert not (tmp_path / "other").exists()


def test_only_online_pages_may_reach_a_host(tmp_path):
    write_demo(tmp_path / "demo")
    written = write_experiment(tmp_path / "online", datapipe=DataPipe("abc123"))
    assert "with 32 conditions" in str(written)
    assert {entry.name for entry in tmp_path.iterdir()} == {"demo", "online"}
    for folder, allowed, count in [
        ("demo", "'none'", 3),
        ("online", "https://pipe.jspsych.org", 2),
    ]:
        pages = [page.read_text() for page in (tmp_path / folder).glob("*.html")]
        assert [f'"connect-src {allowed};' in page for page in pages] == [True] * count


def test_a_researcher_chooses_the_conditions(tmp_path):
    functions = ["--functions", "linear", "Falling = 50 - 6*x1 - 3*x2 - x3"]
    options = [*functions, "--horizons", "10", "0", "--learning", "active", "--participants", "8"]
    assert main(["experiment", str(tmp_path / "pages"), *options]) == 0
    links = pd.read_csv(tmp_path / "pages-links.csv")
    assert links.groupby(CONDITION)["first_test"].nunique().to_dict() == {
        ("active", "falling", 10): 2,
        ("active", "linear", 10): 2,
        ("none", "falling", 0): 2,
        ("none", "linear", 0): 2,
    }


def test_formulas_give_whole_fruits():
    texts = ["bowl=(x1-3)^2 + abs(x2-x3)", "halves=x1 + 0.5", "flat=7"]
    outcomes = choose_conditions(parse_functions(texts)).outcomes
    assert outcomes["bowl"]["5,1,5"] == 8 and set(outcomes["flat"].values()) == {7}
    assert [outcomes["halves"][f"{x1},2,2"] for x1 in (2, 3, 4)] == [3, 4, 5]
    assert choose_conditions(parse_functions(["quadratic", "linear"]), [27, 22, 5, 1, 0]) == PAPER


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--functions falling", "NAME=FORMULA"),
        ("--functions f=x4", "cannot be computed"),
        ("--functions f=6x1", "cannot be computed"),
        ("--functions f=1/(x1-3)", "'f'"),
        ("--functions f=20*x1", "expected 0 to 40"),
        ("--functions f=x1 f=x2", "a name of its own"),
        ("--functions linear=x1", "the paper's function"),
        ("--functions é=x1", "function's name"),
        ("--horizons 28", "from 0 to 27"),
        ("--learning none", "Horizon 0"),
        ("--horizons 5 27 --learning active", "learning there is passive"),
        ("--currency pounds", "USD or GBP"),
        ("--tasks monster", "monsters, confidence or both"),
        ("--host example.org", "https://"),
        ("--host https://example.org/?a=1", "without ?"),
        ("--host http://example.org --datapipe abc", "https://"),
        ("--datapipe https://example.org/abc", "experiment ID"),
        ("--datapipe abc --completion-url C0DE", "https://"),
        ("--datapipe abc --links list.csv", "no list of links"),
        ("--completion-url https://example.org", "need --datapipe"),
        ("--links pages/list.csv", "is private"),
        ("--consent form.docx", "as plain text"),
        ("--consent absent.txt", "no such file"),
    ],
)
def test_bad_options_write_nothing(tmp_path, monkeypatch, capsys, options, reason):
    monkeypatch.chdir(tmp_path)
    assert main(["experiment", "pages", *options.split()]) == 1
    assert reason in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="in use"):
        write_experiment(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("participants", "seed"), [(0, 1), (10**9, 1), (2.5, 1), (5, -1)])
def test_bad_settings_write_nothing(tmp_path, participants, seed):
    with pytest.raises(InputError, match="must be"):
        write_experiment(tmp_path / "pages", participants, seed)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(10))
def test_assignments_are_balanced_wherever_recruiting_stops(seed):
    people = assign(128, seed)
    assert (people.groupby([people.index // 16, *CONDITION]).size() == 1).all()
    assert people.groupby([*CONDITION, "first_test"]).size().tolist() == [4] * 32
    signs = [
        people["learning_type"].map({"active": 1, "passive": -1, "none": 0})
        * (people["horizon"] < 27),
        people["function_type"].map({"linear": 1, "quadratic": -1}),
        people["first_test"].map({"estimates": 1, "pairs": -1}),
    ]
    assert max(sign.cumsum().abs().max() for sign in signs) <= 2
    # Learning type is not tied to the function or the order either.
    assert max((signs[0] * sign).cumsum().abs().max() for sign in signs[1:]) <= 4


def test_the_seed_alone_decides_and_a_list_can_be_extended():
    assert assign(100, 4).head(25).equals(assign(25, 4))
    assert not assign(25, 4)[CONDITION].equals(assign(25, 5)[CONDITION])
    assert assign(720, 1)["shuffle"].is_unique


def test_each_set_asks_below_among_and_above_its_cues():
    assert [trial["trial"] for trial in confidence_trials()] == list(range(1, 13))
    for trial in confidence_trials():
        cues = [cue for cue, _ in trial["pairs"]]
        below, among, above = trial["asked"]
        assert 0 <= below < min(cues) < among < max(cues) < above <= 25
        assert among not in cues
