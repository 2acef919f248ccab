"""A small world for the tests of simulation, and a model that plays its users."""

import json
import random
import re
from functools import cache
from pathlib import Path
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from recgraph.eval import simulate
from recgraph.eval.simulation import prompts
from recgraph.eval.simulation.run_setup import build_simulation_split
from recgraph.eval.simulation.sessions import USER_CLASSES
from recgraph.eval.simulation.user_backends import build_user_backend
from recgraph.eval.simulation.world import SimulationWorld
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, register_data, register_method, register_model
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import spell_id
from tests.scripted import fill_schema

GENRES = ("Horror", "Comedy", "Western")
EACH = 30
"""The items n * EACH and onwards, which are also their rows, are of GENRES[n]. The user u likes GENRES[u % 3]."""
KINDS = {name.lower(): text for name, text in vars(prompts).items() if name.isupper() and name[0] != "_"}


def make_title(row):
    return f"{GENRES[row // EACH]} tale {spell_id(str(row))}"


def make_events(users=45):
    """Each dislikes one item of the next genre, and then likes some of their own, the earlier items more often."""
    draw, rows = random.Random(0), []
    for user in range(users):
        rows.append((f"u{user}", (user + 1) % 3 * EACH + draw.randrange(EACH), 1))
        liked = sorted(range(EACH), key=lambda offset: draw.random() * (10 + offset))[: 8 + user % 7]
        rows += [
            (f"u{user}", user % 3 * EACH + offset, draw.choice([4, 5])) for offset in draw.sample(liked, len(liked))
        ]
    return rows


def register_world(rows):
    size = range(3 * EACH)
    items = {"item_id": list(map(str, size)), "title": list(map(make_title, size))}
    items["genres"] = [GENRES[row // EACH] for row in size]
    columns = dict(zip(("user_id", "item_id", "rating"), map(list, zip(*rows, strict=True)), strict=True))
    register_data(name := f"world-{uuid4().hex}", items, columns | {"timestamp": list(range(len(rows)))})
    return name


@cache
def get_default_data():
    return register_world(make_events())


def make_world(data=None, **options):
    resources = Resources(Context(data=data or get_default_data(), model="none"))
    split = build_simulation_split(resources, 0)
    dotted = {key.replace("_", ".", 1): value for key, value in options.items()}
    return SimulationWorld(Context(data=split.data), split.users_data, dotted)


get_default_world = cache(make_world)


def make_user(simulator, user="u0", model="none", world=None):
    world = world or get_default_world()
    backend = build_user_backend(world, Context(model=model, cache=False), user)
    return USER_CLASSES[simulator](world.population.build_persona(user), world, backend)


def list_unseen(user, genre, count):
    return [row for row in range(genre * EACH, (genre + 1) * EACH) if row not in {*user.history_rows, *user.shown}][
        :count
    ]


def run(simulator, recommenders, model="none", data=None, options=None, seed=0, **config):
    """The summary and the run's folder."""
    context = Context(data=data or get_default_data(), model=model, options=options, seed=seed)
    result = simulate.invoke({"simulator": simulator, "recommenders": recommenders, **config}, context=context)
    return result["summary"], RunFolder(Path(result["folder"]))


def read_timeless_rows(folder):
    """Each row, but for its seconds."""
    rows = {(row["method"], row["case"]): row for row in folder.rows()}
    return {key: row | {"usage": row["usage"] | {"seconds": 0}} for key, row in rows.items()}


def register_black_box(function):
    register_method(name := f"box-{uuid4().hex[:8]}", function)
    return name


def make_genre_recommender(offset):
    """A recommender of the genre that is `offset` after that of the user's first like."""

    def recommend(history, shown, k):
        first = (int(history[0]) // EACH + offset) % 3 * EACH
        return [item for item in map(str, range(first, first + EACH)) if item not in {*history, *shown}][:k]

    return recommend


def judge_by_genre(prompt):
    """Takes and likes what is of the genre that the prompt says the user likes."""
    genre, top = re.search(r"(?:Likes|Interests:|Taste:) (\w+)", prompt)[1], int(re.search(r"1 to (\d+)", prompt)[1])
    fits = {int(number): genre in text for number, text in re.findall(r"^- \[(\d+)\] (.*)$", prompt, re.MULTILINE)}
    answers = [
        {"item": n, "feeling": f"felt {fit}", "takes": fit, "rating": top if fit else 1} for n, fit in fits.items()
    ]
    return {"verdicts": answers}


def make_keywords(prompt):
    genre = re.search(r"Item: (\w+)", prompt)[1]
    return {"likes": [f"fine {genre}"], "dislikes": [f"dull {genre}"]}


SENSIBLE = dict.fromkeys(KINDS, fill_schema) | {
    "summarize_taste": lambda prompt: {"taste": re.search(r"Likes (\w+)", prompt)[1]},
    "judge_page": judge_by_genre,
    "rate": judge_by_genre,
    "keywords": make_keywords,
    "condense": lambda prompt: {"sentence": re.search(r"Event: (.*)", prompt)[1], "level": 10},
}


def classify_prompt(system):
    return next(kind for kind, text in KINDS.items() if text in system)


class Player(BaseChatModel):
    replies: dict
    asked: list

    @property
    def _llm_type(self):
        return "player"

    def prompts(self, kind=None):
        return [prompt for asked_kind, prompt in self.asked if kind in (None, asked_kind)]

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt, kind = "\n".join(message.text for message in messages), classify_prompt(messages[0].text)
        self.asked.append((kind, prompt))
        reply = self.replies[kind](prompt) if callable(self.replies[kind]) else self.replies[kind]
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        message = AIMessage(reply if isinstance(reply, str) else json.dumps(reply), usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def register_player(**replies):
    """The model, and its name."""
    register_model(name := f"player-{uuid4().hex}", model := Player(replies=SENSIBLE | replies, asked=[]))
    return model, name
