"""Events that are appended without an import."""

import numpy as np
import polars as pl
import pytest

from recgraph.graphs import Memory, RecgraphError, add_events, fold_data, itemknn, popular, upsert_items
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.policy import Policy
from recgraph.recsys.data.live.fold import merge_live_writes
from recgraph.recsys.data.live.journal import policy_entry
from tests.recsys.data.live.shops import Shop
from tests.recsys.data.sheets import write_file

DAY = 24 * 3600


def buy(user, item, **more):
    return {"user": user, "item": item, "event": "purchase", **more}


def list_events(shop, user):
    return [(event["item"], event["event"]) for event in Memory(user, shop.context).export().get("events", [])]


def test_events_count_in_history_popularity_and_neighbours_at_once(database):
    shop = Shop()
    upsert_items(shop.name, [{"id": "n1", "title": "Kite"}])
    add_events(shop.name, [buy(f"u{number}", item) for number in range(9) for item in ("n1", "0205")])
    assert set(shop.find(method=popular, k=2)) == {"n1", "0205"}
    assert shop.find(method=itemknn, liked=["0205"], k=1) == ["n1"]
    assert "n1" not in shop.find(user="u1", k=100)


@pytest.mark.parametrize("more", [{}, {"time": "2026-03-01T10:00:00Z"}, {"request_id": "r1"}, {"order": "o1"}])
def test_a_repeated_delivery_counts_once_even_after_a_fold(more):
    shop = Shop()
    batch = [buy("ann", "0101", **more)]
    assert add_events(shop.name, batch * 2) == {"added": 1, "repeated": 1, "notes": []}
    assert add_events(shop.name, batch)["repeated"] == 1
    fold_data(shop.name)
    assert add_events(shop.name, batch)["repeated"] == 1
    assert list_events(shop, "ann") == [("0101", "purchase")]


def test_events_that_differ_in_time_order_or_kind_are_no_repeats():
    shop = Shop(embed=False)
    batch = [buy("ann", "0101", time=100), buy("ann", "0101", time=200), buy("ann", "0101", time=200, event="view")]
    for event in [*batch, buy("ann", "0101", order="a"), buy("ann", "0101", order="b")]:
        assert add_events(shop.name, [event])["added"] == 1
    assert add_events(shop.name, [buy("0042", "0101", time="2026-01-09")])["repeated"] == 1  # as imported


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (buy("ann", "nope"), "No item has this id"),
        (buy("", "0101"), "no user"),
        ({"user": "ann", "item": "0101"}, "no event"),
        (buy("ann", "0101", event="purchse"), "Did you mean 'purchase'"),
        (buy("ann", "0101", time="03/04/2026"), "is no time"),
        (buy("ann", "0101", time="2999-01-01"), "in the future"),
        (buy("ann", "0101", rating=80), "off the data's scale"),
        (buy("ann", "0101", tmie=1), "Did you mean 'time'"),
    ],
)
def test_a_bad_row_is_named_and_the_batch_changes_nothing(row, message):
    shop = Shop(embed=False)
    with pytest.raises(RecgraphError, match=f"Row 2 of the events.*{message}"):
        add_events(shop.name, [buy("ann", "0102"), row])
    assert list_events(shop, "ann") == []


def test_a_file_of_events_has_the_columns_of_an_import(tmp_path):
    shop = Shop(embed=False)
    text = "Customer;SKU;Date;Event\n007;0102;25.03.2026;Add to cart\n007;0101;02.03.2026;listen\n"
    report = add_events(shop.name, write_file(tmp_path, "events.csv", text))
    assert [note["code"] for note in report["notes"]] == ["unknown_events"]
    assert list_events(shop, "007") == [("0101", "listen"), ("0102", "Add to cart")]


def test_a_cancellation_undoes_its_purchase_even_if_both_are_delivered_again():
    shop = Shop(embed=False)
    batch = [buy("ann", "0205", time=100), buy("ann", "0205", time=200, event="cancel")]
    live = Resources(shop.context).live_data
    before = live.read().interactions.like_counts
    add_events(shop.name, batch)
    assert add_events(shop.name, batch)["repeated"] == 2
    assert live.read().interactions.like_counts == pytest.approx(before)


def test_histories_and_like_counts_agree_with_the_folded_table():
    shop = Shop(embed=False)
    live = Resources(shop.context).live_data
    rng = np.random.default_rng(0)
    users = ["0042", "0043", "ann"]
    kinds = ["view", "cart", "purchase", "return", "dislike", "impression"]
    for time in rng.integers(1_767_000_000, 1_775_000_000, 60).tolist():
        item = rng.choice(["0101", "0102", "0402"])
        add_events(shop.name, [buy(rng.choice(users), item, event=rng.choice(kinds), time=time)])
    edited, rebuilt = live.read().interactions, merge_live_writes(live).dataset.interactions
    assert [edited.history(user) for user in users] == [rebuilt.history(user) for user in users]
    assert edited.like_counts == pytest.approx(rebuilt.like_counts, abs=1e-5)
    assert len(edited) == len(rebuilt)


@pytest.mark.parametrize("unit", [1, 1000])
def test_popularity_decays_by_the_policys_half_life(unit):
    start = 1_700_000_000
    orders = pl.DataFrame({"user": ["a", "b", "c", "d"], "item": "0101", "time": start * unit})
    shop = Shop(interactions=orders)
    add_events(shop.name, [buy("e", "0205", time=start + 30 * DAY)])
    assert shop.find(method=popular, k=1) == ["0101"]
    live = Resources(shop.context).live_data
    live.write(lambda _: [policy_entry(Policy(half_life_days=10))])
    assert shop.find(method=popular, k=1) == ["0205"]
    assert live.read().interactions.compute_recent_likes(10)[[0, 8]] == pytest.approx([4 / 8, 1])
