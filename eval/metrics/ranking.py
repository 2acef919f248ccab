"""How well one list ranks a case's targets. The definitions are trec_eval's, with binary relevance."""

from collections.abc import Collection, Sequence
from math import log2


def ranking_metrics(items: Sequence[str], targets: Collection[str], cutoffs: Sequence[int]) -> dict[str, float]:
    """`hr`, `recall`, `precision`, `ndcg`, `map` and `mrr` at each cut-off.

    A repeated item takes up its place and earns nothing. An empty list scores 0 on all of them.
    """
    missing = set(targets)
    wanted = len(missing) or 1
    ranks = []
    for rank, item in enumerate(items[: max(cutoffs, default=0)], 1):
        if item in missing:
            missing.remove(item)
            ranks.append(rank)
    scores = {}
    for k in cutoffs:
        hits = [rank for rank in ranks if rank <= k]
        scores[f"hr@{k}"] = 1.0 if hits else 0.0
        scores[f"recall@{k}"] = len(hits) / wanted
        scores[f"precision@{k}"] = len(hits) / k
        scores[f"ndcg@{k}"] = _gain(hits) / _gain(range(1, min(wanted, k) + 1)) if hits else 0.0
        scores[f"map@{k}"] = sum(found / rank for found, rank in enumerate(hits, 1)) / wanted
        scores[f"mrr@{k}"] = 1 / hits[0] if hits else 0.0
    return scores


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / log2(rank + 1) for rank in ranks)
