"""The heuristic of best-first search: an estimate of each trie node's score, the same for all users.

Popularity alone estimates badly, as it can't tell which titles the model spells with ease. So the
model is surveyed once: its token probabilities after a few real histories are averaged into *node
priors*. Popularity fills in for the nodes that the survey never reached.

Node priors are two arrays of one length: "nodes", and the "log_probs" of their tokens.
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
"""How many titles the survey searches for after each history."""
_SURVEY_BUDGET = 190
"""Tokens for ten titles. The survey reads some 12,000 in all, whatever the catalogue."""
DEFAULT_TOKEN_COST = 1.0
"""The nats that a token with no prior is assumed to cost, beyond -log of its popularity share. A tuned model's own loss
on zero-gain tokens takes its place."""
_SURVEY_TOKEN_COST = 0.3
"""The assumed cost during the survey, which is lower so that it explores further."""
NO_NODE_PRIORS: Arrays = {"nodes": np.zeros(0, np.int64), "log_probs": np.zeros(0, np.float32)}


def build_heuristic(trie: Trie, priors: Arrays, alpha: float, token_cost: float = DEFAULT_TOKEN_COST) -> np.ndarray:
    """Return the estimated score of each node's prefix, (nodes,).

    Args:
        trie: The titles' trie.
        priors: The node priors, from `compute_node_priors`.
        alpha: The decoder's weight on information gain.
        token_cost: The assumed cost of a token with no prior, in nats.
    """
    log_probs = np.log(trie.mass / trie.mass[trie.parent]) - token_cost
    log_probs[priors["nodes"]] = priors["log_probs"]
    return trie.sum_along_paths((1 - alpha * trie.scale) * log_probs)


def compute_node_priors(
    trie: Trie,
    prompts: Sequence[list[int]],
    penalty: float,
    run_searches: Callable[[list[tuple[DecodingState, TrieSearch]]], object],
) -> Arrays:
    """Search after each prompt, and return the log of each reached node's mean probability.

    Args:
        trie: The titles' trie.
        prompts: The prompts of a few real histories. Each search uses the priors found so far.
        penalty: The length penalty that the priors are for.
        run_searches: Runs searches to their end with the model.
    """
    settings = Decoding(penalty=penalty, budget=_SURVEY_BUDGET)
    priors = NO_NODE_PRIORS
    prob_sums = np.zeros(len(trie.token))
    visit_counts = np.zeros(len(trie.token), np.int8)
    for prompt in track_progress(prompts, "Surveying the tuned model"):
        state = DecodingState(trie, prompt, np.ones(len(trie.title_lengths), bool))
        heuristic = build_heuristic(trie, priors, settings.alpha, _SURVEY_TOKEN_COST)
        run_searches([(state, best_first_search(state, TITLES_PER_HISTORY, settings, heuristic))])
        for node, log_probs in state.log_probs.items():
            prob_sums[trie.children(node)] += np.exp(log_probs)
            visit_counts[trie.children(node)] += 1
        nodes = np.flatnonzero(visit_counts)
        mean_probs = prob_sums[nodes] / visit_counts[nodes]
        priors = {"nodes": nodes, "log_probs": np.log(mean_probs + 1e-30).astype(np.float32)}
    return priors


def sample_histories(sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return up to `SAMPLED_HISTORY_COUNT` sequences, evenly spaced among the users."""
    if not sequences:
        return []
    users = np.linspace(0, len(sequences) - 1, SAMPLED_HISTORY_COUNT).astype(int)
    return [sequences[user] for user in np.unique(users)]
