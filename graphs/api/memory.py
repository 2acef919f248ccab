"""What a user can do with their memory: add to it, see it, correct it, export it and erase it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from langgraph.store.base import BaseStore

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.sql import open_live_database
from ...llm.model import Model
from ...memory.erasures import ALL_DATA, WriteGuard
from ...memory.lesson_store import RUN_STORE_PREFIX, LessonStore
from ...memory.user import Entry, StoredEntry, UserMemory, omit_parse
from ...recsys.data.served_requests import ServedRequests
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.scoring.request_log.store import LogStore, list_copies, list_logs
from ..context import Context
from ..conversation.threads import ThreadStore
from ..nodes.intake import validate_text
from ..nodes.llm_parser.rules import may_parse_rules
from ..nodes.memory import hash_interactions, load_recorded_opinions
from ..nodes.standing_rules import RuleParser, get_parsed
from ..runtime.resources import NO_DATA, Resources

EXPORT_FORMAT = 1


class Memory:
    """One user's long-term memory of one data set: feedback, standing rules, lasting facts and the learned profile.

    Every entry has an `id`, a `kind` ("feedback", "rule", "fact" or "profile"), a `time` and a `text`.

    Args:
        user: The user's name.
        context: Names the data set and the memory space. None takes the defaults.
        store: The LangGraph store that your graphs run with, if they have one of their own.

    Raises:
        RecgraphError: If the name is empty or has more than 2,000 characters.
    """

    def __init__(self, user: str, context: Context | None = None, store: BaseStore | None = None) -> None:
        self.user = validate_text(str(user), "user's name", allow_empty=False)
        self._store = store
        self._resources = Resources(context, store)
        # This one needs no data set, so it works when a data set's folder is gone.
        self._all_data_memory = self._resources.memory(self.user, data=ALL_DATA)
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
            RecgraphError: If the catalogue has no such item, the note is too long, or the user was erased meanwhile.
        """
        note_text = validate_text(note or "", "note")
        resources = self._load_latest()
        guard = resources.guard_writes(self.user)
        item_id, title = self._resolve_item(item, resources)
        entry = resources.memory(self.user, guard=guard).add_feedback(item_id, title, bool(liked), note_text)
        _require_stored(guard)
        return entry

    @staticmethod
    def _resolve_item(item: str, resources: Resources) -> tuple[str, str]:
        """Return the id and the title of the item that feedback is on."""
        if resources.source.name == NO_DATA:  # each list is searched for the name when it comes
            name = validate_text(str(item), "item", allow_empty=False)
            return name, name
        engine = resources.engine
        rows = engine.look_up_item(str(item))
        if not rows:
            message = f"{item!r} is not in the catalogue. Check the title, or give the item's id."
            if not resources.has_catalog:
                message += " For an item of a platform's list, pass --data none."
            raise RecgraphError(message)
        catalog_item = engine.item(rows[0])
        return catalog_item.id, catalog_item.title

    def add(self, text: str) -> dict[str, Any]:
        """Add a standing rule, which applies to all of the user's later requests.

        If a capable model is named, it parses the rule, and its reading is stored with the text.

        Args:
            text: The rule in the user's words, such as "never show me horror".

        Returns:
            The stored entry, with the `constraints` that the rule sets, the titles that it `excludes`, and `notes`
            on what of it can't be enforced.

        Raises:
            RecgraphError: If the text is empty or has more than 2,000 characters, the user has 100 other rules, or
                they were erased meanwhile.
            ModelError: If the model can't be reached.
        """
        text = validate_text(text, "rule", allow_empty=False)
        resources = self._load_latest()
        guard = resources.guard_writes(self.user)
        memory = resources.memory(self.user, guard=guard)
        memory.require_room_for_rule(text)
        rule = StoredEntry(id="", kind="rule", time="", text=text)
        for entry in memory.entries():
            if entry["text"] == text and "reading" in entry:
                rule["reading"] = entry["reading"]
        model = None
        if resources.source.name != NO_DATA:
            model = self._load_model(resources, guard)
            rule = RuleParser(resources, model).update(rule)
        stored = memory.add_rule(text, rule.get("reading"), rule.get("parse"))
        _require_stored(guard)
        parsed = get_parsed(rule) if "parse" in rule else None
        return _explain_rule(stored, parsed, resources, model.notes if model else [])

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
        profile = validate_text(text, "profile", allow_empty=False)
        engine = self._load_latest().engine
        with self._resources.open_erasure_record(self.user).erasing(whole_user=False):
            _, recent = load_recorded_opinions(engine, self.user, self._memory.entries())
            entry = self._memory.set_profile(profile, hash_interactions(recent), corrected=True)
            self._forget_replies()
        return entry

    def entries(self) -> list[dict[str, Any]]:
        """Return all entries, oldest first.

        Returns:
            The entries. A rule also has `constraints`, `excludes` and `notes`, as `add` returns them.
        """
        resources = self._load_latest()
        guard = resources.guard_writes(self.user)
        memory = resources.memory(self.user, guard=guard)
        entries = memory.entries()
        rules = [entry for entry in entries if entry["kind"] == "rule"]
        parsed_by_id: dict[str, ParsedRequest] = {}
        notes: list[Note] = []
        if rules and resources.source.name != NO_DATA:
            try:
                model = self._load_model(resources, guard)
                parses = RuleParser(resources, model).parse_all(rules, memory)
                notes = model.notes if model else []
            except RecgraphError as error:  # a user can see their rules even if the model can't be reached
                parses = RuleParser(resources, None).parse_all(rules, memory)
                notes = [
                    note("not_checked", f"The model could not be asked, and may read this rule otherwise. {error}")
                ]
            parsed_by_id = {rule["id"]: parsed for rule, parsed in zip(rules, parses, strict=True)}
        return [
            _explain_rule(entry, parsed_by_id.get(entry["id"]), resources, notes)
            if entry["kind"] == "rule"
            else {**entry}
            for entry in entries
        ]

    def export(self) -> dict[str, Any]:
        """Return the memory as JSON data.

        Returns:
            `{"format", "user", "data", "entries"}`, with the entries as they are stored, oldest first. If
            shield's log holds requests of the user, `logged_requests` lists them, each with its `conversation`,
            its `request`, and the ids that were `named` and `chosen`. `events` has the user's interactions in
            the data set, imported and live, and `served_requests` what a server has logged, if there are any.
        """
        data = self._resources.source.name
        entries = [omit_parse(entry) for entry in self._memory.entries()]
        exported = {"format": EXPORT_FORMAT, "user": self.user, "data": data, "entries": entries}
        log = self._find_log()
        if log and (cases := log.read_cases_of(self.user)):
            exported["logged_requests"] = [
                {"conversation": case.conversation, "request": case.request, "named": case.named, "chosen": case.chosen}
                for case in cases
            ]
        if self._resources.source.is_writable and (events := self._load_latest().live_data.export_events(self.user)):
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
        with self._resources.open_erasure_record(self.user).erasing(whole_user=False):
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

        Their cached model replies are erased too, for all data sets. A request, a chat turn or a training that is
        under way, in any process, stores nothing more of them.

        Args:
            everywhere: Whether to erase for all data sets, and not only for this one.

        Returns:
            How many `entries`, `replies` and `threads` were erased. Logged requests, and what was learned in
            training, count as entries.

        Raises:
            RecgraphError: If a log is damaged. All else is erased first.
        """
        data = None if everywhere else self._resources.source.name
        with self._resources.open_erasure_record(self.user, data or ALL_DATA).erasing(whole_user=True):
            thread_count = self._threads.erase(data)
            if everywhere:
                memories = [self._resources.memory(self.user, name) for name in self.data_sets()]
            else:
                memories = [self._memory]
            entry_count = sum(memory.erase() for memory in memories) + self._forget_lessons(everywhere)
            reply_count = self._forget_replies()
            entry_count += self._served_requests.forget(self.user, data)
            entry_count += self._forget_logged_requests(everywhere)
        return {"entries": entry_count, "replies": reply_count, "threads": thread_count}

    def _load_latest(self) -> Resources:
        """Return resources that read the data as it is now, which may have changed since this object was made."""
        return Resources(self._resources.context, self._store)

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

    def _load_model(self, resources: Resources, guard: WriteGuard) -> Model | None:
        """Return the model that a request would have read the user's rules, if any."""
        if not may_parse_rules(resources):
            return None
        return resources.model(self._all_data_memory.cache_owner, guard)


def _require_stored(guard: WriteGuard) -> None:
    if "stated" in guard.refused:
        raise RecgraphError("The user was erased meanwhile, so this was not stored. Send it again, if it is to be.")


def _explain_rule(rule: Entry, parsed: ParsedRequest | None, resources: Resources, notes: list[Note]) -> dict[str, Any]:
    """Return a rule's entry with its `constraints`, the titles that it `excludes`, and `notes` on its limits.

    `parsed` is None where there is no catalogue.
    """
    shown = {key: value for key, value in rule.items() if key not in ("reading", "parse")}
    if not parsed:
        message = "What this rule requires depends on the columns of each list that it meets."
        return shown | {"constraints": [], "excludes": [], "notes": [note("not_checked", message)]}
    engine = resources.engine
    titles = []
    if rows := engine.rows(parsed["known"]):
        allowed = engine.allowed_mask(parsed["constraints"])
        titles = engine.get_titles(row for row in rows if allowed[row])
    return shown | {"constraints": parsed["constraints"], "excludes": titles, "notes": notes + parsed["notes"]}
