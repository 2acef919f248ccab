import json
import re
import time

import jwt
import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.graphs import RecgraphError
from recgraph.serve import keys
from recgraph.serve.server import resolve_origins
from tests.conftest import HEADPHONES
from tests.serve.servers import parse_events, run_server
from tests.serve.shops import TOKEN, bearer, run_shops

SITE = "https://shop.example"
FOR_USERS = {
    "POST /recommend": {"json": {}},
    "POST /chat": {"json": {"message": "tea"}},
    "GET /chat": {"params": {"thread": "t"}},
    "DELETE /chat": {"params": {"thread": "t"}},
    "POST /feedback": {"json": {"item": "1", "liked": True}},
    "GET /memory": {"params": {}},
    "POST /memory": {"json": {"text": "no coffee"}},
    "PUT /memory/profile": {"json": {"text": "Likes tea."}},
    "GET /threads": {"params": {}},
    "GET /threads/1": {"params": {}},
    "GET /memory/history": {"params": {}},
    "GET /memory/export": {"params": {}},
    "DELETE /memory/1": {"params": {}},
    "DELETE /memory": {"params": {}},
    "GET /items/1/similar": {"params": {}},
    "GET /items/1/together": {"params": {}},
}
"""The routes that take `user`, each with a request's other parts."""
FOR_BOTH_KINDS = FOR_USERS | {
    "DELETE /users/1": {"params": {}},
    "GET /columns": {"params": {}},
    "GET /items/1": {"params": {}},
    "POST /events": {"json": {"events": []}},
}
FOR_DATA_KEYS = FOR_BOTH_KINDS | {
    "POST /audit": {"params": {}, "json": {}},
    "POST /keys": {"json": {"user": "ann"}},
    "DELETE /keys": {"params": {"user": "ann"}},
}


@pytest.fixture(scope="module")
def shops(home):
    with run_shops(origins=[SITE]) as client:
        yield client


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("RECGRAPH_TOKEN", TOKEN)


def make_key(shops, user=None):
    return bearer(keys.create_key(shops.shop, user)["key"])


def call(client, route, parts, headers, **additions):
    (where, values), *_ = parts.items()
    return client.request(*route.split(), headers=headers, **parts | {where: values | additions})


def status(client, key):
    return client.get("/choices", headers=bearer(key)).status_code


@pytest.mark.parametrize(("user", "allowed"), [(None, FOR_DATA_KEYS), ("1", FOR_BOTH_KINDS)])
def test_a_key_reaches_only_the_routes_that_declare_its_kind(shops, user, allowed):
    paths = shops.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {re.sub('{.*}', '1', path)}" for path in paths for method in paths[path]}
    routes |= {"GET /openapi.json", "GET /nothing"}
    key = make_key(shops, user)
    refused = {route for route in routes if "may not call" in shops.request(*route.split(), json=[], headers=key).text}
    assert routes - refused == {*allowed, "GET /choices", "GET /identity", "GET /health"}


@pytest.mark.parametrize(("user", "routes"), [(None, FOR_DATA_KEYS), ("1", FOR_BOTH_KINDS)])
def test_no_route_lets_a_key_name_other_data_or_learn_whether_it_exists(shops, user, routes):
    key = make_key(shops, user)
    for route, parts in routes.items():
        real, unreal = (call(shops, route, parts, key, data=name) for name in (shops.other, "nothing"))
        assert (route, real.status_code, real.json()["detail"]) == (route, 403, unreal.json()["detail"])


def test_no_route_lets_a_user_key_name_another_user(shops):
    key = make_key(shops, "ann")
    responses = {route: call(shops, route, parts, key, user="bob") for route, parts in FOR_USERS.items()}
    responses["erase"] = shops.delete("/users/bob", headers=key)
    events = [{"item": "1", "event": "click"}, {"user": "bob", "item": "1", "event": "click"}]
    responses["events"] = shops.post("/events", json={"events": events}, headers=key)
    assert {route for route, response in responses.items() if response.status_code != 403} == set()


def test_a_user_key_supplies_its_data_and_its_user(shops):
    key = make_key(shops, "kit")
    shops.post("/feedback", json={"item": "1", "liked": False}, headers=key)
    shops.post("/events", json={"events": [{"item": "2", "event": "purchase"}]}, headers=key)
    assert {item["id"] for item in shops.post("/recommend", json={}, headers=key).json()["items"]} == {"3", "4"}
    assert len(shops.get("/memory", params={"user": "kit", "data": shops.shop}).json()) == 1
    assert shops.get("/choices", headers=key).json()["data"] == [shops.shop]


def test_erasing_stays_within_the_keys_data(shops):
    key = make_key(shops)
    for data in (shops.shop, shops.other):
        shops.post("/feedback", json={"user": "dee", "item": "1", "liked": True, "data": data})
    assert shops.delete("/memory", params={"user": "dee", "everywhere": True}, headers=key).status_code == 403
    assert shops.delete("/users/dee", headers=key).json()["entries"] == 1
    assert len(shops.get("/memory", params={"user": "dee", "data": shops.other}).json()) == 1


