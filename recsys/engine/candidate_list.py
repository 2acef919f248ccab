"""A platform's candidate list as a catalogue of its own, for a request that names no data set."""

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
"""The popularity of the list's first item. The last has 0, and a data set's best-liked item has 1."""
CandidateRecords = Sequence[Mapping[str, str]]
"""Each item's id, title and other cells, in the platform's order."""


def build_candidate_dataset(records: CandidateRecords) -> Dataset:
    """Build a data set without interactions, whose columns are typed as an imported catalogue's are."""
    if not records:
        catalog = Catalog(pl.DataFrame(schema={"id": pl.String, "title": pl.String}), {})
        return Dataset(catalog, Interactions(pl.DataFrame(schema=["user", "row"]), 0))
    columns = {}
    for name in dict.fromkeys(name for record in records for name in record):
        columns[name] = pl.Series([record.get(name) for record in records], dtype=pl.String)
    return build_dataset(table_from_frame("The list of candidates", columns), None, as_listed=True)


class CandidateListEngine(Engine):
    """The engine of a candidate list, in which the platform's order stands in for popularity.

    Its indexes are deleted with its data set, since few lists come twice.
    """

    def __init__(self, dataset: Dataset, encoder: Encoder, verifier: Verifier) -> None:
        scratch = TemporaryDirectory(prefix="recgraph-")
        weakref.finalize(dataset, scratch.cleanup)  # not the engine, whose views may outlive it
        super().__init__(dataset, encoder, Path(scratch.name), Path(scratch.name), verifier)

    def normalized_scores(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """Return a ranker's scaled scores. Those of popularity fall evenly down the list."""
        if ranker is self.popularity_ranker:
            return self.pad_for_external_items(np.linspace(LIST_ORDER_PRIOR, 0, len(self.catalog)))
        return super().normalized_scores(ranker, history)
