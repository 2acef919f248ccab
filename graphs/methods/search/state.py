"""What `search` takes, works on and returns, beyond what every ranking method does."""

import operator
from typing import Annotated, Any, Literal

from langgraph.channels import EphemeralValue
from pydantic import Field
from typing_extensions import TypedDict

from ....core.options import ModelSettings
from ....recsys.catalog.filters import Constraint
from ...blocks.builder import AgentState
from ...state import Answer, Request


class Options(ModelSettings):
    title = "search"

    rewrite: bool = True
    """Whether the model makes the request stand alone, and drafts an ideal item to search for."""
    decompose: bool = True
    """Whether the model may cut the request into parts."""
    execute: bool = True
    """Whether the model searches further after a part's first search."""
    select: bool = True
    """Whether the model has a vote on the order of a part's best results."""
    synthesise: bool = True
    """Whether a comparison is written."""


class SearchRequest(Request, total=False):
    messages: Annotated[
        list[Any], Field(description="The dialogue so far. Without a request, its last message is that"), EphemeralValue
    ]


class Part(TypedDict):
    """One thing that is wanted."""

    request: str
    constraints: list[Constraint]
    """The part's own constraints, besides those of the whole answer."""
    queries: list[str]
    steps: list[str]
    """The model's actions and what each found."""
    items: list[str]
    """Ids, the best first."""


class Claim(TypedDict):
    text: str
    item: str
    field: str
    value: str


class Comparison(TypedDict):
    text: str
    """The claims, one a line, each with its citation."""
    claims: list[Claim]
    table: dict[str, dict[str, list[str]]]
    """The cells that could be cited, by item and field."""
    writer: Literal["model", "code"]
    proposed: int
    """How many claims the model made, in all its attempts."""
    dropped: int
    """How many of the model's claims the catalogue didn't support."""


class SearchAnswer(Answer):
    parts: list[Part]
    answer: Comparison | None


class SearchState(AgentState, SearchAnswer):
    dialogue: list[tuple[str, str]]
    """The speaker and text of each message before the request."""
    standalone: str
    """The request, rewritten to need no dialogue."""
    queries: list[str]
    """What to search for if the request has one part. The first is the user's own words."""
    searched: Annotated[list[Part], operator.add]
    """The parts with their results, collected from the parallel searches."""
    draft: list[Claim]
    """The model's claims, not yet checked."""


class PartState(SearchState):
    part: Part
