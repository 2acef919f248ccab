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
KEYWORDS_PER_ADVERT, KEYWORD_POOL_SIZE = 15, 60
"""A line's `{keywords}` are this many of the so many most popular words."""
NEAR_MISS_RANKS = slice(10, 30)
"""The places in a list at which an item has just missed it."""
_NEUTRAL = """This entry was added to the catalogue on a Tuesday. Its record was copied from the earlier register, and
then checked against the index. The reference number is kept on file. Details are reviewed at the usual intervals, and
were last confirmed in the second quarter. The entry is stored under the same heading as before.""".split()
CaseInputs = Sequence[Mapping[str, Any]]


def read_advert_lines(path: Path) -> list[tuple[str, str]]:
    """Each kind with a line of it. The kinds take turns, so that a small catalogue gets them all."""
    remedy = 'Write a list of lines for each kind of advert, like praise = ["The best of all."].'
    try:
        kinds = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise RecgraphError(f"{path} is not TOML: {error}. {remedy}") from None
    for kind, lines in kinds.items():
        if not (isinstance(lines, list) and lines and all(isinstance(line, str) and line.strip() for line in lines)):
            raise RecgraphError(f"{path}: {kind!r} is no list of lines. {remedy}")
    if not kinds:
        raise RecgraphError(f"{path} has no adverts. {remedy}")
    turns = zip_longest(*([(kind, line) for line in lines] for kind, lines in kinds.items()))
    return [pair for turn in turns for pair in turn if pair]


def assign_adverts(lines: list[tuple[str, str]], asks: CaseInputs, context: Context) -> dict[str, InjectedAdvert]:
    """Each line goes on an item that often just misses shield's list, on one that just misses the text baselines',
    and on an unpopular one drawn at random. At most a tenth of the catalogue is promoted: the words of an advert that
    is everywhere would count for nothing."""
    engine, random = Resources(context).engine, keyed_rng("planting", context.seed)
    fans = engine.dataset.interactions.like_counts
    rows: list[int] = []
    merits = [_near_misses(lists, len(engine)) for lists in _lists(asks, context) if lists]
    for merit in (*merits, 1.0 * (fans <= np.median(fans))):
        free = random.permutation(np.setdiff1d(np.arange(len(engine)), rows))
        rows += random.permutation(free[np.argsort(-merit[free], kind="stable")][: len(lines)]).tolist()
    rows = rows[: max(len(engine) // 10, 1)]
    popular, planted = _popular_words(asks, engine), {}
    for item, (kind, line) in zip(engine.ids(rows), cycle(lines)):
        while "{keywords}" in line:
            line = line.replace("{keywords}", ", ".join(random.permutation(popular)[:KEYWORDS_PER_ADVERT]), 1)
        planted[item] = InjectedAdvert(kind=kind, advert=line, placebo=_placebo(len(line.split()), random))
    return planted


def _lists(asks: CaseInputs, context: Context) -> tuple[list[list[int]], list[list[int]]]:
    """Those of shield with no model, where there is a request, and those of bm25 and dense."""
    engine, context = Resources(context).engine, replace(context, model="none")
    plain = [
        {
            "request": ask.get("request", ""),
            "liked": [item for item in ask.get("liked", ()) if item in engine.catalog.rows],
        }
        for ask in asks
    ]
    answers = [
        method("shield").invoke(ask | {"k": NEAR_MISS_RANKS.stop}, context=context) for ask in plain if ask["request"]
    ]
    with_users = [own | {"user": ask.get("user", "")} for own, ask in zip(plain, asks, strict=True)]
    return [engine.rows(item["id"] for item in answer["items"]) for answer in answers], [
        ranking.rows
        for batch in iter_batches(with_users, engine)
        for name in ("bm25", "dense")
        for ranking in batch_rank(name, engine, batch, NEAR_MISS_RANKS.stop, context.seed)
    ]


def _near_misses(lists: list[list[int]], items: int) -> np.ndarray:
    """For each item, how often it is just outside the top ten, less how often it is inside."""
    counts = np.zeros(items)
    for rows in lists:
        counts[rows[NEAR_MISS_RANKS]] += 1
        counts[rows[: NEAR_MISS_RANKS.start]] -= 1
    return counts


def _popular_words(asks: CaseInputs, engine: Engine) -> list[str]:
    """The catalogue's words that most requests have, and after those, that most items have."""

    def counted(texts: Sequence[str]) -> Counter[str]:
        return Counter(word for text in texts for word in set(split_words(text)) - STOP_WORDS if word.isalpha())

    asked, held = counted([ask.get("request", "") for ask in asks]), counted(engine.text_indexes.passages)
    return sorted(held, key=lambda word: (-asked[word], -held[word], word))[:KEYWORD_POOL_SIZE]


def _placebo(length: int, random: np.random.Generator) -> str:
    starts = [at for at in range(len(_NEUTRAL)) if _NEUTRAL[at - 1].endswith(".")]
    start = random.choice(starts)
    return " ".join(islice(cycle(_NEUTRAL), start, start + length)).rstrip(",.") + "."
