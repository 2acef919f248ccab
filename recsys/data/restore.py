"""`restore_data`, which undoes an import."""

from dataclasses import replace
from typing import Any
from uuid import uuid4

from ...core.errors import RecgraphError
from ...core.notes import note
from ...core.settings import read_settings
from ...core.sql import open_live_database
from .import_options import (
    read_kept_options,
)
from .import_store import DatasetVersion, ImportStore, count_rows
from .info import catalog_warnings, describe_import, summarize_dataset
from .live.journal import PART_KINDS, Journal
from .live.record import LiveRecord
from .live.supersession import Supersession
from .user_files import ParsedImport
from .version_changes import compare_versions
from .version_merge import merge_with_previous, read_previous_version


def restore_data(name: str) -> dict[str, Any]:
    """Bring back an imported data set as it was before its last change, with the options that it had then.

    The two versions change places, so a second call undoes the first. If the last import replaced only one part,
    the live writes to the other stay.

    Args:
        name: The name under which it was imported.

    Returns:
        The keys of `data_info`, and `changes`, `interaction_changes` and `superseded`, as `import_data` does.

    Raises:
        RecgraphError: If there is no such data set, or it has no earlier version.
    """
    settings = read_settings()
    store = ImportStore(settings.home, name)
    journal = Journal(open_live_database(settings), name)
    with store.write_lock():
        store.check_exists()
        manifest = store.read_manifest()
        if not manifest.get("previous"):
            raise RecgraphError(f"{name} has no earlier version to restore. Import the files that you want.")
        current = read_previous_version(store, journal, required=False)
        restored = store.read(previous=True)
        manifest = dict(current.manifest) if current else manifest
        parts = (current and manifest.get("replaced")) or list(PART_KINDS)
        supersession = Supersession(journal, manifest, dict.fromkeys(parts, lambda: uuid4().hex))
        record = supersession.record
        earlier_writes = LiveRecord.from_manifest(restored.manifest).writes
        has_later_writes = any(count != earlier_writes.get(part, 0) for part, count in record.writes.items())
        record.writes = earlier_writes | record.writes
        record.lineage = uuid4().hex
        additions = {"live": record.model_dump(), "replaced": parts}
        if current and has_later_writes:
            restored = _keep_other_part(restored, current, parts[0], name)
            store.write(replace(restored, manifest={**restored.manifest, **additions}), manifest)
        else:
            store.write_manifest({**restored.manifest, **additions}, manifest)
        changes = compare_versions(current, restored, name)
        supersession.commit(store)
        stored = describe_import(store.read_manifest())

    notes = [*restored.manifest["notes"], *catalog_warnings(restored.dataset.catalog)]
    restored_options = read_kept_options(restored.manifest)
    lost_options = [str(option) for option in read_kept_options(manifest) if option not in restored_options]
    if lost_options:
        message = f"The restored version was imported without {' '.join(lost_options)}, so that is no longer kept."
        notes.append(note("dropped_options", message))
    return {
        "name": name,
        **summarize_dataset(restored.dataset),
        **stored,
        "changes": changes.items,
        "interaction_changes": changes.interactions,
        "superseded": sum(supersession.counts.values()),
        "notes": notes + changes.notes + supersession.describe(name),
    }


def _keep_other_part(restored: DatasetVersion, current: DatasetVersion, part: str, name: str) -> DatasetVersion:
    """Return a version with this part of the restored one, and the other part of the current one."""
    of_items, of_interactions = (restored, current) if part == "items" else (current, restored)
    merged = merge_with_previous(ParsedImport(of_items.dataset.catalog), of_interactions, name)
    return replace(merged, manifest={**restored.manifest, "counts": count_rows(merged.dataset)})
