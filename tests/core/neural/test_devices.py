"""Choosing and sharing devices. No GPU is needed: PyTorch's `meta` device, or a name alone, stands in for one."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
import torch

from recgraph.core.errors import ModelError, RecgraphError
from recgraph.core.neural import devices
from recgraph.core.neural.causal_lm import CausalLM
from recgraph.core.neural.devices import lock_device, resolve_device
from recgraph.core.neural.load_lm import prepare_for_inference
from tests.tiny import make_model, make_tokenizer


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(devices, "_list_devices", lambda: ["cuda", "cuda:0", "cuda:1", "cpu"])


def make_lm(device):
    tokenizer = make_tokenizer()
    lm = CausalLM("tiny", make_model(tokenizer), tokenizer)
    lm.model = SimpleNamespace(device=torch.device(device))
    return lm


@pytest.mark.parametrize(
    ("setting", "argument", "device"),
    [("", None, "cuda"), ("cpu", None, "cpu"), ("cuda:1", None, "cuda:1"), ("cpu", "cuda:0", "cuda:0")],
)
def test_an_argument_comes_before_the_setting_and_that_before_the_fastest(
    two_gpus, monkeypatch, setting, argument, device
):
    monkeypatch.setenv("RECGRAPH_DEVICE", setting)
    assert resolve_device(argument) == device


def test_a_setting_that_names_no_device_is_refused_with_the_choices(two_gpus, monkeypatch):
    monkeypatch.setenv("RECGRAPH_DEVICE", "gpu")
    with pytest.raises(RecgraphError, match="Set RECGRAPH_DEVICE to one of: cuda, cuda:0, cuda:1, cpu"):
        CausalLM.load("owner/model")


@pytest.mark.parametrize(("device", "waits"), [("mps", True), ("cpu", False)])
def test_only_on_mps_does_a_model_wait_for_another(device, waits):
    lm = make_lm(device)

    def use():
        with lm.exclusive_use():
            pass

    with ThreadPoolExecutor(1) as pool, lock_device(device):
        _, unfinished = wait([pool.submit(use)], timeout=0.3 if waits else 60)

    assert bool(unfinished) == waits


@pytest.mark.parametrize("message", ["MPS backend out of memory (MPS allocated: 9 GB)", "Invalid buffer size: 40 GB"])
def test_the_plain_errors_of_mps_are_explained(message):
    with pytest.raises(ModelError, match=r"ran out of memory\. Use fewer"), make_lm("mps").exclusive_use():
        raise RuntimeError(message)


def test_another_fault_is_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="shapes"), make_lm("mps").exclusive_use():
        raise RuntimeError("shapes differ")


def test_rotary_frequencies_stay_in_float32_beside_narrow_weights():
    model = prepare_for_inference("tiny", make_model(make_tokenizer()), "meta")

    assert {parameter.dtype for parameter in model.parameters()} == {torch.float16}
    assert model.model.rotary_emb.inv_freq.dtype == torch.float32
