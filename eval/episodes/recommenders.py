"""Wraps a method as an episode's recommender, whether it converses or only ranks."""

from typing import Any

from langchain_core.messages import convert_to_messages

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import is_chat_graph
from ...graphs.state import MAX_REQUEST_LENGTH
from ..execution.invoke import invoke_method, parse_method_output
from ..metrics.scorer import CaseOutcome
from .episode import RecommenderTurn


class MethodSession:
    """A method's side of one episode. Call it with each of the user's messages."""

    def __init__(self, graph: Any, inputs: dict[str, Any], context: Context, latest_only: bool) -> None:
        """Start an episode.

        Args:
            graph: The method.
            inputs: What the method gets in every turn. It must have `k`.
            context: The method's context.
            latest_only: Whether each message stands alone, as a search query does. If so, a method
                that only ranks gets just the latest. Otherwise it gets all of them so far, and is
                told to exclude what it has shown.
        """
        self._graph = graph
        self._inputs = inputs
        self._context = context
        self._latest_only = latest_only
        self._messages: list[str] = []
        self._chat_state: dict[str, Any] = {}
        self.outcomes: list[CaseOutcome] = []
        """One for each turn so far."""

    def __call__(self, message: str) -> RecommenderTurn:
        if is_chat_graph(self._graph):
            return self._chat(message)
        return self._rank(message)

    def _rank(self, message: str) -> RecommenderTurn:
        self._messages.append(message)
        if self._latest_only:
            self._invoke({"request": message})
        else:
            request = " ".join(self._messages)[-MAX_REQUEST_LENGTH:]
            shown = [item for outcome in self.outcomes for item in outcome.items]
            self._invoke({"request": request, "exclude": list(dict.fromkeys(shown))})
        return RecommenderTurn(self.outcomes[-1].items)

    def _chat(self, message: str) -> RecommenderTurn:
        output = self._invoke({"messages": [{"role": "user", "content": message}], **self._chat_state})
        question = None
        try:
            self._chat_state = {"conversation": output["conversation"]}
            reply = convert_to_messages(output["messages"][-1:])[0].text
            if asked := output.get("question"):
                question = {"field": str(asked["field"]), "values": list(asked.get("values") or ())}
        except (KeyError, TypeError, IndexError, ValueError, AttributeError):
            raise RecgraphError(
                "Its answer has no reply or no conversation, or a malformed question. A conversing graph returns "
                'messages, items and conversation, and a question that is None or {"field": ..., "values": [...]}.'
            ) from None
        return RecommenderTurn(self.outcomes[-1].items, str(reply), question)

    def _invoke(self, turn_inputs: dict[str, Any]) -> Any:
        """Run the method, record its outcome, and return its raw output."""
        output = invoke_method(self._graph, self._inputs | turn_inputs, self._context)
        outcome = parse_method_output(output)
        outcome.items = outcome.items[: self._inputs["k"]]  # a longer list would have an advantage
        self.outcomes.append(outcome)
        return output
