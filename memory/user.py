"""One user's memory of one catalogue: feedback, standing rules, lasting facts and the learned profile."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired
from urllib.parse import quote, unquote

from langgraph.store.base import BaseStore, PutOp
from typing_extensions import TypedDict

from ..core.errors import RecgraphError
from ..core.hashing import hash_bytes
from .erasures import WriteGuard, WriteKind

PROFILE_KEY = "profile"
MAX_RULES = 100
"""A user with this many standing rules on a data set can add no other. Those who have more keep them."""
MAX_FACTS = 100
"""A new fact beyond this many takes the place of the oldest."""
_NO_LIMIT = 2**31 - 1  # a search returns ten items unless told otherwise


class RuleReading(TypedDict):
    """A model's parse of a standing rule, with what it depends on."""

    model: str
    prompt: str
    """A hash of the instructions and the reply's schema."""
    columns: str
    """A hash of the catalogue's columns."""
    reply: dict[str, Any]


class RuleCheck(TypedDict):
    """One thing that a standing rule enforces."""

    columns: list[str]
    op: str
    """A constraint's operator, or "items" for the items that the rule refuses."""
    values: list[str]
    """The constraint's values, if they are text, or the items' ids."""
    is_text: bool
    """Whether all the columns hold free text."""


class RuleParse(TypedDict):
    """The stored parse of a standing rule."""

    key: str
    """A hash of all that `parsed` depends on."""
    reader: str
    """A hash of the model that has been offered the rule and of its prompt, or "" if none has."""
    parsed: Any
    checks: list[RuleCheck]
    """What the rule enforced when it last held in full."""


class Entry(TypedDict):
    id: str
    kind: Literal["feedback", "rule", "fact", "profile"]
    time: str
    text: str
    """The rule, the fact, the profile, or the note that came with feedback."""
    item: NotRequired[str]
    title: NotRequired[str]
    liked: NotRequired[bool]
    learned_from: NotRequired[list[str]]
    """Hashes of the interactions that the profile was learned from."""
    corrected: NotRequired[bool]
    """Whether the user wrote the profile's text as it stands."""
    reading: NotRequired[RuleReading]
    """How a model parsed the rule, if one has."""


class StoredEntry(Entry):
    parse: NotRequired[RuleParse]
    """How the rule was last parsed. It is never shown, since it may name columns that have become private."""


