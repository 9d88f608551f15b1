import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funclearn import InputError
from funclearn.datasets.doozandeh import table2_pairs
from funclearn.files.pairs import (
    MAX_TRIALS,
    parse_pairs,
    read_pairs,
    read_predictions,
    read_ratings,
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return save


def test_row_order_names_and_decimal_commas_do_not_matter(saved):
    mine = table2_pairs().sample(frac=1, random_state=1).rename(columns={"cue": "Dose"})
    text = mine.astype({"Dose": float}).to_csv(sep=";", decimal=",", index=False)
    read = read_pairs(saved(text), columns={"Dose": "cue"})
    pd.testing.assert_frame_equal(read, table2_pairs(), check_dtype=False)


def test_trial_labels(saved):
    assert read_pairs(saved("cue,criterion\n1,2\n3,4\n")).trial.tolist() == [1, 1]
    assert read_pairs(saved("trial,cue,criterion\n7,1,2\n07,3,4\n")).trial.tolist() == ["07", "7"]


def test_too_many_trials_are_refused(saved):
    rows = "".join(f"{k},1,2\n" for k in range(MAX_TRIALS + 1))
    with pytest.raises(InputError, match="limits"):
        read_pairs(saved(f"trial,cue,criterion\n{rows}"))


def test_ratings_take_the_labels_of_the_pairs(saved):
    ratings = read_ratings(saved("trial,confidence,note\n12,7.5,x\n2,0,y\n2,1,z\n"), table2_pairs())
    assert ratings.to_dict("list") == {"trial": [2, 2, 12], "confidence": [0, 1, 7.5]}


def test_every_bad_rating_is_named_by_row(saved):
    text = "participant,trial,confidence\na,1,11\na,13,5\nb,1,4\nb,1,6\n"
    with pytest.raises(InputError) as raised:
        read_ratings(saved(text), table2_pairs())
    found = [(problem.row, problem.column) for problem in raised.value.problems]
    assert found == [(2, "confidence"), (3, "trial"), (5, "trial")]


@pytest.mark.parametrize(
    "text",
    [
        "1 2.5 -4 ",
        " 1, 2.5,  −4, ",
        "1,2.5, -4",
        "1\t2.5\t-4",
        "1\t2,5\t-4",
        "1; 2,5; -4",
        "1 2,5 -4",
        "1\r\n2.5\r\n-4\r\n",
        '"1","2,5","-4"',
    ],
)
def test_typed_numbers_are_read(text):
    assert parse_pairs(text, "7 8 9").cue.tolist() == [1, 2.5, -4]


def test_typed_text_may_be_empty_or_untidy():
    assert parse_pairs("", "").empty
    assert parse_pairs("2,4,6, 8,10", "1 1.414 1.732 2 2.236").to_dict("list") == {
        "cue": [2, 4, 6, 8, 10],
        "criterion": [1, 1.414, 1.732, 2, 2.236],
    }


def test_pasted_rows_with_gaps_give_their_complete_pairs():
    pairs = parse_pairs("1\t2\t3\t4\t5\t\t7", "10\t\t30\t40\t50\t60\t70")
    assert pairs.to_numpy().tolist() == [[1, 10], [3, 30], [4, 40], [5, 50], [7, 70]]
    assert pairs.attrs["blank"] == 2


CELLS = st.one_of(st.none(), st.integers(-50, 50))


@given(st.lists(st.tuples(CELLS, CELLS), min_size=2, max_size=8), st.sampled_from("\t;, "))
def test_gaps_never_give_pairs_that_were_not_entered(rows, separator):
    cells = [["" if cell is None else str(cell) for cell in box] for box in zip(*rows, strict=True)]
    complete = [list(row) for row in rows if None not in row]
    try:
        pairs = parse_pairs(*map(separator.join, cells))
    except InputError:
        assert separator in ", " and len(complete) < len(rows)
    else:
        assert pairs.to_numpy().tolist() == complete


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 " * 13 + "24..4", r"Criteria, entry 14: expected a number.*'24\.\.4'"),
        ("1,2,3 4", "Criteria, entry 1: .*'1,2,3'"),
        ("1,000 2,000 3,000", "Criteria, entry 1: .*thousands separator"),
        ('1,"2,3', "Criteria.*quotation mark"),
        ("1,5, 2,5", "Criteria: if these commas are decimal"),
        ("1  3", "Criteria, entry 2: expected single spaces"),
        ("1 2", "3 cues but 2 criteria"),
        ("1 " * 201, "at most 200"),
    ],
)
def test_a_slip_is_named_by_box_and_entry(text, message):
    with pytest.raises(InputError, match=message):
        parse_pairs("1 2 3", text)


def test_a_prediction_finds_its_trial_however_the_number_was_saved(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("trial,cue,prediction\n2.0,4,7\n03,4,9\n")
    assert read_predictions(path, table2_pairs(), scale=(0, 20))["trial"].tolist() == [2, 3]


@pytest.mark.parametrize("rated", ["1", "1.0", "1,00", "01"])
@pytest.mark.parametrize("labels", [["1", "10", "2"], ["1.0", "10.0", "2.0"], ["1", "practice"]])
def test_a_rating_finds_its_trial_however_either_file_saved_the_number(tmp_path, labels, rated):
    (tmp_path / "p.csv").write_text("trial,cue,criterion\n" + "".join(f"{k},1,2\n" for k in labels))
    (tmp_path / "r.csv").write_text(f"participant;trial;confidence\na;{rated};7\nb;1;8\n")
    pairs = read_pairs(tmp_path / "p.csv")
    assert pairs["trial"].tolist() in ([1, 2, 10], ["1", "practice"])
    assert read_ratings(tmp_path / "r.csv", pairs)["trial"].tolist() == [pairs["trial"][0]] * 2


@pytest.mark.parametrize(
    ("second", "message"), [("1.0", "has not yet rated"), ("1.5", "a trial that has pairs")]
)
def test_another_spelling_hides_no_mistake(tmp_path, second, message):
    (tmp_path / "r.csv").write_text(f"participant,trial,confidence\na,1,7\na,{second},8\n")
    with pytest.raises(InputError, match=f"row 3.*{message}"):
        read_ratings(tmp_path / "r.csv", table2_pairs())
