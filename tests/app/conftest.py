import pytest

from tests.support.loans import Lender


@pytest.fixture(scope="session")
def lender(api):
    return Lender(api)
