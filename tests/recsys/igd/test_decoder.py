from itertools import product

import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from benchmarks.generate_baseline import generate
from recgraph.core.errors import RecgraphError
from recgraph.recsys.igd.batched_search import DecodingState
from recgraph.recsys.igd.best_first import best_first_search
from recgraph.recsys.igd.decoder import IgdDecoder
from recgraph.recsys.igd.settings import Decoding
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.tree_attention import CachedTokenForest
from recgraph.recsys.igd.trie import Trie
from tests.tiny import make_model, make_tokenizer

TOKENIZER = TitleTokenizer(make_tokenizer())
RANDOM = np.random.default_rng(0)
TITLES = list(dict.fromkeys(" ".join(RANDOM.choice(list("abcdef"), RANDOM.integers(1, 8))) for _ in range(150)))
TRIE = Trie.build(TOKENIZER, TITLES, RANDOM.zipf(1.5, len(TITLES)).clip(max=50).astype(float))
ALL = np.ones(len(TITLES), bool)
REQUESTS = [([3, 50, 7], ALL), ([9], RANDOM.random(len(TITLES)) < 0.5), (list(range(20, 35)), ALL)]
GRID = [{"alpha": alpha, "penalty": penalty} for alpha, penalty in product((0, 0.2, 0.4), (0, 1))]
decoders = pytest.mark.parametrize("name", ["best-first", "beam", "exact"])


def decoder_of(trie=TRIE, **config):
    return IgdDecoder(make_model(TOKENIZER.tokenizer, **config), TOKENIZER, trie, history=10)


@pytest.fixture(scope="module")
def decoder():
    return decoder_of()


@pytest.fixture(scope="module")
def alone(decoder):
    """For each user and title, the log-probabilities of its tokens, from a plain pass of an untouched model."""
    model = make_model(TOKENIZER.tokenizer)

    @torch.no_grad()
    def log_probs(prompt, title):
        logits = model(torch.tensor([prompt + title])).logits[0, len(prompt) - 1 : -1]
        return logits.log_softmax(1)[range(len(title)), title].numpy()

    titles = [TRIE.title_tokens(row).tolist() for row in range(len(TITLES))]
    return [[log_probs(decoder.build_prompt(history), title) for title in titles] for history, _ in REQUESTS]


def scored(log_probs, allowed, alpha, penalty):
    """Every allowed title, best first."""
    sums = {
        row: ((1 - alpha * TRIE.scale[TRIE.title_path(row)]) * title_log_probs).sum()
        for row, title_log_probs in enumerate(log_probs)
    }
    scores = [(row, total / len(log_probs[row]) ** penalty) for row, total in sums.items() if allowed[row]]
    return sorted(scores, key=lambda row_and_score: -row_and_score[1])


def rows(ranking):
    return [row for row, _ in ranking]


def assert_same(actual, expected):
    assert [rows(ranking) for ranking in actual] == [rows(ranking) for ranking in expected]
    assert np.concatenate(actual) == pytest.approx(np.concatenate(expected), abs=1e-4)


@pytest.mark.parametrize("settings", GRID, ids=str)
def test_exact_equals_scoring_every_title_alone(decoder, alone, settings):
    expected = [
        scored(log_probs, allowed, **settings)[:10] for log_probs, (_, allowed) in zip(alone, REQUESTS, strict=True)
    ]
    assert_same(decoder.decode(REQUESTS, 10, Decoding(decoder="exact", **settings)), expected)
    assert_same(decoder.decode(REQUESTS, 10, Decoding(budget=10**6, **settings)), expected)


@pytest.mark.parametrize("settings", GRID, ids=str)
@pytest.mark.parametrize("beams", [3, 10])
def test_beam_returns_what_generate_returns(decoder, settings, beams):
    decoding = Decoding(decoder="beam", beams=beams, **settings)
    states = [DecodingState(TRIE, decoder.build_prompt(history), allowed) for history, allowed in REQUESTS]
    expected = generate(make_model(TOKENIZER.tokenizer), states, TOKENIZER.end_token, beams, decoding)
    assert_same(decoder.decode(REQUESTS, beams, decoding), expected)


