import numpy as np

from funclearn.study import design


def test_the_functions_have_the_ranges_in_footnote_1():
    for function, limits in [(design.linear, (10, 30)), (design.quadratic, (13, 33))]:
        values = function(design.LEARNING_CARDS)
        assert (values.min(), values.max()) == limits
        assert sorted(function(design.EXTRAPOLATION_CARDS)) == [0, 4, 12, 16, 24, 28, 36, 40]


def test_everyone_gives_18_estimates_of_cards_that_exist():
    counts = {horizon: [*design.trial_counts(horizon).values()] for horizon in range(28)}
    for horizon, (recall, interpolation, far) in counts.items():
        assert recall <= horizon and interpolation <= 27 - horizon
        assert recall + interpolation + far == 18
    assert [counts[horizon][0] for horizon in design.HORIZONS] == [0, 1, 5, 5, 10]


def test_nobody_chooses_at_the_shortest_and_longest_horizons():
    choose = [horizon for horizon in design.HORIZONS if "active" in design.learning_types(horizon)]
    assert choose == [1, 5, 22]
    assert design.learning_types(0) == ["none"] and design.learning_types(27) == ["passive"]


def test_a_pair_ties_only_where_the_weights_make_it():
    ties = [
        (order, design.PAIRS[i])
        for order, pairs in design.PAIRS_BY_ORDER.items()
        for i in np.flatnonzero([design.linear(a) == design.linear(b) for a, b in pairs])
    ]
    # With weights 3, 6, 1 on the screen, 114 and 211 both give 3 + 6 + 4 = 6 + 6 + 1.
    assert ties == [((1, 0, 2), ((1, 1, 4), (2, 1, 1)))]


def test_the_bonus_is_the_papers():
    assert design.estimate_cents([0, 5, 6, 10, 11, 20, 21]).tolist() == [6, 6, 4, 4, 2, 2, 0]
    assert 6 * 18 + design.PAIR_CENTS * len(design.PAIRS) == 140
