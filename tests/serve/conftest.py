import pytest

from tests.conftest import HEADPHONES
from tests.serve.servers import serving


@pytest.fixture(scope="session")
def client(home):
    with serving(["demo", HEADPHONES], ["shield", "popular", "search"], concurrency=4) as client:
        yield client
