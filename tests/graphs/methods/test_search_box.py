"""What a search box does: exact orders, look-ups, references to the history, and people as examples."""

from dataclasses import replace

import pytest

from recgraph.graphs import Chat, shield
from recgraph.recsys.grammar.parse import parse_request
from tests.conftest import HEADPHONES
from tests.scripted import get_ids

SHOP = """id,title,price,rating,year,sku
1,Sonar WH-1000XM4 wireless headphones,280,4.7,2020,AB-77120
2,Sonar studio headphones,90,4.1,2018,AB-77121
3,budget headphones for travel,15,4.1,2021,AB-77122
4,Éclair headphones in white,,3.0,2019,AB-77123
5,Beeswax candle,4,4.9,2022,CD-10001
6,Oak dining table,450,4.4,2015,CD-10002
7,Cotton socks,3,3.9,2023,CD-10003
8,1984,9,4.8,1949,EF-20001
9,After,8,3.5,2010,EF-20002
10,Garden hose,20,4.0,1984,CD-10004
"""


@pytest.fixture(scope="module")
def shop_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "items.csv").write_text(SHOP, encoding="utf-8")
    return str(folder)


@pytest.fixture
def shop(context, shop_folder):
    return replace(context, data=shop_folder)


def ask(request, context, **inputs):
    return shield.invoke({"request": request, **inputs}, context=context)


def get_codes(answer):
    return [note["code"] for note in answer["notes"]]


def get_cells(answer, field):
    return [item["attributes"][field] for item in answer["items"]]


@pytest.mark.parametrize(
    ("order", "ids"),
    [
        ("price low to high", "3214"),
        ("cheapest first", "3214"),
        ("sort by price", "3214"),
        ("from the most expensive to the cheapest", "1234"),
        ("descending price", "1234"),
        ("price: high-low", "1234"),
        ("oldest first", "2413"),
        ("newest last", "2413"),
        ("a-z", "3421"),
        ("in reverse alphabetical order", "1243"),
        ("sorted by rating, then by price", "1324"),
        ("rating desc, price desc", "1234"),
    ],
)
def test_an_order_sorts_only_the_relevant_items_with_empty_cells_last(shop, order, ids):
    assert get_ids(ask(f"headphones, {order}", shop)) == list(ids)


def test_a_superlative_sorts_the_relevant_items(shop):
    assert get_ids(ask("the cheapest headphones", shop, k=2)) == ["3", "2"]


def test_a_word_for_the_whole_catalogue_narrows_no_order(context):
    prices = get_cells(ask("headphones, price low to high", replace(context, data=HEADPHONES), k=3), "price")
    assert prices == [9.99, 19.99, 24.99]


def test_a_negation_or_a_plot_does_not_reach_an_order(demo):
    for request in ("no horror oldest first", "about sharks oldest first"):
        (order,) = parse_request(request, demo.vocabulary)["leanings"]
        assert (order["field"], order["sign"], order["exact"]) == ("year", -1, True)


@pytest.mark.parametrize("request_", ["a first aid kit", "a high-low dress", "some sort of comedy", "law and order"])
def test_plain_words_are_no_order(demo, request_):
    parsed = parse_request(request_, demo.vocabulary)
    assert (parsed["leanings"], parsed["notes"]) == ([], [])


@pytest.mark.parametrize("order", ["price low to high", "sort by loudness", "highest rated first"])
def test_an_order_with_no_column_is_noted(context, order):
    assert "not_checked" in get_codes(ask(f"a comedy, {order}", context))


def test_in_a_chat_an_order_outlasts_a_limit_and_gives_way_to_the_next_order(shop):
    chat = Chat(shop, k=2)
    chat.say("headphones")
    assert get_ids(chat.say("most expensive first")) == ["1", "2"]
    assert get_ids(chat.say("oldest first")) == ["2", "4"]
    assert get_ids(chat.say("after 2019")) == ["1", "3"]


