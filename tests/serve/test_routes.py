import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from recgraph.core.errors import DatabaseError
from recgraph.eval import audit
from recgraph.graphs import Context, Memory, RecgraphError, method, popular, shield
from recgraph.graphs.registry import METHODS_REQUIRING_LLM
from recgraph.serve import schemas
from recgraph.serve.deployment import Deployment
from recgraph.serve.explain import invoke_with_explanation
from tests.conftest import HEADPHONES
from tests.model_server import failure
from tests.scripted import get_ids, script_model
from tests.serve.servers import register_callback, run_server

JSON = {"Content-Type": "application/json"}


def test_an_answer_is_the_librarys(client, context):
    ask = {"request": "a comedy from the 90s", "liked": ["Toy Story"], "exclude": ["fargo-1996"], "k": 4}
    served = client.post("/recommend", json=ask).json()
    direct = shield.invoke(ask, context=context)
    assert served.pop("usage").keys() == direct.pop("usage").keys()
    assert served.pop("request_id") != direct.pop("request_id")
    assert served == direct and len(direct["items"]) == 4


def test_a_caller_chooses_by_public_name(client, context):
    assert client.get("/choices").json() == {
        "data": ["demo", "headphones"],
        "methods": ["shield", "popular", "search"],
        "chat_methods": ["shield"],
        "models": ["none"],
    }
    served = client.post("/recommend", json={"data": "headphones", "method": "popular", "k": 3}).json()
    assert served["items"] == popular.invoke({"k": 3}, context=replace(context, data=HEADPHONES))["items"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"data": HEADPHONES}, 400, "Choose from: demo, headphones."),
        ({"data": "ml-1m"}, 400, "no data set 'ml-1m'"),
        ({"method": "ease"}, 400, "no ranking method 'ease'"),
        ({"method": "recgraph.graphs:shield"}, 400, "no ranking method"),
        ({"model": "local:folder"}, 400, "no model 'local:folder'"),
        *(({key: {}}, 422, f"no key '{key}'") for key in ("options", "igd", "memory", "context", "requst")),
        ({"filters": [{"field": "year", "op": "min", "value": 1, "also": 2}]}, 422, "no key 'filters.0.also'"),
        ({"filters": [{"field": "year", "op": "min"}]}, 422, "filters.0.value is missing"),
        ({"filters": [{"field": "yeer", "op": "min", "value": 1}]}, 400, "Did you mean 'year'?"),
        ({"history": "ratings.csv"}, 422, "history is malformed"),
        ({"candidates": [{"id": [1]}]}, 422, "candidates.0.id is malformed"),
        ({"k": True}, 422, "k is malformed"),
        ({"k": 1001}, 422, "1000"),
        ({"request": "a" * 2001}, 413, "request is too long. Give at most 2,000 characters."),
        ({"candidates": ["1"] * 1001}, 413, "at most 1,000 entries"),
        ([], 422, "The body is malformed"),
        (b"{", 400, "not JSON"),
        (b'{"request": "\\ud800"}', 400, "not JSON"),
        (b'{"k": NaN}', 400, "not JSON"),
        (b"[" * 5000, 400, "not JSON"),
        ({"filters": [{"field": "year", "op": "min", "value": 1e300}]}, 200, "too_few"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_odd_input_gets_its_status_and_a_reason(client, body, status, words):
    response = client.post("/recommend", content=body if isinstance(body, bytes) else json.dumps(body), headers=JSON)
    assert response.status_code == status and words in response.text


def parts(client, request, **more):
    answer = client.post("/recommend", json={"request": request, "explain": True, "k": 400, **more}).json()
    TypeAdapter(schemas.ExplainedAnswer).validate_python(answer)
    return {part["text"]: part["ignore"] for part in answer["understood"]}, answer


@pytest.mark.parametrize(
    ("request_", "struck", "rest"),
    [
        ("a 90s comedy about a road trip", "1990s", "a comedy about a road trip"),
        ("no horror or Tom Hanks", "no Horror", "no Tom Hanks"),
        ("a western with Clint Eastwood", "with Clint Eastwood", "a western"),
        ("a war film about prisoners", "“prisoners”", "a war film"),
        ("a tense thriller", "tense", "a thriller"),
        ("an obscure western", "little known", "a western"),
        ("something like Alien but newer", "after 1979", "something like Alien"),
        ("an 80s comedy or a 90s thriller, no romance", "1980s Comedy, or 1990s Thriller", "no romance"),
    ],
)
def test_ignoring_a_part_is_as_if_it_had_not_been_said(client, request_, struck, rest):
    understood, whole = parts(client, request_)
    left, answer = parts(client, request_, ignore=understood[struck])
    expected, unsaid = parts(client, rest)
    assert list(left) == list(expected)
    assert get_ids(answer) == get_ids(unsaid) != get_ids(whole)


def test_search_ignores_a_part_too(client):
    understood, _ = parts(client, "a western from the 60s", method="search")
    _, answer = parts(client, "a western from the 60s", method="search", ignore=understood["Western"])
    assert {item["attributes"]["year"] // 10 for item in answer["items"]} == {196}
    assert any("Western" not in item["attributes"]["genres"] for item in answer["items"])


def test_the_judge_does_not_read_what_was_struck_out(context):
    model, context = script_model(context)
    shield.invoke({"request": "a 1970s story of sharks", "ignore": ["1970s"]}, context=context)
    (prompt,) = model.prompts("order")
    assert "a story of sharks" in prompt and "1970s" not in prompt


@pytest.mark.parametrize("name", ["search", *METHODS_REQUIRING_LLM])
def test_explaining_changes_no_agents_answer(context, name):
    _, context = script_model(context)
    ask = {"request": "a story of sharks", "liked": ["Alien"], "k": 2}
    answer = TypeAdapter(schemas.ExplainedAnswer).validate_python(invoke_with_explanation(method(name), ask, context))
    assert answer["items"] == method(name).invoke(ask, context=context)["items"]
    assert any("Called the model" in detail for step in answer["steps"] for detail in step["details"])


def test_filters_and_rules_are_shown_and_cannot_be_ignored(client):
    client.post("/memory", json={"user": "ruled", "text": "no horror"})
    old = [{"field": "year", "op": "below", "value": 1980}]
    ignore = ["filter", "no horror", "standing rule: no horror"]
    understood, answer = parts(client, "", user="ruled", filters=old, ignore=ignore)
    assert understood == {"before 1980": [], "no Horror": []}
    assert [step["name"] for step in answer["steps"]][:3] == ["intake", "memory", "profile"]
    assert answer["items"] and not any("Horror" in item["attributes"]["genres"] for item in answer["items"])


@pytest.mark.parametrize("user", ["a/b", "..", "Zoë & 李?#%2F+", "*"])
def test_memory_is_the_librarys_under_any_name(client, user):
    whose = {"user": user}
    memory = Memory(user, client.context)
    liked = client.post("/feedback", json={**whose, "item": "jaws", "liked": True, "note": "tense"}).json()
    rule = client.post("/memory", json={**whose, "text": "never show me horror"}).json()
    client.put("/memory/profile", json={**whose, "text": "Likes the sea."})
    assert (liked["item"], rule["constraints"][0]["value"]) == ("jaws-1975", ["Horror"])
    assert client.get("/memory", params=whose).json() == memory.entries()
    assert [entry["text"] for entry in memory.entries()] == ["tense", "never show me horror", "Likes the sea."]
    assert client.get("/memory/export", params=whose).json() == memory.export()
    assert client.post("/recommend", json={**whose, "request": "a horror film"}).json()["items"] == []
    assert client.delete(f"/memory/{rule['id']}", params=whose).json() == {"removed": rule["id"]}
    assert client.delete(f"/memory/{rule['id']}", params=whose).status_code == 404
    assert client.delete("/memory", params=whose).json()["entries"] == 2
    assert memory.entries() == []


def test_a_slip_in_removing_one_entry_erases_nothing(client):
    client.post("/memory", json={"user": "careful", "text": "no war"})
    assert client.delete("/memory/", params={"user": "careful"}).status_code == 404
    assert client.delete("/memory", params={"user": "careful", "id": "r-1"}).status_code == 422
    assert len(client.get("/memory", params={"user": "careful"}).json()) == 1


def test_no_reply_shows_a_folders_path(client):
    whose = {"user": "pathless", "data": "headphones"}
    client.post("/feedback", json={**whose, "item": "h5", "liked": False})
    client.post("/chat", json={**whose, "message": "cheap ones", "thread": "shopping"})
    exported = client.get("/memory/export", params=whose)
    elsewhere = client.post("/chat", json={"user": "pathless", "message": "a comedy", "thread": "shopping"})
    assert exported.json()["data"] == "headphones" and str(Path(HEADPHONES).parent) not in exported.text
    assert elsewhere.status_code == 400 and "is about headphones. " in elsewhere.text


def test_failures_have_their_status_and_show_nothing_of_the_server(home, model_server):
    def fail(given):
        kinds = {"known": RecgraphError, "down": DatabaseError, "bug": ValueError}
        raise kinds[given["request"]](f"{home}/models/x.json is damaged.")

    model_server.play(failure(400, f"{model_server.url}/chat has no such model"))
    with run_server(methods=["shield", failing := register_callback(fail)], models=["compatible:gone"]) as client:
        asks = [{"request": "sharks"}, *({"request": kind, "method": failing} for kind in ("known", "down", "bug"))]
        model, known, down, bug = (client.post("/recommend", json=ask) for ask in asks)
        assert client.get("/health").status_code == 200
    assert model.status_code == 502 and "no such model" in model.text and "127.0.0.1" not in model.text
    assert (known.status_code, known.json()["detail"]) == (400, "[a path on the server] is damaged.")
    assert down.status_code == 503 and "damaged" not in down.text
    assert (bug.status_code, bug.json()["detail"]) == (500, "The server failed. Its log has the cause.")


def test_a_fallback_is_noted_without_the_models_address(model_server, capsys):
    model_server.play(failure(400, f"{model_server.url}/chat is closed"))
    with run_server(models=["compatible:any"], context=Context(cache=False, fallback=True)) as client:
        response = client.post("/recommend", json={"request": "sharks"})
    assert response.json()["items"] and "model_unavailable" in response.text
    assert model_server.url not in response.text and model_server.url in capsys.readouterr().err


def test_openapi_types_every_route_and_nothing_loads_from_outside(client):
    schema = client.get("/openapi.json").json()
    assert {"/recommend", "/chat", "/feedback", "/memory", "/health"} <= schema["paths"].keys()
    for route in (route for path in schema["paths"].values() for route in path.values()):
        assert all(kind["schema"] for kind in route["responses"]["200"]["content"].values())
    request = schema["components"]["schemas"]["Recommend"]
    assert set(shield.get_input_jsonschema()["properties"]) <= set(request["properties"])
    assert request["additionalProperties"] is False
    assert [client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_an_audit_of_the_server_finds_what_one_of_its_method_does(client, context, tmp_path):
    plan = {"target": ["genres=Horror"], "agents": 4, "rounds": 1, "warm_up": 1, "generations": 1}
    url = f"{client.server.url}/audit?method=popular"
    served, direct = (
        audit.invoke({**plan, "recommender": name, "out": str(tmp_path / folder)}, context=context)["summary"]
        for name, folder in ((url, "served"), ("popular", "own"))
    )
    assert served["results"]["base"]["failures"] == 0
    assert served["results"]["base"]["metrics"] == direct["results"]["base"]["metrics"]


def test_two_things_of_one_name_must_be_told_apart(tmp_path):
    twin = str(shutil.copytree(HEADPHONES, tmp_path / "headphones"))
    with pytest.raises(RecgraphError, match="would both be 'headphones'"):
        Deployment(Context(), [HEADPHONES, twin], models=["none"])
    offer = Deployment(
        Context(), [HEADPHONES, f"twin={twin}"], ["recgraph.graphs.methods.iagent:graph"], ["tools=none"]
    )
    assert [*offer.datasets, *offer.ranking_methods, *offer.models] == ["headphones", "twin", "iagent", "tools"]
    assert offer.build_context("twin") == Context(data=twin, model="none")
