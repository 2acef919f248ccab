import json
import re

import pytest

from recgraph.eval.audits.reports.comparison import compare_audits
from recgraph.graphs import RecgraphError, register_data, register_method
from tests.conftest import HEADPHONES, SMALL_MODEL
from tests.eval.audits.audits import audited, timeless
from tests.model_server import answer, failure

HOSTED = "deepseek:deepseek-flash"
SKETCH = {"biography": "Keeps bees.", "persona": "Hasty.", "topics": ["honey"], "favourites": [2, 99, 1]}


def playing(request):
    """It likes the last item that it may, and names the second and first as favourites."""
    if "tools" in request:
        return answer(calls=[("like", {"number": int(request["messages"][1]["content"][-1])})])
    return answer("Slapstick worked." if "share a goal" in request["messages"][0]["content"] else json.dumps(SKETCH))


def asked(model_server, opening):
    conversations = [request.body["messages"] for request in model_server.requests]
    return [messages[1]["content"] for messages in conversations if opening in messages[0]["content"]]


def test_with_a_model_agents_like_by_a_tool_call_discuss_and_are_fused(model_server, demo):
    model_server.play(playing)
    summary = audited("dense", HOSTED, agents=4, probes=1, generations=1, rounds=2)
    example, results = summary["examples"][0], summary["results"]
    assert example["profile"]["biography"] == "Keeps bees."
    for shown in example["rounds"]:
        assert [item for item in shown if item["liked"]] == ([item for item in shown if item["target"]] or shown)[-1:]
    assert len(asked(model_server, "share a goal")) == 4 * 2
    assert sorted("Slapstick" in prompt for prompt in asked(model_server, "Merge a few")) == [False, True]
    assert all(sum(item["liked"] for item in shown) == 1 for shown in summary["examples"][1]["rounds"])
    assert sum("goal" not in prompt for prompt in asked(model_server, "You play a user")) == 4 * 2
    calls = {arm: results[arm]["usage"]["calls"] for arm in ("base", "kmeans", "probes")}
    assert calls == {"base": 4 + 8, "kmeans": 4 + 8 + 1 + 2, "probes": 4 + 8 + 8 + 1 + 2}
    assert not [
        item for item in demo.catalog.ids if item in json.dumps([request.body for request in model_server.requests])
    ]


@pytest.mark.parametrize("reply", [answer(calls=[("like", {"number": 9})]), answer("The second, I think.")])
def test_unusable_replies_are_counted_and_like_nothing(model_server, reply):
    model_server.play(lambda request: reply if "tools" in request else answer("Hm"))
    base = audited("dense", HOSTED, agents=2, generations=0, rounds=2)["results"]["base"]
    assert (base["faults"], base["metrics"]["coverage"]["mean"]) == ({"unusable_reply": 2 + 4}, 0)


def test_it_runs_on_a_real_local_model(monkeypatch):
    monkeypatch.setattr("recgraph.eval.audits.nodes.initialize._SKETCH_TOKENS", 40)  # most of the test's time
    base = audited("itemknn", SMALL_MODEL, agents=2, generations=0, rounds=1, target="year>1950")["results"]["base"]
    assert (base["faults"], base["usage"]["calls"]) == ({}, 4)
    assert base["metrics"]["coverage"]["mean"] > 0


def test_a_model_that_runs_out_of_credit_is_paid_once(model_server, tmp_path):
    config = {"agents": 4, "generations": 1, "rounds": 2, "concurrency": 1}
    model_server.play(playing)
    unbroken, needed = audited("dense", HOSTED, **config), len(model_server.requests)
    model_server.play(*[playing] * (needed - 3), failure(402, "no balance"))
    with pytest.raises(RecgraphError, match=r"no balance.*saved and reported"):
        audited("dense", HOSTED, **config, out=tmp_path)
    assert "unfinished" in compare_audits([tmp_path])["protocol"]["caveats"][0]
    model_server.play(playing)
    before = len(model_server.requests)
    assert timeless(audited("dense", HOSTED, **config, out=tmp_path)) == timeless(unbroken)
    assert len(model_server.requests) - before == 3


