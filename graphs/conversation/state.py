"""What every conversing method takes, works on and returns. But for the messages, all of it is plain JSON data."""

from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from langgraph.graph.state import CompiledStateGraph
from pydantic import Field
from typing_extensions import TypedDict

from ...recsys.dialogue.preferences import Preferences, empty_preferences
from ...recsys.dialogue.questions import Question
from ..context import Context
from ..state import Answer, State

CONVERSATION_FORMAT = 1
ITEMS_PER_TURN = 5
MAX_MESSAGES = 40
MAX_SHOWN_ITEMS = 2000
MAX_OPINIONS = 200
MAX_ASKED_QUESTIONS = 30
MAX_TRANSCRIPT_LINES = 6
MAX_LINE_LENGTH = 300
Opinion = Literal["liked", "disliked", "seen"]


class TranscriptLine(TypedDict):
    role: Literal["user", "assistant"]
    text: str


class Conversation(TypedDict):
    """All that the next turn needs. Every part has a bound. Items are ids, oldest first."""

    format: int
    user: str | None
    data: str
    k: int
    turn: int
    wishes: Preferences
    """What the user wants for now. It lasts until they change it, and never goes to memory."""
    before: Preferences | None
    """The wishes before their last change, for "undo"."""
    shown: list[str]
    listed: dict[str, str]
    """The last list in its order, with each item's reason."""
    focus: str | None
    """What "it" means."""
    opinions: dict[str, Opinion]
    """What memory doesn't hold: what was only seen, and all opinions of a user with no name."""
    question: Question | None
    """What the last reply asked."""
    asked: list[Question]
    unanswered: int
    """How many questions in a row brought nothing."""
    offer: dict[str, Any] | None
    """What else the last reply left open: {"drop": requirements' sources}, {"again": True}, {"which": a verdict} or
    {"remember": a taste}."""
    lines: list[TranscriptLine]
    """The last few messages, clipped, for prompts. During a turn, the last is the user's."""
    own: dict[str, Any]
    """A method's own, which it keeps bounded. Starting over empties it."""


def new_conversation(user: str | None, data: str) -> Conversation:
    return {
        "format": CONVERSATION_FORMAT,
        "user": user,
        "data": data,
        "k": ITEMS_PER_TURN,
        "turn": 0,
        "wishes": empty_preferences(),
        "before": None,
        "shown": [],
        "listed": {},
        "focus": None,
        "opinions": {},
        "question": None,
        "asked": [],
        "unanswered": 0,
        "offer": None,
        "lines": [],
        "own": {},
    }


def add_and_trim_messages(kept: Any, new: Any) -> Any:
    """A checkpoint holds the whole list, so a thread that kept every message would grow quadratically."""
    messages: Any = add_messages(kept, new)
    return messages[-MAX_MESSAGES:]


Messages = Annotated[list[AnyMessage], add_and_trim_messages]


class Utterance(TypedDict, total=False):
    messages: Messages
    user: Annotated[str, Field(description="Whose memory. The first turn fixes it"), EphemeralValue]
    k: Annotated[int, Field(description="How many items a turn; 5 unless given"), EphemeralValue]
    conversation: Annotated[dict[str, Any], Field(description="With no checkpointer, the last output's")]


class Reply(Answer):
    messages: Messages
    question: Question | None
    conversation: dict[str, Any]


ConversationGraph = CompiledStateGraph[Any, Context, Utterance, Reply]


class TurnState(State, Reply):
    """`ask["request"]` and `reading` stand for all the wishes so far, and `run.allowed` leaves out what was shown."""

    draft: Conversation
    """The conversation as this turn changes it. Only the last step keeps it, so a failed turn changes nothing."""
    message: str
    wants_list: bool
    """False where code has the whole answer already: to "why that one?", to thanks or to an empty line."""
    is_new_wish: bool
    """Whether the message asked for something, and didn't only lift a wish or call for more."""
    said: list[str]
    """The start of the reply: how the message was taken."""
    words: str
    """A model's own words for the user, if the method has any. They are checked against the catalogue."""
    examples: list[str]
    """Likely answers to an open `question`."""
