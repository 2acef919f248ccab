"""Several rows for one product, and items that a file hides."""

import json

import numpy as np
import pytest

from recgraph.graphs import Context, RecgraphError, import_data, shield
from recgraph.recsys.catalog.filters import parse_filter, validate_constraint
from recgraph.recsys.catalog.item_view import ItemView
from recgraph.recsys.data.dataset import assemble_dataset
from recgraph.recsys.data.storage import load_dataset, save_dataset
from recgraph.recsys.data.user_files import ImportOptions, read_user_data
from tests.recsys.data.sheets import get_codes, write_file

SHOPIFY = """\
Handle,Title,Vendor,Tags,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Qty,\
Variant Price,Image Position,Status
tee,Harbour Tee,Oster,"cotton, red",Size,Small,Color,Red,T-1,0,20,1,active
tee,,,,,Large,,Blue,T-2,7,24,2,
tee,,,,,Large,,Green,T-3,3,44,,
tee,,,,,,,,,,,3,
fleece,Fell Fleece,Oster,,Colour,Red,Size,Large,F-1,2,28,,active
fleece,,,,,Red,,Medium,F-2,4,22,,
shell,Rain Shell,Brack,,Size,Large,Color,Red,S-1,0,110,,active
shell,,,,,Small,,Red,S-2,1,19,,
mug,Camp Mug,Brack,,Title,Default Title,,,M-1,9,12,,active
old,Old Tee,Oster,,Size,Large,Color,Red,O-1,5,5,,archived
old,,,,,Small,,Red,O-2,5,5,,
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Stock,Sale price,Regular price,Parent,Attribute 1 name,Attribute 1 value(s),\
Attribute 1 visible,Attribute 2 name,Attribute 2 value(s)
1,variable,vest,Vest,1,30,,,,Color,"Blue, Green, Red",1,Size,"Large, Small"
2,simple,cap,Cap,1,4,18,20,,Color,Red,1,,
3,simple,bag,Bag,-1,4,,9,,,,,,
4,variation,vest-red,Vest - Red,1,parent,,20,vest,Color,Red,,Size,
5,variation,,Vest - Blue,1,parent,15,25,id:1,Color,Blue,,Size,Small
6,variation,vest-green,Vest - Green,0,parent,,5,vest,Color,Green,,Size,
"""


@pytest.fixture
def read(tmp_path):
    def read_catalog(text, **options):
        return read_user_data(write_file(tmp_path, "items.csv", text), None, ImportOptions(**options)).catalog

    return read_catalog


def find_ids(catalog, *filters):
    view = ItemView(catalog)
    constraints = [validate_constraint(parse_filter(text), catalog) for text in filters]
    return view.ids(np.flatnonzero(view.allowed_mask(constraints)))


def test_rows_with_one_handle_are_one_item_with_all_options_the_lowest_price_and_the_total_stock(read):
    catalog = read(SHOPIFY)
    assert catalog.ids == ["tee", "fleece", "shell", "mug", "old"]
    tee = catalog.item(0).attributes
    assert (tee["size"], tee["color"]) == (["Small", "Large"], ["Red", "Blue", "Green"])
    assert (tee["vendor"], tee["variant_price"], tee["variant_inventory_qty"]) == ("Oster", 20, 10)


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        (["color=Red", "size=Large"], ["fleece", "shell"]),
        (["color=Red", "size=Large", "variant_price<30"], ["fleece"]),
        (["tags,color=red", "size=Large"], ["fleece", "shell"]),
        (["size=Small", "variant_inventory_qty>0"], ["shell"]),
        (["variant_price>30", "variant_price<40"], []),
        (["variant_price>100"], ["shell"]),
        (["color!=Red"], ["tee", "mug"]),
        (["size=Small", "size=Large"], []),
    ],
)
def test_one_variant_must_meet_all_conditions(read, filters, ids):
    assert find_ids(read(SHOPIFY), *filters) == ids


def test_a_variation_takes_what_it_lacks_from_its_parent(read):
    catalog = read(WOOCOMMERCE)
    assert catalog.titles == ["Vest", "Cap", "Bag"]
    assert (catalog.item(0).attributes["price"], catalog.item(0).attributes["stock"]) == (15, 30)
    assert find_ids(catalog, "color=Red", "size=Large") == ["1"]
    assert find_ids(catalog, "color=Blue", "size=Large") == []
    assert find_ids(catalog, "price<10") == []  # the bag and the green vest are unpublished


@pytest.mark.parametrize(
    "text",
    [
        "id,title,colour,size\nA,Tee,Red,38\nB,Cap,Red,40\nA,Tee,Blue,40\n",
        "id,title,colour,size\nA,Tee - Red / 38,Red,38\nA,Tee - Blue / 40,Blue,40\nB,Cap,Red,40\n",
        "id,item_group_id,title,colour,size\n1,A,Red Tee,Red,38\n2,A,Blue Tee,Blue,40\nB,,Cap,Red,40\n",
        "sku,parent_sku,title,colour,size\nA,,Tee,,\n1,A,Tee 1,Red,38\n2,A,Tee 2,Blue,40\nB,,Cap,Red,40\n",
        "ID,Type,Name,Parent,colour,size\nA,variable,Tee,,,\n1,variation,One,A,Red,38\n2,variation,Two,A,Blue,40\n"
        "B,simple,Cap,,Red,40\n",
        "Title,URL handle,SKU,colour,size\nTee,A,1,Red,38\n,A,2,Blue,40\nCap,B,3,Red,40\n",
    ],
)
def test_variants_are_found_however_the_file_ties_them(read, text):
    catalog = read(text)
    assert (catalog.ids, catalog.titles) == (["A", "B"], ["Tee", "Cap"])
    assert find_ids(catalog, "colour=Red", "size=40") == ["B"]


