"""The embeddings of live items' text, kept in the database so that no server and no fold computes one again."""

import time
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...core.errors import DatabaseError
from ...core.hashing import hash_text
from ...core.neural.encoder import Encoder
from ...core.sql import SqlDatabase

MAX_AGE_SECONDS = 7 * 24 * 3600
_BATCH_SIZE = 32
"""Small, since a request that embeds its query waits for the batch that is under way."""
_TABLE = (
    "CREATE TABLE IF NOT EXISTS recgraph_vectors (key TEXT PRIMARY KEY, vector TEXT NOT NULL, time BIGINT NOT NULL)"
)


class CachingEncoder(Encoder):
    """An encoder that looks each text up in the database first, and stores what it has to compute.

    Args:
        encoder: Embeds the texts that are not found.
        database: Where the vectors are kept, under digests of their texts.
    """

    def __init__(self, encoder: Encoder, database: SqlDatabase) -> None:
        super().__init__(encoder.name)
        self._encoder = encoder
        self._database = database

    def prepare_for(self, text_count: int) -> None:
        """Prepare the encoder that does the work."""
        self._encoder.prepare_for(text_count)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' embeddings."""
        self._database.create_tables(_TABLE)
        starts = range(0, len(texts), _BATCH_SIZE)
        return np.concatenate([self._encode_batch(texts[start : start + _BATCH_SIZE]) for start in starts])

    def remove_old_vectors(self) -> None:
        """Delete the vectors that a fold has long since taken over."""
        self._database.create_tables(_TABLE)
        self._database.execute("DELETE FROM recgraph_vectors WHERE time < ?", int(time.time()) - MAX_AGE_SECONDS)

    def _encode_batch(self, texts: Sequence[str]) -> np.ndarray:
        identity = self.identity
        keys = [hash_text(f"{identity}\n{text}", length=32) for text in texts]
        query = f"SELECT key, vector FROM recgraph_vectors WHERE key IN ({', '.join('?' * len(keys))})"
        vectors = {key: np.frombuffer(b64decode(text), "<f4") for key, text in self._database.execute(query, *keys)}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        if missing:
            computed = dict(zip(missing, self._encoder.encode(list(missing.values())), strict=True))
            vectors |= computed
            now = int(time.time())
            rows = [(key, b64encode(vector.astype("<f4")).decode(), now) for key, vector in computed.items()]
            with suppress(DatabaseError):  # a full disk need not fail a request, since nothing is lost
                self._database.insert("INSERT INTO recgraph_vectors VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)
        return np.array([vectors[key] for key in keys])
