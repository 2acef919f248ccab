"""The default encoder on ONNX Runtime, against sentence-transformers."""

import numpy as np
import pytest

from recgraph.core.errors import RecgraphError
from recgraph.core.neural import encoder as encoder_module
from recgraph.core.neural.encoder import MIN_TEXTS_FOR_GPU, Encoder
from recgraph.core.neural.hub import fetch_model
from recgraph.core.settings import DEFAULT_ENCODER

TEXTS = [
    "a spy who wants out",
    "",
    "  Amélie,\tİstanbul and STRASSE\n",
    "千と千尋の神隠し 🎬",
    "[CLS] a [SEP] b [PAD]",
    "It goes on and on. " * 100 + "A shark is past the limit.",
]


@pytest.fixture(scope="module")
def expected(demo):
    """The texts, among a catalogue's, and their vectors."""
    from sentence_transformers import SentenceTransformer

    texts = [*TEXTS, *demo.text_indexes.passages[:40]]
    model = SentenceTransformer(str(fetch_model(DEFAULT_ENCODER)), device="cpu")
    return texts, model.encode(texts, normalize_embeddings=True)


@pytest.fixture
def torch_loads(monkeypatch):
    """Counts the loads by sentence-transformers, which it stands in for."""
    loads = []
    monkeypatch.setattr(Encoder, "_load_with_torch", lambda self: loads.append(self.name) or np.zeros_like)
    return loads


def refuse_download(name, files):
    raise RecgraphError(f"{name} is not downloaded yet.")


def test_the_vectors_are_those_of_sentence_transformers(expected, torch_loads):
    texts, vectors = expected
    encoder = Encoder(DEFAULT_ENCODER)
    assert encoder.encode(texts) == pytest.approx(vectors, abs=1e-5)
    assert encoder.encode_one(texts[0]) == pytest.approx(vectors[0], abs=1e-5)
    assert torch_loads == []


def test_a_folder_runs_on_sentence_transformers(expected):
    texts, vectors = expected
    assert Encoder(str(fetch_model(DEFAULT_ENCODER))).encode(texts[:3]) == pytest.approx(vectors[:3], abs=1e-5)


def test_a_machine_that_has_only_the_original_weights_needs_no_download(expected, monkeypatch):
    texts, vectors = expected
    monkeypatch.setattr(encoder_module, "fetch_files", refuse_download)
    assert Encoder(DEFAULT_ENCODER).encode(texts[:3]) == pytest.approx(vectors[:3], abs=1e-5)


def test_with_neither_the_downloads_error_stands(monkeypatch):
    monkeypatch.setattr(encoder_module, "fetch_files", refuse_download)
    monkeypatch.setattr(encoder_module, "find_cached_snapshot", lambda name: None)
    with pytest.raises(RecgraphError, match="not downloaded yet"):
        Encoder(DEFAULT_ENCODER).encode(["a spy"])


@pytest.mark.parametrize(
    ("device", "count", "loads"),
    [("cuda", MIN_TEXTS_FOR_GPU, 1), ("cuda", MIN_TEXTS_FOR_GPU - 1, 0), ("cpu", MIN_TEXTS_FOR_GPU, 0)],
)
def test_only_a_large_job_moves_to_a_gpu(torch_loads, monkeypatch, device, count, loads):
    monkeypatch.setattr(encoder_module, "resolve_device", lambda: device)
    Encoder(DEFAULT_ENCODER).prepare_for(count)
    assert len(torch_loads) == loads
