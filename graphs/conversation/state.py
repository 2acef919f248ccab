"""The input, working state and output of conversational methods. All but the messages is plain JSON data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from langgraph.graph.state import CompiledStateGraph
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ...recsys.catalog.filters import Constraint, make_compound
from ...recsys.dialogue.preferences import Preferences, empty_preferences
from ...recsys.dialogue.questions import Question
from ..context import Context
from ..state import Recommendations, Sort, State

CONVERSATION_FORMAT = 2
ITEMS_PER_TURN = 5
MAX_MESSAGES = 40
MAX_SHOWN_ITEMS = 2000
MAX_OPINIONS = 200
MAX_ASKED_QUESTIONS = 30
MAX_TRANSCRIPT_LINES = 6
MAX_LINE_LENGTH = 300
Opinion = Literal["liked", "disliked", "seen"]


class TranscriptLine(TypedDict):
    """A truncated message, as prompts show it."""

    role: Literal["user", "assistant"]
    text: str


@with_config(ConfigDict(extra="forbid", coerce_numbers_to_str=True))
class Controls(TypedDict, total=False):
    """What a user does beside a message, or in place of one. With an empty message they ask for a list."""

    ignore: list[str]
    """Parts of the dialogue state to drop. A standing rule's source pauses it for this conversation."""
    filters: list[Constraint]
    """Constraints to add to the dialogue state."""
    sort: list[Sort]
    """The order of this list and of later ones. An empty list goes back to the best first."""
    like: str
    """The id of an item that the list should be like."""
    facets: list[str]
    """Columns whose values are to be counted among the items that fit."""
    offset: int
    """How many items to skip. If nothing else changes, the last list keeps so many and goes on after them."""
    repeats: bool
    """Whether a changed wish lists what was shown before too, as suits a window that has only the last list."""
    again: bool
    """Whether to give the last list again."""


class Counts(TypedDict):
    """How many items fit the dialogue state, shown or not, and how many of them have each value."""

    total: int
    facets: dict[str, dict[str, int]]


class Conversation(TypedDict):
    """All that one turn hands to the next. Every part is bounded in size. Items are ids, oldest first."""

    format: int
    """The version of this layout."""
    user: str | None
    """The user's name, or None if the conversation is anonymous."""
    data: str
    """The data set's name."""
    k: int
    """How many items a list holds, unless a message asks for another number."""
    turn: int
    """How many turns are complete."""
    wishes: Preferences
    """The dialogue state: what the user wants for now. It lasts until they change it, and never goes to memory."""
    before: Preferences | None
    """The dialogue state before its last change, for "undo"."""
    shown: list[str]
    """The items of all lists so far."""
    listed: dict[str, str]
    """The last list in its order, with each item's reason."""
    focus: str | None
    """The item that "it" refers to."""
    opinions: dict[str, Opinion]
    """The opinions that memory doesn't hold: what was only seen, and all those of an anonymous user."""
    question: Question | None
    """The question that awaits an answer."""
    asked: list[Question]
    """The questions so far."""
    unanswered: int
    """How many questions in a row brought no constraint."""
    offer: dict[str, Any] | None
    """What else the last reply left open: {"drop": constraints' sources}, {"again": True}, {"which": the kind of an
    item act that awaits its item} or {"remember": the text of a rule}."""
    lines: list[TranscriptLine]
    """The last few messages, truncated, for prompts. During a turn, the last is the user's."""
    own: dict[str, Any]
    """The method's private state, which it must keep bounded. Starting over empties it."""
    counts: NotRequired[Counts]
    """The counts of the last list, if its turn had controls."""


def new_conversation(user: str | None, data: str) -> Conversation:
    """Return the conversation before its first turn, given the names of the user and the data set."""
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


def upgrade_conversation(conversation: Mapping[str, Any]) -> dict[str, Any]:
    """Return a conversation of format 1 in today's layout, where the `alternatives` are an `or` constraint."""
    upgraded = {**conversation, "format": CONVERSATION_FORMAT}
    for key in ("wishes", "before"):
        preferences = conversation[key]
        if preferences and preferences["alternatives"]:
            branches = [
                make_compound("and", branch, _join_sources(branch, " ")) for branch in preferences["alternatives"]
            ]
            choice = make_compound("or", branches, _join_sources(branches, " or "))
            upgraded[key] = {**preferences, "constraints": [*preferences["constraints"], choice]}
    return upgraded


def _join_sources(constraints: list[Constraint], separator: str) -> str:
    return separator.join(dict.fromkeys(constraint["source"] for constraint in constraints))


def add_and_trim_messages(existing: Any, new: Any) -> Any:
    """Merge messages as `add_messages` does, and keep only the last `MAX_MESSAGES`.

    A checkpoint holds the whole list, so a thread that kept every message would grow quadratically.
    """
    messages: Any = add_messages(existing, new)
    return messages[-MAX_MESSAGES:]


Messages = Annotated[
    list[AnyMessage], Field(description="The dialogue, the latest message last"), add_and_trim_messages
]


# A turn's input. It and `Reply` have no docstring, which would become part of the graph's JSON schema.
class Utterance(TypedDict, total=False):
    messages: Messages
    user: Annotated[str, Field(description="Whose memory. The first turn fixes it"), EphemeralValue]
    k: Annotated[int, Field(description="How many items a turn; 5 unless given"), EphemeralValue]
    controls: Annotated[dict[str, Any], Field(description="Filters, sorting and paging"), EphemeralValue]
    conversation: Annotated[dict[str, Any], Field(description="With no checkpointer, the last output's")]


# A turn's output. The last of its messages is the assistant's reply.
class Reply(Recommendations):
    messages: Messages
    question: Question | None
    conversation: dict[str, Any]


ConversationGraph = CompiledStateGraph[Any, Context, Utterance, Reply]


class TurnState(State, Reply):
    """The working state of one turn. Subclass it to give a conversational method keys of its own.

    When a method's first node runs, `ask["request"]`, `reading` and `constraints` stand for all the preferences so
    far, not only for the last message, and `run.allowed` leaves out what was shown before.

    A method answers by setting any of these:

    - `slate`: the ids to recommend, the best first, with `scores` and `reasons` if it has them
    - `question`: a question such as `{"field": "year", "values": []}`, with `examples` if it has them
    - `words`: free text for the user
    """

    draft: Conversation
    """The conversation as this turn changes it. Only the last node commits it, so a failed turn changes nothing."""
    message: str
    """The text of the user's message."""
    turn_controls: Controls | None
    """The validated input `controls`, or None if there is none."""
    kept: list[str]
    """The items of the last list that this turn's list continues."""
    wants_list: bool
    """Whether the method's nodes run. False where the shared steps have the whole answer already: to "why that
    one?", to thanks or to an empty line."""
    is_new_wish: bool
    """Whether the message stated a preference, and didn't only lift one or ask for more."""
    proposed: list[str]
    """The ids of the titles that a capable model suggested while it parsed the message, best first."""
    said: list[str]
    """The first lines of the reply, which say how the message was understood. A method may append to them."""
    words: str
    """A model's words for the user, or "". A sentence that names an item which is not on the list is left out."""
    examples: list[str]
    """Likely answers to an open `question`, which the reply offers."""
