"""A user's own ranker as a method."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from recgraph.extend import build_ranker_graph
from recgraph.graphs import RecgraphError, register_data, register_method
from tests.evaluations import evaluate, register_walkers
from tests.scripted import get_ids


@pytest.fixture
def shop(context):
    items = {"item_id": ["a", "b", "c", "d"], "title": ["Axe", "Bow", "Cup", "Dart"], "price": [5, 9, 2, 7]}
    events = {"user_id": ["ann", "bob", "ann"], "item_id": ["b", "c", "a"], "timestamp": [30, 20, 10]}
    register_data(name := uuid4().hex, items, events)
    return replace(context, data=name)


def ranker_of(score, seen=None):
    """A graph of this `score` function. `seen` collects what `fit` was given."""

    class Mine:
        def fit(self, interactions, items):
            if seen is not None:
                seen.append((interactions, items))

        def score(self, history):
            return score(history)

    return build_ranker_graph("mine", Mine)


def test_it_is_fitted_once_on_frames_with_the_users_own_ids_oldest_first(shop):
    graph = ranker_of(lambda history: [0, 0, 0, 0], seen := [])
    graph.batch([{}, {"user": "ann"}, {}], context=shop)
    ((interactions, items),) = seen
    assert interactions.to_dict(as_series=False) == {
        "user": ["ann", "bob", "ann"],
        "item": ["a", "c", "b"],
        "time": [10, 20, 30],
    }
    assert items.row(1, named=True) == {"id": "b", "title": "Bow", "price": 9}


def test_it_scores_the_history_and_its_list_obeys_filters_and_seen_items(shop):
    histories = []
    graph = ranker_of(lambda history: histories.append(history) or np.array([4, 3, 1, 2]))
    assert get_ids(graph.invoke({"user": "ann"}, context=shop)) == ["d", "c"]
    assert histories == [["a", "b"]]
    assert get_ids(graph.invoke({"filters": [{"field": "price", "op": "min", "value": 6}]}, context=shop)) == ["b", "d"]


def test_what_a_dictionary_leaves_out_comes_last(shop):
    answer = ranker_of(lambda history: {"d": -7.0, "b": -2.0}).invoke({}, context=shop)
    assert get_ids(answer)[:2] == ["b", "d"]


def test_equal_scores_do_not_follow_the_catalogues_order(context, demo):
    answer = ranker_of(lambda history: {}).invoke({}, context=context)
    assert len(get_ids(answer)) == 10
    assert get_ids(answer) != demo.catalog.ids[:10]


def test_a_benchmark_fits_it_without_the_targets():
    register_method(name := uuid4().hex, ranker_of(lambda history: {}, seen := []))
    _, folder = evaluate(register_walkers(20), [name])
    ((interactions, _),) = seen
    pairs = set(interactions.select("user", "item").rows())
    targets = {(case.ask["user"], case.targets[0]) for case in folder.cases()}
    assert pairs and targets
    assert pairs.isdisjoint(targets)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([1, 2], r"shape \(2,\) for 4 items"),
        ([1, 2, 3, float("nan")], "other than finite numbers"),
        (["a", "b", "c", "d"], "other than finite numbers"),
        (None, "other than finite numbers"),
        ({7: 1.0}, "7, which is no item's id"),
    ],
)
def test_wrong_scores_get_one_message(shop, scores, message):
    with pytest.raises(RecgraphError, match=message):
        ranker_of(lambda history: scores).invoke({}, context=shop)


def test_a_class_without_the_two_methods_is_refused(shop):
    with pytest.raises(RecgraphError, match="mine is no ranker"):
        build_ranker_graph("mine", dict).invoke({}, context=shop)
