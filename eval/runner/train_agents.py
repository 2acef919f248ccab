"""Training the methods that learn in words: on the run's training data, and only on the users that it evaluates."""

import json
from collections.abc import Generator
from dataclasses import replace

from ...graphs.api.train import AgentTrainer
from ...graphs.context import Context
from ...memory.lesson_store import RUN_STORE_PREFIX, Lesson
from ...memory.user import short_hash
from ..store.run_folder import FORMAT_VERSION, TRAINING_FILE, RunFolder


def isolate_lesson_store(name: str, context: Context) -> Context:
    """What an item learns depends on which users were replayed, so no run may use another's lessons."""
    store = (
        f"{RUN_STORE_PREFIX}{short_hash(json.dumps([context.memory, context.data, context.options], sort_keys=True))}"
    )
    return replace(context, options={**(context.options or {}), f"{name}.store": store})


def train_agent(
    folder: RunFolder, label: str, name: str, context: Context, concurrency: int
) -> Generator[list[Lesson], None, None]:
    """Yields each batch of new lessons. What all of them have cost is kept in the folder, however this ends."""
    # Without the reply cache, every token that a lesson took is counted.
    teacher = AgentTrainer(name, replace(context, cache=False))
    users = dict.fromkeys(filter(None, (case.ask.get("user", "").strip() for case in folder.cases())))
    try:
        yield from teacher.train(list(users), concurrency)
    finally:
        folder.write_json_lines(
            TRAINING_FILE,
            [{"format": FORMAT_VERSION, "methods": folder.training_reports() | {label: teacher.report()}}],
        )
