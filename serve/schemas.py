"""The inputs and outputs of the HTTP routes and the MCP tools: the library's shapes, closed to unknown keys.

The classes' names and docstrings are published in the OpenAPI and MCP schemas.
"""

import re
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, with_config
from typing_extensions import TypedDict

from ..core.notes import Note
from ..graphs.conversation.state import Controls
from ..graphs.state import MAX_ITEMS, MAX_PAGE_END, MAX_REQUEST_LENGTH, Candidate, Recommendation, Sort, Usage
from ..memory.user import Entry
from ..recsys.catalog.filters import Constraint
from ..recsys.data.io.history import MAX_HISTORY_LENGTH, Past
from ..recsys.dialogue.questions import Question

MAX_ITEM_REFERENCES = 5000
MAX_FILTERS = 100
MAX_BATCH_SIZE = 10_000
TOO_LONG_ERROR_TYPES = ("too_long", "string_too_long")
_UNION_MEMBER = re.compile(r"str|int|float|Candidate|list\[.*")
"""A part of an error's location that only says which member of a union pydantic tried."""
Text = Annotated[str, Field(max_length=MAX_REQUEST_LENGTH)]
Items = Annotated[list[Text], Field(max_length=MAX_ITEM_REFERENCES)]
Count = Annotated[StrictInt, Field(ge=1, le=MAX_ITEMS)]
Seen = Literal["hide", "allow"]


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)


class Wish(Closed):
    """The input of a ranking method. All of it is optional."""

    request: Text | None = None
    """What the user wants, in their own words."""
    user: Text | None = None
    """Selects that user's memory, and their history in the data set. A new user is no error."""
    liked: Items | None = None
    """Ids or titles, oldest first, for this request only."""
    disliked: Items | None = None
    """Ids or titles, for this request only."""
    history: Annotated[list[Past], Field(max_length=MAX_HISTORY_LENGTH)] | None = None
    """What the user has seen or read, oldest first, to be matched to the catalogue."""
    candidates: Annotated[list[Candidate | str], Field(max_length=MAX_ITEMS)] | None = None
    """A list to re-rank in the place of the whole catalogue."""
    filters: Annotated[list[Constraint], Field(max_length=MAX_FILTERS)] | None = None
    """Exact constraints, which every item meets."""
    exclude: Items | None = None
    """Ids or titles to leave out."""
    ignore: Annotated[list[Text], Field(max_length=MAX_FILTERS)] | None = None
    """Parts of the request to disregard, each named by the `source` of its constraint."""
    k: Count | None = None
    """How many items; 10 unless given."""
    offset: Annotated[StrictInt, Field(ge=0, le=MAX_PAGE_END)] | None = None
    """How many items to skip, for the next page."""
    sort: Annotated[list[Sort], Field(max_length=MAX_FILTERS)] | None = None
    """Columns to sort the relevant items by."""
    facets: Annotated[list[Text], Field(max_length=MAX_FILTERS)] | None = None
    """Columns whose values are to be counted among the items that fit."""
    seen: Seen | None = None
    """Whether items that the user has seen are listed; hidden unless given."""
    request_time: float | Text | None = None
    """When the user asks, as an event's `time` is written. SASRec reads how long ago their last interaction was."""

    def to_graph_input(self) -> dict[str, Any]:
        """Return the fields of `Wish` that are not None, without those that a subclass adds."""
        values = {name: getattr(self, name) for name in Wish.model_fields}
        return {name: value for name, value in values.items() if value is not None}


class OnData(Closed):
    data: Text | None = None
    """One of the data sets that /choices lists; the first unless given."""


class Choice(OnData):
    method: Text | None = None
    """One of the methods that /choices lists; the first unless given."""
    model: Text | None = None
    """One of the models that /choices lists; the first unless given."""


class Recommend(Choice, Wish):
    explain: StrictBool = False
    """Whether to add `understood` and `steps` to the answer."""


class Probe(Closed):
    """What `recgraph audit` asks of a black box."""

    history: Items = []
    shown: Items = []
    k: Count = 10


