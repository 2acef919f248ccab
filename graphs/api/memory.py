"""What a user can do with their memory: add to it, see it, correct it, export it and erase it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from langgraph.store.base import BaseStore

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.sql import open_live_database
from ...memory.lesson_store import RUN_STORE_PREFIX, LessonStore
from ...memory.user import Entry, RuleReading, UserMemory
from ...recsys.data.served_requests import ServedRequests
from ...recsys.scoring.request_log.store import LogStore, list_copies, list_logs
from ..context import Context
from ..conversation.threads import ThreadStore
from ..nodes.intake import validate_text
from ..nodes.llm_parser.rules import apply_rule_reading, may_parse_rules, store_rule_reading, update_rule_reading
from ..nodes.memory import hash_interactions, load_recorded_opinions
from ..runtime.resources import NO_DATA, Resources

EXPORT_FORMAT = 1


class Memory:
    """One user's long-term memory of one data set: feedback, standing rules and the learned profile.

    Every entry has an `id`, a `kind` ("feedback", "rule" or "profile"), a `time` and a `text`.

    Args:
        user: The user's name.
        context: Names the data set and the memory space. None takes the defaults.
        store: The LangGraph store that your graphs run with, if they have one of their own.

    Raises:
        RecgraphError: If the name is empty or has more than 2,000 characters.
    """

    def __init__(self, user: str, context: Context | None = None, store: BaseStore | None = None) -> None:
        self.user = validate_text(str(user), "user's name", allow_empty=False)
        self._resources = Resources(context, store)
        # This one needs no data set, so it works when a data set's folder is gone.
        self._all_data_memory = self._resources.memory(self.user, data="*")
        self._threads = ThreadStore(self._resources, self.user)
        self._served_requests = ServedRequests(open_live_database(self._resources.settings))

    @cached_property
    def _memory(self) -> UserMemory:
        return self._resources.memory(self.user)

    def feedback(self, item: str, liked: bool, note: str | None = None) -> Entry:
        """Record a like or a dislike, in the place of any earlier one. The item won't be recommended again.

        Args:
            item: The item's id or title. Where the data is "none", it is the title of an item of a platform's list.
            liked: True for a like, and False for a dislike.
            note: What the user thought of the item, in up to 2,000 characters.

        Returns:
            The stored entry, which also has `item`, `title` and `liked`.

        Raises:
            RecgraphError: If the catalogue has no such item, or the note is too long.
        """
        note_text = validate_text(note or "", "note")
        if self._resources.source.name == NO_DATA:  # each list is searched for the name when it comes
            name = validate_text(str(item), "item", allow_empty=False)
            return self._memory.add_feedback(name, name, bool(liked), note_text)
        engine = self._resources.engine
        rows = engine.look_up_item(str(item))
        if not rows:
            message = f"{item!r} is not in the catalogue. Check the title, or give the item's id."
            if not self._resources.has_catalog:
                message += " For an item of a platform's list, pass --data none."
            raise RecgraphError(message)
        catalog_item = engine.item(rows[0])
        return self._memory.add_feedback(catalog_item.id, catalog_item.title, bool(liked), note_text)

    def add(self, text: str) -> dict[str, Any]:
        """Add a standing rule, which applies to all of the user's later requests.

        If a capable model is named, it parses the rule, and its reading is stored with the text.

        Args:
            text: The rule in the user's words, such as "never show me horror".

        Returns:
            The stored entry, with the `constraints` that the rule sets, the titles that it `excludes`, and `notes`
            on what of it can't be enforced.

        Raises:
            RecgraphError: If the text is empty or has more than 2,000 characters.
            ModelError: If the model can't be reached.
        """
        text = validate_text(text, "rule", allow_empty=False)
        stored = [entry.get("reading") for entry in self._memory.entries() if entry["text"] == text]
        reading, notes = self._update_reading(text, next(filter(None, stored), None))
        effects = self._explain_rule(text, reading, notes)
        return {**_hide_reading(self._memory.add_rule(text, reading)), **effects}

    def correct_profile(self, text: str) -> Entry:
        """Replace the learned profile with the user's own words, and erase their cached model replies.

        Only later feedback will change the profile again.

        Args:
            text: The new profile.

        Returns:
            The stored entry.

        Raises:
            RecgraphError: If the text is empty or has more than 2,000 characters.
        """
        _, recent = load_recorded_opinions(self._resources.engine, self.user, self._memory.entries())
        learned_from = hash_interactions(recent)
        profile = validate_text(text, "profile", allow_empty=False)
        entry = self._memory.set_profile(profile, learned_from, corrected=True)
        self._forget_replies()
        return entry

    def entries(self) -> list[dict[str, Any]]:
        """Return all entries, oldest first.

        Returns:
            The entries. A rule also has `constraints`, `excludes` and `notes`, as `add` returns them.
        """
        entries = []
        for entry in self._memory.entries():
            if entry["kind"] == "rule":
                entries.append(self._explain_stored_rule(entry))
            else:
                entries.append({**entry})
        return entries

    def export(self) -> dict[str, Any]:
        """Return the memory as JSON data.

        Returns:
            `{"format", "user", "data", "entries"}`, with the entries as they are stored, oldest first. If
            shield's log holds requests of the user, `logged_requests` lists them, each with its `conversation`,
            its `request`, and the ids that were `named` and `chosen`. `events` has the user's interactions in
            the data set, imported and live, and `served_requests` what a server has logged, if there are any.
        """
        data = self._resources.source.name
        exported = {"format": EXPORT_FORMAT, "user": self.user, "data": data, "entries": self._memory.entries()}
        log = self._find_log()
        if log and (cases := log.read_cases_of(self.user)):
            exported["logged_requests"] = [
                {"conversation": case.conversation, "request": case.request, "named": case.named, "chosen": case.chosen}
                for case in cases
            ]
        if self._resources.source.is_writable and (events := self._resources.live_data.export_events(self.user)):
            exported["events"] = events
        if served := self._served_requests.read_of_user(data, self.user):
            exported["served_requests"] = served
        return exported

    def remove(self, entry_id: str) -> None:
        """Remove one entry, and the user's cached model replies, which may hold it.

        Removing feedback also removes a learned profile, unless the user has corrected it.

        Args:
            entry_id: The entry's `id`.

        Raises:
            RecgraphError: If there is no such entry.
        """
        self._memory.remove(entry_id)
        self._forget_replies()

    def data_sets(self) -> list[str]:
        """Return the name of every data set for which a user of this name has memory, a thread or a logged request."""
        names = [*self._all_data_memory.list_datasets()]
        names += [summary["data"] for summary in self._threads.list_threads()]
        names += self._served_requests.list_data_of_user(self.user)
        for log in list_logs(self._resources.settings.home):
            with suppress(RecgraphError):  # `forget` reports a damaged log where it matters
                if log.read_cases_of(self.user):
                    names.append(log.read_settings().data)
        return list(dict.fromkeys(names))

    def forget(self, everywhere: bool = False) -> dict[str, int]:
        """Erase the user's entries, threads and logged requests, and what methods have learned of them in training.

        Their cached model replies are erased too, for all data sets.

        Args:
            everywhere: Whether to erase for all data sets, and not only for this one.

        Returns:
            How many `entries`, `replies` and `threads` were erased. Logged requests, and what was learned in
            training, count as entries.

        Raises:
            RecgraphError: If a log is damaged. All else is erased first.
        """
        # Threads go first, since a turn that is under way may still write to memory.
        threads = self._threads.list_threads(None if everywhere else self._resources.source.name)
        for summary in threads:
            self._threads.delete(summary["thread"])
        if everywhere:
            memories = [self._resources.memory(self.user, data) for data in self.data_sets()]
        else:
            memories = [self._memory]
        entry_count = sum(memory.erase() for memory in memories) + self._forget_lessons(everywhere)
        reply_count = self._forget_replies()
        entry_count += self._served_requests.forget(self.user, None if everywhere else self._resources.source.name)
        entry_count += self._forget_logged_requests(everywhere)
        return {"entries": entry_count, "replies": reply_count, "threads": len(threads)}

    def _find_log(self) -> LogStore | None:
        """Return shield's log of this data set, if it has one."""
        log = LogStore(self._resources.models_dir)
        return log if log.path.exists() else None

    def _forget_logged_requests(self, everywhere: bool) -> int:
        """Erase the user from shield's logs and from benchmarks' copies of them, which are not counted again."""
        home = self._resources.settings.home
        if everywhere:
            logs = list_logs(home)
        elif log := self._find_log():
            logs = [log, *list_copies(home, log, self._resources.source.name)]
        else:
            return 0
        counts: dict[str, int] = {}
        errors = []
        for log in logs:
            try:
                data = log.read_settings().data
                counts[data] = max(counts.get(data, 0), log.forget(self.user))
            except RecgraphError as error:
                errors.append(error)
        if errors:
            raise RecgraphError(f"All else is erased, but a log may still hold the user's requests. {errors[0]}")
        return sum(counts.values())

    def _forget_lessons(self, everywhere: bool) -> int:
        """Erase the user from the lesson stores.

        Evaluations' stores are included whatever their data: a split does not say which data set it came from.
        """
        paths = list(self._resources.settings.home.glob("models/*/*.sqlite"))
        if paths and not everywhere:
            models_dir = self._resources.models_dir
            paths = [path for path in paths if path.parent == models_dir or f"-{RUN_STORE_PREFIX}" in path.name]
        return sum(LessonStore(path).forget(self.user) for path in paths)

    def _forget_replies(self) -> int:
        return self._resources.replies.forget(self._all_data_memory.cache_owner)

    def _update_reading(self, rule: str, stored: RuleReading | None) -> tuple[RuleReading | None, list[Note]]:
        """Return the model's reading that a request would now use, and the notes on getting it."""
        if not may_parse_rules(self._resources) or self._resources.source.name == NO_DATA:
            return stored, []
        model = self._resources.model(owner=self._memory.cache_owner)
        return update_rule_reading(rule, stored, self._resources, model), model.notes

    def _explain_stored_rule(self, entry: Entry) -> dict[str, Any]:
        """Return a rule's entry with its effects. A user can see their rules even if the model can't be reached."""
        reading = entry.get("reading")
        try:
            reading, notes = self._update_reading(entry["text"], reading)
        except RecgraphError as error:
            notes = [note("not_checked", f"The model could not be asked, and may read this rule otherwise. {error}")]
        store_rule_reading(entry, reading, self._memory, self._resources)
        return {**_hide_reading(entry), **self._explain_rule(entry["text"], reading, notes)}

    def _explain_rule(self, rule: str, reading: RuleReading | None, notes: list[Note]) -> dict[str, Any]:
        """Return the rule's `constraints`, the titles that it `excludes`, and `notes` with those on its limits."""
        if self._resources.source.name == NO_DATA:
            message = "What this rule requires depends on the columns of each list that it meets."
            return {"constraints": [], "excludes": [], "notes": [note("not_checked", message)]}
        engine = self._resources.engine
        parsed = apply_rule_reading(rule, reading, self._resources)
        allowed = engine.allowed_mask(parsed["constraints"])
        titles = engine.get_titles(row for row in engine.rows(parsed["known"]) if allowed[row])
        return {"constraints": parsed["constraints"], "excludes": titles, "notes": notes + parsed["notes"]}


def _hide_reading(entry: Entry) -> dict[str, Any]:
    """Return a rule's entry without the model's raw reply, which only an export holds."""
    return {key: value for key, value in entry.items() if key != "reading"}
