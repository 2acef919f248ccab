import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from uuid import uuid4

import numpy as np
import polars as pl
import pytest

from recgraph.graphs import Memory, RecgraphError, data_info, import_data, popular, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.data import storage
from recgraph.recsys.data.sources import resolve_source
from tests.recsys.data.sheets import EVENTS, ITEMS, get_codes, save_frame, write_file
from tests.scripted import get_ids


@pytest.fixture
def name():
    return uuid4().hex


@pytest.fixture
def load(name, home):
    return lambda: resolve_source(name, home).load()


def test_it_says_what_it_understood_merged_and_dropped(name):
    items = pl.concat([ITEMS, ITEMS[0], ITEMS[1].with_columns(pl.lit("<img>").alias("Product Name"), SKU=pl.lit("x"))])
    more = pl.DataFrame({"Customer ID": [None, "42"], "SKU": ["7", "gone"], "Coupon": "none"})
    made = import_data(name, items, pl.concat([EVENTS, more], how="diagonal"), embed=False)
    assert [made[count] for count in ("items", "users", "interactions", "sparsity")] == [3, 2, 3, 0.5]
    assert made["understood"]["interactions"] == {
        "from": "interactions",
        "rows": 5,
        "columns": {"user": "Customer ID", "id": "SKU", "rating": "Stars", "time": "Date"},
        "unused": ["Coupon"],
    }
    assert get_codes(made) == ["untitled_items", "repeated_items", "incomplete_interactions", "unknown_interactions"]
    assert get_codes(data_info(name)) == [*get_codes(made), "short_histories"]


def test_columns_with_other_names_are_mapped(name, load):
    items, events = {"Nr": ["1"], "Was": ["Tee"], "Name": ["x"]}, {"Wer": ["u"], "Ware": ["1"], "Note": [2]}
    with pytest.raises(RecgraphError, match="has no user_id column; its header has 'Wer', 'Ware', 'Note'"):
        import_data(name, items, events | {"Item": ["1"]})
    with pytest.raises(RecgraphError, match="Put our name first: --map title=Was"):
        import_data(name, items, columns={"Was": "title"})
    columns = {"item_id": ["Nr", "Ware"], "title": "Was", "user": "Wer", "rating": "Note"}
    import_data(name, items, events, columns=columns, embed=False)
    assert load().catalog.frame.to_dicts() == [{"id": "1", "title": "Tee", "name": "x"}]
    assert load().interactions.source_frame.rows() == [("u", 0, 2.0)]


def test_ids_and_the_catalogue_itself_may_be_missing(name, load):
    made = import_data(name, ITEMS.drop("SKU"), {"user": ["u"], "product": ["Studio Pro"]}, embed=False)
    assert (get_codes(made), load().interactions.history("u").rows) == (["no_ids"], [1])
    assert "no_catalogue" in get_codes(made := import_data(f"{name}-log", None, EVENTS, embed=False))
    assert made["items"] == 3


def test_events_count_by_their_weights(name, load, context):
    log = [("a", "007", "view"), ("b", "007", "View"), ("a", "7", "purchase"), ("a", "7", "view")]
    log += [("c", "A-12", "add to cart"), ("d", "A-12", "returned")]
    events = pl.DataFrame(log, ["user", "sku", "event"], orient="row")
    import_data(name, ITEMS, events, embed=False)
    assert load().interactions.like_counts == pytest.approx([0.4, 1, 0.5])
    assert [load().interactions.history(user).opinions for user in "abd"] == [[0, 1, 1], [1], [-1]]
    assert get_ids(popular.invoke({}, context=replace(context, data=name))) == ["7", "A-12", "007"]
    import_data(name, None, events, weights={"view": 3, "purchase": 4}, embed=False)
    assert load().interactions.like_counts == pytest.approx([1.5, 1, 0.125])
    with pytest.raises(RecgraphError, match="'veiw', which the interactions lack"):
        import_data(name, None, events, weights={"veiw": 1})


