import pytest

from funclearn import search
from funclearn.study import design


@pytest.mark.lengthy
def test_the_still_pictures_follow_the_library(run_notebook):
    run = run_notebook("playground", replays=3)
    state = run.table("playground_agent")
    seen = state.query("trial > 0").sort_values("trial")
    model = search.Model(search.GaussianProcess(length_scale=3), search.STRATEGIES["UCB"])
    task = search.Task(design.LEARNING_CARDS, design.OUTCOME_RANGE)
    chances = search.choice_probabilities(model, task, seen.index, seen.outcome, tau=0.05, beta=2)
    assert state.probability.tolist() == pytest.approx(chances)
    assert f"a chance of {chances.max():.0%}" in run.text
    assert "Curve 2 (falling line), confidence 7.92" in run.text

    fits, games = run.table("playground_game"), run.table("playground_rivals")
    assert games.true_model.value_counts().to_dict() == dict.fromkeys([*fits.model, "random"], 3)
    played = games.query("true_model != 'random'").groupby("true_model").true_tau.first()
    assert played.to_dict() == pytest.approx(fits.set_index("model").tau.to_dict())
    best = fits.model[fits.aic.idxmin()]
    assert f"{best} came first in {(games.model == best).sum()} of" in run.text
    assert not run.notices
