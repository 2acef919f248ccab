"""Putting one case to one method."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ...core.errors import ModelError, RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources, isolate_memory
from ...llm.cache import SqliteReplyCache
from ...memory.user import UserMemory
from ..metrics.scorer import CaseOutcome, build_advert_inputs
from ..spec.cases import Case

USAGE_KEYS = ("calls", "input_tokens", "output_tokens", "cost_usd")
PriorRequests = Sequence[tuple[Mapping[str, Any], str | None]]
"""Each a method's input, and the data that it is put to."""


def invoke_on_case(
    method: Any, case: Case, k: int, context: Context, replies: SqliteReplyCache, earlier: PriorRequests = ()
) -> tuple[CaseOutcome, Exception | None]:
    """The case gets a memory and a reply cache of its own, named by `context.memory`. So nothing that it learns or
    pays for helps another case, and what an interrupted try paid for is used again, and counted. The
    `earlier` requests are made first, on the same memory."""
    usage: dict[str, Any] = dict(replies.total_usage(context.memory))
    started = time.perf_counter()

    def ask(given: Mapping[str, Any], context: Context = context) -> CaseOutcome:
        outcome = parse_method_output(invoke_method(method, {**given, "k": k}, context))
        usage.update({name: usage[name] + outcome.usage[name] for name in USAGE_KEYS})
        return outcome

    try:
        with isolate_memory(context, replies):
            for given, data in earlier:
                with _sharing_memory(given.get("user", "").strip(), context, data):
                    ask(given, replace(context, data=data))
            outcome = ask(case.ask)
            outcome.items_by_advert_position = {
                place: ask(given).items for place, given in build_advert_inputs(case).items()
            }
    except Exception as error:  # noqa: BLE001 (a method is anybody's code, and its failure is a result)
        message = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        spent: dict[str, Any] = {**replies.total_usage(context.memory), "seconds": time.perf_counter() - started}
        return CaseOutcome(spent, error=truncate(message, 600)), error
    return replace(outcome, usage={**usage, "seconds": time.perf_counter() - started}), None


def invoke_method(method: Any, given: dict[str, Any], context: Context) -> Any:
    return (method.invoke if hasattr(method, "invoke") else method)(deepcopy(given), context=context)


@contextmanager
def _sharing_memory(user: str, context: Context, data: str | None) -> Iterator[None]:
    """Memory is kept for each data set, and a changed copy stands for the same one."""
    own, other = (Resources(replace(context, data=name)).memory(user) for name in (context.data, data))
    _hand_over(own, other)
    yield
    _hand_over(other, own)


def _hand_over(source: UserMemory, heir: UserMemory) -> None:
    entries = source.entries()
    source.erase()
    for entry in entries:
        if entry["kind"] == "feedback":
            heir.add_feedback(entry["item"], entry["title"], entry["liked"], entry["text"])
        elif entry["kind"] == "rule":
            heir.add_rule(entry["text"])
        else:
            heir.set_profile(entry["text"], entry["learned_from"], entry["corrected"])


def parse_method_output(answer: Any) -> CaseOutcome:
    try:
        items = [item if isinstance(item, Mapping) else {"id": item} for item in answer["items"]]
        return CaseOutcome(
            usage={name: (answer.get("usage") or {}).get(name, 0) + 0 for name in USAGE_KEYS},
            items=[str(item["id"]) for item in items],
            reasons=[str(item.get("reason") or "") for item in items],
            notes=[{"code": str(own["code"]), "message": str(own.get("message"))} for own in answer.get("notes") or ()],
            constraints=answer.get("constraints") or [],
        )
    except (KeyError, TypeError, AttributeError, IndexError):
        shape = '{"items": [{"id": ...}, ...]}'
        raise RecgraphError(f"It returned {truncate(repr(answer), 80)}. A method returns {shape}.") from None
