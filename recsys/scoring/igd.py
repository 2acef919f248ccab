"""IGD as a ranking method, for many users and several decoding settings at once."""

from collections.abc import Sequence

import numpy as np

from ...core.notes import Note, note
from ..engine.base import Engine, select_top_k
from ..igd.settings import Decoding
from ..retrieval.dense import cosine_similarity
from . import baselines
from .baselines import Ranking, RankingQuery

MAX_NEW_ITEMS = 50
"""Of the items that were written since the trie was built, the model scores at most this many, or `k`."""


def rank_with_igd(
    engine: Engine, queries: Sequence[RankingQuery], k: int, variants: Sequence[Decoding], seed: int
) -> list[list[Ranking]]:
    """Rank by decoding items' titles from each user's sequence.

    Args:
        engine: The data set.
        queries: The users. One without a history gets the popular items, and a note.
        k: The most rows in a ranking.
        variants: The decoding settings, which all name the same model.
        seed: Breaks ties among the popular items.

    Returns:
        For each query, a ranking for each variant.
    """
    decoder = engine.igd_models.get_decoder(variants[0])
    model_notes = engine.igd_models.collect_notes(variants[0])
    trie_size = len(engine.dataset.base.catalog)
    histories = [[row for row in query.sequence if row < trie_size] for query in queries]
    requests = []
    for history, query in zip(histories, queries, strict=True):
        if history:
            requests.append((history, query.allowed[:trie_size]))
    decoded = iter(decoder.decode_variants(requests, k, variants))

    rankings = []
    for history, query in zip(histories, queries, strict=True):
        if not history:
            (popular,) = baselines.rank_with_baseline("popular", engine, [query], k, seed)
            fallback = Ranking(popular.rows, popular.scores, [baselines.no_history_note()])
            rankings.append([fallback] * len(variants))
            continue
        other_rows = _select_rows_beyond_trie(engine, history, query.allowed, k)
        variant_rankings = []
        for variant, scored_rows in zip(variants, next(decoded), strict=True):
            if other_rows:  # the trie lacks them, so their titles are scored apart
                titles = engine.get_titles(other_rows)
                other_scores = decoder.score_titles(history, titles, variant.penalty)
                merged = [*scored_rows, *zip(other_rows, other_scores, strict=True)]
                scored_rows = sorted(merged, key=lambda pair: -pair[1])[:k]
            rows = [row for row, _ in scored_rows]
            scores = [score for _, score in scored_rows]
            notes = model_notes + _note_unreachable_items(len(rows), query.allowed, k)
            variant_rankings.append(Ranking(rows, scores, notes))
        rankings.append(variant_rankings)
    return rankings


def _select_rows_beyond_trie(engine: Engine, history: Sequence[int], allowed: np.ndarray, k: int) -> list[int]:
    """Return the allowed external items, and the new items whose text is nearest to the history's."""
    rows = np.flatnonzero(allowed)
    is_external = rows >= len(engine.catalog)
    new_rows = rows[(rows >= len(engine.dataset.base.catalog)) & ~is_external]
    count = max(k, MAX_NEW_ITEMS)
    if len(new_rows) > count:
        centroid = engine.item_vectors(history[-baselines.RECENT_LIKE_COUNT :]).mean(axis=0)
        new_rows, _ = select_top_k(new_rows, cosine_similarity(engine.item_vectors(new_rows), centroid), count)
    return [*new_rows.tolist(), *rows[is_external].tolist()]


def _note_unreachable_items(ranked_count: int, allowed: np.ndarray, k: int) -> list[Note]:
    """Return a note if a ranking is short because the trie lacks some of the allowed items."""
    if ranked_count >= k:
        return []
    count = int(allowed.sum()) - ranked_count
    if not count:
        return []
    text = f"Items that the trie lacks, as they were never a target: {count:,}. Tune with a smoothing above 0."
    return [note("not_in_trie", text)]
