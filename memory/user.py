"""One user's memory of one catalogue: feedback, standing rules and the learned profile."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired
from urllib.parse import quote, unquote

from langgraph.store.base import BaseStore, PutOp
from typing_extensions import TypedDict

from ..core.errors import RecgraphError

PROFILE_KEY = "profile"
_EVERYTHING = 2**31 - 1  # a search returns ten items unless told otherwise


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
    """Marks of the interactions that the profile has taken in."""
    corrected: NotRequired[bool]
    """Whether the user wrote the profile's text as it stands."""


class UserMemory:
    def __init__(self, store: BaseStore, space: str, user: str, data: str) -> None:
        self._store = store
        self._namespace = ("recgraph", _label(space), _label(user), _label(data))

    @property
    def cache_owner(self) -> str:
        """The tag on this user's cached replies. It spans data sets, so that none can be overlooked in erasing."""
        return "/".join(self._namespace[:3])

    def entries(self) -> list[Entry]:
        """Everything, oldest first."""
        found = self._store.search(self._namespace, limit=_EVERYTHING)
        entries: list[Any] = [{"id": item.key, **item.value} for item in found]
        return sorted(entries, key=lambda entry: (entry["time"], entry["id"]))

    def list_datasets(self) -> list[str]:
        """Every data set for which this user has memory."""
        spaces = self._store.list_namespaces(prefix=self._namespace[:3], limit=_EVERYTHING)
        return [unquote(space[3][1:]) for space in spaces if self._store.search(space, limit=1)]

    def add_feedback(self, item: str, title: str, liked: bool, note: str) -> Entry:
        """Takes the place of earlier feedback on the item."""
        return self._put(f"f-{short_hash(item)}", "feedback", note, item=item, title=title, liked=liked)

    def add_rule(self, text: str) -> Entry:
        return self._put(f"r-{short_hash(text.casefold())}", "rule", text)

    def set_profile(self, text: str, learned_from: list[str], corrected: bool = False) -> Entry:
        return self._put(PROFILE_KEY, "profile", text, learned_from=learned_from, corrected=corrected)

    def remove(self, entry_id: str) -> None:
        """Removing feedback also removes a profile that was learned from it."""
        entries = {entry["id"]: entry for entry in self.entries()}
        if entry_id not in entries:
            raise RecgraphError(f"This memory has no entry {entry_id!r}. `recgraph memory show` lists the ids.")
        derived = (
            entries[entry_id]["kind"] == "feedback" and PROFILE_KEY in entries and not entries[PROFILE_KEY]["corrected"]
        )
        self._delete([entry_id, PROFILE_KEY] if derived else [entry_id])

    def erase(self) -> int:
        """Remove every entry, and return how many there were."""
        ids = [entry["id"] for entry in self.entries()]
        self._delete(ids)
        return len(ids)

    def _put(self, key: str, kind: str, text: str, **details: Any) -> Entry:
        value = {"kind": kind, "time": datetime.now(UTC).isoformat(timespec="microseconds"), "text": text, **details}
        self._store.put(self._namespace, key, value, index=False)
        entry: Any = {"id": key, **value}
        return entry

    def _delete(self, keys: list[str]) -> None:
        self._store.batch([PutOp(self._namespace, key, None) for key in keys])


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _label(name: str) -> str:
    """A store's labels can't be empty or hold a dot, and "*" is a wildcard."""
    return "=" + quote(name, safe="").replace(".", "%2E")
