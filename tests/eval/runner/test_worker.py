"""The runner and its worker, on a task that they know nothing about."""

import pytest

from recgraph.eval.runner.runner import EvalRunner
from recgraph.eval.runner.worker import EvalWorker, open_worker
from recgraph.eval.store.run_folder import ROWS_FILE
from recgraph.graphs import Context, RecgraphError
from tests.evaluations import evaluate, register_walkers


def row_of(case, label):
    usage = {"calls": 0, "cost_usd": 0}
    return {"case": case.id, "method": label, "items": [], "metrics": {}, "usage": usage, "notes": [], "error": None}


class FirstCaseBatcher:
    labels = ("popular",)
    is_slow = False

    def __init__(self, log):
        self.log = log

    def split(self, cases):
        return [[next(cases())]]

    def run(self, batch):
        self.log.append(f"batch {batch[0].id}")
        return [row_of(batch[0], "popular")]


class LoggedTask:
    def __init__(self):
        self.log = []
        self.contexts = dict.fromkeys(["popular", "random"], Context())
        self.batchers = [FirstCaseBatcher(self.log)]

    def train(self, scheduler, replies, concurrency, unfinished):
        self.log.append(f"train {' '.join(unfinished)}")

    def run(self, case, variant, context, replies):
        self.log.append(f"{variant.label} {case.id}")
        return None, None

    def score(self, case, variant, outcome):
        return row_of(case, variant.label)


def test_batches_come_first_then_training_then_the_rest_case_by_case():
    _, folder = evaluate(register_walkers(2), ["popular", "random"])
    (folder.path / ROWS_FILE).unlink()
    task = LoggedTask()
    assert EvalRunner(folder, EvalWorker(folder.manifest, task), None).run() is None
    assert task.log == ["batch u0", "train popular random", "random u0", "popular u1", "random u1"]
    assert folder.is_finished()


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    with pytest.raises(RecgraphError, match=r"The Ray worker can't read .*elsewhere. Put --out on shared storage.$"):
        open_worker(tmp_path / "elsewhere", Context(), None)
