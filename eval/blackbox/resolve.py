"""From what a user gives as `recommender` to a black box."""

import inspect

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import LLM_AGENTS, METHODS_REQUIRING_LLM, is_built_in_ranking_method, method
from ...graphs.runtime.resources import Resources
from ..execution.trained_baselines import ensure_baseline_trained
from .builtin import (
    build_batch_black_box,
    build_chat_call,
    build_graph_call,
    build_isolated_black_box,
    build_scoring_call,
)
from .external import build_function_call, build_http_call, is_url, redact_url
from .per_agent import build_per_agent_black_box
from .protocol import BlackBox, Endpoint, RecommenderCall


def open_black_box(address: Endpoint, context: Context, concurrency: int) -> BlackBox:
    """For a whole round at once."""
    name = address.recommender
    if _scores(name):
        return build_batch_black_box(name, _trained(name, context))
    call = open_recommender_call(address, context)
    if can_use_model(name):
        return build_isolated_black_box(call, "the chat model" if name == "chat" else name, context, concurrency)
    return build_per_agent_black_box(lambda ask, _: call(ask, context), redact_url(name), concurrency)


def open_recommender_call(address: Endpoint, context: Context) -> RecommenderCall:
    """For one user at a time. A baseline that must be trained is trained now, if it wasn't."""
    name, resources = address.recommender, Resources(context)
    check_recommender(name, resources)
    if is_url(name):
        header = resources.settings.recommender_header
        return build_http_call(address, header.get_secret_value() if header else None)
    if name == "chat":
        return build_chat_call(context)
    if _scores(name):
        return build_scoring_call(name, _trained(name, context))
    return build_graph_call(found) if hasattr(found := method(name), "invoke") else build_function_call(found, address)


def check_recommender(name: str, resources: Resources) -> None:
    """Refuse what would fail later, before anything slow is done."""
    if name in ("chat", *METHODS_REQUIRING_LLM) and not resources.has_model:
        raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one with --recommender-model.")
    if name in ("chat", *LLM_AGENTS):
        resources.check_model()
    if is_url(name) or _scores(name) or can_use_model(name):
        return
    try:
        inspect.signature(method(name)).bind([], [], 3)
    except TypeError:
        raise RecgraphError(
            f"{name} is no recommender. Name a compiled graph, or a function of (history, shown, k) that returns ids."
        ) from None


def can_use_model(name: str) -> bool:
    """Whether it is given the context, and so may use its model."""
    return name == "chat" or (not is_url(name) and not _scores(name) and hasattr(method(name), "invoke"))


def _scores(name: str) -> bool:
    return is_built_in_ranking_method(name) and name not in LLM_AGENTS


def _trained(name: str, context: Context) -> Context:
    if name == "igd":
        resources = Resources(context)
        resources.engine.igd_models.resolve_folder(resources.decoding).read_record()
    return ensure_baseline_trained(name, context, 0)
