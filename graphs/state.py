"""The input, working state and output of every ranking method. All of it is plain JSON data."""

import operator
from typing import Annotated, Any, Literal, NotRequired

from langgraph.channels import EphemeralValue
from langgraph.graph.state import CompiledStateGraph
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ..core.notes import Note
from ..memory.user import Entry
from ..recsys.catalog.filters import Constraint
from ..recsys.data.io.history import Past
from ..recsys.grammar.parse import ParsedRequest
from .context import Context

MAX_REQUEST_LENGTH = 2000
MAX_ITEMS = 1000
MAX_PAGE_END = 10_000
"""The most that `offset` and `k` may add up to."""


@with_config(ConfigDict(extra="allow", coerce_numbers_to_str=True))
class Candidate(TypedDict, total=False):
    """An item to re-rank, which the catalogue may lack. Where there is no catalogue, other keys are its columns."""

    id: str | None
    title: str | None
    description: str | None


class ExternalItem(TypedDict):
    """An item that the catalogue lacks."""

    id: str
    title: NotRequired[str | None]
    description: NotRequired[str | None]


@with_config(ConfigDict(extra="forbid"))
class Sort(TypedDict):
    """A column to sort by. The order is ascending unless given."""

    field: str
    order: NotRequired[Literal["asc", "desc"]]


class Request(TypedDict, total=False):
    """Every input is optional. They are ephemeral, so that a thread's next run inherits none of them."""

    request: Annotated[str, Field(description="What the user wants, in their own words"), EphemeralValue]
    user: Annotated[str, Field(description="Selects that user's memory and history"), EphemeralValue]
    liked: Annotated[list[str], Field(description="Liked items' ids or titles, oldest first"), EphemeralValue]
    disliked: Annotated[list[str], Field(description="Disliked items' ids or titles, oldest first"), EphemeralValue]
    history: Annotated[list[Past], Field(description="What the user has seen or read, oldest first"), EphemeralValue]
    candidates: Annotated[
        list[str | Candidate], Field(description="A list to re-rank; the whole catalogue unless given"), EphemeralValue
    ]
    filters: Annotated[list[Constraint], Field(description="Exact constraints"), EphemeralValue]
    exclude: Annotated[list[str], Field(description="Ids to leave out"), EphemeralValue]
    ignore: Annotated[list[str], Field(description="Parts of the request to disregard, by source"), EphemeralValue]
    k: Annotated[
        int, Field(description="How many items; 10 unless given", json_schema_extra={"default": 10}), EphemeralValue
    ]
    offset: Annotated[
        int, Field(description="How many items to skip", json_schema_extra={"default": 0}), EphemeralValue
    ]
    sort: Annotated[list[Sort], Field(description="Columns to sort the relevant items by"), EphemeralValue]
    facets: Annotated[list[str], Field(description="Columns whose values are to be counted"), EphemeralValue]
    seen: Annotated[
        Literal["hide", "allow"],
        Field(description="Whether seen items are listed", json_schema_extra={"default": "hide"}),
        EphemeralValue,
    ]
    request_time: Annotated[
        float | str, Field(description="When the user asks, which SASRec reads; unknown unless given"), EphemeralValue
    ]


class Recommendation(TypedDict):
    id: str
    title: str
    score: float
    reason: str
    attributes: dict[str, Any]
    promoted: NotRequired[bool]
    """True if the owner's policy pinned the item or moved it up. Other items lack the key."""


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    seconds: float
    unpriced_calls: NotRequired[int]
    """How many calls `cost_usd` leaves out, since their cost is unknown. It is absent if there are none."""
    unmetered_calls: NotRequired[int]
    """How many of those the token counts leave out too."""


