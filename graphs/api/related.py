"""The items that go with one item: those like it, and those bought with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from ...core.errors import RecgraphError
from ...core.text import truncate
from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import select_top_k
from ...recsys.retrieval.dense import cosine_similarity
from ...recsys.scoring.co_purchases import CoPurchase, find_co_purchases
from ...recsys.text.titles import to_main_title
from ..context import Context
from ..nodes.answer import answer
from ..nodes.intake import intake
from ..nodes.memory import recall_user
from ..runtime.run import Run, Update, step
from ..state import MAX_ITEMS, Answer, Request, State

SIMILAR_ITEM_COUNT = 100
"""How many items count as similar, or k if that is more."""
_MAX_TITLE_LENGTH = 60


class _RelatedRequest(Request, total=False):
    item: Annotated[str, EphemeralValue]


def similar_items(
    data: str,
    item: str,
    k: int = 10,
    *,
    user: str | None = None,
    filters: Sequence[Constraint] = (),
    exclude: Sequence[str] = (),
    offset: int = 0,
    seen: str = "hide",
    context: Context | None = None,
) -> dict[str, Any]:
    """Return the items most like one item, by their text, categories, people and the users who like them.

    Args:
        data: The data set's name.
        item: An item's id, or a variant's SKU. The item itself may be hidden or ruled out by the policy.
        k: How many items to return.
        user: Whose standing rules hold, and whose purchases, ratings and dislikes are left out.
        filters: Exact constraints.
        exclude: Ids or titles to leave out, such as those in the basket.
        offset: How many items to skip.
        seen: "allow" lists what the user has bought or rated too.
        context: Names the space of users' memory. Its `data` is replaced.

    Returns:
        A method's answer: `items` with reasons, `total`, `facets`, `constraints`, `notes` and `usage`.

    Raises:
        RecgraphError: The catalogue lacks the item, or an argument is malformed.
    """
    inputs = {"k": k, "user": user, "filters": filters, "exclude": exclude, "offset": offset, "seen": seen}
    return _invoke(_rank_similar, data, item, inputs, context)


def bought_together(
    data: str,
    item: str,
    k: int = 10,
    *,
    user: str | None = None,
    filters: Sequence[Constraint] = (),
    exclude: Sequence[str] = (),
    offset: int = 0,
    seen: str = "hide",
    context: Context | None = None,
) -> dict[str, Any]:
    """Return the items most often in one order with an item.

    Purchases that have no order count if one user made both, with a note. The list is never filled up with others.
    `data`, `item`, `k`, `user`, `filters`, `exclude`, `offset`, `seen`, `context` and the answer are as in
    `similar_items`.
    """
    inputs = {"k": k, "user": user, "filters": filters, "exclude": exclude, "offset": offset, "seen": seen}
    return _invoke(_rank_co_purchases, data, item, inputs, context)


def _invoke(actor: Any, data: str, item: str, inputs: dict[str, Any], context: Context | None) -> dict[str, Any]:
    context = replace(context or Context(), data=data, model="none")
    return _build_graph(actor).invoke({**inputs, "item": str(item)}, context=context)


@cache
def _build_graph(actor: Any) -> Any:
    graph = StateGraph(State, input_schema=_RelatedRequest, output_schema=Answer, context_schema=Context)
    graph.add_sequence([("intake", _start), ("memory", recall_user), ("actor", actor), ("answer", answer)])
    graph.add_edge(START, "intake")
    return graph.compile(name="related items")


def _start(state: _RelatedRequest, runtime: Runtime[Context]) -> Update:
    """Run `intake`, and add the item to the inputs as their `anchor`."""
    update = intake(state, runtime)
    engine = Run(update | {"notes": []}, runtime).engine
    rows = engine.rows([state["item"]])
    if not rows:
        raise RecgraphError(f"The catalogue has no item with the id {state['item']!r}. Give an item's id.")
    return update | {"ask": update["ask"] | {"anchor": engine.ids(rows)[0]}, "relevance": "slate"}


@step
def _rank_similar(state: State, run: Run) -> Update:
    inputs = state["ask"]
    count = max(SIMILAR_ITEM_COUNT, inputs["end"] - inputs["offset"])
    engine = run.engine
    anchors = engine.rows([inputs["anchor"]])
    rows, scores = engine.find_similar(anchors, run.allowed, count)
    if len(rows) and (engine.vocabulary.has_prices or engine.vocabulary.brand_fields):
        # Among goods, a shared brand or colour counts only as far as the items are the same kind of thing.
        cosines = cosine_similarity(engine.item_vectors(rows), engine.item_vectors(anchors)[0]).clip(min=0)
        rows, scores = select_top_k(rows, scores * cosines**2, count)
    return {"slate": engine.ids(rows), "scores": scores.tolist()}


@step
def _rank_co_purchases(state: State, run: Run) -> Update:
    engine = run.engine
    (row,) = engine.rows([state["ask"]["anchor"]])
    title = truncate(to_main_title(engine.item(row).title), _MAX_TITLE_LENGTH)
    interactions = engine.dataset.interactions
    found = find_co_purchases(interactions, row, run.allowed, MAX_ITEMS)
    if not found:
        run.note("no_purchases", f"No item that may be listed was bought with {title}. Try its similar items.")
    if any(purchase.user_count for purchase in found):
        run.note("no_orders", "Some purchases or likes name no order, so those of one user count as made together.")
    ids = engine.ids(purchase.row for purchase in found)
    reasons = [_describe_co_purchase(purchase, title, engine.dataset.synthetic) for purchase in found]
    return {
        "slate": ids,
        "scores": [purchase.score for purchase in found],
        "reasons": dict(zip(ids, reasons, strict=True)),
    }


def _describe_co_purchase(purchase: CoPurchase, title: str, is_synthetic: bool) -> str:
    sentences = []
    if purchase.order_count:
        sentences.append(f"Bought with {title} in {_count(purchase.order_count, 'order', is_synthetic)}.")
    if purchase.user_count:
        sentences.append(f"Chosen by {_count(purchase.user_count, 'user', is_synthetic)} who chose {title}.")
    return " ".join(sentences)


def _count(number: int, noun: str, is_synthetic: bool) -> str:
    if is_synthetic:
        noun = f"synthetic {noun}"
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
