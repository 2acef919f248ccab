"""Passages' embeddings on disk. A passage that a recent index holds is never embedded again."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.errors import RecgraphError
from ...core.hashing import hash_bytes
from ...core.neural.encoder import Encoder
from .. import index_store
from .dense import embed_passages

MAX_REUSED_INDEXES = 50
"""How many of the latest indexes are searched for a passage."""
_BLOCK_SIZE = 50_000


def hash_passages(passages: Iterable[str]) -> np.ndarray:
    """Return a 64-bit key for each passage, by which its stored embedding is found."""
    digests = (hashlib.blake2b(passage.encode(), digest_size=8).digest() for passage in passages)
    return np.fromiter((int.from_bytes(digest, "little") for digest in digests), "<u8")


def load_text_embeddings(texts: Sequence[str], name: str, encoder: Encoder, index_dir: Path) -> np.ndarray:
    """Return the embeddings of a few texts that are no items, such as tags. They are stored under `name`."""

    def build() -> index_store.Arrays:
        return {"vectors": embed_passages(texts, np.arange(len(texts)), encoder, None, name)}

    recipe = {"texts": hash_bytes(hash_passages(texts).data), "encoder": encoder.identity}
    return index_store.load_or_build(index_dir, name, recipe, build)["vectors"]


class EmbeddingStore:
    """The stored embeddings of one catalogue.

    Args:
        passages: The text of every row.
        keys: What `hash_passages` returns for them.
        encoder: The embedding model.
        index_dir: Where this index is stored, and where earlier ones are searched for vectors.
    """

    def __init__(self, passages: Sequence[str], keys: np.ndarray, encoder: Encoder, index_dir: Path) -> None:
        self._passages = passages
        self._keys = keys
        self._encoder = encoder
        self._index_dir = index_dir
        self.recipe = {"catalogue": hash_bytes(keys.data), "encoder": encoder.identity}
        """Of the catalogue only the passages count, so a changed price leaves it the same."""
        self.path = index_store.index_path(index_dir, "dense", self.recipe)
        self.embedded_count = 0
        """How many passages this object has had to embed."""

    def load_vectors(self, mapped: bool = False) -> np.ndarray:
        """Return the (passages, dimensions) embeddings, after building them if none are stored.

        With `mapped`, the array is a read-only memory map of the file.
        """
        arrays = index_store.load_or_build(self._index_dir, "dense", self.recipe, self._build, mapped)
        return arrays["vectors"]

    def _build(self) -> index_store.Arrays:
        """Copy the vectors that recent indexes hold, and embed the other passages.

        Copying goes a block at a time, so that no second copy of the vectors is ever in memory.
        """
        missing_rows: np.ndarray = np.arange(len(self._keys))
        vectors = None
        recipe = {"encoder": self._encoder.identity}
        for path in self._list_recent_indexes():
            if not len(missing_rows):
                break
            # Skip an index that is another encoder's, has no keys, is damaged, or has just been deleted.
            with suppress(RecgraphError, FileNotFoundError):
                stored_keys = index_store.load_index(path, recipe, only="keys")["keys"]
                is_stored = np.isin(self._keys[missing_rows], stored_keys)
                if not is_stored.any():
                    continue
                index_store.check_index(path)
                rows = missing_rows[is_stored]
                order = np.argsort(stored_keys)
                stored_rows = order[np.searchsorted(stored_keys, self._keys[rows], sorter=order)]
                block_count = len(stored_rows) // _BLOCK_SIZE + 1
                for block in np.array_split(np.argsort(stored_rows), block_count):
                    copied = _read_vectors(path, stored_rows[block])
                    if vectors is None:
                        vectors = np.empty((len(self._keys), copied.shape[1]), np.float32)
                    vectors[rows[block]] = copied
                missing_rows = missing_rows[~is_stored]
        self.embedded_count = len(missing_rows)
        vectors = embed_passages(self._passages, missing_rows, self._encoder, vectors)
        return {"vectors": vectors, "keys": self._keys}

    def _list_recent_indexes(self) -> list[Path]:
        """Return the files of the latest dense indexes, newest first."""
        modified_ns = {}
        for path in self._index_dir.glob("dense-*.safetensors"):
            with suppress(FileNotFoundError):
                modified_ns[path] = path.stat().st_mtime_ns
        return sorted(modified_ns, key=modified_ns.__getitem__, reverse=True)[:MAX_REUSED_INDEXES]


def _read_vectors(path: Path, rows: np.ndarray) -> np.ndarray:
    """Copy some rows of a stored index. The file is unmapped again, so its pages leave memory."""
    return index_store.load_index(path, {}, only="vectors", mapped=True)["vectors"][rows]
