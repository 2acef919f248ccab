"""A small shop with stock, margins, orders and clicks, for the tests of listings and of the owner's policy."""

from uuid import uuid4

import polars as pl

from recgraph.graphs import Context, import_data, method

BRANDS = ("Acme", "Bolt", "Corvo", "Dune")
KINDS = ("Wireless Headphones", "Steel Kettle", "Wool Blanket")
# Item n is of the kind n // 12 and the brand n % 4. Every fifth is sold out.
ITEMS = [
    {
        "id": f"p{n}",
        "title": f"{KINDS[n // 12]} {name}",
        "brand": BRANDS[n % 4],
        "price": 10 + 7 * n % 40,
        "stock": n % 5,
        "margin": 0.91 if n % 6 == 5 else 0.13,
        "supplier": "Zenith" if n % 2 else "Quasar",
    }
    for n, name in enumerate("Alto Brio Cleo Dora Elba Faro Gala Halo Iris Juno Kilo Luna".split() * 3)
]
EVENTS = [
    ("ann", "p1", "purchase", "o1"),
    ("ann", "p13", "purchase", "o1"),
    ("ann", "p26", "purchase", "o2"),
    ("bo", "p1", "purchase", "o3"),
    ("bo", "p13", "purchase", "o3"),
    ("bo", "p14", "purchase", "o3"),
    ("cy", "p2", "impression", None),
    ("cy", "p3", "click", None),
    ("cy", "p4", "purchase", "o4"),
    ("cy", "p4", "impression", None),
    ("cy", "p6", "dislike", None),
]


class Shop:
    """The shop, imported under a name of its own."""

    def __init__(self, items=ITEMS, events=EVENTS):
        self.name = uuid4().hex
        self.context = Context(data=self.name, model="none", memory=self.name)
        frame = pl.DataFrame(events, ["user", "item_id", "event", "order_id"], orient="row") if events else None
        import_data(self.name, pl.DataFrame(items), frame, embed=False)

    def ask(self, request="", using="shield", **inputs):
        return method(using).invoke({"request": request, **inputs}, context=self.context)

    def list_ids(self, request="", using="shield", **inputs):
        return get_ids(self.ask(request, using, **inputs))


def get_ids(answer):
    return [item["id"] for item in answer["items"]]


def get_codes(answer):
    return [note["code"] for note in answer["notes"]]