def test_an_update_embeds_what_changed_and_keeps_memory(name, context, home):
    context, items = replace(context, data=name), ITEMS.with_columns(pl.col("Description") + f" {name}")
    assert import_data(name, items, EVENTS)["changes"] == {"added": 3, "changed": 0, "removed": 0, "embedded": 3}
    Memory("ann", context).add("never Sony")
    Memory("ann", context).feedback("Studio Pro", liked=False)
    indexes = len(list(home.glob("indexes/dense-*.safetensors")))

    new = pl.DataFrame({"SKU": ["N"], "Product Name": ["Diver"], "Description": [f"Waterproof, for swimming. {name}"]})
    later = pl.concat([new, items[:2].with_columns(Price=pl.Series([9.0, 1249.5]))], how="diagonal")
    made = import_data(name, later.select(items.columns))
    assert made["changes"] == {"added": 1, "changed": 1, "removed": 1, "embedded": 1}
    assert get_ids(shield.invoke({"request": "for swimming", "user": "ann"}, context=context)) == ["N"]
    engine = Resources(context).engine
    assert np.allclose(engine.dense_index.vectors, engine.encoder.encode(engine.text_indexes.passages), atol=1e-5)
    assert len(list(home.glob("indexes/dense-*.safetensors"))) == indexes + 1  # the version before keeps its own

    assert (made["interactions"], get_codes(made)) == (2, ["unknown_interactions", "removed_data"])
    assert import_data(name, items, embed=False)["interactions"] == 3
    import_data(name, items[:2], embed=False)
    assert len(list(home.glob("indexes/dense-*.safetensors"))) == indexes


def test_a_failed_import_leaves_the_old_data(name, load, monkeypatch):
    import_data(name, ITEMS, EVENTS, embed=False)
    for bad in (EVENTS.with_columns(Stars=pl.lit("good")), EVENTS.clear(), EVENTS.with_columns(SKU=pl.lit("?"))):
        with pytest.raises(RecgraphError):
            import_data(name, ITEMS[:1], bad, embed=False)

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(storage, "write_frame", full)
    with pytest.raises(RecgraphError, match="No space left"):
        import_data(name, ITEMS[:1], embed=False)
    assert (len(load().catalog), len(load().interactions)) == (3, 3)


def test_a_killed_import_leaves_the_old_data_and_the_next_clears_up(name, load, home):
    import_data(name, ITEMS, EVENTS, embed=False)
    script = (
        "import os, signal, sys\n"
        "from recgraph.recsys.data import importer, storage\n"
        "write = storage.write_frame\n"
        "storage.write_frame = lambda *given: (write(*given), os.kill(os.getpid(), signal.SIGKILL))\n"
        "importer.import_data(sys.argv[1], {'id': ['1'], 'title': ['New']}, embed=False)"
    )
    assert subprocess.run([sys.executable, "-c", script, name], env=os.environ).returncode == -signal.SIGKILL
    assert (load().catalog.ids, len(load().interactions)) == (["007", "7", "A-12"], 3)
    import_data(name, ITEMS[:2], embed=False)
    assert len(list((home / "data" / name).glob("*/"))) == 2  # this version, and the one before


def test_a_later_format_is_refused_and_left_alone(name, load, home):
    import_data(name, ITEMS, embed=False)
    (record := home / "data" / name / "import.json").write_text('{"format": 2}')
    for attempt in (load, lambda: import_data(name, ITEMS, EVENTS)):
        with pytest.raises(RecgraphError, match="Upgrade recgraph"):
            attempt()
    assert record.read_text() == '{"format": 2}'
    record.unlink()


@pytest.mark.parametrize("bad", ["../up", "a/b", "", ".hidden", "demo", "none"])
def test_a_name_is_no_path(bad):
    with pytest.raises(RecgraphError, match="can't name a data set"):
        import_data(bad, ITEMS)


def test_a_folder_is_imported_whatever_its_files_format(name, load, tmp_path):
    save_frame(ITEMS, tmp_path / "items.xlsx"), save_frame(EVENTS, tmp_path / "interactions.jsonl.gz")
    assert import_data(name, tmp_path, types={"price": "skip"}, embed=False)["interactions"] == 3
    assert "price" not in load().catalog.column_types


def test_amazon_2023_loads_and_says_what_was_merged_or_dropped(name, load, tmp_path):
    def review(user, asin, parent, rating, second):
        return {"rating": rating, "text": asin, "asin": asin, "parent_asin": parent, "user_id": user} | {
            "timestamp": 1_600_000_000_000 + 1000 * second
        }

    reviews = [("u", "A1", "P", 5.0, 1), ("v", "A2", "P", 4.0, 2), ("u", "A1", "P", 5.0, 1), ("v", "Q", "Q", 0.0, 3)]
    reviews += [("w", "Q", "Q", 3.0, 4), ("w", "R", "R", 5.0, 5)]
    items = [
        {"parent_asin": "P", "title": "Soap", "description": [], "features": ["Mild."], "store": "Mill", "price": 4.5},
        {"parent_asin": "Q", "title": "Comb", "main_category": "Beauty", "categories": [], "price": "None"}
        | {"average_rating": 4.2, "details": {"Brand": "Tooth"}},
    ]
    meta = write_file(tmp_path, "meta_Beauty.jsonl", "\n".join(map(json.dumps, items)))
    log = write_file(tmp_path, "Beauty.jsonl", "\n".join(json.dumps(review(*row)) for row in reviews))
    for files in ([tmp_path], [meta, log]):
        made = import_data(name, *files, embed=False)
        assert get_codes(made) == ["unrated_reviews", "merged_variants", "repeated_reviews", "unknown_interactions"]
        assert all(": 1" in note["message"] for note in made["notes"])
    assert [load().catalog.item(row).attributes for row in (0, 1)] == [
        {"description": "Mild.", "brand": "Mill", "price": 4.5},
        {"categories": ["Beauty"], "rating": 4.2},
    ]
    assert load().interactions.source_frame.select("user", "row", "time").rows() == [
        ("u", 0, 1_600_000_001),
        ("v", 0, 1_600_000_002),
        ("w", 1, 1_600_000_004),
    ]


