"""Passages' vectors on disk. A passage that a recent index holds is never embedded again."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.errors import RecgraphError
from ..core.neural.encoder import Encoder
from . import stored
from .search import embed

DONORS = 50
"""How many of the latest indexes are searched for a passage."""


class Embeddings:
    def __init__(self, passages: Sequence[str], encoder: Encoder, folder: Path) -> None:
        self._passages, self._encoder, self._folder = passages, encoder, folder
        digests = b"".join(hashlib.blake2b(passage.encode(), digest_size=8).digest() for passage in passages)
        self._keys = np.frombuffer(digests, "<u8")
        self.recipe = {"catalogue": hashlib.sha256(digests).hexdigest()[:16], "encoder": encoder.identity}
        """It changes with the passages alone, and so not with a price."""
        self.path = stored.path_of(folder, "dense", self.recipe)
        self.embedded = 0
        """How many passages this object has had to embed."""

    def vectors(self) -> np.ndarray:
        return stored.kept(self._folder, "dense", self.recipe, self._build)["vectors"]

    def _build(self) -> stored.Arrays:
        lacking: np.ndarray = np.arange(len(self._keys))
        parts = []
        for path in self._latest():
            if not len(lacking):
                break
            with suppress(RecgraphError, FileNotFoundError):  # another encoder's, one with no keys, or gone
                keys = stored.load(path, {"encoder": self._encoder.identity}, only="keys")["keys"]
                if (held := np.isin(self._keys[lacking], keys)).any():
                    order = np.argsort(keys)
                    places = order[np.searchsorted(keys, self._keys[lacking[held]], sorter=order)]
                    parts.append((lacking[held], stored.load(path, {}, only="vectors")["vectors"][places]))
                    lacking = lacking[~held]
        if len(lacking):
            parts.append((lacking, embed([self._passages[row] for row in lacking], self._encoder)))
        self.embedded = len(lacking)
        vectors = np.empty((len(self._keys), parts[0][1].shape[1]), np.float32)
        for rows, part in parts:
            vectors[rows] = part
        return {"vectors": vectors, "keys": self._keys}

    def _latest(self) -> list[Path]:
        written = {}
        for path in self._folder.glob("dense-*.safetensors"):
            with suppress(FileNotFoundError):
                written[path] = path.stat().st_mtime_ns
        return sorted(written, key=written.__getitem__, reverse=True)[:DONORS]
