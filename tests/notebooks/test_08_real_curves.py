import numpy as np
import pytest
from scipy import stats

from funclearn import judge_relation
from funclearn.datasets import function_estimation as source
from funclearn.datasets.doozandeh import table2_pairs, table2_predictions

X = np.linspace(-0.51, 0.51, 6)
SETS = [0.5 * X, -X, [0.2, -0.2, 0.3, -0.3, 0.2, -0.2], [0.1, 0.4, -0.4, 0.3, -0.1, 0.2]]


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Two lines and two zigzags at two zooms. Some of 14 people draw further than others."""
    folder, rng = tmp_path_factory.mktemp("drawings"), np.random.default_rng(1)
    stimuli, responses = [], []
    for item, (y, zoom) in enumerate((np.array(y), zoom) for y in SETS for zoom in (1, 2)):
        stimuli += [f"1,{item},{a / zoom},{b / zoom},6,{zoom},1" for a, b in zip(X, y, strict=True)]
        for person in range(14):
            along, slope = np.linspace(-1, 1, 40) * rng.uniform(0.6, 1), rng.normal(0, 0.3)
            responses += [f"{person},{item},{a},{slope * a}" for a in along]
    (folder / source.STIMULI).parent.mkdir()
    for file, rows in {source.STIMULI: stimuli, source.RESPONSES: responses}.items():
        (folder / file).write_text("\n".join(rows) + "\n")
    return folder


def distances_on_one_set(drawings, point_set, region, heights_of):
    """The mean over people of their mean distance from a model, and from the other people."""
    gaps = [[] for _ in drawings.heights]
    for plot in np.flatnonzero(drawings.plots.point_set == point_set):
        x, y = drawings.points[plot]
        for at, model, drawn in zip(
            source.GRID, heights_of(x, y), drawings.heights[:, plot].T, strict=True
        ):
            people = np.flatnonzero(np.isfinite(drawn))
            if len(people) > 10 and (x.min() <= at <= x.max()) == (region == "inside"):
                for person in people:
                    others = drawn[people[people != person]].mean()
                    gaps[person].append(abs(np.clip([model, others], -1, 1) - drawn[person]))
    return np.mean([np.mean(own, axis=0) for own in gaps if own], axis=0)


def check_differences(run, groups):
    """Each interval is a paired t interval over sets."""
    by_set, differences = run.table("real_curves_sets"), run.table("real_curves_differences")
    for _, row in differences.iterrows():
        sets = by_set[(by_set[groups] == row[groups]).all(axis=1)]
        gaps = sets["Confidence model"] - sets[row.rival]
        margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
        assert [row.low, row.high] == pytest.approx([gaps.mean() - margin, gaps.mean() + margin])
        assert row.sets == sets.point_set.nunique()
    return differences


@pytest.mark.lengthy
def test_made_up_drawings_and_table_2(run_notebook, made_up):
    run = run_notebook("08_real_curves", open_data=str(made_up))
    by_set = run.table("real_curves_sets").set_index(["point_set", "region"])
    assert by_set.verdict.groupby("point_set").first().eq("Relation").tolist() == [1, 1, 0, 0]
    for region in ["inside", "outside"]:
        drawings = source.load_drawings(made_up)
        expected = distances_on_one_set(drawings, 2, region, lambda x, y: -source.GRID)
        ours = by_set.loc[(2, region), ["Confidence model", "Other people"]]
        assert ours.tolist() == pytest.approx(expected)
    assert len(check_differences(run, ["verdict", "region"])) == 12

    printed, errors = table2_predictions(), run.table("real_curves_table2").set_index("trial")
    expected = (printed.model - printed.human).abs().groupby(printed.trial).mean()
    assert errors["Confidence model"].to_dict() == pytest.approx(expected.to_dict(), abs=0.01)
    flat = (12.5 - printed.human).abs().groupby(printed.trial).mean()
    assert errors["GP"][[1, 3]].tolist() == pytest.approx(flat[[1, 3]].tolist(), abs=0.3)
    assert "Without the 2 trials" in run.text
    assert "the errors are 0.85 and 0.80" in run.text


@pytest.mark.lengthy
def test_over_sets_no_model_is_reliably_closest_to_real_drawings(run_notebook, open_data):
    run = run_notebook("08_real_curves", open_data=str(open_data))
    by_set = run.table("real_curves_sets").set_index(["point_set", "region"])
    expected = distances_on_one_set(
        source.load_drawings(open_data),
        7,
        "outside",
        lambda x, y: judge_relation(x, y).predict(source.GRID),
    )
    ours = by_set.loc[(7, "outside"), ["Confidence model", "Other people"]]
    assert ours.tolist() == pytest.approx(expected)
    differences = check_differences(run, ["verdict", "region"])
    assert set(differences.sets) == {5, 7}
    assert ((differences.low > 0) == (differences.rival == "Other people")).all()
    assert (differences.high > 0).all()
    assert "closer to people in 0 and further in 0" in run.text
    assert "no relation in 7 of the 12 sets" in run.text
    assert "ρ = −0.72" in run.text


@pytest.mark.slow
def test_things_to_try(run_notebook, made_up):
    run = run_notebook("08_real_curves", tried=True, open_data=str(made_up))
    differences = check_differences(run, ["region"])
    assert (len(differences), set(differences.sets)) == (8, {4})

    def nearest(x, y):
        return [y[np.argmin(abs(x - at))] for at in source.GRID]

    expected = distances_on_one_set(source.load_drawings(made_up), 1, "outside", nearest)[0]
    by_set = run.table("real_curves_sets").set_index(["point_set", "region"])
    assert by_set["Nearest point"][1, "outside"] == pytest.approx(expected)

    seen, asked = table2_pairs().query("trial == 2"), table2_predictions().query("trial == 2")
    assert seen.criterion.tolist() == [6, 10, 14]
    errors = run.table("real_curves_table2").set_index("trial")
    assert errors["Nearest point"][2] == pytest.approx(abs(asked.human - [6, 10, 14]).mean())
