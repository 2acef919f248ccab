"""Sorting, paging, counting, and which seen items are listed."""

from collections import Counter

import pytest

from recgraph.graphs import Chat, Memory, RecgraphError, method
from recgraph.graphs.runtime.resources import isolate_memory
from tests.shop import ITEMS, Shop, get_codes, get_ids

HEADPHONES = ITEMS[:12]
BY_PRICE = [{"field": "price", "order": "desc"}]


@pytest.fixture(scope="module")
def shop(home):
    return Shop()


@pytest.mark.parametrize("name", ["shield", "search", "bm25", "dense", "popular"])
def test_a_sort_orders_just_the_relevant_items_which_total_and_facets_count(shop, name):
    answer = shop.ask("headphones", name, sort=BY_PRICE, facets=["Brand"], k=20)
    assert get_ids(answer) == [item["id"] for item in sorted(HEADPHONES, key=lambda item: -item["price"])]
    assert answer["total"] == 12
    assert answer["facets"] == {"brand": {"Acme": 3, "Bolt": 3, "Corvo": 3, "Dune": 3}}


def test_without_free_text_all_that_meet_the_filters_are_counted(shop):
    answer = shop.ask(filters=[{"field": "price", "op": "below", "value": 30}], facets=["stock"])
    cheap = [item for item in ITEMS if item["price"] < 30]
    assert answer["total"] == len(cheap)
    assert answer["facets"]["stock"] == Counter(str(item["stock"]) for item in cheap)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("shield", {"request": "a heist"}),
        ("shield", {"request": "like Alien", "user": "7"}),
        ("shield", {"sort": [{"field": "year"}]}),
        ("search", {"request": "a heist"}),
        ("itemknn", {"user": "7"}),
    ],
)
def test_pages_are_slices_of_one_longer_list(context, name, inputs):
    def list_items(**page):
        return get_ids(method(name).invoke({**inputs, **page}, context=context))

    whole = list_items(k=170)
    assert len(set(whole)) == 170
    for offset, k in [(0, 3), (10, 10), (45, 10), (145, 20)]:
        assert list_items(offset=offset, k=k) == whole[offset : offset + k]


def test_a_page_past_the_end_is_empty_and_says_so(shop):
    answer = shop.ask(offset=40)
    assert (answer["items"], answer["total"], get_codes(answer)) == ([], 36, ["past_end"])


def test_nothing_fits_a_request_that_nothing_matches(shop):
    assert shop.ask("lawn mower")["total"] == 0


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"offset": -1}, "0 or more"),
        ({"offset": 10_000}, "pages end at"),
        ({"sort": "price"}, "sort is malformed"),
        ({"sort": [{"field": "price", "direction": "desc"}]}, "sort is malformed"),
        ({"sort": [{"field": "prize"}]}, "no column 'prize' to sort by"),
        ({"facets": ["title"]}, "free text"),
        ({"seen": "show"}, "seen is malformed"),
    ],
)
def test_a_bad_input_is_refused(shop, inputs, message):
    with pytest.raises(RecgraphError, match=message):
        shop.ask(**inputs)


@pytest.mark.parametrize(
    ("inputs", "hidden"),
    [
        ({}, {"p3", "p4", "p6"}),
        ({"request": "headphones"}, {"p4", "p6"}),
        ({"seen": "allow"}, {"p6"}),
    ],
)
def test_an_impression_hides_nothing_and_a_click_hides_only_from_a_feed(shop, inputs, hidden):
    assert {item["id"] for item in ITEMS} - set(shop.list_ids(user="cy", k=36, **inputs)) == hidden


def test_an_evaluation_hides_the_whole_history(shop):
    with isolate_memory(shop.context, None):
        assert not {"p2", "p3", "p4"} & set(shop.list_ids("Wireless Headphones Elba", user="cy", k=36))


@pytest.mark.parametrize("name", ["shield", "search", "bm25"])
@pytest.mark.parametrize("text", ["wireless headphones elba", '"Wireless Headphones Elba"', "p4"])
def test_a_bought_item_is_found_by_its_name_or_id(shop, name, text):
    assert shop.list_ids(text, name, user="cy")[0] == "p4"


def test_a_chat_finds_a_bought_item_by_its_name(shop):
    assert get_ids(Chat(shop.context, user="cy").say("Wireless Headphones Elba"))[0] == "p4"


def test_a_title_with_its_year_is_asked_for_and_an_example_is_not(context):
    def list_titles(request):
        answer = method("shield").invoke({"request": request, "liked": ["Alien"]}, context=context)
        return [item["title"] for item in answer["items"]]

    assert list_titles("Alien (1979)")[0] == list_titles("show me Alien")[0] == "Alien"
    assert "Alien" not in list_titles("like Alien")


def test_exclude_and_rules_hold_for_a_named_item(shop):
    assert "p4" not in shop.list_ids("Wireless Headphones Elba", exclude=["p4"])
    Memory("di", shop.context).add("no Acme")
    assert "p4" not in shop.list_ids("Wireless Headphones Elba", user="di")
