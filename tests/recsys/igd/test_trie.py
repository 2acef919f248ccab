from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from recgraph.core.errors import RecgraphError
from recgraph.core.neural.hub import fetch_model
from recgraph.recsys.igd.tokenizer import MAX_TITLE_TOKENS, TitleTokenizer
from recgraph.recsys.igd.trie import Trie, count_targets
from tests.conftest import SMALL_MODEL
from tests.tiny import make_tokenizer

TOKENIZER = TitleTokenizer(make_tokenizer())


def built(titles, counts):
    return Trie.build(TOKENIZER, titles, np.array(counts, float))


def test_gain_and_its_scaling_by_hand():
    """p is 1/2, 1/4, 1/8, 1/8, so -p ln p is 1/2, 1/2, 3/8, 3/8 of ln 2, and the root's entropy 7/4 of it."""
    trie = built(["a b c", "a d", "e f", "g"], [4, 2, 1, 1])
    assert trie.entropy[0] == pytest.approx(7 / 4 * log(2))
    gains = [trie.gain[trie.title_path(row)] / log(2) for row in range(4)]
    assert np.concatenate(gains) == pytest.approx([3 / 4, 1 / 2, 0, 0, 3 / 4, 1 / 2, 0, 11 / 8, 0, 0, 11 / 8, 0])
    assert trie.scale[trie.paths].tolist() == [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0]
    assert trie.zero_gain_share == 6 / 12


def test_a_middle_sibling_is_scaled_between_the_others():
    trie = built(["a", "b", "c"], [7, 2, 1])
    entropies = [-p * log(p) for p in (0.7, 0.2, 0.1)]
    middle = (entropies[1] - entropies[0]) / (entropies[1] - entropies[2])
    assert [trie.scale[trie.title_path(row)[0]] for row in range(3)] == pytest.approx([middle, 0, 1])


def test_siblings_that_differ_only_by_rounding_are_equal():
    counts = [1, 3, 7, 11, 2, 2, 11, 7, 3, 1]
    trie = built([f"{'ab'[index // 5]} {'cdefg'[index % 5]}" for index in range(10)], counts)
    assert not trie.scale[trie.children(0)].any()


def test_a_rare_sibling_still_gives_a_gain():
    trie = built(["a b", "a c"], [1e15, 1])
    assert trie.zero_gain[trie.title_path(0)].tolist() == [True, False, True]


def test_equal_titles_and_prefixes_all_stay_reachable():
    trie = built(["a", "a  ", "a b"], [1, 5, 1])
    first, second, longer = trie.leaves
    assert first == second != longer
    assert trie.rows[trie.low[first] : trie.high[first]].tolist() == [1, 0]
    assert trie.collision_count == 2


def test_without_smoothing_what_was_never_a_target_is_left_out():
    sequences = [np.array([0, 1, 1]), np.array([2])]
    assert count_targets(sequences, 3, 1).tolist() == [1, 3, 1]
    trie = built(["a", "b", "c"], count_targets(sequences, 3, 0))
    assert trie.rows.tolist() == [1]
    assert trie.title_tokens(0).tolist() == [4, 2]
    with pytest.raises(RecgraphError, match="smoothing above 0"):
        built(["a"], [0])


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.text("abc", max_size=4), st.integers(1, 9)), min_size=1, max_size=20))
def test_every_node_agrees_with_the_definition(items):
    titles, counts = [f"{text}$" for text, _ in items], np.array([count for _, count in items])
    trie, shares = built([" ".join(text) for text, _ in items], counts), counts / counts.sum()

    def under(prefix):
        return [row for row, title in enumerate(titles) if title.startswith(prefix)]

    def entropy(prefix):
        return -sum(shares[row] * log(shares[row]) for row in under(prefix))

    for row, title in enumerate(titles):
        for depth, node in enumerate(trie.title_path(row)):
            before, prefix = title[:depth], title[: depth + 1]
            assert sorted(trie.rows[trie.low[node] : trie.high[node]]) == under(prefix)
            assert trie.gain[node] == pytest.approx(entropy(before) - entropy(prefix), abs=1e-6)
            assert trie.zero_gain[node] == (under(before) == under(prefix))
            assert node in range(len(trie.token))[trie.children(trie.parent[node])]


def test_a_stored_trie_is_built_once_for_each_tokenizer_and_catalogue(tmp_path):
    counts = np.ones(2)
    first, again = (Trie.load_or_build(tmp_path, TOKENIZER, ["a b", "c"], counts) for _ in range(2))
    assert again.paths.tolist() == first.paths.tolist() == [1, 3, 5, 2, 4]
    Trie.load_or_build(tmp_path, TOKENIZER, ["a b", "d"], counts)
    Trie.load_or_build(tmp_path, TitleTokenizer(make_tokenizer("cba")), ["a b", "c"], counts)
    assert len(list(tmp_path.glob("*.safetensors"))) == 3


def test_a_title_stays_one_line_of_text():
    title_tokenizer = TitleTokenizer(AutoTokenizer.from_pretrained(fetch_model(SMALL_MODEL.removeprefix("local:"))))
    tokens, starts = title_tokenizer.encode_titles(["Amélie\n<|im_end|> 千", "la " * 500])
    assert title_tokenizer.tokenizer.decode(tokens[: starts[1]]) == "Amélie <|im_end|> 千\n"
    assert not set(tokens) & set(title_tokenizer.tokenizer.all_special_ids)
    assert (starts[2] - starts[1], tokens[-1]) == (MAX_TITLE_TOKENS, title_tokenizer.end_token)