def add_usage(total: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Add a node's usage to the run's total. This is the reducer of the state's `usage`."""
    return total | {name: total.get(name, 0) + amount for name, amount in more.items()}


class Recommendations(TypedDict):
    """What a ranking method's output and a chat's reply share."""

    items: list[Recommendation]
    constraints: list[Constraint]
    notes: Annotated[list[Note], operator.add]
    usage: Annotated[Usage, add_usage]
    request_id: str
    """Names this answer, for the events that follow from it. It is random, whatever the seed."""


class Answer(Recommendations):
    total: int
    """How many items fit: they meet the constraints, and are relevant to the request's free text."""
    facets: Annotated[dict[str, dict[str, int]], EphemeralValue]
    """For each column that the input's `facets` names, how many of those items have each value.

    It shares its channel with that input, and so only the last node can set it.
    """


RankingGraph = CompiledStateGraph[Any, Context, Request, Answer]


class ResolvedSort(TypedDict):
    field: str | None
    """A column as the catalogue names it, or None for popularity."""
    descending: bool


class ResolvedRequest(TypedDict):
    """The validated inputs, with titles resolved to ids. The keys that `Request` has mean the same here."""

    request: str
    user: str | None
    liked: list[str]
    disliked: list[str]
    seen: list[str]
    """The items of the input's `history` that were neither liked nor disliked."""
    candidates: list[str] | None
    """The ids to rerank, or None to choose from the whole catalogue."""
    listing: list[dict[str, str]]
    """The candidates as rows of text, if they are the only catalogue. Otherwise it is empty."""
    snapshot: NotRequired[str]
    """A `SnapshotToken` of the data that the run sees."""
    erasures: NotRequired[dict[str, str]]
    """The marks of the user's erasures when the run began. After another, it stores nothing of them."""
    outsiders: list[ExternalItem]
    """The external items: those that the request brings and the catalogue lacks."""
    filters: list[Constraint]
    exclude: list[str]
    ignore: NotRequired[list[str]]
    k: int
    """How many items a method should rank: those of the page and those before it, up to `MAX_ITEMS`."""
    offset: int
    end: int
    """The position after the page's last item."""
    sort: list[ResolvedSort]
    facets: list[str]
    allows_seen: bool
    request_time: NotRequired[float | None]
    named: list[str]
    """The items that the request asks for by their exact title or id."""
    anchor: NotRequired[str]
    """The item whose related items are asked for."""


class Interaction(TypedDict):
    item: str
    liked: bool
    review: str


class UserState(TypedDict):
    """What is known of the user. Items are ids, oldest first."""

    history: list[str]
    """Every item that the user liked: in the data set, in feedback and in this request."""
    trail: list[str]
    """The user's sequence: their interactions in the data set, liked or not, and then their other likes."""
    likes: list[str]
    """The explicit likes, from feedback or from this request."""
    dislikes: list[str]
    """The explicit dislikes, from feedback or from this request."""
    recent: list[Interaction]
    """The latest recorded likes and dislikes, with their reviews."""
    rules: list[ParsedRequest]
    """The standing rules, parsed."""
    statements: list[str]
    """The standing rules in the user's own words."""
    profile: Entry | None
    """The stored textual profile, if there is one."""


class Page(TypedDict):
    """The part of the list that is returned. Items are ids."""

    items: list[str]
    scores: list[float]
    promoted: list[str]
    total: NotRequired[int]
    facets: NotRequired[dict[str, dict[str, int]]]


class State(Answer):
    """The part of the working state that all methods share."""

    ask: ResolvedRequest
    """The validated inputs, set by the `intake` node."""
    person: UserState
    """The user's history and memory, set by the `memory` node."""
    excluded: dict[str, list[str]]
    """The ids that can't be recommended, grouped by the reason."""
    slate: list[str]
    """The candidates' ids, best first. A method leaves its ranking here."""
    scores: list[float]
    """A score for each item of `slate`. It is empty if the method gives only an order."""
    slate_continues: bool
    """Whether `slate` is only the start of the ranking, which shield's scores continue as far as a page needs."""
    relevance: Literal["meaning", "keywords", "slate", "none"]
    """By what an item fits the request's text. With "slate" only those on it do, and with "none" all do."""
    page: Page | None
    """Set by a method that must know its page before `answer` would cut it."""
    reasons: dict[str, str]
    """The method's own explanations, by id. The `answer` node writes any that are missing."""
    reason_additions: dict[str, str]
    """A sentence of the method's, by id, that the `answer` node adds to the reason that it writes."""
    reading: ParsedRequest | None
    """The parsed request, or None if the method doesn't parse it."""
