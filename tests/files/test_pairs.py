import pandas as pd
import pytest

from funclearn import InputError
from funclearn.datasets.doozandeh import table2_pairs
from funclearn.files.pairs import MAX_TRIALS, read_pairs, read_ratings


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
