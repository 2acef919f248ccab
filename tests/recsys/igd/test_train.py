import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from recgraph.graphs import Context, RecgraphError, igd
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.checkpoints import TunedModelFolder
from recgraph.recsys.igd.losses import LossSums, TitleLoss
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.train_record import TuningPlan
from recgraph.recsys.igd.trainer import IgdTrainer
from tests.scripted import get_ids
from tests.tiny import make_tokenizer, save_model


@pytest.fixture
def tune(cycle_data, tiny_model, tmp_path):
    def tune(name="tuned", data=cycle_data, pass_tokens=None, **settings):
        settings = Tuning(**{"model": tiny_model, "steps": 6, "check_every": 2, "learning_rate": 0.01} | settings)
        return Resources(Context(data=data)).engine.igd_models.tune(settings, tmp_path / name, None, pass_tokens)

    return tune


@pytest.fixture(autouse=True)
def no_plot(request, monkeypatch):
    """A plot takes longer than a tiny model's steps."""
    if "plot" not in request.node.name:
        monkeypatch.setattr(TunedModelFolder, "save_plot", lambda *_: None)


def weights(path):
    return torch.cat([tensor.flatten() for tensor in load_file(next(path.glob("model-*/*.safetensors"))).values()])


def next_after(item, cycle_data, path):
    return get_ids(igd.invoke({"liked": [item], "k": 1}, context=Context(data=cycle_data, igd={"tuned": path})))[0]


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "plain", "layout": "rows"}, {"loss": "cft"}, {"lora": 8}, {"loss": "pos", "precision": "bfloat16"}],
    ids=str,
)
def test_it_learns_what_follows_what(tune, cycle_data, tiny_model, tmp_path, settings):
    # Adapters leave the embeddings alone, which must then be large enough to tell words apart.
    model = save_model(tmp_path / "base", initializer_range=0.2) if "lora" in settings else tiny_model
    tune(**settings, model=model, steps=120, check_every=60)
    assert [next_after(f"i{n}", cycle_data, tmp_path / "tuned") for n in range(12)] == [
        f"i{(n + 1) % 12}" for n in range(12)
    ]


