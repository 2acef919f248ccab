"""A synthetic catalogue of any size, grown from the real ones of the tests' data.

Each item descends from a real one. Its vector lies between that item's and a near neighbour's, plus noise that has the
covariance of the differences between real neighbours: so it keeps MiniLM's spectrum and clusters, and within a cluster
has no structure for an index to use. Its words are its parent's, half of them replaced, and its department follows
its vector.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from wordfreq import top_n_list

from recgraph.graphs import Context, import_data
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.catalog import Catalog
from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.data.dataset import Dataset

DATA = Path(os.environ.get("RECGRAPH_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()
DEPARTMENTS = "Garden Kitchen Travel Office Sports Music Toys Beauty Crafts Pets Fashion Electronics".split()
COLOURS = "Black White Red Blue Green Yellow Grey Brown Pink Orange".split()
NEIGHBOURS, NOISE, TITLE, DESCRIPTION, EVENTS = 10, 0.5, 4, 20, 3
KINDS = {"department": "category", "colours": "categories", "brand": "category", "designer": "category"}
KINDS |= {"year": "number", "price": "number", "description": "text"}


def real_items() -> dict[str, tuple[list[str], np.ndarray]]:
    """Each real catalogue's passages and vectors."""
    import_data("books", DATA / "books" / "books.csv")
    names = {"books": "books"} | {name: str(DATA / name) for name in ("ml-latest-small", "shop", "recipes")}
    engines = {name: Resources(Context(data=data)).engine for name, data in names.items()}
    return {name: (list(engine.text_indexes.passages), engine.dense_index.vectors) for name, engine in engines.items()}


def real_requests(first: int, each: int) -> list[str]:
    """People's own requests for products, dishes and films."""
    files = (DATA / name / "requests.jsonl" for name in ("shop", "recipes", "redial"))
    lines = [file.read_text(encoding="utf-8").splitlines()[first : first + each] for file in files]
    return [json.loads(line)["request"] for group in zip(*lines, strict=True) for line in group]


class Synthetic:
    def __init__(self, passages: list[str], vectors: np.ndarray, size: int) -> None:
        self._passages, self._vectors, self._size = passages, vectors, size
        self._random = np.random.default_rng(size)
        self._parents = self._random.integers(len(vectors), size=size)
        blocks = np.array_split(vectors, 16)
        self._near = np.concatenate(
            [np.argpartition(-b @ vectors.T, NEIGHBOURS)[:, :NEIGHBOURS].copy() for b in blocks]
        )
        gaps = vectors - vectors[self._near[:, -1]]
        variances, axes = np.linalg.eigh(gaps.T @ gaps / len(gaps))
        self._spread = (NOISE * axes * np.sqrt(variances.clip(min=0))).T

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        random, parents = np.random.default_rng(rows), self._parents[rows]
        others = self._vectors[self._near[parents, random.integers(NEIGHBOURS, size=len(rows))]]
        share = random.random((len(rows), 1), np.float32) / 2
        made = (1 - share) * self._vectors[parents] + share * others
        made += random.standard_normal(made.shape, np.float32) @ self._spread
        return made / np.linalg.norm(made, axis=1, keepdims=True)

    def dataset(self) -> Dataset:
        random, size = self._random, self._size
        clusters = KMeans(len(DEPARTMENTS), n_init=1, random_state=0).fit_predict(self._vectors)
        frame = pl.DataFrame(
            {
                "id": pl.int_range(size, eager=True).cast(pl.String),
                "title": self._text(TITLE).str.to_titlecase(),
                "department": pl.Series(DEPARTMENTS)[clusters[self._parents]],
                "colours": pl.Series(COLOURS)[random.integers(10, size=2 * size)].reshape((size, 2)).arr.unique(),
                "brand": self._names(size // 100, parts=1),
                "designer": self._names(size // 20, parts=2),
                "year": random.integers(1950, 2025, size),
                "price": random.lognormal(3.5, 1, size).round(2),
                "description": self._text(DESCRIPTION),
            }
        )
        events = {
            "user": random.integers(size // 5, size=EVENTS * size),
            "row": random.permutation(size)[_zipf(random, size, EVENTS * size)],
        }
        return Dataset(Catalog(frame, KINDS), Interactions(pl.DataFrame(events), size), synthetic=True)

    def _text(self, length: int) -> pl.Series:
        own = pl.Series(self._passages).str.to_lowercase().str.extract_all(r"\w+")
        counts = own.list.len().to_numpy().astype(int)
        words, starts = pl.concat([_english(), own.explode()]), len(_english()) + counts.cumsum() - counts
        columns = []
        for _ in range(length):
            inherited = starts[self._parents] + self._random.integers(counts[self._parents].clip(min=1))
            drawn = _zipf(self._random, len(_english()), self._size)
            columns.append(words[np.where(self._random.random(self._size) < 0.5, inherited, drawn)])
        return pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()

    def _names(self, count: int, parts: int) -> pl.Series:
        rare = [_english()[self._random.integers(20_000, len(_english()), count)] for _ in range(parts)]
        names = pl.select(pl.concat_str(rare, separator=" ")).to_series().str.to_titlecase()
        return names[_zipf(self._random, count, self._size)]


def _zipf(random: np.random.Generator, among: int, size: int) -> np.ndarray:
    """The chance of n falls as 1 / (n + 10)."""
    return (10 * (1 + among / 10) ** random.random(size) - 10).astype(int).clip(max=among - 1)


@cache
def _english() -> pl.Series:
    return pl.Series([word for word in top_n_list("en", 200_000) if word.isalpha() and word.isascii()])
