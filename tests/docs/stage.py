"""Where the manual's code runs: a clone's examples, a new home, and small stand-ins for public data and models."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from recgraph.graphs import import_data
from tests.docs.pages import ROOT
from tests.eval.benchmarks.instructrec.files import make_user, write_domain
from tests.scripted import fill_schema, parse_options, rank_by

FILM_USERS = 60


class Obliging(BaseChatModel):
    """It fills any schema, and orders any options."""

    @property
    def _llm_type(self):
        return "obliging"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        prompt = "\n".join(message.text for message in messages)
        if '"ranking"' in prompt and parse_options(prompt):
            reply = json.dumps(rank_by(str)(prompt))
        else:
            reply = json.dumps(fill_schema(prompt)) if "It must fit this schema" in prompt else "Here are some."
            reply = re.sub(r"words \d+", "Something small and pleasant.", reply)
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply, usage_metadata=usage))])


def score_as_neutral(verifier, texts, claim):
    return np.zeros(len(texts)), np.zeros(len(texts))


def find_hosted_models(text):
    return re.findall(r"\b(?:openai|deepseek|compatible):[\w.-]+", text)


def import_movielens(demo):
    """An imported name goes before the public set's."""
    items = pl.read_csv(ROOT / "recsys/data/datasets/demo.csv").drop("fame")
    rated = demo.dataset.interactions.frame.filter(pl.col("user").cast(pl.String).cast(int) <= FILM_USERS)
    events = rated.select("user", "rating", item_id=pl.Series(demo.ids(rated["row"].to_list())))
    events = events.with_columns(timestamp=pl.int_range(pl.len()).over("user"))
    for name in ("ml-1m", "ml-latest-small"):
        import_data(name, items, events)


def write_sample_files(folder: Path):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (books := folder / "DATA/instructrec").mkdir(parents=True)
    write_domain(books, [make_user([first, first + 1, first + 2, first + 3]) for first in range(8)])
    (amazon := folder / "DATA/amazon-2018").mkdir()
    reviews = [
        {"reviewerID": f"u{who}", "asin": f"c{(who + day) % 20}", "overall": 5, "reviewText": f"Bought on day {day}."}
        | {"unixReviewTime": 1_515_000_000 + 86_400 * day}
        for who in range(20)
        for day in range(6)
    ]
    cards = [{"asin": f"c{number}", "title": f"Card of Shop {chr(65 + number) * 4}"} for number in range(20)]
    for name, records in (("Gift_Cards_5.json", reviews), ("meta_Gift_Cards.json", cards)):
        (amazon / name).write_text("".join(json.dumps(record) + "\n" for record in records))
