"""How well one list ranks a case's targets. The definitions are trec_eval's, with binary relevance."""

from collections.abc import Collection, Sequence
from math import log2


def ranking_metrics(items: Sequence[str], targets: Collection[str], cutoffs: Sequence[int]) -> dict[str, float]:
    """Return `hr`, `recall`, `precision`, `ndcg`, `map` and `mrr` at each cut-off, under names like `hr@10`.

    A repeated item takes up its place and earns nothing. An empty list scores 0 on all of them.
    """
    unfound = set(targets)
    target_count = len(unfound) or 1
    hit_ranks = []
    for rank, item in enumerate(items[: max(cutoffs, default=0)], 1):
        if item in unfound:
            unfound.remove(item)
            hit_ranks.append(rank)
    scores = {}
    for k in cutoffs:
        ranks = [rank for rank in hit_ranks if rank <= k]
        ideal_ranks = range(1, min(target_count, k) + 1)
        scores[f"hr@{k}"] = float(bool(ranks))
        scores[f"recall@{k}"] = len(ranks) / target_count
        scores[f"precision@{k}"] = len(ranks) / k
        scores[f"ndcg@{k}"] = _dcg(ranks) / _dcg(ideal_ranks) if ranks else 0.0
        scores[f"map@{k}"] = sum(hits / rank for hits, rank in enumerate(ranks, 1)) / target_count
        scores[f"mrr@{k}"] = 1 / ranks[0] if ranks else 0.0
    return scores


def _dcg(ranks: Sequence[int]) -> float:
    return sum(1 / log2(rank + 1) for rank in ranks)
