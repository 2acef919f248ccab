"""SASRec in NumPy, against the network that is trained."""

import numpy as np
import pytest
import torch

from recgraph.recsys.catalog.timed_history import TimedHistory
from recgraph.recsys.sasrec.inference import SasRecInference
from recgraph.recsys.sasrec.settings import SasRecSettings

ITEMS = 50


@pytest.mark.parametrize(("width", "length", "blocks", "heads"), [(8, 1, 1, 1), (12, 9, 3, 3), (16, 2048, 2, 2)])
def test_it_gives_the_networks_logits(width, length, blocks, heads):
    network = SasRecSettings(width=width, length=length, blocks=blocks, heads=heads).build_network(ITEMS, True)
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():  # so that no weight can be left out unnoticed
        parameter.data.normal_(std=0.4, generator=generator)
    rng = np.random.default_rng(0)
    histories = [rng.integers(ITEMS, size=size) for size in (1, 2, 7, length, length + 5)]
    histories += [TimedHistory([3, 1, 4], [10, 12, 500], request_time) for request_time in (None, 9000)]
    inference = SasRecInference(network.copy_weights(), length, blocks, heads)
    assert inference.compute_logits(histories) == pytest.approx(network.compute_logits(histories), abs=1e-4)
