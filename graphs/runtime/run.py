"""The `Run` that a step is given, and the decorator that turns a step into a LangGraph node."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from langgraph.runtime import Runtime

from ...core.errors import ModelError, RecgraphError
from ...core.notes import Note, note
from ...llm.model import Model, Usage
from ...memory.erasures import Marks, WriteGuard
from ...memory.user import UserMemory
from ...recsys.catalog.filters import constraint_fields
from ...recsys.catalog.timed_history import TimedHistory, attach_times
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import RankingQuery
from ..context import Context
from .live_source import SnapshotToken
from .options import Limits, OptionsT, check_options, resolve_limits, resolve_options
from .parent_context import find_context, note_unread_fields
from .rankers import apply_chosen_ranker
from .resources import NO_DATA, Resources, get_resources

Update = dict[str, Any]
FALLBACK_NOTE_CODE = "model_unavailable"
_NO_USAGE = Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)


class Run:
    """The catalogue, the model and the user's memory, as one step of one request sees them.

    `step` makes a new one for each call of a node. Its parts are loaded at first use.

    Args:
        state: The graph's state at the start of the step.
        runtime: LangGraph's runtime, which holds the `Context` and the store.

    Attributes:
        context: The run's configuration.
        resources: The objects that the context names. Its engine lacks the request's external items.
        has_model: Whether the user named a model, and the request has not fallen back from it. A step that can do
            without one uses it only then.
        erasure_marks: In a run's first step, the marks that its state must keep under `erasures`.
    """

    def __init__(self, state: Mapping[str, Any], runtime: Runtime[Context]) -> None:
        self.resources = get_resources(find_context(runtime.context), runtime.store)
        if listing := state.get("ask", {}).get("listing"):
            self.resources = self.resources.with_listing(listing)
        snapshot = state.get("ask", {}).get("snapshot")
        if snapshot and not isinstance(snapshot, SnapshotToken):
            snapshot = _resume_on_latest_data(state, self.resources)
        self.resources.pin(snapshot)
        self.context = self.resources.context
        check_options(self.context.options)
        has_fallen_back = any(earlier["code"] == FALLBACK_NOTE_CODE for earlier in state.get("notes") or ())
        self.has_model = self.resources.has_model and not has_fallen_back
        self._state = state
        self._notes = note_unread_fields(runtime.context)
        self._model: Model | None = None
        self._model_error: ModelError | None = None
        self._start_time = time.perf_counter()
        self.erasure_marks: Marks = {}
        if "ask" not in state:
            self.erasure_marks = self._read_erasure_marks()

    def _read_erasure_marks(self) -> Marks:
        """Read the marks of the user whom a new run's raw input names, before anything of them is loaded."""
        conversation = self._state.get("conversation")
        user = self._state.get("user")
        if user in (None, "") and isinstance(conversation, Mapping):
            user = conversation.get("user")
        if user is None:
            return {}
        name = str(user).strip()
        marks = self.resources.guard_writes(name).marks
        if self._state.get("candidates"):  # they may turn out to be the only catalogue
            marks |= self.resources.open_erasure_record(name, NO_DATA).read_start_marks()
        return marks

    @cached_property
    def engine(self) -> Engine:
        """The data set with its indexes and rankers, extended by the request's external items."""
        inputs = self._state["ask"]
        languages = (self._state.get("reading") or {}).get("languages", [])
        engine = self.resources.find_multilingual_engine(languages) or self.resources.engine
        engine = apply_chosen_ranker(engine, self.context)
        return engine.with_external_items(inputs["outsiders"], exact=inputs["filters"])

    @cached_property
    def _guard(self) -> WriteGuard:
        inputs = self._state["ask"]
        return self.resources.guard_writes(inputs["user"], inputs.get("erasures"))

    @cached_property
    def memory(self) -> UserMemory | None:
        """The user's memory, or None if the request names no user. It stores nothing once they are erased."""
        user = self._state["ask"]["user"]
        return self.resources.memory(user, guard=self._guard) if user else None

    @property
    def model(self) -> Model:
        """The chat model, or the default one if none is named. Its usage and notes are reported when the step ends."""
        if self._model_error:
            raise self._model_error
        if self._model is None:
            owner = self.memory.cache_owner if self.memory else ""
            self._model = self.resources.model(owner, self._guard)
        return self._model

    def _fall_back(self, error: ModelError) -> None:
        """Prepare to run the step again without its model. If it needs one, `model` raises `error` again."""
        self.has_model = False
        self._model_error = error
        self._notes = [note(FALLBACK_NOTE_CODE, f"The model failed, so the answer was finished without it. {error}")]

    def require_model(self) -> None:
        """Raise `RecgraphError` if the model is `none`."""
        if not self.resources.allows_model:
            raise RecgraphError(
                "This method needs a model, and the model is 'none'. Name one, or use the method shield."
            )

    def options(self, kind: type[OptionsT]) -> OptionsT:
        """Return a method's options: its defaults, overridden by `Context.options`.

        Args:
            kind: The method's subclass of `ModelSettings`, whose `title` is the prefix of its keys.
        """
        return resolve_options(self.context.options, kind())

    @cached_property
    def limits(self) -> Limits:
        """The limits on prompts and loops, which are tighter for a small model."""
        return resolve_limits(self.context.options, self.model)

    @cached_property
    def candidate_mask(self) -> np.ndarray:
        """A mask of the engine's rows to choose from: the input's candidates, or else all that the owner lists."""
        candidates = self._state["ask"]["candidates"]
        mask = np.full(len(self.engine), candidates is None)
        mask[self.engine.rows(candidates or [])] = True
        return mask & self.engine.listed_mask()

    @cached_property
    def allowed(self) -> np.ndarray:
        """A mask of the rows in `candidate_mask` that meet the constraints so far and aren't excluded."""
        return (
            self.candidate_mask
            & self.engine.allowed_mask(self._state["constraints"])
            & self.engine.not_excluded_mask(self._state["excluded"].values())
        )

    def ranker_history(self) -> list[int]:
        """Return the user's rows as the data set's ranker reads them: the whole sequence for SASRec, else the likes."""
        user_state = self._state["person"]
        if self.engine.ranks_sequences:
            return self._sequence
        return self.engine.rows(user_state["history"])

    @property
    def query(self) -> RankingQuery:
        """The request in the form that the baselines and IGD take."""
        inputs = self._state["ask"]
        user_state = self._state["person"]
        likes = self.engine.rows(user_state["history"])
        return RankingQuery(inputs["request"], inputs["user"] or "", likes, self._sequence, self.allowed)

    @cached_property
    def _sequence(self) -> TimedHistory:
        inputs = self._state["ask"]
        rows = self.engine.rows(self._state["person"]["trail"])
        recorded = self.engine.dataset.interactions.history(inputs["user"])
        return attach_times(rows, recorded, inputs.get("request_time"))

    def note(self, code: str, message: str) -> None:
        """Add a note to the output.

        Args:
            code: A short name for programs, such as `too_few`.
            message: A sentence for the user.
        """
        self._notes.append(note(code, message))

    def add_notes(self, notes: list[Note]) -> None:
        """Add several notes to the output.

        Args:
            notes: Dictionaries with a `code` and a `message`.
        """
        self._notes += notes

    def report(self) -> Update:
        """Return the step's notes and usage as a state update."""
        usage = self._model.usage if self._model else _NO_USAGE
        model_notes = self._model.notes if self._model else []
        if "_guard" in vars(self) and "stated" in self._guard.refused:
            self.note("erased", "The user was erased during this request, so nothing of it was stored.")
        return {
            "notes": [*model_notes, *self._notes],
            "usage": {**usage, "seconds": time.perf_counter() - self._start_time},
        }


