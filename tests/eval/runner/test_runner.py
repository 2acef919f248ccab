"""Failures, resuming, cost limits and concurrency."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
from itertools import count

import pytest

from recgraph.eval import evaluation
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, ModelError, RecgraphError, register_method, registry
from tests.evaluations import evaluate, get_mean, read_lists, register_function, register_walkers, write_cases
from tests.model_server import Response, answer, failure
from tests.scripted import parse_options, script_model

HOSTED = "openai:gpt-4o-mini"
"""A call of the test server costs 1,000 tokens at $0.15 a million and 100 at $0.60."""
CALL = 0.00021


def sorting(body):
    listed = parse_options(body["messages"][1]["content"])
    return answer(json.dumps({"ranking": sorted(listed, key=listed.get), "reasons": []}))


def timeless(summary):
    keep = ("cases", "failures", "metrics")
    return {
        name: [*(result[key] for key in keep), result["usage"]["calls"], round(result["usage"]["cost_usd"], 9)]
        for name, result in summary["results"].items()
    }


def files(path):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in path.iterdir()}


def test_a_failure_is_a_miss_that_is_shown_and_tried_again(tmp_path):
    replies = {"u0": ["4"], "u1": ["11"], "u2": ["1"]}
    asked = []
    name, data = register_function(lambda ask: asked.append(ask["user"]) or replies[ask["user"]]), register_walkers(4)
    summary, folder = evaluate(data, [name], out=tmp_path)
    assert (get_mean(summary, name, "hr@10"), summary["results"][name]["failures"]) == (0.5, 1)
    assert [row["error"] for row in folder.rows()] == [None, None, None, "KeyError: 'u3'"]
    replies["u3"] = ["25"]
    assert get_mean(evaluate(data, [name], out=tmp_path)[0], name, "hr@10") == 0.75
    assert asked == ["u0", "u1", "u2", "u3", "u3"]


def test_an_item_that_was_not_on_offer_keeps_its_place_and_is_noted():
    summary, _ = evaluate(register_walkers(1), [name := register_function(lambda ask: ["nonsense", {"id": 4}])])
    assert get_mean(summary, name, "mrr@10") == 0.5
    assert summary["results"][name]["notes"] == {"invalid_answer": 1}


def test_a_program_may_keep_its_own_method_under_a_baselines_name(monkeypatch):
    monkeypatch.setattr(registry, "_registered_methods", {})
    register_method("popular", lambda ask, context: {"items": ["4"]})
    assert get_mean(evaluate(register_walkers(1), ["popular"])[0], "popular", "hr@1") == 1


def test_an_answer_of_another_shape_ends_the_run():
    register_method("shapeless", lambda ask, context: ["4"])
    with pytest.raises(RecgraphError, match=r"shapeless could not answer.*A method returns"):
        evaluate(register_walkers(2), ["shapeless"])


def test_a_run_that_loses_its_credit_keeps_its_results_and_pays_only_for_the_rest(model_server, tmp_path):
    data, plan = register_walkers(100), {"model": HOSTED, "negatives": 4, "concurrency": 1}
    model_server.play(*[sorting] * 40, failure(402, "no balance"))
    with pytest.raises(ModelError, match=r"402.*no balance.*run it again"):
        evaluate(data, ["iagent"], out=tmp_path, **plan)
    assert len(model_server.requests) == 41
    assert json.loads((tmp_path / "summary.json").read_text())["results"]["iagent"]["cases"] == 40
    model_server.play(sorting)
    resumed, _ = evaluate(data, ["iagent"], out=tmp_path, **plan | {"concurrency": 8})
    assert len(model_server.requests) == 101
    assert timeless(resumed) == timeless(evaluate(data, ["iagent"], **plan)[0])


def test_a_reply_from_before_an_interruption_is_counted_and_not_paid_for_again(model_server, tmp_path):
    cases = write_cases(tmp_path / "cases.jsonl", [{"request": "a thing", "candidates": [1, 2], "target": 1}])
    plan = {"benchmark": "requests", "model": HOSTED, "cases": cases, "out": tmp_path / "run"}
    model_server.play(answer('{"knowledge": "", "tool": "none", "keywords": ""}'), failure(402, "no balance"), sorting)
    with pytest.raises(ModelError):
        evaluate(data := register_walkers(1), ["iagent"], **plan)
    usage = evaluate(data, ["iagent"], **plan)[0]["results"]["iagent"]["usage"]
    assert (len(model_server.requests), usage["calls"], usage["input_tokens"]) == (3, 2, 2000)


def test_a_call_that_never_answers_times_out_and_the_run_goes_on(model_server, monkeypatch):
    monkeypatch.setenv("RECGRAPH_DEADLINE", "3")
    model_server.play(Response(trickle=True), sorting)
    summary, folder = evaluate(register_walkers(3), ["iagent"], model=HOSTED, negatives=4, concurrency=1)
    assert summary["results"]["iagent"]["failures"] == 1 and "no answer within 3 s" in next(folder.rows())["error"]


def test_a_model_that_always_fails_ends_the_run(model_server):
    model_server.play(failure(400, "retired"))
    with pytest.raises(ModelError, match=r"failed 10 cases in a row.*retired"):
        evaluate(register_walkers(100), ["iagent"], model=HOSTED, negatives=4, concurrency=1)
    assert len(model_server.requests) == 10


def test_a_model_that_only_sends_nonsense_gets_chance_and_its_fallbacks_are_counted(context):
    model = script_model(context, order="no idea")[1].model
    summary, _ = evaluate(register_walkers(100), ["iagent"], model=model, negatives=4)
    assert get_mean(summary, "iagent", "hr@1") == pytest.approx(0.2, abs=0.1)
    assert summary["results"]["iagent"]["notes"]["repaired_list"] == 100


def test_the_cost_limit_is_kept_however_many_run_at_once(model_server, tmp_path):
    model_server.play(sorting)
    data, plan = register_walkers(30), {"model": HOSTED, "negatives": 4, "concurrency": 16, "out": tmp_path}
    for _ in range(2):
        summary, _ = evaluate(data, ["popular", "iagent"], max_cost=10.5 * CALL, **plan)
        assert [result["cases"] for result in summary["results"].values()] == [10, 10]
        assert len(model_server.requests) == 10 and not summary["protocol"]["complete"]
    summary, _ = evaluate(data, ["popular", "iagent"], max_cost=1, **plan)
    assert summary["results"]["iagent"]["usage"]["cost_usd"] == pytest.approx(30 * CALL)


def test_a_cost_limit_stops_a_model_whose_price_is_unknown(model_server):
    model_server.play(sorting)
    plan = {"benchmark": "next-item", "methods": ["iagent"], "negatives": 4, "max_cost": 1}
    result = evaluation.invoke(plan, context=Context(data=register_walkers(9), model="compatible:home-made"))
    assert "can't be kept" in result["notes"][-1]["message"] and len(model_server.requests) == 1


def test_as_many_cases_are_under_way_as_asked_for():
    together = threading.Barrier(32, timeout=30)
    summary, _ = evaluate(
        register_walkers(64), [name := register_function(lambda ask: [together.wait() + 1])], concurrency=32
    )
    assert summary["results"][name]["failures"] == 0


def test_sync_async_and_eight_workers_give_the_same_transcripts(context):
    data, seen = register_walkers(12), []
    for concurrency, is_async in ((1, False), (1, True), (8, False)):
        model, modelled = script_model(Context(data=data))
        plan = {"benchmark": "next-item", "methods": ["i2agent"], "negatives": 4, "concurrency": concurrency}
        run = evaluation.ainvoke if is_async else evaluation.invoke
        result = asyncio.run(run(plan, context=modelled)) if is_async else run(plan, context=modelled)
        seen.append((sorted(model.prompts()), timeless(result["summary"])))
    assert seen[0] == seen[1] == seen[2] and len(seen[0][0]) == 12 * 4


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_resumes_and_asks_nothing_twice(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, pathlib\n"
        "def rank(ask, context):\n"
        "    asked = pathlib.Path('asked')\n"
        "    if len(asked.read_text().split()) == 5 and os.environ.get('DIE'):\n"
        "        os.kill(os.getpid(), 9)\n"
        "    asked.write_text(asked.read_text() + ' ' + ask['user'])\n"
        "    return {'items': ask['candidates']}\n"
    )
    (tmp_path / "asked").touch()
    command = [sys.executable, "-m", "recgraph.cli", "eval", "next-item", "--methods", "mine:rank", "--model", "none"]
    command += ["--negatives", "4", "--limit", "12", "--json"]
    assert subprocess.run(["env", "DIE=1", "PYTHONHASHSEED=1", *command], cwd=tmp_path).returncode == -signal.SIGKILL
    # It resumes only if this process draws the very same candidates, though its sets have another order.
    resumed = subprocess.run(
        ["env", "PYTHONHASHSEED=2", *command], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    asked = (tmp_path / "asked").read_text().split()
    assert len(asked) == len(set(asked)) == json.loads(resumed.stdout)["results"]["mine:rank"]["cases"] == 12
    assert "5 answers" in resumed.stderr


def test_a_row_that_was_cut_short_is_made_again(tmp_path):
    data = register_walkers(5)
    whole = read_lists(evaluate(data, ["random"], out=tmp_path)[1])
    (tmp_path / "rows.jsonl").write_bytes((tmp_path / "rows.jsonl").read_bytes()[:-30])
    assert read_lists(evaluate(data, ["random"], out=tmp_path)[1]) == whole


def test_under_home_a_finished_run_is_never_passed_off_as_a_new_one():
    data, calls = register_walkers(1), count(1)
    name = register_function(lambda ask: [next(calls)])
    assert [read_lists(evaluate(data, [name])[1])[name, "u0"] for _ in range(2)] == [["1"], ["2"]]


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "--seed"), ({"negatives": 5}, "--negatives"), ({"methods": ["random"]}, "--methods"), ({}, "data")],
)
def test_a_folder_with_other_settings_is_refused_and_left_as_it_is(tmp_path, change, named):
    plan = {"data": register_walkers(5), "methods": ["popular"], "negatives": 4, "out": tmp_path}
    evaluate(**plan)
    before = files(tmp_path)
    with pytest.raises(RecgraphError, match=f"other settings: .*{named}"):
        evaluate(**plan | (change or {"data": register_walkers(6)}))
    assert files(tmp_path) == before


def test_a_folder_of_other_files_or_of_a_later_release_or_in_use_is_refused(tmp_path):
    data = register_walkers(5)
    (tmp_path / "cases.jsonl").write_text("mine")
    with pytest.raises(RecgraphError, match="neither empty nor a run's folder"):
        evaluate(data, ["popular"], out=tmp_path)
    assert list(files(tmp_path)) == ["cases.jsonl"]
    evaluate(data, ["popular"], out=(out := tmp_path / "run"))
    with RunFolder(out).lock_rows(), pytest.raises(RecgraphError, match="Another run is at work"):
        evaluate(data, ["popular"], out=out)
    (out / "run.json").write_text('{"format": 2}')
    with pytest.raises(RecgraphError, match=r"format 2.*Upgrade"):
        evaluate(data, ["popular"], out=out)
