import pytest

from tests.recsys.data.live.shops import Shop


@pytest.fixture
def shop():
    return Shop()
