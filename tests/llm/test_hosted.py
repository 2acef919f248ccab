import json

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from recgraph.core.errors import ModelError
from recgraph.core.settings import Settings
from recgraph.llm import failures
from recgraph.llm.model import Model, Prompt
from recgraph.llm.registry import load_backend
from tests.model_server import USAGE, Response, answer, failure

PROMPT = Prompt("Be brief.", "I like westerns.")
OPENAI, DEEPSEEK, COMPATIBLE = SPECS = ["openai:gpt-4o-mini", "deepseek:deepseek-flash", "compatible:llama3:8b"]
every_provider = pytest.mark.parametrize("spec", SPECS)


class Taste(BaseModel):
    title: str = Field(max_length=20)
    year: int | None = None


@tool
def search(words: str) -> str:
    """Search the catalogue."""
    return "Shane"


@pytest.fixture(autouse=True)
def no_backoff(model_server, monkeypatch):
    monkeypatch.setattr(failures, "_BACKOFF", lambda _: 0)


def model(spec, **settings):
    return Model(load_backend(spec, Settings(_env_file=None, **settings)), seed=0, cache=None, owner="")


def ask(asker):
    return asker.typed(PROMPT, Taste, max_tokens=20)


def codes(asker):
    return [note["code"] for note in asker.notes if note["code"] != "unknown_price"]


def test_deepseek_gets_json_mode_without_thinking(model_server):
    model_server.play(answer('{"title": "Shane"}'))

    assert ask(model(DEEPSEEK)) == Taste(title="Shane")

    body = model_server.requests[0].body
    assert (body["thinking"], body["response_format"]) == ({"type": "disabled"}, {"type": "json_object"})
    assert body["max_tokens"] >= 20
    assert 'json object and nothing else, shaped like {"title":"...","year":1}' in body["messages"][0]["content"]


def test_openai_gets_a_strict_schema_no_temperature_and_room_to_reason(model_server):
    model_server.play(answer('{"title": "Shane", "year": null}'))

    assert ask(model("openai:gpt-6-luna")) == Taste(title="Shane")

    body = model_server.requests[0].body
    assert not {"temperature", "max_tokens"} & body.keys()
    assert body["max_completion_tokens"] > 4000
    assert body["response_format"]["json_schema"]["strict"]
    assert body["response_format"]["json_schema"]["schema"] == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "year": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
        "required": ["title", "year"],
        "additionalProperties": False,
    }


def test_a_schema_with_a_free_map_is_not_sent_as_strict(model_server):
    class Weights(BaseModel):
        genres: dict[str, float]

    model_server.play(answer('{"genres": {"noir": 1}}'))

    assert model(OPENAI).typed(PROMPT, Weights, max_tokens=20) == Weights(genres={"noir": 1})
    assert not model_server.requests[0].body["response_format"]["json_schema"]["strict"]


def test_a_compatible_server_gets_max_tokens_under_that_name(model_server):
    model_server.play(answer("<think>Hm.</think> Shane."))

    assert model(COMPATIBLE).text(PROMPT, max_tokens=20) == "Shane."

    body = model_server.requests[0].body
    assert (body["model"], "max_tokens" in body, "max_completion_tokens" in body) == ("llama3:8b", True, False)


def test_a_server_that_refuses_schemas_is_asked_without_from_then_on(model_server):
    model_server.play(failure(400, "response_format is not supported"), answer('{"title": "Shane"}'))
    asker = model(COMPATIBLE)

    assert ask(asker) == ask(asker) == Taste(title="Shane")
    assert ["response_format" in request.body for request in model_server.requests] == [True, False, False]
    assert codes(asker) == ["schema_refused"]


def test_each_server_gets_only_its_own_key(model_server):
    model_server.play(answer("Shane."))

    for asker in [*map(model, SPECS), model(COMPATIBLE, api_key="dummy-own-key")]:
        asker.text(PROMPT, max_tokens=20)

    keys = [request.headers["authorization"].removeprefix("Bearer ") for request in model_server.requests]
    assert keys == ["dummy-openai-key", "dummy-deepseek-key", "no-key-needed", "dummy-own-key"]


