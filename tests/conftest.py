import gc
import os
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from recgraph.core.neural.onnx_encoder import OnnxEncoder
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources

pytest_plugins = ["tests.databases", "tests.model_server", "tests.ray_cluster", "tests.tiny"]

HEADPHONES = str(Path(__file__).parent / "samples" / "headphones")
SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def pytest_collection_finish():
    """Spare the garbage collector from scanning, again and again, all that torch and the test modules have loaded."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """One home for all tests, so that each index is built once, and none of the developer's own settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith(("RECGRAPH_", "OPENAI_", "DEEPSEEK_", "LANGSMITH_")) and "_TEST_DATA" not in name:
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each subprocess compiles the project again
        if data := os.environ.get("RECGRAPH_TEST_DATA"):
            patch.setenv("RECGRAPH_TEST_DATA", str(Path(data).resolve()))
        patch.chdir(tmp_path_factory.mktemp("work"))
        patch.setenv("RECGRAPH_HOME", str(folder := tmp_path_factory.mktemp("home")))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def embed_each_text_once():
    """Many tests have a home of their own, and would embed the same items again."""
    encode = OnnxEncoder.encode
    vectors = {}

    def encode_new_texts(self, texts):
        if new_texts := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new_texts, encode(self, new_texts), strict=True))
        return np.array([vectors[text] for text in texts]) if texts else encode(self, texts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OnnxEncoder, "encode", encode_new_texts)
        yield


@pytest.fixture(scope="session")
def real_data(home):
    if not (folder := os.environ.get("RECGRAPH_TEST_DATA")):
        pytest.skip("needs real data: set RECGRAPH_TEST_DATA (see docs/reference/development.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def demo(home):
    return Resources(Context(data="demo")).engine


@pytest.fixture(scope="session")
def headphones(home):
    return Resources(Context(data=HEADPHONES)).engine


@pytest.fixture
def one_epoch(monkeypatch):
    """Sequence models train for one epoch. Use it on data of your own, since a later test would find the model."""
    monkeypatch.setattr("recgraph.recsys.sequential.train._should_stop", lambda epoch_ranks, *_: bool(epoch_ranks))


@pytest.fixture
def context():
    """The demo, no model, and a memory of this test's own."""
    return Context(data="demo", model="none", memory=uuid4().hex, cache=False)
