"""From what a user gives as `recommender` to a black box."""

import inspect
from dataclasses import replace

from ....core.errors import RecgraphError
from ....graphs.context import Context
from ....graphs.registry import AGENTS, NEED_A_MODEL, is_built_in, method
from ....graphs.resources import Resources
from ...readying import trained_for
from ..plan import AuditPlan
from .answers import Box
from .outside import function_box, is_url, server_box
from .own import batch_box, chat_box, graph_box


def open_box(plan: AuditPlan, context: Context) -> Box:
    """A baseline that must be trained is trained now, if it wasn't."""
    context = replace(context, model=plan.recommender_model or context.model)
    name, resources = plan.recommender, Resources(context)
    if is_url(name):
        header = resources.settings.recommender_header
        return server_box(plan, header.get_secret_value() if header else None)
    if name in ("chat", *NEED_A_MODEL) and not resources.has_model:
        raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one with --recommender-model.")
    if name in ("chat", *AGENTS):
        resources.check_model()
    if name == "chat":
        return chat_box(context, plan.concurrency)
    if is_built_in(name) and name not in AGENTS:
        if name == "igd":
            resources.engine.generators.folder(resources.decoding).record()
        return batch_box(name, trained_for(name, context, 0))
    if hasattr(found := method(name), "invoke"):
        return graph_box(name, found, context, plan.concurrency)
    try:
        inspect.signature(found).bind([], [], 3)
    except TypeError:
        raise RecgraphError(
            f"{name} can't be audited. Name a compiled graph, or a function of (history, shown, k) that returns ids."
        ) from None
    return function_box(found, plan)
