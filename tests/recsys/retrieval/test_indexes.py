import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from recgraph.graphs import RecgraphError
from recgraph.recsys import index_store
from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.rankers.itemknn import SHRINKAGE, ItemKnn
from recgraph.recsys.rankers.popular import PopularityRanker
from recgraph.recsys.retrieval import dense

RECIPE = {"catalogue": "abc", "encoder": "one"}


@pytest.mark.parametrize("changed", [{"encoder": "another of equal width"}, {"catalogue": "abd"}])
def test_an_index_of_another_recipe_is_refused_by_name(tmp_path, changed):
    index_store.save_index(tmp_path / "index", {"vectors": np.eye(3)}, RECIPE)
    ((part, value),) = changed.items()
    with pytest.raises(RecgraphError, match=f"built with {part} {RECIPE[part]}, not {value}"):
        index_store.load_index(tmp_path / "index", RECIPE | changed)


def test_a_damaged_index_is_named(tmp_path):
    (tmp_path / "index").write_bytes(b"half a file")
    with pytest.raises(RecgraphError, match=r"is damaged. Delete it"):
        index_store.load_index(tmp_path / "index", RECIPE)


def test_an_index_is_built_once_for_each_recipe(tmp_path):
    builds = []

    def ask(recipe):
        return index_store.load_or_build(
            tmp_path, "dense", recipe, lambda: builds.append(recipe) or {"vectors": np.eye(3)}
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, [RECIPE] * 4))
    ask(RECIPE | {"catalogue": "abd"})
    assert builds == [RECIPE, RECIPE | {"catalogue": "abd"}]


def test_another_process_finds_the_embeddings_kept(demo, home):
    vectors = demo.dense_index.vectors
    unloaded = type(demo.encoder)(demo.encoder.name)
    assert np.array_equal(
        Engine(demo.dataset, unloaded, home / "indexes", home / "models", demo.verifier).dense_index.vectors, vectors
    )
    assert unloaded._embed is None


@pytest.mark.parametrize("use_faiss", [dense.USE_FAISS, False])
def test_a_narrow_filter_finds_its_true_nearest_and_no_others(monkeypatch, use_faiss):
    monkeypatch.setattr(dense, "USE_FAISS", use_faiss)
    vectors = np.random.default_rng(0).normal(size=(3001, 8)).astype(np.float32)
    chosen = [5, 900, 2048, 3000]
    found = dense.DenseIndex(vectors).find_nearest(vectors[0], np.isin(np.arange(3001), chosen), 10)
    assert found.tolist() == sorted(chosen, key=lambda row: -vectors[row] @ vectors[0])


@pytest.mark.parametrize(("sample", "expected"), [(4096, [0.6, 0.8, 0.8, 0.0]), (2, [0.0, 0.8, 0.0, 0.0])])
def test_crowding_is_the_cosine_with_the_nearest_others(monkeypatch, sample, expected):
    monkeypatch.setattr(dense, "CROWDING_NEIGHBORS", 1)
    monkeypatch.setattr(dense, "CROWDING_SAMPLE_SIZE", sample)
    vectors = np.array([[1, 0], [0.6, 0.8], [0, 1], [-1, 0]], dtype=np.float32)
    assert dense.compute_crowding(vectors) == pytest.approx(expected)
    assert dense.compute_crowding(vectors[:1]).tolist() == [0]


def test_ties_go_to_the_earlier_row_at_every_k():
    assert [dense.top_k_rows(np.ones(3), np.ones(3, bool), k).tolist() for k in (1, 2, 5)] == [[0], [0, 1], [0, 1, 2]]


@pytest.fixture
def interactions():
    rows = [("a", 0, 5), ("a", 1, 4), ("b", 0, 5), ("b", 1, 5), ("b", 2, 1), ("c", 0, 4), ("c", 2, 4), ("c", 3, 3)]
    return Interactions(pl.DataFrame(rows, schema=["user", "row", "rating"], orient="row"), item_count=5)


def test_item_knn_is_the_shrunk_cosine_of_likes(interactions):
    expected = [0, 2 / (math.sqrt(3 * 2) + SHRINKAGE), 1 / (math.sqrt(3 * 1) + SHRINKAGE), 0, 0]
    assert ItemKnn(ItemKnn.fit(interactions)).scores([0]) == pytest.approx(expected)


def test_popularity_counts_likes(interactions):
    assert PopularityRanker(interactions.like_counts).scores([]) == pytest.approx(np.log([4, 3, 2, 1, 1]) / np.log(4))


@pytest.mark.parametrize("history", [[], [4], [0, 1, 0]])
@pytest.mark.parametrize(
    "make", [lambda events: PopularityRanker(events.like_counts), lambda events: ItemKnn(ItemKnn.fit(events))]
)
def test_every_ranker_scores_every_item(interactions, make, history):
    scores = make(interactions).scores(history)
    assert scores.shape == (5,) and np.isfinite(scores).all()


def test_equal_times_keep_the_order_of_the_file():
    frame = pl.DataFrame({"user": ["u"] * 4, "row": [3, 1, 2, 0], "time": [7, 7, 7, 5]})
    assert Interactions(frame, item_count=4).history("u").rows == [0, 3, 1, 2]
