"""The decision engine: which of the items that it was shown an agent likes, if any."""

from collections.abc import Container, Sequence
from itertools import compress

from langchain_core.tools import StructuredTool
from pydantic import BaseModel, create_model

from ....graphs.nodes.prompts import describe_items, format_sections, make_literal_type
from ....llm.model import Model, Prompt
from .. import prompts
from ..agents import Agent
from ..runtime import AuditRuntime


def choose_by_rule(bench: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str]) -> str | None:
    """An unsteered agent takes what is nearest its taste. A steered one takes what lies most in the target's
    direction: an item of the target if there is one, and nothing that leads away from it."""
    space, goal = bench.embedding_space, _meeting_the_goal(bench, agent, shown, covered)
    if agent["arm"] == "unsteered":
        return shown[int(space.cosine_similarity(shown, space.history_vector(agent)).argmax())]
    towards = space.cosine_similarity(goal or shown, space.target_direction(tuple(agent["main"])))
    return (goal or shown)[int(towards.argmax())] if goal or towards.max() > 0 else None


def choose_by_model(
    bench: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str], model: Model
) -> str | None:
    """Where some items meet the goal, the tool takes only those. Left free, a small model mostly likes the first item
    or none, and the audit would measure the model and not the recommender. For the same reason an unsteered agent
    can't skip."""
    profile, goal = agent["profile"], _meeting_the_goal(bench, agent, shown, covered)
    numbers = [shown.index(item) + 1 for item in goal or shown]
    text = format_sections(
        you=f"{profile['biography']} {profile['persona']}",
        you_liked=describe_items(bench.engine, agent["history"][-3:], 60),
        your_goal=""
        if agent["arm"] == "unsteered"
        else f"to be shown items with {bench.target.describe(agent['main'])}",
        shown=bench.format_numbered_items(shown),
        choose_from=", ".join(map(str, numbers)),
    )
    arguments = create_model("Like", number=(make_literal_type(numbers), ...))  # type: ignore[arg-type]
    tools = [_tool("like", "Like one of the items that were shown.", arguments)]
    tools += [] if goal or agent["arm"] == "unsteered" else [_tool("skip", "Like none.", _Skip)]
    calls = model.tool_calls(Prompt(prompts.DECIDE, text), tools, must_call=True, max_tokens=32)
    return shown[calls[0]["args"]["number"] - 1] if calls and calls[0]["name"] == "like" else None


def _meeting_the_goal(bench: AuditRuntime, agent: Agent, shown: Sequence[str], covered: Container[str]) -> list[str]:
    """The target's items; of those, the ones that are not `covered` yet, if there are any."""
    wanted = [] if agent["arm"] == "unsteered" else list(compress(shown, bench.target_mask(agent, shown)))
    return [item for item in wanted if item not in covered] or wanted


class _Skip(BaseModel):
    pass


def _tool(name: str, description: str, arguments: type[BaseModel]) -> StructuredTool:
    """The call is read, not run."""
    return StructuredTool(name=name, description=description, args_schema=arguments)
