import pytest

from recgraph.graphs import shield
from recgraph.recsys.engine.spellcheck import correct_spelling
from tests.scripted import get_ids


def test_dropped_swapped_and_doubled_letters_are_mended(demo):
    mended = {"Lookng": "Looking", "soemthing": "something", "pleaase": "please"}
    assert correct_spelling("Lookng for soemthing, pleaase", demo) == ("Looking for something, please", mended)


@pytest.mark.parametrize("text", ["a wry fable", "like Amelie", "with Zbigniewa Qwortz", "noughties", "wh1000xm4 isnt"])
def test_rare_words_names_and_codes_stay(demo, text):
    assert correct_spelling(text, demo) == (text, {})


def test_shield_answers_a_mistyped_request_as_the_one_meant_and_says_so(context):
    answer = shield.invoke({"request": "lookng for a comedy pleaase"}, context=context)
    assert get_ids(answer) == get_ids(shield.invoke({"request": "looking for a comedy please"}, context=context))
    assert {"code": "assumed", "message": "“lookng” was read as “looking”."} in answer["notes"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("no horor", "no horror"),
        ("jurasic prak", "jurassic park"),
        ("the godfahter", "the godfather"),
        ("Tom Hnaks's films", "Tom Hanks's films"),
        ("starwars", "star wars"),
        ("TOY STORRY", "TOY STORY"),
    ],
)
def test_typos_are_mended_towards_the_catalogue(demo, typed, meant):
    assert correct_spelling(typed, demo)[0] == meant


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("stephen spielberg", "steven spielberg"), ("the dark night", "the dark knight"), ("brad pit", "brad pitt")],
)
def test_an_english_word_is_mended_where_its_neighbour_shows_a_name(demo, typed, meant):
    assert correct_spelling(typed, demo)[0] == meant


@pytest.mark.parametrize(
    "text",
    ["a dark night in the woods", "a toy store", "in colour", "una película de terror", "ein lustiger Streifen bitte"],
)
def test_right_words_near_a_name_and_other_languages_stay(demo, text):
    assert correct_spelling(text, demo) == (text, {})
