"""What a user can do with their memory: add to it, see it, correct it, export it and erase it."""

from functools import cached_property
from typing import Any

from langgraph.store.base import BaseStore

from ...core.errors import RecgraphError
from ...core.notes import note
from ...memory.lesson_store import RUN_STORE_PREFIX, LessonStore
from ...memory.user import Entry, UserMemory
from ...recsys.grammar.parse import parse_request
from ..context import Context
from ..conversation.threads import ThreadStore
from ..nodes.intake import validate_text
from ..nodes.memory import hash_interactions, load_recorded_opinions
from ..runtime.resources import NO_DATA, Resources

EXPORT_FORMAT = 1


class Memory:
    """One user's memory of the context's data set. Pass `store` if your graphs run with a store of their own."""

    def __init__(self, user: str, context: Context | None = None, store: BaseStore | None = None) -> None:
        self.user = validate_text(str(user), "user's name", empty=False)
        self._resources = Resources(context, store)
        self._anywhere = self._resources.memory(self.user, data="*")  # works when a data set's folder is gone
        self._threads = ThreadStore(self._resources, self.user)

    @cached_property
    def _memory(self) -> UserMemory:
        return self._resources.memory(self.user)

    def feedback(self, item: str, liked: bool, note: str | None = None) -> Entry:
        """Record a like or a dislike of an item, given by id or title. It won't be recommended again."""
        said = validate_text(note or "", "note")
        if self._resources.source.name == NO_DATA:  # each list is searched for it when it comes
            name = validate_text(str(item), "item", empty=False)
            return self._memory.add_feedback(name, name, bool(liked), said)
        engine = self._resources.engine
        if not (rows := engine.look_up_item(str(item))):
            for_lists = "" if self._resources.has_catalog else " For an item of a platform's list, pass --data none."
            raise RecgraphError(f"{item!r} is not in the catalogue. Check the title, or give the item's id.{for_lists}")
        found = engine.item(rows[0])
        return self._memory.add_feedback(found.id, found.title, bool(liked), said)

    def add(self, text: str) -> dict[str, Any]:
        """Add a standing rule, such as "never show me horror"."""
        text = validate_text(text, "rule", empty=False)
        understood = self._understood(text)
        return {**self._memory.add_rule(text), **understood}

    def correct_profile(self, text: str) -> Entry:
        """Replace the learned profile with the user's own words. Only later feedback will change it."""
        marks = hash_interactions(load_recorded_opinions(self._resources.engine, self.user, self._memory.entries())[1])
        entry = self._memory.set_profile(validate_text(text, "profile", empty=False), marks, corrected=True)
        self._forget_replies()
        return entry

    def entries(self) -> list[dict[str, Any]]:
        """Everything, oldest first. A rule comes with the `constraints` that it sets, and `notes` on its limits."""
        entries = self._memory.entries()
        return [{**entry, **(self._understood(entry["text"]) if entry["kind"] == "rule" else {})} for entry in entries]

    def export(self) -> dict[str, Any]:
        entries = self._memory.entries()
        return {"format": EXPORT_FORMAT, "user": self.user, "data": self._resources.source.name, "entries": entries}

    def remove(self, entry_id: str) -> None:
        """Remove one entry, and the cached replies that may hold it."""
        self._memory.remove(entry_id)
        self._forget_replies()

    def data_sets(self) -> list[str]:
        """Every data set for which a user of this name has memory or a thread."""
        return list(
            dict.fromkeys([*self._anywhere.list_datasets(), *(own["data"] for own in self._threads.list_threads())])
        )

    def forget(self, everywhere: bool = False) -> dict[str, int]:
        """Erase the entries and the threads, for this data set or for all, and all of the user's cached replies; count
        each. What methods have learned of the user in training goes too, and counts as entries."""
        threads = self._threads.list_threads(None if everywhere else self._resources.source.name)
        for own in threads:  # first, since a turn that is under way may still write to memory
            self._threads.delete(own["thread"])
        memories = (
            [self._resources.memory(self.user, data) for data in self.data_sets()] if everywhere else [self._memory]
        )
        entries = sum(memory.erase() for memory in memories) + self._forget_lessons(everywhere)
        return {"entries": entries, "replies": self._forget_replies(), "threads": len(threads)}

    def _forget_lessons(self, everywhere: bool) -> int:
        """Those of evaluations go whatever their data: a split does not say which data set it came from."""
        paths = list(self._resources.settings.home.glob("models/*/*.sqlite"))
        if paths and not everywhere:
            own = self._resources.engine.models_dir
            paths = [path for path in paths if path.parent == own or f"-{RUN_STORE_PREFIX}" in path.name]
        return sum(LessonStore(path).forget(self.user) for path in paths)

    def _forget_replies(self) -> int:
        return self._resources.replies.forget(self._anywhere.cache_owner)

    def _understood(self, rule: str) -> dict[str, Any]:
        if self._resources.source.name == NO_DATA:
            later = note("not_checked", "What this rule requires depends on the columns of each list that it meets.")
            return {"constraints": [], "excludes": [], "notes": [later]}
        engine = self._resources.engine
        reading = parse_request(rule, engine.vocabulary, standing=True)
        titles = engine.get_titles(engine.rows(reading["known"]))
        return {"constraints": reading["constraints"], "excludes": titles, "notes": reading["notes"]}