def test_a_thread_on_other_data_is_out_of_a_keys_reach_and_its_data_unnamed(shops):
    thread = {"user": "eli", "thread": "elsewhere"}
    list(parse_events(shops.post("/chat", json=thread | {"message": "tea"}).iter_lines()))
    key = make_key(shops, "eli")
    responses = [shops.request(method, "/chat", params=thread, headers=key) for method in ("GET", "DELETE")]
    responses.append(shops.post("/chat", json=thread | {"message": "more"}, headers=key))
    assert [(response.status_code, shops.other in response.text) for response in responses] == [(403, False)] * 3


def test_a_key_for_data_that_the_server_lacks_gets_no_other(shops):
    key = keys.create_key(HEADPHONES, "ann")["key"]
    assert shops.post("/recommend", json={}, headers=bearer(key)).status_code == 403


def test_a_key_does_not_show_its_folders_path():
    key = keys.create_key(HEADPHONES, "ann")["key"]
    assert "headphones" not in str(jwt.decode(key.removeprefix("rguser_"), options={"verify_signature": False}))


def test_a_key_expires(shops, monkeypatch):
    with monkeypatch.context() as patch:
        an_hour_ago = time.time() - 3602
        patch.setattr(keys.time, "time", lambda: an_hour_ago)
        old, longer = (keys.create_key(shops.shop, "ann", seconds)["key"] for seconds in (None, 7200))
    assert "expired" in shops.get("/choices", headers=bearer(old)).text
    assert (status(shops, old), status(shops, longer)) == (401, 200)


def test_a_key_that_is_altered_or_of_another_token_is_refused(shops, monkeypatch):
    ann, bob = (keys.create_key(shops.shop, user)["key"].split(".") for user in ("ann", "bob"))
    monkeypatch.setenv("RECGRAPH_TOKEN", "another-token")
    bad_keys = [f"{ann[0]}.{bob[1]}.{ann[2]}", f"{ann[0]}.{ann[1]}.", "rguser_", keys.create_key(shops.shop)["key"]]
    assert [status(shops, key) for key in bad_keys] == [401] * 4


def test_revoking_counts_at_once_and_ends_only_what_it_names(database):
    with run_server(token=TOKEN) as client:
        first, second = keys.create_key("demo", label="back end"), keys.create_key("demo")
        issued = client.post("/keys", json={"user": "kit"}, headers=bearer(first["key"])).json()["key"]
        ann, bob = (keys.create_key("demo", user)["key"] for user in ("ann", "bob"))
        held = [first["key"], issued, second["key"], ann, bob]
        assert [status(client, key) for key in held] == [200] * 5
        keys.revoke_key(first["id"])
        client.delete("/keys", params={"user": "ann"}, headers=bearer(second["key"]))
        assert [status(client, key) for key in held] == [401, 401, 200, 401, 200]
        keys.revoke_user_keys("demo")
        assert [status(client, key) for key in (bob, keys.create_key("demo", "ann")["key"])] == [401, 200]
        assert second["id"] in {record["id"] for record in client.get("/keys", headers=bearer(TOKEN)).json()}


def test_a_data_key_makes_no_data_key_and_none_that_outlives_it(shops):
    issuer = shops.post("/keys", json={"data": shops.shop, "expires_in": 60}).json()
    assert shops.post("/keys", json={}, headers=bearer(issuer["key"])).status_code == 403
    assert shops.post("/keys", json={"user": "a"}, headers=bearer(issuer["key"])).json()["expires"] == issuer["expires"]


@pytest.mark.parametrize("body", [{"user": None}, {"user": " "}, {"user": "a", "expires_in": 1e9}, {"expires_in": 0}])
def test_a_doubtful_request_makes_no_key(shops, body):
    assert shops.post("/keys", json=body).status_code in (400, 422)


def test_a_server_with_no_token_refuses_a_key_that_it_could_not_enforce(client):
    assert status(client, keys.create_key("demo", "ann")["key"]) == 401


def test_no_key_is_made_without_a_token(monkeypatch):
    monkeypatch.delenv("RECGRAPH_TOKEN")
    with pytest.raises(RecgraphError, match="Keys need RECGRAPH_TOKEN"):
        keys.create_key("demo")


def test_the_command_makes_lists_and_revokes(shops):
    def run(*arguments):
        return CliRunner().invoke(app, ["keys", *arguments]).stdout.strip()

    key = run("create", "--data", shops.other, "--label", "till")
    (record,) = json.loads(run("list", "--data", shops.other, "--json"))
    assert (status(shops, key), record["label"]) == (200, "till")
    run("revoke", record["id"])
    assert status(shops, key) == 401


@pytest.mark.parametrize(("origin", "allowed"), [(SITE, SITE), ("https://other.example", None)])
def test_only_a_named_site_may_call_from_a_browser(shops, origin, allowed):
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    preflight = shops.options("/recommend", headers={"Origin": origin, "Authorization": ""} | asks)
    refusal = shops.get("/choices", headers={"Origin": origin} | bearer("rguser_old"))
    assert [reply.headers.get("Access-Control-Allow-Origin") for reply in (preflight, refusal)] == [allowed] * 2


def test_an_origin_needs_a_token_and_is_written_as_browsers_do():
    assert resolve_origins(["https://Shop.example:443/"], TOKEN) == [SITE]
    for origins, token in (([SITE], None), (["shop.example"], TOKEN), ([f"{SITE}/cart"], TOKEN), (["*"], TOKEN)):
        with pytest.raises(RecgraphError, match="--allow-origin"):
            resolve_origins(origins, token)
