"""The pool that evaluations, batches and audits share."""

import threading
from contextvars import ContextVar
from itertools import count

import pytest

from recgraph.eval.execution.budget import CostBudget
from recgraph.eval.execution.failures import ClusterError
from recgraph.eval.execution.scheduler import Scheduler, map_in_threads, resolve_concurrency


def ignore(job, result):
    pass


def test_results_come_in_the_order_of_the_jobs_whichever_ends_first():
    second_is_done = threading.Event()

    def work(job):
        if job == "first":
            assert second_is_done.wait(20)
        second_is_done.set()
        return job.upper()

    assert map_in_threads(work, ["first", "second"], 2) == ["FIRST", "SECOND"]


def test_results_are_handled_on_the_callers_thread_and_jobs_see_none_of_its_variables():
    variable = ContextVar("variable", default="unset")
    variable.set("set")
    seen = set()
    Scheduler().run(range(9), lambda _: variable.get(), lambda _, value: seen.add((value, threading.get_ident())), 4)
    assert seen == {("unset", threading.get_ident())}


def test_the_budget_stops_paid_jobs_before_it_is_passed():
    scheduler = Scheduler(CostBudget(3.5, ["paid"]))
    finished = []

    def record(job, cost):
        finished.append(job)
        scheduler.budget.record_job("paid", cost, [])

    scheduler.run(count(), lambda _: 1.0, record, 8)
    assert sorted(finished) == [0, 1, 2]
    assert scheduler.stop_reason["cause"] == "budget"


def test_free_jobs_run_when_the_budget_is_spent():
    scheduler = Scheduler(CostBudget(1, []))
    scheduler.budget.add_cost(2, [])
    finished = []
    scheduler.run(range(3), finished.append, ignore, 1, is_free=True)
    assert (finished, scheduler.stop_reason) == ([0, 1, 2], None)


def test_a_stopped_scheduler_starts_nothing_in_a_later_run_either():
    scheduler = Scheduler()
    started = []
    for _ in range(2):
        scheduler.run(count(), started.append, lambda *_: scheduler.stop("model", "No credit."), 1)
    assert started == [0]


def test_failures_in_a_row_are_counted_for_each_method_and_a_success_clears_them():
    scheduler = Scheduler(max_failures=2)
    outcomes = [(True, "a"), (True, "b"), (False, "a"), (True, "a"), (True, "b")]
    assert [scheduler.record_outcome(*outcome) for outcome in outcomes] == [False, False, False, False, True]


def test_jobs_with_one_key_never_overlap_and_jobs_with_none_do():
    together = threading.Barrier(3, timeout=20)
    events = []

    def work(job):
        name, _ = job
        events.append(f"start {name}")
        if name != "later":
            together.wait()
        events.append(f"end {name}")

    jobs = [("earlier", "ann"), ("one", None), ("other", None), ("later", "ann")]
    Scheduler().run(jobs, work, ignore, 4, serial_key=lambda job: job[1])
    assert events.index("end earlier") < events.index("start later")


def test_after_an_error_no_job_starts():
    started = []

    def work(job):
        started.append(job)
        return 1 / job

    with pytest.raises(ZeroDivisionError):
        map_in_threads(work, [1, 0, 2], 1)
    assert started == [1, 0]


def test_the_earliest_jobs_error_is_raised_and_the_other_results_are_kept():
    together = threading.Barrier(3, timeout=20)
    results = {}

    def work(job):
        together.wait()
        return {"good": 1}[job]

    with pytest.raises(KeyError, match="first"):
        Scheduler().run(["first", "second", "good"], work, results.__setitem__, 3)
    assert results == {"good": 1}


def test_what_is_under_way_at_ctrl_c_is_kept():
    def jobs():
        yield "paid for"
        raise KeyboardInterrupt

    results = {}
    with pytest.raises(KeyboardInterrupt):
        Scheduler().run(jobs(), len, results.__setitem__, 2)
    assert results == {"paid for": 8}


def test_a_lost_cluster_stops_the_run_without_an_error():
    def work(job):
        raise ClusterError("Ray lost the work.")

    scheduler = Scheduler()
    scheduler.run(count(), work, ignore, 2)
    assert scheduler.stop_reason == {"cause": "method", "reason": "Ray lost the work."}


def test_only_jobs_that_wait_on_servers_run_side_by_side_unless_asked():
    assert resolve_concurrency(None, "none") == 1
    assert resolve_concurrency(None, "none", "openai:gpt-4o-mini") == 8
    assert resolve_concurrency(None, "none", calls_server=True) == 8
    assert resolve_concurrency(None, "local:tiny", "openai:gpt-4o-mini") == 1
    assert resolve_concurrency(3, "local:tiny") == 3
