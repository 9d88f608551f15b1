import numpy as np
import pytest

from funclearn.study import design


def test_the_functions_have_the_ranges_in_footnote_1():
    for function, limits in [(design.linear, (10, 30)), (design.quadratic, (13, 33))]:
        values = function(design.LEARNING_CARDS)
        assert (values.min(), values.max()) == limits
        assert sorted(function(design.EXTRAPOLATION_CARDS)) == [0, 4, 12, 16, 24, 28, 36, 40]


@pytest.mark.parametrize("function", design.FUNCTIONS.values())
def test_the_pairs_follow_the_papers_rule_without_ties(function):
    pairs = np.array(design.PAIRS)
    assert (pairs[:3, 0] != pairs[:3, 1]).tolist() == np.eye(3, dtype=bool).tolist()
    assert (2 * pairs[3:].max(axis=2) > pairs[3:].sum(axis=2)).all()
    winners = np.sign(function(pairs[:, 0]) - function(pairs[:, 1]))
    assert sorted(winners) == [-1] * 4 + [1] * 4


def test_the_bonus_is_the_papers():
    assert design.estimate_cents([0, 5, 6, 10, 11, 20, 21]).tolist() == [6, 6, 4, 4, 2, 2, 0]
    most = 6 * sum(design.trial_counts(22).values()) + design.PAIR_CENTS * len(design.PAIRS)
    assert most == 140
