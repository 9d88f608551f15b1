import pytest

from funclearn.claims import check_claims
from funclearn.datasets.published import read_published


@pytest.fixture
def published():
    return read_published()


@pytest.fixture(scope="session")
def claims():
    return check_claims().set_index("key", drop=False)
