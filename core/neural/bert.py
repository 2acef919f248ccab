"""BERT and RoBERTa encoders in NumPy, for the default models that are served with no ONNX export.

Importing torch and transformers takes about ten seconds, and a request needs only a few short texts read.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy.special import ndtr, softmax
from tokenizers import Encoding, Tokenizer

BATCH_SIZE = 16


class Bert:
    """A transformer encoder with absolute positions and GELU (Devlin et al., 2019).

    Args:
        folder: Holds config.json, tokenizer.json and model.safetensors.
        max_tokens: Where a text, or a pair of texts, is cut.
    """

    def __init__(self, folder: Path, max_tokens: int) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        weights = load_file(folder / "model.safetensors")
        self._weights = {name.removeprefix("roberta."): array for name, array in weights.items()}
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(max_tokens)
        self._tokenizer.no_padding()
        self._first_position = 0
        if self.config["model_type"] == "roberta":
            self._first_position = self.config["pad_token_id"] + 1

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Return the mean of each text's token states as a unit vector, (texts, dimension)."""
        means = np.array([states.mean(axis=0) for states in self._read(texts)])
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    def classify(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Return the logits of RoBERTa's classification head, (pairs, labels)."""
        first_states = np.array([states[0] for states in self._read(pairs)])
        hidden = np.tanh(self._project(first_states, "classifier.dense"))
        return self._project(hidden, "classifier.out_proj")

    def _read(self, inputs: Sequence[str | tuple[str, str]]) -> Iterator[np.ndarray]:
        """Yield the last layer's states of each input, (tokens, dimension)."""
        for start in range(0, len(inputs), BATCH_SIZE):
            batch = inputs[start : start + BATCH_SIZE]
            encodings = [self._tokenize(texts) for texts in batch]
            # The texts are laid end to end, so that no time goes to padding.
            splits = np.cumsum([len(encoding) for encoding in encodings])[:-1]
            states = np.concatenate([self._embed_tokens(encoding) for encoding in encodings])
            for layer in range(self.config["num_hidden_layers"]):
                states = self._apply_layer(states, splits, f"encoder.layer.{layer}")
            yield from np.split(states, splits)

    def _tokenize(self, texts: str | tuple[str, str]) -> Encoding:
        return self._tokenizer.encode(texts) if isinstance(texts, str) else self._tokenizer.encode(*texts)

    def _embed_tokens(self, encoding: Encoding) -> np.ndarray:
        positions = self._first_position + np.arange(len(encoding))
        states = self._weights["embeddings.word_embeddings.weight"][encoding.ids]
        states += self._weights["embeddings.position_embeddings.weight"][positions]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        return self._normalize(states, "embeddings.LayerNorm")

    def _apply_layer(self, states: np.ndarray, splits: np.ndarray, layer: str) -> np.ndarray:
        parts = [self._project(states, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        by_text = np.split(np.stack(parts), splits, axis=1)
        attended = np.concatenate([self._attend(text_parts) for text_parts in by_text])
        states = states + self._project(attended, f"{layer}.attention.output.dense")
        states = self._normalize(states, f"{layer}.attention.output.LayerNorm")
        hidden = self._project(states, f"{layer}.intermediate.dense")
        hidden *= ndtr(hidden)  # GELU
        states += self._project(hidden, f"{layer}.output.dense")
        return self._normalize(states, f"{layer}.output.LayerNorm")

    def _attend(self, parts: np.ndarray) -> np.ndarray:
        """Apply self-attention to one text, given its queries, keys and values as (3, tokens, dimension)."""
        token_count = parts.shape[1]
        by_head = parts.reshape(3, token_count, self.config["num_attention_heads"], -1)
        queries, keys, values = by_head.transpose(0, 2, 1, 3)
        attention = softmax(queries @ keys.transpose(0, 2, 1) / queries.shape[-1] ** 0.5, axis=-1)
        return (attention @ values).transpose(1, 0, 2).reshape(token_count, -1)

    def _project(self, states: np.ndarray, name: str) -> np.ndarray:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalize(self, states: np.ndarray, name: str) -> np.ndarray:
        centered = states - states.mean(axis=1, keepdims=True)
        deviations = np.sqrt(centered.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        return centered / deviations * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
