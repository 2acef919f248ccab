"""The decision engine: which of the items that it was shown an agent likes, if any."""

from collections.abc import Container, Sequence

import numpy as np
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, create_model

from ....graphs.steps.prompting import describe_items, one_of, sections
from ....llm.model import Model, Prompt
from .. import prompts
from ..agents import Agent
from ..bench import Bench


def by_rule(bench: Bench, agent: Agent, shown: Sequence[str], covered: Container[str]) -> str | None:
    """An unsteered agent takes what is nearest its taste. A steered one takes an item of the target, if possible one
    that is not `covered` yet; else the one that lies most in the target's direction; else none."""
    space = bench.space
    if agent["arm"] == "unsteered":
        return shown[int(space.nearness(shown, space.taste(agent)).argmax())]
    wanted, towards = bench.wanted(agent, shown), space.nearness(shown, space.direction(tuple(agent["main"])))
    worth = towards + 2 * wanted * np.array([1 + (item not in covered) for item in shown])
    return shown[int(worth.argmax())] if worth.max() > 0 else None


def by_model(bench: Bench, agent: Agent, shown: Sequence[str], covered: Container[str], model: Model) -> str | None:
    profile, taken = agent["profile"], [str(at) for at, item in enumerate(shown, 1) if item in covered]
    text = sections(
        you=f"{profile['biography']} {profile['persona']}",
        you_liked=describe_items(bench.engine, agent["history"][-3:], 60),
        your_goal="" if agent["arm"] == "unsteered" else f"to be shown items with {bench.target.words(agent['main'])}",
        shown=bench.numbered(shown),
        others_have_liked_these_so_prefer_another=", ".join(taken),
    )
    numbers = create_model("Like", number=(one_of(range(1, len(shown) + 1)), ...))  # type: ignore[arg-type]
    tools = [_tool("like", "Like one of the items that were shown.", numbers), _tool("skip", "Like none.", _Skip)]
    calls = model.tool_calls(Prompt(prompts.DECIDE, text), tools, max_tokens=32)
    return shown[calls[0]["args"]["number"] - 1] if calls and calls[0]["name"] == "like" else None


class _Skip(BaseModel):
    pass


def _tool(name: str, description: str, arguments: type[BaseModel]) -> StructuredTool:
    """The call is read, not run."""
    return StructuredTool(name=name, description=description, args_schema=arguments)
