"""Order exports, and the ids and ratings of interactions."""

from uuid import uuid4

import polars as pl
import pytest

from recgraph.graphs import RecgraphError, import_data
from recgraph.recsys.data.sources import resolve_source
from tests.recsys.data.sheets import get_codes, write_file

TEAS = "sku,title\nT-1,Assam Tea\nT-2,Jasmine Tea\nP-1,Glass Teapot\nC-1,Clay Cup"
SHOPIFY = """Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at,Id
#1,ann@x.org,paid,2025-03-02 10:15:00 -0500,1,Assam Tea,T-1,,551
#1,,,,1,Glass Teapot,P-1,,
#2,bo@x.org,refunded,2025-03-04 18:40:00 -0500,2,Jasmine Tea,T-2,,552
#2,bo@x.org,,2025-03-04 18:40:00 -0500,2,Clay Cup,C-1,,
#3,cy@x.org,pending,2025-03-09 08:05:00 -0400,1,Assam Tea,T-1,2025-03-10 08:00:00 -0400,553
#3,cy@x.org,,2025-03-09 08:05:00 -0400,1,Clay Cup,C-1,,
#4,di@x.org,partially_refunded,2025-03-11 08:05:00 -0400,1,Clay Cup - Small / Red,,,554
#5,,paid,2025-03-12 08:05:00 -0400,1,Assam Tea,T-1,,555"""
RETAIL = """InvoiceNo,StockCode,Description,Quantity,UnitPrice,CustomerID
1,41,damaged,-3,0,
2,41,damaged,-1,0,
3,41,BRASS HOOK,4,1.95,501.0
3,42A,TEA TOWEL,2,3.25,501.0
4,43,,1,7.50,502.0
Total,167,,3,12.70,"""


class Shop:
    """Imports CSV text under one name, and shows what is stored."""

    def __init__(self, folder, home):
        self.name = uuid4().hex
        self.folder = folder
        self.home = home

    def read(self, items=None, orders=None, **options):
        texts = {"items.csv": items, "orders.csv": orders}
        files = [write_file(self.folder, name, text) if isinstance(text, str) else text for name, text in texts.items()]
        return import_data(self.name, *files, embed=False, **options)

    @property
    def dataset(self):
        return resolve_source(self.name, self.home).load()

    @property
    def pairs(self):
        dataset = self.dataset
        rows = dataset.interactions.source_frame.select("user", "row").rows()
        return [f"{user.partition('@')[0]} {dataset.catalog.ids[row]}" for user, row in rows]


@pytest.fixture
def shop(tmp_path, home):
    return Shop(tmp_path, home)


def test_the_lines_of_orders_that_stand_are_the_purchases(shop):
    report = shop.read(TEAS, SHOPIFY)
    assert shop.pairs == ["ann T-1", "ann P-1", "di C-1"]
    assert shop.dataset.interactions.source_frame["time"].null_count() == 0
    assert get_codes(report).count("cancelled_orders") == 2


def test_skipping_a_status_counts_its_orders(shop):
    shop.read(TEAS, SHOPIFY, types={"Financial Status": "skip"})
    assert shop.pairs == ["ann T-1", "ann P-1", "bo T-2", "bo C-1", "di C-1"]


def test_an_order_may_name_its_number_only_once(shop):
    shop.read(TEAS, "Order ID,Customer,SKU\n1,ann,T-1\n,,T-2\n2,,P-1\n,,C-1")
    assert shop.pairs == ["ann T-1", "ann T-2"]


def test_woocommerce_guests_are_told_apart_and_skus_are_not_taken_for_ids(shop):
    orders = """Order Number,Order Status,Customer ID,Email (Billing),SKU,Item #,Item Name,Quantity (- Refund)
1,Completed,0,ann@x.org,2,1,Tea,1
1,Completed,0,ann@x.org,1,2,Cup,0
2,wc-failed,0,bo@x.org,2,1,Tea,1
3,On hold,0,cy@x.org,1,1,Cup,3"""
    shop.read("ID,SKU,Name\n1,2,Tea\n2,1,Cup", orders)
    assert shop.pairs == ["ann 1", "cy 2"]


