"""No input costs more memory than its size calls for. benchmarks/growth.py measures them all, and their time."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from benchmarks.growth import make_words
from recgraph.recsys.catalog.catalog import Catalog
from recgraph.recsys.catalog.filters import match_constraint
from recgraph.recsys.grammar.parse import parse_request
from recgraph.recsys.grammar.value_aliases import ValueAliases
from tests.sheets import load_vocabulary


def measure_peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_catalog(kind, **column):
    ((name, cells),) = column.items()
    ids = list(map(str, range(len(cells))))
    return Catalog(pl.DataFrame({"id": ids, "title": ids, name: cells}), {name: kind})


def test_a_choice_of_ranges_is_two_bounds_and_no_list_of_prices():
    (constraint,) = parse_request("under $900 or over $2000", load_vocabulary("laptops"))["constraints"]
    assert [(part["op"], part["value"]) for part in constraint["value"]] == [("below", 900), ("above", 2000)]


def test_a_filter_of_many_values_holds_one_mask_at_a_time():
    catalog = make_catalog("number", price=np.arange(10_000.0))
    constraint = {"field": "price", "op": "any", "value": list(range(1000))}
    assert measure_peak_bytes(lambda: match_constraint(catalog, constraint)) < 1_000_000


@pytest.mark.parametrize("words", [make_words(2000), ["Acme", *["Inc"] * 2000]], ids=["distinct words", "suffixes"])
def test_a_long_brand_costs_memory_in_proportion(words):
    catalog = make_catalog("category", brand=[" ".join(words), "Bolt", "Bolt"])
    ValueAliases(make_catalog("category", brand=["Bolt"]), set(), [])  # loads the word lists
    assert measure_peak_bytes(lambda: ValueAliases(catalog, set(), [])) < 2_000_000
