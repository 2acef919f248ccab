from math import log
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from recgraph.recsys.igd.examples import TuningExamples
from recgraph.recsys.igd.losses import LossSums, TitleLoss
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.trie import Trie
from tests.tiny import make_model, make_tokenizer

TOKENIZER = TitleTokenizer(make_tokenizer("abcd"))
TRIE = Trie.build(TOKENIZER, ["a b", "a c", "d"], np.ones(3))


class Counting(torch.nn.Module):
    """Of 8 tokens, `a` has odds of n to each other's 1, where n is how many tokens have been read."""

    device = "cpu"

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Identity()

    def get_output_embeddings(self):
        return self.head

    def forward(self, input_ids, use_cache):
        logits = torch.zeros(*input_ids.shape, 8)
        logits[..., 4] = torch.arange(1, input_ids.shape[1] + 1).log()
        return SimpleNamespace(logits=self.head(logits))


def sums(model, examples, **settings):
    return LossSums(*TitleLoss(model, TRIE, TOKENIZER.header_tokens, Tuning(**settings))(examples)[1].tolist())


def examples_of(*sequences, history=10):
    return TuningExamples.from_sequences([np.array(sequence) for sequence in sequences], history)


# "a b" and its end follow the header and "d", at n = 4, 5, 6. Only the end has no gain.
A, B, END = log(11 / 4), log(12), log(13)
# With no history n is 2, 3, 4, so the history multiplies the odds of `a` by 2, 5/3 and 3/2.
ADDED = log(9 / 2), log(7 + 5 / 3), log(7 + 3 / 2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"loss": "plain"}, (A + B + END) / 3),
        ({"loss": "igd"}, (A + B + 0.1 * END) / 2.1),
        ({"loss": "pos", "beta": 0.2}, (A + 0.6 * B + 0.2 * END) / 1.8),
        (
            {"loss": "cft", "beta": 0.2, "cft_alpha": 0.3},
            (A + 0.6 * B + 0.2 * END + 0.3 * (ADDED[0] + 0.6 * ADDED[1] + 0.2 * ADDED[2])) / 1.8,
        ),
    ],
)
def test_each_loss_by_hand(settings, expected):
    actual = sums(Counting(), examples_of([2, 0]), **settings)
    assert actual.weighted / actual.weight == pytest.approx(expected)
    assert (actual.zero_gain_loss, actual.other_loss) == pytest.approx((END, A + B))
    assert (actual.zero_gain_tokens, actual.other_tokens) == (1, 2)


@pytest.mark.parametrize("loss", ["igd", "pos"])
def test_a_beta_of_one_is_the_models_own_cross_entropy(loss):
    model, tokens = make_model(TOKENIZER.tokenizer), TOKENIZER.tokenizer("Titles:\nd\na b\na c\n", return_tensors="pt")
    labels = tokens.input_ids.index_fill(1, torch.arange(4), -100)
    actual = sums(model, examples_of([2, 0, 1]), loss=loss, beta=1)
    assert actual.weighted / actual.weight == pytest.approx(model(tokens.input_ids, labels=labels).loss.item())


def test_within_one_history_packed_and_rows_have_the_same_loss_whatever_their_padding():
    model, packed = make_model(TOKENIZER.tokenizer), examples_of([2, 0, 1, 2, 2], [1, 0])
    assert vars(sums(model, packed, loss="cft")) == pytest.approx(
        vars(sums(model, packed.as_single_targets(10), loss="cft"))
    )


def test_logits_are_computed_for_target_tokens_only():
    model, shapes = make_model(TOKENIZER.tokenizer), []
    model.lm_head.register_forward_hook(lambda *args: shapes.append(tuple(args[2].shape)))
    sums(model, examples_of([0, 1, 0, 2]).as_single_targets(10))
    assert shapes == [(1, 3 + 3 + 2, 8)]


def spans(examples):
    return [
        (examples.items[a:b].tolist(), examples.items[b:c].tolist())
        for a, b, c in zip(examples.start, examples.first_target, examples.stop, strict=True)
    ]


def test_both_layouts_have_each_later_interaction_as_a_target_once():
    packed = examples_of([1, 2, 3, 4], [9], [5, 6], history=2)
    assert spans(packed) == [([1], [2, 3]), ([3], [4]), ([5], [6])]
    assert spans(packed.as_single_targets(2)) == [([1], [2]), ([1, 2], [3]), ([2, 3], [4]), ([5], [6])]


def test_an_epoch_deals_every_example_once_into_steps_of_about_the_batch_size():
    random = np.random.default_rng(0)
    examples = examples_of(*(random.integers(3, size=random.integers(2, 9)) for _ in range(500)))
    steps = examples.shuffle_into_batches(examples.count_tokens(TRIE), 32, random)
    assert sorted(np.concatenate(steps)) == list(range(500))
    assert sum(abs(examples[indices].target_counts.sum() - 32) >= 7 for indices in steps) <= 1
