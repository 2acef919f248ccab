"""A method's graph as a tool for another agent."""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model
from pydantic.fields import FieldInfo

from ...tools.agent_tool import AgentTool

_RANKING_DESCRIPTION = (
    "Recommend items of the catalogue, best first, each with a reason and its attributes. Put the user's words in "
    "`request`; every argument is optional. The `notes` of the result say what could not be met."
)
_CHAT_DESCRIPTION = (
    "Take one turn of a conversation about what to choose from the catalogue. The last of the result's `messages` is "
    "the reply. To go on, pass the result's `conversation` back."
)
_MESSAGE_SCHEMA = {
    "type": "object",
    "properties": {"role": {"type": "string", "enum": ["user", "assistant"]}, "content": {"type": "string"}},
    "required": ["role", "content"],
}
_Messages = list[Annotated[Any, WithJsonSchema(_MESSAGE_SCHEMA)]]
"""Any form of message is taken. A model is shown the simplest, since the schema of them all takes pages."""


def make_graph_tool(
    graph: CompiledStateGraph[Any, Any, Any, Any],
    args_schema: type[BaseModel] | None,
    name: str | None,
    description: str | None,
) -> BaseTool:
    """Make a tool that invokes a graph. By default it takes the graph's inputs, and requires none of them."""

    def call(**arguments: Any) -> dict[str, Any]:
        output = graph.invoke({key: value for key, value in arguments.items() if value is not None})
        if "messages" in output:
            output["messages"] = convert_to_openai_messages(output["messages"])
        return output

    is_chat = "conversation" in graph.channels
    return AgentTool(
        name=name or graph.get_name(),
        description=description or (_CHAT_DESCRIPTION if is_chat else _RANKING_DESCRIPTION),
        func=call,
        args_schema=args_schema or _build_arguments(graph.builder.input_schema),
    )


def _build_arguments(input_schema: type) -> type[BaseModel]:
    """Return a model of a graph's inputs in which each may be left out or null."""
    fields: dict[str, Any] = {}
    for name, hint in get_type_hints(input_schema, include_extras=True).items():
        kind, *metadata = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        descriptions = [marker.description for marker in metadata if isinstance(marker, FieldInfo)]
        if name == "messages":
            kind = _Messages
        fields[name] = (kind | None, Field(None, description=next(iter(descriptions), None)))
    return create_model(input_schema.__name__, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)
