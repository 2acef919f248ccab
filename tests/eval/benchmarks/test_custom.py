"""A benchmark of the user's own."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import polars as pl
import pytest

from recgraph.cli.evaluate import evaluate as evaluate_command
from recgraph.eval.benchmarks import registry
from recgraph.eval.benchmarks.custom import build_benchmark
from recgraph.eval.benchmarks.registry import register_benchmark
from recgraph.eval.spec.benchmark import Benchmark
from recgraph.eval.spec.cases import Case
from recgraph.graphs import Context, RecgraphError
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import evaluate, get_mean, read_lists, register_events, register_function, register_walkers

EVENTS = [("ann", 1, 10), ("ann", 2, 20), ("ann", 3, 30), ("bob", 2, 10), ("bob", 4, 40), ("cy", 5, 10)]
ANY_CASE = Case("a", {}, ["1"])


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def second_item(config, resources):
    dataset = resources.engine.dataset
    cases = []
    for user in dataset.interactions.users:
        rows = dataset.interactions.history(user).rows
        if len(rows) >= 2:
            cases.append(Case(user, {"user": user}, [dataset.catalog.ids[rows[1]]]))
    return build_benchmark(cases, config, resources, split="each user's second item is held out")


def of_cases(cases, name="mine", **options):
    def prepare(config, resources):
        return build_benchmark(cases, config, resources, split="by hand", **options)

    register_benchmark(name, prepare)
    return name


def training_pairs(folder):
    dataset = Resources(Context(data=folder.manifest.data)).engine.dataset
    return {(user, dataset.catalog.ids[row]) for user, row in dataset.interactions.frame["user", "row"].rows()}


def test_its_targets_are_held_out_and_its_cases_are_scored():
    register_benchmark("second-item", second_item)
    name = register_function(lambda ask: ["2"])
    summary, folder = evaluate(register_events(EVENTS), [name, "popular"], "second-item")
    assert training_pairs(folder) == {("ann", "1"), ("ann", "3"), ("bob", "2"), ("cy", "5")}
    assert [(case.history, case.targets) for case in folder.cases()] == [(["1", "3"], ["2"]), (["2"], ["4"])]
    assert get_mean(summary, name, "hr@1") == 0.5
    assert summary["protocol"]["split"] == "each user's second item is held out"
    assert (folder.path / "table.md").read_text().startswith("**second-item on ")


def test_a_condition_narrows_the_training_data_further():
    benchmark = of_cases([Case("a", {"user": "bob"}, ["2"])], train_on=pl.col("time") < 25)
    summary, folder = evaluate(register_events(EVENTS), ["popular"], benchmark)
    assert training_pairs(folder) == {("ann", "1"), ("ann", "2"), ("cy", "5")}
    assert summary["protocol"]["interactions_held_out"] == 3


def test_with_nothing_to_hold_out_the_data_serves_as_it_is():
    data = register_events(EVENTS)
    assert evaluate(data, ["popular"], of_cases([ANY_CASE]))[1].manifest.data == data


def test_cutoffs_headline_caveats_and_groups_reach_the_summary():
    cases = (Case(number, {"request": "a thing"}, [number], group=number % 2) for number in (1, 2, 3))
    benchmark = of_cases(cases, cutoffs=[2], headline_metrics=["recall@2", "hr@9"], caveats=["It is tiny."])
    summary, _ = evaluate(register_events(EVENTS), [name := register_function(lambda ask: ["1", "2"])], benchmark)
    assert (summary["protocol"]["headline"], summary["protocol"]["caveats"]) == (["recall@2"], ["It is tiny."])
    groups = summary["results"][name]["groups"]
    assert {group: result["metrics"]["hr@2"]["mean"] for group, result in groups.items()} == {"0": 1, "1": 0.5}


def test_the_common_options_apply_and_other_benchmarks_options_are_refused():
    register_benchmark("second-item", second_item)
    data = register_walkers(5)
    _, folder = evaluate(data, ["random"], "second-item", limit=2, negatives=3)
    assert [len(items) for items in read_lists(folder).values()] == [4, 4]
    with pytest.raises(RecgraphError, match="--split is for next-item"):
        evaluate(data, ["random"], "second-item", split="time")


@pytest.mark.parametrize(
    ("cases", "cutoffs", "setting"), [([Case("a", {}, ["2"])], [1], "data or cases"), ([ANY_CASE], [2], "the cut-offs")]
)
def test_a_run_resumes_unless_the_benchmark_has_changed(tmp_path, cases, cutoffs, setting):
    calls = []
    data = register_events(EVENTS)
    name = register_function(lambda ask: calls.append(ask) or ["1"])
    for _ in range(2):
        evaluate(data, [name], of_cases([ANY_CASE], cutoffs=[1]), out=tmp_path)
    assert len(calls) == 1
    with pytest.raises(RecgraphError, match=f"other settings: {setting}"):
        evaluate(data, [name], of_cases(cases, cutoffs=cutoffs), out=tmp_path)


def test_the_command_takes_a_function_in_the_working_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    module = f"mine_{uuid4().hex[:8]}"
    Path(f"{module}.py").write_text(
        "from recgraph.eval.spec.benchmark import Benchmark\n"
        "from recgraph.eval.spec.cases import Case\n"
        "def prepare(config, resources):\n"
        "    return Benchmark(resources.source.name, lambda: [Case('a', {}, ['2'])], {'split': 'none', 'by': 'me'})\n"
    )
    evaluate_command(f"{module}.py:prepare", "popular", data=register_events(EVENTS), as_json=True)
    printed = capsys.readouterr()
    summary = json.loads(printed.out)
    assert (summary["protocol"]["benchmark"], summary["protocol"]["by"]) == (f"{module}.py:prepare", "me")
    assert get_mean(summary, "popular", "hr@1") == 1
    assert Path(printed.err.split()[-1]).name.startswith(f"{module}-py-prepare-")


def test_a_name_with_slashes_gets_a_folder_among_the_other_runs():
    _, folder = evaluate(register_events(EVENTS), ["popular"], of_cases([ANY_CASE], name="shop/spring sale"))
    assert (folder.path.parent.name, folder.path.name[:17]) == ("runs", "shop-spring-sale-")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "secnd-item",
            r"Did you mean 'second-item'\? Choose from: next-item, .*user-tasks, second-item. Or give module",
        ),
        ("nowhere:prepare", "Can't load the benchmark 'nowhere:prepare': No module named 'nowhere'"),
        ("os:sep", "os:sep is a str. Give a function"),
    ],
)
def test_an_unknown_name_gets_one_error(name, message):
    register_benchmark("second-item", second_item)
    with pytest.raises(RecgraphError, match=message):
        evaluate(register_walkers(1), ["popular"], name)


@pytest.mark.parametrize("name", ["next-item", "fidelity", "simulation"])
def test_a_built_in_name_cannot_be_taken(name):
    with pytest.raises(RecgraphError, match="is a built-in benchmark"):
        register_benchmark(name, second_item)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([], "has no cases"),
        ([ANY_CASE, {"user": "ann"}], "number 2: It is not a case"),
        ([ANY_CASE, ANY_CASE], "number 2: An earlier case has the id 'a' too"),
        ([Case("a", {}, [])], "targets is empty"),
        ([Case("a", {"requst": "x"}, ["1"])], "'requst' is unknown. Did you mean 'request'"),
        ([Case("a", {"liked": "1"}, ["2"])], "liked is malformed"),
    ],
)
def test_a_malformed_case_is_refused_and_nothing_is_written(tmp_path, cases, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(register_walkers(1), ["popular"], of_cases(cases), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda benchmark: [ANY_CASE], "returned a list. Return a Benchmark"),
        (lambda benchmark: replace(benchmark, cases=[ANY_CASE]), "are no function"),
        (lambda benchmark: replace(benchmark, cases=lambda: [ANY_CASE] * 2), "has the id 'a' too"),
        (lambda benchmark: replace(benchmark, cutoffs=(0,)), "cut-offs"),
        (lambda benchmark: replace(benchmark, protocol={}), "has no split"),
        (lambda benchmark: replace(benchmark, protocol={"split": "", "simulator": "me"}), "can't set 'simulator'"),
        (lambda benchmark: replace(benchmark, protocol={"split": "", "file": Path()}), "is not JSON"),
    ],
)
def test_a_malformed_benchmark_is_refused(spoil, message):
    data = register_walkers(1)
    register_benchmark("mine", lambda config, resources: spoil(Benchmark(data, lambda: [ANY_CASE], {"split": "none"})))
    with pytest.raises(RecgraphError, match=message):
        evaluate(data, ["popular"], "mine")
