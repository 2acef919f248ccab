"""Training the methods that learn in words: each user's latest interactions are replayed through a lesson graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context as BareVariables
from importlib import import_module
from typing import Any

from ...core.errors import RecgraphError
from ...core.progress import track_progress
from ...memory.lesson_store import Lesson
from ..blocks.experience_replay import data_fingerprint, open_lesson_store
from ..context import Context
from ..nodes.memory import keep_last_per_key
from ..registry import RANKING_METHODS
from ..runtime.options import check_options, resolve_limits, resolve_options
from ..runtime.repair_codes import REPAIR_NOTE_CODES
from ..runtime.resources import Resources

LESSON_BATCH_SIZE = 8
UserItemPair = tuple[str, str]
"""A user and an item."""


class AgentTrainer:
    def __init__(self, name: str, context: Context) -> None:
        resources = Resources(context)
        if not resources.has_model:
            raise RecgraphError(f"{name} learns with a model, and the model is 'none'. Name one.")
        check_options(context.options)
        resources.check_model()
        self._name, self._context, self._resources = name, context, resources
        self._module = import_module(RANKING_METHODS[name].module)
        self.store = open_lesson_store(resolve_options(context.options, self._module.Options()), resources.engine)
        self._limits = resolve_limits(context.options, resources.model(owner=""))

    def train(self, users: Sequence[str], concurrency: int = 1) -> Iterator[list[Lesson]]:
        """Yields each batch once it is stored. Lessons that are stored already are passed over."""
        self._begin()
        done = self.store.trained_pairs()
        batches = [left for batch in self._batches(users) if (left := [pair for pair in batch if pair not in done])]
        with ThreadPoolExecutor(concurrency) as pool:
            for batch in track_progress(batches, f"Training {self._name}") if batches else ():
                self.store.add(lessons := list(pool.map(self._replay, batch)))
                yield lessons

    def report(self) -> dict[str, Any]:
        """Of all that is stored, whichever command learned it."""
        costs = self.store.lesson_costs()
        names = ("calls", "input_tokens", "output_tokens", "cost_usd", "seconds")
        usage = {name: sum(own[name] for _, own, _ in costs) for name in names}
        return {
            "users": len({user for user, _, _ in costs}),
            "interactions_each": self._limits.lessons,
            "lessons": len(costs),
            "repaired": sum(not REPAIR_NOTE_CODES.isdisjoint(notes) for _, _, notes in costs),
            "usage": usage,
            "notes": dict(Counter(code for _, _, notes in costs for code in notes)),
        }

    def _begin(self) -> None:
        resources = self._resources
        recipe = {"data": data_fingerprint(resources.engine), "model": resources.model_name, "seed": self._context.seed}
        self.store.initialize(recipe)
        stored = self.store.training_config() or recipe
        if changed := [part for part in recipe if stored[part] != recipe[part]]:
            was = "other data" if changed[0] == "data" else f"the {changed[0]} {stored[changed[0]]}"
            raise RecgraphError(f"{self._name} was trained with {was}. Go on with that, or start anew with --reset.")

    def _batches(self, users: Sequence[str]) -> Iterator[list[UserItemPair]]:
        """Everybody's oldest lesson comes first, so that what an item learns from one user reaches the others.
        Within a batch no user or item comes twice, so its lessons can run at once and give the same result."""
        each = [self._latest(user) for user in users]
        batch: list[UserItemPair] = []
        for place in range(-self._limits.lessons, 0):
            for user, item in (pairs[place] for pairs in each if len(pairs) >= -place):
                if len(batch) == LESSON_BATCH_SIZE or any(user == other or item == theirs for other, theirs in batch):
                    yield batch
                    batch = []
                batch.append((user, item))
        yield batch

    def _latest(self, user: str) -> list[UserItemPair]:
        engine = self._resources.engine
        past = engine.dataset.interactions.history(user)
        opinions = keep_last_per_key(zip(engine.ids(past.rows), past.opinions, strict=True))
        return [(user, item) for item, own in opinions.items() if own in self._module.OPINIONS][-self._limits.lessons :]

    def _replay(self, pair: UserItemPair) -> Lesson:
        user, item = pair
        # With the caller's variables, the lesson would run as a part of the caller's graph.
        out = BareVariables().run(self._module.lesson.invoke, {"user": user, "item": item}, context=self._context)
        codes = list(dict.fromkeys(note["code"] for note in out["notes"]))
        return Lesson(
            user=user, item=item, of_user=out["of_user"], of_item=out["of_item"], usage=out["usage"], notes=codes
        )
