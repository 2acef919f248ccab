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


def open_black_box(endpoint: Endpoint, context: Context, concurrency: int) -> BlackBox:
    """Open a recommender for whole rounds of requests. A baseline that must be trained is trained now."""
    name = endpoint.recommender
    if _ranks_in_batches(name):
        return build_batch_black_box(name, _ensure_trained(name, context))
    call = open_recommender_call(endpoint, context)
    if can_use_model(name):
        return build_isolated_black_box(call, "the chat model" if name == "chat" else name, context, concurrency)
    return build_per_agent_black_box(lambda request, _: call(request, context), redact_url(name), concurrency)


def open_recommender_call(endpoint: Endpoint, context: Context) -> RecommenderCall:
    """Open a recommender for one user at a time. A baseline that must be trained is trained now."""
    name = endpoint.recommender
    resources = Resources(context)
    check_recommender(name, resources)
    if is_url(name):
        header = resources.settings.recommender_header
        return build_http_call(endpoint, header.get_secret_value() if header else None)
    if name == "chat":
        return build_chat_call(context)
    if _ranks_in_batches(name):
        return build_scoring_call(name, _ensure_trained(name, context))
    recommender = method(name)
    if hasattr(recommender, "invoke"):
        return build_graph_call(recommender)
    return build_function_call(recommender, endpoint)


def check_recommender(name: str, resources: Resources) -> None:
    """Refuse a recommender that would fail later, before anything slow is done."""
    if name in ("chat", *METHODS_REQUIRING_LLM) and not resources.allows_model:
        raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one with --recommender-model.")
    if name in ("chat", *LLM_AGENTS):
        resources.check_model()
    if is_url(name) or _ranks_in_batches(name) or can_use_model(name):
        return
    try:
        inspect.signature(method(name)).bind([], [], 3)
    except TypeError:
        raise RecgraphError(
            f"{name} is no recommender. Name a compiled graph, or a function of (history, shown, k) that returns ids."
        ) from None


def can_use_model(name: str) -> bool:
    """Return whether the recommender is given the context, and so may use its chat model."""
    if name == "chat":
        return True
    return not is_url(name) and not _ranks_in_batches(name) and hasattr(method(name), "invoke")


def _ranks_in_batches(name: str) -> bool:
    """Return whether it is a baseline or `igd`."""
    return is_built_in_ranking_method(name) and name not in LLM_AGENTS


def _ensure_trained(name: str, context: Context) -> Context:
    if name == "igd":
        resources = Resources(context)
        resources.engine.igd_models.resolve_folder(resources.decoding).read_record()  # raises if none is tuned
    return ensure_baseline_trained(name, context, training_seed=0)