@pytest.mark.parametrize(
    ("request_", "first"),
    [("1984", "8"), ("show me 1984", "8"), ("id 6", "6"), ("cd-10002", "6"), ("xm4", "1"), ("WH1000", "1")],
)
def test_an_id_a_numeric_title_and_part_of_a_model_number_find_their_item(shop, request_, first):
    answer = ask(request_, shop)
    assert get_ids(answer)[0] == first
    assert "weak_match" not in get_codes(answer)


def test_a_chat_finds_an_item_by_its_code_whatever_went_before(shop):
    chat = Chat(shop, k=2)
    chat.say("headphones under 100")
    assert get_ids(chat.say("CD-10002"))[0] == "6"


def test_an_item_that_was_looked_up_and_is_ruled_out_is_noted(shop):
    assert "left_out" in get_codes(ask("xm4", shop, exclude=["1"]))


@pytest.mark.parametrize(
    ("request_", "ids"),
    [
        ("from 1984", {"10"}),
        ("older than 1984", {"8"}),
        ("published after 2010 under 20", {"3", "5", "7"}),
        ("After 2010, under 20", {"3", "5", "7"}),
        ("1984-10", {"9", "10"}),
        ("from 2015-05", {"6"}),
    ],
)
def test_a_year_in_a_sentence_is_no_title(shop, request_, ids):
    assert set(get_ids(ask(request_, shop))) == ids


@pytest.mark.parametrize(
    ("request_", "limit"),
    [
        ("cheaper than the one I bought", 20),
        ("cheaper than that", 20),
        ("cheaper than my last purchase", 20),
        ("cheaper than the headphones I bought last week", 90),
        ("headphones cheaper than the ones I have", 90),
        ("cheaper than the first one I ordered", 90),
    ],
)
def test_a_comparison_with_the_history_bounds_by_that_item(shop, request_, limit):
    (constraint,) = ask(request_, shop, liked=["2", "10"])["constraints"]
    assert (constraint["field"], constraint["op"], constraint["value"]) == ("price", "below", limit)


@pytest.mark.parametrize("liked", [[], ["10"]])
def test_a_reference_that_the_history_cannot_answer_is_noted_and_sets_no_bound(shop, liked):
    answer = ask("cheaper than the candle I bought", shop, liked=liked)
    assert answer["constraints"] == []
    assert "not_checked" in get_codes(answer)


def test_a_chat_compares_with_the_history_and_not_with_the_last_list(context):
    chat = Chat(context, user="ann")
    chat.say("I loved The Matrix")
    assert min(get_cells(chat.say("newer than the last one I watched"), "year")) > 1999


def test_a_named_item_lends_its_values(context):
    assert max(get_cells(ask("made before Jaws", context), "year")) < 1975
    directors = get_cells(ask("the same director as the one I saw", context, liked=["Jaws"], k=3), "director")
    assert all("Steven Spielberg" in director for director in directors)


@pytest.mark.parametrize(
    "request_",
    [
        "someone like Tom Hanks",
        "actors similar to Tom Hanks",
        "my wife is into Tom Hanks, anyone similar?",
        "I have seen all of Tom Hanks",
        "I love Tom Hanks. Who else?",
    ],
)
def test_a_person_who_is_an_example_is_left_out_and_guides_the_list(demo, request_):
    parsed = parse_request(request_, demo.vocabulary)
    assert [(constraint["op"], constraint["value"]) for constraint in parsed["constraints"]] == [
        ("none", ["Tom Hanks"])
    ]
    assert "forrest-gump-1994" in parsed["liked"]
    assert not parsed["query"]


@pytest.mark.parametrize(
    "request_",
    [
        "my parents like Tom Hanks",
        "a good actor such as Tom Hanks",
        "anything else with Tom Hanks",
        "Tom Hanks and someone else",
    ],
)
def test_a_person_who_is_asked_for_stays(demo, request_):
    assert [constraint["op"] for constraint in parse_request(request_, demo.vocabulary)["constraints"]] == ["all"]


def test_a_chat_replaces_the_last_person_by_someone_similar(context):
    chat = Chat(context)
    chat.say("a film with Tom Hanks")
    assert all("Tom Hanks" not in cast for cast in get_cells(chat.say("someone similar?"), "cast"))
