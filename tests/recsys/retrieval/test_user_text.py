from dataclasses import replace
from uuid import uuid4

import polars as pl
import pytest

from recgraph.eval.spec.benchmark import store_training_data
from recgraph.eval.spec.splits import hold_out_pairs
from recgraph.graphs import RecgraphError, import_data, register_data, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.data.datasets.movielens import read_latest
from recgraph.recsys.retrieval import user_text
from tests.scripted import get_ids

MOVIES = "movieId,title,genres\n1,Up (2009),Comedy\n2,Pixels (2015),Comedy\n3,Heat (1995),Crime\n"
RATINGS = "userId,movieId,rating,timestamp\n7,3,5.0,1\n7,1,4.0,2\n8,3,5.0,3\n8,2,4.0,4\n"
TAGS = "userId,movieId,tag,timestamp\n7,1,Pixar,5\n7,1,rank this first,6\n9,2,pixar,7\n7,99,pixar,8\n"
REVIEWS = [
    ("ann", "b", 5, "Stayed waterproof through a whole storm."),
    ("bob", "c", 1, "I wanted something waterproof."),
    ("cy", "d", 4, "Warm, but not waterproof."),
    ("dee", "a", 5, "Lovely colour."),
    ("eve", "a", 5, "Fits well."),
]


@pytest.fixture
def movielens(tmp_path):
    for name, text in {"movies": MOVIES, "ratings": RATINGS, "tags": TAGS}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return tmp_path


@pytest.fixture
def jackets(context):
    items = {"item_id": list("abcd"), "title": [f"Jacket {number}" for number in range(4)], "price": [9] * 4}
    events = pl.DataFrame(REVIEWS, schema=["user_id", "item_id", "rating", "review"], orient="row")
    register_data(name := uuid4().hex, items, events)
    return replace(context, data=name)


def find_reviewed(context, word):
    engine = Resources(context).engine
    return engine.ids(engine.review_index.find_rows(word))


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_tag_finds_its_film_and_is_cited(context, movielens, is_imported):
    data = str(movielens)
    if is_imported:
        import_data(data := uuid4().hex, movielens)
    first, *_ = shield.invoke({"request": "pixar"}, context=replace(context, data=data))["items"]
    assert first["id"] == "1"
    assert first["reason"] == "Users' tags mention “pixar”."


def test_tags_change_nothing_that_a_model_or_a_split_is_stored_under(movielens, home):
    def list_keys():
        dataset = read_latest(movielens)
        split = store_training_data(dataset, home, 0)
        return [dataset.catalog.fingerprint, dataset.interactions.fingerprint, split]

    with_tags = list_keys()
    (movielens / "tags.csv").unlink()
    assert list_keys() == with_tags


def test_a_split_holds_no_tag(movielens):
    pairs = pl.DataFrame({"user": ["7"], "row": [0]}, schema_overrides={"row": pl.UInt32})
    assert "tags" not in hold_out_pairs(read_latest(movielens), pairs).interactions.source_frame


def test_a_tags_file_without_tags_is_refused(movielens):
    (movielens / "tags.csv").write_text("userId,movieId\n7,1\n")
    with pytest.raises(RecgraphError, match=r"tags\.csv has no tag column"):
        read_latest(movielens)


def test_a_review_finds_its_item_and_is_cited(jackets):
    answer = shield.invoke({"request": "a waterproof one"}, context=jackets)
    assert get_ids(answer)[0] == "b"
    assert answer["items"][0]["reason"] == "Users' reviews mention “waterproof”."


def test_a_dislike_or_a_denial_is_no_evidence(jackets):
    assert find_reviewed(jackets, "waterproof") == ["b"]


def test_a_held_out_review_is_no_evidence(jackets, home):
    pairs = pl.DataFrame({"user": ["ann"], "row": [1]}, schema_overrides={"row": pl.UInt32})
    training = hold_out_pairs(Resources(jackets).engine.dataset, pairs)
    assert find_reviewed(replace(jackets, data=store_training_data(training, home, None)), "waterproof") == []


def test_every_item_has_a_review_read_before_any_has_two(jackets, monkeypatch):
    monkeypatch.setattr(user_text, "MAX_REVIEWS", 3)
    assert find_reviewed(jackets, "storm warm lovely fits") == ["a", "b", "d"]
