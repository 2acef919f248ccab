"""What a step is handed, and the decorator that makes it a node."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from langgraph.runtime import Runtime

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...llm.model import Model, Usage
from ...memory.user import PROFILE_KEY, UserMemory
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import RankingQuery
from ..context import Context
from .options import Limits, OptionsT, check_options, resolve_limits, resolve_options
from .resources import get_resources

Update = dict[str, Any]
_NOTHING_SPENT = Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)


class Run:
    """The catalogue, the model and the user's memory, as they are for one request."""

    def __init__(self, state: Mapping[str, Any], runtime: Runtime[Context]) -> None:
        self.resources = get_resources(runtime.context, runtime.store)
        if listing := state.get("ask", {}).get("listing"):
            self.resources = self.resources.with_listing(listing)
        self.context = self.resources.context
        check_options(self.context.options)
        self.has_model = self.resources.has_model
        self._state = state
        self._notes: list[Note] = []
        self._model: Model | None = None
        self._started = time.perf_counter()

    @cached_property
    def engine(self) -> Engine:
        ask = self._state["ask"]
        return self.resources.engine.with_external_items(ask["outsiders"], exact=ask["filters"])

    @cached_property
    def memory(self) -> UserMemory | None:
        user = self._state["ask"]["user"]
        return self.resources.memory(user) if user else None

    @property
    def model(self) -> Model:
        if self._model is None:
            self._model = self.resources.model(owner=self.memory.cache_owner if self.memory else "")
        return self._model

    def require_model(self) -> None:
        if not self.has_model:
            raise RecgraphError(
                "This method needs a model, and the model is 'none'. Name one, or use the method shield."
            )

    def options(self, kind: type[OptionsT]) -> OptionsT:
        """What the context has chosen of a method's options."""
        return resolve_options(self.context.options, kind())

    @cached_property
    def limits(self) -> Limits:
        return resolve_limits(self.context.options, self.model)

    @cached_property
    def candidate_mask(self) -> np.ndarray:
        """The rows to choose from: the candidates, or else the whole catalogue."""
        candidates = self._state["ask"]["candidates"]
        mask = np.full(len(self.engine), candidates is None)
        mask[self.engine.rows(candidates or [])] = True
        return mask

    @cached_property
    def allowed(self) -> np.ndarray:
        """Those of them that meet the constraints so far, and are not excluded."""
        engine, state = self.engine, self._state
        return (
            self.candidate_mask
            & engine.allowed_mask(state["constraints"])
            & engine.not_excluded_mask(state["excluded"].values())
        )

    def ranker_history(self) -> list[int]:
        """The history as the data set's ranker was trained to read it: SASRec reads more than likes."""
        person = self._state["person"]
        return self.engine.rows(person["trail" if self.engine.rankers.load_or_train("sasrec") else "history"])

    @property
    def query(self) -> RankingQuery:
        """The request as a method that only ranks takes it."""
        ask, person, rows = self._state["ask"], self._state["person"], self.engine.rows
        return RankingQuery(
            ask["request"], ask["user"] or "", rows(person["history"]), rows(person["trail"]), self.allowed
        )

    def find_changed_entries(self) -> set[str]:
        """The entries that the user has erased or rewritten since this run recalled them, or a new profile."""
        recalled = {PROFILE_KEY: None, **self._state["person"]["recalled"]}
        now = {entry["id"]: entry["time"] for entry in self.memory.entries()} if self.memory else {}
        return {entry for entry, written in recalled.items() if now.get(entry) != written}

    def purge_erased_replies(self) -> None:
        """A reply that arrives after the user erased what it was made from must not stay in the cache."""
        if self._model and self.memory and self.find_changed_entries() - {PROFILE_KEY}:
            self.resources.replies.forget(self.memory.cache_owner)

    def note(self, code: str, message: str) -> None:
        self._notes.append(note(code, message))

    def add_notes(self, notes: list[Note]) -> None:
        self._notes += notes

    def report(self) -> Update:
        spent = self._model.usage if self._model else _NOTHING_SPENT
        return {
            "notes": [*(self._model.notes if self._model else ()), *self._notes],
            "usage": {**spent, "seconds": time.perf_counter() - self._started},
        }


def step(function: Callable[[Any, Run], Update]) -> Any:
    """Turn `function(state, run)` into a node that also reports its notes, tokens, cost and time."""

    def node(state, runtime: Runtime[Context]) -> Update:  # type: ignore[no-untyped-def]
        # LangGraph would take an annotation on `state` for the only keys that the node may read.
        run = Run(state, runtime)
        try:
            update, report = function(state, run), run.report()
        finally:
            run.purge_erased_replies()
        notes = report["notes"]
        report["notes"] = [new for at, new in enumerate(notes) if new not in state["notes"] + notes[:at]]
        return update | report

    node.__name__, node.__doc__ = function.__name__, function.__doc__
    return node
