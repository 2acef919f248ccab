"""How a planner reads a LangChain tool's arguments, and how its call is made."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from langchain_core.tools import BaseTool, InjectedToolArg, ToolException
from langgraph.types import Command
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from ...core.errors import RecgraphError
from ...tools.agent_tool import AgentTool
from ..runtime.run import Run, Update, step
from .tool_loop import PlannedCall, ToolLoopState, ToolResult, execute_calls

Tools = Iterable[BaseTool | None]
"""A planner's tools. None stands for one that has nothing to offer at this step."""

TOOL_FIELD = "tool"
"""The field of a model's action that names the tool."""


def index_tools(tools: Tools) -> dict[str, BaseTool]:
    """Return the tools by name. Raises `RecgraphError` for one that a planner can't offer."""
    by_name: dict[str, BaseTool] = {}
    for tool in tools:
        if tool is None:
            continue
        if not isinstance(tool, BaseTool):
            raise RecgraphError(
                f"A planner was given a {type(tool).__name__} as a tool. Give a list of LangChain tools, such as "
                "functions with @tool."
            )
        if tool.name in by_name:
            raise RecgraphError(f"A planner was given two tools named {tool.name!r}. Rename one.")
        by_name[tool.name] = tool
    return by_name


def get_model_arguments(tool: BaseTool) -> dict[str, Any]:
    """Return the arguments that a model fills in, as fields for `build_reply_schema`."""
    fields = {name: field for name, field in _get_fields(tool).items() if not _find_injection(field)}
    if TOOL_FIELD in fields:
        raise RecgraphError(f"The tool {tool.name!r} has an argument named {TOOL_FIELD!r}. Rename the argument.")
    return {name: _to_reply_field(field) for name, field in fields.items()}


def make_tools_node(toolbox: Callable[[Any, Run], Tools]) -> Any:
    """Make the node that runs a planner's pending `calls`, in order, and adds them to the trace.

    A tool's argument that is annotated with `InjectedToolArg` is hidden from the model. It gets the state's key of that
    name, or the whole `state`, or the `run`. To change the state, a tool with `response_format="content_and_artifact"`
    returns `Command(update=...)` as its artifact. A `ToolException` is noted, and the model reads its message.

    Args:
        toolbox: A function of the state and the `Run` that returns the same tools that the planner was given.
    """

    @step
    def call_tools(state: ToolLoopState, run: Run) -> Update:
        return run_tools(state, run, toolbox(state, run))

    return call_tools


def run_tools(state: ToolLoopState, run: Run, tools: Tools) -> Update:
    """Make the state's pending calls, and return what they change."""
    by_name = index_tools(tools)
    return execute_calls(state, run, lambda call, current, run: _call_tool(by_name[call["name"]], call, current, run))


def _call_tool(tool: BaseTool, call: PlannedCall, state: Mapping[str, Any], run: Run) -> ToolResult:
    arguments = call["args"] | _inject_arguments(tool, state, run)
    try:
        message = tool.invoke({"type": "tool_call", "id": call["id"], "name": tool.name, "args": arguments})
    except ValidationError as error:
        raise ToolException(f"{tool.name} refused its arguments: {error.errors()[0]['msg']}.") from error
    if isinstance(message, Command):
        raise RecgraphError(
            f"The tool {tool.name!r} returned a Command. Return a text and the Command, with "
            'response_format="content_and_artifact".'
        )
    if isinstance(tool, AgentTool) and message.status == "error":
        raise ToolException(message.text)
    update = message.artifact.update if isinstance(message.artifact, Command) else None
    return str(message.text), dict(update or {})


def _inject_arguments(tool: BaseTool, state: Mapping[str, Any], run: Run) -> dict[str, Any]:
    available = {**state, "state": state, "run": run}
    injected = {}
    for name, field in _get_fields(tool).items():
        if injection := _find_injection(field):
            key = getattr(injection, "field", None) or name  # LangGraph's InjectedState may name its key
            if key not in available:
                raise RecgraphError(
                    f"The tool {tool.name!r} wants {key!r} injected. Name it state, run or a key of the state."
                )
            injected[name] = available[key]
    return injected


def _get_fields(tool: BaseTool) -> dict[str, FieldInfo]:
    schema = tool.get_input_schema() if tool.args_schema is None else tool.args_schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise RecgraphError(f"The tool {tool.name!r} has no pydantic schema. Wrap it in a typed function with @tool.")
    return schema.model_fields


def _find_injection(field: FieldInfo) -> Any:
    """Return the field's `InjectedToolArg`, which may be a class or an instance, or None if the model fills it."""
    for marker in field.metadata:
        marker_class = marker if isinstance(marker, type) else type(marker)
        if issubclass(marker_class, InjectedToolArg):
            return marker
    return None


def _to_reply_field(field: FieldInfo) -> Any:
    """A plain text becomes a short sentence, and a `Literal` its choices. Any other field stays as it is."""
    if field.is_required() and not field.description and not field.metadata:
        if get_origin(field.annotation) is Literal:
            return get_args(field.annotation)
        if field.annotation is str:
            return str
    return Annotated[field.annotation, field]
