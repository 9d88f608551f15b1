from itertools import product

import numpy as np
import pandas as pd
import pytest

from funclearn import search


@pytest.fixture(scope="session")
def cards():
    return pd.DataFrame(product([2, 3, 4], repeat=3), columns=["x1", "x2", "x3"])


@pytest.fixture(scope="session")
def task(cards):
    return search.Task(cards, (0, 40))


@pytest.fixture(scope="session")
def functions(cards):
    return cards.eval("linear = 6*x1 + 3*x2 + x3 - 10\nquadratic = 3*x2 + x3 + 21 - x1*x1").iloc[
        :, 3:
    ]


@pytest.fixture(scope="session")
def simulator(cards, functions):
    return search.Simulator(cards, functions, (0, 40), workers=1)


@pytest.fixture(scope="session")
def choices(simulator):
    """Two agents of each model, and two random ones, at each of two horizons."""
    rng = np.random.default_rng(0)
    agents = search.draw_agents(2, [5, 22], ["linear", "quadratic"], (0.002, 0.2), (0.5, 20), rng)
    return simulator.play(agents, seed=0)
