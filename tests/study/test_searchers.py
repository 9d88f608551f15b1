from dataclasses import replace

import numpy as np
import pytest

from funclearn import InputError, planning
from funclearn.datasets.published import read_published
from funclearn.study.searchers import IDEAL, MODEL_MIX, TUNED, Population

PRINTED = read_published().models.set_index("model")[["r2", "best"]].astype(float)


def test_194_agents_follow_the_models_in_the_printed_numbers():
    agents = TUNED.draw(194, np.random.default_rng(0))
    assert agents.model.value_counts().to_dict() == PRINTED.best.to_dict() == MODEL_MIX
    assert (agents.beta.notna() == agents.model.str.endswith("UCB")).all()


@pytest.mark.parametrize(("population", "uncertainty_tau"), [(TUNED, 0.055 / 3.5), (IDEAL, 0.05)])
def test_traits_are_log_normal_around_their_medians(population, uncertainty_tau):
    agents = population.draw(20_000, np.random.default_rng(0)).set_index("model")
    logs = np.log(agents.loc["GP-UCB"])
    assert np.exp(logs.mean()).tolist() == pytest.approx([population.tau, population.beta], 0.03)
    assert logs.std().tolist() == pytest.approx([0.5, 0.5], 0.03)
    assert agents.tau["GP-uncertainty"].median() == pytest.approx(uncertainty_tau, 0.05)


@pytest.mark.parametrize("traits", [(0, 1), (1, -1), (1, 1, -0.5), (np.nan, 1), ("high", 1)])
def test_impossible_traits_are_refused(traits):
    with pytest.raises(InputError):
        Population(*traits)


@pytest.mark.parametrize("n", [-1, 2.5, "many"])
def test_the_number_of_agents_is_whole(n):
    with pytest.raises(InputError, match="whole number"):
        TUNED.draw(n, np.random.default_rng(0))


@pytest.mark.lengthy
def test_on_fresh_agents_the_tuned_medians_fit_better_than_far_ones():
    def miss(population):
        pool = planning.play_paper(population.draw(388, np.random.default_rng(101)), 101, workers=1)
        return ((pool.mean() - PRINTED.r2) ** 2).mean()

    others = [replace(TUNED, tau=TUNED.tau * factor) for factor in (0.5, 2)]
    assert miss(TUNED) < min(map(miss, others))
