"""What earlier releases stored still opens, whole. make.py made each numbered folder, and none is ever changed."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from recgraph.eval import evaluation, recommend_many, simulate
from recgraph.graphs import (
    Chat,
    Context,
    Memory,
    add_events,
    data_info,
    erase_user,
    fold_data,
    get_item,
    import_data,
    method,
    register_model,
    restore_data,
    upsert_items,
)
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.scoring import weights
from tests.docs.stage import Obliging
from tests.formats.make import PLACE, RUNS
from tests.scripted import get_codes, get_ids

SAMPLES = sorted(Path(__file__).parent.glob("[0-9]*"))
SHOP = Context(data="shop", model="none")


@pytest.fixture(autouse=True, params=SAMPLES, ids=lambda sample: sample.name)
def sample(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    for file in tmp_path.rglob("*.json"):
        file.write_text(file.read_text().replace(PLACE, str(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path / "home"))


def stored(path):
    return json.loads(Path(path).read_text())


def test_an_import_keeps_its_rows_types_and_embeddings():
    embeddings = set(Path("home/indexes").glob("dense-*"))
    found = method("shield").invoke({"request": "earbuds for swimming, below 25", "user": "0042"}, context=SHOP)
    assert (data_info("shop")["items"], data_info("shop")["interactions"]) == (16, 21)
    assert found["items"][0]["id"] == "0401" and found["items"][0]["attributes"]["price"] == 24
    assert embeddings == set(Path("home/indexes").glob("dense-*.safetensors"))


def test_an_import_can_be_replaced_and_restored():
    report = import_data("shop", None, {"user": ["new"], "item": ["0401"]}, embed=False)
    assert report["interaction_changes"]["removed"] >= 21
    assert restore_data("shop")["interactions"] == 21


def test_an_import_takes_live_writes_a_fold_and_an_erasure():
    upsert_items("shop", [{"id": "0401", "price": 5}])
    add_events("shop", [{"user": "new", "item": "0401", "event": "purchase"}])
    assert fold_data("shop") == {"items": 1, "interactions": 1}
    assert erase_user("shop", "0042")["events"] == 3
    assert (get_item("shop", "0401")["attributes"]["price"], data_info("shop")["interactions"]) == (5, 19)


def test_memory_holds_what_was_exported():
    assert Memory("ann", SHOP).export()["entries"] == stored("export.json")["entries"]
    assert [entry["kind"] for entry in stored("export.json")["entries"]] == ["feedback", "rule", "profile"]


def test_a_thread_goes_on():
    chat = Chat(SHOP, user="ann", thread="talk")
    asked, reply = (message["content"] for message in chat.messages())
    more = chat.say("more")["items"]
    assert asked == "something wireless" and more
    assert all(item["attributes"]["wireless"] == "yes" and item["title"] not in reply for item in more)


@pytest.mark.parametrize("name", ["sasrec", "narm", "igd"])
def test_a_trained_model_ranks(name):
    found = method(name).invoke({"user": "0042", "k": 3}, context=replace(SHOP, igd={"tuned": "tuned"}))
    assert len(get_ids(found)) == 3 and not get_codes(found)


def test_fitted_weights_lessons_and_cached_replies_are_there():
    register_model("obliging", Obliging())
    context = replace(SHOP, model="obliging")
    assert weights.load_fitted_weights(Resources(SHOP).engine).cases == "0"
    assert method("llmrank").invoke({"user": "ann"}, context=context)["usage"]["calls"] == 0
    assert "not_trained" not in get_codes(method("agentcf").invoke({"user": "0043"}, context=context))


@pytest.mark.parametrize("command", RUNS[:3])
def test_a_run_resumes_with_nothing_left_to_do_and_the_same_figures(run, command):
    summary = stored(f"{command.split()[-1]}/summary.json")
    status, out, _ = run(f"{command} --data shop --model none --json")
    assert status == 0 and json.loads(out)["results"] == summary["results"]


def test_a_batch_keeps_its_answers():
    before, given = Path("answers.jsonl").read_text(), {"k": 10, "filters": []}
    assert get_codes(recommend_many("requests.csv", "answers.jsonl", context=SHOP, defaults=given)) == ["resumed"]
    assert Path("answers.jsonl").read_text() == before


def test_a_set_of_instructions_and_a_measured_fidelity_are_used():
    plan = {"benchmark": "instructrec", "methods": ["popular"]}
    assert evaluation.invoke(plan, context=Context(data="instructions"))["summary"]["protocol"]["cases"] == 2
    plan = {"simulator": "agent4rec", "recommenders": ["random"], "users": 2, "pages": 1}
    assert simulate.invoke(plan, context=SHOP)["summary"]["protocol"]["fidelity"]
