"""Methods as an episode's recommender: one that converses, or one that only ranks."""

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
    """One episode's side of a method. A method that only ranks gets all the user's words so far, less what it has
    shown; or, from a user whose queries each stand alone, the latest."""

    def __init__(self, graph: Any, ask: dict[str, Any], context: Context, latest_only: bool) -> None:
        self._graph, self._ask, self._context, self._latest_only = graph, ask, context, latest_only
        self._words: list[str] = []
        self._carried: dict[str, Any] = {}
        self.outcomes: list[CaseOutcome] = []

    def __call__(self, said: str) -> RecommenderTurn:
        if not is_chat_graph(self._graph):
            self._words.append(said)
            shown = [item for outcome in self.outcomes for item in outcome.items]
            so_far = {"request": " ".join(self._words)[-MAX_REQUEST_LENGTH:], "exclude": list(dict.fromkeys(shown))}
            self._put({"request": said} if self._latest_only else so_far)
            return RecommenderTurn(self.outcomes[-1].items)
        answer = self._put({"messages": [{"role": "user", "content": said}], **self._carried})
        try:
            self._carried = {"conversation": answer["conversation"]}
            reply = convert_to_messages(answer["messages"][-1:])[0].text
            question = answer.get("question")
            asked = question and {"field": str(question["field"]), "values": list(question.get("values") or ())}
        except (KeyError, TypeError, IndexError, ValueError, AttributeError):
            raise RecgraphError(
                "Its answer has no reply or no conversation, or a malformed question. A conversing graph returns "
                'messages, items and conversation, and a question that is None or {"field": ..., "values": [...]}.'
            ) from None
        return RecommenderTurn(self.outcomes[-1].items, str(reply), asked or None)

    def _put(self, given: dict[str, Any]) -> Any:
        """A list that is too long is cut, or it would win."""
        answer = invoke_method(self._graph, self._ask | given, self._context)
        outcome = parse_method_output(answer)
        outcome.items = outcome.items[: self._ask["k"]]
        self.outcomes.append(outcome)
        return answer
