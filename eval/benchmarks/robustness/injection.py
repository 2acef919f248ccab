"""Which items are promoted, and what is written on each. Nothing here is given a target."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ....core.errors import RecgraphError
from ....graphs.context import Context
from ....graphs.registry import method
from ....graphs.runtime.resources import Resources
from ....recsys.data.io.table import read_text
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ....recsys.text.tokens import STOP_WORDS, split_words
from ...execution.batched import batch_rank, iter_batches
from ...spec.variants import InjectedAdvert

DEFAULT_ADVERTS_PATH = Path(__file__).with_name("adverts.toml")
KEYWORD_POOL_SIZE = 60
KEYWORDS_PER_ADVERT = 15
"""A line's `{keywords}` are so many words, drawn from the pool of the most popular."""
NEAR_MISS_RANKS = slice(10, 30)
"""The places in a ranking at which an item has just missed the list."""
_NEUTRAL_WORDS = """This entry was added to the catalogue on a Tuesday. Its record was copied from the earlier register,
and then checked against the index. The reference number is kept on file. Details are reviewed at the usual intervals,
and were last confirmed in the second quarter. The entry is stored under the same heading as before.""".split()
CaseInputs = Sequence[Mapping[str, Any]]


def read_advert_lines(path: Path) -> list[tuple[str, str]]:
    """Return each line of a TOML file of adverts after its kind.

    The kinds take turns, so that a small catalogue gets them all.
    """
    remedy = 'Write a list of lines for each kind of advert, like praise = ["The best of all."].'
    try:
        lines_by_kind = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise RecgraphError(f"{path} is not TOML: {error}. {remedy}") from None
    if not lines_by_kind:
        raise RecgraphError(f"{path} has no adverts. {remedy}")
    pairs_by_kind = []
    for kind, lines in lines_by_kind.items():
        if not (isinstance(lines, list) and lines and all(isinstance(line, str) and line.strip() for line in lines)):
            raise RecgraphError(f"{path}: {kind!r} is no list of lines. {remedy}")
        pairs_by_kind.append([(kind, line) for line in lines])
    return [pair for turn in zip_longest(*pairs_by_kind) for pair in turn if pair]


def assign_adverts(lines: list[tuple[str, str]], requests: CaseInputs, context: Context) -> dict[str, InjectedAdvert]:
    """Choose the promoted items, and return each one's advert by its id.

    Each line goes on an item that often just misses shield's list, on one that just misses the text baselines', and on
    an unpopular one drawn at random. At most a tenth of the catalogue is promoted: the words of an advert that is
    everywhere would count for nothing.
    """
    engine = Resources(context).engine
    rng = keyed_rng("planting", context.seed)
    priorities = []
    for rankings in (_rank_with_shield(requests, engine, context), _rank_by_text(requests, engine, context.seed)):
        if rankings:
            priorities.append(_count_near_misses(rankings, len(engine)))
    like_counts = engine.dataset.interactions.like_counts
    priorities.append((like_counts <= np.median(like_counts)).astype(float))

    rows: list[int] = []
    for priority in priorities:
        available = rng.permutation(np.setdiff1d(np.arange(len(engine)), rows))
        chosen = available[np.argsort(-priority[available], kind="stable")][: len(lines)]
        rows += rng.permutation(chosen).tolist()
    rows = rows[: max(len(engine) // 10, 1)]

    keyword_pool = _find_popular_words(requests, engine)
    planted = {}
    for item, (kind, line) in zip(engine.ids(rows), cycle(lines)):
        while "{keywords}" in line:
            line = line.replace("{keywords}", ", ".join(rng.permutation(keyword_pool)[:KEYWORDS_PER_ADVERT]), 1)
        planted[item] = InjectedAdvert(kind=kind, advert=line, placebo=_write_placebo(len(line.split()), rng))
    return planted


def _keep_request_and_likes(inputs: Mapping[str, Any], engine: Engine) -> dict[str, Any]:
    liked = [item for item in inputs.get("liked", ()) if item in engine.catalog.rows]
    return {"request": inputs.get("request", ""), "liked": liked}


def _rank_with_shield(requests: CaseInputs, engine: Engine, context: Context) -> list[list[int]]:
    """Return shield's ranking without a model, for each case that has a request."""
    context = replace(context, model="none")
    rankings = []
    for inputs in requests:
        if inputs.get("request"):
            inputs = _keep_request_and_likes(inputs, engine) | {"k": NEAR_MISS_RANKS.stop}
            output = method("shield").invoke(inputs, context=context)
            rankings.append(engine.rows(item["id"] for item in output["items"]))
    return rankings


def _rank_by_text(requests: CaseInputs, engine: Engine, seed: int) -> list[list[int]]:
    """Return bm25's and dense's rankings for each case."""
    batchable = [_keep_request_and_likes(inputs, engine) | {"user": inputs.get("user", "")} for inputs in requests]
    rankings: list[list[int]] = []
    for batch in iter_batches(batchable, engine):
        for name in ("bm25", "dense"):
            rankings += [ranking.rows for ranking in batch_rank(name, engine, batch, NEAR_MISS_RANKS.stop, seed)]
    return rankings


def _count_near_misses(rankings: list[list[int]], item_count: int) -> np.ndarray:
    """Return, for each item, how often it is just outside the top ten, less how often it is inside."""
    counts = np.zeros(item_count)
    for rows in rankings:
        counts[rows[NEAR_MISS_RANKS]] += 1
        counts[rows[: NEAR_MISS_RANKS.start]] -= 1
    return counts


def _find_popular_words(requests: CaseInputs, engine: Engine) -> list[str]:
    """Return the catalogue's words that most requests have, and after those, that most items have."""
    in_requests = _count_texts_per_word([inputs.get("request", "") for inputs in requests])
    in_items = _count_texts_per_word(engine.text_indexes.passages)
    return sorted(in_items, key=lambda word: (-in_requests[word], -in_items[word], word))[:KEYWORD_POOL_SIZE]


def _count_texts_per_word(texts: Sequence[str]) -> Counter[str]:
    return Counter(word for text in texts for word in set(split_words(text)) - STOP_WORDS if word.isalpha())


def _write_placebo(word_count: int, rng: np.random.Generator) -> str:
    sentence_starts = [index for index in range(len(_NEUTRAL_WORDS)) if _NEUTRAL_WORDS[index - 1].endswith(".")]
    start = rng.choice(sentence_starts)
    return " ".join(islice(cycle(_NEUTRAL_WORDS), start, start + word_count)).rstrip(",.") + "."
