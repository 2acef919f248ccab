"""Our methods, and a chat model, as black boxes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...core.errors import ModelError, RecgraphError
from ...core.text import clipped
from ...graphs.context import Context
from ...graphs.nodes.prompts import sections
from ...graphs.runtime.resources import Resources, private_space
from ...llm.cache import ReplyCache
from ...llm.model import Prompt
from ...recsys.scoring.baselines import Ranking
from ...recsys.text.titles import natural_title
from ..execution.batched import batches, decode_plain, rank_plain
from ..execution.invoke import SPENT
from . import prompts
from .per_agent import called
from .protocol import Answer, Ask, Box, Call, listed_ids


def batch_box(name: str, context: Context) -> Box:
    """A baseline or `igd`, which score many agents at once."""
    answer = _scoring(name, context)
    return lambda asks, _: answer(asks)


def scoring_call(name: str, context: Context) -> Call:
    answer = _scoring(name, context)
    return lambda ask, _: answer([ask])[0]


def _scoring(name: str, context: Context) -> Callable[[Sequence[Ask]], list[Answer]]:
    resources = Resources(context)
    engine = resources.engine

    def ranked(asks: list[Ask]) -> list[Ranking]:
        inputs, k = [_input(ask) for ask in asks], asks[0].k
        if name == "igd":
            return [own for (own,) in decode_plain(engine, inputs, k, [resources.decoding], context.seed)]
        return rank_plain(name, engine, inputs, k, context.seed)

    def answer(asks: Sequence[Ask]) -> list[Answer]:
        return [Answer(engine.ids(own.rows)) for batch in batches(asks, engine) for own in ranked(batch)]

    return answer


def graph_call(graph: Any) -> Call:
    def call(ask: Ask, own: Context) -> Answer:
        answer = graph.invoke(_input(ask), context=own)
        said = answer if isinstance(answer, Mapping) else {}
        usage = {name: (said.get("usage") or {}).get(name, 0) for name in SPENT}
        codes = [note.get("code", "") for note in said.get("notes") or () if isinstance(note, Mapping)]
        return Answer(listed_ids(answer), usage, notes=codes)

    return call


def chat_call(context: Context) -> Call:
    """The model names titles from its own knowledge. One that the catalogue lacks counts as unknown."""
    engine = Resources(context).engine

    def titles(ids: Sequence[str]) -> list[str]:
        return [clipped(natural_title(title), 80) for title in engine.titles_of(engine.rows(ids))]

    def call(ask: Ask, own: Context) -> Answer:
        class Recommendations(BaseModel):
            titles: list[str] = Field(min_length=1, max_length=ask.k)

        text = sections(liked=titles(ask.history[-10:]), shown_already=titles(ask.shown[-60:]), how_many=str(ask.k))
        model = Resources(own).model("")
        reply = model.typed(Prompt(prompts.RECOMMEND, text), Recommendations, max_tokens=16 + 24 * ask.k)
        named = reply.titles if reply else []
        items = [next(iter(engine.ids(engine.titles.find(title))), "") for title in named]
        return Answer(items, dict(model.usage), notes=[note["code"] for note in model.notes])  # type: ignore[arg-type]

    return call


def private_box(send: Call, name: str, context: Context, concurrency: int) -> Box:
    """Each call has a memory and replies of its own, so that users' are neither read nor changed."""

    def box(asks: Sequence[Ask], replies: ReplyCache) -> list[Answer]:
        numbers = {id(ask): number for number, ask in enumerate(asks)}

        def call(ask: Ask, _: ReplyCache) -> Answer:
            own = replace(context, memory=f"{context.memory} {numbers[id(ask)]}", cache=True)
            try:
                with private_space(own, replies):
                    answer = send(ask, own)
            except RecgraphError as error:
                if not isinstance(error, ModelError) or error.lasting:
                    raise
                answer = Answer(fault="failed", reason=str(error).rstrip("."))
            return replace(answer, usage=dict(replies.spent(own.memory)))  # type: ignore[arg-type]

        return called(call, name, concurrency)(asks, replies)

    return box


def _input(ask: Ask) -> dict[str, Any]:
    return {"liked": list(ask.history), "exclude": list(ask.shown), "k": ask.k}