class UserMemory:
    """The entries of one user for one data set, in a LangGraph store."""

    def __init__(self, store: BaseStore, space: str, user: str, data: str, guard: WriteGuard | None = None) -> None:
        """`space` is the memory space that `Context.memory` names, and `data` is the data set's name.

        A write that `guard` refuses stores nothing.
        """
        self._store = store
        self._guard = guard or WriteGuard()
        self._user_prefix = ("recgraph", _encode_label(space), _encode_label(user))
        self._namespace = (*self._user_prefix, _encode_label(data))

    @property
    def cache_owner(self) -> str:
        """The tag on this user's cached replies.

        It spans data sets, so that none can be overlooked in erasing.
        """
        return "/".join(self._user_prefix)

    def entries(self) -> list[StoredEntry]:
        """Return every entry, oldest first."""
        items = self._store.search(self._namespace, limit=_NO_LIMIT)
        entries: list[Any] = [{"id": item.key, **item.value} for item in items]
        return sorted(entries, key=lambda entry: (entry["time"], entry["id"]))

    def list_datasets(self) -> list[str]:
        """Return the name of every data set for which this user has memory."""
        names = []
        for namespace in self._store.list_namespaces(prefix=self._user_prefix, limit=_NO_LIMIT):
            if self._store.search(namespace, limit=1):
                names.append(_decode_label(namespace[3]))
        return names

    def add_feedback(self, item: str, title: str, liked: bool, note: str) -> Entry:
        """Store a like or dislike of the item with this id, replacing any earlier feedback on it."""
        return self._put(f"f-{short_hash(item)}", "feedback", note, "stated", item=item, title=title, liked=liked)

    def add_rule(self, text: str, reading: RuleReading | None = None, parse: RuleParse | None = None) -> Entry:
        """Store a standing rule with any parses of it, replacing one that differs at most in case.

        Raises:
            RecgraphError: The rule is new, and the user has `MAX_RULES` or more.
        """
        self.require_room_for_rule(text)
        details = {name: value for name, value in (("reading", reading), ("parse", parse)) if value}
        return self._put(_make_rule_key(text), "rule", text, "stated", **details)

    def require_room_for_rule(self, text: str) -> None:
        """Raise `RecgraphError` if this rule is new, and the user has `MAX_RULES` or more."""
        keys = {entry["id"] for entry in self.entries() if entry["kind"] == "rule"}
        if len(keys) >= MAX_RULES and _make_rule_key(text) not in keys:
            raise RecgraphError(
                f"This user has {len(keys):,} standing rules, and the limit is {MAX_RULES}. Remove some, or join "
                "several into one, as in “never horror, war or westerns”."
            )

    def update_rules(self, rules: Sequence[StoredEntry]) -> None:
        """Store the parses and readings of rules, except of those that are gone or rewritten since they were read."""
        if not rules:
            return
        with self._guard.admit("derived") as is_admitted:
            if is_admitted:
                times = {entry["id"]: entry["time"] for entry in self.entries()}
                self.copy_entries([rule for rule in rules if times.get(rule["id"]) == rule["time"]])

    def copy_entries(self, entries: Sequence[StoredEntry]) -> None:
        """Store entries as they are, in one batch."""
        writes = []
        for entry in entries:
            value = {name: content for name, content in entry.items() if name != "id"}
            writes.append(PutOp(self._namespace, entry["id"], value, index=False))
        self._store.batch(writes)

    def add_fact(self, text: str, outdated: Sequence[str] = ()) -> bool:
        """Store a lasting fact in the place of those with the `outdated` ids, and return whether it was stored."""
        entry = self._put(f"k-{short_hash(text.casefold())}", "fact", text, "stated")
        if "stated" in self._guard.refused:
            return False
        others = [other["id"] for other in self.entries() if other["kind"] == "fact" and other["id"] != entry["id"]]
        kept = [key for key in others if key not in outdated][-(MAX_FACTS - 1) :]
        self._delete([key for key in others if key not in kept])
        return True

    def set_profile(self, text: str, learned_from: list[str], corrected: bool = False) -> Entry:
        """Replace the profile. `learned_from` and `corrected` are as in `Entry`."""
        return self._put(PROFILE_KEY, "profile", text, "derived", learned_from=learned_from, corrected=corrected)

    def remove(self, entry_id: str) -> None:
        """Remove one entry. Raise `RecgraphError` if there is none with this id.

        Removing feedback also removes the profile, which may have been learned from it, unless the
        user wrote it.
        """
        entries = {entry["id"]: entry for entry in self.entries()}
        if entry_id not in entries:
            raise RecgraphError(f"This memory has no entry {entry_id!r}. `recgraph memory show` lists the ids.")
        keys = [entry_id]
        profile = entries.get(PROFILE_KEY)
        if entries[entry_id]["kind"] == "feedback" and profile and not profile["corrected"]:
            keys.append(PROFILE_KEY)
        self._delete(keys)

    def erase(self) -> int:
        """Remove every entry, and return how many there were."""
        ids = [entry["id"] for entry in self.entries()]
        self._delete(ids)
        return len(ids)

    def _put(self, key: str, kind: str, text: str, write_kind: WriteKind, **details: Any) -> Entry:
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        value = {"kind": kind, "time": now, "text": text, **details}
        with self._guard.admit(write_kind) as is_admitted:
            if is_admitted:
                self._store.put(self._namespace, key, value, index=False)
        entry: Any = {"id": key, **value}
        return entry

    def _delete(self, keys: list[str]) -> None:
        self._store.batch([PutOp(self._namespace, key, None) for key in keys])


def omit_parse(entry: StoredEntry) -> StoredEntry:
    """Return an entry without its `parse`, which holds only for the catalogue that it is stored for."""
    public = entry.copy()
    public.pop("parse", None)
    return public


def _make_rule_key(text: str) -> str:
    return f"r-{short_hash(text.casefold())}"


def short_hash(text: str) -> str:
    """Return the 10-digit hash that stands for a text in stored keys."""
    return hash_bytes(text.encode(), length=10)


def _encode_label(name: str) -> str:
    """Escape a name for a namespace, whose labels can't be empty or hold a dot, and where "*" is a wildcard."""
    return "=" + quote(name, safe="").replace(".", "%2E")


def _decode_label(label: str) -> str:
    return unquote(label[1:])
