"""The parts of training, each against a plain version or a case worked by hand."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn import functional

from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.batches import PackedSequences, ValidationSplit, hold_out_validation
from recgraph.recsys.sequential.loss import ChunkedCrossEntropy, NextItemLoss
from recgraph.recsys.sequential.muon import Muon
from recgraph.recsys.sequential.validation import ValidationMetrics, rank_targets, select_best_epoch


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("rows", [1, 4, 100])
def test_the_chunked_loss_and_its_gradient_are_those_of_cross_entropy(rows):
    states, table = normal(10, 5).requires_grad_(), normal(7, 5, seed=1).requires_grad_()
    bias = normal(7, seed=2).requires_grad_()
    targets = torch.arange(10) % 7
    seen = torch.stack([(targets + 1) % 7, (targets + 3) % 7], 1)
    plain = functional.cross_entropy((states @ table.T + bias).scatter(1, seen, -torch.inf), targets, reduction="sum")
    ours = ChunkedCrossEntropy.apply(states, table, bias, targets, lambda chunk: seen[chunk], rows)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, [states, table, bias]) for loss in (ours, plain)))


def summed_loss(sequences, items, negatives, bias=None):
    """With every vector zero, the logits are the bias."""
    sequences, random = PackedSequences([np.array(rows) for rows in sequences]), np.random.default_rng(0)
    network = SasRecSettings(width=2).build_network(items)
    if bias is not None:
        network.bias.data = torch.tensor(bias, dtype=torch.float32)
    batch = sequences.make_batch(sequences.cut_windows(2, random))
    return NextItemLoss(network, sequences, negatives)(
        torch.zeros(len(batch.prediction_positions), 2), batch, random
    ).item()


@pytest.mark.parametrize("negatives", [0, 1000])
def test_a_target_competes_only_with_items_that_its_user_has_not_seen(negatives):
    # Of 6 items: 5 are left for item 1, 4 for item 2, and 3 for item 3. The second 0 is no target. Then 5 for item 0.
    assert summed_loss([[0, 1, 2, 0, 3], [4, 0]], 6, negatives) == pytest.approx(np.log(5 * 4 * 3 * 5))


def test_the_sampled_loss_estimates_the_full_one():
    random = np.random.default_rng(0)
    shares = 1 / np.arange(10, 5010) / (1 / np.arange(10, 5010)).sum()
    sequences = [random.choice(5000, 2, replace=False, p=shares) for _ in range(300)]
    full, sampled = (summed_loss(sequences, 5000, negatives, np.log(shares)) / 300 for negatives in (0, 500))
    # With no correction the sample holds about half the mass, and the loss is lower by log 2.
    assert sampled == pytest.approx(full, abs=0.35)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_as_torchs_does(shape):
    ours, theirs = (normal(*shape).requires_grad_() for _ in range(2))
    optimisers = Muon([ours], 0.1, 0.2), torch.optim.Muon([theirs], 0.1, 0.2)
    for step in range(1, 4):
        ours.grad, theirs.grad = normal(*shape, seed=step), normal(*shape, seed=step)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=0.006, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_an_epoch_asks_for_each_target_once_after_its_predecessor(seed):
    sequences = PackedSequences([np.arange(11), np.array([20]), np.array([30, 31, 30, 32]), np.arange(40, 45)])
    batch = sequences.make_batch(sequences.cut_windows(4, np.random.default_rng(seed)))
    pairs = Counter(
        zip(batch.inputs.ravel()[batch.prediction_positions], sequences.items[batch.target_indices], strict=True)
    )
    assert pairs == Counter([(30, 31), (30, 32), *((item, item + 1) for item in [*range(10), *range(40, 44)])])
    assert batch.inputs.shape[1] <= 4


def test_validation_targets_are_last_new_items_and_are_not_trained_on():
    sequences = [100 * user + np.array([0, 1, 2, 0]) for user in range(100)] + [np.array([7])]
    split = hold_out_validation(sequences, np.random.default_rng(0))
    assert len(split.targets) == 10  # 5% of 200 targets
    assert not np.isin(split.targets, split.training.items).any()
    assert split.histories == [[item - 2, item - 1] for item in split.targets]
    assert split.training.target_count == 190


def test_ranks_skip_seen_items_and_give_ties_no_advantage():
    scores = np.array([[9, 8, 7, 6, 5], [1, 1, 1, 1, 1]], float)
    split = ValidationSplit(None, [np.array([0]), np.array([0, 1])], np.array([3, 2]))
    assert rank_targets(lambda histories: scores, split, 5).tolist() == [3, 2]
    assert ValidationMetrics.from_ranks(np.array([3, 11])) == ValidationMetrics(ndcg=0.25, hr=0.5)


def test_a_later_epoch_is_kept_unless_it_is_clearly_worse():
    best = np.tile([1, 3], 50)
    as_good, worse = np.r_[best[::-1][:-1], 3], best + 1
    assert select_best_epoch([worse, best, as_good]) == 3
    assert select_best_epoch([worse, best, worse, worse]) == 2
    assert select_best_epoch([best[:4], worse[:4]]) == 2  # four users say nothing