@pytest.mark.parametrize(
    "text",
    [
        "id,title,colour\n1,Tee,Red\n1,Kettle,Blue\n",
        "id,title,colour,price\n1,Tee,Red,5\n1,Tee,Red,6\n",
        "title,year,color\nPsycho,1960,Black and White\nPsycho,1998,Color\n",
    ],
)
def test_different_items_with_one_id_are_no_variants(read, text):
    with pytest.raises(RecgraphError, match="two different items"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "id,title,handle,size\n1,Chef Knife,Oak,L\n2,Chef Cleaver,Oak,S\n",
        "id,title,parent_id,colour\n1,Kettle,2,Red\n2,Toaster,2,Blue\n",
        "id,title,parent_id\n1,Orbit,\n2,Orbit 2,1\n",
    ],
)
def test_a_handle_or_a_parent_may_mean_something_else(read, text):
    assert read(text).ids == ["1", "2"]


def test_an_option_keeps_each_variant_as_an_item(read):
    catalog = read(SHOPIFY, columns={"id": "Variant SKU"})
    assert (catalog.ids[:4], catalog.titles[2]) == (["T-1", "T-2", "T-3", "F-1"], "Harbour Tee")
    assert len(read(WOOCOMMERCE, types={"Parent": "text"})) == 6


@pytest.mark.parametrize(
    ("column", "cells", "ids"),
    [
        ("IsHidden", ("false", "true"), ["1"]),
        ("Published", ("TRUE", "FALSE"), ["1"]),
        ("Visibility in catalog", ("visible", "hidden"), ["1"]),
        ("status", ("", "Draft"), ["1"]),
        ("status", ("Released", "Pending"), ["1", "2"]),
        ("published", ("1999", "0"), ["1", "2"]),
        ("hidden_zip", ("no", "yes"), ["1", "2"]),
    ],
)
def test_a_column_hides_items_only_if_its_name_and_values_say_so(read, column, cells, ids):
    text = f"id,title,{column}\n1,A,{cells[0]}\n2,B,{cells[1]}\n"
    assert find_ids(read(text)) == ids
    assert find_ids(read(text, types={column: "category"})) == ["1", "2"]


def test_a_stray_status_leaves_the_others_in_force(read):
    assert find_ids(read("id,title,status\n1,A,active\n2,B,draft\n3,C,preorder\n")) == ["1", "3"]


def test_a_skipped_column_still_hides_items(read):
    assert find_ids(read("id,title,hidden\n1,A,no\n2,B,yes\n", types={"hidden": "skip"})) == ["1"]


def test_any_column_of_yes_and_no_can_be_mapped_to_hidden(read):
    assert find_ids(read("id,title,Gone\n1,A,\n2,B,yes\n", columns={"hidden": "Gone"})) == ["1"]
    with pytest.raises(RecgraphError, match="Gone is 'soon', which is neither yes nor no"):
        read("id,title,Gone\n1,A,\n2,B,soon\n", columns={"hidden": "Gone"})


def test_only_a_data_set_with_variants_or_hidden_items_needs_format_2(read, tmp_path):
    for version, text in enumerate(["id,title\n1,A\n", SHOPIFY], 1):
        folder = tmp_path / str(version)
        save_dataset(assemble_dataset(read(text), None, [], "", ""), folder)
        assert json.loads((folder / "dataset.json").read_text())["format"] == version
    assert find_ids(load_dataset(folder).catalog, "color=Red", "size=Large") == ["fleece", "shell"]


@pytest.fixture
def ask(tmp_path):
    events = {"user": ["u", "u", "v"], "item": ["T-2", "old", "O-2"]}
    report = import_data("wear", write_file(tmp_path, "items.csv", SHOPIFY), events)
    assert {"merged_variants", "hidden_items", "option_columns"} <= set(get_codes(report))
    assert report["interactions"] == 3
    return lambda **inputs: shield.invoke(inputs, context=Context(data="wear", model="none"))


def test_the_variant_that_fits_is_shown_and_sorted_by(ask):
    items = ask(request="the cheapest in Large")["items"]
    assert [(item["id"], item["attributes"]["variant_price"]) for item in items] == [
        ("tee", 24),
        ("fleece", 28),
        ("shell", 110),
    ]
    assert {item["id"] for item in ask(request="in Small and Large")["items"]} == {"tee", "shell"}
    assert {item["id"] for item in ask(request="Large in stock")["items"]} == {"tee", "fleece"}


def test_a_shortfall_counts_only_items_of_which_one_variant_fits(ask):
    [shortfall] = [note for note in ask(request="red in Large")["notes"] if note["code"] == "too_few"]
    assert shortfall["message"].startswith("Only 2 of")


def test_a_variants_sku_names_its_product_and_a_hidden_item_is_only_history(ask):
    assert {item["id"] for item in ask(user="u")["items"]} == {"fleece", "shell", "mug"}
    assert {item["id"] for item in ask(history=[{"id": "F-2"}, {"id": "old"}])["items"]} == {"tee", "shell", "mug"}
    reranked = ask(candidates=["old", "mug"])
    assert [item["id"] for item in reranked["items"]] == ["mug"]
    assert "left_out" in get_codes(reranked)
