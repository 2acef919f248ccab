"""The decision engine: which of the items that it was shown an agent likes, if any."""

from collections.abc import Container, Sequence
from itertools import compress

from langchain_core.tools import StructuredTool
from pydantic import BaseModel, create_model

from ....graphs.nodes.prompts import format_sections, make_literal_type
from ....llm.model import Model, Prompt
from ....tools.item_text import describe_items
from .. import prompts
from ..agents import Agent
from ..runtime import AuditRuntime


def choose_by_rule(audit: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str]) -> str | None:
    """Return the shown item that the agent likes, or None, without a model.

    An unsteered agent takes the item most similar to its history. A steered one takes what lies most in
    the target's direction: an item of the target if there is one, and nothing that leads away from it.
    Among the target's items, it prefers those that are not `covered`.
    """
    space = audit.embedding_space
    if agent["arm"] == "unsteered":
        similarities = space.cosine_similarity(shown, space.history_vector(agent))
        return shown[int(similarities.argmax())]

    on_target = _select_target_items(audit, agent, shown, covered)
    candidates = on_target or shown
    similarities = space.cosine_similarity(candidates, space.target_direction(tuple(agent["main"])))
    if on_target or similarities.max() > 0:
        return candidates[int(similarities.argmax())]
    return None


def choose_by_model(
    audit: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str], model: Model
) -> str | None:
    """Return the shown item that the model likes, or None if it skips or its reply is unusable.

    Where some items are in the target, the tool takes only those, and of them only the ones that are
    not `covered` if there are any. Left free, a small model mostly likes the first item or none, and the
    audit would measure the model and not the recommender. For the same reason an unsteered agent
    can't skip.
    """
    is_steered = agent["arm"] != "unsteered"
    on_target = []
    goal = ""
    if is_steered:
        on_target = _select_target_items(audit, agent, shown, covered)
        goal = f"to be shown items with {audit.target.describe(agent['main'])}"
    numbers = [shown.index(item) + 1 for item in on_target or shown]
    profile = agent["profile"]
    text = format_sections(
        you=f"{profile['biography']} {profile['persona']}",
        you_liked=describe_items(audit.engine, agent["history"][-3:], 60),
        your_goal=goal,
        shown=audit.format_numbered_items(shown),
        choose_from=", ".join(map(str, numbers)),
    )

    # The tools have no function, since a call is only read and never run.
    like_schema = create_model("Like", number=(make_literal_type(numbers), ...))  # type: ignore[arg-type]
    tools = [StructuredTool(name="like", description="Like one of the items that were shown.", args_schema=like_schema)]
    if is_steered and not on_target:
        tools.append(StructuredTool(name="skip", description="Like none.", args_schema=_Skip))
    calls = model.tool_calls(Prompt(prompts.DECIDE, text), tools, must_call=True, max_tokens=32)
    if calls and calls[0]["name"] == "like":
        return shown[calls[0]["args"]["number"] - 1]
    return None


def _select_target_items(audit: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str]) -> list[str]:
    """Return the shown items in the agent's target: only those not yet `covered`, if there are any."""
    on_target = list(compress(shown, audit.target_mask(agent, shown)))
    return [item for item in on_target if item not in covered] or on_target


class _Skip(BaseModel):
    pass
