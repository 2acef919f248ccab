"""Values, model numbers and people that a request spells in another way than the catalogue."""

import pytest

from recgraph.recsys.catalog.filters import describe_constraint
from recgraph.recsys.grammar.parse import parse_request
from recgraph.recsys.retrieval.bm25 import BM25Index
from tests.sheets import build_vocabulary

STORE = """\
id,title,topic,brand,blood,author
1,Pointers in C,C,Blue Ox,AB+,"Renn, Adela, 1851-1920"
2,Templates in C++17,C++,SunMill,AB-,"Wells, H. G. (Herbert George), 1866-1946"
3,Desktop Apps in C#,C#,Nokia,AB-,"García Márquez, Gabriel"
4,Web Servers,.NET,Acorn,AB-,"King, Martin Luther, Jr."
5,Event Loops,Node.js,Acorn,AB-,"Doyle, Arthur Conan, Sir, 1859-1930"
6,Dotter GX125AE,Raincoats,Acorn,AB-,Ann Quill
7,Dotter GX1250,Sports Wear,Acorn,AB-,Ann Quill
8,Dotter LQ 590 with bath mat,Sports Wear,Acorn,AB-,Ann Quill
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return build_vocabulary(STORE, tmp_path_factory.mktemp("store"))


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("a C course", "topic: C"),
        ("a c# course", "topic: C#"),
        ("anything but C++", "topic: not C++"),
        ("no .NET", "topic: not .NET"),
        ("AB+", "blood: AB+"),
        ("blood AB-", "blood: AB-"),
        ("nodejs", "topic: Node.js"),
        ("no node.js", "topic: not Node.js"),
        ("rain coats", "topic: Raincoats"),
        ("sportswear", "topic: Sports Wear"),
        ("anything but blueox", "brand: not Blue Ox"),
        ("nothing from Sun Mill", "brand: not SunMill"),
        ("no bathmat", "title: not bath mat"),
        ("no kia", ""),
        ("a corn", ""),
        ("by Adela Renn", "author: Renn, Adela, 1851-1920"),
        ("nothing by Renn", "author: not Renn, Adela, 1851-1920"),
        ("by Renn, Adela", "author: Renn, Adela, 1851-1920"),
        ("by HG Wells", "author: Wells, H. G. (Herbert George), 1866-1946"),
        ("by Herbert George Wells", "author: Wells, H. G. (Herbert George), 1866-1946"),
        ("by Garcia Marquez", "author: García Márquez, Gabriel"),
        ("by Martin Luther King", "author: King, Martin Luther, Jr."),
        ("by Conan Doyle", "author: Doyle, Arthur Conan, Sir, 1859-1930"),
    ],
)
def test_a_value_is_found_as_it_is_typed(store, request_, expected):
    assert "; ".join(map(describe_constraint, parse_request(request_, store)["constraints"])) == expected


@pytest.mark.parametrize(("request_", "item_id"), [("GX-125", "6"), ("gx 125", "6"), ("GX1250", "7"), ("LQ-590", "8")])
def test_a_model_number_is_found_however_it_is_spaced(store, request_, item_id):
    assert parse_request(request_, store)["looked_up"] == [item_id]


def test_a_symbol_tells_titles_apart(store):
    assert (store.titles.find("desktop apps in c#"), store.titles.find_exact("desktop apps in c")) == ([2], [])


@pytest.mark.parametrize(("query", "row"), [("C", 0), ("c++", 1), ("C#", 2), ("rain coats", 3), ("bathmat", 4)])
def test_keyword_search_tells_symbols_apart_and_not_spacing(query, row):
    index = BM25Index(BM25Index.build(["Learn C", "Learn C++17", "Learn C#", "Red raincoat", "Soft bath mat"]))
    assert index.scores(query).nonzero()[0].tolist() == [row]
