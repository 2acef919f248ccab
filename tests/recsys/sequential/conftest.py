import numpy as np
import polars as pl
import pytest

from recgraph.recsys.catalog.catalog import Catalog
from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.data.dataset import Dataset
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.train import train


@pytest.fixture(scope="session")
def dataset_of():
    """Row r has the id 170 + r."""

    def build(sequences, items, first_id=170):
        ids = [str(first_id + row) for row in range(items)]
        pairs = [(str(user), int(row)) for user, rows in enumerate(sequences) for row in rows]
        frame = pl.DataFrame(pairs, schema={"user": pl.String, "row": pl.UInt32}, orient="row")
        return Dataset(Catalog(pl.DataFrame({"id": ids, "title": ids}), {}), Interactions(frame, items))

    return build


@pytest.fixture(scope="session")
def cycle(dataset_of):
    """20 users, who each go some way round a cycle of 60 items. Nobody has had row 60."""
    return dataset_of([np.arange(3 * user, 3 * user + 8 + user) % 60 for user in range(20)], 61)


@pytest.fixture(scope="session")
def cycle_model(cycle, tmp_path_factory):
    """The file of a model with the default settings."""
    train(cycle, path := tmp_path_factory.mktemp("sasrec") / "cycle.safetensors", SasRecSettings())
    return path


@pytest.fixture
def small():
    return SasRecSettings(width=16, blocks=1, epochs=4, length=8, dropout=0.2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "models" / "sasrec.safetensors"
