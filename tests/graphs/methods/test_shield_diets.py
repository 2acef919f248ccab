from dataclasses import replace

import pytest

from recgraph.core.neural.nli import Verifier
from recgraph.graphs import Chat, Memory, shield
from recgraph.graphs.runtime.resources import Resources

SHEET = """id,title
pecan,Maple pecan snack bars
beef,Smoked beef jerky
soy,Vegan jerky
chestnut,Roasted chestnuts
apple,Apple crisps
oat,Nut-free oat bars
table,Walnut coffee table
buds,Wireless headphones
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grocer")
    (folder / "items.csv").write_text(SHEET, encoding="utf-8")
    return str(folder)


@pytest.fixture
def grocer(context, folder):
    return replace(context, data=folder)


def get_ids(answer):
    return [item["id"] for item in answer["items"]]


def get_codes(answer):
    return [note["code"] for note in answer["notes"]]


def test_an_allergy_drops_the_foods_that_break_it_and_nothing_else(grocer):
    answer = shield.invoke({"request": "I'm allergic to nuts"}, context=grocer)
    assert set(get_ids(answer)) == {"beef", "soy", "apple", "oat", "table", "buds"}


def test_the_list_is_filled_again_when_the_verifier_drops_an_item(grocer):
    ids = get_ids(shield.invoke({"request": "roasted chestnuts, no nuts", "k": 2}, context=grocer))
    assert len(ids) == 2
    assert "chestnut" not in ids


def test_the_answer_says_that_text_is_no_guarantee(grocer):
    notes = shield.invoke({"request": "nut free snacks", "k": 1}, context=grocer)["notes"]
    assert ["no guarantee" in note["message"] for note in notes if note["code"] == "diet"] == [True]


def test_a_rule_holds_for_foods_and_is_silent_beside_headphones(grocer):
    Memory("ann", grocer).add("I'm vegan")
    jerky = shield.invoke({"request": "beef jerky", "user": "ann", "k": 3}, context=grocer)
    headphones = shield.invoke({"request": "headphones", "user": "ann", "k": 1}, context=grocer)
    assert "beef" not in get_ids(jerky)
    assert "diet" in get_codes(jerky)
    assert get_ids(headphones) == ["buds"]
    assert "diet" not in get_codes(headphones)


def test_a_diet_holds_for_candidates_that_the_catalogue_lacks(grocer):
    candidates = ["pecan", "apple", {"id": "new", "title": "Salted cashews"}]
    answer = shield.invoke({"request": "I have a nut allergy", "candidates": candidates}, context=grocer)
    assert get_ids(answer) == ["apple"]


def test_a_diets_constraint_passes_back_as_a_filter(grocer):
    constraints = shield.invoke({"request": "vegetarian", "k": 1}, context=grocer)["constraints"]
    assert "beef" not in get_ids(shield.invoke({"request": "beef", "filters": constraints, "k": 2}, context=grocer))


def test_an_allergy_lasts_through_a_chat_and_is_warned_of_in_the_reply(grocer):
    chat = Chat(grocer, k=2)
    chat.say("I'm allergic to nuts")
    reply = chat.say("now some pecan bars instead")
    assert "pecan" not in get_ids(reply)
    assert "no guarantee" in reply["messages"][-1].text


def test_without_the_verifier_the_table_still_holds(grocer, monkeypatch, tmp_path):
    monkeypatch.setattr(Resources(grocer).engine, "verifier", Verifier(str(tmp_path / "absent")))
    answer = shield.invoke({"request": "snack bars without nuts", "k": 5}, context=grocer)
    assert "pecan" not in get_ids(answer)
    assert "not_verified" in get_codes(answer)
