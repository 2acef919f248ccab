import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from recgraph.core.errors import RecgraphError
from recgraph.recsys.sasrec.ranker import SasRec
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.ranker import fingerprint_training_data
from recgraph.recsys.sequential.train import train

NEW_PROCESS = """
import json, sys
from recgraph.recsys.sasrec.ranker import SasRec
model = SasRec.load(sys.argv[1])
model.recommend([], 3)
assert "torch" not in sys.modules
print(json.dumps(model.recommend(["199", "200", "unknown"], 5)))
"""


@pytest.fixture(scope="module")
def model(cycle_model):
    return SasRec.load(cycle_model)


def codes(notes):
    return [note["code"] for note in notes]


def test_a_new_process_recommends_from_the_file_alone(cycle_model):
    done = subprocess.run([sys.executable, "-c", NEW_PROCESS, cycle_model], capture_output=True, text=True, check=True)
    ids, notes = json.loads(done.stdout)
    assert ids[0] == "201" and len(set(ids) - {"199", "200"}) == 5
    assert codes(notes) == ["unknown_item"] and "'unknown'" in notes[0]["message"]


def test_the_file_knows_its_catalogue_and_its_data(model, cycle):
    assert (model.ids, model.fingerprint) == (cycle.catalog.ids, fingerprint_training_data(cycle))


def test_no_history_gives_popularity_and_says_so(dataset_of, small, path):
    train(dataset_of([[3, 0, 1]] * 5 + [[0, 1]] * 2 + [[1]] * 2, 4), path, small)
    model = SasRec.load(path)
    assert np.exp(model.scores([]))[[1, 0]] / np.exp(model.scores([]))[3] == pytest.approx([9 / 5, 7 / 5])
    ids, notes = model.recommend([], 4)
    assert (ids, codes(notes)) == (["171", "170", "173", "172"], ["popular_fallback"])
    ids, notes = model.recommend(["172"], 4)
    assert (ids, codes(notes)) == (["171", "170", "173"], ["untrained_item", "popular_fallback", "few_items"])


def test_a_history_scores_the_same_alone_and_beside_longer_ones(model):
    histories = [[4, 5, 6], list(range(50)), [], [60], [7] * 500]
    together = model.batch_scores(histories)
    assert together.shape == (5, 61) and np.isfinite(together).all()
    np.testing.assert_allclose(together, [model.scores(history) for history in histories], atol=1e-4)
    np.testing.assert_allclose(np.exp(together).sum(1), 1, atol=1e-5)
    assert model.batch_scores([]).shape == (0, 61)


def test_seen_items_and_those_without_interactions_score_lowest(model):
    scores = model.scores([4, 60, 5])
    assert np.flatnonzero(scores == scores.min()).tolist() == [4, 5, 60]
    np.testing.assert_array_equal(scores, model.scores([4, 5]))


def test_threads_share_a_model(model, cycle_model):
    histories, fresh = [list(range(start, start + 9)) for start in range(32)], SasRec.load(cycle_model)
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_allclose(list(pool.map(fresh.scores, histories)), model.batch_scores(histories), atol=1e-4)


@pytest.mark.parametrize(("ids", "k", "message"), [(["199"], 0, "k is 0"), ("199", 3, "list of ids")])
def test_a_bad_request_is_refused(model, ids, k, message):
    with pytest.raises(RecgraphError, match=message):
        model.recommend(ids, k)


@pytest.mark.parametrize("harm", [lambda old: b"", lambda old: old[:-9], lambda old: old[:-9] + b"\xff" * 9])
def test_a_damaged_file_is_refused_by_name(cycle_model, tmp_path, harm):
    (copy := tmp_path / "copy.safetensors").write_bytes(harm(cycle_model.read_bytes()))
    with pytest.raises(RecgraphError, match=r"copy.safetensors is damaged.*train sasrec"):
        SasRec.load(copy)


def test_a_missing_or_foreign_file_is_refused(tmp_path):
    with pytest.raises(RecgraphError, match="no SASRec model at"):
        SasRec.load(other := tmp_path / "other.safetensors")
    save_file({"rows": np.zeros(1)}, other)
    with pytest.raises(RecgraphError, match="is not a SASRec model"):
        SasRec.load(other)


def test_a_later_format_is_neither_read_nor_replaced(cycle, tmp_path):
    save_file({"rows": np.zeros(1)}, later := tmp_path / "later.safetensors", {"format": "99", "sasrec": "{}"})
    for use in (lambda: SasRec.load(later), lambda: train(cycle, later, SasRecSettings())):
        with pytest.raises(RecgraphError, match=r"later.safetensors has format 99.*Upgrade"):
            use()
