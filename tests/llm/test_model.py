import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from recgraph.core.settings import Settings
from recgraph.llm.backend import ModelReply
from recgraph.llm.cache import SqliteReplyCache
from recgraph.llm.model import Model, Prompt
from recgraph.llm.registry import backend_from_chat_model

PROMPT = Prompt("Be brief.", "I like westerns.")


class Taste(BaseModel):
    likes: list[Annotated[str, Field(max_length=8)]] = Field(max_length=2)
    mood: str | None = Field(None, max_length=4)


@tool
def search(words: str, count: int = 5) -> str:
    """Search the catalogue."""
    return words


def scripted(*replies):
    return backend_from_chat_model("scripted", GenericFakeChatModel(messages=iter(replies)), Settings())


def model(backend, cache=None, owner="ann", seed=0):
    return Model(backend, seed=seed, cache=cache, owner=owner)


def codes(asker):
    return [note["code"] for note in asker.notes if note["code"] != "missing_usage"]


def calling(*calls):
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": name} for name, args in calls])


@pytest.fixture
def cache(tmp_path):
    cache = SqliteReplyCache(tmp_path / "replies.sqlite")
    yield cache
    cache.close()


@pytest.mark.parametrize(
    "form",
    ["%s", "```json\n%s\n```", '<think>Maybe {"likes": []}</think>\n%s', "Hm.</think>%s", "As {asked}: %s Done."],
)
def test_json_is_found_among_fences_thoughts_and_prose(form):
    asker = model(scripted(form % '{"likes": ["noir"]}'))

    assert asker.typed(PROMPT, Taste, max_tokens=20) == Taste(likes=["noir"])
    assert codes(asker) == []


@pytest.mark.parametrize(
    "text", ["  \n", '{"likes": ["noir", "wes', '{"likes": 3}', "[]", "No.", '<think>{"likes": []}', '{"a":' * 5000]
)
def test_an_unusable_typed_reply_is_a_note(text):
    asker = model(scripted(text))

    assert asker.typed(PROMPT, Taste, max_tokens=20) is None
    assert codes(asker) == ["unusable_reply"]


def test_an_answer_that_is_too_long_is_clipped_and_noted():
    asker = model(scripted('{"likes": ["spaghetti westerns", "noir", "war"], "mood": "gloomy"}'))

    assert asker.typed(PROMPT, Taste, max_tokens=20) == Taste(likes=["spaghett", "noir"], mood="gloo")
    assert codes(asker) == ["clipped_reply"]


@pytest.mark.parametrize(
    "reply", [calling(("search", {"words": "noir"})), '{"tool": "search", "args": {"words": "noir"}}']
)
def test_a_model_without_bind_tools_can_call_tools(reply):
    asker = model(scripted(reply, "done"))

    (call,) = asker.tool_calls(PROMPT, [search], max_tokens=20)
    turns = [AIMessage("", tool_calls=[call]), search.invoke(call)]

    assert turns[1].content == "noir"
    assert asker.tool_calls(PROMPT, [search], turns=turns, max_tokens=20) == []
    assert codes(asker) == []


def test_invalid_tool_calls_are_dropped_and_the_rest_are_kept():
    asker = model(scripted(calling(("erase", {}), ("search", {"count": "many"}), ("search", {"words": "noir"}))))

    assert [call["args"] for call in asker.tool_calls(PROMPT, [search], max_tokens=20)] == [{"words": "noir"}]
    assert codes(asker) == ["unusable_reply", "unusable_reply"]


def test_a_cached_reply_costs_nothing(cache):
    backend = scripted("First.")
    model(backend, cache).text(PROMPT, max_tokens=9)
    again = model(backend, cache)

    assert again.text(PROMPT, max_tokens=9) == "First."
    assert again.usage == {"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}


def test_the_cache_tells_apart_all_that_decides_a_reply(cache):
    backend = scripted(*"abcdefg")
    other = backend_from_chat_model("other", GenericFakeChatModel(messages=iter("h")), Settings())

    assert [
        model(backend, cache).text(PROMPT, max_tokens=9),
        model(backend, cache).text(PROMPT, max_tokens=8),
        model(backend, cache).text(PROMPT, max_tokens=9, attempt=1),
        model(backend, cache).text(Prompt("Be kind.", PROMPT.user), max_tokens=9),
        model(backend, cache).text(Prompt(PROMPT.system, "I like noir."), max_tokens=9),
        model(backend, cache, seed=1).text(PROMPT, max_tokens=9),
        model(backend, cache, owner="bob").text(PROMPT, max_tokens=9),
        model(other, cache).text(PROMPT, max_tokens=9),
    ] == list("abcdefgh")


def test_tool_turns_are_cached_by_content_and_not_by_id(cache):
    asker = model(scripted("done", "done"), cache)

    for call_id, result in [("1", "Laura"), ("2", "Laura"), ("3", "Gilda")]:
        call = AIMessage("", tool_calls=[{"name": "search", "args": {"words": "noir"}, "id": call_id}])
        asker.tool_calls(PROMPT, [search], turns=[call, ToolMessage(result, tool_call_id=call_id)], max_tokens=9)

    assert asker.usage["calls"] == 2


def test_an_unusable_reply_is_not_cached(cache):
    asker = model(scripted(" ", "Better."), cache)

    assert [asker.text(PROMPT, max_tokens=9) for _ in range(3)] == [None, "Better.", "Better."]


def test_forgetting_erases_one_owners_replies_from_the_file(cache, tmp_path):
    cache.put("ann", "key", ModelReply("Ann likes zebras."))
    cache.put("anna", "key", ModelReply("Anna likes yaks."))

    assert [cache.forget("ann"), cache.forget("ann")] == [1, 0]
    assert cache.get("anna", "key") == ModelReply("Anna likes yaks.")
    assert not any(b"zebras" in file.read_bytes() for file in tmp_path.iterdir() if file.is_file())


def test_threads_and_connections_share_the_cache(cache, tmp_path):
    second = SqliteReplyCache(tmp_path / "replies.sqlite")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: (cache, second)[number % 2].put("ann", number, ModelReply("Yes.")), range(24)))
    second.close()

    assert cache.forget("ann") == 24


def test_the_interface_loads_no_heavy_library():
    script = (
        "import sys, recgraph.llm.model, recgraph.llm.registry as loading; loading.check_model_spec('local:a/b');"
        "print(*{'torch', 'transformers', 'openai', 'langchain_openai'} & set(sys.modules))"
    )

    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
