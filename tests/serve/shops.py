"""Small imported shops, and a server that offers two of them behind a token."""

from contextlib import contextmanager
from uuid import uuid4

import polars as pl

from recgraph.graphs import Context, import_data
from tests.serve.servers import run_server

TOKEN = "a-token-for-tests"
ITEMS = {
    "id": ["1", "2", "3", "4"],
    "title": ["Green tea", "Black tea", "Teapot", "Coffee beans"],
    "brand": ["Leaf", "Leaf", "Clay", "Roast"],
    "price": [4.0, 5.0, 30.0, 9.0],
}


def import_shop():
    name = f"shop-{uuid4().hex[:8]}"
    import_data(name, pl.DataFrame(ITEMS))
    return name


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@contextmanager
def run_shops(**options):
    """Yields a client that sends the token. Its `other` data set is the server's default, and `shop` the second."""
    other, shop = import_shop(), import_shop()
    with run_server([other, shop], token=TOKEN, context=Context(cache=False), **options) as client:
        client.headers.update(bearer(TOKEN))
        client.other, client.shop = other, shop
        yield client