@pytest.fixture
def tokens_read(monkeypatch):
    read, counts = CachedTokenForest.compute_logits, []
    monkeypatch.setattr(CachedTokenForest, "compute_logits", lambda *args: counts.append(len(args[2])) or read(*args))
    return counts


@pytest.mark.parametrize("penalty", [0, 1])
def test_a_spent_budget_still_gives_k_items_with_their_true_scores(decoder, alone, tokens_read, penalty):
    decoder.decode(REQUESTS[:1], 30, Decoding(alpha=0.2, decoder="exact", penalty=penalty))
    whole = sum(tokens_read)
    tokens_read.clear()
    (ranking,) = decoder.decode(REQUESTS[:1], 30, Decoding(alpha=0.2, budget=1, penalty=penalty))
    truth = dict(scored(alone[0], ALL, 0.2, penalty))
    assert len(set(rows(ranking))) == 30
    assert [score for _, score in ranking] == pytest.approx(sorted(truth[row] for row in rows(ranking))[::-1], abs=1e-4)
    assert sum(tokens_read) < whole


@decoders
def test_given_candidates_only_they_are_read(decoder, alone, tokens_read, name):
    allowed = np.isin(np.arange(len(TITLES)), [4, 40, 80])
    rankings = decoder.decode([(REQUESTS[0][0], allowed)], 6, Decoding(alpha=0.2, decoder=name, beams=6))
    assert_same(rankings, [scored(alone[0], allowed, 0.2, 0)])
    assert sum(tokens_read) == 1 + len({node for row in (4, 40, 80) for node in TRIE.title_path(row)[:-1]})
    assert decoder.decode([([1], ~ALL)], 6, Decoding(alpha=0.2, decoder=name)) == [[]]


@decoders
def test_a_batch_equals_its_members(decoder, name):
    variants = [Decoding(decoder=name, budget=30, alpha=alpha) for alpha in (0, 0.4)]
    for request, together in zip(REQUESTS, decoder.decode_variants(REQUESTS * 7, 10, variants)[-3:], strict=True):
        assert_same(together, [decoder.decode([request], 10, settings)[0] for settings in variants])


@pytest.mark.parametrize(
    ("config", "cached"),
    [
        ({"kind": "qwen2"}, True),
        ({"kind": "gpt2"}, True),
        ({"kind": "mistral", "sliding_window": 4}, True),
        ({"kind": "gemma2", "head_dim": 8}, False),
        ({"kind": "bloom"}, False),
        ({"kind": "lfm2", "layer_types": ["conv", "full_attention"]}, False),
    ],
    ids=str,
)
def test_cached_equals_uncached_or_is_not_used(config, cached):
    decoder, model = decoder_of(**config), make_model(TOKENIZER.tokenizer, **config)
    assert decoder.has_kv_cache == cached
    (ranking,) = decoder.decode(REQUESTS[:1], 4, Decoding(alpha=0, budget=20))
    for row, score in ranking:
        prompt, title = decoder.build_prompt(REQUESTS[0][0]), TRIE.title_tokens(row).tolist()
        logits = model(torch.tensor([prompt + title])).logits[0, len(prompt) - 1 : -1]
        assert score == pytest.approx(logits.log_softmax(1)[range(len(title)), title].sum().item(), abs=1e-4)
    assert len(ranking) == 4


def test_with_true_estimates_exact_reads_only_the_prefixes_that_could_win(decoder, alone):
    prefix_scores = np.zeros(len(TRIE.token))
    for row, log_probs in enumerate(alone[0]):
        prefix_scores[TRIE.title_path(row)] = np.cumsum(log_probs)
    _, tenth_score = scored(alone[0], ALL, 0, 0)[9]
    could_win = np.setdiff1d(np.flatnonzero(prefix_scores > tenth_score), TRIE.leaves)
    state = DecodingState(TRIE, decoder.build_prompt(REQUESTS[0][0]), ALL)
    decoder._run_searches([(state, best_first_search(state, 10, Decoding(decoder="exact"), prefix_scores))])
    assert sorted(state.log_probs) == could_win.tolist()


