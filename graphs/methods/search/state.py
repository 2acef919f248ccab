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
    """Whether it may cut the request into parts."""
    execute: bool = True
    """Whether it searches on after a part's first search."""
    select: bool = True
    """Whether it has a vote on the order of a part's best results."""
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
    """Its own, besides those of the whole answer."""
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
    """How many of those the catalogue did not bear out."""


class SearchAnswer(Answer):
    parts: list[Part]
    answer: Comparison | None


class SearchState(AgentState, SearchAnswer):
    dialogue: list[tuple[str, str]]
    """Who said what before the request."""
    standalone: str
    queries: list[str]
    searched: Annotated[list[Part], operator.add]
    draft: list[Claim]


class PartState(SearchState):
    part: Part
