"""Blocks for agents that learn a textual memory.

Such a method has a second graph, `lesson`, which replays one interaction of the data set and returns what it has
learned of the user and the item. The graph stores nothing: `graphs/api/train.py` does.
"""

import operator
from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import Field
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.notes import Note
from ...core.options import ModelSettings
from ...memory.lesson_store import LessonStore
from ...recsys.engine.base import Engine
from ..context import Context
from ..nodes.intake import intake
from ..nodes.memory import recall_user
from ..roles import assign_roles
from ..runtime.run import Run, Update, step
from ..state import Interaction, State, Usage, add_usage
from .reflection import RetryState

_CHECKED_LESSON_COUNT = 20
_MIN_KEPT_LESSONS = 0.5
"""Lessons are of other data if it has less than this share of their interactions."""


class LearningOptions(ModelSettings):
    """The options of every agent that learns from lessons. A subclass sets `title` to the method's name."""

    store: str = Field("", pattern=r"^[\w-]{0,64}$")
    """A name under which to keep what is learned, apart from the data set's usual store."""


class LessonInput(TypedDict):
    user: Annotated[str, Field(description="A user of the data set"), EphemeralValue]
    item: Annotated[str, Field(description="The id of an item in their history")]


class LessonOutput(TypedDict):
    of_user: Any
    of_item: str | None
    notes: Annotated[list[Note], operator.add]
    usage: Annotated[Usage, add_usage]


class LessonState(RetryState):
    """The working state of a lesson graph."""

    item: str
    """The id of the item whose interaction is replayed."""
    truth: Interaction
    """The user's real reaction to the item."""
    earlier: list[str]
    """The ids that the user had liked before."""
    of_user: Any
    """The user's learned profile, as JSON data. None until something is learned."""
    of_item: str | None
    """The item's learned description, or None if this lesson wrote none."""


LessonGraph = CompiledStateGraph[Any, Context, LessonInput, LessonOutput]


def data_fingerprint(engine: Engine) -> str:
    """Return a text that changes with each import or fold that changes the catalogue or the interactions."""
    base = engine.dataset.base
    return f"{base.catalog.fingerprint} {base.interactions.fingerprint}"


def are_lessons_of_this_data(store: LessonStore, engine: Engine) -> bool:
    """Tell whether a store's lessons still hold: the data is the same, or has enough of the interactions replayed."""
    config = store.training_config()
    if not config or config["data"] == data_fingerprint(engine):
        return True
    pairs = store.latest_pairs(_CHECKED_LESSON_COUNT)
    history = engine.dataset.interactions.history
    kept_count = sum(not set(engine.rows([item])).isdisjoint(history(user).rows) for user, item in pairs)
    return kept_count >= _MIN_KEPT_LESSONS * len(pairs)


def open_lesson_store(options: LearningOptions, engine: Engine) -> LessonStore:
    """Open the store that the options name, without checking what data it was learned from."""
    name = "-".join(filter(None, [options.title, options.store]))
    return LessonStore(engine.models_dir / f"{name}.sqlite")


def load_lesson_store(run: Run, kind: type[LearningOptions]) -> LessonStore:
    """Return the store of what a method has learned from this data set.

    Args:
        run: The step's `Run`.
        kind: The method's options class.

    Raises:
        RecgraphError: If the method was trained on other data.
    """
    store = open_lesson_store(run.options(kind), run.engine)
    if not are_lessons_of_this_data(store, run.engine):
        name = kind.title
        raise RecgraphError(f"{name} was trained on other data. Run `recgraph train {name} --reset`.")
    return store


def load_profile_versions(state: State, run: Run, kind: type[LearningOptions]) -> list[Any]:
    """Return the user's learned profile after each lesson, oldest first. If there is none, that is noted.

    Args:
        state: The step's state, which names the user.
        run: The step's `Run`.
        kind: The method's options class.
    """
    versions = load_lesson_store(run, kind).user_versions(state["ask"]["user"])
    profiles = [profile for profile in versions if profile]
    if not profiles:
        name = kind.title
        run.note(
            "not_trained",
            f"{name} has learned nothing of this user, and goes by their history. Run `recgraph train {name}`.",
        )
    return profiles


def start_lesson_graph(
    state: type[LessonState], kind: type[LearningOptions], first: str
) -> StateGraph[Any, Context, LessonInput, LessonOutput]:
    """Start a lesson graph that runs intake → memory → interaction → `first`.

    Args:
        state: The class of the working state: `LessonState` or a subclass.
        kind: The method's options class.
        first: The name of the method's first node, which the caller adds.

    Returns:
        A builder, to be finished with its own `compile`.
    """

    @step
    def open_lesson(state: LessonState, run: Run) -> Update:
        run.require_model()
        user = state["ask"]["user"]
        item = state.get("item", "")
        history = run.engine.dataset.interactions.history(user)
        ids = run.engine.ids(history.rows)
        if item not in ids:
            raise RecgraphError(f"The user {user!r} never had the item {item!r}. Give one from their history.")
        last_index = len(ids) - 1 - ids[::-1].index(item)
        truth: Interaction = {
            "item": item,
            "liked": history.opinions[last_index] > 0,
            "review": history.reviews[last_index] or "",
        }
        earlier_events = zip(ids[:last_index], history.opinions, strict=False)
        profiles = load_lesson_store(run, kind).user_versions(user)
        return {
            "truth": truth,
            "earlier": [other for other, opinion in earlier_events if opinion > 0 and other != item],
            "of_user": profiles[-1] if profiles else None,
            "of_item": None,
            "attempts": 0,
            "faults": [],
        }

    graph = StateGraph(state, input_schema=LessonInput, output_schema=LessonOutput, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall_user), ("interaction", open_lesson)])
    graph.add_edge(START, "intake")
    graph.add_edge("interaction", first)
    assign_roles(graph, memory=["memory"])
    return graph
