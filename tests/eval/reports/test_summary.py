import json
import random

import numpy as np
import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.metrics.ranking import ranking_metrics
from recgraph.eval.reports.coverage import compute_exposure_metrics
from recgraph.eval.reports.summary import summarize
from recgraph.eval.store.run_folder import CASES_FILE, FORMAT_VERSION, MANIFEST_FILE, ROWS_FILE, TITLES_FILE, RunFolder

HIT, SECOND, MISS = ["A", "B"], ["B", "A"], ["B", "C"]
USAGE = {"calls": 1, "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.25, "seconds": 2.0}
PROTOCOL = {
    "benchmark": "requests",
    "data": "films",
    "model": "none",
    "seed": 7,
    "split": "leave-one-out",
    "candidates": "uniform negatives",
    "seen_items": "never offered",
    "ties": "file order",
    "candidate_count": 4,
    "items": 10,
    "cutoffs": [1, 2],
    "headline": ["hr@1", "ndcg@2"],
    "missing_targets": 0,
    "ceiling": 1.0,
    "chance": {"hr@1": 0.25, "hr@2": 0.5},
    "fingerprint": "abc",
    "concurrency": 1,
    "caveats": [],
}


def run_folder(path, lists, asks=(), baseline=None, groups=(), **protocol):
    """A run whose every target is A. A method's answer is a list, the fields of a row, or None if unfinished."""
    cases = len(next(iter(lists.values())))
    path.mkdir()
    folder = RunFolder(path)
    manifest = {"format": FORMAT_VERSION, "settings": {}, "methods": list(lists), "baseline": baseline, "data": "films"}
    folder.write_json_lines(MANIFEST_FILE, [manifest | {"protocol": PROTOCOL | {"cases": cases} | protocol}])
    asks = [{"candidates": list("CADB")} | dict(enumerate(asks)).get(case, {}) for case in range(min(cases, 10))]
    asks += asks[-1:] * (cases - len(asks))
    records = [{"id": f"c{n}", "ask": ask, "targets": ["A"], "history": ["E"]} for n, ask in enumerate(asks)]
    for record, group in zip(records, groups, strict=False):
        record["group"] = group
    folder.write_json_lines(CASES_FILE, records)
    folder.write_json_lines(
        TITLES_FILE, [{"A": "Alien", "B": "Brazil", "C": "Casablanca", "D": "Dune", "E": "Eraserhead"}]
    )
    rows = [
        _row(f"c{case}", method, answer if isinstance(answer, dict) else {"items": answer})
        for method, answers in lists.items()
        for case, answer in enumerate(answers)
        if answer is not None
    ]
    folder.write_json_lines(ROWS_FILE, rows)
    return folder


def _row(case, method, fields):
    metrics = ranking_metrics(fields["items"], ["A"], [1, 2]) | fields.get("metrics", {})
    return {"case": case, "method": method, "usage": USAGE, "notes": [], "error": None} | fields | {"metrics": metrics}


FAILED = {"items": [], "error": "The server answered 500."}


def test_a_failure_is_a_miss_and_is_counted(tmp_path):
    repaired = {"items": HIT, "notes": ["repaired_list"]}
    summary = summarize([run_folder(tmp_path / "run", {"agent": [HIT, repaired, MISS, FAILED]})], None)
    result = summary["results"]["agent"]
    assert (result["cases"], result["failures"], result["metrics"]["hr@1"]["mean"]) == (4, 1, 0.5)
    assert result["notes"] == {"repaired_list": 1}
    assert result["usage"] == {"calls": 4, "input_tokens": 400, "output_tokens": 40, "cost_usd": 1.0, "seconds": 8.0}
    assert result["medians"] == USAGE
    assert summary["protocol"]["complete"]


def test_differences_are_paired_case_by_case(tmp_path):
    lists = {"better": [HIT] * 60 + [MISS] * 40, "base": [HIT] * 50 + [MISS] * 50}
    results = summarize([run_folder(tmp_path / "run", lists, baseline="base")], None)["results"]
    assert "differences" not in results["base"]
    assert results["better"]["metrics"]["hr@1"]["low"] < results["base"]["metrics"]["hr@1"]["high"]
    difference = results["better"]["differences"]["hr@1"]
    assert difference["mean"] == pytest.approx(0.1) and difference["low"] > 0


def test_figures_depend_neither_on_the_order_of_rows_nor_on_other_methods(tmp_path):
    draw = random.Random(0)
    lists = {
        method: [{"items": draw.sample("ABCDE", 2), "metrics": {"popularity@1": draw.random()}} for _ in range(600)]
        for method in ("base", "one", "other")
    }
    folder = run_folder(tmp_path / "all", lists, items=1000)
    rows = list(folder.rows())
    folder.write_json_lines(ROWS_FILE, draw.sample(rows, len(rows)))
    fewer = run_folder(tmp_path / "two", {"base": lists["base"], "other": lists["other"]}, items=1000)
    assert summarize([folder], None)["results"]["other"] == summarize([fewer], None)["results"]["other"]


def test_an_unfinished_run_scores_the_cases_that_every_method_has_finished(tmp_path):
    lists = {"quick": [HIT, MISS, MISS, FAILED], "slow": [HIT, None, HIT, None]}
    summary = summarize([run_folder(tmp_path / "run", lists)], None)
    assert (summary["protocol"]["complete"], summary["protocol"]["scored_cases"]) == (False, 2)
    quick = summary["results"]["quick"]
    assert (quick["cases"], quick["failures"], quick["metrics"]["hr@1"]["mean"]) == (2, 0, 0.5)
    assert (quick["usage"]["cost_usd"], quick["finished"]) == (0.5, {"cases": 4, "cost_usd": 1.0})


def test_a_metric_is_averaged_over_the_cases_that_have_it(tmp_path):
    def scored(value):
        return {"items": HIT, "metrics": {"fr@1/last": value}}

    lists = {"base": [scored(0), scored(1), HIT], "agent": [scored(1), HIT, scored(0.5)]}
    agent = summarize([run_folder(tmp_path / "run", lists)], None)["results"]["agent"]
    assert (agent["metrics"]["fr@1/last"]["mean"], agent["metric_cases"]) == (0.75, {"fr@1/last": 2})
    assert agent["differences"]["fr@1/last"]["mean"] == 1


def test_each_group_is_scored_alone(tmp_path):
    folder = run_folder(tmp_path / "run", {"agent": [HIT, MISS, HIT]}, groups=["less", "less", "more"])
    groups = summarize([folder], None)["results"]["agent"]["groups"]
    assert {name: (one["cases"], one["metrics"]["hr@1"]["mean"]) for name, one in groups.items()} == {
        "less": (2, 0.5),
        "more": (1, 1.0),
    }


def test_precision_is_not_given_room_that_one_target_cannot_fill(tmp_path):
    metrics = summarize([run_folder(tmp_path / "run", {"agent": [MISS] * 20})], None)["results"]["agent"]["metrics"]
    assert metrics["precision@2"]["high"] == pytest.approx(metrics["hr@2"]["high"] / 2)


def test_coverage_and_gini_count_each_catalogue_item_once_a_list(tmp_path):
    lists = {"agent": [["A", "B"], ["A", "A"], ["A", "advert", "C"], FAILED]}
    metrics = summarize([run_folder(tmp_path / "run", lists)], None)["results"]["agent"]["metrics"]
    counts = np.array([3, 1] + [0] * 8)
    mean_gap = np.abs(counts[:, None] - counts).mean()
    assert (metrics["coverage@1"]["mean"], metrics["coverage@2"]["mean"]) == (0.1, 0.2)
    assert metrics["gini@2"]["mean"] == pytest.approx(mean_gap / (2 * counts.mean()))
    for estimate in metrics.values():
        assert 0 <= estimate["low"] <= estimate["mean"] <= estimate["high"] <= 1 and estimate["low"] < estimate["high"]


def test_the_intervals_of_coverage_and_gini_hold_the_mean_of_many_like_runs():
    odds = 1 / np.arange(1, 501)
    runs = [
        compute_exposure_metrics(shown, 5, 500)
        for shown in np.random.default_rng(0).choice(500, (40, 80, 5), p=odds / odds.sum())
    ]
    for name in "coverage@5", "gini@5":
        values = [run[name].value for run in runs]
        estimates = [run[name].estimate() for run in runs]
        assert np.mean([one["low"] <= np.mean(values) <= one["high"] for one in estimates]) >= 0.95
        assert np.mean([one["high"] - one["low"] for one in estimates]) < 8 * np.std(values)


def test_coverage_is_left_out_rather_than_zero_when_a_killed_run_listed_no_items(tmp_path):
    folder = run_folder(tmp_path / "run", {"agent": [HIT]})
    (folder.path / TITLES_FILE).unlink()
    summary = summarize([folder], None)
    assert "coverage@1" not in summary["results"]["agent"]["metrics"]
    assert "Coverage and Gini are left out" in summary["protocol"]["caveats"][0]


def test_a_method_that_always_fails_covers_nothing(tmp_path):
    summary = summarize([run_folder(tmp_path / "run", {"broken": [FAILED] * 2, "agent": [HIT, FAILED]})], None)
    assert summary["results"]["broken"]["metrics"]["coverage@1"]["mean"] == 0
    json.dumps(summary, allow_nan=False)


def test_the_baseline_is_the_given_one_else_the_runs_else_the_first(tmp_path):
    lists = {"popular": [HIT], "itemknn": [HIT], "sasrec": [HIT]}
    plain, chosen = run_folder(tmp_path / "a", lists), run_folder(tmp_path / "b", lists, baseline="itemknn")
    summaries = [summarize([plain], None), summarize([chosen], None), summarize([chosen], "sasrec")]
    assert [summary["protocol"]["baseline"] for summary in summaries] == ["popular", "itemknn", "sasrec"]
    with pytest.raises(RecgraphError, match=r"'sasrek' was not run.*Choose from: popular, itemknn, sasrec"):
        summarize([plain], "sasrek")


def test_a_method_in_several_folders_is_told_apart_by_its_model_or_its_folder(tmp_path):
    small = run_folder(tmp_path / "a", {"popular": [MISS], "shield": [MISS]}, model="small", caveats=["One."])
    large = run_folder(tmp_path / "b", {"shield": [HIT]}, model="large", caveats=["One.", "Two."])
    again = run_folder(tmp_path / "c", {"shield": [HIT]}, model="large")
    summary = summarize([small, large, small], "shield")
    assert {label: result["model"] for label, result in summary["results"].items()} == {
        "popular": "small",
        "shield (small)": "small",
        "shield (large)": "large",
    }
    assert summary["results"]["shield (large)"]["differences"]["hr@1"]["mean"] == 1
    assert (summary["protocol"]["model"], summary["protocol"]["caveats"]) == (["small", "large"], ["One.", "Two."])
    assert list(summarize([large, again], None)["results"]) == ["shield (b)", "shield (c)"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"fingerprint": "x", "candidate_count": None}, r"candidate count \(4 and None\)"),
        ({"fingerprint": "x", "split": "time"}, r"split \('leave-one-out' and 'time'\)"),
        ({"fingerprint": "x"}, "the content of their data, cases or candidates"),
        ({"cutoffs": [1]}, r"cutoffs \(\[1, 2\] and \[1\]\)"),
    ],
)
def test_unlike_runs_are_refused_by_what_differs(tmp_path, change, named):
    folders = [run_folder(tmp_path / "a", {"one": [HIT]}), run_folder(tmp_path / "b", {"other": [HIT]}, **change)]
    with pytest.raises(RecgraphError, match=named):
        summarize(folders, None)
