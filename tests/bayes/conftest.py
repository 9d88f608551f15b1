from pathlib import Path

import pandas as pd
import pytest

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="session")
def reference():
    """Read a table of expected values by name."""
    return lambda name: pd.read_csv(REFERENCE / f"{name}.csv")
