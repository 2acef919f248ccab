"""Similar items, and items bought together."""

import pytest

from recgraph.graphs import Memory, RecgraphError, add_events, bought_together, erase_user, fold_data, similar_items
from tests.shop import EVENTS, Shop, get_codes, get_ids


@pytest.fixture(scope="module")
def shop(home):
    return Shop()


def test_similar_items_are_of_the_same_kind_and_obey_rules_and_filters(shop):
    Memory("di", shop.context).add("no Acme")
    filters = [{"field": "price", "op": "max", "value": 30}]
    answer = similar_items(shop.name, "p29", 3, user="di", filters=filters, context=shop.context)
    for item in answer["items"]:
        assert "Blanket" in item["title"]
        assert item["attributes"]["brand"] != "Acme"
        assert item["attributes"]["price"] <= 30
    assert "p29" not in get_ids(answer)


def test_together_goes_by_orders_and_not_by_users(shop):
    answer = bought_together(shop.name, "p1")
    assert (get_ids(answer), answer["total"], answer["notes"]) == (["p13", "p14"], 2, [])
    assert answer["items"][0]["reason"] == "Bought with Wireless Headphones Brio in 2 orders."


def test_without_orders_a_users_purchases_count_with_a_note():
    answer = bought_together(Shop(events=[(*event[:3], None) for event in EVENTS]).name, "p1")
    assert (get_ids(answer), get_codes(answer)) == (["p13", "p14", "p26"], ["no_orders"])


def test_clicks_are_no_purchases(shop):
    answer = bought_together(shop.name, "p4")
    assert (answer["items"], get_codes(answer)) == ([], ["no_purchases"])


def test_live_purchases_count_at_once_and_cancelled_or_erased_ones_do_not():
    shop = Shop()
    add_events(shop.name, [{"user": "di", "item": item, "event": "purchase", "order": "o9"} for item in ("p1", "p30")])
    assert "p30" in get_ids(bought_together(shop.name, "p1"))
    add_events(shop.name, [{"user": "bo", "item": "p14", "event": "cancel", "order": "o3"}])
    assert get_ids(bought_together(shop.name, "p1")) == ["p13", "p30"]
    fold_data(shop.name)
    assert get_ids(bought_together(shop.name, "p1")) == ["p13", "p30"]
    erase_user(shop.name, "di")
    assert get_ids(bought_together(shop.name, "p1")) == ["p13"]


@pytest.mark.parametrize("find", [similar_items, bought_together])
def test_an_unknown_item_is_an_error(shop, find):
    with pytest.raises(RecgraphError, match="no item with the id 'nope'"):
        find(shop.name, "nope")
