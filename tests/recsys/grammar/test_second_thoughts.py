"""Hedges, margins, parts of periods, and wishes that are quoted and then changed."""

import pytest

from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar.parse import parse_request


def parse(request, engine):
    """Return the constraints in words, the query and the notes' codes, under a judge that refuses everything."""
    parsed = parse_request(request, engine.vocabulary, judge=lambda *_: 0.0)
    constraints = "; ".join(map(describe_constraint, parsed["constraints"]))
    return constraints, parsed["query"], [note["code"] for note in parsed["notes"]]


@pytest.mark.parametrize(
    ("request_", "genres"),
    [
        ("Um, either action or drama, I suppose.", "Action or Drama"),
        ("Um, comedy, or else drama, I suppose.", "Comedy or Drama"),
        ("Erm, westerns, I reckon", "Western"),
        ("horror, if I remember rightly", "Horror"),
        ("Drama, I'd say, but I could be wrong", "Drama"),
        ("I suppose action", "Action"),
        ("Um, not horror, I suppose", "not Horror"),
        ("horror? I don't think so", "not Horror"),
    ],
)
def test_a_hedge_is_neither_a_refusal_nor_a_topic(demo, request_, genres):
    assert parse(request_, demo) == (f"genres: {genres}", "", [])


def test_a_refusal_that_rests_on_the_next_clause_is_always_noted(demo):
    assert parse("drama, my wife is asleep, I fear", demo)[::2] == ("genres: not Drama", ["unsure"])


@pytest.mark.parametrize(
    ("request_", "first", "last"),
    [
        ("2000, give or take ten years", 1990, 2010),
        ("around 1990 (plus or minus 5)", 1985, 1995),
        ("1990 +/- 2 years", 1988, 1992),
        ("released within five years of 1990", 1985, 1995),
        ("a decade either side of 1980", 1970, 1990),
        ("1985, a couple of years either way", 1983, 1987),
        ("1990 or so", 1987, 1993),
        ("the first decade of this century", 2000, 2009),
        ("the last decade of the 20th century", 1990, 1999),
        ("the last three years of the 80s", 1987, 1989),
        ("the turn of the 21st century", 1995, 2005),
    ],
)
def test_a_margin_or_a_part_of_a_period_gives_its_years(demo, request_, first, last):
    assert parse(request_, demo) == (f"year: at least {first}; year: at most {last}", "", [])


@pytest.mark.parametrize("request_", ["around $100, give or take 20", "$100 give or take 20%", "within $20 of $100"])
def test_a_price_may_have_a_margin(headphones, request_):
    assert parse(request_, headphones)[0] == "price: at least 80; price: at most 120"


@pytest.mark.parametrize(
    "request_", ["before 2000, give or take five years", "the last decade of the century", "the dawn of this century"]
)
def test_a_margin_or_a_part_that_is_not_read_is_noted(demo, request_):
    assert parse(request_, demo)[2] == ["not_checked"]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("I know I said comedy, but now I feel like action.", "genres: Action"),
        ("I asked for a comedy earlier, but action would be better", "genres: Action"),
        ("Earlier I said comedy. Now I want a western.", "genres: Western"),
        ("I know I said no horror, but now I want horror", "genres: Horror"),
        ("I know I said comedy, but now I don't want comedy", "genres: not Comedy"),
        ("I know I said comedy, but I want action too", "genres: Comedy; genres: Action"),
        ("I said comedy, but not horror", "genres: Comedy; genres: not Horror"),
        ("I said comedy but these are dramas", "genres: Comedy"),
    ],
)
def test_a_quoted_wish_stands_unless_it_is_revised(demo, request_, expected):
    assert parse(request_, demo) == (expected, "", [])
