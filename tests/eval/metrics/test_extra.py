"""`--metrics`."""

import sys
from math import log2, sqrt
from types import ModuleType

import numpy as np
import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.metrics.beyond_accuracy import Diversity, Novelty
from recgraph.eval.reports.summary import summarize
from recgraph.graphs import Context, register_data
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import evaluate, get_mean, register_function, register_walkers


@pytest.fixture(scope="module")
def films():
    items = {"item_id": list("abcd"), "title": list("ABCD"), "genres": ["War|Drama", "Drama", "Comedy", None]}
    register_data("four films", items, {"user_id": [1, 2, 3, 4, 1, 2, 2], "item_id": list("aaaabbb")})
    return Resources(Context(data="four films")).engine


@pytest.fixture(scope="module")
def data():
    return register_walkers(10, items=20)


@pytest.fixture
def mine(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", module := ModuleType("mine"))
    return module


def test_novelty_matches_values_worked_by_hand(films):
    novelty = Novelty(films)  # of 4 users, all have a, 2 have b (one twice), and none has c
    assert [novelty(items) for items in (["a"], ["b"], ["c"], ["made up"], [])] == [0, 1, log2(4), None, None]
    assert novelty(["a", "b", "c", "made up"]) == 1


def test_diversity_matches_values_worked_by_hand(films):
    diversity = Diversity(films)
    assert diversity(["a", "b"]) == pytest.approx(1 - 1 / sqrt(2))
    assert diversity(["a", "b", "c", "d", "made up"]) == pytest.approx((1 - 1 / sqrt(2) + 1 + 1) / 3)
    assert diversity(["a", "a"]) == pytest.approx(0)
    assert diversity(["a", "d"]) is None


def test_without_labels_diversity_goes_by_the_embeddings(data):
    engine = Resources(Context(data=data)).engine
    first, second, third = engine.item_vectors([0, 1, 2])
    expected = 1 - np.mean([first @ second, first @ third, second @ third])
    assert Diversity(engine)(["1", "2", "3"]) == pytest.approx(expected, abs=1e-5)


def test_a_metric_of_ones_own_gets_what_the_built_in_ones_do(data, mine):
    def found(items, targets):
        """Whether a target is listed."""
        return not targets.isdisjoint(items)

    mine.found = mine.ndcg = found
    summary, folder = evaluate(
        data, ["random", "itemknn"], metrics=["mine:found", "mine:ndcg", "novelty"], seeds=[0, 1]
    )
    for figures in (summary["results"]["random"]["metrics"], summary["results"]["itemknn"]["differences"]):
        assert figures["found@5"] == figures["mine:ndcg@5"] == figures["hr@5"]
    assert summary["protocol"]["headline"][-3:] == ["found@10", "mine:ndcg@10", "novelty@10"]
    assert "- found: Whether a target is listed." in (folder.path / "table.md").read_text()


def test_a_metric_sees_the_training_data_and_may_have_no_value(data, mine):
    mine.rows = lambda items, case, data, k: -len(data.interactions) * k if case.user != "u0" else None
    mine.first = lambda items: int(items[0])
    empty = register_function(lambda _: [])
    summary, _ = evaluate(data, ["popular", empty], metrics=["mine:rows", "mine:first"], k=[2])
    assert get_mean(summary, "popular", "rows@2") == -30 * 2
    assert summary["results"]["popular"]["metric_cases"] == {"rows@2": 9}
    assert "first@2" not in summary["results"][empty]["metrics"]


def test_a_metric_is_added_mended_or_dropped_without_a_case_being_answered_again(data, mine, tmp_path):
    asked = []
    method = register_function(lambda inputs: asked.append(inputs) or ["1"])
    mine.size = lambda items: items.size
    with pytest.raises(RecgraphError, match=r"mine:size, on the case u\d at k=1, raised AttributeError.*are saved"):
        evaluate(data, [method], metrics=["mine:size"], out=tmp_path)
    asked.clear()
    mine.size = lambda items: len(items)
    summary, folder = evaluate(data, [method], metrics=["mine:size"], out=tmp_path)
    assert get_mean(summary, method, "size@5") == get_mean(summarize([folder]), method, "size@5") == 1
    assert "size@5" not in evaluate(data, [method], out=tmp_path)[0]["results"][method]["metrics"]
    assert not asked


@pytest.mark.parametrize(
    ("address", "function", "message"),
    [
        ("novelity", None, "no metric 'novelity'.*novelty"),
        ("ndcg@10", None, "Every run of lists has ndcg"),
        ("novelty@5", None, "give the cut-offs with -k"),
        ("mine:gone", None, "Can't load the metric"),
        ("mine:f", 3, "is no function"),
        ("mine:f", lambda ranked, relevant: 0, "takes ranked, which it can't be given"),
        ("mine:f", lambda targets: 0, "doesn't take items"),
        ("mine:f", lambda items: "good", "returned 'good'"),
        ("mine:f", lambda items: float("inf"), "returned inf"),
    ],
)
def test_a_wrong_metric_gets_one_clear_error(data, mine, address, function, message):
    mine.f = function
    with pytest.raises(RecgraphError, match=message):
        evaluate(data, ["popular"], metrics=[address], limit=1)
