"""The sentence encoder behind text search."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from ..errors import RecgraphError
from ..settings import DEFAULT_ENCODER, DEFAULT_MULTILINGUAL_ENCODER
from ..stopwatch import exclude_from_timing
from .devices import resolve_device, use_device
from .hub import fetch_encoder, fetch_files, fetch_model, find_cached_snapshot, find_model_folder, quiet_loading

ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
"""The default encoder's weights as an ONNX graph. It gives the same vectors, so an index may come from either."""
MULTILINGUAL_MAX_TOKENS = 128
"""sentence-transformers cuts the default multilingual encoder's inputs there."""
MIN_TEXTS_FOR_GPU = 5_000
"""With fewer, loading torch takes longer than a GPU would save."""

_Embed = Callable[[Sequence[str]], np.ndarray]


class Encoder:
    """Embeds texts as unit vectors. Threads may share one.

    The default encoder runs on ONNX Runtime, the default multilingual one on NumPy, and any other on
    sentence-transformers. The model loads at first use.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.encode_one = lru_cache(maxsize=1024)(self._encode_one)
        """Embeds one text as a (dimension,) vector, and caches the result."""
        self._embed: _Embed | None = None
        self._lock = Lock()

    @property
    def identity(self) -> str:
        """What an index records of its encoder: the Hub id, or a folder and its weights' mtime."""
        folder = Path(self.name).expanduser()
        if not folder.is_dir():
            return self.name
        modified_times = [file.stat().st_mtime_ns for file in folder.rglob("*.safetensors")]
        return f"{folder.resolve()}@{max(modified_times, default=0)}"

    @property
    def is_loaded(self) -> bool:
        """Whether the model is in memory already."""
        return self._embed is not None

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' embeddings as float32 unit vectors, (texts, dimension)."""
        with self._lock:  # transformers' tokenizers can't be shared between threads
            if self._embed is None:
                self._embed = self._load()
            return self._embed(texts)

    def prepare_for(self, text_count: int) -> None:
        """Move to a GPU, if there is one and so many texts are about to be embedded that it pays."""
        if text_count >= MIN_TEXTS_FOR_GPU and self._runs_without_torch and resolve_device() != "cpu":
            with self._lock:
                self._embed = self._load_with_torch()

    @property
    def _runs_without_torch(self) -> bool:
        return self.name in (DEFAULT_ENCODER, DEFAULT_MULTILINGUAL_ENCODER) and not find_model_folder(self.name)

    def _encode_one(self, text: str) -> np.ndarray:
        return self.encode([text])[0]

    @exclude_from_timing()
    def _load(self) -> _Embed:
        if not self._runs_without_torch:
            return self._load_with_torch()
        if self.name == DEFAULT_MULTILINGUAL_ENCODER:
            from .bert import Bert

            return Bert(fetch_model(self.name), MULTILINGUAL_MAX_TOKENS).embed
        try:
            model_file, tokenizer_file = fetch_files(ONNX_EXPORT, ["onnx/model.onnx", "tokenizer.json"])
        except RecgraphError:
            # A machine without the Hub may have been given only the original weights.
            if not find_cached_snapshot(self.name):
                raise
            return self._load_with_torch()
        from .onnx_encoder import OnnxEncoder

        return OnnxEncoder(model_file, tokenizer_file).encode

    def _load_with_torch(self) -> _Embed:
        folder = fetch_encoder(self.name)
        from sentence_transformers import SentenceTransformer

        device = resolve_device()
        too_large = f"{self.name} ran out of memory on {device}. Use a smaller encoder, or another RECGRAPH_DEVICE."
        with use_device(device, RecgraphError(too_large)), quiet_loading():
            model = SentenceTransformer(str(folder), device=device, local_files_only=True)

        def embed(texts: Sequence[str]) -> np.ndarray:
            with use_device(device, RecgraphError(too_large)):
                vectors = model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
            return np.asarray(vectors, dtype=np.float32)

        return embed
