import numpy as np
import pytest

import funclearn as fl
from funclearn.claims import BONUS, Retest
from funclearn.datasets.published import read_published
from funclearn.study.accounts import Account
from funclearn.study.analyses import count_correct

PRINTED = read_published().effects.query("analysis != 'Appendix C maximal'")


def by_hand(study):
    """The 17 effects in the order printed, from the study's own tables."""
    errors = study.estimate_errors()

    def slopes(rows, y="abs_error", terms=("horizon", "passive", "quadratic"), z=False):
        people = rows.groupby("participant")[[y, *terms]].mean()
        if z:
            people["horizon"] /= people["horizon"].std(ddof=0)
        return np.linalg.lstsq(people[list(terms)].assign(one=1), people[y])[0][:-1]

    kinds = dict(list(errors.query("horizon > 0").groupby("trial_type")))
    few = errors.query("horizon < 2 and learning_type != 'passive'")
    new = ["interpolation", "extrapolation"]
    return np.concatenate(
        [
            slopes(kinds["recall"].query("horizon > 1"), z=True),
            *(slopes(kinds[kind], z=True) / kinds[kind].abs_error.std(ddof=0) for kind in new),
            *(slopes(few[few.trial_type == kind], terms=["horizon"]) for kind in new),
            slopes(count_correct(study.pair_answers().query("horizon > 0")), "correct"),
            slopes(errors.query("0 < horizon < 27")),
        ]
    )


@pytest.mark.parametrize("copies", [1, 3])
def test_agents_without_noise_give_the_effects_of_their_own_study(copies):
    account = Account(rise=1.3, slope_sd=0.7)
    study = fl.simulate_study(seed=2, participants=90, scenario=account)
    effects = Retest(study, PRINTED, copies).effects(account, seed=5)
    assert effects.drop(BONUS).to_numpy() == pytest.approx(by_hand(study))
    assert effects[BONUS] == pytest.approx(study.bonuses()["bonus"].mean())


def test_other_functions_have_no_printed_effects():
    study = fl.simulate_study(participants=10, functions={"sum": lambda *card: sum(card)})
    with pytest.raises(fl.InputError, match="the paper's two functions"):
        Retest(study, PRINTED)