def test_a_survey_lets_a_small_budget_find_more(alone):
    blind, informed = decoder_of(), decoder_of()
    informed.load_node_priors = lambda penalty: informed.estimate_node_priors([REQUESTS[0][0]], penalty)
    best = rows(scored(alone[0], ALL, 0.2, 1)[:10])
    lists = [
        rows(decoder.decode(REQUESTS[:1], 10, Decoding(alpha=0.2, budget=1, penalty=1))[0])
        for decoder in (blind, informed)
    ]
    assert len(set(lists[0]) & set(best)) < 8
    assert lists[1] == best


def test_a_title_from_outside_scores_as_it_would_inside(decoder, alone):
    assert decoder.score_titles(REQUESTS[0][0], [TITLES[8], TITLES[2]], 1) == pytest.approx(
        [alone[0][8].mean(), alone[0][2].mean()], abs=1e-4
    )


def test_a_prompt_has_the_latest_titles_that_fit():
    assert (
        decoder_of().build_prompt(range(12))
        == TOKENIZER.header_tokens + np.concatenate([*map(TRIE.title_tokens, range(2, 12))]).tolist()
    )
    room = len(TOKENIZER.header_tokens) + int(TRIE.title_lengths.max() + TRIE.title_lengths[11])
    assert (
        decoder_of(max_position_embeddings=room).build_prompt(range(12))
        == TOKENIZER.header_tokens + TRIE.title_tokens(11).tolist()
    )


@decoders
def test_a_checkpoints_sampling_defaults_change_nothing(decoder, name):
    sampling = decoder_of()
    sampling.model.generation_config = GenerationConfig(do_sample=True, top_k=2, repetition_penalty=1.05)
    (ranking,) = sampling.decode(REQUESTS[:1], 20, Decoding(decoder=name))
    assert [ranking] == decoder.decode(REQUESTS[:1], 20, Decoding(decoder=name))
    assert len(set(rows(ranking))) == 20


def biased(tokens, bias):
    decoder = decoder_of()
    added = torch.zeros(len(TOKENIZER.tokenizer)).index_fill(0, torch.tensor(tokens), bias)
    decoder.model.get_output_embeddings().register_forward_hook(lambda *args: args[2] + added)
    return decoder


@decoders
def test_a_model_that_prefers_a_token_of_no_title_keeps_to_the_catalogue(name):
    (ranking,) = biased([len(TOKENIZER.tokenizer) - 1], 1e4).decode(REQUESTS[1:2], 10, Decoding(decoder=name))
    assert len(set(rows(ranking))) == 10
    assert REQUESTS[1][1][rows(ranking)].all()


@decoders
@pytest.mark.parametrize("bias", [-np.inf, np.nan])
def test_scores_that_are_not_finite_get_a_message(name, bias):
    with pytest.raises(RecgraphError, match=r"not finite.*Tune it again"):
        biased(np.unique(TRIE.tokens).tolist(), bias).decode(REQUESTS[:1], 10, Decoding(decoder=name))


@decoders
def test_items_with_one_title_are_each_reachable(name):
    decoder = decoder_of(Trie.build(TOKENIZER, ["h", "h", "h b"], np.ones(3)))
    requests = [([2], np.array(allowed)) for allowed in ([True, True, True], [False, True, True])]
    assert [sorted(rows(ranking)) for ranking in decoder.decode(requests, 3, Decoding(decoder=name))] == [
        [0, 1, 2],
        [1, 2],
    ]
    assert [len(ranking) for ranking in decoder.decode(requests, 1, Decoding(decoder=name))] == [1, 1]


def test_a_trie_of_another_tokenizer_is_refused():
    with pytest.raises(RecgraphError, match=r"another tokenizer.*the model's own"):
        decoder_of(Trie.build(TitleTokenizer(make_tokenizer("fedcba")), TITLES, np.ones(len(TITLES))))


def test_running_out_of_memory_names_the_remedy(decoder, monkeypatch):
    monkeypatch.setattr(CachedTokenForest, "compute_logits", lambda *_: torch.empty(2**60, dtype=torch.int8))
    with pytest.raises(RecgraphError, match=r"ran out of memory on cpu.*lower budget"):
        decoder.decode(REQUESTS, 10, Decoding())
