"""The search over a learner's parameters, on functions whose minimum is known."""

import numpy as np
import pytest

from funclearn._fast import grid_axis, lowest_points, survey_grid
from funclearn._fast.minimum import _taylor
from funclearn.learners.beliefs import GRID_POINTS

AXES = [grid_axis(0.1, 10, 11), grid_axis(0, 1, 11), grid_axis(-1, 1, 5)]
SHAPES = {  # of the distance from the minimum, where each is 0
    "skewed bowl": lambda d: 30 * (np.exp(d) - 1 - d).sum() + 20 * d.sum() ** 2,
    "kink": lambda d: 10 * max(d.sum(), -d.sum() / 20) + (d**2).sum(),  # as where τ meets its bound
    "curved valley": lambda d: (d**2).sum() + 500 * (d[-1] - d[0] ** 2 - d[0] / 2) ** 2,
}


def surveyed(axes, nll):
    known = {}
    survey_grid(axes, lambda point: np.array([known.setdefault(point, nll(point))]), margin=5)
    return known, nll


def lowest(axes, nll):
    return lowest_points(axes, surveyed(axes, nll))[0]


def scaled(point):
    return np.array([np.log(point[0]), *point[1:]])


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_minimum_is_found_between_the_grids_points(count, shape, seed):
    best = np.random.default_rng(seed).uniform(0.1, 0.9, count)

    def nll(point):
        return SHAPES[shape](scaled(point) - best)

    # A lone parameter gets a finer grid, and needs it: on a line, the valley is two close dips.
    axes = AXES[:count] if count > 1 else [grid_axis(0.1, 10, GRID_POINTS[1])]
    assert nll(lowest(axes, nll)) < 1e-3


def test_the_survey_follows_a_valley_between_its_coarse_points():
    axis = grid_axis(0, 10, 11)

    def nll(p):
        return 50 * min(abs(p[0] - 3), 1) - p[1] / 10 - 49 * (p == (2, 0))

    known, _ = surveyed([axis, axis], nll)
    assert min(known, key=known.get) == (3, 10)
    assert (7, 7) not in known


def test_a_steep_function_may_hide_a_deep_dip_between_coarse_points():
    # Like one real searcher's length-scale: a broad dip, and a deeper one a few steps wide.
    def nll(p):
        return 120 - max(
            118 * np.exp(-((p[0] - 28) ** 2) / 30), 125 * np.exp(-((p[0] - 13) ** 2) / 5)
        )

    assert lowest([grid_axis(0, 60, 61)], nll) == pytest.approx((13,), abs=0.01)


def test_a_minimum_beyond_a_bound_is_found_on_it():
    point = lowest(AXES[:2], lambda p: 10 * (np.log(p[0]) - p[1]) ** 2 + 5 * (p[1] - 1.5) ** 2)
    assert point == (pytest.approx(np.e, rel=1e-3), 1.0)


def test_similar_functions_ask_for_the_same_points():
    asked = []

    def nll_near(best):
        return lambda point: asked.append(point) or SHAPES["skewed bowl"](scaled(point) - best)

    bests = np.random.default_rng(0).normal(0.5, 0.02, (10, 2))
    functions = [surveyed(AXES[:2], nll_near(best)) for best in bests]
    on_grid = set(asked)
    lowest_points(AXES[:2], *functions)
    assert len(set(asked)) < len(asked) / 4
    assert len(set(asked) - on_grid) < 4 * 10


def test_another_functions_minimum_settles_no_tie():
    # Only the first function knows the second parameter, as when one round alone informs it.
    other, own = lowest_points(
        AXES[:2],
        surveyed(AXES[:2], lambda p: 9 * ((scaled(p) - [0.3, 0.437]) ** 2).sum()),
        surveyed(AXES[:2], lambda p: 9 * (np.log(p[0]) - 0.3) ** 2),
    )
    assert other == pytest.approx((np.exp(0.3), 0.437), abs=0.002)
    assert own[0] == pytest.approx(other[0], rel=0.002)
    assert abs(own[1] - other[1]) > 0.1


@pytest.mark.parametrize("width", [0.001, 0.01])
def test_a_narrow_dip_beside_a_bound_is_found(width):
    def nll(point):
        rate = point[1] / width
        return np.log(point[0]) ** 2 + 20 * point[1] - rate * np.exp(1 - rate)

    assert nll(lowest(AXES[:2], nll)) < 20 * width - 1


def test_the_models_slopes_are_exact_for_a_quadratic():
    rng = np.random.default_rng(1)
    offsets, g, root = rng.uniform(-1, 1, (40, 3)), rng.normal(size=3), rng.normal(size=(3, 3))
    slopes, h = _taylor(offsets, offsets @ g + ((offsets @ root) ** 2).sum(axis=1) / 2)
    assert slopes == pytest.approx(np.tile(g, (7, 1)), abs=1e-3)
    assert h == pytest.approx(root @ root.T, abs=1e-3)


def test_a_search_that_slid_past_a_dip_is_repeated():
    axes, well = [grid_axis(0, 10, 11)] * 2, np.array([2.5, 4.6])

    def valley(p):
        floor = 0.02 * (p[0] - 4.6) ** 2 + 5 * (p[1] - 3.8 - 0.4 * p[0]) ** 2
        return floor - 2 * np.exp(-((p - well) ** 2).sum() / 0.09)

    bowl = surveyed(axes, lambda p: ((p - well) ** 2).sum())
    assert lowest_points(axes, surveyed(axes, valley), bowl)[0] == pytest.approx(well, abs=0.05)
