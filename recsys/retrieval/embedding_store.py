"""Passages' vectors on disk. A passage that a recent index holds is never embedded again."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.errors import RecgraphError
from ...core.neural.encoder import Encoder
from .. import index_store
from .dense import embed_passages

MAX_REUSED_INDEXES = 50
"""How many of the latest indexes are searched for a passage."""
_BLOCK = 50_000


def hash_passages(passages: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(passage.encode(), digest_size=8).digest() for passage in passages)
    return np.fromiter((int.from_bytes(digest, "little") for digest in digests), "<u8")


class EmbeddingStore:
    def __init__(self, passages: Sequence[str], keys: np.ndarray, encoder: Encoder, folder: Path) -> None:
        self._passages, self._keys, self._encoder, self._folder = passages, keys, encoder, folder
        self.recipe = {"catalogue": hashlib.sha256(keys.data).hexdigest()[:16], "encoder": encoder.identity}
        """It changes with the passages alone, and so not with a price."""
        self.path = index_store.index_path(folder, "dense", self.recipe)
        self.embedded_count = 0
        """How many passages this object has had to embed."""

    def load_vectors(self, mapped: bool = False) -> np.ndarray:
        return index_store.load_or_build(self._folder, "dense", self.recipe, self._build, mapped)["vectors"]

    def _build(self) -> index_store.Arrays:
        """No second copy of the vectors is ever in memory."""
        lacking: np.ndarray = np.arange(len(self._keys))
        vectors = None
        for path in self._latest():
            if not len(lacking):
                break
            with suppress(RecgraphError, FileNotFoundError):  # another encoder's, one with no keys, or gone
                keys = index_store.load_index(path, {"encoder": self._encoder.identity}, only="keys")["keys"]
                if (held := np.isin(self._keys[lacking], keys)).any():
                    order = np.argsort(keys)
                    places = order[np.searchsorted(keys, self._keys[lacking[held]], sorter=order)]
                    rows = lacking[held]
                    for part in np.array_split(np.argsort(places), len(places) // _BLOCK + 1):
                        given = index_store.load_index(path, {}, only="vectors", mapped=True)["vectors"][places[part]]
                        if vectors is None:
                            vectors = np.empty((len(self._keys), given.shape[1]), np.float32)
                        vectors[rows[part]] = given
                    lacking = lacking[~held]
        self.embedded_count = len(lacking)
        return {"vectors": embed_passages(self._passages, lacking, self._encoder, vectors), "keys": self._keys}

    def _latest(self) -> list[Path]:
        written = {}
        for path in self._folder.glob("dense-*.safetensors"):
            with suppress(FileNotFoundError):
                written[path] = path.stat().st_mtime_ns
        return sorted(written, key=written.__getitem__, reverse=True)[:MAX_REUSED_INDEXES]
