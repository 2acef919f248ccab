"""The kind of tool that recgraph hands to other people's agents."""

from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, ToolException
from pydantic import ValidationError

from ..core.errors import DatabaseError, ModelError, RecgraphError, format_choices

_MISTAKES = (RecgraphError, ToolException, ValidationError)
_OUTAGES = (DatabaseError, ModelError)
"""No other arguments would mend these, so they are the program's to handle."""


class AgentTool(StructuredTool):
    """A tool that answers a model's mistaken call with an error message, from which the model can try again.

    A call with plain arguments is a program's, and raises.
    """

    def run(self, tool_input: Any, *args: Any, tool_call_id: str | None = None, **options: Any) -> Any:
        """Run the tool. `tool_call_id` is set if the input came from a model's tool call."""
        if tool_call_id is None:
            return super().run(tool_input, *args, **options)
        try:
            self._check_names(tool_input)
            return _fill_empty_content(super().run(tool_input, *args, tool_call_id=tool_call_id, **options))
        except _OUTAGES:
            raise
        except _MISTAKES as error:
            return self._describe_mistake(error, tool_call_id)

    async def arun(self, tool_input: Any, *args: Any, tool_call_id: str | None = None, **options: Any) -> Any:
        """Run the tool as `run` does, without blocking the event loop."""
        if tool_call_id is None:
            return await super().arun(tool_input, *args, **options)
        try:
            self._check_names(tool_input)
            return _fill_empty_content(await super().arun(tool_input, *args, tool_call_id=tool_call_id, **options))
        except _OUTAGES:
            raise
        except _MISTAKES as error:
            return self._describe_mistake(error, tool_call_id)

    def _check_names(self, arguments: dict[str, Any]) -> None:
        """Refuse an unknown argument, such as `genre`, which pydantic would drop with the requirement in it."""
        known = self.args
        for name in arguments:
            if name not in known:
                raise ToolException(f"{self.name} has no argument {name!r}. {format_choices(name, known)}")

    def _describe_mistake(self, error: Exception, tool_call_id: str) -> ToolMessage:
        text = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            text = f"{self.name} refused its argument {'.'.join(map(str, first['loc']))}: {first['msg']}."
        return ToolMessage(text, tool_call_id=tool_call_id, name=self.name, status="error")


def _fill_empty_content(message: ToolMessage) -> ToolMessage:
    """Write an empty list as JSON. LangChain takes it for a message with no content blocks."""
    if message.content == []:
        message.content = "[]"
    return message
