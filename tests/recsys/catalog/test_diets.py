import pytest

from recgraph.recsys.catalog.diets.foods import find_foods
from recgraph.recsys.catalog.diets.match import match_diet
from recgraph.recsys.catalog.diets.table import DIETS
from recgraph.recsys.engine.candidate_list import build_candidate_dataset

FOODS = ["Lentil soup", "Apple juice", "Tomato salad"]


def build_catalog(titles):
    return build_candidate_dataset([{"id": str(row), "title": title} for row, title in enumerate(titles)]).catalog


def breaks(title, diet):
    return bool(match_diet(build_catalog([title, *FOODS]), DIETS[diet]).breaks[0])


@pytest.mark.parametrize(
    ("title", "diet"),
    [
        ("Maple pecan bars", "nut"),
        ("Peanut butter cups", "nut"),
        ("Almond cookies, peanut-free", "nut"),
        ("Fruit & Nut, Gluten Free", "nut"),
        ("Beef jerky", "vegan"),
        ("Free-range chicken", "vegetarian"),
        ("Beef burger with vegan cheese", "vegan"),
        ("Cheese pizza (not vegan)", "vegan"),
        ("Anchovies in oil", "vegetarian"),
        ("Crème brûlée", "dairy"),
        ("Lactose-free milk", "dairy"),
        ("Wheat-free barley bread", "gluten"),
        ("Ham with kosher salt", "kosher"),
        ("Garlic prawns", "shellfish"),
    ],
)
def test_a_food_that_names_a_refused_ingredient_breaks_the_diet(title, diet):
    assert breaks(title, diet)


@pytest.mark.parametrize(
    ("title", "diet"),
    [
        ("Nut-free trail mix", "nut"),
        ("Granola, free from dairy, soy and nuts", "nut"),
        ("Coconut and butternut soup with nutmeg", "nut"),
        ("Almond cookies", "peanut"),
        ("Vegan jerky", "vegan"),
        ("Vegan cheese", "dairy"),
        ("Burgers made with tofu", "vegetarian"),
        ("Peanut butter", "dairy"),
        ("Coconut milk curry", "dairy"),
        ("Lactose-free milk", "lactose"),
        ("Grilled eggplant", "egg"),
        ("Gluten & dairy free bread", "gluten"),
        ("Fried oyster mushrooms", "shellfish"),
        ("Turkey bacon", "pork"),
    ],
)
def test_a_look_alike_or_a_food_that_lacks_the_ingredient_suits_the_diet(title, diet):
    assert not breaks(title, diet)


@pytest.mark.parametrize("title", ["Walnut coffee table", "Steel nuts and bolts", "Almond oil shampoo"])
def test_what_is_no_food_breaks_no_diet(title):
    assert not breaks(title, "nut")


def test_no_film_is_a_food(demo):
    assert not find_foods(demo.catalog).any()