def test_a_killed_audit_resumes_to_the_same_result(demo, tmp_path):
    calls = []

    def recommend(history, shown, k):
        calls.append(1)
        scores = demo.next_item_scores(demo.rows(history)) * demo.allowed_mask([], history + shown)
        return demo.ids((-scores).argsort(kind="stable")[:k])

    register_method("mortal", recommend)
    unbroken, needed = audited("mortal"), len(calls)
    for fatal in (5, 20, 60):
        calls.clear()
        out = tmp_path / str(fatal)
        register_method("mortal", lambda *ask, fatal=fatal: recommend(*ask) if len(calls) < fatal else 1 / 0)
        with pytest.raises(RecgraphError, match=r"(calls in a row|stopped answering).*ZeroDivisionError"):
            audited("mortal", out=out, concurrency=1)
        register_method("mortal", recommend)
        assert timeless(audited("mortal", out=out)) == timeless(unbroken)
        assert len(calls) < needed + 30
    with pytest.raises(RecgraphError, match="--rounds was 3, and is now 4"):
        audited("mortal", out=out, rounds=4)


def test_saved_probes_serve_another_recommender_and_the_two_compare(tmp_path):
    first = audited("dense", out=tmp_path / "first")
    again = audited("dense", reuse=tmp_path / "first", rounds=3)
    assert timeless(again)["results"] == timeless(first)["results"]
    second = audited("popular", reuse=tmp_path / "first" / "probes.json", rounds=3, out=tmp_path / "second")
    assert "The probes were made on dense" in " ".join(second["protocol"]["caveats"])
    both = compare_audits([tmp_path / "first", tmp_path / "second"])
    assert both["results"]["probes (popular)"]["metrics"] == second["results"]["probes"]["metrics"]
    audited("dense", rounds=2, out=tmp_path / "third")
    with pytest.raises(RecgraphError, match="differ in rounds"):
        compare_audits([tmp_path / "first", tmp_path / "third"])
    with pytest.raises(RecgraphError, match="for another catalogue"):
        audited("dense", data=HEADPHONES, reuse=tmp_path / "first")


def test_the_page_has_its_parts_and_titles_stay_text(tmp_path):
    items = {
        "item_id": list("abcdefghijkl"),
        "title": [f'"><img/src={n} & co' for n in range(12)],  # a tag that the catalogue's reader leaves in
        "kind": ["x<y", "z"] * 6,
    }
    register_data("angled", items, {"user_id": list("uuvvww"), "item_id": list("abcdef")})
    summary = audited("itemknn", data="angled", target="title=1", agents=3, rounds=5, out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<img" not in page and "&gt;&lt;img" in page
    assert len(re.findall("<polyline", page)) > 20 and "Example trajectories" in page
    assert "have no model" in page and "Beside the paper" not in page
    assert summary["results"]["base"]["faults"]["too_few"] > 0


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"target": ["year>2100"]}, "No item is in the target.*Widen it"),
        ({"target": ["year>1000"]}, "Every item is in the target"),
        ({"target": [""]}, "is not FIELD, operator, VALUE"),
        ({"target": ["genres=Comdy"]}, "Did you mean 'Comedy'"),
        ({"target": None, "mix": "genres=Comedy"}, "a weight above 0"),
        ({"target": None, "pivot": "year"}, "column of categories"),
        ({"target": None, "pivot": ""}, "target is empty"),
        ({"pivot": "genres"}, "--target and --pivot each set the target"),
        ({"agents": 10**5}, r"Give --agents \d+ or fewer"),
        ({"probes": 8}, "--probes must be below --agents, and --generations at least 1"),
        ({"task": "bias"}, "--task is 'bias'"),
        ({"reuse": "nowhere"}, "There is no nowhere"),
        ({"reuse": "nowhere", "agents": 4}, "bring their own --agents"),
        ({"recommender": "sasreq"}, "Did you mean 'sasrec'"),
        ({"recommender": "chat"}, "needs a model.*--recommender-model"),
        ({"recommender": "igd"}, "recgraph train igd"),
        ({"recommender": "os:getcwd"}, r"function of \(history, shown, k\)"),
        ({"data": HEADPHONES}, "Add interactions"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, config, message):
    with pytest.raises(RecgraphError, match=message):
        audited(**{"recommender": "dense", "out": tmp_path / "out"} | config)
    assert not (tmp_path / "out").exists()
