"""recgraph's own methods, and a chat model, as black boxes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...core.errors import ModelError
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.nodes.prompts import format_sections
from ...graphs.runtime.resources import Resources, isolate_memory
from ...llm.cache import SqliteReplyCache
from ...llm.model import Prompt
from ...recsys.scoring.baselines import Ranking
from ...recsys.text.titles import to_natural_title
from ..execution.batched import batch_decode, batch_rank, iter_batches
from ..execution.invoke import read_usage
from . import prompts
from .per_agent import build_per_agent_black_box
from .protocol import BlackBox, BlackBoxRequest, BlackBoxResponse, RecommenderCall, extract_item_ids

_MAX_TITLE_LENGTH = 80
_MAX_PROMPT_LIKES = 10
_MAX_PROMPT_SHOWN = 60
_REPLY_TOKENS = 16
_REPLY_TOKENS_PER_TITLE = 24


def build_batch_black_box(name: str, context: Context) -> BlackBox:
    """Return a baseline or `igd` as a black box that scores a whole round at once."""
    rank = _build_batch_ranker(name, context)
    return lambda requests, _: rank(requests)


def build_scoring_call(name: str, context: Context) -> RecommenderCall:
    """Return a baseline or `igd` as a call for one user."""
    rank = _build_batch_ranker(name, context)
    return lambda request, _: rank([request])[0]


def build_graph_call(graph: Any) -> RecommenderCall:
    """Return a compiled graph as a call for one user."""

    def call(request: BlackBoxRequest, context: Context) -> BlackBoxResponse:
        output = graph.invoke(_to_method_inputs(request), context=context)
        fields = output if isinstance(output, Mapping) else {}
        usage = read_usage(fields)
        note_codes = [note.get("code", "") for note in fields.get("notes") or () if isinstance(note, Mapping)]
        return BlackBoxResponse(extract_item_ids(output), usage, notes=note_codes)

    return call


def build_chat_call(context: Context) -> RecommenderCall:
    """Return a call in which the chat model names titles from its own knowledge.

    A title that the catalogue lacks comes back as an empty id, and so counts as unknown.
    """
    engine = Resources(context).engine

    def format_titles(ids: Sequence[str]) -> list[str]:
        titles = engine.get_titles(engine.rows(ids))
        return [truncate(to_natural_title(title), _MAX_TITLE_LENGTH) for title in titles]

    def call(request: BlackBoxRequest, call_context: Context) -> BlackBoxResponse:
        class Recommendations(BaseModel):
            titles: list[str] = Field(min_length=1, max_length=request.k)

        text = format_sections(
            liked=format_titles(request.history[-_MAX_PROMPT_LIKES:]),
            shown_already=format_titles(request.shown[-_MAX_PROMPT_SHOWN:]),
            how_many=str(request.k),
        )
        model = Resources(call_context).model("")
        max_tokens = _REPLY_TOKENS + _REPLY_TOKENS_PER_TITLE * request.k
        reply = model.typed(Prompt(prompts.RECOMMEND, text), Recommendations, max_tokens=max_tokens)
        titles = reply.titles if reply else []
        items = [next(iter(engine.ids(engine.title_index.find(title))), "") for title in titles]
        usage: dict[str, Any] = dict(model.usage)
        return BlackBoxResponse(items, usage, notes=[note["code"] for note in model.notes])

    return call


def build_isolated_black_box(call: RecommenderCall, name: str, context: Context, concurrency: int) -> BlackBox:
    """Return a black box whose every call has its own memory and replies, so users' are neither read nor changed."""

    def black_box(requests: Sequence[BlackBoxRequest], replies: SqliteReplyCache) -> list[BlackBoxResponse]:
        positions = {id(request): position for position, request in enumerate(requests)}

        def call_isolated(request: BlackBoxRequest, _: SqliteReplyCache) -> BlackBoxResponse:
            call_context = replace(context, memory=f"{context.memory} {positions[id(request)]}", cache=True)
            try:
                with isolate_memory(call_context, replies):
                    response = call(request, call_context)
            except ModelError as error:
                if error.lasting:
                    raise
                response = BlackBoxResponse(fault="failed", reason=str(error).rstrip("."))
            usage: dict[str, Any] = dict(replies.total_usage(call_context.memory))
            return replace(response, usage=usage)

        return build_per_agent_black_box(call_isolated, name, concurrency)(requests, replies)

    return black_box


def _build_batch_ranker(name: str, context: Context) -> Callable[[Sequence[BlackBoxRequest]], list[BlackBoxResponse]]:
    resources = Resources(context)
    engine = resources.engine

    def rank_batch(batch: list[BlackBoxRequest]) -> list[Ranking]:
        inputs = [_to_method_inputs(request) for request in batch]
        k = batch[0].k
        if name == "igd":
            return [ranking for (ranking,) in batch_decode(engine, inputs, k, [resources.decoding], context.seed)]
        return batch_rank(name, engine, inputs, k, context.seed, context.options)

    def rank(requests: Sequence[BlackBoxRequest]) -> list[BlackBoxResponse]:
        responses = []
        for batch in iter_batches(requests, engine):
            responses += [BlackBoxResponse(engine.ids(ranking.rows)) for ranking in rank_batch(batch)]
        return responses

    return rank


def _to_method_inputs(request: BlackBoxRequest) -> dict[str, Any]:
    return {"liked": list(request.history), "exclude": list(request.shown), "k": request.k}
