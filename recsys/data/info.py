"""What a data set holds, and what may be wrong with it."""

from typing import Any

import polars as pl

from ...core.notes import Note, note
from ...core.settings import read_settings
from ..catalog.catalog import Catalog
from .dataset import Dataset
from .import_store import ImportStore
from .sources import BUILT_IN_DATASETS, resolve_source

_FEW = 3
_YEARS = (1e8, 5e9)
"""Seconds since 1970 that look like a date. Other times only give an order."""


def data_info(data: str | None = None) -> dict[str, Any]:
    """The counts, sparsity, columns and warnings of any data set."""
    settings = read_settings()
    source = resolve_source(data or settings.data, settings.home)
    dataset, imported = source.load(), ImportStore.find(settings.home, source.name)
    notes = imported.read_manifest()["notes"] if imported else dataset.notes
    warnings = [*notes, *catalog_warnings(dataset.catalog), *_interaction_warnings(dataset)]
    return {"name": source.name, **summarize_dataset(dataset), "notes": warnings}


def list_datasets() -> list[dict[str, Any]]:
    """Those that have a name. A public one is `downloaded` or not; an imported one has its counts."""
    home = read_settings().home
    records = {name: ImportStore(home, name).read_manifest() for name in ImportStore.list_names(home)}
    own = [
        {"name": name, "kind": "imported", **it["counts"], "imported": it["imported"]} for name, it in records.items()
    ]
    public = [
        {"name": name, "kind": "public", "downloaded": (home / "downloads" / name).exists()}
        for name in BUILT_IN_DATASETS[1:]
        if name not in records
    ]
    return [{"name": BUILT_IN_DATASETS[0], "kind": "built in"}, *public, *own]


def summarize_dataset(dataset: Dataset) -> dict[str, Any]:
    catalog, events = dataset.catalog, dataset.interactions.source_frame
    users = events.select(pl.col("user").hash().n_unique()).item()  # hashes compare in a quarter of the time
    weights = events.group_by("event").agg(pl.len(), pl.max("weight")).drop_nulls() if "weight" in events else None
    return {
        "items": len(catalog),
        "users": users,
        "interactions": len(events),
        "sparsity": max(1 - len(events) / (users * len(catalog)), 0) if users else None,
        "columns": [_column(catalog, name) for name in catalog.column_types],
        "ratings": _range(events, "rating"),
        "times": _days(_range(events, "time")),
        "events": []
        if weights is None
        else [{"event": e, "count": n, "weight": round(w, 4)} for e, n, w in weights.sort("weight", "event").rows()],
    }


def catalog_warnings(catalog: Catalog) -> list[Note]:
    titles, size = catalog.frame["title"], len(catalog)
    sample = titles.gather_every(size // 5000 + 1)
    found = []
    if (~sample.str.contains(r"\p{L}")).sum() > len(sample) / 2:
        text = "Most titles are unusable: they hold no letter. Import the data with --map title=COLUMN."
        found.append(note("unusable_titles", text))
    elif sample.n_unique() < len(sample) / 2:
        text = (
            f"Most titles are shared by several items, such as {sample.mode().min()!r}, so a title names no one item."
        )
        found.append(note("shared_titles", text))
    if sparse := [name for name in catalog.column_types if catalog.frame[name].count() < size / 2]:
        text = f"Most items have no {', '.join(sparse)}. A request that requires it finds only the others."
        found.append(note("empty_columns", text))
    return found


def _interaction_warnings(dataset: Dataset) -> list[Note]:
    events, size = dataset.interactions.source_frame, len(dataset.catalog)
    if events.is_empty():
        return [note("no_interactions", "There are no interactions, so items are ranked by their text and columns.")]
    lengths = events["user"].unique_counts()
    found = []
    if (cold := size - events["row"].n_unique()) > size / 10:
        found.append(note("cold_items", f"Items with no interaction are found by their text only: {cold:,}."))
    if (short := (lengths < _FEW).sum()) > len(lengths) / 2:
        found.append(note("short_histories", f"Most users have under {_FEW} interactions: {short:,}."))
    if _range(events, "time") is None:
        found.append(note("no_times", "Interactions have no times, so their order in the file is taken as theirs."))
    return found


def _column(catalog: Catalog, name: str) -> dict[str, Any]:
    cells, kind = catalog.frame[name], "date" if name in catalog.date_columns else catalog.column_types[name]
    about = {"name": name, "kind": kind, "filled": cells.count() / len(cells)}
    if kind in ("number", "date"):
        return about | {"range": _range(catalog.frame, name)}
    first = cells.drop_nulls().head(1).to_list()
    return about | {"example": first[0] if first else None}


def _range(frame: pl.DataFrame, name: str) -> list[Any] | None:
    return [frame[name].min(), frame[name].max()] if name in frame and frame[name].count() else None


def _days(times: list[float] | None) -> list[Any] | None:
    for unit in (1, 1000) if times else ():
        if times and all(_YEARS[0] < time / unit < _YEARS[1] for time in times):
            return pl.from_epoch(pl.Series([int(time / unit) for time in times])).dt.strftime("%F").to_list()
    return times
