import numpy as np
import pytest
import torch

from recgraph.recsys.narm.settings import NarmSettings


@pytest.fixture
def network():
    network, generator = NarmSettings(width=4, length=6).build_network(12), torch.Generator().manual_seed(0)
    for weight in network.requires_grad_(False).parameters():
        weight.normal_(std=0.7, generator=generator)
    return network


def test_the_scores_are_those_of_a_plain_loop(network):
    history, weights = [3, 1, 7, 2], network.copy_weights()
    states = network.gru(2 * network.vectors[history])[0].numpy()
    shares = []
    for state in states:
        inner = weights["query"] @ states[-1] + weights["key"] @ state
        shares.append(np.exp(weights["energy"] @ (1 / (1 + np.exp(-inner)))))
    local = sum(share * state for share, state in zip(shares, states, strict=True)) / sum(shares)
    expected = weights["vectors"] @ weights["decoder"] @ np.concatenate([states[-1], local]) + weights["bias"]
    assert np.ptp(shares) > 0.1 * max(shares)
    assert network.compute_logits([np.array(history)])[0] == pytest.approx(expected, abs=1e-5)


def test_padding_takes_no_part(network):
    padded = network(torch.tensor([[3, 1, 7, 0, 0], [3, 1, 7, 9, 4]]))
    assert torch.allclose(padded[:, :3], network(torch.tensor([[3, 1, 7]])), atol=1e-5)
    assert not torch.allclose(padded[0, 3], padded[1, 3], atol=1e-2)


def test_a_batch_equals_its_members(network):
    histories = [np.arange(start, start + length) for start, length in [(5, 2), (0, 9), (4, 4), (8, 3)]]
    alone = np.concatenate([network.compute_logits([history[-6:]]) for history in histories])
    assert network.compute_logits(histories) == pytest.approx(alone, abs=1e-5)


def test_making_one_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    NarmSettings().build_network(3)
    assert torch.equal(torch.get_rng_state(), before)