def _resume_on_latest_data(state: Mapping[str, Any], resources: Resources) -> SnapshotToken:
    """Pin the latest data for the rest of a run that was resumed from a checkpoint, which holds no snapshot.

    Raises:
        RecgraphError: The data has lost an item or a column that the run's earlier steps chose.
    """
    inputs = state["ask"]
    engine = resources.engine
    items = {*(inputs["candidates"] or ()), *(state.get("slate") or ())}
    items -= {item["id"] for item in inputs["outsiders"]}
    columns = {name for constraint in state.get("constraints") or () for name in constraint_fields(constraint)}
    if len(engine.rows(items)) < len(items) or not columns <= {"id", *engine.catalog.column_types}:
        raise RecgraphError("The data has changed since this run was paused. Send the request again.")
    # The state is changed in place, since steps that run side by side can't each return an update of one key.
    inputs["snapshot"] = SnapshotToken.hold(engine)
    return inputs["snapshot"]


def step(function: Callable[[Any, Run], Update]) -> Any:
    """Turn a function into a LangGraph node that also reports its notes, tokens, cost and time.

    Args:
        function: Takes the state and a `Run`, and returns a state update.
    """

    def node(state, runtime: Runtime[Context]) -> Update:  # type: ignore[no-untyped-def]
        # LangGraph would take an annotation on `state` for the only keys that the node may read.
        run = Run(state, runtime)
        update = _call_with_fallback(function, state, run)
        report = run.report()
        new_notes = []
        for step_note in report["notes"]:
            if step_note not in state["notes"] and step_note not in new_notes:
                new_notes.append(step_note)
        return update | report | {"notes": new_notes}

    node.__name__ = function.__name__
    node.__doc__ = function.__doc__
    return node


def _call_with_fallback(function: Callable[[Any, Run], Update], state: Any, run: Run) -> Update:
    """Call a step, and again without the model if that fails and the caller asked to fall back."""
    try:
        return function(state, run)
    except ModelError as error:
        if not (run.has_model and run.resources.allows_fallback):
            raise
        run._fall_back(error)
    return function(state, run)
