"""A guess at each node's score for any user, by which best-first search orders its work.

Popularity alone guesses badly, as it can't tell which titles the model spells with ease. So the model is surveyed
once: what it expects after a few real histories is averaged, and popularity fills in where the survey never went.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.progress import track_progress
from ..index_store import Arrays
from .batched_search import DecodingState, TrieSearch
from .best_first import best_first_search
from .settings import Decoding
from .trie import Trie

SAMPLED_HISTORY_COUNT = 8
TITLES_PER_HISTORY = 80
"""How many titles the survey searches for after each history: some 12,000 tokens in all, whatever the catalogue."""
DEFAULT_TOKEN_COST = 1.0
"""What a token that was never surveyed is taken to cost, in nats, beside its share of the popularity."""
_HOPEFUL_COST = 0.3
"""The survey's own, which is lower so that it looks further."""
NO_NODE_PRIORS: Arrays = {"nodes": np.zeros(0, np.int64), "log_probs": np.zeros(0, np.float32)}


def build_heuristic(trie: Trie, survey: Arrays, alpha: float, token_cost: float = DEFAULT_TOKEN_COST) -> np.ndarray:
    log_probs = np.log(trie.mass / trie.mass[trie.parent]) - token_cost
    log_probs[survey["nodes"]] = survey["log_probs"]
    return trie.sum_along_paths((1 - alpha * trie.scale) * log_probs)


def compute_node_priors(
    trie: Trie,
    prompts: Sequence[list[int]],
    penalty: float,
    conduct: Callable[[list[tuple[DecodingState, TrieSearch]]], object],
) -> Arrays:
    settings, survey = Decoding(penalty=penalty, budget=190), NO_NODE_PRIORS
    sums, counts = np.zeros(len(trie.token)), np.zeros(len(trie.token), np.int8)
    for prompt in track_progress(prompts, "Surveying the tuned model"):
        reading = DecodingState(trie, prompt, np.ones(len(trie.title_lengths), bool))
        conduct(
            [
                (
                    reading,
                    best_first_search(
                        reading,
                        TITLES_PER_HISTORY,
                        settings,
                        build_heuristic(trie, survey, settings.alpha, _HOPEFUL_COST),
                    ),
                )
            ]
        )
        for node, log_probs in reading.log_probs.items():
            sums[trie.children(node)] += np.exp(log_probs)
            counts[trie.children(node)] += 1
        nodes = np.flatnonzero(counts)
        survey = {"nodes": nodes, "log_probs": np.log(sums[nodes] / counts[nodes] + 1e-30).astype(np.float32)}
    return survey


def sample_histories(sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Histories from all over the data."""
    return [
        sequences[at]
        for at in np.unique(np.linspace(0, len(sequences) - 1, SAMPLED_HISTORY_COUNT).astype(int))
        if sequences
    ]
