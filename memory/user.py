"""One user's memory of one catalogue: feedback, standing rules and the learned profile."""

from datetime import UTC, datetime
from typing import Any, Literal, NotRequired
from urllib.parse import quote, unquote

from langgraph.store.base import BaseStore, PutOp
from typing_extensions import TypedDict

from ..core.errors import RecgraphError
from ..core.hashing import hash_bytes

PROFILE_KEY = "profile"
_NO_LIMIT = 2**31 - 1  # a search returns ten items unless told otherwise


class RuleReading(TypedDict):
    """A model's parse of a standing rule, with what it depends on."""

    model: str
    prompt: str
    """A hash of the instructions and the reply's schema."""
    columns: str
    """A hash of the catalogue's columns."""
    reply: dict[str, Any]


class Entry(TypedDict):
    id: str
    kind: Literal["feedback", "rule", "profile"]
    time: str
    text: str
    """The rule, the profile, or the note that came with feedback."""
    item: NotRequired[str]
    title: NotRequired[str]
    liked: NotRequired[bool]
    learned_from: NotRequired[list[str]]
    """Hashes of the interactions that the profile was learned from."""
    corrected: NotRequired[bool]
    """Whether the user wrote the profile's text as it stands."""
    reading: NotRequired[RuleReading]
    """How a model parsed the rule, if one has."""


class UserMemory:
    """The entries of one user for one data set, in a LangGraph store."""

    def __init__(self, store: BaseStore, space: str, user: str, data: str) -> None:
        """`space` is the memory space that `Context.memory` names, and `data` is the data set's name."""
        self._store = store
        self._user_prefix = ("recgraph", _encode_label(space), _encode_label(user))
        self._namespace = (*self._user_prefix, _encode_label(data))

    @property
    def cache_owner(self) -> str:
        """The tag on this user's cached replies.

        It spans data sets, so that none can be overlooked in erasing.
        """
        return "/".join(self._user_prefix)

    def entries(self) -> list[Entry]:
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
        return self._put(f"f-{short_hash(item)}", "feedback", note, item=item, title=title, liked=liked)

    def add_rule(self, text: str, reading: RuleReading | None = None) -> Entry:
        """Store a standing rule with any model's parse of it, replacing one that differs at most in case."""
        details = {"reading": reading} if reading else {}
        return self._put(f"r-{short_hash(text.casefold())}", "rule", text, **details)

    def set_rule_reading(self, rule: Entry, reading: RuleReading) -> bool:
        """Store a model's parse in a rule's entry. Return False if the rule is gone, or rewritten since it was read."""
        stored = self._store.get(self._namespace, rule["id"])
        if not stored or stored.value["time"] != rule["time"]:
            return False
        self._store.put(self._namespace, rule["id"], {**stored.value, "reading": reading}, index=False)
        return True

    def set_profile(self, text: str, learned_from: list[str], corrected: bool = False) -> Entry:
        """Replace the profile. `learned_from` and `corrected` are as in `Entry`."""
        return self._put(PROFILE_KEY, "profile", text, learned_from=learned_from, corrected=corrected)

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

    def _put(self, key: str, kind: str, text: str, **details: Any) -> Entry:
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        value = {"kind": kind, "time": now, "text": text, **details}
        self._store.put(self._namespace, key, value, index=False)
        entry: Any = {"id": key, **value}
        return entry

    def _delete(self, keys: list[str]) -> None:
        self._store.batch([PutOp(self._namespace, key, None) for key in keys])


def short_hash(text: str) -> str:
    """Return the 10-digit hash that stands for a text in stored keys."""
    return hash_bytes(text.encode(), length=10)


def _encode_label(name: str) -> str:
    """Escape a name for a namespace, whose labels can't be empty or hold a dot, and where "*" is a wildcard."""
    return "=" + quote(name, safe="").replace(".", "%2E")


def _decode_label(label: str) -> str:
    return unquote(label[1:])
