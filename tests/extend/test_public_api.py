"""The public names: all can be imported, and each function documents its parameters."""

import inspect
import pkgutil
import re
from importlib import import_module

import pytest

from tests.docs.pages import ROOT

EXPORTS = [
    f"recgraph.{package}:{name}"
    for package in ("graphs", "eval", "extend")
    for name in import_module(f"recgraph.{package}").__all__
]
METHODS = {
    "recgraph.graphs:Chat": "say stream messages threads forget",
    "recgraph.graphs:Memory": "feedback add correct_profile entries export remove data_sets forget",
    "recgraph.recsys.sasrec.ranker:SasRec": "load recommend",
    "recgraph.recsys.narm.ranker:Narm": "load recommend",
    "recgraph.llm.local.chat:LocalChatModel": "load",
    "recgraph.llm.model:Model": "text typed tool_calls order",
    "recgraph.extend:Run": "options note",
    "recgraph.recsys.engine.base:Engine": "rank search rows ids item",
}
PUBLIC = EXPORTS + [f"{owner}.{name}" for owner, names in METHODS.items() for name in names.split()]


def test_no_submodule_takes_the_place_of_a_public_name():
    """Importing `recgraph.eval.audit` as a module would hide the graph of that name."""
    imported = []
    for marker in ROOT.glob("*/py.typed"):
        package = import_module(f"recgraph.{marker.parent.name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                imported.append(import_module(module.name))
    assert len(imported) > 400
    assert [address for address in PUBLIC if inspect.ismodule(pkgutil.resolve_name(address))] == []


def is_called_by_users(address):
    """A graph, a class and a ready-made node are not."""
    found = pkgutil.resolve_name(address)
    return inspect.isroutine(found) and "runtime" not in inspect.signature(found).parameters


@pytest.mark.parametrize("address", list(filter(is_called_by_users, PUBLIC)))
def test_a_public_function_documents_each_parameter(address):
    function = pkgutil.resolve_name(address)
    docstring = inspect.getdoc(function) or ""
    parameters = [name for name in inspect.signature(function).parameters if name != "self"]
    assert docstring
    assert [name for name in parameters if not re.search(rf"^ +\**{name}:|`{name}`", docstring, re.MULTILINE)] == []
