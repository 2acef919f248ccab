"""What every ranking method takes, works on and returns. All of it is plain JSON data."""

import operator
from typing import Annotated, Any, NotRequired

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


class Request(TypedDict, total=False):
    """Every input is optional. They are ephemeral, so that a thread's next run inherits none of them."""

    request: Annotated[str, Field(description="What the user wants, in their own words"), EphemeralValue]
    user: Annotated[str, Field(description="Selects that user's memory and history"), EphemeralValue]
    liked: Annotated[list[str], Field(description="Ids or titles, oldest first"), EphemeralValue]
    disliked: Annotated[list[str], Field(description="Ids or titles, oldest first"), EphemeralValue]
    history: Annotated[list[Past], Field(description="What the user has seen or read, oldest first"), EphemeralValue]
    candidates: Annotated[list[str | Candidate], Field(description="A list to re-rank"), EphemeralValue]
    filters: Annotated[list[Constraint], Field(description="Exact constraints"), EphemeralValue]
    exclude: Annotated[list[str], Field(description="Ids to leave out"), EphemeralValue]
    ignore: Annotated[list[str], Field(description="Parts of the request to disregard, by source"), EphemeralValue]
    k: Annotated[int, Field(description="How many items; 10 unless given"), EphemeralValue]


class Recommendation(TypedDict):
    id: str
    title: str
    score: float
    reason: str
    attributes: dict[str, Any]


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    seconds: float


def add_usage(total: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return {name: total.get(name, 0) + amount for name, amount in more.items()}


class Answer(TypedDict):
    items: list[Recommendation]
    constraints: list[Constraint]
    notes: Annotated[list[Note], operator.add]
    usage: Annotated[Usage, add_usage]


RankingGraph = CompiledStateGraph[Any, Context, Request, Answer]


class ResolvedRequest(TypedDict):
    """The request, checked, with its titles turned into ids."""

    request: str
    user: str | None
    liked: list[str]
    disliked: list[str]
    seen: list[str]
    """Neither liked nor disliked."""
    candidates: list[str] | None
    listing: list[dict[str, str]]
    """The candidates' cells, where they are the only catalogue."""
    outsiders: list[ExternalItem]
    filters: list[Constraint]
    exclude: list[str]
    ignore: NotRequired[list[str]]
    k: int


class Interaction(TypedDict):
    item: str
    liked: bool
    review: str


class UserState(TypedDict):
    """What is known of the user. Items are ids, oldest first."""

    history: list[str]
    """All that they liked: in the data set, in feedback and in this request."""
    trail: list[str]
    """All that they met in the data set, whatever they thought of it, and then their other likes."""
    likes: list[str]
    """The likes that they told us of themselves."""
    dislikes: list[str]
    recent: list[Interaction]
    """Their latest likes and dislikes on record, with what they wrote."""
    rules: list[ParsedRequest]
    statements: list[str]
    """The rules in their own words."""
    profile: Entry | None
    recalled: dict[str, str]
    """When each entry was written, by id, to tell whether the user changes one while the run is under way."""


class State(Answer):
    """The part of the working state that all methods share."""

    ask: ResolvedRequest
    person: UserState
    excluded: dict[str, list[str]]
    """Ids that can't be recommended, under the reason why."""
    slate: list[str]
    """The candidates' ids, the best first."""
    scores: list[float]
    """Theirs, where the method has more than an order."""
    reasons: dict[str, str]
    """A model's own explanations, by id."""
    reading: ParsedRequest | None
    """What the request was taken to mean, where the method reads it."""
