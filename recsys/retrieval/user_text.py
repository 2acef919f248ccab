"""Indexes of what users wrote about the items: their tags and their reviews.

Both are read from the interactions, and are never a part of the catalogue. So an item's text loses
whatever a split holds out or an erasure removes, and no fingerprint of the catalogue depends on them.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from ...core.neural.encoder import Encoder
from ..catalog.interactions import Interactions
from ..text.postings import Postings, assign_word_ids, build_postings, count_occurrences
from ..text.tokens import STOP_WORDS, extract_affirmed_words, extract_terms, stem
from .dense import cosine_similarity
from .embedding_store import load_text_embeddings

MAX_TAGS = 5_000
"""Only this many distinct tags are embedded: those that the most items have."""
MAX_REVIEWS = 20_000
MAX_REVIEW_LENGTH = 500
"""The reviews are indexed anew by each process, so only so many are read, and so much of each."""
REVIEW_PRIOR = 2
"""Added to an item's number of reviews, or a word of its only review would be everyone's."""


class TagIndex:
    """The items' tags, searched by meaning. Its embeddings are stored, without the tags or their users.

    Args:
        interactions: The events, which may have a `tags` column.
        encoder: The embedding model.
        index_dir: Where indexes are stored.
    """

    def __init__(self, interactions: Interactions, encoder: Encoder, index_dir: Path) -> None:
        rows_by_tag = _group_rows_by_tag(interactions)
        self._tags = list(rows_by_tag)
        self._item_count = interactions.item_count
        if not self._tags:
            return
        self._vectors = load_text_embeddings(self._tags, "tags", encoder, index_dir)
        rows = np.concatenate(list(rows_by_tag.values()))
        tag_ids = np.repeat(np.arange(len(self._tags)), [len(tagged) for tagged in rows_by_tag.values()])
        shape = (self._item_count, len(self._tags))
        self._has_tag = sparse.csr_array((np.ones(len(rows), np.float32), (rows, tag_ids)), shape=shape)

    def __len__(self) -> int:
        return len(self._tags)

    def find_nearest_tags(self, query: np.ndarray, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return each row's tag that is nearest to a query vector, and its cosine: "" and 0 if it has none."""
        tags = [""] * len(rows)
        best_cosines = np.zeros(len(rows))
        if not self._tags:
            return tags, best_cosines
        cosines = cosine_similarity(self._vectors, query)
        starts = self._has_tag.indptr
        for position, row in enumerate(rows.tolist()):
            if row < self._item_count and starts[row] < starts[row + 1]:
                tag_ids = self._has_tag.indices[starts[row] : starts[row + 1]]
                nearest = tag_ids[cosines[tag_ids].argmax()]
                tags[position] = self._tags[nearest]
                best_cosines[position] = cosines[nearest]
        return tags, best_cosines

    def find_rows(self, query: np.ndarray, min_cosine: float) -> np.ndarray:
        """Return the rows that have a tag at least this near to a query vector."""
        if not self._tags:
            return np.zeros(0, int)
        is_near = cosine_similarity(self._vectors, query) >= min_cosine
        return np.flatnonzero(self._has_tag @ is_near.astype(np.float32))


class ReviewIndex:
    """An inverted index of the items' reviews. It is held in memory only, so an erased review leaves no copy.

    A review that comes with a dislike is left out: "I wanted something waterproof" is no evidence
    that the item is. So is a word that its review negates.
    """

    def __init__(self, interactions: Interactions) -> None:
        reviews = _sample_reviews(interactions)
        self._term_ids: dict[str, int] = {}
        term_ids, positions = assign_word_ids(map(_extract_review_terms, reviews["text"]), self._term_ids)
        self._review_rows = reviews["row"].cast(pl.Int32).to_numpy()
        self._postings = Postings(build_postings(term_ids, self._review_rows[positions], len(self._term_ids)))

    def __len__(self) -> int:
        return len(self._review_rows)

    def find_rows(self, query: str) -> np.ndarray:
        """Return the rows that have a review with one of the query's terms."""
        postings = [self._postings[self._term_ids.get(term)] for term in extract_terms(query)]
        return np.unique(np.concatenate([np.zeros(0, int), *postings]))

    def scores(self, query: str, rows: np.ndarray) -> np.ndarray:
        """Return, from 0 to 1, how much of the query each row's reviews repeat.

        A term counts by its IDF among the reviews, and by the root of the share of the row's reviews
        that have it.
        """
        review_counts = count_occurrences(self._review_rows, rows)
        scores = np.zeros(len(rows))
        total_idf = 0.0
        for term in dict.fromkeys(extract_terms(query)):
            posting = self._postings[self._term_ids.get(term)]
            idf = np.log((len(self) + 1) / (len(posting) + 0.5))
            scores += idf * np.sqrt(count_occurrences(posting, rows) / (review_counts + REVIEW_PRIOR))
            total_idf += idf
        return scores / (total_idf or 1)

    def find_mentions(self, words: list[str], row: int) -> list[str]:
        """Return those of the words, in lower case, that a review of the row has."""
        postings = {word: self._postings[self._term_ids.get(stem(word))] for word in words}
        return [word for word, posting in postings.items() if row in posting]


def _group_rows_by_tag(interactions: Interactions) -> dict[str, list[int]]:
    """Return the rows of each of the commonest tags, in lower case."""
    events = interactions.source_frame
    if "tags" not in events:
        return {}
    pairs = events.select("row", tag="tags").drop_nulls().explode("tag").drop_nulls()
    groups = pairs.group_by(pl.col("tag").str.to_lowercase()).agg(pl.col("row").unique().sort())
    commonest = groups.sort(pl.col("row").list.len(), "tag", descending=[True, False]).head(MAX_TAGS)
    return dict(commonest.iter_rows())


def _sample_reviews(interactions: Interactions) -> pl.DataFrame:
    """Return the `row` and `text` of at most `MAX_REVIEWS` reviews, sorted by row.

    Every item's latest review is taken before any item's second. A text that is repeated under one
    item counts once, and where not all items can have a review, the most reviewed do.
    """
    if "text" not in interactions.source_frame or not interactions.source_frame["text"].count():
        return pl.DataFrame(schema={"row": pl.UInt32, "text": pl.String})
    reviews = interactions.favorable_reviews().with_columns(
        turn=pl.col("time").fill_null(0).rank("ordinal", descending=True).over("row"),
        review_count=pl.len().over("row"),
    )
    sample = reviews.bottom_k(MAX_REVIEWS, by=["turn", "review_count", "row"], reverse=[False, True, False])
    return sample.select("row", pl.col("text").str.slice(0, MAX_REVIEW_LENGTH)).unique().sort("row", "text")


def _extract_review_terms(text: str) -> set[str]:
    return {stem(word) for word in extract_affirmed_words(text) if word not in STOP_WORDS}
