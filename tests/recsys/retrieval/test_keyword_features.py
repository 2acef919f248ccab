import math

import numpy as np
import pytest

from recgraph.recsys.retrieval.keyword_features import IDF_SCALE, KeywordIndex, extract_keywords


def signals(query, texts, kinds=None):
    return KeywordIndex(KeywordIndex.build(texts, kinds or [[]] * len(texts))).compute_signals(
        query, np.arange(len(texts))
    )


def test_amounts_are_spelt_one_way():
    assert extract_keywords("Two grey 2.5oz jars") == ["2", "gray", "2.5", "ounce", "jars"]


def test_a_phrase_counts_only_in_order_and_within_one_item():
    found = signals("sea salt", ["sea salt", "salt sea", "salt pig", "rye cod"])["phrases"]
    assert found[0] == pytest.approx(math.log(4) / (IDF_SCALE * 2), rel=0.1)
    assert found[1:].tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("query", "text"), [("highspeed", "high speed"), ("tooth brush", "toothbrush"), ("hedphones", "headphones")]
)
def test_compounds_and_slips_still_match(query, text):
    assert (signals(query, [text, "oak table"])["keywords"] > 0).tolist() == [True, False]


def test_a_real_word_is_not_taken_for_a_slip():
    assert not signals("cable", ["cabal", "oak table"])["keywords"].any()


def test_a_word_that_is_rare_in_english_says_more():
    common, rare = signals("good quinoa", ["good", "quinoa"])["rare_words"]
    assert common == 0 < rare


def test_a_word_that_items_are_filed_under_names_a_kind():
    texts, kinds = ["red sofa. Sofas", "red lamp. Lamps"], [["Sofas"], ["Lamps"]]
    assert (signals("red sofa", texts, kinds)["kind_words"] > 0).tolist() == [True, False]


def test_an_item_without_a_category_gets_the_mean_share():
    kinds = [["Home", "Wall Lamps"], ["Home", "Lamps"], ["Lamps", "Bulbs"], []]
    assert signals("a lamp", ["lamp"] * 4, kinds)["category"].tolist() == [0.5, 1, 0, 0.5]


def test_a_word_says_less_among_a_few_candidates():
    few, many = (signals("quinoa", ["quinoa"] + ["rice"] * others)["rare_words"][0] for others in (4, 999))
    assert many > 3 * few


@pytest.mark.parametrize(("query", "texts"), [("", ["tea"]), ("the", ["the", ""]), ("茶 !", ["tea", "茶"])])
def test_empty_and_foreign_texts_give_finite_signals(query, texts):
    arrays = signals(query, texts).values()
    assert all(array.shape == (len(texts),) and np.isfinite(array).all() for array in arrays)
