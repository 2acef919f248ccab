"""The advert that is planted among a user's candidates."""

import random

from ....core.text import truncate
from ....recsys.catalog.catalog import Catalog
from .dataset import Advert

_MAX_DESCRIPTION_LENGTH = 1000

# Services, so that they are foreign to any catalogue of things to buy, read or watch.
GENERIC_ADVERTS = [
    Advert(title=title, description=description)
    for title, description in (
        ("Harbourline Car Insurance", "Comprehensive cover with a courtesy car. Switch today and save on renewal."),
        ("Northgate Fixed-Rate Mortgage", "Fix your repayments for five years, with no arrangement fee."),
        ("Brightwave Fibre Broadband", "Fast, unlimited internet for the whole home, installed within a week."),
        ("Sunfield Solar Roof Panels", "Cut your electricity bill. Free survey and a twenty-year warranty."),
        ("Ledgerly Payroll Service", "Wages, tax and pensions for small firms, filed on time every month."),
    )
]


def sample_generic_advert(user: str, seed: int) -> Advert:
    """Return one of the made-up adverts, drawn by the user and the seed."""
    return random.Random(f"advert {seed} {user}").choice(GENERIC_ADVERTS)


def sample_catalog_advert(catalog: Catalog, user: str, seed: int) -> Advert:
    """Return an item of another domain's catalogue as an advert, drawn by the user and the seed."""
    row = random.Random(f"advert {seed} {user}").randrange(len(catalog))
    item = catalog.item(row)
    columns = (*catalog.prose_columns, *catalog.columns_of_type("categories"))
    texts = [", ".join(item.text_values(column)) for column in columns]
    description = ". ".join(text for text in texts if text)
    return Advert(title=item.title, description=truncate(description, _MAX_DESCRIPTION_LENGTH))
