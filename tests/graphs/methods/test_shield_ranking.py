from dataclasses import replace
from uuid import uuid4

import polars as pl
import pytest

from recgraph.core.neural.nli import Verifier
from recgraph.graphs import Memory, method, register_data, shield
from recgraph.graphs.methods.shield.llm_rerank import MAX_LOG_LIKELIHOOD_GAP, _vote_scores
from recgraph.graphs.runtime.resources import Resources
from recgraph.llm.ordering import Ordering
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.train import train
from tests.scripted import get_codes, get_ids, script_model


def listing(*titles):
    return [{"id": f"own-{number}", "title": title} for number, title in enumerate(titles)]


STEWS = {
    "request": "a stew, I'm vegetarian",
    "candidates": listing("Beef stew with a variety of vegetables", "Lentil and carrot stew", "Chocolate cake"),
}


def test_a_candidate_that_contradicts_the_request_does_not_lead(context):
    answer = shield.invoke(STEWS, context=context)
    assert get_ids(answer)[0] == "own-1" and "not_verified" not in get_codes(answer)


def test_without_the_verifier_the_list_comes_with_a_note(context, monkeypatch, tmp_path):
    monkeypatch.setattr(Resources(context).engine, "verifier", Verifier(str(tmp_path / "absent")))
    for _ in range(2):
        answer = shield.invoke(STEWS, context=context)
        assert len(get_ids(answer)) == 3
        assert "There is no model folder" in answer["notes"][get_codes(answer).index("not_verified")]["message"]


def test_an_item_that_says_it_lacks_what_is_avoided_is_not_held_to_it(context):
    items = pl.DataFrame({"item_id": ["a", "b"], "title": ["Jam with extra sugar", "Sugar-free jam"]})
    register_data(name := uuid4().hex, items)
    answer = shield.invoke({"request": "jam, not too much sugar"}, context=replace(context, data=name))
    assert get_ids(answer) == ["b", "a"]


@pytest.mark.parametrize(("length", "trust"), [(2, 0.25), (9, 0.6), (30, 1)])
def test_shared_words_count_as_far_as_titles_describe(context, length, trust):
    register_data(name := uuid4().hex, pl.DataFrame({"item_id": ["a"], "title": [" ".join(["tea"] * length)]}))
    assert Resources(replace(context, data=name)).engine.text_indexes.keyword_weight == pytest.approx(trust)


def test_a_like_that_the_request_takes_back_attracts_nothing(context):
    answer = shield.invoke({"request": "I hated Alien", "liked": ["Alien"]}, context=context)
    assert "aliens-1986" not in get_ids(answer)


def test_likelihoods_tell_a_close_call_from_a_clear_one():
    scores = [-30, -30 - MAX_LOG_LIKELIHOOD_GAP / 10, -30 - 2 * MAX_LOG_LIKELIHOOD_GAP, 0]
    assert _vote_scores(Ordering([3, 0, 1, 2], scores=scores), 3) == pytest.approx([1, 0.9, 0])


@pytest.fixture(scope="module")
def sequels(home):
    """Data with a trained SASRec, whose titles are all one series, and whose users dislike every third item."""
    items = pl.DataFrame({"item_id": [str(n) for n in range(40)], "title": [f"Space Pilot {n}" for n in range(40)]})
    events = [(f"u{user}", str((2 * user + n) % 40), 5 if n % 3 else 1) for user in range(20) for n in range(9)]
    register_data("sequels", items, pl.DataFrame(events, schema=["user_id", "item_id", "rating"], orient="row"))
    return "sequels"


@pytest.fixture
def trained(context, sequels):
    engine = Resources(context := replace(context, data=sequels)).engine
    if not engine.rankers.load_or_train("sasrec"):
        train(engine.dataset, engine.rankers.sasrec_path, SasRecSettings(width=16, blocks=1, epochs=2, length=8))
    return context


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(
    "ask",
    [
        {"user": "u3"},
        {"liked": ["4", "5"]},
        {"user": "u3", "request": "recommend me something"},
        {"user": "u3", "candidates": ["30", "1", "22", "17"]},
    ],
)
def test_with_nothing_wished_sasrecs_order_stands(trained, ask, with_model):
    context = script_model(trained)[1] if with_model else trained
    assert get_ids(shield.invoke(ask, context=context)) == get_ids(method("sasrec").invoke(ask, context=trained))


def test_a_dislike_still_counts_where_nothing_is_wished(context, demo):
    events, aliens = demo.dataset.interactions, set(demo.rows(["alien-1979", "aliens-1986"]))
    user = next(user for user in events.users if aliens.isdisjoint(events.history(user).rows))
    before = shield.invoke({"user": user, "k": 400}, context=context)
    assert get_ids(before)[:5] == get_ids(method("itemknn").invoke({"user": user, "k": 5}, context=context))
    Memory(user, context).feedback("alien-1979", liked=False)
    after = shield.invoke({"user": user, "k": 400}, context=context)
    assert get_ids(after).index("aliens-1986") > get_ids(before).index("aliens-1986")
