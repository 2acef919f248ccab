"""Our methods, and a chat model, as black boxes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...core.errors import ModelError, RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.nodes.prompts import format_sections
from ...graphs.runtime.resources import Resources, isolate_memory
from ...llm.cache import SqliteReplyCache
from ...llm.model import Prompt
from ...recsys.scoring.baselines import Ranking
from ...recsys.text.titles import to_natural_title
from ..execution.batched import batch_decode, batch_rank, iter_batches
from ..execution.invoke import USAGE_KEYS
from . import prompts
from .per_agent import build_per_agent_black_box
from .protocol import BlackBox, BlackBoxRequest, BlackBoxResponse, RecommenderCall, extract_item_ids


def build_batch_black_box(name: str, context: Context) -> BlackBox:
    """A baseline or `igd`, which score many agents at once."""
    answer = _scoring(name, context)
    return lambda asks, _: answer(asks)


def build_scoring_call(name: str, context: Context) -> RecommenderCall:
    answer = _scoring(name, context)
    return lambda ask, _: answer([ask])[0]


def _scoring(name: str, context: Context) -> Callable[[Sequence[BlackBoxRequest]], list[BlackBoxResponse]]:
    resources = Resources(context)
    engine = resources.engine

    def ranked(asks: list[BlackBoxRequest]) -> list[Ranking]:
        inputs, k = [_input(ask) for ask in asks], asks[0].k
        if name == "igd":
            return [own for (own,) in batch_decode(engine, inputs, k, [resources.decoding], context.seed)]
        return batch_rank(name, engine, inputs, k, context.seed)

    def answer(asks: Sequence[BlackBoxRequest]) -> list[BlackBoxResponse]:
        return [BlackBoxResponse(engine.ids(own.rows)) for batch in iter_batches(asks, engine) for own in ranked(batch)]

    return answer


def build_graph_call(graph: Any) -> RecommenderCall:
    def call(ask: BlackBoxRequest, own: Context) -> BlackBoxResponse:
        answer = graph.invoke(_input(ask), context=own)
        said = answer if isinstance(answer, Mapping) else {}
        usage = {name: (said.get("usage") or {}).get(name, 0) for name in USAGE_KEYS}
        codes = [note.get("code", "") for note in said.get("notes") or () if isinstance(note, Mapping)]
        return BlackBoxResponse(extract_item_ids(answer), usage, notes=codes)

    return call


def build_chat_call(context: Context) -> RecommenderCall:
    """The model names titles from its own knowledge. One that the catalogue lacks counts as unknown."""
    engine = Resources(context).engine

    def titles(ids: Sequence[str]) -> list[str]:
        return [truncate(to_natural_title(title), 80) for title in engine.get_titles(engine.rows(ids))]

    def call(ask: BlackBoxRequest, own: Context) -> BlackBoxResponse:
        class Recommendations(BaseModel):
            titles: list[str] = Field(min_length=1, max_length=ask.k)

        text = format_sections(
            liked=titles(ask.history[-10:]), shown_already=titles(ask.shown[-60:]), how_many=str(ask.k)
        )
        model = Resources(own).model("")
        reply = model.typed(Prompt(prompts.RECOMMEND, text), Recommendations, max_tokens=16 + 24 * ask.k)
        named = reply.titles if reply else []
        items = [next(iter(engine.ids(engine.title_index.find(title))), "") for title in named]
        return BlackBoxResponse(items, dict(model.usage), notes=[note["code"] for note in model.notes])  # type: ignore[arg-type]

    return call


def build_isolated_black_box(send: RecommenderCall, name: str, context: Context, concurrency: int) -> BlackBox:
    """Each call has a memory and replies of its own, so that users' are neither read nor changed."""

    def box(asks: Sequence[BlackBoxRequest], replies: SqliteReplyCache) -> list[BlackBoxResponse]:
        numbers = {id(ask): number for number, ask in enumerate(asks)}

        def call(ask: BlackBoxRequest, _: SqliteReplyCache) -> BlackBoxResponse:
            own = replace(context, memory=f"{context.memory} {numbers[id(ask)]}", cache=True)
            try:
                with isolate_memory(own, replies):
                    answer = send(ask, own)
            except RecgraphError as error:
                if not isinstance(error, ModelError) or error.lasting:
                    raise
                answer = BlackBoxResponse(fault="failed", reason=str(error).rstrip("."))
            return replace(answer, usage=dict(replies.total_usage(own.memory)))  # type: ignore[arg-type]

        return build_per_agent_black_box(call, name, concurrency)(asks, replies)

    return box


def _input(ask: BlackBoxRequest) -> dict[str, Any]:
    return {"liked": list(ask.history), "exclude": list(ask.shown), "k": ask.k}
