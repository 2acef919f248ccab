"""Age ratings, sizes, and the columns of ratings and measurements that exports name in their own ways."""

import pytest

from recgraph.recsys.catalog.filters import match_constraint
from recgraph.recsys.grammar.parse import parse_request
from tests.sheets import build_vocabulary

SHEETS = {
    "titles": """\
id,title,rating
g,One,G
pg,Two,PG
pg13,Three,PG-13
tv14,Four,TV-14
r,Five,R
tvma,Six,TV-MA
nr,Seven,NR
none,Eight,
""",
    "british": "id,title,certificate,imdb\nu,One,U,8.1\n12a,Two,12A,6.0\n15,Three,15,7.5\n18,Four,18,5.0\n",
    "games": "id,title,PEGI,score\n3,One,3,9.0\n12,Two,12,6.0\n18,Three,18,7.5\n",
    "esrb": "id,title,esrb,energy_rating\ne,One,E,A++\ne10,Two,E10+,A+\nt,Three,Teen,A\nm,Four,Mature 17+,B\n",
    "clothes": """\
id,title,size,price
small,One,XS|S,10
mid,Two,M|L,20
big,Three,XL|2XL,40
numbered,Four,8|10,10
one,Five,One Size,10
""",
    "votes": "id,title,vote_average,vote_count,budget\na,One,7.9,311,0\nb,Two,6.1,622,90000000\n",
}


@pytest.fixture(scope="module")
def vocabularies(tmp_path_factory):
    return {name: build_vocabulary(text, tmp_path_factory.mktemp(name)) for name, text in SHEETS.items()}


@pytest.mark.parametrize(
    ("sheet", "request_", "expected"),
    [
        ("titles", "rated PG-13", "pg13"),
        ("titles", "G or PG", "g pg"),
        ("titles", "R-rated", "r"),
        ("titles", "rated NC-17", ""),
        ("titles", "nothing rated R", "g pg pg13 tv14 tvma nr none"),
        ("titles", "PG-13 or below", "g pg pg13"),
        ("titles", "nothing above PG-13", "g pg pg13"),
        ("titles", "no more than pg13", "g pg pg13"),
        ("titles", "above PG but below R", "pg13 tv14"),
        ("titles", "TV-14 and up", "tv14 r tvma"),
        ("titles", "for my 6 year old", "g"),
        ("british", "12A or below", "u 12a"),
        ("british", "rated 15", "15"),
        ("british", "rated above 7", "u 15"),
        ("games", "PEGI 12 or under", "3 12"),
        ("games", "rated 7 or above", "3 18"),
        ("esrb", "rated T or lower", "e e10 t"),
        ("esrb", "nothing rated M", "e e10 t"),
        ("esrb", "energy rating A++", "e"),
        ("clothes", "L or larger", "mid big"),
        ("clothes", "no bigger than M", "small mid"),
        ("clothes", "nothing larger than a medium", "small mid"),
        ("clothes", "between S and M", "small mid"),
        ("clothes", "XXL", "big"),
        ("clothes", "size 10 or larger", "numbered"),
        ("clothes", "size M and under $30", "mid"),
        ("votes", "rated above 7.5", "a"),
        ("votes", "above 7.5", "a"),
        ("votes", "more than 500 votes", "b"),
    ],
)
def test_the_items_that_fit(vocabularies, sheet, request_, expected):
    vocabulary = vocabularies[sheet]
    catalog = vocabulary.catalog
    masks = [match_constraint(catalog, part) for part in parse_request(request_, vocabulary)["constraints"]]
    assert masks
    assert [item_id for row, item_id in enumerate(catalog.ids) if all(mask[row] for mask in masks)] == expected.split()


@pytest.mark.parametrize(("sheet", "request_"), [("british", "can u find one"), ("clothes", "2 L or more")])
def test_a_letter_with_another_meaning_is_no_grade(vocabularies, sheet, request_):
    assert parse_request(request_, vocabularies[sheet])["constraints"] == []
