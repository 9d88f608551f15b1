"""Replaying fitted models, and the figures of a comparison."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import funclearn as fl
from funclearn import search
from funclearn.report import search_figures as draw

ARMS = pd.DataFrame({"position": np.arange(10) * 5})
HOSTILE = r"$\oops$"


def rightwards(trial):
    return {"next": 0 if trial.last is None else trial.options[:, 0] == trial.last[0] + 10}


@pytest.fixture(scope="module")
def comparison():
    """Ada always steps two arms to the right. Bo does so in one task, and stays put in one."""
    rows = [
        (name, task, played, trial, 5 * (start + stride * trial))
        for name, strides in {"ada": (2, 2), "bo": (2, 0)}.items()
        for task, stride in zip(["a", HOSTILE], strides, strict=True)
        for played, start in {"first": 0, "second": 1, "third": 1}.items()
        for trial in range(5)
    ]
    choices = pd.DataFrame(rows, columns=["participant", "task", "round", "trial", "position"])
    choices = choices.eval("outcome = 2 * position \n shown = trial == 0")
    models = {
        "right": search.Model(None, rightwards),
        "near": search.Model(None, search.nearness),
        HOSTILE: search.Model(search.MeanTracker(), search.STRATEGIES["UCB"]),
    }
    rules = {"condition": "task", "repeats": True, "score": "leave-one-round-out"}
    return fl.compare_search_models(choices, ARMS, (0, 100), models=models, **rules)


def test_each_model_plays_with_the_parameters_of_that_person_and_condition(comparison):
    replayed = search.replay_models(comparison, 2 * ARMS["position"])
    assert len(replayed) == 4 * 60
    played = replayed.set_index(["player", "participant", "task"]).sort_index()
    pd.testing.assert_frame_equal(played.loc["right", "ada"], played.loc["people", "ada"])
    staying = played.loc["near", "bo", HOSTILE]
    assert (staying["option"] == [0] * 5 + [1] * 10).mean() > 0.9
    assert played.loc["near", "bo", "a"]["step"].mean() > 0.5
    np.testing.assert_array_equal(played.loc["people", "ada"]["step"], [np.nan, 2, 2, 2, 2] * 6)
    np.testing.assert_allclose(replayed["outcome"], 10 * replayed["option"], atol=1e-12)


def test_a_function_gives_each_round_its_outcomes_and_noise_has_the_stated_size(comparison):
    def outcomes(which, rng):
        return np.full(
            10, 20 + 60 * (which == {"participant": "bo", "task": "a", "round": "third"})
        )

    settings = {"rounds": ["first", "third"], "noise_sd": 2}
    replayed = search.replay_models(comparison, outcomes, **settings)
    assert set(replayed["round"]) == {"first", "third"}
    agents = replayed.query("player != 'people'")
    high = agents.eval("participant == 'bo' and task == 'a' and round == 'third'")
    assert (agents["outcome"] - 20 - 60 * high).std() == pytest.approx(2, rel=0.25)
    assert replayed.equals(search.replay_models(comparison, outcomes, **settings))
    assert not replayed.equals(search.replay_models(comparison, outcomes, **settings, seed=2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outcomes": [1, 2]}, "10 options but 2 outcomes"),
        ({"outcomes": [np.nan] * 10}, "missing"),
        ({"models": ["left"]}, "'left' is not in"),
        ({"rounds": [1]}, "Nobody played"),
        ({"noise_sd": -1}, "noise_sd"),
    ],
)
def test_bad_input_is_named(comparison, settings, message):
    with pytest.raises(fl.InputError, match=message):
        search.replay_models(comparison, **{"outcomes": np.zeros(10)} | settings)


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    plt.close(figure)
    return figure


@pytest.mark.lengthy
def test_the_figures_show_rounds_conditions_and_models_of_ones_own(comparison):
    bars = drawn(draw.comparison_figure(comparison)).axes[2].patches
    assert [bar.get_width() for bar in bars] == comparison.summary().loc[HOSTILE, "r2"].tolist()
    assert len({to_hex(bar.get_facecolor()) for bar in bars}) == 4

    axes = drawn(draw.parameters_figure(comparison, HOSTILE)).axes
    assert {ax.get_xlabel() for ax in axes} == {"τ", "β", "error_sd"}
    assert [sum(bar.get_height() for bar in ax.patches) for ax in axes] == [2] * 6

    dots = drawn(draw.trials_figure(comparison, "ada", HOSTILE, "a")).axes[0].collections[1]
    np.testing.assert_array_equal(dots.get_offsets()[:, 1], [2, 4, 6, 8] + [3, 5, 7, 9] * 2)
    baseline = drawn(draw.trials_figure(comparison, "ada", "right", "a", rounds=["first"]))
    assert [ax.get_title() for ax in baseline.axes] == ["Choice probability", ""]

    replayed = search.replay_models(comparison, 2 * ARMS["position"])
    curve, steps = drawn(draw.replay_figure(replayed, by="task")).axes[:2]
    np.testing.assert_allclose(curve.lines[0].get_ydata(), 20 * np.arange(5) + 20 / 3)
    np.testing.assert_array_equal(steps.lines[0].get_ydata()[:4], [0, 0, 1, 0])
