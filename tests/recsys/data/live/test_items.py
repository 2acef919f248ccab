"""Items that are added, changed, hidden and removed without an import."""

import random

import numpy as np
import polars as pl
import pytest

from recgraph.core.neural.encoder import Encoder
from recgraph.graphs import RecgraphError, bm25, dense, fold_data, get_item, remove_items, upsert_items
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog import catalog as catalog_module
from recgraph.recsys.catalog.filters import match_value
from recgraph.recsys.data.live.fold import merge_live_writes
from tests.recsys.data.live.shops import Shop
from tests.recsys.data.sheets import write_file
from tests.recsys.data.test_variants import SHOPIFY

MOWER = {"id": "n1", "title": "Zephyrine Lawn Mower XK900", "brand": "Quorvax", "price": 25, "wireless": True}


def test_a_new_price_counts_in_the_next_request(database):
    shop = Shop()
    assert "0102" not in shop.find("under 30")
    assert upsert_items(shop.name, [{"id": "0102", "price": 5}])["changed"] == 1
    assert shop.find("the cheapest", k=1) == ["0102"]
    assert get_item(shop.name, "0102")["attributes"]["brand"] == "Larkwell"


@pytest.mark.parametrize("is_large", [False, True])
def test_a_new_item_is_found_by_meaning_name_code_and_brand(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(catalog_module, "LARGE_CATALOG_SIZE", 5)
    shop = Shop()
    upsert_items(shop.name, [MOWER])
    for request in ["something to cut the grass", "zephyrin lawn mover", "XK900", "wireless, by Quorvax"]:
        assert shop.find(request)[0] == "n1", request
    assert shop.find("a mower", method=dense)[0] == "n1"
    assert "n1" not in shop.find("a mower, not Quorvax")
    assert "n1" not in shop.find("like the Zephyrine Lawn Mower XK900")
    assert shop.find(liked=["n1"])


def test_old_words_stop_matching_a_reworded_item(shop):
    upsert_items(shop.name, [{"id": "0402", "title": "Vessel Kettle", "description": "Boils water for tea."}])
    assert shop.find("boil water for tea")[0] == "0402"
    assert shop.find("waterproof, for the shower")[0] != "0402"
    assert shop.find(filters=[{"field": "description", "op": "any", "value": ["suction"]}]) == []


def test_only_new_text_is_embedded_and_only_once(shop, monkeypatch):
    shop.find("a cable")
    embedded = []
    encode = Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: embedded.extend(texts) or encode(self, texts))
    upsert_items(shop.name, [{"id": "0101", "price": 3}, {"id": shop.name, "title": f"Kite {shop.name}"}])
    shop.find("a cable")
    fold_data(shop.name)
    assert embedded == [f"Kite {shop.name}"]


def test_a_large_batch_is_embedded_before_any_request(shop, monkeypatch):
    shop.find("a kite")
    upsert_items(shop.name, [{"id": number, "title": f"Kite {number}", "wireless": True} for number in range(10)])
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: pytest.fail(f"embedded {texts}"))
    assert shop.find("a kite", method=bm25, k=1)[0].isdigit()
    assert len(Resources(shop.context).engine.dense_index) == 26


def test_hiding_and_removing_keep_an_item_out_until_it_is_back(shop):
    upsert_items(shop.name, [{"id": "0403", "hidden": True}])
    assert remove_items(shop.name, ["0101"])["removed"] == 1
    assert {"0101", "0403"}.isdisjoint(shop.find(k=100))
    assert (get_item(shop.name, "0403")["hidden"], get_item(shop.name, "0101")) == (True, None)
    assert remove_items(shop.name, "0101")["notes"][0]["code"] == "unknown_item"

    upsert_items(shop.name, [{"id": "0403", "hidden": False}, {"id": "0101", "title": "Stride Two"}])
    assert {"0101", "0403"} <= set(shop.find(k=100))
    assert get_item(shop.name, "0101")["attributes"] == {}
    assert "0101" not in shop.find(user="0042", k=100)  # who bought it before


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "0102", "price": "cheap"}, "price holds numbers, and 'cheap' is not one"),
        ({"id": "0102", "price": float("inf")}, "is not one"),
        ({"id": "0102", "prcie": 3}, "Did you mean 'price'"),
        ({"id": "0102", "wireless": "maybe"}, "holds yes or no"),
        ({"id": "0102", "title": " "}, "title is empty"),
        ({"id": "0102", "brand": {"name": "Acme"}}, "no text"),
        ({"id": "102", "price": 3}, "a new one needs a title"),
        ({"price": 3}, "no id"),
        ("0102", "no dictionary"),
    ],
)
def test_a_bad_row_is_named_and_the_batch_changes_nothing(row, message):
    shop = Shop(embed=False)
    with pytest.raises(RecgraphError, match=f"Row 2 of the items.*{message}"):
        upsert_items(shop.name, [{"id": "0101", "price": 1}, row])
    assert get_item(shop.name, "0101")["attributes"]["price"] == 19.99


