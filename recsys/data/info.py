"""Summaries of data sets: their counts and columns, and warnings about their quality."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ...core.notes import Note, note
from ...core.settings import Settings, read_settings
from ...core.sql import open_live_database
from ..catalog.catalog import Catalog
from ..catalog.policy_check import describe_lapses
from .dataset import Dataset
from .import_options import read_kept_options
from .import_store import ImportStore, count_rows
from .live.fold import merge_live_writes
from .live.journal import Journal
from .live.snapshots import LiveData
from .sources import BUILT_IN_DATASETS, resolve_source

_MIN_HISTORY_LENGTH = 3
_TITLE_SAMPLE_SIZE = 5000
_MIN_EPOCH_SECONDS = 1e8
_MAX_EPOCH_SECONDS = 5e9
"""Between these two, seconds since 1970 look like a date. Other times only give an order."""


def describe_dataset(data: str, settings: Settings) -> dict[str, Any]:
    """Return what `data_info` does, without the trained models."""
    source = resolve_source(data, settings.home)
    live = LiveData(source.load_version(), Journal(open_live_database(settings), source.name))
    version = merge_live_writes(live)
    dataset, manifest = version.dataset, version.manifest
    writes = {**manifest["live"]["writes"], "unfolded": sum(live.write_counts.values())}
    notes = manifest.get("notes", dataset.notes)
    warnings = [*notes, *catalog_warnings(dataset.catalog), *_check_interactions(dataset)]
    warnings += describe_lapses(live.read().policy, dataset.catalog)
    return {
        "name": source.name,
        **summarize_dataset(dataset),
        **describe_import(manifest),
        "live": writes,
        "notes": warnings,
    }


def describe_import(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `options` that an import's manifest keeps, and its `previous` version or None."""
    previous = manifest.get("previous")
    return {
        "options": [option.describe("kept") for option in read_kept_options(manifest)],
        "previous": previous and {"imported": previous["imported"], **previous["counts"]},
    }


def list_datasets() -> list[dict[str, Any]]:
    """List the data sets that have a name: the demo, the public ones and the imported ones.

    A public one says whether it is `downloaded`. An imported one has its counts.
    """
    home = read_settings().home
    imported_names = ImportStore.list_names(home)
    demo_name, *public_names = BUILT_IN_DATASETS
    datasets: list[dict[str, Any]] = [{"name": demo_name, "kind": "built in"}]
    for name in public_names:
        if name not in imported_names:
            downloaded = (home / "downloads" / name).exists()
            datasets.append({"name": name, "kind": "public", "downloaded": downloaded})
    for name in imported_names:
        manifest = ImportStore(home, name).read_manifest()
        datasets.append(
            {
                "name": name,
                "kind": "imported",
                **manifest["counts"],
                "imported": manifest["imported"],
            }
        )
    return datasets


def summarize_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return what `data_info` does, without the name, the notes and what `describe_import` adds.

    `sparsity`, `ratings` and `times` are None where the data has nothing to give them.
    """
    catalog = dataset.catalog
    interactions = dataset.interactions.source_frame
    counts = count_rows(dataset)
    sparsity = None
    if counts["users"]:
        sparsity = max(1 - len(interactions) / (counts["users"] * len(catalog)), 0)
    return {
        **counts,
        "sparsity": sparsity,
        "columns": [_summarize_column(catalog, name) for name in catalog.column_types],
        "ratings": _find_range(interactions, "rating"),
        "times": _format_as_dates(_find_range(interactions, "time")),
        "events": _summarize_events(interactions),
    }


def catalog_warnings(catalog: Catalog) -> list[Note]:
    """Return warnings about unusable or shared titles, and about mostly empty columns."""
    item_count = len(catalog)
    titles = catalog.frame["title"].gather_every(item_count // _TITLE_SAMPLE_SIZE + 1)
    warnings = []
    if (~titles.str.contains(r"\p{L}")).sum() > len(titles) / 2:
        message = "Most titles are unusable: they hold no letter. Import the data with --map title=COLUMN."
        warnings.append(note("unusable_titles", message))
    elif titles.n_unique() < len(titles) / 2:
        message = (
            f"Most titles are shared by several items, such as {titles.mode().min()!r}, so a title names no one item."
        )
        warnings.append(note("shared_titles", message))

    sparse = [name for name in catalog.column_types if catalog.frame[name].count() < item_count / 2]
    if sparse:
        names = ", ".join(sparse)
        message = f"Most items have no {names}. A request that requires it finds only the others."
        warnings.append(note("empty_columns", message))
    return warnings


def _check_interactions(dataset: Dataset) -> list[Note]:
    """Return warnings about cold items, short histories and missing timestamps."""
    interactions = dataset.interactions.source_frame
    if interactions.is_empty():
        message = "There are no interactions, so items are ranked by their text and columns."
        return [note("no_interactions", message)]

    warnings = []
    item_count = len(dataset.catalog)
    cold_count = item_count - interactions["row"].n_unique()
    if cold_count > item_count / 10:
        message = f"Items with no interaction are found by their text only: {cold_count:,}."
        warnings.append(note("cold_items", message))

    history_lengths = interactions["user"].unique_counts()
    short_count = (history_lengths < _MIN_HISTORY_LENGTH).sum()
    if short_count > len(history_lengths) / 2:
        message = f"Most users have under {_MIN_HISTORY_LENGTH} interactions: {short_count:,}."
        warnings.append(note("short_histories", message))

    if _find_range(interactions, "time") is None:
        message = "Interactions have no times, so their order in the file is taken as theirs."
        warnings.append(note("no_times", message))
    return warnings


def _summarize_column(catalog: Catalog, name: str) -> dict[str, Any]:
    cells = catalog.frame[name]
    column_type = "date" if name in catalog.date_columns else catalog.column_types[name]
    summary = {"name": name, "kind": column_type, "filled": cells.count() / len(cells)}
    if column_type in ("number", "date"):
        return summary | {"range": _find_range(catalog.frame, name)}
    examples = cells.drop_nulls().head(1).to_list()
    return summary | {"example": examples[0] if examples else None}


def _summarize_events(interactions: pl.DataFrame) -> list[dict[str, Any]]:
    """Return each event type's count and weight, lightest first."""
    if "weight" not in interactions:
        return []
    events = interactions.group_by("event").agg(pl.len(), pl.max("weight")).drop_nulls()
    return [
        {"event": event, "count": count, "weight": round(weight, 4)}
        for event, count, weight in events.sort("weight", "event").rows()
    ]


def _find_range(frame: pl.DataFrame, name: str) -> list[Any] | None:
    """Return a column's minimum and maximum, or None if it is absent or empty."""
    if name not in frame or not frame[name].count():
        return None
    return [frame[name].min(), frame[name].max()]


def _format_as_dates(times: list[float] | None) -> list[Any] | None:
    """Format times as YYYY-MM-DD, if they look like seconds or milliseconds since 1970."""
    if not times:
        return times
    for units_per_second in (1, 1000):
        seconds = [time / units_per_second for time in times]
        if all(_MIN_EPOCH_SECONDS < value < _MAX_EPOCH_SECONDS for value in seconds):
            datetimes = pl.from_epoch(pl.Series([int(value) for value in seconds]))
            return datetimes.dt.strftime("%F").to_list()
    return times
