"""The journal among folds, imports, erasures and other servers."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from benchmarks.live_durability import run_trial
from recgraph.core.settings import read_settings
from recgraph.graphs import (
    Memory,
    RecgraphError,
    add_events,
    data_info,
    erase_user,
    fold_data,
    get_item,
    import_data,
    remove_items,
    restore_data,
    shield,
    upsert_items,
)
from recgraph.graphs.runtime.databases import move_to_shared_database
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.policy import Policy
from recgraph.recsys.data import storage
from recgraph.recsys.data.live import fold
from recgraph.recsys.data.live.journal import policy_entry
from recgraph.recsys.data.live.snapshots import LiveData
from recgraph.recsys.data.live.upkeep import remove_data
from tests.recsys.data.live.shops import EXAMPLES, Shop

CLICK = {"user": "wilhelmina", "item": "0205", "event": "purchase", "text": "a secret review"}


def get_price(shop, item="0101"):
    return get_item(shop.name, item)["attributes"]["price"]


def count_events(shop, user="wilhelmina"):
    return len(Memory(user, shop.context).export().get("events", []))


def start_other_server(shop):
    resources = Resources(shop.context)
    return LiveData(resources.source.load_version(), resources.live_data.journal)


def test_a_write_is_checked_again_if_another_server_came_first(database):
    shop = Shop(embed=False)
    other = start_other_server(shop)
    prices = []

    def build_entries(dataset):
        prices.append(dataset.catalog.item(0).attributes["price"])
        if len(prices) == 1:
            upsert_items(shop.name, {"id": "0101", "price": 1})
        return [policy_entry(Policy())]

    other.write(build_entries)
    assert prices == [19.99, 1]


def test_one_event_from_many_threads_counts_once(database):
    shop = Shop(embed=False)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: add_events(shop.name, [CLICK])["added"], range(16))) == 1


def test_killed_writers_lose_nothing_that_was_acknowledged(database, tmp_path):
    result = run_trial(tmp_path, kills=3, writer_count=2)
    assert result["acknowledged"] > 0
    assert (result["lost"], result["failed"]) == (0, 0)


def test_a_run_sees_one_version_throughout(shop):
    steps = shield.stream({"request": "a cable", "k": 1}, context=shop.context)
    for update in steps:
        if "actor" in update:
            remove_items(shop.name, "0403")
            import_data(shop.name, [{"id": "x", "title": "Other"}])
    assert update["answer"]["items"][0]["title"] == "Vessel Cable"


def test_folds_change_no_data_and_shorten_the_journal(shop):
    before = Resources(shop.context).live_data
    for price in (1, 2, 3):
        upsert_items(shop.name, [{"id": "0101", "price": price}, {"id": f"n{price}", "title": "Kite"}])
        add_events(shop.name, [CLICK | {"time": price}])
        remove_items(shop.name, f"040{price}")
        assert fold_data(shop.name) == {"items": 3, "interactions": 1}
    assert (before.journal.count("item"), before.journal.count("event")) == (3, 1)
    assert (get_price(shop), count_events(shop), data_info(shop.name)["items"]) == (3, 3, 16)
    assert data_info(shop.name)["live"] == {"items": 9, "interactions": 3, "unfolded": 0}


def test_a_due_fold_runs_by_itself_while_the_old_version_serves(shop, monkeypatch):
    upsert_items(shop.name, {"id": "0101", "price": 1})
    before = Resources(shop.context).live_data
    monkeypatch.setattr(fold, "MIN_FOLD_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(fold, "MAX_FOLD_INTERVAL_SECONDS", 0)
    deadline = time.monotonic() + 120
    while Resources(shop.context).live_data is before:
        assert get_price(shop) == 1
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert Resources(shop.context).source.load().catalog.item(0).attributes["price"] == 1


def test_an_import_supersedes_the_writes_to_its_part_and_a_restore_brings_them_back(database):
    shop = Shop(embed=False)
    upsert_items(shop.name, [{"id": "0101", "price": 1}, {"id": "0102", "price": 2}])
    add_events(shop.name, [CLICK])
    report = import_data(shop.name, EXAMPLES / "products.csv", embed=False)
    assert (report["superseded"], report["notes"][-1]["code"]) == (2, "superseded_writes")
    assert (get_price(shop), count_events(shop)) == (19.99, 1)

    add_events(shop.name, [CLICK | {"item": "0101"}])
    assert restore_data(shop.name)["superseded"] == 0
    assert (get_price(shop), count_events(shop)) == (1, 2)
    assert import_data(shop.name, interactions=EXAMPLES / "orders.csv", embed=False)["superseded"] == 2
    assert (get_price(shop), count_events(shop)) == (1, 0)


def test_a_server_with_another_home_joins_and_repeats_imports_without_losing_writes(postgres, tmp_path, monkeypatch):
    def use_home(name):
        monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path / name))

    use_home("first")
    shop = Shop(embed=False)
    upsert_items(shop.name, {"id": "0101", "price": 1})
    add_events(shop.name, [CLICK])
    use_home("second")
    Shop(shop.name, embed=False)
    assert (get_price(shop), count_events(shop)) == (1, 1)

    changed = [{"id": item, "title": item, "price": 50} for item in ("0101", "0205")]
    import_data(shop.name, changed, embed=False)
    upsert_items(shop.name, {"id": "0205", "price": 7})
    use_home("first")
    assert import_data(shop.name, changed, embed=False)["superseded"] == 0
    assert (get_price(shop), get_price(shop, "0205"), count_events(shop)) == (50, 7, 1)


def test_erasing_leaves_nothing_of_the_user_in_any_file(tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    orders = [{"user": "wilhelmina", "item": item} for item in ("0101", "gone")] + [{"user": "bob", "item": "0101"}]
    shop = Shop(interactions=orders, embed=False)
    other = Shop(items=[{"id": "z", "title": "Z"}], interactions=[{"user": "wilhelmina", "item": "z"}], embed=False)
    for each in (shop, other):
        storage.save_dataset(Resources(each.context).source.load(), tmp_path / "splits" / each.name)
    import_data(shop.name, interactions=[*orders, {"user": "bob", "item": "0102"}], embed=False)
    add_events(shop.name, [CLICK])
    Memory("wilhelmina", shop.context).add("never show me cables")
    running = start_other_server(shop)

    erased = erase_user(shop.name, "wilhelmina")
    assert (erased["entries"], erased["events"], erased["splits"]) == (1, 3, 1)
    assert running.read().interactions.history("wilhelmina").rows == []
    assert running.read().interactions.like_counts[0] == 1
    assert count_events(other) == 1
    shutil.rmtree(tmp_path / "splits" / other.name)
    remove_data(other.name, read_settings())
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        content = str(storage.read_frame(path).rows()).encode() if path.suffix == ".parquet" else path.read_bytes()
        assert b"wilhelmina" not in content, path
        assert b"secret review" not in content, path
    restore_data(shop.name)
    assert count_events(shop) == 0


def test_an_erased_user_can_start_anew(database):
    shop = Shop(embed=False)
    add_events(shop.name, [CLICK | {"user": "0042"}])
    assert erase_user(shop.name, "0042")["events"] == 4
    add_events(shop.name, [CLICK | {"user": "0042"}])
    assert count_events(shop, "0042") == 1
    assert len(start_other_server(shop).export_events("0042")) == 1


def test_a_folder_takes_live_writes_until_they_are_removed(shop, tmp_path):
    shutil.copy(EXAMPLES / "products.csv", tmp_path / "items.csv")
    folder = str(tmp_path)
    upsert_items(folder, {"id": "0101", "price": 1})
    assert shield.invoke({"request": "under 2"}, context=replace(shop.context, data=folder))["items"][0]["id"] == "0101"
    assert not remove_data(folder, read_settings())
    assert get_item(folder, "0101")["attributes"]["price"] == 19.99


def test_a_removed_data_set_leaves_no_writes_to_its_successor(database):
    shop = Shop(embed=False)
    add_events(shop.name, [CLICK])
    remove_data(shop.name, read_settings())
    assert count_events(Shop(shop.name, embed=False)) == 0


def test_writes_under_home_must_be_moved_before_postgres_serves(request, tmp_path, monkeypatch):
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path))
    shop = Shop(embed=False)
    upsert_items(shop.name, {"id": "0101", "price": 1})
    request.getfixturevalue("postgres")
    with pytest.raises(RecgraphError, match="recgraph memory move"):
        get_price(shop)
    assert move_to_shared_database(read_settings())["live_writes"] == 1
    assert get_price(shop) == 1
