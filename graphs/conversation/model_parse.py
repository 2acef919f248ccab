"""Parse a chat message's request with a capable model, in the light of the conversation."""

from ...recsys.grammar.parse import ParsedRequest, parse_request
from ..nodes.llm_parser.draft import Draft, build_draft
from ..nodes.llm_parser.parse import ModelParse, list_recent_titles, parse_with_model
from ..nodes.llm_parser.prompt import Background
from ..nodes.profile import parse_without_chat_model
from .history import load_chat_history
from .turn_context import TurnContext


def parse_turn_with_model(text: str, turn: TurnContext, is_remark: bool = False) -> ModelParse:
    """Return the parse of a request. The model is asked once for each text of a turn.

    Args:
        text: The request, without the message's dialogue acts.
        turn: The turn.
        is_remark: Whether keywords took the text for small talk, so that only the model can find a wish in it.
    """
    if text in turn.model_parses:
        return turn.model_parses[text]
    engine = turn.engine
    history = load_chat_history(turn)
    if is_remark:
        draft = Draft(text, parse_request("", engine.vocabulary))
    else:
        draft = build_draft(text, engine, history=history)
    entries = turn.run.memory.entries() if turn.run.memory else []
    question = turn.draft["question"]
    background = Background(
        liked_titles=list_recent_titles(list(history.liked), engine),
        rules=[entry["text"] for entry in entries if entry["kind"] == "rule"],
        # The assistant's lines are left out, since they hold item text.
        earlier_messages=[line["text"] for line in turn.draft["lines"][:-1] if line["role"] == "user"],
        asked_column=question["field"] if question else "",
        wants_suggestions=True,
    )

    def parse_without_model() -> ParsedRequest:
        return parse_without_chat_model(text, turn.run, False, history)[1]

    turn.model_parses[text] = parse_with_model(draft, background, turn.run, parse_without_model)
    return turn.model_parses[text]
