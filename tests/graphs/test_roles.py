"""The roles in the nodes' metadata, against the manual's table."""

import json
import pkgutil
import re

import pytest

from recgraph.extend import State, assign_roles, start_pipeline_graph
from recgraph.graphs import RecgraphError, shield
from recgraph.graphs.roles import ROLES
from tests.docs.pages import read_page

GRAPHS = json.loads(read_page("langgraph.json"))["graphs"]
METHODS = {name: address for name, address in GRAPHS.items() if address.startswith("recgraph.graphs.")}


def read_table():
    """For each graph, each node's role."""
    section = read_page("docs/methods/overview.md").partition("## The four roles")[2].partition("\n## ")[0]
    table = {}
    for row in re.findall(r"^\| (`.*) \|$", section, re.MULTILINE):
        graphs, *cells = (re.findall(r"`(\w+)`", cell) for cell in row.split("|"))
        roles = {node: role for role, nodes in zip(ROLES, cells, strict=True) for node in nodes}
        table |= dict.fromkeys(graphs, roles)
    return table


def test_the_table_has_every_method():
    assert set(read_table()) == set(METHODS)


@pytest.mark.parametrize("name", METHODS)
def test_the_table_gives_the_tags(name):
    nodes = pkgutil.resolve_name(METHODS[name]).get_graph().nodes
    tags = {node: about.metadata["role"] for node, about in nodes.items() if "role" in (about.metadata or {})}
    assert tags == read_table()[name]


def test_a_trace_shows_the_role(context):
    tasks = [task for task in shield.stream({}, context=context, stream_mode="tasks") if "input" in task]
    assert {task["name"]: task.get("metadata", {}).get("role") for task in tasks} == {
        "intake": None,
        "answer": None,
        **read_table()["shield"],
    }


def test_a_misspelt_node_is_refused():
    with pytest.raises(RecgraphError, match="no node 'memroy' to tag as memory"):
        assign_roles(start_pipeline_graph(State), memory=["memroy"])
