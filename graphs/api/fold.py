"""`fold_data`, which writes a data set's live writes into its files. Servers run this module when a fold is due."""

import os
import sys
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.sql import open_live_database
from ...recsys.data.dataset import Dataset
from ...recsys.data.import_store import ImportStore
from ...recsys.data.live.fold import fold_journal
from ...recsys.data.live.journal import Journal
from ...recsys.data.live.snapshots import LiveData
from ...recsys.retrieval.indexes import TextIndexes
from ...recsys.retrieval.vector_cache import CachingEncoder
from ..context import Context
from ..runtime.resources import Resources

_NICENESS = 10


def fold_data(data: str) -> dict[str, int]:
    """Write an imported data set's live writes into its files, and build the indexes for them.

    It changes no data, and it is done for you from time to time. Requests and writes go on meanwhile.

    Args:
        data: The name under which it was imported.

    Returns:
        How many writes to `items` and to `interactions` were folded in.

    Raises:
        RecgraphError: If nothing was imported under that name, or the files can't be written.
    """
    resources = Resources(Context(data=data))
    home = resources.settings.home
    store = ImportStore(home, data)
    database = open_live_database(resources.settings)
    replaced_indexes: list[str] = []

    def prepare(dataset: Dataset, manifest: dict[str, Any]) -> None:
        index_dir = home / "indexes"
        older_files = _list_index_files(index_dir)
        engine = resources.build_engine(dataset, resources.settings.encoder)
        for key, encoder in (("index", engine.encoder), ("multilingual_index", resources.multilingual_encoder)):
            if key == "index" or manifest.get(key):
                caching_encoder = CachingEncoder(encoder, database)
                embeddings = TextIndexes(dataset.catalog, caching_encoder, index_dir).embeddings
                embeddings.load_vectors(mapped=True)
                manifest[key] = embeddings.path.name
                caching_encoder.remove_old_vectors()
        engine.load_indexes()
        built = _list_index_files(index_dir) - older_files - {manifest["index"], manifest.get("multilingual_index")}
        built_kinds = set(map(_get_index_kind, built))
        earlier = manifest["live"]["indexes"]
        replaced_indexes.extend(name for name in earlier if _get_index_kind(name) in built_kinds)
        manifest["live"]["indexes"] = sorted({*earlier, *built} - set(replaced_indexes))

    with store.write_lock():
        store.check_exists()
        live = LiveData(store.read(), Journal(database, data))
        fold_journal(store, live, prepare)
    for name in replaced_indexes:
        (home / "indexes" / name).unlink(missing_ok=True)
    return live.write_counts


def _list_index_files(folder: Path) -> set[str]:
    return {path.name for path in folder.glob("*.safetensors")}


def _get_index_kind(file_name: str) -> str:
    return file_name.rpartition("-")[0]


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        fold_data(sys.argv[1])
    except RecgraphError as error:
        sys.exit(str(error))
