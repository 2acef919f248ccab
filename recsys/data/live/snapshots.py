"""A stored data set that follows its journal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, repeat
from threading import Lock
from typing import Any

import numpy as np

from ....core.errors import RecgraphError
from ...catalog.catalog import Catalog
from ...catalog.edit_log import STATUS, EditLog, RowState
from ...catalog.event_log import EventLog
from ...catalog.interactions import LiveEvent
from ...catalog.live_catalog import LiveCatalog
from ...catalog.live_interactions import LiveInteractions
from ...catalog.policy import Policy
from ...catalog.variants import is_stock_column
from ..dataset import Dataset
from ..import_options import Option, read_kept_options
from ..import_store import DatasetVersion
from .event_writes import EventWeights, find_undone_purchase
from .journal import PART_KINDS, Entry, Journal, hash_user
from .record import LiveRecord

_PART_OF_KIND = {kind: part for part, kinds in PART_KINDS.items() for kind in kinds}
_EXPORTED_COLUMNS = ("event", "time", "rating", "text", "tags", "order", "request_id")


class LiveData:
    """One stored version of a data set, with the journal's later entries applied. Threads may share it.

    Args:
        stored: The version. Data that was not imported has an empty manifest.
        journal: Its journal.

    Attributes:
        position: That of the last entry that has been applied.
        write_counts: For each part, how many writes are applied on top of the stored version.
        reworded_count: How many of them gave an item other text.
        erased: The subjects of the erasures among them.
        has_erased_stored_events: Whether the stored version, as it was loaded, holds events of such a user.
        unmatched_events: The bodies of those events whose item an import has dropped in the meantime.
    """

    def __init__(self, stored: DatasetVersion, journal: Journal) -> None:
        self.stored = stored
        self.journal = journal
        self.record = LiveRecord.from_manifest(stored.manifest)
        self._folded_positions = self.record.get_positions(journal.database)
        self.position = min(self._folded_positions.values())
        self._lock = Lock()
        self._write_lock = Lock()
        self._start_anew()
        self._set_policy(journal.read_policy())
        self._snapshot = self._take_snapshot()

    def read(self) -> Dataset:
        """Return a snapshot with every write that has been acknowledged, by any server."""
        return self._catch_up()[0]

    def write(self, build_entries: Callable[[Dataset], Sequence[Entry]]) -> None:
        """Append entries to the journal, all or none.

        Args:
            build_entries: Checks a write against the latest snapshot, and returns its entries. It is called
                again if another server wrote in the meantime.
        """
        with self._write_lock:
            while True:
                snapshot, position = self._catch_up()
                entries = build_entries(snapshot)
                if not entries or self.journal.append(entries, max(position, *self._folded_positions.values())):
                    return

    def get_options(self, part: str) -> list[Option]:
        """Return the options that the `items` or the `interactions` were imported with."""
        return [option for option in read_kept_options(self.stored.manifest) if option.part == part]

    @cached_property
    def event_weights(self) -> EventWeights:
        """The weight of each kind of event."""
        return EventWeights(self.stored.dataset.interactions, self.get_options("interactions"))

    def find_erased_users(self, users: Iterable[str]) -> list[str]:
        """Return those of some stored users who have been erased since."""
        return [user for user in set(users) if self.erased and hash_user(user) in self.erased]

    def export_events(self, user: str) -> list[dict[str, Any]]:
        """Return a user's events, imported and live, with the keys that a live event has. Those set aside come last."""
        self.read()
        with self._lock:
            catalog = self._snapshot.catalog
            events = self.events.read_user(user)
            exported = []
            for number, row in zip(events.numbers.tolist(), events.rows.tolist(), strict=True):
                cells = {name: self.events.read_cell(number, name) for name in _EXPORTED_COLUMNS}
                exported.append({"item": catalog.ids[row], **cells})
            if not self.find_erased_users([user]):
                waiting = self.stored.unmatched_interactions.filter(user=user).rename({"id": "item"})
                exported += waiting.iter_rows(named=True)
            exported += [body for body in self.unmatched_events if body["user"] == user]
        keys = ("item", *_EXPORTED_COLUMNS)
        return [{key: event[key] for key in keys if event.get(key) is not None} for event in exported]

    def _catch_up(self) -> tuple[Dataset, int]:
        entries = self.journal.read(self.position)
        with self._lock:
            entries = [entry for entry in entries if entry.position > self.position]
            if entries:
                for entry in entries:
                    self._apply(entry)
                self._snapshot = self._take_snapshot()
                self.position = entries[-1].position
            return self._snapshot, self.position

    def _start_anew(self) -> None:
        dataset = self.stored.dataset
        self.write_counts = {"items": 0, "interactions": 0}
        self.reworded_count = 0
        self.erased: set[str] = set()
        self.has_erased_stored_events = False
        self.unmatched_events: list[dict[str, Any]] = []
        self.events = EventLog(dataset.interactions)
        self._interactions = dataset.interactions
        self._edits = EditLog(len(dataset.catalog))
        self._variant_edits = EditLog(len(dataset.catalog.variant_catalog)) if dataset.catalog.variants else None
        self._new_variant_rows: dict[int, list[int]] = {}
        self._policy = Policy()
        self._base = dataset
        self._catalogs: dict[Catalog, LiveCatalog] = {}
        self._catalogs_version = 0

    def _apply(self, entry: Entry) -> None:
        part = _PART_OF_KIND.get(entry.kind)
        if part and entry.position <= self._folded_positions[part]:
            return
        if entry.kind == "item":
            self._apply_item(entry.body)
        elif entry.kind == "event":
            self._apply_event(entry.body)
        elif entry.kind == "erasure":
            self._apply_erasure(entry.subject)
        elif entry.kind == "policy":
            self._set_policy(Policy.model_validate(entry.body))
        elif entry.kind == "reset":
            self._start_anew()
        elif entry.kind != "import":
            raise RecgraphError(f"The journal has an entry of the unknown kind {entry.kind!r}. Upgrade recgraph.")

    def _set_policy(self, policy: Policy) -> None:
        if set(policy.private) != set(self._policy.private):
            dataset = self.stored.dataset
            visible = dataset.catalog.drop_columns(policy.private)
            self._base = dataset if visible is dataset.catalog else replace(dataset, catalog=visible)
            self._catalogs.clear()
        self._policy = policy

    def _find_row(self, item_id: str) -> int | None:
        """Return an item's row, even if it has been removed."""
        return self.stored.dataset.catalog.rows.get(item_id, self._edits.new_rows.get(item_id))

    def _apply_item(self, body: Mapping[str, Any]) -> None:
        """Apply an entry, less what an import has made meaningless since it was checked."""
        catalog = self.stored.dataset.catalog
        row = self._find_row(body["id"])
        cells = _select_fitting_cells(body.get("cells", {}), catalog)
        old = None if row is None else self._edits.find_state(row, self._edits.version) or catalog.read_state(row)
        if old and body.get("removed"):
            new = old._replace(is_hidden=True, is_removed=True)
        elif old and not old.is_removed:
            new = RowState({**old.cells, **cells}, body.get("hidden", old.is_hidden))
        elif cells.get("title"):
            blank = dict.fromkeys(catalog.column_types)
            new = RowState({"id": body["id"], **blank, **cells}, body.get("hidden", False))
        else:
            return
        changed = {name for name, cell in new.cells.items() if not old or old.cells.get(name) != cell}
        if not old or old[1:] != new[1:]:
            changed.add(STATUS)
        if row is None:
            row = self._edits.size
        self._apply_variants(row, body["id"], body.get("variants", [] if old else [{}]))
        self._edits.append(row, new, changed)
        self.write_counts["items"] += 1
        self.reworded_count += not changed.isdisjoint(catalog.wording_columns)

    def _apply_variants(self, row: int, item_id: str, variants: Sequence[Mapping[str, Any]]) -> None:
        """Give an item's variants these cells, in their order."""
        catalog = self.stored.dataset.catalog
        edits = self._variant_edits
        if not edits or not variants:
            return
        variant_rows = np.flatnonzero(catalog.variant_owners == row).tolist() if row < len(catalog) else []
        new_rows = self._new_variant_rows.setdefault(row, [])
        new_rows += range(edits.size, edits.size + len(variants) - len(variant_rows) - len(new_rows))
        # An item that comes back with fewer variants can't give rows up, so the others repeat one, with no stock.
        surplus = {name: cell for name, cell in variants[-1].items() if not is_stock_column(name)}
        columns = catalog.variant_catalog.column_types
        for variant_row, variant in zip(variant_rows + new_rows, chain(variants, repeat(surplus)), strict=False):
            cells = _select_fitting_cells(variant, catalog.variant_catalog)
            state = RowState({**dict.fromkeys(columns), **cells, "id": item_id, "title": ""})
            edits.append(variant_row, state, list(state.cells if variant_row == edits.size else columns))

    def _apply_event(self, body: Mapping[str, Any]) -> None:
        self.write_counts["interactions"] += 1
        row = self._find_row(body["item"])
        if row is None:
            self.unmatched_events.append(dict(body))
            return
        fields = {name: body.get(name) for name in LiveEvent._fields}
        fields |= {"row": row, "time": self.events.stored.convert_time(body["time"])}
        event = LiveEvent(**fields)  # type: ignore[arg-type]
        self.events.append(event, find_undone_purchase(self.events, event))

    def _apply_erasure(self, subject: str) -> None:
        self.erased.add(subject)
        self.has_erased_stored_events |= subject in self._stored_users
        users = [*self.events.changed_users, self._stored_users.get(subject)]
        for user in {user for user in users if user and hash_user(user) == subject}:
            self.events.erase(user)
        self.unmatched_events = [body for body in self.unmatched_events if hash_user(body["user"]) != subject]

    @cached_property
    def _stored_users(self) -> dict[str, str]:
        """Each stored user by their subject."""
        return {hash_user(user): user for user in self.stored.dataset.interactions.users}

    def _take_snapshot(self) -> Dataset:
        stored = self.stored.dataset
        has_writes = self._edits.version or self.events.has_changes
        if not has_writes and self._policy == Policy():
            return stored
        catalog, full_catalog = self._base.catalog, stored.catalog
        if self._edits.version:
            if self._catalogs_version != self._edits.version or not self._catalogs:
                self._catalogs = {
                    base: LiveCatalog(base, self._edits, self._variant_edits, earlier=self._catalogs.get(base))
                    for base in {catalog, full_catalog}
                }
                self._catalogs_version = self._edits.version
            catalog, full_catalog = self._catalogs[catalog], self._catalogs[full_catalog]
        if has_writes:
            self._interactions = LiveInteractions(self.events, full_catalog, self._interactions)
        return replace(
            self._base,
            catalog=catalog,
            unrestricted_catalog=full_catalog,
            interactions=self._interactions,
            policy=self._policy,
            origin=self._base,
        )


def _select_fitting_cells(cells: Mapping[str, Any], catalog: Catalog) -> dict[str, Any]:
    """Return the cells whose column the catalogue has, and with the type that they were written for."""
    expected: dict[str | None, Any] = {"number": (int, float), "categories": list, "category": str, "text": str}
    return {
        name: cell
        for name, cell in cells.items()
        if name in catalog.column_types and (cell is None or isinstance(cell, expected[catalog.column_types[name]]))
    }
