"""A user's own ranker as a method."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from recgraph.extend import build_ranker_graph
from recgraph.graphs import RecgraphError, catalog_tools, method, register_data, register_method
from recgraph.recsys.rankers.registry import RankerRegistry
from tests.evaluations import evaluate, get_mean, read_lists, register_events, register_walkers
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
        ([[1, 2, 3, 4]], r"shape \(1, 4\) for 4 items"),
        ([1, 2, 3, float("nan")], "nan for the item 'd'"),
        ({"b": float("inf")}, "inf for the item 'b'"),
        (["4", "3", "2", "1"], "no array of numbers"),
        (None, "returned None, which is no array"),
        ({"a": [1, 2]}, "several scores for an id"),
        ({7: 1.0}, "'7', which is no item's id"),
    ],
)
def test_wrong_scores_get_one_message(shop, scores, message):
    with pytest.raises(RecgraphError, match=message):
        ranker_of(lambda history: scores).invoke({}, context=shop)


def test_minus_infinity_comes_last_however_large_the_other_scores(shop):
    answer = ranker_of(lambda history: [-np.inf, -1e30, 5, -2e30]).invoke({}, context=shop)
    assert get_ids(answer) == ["c", "b", "d", "a"]


def test_a_dictionary_with_other_keys_each_time_is_read_anew(shop):
    results = iter([{"a": 1, "b": 2}, {"b": 1, "a": 2}])
    graph = ranker_of(lambda history: next(results))
    assert [get_ids(graph.invoke({"k": 1}, context=shop)) for _ in range(2)] == [["b"], ["a"]]


def test_an_error_in_the_users_code_names_its_line_and_is_the_cause(shop):
    message = r"mine.score, given an empty history, raised IndexError: .* See line \d+ of test_ranker_graph.py"
    with pytest.raises(RecgraphError, match=message) as caught:
        ranker_of(lambda history: history[-1]).invoke({}, context=shop)
    assert isinstance(caught.value.__cause__, IndexError)


def test_a_fit_with_another_signature_is_told_the_right_one(shop):
    class Mine(ByPrice):
        def fit(self, interactions):
            pass

    with pytest.raises(RecgraphError, match=r"mine.fit raised TypeError.*fit\(self, interactions, items\)"):
        build_ranker_graph("mine", Mine).invoke({}, context=shop)


def test_a_class_without_the_two_methods_is_refused():
    with pytest.raises(RecgraphError, match="dict is no ranker"):
        method("builtins:dict")


def test_data_that_differs_only_in_its_times_is_fitted_again(context):
    graph = ranker_of(lambda history: {}, seen := [])
    for time in (1, 2):
        graph.invoke({}, context=replace(context, data=register_events([("ann", 1, time)], items=3)))
    assert [interactions["time"][0] for interactions, _ in seen] == [1, 2]


class ByPrice:
    def __init__(self, sign=1, seed=None):
        self.sign = sign

    def fit(self, interactions, items):
        self.scores = self.sign * items["price"]

    def score(self, history):
        return self.scores


BY_PRICE = f"{__name__}:ByPrice"


def test_an_instance_is_told_to_be_its_class():
    register_method(name := uuid4().hex, ByPrice())
    with pytest.raises(RecgraphError, match=r"an instance of ByPrice\. Name the class"):
        method(name)


@pytest.mark.parametrize("owner", [BY_PRICE, "ByPrice"])
def test_a_class_is_a_method_whose_arguments_are_its_options(shop, owner):
    assert get_ids(method(BY_PRICE).invoke({}, context=shop)) == ["b", "d", "a", "c"]
    cheapest_first = replace(shop, options={f"{owner}.sign": "-1"})
    assert get_ids(method(BY_PRICE).invoke({}, context=cheapest_first)) == ["c", "a", "d", "b"]


def test_a_ranker_is_behind_the_rank_tool_only_where_it_is_named(shop):
    def rank(options):
        (tool,) = (tool for tool in catalog_tools(replace(shop, options=options)) if tool.name == "rank")
        return [hit["id"] for hit in tool.invoke({"history": ["a"]})]

    assert rank({"rank.ranker": BY_PRICE, "ByPrice.sign": -1}) == ["c", "d", "b"]
    assert rank({"rank.ranker": BY_PRICE}) == ["b", "d", "c"]
    assert rank(None) == ["b", "c", "d"]  # by item-kNN, then by popularity


def test_an_agent_in_an_evaluation_ranks_with_it_on_the_training_rows(monkeypatch):
    monkeypatch.delattr(RankerRegistry, "_train")
    seen = []
    register_method(name := uuid4().hex, ranker_of(lambda history: {str(int(history[-1]) + 1): 1}, seen))
    data = register_events([(f"u{user}", user + step) for user in range(1, 5) for step in range(3)], items=20)
    summary, _ = evaluate(data, ["shield"], options={"rank.ranker": name})
    assert get_mean(summary, "shield", "hr@1") == 1
    assert [len(interactions) for interactions, _ in seen] == [8]


def test_an_evaluation_gives_the_graphs_own_lists_and_names_no_model(context):
    register_method(name := uuid4().hex, graph := ranker_of(lambda history: dict.fromkeys("123", 1)))
    summary, folder = evaluate(register_walkers(5), [name], model=None)
    on_split = replace(context, data=folder.manifest.data)
    assert read_lists(folder) == {
        (name, case.id): get_ids(graph.invoke(case.ask, context=on_split)) for case in folder.cases()
    }
    assert summary["protocol"]["model"] == "none"


def test_an_evaluation_stops_at_the_case_that_it_cannot_score():
    register_method(name := uuid4().hex, ranker_of(lambda history: {} if "8" not in history else 1 / 0))
    with pytest.raises(RecgraphError, match=r"the case u1.*score raised ZeroDivisionError"):
        evaluate(register_walkers(5), [name])


def test_the_constructor_gets_the_training_seed():
    seeds = []

    class Seeded:
        def __init__(self, random_state):
            seeds.append(random_state)

        fit = score = staticmethod(lambda *_: {})

    register_method(name := uuid4().hex, Seeded)
    evaluate(register_walkers(3), [name], training_seed=5)
    assert seeds == [5]
