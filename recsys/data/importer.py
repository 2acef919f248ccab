"""`import_data`, which stores or updates a data set under a name."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.settings import Settings, read_settings
from ...core.sql import open_live_database
from ..catalog.catalog import Catalog, hash_frame
from ..catalog.policy_check import describe_lapses
from . import sources
from .dataset import (
    Dataset,
)
from .datasets import amazon
from .import_options import (
    MULTILINGUAL,
    ImportOptions,
    Option,
    find_dropped_options,
    read_kept_options,
    validate_options,
)
from .import_store import DatasetVersion, ImportStore
from .info import catalog_warnings, describe_import, summarize_dataset
from .io.column_types import ColumnType
from .io.table import DateOrder, DecimalMark
from .live.journal import Journal
from .live.supersession import Supersession
from .user_files import ParsedImport, read_user_data
from .version_changes import compare_versions, have_same_data
from .version_merge import is_derived, merge_with_previous, read_previous_version, replace_rows_with_ids


def import_data(
    name: str,
    items: Any = None,
    interactions: Any = None,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    types: Mapping[str, ColumnType] | None = None,
    weights: Mapping[str, float] | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    sheets: Sequence[str] = (),
    embed: bool = True,
    multilingual: bool = False,
    drop_options: Sequence[str] = (),
) -> dict[str, Any]:
    """Store files or frames as a data set, and report what was understood, changed and dropped.

    If the name was imported before, each part that is given replaces that part, and the other stays.
    The version before is kept for `restore_data`. The options are kept too, and apply to later
    imports of their part.

    Args:
        name: The name by which `data` will select the data set.
        items: The catalogue, as a path or a Polars or pandas frame. It may also be a folder in a
            known layout.
        interactions: The interactions, as a path or a frame.
        columns: Maps a role, such as `id` or `title`, or an attribute's new name, to a column. Of
            several columns, each table uses the one that it has.
        types: The types of attributes, by column, in the place of the inferred ones. `skip` drops
            a column of either part.
        weights: The weights of event types, such as `{"view": 0.2}`.
        dates: How to read 03/04/2024, where no other cell settles it.
        decimal: How to read 1.250, where no other cell settles it.
        sheets: The sheets of a workbook to choose from. By default, all visible ones.
        embed: Whether to embed new items during the import, and not at the first request.
        multilingual: Whether to embed the items for requests in other languages too. Later imports
            of the name then keep that index up to date. With no files, it embeds the stored items.
        drop_options: The kept options to forget, by the `name` that `data_info` gives them, such as
            `type:margin`. Also `multilingual`, or `all`. It needs no files.

    Returns:
        The keys of `data_info`, and four more: `understood` says which column was taken for what,
        `changes` counts the items that were added, changed, removed and embedded,
        `interaction_changes` the interactions that were added and removed, and `superseded` the live
        writes to the replaced parts. The `status` of each of
        the `options` is `given`, `kept` (and applied), `unused` (but still kept) or `dropped`.

    Raises:
        RecgraphError: If the name is invalid, an option is invalid or would have no effect, or the
            data can't be read or stored.
    """
    settings = read_settings()
    store = ImportStore(settings.home, name)
    options = validate_options(
        columns=columns,
        types=types,
        weights=weights,
        dates=dates,
        decimal=decimal,
        sheets=sheets,
    )
    drop_names = [drop_options] if isinstance(drop_options, str) else list(drop_options)
    has_inputs = items is not None or interactions is not None
    if not has_inputs and not ((multilingual or drop_names) and store.manifest_path.exists()):
        raise RecgraphError("There is nothing to import. Give --items FILE, --interactions FILE, or a folder.")
    if not has_inputs and options.to_list():
        raise RecgraphError(
            f"{options.to_list()[0]} would have no effect without a file. Give the file that it is for."
        )
    if multilingual and not embed:
        raise RecgraphError("--multilingual embeds the items, which --no-embed forbids. Give one of them.")

    journal = Journal(open_live_database(settings), name)
    with store.write_lock():
        old_manifest = store.read_manifest() if store.manifest_path.exists() else {}
        kept = read_kept_options(old_manifest)
        dropped = find_dropped_options(kept, drop_names)
        kept = [option for option in kept if option not in dropped]
        file_options = [option for option in kept if option != MULTILINGUAL]

        parsed, previous = _read_inputs_and_store(store, journal, items, interactions, options, file_options)
        if previous:
            old_manifest = dict(previous.manifest)
        version = merge_with_previous(parsed, previous, name)
        catalog = version.dataset.catalog
        statuses = dict(parsed.option_statuses)
        other_options = [option for option in file_options if option.part not in parsed.parts]

        supersession = Supersession(journal, old_manifest or None, _list_fingerprints(parsed))
        summary = summarize_dataset(version.dataset)
        manifest = {
            "live": supersession.record.model_dump(),
            "imported": datetime.now(UTC).isoformat(timespec="seconds"),
            "counts": {key: summary[key] for key in ("items", "users", "interactions")},
            **version.manifest,
            "options": [asdict(option) for option in (*other_options, *statuses)],
            "index": old_manifest.get("index"),
            "multilingual_index": old_manifest["multilingual_index"] if MULTILINGUAL in kept else None,
        }
        embedded_count = 0
        policy = journal.read_policy()
        visible = catalog.drop_columns(policy.private)
        if embed:
            manifest["index"], embedded_count = _embed_items(visible, settings.encoder, settings)
        if embed and (multilingual or MULTILINGUAL in kept):
            manifest["multilingual_index"], count = _embed_items(visible, settings.multilingual_encoder, settings)
            embedded_count = max(embedded_count, count)
            statuses[MULTILINGUAL] = "given" if multilingual else "kept"

        changes = compare_versions(previous, version, name)
        # An import that is run twice must not push out the version that it replaced.
        is_changed = previous is not None and not have_same_data(previous, version)
        manifest["replaced"] = list(_list_fingerprints(parsed)) if is_changed else old_manifest.get("replaced")
        store.write(replace(version, manifest=manifest), old_manifest if is_changed else old_manifest.get("previous"))
        supersession.commit(store)
        stored = describe_import(store.read_manifest())

    option_report = [option.describe("dropped") for option in dropped]
    option_report += [option.describe(status) for option, status in statuses.items()]
    option_notes = _check_kept_options(statuses, dropped, parsed.parts) + describe_lapses(policy, catalog)
    return {
        "name": name,
        **summary,
        "options": option_report,
        "previous": stored["previous"],
        "understood": parsed.column_report,
        "changes": {**changes.items, "embedded": embedded_count},
        "interaction_changes": changes.interactions,
        "superseded": sum(supersession.counts.values()),
        "notes": manifest["notes"]
        + option_notes
        + catalog_warnings(catalog)
        + changes.notes
        + supersession.describe(name),
    }


def _read_inputs_and_store(
    store: ImportStore, journal: Journal, items: Any, interactions: Any, options: ImportOptions, kept: Sequence[Option]
) -> tuple[ParsedImport, DatasetVersion | None]:
    """Return the parsed inputs, and the stored version if there is one."""
    parsed = ParsedImport()
    if items is not None:
        parsed = _read_inputs(items, interactions, options, kept, None)
    previous = None
    if store.manifest_path.exists():
        previous = read_previous_version(store, journal, required=len(parsed.parts) < 2)
    if items is None and interactions is not None:
        # A catalogue that was made from interactions is replaced with them.
        catalog = previous.dataset.catalog if previous and not is_derived(previous.manifest) else None
        parsed = _read_inputs(None, interactions, options, kept, catalog)
    return parsed, previous


def _read_inputs(
    items: Any, interactions: Any, options: ImportOptions, kept: Sequence[Option], catalog: Catalog | None
) -> ParsedImport:
    """Read the inputs as a public data set if they are in its layout, or else as plain tables."""
    if isinstance(items, str | os.PathLike):
        items_path = Path(items).expanduser()
        has_options = options != ImportOptions()
        if isinstance(interactions, str | os.PathLike) and not has_options and not kept:
            reviews_path = Path(interactions).expanduser()
            if amazon.is_category_pair(reviews_path, items_path):
                return _convert_to_import(amazon.read_amazon(reviews_path, items_path), kept)
        source = sources.detect_source(items_path) if interactions is None else None
        if source and source.table_files:
            items, interactions = source.table_files
        elif source and has_options:
            raise RecgraphError(f"{items} is in a public layout, which takes no options. Leave them out.")
        elif source:
            return _convert_to_import(source.load(), kept)

    try:
        return read_user_data(items, interactions, options, kept, catalog)
    except RecgraphError as error:
        inputs = {"items": items, "interactions": interactions}
        relevant = {option.name: str(option) for option in kept if inputs[option.part] is not None}
        if not relevant:
            raise
        raise RecgraphError(
            f"{error} The data set keeps {' '.join(relevant.values())}. "
            f"To go without one, add the like of --drop-option {next(iter(relevant))}."
        ) from error


def _check_kept_options(statuses: Mapping[Option, str], dropped: Sequence[Option], read_parts: list[str]) -> list[Note]:
    """Return notes on the kept options that found nothing to apply to, and the dropped ones that still show."""
    notes = []
    for option, status in statuses.items():
        if status == "unused":
            message = (
                f"The kept option {option} applies to nothing in these {option.part}. "
                f"It stays, unless you add --drop-option {option.name}."
            )
            notes.append(note("unused_option", message))
    for option in dropped:
        if option.part not in read_parts and option != MULTILINGUAL:
            message = f"The stored {option.part} stay as {option} made them, until you import them again."
            notes.append(note("dropped_options", message))
    return notes


def _convert_to_import(dataset: Dataset, kept: Sequence[Option]) -> ParsedImport:
    """Wrap a public data set, to which no kept option applies."""
    statuses = dict.fromkeys(kept, "unused")
    return ParsedImport(dataset.catalog, replace_rows_with_ids(dataset), dataset.notes, option_statuses=statuses)


def _list_fingerprints(parsed: ParsedImport) -> dict[str, Callable[[], str]]:
    """Return, for each part that an import replaces, a function that computes a digest of its rows."""
    fingerprints: dict[str, Callable[[], str]] = {}
    if parsed.catalog:
        fingerprints["items"] = partial(getattr, parsed.catalog, "fingerprint")
    if parsed.interactions is not None:
        fingerprints["interactions"] = partial(hash_frame, parsed.interactions)
    return fingerprints


def _embed_items(catalog: Catalog, encoder: str, settings: Settings) -> tuple[str, int]:
    """Embed the items, and return the name of the index's file and how many were newly embedded.

    This runs before the data set is replaced, so that no request waits for it.
    """
    from ...core.neural.encoder import Encoder
    from ..retrieval.indexes import TextIndexes

    indexes = TextIndexes(catalog, Encoder(encoder), settings.home / "indexes")
    embeddings = indexes.embeddings
    embeddings.load_vectors()
    return embeddings.path.name, embeddings.embedded_count
