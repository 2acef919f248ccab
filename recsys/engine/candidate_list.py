"""A platform's list as a catalogue of its own, for a request that has no other."""

import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ..catalog.catalog import Catalog
from ..catalog.interactions import Interactions
from ..data.dataset import Dataset, build_dataset
from ..data.io.formats import table_from_frame
from ..rankers.base import Ranker
from .base import Engine

LIST_ORDER_PRIOR = 0.5
"""What the platform's first item has over its last, as a share of what a data set's best-liked item has."""
CandidateRecords = Sequence[Mapping[str, str]]
"""Each item's id, title and other cells, in the platform's order."""


def build_candidate_dataset(listing: CandidateRecords) -> Dataset:
    """The columns are typed as a catalogue's are."""
    if not listing:
        catalog = Catalog(pl.DataFrame(schema={"id": pl.String, "title": pl.String}), {})
        return Dataset(catalog, Interactions(pl.DataFrame(schema=["user", "row"]), 0))
    names = dict.fromkeys(name for item in listing for name in item)
    cells = {name: pl.Series([item.get(name) for item in listing], dtype=pl.String) for name in names}
    return build_dataset(table_from_frame("The list of candidates", cells), None)


class CandidateListEngine(Engine):
    """The platform's order stands in for popularity. Its indexes go when it does, since few lists come twice."""

    def __init__(self, dataset: Dataset, encoder: Encoder, verifier: Verifier) -> None:
        scratch = TemporaryDirectory(prefix="recgraph-")
        weakref.finalize(dataset, scratch.cleanup)  # not the engine, whose views may outlive it
        super().__init__(dataset, encoder, Path(scratch.name), Path(scratch.name), verifier)

    def normalized_scores(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        if ranker is self.popularity_ranker:
            return self.pad_for_external_items(np.linspace(LIST_ORDER_PRIOR, 0, len(self.catalog)))
        return super().normalized_scores(ranker, history)
