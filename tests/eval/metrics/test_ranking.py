import random

import pytest
import pytrec_eval

from recgraph.eval.metrics.ranking import ranking_metrics

TREC_NAMES = {"hr": "success", "recall": "recall", "precision": "P", "ndcg": "ndcg_cut", "map": "map_cut"}


def trec_eval(items, targets, k):
    measures = {f"{name}.{k}" for name in TREC_NAMES.values()} | {"recip_rank"}
    judge = pytrec_eval.RelevanceEvaluator({"case": dict.fromkeys(targets, 1)}, measures)
    found = judge.evaluate({"case": {item: -float(place) for place, item in enumerate(items[:k])}})["case"]
    return {f"{ours}@{k}": found[f"{theirs}_{k}"] for ours, theirs in TREC_NAMES.items()} | {
        f"mrr@{k}": found["recip_rank"]
    }


def test_every_metric_agrees_with_trec_eval_on_random_lists():
    draw, catalogue = random.Random(0), [f"item{number}" for number in range(25)]
    for _ in range(300):
        items, targets = draw.sample(catalogue, draw.randint(1, 20)), draw.sample(catalogue, draw.randint(1, 8))
        expected = trec_eval(items, targets, 1) | trec_eval(items, targets, 3) | trec_eval(items, targets, 10)
        assert ranking_metrics(items, targets, [1, 3, 10]) == pytest.approx(expected)


def test_ndcg_is_one_when_the_list_is_too_short_for_all_targets():
    assert ranking_metrics(["2", "3", "1"], {"1", "2", "3"}, [2])["ndcg@2"] == 1.0


def test_one_target_at_rank_three():
    scores = ranking_metrics(["A", "B", "C"], ["C"], [2, 10])
    assert (scores["ndcg@10"], scores["mrr@10"], scores["precision@10"], scores["hr@2"]) == (0.5, 1 / 3, 0.1, 0)


def test_a_repeated_target_counts_once():
    scores = ranking_metrics(["A", "B", "C"], ["A", "A"], [3])
    assert (scores["precision@3"], scores["recall@3"]) == (1 / 3, 1)


def test_a_repeated_item_earns_nothing_and_keeps_its_place():
    assert ranking_metrics(["A", "A", "A"], ["A"], [3]) == ranking_metrics(["A"], ["A"], [3])
    assert ranking_metrics(["A", "A", "A"], ["A"], [3])["ndcg@3"] == 1
    assert ranking_metrics(["B", "B", "A"], ["A"], [3])["mrr@3"] == 1 / 3


@pytest.mark.parametrize(("items", "targets"), [([], ["A"]), (["A"], [])])
def test_nothing_to_match_scores_zero(items, targets):
    assert set(ranking_metrics(items, targets, [1, 5]).values()) == {0.0}