class Turn(Choice):
    message: Text
    """It may be empty if the turn only filters, sorts or pages."""
    user: Text | None = None
    """Whose memory and whose thread. Give the same in every turn."""
    thread: Text | None = None
    """The conversation to go on with; a new one unless given."""
    k: Count | None = None
    """How many items a turn; 5 unless given."""
    ignore: Annotated[list[Text], Field(max_length=MAX_FILTERS)] | None = None
    """Wishes to drop, each named by the `ignore` of its part in `understood`."""
    filters: Annotated[list[Constraint], Field(max_length=MAX_FILTERS)] | None = None
    """Exact constraints to add to the wishes."""
    sort: Annotated[list[Sort], Field(max_length=MAX_FILTERS)] | None = None
    """The order of this list and of later ones. An empty list goes back to the best first."""
    like: Text | None = None
    """The id of an item that the list should be like."""
    facets: Annotated[list[Text], Field(max_length=MAX_FILTERS)] | None = None
    """Columns whose values are to be counted among the items that fit."""
    offset: Annotated[StrictInt, Field(ge=0, le=MAX_ITEMS)] | None = None
    """How many items to skip. With an empty message, the last list goes on after so many."""
    repeats: StrictBool | None = None
    """Whether a changed wish also lists items that earlier turns showed."""
    explain: StrictBool = False
    """Whether to add `understood` and `steps` to the event `done`."""

    def to_controls(self) -> Controls:
        """Return the fields that `Chat` takes as a turn's controls, without those that are None."""
        return cast(Controls, self.model_dump(include=set(Controls.__annotations__), exclude_none=True))


class OfThread(OnData):
    thread: Text
    user: Text | None = None


class OfUser(OnData):
    user: Text | None = None
    """Required, except with a user key."""


class Forgetting(OfUser):
    everywhere: bool = False
    """For every data set, whether this server offers it or not."""


class Feedback(OfUser):
    item: Text
    """An id or a title."""
    liked: StrictBool
    note: Text | None = None
    """Why, in the user's words."""


class Statement(OfUser):
    text: Text


class Related(OnData):
    """Which of an item's related items to list."""

    k: Annotated[int, Field(ge=1, le=MAX_ITEMS)] | None = None
    offset: Annotated[int, Field(ge=0, le=MAX_PAGE_END)] | None = None
    user: Text | None = None
    """Whose standing rules and seen items apply."""
    seen: Seen | None = None
    filter: Annotated[list[Text], Field(max_length=MAX_FILTERS)] = []
    """Written as on the command line, such as price<=20. Repeatable."""
    exclude: Items = []


class ItemBatch(OnData):
    items: Annotated[list[dict[str, Any]], Field(max_length=MAX_BATCH_SIZE)]
    """Each has an `id`, the columns to set, and optionally `hidden`."""


class ItemIds(OnData):
    ids: Annotated[list[str], Field(max_length=MAX_BATCH_SIZE)]


@with_config(ConfigDict(extra="forbid", coerce_numbers_to_str=True))
class UserEvent(TypedDict, total=False):
    """What a user did with an item. `item` and `event` are required, and `user` except with a user key."""

    user: str | None
    item: str
    event: str
    time: Any
    request_id: str | None
    order: str | None
    rating: Any
    text: str | None


class EventBatch(OnData):
    events: Annotated[list[UserEvent], Field(max_length=MAX_BATCH_SIZE)]


class KeyRequest(OnData):
    user: Text | None = None
    """Leave it out for a data key."""
    expires_in: StrictFloat | None = None
    """Seconds. Unless given, a user key lasts an hour, and a data key until it is revoked."""
    label: Text = ""


class UserKeys(OfUser):
    all_users: bool = False


class Item(TypedDict):
    id: str
    title: str
    attributes: dict[str, Any]
    hidden: bool


class ItemsReport(TypedDict):
    added: int
    changed: int
    unchanged: int
    notes: list[Note]


class RemovalReport(TypedDict):
    removed: int
    notes: list[Note]


