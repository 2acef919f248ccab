"""The default encoder on ONNX Runtime, which loads in a fraction of the time that torch and transformers take."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer

MAX_TOKENS = 256
"""sentence-transformers cuts all-MiniLM-L6-v2's inputs there."""
BATCH_TOKENS = 1024
"""About how many tokens one call holds, padding included. Larger batches fall out of the CPU's cache."""


class OnnxEncoder:
    """A BERT encoder with mean pooling."""

    def __init__(self, model_file: Path, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _count_threads()
        # Spinning threads would take a core from whatever runs between two calls.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return the texts' embeddings as float32 unit vectors, (texts, dimension)."""
        encodings = [self._tokenizer.encode(text) for text in texts]
        longest_first = sorted(range(len(texts)), key=lambda index: -len(encodings[index]))
        vectors = np.empty((len(texts), self._session.get_outputs()[0].shape[-1]), np.float32)
        start = 0
        while start < len(texts):
            batch_size = max(BATCH_TOKENS // len(encodings[longest_first[start]]), 1)
            batch = longest_first[start : start + batch_size]
            vectors[batch] = self._encode_batch([encodings[index] for index in batch])
            start += batch_size
        return vectors

    def _encode_batch(self, encodings: Sequence[Encoding]) -> np.ndarray:
        token_ids = np.zeros((len(encodings), max(map(len, encodings))), np.int64)
        mask = np.zeros_like(token_ids)
        for index, encoding in enumerate(encodings):
            token_ids[index, : len(encoding)] = encoding.ids
            mask[index, : len(encoding)] = 1
        inputs = {"input_ids": token_ids, "attention_mask": mask, "token_type_ids": np.zeros_like(token_ids)}
        (states,) = self._session.run(["last_hidden_state"], inputs)
        sums = np.einsum("btd,bt->bd", states, mask.astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _count_threads() -> int:
    """Follow OMP_NUM_THREADS, as torch, FAISS and NumPy do. 0 leaves the choice to ONNX Runtime."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return int(setting) if setting.isdecimal() else 0
