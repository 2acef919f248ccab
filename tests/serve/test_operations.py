from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from recgraph.core.settings import read_settings
from recgraph.core.sql import open_live_database
from recgraph.graphs import Context, RecgraphError, popular
from recgraph.graphs.api.request_log import invoke_and_log
from recgraph.recsys.data import served_requests
from recgraph.recsys.data.served_requests import ServedRequests
from tests.scripted import get_ids
from tests.serve.servers import Gate, parse_events, read_load, register_callback, wait_until
from tests.serve.shops import bearer, import_shop, run_shops


def open_log():
    return ServedRequests(open_live_database(read_settings()))


def test_every_answer_and_refusal_has_an_id_of_its_own(client):
    responses = [client.post("/recommend", json=body) for body in ({}, {}, {"k": 0}, {"data": "x"})]
    responses += [client.get("/nothing"), client.post("/recommend")]
    ids = [response.headers["X-Request-ID"] for response in responses]
    assert [response.json()["request_id"] for response in responses] == ids
    assert len(set(ids)) == 6


def test_a_chat_turn_ends_with_its_id(client):
    response = client.post("/chat", json={"message": "a western"})
    *_, done = parse_events(response.iter_lines())
    assert done["request_id"] == response.headers["X-Request-ID"]


def test_metrics_count_by_route_and_hold_nothing_that_a_caller_wrote():
    with run_shops() as client:
        client.post("/recommend", json={"user": "secret", "request": "secret tea"})
        client.post("/events", json={"events": [{"user": "secret", "item": "1", "event": "click"}]})
        client.get("/items/secret", headers=bearer("wrong"))
        client.request("PUT", "/secret", json={})
        text = client.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("recgraph_"), *sample.labels.values()): sample.value for sample in samples}
    assert "secret" not in text
    assert values["http_requests_total", "GET /items/{item}", "401"] == 1
    assert values["http_request_duration_seconds_count", "POST /recommend"] == 1
    assert values["notes_total", "new_user", client.other] == 1
    assert values["writes_total", client.other, "events", "added"] == 1


def test_nothing_is_logged_unless_asked_for(client):
    client.post("/recommend", json={"user": "unlogged"})
    assert open_log().read_of_user("demo", "unlogged") == []


def test_a_request_is_logged_with_what_was_shown_until_its_user_is_erased(database):
    with run_shops(log_days=1) as client:
        ask = {"user": "ida", "request": "tea\0", "k": 2}
        answer = client.post("/recommend", json=ask).json()
        client.post("/recommend", json=ask | {"data": client.shop})
        (logged,) = open_log().read(client.other)
        assert (logged["request_id"], logged["input"], logged["shown"]) == (answer["request_id"], ask, get_ids(answer))
        client.delete("/users/ida")
        assert [len(list(open_log().read(data))) for data in (client.other, client.shop)] == [0, 1]


def test_erasing_a_thread_erases_its_logged_turns():
    with run_shops(log_days=1) as client:
        for thread in ("logged-1", "logged-2"):
            client.post("/chat", json={"message": "tea", "thread": thread})
        client.delete("/chat", params={"thread": "logged-1"})
        assert [request["thread"] for request in open_log().read(client.other)] == ["logged-2"]


def test_requests_that_run_or_wait_do_not_log_a_user_who_is_erased_meanwhile(database):
    gate = Gate()
    with run_shops(methods=[register_callback(gate)], log_days=1) as client, ThreadPoolExecutor() as pool:
        answers = [pool.submit(client.post, "/recommend", json={"user": "ida"}) for _ in range(2)]
        wait_until(lambda: read_load(client) == (1, 1))
        client.delete("/users/ida")
        gate.open.set()
        assert [answer.result().status_code for answer in answers] == [200, 200]
        assert list(open_log().read(client.other)) == []


def test_a_logged_request_expires(database, monkeypatch):
    context = Context(data=import_shop())
    _, kept = (invoke_and_log(popular, {"user": "ida"}, context, keep_days) for keep_days in (1, 3))
    in_two_days = served_requests.time.time() + 2 * 86_400
    monkeypatch.setattr(served_requests.time, "time", lambda: in_two_days)
    assert [request["request_id"] for request in open_log().read(context.data)] == [kept["request_id"]]
    open_log().remove_expired()
    assert len(open_log().read_of_user(context.data, "ida")) == 1


@pytest.mark.parametrize("keep_days", [0, float("nan"), float("inf")])
def test_a_log_needs_a_limit(keep_days):
    with pytest.raises(RecgraphError, match="above 0"):
        invoke_and_log(popular, {}, keep_days=keep_days)
