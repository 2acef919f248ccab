"""The request leads: what may lift an item, what counts as evidence, and what is said when nothing fits."""

from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.graphs import register_data, shield
from tests.scripted import get_codes, get_ids

GOODS = {
    "sofa": "Grey three seat sofa for the living room",
    "rug": "Wool living room rug with a floral pattern",
    "candle": "Lavender scented jar candle, soy wax",
    "sandals": "Leather sandals that keep feet cool",
    "ottoman": "Round velvet ottoman with wooden legs",
    "trimmer": "Cordless beard trimmer with steel blades",
    "tea": "Peppermint herbal tea, twenty bags",
}


def ask(context, request, k=5, **inputs):
    return shield.invoke({"request": request, "k": k, **inputs}, context=context)


def list_cells(answer, column):
    return [item["attributes"][column] for item in answer["items"]]


def register(context, items, interactions=None):
    register_data(name := uuid4().hex, items, interactions)
    return replace(context, data=name)


@pytest.fixture
def shop(context):
    return register(context, {"item_id": list(GOODS), "title": list(GOODS.values()), "price": [10] * len(GOODS)})


@pytest.fixture
def films(context):
    """Thrillers, of which Heat is the best liked, and the others are named like idioms."""
    titles = ["Blow", "Time to Kill", "Heat", "Ronin", "Shark Night", "I Am Legend", "Elf"]
    items = {"item_id": titles, "title": titles, "genres": [["Thriller"]] * 6 + [["Comedy"]]}
    return register(context, items, {"user_id": list("abcab"), "item_id": ["Heat"] * 3 + ["Ronin"] * 2})


def test_a_like_lifts_no_film_that_misses_the_topic(context):
    answer = ask(context, "a tense courtroom story from after 1980, no comedies", liked=["The Fugitive"])
    assert all("courtroom" in description for description in list_cells(answer, "description"))


def test_a_like_still_orders_the_films_that_fit(context):
    def rank_of_apollo_13(liked):
        return get_ids(ask(context, "astronauts", k=20, liked=[liked])).index("apollo-13-1995")

    assert rank_of_apollo_13("Forrest Gump") < rank_of_apollo_13("Blade Runner")


def test_a_topic_in_a_name_alone_is_no_match_where_there_are_descriptions(context):
    assert get_ids(ask(context, "space", liked=["Annie Hall"]))[0] != "office-space-1999"


@pytest.mark.parametrize("request_", ["a thriller that will blow my mind", "a thriller to kill some time"])
def test_a_circumstance_does_not_find_the_film_of_that_name(films, request_):
    assert get_ids(ask(films, request_, k=2)) == ["Heat", "Ronin"]


@pytest.mark.parametrize(
    ("request_", "title"),
    [("Blow", "Blow"), ("a thriller about sharks", "Shark Night"), ("i am legend", "I Am Legend")],
)
def test_a_name_or_a_topic_does(films, request_, title):
    assert get_ids(ask(films, request_))[0] == title


def test_ignored_words_are_not_embedded(context):
    answer = ask(context, "a film about sharks or robots", ignore=["sharks"])
    assert "jaws-1975" not in get_ids(answer)


@pytest.mark.parametrize(
    ("request_", "item"),
    [("something to make my living room smell nice", "candle"), ("somewhere to rest my tired feet", "ottoman")],
)
def test_a_need_finds_what_answers_it_and_not_what_shares_its_words(shop, request_, item):
    answer = ask(shop, request_)
    assert get_ids(answer)[0] == item
    assert "no_match" not in get_codes(answer)


def test_a_named_product_is_still_found_by_its_words(shop):
    assert get_ids(ask(shop, "a floral rug for my living room"))[0] == "rug"


@pytest.mark.parametrize("contrast", ["for adults", "for grown-ups", "darker"])
def test_what_follows_but_outweighs_the_likeness(context, contrast):
    answer = ask(context, f"like Toy Story but {contrast}")
    assert not any("Family" in genres for genres in list_cells(answer, "genres"))


def test_less_of_a_mood_is_not_more_of_it(context):
    answer = ask(context, "like Pulp Fiction but less violent")
    assert not any({"Crime", "Horror", "War"} & set(genres) for genres in list_cells(answer, "genres"))


@pytest.mark.parametrize(
    ("request_", "is_audience"),
    [
        ("something the kids (6 and 9) can watch", True),
        ("something to amuse my kids", True),
        ("the kids will be asleep", False),
        ("the kids find a treasure map", False),
    ],
)
def test_the_kids_are_an_audience_only_if_they_will_watch(context, request_, is_audience):
    assert bool(ask(context, request_)["constraints"]) == is_audience


def test_what_a_shop_lacks_is_said_and_the_list_still_comes(shop):
    answer = ask(shop, "lawn mower")
    assert "no_match" in get_codes(answer)
    assert len(answer["items"]) == 5


@pytest.mark.parametrize(
    ("request_", "codes"),
    [
        ("laundry detergent", ["no_match"]),
        ("a comedy about laundry detergent", ["weak_match"]),
        ("a comedy for my mother's birthday", []),
        ("a robot falls in love", []),
        ("spies", []),
    ],
)
def test_doubt_is_noted_only_where_no_item_is_near(context, request_, codes):
    assert [code for code in get_codes(ask(context, request_)) if code.endswith("_match")] == codes


def test_a_lack_is_no_refusal(shop):
    answer = ask(shop, "we have nothing to drink")
    assert (answer["constraints"], get_ids(answer)[0]) == ([], "tea")
