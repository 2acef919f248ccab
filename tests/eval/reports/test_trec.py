from statistics import fmean
from urllib.parse import unquote

import pytest
import pytrec_eval

from recgraph.eval.reports.trec import choose_file_names
from recgraph.graphs import register_data, register_method
from tests.evaluations import evaluate, get_mean, register_walkers, write_cases

TREC_NAMES = {"success_5": "hr@5", "recall_5": "recall@5", "P_5": "precision@5", "ndcg_cut_5": "ndcg@5"}
TREC_NAMES |= {"map_cut_5": "map@5", "recip_rank": "mrr@5", "ndcg_cut_1": "ndcg@1"}
IDS = ["a b", "a%20b", "#c", "é\u00a0f", "%none-2", "z"]


def judge(folder, file_name):
    with (folder.path / "qrels.trec").open(encoding="utf-8") as file:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), set(TREC_NAMES))
    with (folder.path / file_name).open(encoding="utf-8") as file:
        queries = evaluator.evaluate(pytrec_eval.parse_run(file)).values()
    return {ours: fmean(query[theirs] for query in queries) for theirs, ours in TREC_NAMES.items()}


def scored(scores):
    return [{"id": item, "score": score} for item, score in zip(IDS, scores, strict=False)]


def answer_or_fail(request):
    return IDS if request == "one" else 1 / 0


ANSWERS = {
    "unscored": lambda _: IDS,
    "tied": lambda _: scored([1, 1, 1, 0, 0]),
    "near": lambda _: scored([1 + 2e-12, 1 + 1e-12, 1, -1e-50, -2e-50]),
    "rising": lambda _: scored([1, 2, 3, 4, 5]),
    "odd": lambda _: scored([float("inf"), "high", None, float("nan"), 0]),
    "huge": lambda _: scored([3e300, 2e300, 1e300]),
    "invalid": lambda _: ["a b", "a b", "gone", "", "z"],
    "long": lambda _: ["x1", "x2", "x3", "x4", "x5", *IDS],
    "failing": answer_or_fail,
}


def test_trec_eval_gets_our_figures_from_any_answer(tmp_path):
    register_data("awkward ids", {"item_id": IDS, "title": list("ABCDEF")})
    cases = [
        {"id": "q 1", "request": "one", "target": ["a%20b", "%none-2", "gone"]},
        {"id": "#2", "request": "two", "target": "z", "candidates": ["#c", "a b"]},
        {"id": "3", "request": "three", "target": ["é\u00a0f", "a b"]},
    ]
    for name, answer in ANSWERS.items():
        register_method(name, lambda inputs, context, answer=answer: {"items": answer(inputs["request"])})
    path = write_cases(tmp_path / "cases.jsonl", cases)
    summary, folder = evaluate("awkward ids", list(ANSWERS), "requests", cases=path, k=[1, 5])
    for name in ANSWERS:
        expected = {metric: get_mean(summary, name, metric) for metric in TREC_NAMES.values()}
        assert judge(folder, f"{name}.trec") == pytest.approx(expected), name
    lines = [line.split() for line in (folder.path / "tied.trec").read_text(encoding="utf-8").splitlines()[:5]]
    assert [unquote(line[2]) for line in lines] == IDS[:5]
    assert [float(line[4]) for line in lines] == pytest.approx([1, 1, 1, 0, 0], abs=1e-5)


def test_each_seed_has_a_file_and_a_baseline_has_its_own_scores():
    summary, folder = evaluate(register_walkers(30, items=12), ["popular", "random"], k=[1, 5], seeds=[0, 1])
    for seed, means in summary["results"]["random"]["seeds"].items():
        assert judge(folder, f"random_seed={seed}.trec") == pytest.approx(
            {name: means[name] for name in TREC_NAMES.values()}
        )
    assert judge(folder, "popular.trec")["ndcg@5"] == pytest.approx(get_mean(summary, "popular", "ndcg@5"))
    assert (folder.path / "popular.trec").read_text().split()[4] == "1"  # by rank, it would be 5


def test_any_label_gets_a_file_name_of_its_own():
    names = choose_file_names(["my.mod:Net", "my.mod/net", "../..", "QRELS", "x" * 300])
    expected = ["my.mod_Net.trec", "my.mod_net-2.trec", "method.trec", "QRELS-2.trec", "x" * 100 + ".trec"]
    assert list(names.values()) == expected
