"""The sentence encoder behind text search."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


class Encoder:
    """Embeds texts as unit vectors. Threads may share one.

    The model loads at first use, so a request that needs no embedding never waits for torch.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.encode_one = lru_cache(maxsize=1024)(self._encode_one)
        """Embeds one text as a (dimension,) vector, and caches the result."""
        self._model: SentenceTransformer | None = None
        self._lock = Lock()

    @property
    def identity(self) -> str:
        """What an index records of its encoder: the Hub id, or a folder and its weights' mtime."""
        folder = Path(self.name).expanduser()
        if not folder.is_dir():
            return self.name
        modified_times = [file.stat().st_mtime_ns for file in folder.rglob("*.safetensors")]
        return f"{folder.resolve()}@{max(modified_times, default=0)}"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' embeddings as float32 unit vectors, (texts, dimension)."""
        with self._lock:  # a fast tokenizer can't be shared between threads
            if self._model is None:
                self._model = self._load()
            vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _encode_one(self, text: str) -> np.ndarray:
        return self.encode([text])[0]

    def _load(self) -> "SentenceTransformer":
        from .devices import best_device
        from .hub import fetch_model, quiet_loading

        folder = fetch_model(self.name)
        from sentence_transformers import SentenceTransformer

        with quiet_loading():
            return SentenceTransformer(str(folder), device=best_device(), local_files_only=True)