@pytest.mark.parametrize(
    ("item", "inter", "expected"),
    [
        (
            'app_name:token\tgenres:token_seq\tid:token\ttitle:token\n"Q" 2\t[Free to Play, Indie]\t10\t\n',
            "user_id:token\tplay_hours:float\tproduct_id:token\nu\t3.5\t10\n",
            ("10", '"Q" 2', ["Free to Play", "Indie"], None),
        ),
        (
            "artist_id:token\tname:token\n1\tQueen\n",
            "user_id:token\tartist_id:token\tweight:float\nu\t1\t1300\n",
            ("1", "Queen"),
        ),
        (
            "item_id:token\tname:token_seq\tgenre:token_seq\n5\tYour Name\tDrama, Slice of Life\n",
            "user_id:token\titem_id:token\trating:float\nu\t5\t-1\nv\t5\t10\n",
            ("5", "Your Name", ["Drama", "Slice of Life"]),
        ),
        (
            "business_id:token\tbusiness_name:token_seq\tcity:token_seq\nb\tJoe's Bar\tLas Vegas\n",
            "review_id:token\tuser_id:token\tbusiness_id:token\tstars:float\nr\tu\tb\t5\n",
            ("b", "Joe's Bar", "Las Vegas"),
        ),
        (None, "user_id:token\tvenue_id:token\nu\t9\n", ("9", "9")),
    ],
)
def test_recboles_sets_each_name_their_own_fields(tmp_path, item, inter, expected):
    write_file(tmp_path, "set.inter", inter), item and write_file(tmp_path, "set.item", item)
    dataset = resolve_source(str(tmp_path), tmp_path).load()
    assert dataset.catalog.frame.row(0) == expected[: dataset.catalog.frame.width]
    assert dataset.catalog.frame.width == len([cell for cell in expected if cell])
    assert dataset.interactions.history("u").opinions == [1]


def test_real_sets(real_data, name, load):
    made = import_data(name, real_data / "format-samples" / "recbole", embed=False)
    assert [made[count] for count in ("items", "users", "interactions")] == [1682, 943, 100_000]
    assert load().catalog.item(0).attributes == {"release_year": 1995, "genres": ["Animation", "Children's", "Comedy"]}
    assert import_data(f"{name}-books", real_data / "books" / "books.csv", embed=False)["items"] == 10_000
    assert "unusable_titles" in get_codes(
        import_data(name, real_data / "amazon-2018/Magazine_Subscriptions", embed=False)
    )
    assert [note["code"] for note in load().notes] == ["unusable_titles"]


def test_dates_can_be_bounded_under_the_files_own_heading(name, context):
    items = ITEMS.with_columns(pl.Series("Added On", ["14.03.2024", "02.03.2024", None]))
    column = import_data(name, items, embed=False)["columns"][-1]
    assert (column["kind"], column["range"]) == ("date", ["2024-03-02", "2024-03-14"])

    def found(op, day):
        filters = [{"field": "Added On", "op": op, "value": day}]
        return get_ids(popular.invoke({"filters": filters}, context=replace(context, data=name)))

    assert [found("min", "2024-03-14"), found("below", "2024-03-14")] == [["007"], ["7"]]
    assert [found("any", ["2024-03-02"]), found("any", ["2024-02-03"])] == [["7"], []]
    with pytest.raises(RecgraphError, match="added_on holds dates, and 'May' is not one"):
        found("min", "May")


def test_the_python_example_of_the_docs_runs(pytestconfig):
    text = (pytestconfig.rootpath / "docs/guides/importing-data.md").read_text("utf-8")
    exec(text.split("```python\n")[1].split("```")[0], names := {})
    assert get_ids(names["result"]) == ["007"]
