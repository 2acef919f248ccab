"""The hosted client against `transformers serve`, a server that we did not write."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from recgraph.core.neural.hub import fetch_model
from recgraph.core.settings import Settings
from recgraph.llm.model import Model, Prompt
from recgraph.llm.registry import load_backend


@pytest.fixture
def served(tmp_path):
    folder = str(fetch_model("HuggingFaceTB/SmolLM2-135M-Instruct"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"},
            stdout=output,
            stderr=output,
        )
    try:
        for attempt in Retrying(
            retry=retry_if_exception_type(ConnectionError), wait=wait_fixed(0.2), stop=stop_after_delay(120)
        ):
            with attempt:
                assert server.poll() is None, log.read_text()
                socket.create_connection(("127.0.0.1", port)).close()
        yield load_backend(f"compatible:{folder}", Settings(base_url=f"http://127.0.0.1:{port}/v1", api_key=None))
    finally:
        server.kill()
        server.wait()


def test_a_real_server_answers_and_its_lists_are_repaired(served):
    model = Model(served, seed=0, cache=None, owner="")

    text = model.text(Prompt("Answer in one word.", "What is the capital of France?"), max_tokens=8)
    ordering = model.order(Prompt("Rank the dishes.", "I would like fish."), ["Cake", "Salmon", "Tea"])

    assert "Paris" in text
    assert sorted(ordering.positions) == [0, 1, 2]
    assert model.usage["calls"] == 2
    assert model.usage["input_tokens"] > 50
