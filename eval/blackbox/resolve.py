"""From what a user gives as `recommender` to a black box."""

import inspect

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import AGENTS, NEED_A_MODEL, is_built_in, method
from ...graphs.runtime.resources import Resources
from ..execution.trained_baselines import trained_for
from .builtin import batch_box, chat_call, graph_call, private_box, scoring_call
from .external import function_call, is_url, public_name, server_call
from .per_agent import called
from .protocol import Address, Box, Call


def open_box(address: Address, context: Context, concurrency: int) -> Box:
    """For a whole round at once."""
    name = address.recommender
    if _scores(name):
        return batch_box(name, _trained(name, context))
    call = open_call(address, context)
    if may_use_a_model(name):
        return private_box(call, "the chat model" if name == "chat" else name, context, concurrency)
    return called(lambda ask, _: call(ask, context), public_name(name), concurrency)


def open_call(address: Address, context: Context) -> Call:
    """For one user at a time. A baseline that must be trained is trained now, if it wasn't."""
    name, resources = address.recommender, Resources(context)
    check_recommender(name, resources)
    if is_url(name):
        header = resources.settings.recommender_header
        return server_call(address, header.get_secret_value() if header else None)
    if name == "chat":
        return chat_call(context)
    if _scores(name):
        return scoring_call(name, _trained(name, context))
    return graph_call(found) if hasattr(found := method(name), "invoke") else function_call(found, address)


def check_recommender(name: str, resources: Resources) -> None:
    """Refuse what would fail later, before anything slow is done."""
    if name in ("chat", *NEED_A_MODEL) and not resources.has_model:
        raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one with --recommender-model.")
    if name in ("chat", *AGENTS):
        resources.check_model()
    if is_url(name) or _scores(name) or may_use_a_model(name):
        return
    try:
        inspect.signature(method(name)).bind([], [], 3)
    except TypeError:
        raise RecgraphError(
            f"{name} is no recommender. Name a compiled graph, or a function of (history, shown, k) that returns ids."
        ) from None


def may_use_a_model(name: str) -> bool:
    """Whether it is given the context, and so may use its model."""
    return name == "chat" or (not is_url(name) and not _scores(name) and hasattr(method(name), "invoke"))


def _scores(name: str) -> bool:
    return is_built_in(name) and name not in AGENTS


def _trained(name: str, context: Context) -> Context:
    if name == "igd":
        resources = Resources(context)
        resources.engine.generators.folder(resources.decoding).record()
    return trained_for(name, context, 0)