def test_lora_leaves_the_embeddings_as_they_were(tune, tiny_model, tmp_path):
    tune(lora=2)
    before, after = (
        load_file(f"{tiny_model}/model.safetensors"),
        load_file(next(tmp_path.glob("tuned/*/*.safetensors"))),
    )
    changed = {name.split(".")[-2] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {f"{kind}_proj" for kind in ("q", "k", "v", "o", "up", "gate", "down")}


def test_the_two_kinds_of_token_are_logged_and_plotted_apart(tune, tmp_path, capsys):
    record = tune(check_every=3)
    assert [check.step for check in record.checks] == [0, 3, 6]
    assert record.checks[0].validation.zero_gain == pytest.approx(np.log(30), abs=0.2)
    assert record.trie.zero_gain_share == 0.5
    assert "50% of their tokens have no gain" in capsys.readouterr().err
    plot = (tmp_path / "tuned" / "losses.svg").read_text()
    assert "zero-gain tokens, validation" in plot and "other tokens, training" in plot


def test_the_size_of_a_pass_leaves_the_result_as_it_is(tune):
    whole, split = tune("whole"), tune("split", pass_tokens=40)
    assert split.best_check.validation.objective == pytest.approx(whole.best_check.validation.objective, abs=1e-4)


@pytest.mark.parametrize("lora", [0, 4])
def test_a_stopped_run_resumes_to_the_same_weights(tune, tmp_path, monkeypatch, capsys, lora):
    settings = {"model": save_model(tmp_path / "base", attention_dropout=0.2), "lora": lora, "steps": 10}
    tune("unbroken", **settings)
    step, taken = IgdTrainer.train_step, []

    def interrupted(*args):
        taken.append(args[2])
        return step(*args) if len(taken) != 6 else sys.exit()

    monkeypatch.setattr(IgdTrainer, "train_step", interrupted)
    with pytest.raises(SystemExit):
        tune("broken", **settings)
    with pytest.raises(RecgraphError, match=r"unfinished run in which steps was 10.*Repeat its settings"):
        tune("broken", **settings | {"steps": 11})
    tune("broken", **settings)
    assert taken == [0, 1, 2, 3, 4, 5, 4, 5, 6, 7, 8, 9]
    assert "Resuming after step 4" in capsys.readouterr().err
    assert torch.equal(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"))
    assert not (tmp_path / "broken" / "checkpoint.safetensors").exists()


def test_it_stops_early_and_keeps_the_best_weights(tune, tmp_path, monkeypatch):
    losses, seen = iter([9, 5, 3, 4, 3.5]), []

    def validate(trainer, examples):
        seen.append(trainer.copy_weights()["lm_head.weight"])
        return LossSums(next(losses), 1, 0, 0, 1, 1)

    monkeypatch.setattr(IgdTrainer, "validate", validate)
    record = tune(steps=50, patience=2)
    assert (record.best_check.step, record.checks[-1].step) == (4, 8)
    assert torch.equal(load_file(next(tmp_path.glob("tuned/*/*.safetensors")))["lm_head.weight"], seen[2])


def test_validation_targets_are_never_trained_on(tune, monkeypatch):
    forward, starts = TitleLoss.forward, {True: set(), False: set()}
    monkeypatch.setattr(
        TitleLoss, "forward", lambda loss, batch: starts[loss.training].update(batch.user_start) or forward(loss, batch)
    )
    tune(layout="rows", steps=16, check_every=16)
    assert (len(starts[True]), len(starts[False]), len(starts[True] | starts[False])) == (57, 3, 60)


def test_the_same_command_tunes_nothing_and_another_replaces_the_model(tune, tmp_path):
    first = tune(beta=1)
    assert tune(loss="plain") == first
    second = tune(beta=0.5)
    assert [folder.name for folder in tmp_path.glob("tuned/model-*")] == [second.weights] != [first.weights]


def test_two_processes_tune_as_one_does(tune, cycle_data, tiny_model, tmp_path):
    """A step of six targets often has one example, which leaves the second process none."""
    alone = tune(batch_size=6)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m recgraph.cli"
    options = "train igd --steps 6 --check-every 2 --learning-rate 0.01 --batch-size 6 --device cpu --json"
    paths = ["--data", cycle_data, "--model", tiny_model, "--out", tmp_path / "two"]
    done = subprocess.run([sys.executable, *launch.split(), *options.split(), *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    together = json.loads(done.stdout)
    assert together["device"] == "2 x cpu"
    assert [check["validation"]["objective"] for check in together["checks"]] == pytest.approx(
        [check.validation.objective for check in alone.checks], abs=1e-4
    )
    assert done.stderr.count("Step 6/6") == 1


def test_the_plan_goes_by_the_device():
    def steps(cuda, **settings):
        return TuningPlan.from_settings(Tuning(**settings), 64_000, cuda, "float32").steps

    assert (steps(True), steps(False), steps(False, epochs=1), steps(False, epochs=1, steps=9)) == (1500, 500, 2000, 9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta": 2}, "beta=2.*less than or equal to 1"),
        ({"loss": "plain", "beta": 0.5}, "plain loss.*Leave out beta"),
        ({"cft_alpha": 0.1}, "for the cft loss, not igd"),
        ({"los": "igd"}, "Did you mean 'loss'"),
        ({"model": "openai:gpt-6-luna"}, "has none here. Give a Hub id"),
        ({"model": "./nowhere"}, "no model folder"),
        ({"data": str(Path(__file__).parents[2] / "samples" / "headphones")}, "has 0 such cases. Add interactions"),
    ],
)
def test_bad_input_gets_one_message(tune, tmp_path, settings, message):
    with pytest.raises(RecgraphError, match=message):
        tune(**settings)


def test_a_folder_of_other_things_is_left_alone(tune, tiny_model, tmp_path):
    shutil.copytree(tiny_model, tmp_path / "tuned")
    with pytest.raises(RecgraphError, match=r"neither empty nor.*--out"):
        tune()


def test_a_history_that_the_model_cant_hold_is_refused(tune, tmp_path):
    with pytest.raises(RecgraphError, match=r"need up to 22 tokens.*takes 16.*shorter --history"):
        tune(model=save_model(tmp_path / "base", max_position_embeddings=16))


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda *_: torch.empty(2**60, dtype=torch.int8), r"ran out of memory on cpu.*--pass-tokens below 1024"),
        (lambda *_: (None, torch.full((6,), torch.nan)), r"diverged.*lower learning rate"),
    ],
)
def test_a_failure_names_its_remedy(tune, monkeypatch, forward, message):
    monkeypatch.setattr(TitleLoss, "forward", forward)
    with pytest.raises(RecgraphError, match=message):
        tune()


def test_a_model_that_cant_serve_gets_a_message_with_the_remedy(tune, cycle_data, tiny_model, tmp_path):
    with pytest.raises(RecgraphError, match=r"No language model is tuned.*recgraph train igd"):
        igd.invoke({}, context=Context(data=cycle_data))
    with pytest.raises(RecgraphError, match=r"an untuned one can't recommend.*recgraph train igd"):
        next_after("i1", cycle_data, tiny_model)
    record, path = tune(), tmp_path / "tuned"
    make_tokenizer("zyx").save_pretrained(path / record.weights)
    with pytest.raises(RecgraphError, match=r"tokenizer.*not the one.*Put that one back"):
        next_after("i1", cycle_data, path)
    shutil.rmtree(path / record.weights)
    with pytest.raises(RecgraphError, match="Copy the whole folder"):
        next_after("i1", cycle_data, path)
    (path / "igd.json").write_text('{"format": 2}')
    with pytest.raises(RecgraphError, match=r"format 2.*Upgrade"):
        tune()
