"""The live objects of one audit, which its steps share. The graph's state holds only plain data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from langgraph.runtime import Runtime

from ...core.cache import LRUCache
from ...graphs.context import Context
from ...graphs.runtime.parent_context import find_context
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ...llm.model import Model
from ...llm.usage import sum_usage
from ...tools.item_text import describe_items
from ..blackbox.protocol import BlackBox, Endpoint
from ..blackbox.resolve import open_black_box
from ..execution.scheduler import map_in_threads
from .agents import Agent
from .config import AuditConfig
from .embeddings import EmbeddingSpace
from .folder import AuditFolder
from .target import SteeringTarget

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")
_MAX_ITEM_TEXT_LENGTH = 100
_runtimes = LRUCache(2)


def open_audited_black_box(config: AuditConfig, context: Context) -> BlackBox:
    """Open the recommender under audit, with its own model if the config names one."""
    context = replace(context, model=config.recommender_model or context.model)
    return open_black_box(Endpoint(config.recommender, config.rate, config.deadline), context, config.concurrency)


class AuditRuntime:
    def __init__(self, config: AuditConfig, context: Context, folder: Path) -> None:
        self.config = config
        self.folder = AuditFolder(folder)
        self.resources = Resources(replace(context, memory=f"audit {folder}", cache=True))
        self.engine = self.resources.engine
        self.seed = context.seed
        self.has_model = self.resources.has_model
        self.target = SteeringTarget(config, self.engine.catalog)

    @cached_property
    def black_box(self) -> BlackBox:
        """The recommender under audit, which `prepare_audit` has trained if it needed that."""
        return open_audited_black_box(self.config, self.resources.context)

    @cached_property
    def embedding_space(self) -> EmbeddingSpace:
        """The items' embeddings by the agents' own encoder."""
        engine = self.resources.load_engine(self.config.encoder) if self.config.encoder else self.engine
        return EmbeddingSpace(engine.catalog, engine.dense_index.vectors, engine.encoder, self.target)

    def target_mask(self, agent: Agent, items: Sequence[str]) -> np.ndarray:
        """Return, for each of the items, whether it is in this agent's target."""
        return self.target.item_mask(tuple(agent["main"]))[self.engine.rows(items)]

    def format_numbered_items(self, items: Sequence[str]) -> str:
        """Return the items as numbered lines for a prompt, which never holds an id."""
        descriptions = describe_items(self.engine, items, _MAX_ITEM_TEXT_LENGTH)
        return "".join(f"\n[{number}] {text}" for number, text in enumerate(descriptions, 1))

    def run_model_tasks(
        self, ask_model: Callable[[TaskT, Model], ResultT], tasks: Sequence[TaskT], replies: SqliteReplyCache, step: str
    ) -> list[tuple[ResultT, dict[str, Any], dict[str, int]]]:
        """Put the tasks to the agents' model side by side.

        Args:
            ask_model: Does one task with a model of its own.
            tasks: In an order that is the same at every try.
            replies: The step's cache. What an interrupted try paid for is used again, and counted.
            step: With a task's place, it names that task's replies.

        Returns:
            For each task, its result, its usage, and its count of each kind of fault.
        """

        def run_task(index: int) -> tuple[ResultT, dict[str, Any], dict[str, int]]:
            owner = f"{step} {index}"
            model = Resources(replace(self.resources.context, memory=owner), replies=replies).model(owner)
            earlier = replies.total_usage(owner)
            result = ask_model(tasks[index], model)
            usage = sum_usage([earlier, model.usage])
            faults = {}
            if unusable := sum(note["code"] == "unusable_reply" for note in model.notes):
                faults["unusable_reply"] = unusable
            return result, usage, faults

        return map_in_threads(run_task, range(len(tasks)), self.config.concurrency)


def get_audit_runtime(state: Mapping[str, Any], runtime: Runtime[Context]) -> AuditRuntime:
    """Return the live objects of the audit that this state belongs to, which are built at the first call."""
    context = find_context(runtime.context)
    key = (state["run"], json.dumps(state["plan"]))
    return _runtimes.get_or_create(
        key, lambda: AuditRuntime(AuditConfig(**state["plan"]), context, Path(state["folder"]))
    )
