import pandas as pd
import pytest

import funclearn as fl
from funclearn.study.cleaning import clean

TABLES = ["participants", "learning", "estimates", "pairs"]


@pytest.fixture(scope="session")
def small_study():
    """A study with nothing to set aside: one card is changed in each pair that ties."""
    study = fl.simulate_study(seed=3, participants=40)
    pairs = pd.concat([study.pairs, study.set_aside["pairs"].assign(right_x3=2)])
    tables = {name: getattr(study, name) for name in TABLES}
    return clean(tables | {"pairs": pairs, "simulation": study.agents})


@pytest.fixture
def tables(small_study):
    """A clean study's tables, free to edit. Row i of a table is row i + 2 of its file."""
    return {name: getattr(small_study, name).copy() for name in TABLES}


@pytest.fixture
def save(tmp_path):
    def save(tables, **options):
        folder = tmp_path / f"étude {len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", **{"index": False, **options})
        return folder

    return save


@pytest.fixture
def assert_same():
    def assert_same(first, second):
        for name in TABLES:
            pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))

    return assert_same
