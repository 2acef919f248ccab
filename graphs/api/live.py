"""Live writes to a data set: its items, its events, and the erasure of a user.

Each is stored before it returns, and counts in the next request of every server that shares the store.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from ...core.errors import RecgraphError
from ...core.notes import note
from ...core.text import join_words, truncate
from ...recsys.data.dataset import Dataset
from ...recsys.data.live.erasure import erase_from_splits, erase_from_versions
from ...recsys.data.live.event_writes import check_events, read_events
from ...recsys.data.live.item_writes import check_items, check_removals, read_items
from ...recsys.data.live.journal import Entry, hash_user
from ..context import Context
from ..runtime.resources import Resources
from .memory import Memory

MIN_ITEMS_TO_LOAD_ENCODER = 10
"""A process that has not loaded the encoder leaves fewer new texts than this to the next request."""
_MAX_NAMED_IDS = 5
_MAX_ID_LENGTH = 60


def upsert_items(data: str, items: Any) -> dict[str, Any]:
    """Add items, or change only the columns that are given. A batch with a bad row changes nothing.

    Args:
        data: The data set's name.
        items: Dictionaries such as `{"id": "7", "price": 12}`, a frame, or a file's path. A new item needs a `title`.
            None empties a cell, whereas the empty cells of a frame or a file change nothing. `"hidden": True` keeps
            an item out of all lists. A variant's SKU, as the id, changes that variant.

    Returns:
        How many items were `added`, `changed` and `unchanged`, and `notes`.

    Raises:
        RecgraphError: If a row is bad, which it names; or if there is no such data set.
    """
    resources = Resources(Context(data=data))
    live = resources.live_data
    options = live.get_options("items")
    checked_catalog = live.read().full_catalog
    rows = read_items(items, checked_catalog, options)
    batch = check_items(rows, checked_catalog, options)
    # New text is embedded before it is stored, so that its writer waits and no request does.
    if len(batch.reworded) >= (1 if resources.encoder.is_loaded else MIN_ITEMS_TO_LOAD_ENCODER):
        resources.engine.embed_ahead(batch.reworded)

    def build_entries(dataset: Dataset) -> list[Entry]:
        nonlocal batch, checked_catalog
        if dataset.full_catalog is not checked_catalog:  # another write has changed the items
            checked_catalog = dataset.full_catalog
            batch = check_items(rows, checked_catalog, options)
        return batch.entries

    live.write(build_entries)
    return {**batch.counts, "notes": batch.notes}


def remove_items(data: str, ids: Iterable[str] | str) -> dict[str, Any]:
    """Remove items. Their interactions are set aside, and count again if an item with the same id is added.

    Args:
        data: The data set's name.
        ids: The items' ids, or one id. An id that the catalogue lacks is no error, so a removal may be repeated.

    Returns:
        How many items were `removed`, and `notes`, which name the unknown ids.

    Raises:
        RecgraphError: If an id is a variant's, or no item would be left.
    """
    wanted = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
    entries: list[Entry] = []
    unknown: list[str] = []

    def build_entries(dataset: Dataset) -> list[Entry]:
        nonlocal entries, unknown
        entries, unknown = check_removals(wanted, dataset.full_catalog)
        return entries

    Resources(Context(data=data)).live_data.write(build_entries)
    notes = []
    if unknown:
        examples = join_words([repr(truncate(item, _MAX_ID_LENGTH)) for item in unknown[:_MAX_NAMED_IDS]])
        notes.append(note("unknown_item", f"Ids that the catalogue lacks: {len(unknown):,}, such as {examples}."))
    return {"removed": len(entries), "notes": notes}


def get_item(data: str, item: str) -> dict[str, Any] | None:
    """Return an item as it is now, without the policy's private columns.

    Args:
        data: The data set's name.
        item: The item's id, or a variant's SKU.

    Returns:
        Its `id`, `title` and `attributes`, and whether it is `hidden`; or None if there is no such item.
    """
    catalog = Resources(Context(data=data)).live_data.read().catalog
    row = catalog.find_row(str(item))
    if row is None:
        return None
    found = catalog.item(row)
    is_hidden = catalog.read_state(row).is_hidden
    return {"id": found.id, "title": found.title, "attributes": found.attributes, "hidden": is_hidden}


def add_events(data: str, events: Any) -> dict[str, Any]:
    """Append events to the users' histories. A batch with a bad row changes nothing, and a repeat counts once.

    Args:
        data: The data set's name.
        events: Dictionaries, a frame or a file's path, with `user`, `item` and `event`, such as view or purchase.
            `time`, `request_id`, `order`, `rating` and `text` are optional. The time is by default that of arrival.

    Returns:
        How many events were `added`, how many were `repeated` deliveries, and `notes`.

    Raises:
        RecgraphError: If a row is bad, which it names; or if there is no such data set.
    """
    (report,) = add_event_batches(data, [events])
    if isinstance(report, RecgraphError):
        raise report
    return report


def add_event_batches(data: str, batches: Sequence[Any]) -> list[dict[str, Any] | RecgraphError]:
    """Store several callers' events in one transaction, and return each one's report, or its own error."""
    live = Resources(Context(data=data)).live_data
    options = live.get_options("interactions")
    reports: list[dict[str, Any] | RecgraphError] = []
    batches = [list(events) if isinstance(events, Iterator) else events for events in batches]  # a retry reads again

    def build_entries(dataset: Dataset) -> list[Entry]:
        reports.clear()
        entries: list[Entry] = []
        identities: set[Hashable] = set()
        for events in batches:
            try:
                batch = check_events(read_events(events, options), dataset, live.events, live.event_weights, identities)
            except RecgraphError as error:
                reports.append(error)
                continue
            entries += batch.entries
            identities |= batch.identities
            reports.append({"added": len(batch.entries), "repeated": batch.repeated_count, "notes": batch.notes})
        return entries

    live.write(build_entries)
    return reports


def erase_user(data: str, user: str) -> dict[str, int]:
    """Erase a user from one data set: all that `Memory.forget` does, and their events, imported or live.

    The events also leave the kept version and the benchmarks' splits. Trained weights stay until the next training.

    Args:
        data: The data set's name.
        user: The user's name. An unknown one is no error, so an erasure may be repeated.

    Returns:
        The counts of `Memory.forget`, and how many `events` and `splits` were erased.

    Raises:
        RecgraphError: If there is no such data set, or a file can't be rewritten. Then call it again.
    """
    context = Context(data=data)
    memory = Memory(user, context)
    resources = Resources(context)
    if not resources.source.is_writable:
        return {**memory.forget(), "events": 0, "splits": 0}
    live = resources.live_data
    subject = hash_user(memory.user)
    event_count = len(live.export_events(memory.user))
    # The journal goes first: from here on no server reads the events, whatever happens to the files.
    live.write(lambda _: [Entry("erasure", subject, {})])
    catalog = live.read().full_catalog
    erasure = live.journal.find_latest(subject, "erasure")
    live.journal.delete_events_of(subject, before=erasure.position if erasure else live.position)
    if store := resources.source.store:
        with store.write_lock():
            erase_from_versions(store, [subject])
    split_count = erase_from_splits(resources.settings.home, catalog.base.rows, [subject])
    return {**memory.forget(), "events": event_count, "splits": split_count}
