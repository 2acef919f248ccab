import pytest

from recgraph.graphs import RecgraphError
from recgraph.serve.server import resolve_token
from tests.serve.servers import run_server

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def locked(home):
    with run_server(token=TOKEN, max_body_bytes=1000) as client:
        yield client


def test_all_but_the_page_and_health_needs_the_token(locked):
    schema = locked.get("/openapi.json", headers=BEARER).json()
    routes = [(method, path) for path, methods in schema["paths"].items() for method in methods if path != "/health"]
    assert len(routes) > 10 and schema["security"] == [{"token": []}]
    for method, path in [*routes, ("get", "/openapi.json"), ("get", "/nothing")]:
        refused = locked.request(method, path, json={})
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert [locked.get(path).status_code for path in ("/", "/page/main.js", "/health")] == [200] * 3


@pytest.mark.parametrize(
    "header", [f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", f"Basic {TOKEN}", TOKEN, "Bearer é".encode()]
)
def test_a_wrong_token_is_refused(locked, header):
    assert locked.get("/choices", headers={"Authorization": header}).status_code == 401


def test_with_a_token_it_answers_under_a_proxys_name(locked):
    assert locked.get("/choices", headers=BEARER | {"Host": "shop.example"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:1", "Content-Type": "application/json; charset=utf-8"}, 200),
        ({"Host": "other.example:1", "Origin": "http://other.example:1"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_with_no_token_another_site_cannot_use_it(client, headers, status):
    response = client.post("/recommend", json={"k": 1}, headers=headers)
    assert response.status_code == status and "access-control-allow-origin" not in response.headers


def test_a_link_from_another_site_opens_the_page_but_no_frame_can(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    policy = response.headers["Content-Security-Policy"]
    assert response.status_code == 200 and "frame-ancestors 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(1000, 200), (1001, 413), (500_000, 413)])
def test_a_body_may_be_as_large_as_the_limit(locked, size, status, chunked):
    body = b'{"k": 1}'.ljust(size)
    content = (body[at : at + 600] for at in range(0, size, 600)) if chunked else body
    response = locked.post("/recommend", content=content, headers=BEARER | {"Content-Type": "application/json"})
    assert response.status_code == status and ("--max-body" in response.text) == (status == 413)


def test_only_loopback_goes_without_a_token(monkeypatch):
    assert [resolve_token(host) for host in ("127.0.0.1", "localhost", "::1")] == [None] * 3
    for host in ("0.0.0.0", "::", "", "localhost.example"):
        with pytest.raises(RecgraphError, match="Set RECGRAPH_TOKEN"):
            resolve_token(host)
    monkeypatch.setenv("RECGRAPH_TOKEN", TOKEN)
    assert resolve_token("0.0.0.0") == TOKEN
    monkeypatch.setenv("RECGRAPH_TOKEN", " ")
    with pytest.raises(RecgraphError, match="printable"):
        resolve_token("127.0.0.1")
