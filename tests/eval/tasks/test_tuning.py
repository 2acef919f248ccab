"""The baselines' settings, and choosing among settings on the validation cases."""

from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.eval.reports.summary import summarize
from recgraph.eval.store.run_folder import RunFolder
from recgraph.extend import ModelSettings
from recgraph.graphs import Context, RecgraphError, method, register_method
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.sasrec.ranker import SasRec
from tests.evaluations import evaluate, get_mean, read_lists, register_events, register_walkers
from tests.scripted import get_ids


class Jump:
    """It recommends the item whose id is `step` above the last."""

    def __init__(self, step=0):
        self.step = step

    def fit(self, interactions, items):
        pass

    def score(self, history):
        return {int(history[-1]) + self.step: 1}


JUMP = f"{__name__}:Jump"


class PaidOptions(ModelSettings):
    title = "paid"

    level: int = 0


@pytest.fixture(scope="module")
def jumpers():
    """Each user's validation item is 1 above the one before, and their test item is 2 above that."""
    return register_events([(f"u{user}", user + step) for user in range(1, 7) for step in (0, 5, 6, 8)], items=40)


@pytest.fixture(scope="module")
def tuned(jumpers, tmp_path_factory):
    options = {f"{JUMP}.step": ["3", "2", "1"], "itemknn.neighbors": 1}
    out = tmp_path_factory.mktemp("tuned") / "run"
    return evaluate(jumpers, ["itemknn", JUMP], options=options, tune=True, out=out, k=[1], baseline=JUMP)


def test_the_best_on_validation_is_tested_alone_though_another_would_win_the_test(tuned):
    summary, folder = tuned
    assert folder.manifest.methods == ["itemknn", JUMP]
    assert folder.manifest.variants[JUMP].options == {f"{JUMP}.step": "1"}
    assert get_mean(summary, JUMP, "hr@1") == 0
    assert list(summary["protocol"]["tuning"][JUMP]["scores"].values()) == [0, 0, 1]


def test_only_methods_with_several_settings_run_on_the_validation_cases(tuned):
    validation = RunFolder(tuned[1].path.with_name("run-validation"))
    assert validation.manifest.methods == [f"{JUMP} step={step}" for step in (3, 2, 1)]


@pytest.mark.parametrize("report", ["table.tex", "table.md", "report.html"])
def test_each_report_says_what_was_tried_and_chosen(tuned, report):
    text = (tuned[1].path / report).read_text()
    assert "step=1 had the best ndcg@1 of 3 settings, on 6 validation cases" in text
    assert "Tried: step = 3, 2, 1. The best step is at an end of the range tried." in text
    assert "No settings were compared for itemknn." in text


def test_merged_runs_keep_each_ones_tuning(tuned, jumpers):
    _, other = evaluate(jumpers, ["ease"], options={"ease.penalty": [1, 10]}, tune=True, k=[1])
    assert list(summarize([tuned[1], other])["protocol"]["tuning"]) == [JUMP, "ease"]


def test_one_limit_covers_tuning_and_the_test_and_no_answer_is_paid_twice(jumpers):
    calls = []

    def paid(inputs, context):
        calls.append(inputs)
        return {"items": ["1"], "usage": {"calls": 1, "cost_usd": 1.0}}

    register_method(name := uuid4().hex, paid)
    plan = {"options": {"paid.level": [1, 2]}, "tune": True}
    with pytest.raises(RecgraphError, match="of the 6 validation cases, so nothing was chosen"):
        evaluate(jumpers, [name], max_cost=5.5, **plan)
    evaluate(jumpers, [name], max_cost=14.5, **plan)
    assert len(calls) == 14
    summary, _ = evaluate(jumpers, [name], **plan)
    assert (len(calls), summary["protocol"]["complete"]) == (18, True)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"options": {"ease.penalty": 5}}, "nothing to choose from"),
        ({"validation": True}, "Leave out --validation"),
        ({"benchmark": "requests"}, "--tune needs validation cases"),
        ({"retriever": "ease"}, "must share one list of candidates"),
        ({"baseline": "ease penalty=1"}, "name it as in --methods"),
    ],
)
def test_a_mistake_is_refused(jumpers, plan, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(jumpers, ["ease"], **{"options": {"ease.penalty": [1, 2]}, "tune": True} | plan)


def test_the_retriever_has_its_settings(jumpers):
    summary, _ = evaluate(jumpers, ["random"], retriever=JUMP, depth=1, options={"Jump.step": 2})
    assert get_mean(summary, "random", "hr@1") == 1


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("ease.penalty", [1, 5000]),
        ("ease.items", [20, 200]),
        ("itemknn.neighbors", [2, 100]),
        ("itemknn.shrinkage", [0, 1000]),
        ("itemknn.half_life", [0, 1]),
        ("bm25.k1", [0.1, 3]),
        ("bm25.b", [0, 1]),
        ("bm25.likes", [1, 5]),
        ("dense.likes", [1, 5]),
    ],
)
def test_each_setting_of_a_baseline_changes_its_scores(context, key, values):
    graph = method(key.partition(".")[0])
    first, second = (graph.invoke({"user": "7"}, context=replace(context, options={key: value})) for value in values)
    assert get_ids(first) != get_ids(second)


def test_variants_of_sasrec_have_their_own_models_and_the_users_is_untouched(one_epoch, tmp_path):
    data = register_walkers(12, items=20)
    installed = Resources(Context(data=data)).engine.rankers.sasrec_path
    installed.parent.mkdir(parents=True)
    installed.write_bytes(b"the user's")
    options = {"sasrec.width": ["8", "16"], "sasrec.blocks": "1", "sasrec.length": "4"}
    _, folder = evaluate(data, ["sasrec"], options=options, training_seed=3)
    models = Resources(Context(data=folder.manifest.data)).engine.models_dir.glob("*.safetensors")
    trained = [SasRec.load(path).training.settings for path in models]
    assert sorted((settings.width, settings.seed) for settings in trained) == [(8, 3), (16, 3)]
    assert [*read_lists(folder, "sasrec width=8").values()] != [*read_lists(folder, "sasrec width=16").values()]
    assert [path.read_bytes() for path in installed.parent.iterdir()] == [b"the user's"]


def test_a_request_does_not_train_a_sasrec_for_its_options(context):
    with pytest.raises(RecgraphError, match="give them to `recgraph train sasrec`"):
        method("sasrec").invoke({"user": "7"}, context=replace(context, options={"sasrec.width": 8}))
