"""The queue, streams, clients who leave, and stopping."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

from pydantic import TypeAdapter

from recgraph.serve import schemas, server
from recgraph.serve.routes import chat
from tests.model_server import failure
from tests.scripted import get_ids, script_model
from tests.serve.servers import Gate, parse_events, read_load, register_callback, run_server, wait_until


def sent(client, path, body):
    """A connection whose request is on its way."""
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=60)
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    return connection


def turn(client, **body):
    response = client.post("/chat", json=body)
    assert response.headers["Content-Type"].startswith("text/event-stream")
    return TypeAdapter(list[schemas.Event]).validate_python(list(parse_events(response.iter_lines())))


def test_32_clients_each_get_their_own_answer(client):
    def years(year):
        answer = client.post("/recommend", json={"request": f"something from {year}", "k": 2}).json()
        return {item["attributes"]["year"] for item in answer["items"]}

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(years, range(1984, 2016))) == [{year} for year in range(1984, 2016)]


def test_a_full_queue_refuses_while_health_and_memory_answer():
    with run_server(methods=[register_callback(gate := Gate()), "shield"], concurrency=1, queue=1) as client:
        running = sent(client, "/recommend", {"request": "first"})
        wait_until(lambda: gate.came)
        impatient = sent(client, "/recommend", {"request": "left"})
        wait_until(lambda: read_load(client) == (1, 1))
        for refused in (client.post("/recommend", json={}), client.post("/chat", json={"message": "hi"})):
            assert refused.status_code == 429 and int(refused.headers["Retry-After"]) >= 1
        assert client.post("/feedback", json={"user": "u", "item": "Jaws", "liked": True}).status_code == 200
        impatient.close()
        wait_until(lambda: read_load(client) == (1, 0))
        impatient = sent(client, "/chat", {"message": "a comedy", "thread": "left"})
        wait_until(lambda: read_load(client) == (1, 1))
        impatient.close()
        wait_until(lambda: read_load(client) == (1, 0))
        gate.open.set()
        assert running.getresponse().status == client.post("/recommend", json={"request": "last"}).status_code == 200
        assert [given["request"] for given in gate.came] == ["first", "last"]
        assert client.get("/chat", params={"thread": "left"}).json() == []
        running.close()


def test_a_thread_goes_on_from_turn_to_turn_until_it_is_erased(client):
    start, *middle, first = turn(client, message="a western", user="a/b", k=2)
    assert "".join(event["text"] for event in middle if event["event"] == "text") == first["reply"]
    assert middle[0] == {"event": "step", "name": "intake"} and start["thread"] == first["thread"]
    which = {"thread": start["thread"], "user": "a/b"}
    second = turn(client, message="more", **which)[-1]
    assert len({*get_ids(first), *get_ids(second)}) == 4
    assert all("Western" in item["attributes"]["genres"] for item in second["items"])
    assert [said["content"] for said in client.get("/chat", params=which).json()[::2]] == ["a western", "more"]
    for wrong in ({"user": "another"}, {"thread": "../x"}, {"method": "popular"}):
        assert client.post("/chat", json={"message": "more", **which, **wrong}).status_code == 400
    assert client.delete("/chat", params=which).json() == {"erased": True}
    assert client.get("/chat", params=which).json() == []


def test_two_servers_share_memory_and_threads(database, context):
    with run_server(context=context) as one, run_server(context=context) as other:
        one.post("/memory", json={"user": "u", "text": "no Clint Eastwood"})
        first = turn(other, message="a western", user="u", k=2)[-1]
        second = turn(one, message="more", user="u", thread=first["thread"])[-1]
        assert len({*get_ids(first), *get_ids(second)}) == 4 and "Eastwood" not in str(first["items"] + second["items"])
        other.delete("/memory", params={"user": "u"})
        assert one.get("/chat", params={"user": "u", "thread": first["thread"]}).json() == []


def test_a_client_that_leaves_mid_stream_loses_no_turn_and_frees_its_place(context, monkeypatch):
    monkeypatch.setattr(chat, "KEEPALIVE_SECONDS", 0.05)
    _, context = script_model(context, read=(gate := Gate()))
    with run_server(models=[context.model], concurrency=1, queue=0) as client:
        with client.stream("POST", "/chat", json={"message": "a story of sharks"}) as response:
            lines = response.iter_lines()
            thread = next(parse_events(lines))["thread"]
            wait_until(lambda: gate.came)
            assert ": working" in lines
        assert read_load(client) == (1, 0)
        gate.open.set()
        wait_until(lambda: read_load(client) == (0, 0))
        assert turn(client, message="more", thread=thread)[-1]["items"]
        assert client.get("/chat", params={"thread": thread}).json()[0]["content"] == "a story of sharks"


def test_a_failure_mid_stream_is_its_last_event(model_server):
    model_server.play(failure(401, "wrong key"))
    with run_server(models=["compatible:any"]) as client:
        start, *_, last = turn(client, message="a story of sharks")
        assert (last["event"], last["status"]) == ("error", 502) and "wrong key" in last["detail"]
        assert client.get("/chat", params={"thread": start["thread"]}).json() == []


def test_stopping_finishes_what_it_can_and_answers_everyone(monkeypatch):
    monkeypatch.setattr(server, "SHUTDOWN_GRACE_SECONDS", 1.5)
    gates = {"quick": Gate(), "slow": Gate()}
    with run_server(methods=[register_callback(lambda given: gates[given["request"]](given))], concurrency=2) as client:
        quick, slow = (sent(client, "/recommend", {"request": name}) for name in gates)
        wait_until(lambda: read_load(client) == (2, 0))
        waiting = sent(client, "/recommend", {"request": "quick"})
        wait_until(lambda: read_load(client) == (2, 1))
        client.server.should_exit = True
        assert waiting.getresponse().status == 503
        gates["quick"].open.set()
        assert (quick.getresponse().status, slow.getresponse().status) == (200, 503)
    gates["slow"].open.set()
