"""Training the methods that learn in words: on the run's training data, and only on the users that it evaluates."""

import json
from collections.abc import Generator
from dataclasses import replace

from ...graphs.api.train import Teacher
from ...graphs.context import Context
from ...memory.learned import OF_A_RUN, Lesson
from ...memory.user import mark
from ..store.run_folder import FORMAT, TRAINING, RunFolder


def with_own_store(name: str, context: Context) -> Context:
    """What an item learns depends on which users were replayed, so no run may use another's lessons."""
    store = f"{OF_A_RUN}{mark(json.dumps([context.memory, context.data, context.options], sort_keys=True))}"
    return replace(context, options={**(context.options or {}), f"{name}.store": store})


def train(
    folder: RunFolder, label: str, name: str, context: Context, concurrency: int
) -> Generator[list[Lesson], None, None]:
    """Yields each batch of new lessons. What all of them have cost is kept in the folder, however this ends."""
    # Without the reply cache, every token that a lesson took is counted.
    teacher = Teacher(name, replace(context, cache=False))
    users = dict.fromkeys(filter(None, (case.ask.get("user", "").strip() for case in folder.cases())))
    try:
        yield from teacher.teach(list(users), concurrency)
    finally:
        folder.write(TRAINING, [{"format": FORMAT, "methods": folder.trainings() | {label: teacher.report()}}])