@every_provider
def test_a_tool_loop_runs_until_the_model_is_finished(spec, model_server):
    model_server.play(answer(calls=[("search", {"words": "western"})]), answer("That is enough."))
    asker = model(spec)

    (call,) = asker.tool_calls(PROMPT, [search], max_tokens=20)
    turns = [AIMessage("", tool_calls=[call]), search.invoke(call)]

    assert asker.tool_calls(PROMPT, [search], turns=turns, max_tokens=20) == []
    body = model_server.requests[1].body
    assert body["messages"][-1] == {"role": "tool", "content": "Shane", "tool_call_id": "call_0"}
    assert ("thinking" in body, "tool_choice" in body, codes(asker)) == (spec == DEEPSEEK, False, [])


def test_tool_calls_come_through_openais_responses_api(model_server):
    call = {"type": "function_call", "id": "f", "call_id": "c", "name": "search", "arguments": '{"words": "noir"}'}
    usage = {"input_tokens": 9, "output_tokens": 5, "total_tokens": 14}
    model_server.play(
        Response({"id": "r", "object": "response", "status": "completed", "output": [call], "usage": usage})
    )
    asker = model("openai:gpt-6-luna")

    assert [call["args"] for call in asker.tool_calls(PROMPT, [search], max_tokens=20)] == [{"words": "noir"}]
    assert (model_server.requests[0].path, asker.usage["input_tokens"], asker.notes) == ("/v1/responses", 9, [])


def test_a_tool_call_with_broken_json_is_a_note(model_server):
    model_server.play(answer(calls=[("search", "{words: ")]))
    asker = model(DEEPSEEK)

    assert (asker.tool_calls(PROMPT, [search], max_tokens=20), codes(asker)) == ([], ["unusable_reply"])


@every_provider
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (answer("     "), "was blank"),
        (answer("", finish="length"), "cut off"),
        (answer('{"title": "Sha', finish="length"), "cut off"),
        (answer('{"title": "Sha'), "no whole JSON"),
        (answer(refusal="I can't help with that."), "refusal"),
        (answer("Try Shane."), "no whole JSON"),
    ],
)
def test_an_unusable_reply_is_noted_and_still_counted(spec, response, cause, model_server):
    model_server.play(response)
    asker = model(spec)

    assert ask(asker) is None
    assert cause in asker.notes[-1]["message"]
    assert (codes(asker), asker.usage["calls"], asker.usage["input_tokens"]) == (["unusable_reply"], 1, 1000)


def test_a_filtered_reply_is_a_refusal(model_server):
    model_server.play(answer("", finish="content_filter"))
    asker = model(OPENAI)

    assert ask(asker) is None
    assert "refusal" in asker.notes[-1]["message"]


def test_the_start_of_a_cut_ranking_is_used(model_server):
    model_server.play(answer('{"ranking": [2, 1', finish="length"))

    ordering = model(DEEPSEEK).order(PROMPT, ["A", "B", "C"])

    assert f"[2] {'ABC'[ordering.positions[0]]}" in model_server.requests[0].body["messages"][1]["content"]
    assert ordering.faults == ["The reply was cut off at the token limit.", "The ranking had 2 omitted options."]


