"""A config as the input of a graph that can spend: its form in Studio, and the check for keys that it doesn't have."""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from dataclasses import fields
from typing import Annotated, Any, Required, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.channels import EphemeralValue
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from ...core.errors import RecgraphError, find_closest_name
from ...core.notes import Note, note
from ...graphs.context import Context

INPUT_NOTES = "input_notes"
"""The input, hidden from the form, in which the first node finds the notes on unknown keys."""
_CONTEXT_FIELDS = {field.name: field.name for field in fields(Context)} | {"set": "options"}
"""From each name that a user may put among the inputs to the field of `Context` that it stands for."""
_SPENDING_LIMITS = ("limit", "max_cost")
_READ_STATE_KEY = "__pregel_read"
"""Under this key of a node's config, LangGraph keeps a function that reads the state of the node's graph."""


def graph_input_fields(config_class: type[BaseModel]) -> dict[str, Any]:
    """Return a config's fields as a graph's inputs, with their descriptions, bounds and defaults.

    A thread's next run inherits none of them.
    """
    inputs: dict[str, Any] = {INPUT_NOTES: Annotated[list[Note], SkipJsonSchema(), EphemeralValue]}
    for name, field in config_class.model_fields.items():
        shown = None if field.is_required() else {"default": field.get_default(call_default_factory=True)}
        markers = [*field.metadata, Field(description=field.description, json_schema_extra=shown), EphemeralValue]
        hint: Any = Annotated[field.annotation, *markers]
        inputs[name] = Required[hint] if field.is_required() else hint
    return inputs


def compile_checked(builder: StateGraph[Any, Any, Any, Any], name: str) -> "CheckedGraph":
    """Compile a graph whose inputs come from `graph_input_fields`."""
    compiled = builder.compile(name=name)
    compiled.__class__ = CheckedGraph
    return cast(CheckedGraph, compiled)


class CheckedGraph(CompiledStateGraph[Any, Context, Any, Any]):
    """A graph that looks at the keys of its input before LangGraph drops those that it doesn't know."""

    @property
    def input_names(self) -> list[str]:
        """The keys that its input may have."""
        return [name for name in self.builder.input_schema.__annotations__ if name != INPUT_NOTES]

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        """Check the keys, and stream as LangGraph does. `invoke` and `batch` come through here."""
        return super().stream(self._check_keys(input, config), config, **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Check the keys, and stream as LangGraph does. `ainvoke`, `abatch` and its server come through here."""
        return super().astream(self._check_keys(input, config), config, **options)

    def _check_keys(self, inputs: Any, config: RunnableConfig | None) -> Any:
        """Return the inputs with a note for each unknown key. Raise `RecgraphError` for one that was meant to be read.

        As a node, the graph is handed its parent's whole state. So a key of that state is never refused, and is noted
        only if it could be taken for an input that is not given.
        """
        if not isinstance(inputs, Mapping):
            return inputs
        names = self.input_names
        notes = []
        for key in inputs:
            if key in names or key == INPUT_NOTES:
                continue
            meant = _find_near_miss(str(key), names)
            if _is_in_parent_state(key, config):
                if meant and meant not in inputs:
                    message = f"The {self.name} does not read the parent graph's {key!r}. Its own input is {meant!r}."
                    notes.append(note("unknown_input", message))
            elif remedy := self._suggest_remedy(str(key), meant):
                raise RecgraphError(f"The {self.name} has no input {key!r}, so nothing was run. {remedy}")
            else:
                notes.append(note("unknown_input", f"The {self.name} has no input {key!r}, and ignored it."))
        return {**inputs, INPUT_NOTES: notes}

    def _suggest_remedy(self, key: str, near_miss: str | None) -> str | None:
        """Return what to write in place of an unknown key, or None if it seems to be the caller's own."""
        if key in _CONTEXT_FIELDS:
            advice = f"It belongs to the context: pass context=Context({_CONTEXT_FIELDS[key]}=...)."
            return f"{advice} Or did you mean {near_miss!r}?" if near_miss else advice
        if near_miss:
            return f"Did you mean {near_miss!r}?"
        if _find_near_miss(key, _SPENDING_LIMITS):
            return f"Bound its size with its own inputs: {', '.join(self.input_names)}."
        return None


def _find_near_miss(key: str, names: Collection[str]) -> str | None:
    """Return the name that a key misspells (`limt`), scrambles (`otu`) or adds a word to (`top_k`), or None."""
    if closest := find_closest_name(key, names):
        return closest
    folded = key.casefold().replace("-", "_")
    for name in names:
        if sorted(name) == sorted(folded) or f"_{name}_" in f"_{folded}_":
            return name
    return None


def _is_in_parent_state(key: Any, config: RunnableConfig | None) -> bool:
    """Return whether the graph runs inside a node of another, whose state has this key."""
    for source in (config or {}, ensure_config()):
        if read_state := source.get("configurable", {}).get(_READ_STATE_KEY):
            try:
                read_state([key])
            except KeyError:
                return False
            return True
    return False
