import pytest

from tests.conftest import HEADPHONES
from tests.serve.servers import run_server


@pytest.fixture(scope="session")
def client(home):
    with run_server(["demo", HEADPHONES], ["shield", "popular", "search"], concurrency=4) as client:
        yield client
