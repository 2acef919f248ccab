"""The items that are bought with an item: in one order or, where purchases have no order, by one user."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ..catalog.interactions import INTERACTION_SCHEMA, Interactions
from ..data.event_weights import DEFAULT_EVENT_WEIGHTS, PURCHASE_EVENTS
from ..text.column_names import normalize_column_name

_COLUMNS = ("order", "event", "weight")


class CoPurchase(NamedTuple):
    """An item, and how often it was bought with another."""

    row: int
    score: float
    order_count: int
    user_count: int
    """How many users bought both, in purchases that have no order."""


@dataclass(frozen=True)
class _Ledger:
    """The purchases among the stored events."""

    lines: pl.DataFrame
    """The columns of `_to_lines`, and each event's `number`."""
    purchase_counts: np.ndarray
    purchase_names: set[str]
    """What the data calls a purchase."""


_ledgers: WeakKeyDictionary[Interactions, _Ledger] = WeakKeyDictionary()


def find_co_purchases(interactions: Interactions, row: int, allowed: np.ndarray, k: int) -> list[CoPurchase]:
    """Return up to k allowed items that were bought with the item in `row`, the best first.

    Items go by the number of orders that they share with it. A user's purchases may lie years apart, and what they
    share is mostly what everybody buys. So where there are few orders, that number is divided by the square root of
    the other item's sales, as in a cosine. In data that names no events, a like counts as a purchase.
    """
    base = interactions.base
    if base not in _ledgers:
        _ledgers[base] = _build_ledger(base)
    ledger = _ledgers[base]
    live = _read_live_lines(interactions, ledger)
    buyers = pl.concat(lines.filter(pl.col("row") == row)["user"] for lines in (ledger.lines, live)).unique()
    is_by_buyer = pl.col("user").is_in(buyers.implode())
    stored = ledger.lines.filter(is_by_buyer).filter(~pl.col("number").is_in(interactions.dropped_events))
    baskets = pl.concat([stored.drop("number"), live.filter(is_by_buyer)]).unique()
    with_item = baskets.filter(pl.col("row") == row).drop("row")
    others = baskets.filter(pl.col("row") != row).join(with_item, on=["user", "order"], nulls_equal=True)
    counts = others.group_by("row").agg(orders=pl.col("order").count(), users=pl.col("order").null_count())
    rows, order_counts, user_counts = (column.to_numpy().astype(int) for column in counts.sort("row"))

    scores = (order_counts + user_counts).astype(float)
    sales = np.maximum(ledger.purchase_counts.take(rows, mode="clip") * (rows < base.item_count), scores)
    if user_counts.sum() > order_counts.sum():
        scores /= np.sqrt(sales)
    best = np.lexsort((sales, -scores))
    best = best[allowed[rows[best]]][:k]
    columns = (column[best].tolist() for column in (rows, scores, order_counts, user_counts))
    return list(map(CoPurchase._make, zip(*columns, strict=True)))


def _build_ledger(interactions: Interactions) -> _Ledger:
    events = interactions.source_frame
    missing = [pl.lit(None, INTERACTION_SCHEMA[name]).alias(name) for name in _COLUMNS if name not in events]
    events = events.with_columns(missing).with_row_index("number")
    names = events["event"].drop_nulls().unique().to_list()
    purchase_names = _select_purchase_names(names)
    if not purchase_names:  # the data may have its own word for them
        at_full_weight = events.filter(pl.col("weight") == 1)["event"].drop_nulls().unique()
        purchase_names = {name for name in at_full_weight if normalize_column_name(name) not in DEFAULT_EVENT_WEIGHTS}
    event = pl.col("event")
    purchases = events.filter(event.is_in(purchase_names) | (event.is_null() & pl.Series(interactions.is_like)))
    purchase_counts = np.bincount(purchases["row"].to_numpy(), minlength=interactions.item_count)
    return _Ledger(_to_lines(purchases).with_columns(purchases["number"]), purchase_counts, purchase_names)


def _read_live_lines(interactions: Interactions, ledger: _Ledger) -> pl.DataFrame:
    events = interactions.live_events
    purchase_names = ledger.purchase_names | _select_purchase_names(event.event for event in events)
    purchases = [(event.user, event.row, event.order) for event in events if event.event in purchase_names]
    schema = {name: INTERACTION_SCHEMA[name] for name in ("user", "row", "order")}
    return _to_lines(pl.DataFrame(purchases, schema, orient="row"))


def _select_purchase_names(events: Iterable[str]) -> set[str]:
    return {event for event in set(events) if normalize_column_name(event) in PURCHASE_EVENTS}


def _to_lines(purchases: pl.DataFrame) -> pl.DataFrame:
    """Return `user`, `row` and `order`. Hashes stand for the texts, since they compare in a fraction of the time."""
    order = pl.col("order")
    return purchases.select(pl.col("user").hash(), "row", order=pl.when(order.is_not_null()).then(order.hash()))
