"""IGD as a ranking method, for many users and several ways of decoding at once."""

from collections.abc import Sequence

import numpy as np

from ...core.notes import Note, note
from ..engine.base import Engine
from ..igd.settings import Decoding
from . import baselines
from .baselines import Ranking, RankingQuery


def rank_with_igd(
    engine: Engine, queries: Sequence[RankingQuery], k: int, each: Sequence[Decoding], seed: int
) -> list[list[Ranking]]:
    """For each query, a ranking for each of the settings, which all name the same model."""
    decoder, notes = engine.igd_models.get_decoder(each[0]), engine.igd_models.collect_notes(each[0])
    size = len(engine.catalog)
    histories = [[row for row in query.sequence if row < size] for query in queries]
    asks = [(history, query.allowed[:size]) for history, query in zip(histories, queries, strict=True) if history]
    decoded, rankings = iter(decoder.decode_variants(asks, k, each)), []
    for history, query in zip(histories, queries, strict=True):
        if not history:
            (popular,) = baselines.rank_with_baseline("popular", engine, [query], k, seed)
            rankings.append([Ranking(popular.rows, popular.scores, [baselines.no_history_note()])] * len(each))
            continue
        outsiders, own = (size + np.flatnonzero(query.allowed[size:])).tolist(), []
        for settings, found in zip(each, next(decoded), strict=True):
            if outsiders:
                scores = decoder.score_titles(history, engine.get_titles(outsiders), settings.penalty)
                found = sorted([*found, *zip(outsiders, scores, strict=True)], key=lambda item: -item[1])[:k]
            short = _left_out(int(query.allowed.sum()) - len(found)) if len(found) < k else []
            own.append(Ranking([row for row, _ in found], [score for _, score in found], notes + short))
        rankings.append(own)
    return rankings


def _left_out(count: int) -> list[Note]:
    text = f"Items that the trie lacks, as they were never a target: {count:,}. Tune with a smoothing above 0."
    return [note("not_in_trie", text)] if count else []
