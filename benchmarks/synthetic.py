"""A synthetic catalogue of any size, grown from the real ones of the tests' data.

Each item descends from a real one. Its vector lies between that item's and a near neighbour's, plus noise that has the
covariance of the differences between real neighbours: so it keeps MiniLM's spectrum and clusters, and within a cluster
has no structure for an index to use. Its words are its parent's, half of them replaced, and its department follows
its vector.
"""

import json
from functools import cache

import numpy as np
import polars as pl
from real_data import DATA_FOLDER
from sklearn.cluster import KMeans
from wordfreq import top_n_list

from recgraph.graphs import Context, import_data
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.catalog import AttributeType, Catalog
from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.data.dataset import Dataset

DEPARTMENTS = "Garden Kitchen Travel Office Sports Music Toys Beauty Crafts Pets Fashion Electronics".split()
COLORS = "Black White Red Blue Green Yellow Grey Brown Pink Orange".split()
NEIGHBOR_COUNT = 10
NOISE_SCALE = 0.5
TITLE_WORDS = 4
DESCRIPTION_WORDS = 20
EVENTS_PER_ITEM = 3
MIN_NAME_RANK = 20_000
"""Brands and designers are named with words that are rarer than this many others."""
ATTRIBUTE_TYPES: dict[str, AttributeType] = {
    "department": "category",
    "colours": "categories",
    "brand": "category",
    "designer": "category",
    "year": "number",
    "price": "number",
    "description": "text",
}


def load_real_items() -> dict[str, tuple[list[str], np.ndarray]]:
    """Return each real catalogue's passages and vectors, by its name."""
    folder = DATA_FOLDER.resolve()
    import_data("books", folder / "books" / "books.csv")
    sources = {"books": "books"}
    for name in ("ml-latest-small", "shop", "recipes"):
        sources[name] = str(folder / name)
    items = {}
    for name, data in sources.items():
        engine = Resources(Context(data=data)).engine
        items[name] = (list(engine.text_indexes.passages), engine.dense_index.vectors)
    return items


def read_real_requests(count_per_set: int) -> list[str]:
    """Return people's requests for products, dishes and films, taking one of each in turn."""
    line_sets = []
    for name in ("shop", "recipes", "redial"):
        text = (DATA_FOLDER / name / "requests.jsonl").read_text(encoding="utf-8")
        line_sets.append(text.splitlines()[:count_per_set])
    requests = []
    for lines in zip(*line_sets, strict=True):
        requests += [json.loads(line)["request"] for line in lines]
    return requests


class SyntheticCatalog:
    """Draws synthetic items, each from a real parent. The size is also the seed.

    Args:
        passages: The real items' texts.
        vectors: Their unit vectors, with the shape (real items, dimensions).
        size: How many items to make.
    """

    def __init__(self, passages: list[str], vectors: np.ndarray, size: int) -> None:
        self._passages = passages
        self._vectors = vectors
        self._size = size
        self._rng = np.random.default_rng(size)
        self._parents = self._rng.integers(len(vectors), size=size)

        neighbor_blocks = []
        for block in np.array_split(vectors, 16):
            order = np.argpartition(-block @ vectors.T, NEIGHBOR_COUNT)
            neighbor_blocks.append(order[:, :NEIGHBOR_COUNT].copy())  # a view would keep all of `order`
        self._neighbors = np.concatenate(neighbor_blocks)

        gaps = vectors - vectors[self._neighbors[:, -1]]
        variances, axes = np.linalg.eigh(gaps.T @ gaps / len(gaps))
        self._noise_transform = (NOISE_SCALE * axes * np.sqrt(variances.clip(min=0))).T
        """Turns standard normal noise into noise with the shape of the gaps between neighbours."""

    def make_vectors(self, rows: np.ndarray) -> np.ndarray:
        """Return the unit vectors of these synthetic rows, which are also the seed."""
        rng = np.random.default_rng(rows)
        parents = self._parents[rows]
        neighbors = self._neighbors[parents, rng.integers(NEIGHBOR_COUNT, size=len(rows))]
        neighbor_share = rng.random((len(rows), 1), np.float32) / 2
        vectors = (1 - neighbor_share) * self._vectors[parents] + neighbor_share * self._vectors[neighbors]
        vectors += rng.standard_normal(vectors.shape, np.float32) @ self._noise_transform
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def make_dataset(self) -> Dataset:
        """Return the items' texts and attributes, with random interactions."""
        rng = self._rng
        size = self._size
        clusters = KMeans(len(DEPARTMENTS), n_init=1, random_state=0).fit_predict(self._vectors)
        titles = self._draw_texts(TITLE_WORDS).str.to_titlecase()
        color_pairs = pl.Series(COLORS)[rng.integers(len(COLORS), size=2 * size)].reshape((size, 2))
        items = pl.DataFrame(
            {
                "id": pl.int_range(size, eager=True).cast(pl.String),
                "title": titles,
                "department": pl.Series(DEPARTMENTS)[clusters[self._parents]],
                "colours": color_pairs.arr.unique(),
                "brand": self._draw_names(distinct=size // 100, word_count=1),
                "designer": self._draw_names(distinct=size // 20, word_count=2),
                "year": rng.integers(1950, 2025, size),
                "price": rng.lognormal(3.5, 1, size).round(2),
                "description": self._draw_texts(DESCRIPTION_WORDS),
            }
        )
        event_count = EVENTS_PER_ITEM * size
        users = rng.integers(size // 5, size=event_count)
        rows_by_popularity = rng.permutation(size)
        rows = rows_by_popularity[_draw_zipf(rng, size, event_count)]
        events = pl.DataFrame({"user": users, "row": rows})
        return Dataset(Catalog(items, ATTRIBUTE_TYPES), Interactions(events, size), synthetic=True)

    def _draw_texts(self, word_count: int) -> pl.Series:
        """Return a text for each item. Each word is its parent's or an English one, with equal chance."""
        english = _load_english_words()
        passage_words = pl.Series(self._passages).str.to_lowercase().str.extract_all(r"\w+")
        lengths = passage_words.list.len().to_numpy().astype(int)
        words = pl.concat([english, passage_words.explode()])
        passage_starts = len(english) + lengths.cumsum() - lengths
        columns = []
        for _ in range(word_count):
            offsets = self._rng.integers(lengths[self._parents].clip(min=1))
            inherited = passage_starts[self._parents] + offsets
            drawn = _draw_zipf(self._rng, len(english), self._size)
            is_inherited = self._rng.random(self._size) < 0.5
            columns.append(words[np.where(is_inherited, inherited, drawn)])
        return pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()

    def _draw_names(self, distinct: int, word_count: int) -> pl.Series:
        """Make `distinct` names out of rare words, and return one of them for each item."""
        english = _load_english_words()
        columns = [english[self._rng.integers(MIN_NAME_RANK, len(english), distinct)] for _ in range(word_count)]
        names = pl.select(pl.concat_str(columns, separator=" ")).to_series().str.to_titlecase()
        return names[_draw_zipf(self._rng, distinct, self._size)]


def _draw_zipf(rng: np.random.Generator, limit: int, size: int) -> np.ndarray:
    """Draw integers below `limit`, where the chance of n falls as 1 / (n + 10)."""
    draws = 10 * (1 + limit / 10) ** rng.random(size) - 10
    return draws.astype(int).clip(max=limit - 1)


@cache
def _load_english_words() -> pl.Series:
    """Return English words, the commonest first."""
    return pl.Series([word for word in top_n_list("en", 200_000) if word.isalpha() and word.isascii()])
