import gzip
import json

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.recsys.data.sources import resolve_source

ITEMS = [
    {
        "asin": "001",
        "title": " Salt &amp; Pepper",
        "description": ["<b>Fine</b> grains.", ""],
        "brand": "Mill",
        "category": ["Food", "Food", "Herbs &amp; Spices"],
        "price": "$1,250.00",
    },
    {"asin": "001", "title": "Salt again"},
    {"asin": "002", "title": '<span class="a-size"', "description": [], "feature": ["For cooks."], "price": ".a-box{}"},
    {"asin": "003", "title": "Never reviewed"},
]


def review(user, item, time, text=None):
    return {"reviewerID": user, "asin": item, "overall": 4.0, "unixReviewTime": time, "reviewText": text}


REVIEWS = [
    review("u", "001", 30, "later"),
    review("u", "002", 20),
    review("u", "001", 10, "first"),
    review("v", "9", 5),
]


def write(folder, category="Food", suffix=".json.gz", reviews=REVIEWS):
    for name, records in ((f"{category}_5", reviews), (f"meta_{category}", ITEMS)):
        lines = "".join(json.dumps(record) + "\n" for record in records).encode()
        (folder / (name + suffix)).write_bytes(gzip.compress(lines) if suffix.endswith("gz") else lines)


def load(path):
    return resolve_source(str(path), path).load()


def test_dirty_files_load_and_say_what_was_merged_or_dropped(tmp_path):
    write(tmp_path)
    data = load(tmp_path / "Food")
    assert data.catalog.titles == ["Salt & Pepper", "For cooks."]
    assert data.catalog.item(0).attributes == {
        "description": "Fine grains.",
        "brand": "Mill",
        "categories": ["Food", "Herbs & Spices"],
        "price": 1250,
    }
    assert data.catalog.item(1).attributes == {"description": "For cooks."}
    assert data.interactions.frame.select("user", "row", "rating", "time", "text").rows() == [
        ("u", 1, 4, 20, None),
        ("u", 0, 4, 30, "later"),
    ]
    codes = ["unreviewed_items", "repeated_items", "broken_titles", "repeated_reviews", "unknown_interactions"]
    assert [note["code"] for note in data.notes] == codes
    assert all(": 1" in note["message"] for note in data.notes)


@pytest.mark.parametrize("suffix", [".json", ".json.gz"])
def test_every_way_to_name_a_category_means_the_same_data(tmp_path, suffix):
    write(tmp_path, suffix=suffix)
    sources = [
        resolve_source(str(tmp_path / name), tmp_path) for name in ("", "Food", f"Food_5{suffix}", f"meta_Food{suffix}")
    ]
    assert len({(source.name, source.revision) for source in sources}) == 1
    assert len(resolve_source(sources[0].name, tmp_path).load().interactions) == 2


def test_a_category_that_is_unclear_or_incomplete_is_refused(tmp_path):
    write(tmp_path)
    write(tmp_path, "Toys")
    with pytest.raises(RecgraphError, match="several Amazon categories: Food, Toys"):
        load(tmp_path)
    with pytest.raises(RecgraphError, match="Did you mean 'Toys'"):
        load(tmp_path / "toy")
    (tmp_path / "meta_Toys.json.gz").unlink()
    with pytest.raises(RecgraphError, match=r"no meta_Toys\.json\.gz"):
        load(tmp_path / "Toys")


@pytest.mark.parametrize(
    ("reviews", "message"),
    [
        ([REVIEWS[0], {"user_id": "u", "parent_asin": "001"}], "line 2, has no reviewerID"),
        ([REVIEWS[0] | {"overall": "five"}], "line 1: overall is not a number"),
        ([REVIEWS[0] | {"overall": float("nan")}], "line 1: overall is not a number"),
        ([review("v", "9", 5)], "two files of one category"),
        ([], "has no reviews"),
    ],
)
def test_bad_reviews_are_named(tmp_path, reviews, message):
    write(tmp_path, reviews=reviews)
    with pytest.raises(RecgraphError, match=message):
        load(tmp_path)


def test_a_cut_download_is_named(tmp_path):
    write(tmp_path)
    file = tmp_path / "meta_Food.json.gz"
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(RecgraphError, match=r"meta_Food\.json\.gz.*Download it again"):
        load(tmp_path)


def test_the_real_files(real_data):
    cards = load(real_data / "amazon-2018" / "Gift_Cards")
    assert (len(cards.catalog), len(cards.interactions.users), len(cards.interactions)) == (148, 458, 2965)
    magazines = load(real_data / "amazon-2018" / "Magazine_Subscriptions")
    assert len(magazines.catalog) == 151
    assert not any("<" in title for title in magazines.catalog.titles)
    assert any(note["code"] == "broken_titles" and "148" in note["message"] for note in magazines.notes)
