import pytest

from recgraph.recsys.catalog.diets.table import DIET_BY_VALUE
from recgraph.recsys.engine.candidate_list import build_candidate_dataset
from recgraph.recsys.grammar.diets import extract_diets

TITLES = ["Lentil soup", "Apple pie", "Vegan stew"]


def build_catalog(**columns):
    records = [{"id": title, "title": title} for title in TITLES]
    for name, cells in columns.items():
        for record, cell in zip(records, cells, strict=True):
            record[name] = cell
    return build_candidate_dataset(records).catalog


@pytest.fixture(scope="module")
def catalog():
    return build_catalog()


@pytest.mark.parametrize(
    ("request_text", "diets"),
    [
        ("I'm allergic to nuts", ["nut"]),
        ("my daughter has a severe peanut allergy", ["peanut"]),
        ("nut and gluten-free jam", ["nut", "gluten"]),
        ("I\u2019m vegan and allergic to soy", ["vegan", "soy"]),
        ("no I'm vegetarian", ["vegetarian"]),
        ("vegan or vegetarian soup", ["vegetarian"]),
        ("my son is coeliac", ["gluten"]),
        ("lactose intolerant", ["lactose"]),
        ("can't eat shellfish", ["shellfish"]),
        ("I don't eat meat or fish but I love eggs", ["meat", "fish", "shellfish"]),
        ("eating dairy makes me ill", ["dairy"]),
        ("pasta without olives, eggs or pork", ["egg", "pork"]),
        ("no nuts and gluten free", ["nut", "gluten"]),
        ("fish, gluten free", ["gluten"]),
        ("I'm not allergic to nuts", []),
        ("I have no nut allergy", []),
        ("I'm no longer vegan", []),
        ("it doesn't have to be vegan", []),
        ("non-vegetarian curry", []),
        ("I can't live without meat", []),
        ("no onions, pork please", []),
        ("no fish sauce", []),
        ("vegan leather bag", []),
        ("nuts and bolts", []),
    ],
)
def test_the_stated_diets_become_constraints(catalog, request_text, diets):
    constraints = extract_diets(request_text, catalog).constraints
    assert [DIET_BY_VALUE[constraint["value"][0]].name for constraint in constraints] == diets


@pytest.mark.parametrize(
    ("request_text", "rest"),
    [
        ("no dairy or mushrooms", "no mushrooms"),
        ("I'm allergic to nuts and want cookies", "and want cookies"),
        ("no nuts and low sugar", "and low sugar"),
        ("no pork, noodles", "noodles"),
        ("I have a kiwi allergy", "no kiwi"),
        ("I can't eat too much sugar", "I can't eat too much sugar"),
        ("vegan stew", "stew"),
    ],
)
def test_the_rest_of_a_request_keeps_its_meaning(catalog, request_text, rest):
    assert extract_diets(request_text, catalog).rest.strip(" ,") == rest


def test_an_allergy_that_the_table_lacks_is_warned_of(catalog):
    assert [note["code"] for note in extract_diets("I'm allergic to kiwi", catalog).notes] == ["diet"]


@pytest.mark.parametrize(
    ("columns", "request_text", "expected"),
    [
        ({"is_vegan": ["1", "0", "1"]}, "I'm vegan", ("is_vegan", "any", [1])),
        ({"contains_nuts": ["no", "yes", "no"]}, "nut allergy", ("contains_nuts", "any", ["no"])),
        ({"diet": ["Vegetarian", "Other", "Vegan"]}, "I'm vegetarian", ("diet", "any", ["Vegan", "Vegetarian"])),
        ({"allergens": ["Celery", "Milk|Pecans", "Soy"]}, "no dairy", ("allergens", "none", ["Milk"])),
    ],
)
def test_a_rule_is_enforced_by_its_column(columns, request_text, expected):
    constraint = extract_diets(request_text, build_catalog(**columns), standing=True).constraints[0]
    assert (constraint["field"], constraint["op"], constraint["value"]) == expected


def test_a_diet_constrains_no_films(demo):
    assert extract_diets("a film about a chef who is vegan", demo.catalog).constraints == []
