"""The four roles by which surveys describe an agent, as the `role` in its nodes' metadata."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from langgraph.graph import StateGraph

from ..core.errors import RecgraphError, format_choices

ROLES = ("profile", "memory", "planner", "actor")


def assign_roles(
    graph: StateGraph[Any, Any, Any, Any],
    *,
    profile: Iterable[str] = (),
    memory: Iterable[str] = (),
    planner: Iterable[str] = (),
    actor: Iterable[str] = (),
) -> None:
    """Tag nodes with their role, which Studio, traces and `graph.get_graph()` then show. It changes no behaviour.

    Args:
        graph: A graph that has the nodes, and is not yet compiled.
        profile: The nodes that work out who the user is and what they want.
        memory: The nodes that recall or keep what was learned before.
        planner: The nodes that decide what to do next, critics included.
        actor: The nodes that call tools, rank, or speak.

    Raises:
        RecgraphError: If the graph lacks one of the nodes.
    """
    for role, names in zip(ROLES, (profile, memory, planner, actor), strict=True):
        for name in names:
            if name not in graph.nodes:
                raise RecgraphError(f"There is no node {name!r} to tag as {role}. {format_choices(name, graph.nodes)}")
            node = graph.nodes[name]
            graph.nodes[name] = replace(node, metadata={**(node.metadata or {}), "role": role})
