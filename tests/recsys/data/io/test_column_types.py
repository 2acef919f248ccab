import polars as pl
import pytest

from recgraph.core.markup import strip_markup, strip_markup_column
from recgraph.graphs import RecgraphError
from recgraph.recsys.data.user_files import ImportOptions, read_user_data
from tests.recsys.data.sheets import write_file


def typed(name, cells, **options):
    parsed = read_user_data(
        {"id": list("abc"[: len(cells)]), "title": "Item", name: cells}, None, ImportOptions(**options)
    )
    columns = parsed.catalog.frame.drop("id", "title")
    return {c.name: (parsed.catalog.column_types[c.name], c.to_list()) for c in columns}, [
        n["code"] for n in parsed.notes
    ]


@pytest.mark.parametrize(
    ("name", "cells", "kind", "values"),
    [
        ("price", ["$1,250.00", "$5", "#DIV/0!"], "number", [1250, 5, None]),
        ("price", ["1.250,50 €", "19,- €", "Free"], "number", [1250.5, 19, 0]),
        ("price", ["CHF 1'250.50", "CHF 3"], "number", [1250.5, 3]),
        ("price", ["₹1,29,999", "₹499"], "number", [129999, 499]),
        ("weight_g", ["250 g", "1200g"], "number", [250, 1200]),
        ("shelf", ["007", "12"], "category", ["007", "12"]),
        ("ean", ["4006381333931", "96385074"], "text", ["4006381333931", "96385074"]),
        ("picture", ["https://example.org/1.png"], "text", ["https://example.org/1.png"]),
        ("resolution", ["720p", "1080p"], "category", ["720p", "1080p"]),
        ("tags", ["a, b", "a"], "categories", [["a", "b"], ["a"]]),
        ("mood", ["['calm', \"it's, odd\"]", "[]"], "categories", [["calm", "it's, odd"], []]),
        ("category", ["Audio > Buds", "Audio"], "categories", [["Audio", "Buds"], ["Audio"]]),
        ("added", ["14.03.2021", "2 May 2020"], "text", ["2021-03-14", "2020-05-02"]),
    ],
)
def test_a_columns_type_is_inferred(name, cells, kind, values):
    assert typed(name, cells) == ({name: (kind, values)}, [])


def test_a_measure_and_a_release_date_each_give_a_number_column():
    assert typed("ram", ["8 GB", "16gb"])[0] == {"ram": ("text", ["8 GB", "16gb"]), "ram_gb": ("number", [8, 16])}
    dated = {"released": ("text", ["2021-03-14"]), "year": ("number", [2021])}
    assert typed("released", ["March 14th, 2021"])[0] == typed("released", ["44269"])[0] == dated


@pytest.mark.parametrize(
    ("cells", "values", "code"),
    [
        (["5", "on request", "ask"], [5, None, None], "unread_cells"),
        (["$5", "7 €"], [5, 7], "mixed_currencies"),
        (["5", "about 7"], ["5", "about 7"], "unread_cells"),
    ],
)
def test_prices_that_are_not_all_alike_are_reported(cells, values, code):
    columns, codes = typed("price", cells)
    assert (columns["price"][1], codes) == (values, [code])


def test_the_user_can_say_what_a_column_is():
    assert typed("Shoe Size", ["38", "40"], types={"Shoe Size": "category"})[0] == {
        "shoe_size": ("category", ["38", "40"])
    }
    assert typed("Margin", ["3"], types={"margin": "skip"})[0] == {}
    assert typed("Brutto", ["3"], columns={"price": "Brutto"})[0] == {"price": ("number", [3])}
    with pytest.raises(RecgraphError, match="Did you mean 'Margin'"):
        typed("Margin", ["3"], types={"margn": "skip"})


@pytest.mark.parametrize(("order", "day"), [("day-first", 19816), ("month-first", 19786)])
def test_an_ambiguous_date_names_its_column_and_the_option(order, day):
    events = {"user": ["u"], "item": ["i"], "Order Date": ["03/04/2024"]}
    with pytest.raises(RecgraphError, match=r"Order Date is '03/04/2024', .* --dates day-first"):
        read_user_data(None, events, ImportOptions())
    assert read_user_data(None, events, ImportOptions(dates=order)).interactions["time"].item() == day * 86400
    assert typed("added", ["03/04/2024"]) == ({"added": ("category", ["03/04/2024"])}, ["unread_cells"])


@pytest.mark.parametrize(("mark", "price"), [("point", 1.25), ("comma", 1250)])
def test_an_ambiguous_number_names_its_column_and_the_option(tmp_path, mark, price):
    path = write_file(tmp_path, "i.csv", "Name;Price, net;Brand\nA;1.250;B\n")
    with pytest.raises(RecgraphError, match=r"Price, net is '1\.250', .* --decimal point"):
        read_user_data(path, None, ImportOptions())
    assert read_user_data(path, None, ImportOptions(decimal=mark)).catalog.number_columns["price_net"].tolist() == [
        price
    ]


@pytest.mark.parametrize(
    ("cell", "plain"),
    [
        ("&amp;lt;b&amp;gt;Bold&lt;/b&gt; one", "Bold one"),
        ("A<SCRIPT>alert(1)</SCRIPT> <!-- x --> B", "A B"),
        ('Cut <span class="a-size', "Cut"),
        ("Line\u00a0one\r\n\x1b[31mtwo", "Line one two"),
        ("1 < 2 > 0, R&notes, <3", "1 < 2 > 0, R&notes, <3"),
    ],
)
def test_markup_goes_and_text_stays(cell, plain):
    assert [strip_markup(cell)] == strip_markup_column(pl.Series([cell])).to_list() == [plain]
