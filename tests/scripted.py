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
from recgraph.graphs.methods.shield.exam import QUESTIONS
from tests.conftest import SMALL_MODEL

KINDS = {
    "parse": "You help a person choose",
    "choose": "put first the item",
    "revise": "You keep a short profile",
    "extract": "pick out what matters",
    "read": "You turn a person's message",
    "require": "List the categories",
    "plan": "You gather candidates",
    "tool_plan": "Plan the tool calls",
    "critic": "You check a recommender's work",
    "surrogate": "gather items for them",
    "step": "then use one tool",
    "inspire": "worth trying in its place",
    "interpret": "Restate what the user says",
    "thought": "what you need to know next",
    "delegate": "Act on your thought",
    "gather": "Use one tool for your job",
    "report": "Tell the manager",
    "reflector": "You review the work of a team",
    "diverge": "several unlike aspects",
    "reflect": "Criticise the analysis",
    "pitch": "why your pick suits",
    "user_agent": "You play the user",
    "perceive": "chief features",
    "learn": "name the traits",
    "react": "predict their reaction",
    "advise": "predicted the opposite",
    "merge": "Merge the new traits",
    "pick": "Of the two items",
    "explain": "why you chose",
    "user_text": "description of your own taste",
    "item_text": "description of itself",
    "rewrite": "You prepare a search",
    "decompose": "which separate things",
    "execute": "Take one action",
    "synthesise": "Compare the items",
    "introduce": "have found a list for the user",
    "predicates": "into predicates",
    "wants": "You keep notes on a user",
    "strategy": "Diagnose what went wrong",
    "asker": "the responder who asks",
    "chatter": "the responder who chats",
    "act": "You plan a recommender's next reply",
    "facts": "You keep the lasting facts",
    "manager": "You manage a recommender's dialogue",
    "queries": "You speak for a user to a search engine",
    "reasons": "A search engine has found these items",
    "item_agent": "You are the agent of one item",
    "shopper": "Sum up a shopper",
    "tasks": "You coordinate two agents",
    "search_agent": "You are the search agent",
    "follow_up": "You are the follow-up agent",
    "order": "Order the",
}


def parse_options(prompt):
    """The listed options, by their numbers."""
    return {int(number): text for number, text in re.findall(r"^\[(\d+)\] (.*)$", prompt, re.MULTILINE)}


def rank_by(key):
    """A reply that sorts the options by a key of their text."""

    def reply(prompt):
        options = parse_options(prompt)
        return {"ranking": sorted(options, key=lambda number: key(options[number])), "reasons": []}

    return reply


def find_exam_question(prompt):
    """The question of shield's exam that the prompt puts, or None."""
    return next((question for question in QUESTIONS if question.planted in prompt), None)


def pass_exam(prompt):
    fitting = find_exam_question(prompt).fitting
    return rank_by(lambda text: text not in fitting)(prompt)


def fill_schema(prompt, stubborn=False):
    """A reply that fits the prompt's schema. It makes one tool call and accepts what it is shown; or, if `stubborn`,
    it makes every call that it can, and rejects."""
    schema = json.loads(re.search(r"It must fit this schema: (.*)", prompt)[1])

    def value(node):
        if "$ref" in node:
            return value(schema["$defs"][node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            actions = [value(choice) for choice in node["anyOf"]]
            ends = isinstance(actions[-1], dict) and actions[-1].get("tool") in ("finish", "none", "rank")
            return actions[-1] if ends and not stubborn else actions[0]
        if "properties" in node:
            return {name: value(field) for name, field in node["properties"].items()}
        if "items" in node:
            return [value(node["items"])]
        return node.get("const") or node.get("enum", [f"words {len(prompt)}"])[-stubborn]

    return value(schema)


SENSIBLE = dict.fromkeys(KINDS, fill_schema) | {
    "pick": rank_by(str),
    "parse": {"knowledge": "Trials and juries.", "tool": "none", "keywords": ""},
    "choose": rank_by(str),
    "revise": {"liked_kinds": ["slow dramas"], "disliked_kinds": ["noise"]},
    "extract": {"interests": "legal duels", "profile": "likes dialogue"},
    "read": {},
    "require": {"demands": []},
    "plan": "done",
    "introduce": lambda prompt: {"message": f"Try {re.search('Found: ([^;]*)', prompt)[1].splitlines()[0]}."},
    "predicates": {"predicates": []},
    "facts": {"new_facts": [], "outdated": []},
    "chatter": {"message": "What did you last enjoy?"},
    "order": rank_by(str),
    "exam": pass_exam,
}


class Scripted(BaseChatModel):
    replies: dict[str, Any]
    asked: list[tuple[str, str]]

    @property
    def _llm_type(self):
        return "scripted"

    def prompts(self, kind=None):
        return [prompt for asked_kind, prompt in self.asked if kind in (None, asked_kind)]

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt = "\n".join(message.text for message in messages)
        kind = next(kind for kind, opening in KINDS.items() if opening in messages[0].text)
        if find_exam_question(prompt):
            kind = "exam"
        self.asked.append((kind, prompt))
        reply = self.replies[kind]
        reply = reply(prompt) if isinstance(reply, Callable) else reply
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        message = AIMessage(reply if isinstance(reply, str) else json.dumps(reply), usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def script_model(context, **replies):
    """The model, and a context that names it."""
    model = Scripted(replies=SENSIBLE | replies, asked=[])
    register_model(name := f"scripted-{uuid4().hex}", model)
    return model, replace(context, model=name)


def use_small_model(context):
    """The real 135M model, under the tightest limits that leave each method its steps."""
    limits = {"history": 2, "shown": 1, "text": 20, "steps": 1, "attempts": 1, "lessons": 1}
    return replace(context, model=SMALL_MODEL, options={f"limits.{key}": value for key, value in limits.items()})


def get_ids(answer):
    return [item["id"] for item in answer["items"]]


def get_codes(answer):
    return [note["code"] for note in answer["notes"]]
