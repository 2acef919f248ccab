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
    """Turns texts into unit vectors. It loads at first use, so a request that needs no vector never waits for torch."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.encode_one = lru_cache(maxsize=1024)(self._vector)
        self._model: SentenceTransformer | None = None
        self._lock = Lock()

    @property
    def identity(self) -> str:
        """What an index records of its encoder: the Hub id, or a folder and when its weights were written."""
        folder = Path(self.name).expanduser()
        if not folder.is_dir():
            return self.name
        written = max((file.stat().st_mtime_ns for file in folder.rglob("*.safetensors")), default=0)
        return f"{folder.resolve()}@{written}"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        with self._lock:  # a fast tokenizer can't be shared between threads
            if self._model is None:
                self._model = self._load()
            vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _vector(self, text: str) -> np.ndarray:
        return self.encode([text])[0]

    def _load(self) -> "SentenceTransformer":
        from .devices import best_device
        from .hub import fetch_model, quiet_loading

        folder = fetch_model(self.name)
        from sentence_transformers import SentenceTransformer

        with quiet_loading():
            return SentenceTransformer(str(folder), device=best_device(), local_files_only=True)
