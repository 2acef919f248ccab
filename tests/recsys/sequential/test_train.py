import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from recgraph.core.errors import RecgraphError
from recgraph.recsys.sasrec.ranker import SasRec
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential import checkpoints
from recgraph.recsys.sequential.ranker import fingerprint_training_data
from recgraph.recsys.sequential.train import checkpoint_path, train
from recgraph.recsys.sequential.trainer import SequenceTrainer


def hit_rate(path):
    histories = [np.arange(start, start + 5) % 60 for start in range(60)]
    return np.mean(SasRec.load(path).batch_scores(histories).argmax(1) == (np.arange(60) + 5) % 60)


def weights(path):
    return checkpoints.load_checkpoint(path, SasRecSettings)[1]["weights"]


@pytest.fixture
def interrupted(monkeypatch):
    """Train until the third epoch has changed the weights, and stop as Ctrl-C would."""
    epoch = SequenceTrainer.train_epoch

    def stopping(trainer, epoch_index, *rest):
        loss = epoch(trainer, epoch_index, *rest)
        if epoch_index == 2:
            raise KeyboardInterrupt
        return loss

    def run(*arguments):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(SequenceTrainer, "train_epoch", stopping)
            train(*arguments)

    return run


def test_the_defaults_learn_a_cycle(cycle_model):
    assert hit_rate(cycle_model) > 0.95


def test_a_sampled_softmax_learns_a_cycle(cycle, path):
    train(cycle, path, SasRecSettings(negatives=5, width=32, blocks=1, batch_size=32, epochs=10))
    assert hit_rate(path) > 0.95


def test_attention_finds_the_item_that_decides(dataset_of, path):
    """Item u of 0 to 3 is followed by two of 4 to 11, and then by 12 + u."""
    random = np.random.default_rng(0)
    sequences = [[user % 4, *random.choice(range(4, 12), 2, replace=False), 12 + user % 4] for user in range(200)]
    train(dataset_of(sequences, 16), path, SasRecSettings(width=32, epochs=8))
    scores = SasRec.load(path).batch_scores([[first, 5, 9] for first in range(4)])
    assert scores.argmax(1).tolist() == [12, 13, 14, 15]


def test_the_record_is_json_and_compares_with_popularity(cycle, cycle_model):
    record = json.loads(json.dumps(train(cycle, cycle_model, SasRecSettings()).as_json()))
    assert record["validation"]["ndcg"] > record["popularity"]["ndcg"] + 0.5
    assert SasRecSettings(**record["settings"]) == SasRecSettings()


@pytest.mark.parametrize("negatives", [0, 5])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    cycle, small, path, tmp_path, interrupted, capsys, negatives
):
    settings = small.model_copy(update={"negatives": negatives})
    train(cycle, unbroken := tmp_path / "unbroken.safetensors", settings, "cpu")
    interrupted(cycle, path, settings, "cpu")
    assert not path.exists()
    capsys.readouterr()
    train(cycle, path, settings, "cpu")
    output = capsys.readouterr()
    assert "Resuming after epoch 2" in output.err and "Epoch 2/4" not in output.err and "Epoch 4/4" in output.err
    assert not output.out and not checkpoint_path(path).exists()
    np.testing.assert_equal(weights(path), weights(unbroken))


@pytest.mark.parametrize("fault", ["from other data", "from other settings", "damaged"])
def test_an_unfit_checkpoint_is_not_resumed(cycle, dataset_of, small, path, interrupted, capsys, fault):
    other = dataset_of(cycle.interactions.sequences()[1:], 61) if "data" in fault else cycle
    interrupted(other, path, small.model_copy(update={"seed": int("settings" in fault)}))
    if fault == "damaged":
        checkpoint_path(path).write_bytes(checkpoint_path(path).read_bytes()[:-9])
    train(cycle, path, small)
    log = capsys.readouterr().err
    assert f"is {fault}. Training starts from the beginning." in log and "Resuming" not in log


