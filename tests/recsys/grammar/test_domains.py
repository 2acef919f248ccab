"""Requests over shops' sheets, whose columns have nothing of films."""

import pytest

from benchmarks.constraints import read_cases, run_case
from recgraph.graphs import Context, shield
from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar.parse import parse_request
from tests.sheets import CASES, SHEETS, build_vocabulary, load_vocabulary, locate_sheet

STORE = """\
id,name,Vendor,Type,Size,Shoe size,Price (USD),Price (EUR),Weight,Length (cm),Width (cm),Sold out,Author
1,Alpha,Only,Kitchen,8|9,38,20,18,1.2,120,60,no,"King, Stephen"
2,Beta,Boss,Watch,9|11,42,200,180,0.3,200,90,yes,"Austen, Jane"
3,Gamma,3M,Sports,10|11,44,35,32,2.5,80,40,no,"Austen, Jane"
"""
LIBRARY = """\
id,title,original_title,authors,books_count,first_published,language_code,average_rating,ratings_count,ratings_5,image_url
""" + "".join(
    f"{n},Volume {n},Theme{n},Ann Quill,{n + 2},{1700 + 4 * n},{'eng' if n % 3 else 'ger'},"
    f"{3 + n / 40},{1000 + 90 * n},{10 * n},https://example.com/{n}.jpg\n"
    for n in range(70)
)


def understood(request, vocabulary):
    parsed = parse_request(request, vocabulary)
    return "; ".join(map(describe_constraint, parsed["constraints"])), [note["message"] for note in parsed["notes"]]


@pytest.mark.parametrize("sheet", SHEETS)
def test_the_benchmarks_cases_hold(sheet):
    context = Context(data=locate_sheet(sheet), model="none", cache=False)
    cases = read_cases(CASES / f"{sheet}.jsonl")
    assert {case["request"]: broken for case in cases if (broken := run_case(case, context)[0])} == {}


@pytest.mark.parametrize(
    ("sheet", "request_", "expected", "remark"),
    [
        ("laptops", "under $900", "sale_price: below 900", "could also mean list_price"),
        ("laptops", "lighter than 2", "weight_g: below 2000", "kg was assumed"),
        ("laptops", "4.5 stars", "avg_rating: at least 9", "4.5 of 5 is 9"),
        ("laptops", "over 9 hours", "battery_hours: above 9", "no other column has such a unit"),
        ("laptops", "at least 4.5", "", "not clear which column"),
        ("laptops", "page count below 250", "", "no column was recognised for pages"),
        ("laptops", "for my 8 year old", "", "no column was recognised for age"),
        ("clothes", "under £20", "price_eur: below 20", "in EUR, and the amount was not converted"),
        ("clothes", "5 stars", "rating: at least 4.5", "read as at least 4.5"),
        ("meals", "under 10 g", "", "no column was recognised for weight"),
        ("meals", "fat under 10 g", "", "was not checked"),
    ],
)
def test_what_was_assumed_or_left_unchecked_is_said(sheet, request_, expected, remark):
    required, notes = understood(request_, load_vocabulary(sheet))
    assert required == expected
    assert [remark in message for message in notes] == [True]


@pytest.mark.parametrize(
    "request_", ["a 4k screen", "5G", "a sharp screen", "for next week", "like the Slate 14 Max", "8 + 256 sockets"]
)
def test_numbers_and_brands_inside_names_require_nothing(request_):
    assert (
        understood(request_, load_vocabulary("laptops"))[0] == understood(request_, load_vocabulary("clothes"))[0] == ""
    )


def test_an_item_is_a_yardstick_only_where_it_has_the_value(headphones):
    required, notes = understood("cheaper than the Vessel Swim", headphones.vocabulary)
    assert (required, notes) == ("", ["“cheaper than the Vessel Swim” was not checked: Vessel Swim has no price."])
    assert understood("no more expensive than the Quenby Commuter", headphones.vocabulary)[0] == "price: at most 59"


def test_a_flag_of_ones_and_zeros_can_be_one_side_of_an_or():
    parsed = parse_request("vegan or Italian", load_vocabulary("meals"))
    assert list(map(describe_constraint, parsed["constraints"])) == ["(is_vegan: 1) or (cuisine: Italian)"]


def test_columns_of_a_general_store(tmp_path):
    vocabulary = build_vocabulary(STORE, tmp_path)
    expected = {
        "size 9 or 11": "size: 9 or 11",
        "shoe size 42": "shoe_size: 42",
        "under €30": "price_eur: below 30",
        "under 30 dollars": "price_usd: below 30",
        "under 500 g": "weight: below 0.5",
        "less than 1 m wide": "width_cm: below 100",
        "in stock": "sold_out: no",
        "from Only": "vendor: Only",
        "only the best for my boss": "",
        "anything but 3M": "vendor: not 3M",
        "a watch": "type: Watch",
        "sports socks": "type: Sports",
        "by Stephen King": "author: King, Stephen",
    }
    assert {request: understood(request, vocabulary)[0] for request in expected} == expected


def test_not_every_rating_is_a_mark(tmp_path):
    vocabulary = build_vocabulary("id,name,Age rating,Power rating (W)\n1,Alpha,3,40\n2,Beta,7,900\n", tmp_path)
    assert understood("4 stars and up", vocabulary)[0] == ""
    assert understood("over 0.5 kW", vocabulary)[0] == "power_rating_w: above 500"


def test_counts_codes_and_second_titles_are_not_taken_for_what_was_asked(tmp_path):
    vocabulary = build_vocabulary(LIBRARY, tmp_path)
    expected = {
        "under 300 pages": "",
        "5 books": "",
        "theme7": "",
        "rating over 4": "average_rating: above 4",
        "over 500 ratings": "ratings_count: above 500",
        "from 1812": "first_published: 1812",
        "in German": "language_code: ger",
    }
    assert {request: understood(request, vocabulary)[0] for request in expected} == expected
    catalog = vocabulary.catalog
    assert catalog.format_passage(catalog.item(1)) == "Volume 1. Theme1"
    answer = shield.invoke({"request": "popular", "k": 1}, context=Context(data=str(tmp_path), model="none"))
    assert answer["items"][0]["reason"] == "By Ann Quill; ratings count 7,210; average rating 4.725 out of 5."


@pytest.mark.parametrize(
    ("sheet", "request_", "reason"),
    [
        (
            "laptops",
            "the lightest with a touchscreen",
            "Manufacturer Acer Inc.; type Chromebook; weight 1,050 g; touchscreen; avg rating 6.2 out of 10.",
        ),
        ("clothes", "the cheapest", "Brand H&M; category T-Shirts; price 7.99 EUR; rating 3.6 out of 5."),
        ("laptops", "like Slate 14 but better rated, by Lenovo, 14 inch", "Like Slate 14: it has the same type."),
    ],
)
def test_reasons_give_values_with_their_units(sheet, request_, reason):
    answer = shield.invoke({"request": request_, "k": 1}, context=Context(data=locate_sheet(sheet), model="none"))
    assert answer["items"][0]["reason"].endswith(reason)
