"""Training the agents with textual memory: on the run's training data, and only on the users that it evaluates."""

import json
from collections.abc import Collection, Generator, Mapping
from contextlib import closing
from dataclasses import replace

from ...core.errors import ModelError
from ...graphs.api.train import AgentTrainer
from ...graphs.context import Context
from ...graphs.registry import is_trainable_agent
from ...memory.lesson_store import RUN_STORE_PREFIX, Lesson
from ...memory.user import short_hash
from ..execution.scheduler import Scheduler
from ..spec.variants import Variant
from ..store.run_folder import RunFolder


def isolate_lesson_store(name: str, context: Context) -> Context:
    """Give an agent a store of lessons that is this run's and this variant's own.

    What an item learns depends on which users were replayed, so no run may use another's lessons.
    """
    digest = short_hash(json.dumps([context.memory, context.data, context.options], sort_keys=True))
    return replace(context, options={**(context.options or {}), f"{name}.store": f"{RUN_STORE_PREFIX}{digest}"})


def train_agents(
    folder: RunFolder,
    contexts: Mapping[str, Context],
    scheduler: Scheduler,
    concurrency: int,
    unfinished: Collection[str],
) -> None:
    """Do `Task.train` for the run's trainable agents. The budget is checked after each batch of lessons."""
    budget = scheduler.budget
    for label, variant in folder.manifest.variants.items():
        if not is_trainable_agent(variant.method):
            continue
        if earlier := folder.training_reports().get(label):
            budget.add_cost(earlier["usage"]["cost_usd"], earlier["notes"])
        if scheduler.stop_reason or not budget.can_afford(1) or label not in unfinished:
            continue
        try:
            with closing(_train_in_batches(folder, variant, contexts[label], concurrency)) as batches:
                for batch in batches:
                    for lesson in batch:
                        budget.add_cost(lesson["usage"]["cost_usd"], lesson["notes"])
                    if not budget.can_afford(1):
                        break
        except ModelError as error:
            scheduler.stop("model", f"{label} could not be trained. {error}")


def _train_in_batches(
    folder: RunFolder, variant: Variant, context: Context, concurrency: int
) -> Generator[list[Lesson], None, None]:
    """Yield each batch of new lessons. What all of them have cost is kept in the folder, however this ends."""
    # Without the reply cache, every token that a lesson took is counted.
    trainer = AgentTrainer(variant.method, replace(context, cache=False))
    users = dict.fromkeys(case.user for case in folder.cases() if case.user)
    try:
        yield from trainer.train(list(users), concurrency)
    finally:
        folder.write_training_reports(folder.training_reports() | {variant.label: trainer.report()})
