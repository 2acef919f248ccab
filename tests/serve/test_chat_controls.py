"""Filtering, sorting and paging within a chat, and what a client reads to show one."""

from uuid import uuid4

import pytest

from recgraph.graphs import RecgraphError
from recgraph.serve.server import resolve_image_origins
from tests.serve.servers import parse_events
from tests.serve.shops import run_shops

BY_PRICE = [{"field": "price", "order": "desc"}]


@pytest.fixture(scope="module")
def shops(home):
    with run_shops() as client:
        yield client


@pytest.fixture
def owner(shops):
    yield {"data": shops.shop, "user": uuid4().hex}
    shops.put("/policy", params={"data": shops.shop}, json={})


@pytest.fixture
def turn(shops, owner):
    def take_turn(message="", **controls):
        response = shops.post("/chat", json={**owner, "thread": owner["user"], "message": message, **controls})
        return list(parse_events(response.iter_lines()))[-1] if response.is_success else response.json()

    return take_turn


def get_ids(done):
    return [item["id"] for item in done["items"]]


def test_a_sort_lasts_and_pages_follow_each_other(turn):
    assert get_ids(turn(sort=BY_PRICE, k=2)) == ["3", "4"]
    second = turn(offset=2)
    assert (get_ids(second), second["listed"], second["total"]) == (["2", "1"], ["3", "4", "2", "1"], 4)


def test_an_offset_may_jump_ahead_and_back(turn):
    turn(sort=BY_PRICE, k=1)
    assert [get_ids(turn(offset=offset)) for offset in (3, 1)] == [["1"], ["4"]]


def test_the_owners_cap_holds_across_pages(turn, shops):
    shops.put("/policy", params={"data": shops.shop}, json={"cap": {"field": "brand", "max": 1}})
    turn(sort=[{"field": "price"}], k=1)
    assert turn(offset=1, k=3)["listed"] == ["1", "4", "3"]


def test_the_total_and_the_facets_count_what_was_shown_before_too(turn):
    turn("under 10", k=2)
    done = turn("more", facets=["brand"])
    assert (len(done["items"]), done["total"], done["facets"]) == (1, 3, {"brand": {"Leaf": 2, "Roast": 1}})


def test_a_filter_becomes_a_wish_that_can_be_ignored(turn):
    (part,) = turn(filters=[{"field": "brand", "op": "any", "value": ["Leaf"]}], explain=True)["understood"]
    assert turn(ignore=part["ignore"])["total"] == 4


def test_ignoring_what_was_never_wished_is_noted(turn):
    assert "not_found" in [note["code"] for note in turn(ignore=["no tea"])["notes"]]


@pytest.mark.parametrize("controls", [{"sort": [{"field": "colour"}]}, {"like": "9"}, {"offset": 999}])
def test_a_bad_control_is_an_error_and_starts_no_thread(turn, shops, owner, controls):
    assert turn(**controls)["detail"]
    assert shops.get("/threads", params=owner).json() == []


def test_a_thread_is_read_from_todays_catalogue_without_changing_it(turn, shops, owner):
    turn("under 10", sort=BY_PRICE)
    shops.put("/policy", params={"data": shops.shop}, json={"filters": ["price<9"], "private": ["brand"]})
    thread = shops.get(f"/threads/{owner['user']}", params=owner).json()
    assert [item["attributes"] for item in thread["items"]] == [{"price": 5}, {"price": 4}]
    assert [entry["turns"] for entry in shops.get("/threads", params=owner).json()] == [1]


def test_a_private_column_has_no_role(shops, owner):
    shops.put("/policy", params={"data": shops.shop}, json={"private": ["brand"]})
    columns = shops.get("/columns", params={"data": shops.shop}).json()["columns"]
    assert [(column["name"], column["role"]) for column in columns] == [("price", "price")]


def test_the_policy_lets_in_no_pictures_unless_the_owner_names_their_host(shops):
    assert "img-src data:;" in shops.get("/").headers["Content-Security-Policy"]
    assert resolve_image_origins(["CDN.example", "http://a.example:81/"]) == [
        "https://cdn.example",
        "http://a.example:81",
    ]
    with pytest.raises(RecgraphError, match="--allow-images"):
        resolve_image_origins(["a.example; script-src *"])


def test_with_repeats_the_list_outlasts_asking_for_more_but_not_a_wish_that_nothing_fits(turn):
    listed = turn("under 10", repeats=True)["listed"]
    assert turn("more", repeats=True)["listed"] == listed
    assert turn("under 1", repeats=True)["listed"] == []