def test_a_variants_sku_finds_its_product_also_when_that_comes_later(shop):
    items = pl.DataFrame({"Handle": ["tee", "cap"], "Title": ["Tee", "Cap"], "Variant SKU": [["S", "M"], ["C"]]})
    shop.read(items[:1], "Email,Lineitem sku\nann,M\nbo,S\ncy,C", types={"Variant SKU": "list"})
    assert shop.pairs == ["ann tee", "bo tee"]
    shop.read(items)
    assert shop.pairs == ["ann tee", "bo tee", "cy cap"]


def test_titles_find_the_items_if_the_catalogue_has_no_skus(shop):
    shop.read("Handle,Title\nassam,Assam Tea\npot,Glass Teapot\ncup,Clay Cup", SHOPIFY)
    assert shop.pairs == ["ann assam", "ann pot", "di cup"]


def test_an_unknown_id_is_not_given_to_an_item_of_the_same_title(shop):
    shop.read(TEAS, "user,sku,title,qty\nann,T-1,Assam Tea,1\nbo,T-9,Jasmine Tea,1")
    assert shop.pairs == ["ann T-1"]


def test_a_returned_loan_is_no_cancelled_order(shop):
    shop.read(TEAS, "user,sku,status\nann,T-1,returned")
    assert shop.pairs == ["ann T-1"]


@pytest.mark.parametrize(
    ("quantities", "days_kept"),
    [
        (["4", "-4"], []),
        (["4", "-1"], [1]),
        (["4", "-1", "-3"], []),
        (["2", "3", "-3"], [1]),
        (["-2", "2"], [2]),
        (["1", "-5", "1"], [3]),
        (["0.1", "0.2", "-0.3"], []),
        (["2 pcs", "(2)"], []),
        (["2", "2-"], []),
        (["2", "\u22122"], []),
        (["#DIV/0!", "0"], [1]),
    ],
)
def test_a_return_undoes_the_purchases_before_it_that_it_uses_up(shop, quantities, days_kept):
    rows = [f"ann,T-1,{quantity},{day}" for day, quantity in enumerate(quantities, 1)]
    report = shop.read(TEAS, "\n".join(["user,sku,Quantity,time", *reversed(rows), "bo,T-1,1,9"]))
    assert sorted(shop.dataset.interactions.source_frame["time"]) == [*days_kept, 9]
    assert "--type Quantity=skip" in report["notes"][-1]["message"]


def test_a_refunded_orders_own_refund_undoes_no_other_purchase(shop):
    shop.read(TEAS, "order_id,user,sku,qty,status\n1,ann,T-1,1,paid\n2,ann,T-1,1,refunded\n2,ann,T-1,-1,refunded")
    assert shop.pairs == ["ann T-1"]


def test_a_cancellation_event_undoes_a_purchase_and_a_return_is_a_dislike_too(shop):
    log = "user,sku,event\na,T-1,view\na,T-1,buy\na,T-1,cancelled\nb,T-2,buy\nb,T-2,return"
    shop.read(TEAS, log)
    assert shop.dataset.interactions.source_frame["event"].to_list() == ["view", "return"]
    assert shop.read(None, log, weights={"cancelled": 0, "return": -1})["interactions"] == 5


def test_an_item_taken_out_of_the_cart_is_not_sent_back(shop):
    shop.read(TEAS, "user,sku,event,qty\na,T-1,buy,1\na,T-1,remove_from_cart,-1\na,T-2,view,0")
    assert len(shop.pairs) == 3


def test_a_file_with_no_purchase_left_is_refused_with_the_option_that_reads_it(shop):
    with pytest.raises(RecgraphError, match="--type qty=skip"):
        shop.read(TEAS, "user,sku,qty\nann,T-1,-1")
    assert shop.read(TEAS, "user,sku,qty\nann,T-1,-1", types={"qty": "skip"})["interactions"] == 1


