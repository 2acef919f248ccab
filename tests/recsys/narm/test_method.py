"""NARM from the command to a benchmark."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.eval.execution.trained_baselines import ensure_baseline_trained
from recgraph.graphs import Context, RecgraphError, method, register_method, registry
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.narm.ranker import Narm
from recgraph.recsys.narm.settings import NarmSettings
from recgraph.recsys.sasrec.ranker import SasRec
from recgraph.recsys.sequential.train import train
from recgraph.recsys.sequential.trainer import SequenceTrainer
from tests.evaluations import evaluate, get_mean, register_walkers, write_cases


@pytest.fixture
def folder(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "items.csv").write_text("item_id,title\n" + "".join(f"i{row},Item {row}\n" for row in range(12)))
    rows = (f"u{user},i{(user + step) % 12}\n" for user in range(20) for step in range(5))
    (data / "interactions.csv").write_text("user_id,item_id\n" + "".join(rows))
    return str(data)


def run(*arguments):
    return CliRunner().invoke(app, ["train", "narm", *arguments], catch_exceptions=False).stdout


def engine_of(data):
    return Resources(Context(data=data)).engine


def test_a_split_trains_its_own_and_no_sasrec_and_it_learns_a_cycle():
    data = register_walkers(100, items=40, steps=8)
    split = engine_of(evaluate(data, ["popular"])[1].manifest.data).rankers
    assert not split.model_path("narm").exists()
    assert get_mean(evaluate(data, ["narm"])[0], "narm", "hr@1") > 0.95
    assert split.model_path("narm").exists() and not split.sasrec_path.exists()
    assert not engine_of(data).rankers.load_or_train("narm")


def test_the_command_trains_what_the_method_serves_also_after_the_data_changes(folder):
    request, context = {"liked": ["i3", "i4"], "k": 1}, Context(data=folder, model="none")
    with pytest.raises(RecgraphError, match=r"No NARM is trained.*train narm"):
        method("narm").invoke(request, context=context)
    path = json.loads(run("--data", folder, "--width", "16", "--epochs", "30", "--json"))["path"]
    assert method("narm").invoke(request, context=context)["items"][0]["id"] == "i5"
    assert Narm.load(path).recommend(["i3", "i4"], k=1) == (["i5"], [])
    assert ensure_baseline_trained("narm", context, 0) is context
    with pytest.raises(RecgraphError, match="is not a SASRec model"):
        SasRec.load(path)
    with Path(folder, "interactions.csv").open("a") as file:
        file.write("u0,i9\n")
    assert method("narm").invoke(request, context=context)["items"][0]["id"] == "i5"
    assert not engine_of(folder).rankers.notes


def test_only_a_run_with_narm_depends_on_the_users_model(folder, tmp_path):
    run("--data", folder, "--width", "4", "--epochs", "1")
    cases = write_cases(tmp_path / "cases.jsonl", [{"liked": ["i1"], "target": "i2"}])
    summaries = [evaluate(folder, [name], "requests", cases=cases)[0] for name in ("popular", "narm")]
    assert [summary["protocol"]["your_trained_models"] for summary in summaries] == [None, ["narm.safetensors"]]


def test_it_is_made_ready_in_a_copy_unless_the_name_is_a_programs_own(folder, monkeypatch):
    context = Context(data=folder)
    ready = ensure_baseline_trained("narm", context, 3)
    assert Narm.load(engine_of(ready.data).rankers.model_path("narm")).training.settings.seed == 3
    assert not engine_of(folder).rankers.load_or_train("narm")
    assert ensure_baseline_trained("narm", ready, 3) is ready
    assert ensure_baseline_trained("popular", context, 3) is context
    monkeypatch.setattr(registry, "_registered_methods", {})
    register_method("narm", custom := method("popular"))
    assert method("narm") is custom and ensure_baseline_trained("narm", context, 3) is context


def test_a_stopped_run_resumes_to_the_same_scores(folder, tmp_path, monkeypatch, capsys):
    dataset, settings, epoch = engine_of(folder).dataset, NarmSettings(width=8, epochs=3), SequenceTrainer.train_epoch

    def stopping(trainer, epoch_index, *rest):
        if epoch_index == 2:
            raise KeyboardInterrupt
        return epoch(trainer, epoch_index, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SequenceTrainer, "train_epoch", stopping)
        train(dataset, tmp_path / "stopped", settings)
    for name in ("stopped", "whole"):
        train(dataset, tmp_path / name, settings)
    assert "Resuming after epoch 2" in capsys.readouterr().err
    assert np.array_equal(*(Narm.load(tmp_path / name).scores([1, 2]) for name in ("stopped", "whole")))


def test_the_help_gives_the_real_defaults():
    shown = re.findall(r"--([a-z-]+) [^\[]*\[default: ([\d.]+)\]", " ".join(run("--help").split()))
    assert len(shown) == 4
    assert all(float(value) == getattr(NarmSettings(), name.replace("-", "_")) for name, value in shown)


def test_a_setting_of_sasrecs_is_refused():
    with pytest.raises(RecgraphError, match="NARM can't take heads=2"):
        NarmSettings(heads=2)