@every_provider
@pytest.mark.parametrize(
    ("response", "message", "requests"),
    [
        (failure(400, "Model Not Exist"), "status 400: Model Not Exist. Check the model's name", 1),
        (failure(400, "This model's maximum context length is 8 tokens"), "400.*Use fewer candidates", 1),
        (failure(401, "Bad key"), "status 401: Bad key. Check [A-Z]+_API_KEY", 1),
        (failure(402, "Insufficient Balance"), "status 402: Insufficient Balance. Add credit", 1),
        (Response({"detail": "Odd field"}, 422), "status 422: Odd field", 1),
        (failure(429, "No quota", type="insufficient_quota"), "status 429: No quota. Add credit", 1),
        (failure(429, "No quota", code="project_spend_limit_exceeded"), "Add credit", 1),
        (failure(429, "Slow down", headers={"Retry-After": "300"}), "Slow down. Wait 300 s", 1),
        (failure(429, "Slow down", headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "Wait", 1),
        (failure(503, "Busy"), "status 503: Busy. Try again later", failures.MAX_ATTEMPTS),
        (failure(200, "Upstream failed"), "status 200: Upstream failed", 1),
        (Response("<html>Sign in</html>", headers={"Content-Type": "text/html"}), "status 200.*/v1", 1),
        (Response({"id": "reply", "choices": []}), "status 200", 1),
        (Response("\n\n\n"), "only blank lines", failures.MAX_ATTEMPTS),
        (Response(hang_up=True), "could not be reached.*server is running", failures.MAX_ATTEMPTS),
    ],
)
def test_a_failure_gives_status_reason_and_remedy(spec, response, message, requests, model_server):
    model_server.play(response)
    asker = model(spec)

    for call in (lambda: ask(asker), lambda: asker.text(PROMPT, max_tokens=20)):
        with pytest.raises(ModelError, match=message):
            call()

    assert len(model_server.requests) == 2 * requests


def test_passing_failures_are_retried_after_the_pause_that_the_server_asks_for(model_server, monkeypatch):
    pauses = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": pauses.append}))
    model_server.play(
        failure(429, "Slow down", headers={"Retry-After": "7"}),
        failure(500, "Oops", headers={"retry-after-ms": "250"}),
        failure(503, "Busy", headers={"Retry-After": "soon"}),
        answer("Shane."),
    )

    assert model(DEEPSEEK).text(PROMPT, max_tokens=20) == "Shane."
    assert pauses == [7, 0.25, 0]


def test_the_deadline_fires_while_blank_lines_trickle_in(model_server):
    model_server.play(Response(trickle=True))

    with pytest.raises(ModelError, match=r"no answer within 0\.5 s.*RECGRAPH_DEADLINE"):
        ask(model(DEEPSEEK, deadline=0.5))


@pytest.mark.parametrize(("spec", "key"), [(OPENAI, "dummy-openai-key"), (DEEPSEEK, "dummy-deepseek-key")])
def test_a_key_that_the_server_quotes_is_not_shown(spec, key, model_server):
    model_server.play(failure(401, f"Incorrect key: {key}"))
    asker = model(spec)

    with pytest.raises(ModelError, match=r"Incorrect key: \[key\]") as caught:
        ask(asker)

    assert caught.value.__suppress_context__
    assert key not in json.dumps([str(caught.value), asker.backend.identity])


def test_cost_adds_up_at_the_published_price(model_server):
    model_server.play(answer("Shane."))
    asker = model(OPENAI)

    asker.text(PROMPT, max_tokens=20)
    asker.text(PROMPT, max_tokens=20)

    # $0.15 for a million tokens in, and $0.60 for a million out.
    assert asker.usage == {"calls": 2, "input_tokens": 2000, "output_tokens": 200, "cost_usd": pytest.approx(0.00042)}


def test_deepseeks_cached_tokens_cost_less(model_server):
    model_server.play(answer("Shane."), answer("Shane.", usage=USAGE | {"prompt_cache_hit_tokens": 900}))
    cold, warm = model(DEEPSEEK), model(DEEPSEEK)

    cold.text(PROMPT, max_tokens=20)
    warm.text(PROMPT, max_tokens=20)

    assert 0 < warm.usage["cost_usd"] < cold.usage["cost_usd"]


@pytest.mark.parametrize(("usage", "code"), [(None, "missing_usage"), (USAGE, "unknown_price")])
def test_a_cost_that_is_not_known_is_noted_once(usage, code, model_server):
    model_server.play(answer("Shane.", usage=usage))
    asker = model(COMPATIBLE)

    asker.text(PROMPT, max_tokens=20)
    asker.text(PROMPT, max_tokens=20)

    assert [note["code"] for note in asker.notes] == [code]
    assert (asker.usage["cost_usd"], asker.usage["unpriced_calls"]) == (0, 2)
    assert asker.usage.get("unmetered_calls") == (None if usage else 2)
