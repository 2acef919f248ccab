"""What real servers refuse, and the malformed replies that they send."""

import json
from typing import Literal

import pytest
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from recgraph.core.errors import ModelError
from tests.llm.test_hosted import COMPATIBLE, OPENAI, PROMPT, Taste, ask, codes, every_provider, model, search
from tests.model_server import USAGE, Response, answer, failure

SHANE = '{"title": "Shane"}'
TYPED_CALL = '{"calls": [{"tool": "search", "args": {"words": "western"}}]}'
NO_TOOLS = failure(400, "registry.ollama.ai/library/llama3:8b does not support tools")
HALF_EMOJI = "\ud83d"


def call_tools(asker, **options):
    return asker.tool_calls(PROMPT, [search], max_tokens=20, **options)


def list_bodies(server):
    return [request.body for request in server.requests]


@pytest.mark.parametrize(
    "refusal",
    [
        NO_TOOLS,
        failure(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        failure(500, "tools param requires --jinja flag"),
        failure(404, "No endpoints found that support tool use"),
    ],
)
def test_a_server_without_tools_is_asked_for_json_from_then_on(refusal, model_server):
    model_server.play(refusal, answer(TYPED_CALL), answer('{"calls": []}'))
    asker = model(COMPATIBLE)

    (call,) = call_tools(asker)
    assert call_tools(asker, turns=[AIMessage("", tool_calls=[call]), search.invoke(call)]) == []

    bodies = list_bodies(model_server)
    assert ["tools" in body for body in bodies] == [True, False, False]
    assert bodies[2]["messages"][2:] == [
        {"role": "assistant", "content": TYPED_CALL},
        {"role": "user", "content": "Result 1: Shane"},
    ]
    assert codes(asker) == ["tools_refused"]


def test_a_server_may_refuse_both_tools_and_schemas(model_server):
    model_server.play(NO_TOOLS, failure(400, "response_format is not supported"), answer(TYPED_CALL))
    asker = model(COMPATIBLE)

    assert [call["args"] for call in call_tools(asker)] == [{"words": "western"}]
    assert codes(asker) == ["schema_refused", "tools_refused"]


@pytest.mark.parametrize("text", ["Hm.", '{"calls": 3}', '{"calls": [{"tool": "search", "args": ["western"]}]}'])
def test_a_malformed_typed_call_is_a_note(text, model_server):
    model_server.play(NO_TOOLS, answer(text))
    asker = model(COMPATIBLE)

    assert (call_tools(asker), codes(asker)) == ([], ["tools_refused", "unusable_reply"])


def test_an_error_that_only_mentions_tools_does_not_turn_them_off(model_server):
    missing = failure(404, "The model llama3-tool-use was not found")
    model_server.play(missing, missing, answer("Enough."))
    asker = model(COMPATIBLE)

    with pytest.raises(ModelError, match="not found"):
        call_tools(asker)
    call_tools(asker)

    assert "tools" in model_server.requests[-1].body


@pytest.mark.parametrize(
    "cut",
    [
        answer("", finish="length", reasoning="The user likes"),
        answer('{"tit', finish="length", reasoning_content="The user likes westerns."),
        answer("<think>The user likes", finish="length"),
        answer("Okay, the user likes", finish="length"),
        answer("", finish="length", usage=USAGE | {"completion_tokens_details": {"reasoning_tokens": 100}}),
    ],
)
def test_a_model_that_is_cut_while_thinking_is_asked_again_and_not_cut_later(cut, model_server):
    model_server.play(cut, answer(SHANE))
    asker = model(COMPATIBLE)

    assert ask(asker) == ask(asker) == Taste(title="Shane")

    sent = [(body.get("reasoning_effort"), body["max_tokens"] > 4000) for body in list_bodies(model_server)]
    assert sent == [(None, False), ("none", True), ("none", True)]
    assert (asker.usage["input_tokens"], codes(asker)) == (3000, [])


def test_a_thinking_model_is_asked_without_the_options_that_its_server_refuses(model_server):
    model_server.play(
        answer("<think>The user", finish="length"),
        failure(400, "reasoning_effort: Input should be 'low', 'medium' or 'high'"),
        failure(400, "'max_tokens' is too large: this model's maximum context length is 4096 tokens"),
        answer(f"<think>The user likes westerns.</think>{SHANE}"),
    )

    assert ask(model(COMPATIBLE)) == Taste(title="Shane")
    assert not {"reasoning_effort", "max_tokens"} & model_server.requests[-1].body.keys()


def test_a_model_that_never_stops_thinking_is_a_note(model_server):
    model_server.play(answer("<think>The user", finish="length"))
    asker = model(COMPATIBLE)

    assert (ask(asker), codes(asker), len(model_server.requests)) == (None, ["unusable_reply"], 2)


@pytest.mark.parametrize("spec", [OPENAI, COMPATIBLE])
def test_values_with_quotes_stay_out_of_a_strict_schema_and_are_still_enforced(spec, model_server):
    class Pick(BaseModel):
        title: Literal['A 12" pan', "A pot"]
        size: Literal['12"']
        shelf: Literal["top", "low"]

    pick = {"title": 'A 12" pan', "size": '12"', "shelf": "top"}
    model_server.play(answer(json.dumps(pick)), answer(json.dumps(pick | {"title": "A wok"})))
    asker = model(spec)

    assert asker.typed(PROMPT, Pick, max_tokens=20) == Pick(**pick)
    assert asker.typed(PROMPT, Pick, max_tokens=20) is None
    assert model_server.requests[0].body["response_format"]["json_schema"]["schema"]["properties"] == {
        "title": {"type": "string"},
        "size": {"type": "string"},
        "shelf": {"type": "string", "enum": ["top", "low"]},
    }


@every_provider
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_half_an_emoji_is_a_bad_reply(spec, ensure_ascii, model_server):
    broken = {"title": HALF_EMOJI, "words": HALF_EMOJI}
    ranking = {"ranking": [1, 2], "reasons": [{"option": 1, "reason": f"Fun{HALF_EMOJI}"}]}
    model_server.play(
        answer(f"Shane {HALF_EMOJI}"),
        answer(json.dumps(broken, ensure_ascii=ensure_ascii)),
        answer(calls=[("search", json.dumps(broken, ensure_ascii=ensure_ascii))]),
        answer(json.dumps(ranking, ensure_ascii=ensure_ascii)),
    )
    asker = model(spec)

    assert (asker.text(PROMPT, max_tokens=20), ask(asker), call_tools(asker)) == (None, None, [])
    assert codes(asker) == ["unusable_reply"] * 3
    assert list(asker.order(PROMPT, ["A", "B"], explain=True).reasons.values()) == ["Fun"]


@pytest.mark.parametrize("title", ["Shane \U0001f920", "C:\\ud83d"])
def test_a_whole_emoji_or_a_backslash_is_kept(title, model_server):
    model_server.play(answer(json.dumps({"title": title})))

    assert ask(model(COMPATIBLE)) == Taste(title=title)


@every_provider
@pytest.mark.parametrize("arguments", [["western"], 3, '"western"'])
def test_arguments_that_are_no_object_lose_only_their_own_call(spec, arguments, model_server):
    model_server.play(answer(calls=[("search", arguments), ("search", {"words": "noir"})]))
    asker = model(spec)

    assert [call["args"] for call in call_tools(asker)] == [{"words": "noir"}]
    assert (codes(asker), asker.usage["input_tokens"]) == (["unusable_reply"], 1000)


def test_a_list_of_arguments_from_openais_responses_api_is_a_note(model_server):
    call = {"type": "function_call", "id": "f", "call_id": "c", "name": "search", "arguments": '["noir"]'}
    model_server.play(Response({"id": "r", "object": "response", "status": "completed", "output": [call]}))
    asker = model("openai:gpt-6-luna")

    assert call_tools(asker) == []
    assert "unusable_reply" in codes(asker)


@every_provider
@pytest.mark.parametrize("count", [-1, None, 10**30])
def test_an_impossible_token_count_is_left_out(spec, count, model_server):
    model_server.play(answer(SHANE, usage={"prompt_tokens": count, "completion_tokens": 5}))
    asker = model(spec)

    assert ask(asker) == Taste(title="Shane")
    assert (asker.usage["input_tokens"], asker.usage["cost_usd"], codes(asker)) == (0, 0, ["missing_usage"])


@every_provider
def test_a_negative_count_of_cached_tokens_is_ignored(spec, model_server):
    model_server.play(answer(SHANE, usage=USAGE | {"prompt_tokens_details": {"cached_tokens": -5}}))
    asker = model(spec)

    assert (ask(asker), asker.usage["input_tokens"]) == (Taste(title="Shane"), 1000)
