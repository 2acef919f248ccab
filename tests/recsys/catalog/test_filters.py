from functools import reduce

import numpy as np
import pytest

from recgraph.graphs import RecgraphError
from recgraph.recsys.catalog.filters import parse_filter, validate_constraint


def matching(engine, expression):
    return engine.ids(
        np.flatnonzero(engine.constraint_mask(validate_constraint(parse_filter(expression), engine.catalog)))
    )


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("price<25", ["007", "7", "h6"]),
        ("price <= 25", ["007", "7", "h6", "h8"]),
        ("Price>149", ["h9"]),
        ("price>=149", ["h3", "h9"]),
        ("price=59,45", ["h5", "h7"]),
        ("colours=pink,Silver", ["h4", "h8", "h9"]),
        ("colours!=Black,Blue", ["h6", "h9"]),
        ("brand,colours=Vessel,Pink", ["h8", "h10"]),
        ("description=leather", ["h3", "h7"]),
    ],
)
def test_filters_select_by_hand_counted_items(headphones, expression, expected):
    assert matching(headphones, expression) == expected


def test_all_needs_every_value(headphones):
    both = headphones.constraint_mask({"field": "colours", "op": "all", "value": ["Black", "Red"]})
    assert headphones.ids(np.flatnonzero(both)) == ["007", "h7"]


def test_an_empty_cell_meets_only_none(headphones):
    assert "h10" not in matching(headphones, "price>=0")
    assert "h10" in matching(headphones, "price!=59")


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("cheap", "not FIELD, operator, VALUE"),
        ("prize<5", "no column 'prize'.*Did you mean 'price'"),
        ("price<cheap", "'cheap' is not one"),
        ("price<nan", "'nan' is not one"),
        ("brand>3", "doesn't hold numbers.*price"),
        ("brand!=Quenbi", "No item has 'Quenbi'.*Did you mean 'Quenby'"),
        ("brand=,", "has 0 values"),
    ],
)
def test_a_bad_filter_names_its_cause(headphones, expression, message):
    with pytest.raises(RecgraphError, match=message):
        matching(headphones, expression)


CHEAP = {"field": "Price", "op": "below", "value": "20"}
PINK = {"field": "colours", "op": "any", "value": ["pink"]}
WIRED = {"field": "wireless", "op": "any", "value": ["no"]}


@pytest.mark.parametrize(
    ("compound", "expected"),
    [
        ({"op": "or", "value": [CHEAP, PINK]}, ["007", "h6", "h8"]),
        ({"op": "and", "value": [CHEAP, WIRED]}, ["h6"]),
        ({"op": "not", "value": [CHEAP, WIRED]}, ["007", "7", "h3", "h4", "h5", "h7", "h8", "h9", "h10"]),
        ({"op": "and", "value": [WIRED, {"op": "not", "value": [{"op": "or", "value": [CHEAP, PINK]}]}]}, ["h4", "h7"]),
    ],
)
def test_filters_compose(headphones, compound, expected):
    mask = headphones.constraint_mask(validate_constraint(compound, headphones.catalog))
    assert headphones.ids(np.flatnonzero(mask)) == expected


def test_a_compound_lists_the_columns_of_its_parts(headphones):
    assert validate_constraint({"op": "or", "value": [CHEAP, PINK]}, headphones.catalog)["field"] == [
        "price",
        "colours",
    ]


@pytest.mark.parametrize(
    ("compound", "message"),
    [
        ({"op": "or", "value": []}, "not a list of filters"),
        ({"op": "not", "value": ["Pink"]}, "not a list of filters"),
        ({"op": "any", "field": "colours", "value": [PINK]}, "holds other filters"),
        ({"op": "or", "value": [PINK, {"op": "min", "value": 1}]}, "has no field"),
        (reduce(lambda part, _: {"op": "not", "value": [part]}, range(11), PINK), "more than 10 deep"),
    ],
)
def test_a_bad_compound_names_its_cause(headphones, compound, message):
    with pytest.raises(RecgraphError, match=message):
        validate_constraint(compound, headphones.catalog)


def test_an_external_item_is_refused_only_if_its_text_shows_all_that_is_refused(headphones):
    titles = {"a": "Pink earbuds", "b": "Pink speaker", "c": "Earbuds"}
    view = headphones.with_external_items([{"id": id_, "title": title} for id_, title in titles.items()])
    refusal = {"op": "not", "value": [PINK, {"field": "style", "op": "any", "value": ["Earbuds"]}]}
    assert view.constraint_mask(validate_constraint(refusal, headphones.catalog))[-3:].tolist() == [False, True, True]
