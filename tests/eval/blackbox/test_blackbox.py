import json
import threading
import time
from collections import Counter

import pytest

from examples.server import make_server
from recgraph.eval.blackbox.protocol import BlackBoxRequest, BlackBoxResponse, filter_usable_items
from recgraph.graphs import RecgraphError
from tests.eval.audits.audits import audited, in_order, timeless
from tests.model_server import Response, answer

ONCE = {"agents": 2, "rounds": 1, "generations": 0}


def test_repeats_unknown_ids_and_short_lists_are_counted():
    ask = BlackBoxRequest(history=["a"], shown=["b"], k=6)
    assert filter_usable_items(BlackBoxResponse(list("cacbz")), ask, "abcd") == (
        ["c"],
        {"too_few": 1, "repeated": 3, "unknown": 1},
    )


def test_a_faulty_recommender_is_counted_and_the_audit_goes_on(demo):
    calls, release = Counter(), threading.Event()

    def faulty(history, shown, k):
        calls["made"] += 1
        good = in_order(demo)(history, shown, k)
        acts = {2: lambda: 1 / 0, 4: release.wait, 6: lambda: ["nothing", history[0]], 8: lambda: "text"}
        return acts.get(calls["made"], lambda: good)()

    summary = audited(faulty, generations=0, concurrency=1, deadline=1)
    release.set()
    unsteered = summary["results"]["unsteered"]
    assert unsteered["faults"] == {"failed": 2, "timed_out": 1, "unknown": 1, "repeated": 1, "too_few": 1}
    assert (unsteered["failures"], summary["protocol"]["complete"]) == (3, True)
    assert any("2 calls failed; 1 call timed out" in said for said in summary["protocol"]["caveats"])


def test_a_recommender_with_other_ids_is_stopped_at_once():
    with pytest.raises(RecgraphError, match=r"one list was \['1', '2', '3'\].*ids of --data"):
        audited(lambda history, shown, k: [1, 2, 3])


def test_a_rounds_calls_run_side_by_side(demo):
    meeting = threading.Barrier(4)
    summary = audited(lambda *ask: meeting.wait(20) is None or in_order(demo)(*ask), **ONCE)
    assert summary["results"]["base"]["failures"] == 0


def test_the_example_server_gives_what_its_method_gives():
    with make_server("demo", 0) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        served = audited(f"http://127.0.0.1:{running.server_port}", rounds=2, generations=1)
        running.shutdown()
    assert timeless(served)["results"] == timeless(audited("itemknn", rounds=2, generations=1))["results"]


def test_the_example_of_another_library_works(real_data, monkeypatch):
    monkeypatch.setenv("RATINGS", str(real_data / "ml-latest-small" / "ratings.csv"))
    from examples.als import recommend

    first = recommend(["1", "588"], [], 4).tolist()
    assert recommend(["1", "588"], [str(first[0])], 3).tolist() == first[1:]
    assert not {1, 588} & set(first)


def test_a_server_gets_the_header_at_its_rate_and_no_secret_is_stored(model_server, monkeypatch, tmp_path):
    monkeypatch.setenv("RECGRAPH_RECOMMENDER_HEADER", "X-Key: swordfish")
    times = []
    model_server.play(
        Response("busy", 503, {"retry-after": "0"}),
        lambda ask: times.append(time.monotonic()) or Response({"items": [{"id": "up-2009"}]}),
    )
    summary = audited(f"{model_server.url}?token=marlin", **ONCE, k=1, rate=10, out=tmp_path)
    assert summary["results"]["base"]["failures"] + summary["results"]["unsteered"]["failures"] == 0
    last = model_server.requests[-1]
    assert ({name.lower(): value for name, value in last.headers.items()}["x-key"], set(last.body)) == (
        "swordfish",
        {"history", "shown", "k"},
    )
    assert max(times) - min(times) > 0.2
    stored = "".join(file.read_text() for file in tmp_path.rglob("*.*"))
    assert "swordfish" not in stored and "marlin" not in stored


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (
            Response("bad key swordfish", 401),
            r"refused the call \(401: bad key \[key\]\). Check RECGRAPH_RECOMMENDER_HEADER",
        ),
        (Response("<html>"), r"4 calls in a row.*not JSON"),
        (Response({"results": []}), r"not a list of ids"),
        (Response("no", 404), r"status 404.*check the server"),
        (Response(trickle=True), r"no answer within 0.3 s; raise --deadline"),
    ],
)
def test_a_server_that_never_works_stops_the_audit(model_server, monkeypatch, response, message):
    monkeypatch.setenv("RECGRAPH_RECOMMENDER_HEADER", "Authorization: Bearer swordfish")
    model_server.play(response)
    with pytest.raises(RecgraphError, match=message):
        audited(model_server.url, **ONCE, deadline=0.3 if response.trickle else 30)


def test_a_chat_model_is_a_recommender_whose_tokens_count(model_server):
    model_server.play(answer(json.dumps({"titles": ["My Cousin Vinny", "Zorblat Rising"]})))
    base = audited("chat", recommender_model="deepseek:deepseek-flash", **ONCE, k=2)["results"]["base"]
    assert (base["faults"], base["usage"]["calls"], base["metrics"]["target_share"]["mean"]) == ({"unknown": 2}, 2, 1)


@pytest.mark.parametrize("name", ["shield", "igd"])
def test_any_method_of_ours_is_a_black_box(name, tuned_for_demo):
    base = audited(name, **ONCE, igd={"tuned": tuned_for_demo} if name == "igd" else None)["results"]["base"]
    assert (base["faults"], base["usage"]["interactions"]) == ({}, 2)
