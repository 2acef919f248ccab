"""What a large catalogue does in its own way. The demo stands in for one, with the bounds lowered."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from recgraph.graphs import shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys import index_store
from recgraph.recsys.catalog import catalog
from recgraph.recsys.catalog.catalog import Catalog
from recgraph.recsys.catalog.interactions import Interactions
from recgraph.recsys.data.storage import save_dataset
from recgraph.recsys.engine.large import LargeEngine
from recgraph.recsys.retrieval import ann, dense
from recgraph.recsys.retrieval.ann import ApproximateIndex
from recgraph.recsys.text.fuzzy import FuzzyIndex


@pytest.fixture
def enlarged(demo, monkeypatch, home):
    """Makes the engine of the demo, or of a changed frame, as a new process would."""
    monkeypatch.setattr(catalog, "LARGE_CATALOG_SIZE", 0)
    assert len(demo.dense_index.vectors)

    def enlarged(frame=demo.catalog.frame):
        kinds = {name: kind for name, kind in demo.catalog.column_types.items() if name != "title"}
        dataset = replace(demo.dataset, catalog=Catalog(frame, kinds))
        return LargeEngine(dataset, demo.encoder, home / "indexes", home / "models" / "large", demo.verifier)

    return enlarged


@pytest.mark.parametrize(
    "ask",
    [
        {"request": "a courtroom drama about a jurry, without ghosts"},
        {"request": "like the matirx but older", "user": "7"},
        {"request": "a comedy from the 90s, preferably short", "exclude": ["Jaws"]},
        {"request": "a film about a chef, I'm allergic to nuts"},
        {"request": "the three longest westerns"},
        {"request": "like the last one I watched", "user": "7"},
        {"request": "by someone like Steven Spielberg"},
        {"request": "a cordless drill"},
        {"user": "3", "filters": [{"field": "year", "op": "min", "value": 1990}]},
        {"liked": ["Jaws", "Alien"], "disliked": ["Casablanca"]},
        {"liked": ["Jaws"], "candidates": ["casablanca-1942", {"id": "new", "title": "Sharks"}]},
    ],
)
def test_shield_answers_as_in_a_small_catalogue(ask, demo, context, monkeypatch, tmp_path_factory):
    save_dataset(demo.dataset, folder := tmp_path_factory.getbasetemp() / "large")
    large = replace(context, data=str(folder))
    expected = shield.invoke(ask, context=context)["items"]  # first, or a demo that must be loaded again would be large
    monkeypatch.setattr(catalog, "LARGE_CATALOG_SIZE", 0)
    found = shield.invoke(ask, context=large)["items"]
    assert [type(Resources(variant).engine) is LargeEngine for variant in (context, large)] == [False, True]
    assert found == [{**item, "score": pytest.approx(item["score"], abs=1e-3)} for item in expected] != []


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.uint64, np.float16, np.float32])
def test_an_array_of_any_type_can_be_mapped(dtype, tmp_path):
    values = np.array([1, 0, 1], dtype)
    mapped = index_store.load_or_build(tmp_path, "values", {}, lambda: {"values": values}, mapped=True)["values"]
    assert (mapped.dtype, mapped.tolist()) == (values.dtype, values.tolist())


def test_a_history_that_nobody_shares_goes_by_text(demo, enlarged):
    engine = enlarged()
    lonely = replace(engine.dataset, interactions=Interactions(pl.DataFrame(schema=["user", "row"]), len(demo)))
    engine = LargeEngine(lonely, demo.encoder, engine.catalog.index_dir, engine.models_dir, demo.verifier)
    allowed, nearness = np.arange(len(demo)) % 2 == 1, demo.dense_index.vectors @ demo.dense_index.vectors[4]
    rows, _ = engine.rank([4], allowed, 5)
    assert rows.tolist() == [row for row in np.argsort(-nearness) if allowed[row]][:5]
    assert engine.rank_positions([4], rows).tolist() == [np.sum(nearness >= nearness[row]) for row in rows]


def test_indexes_are_built_once_and_again_when_their_columns_change(demo, enlarged, monkeypatch):
    def found(engine):
        return (
            engine.look_up_item("Zorblat"),
            engine.bm25_index.has_any_term("zorblat"),
            len(engine.catalog.word_index("title").find_rows_with_all(["zorblat"])),
        )

    assert found(enlarged()) == ([], False, 0)
    with monkeypatch.context() as patch:
        patch.setattr(index_store, "save_index", None)
        assert found(enlarged(demo.catalog.frame.with_columns(pl.col("year") + 1))) == ([], False, 0)
    retitled = demo.catalog.frame.with_columns(demo.catalog.frame["title"].clone().scatter(3, "Zorblat"))
    assert found(enlarged(retitled)) == ([3], True, 1)


@pytest.fixture(scope="module")
def vectors():
    """In clusters, and of a width that the codes' parts don't divide."""
    random = np.random.default_rng(0)
    made = random.normal(size=(20, 50))[np.arange(12_000) % 20] + random.normal(size=(12_000, 50))
    return (made / np.linalg.norm(made, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.skipif(not dense.USE_FAISS, reason="FAISS is not used on macOS")
def test_approximate_search_finds_the_nearest_that_any_filter_allows_and_repeats(vectors, monkeypatch):
    monkeypatch.setattr(ann, "MAX_EXACT_SEARCH_ITEMS", 0)
    codes = ann.build_pq_index(vectors)
    assert np.array_equal(codes["index"], ann.build_pq_index(vectors)["index"])
    index, recalls = ApproximateIndex(vectors, lambda: codes, vectors.astype(np.float16)), []
    for query in vectors[:10]:
        exact, cluster = vectors @ query, np.arange(len(vectors)) % 20
        far = np.isin(cluster, np.argsort(np.bincount(cluster, exact))[:8])
        for allowed in (exact > -2, far, cluster % 2 == 0, exact > 0.6):
            rows, best = index.find_nearest(query, allowed, 10), np.argsort(-np.where(allowed, exact, -2))[:10]
            assert allowed[rows].all() and len(set(rows)) == min(10, allowed.sum())
            recalls.append(np.isin(best[allowed[best]], rows).mean())
    assert np.mean(recalls) >= 0.95


@pytest.mark.parametrize(
    ("use_faiss", "size"), [(True, 0), (True, 3), (True, ann.MAX_EXACT_SEARCH_ITEMS), (False, 11_000)]
)
def test_a_narrow_filter_is_exact_and_so_is_all_without_faiss(vectors, monkeypatch, use_faiss, size):
    monkeypatch.setattr(dense, "USE_FAISS", use_faiss)
    found = ApproximateIndex(vectors, load_codes=None).find_nearest(vectors[-1], np.arange(len(vectors)) < size, 10)
    assert found.tolist() == np.argsort(-vectors[:size] @ vectors[-1])[:10].tolist()


@pytest.mark.parametrize("levels", [1, 3, 5000, 10**9])
@pytest.mark.parametrize("share", [1, 0.3, 0.001])
def test_the_best_of_many_are_those_that_a_full_sort_gives(levels, share):
    random = np.random.default_rng(0)
    scores, allowed = random.integers(levels, size=60_000).astype(float), random.random(60_000) < share
    order = np.argsort(-scores, kind="stable")
    assert dense.top_k_rows(scores, allowed, 100).tolist() == order[allowed[order]][:100].tolist()


@given(st.lists(st.text("abA1é ", max_size=6), min_size=1, max_size=30), st.integers(0, 3))
def test_no_near_spelling_is_missed(texts, slips):
    distances = sorted((OSA.distance(texts[0], text), at) for at, text in enumerate(texts))
    assert FuzzyIndex(texts, FuzzyIndex.build(texts)).find_within_distance(texts[0], slips) == [
        d for d in distances if d[0] <= slips
    ]


def test_mapped_arrays_equal_those_that_were_saved(tmp_path):
    arrays = {name: np.arange(6, dtype=name).reshape(2, 3) for name in ("uint8", "int32", "uint64", "float32")}
    index_store.save_index(tmp_path / "index", arrays | {"empty": np.zeros(0)}, {})
    mapped = index_store.load_index(tmp_path / "index", {}, mapped=True)
    assert mapped.pop("empty").shape == (0,)
    assert {name: (array.dtype, array.tolist()) for name, array in mapped.items()} == {
        name: (array.dtype, array.tolist()) for name, array in arrays.items()
    }


def test_an_exclusion_leaves_out_its_ids(demo):
    expected = np.arange(len(demo)) != demo.rows(["casablanca-1942"])[0]
    assert demo.not_excluded_mask([["casablanca-1942"]]).tolist() == expected.tolist()
