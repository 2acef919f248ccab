"""A chat model whose replies a test decides, by the kind of question."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from recgraph.graphs import register_model

KINDS = {
    "parse": "You help a person choose",
    "choose": "put first the item",
    "revise": "You keep a short profile",
    "extract": "pick out what matters",
    "require": "List the categories",
    "plan": "You gather candidates",
    "order": "Order the",
}


def options(prompt):
    """The listed options, by their numbers."""
    return {int(number): text for number, text in re.findall(r"^\[(\d+)\] (.*)$", prompt, re.MULTILINE)}


def ranked(key):
    """A reply that sorts the options by a key of their text."""
    return lambda prompt: {"ranking": sorted(options(prompt), key=lambda n: key(options(prompt)[n])), "reasons": []}


SENSIBLE = {
    "parse": {"knowledge": "Trials and juries.", "tool": "none", "keywords": ""},
    "choose": ranked(str),
    "revise": {"liked_kinds": ["slow dramas"], "disliked_kinds": ["noise"]},
    "extract": {"interests": "legal duels", "profile": "likes dialogue"},
    "require": {"demands": []},
    "plan": "done",
    "order": ranked(str),
}


class Scripted(BaseChatModel):
    replies: dict[str, Any]
    asked: list[tuple[str, str]]

    @property
    def _llm_type(self):
        return "scripted"

    def prompts(self, kind=None):
        return [prompt for own, prompt in self.asked if kind in (None, own)]

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt = "\n".join(message.text for message in messages)
        kind = next(kind for kind, opening in KINDS.items() if opening in messages[0].text)
        self.asked.append((kind, prompt))
        reply = self.replies[kind]
        reply = reply(prompt) if isinstance(reply, Callable) else reply
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        message = AIMessage(reply if isinstance(reply, str) else json.dumps(reply), usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def scripted(context, **replies):
    """The model, and a context that names it."""
    model = Scripted(replies=SENSIBLE | replies, asked=[])
    register_model(name := f"scripted-{uuid4().hex}", model)
    return model, replace(context, model=name)


def ids(answer):
    return [item["id"] for item in answer["items"]]


def codes(answer):
    return [note["code"] for note in answer["notes"]]