class EventsReport(TypedDict):
    added: int
    repeated: int
    notes: list[Note]


class Part(TypedDict):
    """One thing that was understood."""

    kind: Literal["required", "preferred", "filter", "rule"]
    text: str
    source: str
    """The words that it came from."""
    ignore: list[str]
    """What to add to the input `ignore` to do without it. Outside a chat, empty for a filter or a rule."""


class Step(TypedDict):
    name: str
    seconds: float
    details: list[str]


class Answer(TypedDict):
    items: list[Recommendation]
    constraints: list[Constraint]
    notes: list[Note]
    usage: Usage
    total: NotRequired[int]
    facets: NotRequired[dict[str, dict[str, int]]]
    request_id: NotRequired[str]


class ExplainedAnswer(Answer):
    """`search` and methods of your own may add keys."""

    understood: NotRequired[list[Part]]
    steps: NotRequired[list[Step]]


class Kept(Entry):
    """A standing rule comes with how it is read."""

    constraints: NotRequired[list[Constraint]]
    excludes: NotRequired[list[str]]
    notes: NotRequired[list[Note]]


class Export(TypedDict):
    format: int
    user: str
    data: str
    entries: list[Entry]
    logged_requests: NotRequired[list[dict[str, Any]]]
    events: NotRequired[list[dict[str, Any]]]
    served_requests: NotRequired[list[dict[str, Any]]]


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str


class Started(TypedDict):
    event: Literal["start"]
    thread: str


class Stepped(TypedDict):
    event: Literal["step"]
    name: str


class Said(TypedDict):
    event: Literal["text"]
    text: str


class Done(ExplainedAnswer):
    event: Literal["done"]
    reply: str
    thread: str
    question: Question | None
    listed: list[str]
    """The ids of the last list, with its earlier pages, whether or not this turn made it."""
    sort: list[Sort]


class Thread(TypedDict):
    """A conversation as it stands."""

    messages: list[Message]
    method: str | None
    """That of its last turn, if this server offers it."""
    items: list[Recommendation]
    listed: list[str]
    sort: list[Sort]
    understood: list[Part]
    total: NotRequired[int]
    facets: NotRequired[dict[str, dict[str, int]]]


class ThreadEntry(TypedDict):
    thread: str
    time: str
    turns: int
    opening: str
    """The start of the first message that was answered with a list."""


class Identity(TypedDict):
    user: str | None
    """Whom a request is for if it names nobody."""
    fixed: bool
    """Whether a user key rules out every other name."""


class Refusal(TypedDict):
    detail: str
    """The cause and the remedy."""
    request_id: str


class Failed(Refusal):
    event: Literal["error"]
    status: int


Event = Started | Stepped | Said | Done | Failed


class Choices(TypedDict):
    """The first of each is the default."""

    data: list[str]
    methods: list[str]
    chat_methods: list[str]
    models: list[str]


class Health(TypedDict):
    status: Literal["ok"]
    running: int
    waiting: int


def format_validation_errors(errors: list[Any]) -> str:
    """Describe the most telling of pydantic's errors, without repeating the input's values.

    That is an unknown key if there is one, and otherwise the most deeply nested error.
    """
    error = max(errors, key=lambda fault: (fault["type"] == "extra_forbidden", len(fault["loc"])))
    is_unknown_key = error["type"] == "extra_forbidden"
    parts = [str(part) for part in error["loc"]]
    if not is_unknown_key:
        parts = [part for part in parts if not _UNION_MEMBER.fullmatch(part)]
    path = ".".join(part[:40] for part in parts)
    if error["type"] in TOO_LONG_ERROR_TYPES:
        units = "characters" if error["type"] == "string_too_long" else "entries"
        return f"{path} is too long. Give at most {error['ctx']['max_length']:,} {units}."
    if is_unknown_key:
        return f"There is no key {path!r}. Check its spelling, or leave it out."
    if error["type"] == "missing":
        return f"{path or 'The body'} is missing. Add it."
    return f"{path or 'The body'} is malformed: {error['msg']}."
