"""Putting one case to one method."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.errors import ModelError, RecgraphError
from ...core.stopwatch import Stopwatch
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources, isolate_memory
from ...llm.cache import SqliteReplyCache
from ...llm.usage import UNKNOWN_USAGE_KEYS, UNMETERED_CALLS, UNPRICED_CALLS, sum_usage
from ...memory.user import UserMemory, omit_parse
from ..metrics.scorer import CaseOutcome, build_advert_inputs
from ..spec.cases import Case
from .failures import MAX_ERROR_LENGTH

USAGE_KEYS = ("calls", "input_tokens", "output_tokens", "cost_usd")


class PriorRequest(NamedTuple):
    """A request that is made before a case's own, for what it leaves in the user's memory."""

    inputs: Mapping[str, Any]
    data: str | None
    """The data that it is put to, as `Context.data`."""


def invoke_on_case(
    method: Any,
    case: Case,
    k: int,
    context: Context,
    replies: SqliteReplyCache,
    prior_requests: Sequence[PriorRequest] = (),
) -> tuple[CaseOutcome, Exception | None]:
    """Put a case to a method, and time it without any index or model that recgraph loads or trains meanwhile.

    The case gets a memory and a reply cache of its own. So nothing that it learns or pays for helps another case, and
    what an interrupted try paid for is used again, and counted.

    Args:
        method: A compiled graph, or a function of the inputs and `context`.
        case: The case. One with an advert is also put once for each place of the advert.
        k: How many items to ask for.
        context: Its `memory` names the case's memory and replies.
        replies: The run's cache of model replies.
        prior_requests: Made first, on the same memory.

    Returns:
        The outcome, whose usage covers every request, and the error if the method raised one.
    """
    usage: dict[str, Any] = dict(replies.total_usage(context.memory))
    stopwatch = Stopwatch()

    def invoke(inputs: Mapping[str, Any], context: Context = context) -> CaseOutcome:
        outcome = parse_method_output(invoke_method(method, {**inputs, "k": k}, context))
        usage.update(sum_usage([usage, outcome.usage]))
        return outcome

    try:
        with stopwatch, isolate_memory(context, replies):
            for inputs, data in prior_requests:
                with _share_memory(inputs.get("user", "").strip(), context, data):
                    invoke(inputs, replace(context, data=data))
            outcome = invoke(case.ask)
            for position, inputs in build_advert_inputs(case).items():
                outcome.items_by_advert_position[position] = invoke(inputs).items
    except Exception as error:  # noqa: BLE001 (a method is anybody's code, and its failure is a result)
        message = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        spent: dict[str, Any] = {**replies.total_usage(context.memory), "seconds": stopwatch.seconds}
        return CaseOutcome(spent, error=truncate(message, MAX_ERROR_LENGTH)), error
    return replace(outcome, usage={**usage, "seconds": stopwatch.seconds}), None


def invoke_method(method: Any, inputs: dict[str, Any], context: Context) -> Any:
    """Call a graph or a function on a copy of the inputs, which it is then free to change."""
    if hasattr(method, "invoke"):
        return method.invoke(deepcopy(inputs), context=context)
    return method(deepcopy(inputs), context=context)


def parse_method_output(output: Any) -> CaseOutcome:
    """Read what a method returned. Raise `RecgraphError` if it has another shape than a method's output."""
    try:
        items = [item if isinstance(item, Mapping) else {"id": item} for item in output["items"]]
        notes = output.get("notes") or ()
        return CaseOutcome(
            # Adding 0 raises a TypeError for what is no number.
            usage={name: amount + 0 for name, amount in read_usage(output).items()},
            items=[str(item["id"]) for item in items],
            reasons=[str(item.get("reason") or "") for item in items],
            scores=[item.get("score") for item in items],
            notes=[{"code": str(note["code"]), "message": str(note.get("message"))} for note in notes],
            constraints=output.get("constraints") or [],
        )
    except (KeyError, TypeError, AttributeError, IndexError):
        shape = '{"items": [{"id": ...}, ...]}'
        raise RecgraphError(f"It returned {truncate(repr(output), 80)}. A method returns {shape}.") from None


def read_usage(output: Mapping[str, Any]) -> dict[str, Any]:
    """Return the calls, tokens and cost that a method's output states, with 0 for those that it doesn't.

    If it states calls or tokens but no cost, the cost is unknown, and so are tokens that it leaves out.
    """
    stated = {name: amount for name, amount in dict(output.get("usage") or {}).items() if amount is not None}
    usage = {name: stated.get(name, 0) for name in USAGE_KEYS}
    has_tokens = "input_tokens" in stated or "output_tokens" in stated
    if "cost_usd" not in stated and any(usage.values()):
        stated.setdefault(UNPRICED_CALLS, usage["calls"] or 1)
        if not has_tokens:
            stated.setdefault(UNMETERED_CALLS, usage["calls"])
    return usage | {name: stated[name] for name in UNKNOWN_USAGE_KEYS if stated.get(name)}


@contextmanager
def _share_memory(user: str, context: Context, data: str | None) -> Iterator[None]:
    """Lend a user's memory to a changed copy of the data, since memory is kept for each data set."""
    original = Resources(context).memory(user)
    borrowed = Resources(replace(context, data=data)).memory(user)
    _move_entries(original, borrowed)
    yield
    _move_entries(borrowed, original)


def _move_entries(source: UserMemory, destination: UserMemory) -> None:
    entries = source.entries()
    source.erase()
    destination.copy_entries([omit_parse(entry) for entry in entries])
