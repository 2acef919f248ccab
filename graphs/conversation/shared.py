"""What conversing methods share beyond the frame of a turn."""

import re
from typing import Annotated, Any

from pydantic import Field

from ...recsys.catalog.filters import constraint_fields
from ...recsys.engine.base import Engine
from ...recsys.text.tokens import extract_terms
from ..blocks.candidates import PromptSections, build_prompt, get_titles
from ..blocks.structured_output import build_reply_schema
from ..runtime.run import Run, Update, step
from .state import Conversation, TurnState
from .turn import format_transcript

TURNS_PER_LIST = 5
INTRODUCTION_PROMPT = """\
You are a recommender, and have found a list for the user. Lead into it with one short, friendly \
sentence that names what they wanted."""
_SENTENCE = 100
"""The characters that even a small model is given for one."""


def build_dialogue_sections(state: TurnState) -> PromptSections:
    """The last few messages, and the standing rules."""
    return {"the_user_always_wants": state["person"]["statements"], "dialogue": format_transcript(state)}


def is_list_due(state: TurnState, turns: int = TURNS_PER_LIST) -> bool:
    """The papers end a dialogue at a cap, with a list. Ours have no end, so the cap comes round again."""
    return (state["draft"]["turn"] + 1) % turns == 0


def constrained_columns(draft: Conversation) -> set[str]:
    """The columns of which the user has said what they want, and not only what they don't."""
    return {field for own in draft["wishes"]["constraints"] if own["op"] != "none" for field in constraint_fields(own)}


def filter_open_columns(columns: list[str], draft: Conversation) -> list[str]:
    """Those that are not settled, and were not asked about before."""
    closed = constrained_columns(draft) | {question["field"] for question in draft["asked"]}
    return [column for column in columns if column not in closed]


def price_and_year_columns(engine: Engine) -> list[str]:
    """The columns of the price and the year, as far as there are any."""
    return [
        measure.name for kind in ("price", "year") if (measure := engine.vocabulary.numeric_columns.find_primary(kind))
    ]


def update_method_state(state: TurnState, **own: Any) -> Update:
    """Hand these to the method's next turn, as `draft["own"]`."""
    return {"draft": {**state["draft"], "own": state["draft"]["own"] | own}}


def generate_message(run: Run, system: str, facts: PromptSections) -> str:
    """A model's words for the user, up to the end of its last whole sentence."""
    length = max(run.limits.text, _SENTENCE)
    schema = build_reply_schema("Reply", length, 0, message=Annotated[str, Field(min_length=1, max_length=length)])
    reply = run.model.typed(build_prompt(system, facts), schema, max_tokens=length)
    if not reply:
        return ""
    if not (whole := re.match(r".*[.!?](?!\S)", " ".join(reply.model_dump()["message"].split()))):
        run.note("unusable_reply", "The model's words for the user held no whole sentence.")
    return whole[0] if whole else ""


def generate_introduction(state: TurnState, run: Run, facts: PromptSections) -> Update:
    """A model's sentence to go before a list. Where there is none, code writes one."""
    if not (state["slate"] and run.has_model):
        return {}
    told = {"found": "; ".join(get_titles(run, state["slate"][: run.limits.shown])), "wanted": state["ask"]["request"]}
    words = generate_message(run, INTRODUCTION_PROMPT, {**facts, **told})
    if words and told["wanted"] and set(extract_terms(words)).isdisjoint(extract_terms(" ".join(told.values()))):
        run.note("unusable_reply", "The model's words for the user were neither about their wishes nor the list.")
        return {}
    return {"words": words}


@step
def introduce_list(state: TurnState, run: Run) -> Update:
    return generate_introduction(state, run, {})


def has_question(state: TurnState) -> bool:
    return bool(state["question"])