def test_a_file_is_read_as_the_import_read_its_own(tmp_path):
    shop = Shop(embed=False, types={"Category": "skip"})
    text = 'SKU;Product Name;Price;Colours;Category\n0101;;"1.250,50 €";;x\n007;Café Bell;3,5;Red|Gold;x\n'
    report = upsert_items(shop.name, write_file(tmp_path, "stock.csv", text))
    assert (report["added"], report["changed"], report["notes"][0]["code"]) == (1, 1, "left_out")
    assert get_item(shop.name, "007")["attributes"] == {"colours": ["Red", "Gold"], "price": 3.5}
    stride = get_item(shop.name, "0101")
    assert (stride["title"], stride["attributes"]["price"]) == ("Larkwell Stride", 1250.5)
    assert upsert_items(shop.name, tmp_path / "stock.csv")["unchanged"] == 2


def test_derived_numbers_follow_their_text():
    items = pl.DataFrame(
        {"id": ["a", "b"], "title": ["A", "B"], "weight": ["250 g", "1 kg"], "released": ["1999-01-02"] * 2}
    )
    shop = Shop(items=items, interactions=None, embed=False)
    upsert_items(shop.name, {"id": "a", "weight": "1.5 kg", "released": "2020-05-06"})
    attributes = get_item(shop.name, "a")["attributes"]
    assert (attributes["weight_g"], attributes["year"]) == (1500, 2020)


def test_a_variants_stock_and_price_are_set_by_its_sku(tmp_path):
    shop = Shop(items=write_file(tmp_path, "shopify.csv", SHOPIFY), interactions=None)
    assert shop.find("a red tee in stock under 15") == []
    upsert_items(shop.name, [{"id": "T-1", "Variant Inventory Qty": 5, "Variant Price": 14.5}])
    upsert_items(shop.name, [{"id": "hat", "title": "Hat", "size": ["Small", "Large"], "variant_price": 9}])
    upsert_items(shop.name, [{"id": "fleece", "status": "draft"}])
    with pytest.raises(RecgraphError, match="variant_inventory_qty of its own"):
        upsert_items(shop.name, [{"id": "tee", "variant_inventory_qty": 5}])
    for _ in ("live", "folded"):
        assert shop.find("a red tee in stock under 15") == ["tee"]
        assert shop.find("size Large under 23") == ["hat"]
        assert get_item(shop.name, "tee")["attributes"]["variant_inventory_qty"] == 15
        assert get_item(shop.name, "fleece")["hidden"]
        fold_data(shop.name)


def test_an_item_comes_back_with_its_new_variants(tmp_path):
    shop = Shop(items=write_file(tmp_path, "shopify.csv", SHOPIFY), interactions=None)
    remove_items(shop.name, ["mug", "tee"])
    upsert_items(shop.name, [{"id": "mug", "title": "Mug", "size": ["Small", "Medium"], "variant_price": 1}])
    upsert_items(shop.name, [{"id": "tee", "title": "Tee", "size": "Large", "variant_price": 1}])
    assert (shop.find("size Medium under 2"), shop.find("size Small under 2")) == (["mug"], ["mug"])


def test_a_new_food_is_held_to_diets():
    titles = ["Chicken Soup", "Tomato Soup", "Beef Stew", "Lentil Curry", "Apple Pie", "Bean Salad"]
    shop = Shop(items=pl.DataFrame({"id": titles, "title": titles}), interactions=None)
    assert "Tomato Soup" in shop.find("vegetarian")
    upsert_items(shop.name, [{"id": "n", "title": "Pork Chops"}, {"id": "Tomato Soup", "title": "Bacon Soup"}])
    assert {"n", "Tomato Soup"}.isdisjoint(shop.find("vegetarian"))


def test_every_version_agrees_with_a_catalogue_built_from_its_rows():
    shop = Shop(embed=False)
    live = Resources(shop.context).live_data
    rng = random.Random(0)
    words = ["red", "cable", "loud", "soft", "Black"]
    versions = []
    for _ in range(40):
        item = rng.choice(["0101", "0102", "0403", "n1", "n2"])
        cells = {"price": rng.choice([None, 3, 4.5]), "brand": rng.choice(words), "colours": rng.sample(words, 2)}
        cells |= {"description": " ".join(rng.sample(words, 2)), "hidden": rng.random() < 0.3}
        if rng.random() < 0.2:
            remove_items(shop.name, item)
        else:
            upsert_items(
                shop.name, {"id": item, "title": rng.choice(words), **dict(rng.sample(list(cells.items()), 2))}
            )
        versions.append((live.read().catalog, merge_live_writes(live).dataset.catalog))

    def describe(catalog):
        is_shown = ~np.isin(np.arange(len(catalog)), catalog.hidden_rows)
        masks = [match_value(catalog, [field], word) for field in catalog.column_types for word in [*words, 4.5]]
        return [{catalog.ids[row] for row in np.flatnonzero(mask & is_shown)} for mask in masks], set(catalog.rows)

    rng.shuffle(versions)  # a slow request reads an old version after newer ones
    for edited, rebuilt in versions:
        assert describe(edited) == describe(rebuilt)