@pytest.mark.parametrize("columns", [{}, {"title": "Description"}])
def test_one_file_gives_the_titles_that_its_customers_saw(shop, columns):
    shop.read(None, RETAIL, columns=columns)
    assert shop.dataset.catalog.frame.rows() == [("41", "BRASS HOOK"), ("42A", "TEA TOWEL"), ("43", "43")]
    assert shop.pairs == ["501 41", "501 42A", "502 43"]


def test_one_files_items_and_attributes_follow_it(shop):
    shop.read(None, RETAIL, columns={"price": "UnitPrice"})
    shop.read(None, f"{RETAIL}\n5,44,EGG CUP,1,0.85,503")
    assert shop.dataset.catalog.frame["price"].to_list() == [1.95, 3.25, 7.5, 0.85]


def test_mapped_titles_may_be_all_that_names_the_items(shop):
    shop.read(None, "user,Ware\nann,Tea", columns={"title": "Ware"})
    assert shop.pairs == ["ann Tea"]


@pytest.mark.parametrize(
    ("item_ids", "named", "found"),
    [
        (["1", "2"], "2.0", "2"),
        (["1.0", "2.0"], "2", "2"),
        (["1.0", "2.0"], "2.0", "2"),
        (["1.1", "2.0"], "2.0", "2.0"),
        (["2", "2.0"], "2.0", "2.0"),
        (["1.000", "2.000"], "2.000", "2.000"),
        (["01.0", "02.0"], "02.0", "02.0"),
    ],
)
def test_whole_ids_match_with_or_without_decimals_but_versions_and_codes_stay(shop, item_ids, named, found):
    shop.read({"id": item_ids, "title": ["A", "B"]}, f"user,item\n7.0,{named}")
    assert shop.pairs == [f"7 {found}"]


def test_ids_that_are_declared_text_keep_their_decimals(shop):
    shop.read("id,title\n1.0,A", "user,item\n7.0,1.0", types={"id": "text", "user": "text"})
    assert shop.pairs == ["7.0 1.0"]


@pytest.mark.parametrize(
    ("ratings", "types", "stored"),
    [
        ([0, 7, 10], {}, [None, 7, 10]),
        ([-1, 1, 10], {}, [None, 1, 10]),
        ([0, 7, 10], {"Book-Rating": "number"}, [0, 7, 10]),
        ([0, 1, 1], {}, [0, 1, 1]),
        ([-1, 1, 2], {}, [-1, 1, 2]),
        ([-5, 0, 5], {}, [-5, 0, 5]),
        ([0, 0.3, 4], {}, [0, 0.3, 4]),
    ],
)
def test_zero_is_no_rating_only_on_a_scale_from_one(shop, ratings, types, stored):
    report = shop.read(TEAS, {"user": ["a", "b", "c"], "sku": "T-1", "Book-Rating": ratings}, types=types)
    assert shop.dataset.interactions.source_frame["rating"].to_list() == stored
    assert ("zero_ratings" in get_codes(report)) == (None in stored)


VARIANTS = """Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Price
tee,Tee,Size,Small,T-S,20
tee,,,Large,T-L,24
cap,Cap,Size,Small,C-S,9"""


def test_a_shops_orders_find_the_products_of_its_variants(shop):
    shop.read(VARIANTS, "Name,Email,Lineitem name,Lineitem sku\n#1,ann,Tee - Large,T-L\n#2,bo,Cap - Small,")
    assert shop.pairs == ["ann tee", "bo cap"]


def test_an_option_that_names_a_derived_column_is_kept(shop):
    shop.read(VARIANTS, types={"size": "skip"})
    shop.read(VARIANTS)
    assert "size" not in shop.dataset.catalog.column_types


def test_a_change_to_one_variant_can_be_undone(shop):
    shop.read(VARIANTS)
    assert shop.read(VARIANTS.replace("24", "25"))["previous"]
