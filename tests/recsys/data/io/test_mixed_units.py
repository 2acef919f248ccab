"""Columns whose cells have different units."""

import polars as pl
import pytest

from recgraph.recsys.data.io.mixed_units import parse_mixed_units
from recgraph.recsys.grammar.parse import parse_request
from tests.sheets import build_vocabulary


def split(*cells):
    column = pl.Series("size", cells)
    result = parse_mixed_units(column, column.drop_nulls())
    return result and {numbers.name: numbers.to_list() for numbers in result[0]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["90 min", "1 Season", "4 Seasons"], {"size_min": [90, None, None], "size_seasons": [None, 1, 4]}),
        (["500 g", "1.2 kg", "250g", None], {"size_g": [500, 1200, 250, None]}),
        (["1h 30m", "2h", "45m"], {"size_min": [90, 120, 45]}),
        (["512 GB", "1 TB", "256GB"], {"size_gb": [512, 1000, 256]}),
    ],
)
def test_each_dimension_gives_a_column_in_its_commonest_unit(cells, expected):
    assert split(*cells) == expected


@pytest.mark.parametrize("cells", [["S", "M", "2XL"], ["3M", "4M"], ["4G", "5G"], ["3-6 months", "6-9 months"]])
def test_names_and_ranges_are_no_measurements(cells):
    assert split(*cells) is None


def test_a_request_bounds_the_column_of_its_unit(tmp_path):
    vocabulary = build_vocabulary("id,title,duration\n1,Film,84 min\n2,Show,4 Seasons\n", tmp_path)
    constraints = parse_request("under 90 minutes, at least 3 seasons", vocabulary)["constraints"]
    assert [constraint["field"] for constraint in constraints] == ["duration_min", "duration_seasons"]
