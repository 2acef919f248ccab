"""The table of methods. Nothing is imported until a graph is asked for."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..core.errors import RecgraphError, choices

_IAGENT = "Xu et al., iAgent: LLM Agent as a Shield between User and Recommender Systems, Findings of ACL 2025"
_IAGENT_DIFFERENCES = (
    "The knowledge tool is catalogue search, or one that you register; the paper's is web search.",
    "It asks again only when the reply is not a permutation, and repairs what is left. It never sees a target.",
    "A local model orders candidates by likelihood and writes no explanations; code then writes them from the data.",
    "Filters, standing rules, dislikes and seen items are enforced in code.",
)


@dataclass(frozen=True)
class Method:
    name: str
    kind: str
    paper: str | None
    differences: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        return f"{__package__}.methods.{self.name}"


METHODS = {
    method.name: method
    for method in (
        Method("shield", "ranking", None),
        Method("iagent", "ranking", _IAGENT, _IAGENT_DIFFERENCES),
        Method(
            "i2agent",
            "ranking",
            _IAGENT,
            (*_IAGENT_DIFFERENCES, "The profile is stored, and learns only from new interactions, dislikes included."),
        ),
    )
}
_own: dict[str, Any] = {}


def register_method(name: str, graph: Any) -> None:
    """Make a graph that takes and returns the ranking shape available by name."""
    if name in METHODS:
        raise RecgraphError(f"{name!r} is a built-in method. Register yours under another name.")
    _own[name] = graph


def method(name: str) -> Any:
    """The compiled graph of a built-in or registered method."""
    if name in _own:
        return _own[name]
    if name not in METHODS:
        raise RecgraphError(f"There is no method {name!r}. {choices(name, [*METHODS, *_own])}")
    return import_module(METHODS[name].module).graph
