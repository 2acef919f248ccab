from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.scripted import get_ids
from tests.serve.servers import Gate, register_callback, wait_until
from tests.serve.shops import bearer, run_shops


@pytest.fixture(scope="module")
def shops(home):
    with run_shops() as client:
        yield client


def test_a_patch_counts_in_the_next_request_and_only_on_its_data(shops):
    report = shops.patch("/items", params={"data": shops.shop}, json={"items": [{"id": 3, "price": 2}]}).json()
    cheap = {"filters": [{"field": "price", "op": "max", "value": 3}]}
    assert (report["added"], report["changed"]) == (0, 1)
    assert get_ids(shops.post("/recommend", json=cheap | {"data": shops.shop}).json()) == ["3"]
    assert get_ids(shops.post("/recommend", json=cheap).json()) == []


@pytest.mark.parametrize("item_id", ["a/b", "1/similar", "50% off?#", "%31", "thé 茶"])
def test_an_id_may_be_any_text(shops, item_id):
    path = f"/items/{quote(item_id, safe='')}"
    shops.patch("/items", json={"items": [{"id": item_id, "title": "Mint tea"}]})
    assert shops.get(path).json()["id"] == item_id
    assert shops.get(f"{path}/similar", params={"k": 1}).status_code == 200
    assert [shops.delete(path).json()["removed"] for _ in range(2)] == [1, 0]
    assert [shops.get(path + end).status_code for end in ("", "/similar", "/together")] == [404] * 3


def test_a_batch_is_removed_at_once(shops):
    shops.patch("/items", json={"items": [{"id": "x", "title": "Mint tea"}, {"id": "y", "title": "Mint tea"}]})
    assert shops.request("DELETE", "/items", json={"ids": ["x", "y"]}).json()["removed"] == 2


@pytest.mark.parametrize(
    ("route", "parts", "status"),
    [
        ("PATCH /items", {"content": '{"items": []}'}, 415),
        ("DELETE /items", {}, 415),
        ("DELETE /items/", {}, 404),
        ("PATCH /items", {"json": {"items": [], "data": "a"}, "params": {"data": "b"}}, 422),
        ("PATCH /items", {"json": {"items": [{"id": "1", "price": "dear"}]}}, 400),
        ("POST /events", {"json": {"events": [{"usr": "ann", "item": "1", "event": "click"}]}}, 422),
        ("PUT /policy", {"json": {"filters": ["colour=red"]}}, 400),
        ("GET /items/1/similar", {"params": {"filter": "price"}}, 400),
    ],
)
def test_a_mistake_is_refused(shops, route, parts, status):
    assert shops.request(*route.split(), **parts).status_code == status


def test_a_hidden_item_is_kept_from_browsers(shops):
    shops.patch("/items", json={"items": [{"id": "soon", "title": "Mint tea", "hidden": True}]})
    key = shops.post("/keys", json={"user": "ann"}).json()["key"]
    assert shops.get("/items/soon").json()["hidden"]
    assert shops.get("/items/soon", headers=bearer(key)).status_code == 404


def test_events_lead_to_items_bought_together_until_their_user_is_erased(shops):
    events = [{"user": "a/b", "item": item, "event": "purchase", "order": 7, "time": 1_700_000_000} for item in (1, 4)]
    reports = [shops.post("/events", json={"events": events}).json() for _ in range(2)]
    assert [(report["added"], report["repeated"]) for report in reports] == [(2, 0), (0, 2)]
    assert get_ids(shops.get("/items/1/together").json())[:1] == ["4"]
    assert len(shops.get("/memory/export", params={"user": "a/b"}).json()["events"]) == 2
    assert shops.delete("/users/a%2Fb").json()["events"] == 2
    assert not shops.get("/memory/export", params={"user": "a/b"}).json().get("events")


def test_concurrent_calls_with_events_each_get_their_own_answer(shops):
    def send(item):
        return shops.post("/events", json={"events": [{"user": "crowd", "item": item, "event": "view"}]})

    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(send, ["1", "2", "unknown"] * 4))
    assert [reply.status_code for reply in replies] == [200, 200, 400] * 4
    assert sum(reply.json().get("added", 0) for reply in replies) == 2


def test_a_listing_is_sorted_paged_and_counted(shops):
    ask = {"sort": [{"field": "title", "order": "desc"}], "offset": 1, "k": 2, "facets": ["brand"], "seen": "allow"}
    answer = shops.post("/recommend", json=ask | {"data": shops.shop}).json()
    assert (get_ids(answer), answer["total"]) == (["1", "4"], 4)
    assert answer["facets"] == {"brand": {"Leaf": 2, "Clay": 1, "Roast": 1}}


def test_a_policy_is_set_read_and_enforced():
    with run_shops() as client:
        policy = client.put("/policy", json={"filters": ["price<=5"], "private": ["brand"]}).json()
        assert client.get("/policy").json() == policy
        assert set(get_ids(client.post("/recommend", json={}).json())) == {"1", "2"}
        assert client.get("/items/1").json()["attributes"] == {"price": 4}


def test_no_write_waits_behind_a_slow_method():
    gate = Gate()
    with run_shops(methods=[register_callback(gate)], concurrency=1, queue=0) as client, ThreadPoolExecutor() as pool:
        pool.submit(client.post, "/recommend", json={})
        wait_until(lambda: gate.came)
        patched = client.patch("/items", json={"items": [{"id": "1", "price": 3}]})
        clicked = client.post("/events", json={"events": [{"user": "ann", "item": "1", "event": "click"}]})
        gate.open.set()
    assert (patched.status_code, clicked.status_code) == (200, 200)
