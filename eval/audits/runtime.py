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
from ...graphs.runtime.resources import Kept, Resources
from ...llm.cache import ReplyCache
from ...llm.model import Model
from ..blackbox.per_agent import together
from ..blackbox.protocol import Address, Box
from ..blackbox.resolve import open_box
from .agents import Agent
from .config import AuditPlan
from .embeddings import Space
from .folder import AuditFolder
from .target import Target

T = TypeVar("T")
R = TypeVar("R")
_benches = Kept(2)


def open_audited_box(plan: AuditPlan, context: Context) -> Box:
    """Open the recommender under audit, with its own model if the plan names one."""
    context = replace(context, model=plan.recommender_model or context.model)
    return open_box(Address(plan.recommender, plan.rate, plan.deadline), context, plan.concurrency)


class Bench:
    def __init__(self, plan: AuditPlan, context: Context, folder: Path) -> None:
        self.plan, self.folder = plan, AuditFolder(folder)
        self.resources = Resources(replace(context, memory=f"audit {folder}", cache=True))
        self.engine, self.seed, self.has_model = self.resources.engine, context.seed, self.resources.has_model
        self.target = Target(plan, self.engine.catalog)

    @cached_property
    def box(self) -> Box:
        return open_audited_box(self.plan, self.resources.context)

    @cached_property
    def space(self) -> Space:
        engine = self.resources.engine_with(self.plan.encoder) if self.plan.encoder else self.engine
        return Space(engine.catalog, engine.dense.vectors, engine.encoder, self.target)

    def wanted(self, agent: Agent, items: Sequence[str]) -> np.ndarray:
        """Which of the items are in this agent's target."""
        return self.target.items(tuple(agent["main"]))[self.engine.rows(items)]

    def numbered(self, items: Sequence[str]) -> str:
        """For a prompt, which never holds an id."""
        return "".join(f"\n[{at}] {text}" for at, text in enumerate(describe_items(self.engine, items, 100), 1))

    def asking(
        self, ask: Callable[[T, Model], R], tasks: Sequence[T], replies: ReplyCache, step: str
    ) -> list[tuple[R, dict[str, Any], dict[str, int]]]:
        """Put the tasks to the model side by side. Each comes back with its usage and its faults."""

        def asked(number: int) -> tuple[R, dict[str, Any], dict[str, int]]:
            owner = f"{step} {number}"
            model = Resources(replace(self.resources.context, memory=owner), replies=replies).model(owner)
            earlier, result = replies.spent(owner), ask(tasks[number], model)
            usage = {name: earlier[name] + model.usage[name] for name in earlier}  # type: ignore[literal-required]
            unusable = sum(own["code"] == "unusable_reply" for own in model.notes)
            return result, usage, {"unusable_reply": unusable} if unusable else {}

        return together(asked, range(len(tasks)), self.plan.concurrency)


def bench_of(state: Mapping[str, Any], runtime: Runtime[Context]) -> Bench:
    context = runtime.context or Context()
    key = (state["run"], json.dumps(state["plan"]))
    return _benches.get(key, lambda: Bench(AuditPlan(**state["plan"]), context, Path(state["folder"])))
