"""Words that point to a column only in some catalogues."""

import pytest

from recgraph.recsys.grammar.parse import parse_request
from tests.sheets import build_vocabulary

STREAMING = """\
id,type,title,date_added,vote_average,regular_price,sale_price
1,Movie,Quiet Harbour,2021-09-25,7.1,12,
2,TV Show,Blood River,2021-09-24,6.2,20,15
3,Movie,Pony Tales,2016-03-01,5.3,9,
4,Movie,Long Night,2017-08-04,8.4,14,
5,TV Show,Bake Off,2020-01-01,7.7,25,
6,Movie,Laugh Lines,2019-12-31,6.6,11,
"""


@pytest.fixture(scope="module")
def streaming(tmp_path_factory):
    return build_vocabulary(STREAMING, tmp_path_factory.mktemp("streaming"))


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("a movie", [("all", ["Movie"])]),
        ("5 films", [("all", ["Movie"])]),
        ("a series", [("all", ["TV Show"])]),
        ("not a movie", [("none", ["Movie"])]),
        ("a movie star in trouble", []),
    ],
)
def test_a_medium_is_required_where_a_column_tells_media_apart(request_text, expected, streaming):
    constraints = parse_request(request_text, streaming)["constraints"]
    assert [(constraint["op"], constraint["value"]) for constraint in constraints] == expected


@pytest.mark.parametrize(
    ("request_text", "expected"),
    [
        ("the worst rated", [("vote_average", -1)]),
        ("recently added", [("date_added", 1)]),
        ("most recently listed movies", [("date_added", 1)]),
        ("I recently added a dog to the family", []),
    ],
)
def test_an_order_finds_its_column(request_text, expected, streaming):
    assert [(sort["field"], sort["sign"]) for sort in parse_request(request_text, streaming)["leanings"]] == expected


def test_the_price_paid_needs_no_note_about_the_regular_price(streaming):
    parsed = parse_request("under $16", streaming)
    assert ([constraint["field"] for constraint in parsed["constraints"]], parsed["notes"]) == (["price"], [])
