"""A small shop with ratings and reviews, and a model that answers whatever the three benchmarks ask."""

import json
import random
import re
from collections.abc import Callable
from functools import cache
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from recgraph.graphs import register_data, register_method, register_model
from tests.evaluations import spell_id, write_cases
from tests.scripted import fill_schema

GENRES = ("Horror", "Comedy", "Western")
TOPICS = ("ghosts", "jokes", "horses")
ITEMS = 12
USERS = 12
SECRET = "zyzzyva"
"""Every user's last review has it, and no other text."""


def make_events(to_scale=float):
    """The user u gives 5 stars to the genre u % 3, and 1 or 2 to others. The even users end on their own genre."""
    draw = random.Random(0)
    events = []
    for user in range(USERS):
        liked = draw.sample(range(user % 3, ITEMS, 3), 3)
        others = draw.sample([item for item in range(ITEMS) if item % 3 != user % 3], 2)
        items = [*others, *liked] if user % 2 == 0 else [*liked, *others]
        for item in items:
            stars = 5 if item in liked else 1 + item % 2
            review = f"So many {TOPICS[item % 3]} in this, says {spell_id(str(user))} of {spell_id(str(item))}"
            events.append(
                (f"u{user}", str(item), to_scale(stars), f"{review} {SECRET}" if item == items[-1] else review)
            )
    return events


def register_shop(events, columns=("user_id", "item_id", "rating", "review", "timestamp")):
    items = {
        "item_id": [str(item) for item in range(ITEMS)],
        "title": [f"{spell_id(str(item)).title()} tale" for item in range(ITEMS)],
        "genres": [GENRES[item % 3] for item in range(ITEMS)],
    }
    rows = [(*event, time)[:5] for time, event in enumerate(events)]
    cells = dict(zip(("user_id", "item_id", "rating", "review", "timestamp"), zip(*rows, strict=True), strict=True))
    register_data(name := f"shop-{uuid4().hex}", items, {column: list(cells[column]) for column in columns})
    return name


@cache
def get_shop():
    return register_shop(make_events())


def write_requests(folder):
    cases = [
        {"request": f"A {GENRES[item % 3]} with {TOPICS[item % 3]}, {SECRET}", "liked": [str(item + 3)], "target": item}
        for item in range(6)
    ]
    return write_cases(folder / "requests.jsonl", cases)


def register_answerer(function):
    """Register a method that returns `function(inputs)`, and return its name."""
    register_method(name := f"own-{uuid4().hex[:8]}", lambda inputs, context: function(inputs))
    return name


def answer_sensibly(prompt):
    """Makes every tool call that it can, and rates 4."""
    if '"verdicts"' in prompt:
        return {"verdicts": [{"item": 1, "feeling": "fine", "takes": True, "rating": 4}]}
    if '"rating":{' in prompt:
        return {"rating": 4}
    if '"ranking"' in prompt:
        return {"ranking": [1], "reasons": ["A Horror tale with dragons."]}
    schema = re.search(r"It must fit this schema: (.*)", prompt)[1]
    return fill_schema(prompt, stubborn="accept" not in schema)


class Answerer(BaseChatModel):
    reply: Callable
    prompts: list

    @property
    def _llm_type(self):
        return "answerer"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.prompts.append("\n".join(message.text for message in messages))
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        message = AIMessage(json.dumps(self.reply(self.prompts[-1])), usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def register_chat_model(reply=answer_sensibly):
    """The model, and its name."""
    register_model(name := f"answerer-{uuid4().hex}", model := Answerer(reply=reply, prompts=[]))
    return model, name
