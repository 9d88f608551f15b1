from functools import cache

import numpy as np
import pytest
from scipy import stats

from funclearn import judge_relation, search
from funclearn.datasets import function_estimation as source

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
            here = (x.min() <= at <= x.max()) == (region == "inside")
            if len(people) > 10 and here and np.isfinite(model):
                for person in people:
                    others = drawn[people[people != person]].mean()
                    gaps[person].append(abs(np.clip([model, others], -1, 1) - drawn[person]))
    return np.mean([np.mean(own, axis=0) for own in gaps if own], axis=0)


def check_interval(row, gaps):
    """It is a paired t interval over sets."""
    margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
    assert [row.low, row.high] == pytest.approx([gaps.mean() - margin, gaps.mean() + margin])
    assert (row.closer_in, row.sets) == ((gaps < 0).sum(), len(gaps))


def check_differences(run):
    by_set, differences = run.table("real_curves_sets"), run.table("real_curves_differences")
    for row in differences.itertuples():
        sets = by_set[by_set.region == row.region]
        sets = sets if row.verdict == "Together" else sets[sets.verdict == row.verdict]
        check_interval(row, sets["Confidence model"] - sets[row.rival])
    return differences


def check_held_out(run, drawings):
    """Outside the points, each set is scored by the variant that is best on the other sets."""
    screen, sets = search.Task(source.GRID, (-1, 1)), drawings.plots.point_set.unique()

    @cache
    def defined(x, y):
        """No model is scored where Doozandeh's power curve has no value."""
        judgement = judge_relation(x, y)
        return judgement.fits[judgement.best_curve].defined(source.GRID)

    def distance(learner, point_set):
        def curve(x, y):
            mean = search.predict(learner, screen, x, y).mean
            return np.where(defined(tuple(x), tuple(y)), mean, np.nan)

        return distances_on_one_set(drawings, point_set, "outside", curve)[0]

    table = np.array([[distance(each, s) for each in search.COMPOSITES.values()] for s in sets])
    held_out = [own[(table.sum(axis=0) - own).argmin()] for own in table]
    by_set = run.table("real_curves_sets").query("region == 'outside'").sort_values("point_set")
    assert by_set["Composite GP"].tolist() == pytest.approx(table[:, -2])
    for row in run.table("real_curves_composite").query("region == 'outside'").itertuples():
        check_interval(row, held_out - by_set[row.rival])


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_conclusions_on_real_drawings(run, open_data):
    by_set = run.table("real_curves_sets").set_index(["point_set", "region"])
    expected = distances_on_one_set(
        source.load_drawings(open_data),
        7,
        "outside",
        lambda x, y: judge_relation(x, y).predict(source.GRID),
    )
    ours = by_set.loc[(7, "outside"), ["Confidence model", "Other people"]]
    assert ours.tolist() == pytest.approx(expected)
    differences = check_differences(run)
    assert set(differences.sets) == {5, 7, 12}
    assert ((differences.low > 0) == (differences.rival == "Other people")).all()
    closer = differences.query("high < 0")[["verdict", "region", "rival"]]
    assert closer.to_numpy().tolist() == [["Together", "inside", "Linear learner"]]
    assert run.states("Inside", "confidence model", "closer to", "linear learner", "too small")

    outside = run.table("real_curves_composite").query("region == 'outside'")
    assert outside.query("difference > 0").rival.tolist() == ["Other people"]
    assert outside.query("high < 0").rival.tolist() == ["GP"]
    assert run.states("Outside", "composite", "closer to", "GP") and "further from" not in run.text
    assert (by_set.verdict.groupby("point_set").first() != "Relation").sum() == 7
    assert run.states("no relation", 7, 12)


@pytest.mark.slow
def test_things_to_try_on_made_up_drawings(run_notebook, made_up):
    run = run_notebook("08_real_curves", tried=True, open_data=str(made_up))
    by_set = run.table("real_curves_sets").set_index(["point_set", "region"])
    assert by_set.verdict.groupby("point_set").first().eq("Relation").tolist() == [1, 1, 0, 0]
    for region in ["inside", "outside"]:
        drawings = source.load_drawings(made_up)
        expected = distances_on_one_set(drawings, 2, region, lambda x, y: -source.GRID)
        ours = by_set.loc[(2, region), ["Confidence model", "Other people"]]
        assert ours.tolist() == pytest.approx(expected)
    check_held_out(run, drawings)

    differences = check_differences(run)
    assert len(differences.query("rival != 'Nearest point'")) == 18
    assert "Nearest point" in set(differences.rival) & set(run.table("real_curves_composite").rival)

    def nearest(x, y):
        return [y[np.argmin(abs(x - at))] for at in source.GRID]

    expected = distances_on_one_set(drawings, 1, "outside", nearest)[0]
    assert by_set["Nearest point"][1, "outside"] == pytest.approx(expected)