def test_the_old_model_serves_until_the_new_one_is_whole(cycle, small, path, interrupted):
    train(cycle, path, small)
    before, reseeded = weights(path), small.model_copy(update={"seed": -1})
    interrupted(cycle, path, reseeded)
    np.testing.assert_equal(weights(path), before)
    with pytest.raises(RecgraphError, match="unfinished"):
        SasRec.load(checkpoint_path(path))
    train(cycle, path, reseeded)
    assert not np.array_equal(weights(path)["vectors"], before["vectors"])


def test_callers_at_the_same_time_share_one_training(cycle, small, path, capsys):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: train(cycle, path, small), range(3))
    assert others == [first, first]
    assert capsys.readouterr().err.count("Epoch 1/") == 1


def test_training_neither_reads_nor_moves_the_global_generator(cycle, small, tmp_path):
    for seed in (1, 2):
        with torch.random.fork_rng(), torch.no_grad():
            state = torch.manual_seed(seed).get_state()
            train(cycle, tmp_path / str(seed), small, "cpu")
            SasRec.load(tmp_path / str(seed)).scores([1])
            assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_equal(weights(tmp_path / "1"), weights(tmp_path / "2"))


def test_training_stops_once_validation_is_worse_and_keeps_the_best(dataset_of, small, path, monkeypatch):
    ranks, after = iter([50, 9, 1, 3, 7]), []  # popularity's, and then each epoch's

    def scripted(score, split, items):
        after.append(score([np.array([0])])[0])
        return np.full(40, next(ranks))

    monkeypatch.setattr("recgraph.recsys.sequential.train.rank_targets", scripted)
    training = train(dataset_of([range(9)] * 3, 9), path, small.model_copy(update={"epochs": 9, "patience": 2}))
    assert (training.epochs, training.best_epoch, training.validation.ndcg) == (4, 2, 1)
    assert np.diff(SasRec.load(path).scores([0])[1:]) == pytest.approx(np.diff(after[2][1:]), abs=1e-4)


def test_the_fingerprint_covers_ids_order_and_users(dataset_of):
    variants = [([[0, 1], [2]], 3), ([[1, 0], [2]], 3), ([[0], [1, 2]], 3), ([[0, 1], [2]], 4), ([[0, 1], [2]], 3, 0)]
    assert len({fingerprint_training_data(dataset_of(*variant)) for variant in variants * 2}) == len(variants)


@pytest.mark.parametrize(
    ("sequences", "message"),
    [([], "has none"), ([[0]] * 30, "has 0"), ([[0, 0, 0]] * 30, "has 0"), ([[0, 1, 2]] * 2, "at least 10.*has 4")],
)
def test_too_little_data_is_refused(dataset_of, path, sequences, message):
    with pytest.raises(RecgraphError, match=message):
        train(dataset_of(sequences, 3), path, SasRecSettings())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"epochs": 0}, "epochs=0.*greater than or equal to 1"),
        ({"learning_rate": float("nan")}, "learning_rate=nan"),
        ({"width": 10, "heads": 3}, "multiple of the heads"),
        ({"layers": 3}, "layers=3.*blocks"),
    ],
)
def test_bad_settings_are_named(values, message):
    with pytest.raises(RecgraphError, match=message):
        SasRecSettings(**values)


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device_is_refused(cycle, path, device):
    with pytest.raises(RecgraphError, match=f"no device '{device}'.*cpu"):
        train(cycle, path, SasRecSettings(), device=device)


def test_divergence_is_an_error_and_leaves_no_model(cycle, small, path):
    with pytest.raises(RecgraphError, match=r"diverged.*learning rate"):
        train(cycle, path, small.model_copy(update={"learning_rate": 1e12}))
    assert not path.exists()


def test_running_out_of_memory_names_the_remedy(cycle, small, path, monkeypatch):
    monkeypatch.setattr(SequenceTrainer, "train_epoch", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(RecgraphError, match=r"out of memory.*smaller batch size"):
        train(cycle, path, small)


def test_only_a_large_catalogue_is_sampled_unless_the_user_says():
    assert SasRecSettings().build_plan(10**6, 4_000).negatives == 0
    assert SasRecSettings().build_plan(10**6, 100_000).negatives > 0
    assert SasRecSettings(negatives=0).build_plan(10**6, 100_000).negatives == 0
