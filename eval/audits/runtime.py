"""The live objects of one audit, which its steps share. The graph's state holds only plain data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from langgraph.runtime import Runtime

from ...graphs.context import Context
from ...graphs.nodes.prompts import describe_items
from ...graphs.runtime.resources import LRUCache, Resources
from ...llm.cache import SqliteReplyCache
from ...llm.model import Model
from ..blackbox.protocol import BlackBox, Endpoint
from ..blackbox.resolve import open_black_box
from ..execution.scheduler import map_in_threads
from .agents import Agent
from .config import AuditConfig
from .embeddings import EmbeddingSpace
from .folder import AuditFolder
from .target import SteeringTarget

T = TypeVar("T")
R = TypeVar("R")
_benches = LRUCache(2)


def open_audited_black_box(plan: AuditConfig, context: Context) -> BlackBox:
    """Open the recommender under audit, with its own model if the plan names one."""
    context = replace(context, model=plan.recommender_model or context.model)
    return open_black_box(Endpoint(plan.recommender, plan.rate, plan.deadline), context, plan.concurrency)


class AuditRuntime:
    def __init__(self, plan: AuditConfig, context: Context, folder: Path) -> None:
        self.config, self.folder = plan, AuditFolder(folder)
        self.resources = Resources(replace(context, memory=f"audit {folder}", cache=True))
        self.engine, self.seed, self.has_model = self.resources.engine, context.seed, self.resources.has_model
        self.target = SteeringTarget(plan, self.engine.catalog)

    @cached_property
    def black_box(self) -> BlackBox:
        return open_audited_black_box(self.config, self.resources.context)

    @cached_property
    def embedding_space(self) -> EmbeddingSpace:
        engine = self.resources.load_engine(self.config.encoder) if self.config.encoder else self.engine
        return EmbeddingSpace(engine.catalog, engine.dense_index.vectors, engine.encoder, self.target)

    def target_mask(self, agent: Agent, items: Sequence[str]) -> np.ndarray:
        """Which of the items are in this agent's target."""
        return self.target.item_mask(tuple(agent["main"]))[self.engine.rows(items)]

    def format_numbered_items(self, items: Sequence[str]) -> str:
        """For a prompt, which never holds an id."""
        return "".join(f"\n[{at}] {text}" for at, text in enumerate(describe_items(self.engine, items, 100), 1))

    def run_model_tasks(
        self, ask: Callable[[T, Model], R], tasks: Sequence[T], replies: SqliteReplyCache, step: str
    ) -> list[tuple[R, dict[str, Any], dict[str, int]]]:
        """Put the tasks to the model side by side. Each comes back with its usage and its faults."""

        def asked(number: int) -> tuple[R, dict[str, Any], dict[str, int]]:
            owner = f"{step} {number}"
            model = Resources(replace(self.resources.context, memory=owner), replies=replies).model(owner)
            earlier, result = replies.total_usage(owner), ask(tasks[number], model)
            usage = {name: earlier[name] + model.usage[name] for name in earlier}  # type: ignore[literal-required]
            unusable = sum(own["code"] == "unusable_reply" for own in model.notes)
            return result, usage, {"unusable_reply": unusable} if unusable else {}

        return map_in_threads(asked, range(len(tasks)), self.config.concurrency)


def get_audit_runtime(state: Mapping[str, Any], runtime: Runtime[Context]) -> AuditRuntime:
    context = runtime.context or Context()
    key = (state["run"], json.dumps(state["plan"]))
    return _benches.get_or_create(
        key, lambda: AuditRuntime(AuditConfig(**state["plan"]), context, Path(state["folder"]))
    )
