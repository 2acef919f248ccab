"""Training agents with textual memory: each user's latest interactions are replayed through a lesson graph."""

import contextvars
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from typing import Any

from ...core.errors import RecgraphError
from ...core.progress import track_progress
from ...llm.usage import sum_usage
from ...memory.erasures import WriteGuard
from ...memory.lesson_store import Lesson
from ..blocks.experience_replay import are_lessons_of_this_data, data_fingerprint, open_lesson_store
from ..context import Context
from ..nodes.memory import keep_last_per_key
from ..registry import RANKING_METHODS
from ..runtime.options import check_options, resolve_limits, resolve_options
from ..runtime.repair_codes import REPAIR_NOTE_CODES
from ..runtime.resources import Resources

LESSON_BATCH_SIZE = 8
UserItemPair = tuple[str, str]
"""A user's name and an item's id."""


class AgentTrainer:
    """Trains one method on a data set. A lesson is one replayed interaction, and `store` holds what it taught.

    Args:
        name: A ranking method whose module has a `lesson` graph, such as "agentcf".
        context: The data set, model and options to train with.

    Raises:
        RecgraphError: If the context has no model, or a wrong model name or option.
    """

    def __init__(self, name: str, context: Context) -> None:
        resources = Resources(context)
        if not resources.allows_model:
            raise RecgraphError(f"{name} learns with a model, and the model is 'none'. Name one.")
        check_options(context.options)
        resources.check_model()
        self._name = name
        self._context = context
        self._resources = resources
        self._module = import_module(RANKING_METHODS[name].module)
        options = resolve_options(context.options, self._module.Options())
        self.store = open_lesson_store(options, resources.engine)
        self._limits = resolve_limits(context.options, resources.model(owner=""))

    def train(self, users: Sequence[str], concurrency: int = 1) -> Iterator[list[Lesson]]:
        """Replay the users' latest interactions, and yield each batch of lessons once it is stored.

        Lessons that are stored already are skipped, so a second call resumes the first. So are the remaining lessons
        of a user who is erased meanwhile.

        Args:
            users: The names of the users to learn from.
            concurrency: How many lessons of a batch may run at once.

        Raises:
            RecgraphError: If the store was trained with other data, another model or another seed.
        """
        guards = {user: WriteGuard(self._resources.open_erasure_record(user)) for user in users}
        self._initialize_store()
        trained = self.store.trained_pairs()
        batches = []
        for batch in self._make_batches(users):
            untrained = [pair for pair in batch if pair not in trained]
            if untrained:
                batches.append(untrained)
        with ThreadPoolExecutor(concurrency) as pool:
            if not batches:
                return
            for batch in track_progress(batches, f"Training {self._name}"):
                pairs = [(user, item) for user, item in batch if not guards[user].is_erased("lesson")]
                yield self._store_lessons(list(pool.map(self._replay, pairs)), guards)

    def _store_lessons(self, lessons: list[Lesson], guards: dict[str, WriteGuard]) -> list[Lesson]:
        """Store a batch in one transaction, less the lessons of erased users, and return what was stored."""
        with ExitStack() as locks:
            users = sorted(lesson["user"] for lesson in lessons)  # so that two trainers can't wait for each other
            admitted = {user for user in users if locks.enter_context(guards[user].admit("lesson"))}
            kept = [lesson for lesson in lessons if lesson["user"] in admitted]
            self.store.add(kept)
        return kept

    def report(self) -> dict[str, Any]:
        """Return the counts, usage and note codes of all stored lessons, including those of earlier runs."""
        costs = self.store.lesson_costs()
        usages = [usage for _, usage, _ in costs]
        return {
            "users": len({user for user, _, _ in costs}),
            "interactions_each": self._limits.lessons,
            "lessons": len(costs),
            "repaired": sum(not REPAIR_NOTE_CODES.isdisjoint(codes) for _, _, codes in costs),
            "usage": sum_usage(usages) | {"seconds": sum(usage["seconds"] for usage in usages)},
            "notes": dict(Counter(code for _, _, codes in costs for code in codes)),
        }

    def _initialize_store(self) -> None:
        """Record the training config in a new store, or check that it is the one of an existing store."""
        config = {
            "data": data_fingerprint(self._resources.engine),
            "model": self._resources.required_model_name,
            "seed": self._context.seed,
        }
        self.store.initialize(config)
        stored = self.store.training_config() or config
        if are_lessons_of_this_data(self.store, self._resources.engine):
            stored["data"] = config["data"]
        for key, value in config.items():
            if stored[key] != value:
                previous = "other data" if key == "data" else f"the {key} {stored[key]}"
                raise RecgraphError(
                    f"{self._name} was trained with {previous}. Go on with that, or start anew with --reset."
                )

    def _make_batches(self, users: Sequence[str]) -> Iterator[list[UserItemPair]]:
        """Yield the lessons in batches.

        Everybody's oldest lesson comes first, so that what an item learns from one user reaches the others.
        Within a batch no user or item comes twice, so its lessons can run at once and give the same result.
        """
        histories = [self._get_latest_interactions(user) for user in users]
        batch: list[UserItemPair] = []
        for steps_back in range(self._limits.lessons, 0, -1):
            pairs = [history[-steps_back] for history in histories if len(history) >= steps_back]
            for user, item in pairs:
                overlaps = any(user == other_user or item == other_item for other_user, other_item in batch)
                if overlaps or len(batch) == LESSON_BATCH_SIZE:
                    yield batch
                    batch = []
                batch.append((user, item))
        yield batch

    def _get_latest_interactions(self, user: str) -> list[UserItemPair]:
        """Return the user's latest interactions with an opinion that the method learns from, oldest first."""
        engine = self._resources.engine
        history = engine.dataset.interactions.history(user)
        opinions = keep_last_per_key(zip(engine.ids(history.rows), history.opinions, strict=True))
        pairs = [(user, item) for item, opinion in opinions.items() if opinion in self._module.OPINIONS]
        return pairs[-self._limits.lessons :]

    def _replay(self, pair: UserItemPair) -> Lesson:
        user, item = pair
        # With the caller's context variables, the lesson would run as a part of the caller's graph.
        no_variables = contextvars.Context()
        output = no_variables.run(self._module.lesson.invoke, {"user": user, "item": item}, context=self._context)
        return Lesson(
            user=user,
            item=item,
            of_user=output["of_user"],
            of_item=output["of_item"],
            usage=output["usage"],
            notes=list(dict.fromkeys(note["code"] for note in output["notes"])),
        )
