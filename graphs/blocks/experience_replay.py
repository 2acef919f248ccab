"""A method that learns has a second graph, `lesson`, which replays one interaction of the data set and returns what
it now holds of the user and the item. It stores nothing: `graphs/teaching.py` does."""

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


class LearningOptions(ModelSettings):
    """The options that every such method has."""

    store: str = Field("", pattern=r"^[\w-]{0,64}$")
    """A name under which to keep what is learned, apart from the data set's usual one."""


class LessonInput(TypedDict):
    user: Annotated[str, Field(description="A user of the data set"), EphemeralValue]
    item: Annotated[str, Field(description="The id of an item in their history")]


class LessonOutput(TypedDict):
    of_user: Any
    of_item: str | None
    notes: Annotated[list[Note], operator.add]
    usage: Annotated[Usage, add_usage]


class LessonState(RetryState):
    item: str
    truth: Interaction
    earlier: list[str]
    """What the user had liked before."""
    of_user: Any
    """None until something is learned."""
    of_item: str | None


LessonGraph = CompiledStateGraph[Any, Context, LessonInput, LessonOutput]


def data_fingerprint(engine: Engine) -> str:
    return f"{engine.catalog.fingerprint} {engine.dataset.interactions.fingerprint}"


def open_lesson_store(options: LearningOptions, engine: Engine) -> LessonStore:
    return LessonStore(engine.models_dir / f"{'-'.join(filter(None, [options.title, options.store]))}.sqlite")


def load_lesson_store(run: Run, kind: type[LearningOptions]) -> LessonStore:
    """The method's store, unless it was learned from other data."""
    store, name = open_lesson_store(run.options(kind), run.engine), kind.title
    if (recipe := store.training_config()) and recipe["data"] != data_fingerprint(run.engine):
        raise RecgraphError(f"The data has changed since {name} was trained. Run `recgraph train {name} --reset`.")
    return store


def load_profile_versions(state: State, run: Run, kind: type[LearningOptions]) -> list[Any]:
    """What was held of the user after each lesson. That there was none is noted."""
    found = [own for own in load_lesson_store(run, kind).user_versions(state["ask"]["user"]) if own]
    if not found:
        name = kind.title
        run.note(
            "not_trained",
            f"{name} has learned nothing of this user, and goes by their history. Run `recgraph train {name}`.",
        )
    return found


def start_lesson_graph(
    state: type[LessonState], kind: type[LearningOptions], first: str
) -> StateGraph[Any, Context, LessonInput, LessonOutput]:
    """intake → memory → interaction → `first`."""

    @step
    def open_lesson(state: LessonState, run: Run) -> Update:
        run.require_model()
        user, item, engine = state["ask"]["user"], state.get("item", ""), run.engine
        past = engine.dataset.interactions.history(user)
        if item not in (ids := engine.ids(past.rows)):
            raise RecgraphError(f"The user {user!r} never had the item {item!r}. Give one from their history.")
        at = len(ids) - 1 - ids[::-1].index(item)
        return {
            "truth": {"item": item, "liked": past.opinions[at] > 0, "review": past.reviews[at] or ""},
            "earlier": [
                own for own, opinion in zip(ids[:at], past.opinions, strict=False) if opinion > 0 and own != item
            ],
            "of_user": next(reversed(load_lesson_store(run, kind).user_versions(user)), None),
            "of_item": None,
            "attempts": 0,
            "faults": [],
        }

    graph = StateGraph(state, input_schema=LessonInput, output_schema=LessonOutput, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall_user), ("interaction", open_lesson)])
    assign_roles(graph, memory=["memory"])
    return graph.add_edge(START, "intake").add_edge("interaction", first)
