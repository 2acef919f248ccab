"""Whole methods on a model's server that fails, lacks tools, or whose replies must stay inside."""

from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.eval.execution.invoke import invoke_on_case
from recgraph.eval.spec.cases import Case
from recgraph.graphs import Chat, Context, ModelError, chat, iagent, shield
from recgraph.llm.cache import SqliteReplyCache
from tests.model_server import answer, failure
from tests.scripted import get_codes, get_ids

ASK = {"request": "a story of sharks", "k": 3}


@pytest.fixture
def hosted(model_server):
    """A context whose model fails until the test scripts something else."""
    model_server.play(failure(400, "Closed for the night"))
    return Context(data="demo", model="compatible:any", memory=uuid4().hex, cache=False)


def test_a_model_that_fails_is_an_error(hosted):
    with pytest.raises(ModelError, match="Closed"):
        shield.invoke(ASK, context=hosted)


def test_the_fallback_is_the_no_model_answer_after_one_request(hosted, model_server):
    output = shield.invoke(ASK, context=replace(hosted, fallback=True))

    assert output["items"] == shield.invoke(ASK, context=replace(hosted, model="none"))["items"]
    (message,) = [note["message"] for note in output["notes"] if note["code"] == "model_unavailable"]
    assert "Closed for the night" in message
    assert len(model_server.requests) == 1


def test_a_method_that_needs_its_model_cannot_fall_back(hosted, model_server):
    with pytest.raises(ModelError, match="Closed"):
        iagent.invoke(ASK, context=replace(hosted, fallback=True))

    assert len(model_server.requests) == 1


def test_a_chat_tries_the_model_again_at_the_next_turn(hosted, model_server):
    session = Chat(replace(hosted, fallback=True))

    assert "model_unavailable" in get_codes(session.say("a story of sharks"))
    model_server.play(answer("Hm."))
    assert session.say("a story of robots")["usage"]["calls"]


def test_an_evaluation_never_falls_back(hosted, tmp_path):
    replies = SqliteReplyCache(tmp_path / "replies.sqlite")

    _, error = invoke_on_case(shield, Case("1", ASK, ["1"]), 3, replace(hosted, fallback=True), replies)

    replies.close()
    assert isinstance(error, ModelError)


def test_a_server_without_tools_still_gives_a_list(hosted, model_server):
    model_server.play(lambda body: failure(400, "does not support tools") if "tools" in body else answer("{}"))

    assert len(get_ids(shield.invoke(ASK, context=hosted))) == 3


def test_the_messages_stream_holds_only_the_reply_to_the_user(hosted, model_server):
    model_server.play(answer("An inner reply."))
    inputs = {"messages": [{"role": "user", "content": ASK["request"]}]}

    streamed = list(chat.stream(inputs, context=hosted, stream_mode="messages"))

    assert model_server.requests
    assert [metadata["langgraph_node"] for _, metadata in streamed] == ["answer"]
