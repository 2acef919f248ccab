"""Users' own cases."""

import pytest

from recgraph.eval.spec.cases import read_cases
from recgraph.graphs import Context, RecgraphError, method
from recgraph.graphs.registry import BASELINES
from tests.evaluations import (
    evaluate,
    get_mean,
    read_lists,
    register_events,
    register_function,
    register_walkers,
    write_cases,
)

GOOD = '{"id": "a", "request": "café", "liked": ["1"], "target": "2"}\n'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"request": "x", "target": "2"', "It is not JSON"),
        ('["x", "2"]', "not a JSON object"),
        ('{"request": "x"}', "target is missing"),
        ('{"request": "x", "target": []}', "targets is empty"),
        ('{"request": "x", "target": {"id": 2}}', "The target is .*Give it as text"),
        ('{"requst": "x", "target": "2"}', "'requst' is unknown. Did you mean 'request'"),
        ('{"liked": "1", "target": "2"}', "liked is malformed"),
        ('{"candidates": [], "target": "2"}', "candidates is empty"),
        ('{"filters": [{"field": "size", "op": "min", "value": 1}], "target": "2"}', "no column 'size'"),
        ('{"id": "a", "target": "2"}', "Line 1 has the id 'a' too"),
    ],
)
def test_a_malformed_case_names_its_line_and_nothing_is_written(tmp_path, line, message):
    (path := tmp_path / "cases.jsonl").write_text(f"{GOOD}\n{line}\n", encoding="utf-8")
    with pytest.raises(RecgraphError, match=f"cases.jsonl, line 3: .*{message}"):
        evaluate(register_walkers(1), ["popular"], "requests", cases=path, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_gives_the_same_cases(tmp_path, encoding):
    (clean := tmp_path / "clean.jsonl").write_text(GOOD, encoding="utf-8")
    text = '\r\n{"ID": "a", "Request": "café", "liked": [1], "target": 2.0, "user": null, "source": "mail"}\r\n\r\n'
    (saved := tmp_path / "saved.jsonl").write_bytes(text.encode(encoding))
    assert list(read_cases(saved)) == list(read_cases(clean))


def test_a_target_that_the_catalogue_lacks_is_a_counted_miss(tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", [{"target": "1"}, {"id": "lost", "target": "gone"}])
    summary, _ = evaluate(
        register_walkers(1), [name := register_function(lambda ask: ["1", "gone"])], "requests", cases=cases
    )
    protocol = summary["protocol"]
    assert (get_mean(summary, name, "hr@10"), protocol["missing_targets"], protocol["ceiling"]) == (0.5, 1, 0.5)
    assert "the case lost has 'gone'" in protocol["caveats"][0]
    with pytest.raises(RecgraphError, match="No case's target is in the catalogue"):
        evaluate("demo", ["popular"], "requests", cases=cases)


def test_a_logged_answer_is_held_out_of_the_data(tmp_path):
    data = register_events([("ann", 1), ("ann", 2), ("bob", 2)])
    cases = write_cases(tmp_path / "cases.jsonl", [{"user": "ann", "target": "2"}])
    summary, _ = evaluate(data, ["popular"], "requests", cases=cases)
    assert get_mean(summary, "popular", "hr@1") == 1 and "held out" in summary["protocol"]["split"]


def test_batches_give_the_lists_of_the_baselines_graphs(tmp_path, demo):
    ids = demo.catalog.ids
    asks = [
        {"user": "7", "exclude": ids[:9]},
        {"request": "a heist in space", "user": "8", "liked": ids[20:22]},
        {"liked": ids[30:33], "candidates": ids[31:60]},
        {},
        {"liked": ["The Matrix"], "filters": [{"field": "year", "op": "min", "value": 2000}]},
    ]
    cases = write_cases(tmp_path / "cases.jsonl", [ask | {"target": "not-seen" if ask else ids[40]} for ask in asks])
    names = [name for name in BASELINES if name not in ("sasrec", "narm")]
    summary, folder = evaluate("demo", names, "requests", cases=cases)
    graphs = {
        (name, str(line)): [item["id"] for item in method(name).invoke(ask, context=Context(data="demo"))["items"]]
        for name in names
        for line, ask in enumerate(asks, 1)
    }
    assert read_lists(folder) == graphs
    assert summary["results"]["ease"]["notes"]["no_history"] == summary["results"]["bm25"]["notes"]["no_query"] == 1
