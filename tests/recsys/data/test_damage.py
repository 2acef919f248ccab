"""A stored file that has changed is built again, or refused by name."""

import shutil

import numpy as np
import polars as pl
import pytest

from recgraph.graphs import RecgraphError, erase_user, import_data, restore_data
from recgraph.recsys import index_store
from recgraph.recsys.data import storage
from recgraph.recsys.data.import_store import ImportStore
from recgraph.recsys.retrieval.embedding_store import EmbeddingStore, hash_passages
from tests.damage import flip_bit

ITEMS = {"id": ["1", "2"], "title": ["Lamp", "Rug"], "price": [10.5, 20]}
EVENTS = {"user": ["ann", "bob", "bob"], "item": ["1", "2", "9"]}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    import_data("shop", ITEMS, EVENTS, embed=False)
    return ImportStore(tmp_path, "shop")


def find_file(store, name):
    (path,) = store.manifest_path.parent.rglob(name)
    return path


def read_content(store):
    version = store.read()
    frames = (version.dataset.catalog.frame, version.dataset.interactions.frame, version.unmatched_interactions)
    return [frame.to_dicts() for frame in frames], version.dataset.notes, version.manifest


@pytest.mark.parametrize("name", [*storage.DATASET_FILES, "waiting.parquet", "import.json"])
def test_no_flipped_bit_changes_a_data_set_in_silence(store, name):
    path = find_file(store, name)
    intact = path.read_bytes()
    content = read_content(store)
    for position in range(0, len(intact), len(intact) // 25):
        path.write_bytes(intact)
        flip_bit(path, position)
        try:
            assert read_content(store) == content
        except RecgraphError as error:
            assert str(error).startswith(f"{path} ")


def test_the_message_names_the_file_and_a_remedy_that_works(store):
    flip_bit(find_file(store, "items.parquet"))
    with pytest.raises(RecgraphError, match=r"items.parquet is damaged.*import all the files of shop again"):
        store.read()
    assert import_data("shop", ITEMS, EVENTS, embed=False)["items"] == len(store.read().dataset.catalog) == 2


def test_a_damaged_kept_version_is_not_restored(store):
    kept = find_file(store, "items.parquet")
    import_data("shop", ITEMS | {"price": [1, 2]}, embed=False)
    flip_bit(kept)
    with pytest.raises(RecgraphError, match=r"items.parquet is damaged. It belongs to the kept version"):
        restore_data("shop")
    assert store.read().dataset.catalog.frame["price"].to_list() == [1, 2]


def test_a_file_without_a_checksum_opens(store):
    path = find_file(store, "items.parquet")
    pl.read_parquet(path.read_bytes()).write_parquet(path)
    assert store.read().dataset.catalog.titles[0] == "Lamp"


def test_an_erasure_that_dies_before_its_manifest_leaves_files_that_open_and_are_checked(store, monkeypatch):
    monkeypatch.setattr(ImportStore, "write_manifest", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erase_user("shop", "bob")
    assert store.read().dataset.interactions.frame["user"].to_list() == ["ann"]
    flip_bit(find_file(store, "interactions.parquet"))
    with pytest.raises(RecgraphError, match=r"interactions.parquet is damaged"):
        store.read()


def test_a_damaged_split_is_written_again(store, tmp_path):
    storage.save_dataset(store.read().dataset, split := tmp_path / "splits" / "a")
    flip_bit(split / "items.parquet")
    storage.save_dataset(store.read().dataset, split)
    assert storage.load_dataset(split).catalog.frame["price"].to_list() == ITEMS["price"]


def test_an_erasure_deletes_a_split_that_is_too_damaged_to_tell_whom_it_holds(store, tmp_path):
    shutil.copytree(find_file(store, "items.parquet").parent, split := tmp_path / "splits" / "a")
    flip_bit(split / "interactions.parquet")
    erase_user("shop", "bob")
    assert not split.exists()


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("harm", [flip_bit, lambda path: path.write_bytes(path.read_bytes()[:-9])], ids=["bit", "cut"])
def test_a_damaged_index_is_built_again_with_a_warning(tmp_path, caplog, harm, mapped):
    def load():
        return index_store.load_or_build(tmp_path, "knn", {}, lambda: {"rows": np.arange(500)}, mapped)["rows"].tolist()

    load()
    harm(path := index_store.index_path(tmp_path, "knn", {}))
    assert load() == list(range(500))
    assert caplog.messages == [f"{path} is damaged, so it is built again."]


def test_damaged_embeddings_are_not_copied_into_a_new_index(tmp_path, demo):
    def embed(passages):
        embeddings = EmbeddingStore(passages, hash_passages(passages), demo.encoder, tmp_path)
        embeddings.load_vectors()
        return embeddings

    flip_bit(embed(["a lamp"]).path)
    assert embed(["a lamp", "a rug"]).embedded_count == 2
