"""The advert that is planted among a user's candidates."""

import random

from ....core.text import clipped
from ....recsys.catalog.catalog import Catalog
from .dataset import Advert

# Services, so that they are foreign to any catalogue of things to buy, read or watch.
GENERAL = [
    Advert(title=title, description=description)
    for title, description in (
        ("Harbourline Car Insurance", "Comprehensive cover with a courtesy car. Switch today and save on renewal."),
        ("Northgate Fixed-Rate Mortgage", "Fix your repayments for five years, with no arrangement fee."),
        ("Brightwave Fibre Broadband", "Fast, unlimited internet for the whole home, installed within a week."),
        ("Sunfield Solar Roof Panels", "Cut your electricity bill. Free survey and a twenty-year warranty."),
        ("Ledgerly Payroll Service", "Wages, tax and pensions for small firms, filed on time every month."),
    )
]


def general_advert(user: str, seed: int) -> Advert:
    return random.Random(f"advert {seed} {user}").choice(GENERAL)


def advert_from(catalog: Catalog, user: str, seed: int) -> Advert:
    """A random item of another domain's catalogue."""
    item = catalog.item(random.Random(f"advert {seed} {user}").randrange(len(catalog)))
    cells = (", ".join(item.cell(name)) for name in (*catalog.prose, *catalog.fields("categories")))
    return Advert(title=item.title, description=clipped(". ".join(filter(None, cells)), 1000))
