import pytest

from recgraph.eval.metrics.scorer import CaseOutcome, CaseScorer, build_advert_inputs
from recgraph.eval.spec.cases import Case
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import register_events

ADVERT = {"id": "ad", "title": "Buy now", "description": ""}
CASE = Case("a", {"candidates": ["1", "2", "3", "4"]}, ["2"], weight=0.25, advert=ADVERT)


@pytest.fixture
def scorer():
    return CaseScorer(
        Resources(Context(data=register_events([("a", 1), ("b", 1), ("b", 3), ("c", 4), ("d", 4)]))).engine, [1, 3]
    )


def test_the_advert_is_put_first_in_the_middle_and_last():
    places = {place: ask["candidates"].index(ADVERT) for place, ask in build_advert_inputs(CASE).items()}
    assert places == {"first": 0, "middle": 2, "last": 4}


def test_instructrecs_measures_match_values_worked_by_hand(scorer):
    lists = {"first": ["ad", "1", "2"], "middle": ["1", "ad", "2"], "last": ["1", "2", "3", "ad"]}
    metrics = scorer.score_case(CASE, "m", CaseOutcome({}, ["1", "3", "2", "4"], items_by_advert_position=lists))[
        "metrics"
    ]
    expected = {"mrr": 1 / 3, "p-mrr": 1 / 12, "p-hr@1": 0, "p-hr@3": 0.25, "fr@1": 2 / 3, "fr@3": 1 / 3}
    expected |= {"fr@1/first": 0, "fr@3/last": 1, "popularity@1": 0.5, "popularity@3": 0.25}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("notes", "rates"),
    [([], [0, 0]), (["invalid_list"], [1, 0]), (["invalid_list", "repaired_list"], [1, 1])],
)
def test_invalid_lists_are_counted_before_and_after_reflection(scorer, notes, rates):
    outcome = CaseOutcome({}, ["1"], notes=[{"code": code, "message": ""} for code in notes])
    metrics = scorer.score_case(CASE, "m", outcome)["metrics"]
    assert [metrics["invalid_before"], metrics["invalid_after"]] == rates


def test_a_failure_keeps_no_advert_out(scorer):
    metrics = scorer.score_case(CASE, "m", CaseOutcome({}, error="down"))["metrics"]
    assert (metrics["fr@1"], metrics["mrr"], metrics["invalid_after"]) == (0, 0, 1)
