"""Putting one case to one method."""

import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ..core.errors import ModelError, RecgraphError
from ..graphs.context import Context
from ..graphs.resources import private_space
from ..llm.cache import ReplyCache
from ..recsys.words import clipped
from .cases import Case
from .scoring import Outcome, with_advert

SPENT = ("calls", "input_tokens", "output_tokens", "cost_usd")


def answer_case(
    method: Any, case: Case, k: int, context: Context, replies: ReplyCache
) -> tuple[Outcome, Exception | None]:
    """The case gets a memory and a reply cache of its own, named by `context.memory`. So nothing that it learns or
    pays for helps another case, and what an interrupted try paid for is used again, and counted."""
    usage: dict[str, Any] = dict(replies.spent(context.memory))
    started = time.perf_counter()

    def ask(given: Mapping[str, Any]) -> Outcome:
        call = method.invoke if hasattr(method, "invoke") else method
        outcome = _read(call({**deepcopy(given), "k": k}, context=context))
        usage.update({name: usage[name] + outcome.usage[name] for name in SPENT})
        return outcome

    try:
        with private_space(context, replies):
            outcome = ask(case.ask)
            outcome.with_advert = {place: ask(given).items for place, given in with_advert(case).items()}
    except Exception as error:  # noqa: BLE001 (a method is anybody's code, and its failure is a result)
        message = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        spent: dict[str, Any] = {**replies.spent(context.memory), "seconds": time.perf_counter() - started}
        return Outcome(spent, error=clipped(message, 600)), error
    return replace(outcome, usage={**usage, "seconds": time.perf_counter() - started}), None


def ends_the_run(error: Exception | None) -> bool:
    """No credit, a wrong key or a missing model would fail every other case too."""
    return error.lasting if isinstance(error, ModelError) else isinstance(error, RecgraphError)


def _read(answer: Any) -> Outcome:
    try:
        items = [item if isinstance(item, Mapping) else {"id": item} for item in answer["items"]]
        return Outcome(
            usage={name: (answer.get("usage") or {}).get(name, 0) + 0 for name in SPENT},
            items=[str(item["id"]) for item in items],
            reasons=[str(item.get("reason") or "") for item in items],
            notes=[{"code": str(own["code"]), "message": str(own.get("message"))} for own in answer.get("notes") or ()],
        )
    except (KeyError, TypeError, AttributeError, IndexError):
        shape = '{"items": [{"id": ...}, ...]}'
        raise RecgraphError(f"It returned {clipped(repr(answer), 80)}. A method returns {shape}.") from None
