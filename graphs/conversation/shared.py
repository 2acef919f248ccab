"""Building blocks for the nodes of a conversational method. `turn_graph` supplies the nodes around them."""

import re
from typing import Annotated, Any

from pydantic import Field

from ...recsys.catalog.filters import constraint_fields, is_refusal
from ...recsys.engine.base import Engine
from ...recsys.text.tokens import extract_terms
from ..blocks.candidates import PromptSections, build_prompt, get_titles
from ..blocks.structured_output import build_reply_schema
from ..runtime.run import Run, Update, step
from .state import Conversation, TurnState
from .turn import format_transcript

TURNS_PER_LIST = 5
"""By default, a list is shown at the latest in this turn, and in each multiple of it."""
INTRODUCTION_PROMPT = """\
You are a recommender, and have found a list for the user. Lead into it with one short, friendly \
sentence that names what they wanted."""
_MIN_MESSAGE_LENGTH = 100
"""The characters that even a small model is allowed, so that a sentence fits."""


def build_dialogue_sections(state: TurnState) -> PromptSections:
    """Return the prompt sections that tell a model about the conversation.

    Args:
        state: The turn's state.

    Returns:
        The user's standing rules as "the_user_always_wants", and the last few messages as "dialogue".
    """
    return {"the_user_always_wants": state["person"]["statements"], "dialogue": format_transcript(state)}


def is_list_due(state: TurnState, turns: int = TURNS_PER_LIST) -> bool:
    """Return whether this turn should show a list, and not ask or chat again.

    The papers end a dialogue at a turn limit, with a list. A thread has no end, so the limit recurs.

    Args:
        state: The turn's state.
        turns: A list is due in this turn, counting from 1, and in each multiple of it.
    """
    return (state["draft"]["turn"] + 1) % turns == 0


def constrained_columns(draft: Conversation) -> set[str]:
    """Return the columns on which the user has said what they want. An exclusion alone doesn't count.

    Args:
        draft: The conversation, as in `state["draft"]`.
    """
    wanted = [constraint for constraint in draft["wishes"]["constraints"] if not is_refusal(constraint)]
    return {field for constraint in wanted for field in constraint_fields(constraint)}


def filter_open_columns(columns: list[str], draft: Conversation) -> list[str]:
    """Return the columns that are still worth a question: neither constrained nor asked about before.

    Args:
        columns: The names of the columns to choose from. The result keeps their order.
        draft: The conversation, as in `state["draft"]`.
    """
    closed = constrained_columns(draft) | {question["field"] for question in draft["asked"]}
    return [column for column in columns if column not in closed]


def price_and_year_columns(engine: Engine) -> list[str]:
    """Return the names of the price column and the year column, in that order, as far as there are any.

    Args:
        engine: The catalogue, as in `run.engine`.
    """
    numeric_columns = engine.vocabulary.numeric_columns
    columns = [numeric_columns.find_primary("price"), numeric_columns.find_primary("year")]
    return [column.name for column in columns if column]


def list_question_columns(engine: Engine) -> list[str]:
    """Return the columns that a user can be asked about: the labels, the price, the year and the people."""
    catalog = engine.catalog
    return [*catalog.label_columns, *price_and_year_columns(engine), *catalog.people_columns]


def update_method_state(state: TurnState, **values: Any) -> Update:
    """Return the state update that hands values to the method's later nodes and turns.

    The values are stored with the thread, so keep them small. Starting over or changing the method erases them.

    Args:
        state: The turn's state, which is not changed.
        **values: JSON values by name, to be read as `state["draft"]["own"][name]`. Other names keep their values.

    Returns:
        An update of `draft`, for the node to return.
    """
    draft = state["draft"]
    return {"draft": {**draft, "own": draft["own"] | values}}


def generate_message(run: Run, system: str, facts: PromptSections) -> str:
    """Ask the model for a message to the user.

    It may have `limits.text` characters, or 100 if that is more. Return it from the node as `words`, and the
    "answer" node checks it against the catalogue.

    Args:
        run: The node's run, which must have a model.
        system: The system prompt.
        facts: The prompt's sections by their headings, each a text or a list of lines.

    Returns:
        The message on one line, up to the end of its last whole sentence. It is "" if the reply was unusable or
        held no whole sentence, which the run notes.

    Raises:
        ModelError: If the model can't be reached, or refuses the call.
    """
    max_length = max(run.limits.text, _MIN_MESSAGE_LENGTH)
    message_type = Annotated[str, Field(min_length=1, max_length=max_length)]
    schema = build_reply_schema("Reply", max_length, 0, message=message_type)
    reply = run.model.typed(build_prompt(system, facts), schema, max_tokens=max_length)
    if not reply:
        return ""
    message = " ".join(reply.model_dump()["message"].split())
    whole_sentences = re.match(r".*[.!?](?!\S)", message)
    if not whole_sentences:
        run.note("unusable_reply", "The model's words for the user held no whole sentence.")
        return ""
    return whole_sentences[0]


def generate_introduction(state: TurnState, run: Run, facts: PromptSections) -> Update:
    """Ask the model for a sentence to go before the list. Without one, the "answer" node uses a template.

    Args:
        state: The turn's state, with the list in `slate`.
        run: The node's run.
        facts: Further prompt sections, which come before the list's titles and the user's preferences.

    Returns:
        An update of `words`, which is "" if the reply was unusable. The update is empty if there is no list or no
        model, or if the user has preferences and the sentence shares no word with them or with the titles.
    """
    if not (state["slate"] and run.has_model):
        return {}
    titles = "; ".join(get_titles(run, state["slate"][: run.limits.shown]))
    request = state["ask"]["request"]
    words = generate_message(run, INTRODUCTION_PROMPT, {**facts, "found": titles, "wanted": request})
    if words and request and set(extract_terms(words)).isdisjoint(extract_terms(f"{titles} {request}")):
        run.note("unusable_reply", "The model's words for the user were neither about their wishes nor the list.")
        return {}
    return {"words": words}


@step
def introduce_list(state: TurnState, run: Run) -> Update:
    """A node that has the model introduce the list: `generate_introduction` with no further sections.

    Add it to the graph between the node that sets `slate` and "answer".
    """
    return generate_introduction(state, run, {})


def has_question(state: TurnState) -> bool:
    """Return whether a node of this turn has set `question`. Use it to route a conditional edge.

    Args:
        state: The turn's state.
    """
    return bool(state["question"])
