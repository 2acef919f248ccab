import pytest

from recgraph.graphs import shield
from recgraph.recsys.engine.spellcheck import correct_spelling
from tests.scripted import get_ids


def test_dropped_swapped_and_doubled_letters_are_mended(demo):
    mended = {"Lookng": "Looking", "soemthing": "something", "pleaase": "please"}
    assert correct_spelling("Lookng for soemthing, pleaase", demo) == ("Looking for something, please", mended)


@pytest.mark.parametrize("text", ["a wry fable", "like Amelie", "with Zbigniewa Qwortz", "no horor", "wh1000xm4 isnt"])
def test_rare_words_names_codes_and_slips_for_facets_stay(demo, text):
    assert correct_spelling(text, demo) == (text, {})


def test_shield_answers_a_mistyped_request_as_the_one_meant_and_says_so(context):
    answer = shield.invoke({"request": "lookng for a comedy pleaase"}, context=context)
    assert get_ids(answer) == get_ids(shield.invoke({"request": "looking for a comedy please"}, context=context))
    assert {"code": "assumed", "message": "“lookng” was read as “looking”."} in answer["notes"]
