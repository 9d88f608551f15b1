"""The template must find the model that made a table, with no edit but the table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError
from scipy import special, stats

NAME = "11_your_own_task"
TILES = np.array(list(product(range(6), range(3)))) * 10


def walkers(folder, rounds, tau):
    """People who ignore outcomes from 0 to 50, and step near their last tile."""
    rng, rows = np.random.default_rng(1), []
    truths = {label: rng.uniform(0, 50, len(TILES)) for label in rounds}
    for person, label in product(range(10), rounds):
        tile = rng.integers(len(TILES))
        for trial in range(15):
            rows.append((f"P{person}", label, trial, *TILES[tile], truths[label][tile], trial == 0))
            steps = np.linalg.norm(TILES - TILES[tile], axis=1) / 10
            tile = rng.choice(len(TILES), p=special.softmax(-steps / tau))
    columns = ["participant", "round", "trial", "x", "y", "outcome", "shown"]
    choices = pd.DataFrame(rows, columns=columns)
    choices.drop(columns=["round"] * (len(rounds) == 1)).to_csv(folder / "own.csv", index=False)
    tiles = pd.DataFrame(TILES, columns=["x", "y"])
    truth = pd.concat(tiles.assign(round=label, outcome=y) for label, y in truths.items())
    return str(folder / "own.csv"), truth


def test_the_committed_outputs_are_current(run):
    run.check_committed_outputs()


def test_the_example_finds_its_own_model_and_weights(run):
    fits = run.table("own_task_fits")
    assert not run.notices and fits.simulated.all()
    assert run.states("GP-sticky", "predicts best")
    r2 = fits.pivot(index="participant", columns="model", values="r2")
    r2["random choice"] = 0
    for row in run.table("own_task_differences").itertuples():
        gaps = r2["GP-sticky"] - r2[row.rival]
        margin = stats.t.ppf(0.975, len(r2) - 1) * gaps.sem()
        assert [row.low, row.high] == pytest.approx([gaps.mean() - margin, gaps.mean() + margin])

    medians = run.table("own_task_parameters").set_index("parameter")
    assert medians.bold.tolist() == pytest.approx([8, 8, 0.7], rel=0.25)
    assert medians.careful.tolist() == pytest.approx([8, -2, 0.7], rel=0.25)
    assert medians.index[medians.p < 0.05].tolist() == ["weight_sd"]

    played = run.table("own_task_replay").set_index("player")[["Mean outcome", "Mean step"]]
    assert played.loc["GP-sticky"].tolist() == pytest.approx(played.loc["people"], rel=0.05)


def test_another_table_and_nothing_else(run_notebook, tmp_path):
    file, _ = walkers(tmp_path, ["a", "b", "c"], tau=0.8)
    table = pd.read_csv(file)
    table.assign(outcome=table.outcome.mask(table.index == 3, -99)).to_csv(file, index=False)
    with pytest.raises(CellExecutionError, match="is -99 in row 5"):
        run_notebook(NAME, choices_file=file)
    table.assign(shown=table.shown.map({True: "TRUE", False: "FALSE"})).to_csv(
        file, index=False, sep=";", decimal=",", encoding="utf-8-sig"
    )  # as a German Excel saves it
    run = run_notebook(NAME, choices_file=file)
    assert not run.notices and "simulated" not in run.table("own_task_fits")
    assert run.states("10 people", "18 options") and run.states("nearness", "predicts best")
    medians = run.table("own_task_parameters").set_index("parameter")
    assert medians.everyone.to_dict() == pytest.approx({"tau": 0.8}, rel=0.15)
    assert "do not play" in run.text


@pytest.mark.slow
def test_models_play_on_the_tables_own_scale(run_notebook, tmp_path):
    file, truth = walkers(tmp_path, ["a", "b", "c"], tau=0.8)
    files = {"choices_file": file, "truth_file": str(tmp_path / "truth.csv")}
    truth.iloc[::-1].to_csv(files["truth_file"], index=False)
    earned = run_notebook(NAME, **files).table("own_task_replay").set_index("player")
    assert earned["Mean outcome"][["people", "nearness"]].tolist() == pytest.approx(
        [truth.outcome.mean()] * 2, abs=3
    )
    truth.assign(outcome=2 * truth.outcome).to_csv(files["truth_file"], index=False)
    with pytest.raises(CellExecutionError, match=r"InputError.*: The true outcomes do not match"):
        run_notebook(NAME, **files)


@pytest.mark.slow
def test_one_round_of_guesses_has_no_winner(run_notebook, tmp_path):
    file, _ = walkers(tmp_path, [1], tau=np.inf)
    run = run_notebook(NAME, choices_file=file)
    assert run.states("aic") and run.states("undecided", "random choice")
    assert "predicts best" not in run.text


@pytest.mark.slow
def test_the_things_to_try(run_notebook):
    run = run_notebook(NAME, tried=True)
    r2 = run.table("own_task_models").set_index("model").r2
    assert r2["with lapses"] == pytest.approx(r2["GP-sticky"], abs=0.01)
    pooled = run.table("own_task_population").set_index(["parameter", "group"])
    assert pooled.high["weight_sd", "careful"] < 0 < pooled.low["weight_sd", "bold"]
